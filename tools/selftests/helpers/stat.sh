# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
#
# What the tests of "gpupmu stat" share.

# shellcheck source=tools/selftests/helpers/cli.sh
. "$(dirname "$0")/cli.sh"

unset SUDO_UID SUDO_GID

# add_ascend NAME UNITS [TILES]: as add_gpu, with two slots on each tile
add_ascend()
{
	add_gpu "$1" "$2" "${3:-1}" 0x3
}

# workload LINE...: makes $work, which injects each into $gpu. It may use $pass, from 1.
workload()
{
	work=$tmp/work
	echo 0 >"$tmp/passes"
	{
		echo '#!/bin/sh -e'
		echo "read -r pass <$tmp/passes; pass=\$((pass + 1)); echo \$pass >$tmp/passes"
		printf "echo \"%s\" >$gpu/inject\n" "$@"
	} >"$work"
	chmod +x "$work"
}

# run_stat ARGUMENT...: its CSV goes to $tmp/csv, and its messages to $tmp/said
run_stat()
{
	gpupmu stat -f csv "$@" >"$tmp/csv" 2>"$tmp/said" && return
	cat "$tmp/said"
	exit 1
}

# column N NAME: that field of each row of that name, by bus id; "-" if it is empty
column()
{
	sed 's/"gpu\/\([^",]*\),[^"]*"/\1+/' "$tmp/csv" | sort -s -t , -k 11,11 |
		awk -F , -v n="$1" -v name="$2" \
		'$7 == name { printf "%s%s", gap, $n == "" ? "-" : $n; gap = "|" }'
}

values()
{
	column 8 "$1"
}

marks()
{
	column 10 "$1"
}

# holds CONDITION: in awk's arithmetic, with near(A, B, TOLERANCE)
holds()
{
	awk "function near(a, b, t) { return (a - b) * (a - b) <= t * t * b * b }
	     BEGIN { exit !($1) }" && return
	echo "not true: $1"
	exit 1
}
