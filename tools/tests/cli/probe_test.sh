#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# gpupmu probe on a made-up tree.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"

# add_card N DRIVER [SENSOR VALUE]: sets $device
add_card()
{
	device=$tmp/sys/class/drm/card$1/device
	mkdir -p "$device/hwmon/hwmon1" "$device/power"
	echo 0x8086 >"$device/vendor"
	echo 0xfffe >"$device/device"
	printf 'DRIVER=%s\nPCI_SLOT_NAME=0000:0%d:00.0\n' "$2" $((9 - $1)) >"$device/uevent"
	[ $# -eq 2 ] || echo "$4" >"$device/hwmon/hwmon1/$3"
}

setup()
{
	add_card 0 'a "quoted\driver' power1_input 42500000
	add_card 1 other energy1_input 7
	add_card 2 other
	add_card 3 other energy1_input 7
	echo suspended >"$device/power/runtime_status"
	chmod -R a+rX "$tmp"
}

power_is_near()
{
	as_nobody "probe --sysfs $tmp/sys" >"$tmp/out"
	expect_in "$tmp/out" '^  energy +sampled 4[23]\.[0-9] W$'
}

text_without_root()
{
	setup
	settles power_is_near
	expect_in "$tmp/out" '^0000:09:00.0: .*\[8086:fffe\], from .* hwmon power1_input$'
	expect_in "$tmp/out" '^  energy +exact +0\.0 W$'
	expect_in "$tmp/out" '^  xgmi_beats_tx +absent +no source has it'
	expect_in "$tmp/out" '^0000:07:00.0: nothing to count: no hwmon energy or power sensor'
	expect_in "$tmp/out" '^0000:06:00.0: nothing to count: it is suspended'
}

json()
{
	need jq
	setup
	gpupmu probe --json --sysfs "$tmp/sys" >"$tmp/out"
	expect '["0000:06:00.0",[]]["0000:07:00.0",[]]["0000:08:00.0",["energy",true]]' \
		"$(jq -cj '.devices[:3][] | [.bus_id, [.events[] | .name, .exact]]' "$tmp/out")"
	expect 'a "quoted\driver GPU [8086:fffe], a "quoted\driver hwmon power1_input, false, 27' "$(jq -r \
		'.devices[3] | "\(.name), \(.source), \(.events[0].exact), \(.absent | length)"' \
		"$tmp/out")"
}

no_gpu()
{
	expect '{"devices":[]}' "$(gpupmu probe --json --sysfs "$tmp" | tr -d ' \n')"
	expect "No GPU was found in $tmp." "$(gpupmu probe --sysfs "$tmp")"
	expect_failure 1 "$tmp/none: No such file" gpupmu probe --sysfs "$tmp/none"
	expect_failure 2 'unknown option' gpupmu probe --jsno
}

run_cases text_without_root json no_gpu
