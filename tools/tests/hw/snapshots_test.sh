#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Copies of real GPUs' sysfs trees, through gpupmu probe and gpupmu stat as an ordinary user.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/selftests/helpers/snapshots.sh
. "$top/tools/selftests/helpers/snapshots.sh"

# A probe sleeps for a second, so all nine run at once.
start_probe()
{
	as_nobody "probe --json --sysfs $tmp/$1" >"$tmp/$1.json" &
}

# probed TREE FILTER
probed()
{
	jq -r ".devices[0] | $2" "$tmp/$1.json"
}

expect_probed_gauges()
{
	echo "$1:"
	expect "$5" "$(probed "$1" .source)"
	expect "busy=false $2=false" "$(probed "$1" '.events[] | "\(.name)=\(.exact)"' | xargs)"
	expect_near "$4" "$(probed "$1" '.events[0].rate')" 1
	expect_near "$3" "$(probed "$1" '.events[1].rate')" 1
}

expect_probed_total()
{
	echo "$1:"
	expect "$3" "$(probed "$1" .source)"
	expect energy=true "$(probed "$1" '.events[] | "\(.name)=\(.exact)"')"
}

real_trees_through_probe()
{
	need jq
	unpack_snapshots
	export GPUPMU_PCI_IDS=/dev/null
	for_each_gauge_tree start_probe
	for_each_total_tree start_probe
	start_probe tigerlake
	wait

	for_each_gauge_tree expect_probed_gauges
	for_each_total_tree expect_probed_total
	expect "this kernel's xe has no perf PMU for it" "$(probed tigerlake .error)"
	# This tree has no file named "device".
	expect "amdgpu GPU [1002:67df]" "$(probed rx580 .name)"
}

# value NAME: from the last CSV of gpupmu stat
value()
{
	awk -F , -v name="$1" '$7 == name { print $8 }' "$tmp/out.csv"
}

stat_gauges()
{
	echo "$1:"
	as_nobody "stat --sysfs $tmp/$1 -o $tmp/out.csv -- sleep 0.2"
	expect_near "$3" "$(value "${2%energy}power")" 1
	expect_near "$4" "$(value busy)" 1
}

stat_total()
{
	echo "$1:"
	mover "$1" "$2" >"$tmp/move"
	chmod a+r "$tmp/move"
	as_nobody "stat --sysfs $tmp/$1 -o $tmp/out.csv -- sh $tmp/move"
	expect_near "$moved_joules" "$(value energy)" 0
}

real_trees_through_stat()
{
	unpack_snapshots
	for_each_gauge_tree stat_gauges
	for_each_total_tree stat_total
	expect_failure 1 'xe has no perf PMU' as_nobody "stat --sysfs $tmp/tigerlake -- true"
}

run_cases real_trees_through_probe real_trees_through_stat
