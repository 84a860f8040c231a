# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Sourced by every script that runs on the host.

set -euo pipefail
shopt -s inherit_errexit nullglob

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck disable=SC2034
scripts=$top/tools/scripts

# A calling make's job server does not reach the makes that we start. Its
# command-line variables still do, through the environment.
unset MAKEFLAGS MAKELEVEL MFLAGS

say()
{
	echo "gpu_pmu: $*" >&2
}

die()
{
	say "$@"
	exit 1
}
