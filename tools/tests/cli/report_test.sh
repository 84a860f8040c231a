#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The outputs of gpupmu report, and the files that users give it.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"

# make_trace [NAME]: $tmp/run.json, of 4 s. dev0 is idle in the first and the third, during the
# region NAME, which is in JSON's quoting. dev1 never works.
make_trace()
{
	NAME=${1:-load_batch} awk '
	function put(text) { printf "%s\n%s", events++ ? "," : "", text }
	function track(number, gpu, role) {
		put("{\"ph\":\"M\",\"name\":\"gpupmu_track\",\"args\":{\"track\":" number \
		    ",\"gpu\":" gpu ",\"name\":\"" role "\",\"unit\":\"\",\"role\":\"" role \
		    "\",\"simulated\":false,\"resolution\":100000.000}}")
	}
	function point(number, value) {
		put("{\"ph\":\"C\",\"ts\":" us ",\"args\":{\"(W)\":" value "},\"track\":" number \
		    ",\"length\":100000.000,\"doubt\":0.000,\"marks\":0}")
	}
	function phase(name, frame, blocked) {
		head = ",\"pid\":7,\"tid\":7,\"cat\":\"region\",\"ts\":"
		put("{\"ph\":\"B\"" head us ",\"name\":\"" name "\"}")
		put("{\"ph\":\"X\",\"pid\":7,\"tid\":5000007,\"ts\":" us ",\"dur\":1000000," \
		    "\"cat\":\"stack\",\"args\":{\"blocked\":" blocked ",\"frames\":[\"main\",\"" \
		    frame "\"]}}")
		for (i = 0; i < 10; i++) {
			point(0, blocked == "true" ? 0 : 100)
			point(1, blocked == "true" ? 100 : 600)
			point(2, 0)
			us += 100000
		}
		put("{\"ph\":\"E\"" head us "}")
	}
	BEGIN {
		printf "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
		track(0, 0, "busy"); track(1, 0, "power"); track(2, 1, "busy")
		put("{\"ph\":\"M\",\"pid\":7,\"tid\":7,\"name\":\"thread_name\"," \
		    "\"args\":{\"name\":\"train\"}}")
		for (us = 1000000; us < 5000000;) {
			phase(ENVIRON["NAME"], "read", "true")
			phase("train_step", "launch", "false")
		}
		print "\n]}"
	}' >"$tmp/run.json"
}

# report ARGUMENT...: to $tmp/out and $tmp/err
report()
{
	gpupmu report "$@" "$tmp/run.json" >"$tmp/out" 2>"$tmp/err"
}

# refused PATTERN SED_SCRIPT
refused()
{
	sed "$2" "$tmp/run.json" >"$tmp/bad.json"
	expect_failure 1 "$1" gpupmu report "$tmp/bad.json"
}

the_table_has_regions_stacks_and_the_resolution()
{
	make_trace
	report
	expect_in "$tmp/out" '^dev0 +4.00 s +2.00 s +50% +100 W +200.0 J +100 ms$'
	expect_in "$tmp/out" '^2.00 s +100% +200.0 J +2.00 s +2.00 s  load_batch$'
	expect_in "$tmp/out" '^2.00 s +100% +200.0 J .* train > main > read > \[blocked\]$'
	expect_in "$tmp/out" '^ +2 +2.00 s +100% .* 1200.0 J .* train_step$'
	expect_in "$tmp/out" '^The resolution is 100 ms'
	expect_in "$tmp/out" 'dev0 is an estimate, from 2.00 s of idle power'

	# dev1 works a little.
	sed -i 's/:0},"track":2/:0.09},"track":2/' "$tmp/run.json"
	report
	expect_in "$tmp/out" 'worked for at most 0.1% of the time: GPUs 1;'
}

a_row_of_calls_keeps_the_innermost_and_those_of_python()
{
	make_trace
	sed -i 's/"name":"train"/"name":"python3"/' "$tmp/run.json"
	report
	expect_in "$tmp/out" "To see Python's functions"
	sed -i 's|"read"|"py::load_batch:/src/a.py","_PyEval","py::fetch:/b.py","_PyEval",&|' \
		"$tmp/run.json"
	report
	expect_in "$tmp/out" ' s  load_batch > fetch > \[blocked\]$'
	expect "" "$(grep "To see Python's" "$tmp/out")"

	make_trace
	sed -i "s|\"main\"|\"$(printf %0300d 0)\"|" "$tmp/run.json"
	report
	expect_in "$tmp/out" ' s  \.\.\. > read > \[blocked\]$'
}

flame_graphs_have_time_or_energy_by_stack_or_region()
{
	make_trace
	report -f folded
	expect 'train;main;read;[blocked] 2000000' "$(cat "$tmp/out")"
	expect_in "$tmp/err" 'resolution is 100 ms'
	report -f Folded --by region --weight energy
	expect 'load_batch 200000' "$(cat "$tmp/out")"

	need python3
	report -f speedscope
	expect "['train', 'main', 'read', '[blocked]'] [2000000] 2000000" "$(python3 -c '
import json, sys
top = json.load(sys.stdin)
graph, = top["profiles"]
sample, = graph["samples"]
print([top["shared"]["frames"][i]["name"] for i in sample], graph["weights"], graph["endValue"])
' <"$tmp/out")"
}

