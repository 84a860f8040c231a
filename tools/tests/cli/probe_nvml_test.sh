#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# gpupmu probe on the fake NVML, when that is slow or hangs.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/tests/helpers/cards.sh
. "$top/tools/tests/helpers/cards.sh"

a_slow_start_is_waited_for_and_made_once()
{
	add_card 0 other power1_input 42500000
	add_nvidia 3b 100
	echo 1 >"$fake/gpm"
	echo 80 >"$fake/gpm.2"
	echo 2500 >"$FAKE_NVML/init_ms"

	gpupmu probe --sysfs "$tmp/sys" --duration 600ms >"$tmp/out" 2>"$tmp/err"
	expect_in "$tmp/err" '^gpupmu: waiting up to 30 s .*NVML'
	expect_in "$tmp/out" '^0000:3b:00.0: .*, from NVML'
	expect_in "$tmp/out" '^  core_busy +[a-z]+ +(7[89]|8[01])\.[0-9] %'
	expect 1 "$(wc -c <"$FAKE_NVML/starts")"
}

is_counting()
{
	[ -e "$fake/reads" ] && [ "$(wc -c <"$fake/reads")" -ge 2 ]
}

hang_while_counting()
{
	rm -f "$fake/hang" "$fake/reads"
	background gpupmu probe --sysfs "$tmp/sys" --duration 1s >"$tmp/out"
	wait_until is_counting
	sleep 0.2
	touch "$fake/hang"
	wait "$job"
	expect_in "$tmp/out" '^  energy +[a-z]+ +no rate: its driver does not answer$'
	expect_in "$tmp/out" '^  energy +exact +(699\.[5-9]|700\.[0-5]) W'
}

a_hung_gpu_spoils_only_its_own_rates()
{
	start_firmware mi300:700
	add_nvidia 3b 100
	# On a stalled machine the hang may come after the run.
	settles hang_while_counting
}

run_cases \
	a_slow_start_is_waited_for_and_made_once \
	a_hung_gpu_spoils_only_its_own_rates
