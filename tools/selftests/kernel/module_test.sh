#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Loading and unloading, and a provider that is a module of its own.

# shellcheck source=tools/selftests/helpers/lib.sh
. "$(dirname "$0")/lib.sh"

params=/sys/module/gpu_pmu_test/parameters

# Leaves nothing loaded, so that device numbers start from zero.
unload()
{
	need_perf
	grep -q gpu_pmu_test "/lib/modules/$(uname -r)/modules.dep" ||
		skip "needs modprobe to find the modules and gpu_pmu_test"
	touch "$tmp/unloaded"
	rmmod gpu_pmu_sim
	wait_until rmmod gpu_pmu
}

cleanup()
{
	[ -e "$tmp/unloaded" ] || return 0
	for module in gpu_pmu_test gpu_pmu_sim; do
		[ ! -d /sys/module/$module ] || rmmod $module || return
	done
	modprobe gpu_pmu_sim
}

unloading_leaves_nothing()
{
	unload
	for path in $pmu $sim /sys/class/gpu_pmu /dev/gpu_pmu /dev/gpu_pmu_feed; do
		expect "" "$(ls -d "$path" 2>/dev/null)"
	done
	expect_failure 1 'modprobe gpu_pmu' gpupmu feed
}

ready_devices_have_traffic()
{
	unload
	modprobe gpu_pmu_sim devices=2
	expect "0 1 1 1" "$(cat "$sim"/sim[01]/index /sys/class/gpu_pmu/dev[01]/simulated | xargs)"

	counts gpu/xgmi_beats_tx,dev0/,gpu/xgmi_beats_tx,dev1/ sleep 0.1 >"$tmp/out"
	expect_in "$tmp/out" '^[1-9][0-9]{6,} [1-9][0-9]{6,}$'

	counts '{gpu/oa_clocks,dev1,tile1/,gpu/oa_busy_cycles,dev1,tile1/}' sleep 0.1 >"$tmp/out"
	expect_in "$tmp/out" '^[1-9][0-9]{8,} [1-9][0-9]{7,}$'
}

too_many_ready_devices()
{
	unload
	modprobe gpu_pmu_test
	for devices in 65 64; do
		expect refused "$(modprobe gpu_pmu_sim devices="$devices" || echo refused)"
		expect dev0 "$(ls /sys/class/gpu_pmu)"
	done
}

provider_unloads_under_an_event_but_the_core_does_not()
{
	unload
	modprobe gpu_pmu_sim devices=1
	counts gpu/unavailable/ sh -c 'rmmod gpu_pmu_sim; ! rmmod gpu_pmu' >"$tmp/out"
	expect_in "$tmp/out" '^[1-9][0-9]*$'
	expect gpu_pmu "$(cd /sys/module && echo gpu_pmu*)"
}

unit_with_names_of_its_own()
{
	unload
	modprobe gpu_pmu_test
	expect "event=0x7,unit=0x80" "$(cat "$pmu"/events/test_widgets)"
	expect 0x3 "$(cat /sys/class/gpu_pmu/dev0/tile0/widget/instance_mask)"

	# Across the 16-bit wrap, and at the event's scale of a half.
	echo 65500 >"$params"/widgets
	expect "150.00 100.00" "$(counts gpu/test_widgets/,gpu/test_widgets,core1/ \
		sh -c "echo 65600 >$params/widgets")"
	expect_in "$tmp/csv" ';dozens;'
}

own_names_outlast_their_provider()
{
	unload
	modprobe gpu_pmu_test
	expect 15.00 "$(counts gpu/test_widgets/ sh -c "echo 4 >$params/widgets
		rmmod gpu_pmu_test; modprobe gpu_pmu_test; echo 6 >$params/widgets")"
}

pushing_provider_in_the_kernel()
{
	unload
	modprobe gpu_pmu_test energy=123
	expect 2.50 "$(counts gpu/energy/ sh -c "echo 2500123 >$params/energy
		perf stat -o /dev/null -e gpu/energy/ true")"
}

run_cases unloading_leaves_nothing ready_devices_have_traffic too_many_ready_devices \
	provider_unloads_under_an_event_but_the_core_does_not unit_with_names_of_its_own \
	own_names_outlast_their_provider pushing_provider_in_the_kernel
