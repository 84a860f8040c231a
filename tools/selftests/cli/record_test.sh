#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# "gpupmu record" and "gpupmu mark", on a GPU whose clock moves only when told.
# A $ in quotes is an equation's, or the recorded script's.
# shellcheck disable=SC2016

# shellcheck source=tools/selftests/helpers/cli.sh
. "$(dirname "$0")/cli.sh"
# shellcheck source=tools/selftests/helpers/ascend.sh
. "$(dirname "$0")/ascend.sh"

# setup CHIP [TILES]: also writes the steps that a recorded script can take
setup()
{
	add_gpu a "$1" "${2:-1}"
	for tile in $(seq 0 $((${2:-1} - 1))); do
		echo "$tile 0 oa_timestamp 0" >"$gpu/rate"
	done
	# The default period of 1 ms, as rounded: 853333 ns.
	period=16384
	[ "${1%% *}" = tgl ] || period=32768
	csv=$tmp/out.csv json=$tmp/out.json raw=$tmp/out.i915perf log=$tmp/log

	cat >"$tmp/steps" <<-END
		set -e
		. $here/lib.sh
		gpu=$gpu raw=$raw
		add() { echo "\${3:-0} 0 \$1 \$2" >$gpu/inject; }
		tick() { add oa_timestamp \$((\${1:-1} * $period)) "\${2:-0}"; }
		at_head() {
			pointer=\$(sed -n 's/^0 0x0db00 //p' $gpu/writes | tail -n 1)
			[ \$(((\$1 - pointer / 256) & 4095)) -le "\${2:-0}" ]
		}
		taken() { wait_until at_head "\$@"; }
	END
}

# record SCRIPT OPTION...: in SCRIPT, "add SIGNAL COUNT [TILE]" and "tick [PERIODS [TILE]]".
# "taken REPORTS [BUT]" waits until the kernel has taken so many from tile 0's buffer.
record()
{
	script=$1
	shift
	gpupmu record "$@" -- sh -c ". $tmp/steps; $script" 2>"$log" && return
	cat "$log"
	return 1
}

# cells COLUMNS [KIND [TILE]]: those cells of the rows of $csv, with spaces between rows
cells()
{
	awk -F , -v columns="$1" -v kind="${2:-}" -v tile="${3:-}" '
		NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; n = split(columns, name); next }
		(kind == "" || $5 == kind) && (tile == "" || $3 == tile) {
			printf "%s", rows++ ? " " : ""
			for (i = 1; i <= n; i++)
				printf "%s%s", (i > 1 ? "," : ""), at[name[i]] ? $at[name[i]] : "none"
		}' "$csv"
}

# total COLUMN [KIND]
total()
{
	cells "$@" | awk '{ for (i = 1; i <= NF; i++) sum += $i } END { printf "%.0f", sum }'
}

one_metric()
{
	write_xml "$(set_xml One 1 TGL "$(counter Threads uint64 'A 4 READ')")"
}

# fixed_counters CHIP SLM_BYTES
fixed_counters()
{
	setup "$1" 2
	record 'tick; tick 1 1; add oa_cs_threads 5; add oa_pixels_killed 7; add oa_clocks 900
		add oa_a30 2 1; tick 2; tick 1 1' -o "$csv"

	columns=kind,duration_ns,oa_clocks,oa_cs_threads,oa_pixels_killed
	expect "start,,,, sample,853333,900,5,28 sample,853333,0,0,0" "$(cells "$columns" '' 0)"
	expect "start,,,, sample,853333,0,0,0" "$(cells "$columns" '' 1)"
	expect "$2" "$(cells oa_slm_bytes_read sample 1)"
	expect "$index,1 $index,1" "$(cells gpu,simulated start)"
	expect_in "$log" "dev$index is simulated"
	expect_in "$log" 'tile1: the period is 853333 ns, rounded from 1000000'
	expect_in "$log" 'tile0: 3 reports, 0 lost'
}

fixed_counters_tgl() { fixed_counters tgl 128; }
fixed_counters_dg2() { fixed_counters dg2 none; }

