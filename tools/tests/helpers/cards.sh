# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2034,SC2154
#
# Made-up GPUs in the tree $tmp/sys, for the tests of the commands.

# shellcheck source=tools/selftests/helpers/firmware.sh
. "$top/tools/selftests/helpers/firmware.sh"

# add_card N DRIVER [SENSOR VALUE]: sets $device. Its bus is 9 - N.
add_card()
{
	device=$tmp/sys/class/drm/card$1/device
	mkdir -p "$device/hwmon/hwmon1" "$device/power"
	echo 0x8086 >"$device/vendor"
	echo 0xfffe >"$device/device"
	printf 'DRIVER=%s\nPCI_SLOT_NAME=0000:0%d:00.0\n' "$2" $((9 - $1)) >"$device/uevent"
	[ $# -eq 2 ] || echo "$4" >"$device/hwmon/hwmon1/$3"
	chmod -R a+rX "$tmp"
}

# add_nvidia BUS WATTS: sets $fake, its directory in the fake NVML
add_nvidia()
{
	export FAKE_NVML="$tmp/nvml" LD_LIBRARY_PATH="$FAKE_NVML_LIBDIR"
	fake=$FAKE_NVML/gpus/0000:$1:00.0 device=$tmp/sys/bus/pci/devices/0000:$1:00.0
	mkdir -p "$fake" "$device"
	echo 590.44.01 >"$FAKE_NVML/driver"
	echo 1000 >"$fake/field.83.0"
	echo "$2" >"$fake/watts"
	echo 50 10 >"$fake/utilization"
	echo 0x030200 >"$device/class"
	echo 0x10de >"$device/vendor"
	printf 'DRIVER=nvidia\nPCI_SLOT_NAME=0000:%s:00.0\n' "$1" >"$device/uevent"
}

# put FILE TEXT: a reader sees the old text or the new
put()
{
	echo "$2" >"$1.new"
	mv "$1.new" "$1"
}
