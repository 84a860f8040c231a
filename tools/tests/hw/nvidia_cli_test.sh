#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# gpupmu probe and stat on the fake NVML, in real time and with a thread for each GPU.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"

# add_gpu BUS: sets $gpu, its directory in the fake
add_gpu()
{
	gpu=$tmp/gpus/0000:$1:00.0 device=$tmp/sys/bus/pci/devices/0000:$1:00.0
	mkdir -p "$gpu" "$device"
	echo 0x030200 >"$device/class"
	echo DRIVER=nvidia >"$device/uevent"
	echo 1000 >"$gpu/field.83.0"
	echo 100 >"$gpu/watts"
	echo 60 20 >"$gpu/utilization"
	echo 590.44.01 >"$tmp/driver"
	# shellcheck disable=SC2031
	export FAKE_NVML="$tmp" LD_LIBRARY_PATH="$FAKE_NVML_LIBDIR"
}

# column NAME NUMBER: of the rows of that name in $tmp/out.csv, on one line
column()
{
	awk -F, -v name="$1" -v n="$2" '$7 == name { print $n }' "$tmp/out.csv" | xargs
}

probe_has_gpms_rate_and_explains_absences()
{
	add_gpu 10
	for bus in 20 30 40; do
		add_gpu "$bus"
		echo 1 >"$gpu/gpm"
		echo 80 >"$gpu/gpm.2"
	done
	echo 999 >"$tmp/gpus/0000:20:00.0/gpm_error"
	echo 1 >"$tmp/gpus/0000:30:00.0/mig"
	echo 300 >"$tmp/init_ms"

	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out"
	expect_in "$tmp/out" '^  core_busy +sampled +80\.0 '
	expect_in "$tmp/out" '^  core_busy +absent +it needs GPM'
	expect_in "$tmp/out" '^  core_busy +absent +the GPU has GPM, but sampling it fails'
	expect_in "$tmp/out" '^  core_busy +absent +the GPU is in MIG mode'
	expect_in "$tmp/out" '^  busy +absent +the GPU is in MIG mode'
	expect 3 "$(grep -cE '^  busy +sampled' "$tmp/out")"
	expect 4 "$(grep -cE '^  energy +exact' "$tmp/out")"
	expect x "$(cat "$tmp/starts")"
}

a_slow_start_keeps_the_order_and_the_whole_run()
{
	for bus in 86 1a 5e 3b; do
		add_gpu "$bus"
		rm "$gpu/watts"
	done
	echo 1200 >"$tmp/init_ms"
	echo 8000 >"$tmp/after"

	gpupmu stat --sysfs "$tmp/sys" -e energy -o "$tmp/out.csv" -- \
		sh -c "mv $tmp/after $gpu/field.83.0; sleep 0.03"
	expect "0000:1a:00.0 0000:3b:00.0 0000:5e:00.0 0000:86:00.0" "$(column energy 11)"
	expect "0 7 0 0" "$(column energy 8 | cut -d ' ' -f 1-4)"
	expect x "$(cat "$tmp/starts")"
}

no_driver()
{
	add_gpu 10
	rm "$tmp/driver"
	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out" || :
	expect_in "$tmp/out" 'driver is not loaded'

	rm -r "$tmp/sys/bus"
	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out" 2>&1 || :
	expect_in "$tmp/out" 'No GPU was found'
}

no_library()
{
	! /sbin/ldconfig -p | grep -q libnvidia-ml.so.1 || skip "this machine has the real library"
	add_gpu 10
	unset LD_LIBRARY_PATH
	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out" || :
	expect_in "$tmp/out" 'cannot load NVML: install the package'
}

run_cases probe_has_gpms_rate_and_explains_absences \
	a_slow_start_keeps_the_order_and_the_whole_run no_driver no_library
