#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# gpupmu record with no module, on GPUs that have no OA unit.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/tests/helpers/cards.sh
. "$top/tools/tests/helpers/cards.sh"
# shellcheck source=tools/tests/helpers/stat.sh
. "$top/tools/tests/helpers/stat.sh"
# shellcheck source=tools/selftests/helpers/snapshots.sh
. "$top/tools/selftests/helpers/snapshots.sh"

record()
{
	gpupmu record --sysfs "$tmp/sys" "$@"
}

# until_seen PATTERN: a script that ends once the recording $tmp/a.csv has such a line
until_seen()
{
	echo "for i in \$(seq 1200); do grep -qE '$1' $tmp/a.csv && exit; sleep 0.05; done; exit 9"
}

# values: each track of $tmp/a.csv with each value that it had, on one line
values()
{
	sed -n 's/^[0-9]*,0,0,\(.*\),\([0-9.]\{1,\}\),\([^,]*\)\(,[^,]*\)\{3\}$/\1 \2 \3/p' \
		"$tmp/a.csv" | awk '{ printf "%s=%.3g%s\n", $1, $2, $3 }' | sort -u | paste -s -d ' '
}

the_usual_tracks_and_a_region()
{
	need jq
	node mi300:700:60:40
	record -o "$tmp/a.csv" -o "$tmp/a.json" -- \
		sh -c "gpupmu mark 'a\"b'; $(until_seen ',power,[0-9]')"
	expect "busy=60% clock=2.1e+03MHz link_bytes_rx=2.8e+11B/s link_bytes_tx=2.8e+11B/s \
memory_clock=1.3e+03MHz memory_used=5.15e+10Bytes power=700W throttled=0%" "$(values)"

	expect '["power (W)"]' "$(jq -c '[.traceEvents[] | select(.ph == "C" and .name == "power") |
		"\(.name) \(.args | keys | join("+"))"] | unique' "$tmp/a.json")"
	expect '[["B","a\"b"],["E",null]]' \
		"$(jq -c '[.traceEvents[] | select(.cat == "region") | [.ph, .name]]' "$tmp/a.json")"
	jq -e '.traceEvents | (map(select(.track == 1))[0].ts < map(select(.ph == "B"))[0].ts) and
		any(.name == "process_name" and (.args.name | startswith("dev0: ")))' "$tmp/a.json"
}

events_and_metrics_choose_others()
{
	node mi300:700:60:40 hwmon
	record -g 0 -I 50ms -e ' Temperature, gpu/link_bytes_tx,link1/' -e gpu/power/,power \
		-M Power -o "$tmp/a.csv" -- sh -c "$(until_seen ',gpu_power,[0-9]')"
	expect "\"gpu/link_bytes_tx,link1/\"=4e+10B/s gpu_energy=700J/s gpu_power=700W power=700W \
temperature=60C" "$(values)"
	expect 0 "$(grep -c '^[0-9]*,1,' "$tmp/a.csv")"
}

# The probe and the starts and stops of the sessions read it too, however long the run is.
nvidias_energy_is_read_once_a_second()
{
	need jq
	add_nvidia 10 100
	began=$(date +%s)
	record -o "$tmp/a.json" -o "$tmp/a.csv" -- sh -c "$(until_seen ',power,[0-9]')"
	[ "$(wc -c <"$fake/reads")" -le $((2 * ($(date +%s) - began) + 7)) ]
	expect 1000000 "$(jq '.traceEvents[].args | select(.role == "power").resolution | floor' \
		"$tmp/a.json")"
	expect 0 "$(grep -c ',power,.*sampled' "$tmp/a.csv")"

	record -I 100 -e power -o "$tmp/a.csv" -- sh -c "$(until_seen ',power,[0-9].*sampled')"
}

