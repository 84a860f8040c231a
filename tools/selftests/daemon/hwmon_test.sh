#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# The hwmon source through stock perf, on a made-up tree.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"

hwmon_through_perf()
{
	need_perf
	device=$tmp/sys/class/drm/card0/device
	mkdir -p "$device/hwmon/hwmon1"
	echo 0x8086 >"$device/vendor"
	echo 0x56a0 >"$device/device"
	printf 'DRIVER=other\nPCI_SLOT_NAME=0000:09:00.0\n' >"$device/uevent"
	echo 1000000 >"$device/hwmon/hwmon1/energy1_input"
	start_daemon ': dev' --simulated --sysfs "$tmp/sys"

	expect 12.50 "$(counts gpu/energy/ sh -c "echo 13500000 >$tmp/new
		mv $tmp/new $device/hwmon/hwmon1/energy1_input
		$flush")"
}

run_cases hwmon_through_perf
