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

# After sudo, or the user's next "make" would need root too.
return_build()
{
	[[ $EUID != 0 || -O $top || ! -d $top/build ]] || chown -Rh --reference="$top" "$top/build"
}

# need_plain_path PROGRAM
need_plain_path()
{
	[[ $top != *[[:space:]]* ]] || die "$1 cannot build in \"$top\": move it to a path with no space"
}
