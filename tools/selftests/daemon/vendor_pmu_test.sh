#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Stock perf through "gpupmu feed", on look-alikes of other drivers' PMUs.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"

params=/sys/module/gpu_pmu_lookalike/parameters

# feed_card CARD DRIVER BUS_ID
feed_card()
{
	need_perf
	modprobe gpu_pmu_lookalike || skip "cannot load gpu_pmu_lookalike"
	device=$tmp/sys/class/drm/$1/device
	mkdir -p "$device"
	ln -s /sys/bus "$tmp/sys/bus"
	ln -s "$params"/df_cntr_avail "$device"
	printf 'DRIVER=%s\nPCI_SLOT_NAME=%s\n' "$2" "$3" >"$device/uevent"
	start_daemon "$3: dev" --simulated --sysfs "$tmp/sys"
}

# counts_of EVENTS PARAMETER VALUE: the counts while that is set and read
counts_of()
{
	counts "$1" sh -c "echo $3 >$params/$2; $flush"
}

cleanup()
{
	remove_gpus || return
	[ ! -d "$params" ] || (wait_until rmmod gpu_pmu_lookalike)
}

beats_from_an_mi100_lookalike()
{
	feed_card card10 amdgpu 0000:c1:00.0
	expect "500 16000" "$(counts_of gpu/xgmi_beats_tx,link5/,gpu/link_bytes_tx,link5/ \
		traffic 0,0,0,0,0,500)"

	# All six links, on four counters.
	echo 10 >"$params"/rate
	settles all_links_count_with_no_gap
}

all_links_count_with_no_gap()
{
	counts gpu/xgmi_beats_tx/,gpu/unavailable/ sleep 0.3 >"$tmp/out"
	expect_in "$tmp/out" '^[1-9][0-9]{6,} 0$'
}

busy_from_an_integrated_i915_lookalike()
{
	feed_card card0 i915 0000:00:02.0
	expect 700 "$(counts_of gpu/busy/ busy 0,0,700)"
}

run_cases beats_from_an_mi100_lookalike busy_from_an_integrated_i915_lookalike
