#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# perf's own tests of PMUs and their sysfs files, with our events present.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"

# Between them these have every event of every unit.
add_devices()
{
	add_gpu a 'vega20 tgl 910b'
	add_gpu b 'arcturus dg2 950'
}

cleanup()
{
	[ ! -e "$tmp/bad" ] || umount "$pmu"/events/xgmi_beats_tx
	remove_gpus
}

# verdicts FILE: one line for each case. A newer perf has more of them.
verdicts()
{
	perf test 'from sysfs' 'pmu format' 'PMU event names' >"$tmp/log" 2>&1 || true
	grep -E '^ *[0-9.]+: .*: (Ok|Skip|FAILED)' "$tmp/log" | sed -E 's/ +/ /g' >"$1"
}

# An older perf parses only the events of a PMU called cpu: show it ours under that name.
pose_as_cpu()
{
	cpu=$tmp/sys/bus/event_source/devices/cpu
	mkdir -p "$cpu"
	echo 4 >"$cpu/type"
	ln -s "$pmu"/events "$pmu"/format "$cpu"
	ln -s /sys/devices "$tmp/sys"
	export SYSFS_PATH="$tmp/sys"
}

our_events_fail_no_case()
{
	need_perf
	verdicts "$tmp/without"
	expect_in "$tmp/without" ': Ok'
	add_devices
	verdicts "$tmp/with"
	expect "$(cat "$tmp/without")" "$(cat "$tmp/with")"
}

every_event_parses_and_a_bad_one_would_not()
{
	need_perf
	add_devices
	case $(perf --version) in
	*' '[45].* | *' '6.[0-4] | *' '6.[0-4].*) pose_as_cpu ;;
	esac
	verdicts "$tmp/good"
	expect_in "$tmp/good" 'all PMU events from sysfs : Ok'

	echo no_such_term=1 >"$tmp/bad"
	mount --bind "$tmp/bad" "$pmu"/events/xgmi_beats_tx
	verdicts "$tmp/spoilt"
	expect_in "$tmp/spoilt" 'all PMU events from sysfs : FAILED'
}

run_cases our_events_fail_no_case every_event_parses_and_a_bad_one_would_not