# every_counter CHIP LAST_A: each gets a count of its own, across its wrap
every_counter()
{
	setup "$1"
	echo 50 >"$gpu/wrap_in"
	names="$(seq 0 "$2" | sed s/^/a/) $(seq 0 7 | sed 's/.*/b& c&/')"
	script=tick count=100 expected=sample columns=kind counters=''
	for name in $names; do
		count=$((count + 1))
		script="$script; add oa_$name $count" expected=$expected,$count
		columns=$columns,$name
		case $name in
		a*) bank=A ;;
		b*) bank=B ;;
		*) bank=C ;;
		esac
		counters="$counters$(counter "$name" uint64 "$bank ${name#?} READ")"
	done
	write_xml "$(set_xml All 1 "$1" "$counters")"

	record "$script; add oa_a5 $((1 << 36)); tick" -x "$xml" -o "$csv"
	expect "$(echo "$expected" | sed "s/,106,/,$((106 + (1 << 36))),/")" \
		"$(cells "$columns" sample)"
	expect "" "$(loaded)"
}

every_counter_tgl() { every_counter tgl 35; }
every_counter_dg2() { every_counter dg2 37; }

loaded_set_without_xml()
{
	setup tgl 2
	one_metric
	gpupmu sets load "$xml"
	record 'tick 1 1; add oa_a7 11 1; add oa_c7 13 1; tick 1 1; tick 9' \
		-s One -g "$index" -t 1 >"$csv"
	expect "1,, 1,11,13" "$(cells tile,oa_a7,oa_c7)"

	record 'tick 2' -x "$xml" -s "$(cat "$pmu"/sets/*/id)" -o "$csv"
	expect "0 One" "$(cells Threads sample) $(loaded)"
}

# The size of an access is not known there, so it is given as a plain count.
slm_on_dg2()
{
	setup dg2
	write_xml "$(set_xml One 1 DG2)"
	gpupmu sets load "$xml"
	record 'tick; add oa_a31 3; tick' -s One -o "$csv"
	expect 3,none "$(cells oa_a31,oa_slm_bytes_written sample)"
}

# markers CHIP
markers()
{
	setup "$1" 2
	record 'tick; tick 1 1; add oa_vs_threads 3; gpupmu mark 7; add oa_vs_threads 4
		gpupmu mark --tile 0 0xffffffff; gpupmu mark -g '"$index"' -t 0,1 0; tick' -o "$csv"
	expect "start,, sample,,3 marker,7, sample,,4 marker,4294967295, sample,,0 marker,0, sample,,0" \
		"$(cells kind,marker,oa_vs_threads '' 0)"
	expect "7 0" "$(cells marker marker 1)"
	expect_failure 1 'no stream is running' gpupmu mark 1
}

markers_tgl() { markers tgl; }
markers_dg2() { markers dg2; }

# The command has no privilege of its own there. Nor does a recording that has ended stop a marker.
markers_under_sudo()
{
	setup tgl
	SUDO_UID=65534 SUDO_GID=65534 gpupmu record -o "$csv" -- gpupmu mark 5
	expect 5 "$(cells marker marker)"
	record 'GPUPMU_MARK_SOCKET=gpupmu-gone gpupmu mark 6' -o "$csv"
	expect 6 "$(cells marker marker)"
}

marker_hides_a19()
{
	setup tgl
	write_xml "$(set_xml One 1 TGL "$(counter X uint64 'A 19 READ 1 UADD')")"
	record 'tick; gpupmu mark 1000; add oa_a19 5; tick' -x "$xml" -o "$csv"
	expect "sample, sample,6" "$(cells kind,X sample)"
}

dropped_reports()
{
	setup tgl
	one_metric
	record 'tick; add oa_cs_threads 1; tick; add oa_drop 3; add oa_cs_threads 1000; tick 4
		add oa_cs_threads 2; tick' -x "$xml" -o "$csv" -o "$raw"
	expect "853333,1 853333,2" "$(cells duration_ns,Threads sample)"
	expect 3 "$(total lost loss)"
	# i915's record of a loss is a bare header: type 2, size 8.
	expect "$(cells kind loss | wc -w)" "$(od -An -v -tx8 "$raw" | grep -o 0008000000000002 | wc -l)"
	expect_in "$log" 'tile0: lost 3 reports in the GPU'
}

