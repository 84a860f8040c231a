#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# The library's sample program.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"

export LD_LIBRARY_PATH="$here"

# query EVENT AMOUNT FILE TEXT: it counts exactly so much, if TEXT is written inside its query
query()
{
	: >"$tmp/out"
	# shellcheck disable=SC2094
	{
		wait_until grep -q counting "$tmp/out" >&2
		echo "$4" >"$3"
	} | "$here/query" "$1" >"$tmp/out" 2>&1 || true
	expect_in "$tmp/out" "^$2 \\+- 0 \\(simulated\\)$"
	expect 2 "$(wc -l <"$tmp/out")"
}

counts_its_query()
{
	add_gpu a 'vega20 910b'
	echo '0 1 xgmi_beats_tx 99' >"$gpu/inject"
	query xgmi_beats_tx 1234 "$gpu/inject" '0 1 xgmi_beats_tx 1234'
	query unit=aic,event=0x302,raw,core1 56 "$gpu/inject" '0 1 aic_e770 56'
}

says_only_the_error()
{
	add_gpu a vega20
	expect_failure 1 'no GPU here has busy' "$here/query"
	expect 1 "$(wc -l <"$tmp/failure")"
}

counts_a_providers_own_event()
{
	modprobe gpu_pmu_test 2>/dev/null || skip "needs modprobe to find gpu_pmu_test"
	trap 'rmmod gpu_pmu_test' EXIT
	# The event's scale is one half.
	query Test_Widgets,core1 21 /sys/module/gpu_pmu_test/parameters/widgets 21
	query unit=widget,event=7,core0 4.5 /sys/module/gpu_pmu_test/parameters/widgets 30
}

run_cases counts_its_query says_only_the_error counts_a_providers_own_event
