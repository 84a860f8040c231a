#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Stock perf on simulated registers.

# shellcheck source=tools/selftests/lib.sh
. "$(dirname "$0")/lib.sh"

beats=gpu/xgmi_beats_tx

# Two GPUs, $a and $b, and a command that sends a decimal digit on each link.
setup()
{
	need_perf
	for gpu in a b; do
		mkdir "$sim"/selftest-"$gpu"
		echo vega20 >"$sim"/selftest-"$gpu"/units
		echo 2 >"$sim"/selftest-"$gpu"/tiles
		echo 1 >"$sim"/selftest-"$gpu"/live
	done
	a=dev$(cat "$sim"/selftest-a/index) b=dev$(cat "$sim"/selftest-b/index)

	send=$tmp/send
	cat >"$send" <<-END
		#!/bin/sh
		digit=1
		for gpu in a b; do
			for at in '0 0' '0 1' '1 0' '1 1'; do
				echo "\$at xgmi_beats_tx \$digit" >$sim/selftest-\$gpu/inject
				digit=\${digit}0
				[ -z "\$1" ] || sleep "\$1"
			done
		done
	END
	chmod +x "$send"
}

cleanup()
{
	for dir in "$sim"/selftest-*; do
		[ ! -d "$dir" ] || { echo 0 >"$dir/live" && rmdir "$dir"; } || return
	done
}

headline()
{
	setup
	perf stat -e "$beats"/ -- "$send" 2>"$tmp/out"
	expect_in "$tmp/out" "^ +11111111 beats +$beats/ *$"
}

selectors()
{
	setup
	expect "1111 11110000 11001100 10101010 1000000 11111111 101" "$(counts \
		"$beats,$a/,$beats,$b/,$beats,tile1/,$beats,link1/,$beats,$b,tile1,link0/,\
$beats,$a,$b/,$beats,$a,tile_mask=3,link_mask=1/" "$send")"
}

system_wide_counts_once()
{
	setup
	perf stat -a -x , -e cpu-clock,"$beats"/ -- "$send" 2>"$tmp/out"
	expect_in "$tmp/out" "^11111111,beats,$beats/,[0-9]+,100.00"
	expect_in "$tmp/out" "^[0-9.]+,msec,cpu-clock"
}

groups()
{
	setup
	expect "11111111 1111 0" "$(counts "{$beats/,$beats,$a/,gpu/unavailable/}" "$send")"
}

raw_event()
{
	setup
	expect 1111 "$(counts "gpu/unit=2,event=0x207,raw,$a/" "$send")"
}

intervals()
{
	setup
	perf stat -I 100 -x , -o "$tmp/out" -e "$beats"/ -- "$send" 0.05
	expect "11111111 several" "$(awk -F , '/beats/ { sum += $2; if ($2 > 0) n++ }
		END { printf "%d %s", sum, (n > 1 ? "several" : "one") }' "$tmp/out")"
}

json()
{
	setup
	perf stat -j -e "$beats"/ -- "$send" 2>"$tmp/out"
	expect_in "$tmp/out" '"counter-value" : "11111111(\.0+)?", "unit" : "beats"'
}

repeats()
{
	setup
	perf stat -r 3 -x , -e "$beats"/ -- "$send" 2>"$tmp/out"
	expect_in "$tmp/out" "^11111111,beats,$beats/,0.00%"
}

list()
{
	setup
	perf list pmu >"$tmp/out"
	expect "unavailable xgmi_beats_tx xgmi_nops_tx xgmi_requests_tx xgmi_responses_tx" \
		"$(sed -n 's|.* gpu/\([a-z_.]*\)/.*|\1|p' "$tmp/out" | xargs)"
}

failed_arming_is_not_a_zero()
{
	setup
	echo 2 >"$sim"/selftest-b/fail_arm
	expect "<not counted>" "$(counts "$beats"/ "$send")"
}

run_cases headline selectors system_wide_counts_once groups raw_event intervals json repeats \
	list failed_arming_is_not_a_zero
