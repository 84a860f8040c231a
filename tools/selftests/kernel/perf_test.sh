#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Stock perf on simulated registers.

# shellcheck source=tools/selftests/helpers/cli.sh
. "$(dirname "$0")/cli.sh"

beats=gpu/xgmi_beats_tx
TEST_OA=6607f034-d053-40d1-8215-67c07f3041bb
RENDER_BASIC=0fc397c0-4833-492c-9ccd-4929d574d5b8

# Two GPUs, $a and $b, and a command that sends a decimal digit on each link.
setup()
{
	need_perf
	add_gpu a "${1:-vega20}" 2
	a=dev$index
	add_gpu b "${1:-vega20}" 2
	b=dev$index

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

headline()
{
	setup
	perf stat -e "$beats"/ -- "$send" 2>"$tmp/out"
	expect_in "$tmp/out" "^ +11111111 beats +$beats/ *$"
}

cpu_list_is_refused_and_one_cpu_counts()
{
	setup
	[ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
	perf stat -C 1 -e "$beats"/ -- "$send" 2>"$tmp/out"
	expect_in "$tmp/out" "^ +11111111 beats"
	expect_failure 255 'File exists' perf stat -C 0,1 -e "$beats"/ -- true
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
	settles several_intervals_add_up
}

several_intervals_add_up()
{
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
	sent=$(printf ' xgmi_%s_tx xgmi_%s_tx_gap' beats beats nops nops requests requests \
		responses responses)
	expect "unavailable$sent" \
		"$(sed -n 's|.* gpu/\([a-z_.]*\)/.*|\1|p' "$tmp/out" | xargs)"
}

failed_arming_is_not_a_zero()
{
	setup
	echo 2 >"$sim"/selftest-b/fail_arm
	expect "<not counted>" "$(counts "$beats"/ "$send")"
}

# record OPTION...: perf record of the command, and then its samples' periods in $tmp/periods
record()
{
	perf record -o "$tmp/data" -a "$@" -- "$send" 0.02
	perf script -i "$tmp/data" -F event,period >"$tmp/periods"
}

# sum_of PATTERN: of the periods of the events that match
sum_of()
{
	awk -v event="$1" '$2 ~ event { sum += $1 } END { printf "%d", sum }' "$tmp/periods"
}

record_by_frequency()
{
	setup
	# Two injections share a sample if the timer's CPU stalls between them.
	for _ in 1 2 3 4 5; do
		record -F $((1000 / slowness)) -k mono -g -e "$beats"/
		expect 11111111 "$(sum_of beats)"
		samples=$(awk '$1 > 0' "$tmp/periods" | wc -l)
		[ "$samples" -lt 8 ] || break
	done
	expect 8 "$samples"
}

record_by_count()
{
	setup
	record -c 100000 -e "$beats"/
	expect "111 11100000" "$(wc -l <"$tmp/periods") $(sum_of beats)"
}

record_a_group()
{
	setup
	record -F $((1000 / slowness)) -e "{$beats,$a/,$beats,$b/}:S"
	expect "1111 11110000" "$(sum_of "$a/") $(sum_of "$b/")"
}

# The command sleeps after its last injection, so cpu-clock samples that too.
record_with_cpu_clock_as_leader()
{
	setup
	settles cpu_clock_samples_it_all
}

cpu_clock_samples_it_all()
{
	perf record -o "$tmp/data" -a -F $((200 / slowness)) -e "{cpu-clock,$beats/}:S" -- \
		sh -c "$send; sleep 0.5"
	perf script -i "$tmp/data" -F event,period >"$tmp/periods"
	expect 11111111 "$(sum_of beats)"
}

record_in_overwrite_mode()
{
	setup
	record --overwrite -F 100 -e "$beats"/
	expect 11111111 "$(sum_of beats)"
}

record_oa_reports()
{
	setup 'vega20 tgl'
	settles periods_cover_every_report
}

reports_made()
{
	echo $(($(cat "$sim"/selftest-a/reports) + $(cat "$sim"/selftest-b/reports)))
}

# If a stall leaves perf's ring full at the end, no sample can tell of the last losses.
periods_cover_every_report()
{
	before=$(reports_made)
	perf record -o "$tmp/data" -a -R -e gpu/oa_report/ -- sleep 0.2
	perf script -i "$tmp/data" -F event,period >"$tmp/periods"
	made=$(($(reports_made) - before))
	expect "$made" "$(sum_of oa_report)"
	expect yes "$([ "$made" -gt 1000 ] && [ "$(wc -c <"$tmp/data")" -gt 256000 ] && echo yes)"
}

# Intel's TestOa set makes the B counters follow the clocks at known ratios.
test_oa_ratios()
{
	need_real_xml
	setup tgl
	gpupmu sets load "$xml"
	clock="echo 1 0 oa_clocks 6000 >$sim/selftest-a/inject"

	for case in "$TEST_OA 0 6000 6000 3000 2000 2000 1000 4000" "$RENDER_BASIC 0 0 0 0 0 0 0 0"; do
		id=$(cat "$pmu/sets/${case%% *}/id")
		events=$(for i in 0 1 2 3 4 5 6 7; do printf 'gpu/oa_b%d,set=%d/,' "$i" "$id"; done)
		expect "${case#* }" "$(counts "{${events%,}}" sh -c "$clock")"
	done
}

run_cases headline selectors system_wide_counts_once cpu_list_is_refused_and_one_cpu_counts \
	groups raw_event intervals json repeats \
	list failed_arming_is_not_a_zero record_by_frequency record_by_count record_a_group \
	record_with_cpu_clock_as_leader record_in_overwrite_mode record_oa_reports test_oa_ratios
