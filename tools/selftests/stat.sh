# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
#
# What the tests of "gpupmu stat" share.

# shellcheck source=tools/selftests/cli.sh
. "$(dirname "$0")/cli.sh"

unset SUDO_UID SUDO_GID

# add_ascend NAME UNITS [TILES]: as add_gpu, with two slots on each tile
add_ascend()
{
	add_gpu "$@"
	echo 0 >"$gpu/live"
	echo 0x3 >"$gpu/cores"
	echo 1 >"$gpu/live"
}

# add_feed NAME REFRESH_MS LINE...: a fed GPU, as steady_feed takes it; sets $feed, its pid
add_feed()
{
	feed_name=$1 refresh=$2
	shift 2
	printf '%s\n' "$@" >"$tmp/$feed_name"
	"$here/steady_feed" "$tmp/$feed_name" "$refresh" &
	feed=$!
	echo $feed >>"$tmp/pids"
	wait_until sh -c "grep -qs '$feed_name' /sys/class/gpu_pmu/dev*/bus_id"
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

# background COMMAND...: sets $job
background()
{
	"$@" &
	job=$!
	echo $job >>"$tmp/pids"
}

cleanup()
{
	if [ -e "$tmp/pids" ]; then
		while read -r pid; do
			kill "$pid" 2>/dev/null || continue
			(wait_until has_ended "$pid") || return
		done <"$tmp/pids"
	fi
	[ ! -d "$tmp/small" ] || umount "$tmp/small" || return
	remove_gpus && (wait_until test ! -e $pmu/events/unavailable)
}

has_ended()
{
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