# full_ring LAST_STEPS: more reports than the ring holds, while the recorder is stopped
full_ring()
{
	setup tgl
	one_metric
	record 'kill -STOP $PPID
		for i in 1 2 3 4 5 6; do tick 3000; taken $((3000 * i)) 100; done'"; $1" \
		-x "$xml" -o "$raw"
	summary=$(sed -n 's/.*: \([0-9]*\) reports, at least \([1-9][0-9]*\) lost$/\1 + \2/p' "$log")
	expect "$(cat "$gpu/reports")" "$((${summary:?no loss}))"
}

ring_loss_midway()
{
	full_ring 'has_read() { [ "$(stat -c %s "$raw")" -gt 100000 ]; }
		kill -CONT $PPID; wait_until has_read; tick 2'
	expect_in "$log" 'lost [0-9]+ reports in the ring'
}

ring_loss_at_the_end()
{
	full_ring '(sleep 0.2; kill -CONT $PPID) &'
}

no_sample_across_a_reset()
{
	setup tgl
	# Reports come each 8 ticks, and five at a time leave none held back for the reset to destroy.
	record 'tick 8; add oa_cs_threads 1; tick 32; taken 5; echo resetting >$gpu/state
		echo running >$gpu/state; tick 8; add oa_cs_threads 2; tick 32' \
		-p 60ms -o "$csv"
	expect "start, sample,1 start, sample,2" "$(cells kind,oa_cs_threads | sed 's/loss, //')"
	expect_in "$log" 'has resumed'
}

a_long_period_counts_every_wrap()
{
	setup tgl
	record 'tick 8; add oa_clocks 3000000000; tick 8; add oa_clocks 3000000000; tick 4
		gpupmu mark 1; add oa_clocks 7; tick 52' -p 30ms -o "$csv"
	expect "6000000000 7 0" "$(cells oa_clocks sample)"
	expect 27306666 "$(cells duration_ns sample | cut -d ' ' -f 3)"
	expect_in "$log" 'the period is 27306666 ns'
}

times_follow_the_cpu_clock()
{
	add_gpu a tgl
	csv=$tmp/out.csv
	settles times_are_in_order
}

# A stall between the readings of the two clocks moves the times of a batch.
times_are_in_order()
{
	before=$(sed -n 's/^now at \([0-9]*\) .*/\1/p' /proc/timer_list)
	gpupmu record -p 0.01s -o "$csv" -- sleep 0.3
	after=$(sed -n 's/^now at \([0-9]*\) .*/\1/p' /proc/timer_list)

	for time in $(cells time_ns) "$after"; do
		[ "$time" -ge "$before" ] || expect "$before or later" "$time"
		before=$time
	done
	expect 6826666 "$(cells duration_ns sample | tr ' ' '\n' | sort -u)"
}

trace()
{
	need jq
	setup dg2 2
	write_xml "$(set_xml One 1 DG2 "$(counter 'a"b\&#10;é' uint64 'A 4 READ')" \
		"$(counter Half float 'A 4 READ 2 FDIV')")"
	record 'tick; tick 1 1; add oa_a4 5; add oa_a4 8 1; tick; tick 1 1; gpupmu mark -t 1 42
		add oa_drop 2; tick 3' -x "$xml" -o "$json" -o "$csv"

	expect '["tile0 (simulated)","tile1 (simulated)"]' \
		"$(jq -c '[.traceEvents[] | select(.name == "process_name" and .pid % 100 < 2 and
			.pid > 9999999).args.name[5:] | ltrimstr(" ")[:17]]' "$json")"
	expect '[["Half",2.5],["a\"b\\\né",5],["Half",4,0],["a\"b\\\né",8,0]]' \
		"$(jq -c '[.traceEvents[] | select(.ph == "C" and .pid % 100 < 2)] |
			group_by([.pid, .name]) | map([.[0].name, .[].args["(count)"]])' "$json")"
	expect '[["marker 42",42,1],2]' "$(jq -c '.traceEvents | map(select(.ph == "i")) |
		[(.[] | select(.args.marker) | [.name, .args.marker, .pid % 100]),
		 (map(.args.lost) | add)]' "$json")"
}

