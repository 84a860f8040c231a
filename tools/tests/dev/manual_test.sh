#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What can be checked of the manual on the host. docs_test.sh runs its commands in the VM.

. "$(dirname "$0")/../helpers/ktap.sh"

cd "$top"
manual=(*.md Documentation/*.rst Documentation/*/*.rst)
pages='' unused=''

# load vm|host|no
load()
{
	tools/dev/docs/commands "$1" tools/dev/docs/exceptions "${manual[@]}" >"$tmp/$1" || return
	# shellcheck source=/dev/null
	. "$tmp/$1"
}

# none COMMAND...: it prints nothing
none()
{
	"$@" >"$tmp/found" 2>&1 || echo "$1 failed" >>"$tmp/found"
	grep . "$tmp/found" || echo none
}

stale_events()
{
	make build/events-page >/dev/null || return
	build/events-page | diff Documentation/tools/events.rst - || echo 'run "make events-page"'
}

# In a directory of their own, which looks like the top of the tree.
run_on_host()
(
	step() { echo "$1: $4" && eval "$4"; }

	load host && mkdir "$tmp/top" && ln -s "$top"/* "$tmp/top" && cd "$tmp/top" || exit
	for page in $pages; do
		# -e does not hold under expect(), but does in a new shell.
		bash -ec "$(declare -f step "$page"); $page" || exit
	done
)

unused_exceptions()
{
	load no && echo "$unused"
}

# The targets in blocks and in the text, but for those of other makefiles.
missing_targets()
{
	local target

	step() { echo "$4"; }
	load no || return
	make -pRrq FORCE >"$tmp/rules" || true
	{
		for page in $pages; do "$page"; done
		# shellcheck disable=SC2016
		grep -ohE '`(sudo )?make [^`]*' "${manual[@]}" | tr -d '`'
	} | tr "'" '"' |
		sed -nE '/ -C /d; s/\w+=("[^"]*"|\S*)//g; s/ *(#|&&|\|).*//; s/^(sudo )?make //p' |
		xargs -n 1 | grep -v '^-' | sort -u | while read -r target; do
			grep -q "^$target:" "$tmp/rules" || echo "no target $target"
		done
}

unlisted_pages()
{
	local page

	for page in Documentation/*/*.rst; do
		grep -qF "($page)" README.md || echo "$page"
	done
}

broken_links()
{
	local path

	grep -ohP '\]\(\K[^)#:]+(?=[)#])' ./*.md | while read -r path; do
		[ -e "$path" ] || echo "$path"
	done
}

# The causes of a gap, which are too many to bring about for each row of the table.
unexplained_gaps()
{
	local cause

	grep -ohP '"unavailable: \K[^"]+' driver/core/count/log.c | while read -r cause; do
		grep -qF "$cause" Documentation/admin-guide/troubleshooting.rst || echo "$cause"
	done
}

# extract NAME LINE...: the commands of such a page
extract()
{
	printf '%s\n' "${@:2}" >"$tmp/$1"
	tools/dev/docs/commands vm /dev/null "$tmp/$1" | grep step | tr -d "'\t" | paste -sd ';'
}

expect "events.rst is what the catalog gives" 0 '^none$' none stale_events
expect "the commands for the host succeed" 0 '^syscall.rst:.* cc ' run_on_host
expect "each exception is for a command that is shown" 0 '^none$' none unused_exceptions
expect "each make target exists" 0 '^none$' none missing_targets
expect "the README lists each page" 0 '^none$' none unlisted_pages
expect "each link leads to a file" 0 '^none$' none broken_links
expect "each cause of a gap is explained" 0 '^none$' none unexplained_gaps

expect "a new block is taken for commands" 0 \
	'^step a.rst:3 root succeeds one +two;step a.rst:10 root succeeds three$' \
	extract a.rst 'Text::' '' "    one \\" '    two' '' 'Text' '' '- Item ::' '' '    three'
expect "a session has users and output" 0 \
	'^step a.md:3 user fails one out;step a.md:5 root fails two$' \
	extract a.md '<!-- test: fails -->' '```console' '$ one' out '# two' '```' \
	'```c' 'f();' '```'
finish
