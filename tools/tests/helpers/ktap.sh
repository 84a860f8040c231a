# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# KTAP for a bash test in which each case is one command. host.sh is for cases that are functions.

. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# shellcheck disable=SC2034
helpers=$top/tools/tests/helpers
cases=0 failures=0
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
echo "KTAP version 1"

# expect NAME STATUS REGEX COMMAND...: it exits so, and a line of its output matches.
expect()
{
	local status=0

	"${@:4}" >"$tmp/output" 2>&1 || status=$?
	cases=$((cases + 1))
	if [ "$status" = "$2" ] && grep -aqE "$3" "$tmp/output"; then
		echo "ok $cases $1"
		return
	fi
	echo "# wanted status $2 and /$3/, got status $status and:"
	sed 's/^/#   /' "$tmp/output"
	echo "not ok $cases $1"
	failures=$((failures + 1))
}

# needs PROGRAM NAME ...: as expect, if the program is there
needs()
{
	if command -v "$1" >/dev/null; then
		expect "${@:2}"
	else
		echo "ok $((++cases)) $2 # SKIP needs $1"
	fi
}

finish()
{
	echo "1..$cases"
	exit $((failures > 0))
}