# A bare trace has both OA and the tracks, and a bare CSV file has OA's columns.
tracks_beside_oa()
{
	need jq
	setup 'tgl sensors'
	record 'gpupmu mark phase; tick 3' -o "$json" -o "$csv"
	expect_in "$csv" '^time_ns,gpu,tile,'
	jq -e '.traceEvents | any(.name == "oa_clocks") and any(.name == "phase") and
		any(.name == "clock" and .args["(MHz)"] == 1500)' "$json"

	record : -M Summary -e temperature -o "$csv"
	expect_in "$csv" "^[0-9]+,$index,1,temperature,55,C,"
	expect_in "$log" 'is simulated'
}

tracks_through_the_daemon()
{
	background "$here/firmware" "$tmp" mi300:700:60
	wait_until test -e "$tmp/ready"
	start_daemon ': dev' --simulated --sysfs "$tmp/sys"
	gpupmu record -o "$tmp/a.csv" -- \
		sh -c "until grep -q ',power,[0-9]' $tmp/a.csv; do sleep 0.1; done"
	expect_in "$tmp/a.csv" ',1,power,(700|699\.9|700\.0)[0-9]*,W,'
	expect_in "$tmp/a.csv" ',1,busy,(60|59\.9|60\.0)[0-9]*,%,'
}

# The group has more events than a core has counters.
metrics_of_cores_take_turns()
{
	add_gpu a 910b 1 0x3
	for line in 'cycles 1000000000' 'e10 250000000' 'e1799 500000000'; do
		echo "0 0 aic_$line" >"$gpu/rate"
	done
	settles ratios_are_near
}

ratios_are_near()
{
	gpupmu record -M PipeUtilization -I 60s -o "$tmp/a.csv" -- sleep $((2 * slowness))
	expect_in "$tmp/a.csv" ',1,aic_cube_ratio,0\.2[0-9]*,ratio,.*,multiplexed$'
	expect_in "$tmp/a.csv" ',1,aic_scalar_id7_stall_ratio,0\.[45][0-9]*,ratio,.*,multiplexed$'
}

# The stand-in counts 1000 cycles in each period, and 1000 + ID of the event ID.
metrics_of_cores_through_the_daemon()
{
	add_npu 0 910b
	echo 0x3 >"$npu/cores"
	echo 1000 >"$npu/rate"
	start_daemon 'c1:00.0: dev' --simulated --sysfs "$tmp"
	gpupmu record -M aic_cube_ratio,aiv_cores_used -o "$tmp/a.csv" -- \
		sh -c ". $here/lib.sh; wait_until grep -q ',aiv_cores_used,4,' $tmp/a.csv"
	expect 1.01 "$(awk -F , '$4 == "aic_cube_ratio" && $5 { print $5 }' "$tmp/a.csv" | sort -u)"
}

names_stay_text_in_csv()
{
	setup tgl
	write_xml "$(set_xml One 1 TGL "$(counter 'a,"b"' uint64 1)" "$(counter '=1+1' uint64 2)")"
	record 'tick 2' -x "$xml" -o "$csv"
	expect "time_ns,gpu,tile,simulated,kind,duration_ns,marker,lost,\"a,\"\"b\"\"\",\"'=1+1\"" \
		"$(head -n 1 "$csv")"
}

# read_raw REPORTS [METRICS]: $tmp/theirs gets the reader's "SAMPLE METRIC: VALUE" lines
read_raw()
{
	i915-perf-reader -c "${2:-all}" -r "$raw" >"$tmp/read"
	expect_in "$tmp/read" "^Reports: $1\$"
	awk '/^ report/ { on = 1; n++ } /^Time:/ { on = 0 } on && /^   / { print n, $1, $2 }' \
		"$tmp/read" | sort >"$tmp/theirs"
}