gpus_and_processes_can_be_chosen()
{
	make_trace
	report -f folded -b region -g 'dev0, 1' -p 7
	expect 'load_batch 4000000 train_step 2000000' "$(xargs <"$tmp/out")"
	expect_failure 1 'idle energy is not known' \
		gpupmu report -f folded -w energy -g 0-1 "$tmp/run.json"
	expect_failure 1 'load of dev2' gpupmu report -g 2 "$tmp/run.json"
	expect_failure 1 'of process 8' gpupmu report -p 8 "$tmp/run.json"
	expect_failure 2 'numbers that GPUs have' gpupmu report -g nvidia0 "$tmp/run.json"
	expect_failure 2 'table, folded or speedscope' gpupmu report -f or "$tmp/run.json"
	expect_failure 2 'are for --format' gpupmu report -b region "$tmp/run.json"
	expect_failure 2 'takes one trace' gpupmu report
}

a_simulated_gpu_says_so_in_each_format()
{
	make_trace
	sed -i 's/"simulated":false/"simulated":true/' "$tmp/run.json"
	for format in table folded speedscope; do
		report -f "$format"
		expect_in "$tmp/out" simulated
	done
}

names_stay_text()
{
	make_trace '=1+1;\"a\"\n\u001b[2J\u009b%s'
	report
	expect_in "$tmp/out" ' s  =1\+1;"a"\?\?\[2J\?\?%s$'
	report -f folded -b region
	expect '=1+1:"a"??[2J??%s 2000000' "$(cat "$tmp/out")"
	report -f speedscope -b region
	grep -F '"=1+1;\"a\"\n\u001b[2J' "$tmp/out"

	make_trace 加载
	report
	expect_in "$tmp/out" ' s  加载$'
	report -f folded -b region
	expect '加载 2000000' "$(cat "$tmp/out")"

	make_trace "a$(printf '加载%.0s' $(seq 20))"
	report
	expect_in "$tmp/out" ' s  a(加载){10}\.\.\.$'

	make_trace "$(printf 'a\377b')"
	report -f speedscope -b region
	grep -F '"a\\xffb"' "$tmp/out"
}

the_layout_of_a_trace_does_not_matter()
{
	make_trace
	report
	for script in '1s/^/\xef\xbb\xbf/' 's/$/\r/' ':a;N;$!ba;s/\n//g' 's/[{,:]/&\n\t/g' \
		'1s/.*/[/;$s/.*/]/' '1s/{/{"other":{"traceEvents":[1]},/' \
		'1s/$/{"ph":"X","pid":"host","cat":"cpu_op"},null,3,/'; do
		sed "$script" "$tmp/run.json" | gpupmu report - | cmp - "$tmp/out"
	done
}

a_trace_that_is_cut_short_gives_what_it_has()
{
	make_trace
	# It stops in the second second, before the end of train_step.
	head -n 50 "$tmp/run.json" >"$tmp/start"
	for bytes in 0 1 2 9 30; do
		head -c "-$bytes" "$tmp/start" >"$tmp/run.json"
		report -f folded -b region
		expect_in "$tmp/err" 'cut short'
		expect_in "$tmp/err" 'lacks its end, which is where any CPU stacks are'
		expect 'load_batch 1000000' "$(cat "$tmp/out")"
	done
}

points_that_were_taken_out_are_a_gap()
{
	make_trace
	sed -i '/"ph":"C","ts":1[2-4]/d' "$tmp/run.json"
	report
	expect_in "$tmp/out" '^dev0 +3.70 s +1.70 s '
	expect_in "$tmp/out" 'load of dev0 is not known for 0.30 s'
}

another_file_is_refused_with_the_cause()
{
	make_trace
	expect_failure 1 'No such file' gpupmu report "$tmp/none"
	expect_failure 1 'Is a directory' gpupmu report "$tmp"
	gzip <"$tmp/run.json" | expect_failure 1 compressed gpupmu report -
	iconv -t UTF-16 "$tmp/run.json" | expect_failure 1 UTF-16 gpupmu report -
	cat "$tmp/run.json" "$tmp/run.json" | expect_failure 1 'more follows' gpupmu report -
	refused 'is empty' d
	refused 'not a trace' '1s/.*/time_ns,gpu,tile/'
	refused 'not a trace' s/traceEvents/events/
	refused 'since version 1.1' '/"track"/d'
	refused 'exported the trace again' 's/,"track":[0-9],"length".*"marks":0//'
	refused 'busy was not recorded' 's/"role":"busy"/"role":"other"/'
	refused 'line 9: bad JSON' '9s/:/;/'
	refused 'line 8: .*"length" is missing' '8s/"length":/&-/'
	refused 'line 2: .*"gpu"' '2s/"gpu":0/"gpu":64/'
	refused 'line 7: no .* has described track 0' 2d
	refused 'track 0 comes twice' 2p
	refused 'line 9: .* out of order' 8p
	refused 'none has begun' 6d
}

run_cases the_table_has_regions_stacks_and_the_resolution \
	a_row_of_calls_keeps_the_innermost_and_those_of_python \
	flame_graphs_have_time_or_energy_by_stack_or_region gpus_and_processes_can_be_chosen \
	a_simulated_gpu_says_so_in_each_format names_stay_text \
	the_layout_of_a_trace_does_not_matter a_trace_that_is_cut_short_gives_what_it_has \
	points_that_were_taken_out_are_a_gap another_file_is_refused_with_the_cause
