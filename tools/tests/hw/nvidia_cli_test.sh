#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# gpupmu probe and stat on the fake NVML, in real time and with a thread for each GPU.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/tests/helpers/cards.sh
. "$top/tools/tests/helpers/cards.sh"

# column NAME NUMBER: of the rows of that name in $tmp/out.csv, on one line
column()
{
	awk -F, -v name="$1" -v n="$2" '$7 == name { print $n }' "$tmp/out.csv" | xargs
}

probe_has_gpms_rate_and_explains_absences()
{
	add_nvidia 10 100
	for bus in 20 30 40; do
		add_nvidia "$bus" 100
		echo 1 >"$fake/gpm"
		echo 80 >"$fake/gpm.2"
	done
	echo 999 >"$FAKE_NVML/gpus/0000:20:00.0/gpm_error"
	echo 1 >"$FAKE_NVML/gpus/0000:30:00.0/mig"
	echo 300 >"$FAKE_NVML/init_ms"

	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out"
	expect_in "$tmp/out" '^  core_busy +sampled +80\.0 '
	expect_in "$tmp/out" '^  core_busy +absent +it needs GPM'
	expect_in "$tmp/out" '^  core_busy +absent +the GPU has GPM, but sampling it fails'
	expect_in "$tmp/out" '^  core_busy +absent +the GPU is in MIG mode'
	expect_in "$tmp/out" '^  busy +absent +the GPU is in MIG mode'
	expect 3 "$(grep -cE '^  busy +sampled' "$tmp/out")"
	expect 4 "$(grep -cE '^  energy +exact' "$tmp/out")"
	expect x "$(cat "$FAKE_NVML/starts")"
}

a_slow_start_keeps_the_order_and_the_whole_run()
{
	for bus in 86 1a 5e 3b; do
		add_nvidia "$bus" 100
		rm "$fake/watts"
	done
	echo 1200 >"$FAKE_NVML/init_ms"
	echo 8000 >"$tmp/after"

	gpupmu stat --sysfs "$tmp/sys" -e energy -o "$tmp/out.csv" -- \
		sh -c "mv $tmp/after $fake/field.83.0; sleep 0.03"
	expect "0000:1a:00.0 0000:3b:00.0 0000:5e:00.0 0000:86:00.0" "$(column energy 11)"
	expect "0 7 0 0" "$(column energy 8 | cut -d ' ' -f 1-4)"
	expect x "$(cat "$FAKE_NVML/starts")"
}

no_driver()
{
	add_nvidia 10 100
	rm "$FAKE_NVML/driver"
	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out" || :
	expect_in "$tmp/out" 'driver is not loaded'

	rm -r "$tmp/sys/bus"
	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out" 2>&1 || :
	expect_in "$tmp/out" 'No GPU was found'
}

no_library()
{
	! /sbin/ldconfig -p | grep -q libnvidia-ml.so.1 || skip "this machine has the real library"
	add_nvidia 10 100
	unset LD_LIBRARY_PATH
	gpupmu probe --sysfs "$tmp/sys" >"$tmp/out" || :
	expect_in "$tmp/out" 'cannot load NVML: install the package'
}

run_cases probe_has_gpms_rate_and_explains_absences \
	a_slow_start_keeps_the_order_and_the_whole_run no_driver no_library