# theirs METRIC: the reader's value for each sample
theirs()
{
	sed -n "s/^[0-9]* $1: //p" "$tmp/theirs" | xargs
}

# judge REPORTS: the reader has each value of each sample in our CSV
judge()
{
	read_raw "$1"
	awk -F , 'NR == 1 { split($0, name) }
		$5 == "sample" { n++; for (i = 9; i <= NF; i++) print n, name[i] ":", $i }' "$csv" |
		sort >"$tmp/ours"
	diff "$tmp/theirs" "$tmp/ours"
}

i915_perf_reader_agrees()
{
	need i915-perf-reader
	need_real_xml
	setup tgl
	# Every counter, of 32 bits or 40, wraps in the second sample.
	echo 1000000 >"$gpu/wrap_in"
	record 'tick; for round in 1 2 3; do
			add oa_clocks $((800000 + round)); count=$((600000 + round))
			for name in $(seq 0 35 | sed s/^/a/) $(seq 0 7 | sed "s/.*/b& c&/"); do
				add oa_$name $((count += 1013))
			done
			tick
		done; add oa_a6 $((1 << 35)); add oa_clocks 1; tick' \
		-x "$xml" -s RenderBasic -o "$csv" -o "$raw"

	judge 5
	expect $((4 * 34)) "$(wc -l <"$tmp/theirs")"
	expect "800001,607092 800002,607093 800003,607094 1,$((1 << 35))" \
		"$(cells GpuCoreClocks,PsThreads sample)"

	# That the reports did wrap: the top bytes of A0 and of the clocks, first and last.
	last=$(($(wc -c <"$raw") - 24 - 256))
	first=$((last - 4 * 264))
	expect "255 0 255 0" "$(for at in $((first + 160)) $((last + 160)) $((first + 15)) \
		$((last + 15)); do od -An -tu1 -j "$at" -N 1 "$raw"; done | xargs)"
}

i915_perf_reader_across_a_timestamp_wrap()
{
	need i915-perf-reader
	need_real_xml
	setup tgl
	# Seven periods of 2^30 ticks.
	record 'for i in 1 2 3 4 5 6 7; do add oa_clocks 5000; tick 65536; taken $i; done' \
		-x "$xml" -s TestOa -p 60s -o "$raw"
	read_raw 7
	expect "$(yes 55924053333 | head -n 6 | xargs)" "$(theirs GpuTime)"
	expect "5000 5000 5000 5000 5000 5000" "$(theirs Counter1)"
	expect_in "$log" 'over 10 ms apart can hide'
}

# The reader brings its own equations for a set of this name.
i915_perf_reader_on_dg2()
{
	need i915-perf-reader
	setup dg2
	write_xml "$(set_xml RenderBasic 1 DG2 "$(counter CsThreads uint64 'A 4 READ')" \
		"$(counter GpuTime uint64 \
			'GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV')")"
	record 'for i in 1 2 3 4 5 6; do add oa_a4 $i; tick 32768; taken $i; done' \
		-x "$xml" -p 30s -o "$raw"
	read_raw 6 CsThreads,GpuTime
	expect "2 3 4 5 6" "$(theirs CsThreads)"
	expect "$(yes 27962026666 | head -n 5 | xargs)" "$(theirs GpuTime)"
}

ctrl_c()
{
	setup tgl
	one_metric
	gpupmu record -x "$xml" -o "$csv" -o "$json" 2>"$log" &
	wait_until grep -q Ctrl-C "$log"
	sh -c ". $tmp/steps; tick; add oa_a4 9; tick"
	kill -INT $!
	wait $!
	expect "9 ]} " "$(cells Threads sample) $(tail -n 1 "$json") $(loaded)"
}