a_failure_is_a_gap()
{
	node mi300:700
	table=$tmp/sys/class/drm/card0/device/gpu_metrics
	record -I 10 -e power -o "$tmp/a.csv" -- sh -c "touch $tmp/frozen0; rm $table
		while sleep 0.5; [ -e $table ]; do rm $table; done"
	tail -n 1 "$tmp/a.csv" | grep ',power,,W,.*,gap not_counted$'
}

ctrl_c_leaves_a_whole_trace()
{
	need jq
	node mi300:700
	background gpupmu record --sysfs "$tmp/sys" -f trace >"$tmp/piped" 2>"$tmp/log"
	wait_until grep -q '"(W)":700' "$tmp/piped"
	kill -INT "$job"
	wait "$job"
	jq -e '.traceEvents | any(.args["(W)"] | . > 699)' "$tmp/piped"

	record -f trace -- sh -c 'echo hello; kill $PPID; exec sleep 60' | jq -e .traceEvents
}

# The recorder blocks its signals, and then waits for a reader of its output.
a_signal_before_the_start_keeps_the_command_from_running()
{
	need jq
	node mi300:700
	mkfifo "$tmp/a.json"
	background gpupmu record --sysfs "$tmp/sys" -o "$tmp/a.json" touch "$tmp/ran" 2>"$tmp/log"
	wait_until sh -c "ls -l /proc/$job/fd | grep -q signalfd"
	wait_until grep -q '^SigBlk:.*[4-7c-f]...$' "/proc/$job/status"
	kill "$job"
	jq -e .traceEvents "$tmp/a.json"
	status=0
	wait "$job" || status=$?
	expect 143 "$status"
	expect_in "$tmp/log" 'interrupted before touch was started'
	test ! -e "$tmp/ran"
}

a_full_disk_leaves_a_whole_trace()
{
	need jq
	node mi300:700
	expect_failure 1 'cannot write .*a.json: File too large; the recording is incomplete' \
		sh -c "ulimit -f 12; exec gpupmu record --sysfs $tmp/sys -o $tmp/a.json"
	jq -e '.traceEvents | length > 16' "$tmp/a.json"
}

refusals()
{
	node mi300
	echo kept >"$tmp/a.json"
	while IFS='|' read -r status pattern options; do
		# shellcheck disable=SC2086
		expect_failure "$status" "$pattern" record $options
	done <<-END
		1|did you mean "?power|-o $tmp/a.json -e powr true
		1|-e names no event|-e , true
		1|cannot write .*b.csv: No such|-o $tmp/a.json -o $tmp/none/b.csv true
		1|did you mean Summary.*--set|-M Sumary true
		1|Job has no tracks|-M Power,job true
		1|Roofline has no tracks|-M Roofline true
		1|KernelScale has no tracks|-M Power,KernelScale true
		1|none of the GPUs .* has tensor_activity|-M tensor_activity true
		2|number of GB/s|-M Link --link-peak 0 true
		1|AI Cores|-M L2Cache true
		1|no device has an OA unit|-o $tmp/a.json -p 1ms true
		2|interval takes 10 to|-I 1 true
		2|only a trace holds stacks|--stacks true
		2|give one after --|--stacks -o $tmp/a.json
		2|takes fp or dwarf|--call-graph lbr true
		2|only a trace holds both|-p 1ms -e busy true
	END
	expect kept "$(cat "$tmp/a.json")"
}

a_packages_power_does_not_pass_for_the_gpus()
{
	unpack_snapshots
	gpupmu record --sysfs "$tmp/phoenix" -o "$tmp/a.json" true
	expect_in "$tmp/a.json" '"name":"package_power".*"role":"other"'
}

run_cases the_usual_tracks_and_a_region events_and_metrics_choose_others \
	nvidias_energy_is_read_once_a_second a_failure_is_a_gap ctrl_c_leaves_a_whole_trace \
	a_full_disk_leaves_a_whole_trace refusals a_packages_power_does_not_pass_for_the_gpus \
	a_signal_before_the_start_keeps_the_command_from_running
