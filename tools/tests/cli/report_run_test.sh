#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# From a program to its report: record runs programs/train, in C and in Python, against firmware
# that refreshes every 100 ms. The runs go side by side, and each case then judges one.
# A stall can skip the cases of 85%; report_rules_test.c always asserts that share.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/selftests/helpers/firmware.sh
. "$top/tools/selftests/helpers/firmware.sh"

export PYTHONPATH="$top/tools/python" PYTHONDONTWRITEBYTECODE=1
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT

# record NAME ARGUMENT...: the GPU is busy before and after, so its idle time is the program's
record()
(
	tmp=$runs/$1
	shift
	mkdir "$tmp"
	exec >"$tmp/log" 2>&1
	touch "$tmp/history0"
	start_firmware mi300:600:100
	gpupmu record --sysfs "$tmp/sys" -o "$tmp/run.json" "$@" "$tmp/load0"
	echo $? >"$tmp/status"
	end_jobs
)

# judge NAME PHASE_MS [share]
judge()
{
	need python3
	[ -d "$runs/$1" ] || skip "needs a perf that may record"
	run=$runs/$1
	shift
	cat "$run/log"
	expect 0 "$(cat "$run/status")"
	status=0
	python3 "$top/tools/tests/helpers/judge_report.py" "$run" "$@" >"$run/said" || status=$?
	cat "$run/said"
	[ "$status" != 4 ] || skip "$(cat "$run/said")"
	expect 0 "$status"
}

the_bounds_hold_in_c()
{
	judge c 1000
}

the_bounds_hold_in_python()
{
	judge python 1000
}

load_batch_gets_85_percent_in_c()
{
	judge c 1000 share
}

load_batch_gets_85_percent_in_python()
{
	judge python 1000 share
}

short_phases_get_no_blame_in_c()
{
	judge c_short 20
}

short_phases_get_no_blame_in_python()
{
	judge python_short 20
}

the_bounds_hold_for_stacks_on_the_last_cpu()
{
	judge stacks 1000
	expect_in "$runs/stacks/run.json" '"cat":"stack"'
}

the_stack_of_load_batch_gets_85_percent_on_the_last_cpu()
{
	judge stacks 1000 share
}

has_perf=$(perf record -q -N -e cpu-clock -o - true >/dev/null 2>&1 && echo yes)
last_cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)
record c -- train 1000 2 &
record c_short -- train 20 100 &
record python -- python3 "$top/tools/tests/programs/train.py" 1000 2 &
record python_short -- python3 "$top/tools/tests/programs/train.py" 20 100 &
[ -z "$has_perf" ] || record stacks --stacks -- taskset -c "$last_cpu" train 1000 2 &
wait

run_cases the_bounds_hold_in_c the_bounds_hold_in_python \
	load_batch_gets_85_percent_in_c load_batch_gets_85_percent_in_python \
	short_phases_get_no_blame_in_c short_phases_get_no_blame_in_python \
	the_bounds_hold_for_stacks_on_the_last_cpu \
	the_stack_of_load_batch_gets_85_percent_on_the_last_cpu