signal_reaches_the_command()
{
	setup tgl
	expect_failure 143 '2 reports' gpupmu record -o "$csv" -- \
		sh -c ". $tmp/steps; tick 2; kill \$PPID; exec sleep 60"
	expect "start sample" "$(cells kind)"
}

status_and_output_of_the_command()
{
	setup tgl
	expect_failure 7 'a sample needs two' gpupmu record -- sh -c 'exit 7'
	expect_failure 127 'cannot run /none' gpupmu record -- /none
	record 'echo hello; tick 2' >"$csv"
	expect "start sample" "$(cells kind)"
	expect_in "$log" '^hello$'
}

# fill FILE: records more than its file system holds
fill()
{
	expect_failure 1 "cannot write $1: No space left" gpupmu record -o "$1" -- \
		sh -c ". $tmp/steps; tick 1500"
}

full_disk()
{
	setup tgl
	small_disk 60k
	csv=$tmp/small/out.csv
	fill "$csv"
	expect "30 1" "$(awk -F , '{ print NF }' "$csv" | uniq) $(tail -c 1 "$csv" | wc -l)"
	expect_in "$csv" ,sample,

	expect_failure 1 'cannot write /dev/full: No space' gpupmu record -f csv -o /dev/full \
		-- touch "$tmp/ran"
	[ ! -e "$tmp/ran" ]

	need jq
	rm "$csv"
	fill "$tmp/small/out.json"
	jq -e '.traceEvents | length > 100' "$tmp/small/out.json"
}

refusals()
{
	add_gpu link vega20
	expect_failure 1 'no device has an OA unit' gpupmu record -p 1ms true
	setup tgl 2
	one_metric
	expect_failure 1 'there is no GPU "63"' gpupmu record -g 63 true
	expect_failure 1 'there is no GPU "63"' gpupmu mark -g 63 1
	expect_failure 1 "dev$index has no OA unit on the tiles" \
		gpupmu record --gpu "$(cat "/sys/class/gpu_pmu/dev$index/bus_id")" -t 2 true
	expect_failure 1 'no OA unit on tile 2' gpupmu record -t 1,2 true
	expect_failure 1 'no set "One" is loaded, .* "gpupmu sets install"' \
		gpupmu record -s One true
	expect_failure 1 'no set "Two"; it has: One' gpupmu record -x "$xml" -s Two true
	expect_failure 1 'needs a set' gpupmu record -t 0 -o "$raw" true
	expect_failure 1 'holds one tile, not 2: give --gpu' gpupmu record -x "$xml" -o "$raw" true
	expect_failure 1 'cannot write /none/a.csv' gpupmu record -o /none/a.csv true
	expect_failure 1 'no permission to record' as_nobody 'record true'
	expect_failure 1 'no permission to add a marker' as_nobody 'mark 1'

	echo kept >"$csv"
	expect_failure 1 "dev$index tile1 is busy" gpupmu record -t 1 -- \
		gpupmu record -x "$xml" -o "$csv" true
	expect "kept " "$(cat "$csv") $(loaded)"
}

module_not_loaded()
{
	need unshare
	for command in 'record true' 'sets list' 'mark 1'; do
		expect_failure 1 'module is not loaded' unshare -m sh -c \
			"mount -t tmpfs none /sys && mount -t tmpfs none /dev && gpupmu $command"
	done
}

run_cases fixed_counters_tgl fixed_counters_dg2 every_counter_tgl every_counter_dg2 \
	loaded_set_without_xml slm_on_dg2 markers_tgl markers_dg2 markers_under_sudo \
	marker_hides_a19 dropped_reports ring_loss_midway ring_loss_at_the_end \
	a_long_period_counts_every_wrap \
	no_sample_across_a_reset times_follow_the_cpu_clock trace names_stay_text_in_csv \
	i915_perf_reader_agrees i915_perf_reader_across_a_timestamp_wrap i915_perf_reader_on_dg2 \
	ctrl_c signal_reaches_the_command status_and_output_of_the_command full_disk refusals \
	module_not_loaded tracks_beside_oa tracks_through_the_daemon metrics_of_cores_take_turns \
	metrics_of_cores_through_the_daemon
