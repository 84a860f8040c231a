# SPDX-License-Identifier: GPL-2.0-only
#
# Sphinx's settings; "make docs" runs it. The kernel's own tools read our kernel-doc
# comments and ABI/.

import pathlib
import subprocess
import sys

top = pathlib.Path(__file__).resolve().parent.parent


def output_of(*command):
    return subprocess.check_output(command, encoding='utf-8')


linux = pathlib.Path(output_of(top / 'tools/scripts/kernel-source').strip())
sys.path.append(str(linux / 'Documentation/sphinx'))
sys.dont_write_bytecode = True

project = 'gpu_pmu'
version = release = (top / 'VERSION').read_text().strip()

extensions = ['kerneldoc']
kerneldoc_bin = str(linux / 'scripts/kernel-doc')
kerneldoc_srctree = str(top)

primary_domain = 'c'
highlight_language = 'none'
# It would turn an option's two hyphens into a dash.
smartquotes = False

html_show_copyright = False
html_theme_options = {'page_width': '1200px', 'body_max_width': 'none'}

nitpicky = True
# The kernel's types are in its own manual. Ours must be in this one.
nitpick_ignore_regex = [(r'c:.*', r'(?!gpu_pmu).*')]
# It is opaque to providers.
nitpick_ignore = [('c:identifier', 'gpu_pmu_device'), ('c:type', 'gpu_pmu_device')]


def append_abi(app, page, source):
    if page == 'api/abi':
        source[0] += '\n' + output_of(linux / 'scripts/get_abi.pl', 'rest', '--rst-source',
                                      '--dir', top / 'Documentation/ABI/testing')


def setup(app):
    app.connect('source-read', append_abi)
