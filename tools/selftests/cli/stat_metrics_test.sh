#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# gpupmu stat: every AI Core metric, from injected counts to the value that is printed.
# The formulas here are msopprof's, written out apart from gpupmu's tables.

# shellcheck source=tools/selftests/helpers/stat.sh
. "$(dirname "$0")/stat.sh"

# Cores 0 and 1 of each kind count once and twice as much. An AIV counts more than an AIC.
# shellcheck disable=SC2016
judge='
function e(id) { return 3 * (kind == "aiv" ? 2 : 1) * (9000 - 4 * id + id % 5 * 30) }
function sum(first, last,    s) { for (; first <= last; first++) s += e(first); return s }
function us(count) { return count / 2 / 1800 }
function duration() { return cycles * 2 / 3 / 1800 }
function each(list, to, suffix,    n, i, w) {
	n = split(list, w, " ")
	for (i = 1; i < n; i += 2)
		want[w[i] suffix] = to == "us" ? us(e(w[i + 1])) : e(w[i + 1]) / to
}
function pipes(list) { each(list, cycles, "_ratio"); each(list, "us", "_time") }
function gib(bytes) { return bytes / (duration() / 1e6) / 1073741824 }
function traffic(list,    n, i, w) {
	n = split(list, w, " ")
	for (i = 1; i < n; i += 3)
		want[w[i] "_bandwidth"] = gib(e(w[i + 1]) * w[i + 2])
}
$6 != "CPU" && NR > 1 {
	kind = substr($7, 1, 3); name = substr($7, 5); cycles = kind == "aiv" ? 600000 : 300000
	formulas()
	want["duration"] = duration(); want["cores_used"] = 2
	if ($6 == "Raw")
		want[name] = e(substr(name, 2))
	off = $8 - want[name]
	if ($8 == "" || !want[name] || off * off > 1e-18 * $8 * $8) {
		print $7 " is " $8 ", not " want[name]; bad = 1
	}
	checked++
}
END { if (checked < least) print "only " checked " values"; exit bad || checked < least }'

formulas_910b='function formulas(    i, reads, writes, ops, instructions, bytes) {
	pipes("cube 10 vector 8 scalar 9 mte1 770 mte2 12 mte3 13 fixpipe 771")
	each("scalar 87 cube 88 vector 89 mte1 90 mte2 91 mte3 92", cycles, "_wait_ratio")
	each("bank_group 100 bank 101 resource 102 mte 103", cycles, "_conflict_ratio")
	each("scalar_single 112 scalar_dual 113", cycles, "_issue_ratio")
	each("scalar_ub 106 scalar_mte1 107 scalar_mte2 108 scalar_mte3 109 scalar_cube 110 " \
	     "scalar_vector 111 scalar_ib 114", cycles, "_stall_ratio")
	for (i = 0; i < 16; i++)
		want["scalar_id" i "_stall_ratio"] = e(i < 8 ? 1792 + i : 1772 + i) / cycles
	each("vector 1 cube 3 mte1 4 mte2 5 mte3 6 fixpipe 526 cube_fp 1032 cube_int 1033", 1,
	     "_instruction_count")
	each("cube_fp16 73 cube_int8 74", (e(73) + e(74)) * cycles / e(10), "_ratio")
	each("vector_fp32 75 vector_int32 78 vector_int16 186 vector_misc 79 vector_fusion 184 " \
	     "vector_db_para 185", e(1) * cycles / e(8), "_ratio")
	want["vector_fp16_ratio"] = e(8) * (e(76) + e(77) + e(174)) / e(1) / cycles
	want["icache_miss_rate"] = e(85) / e(84)
	want["cube_operations"] = 8192 * e(1032) + 16384 * e(1033)
	want["vector_operations"] = 64 * (e(75) - e(76)) + 128 * e(76) + 64 * e(77) + \
		32 * e(174) + 64 * e(78) + 128 * e(186) + 32 * e(79)
	writes = e(1280) + e(1282) + e(1283); reads = e(1284) + sum(1286, 1288) + sum(1290, 1291)
	want["l2_hit_rate"] = (e(1280) + e(1284) + e(1288)) / (reads + writes)
	want["l2_read_hit_rate"] = (e(1284) + e(1288)) / reads
	want["l2_write_hit_rate"] = e(1280) / writes
	traffic("memory_write 1292 128 l1_read 49 128 l1_write 50 256 l0a_read 27 512 " \
		"l0a_write 28 256 l0b_read 33 512 l0b_write 34 128 l0c_read 40 1024 " \
		"l0c_write 42 1024 ub_to_gm 61 128 gm_to_ub 62 128 ub_vector_read 67 256 " \
		"ub_vector_write 68 256 ub_scalar_read 55 16 ub_scalar_write 56 16 " \
		"l0c_to_l1 518 128 l0c_output 524 128")
	want["memory_read_bandwidth"] = gib(128 * sum(1293, 1294))
	want["gm_to_l1_bytes"] = 256 * (e(50) - e(518))
	want["l0c_to_gm_bytes"] = 128 * (e(524) - e(518))
	want["l1_to_gm_bytes"] = 128 * (4 * e(19) + e(518) - e(524))
	ops = want[kind == "aic" ? "cube_operations" : "vector_operations"]
	instructions = kind == "aic" ? sum(1032, 1033) : e(75) + sum(77, 79) + e(174) + e(186)
	bytes = want["roofline_bytes"] = 128 * sum(1292, 1294)
	want["roofline_operations"] = ops
	want["roofline_intensity"] = ops / bytes
	want["roofline_performance"] = ops / duration() / 1000
	want["roofline_peak"] = ops / instructions * 1.8 * 2
}'

formulas_950='function formulas() {
	pipes("cube 810 vector 1281 scalar 1 mte1 1794 mte2 514 mte3 515 fixpipe 1812")
	each("cube_fp 808 cube_int 809 vector_vf 1282 vector_sfu 1283 vector_simt 1284 " \
	     "load_conflict 1344 store_conflict 1366", cycles, "_ratio")
	each("cube 11 vector 12 mte1 13 mte2 14 mte3 15", cycles, "_wait_ratio")
	each("cube 768 cube_fp 789 cube_int 790 mte1 1792 mte2 512 mte3 513", 1,
	     "_instruction_count")
	want["sfu_conflict_ratio"] = sum(1376, 1379) / cycles
	want["icache_miss_rate"] = e(53) / e(52)
	want["l2_read_hit_rate"] = (e(1060) + e(1063)) / sum(1060, 1065)
	want["l2_write_hit_rate"] = (e(1066) + e(1069)) / sum(1066, 1071)
	traffic("memory_read 1058 128 memory_write 1059 128 l1_read 1799 256 l1_write 1801 128 " \
		"l0a_read 772 64 l0a_write 1795 256 l0b_read 774 256 l0b_write 1797 256 " \
		"l0c_read 778 1024 l0c_write 776 1024 l0c_to_l1 1806 128 " \
		"ub_vector_read 1393 256 ub_vector_write 1394 256")
}'

# Pass N does N times the work of the first. Only its own cycles undo that.
every_event()
{
	ids=$(gpupmu plan --chip "$1" -M Default --json | grep -oE '[0-9]+' | sort -un | xargs)
	workload '0 0 aic_cycles 0'
	cat >>"$work" <<-END
		put() {
			echo "0 0 aic_\$1 \$((pass * \$2))" >$gpu/inject
			echo "0 1 aic_\$1 \$((pass * \$2 * 2))" >$gpu/inject
			echo "0 0 aiv_\$1 \$((pass * \$2 * 2))" >$gpu/inject
			echo "0 1 aiv_\$1 \$((pass * \$2 * 4))" >$gpu/inject
		}
		put cycles 100000
		for id in $ids; do put e\$id \$((9000 - 4 * id + id % 5 * 30)); done
	END
}

every_metric_of_the_910b()
{
	add_ascend a 910b
	every_event 910b
	run_stat -M Default,BasicInfo,Roofline --chart "$tmp/chart.svg" -- "$work"
	awk -F , -v least=150 "$formulas_910b $judge" "$tmp/csv"
	expect 9 "$(cat "$tmp/passes")"
	expect_in "$tmp/said" 'pass 9 of 9'
	expect_in "$tmp/csv" 'aic_l1_to_gm_bytes,.* approximate'
	expect_in "$tmp/chart.svg" "dev$index aic: Simulated 910b"
}

every_metric_of_the_950()
{
	add_ascend a 950
	every_event 950
	run_stat -M '' -- "$work"
	awk -F , -v least=80 "$formulas_950 $judge" "$tmp/csv"
	expect 5 "$(cat "$tmp/passes")"
	expect_in "$tmp/csv" ',Raw,aic_e0,27000,'
}

replay_equals_a_single_pass()
{
	add_ascend a 910b
	every_event 910b
	run_stat -M MemoryL0,MemoryUB -- "$work"
	expect 1 "$(cat "$tmp/passes")"
	grep ',Memory' "$tmp/csv" | cut -d , -f 2-9 >"$tmp/single"
	expect 10 "$(wc -l <"$tmp/single")"

	echo 0 >"$tmp/passes"
	run_stat -M ' memoryub, L2CACHE,MemoryL0' -M ResourceConflictRatio,l2cache -- "$work"
	expect 3 "$(cat "$tmp/passes")"
	expect "$(cat "$tmp/single")" "$(grep ',Memory' "$tmp/csv" | cut -d , -f 2-9)"
	expect_in "$tmp/csv" 'simulated replayed'
}

places_and_balance()
{
	add_ascend a 950 2
	workload '0 0 aic_cycles 1800' '0 1 aic_cycles 3600' '1 1 aic_cycles 9000' \
		'0 0 aic_e810 900' '0 1 aic_e810 450' '1 1 aic_e810 9000'
	run_stat -M aic_cube_ratio --per core -- "$work"
	expect '0.5|0.125|-|1' "$(values aic_cube_ratio)"
	expect '0|0|1|1 0|1|0|1' "$(column 3 aic_cube_ratio) $(column 5 aic_cube_ratio)"
	run_stat -M aic_cube_ratio --per tile -- "$work"
	expect '0.25|1' "$(values aic_cube_ratio)"
	run_stat -e aic_cube_busy,gpu/aic_cube_busy,core1/ -- "$work"
	expect '10350 9450' "$(values aic_cube_busy) $(values aic_cube_busy+)"

	run_stat -M Occupancy -- "$work"
	expect '0 2 5 0.6' "$(for figure in min mean max imbalance; do
		values aic_core_time_"$figure" && echo
	done | xargs)"
}

a_pass_with_no_cycles_is_unknown()
{
	add_ascend a 910b
	# shellcheck disable=SC2016
	workload '0 0 aic_cycles $((pass == 1 ? 1000 : 0))' '0 0 aic_e1280 5'
	run_stat -M aic_l2_hit_rate -- "$work"
	expect '- simulated replayed not_counted' \
		"$(values aic_l2_hit_rate) $(marks aic_l2_hit_rate)"
}

multiplexing_keeps_ratios()
{
	add_ascend a 910b
	for line in 'cycles 1000000000' 'e10 250000000' 'e1799 500000000'; do
		echo "0 0 aic_$line" >"$gpu/rate"
	done
	settles multiplexed_ratios_are_near
}

multiplexed_ratios_are_near()
{
	workload '0 0 aic_cycles 0'
	run_stat -M PipeUtilization --no-replay -- sh -c "$work; sleep $((2 * slowness))"
	expect 1 "$(cat "$tmp/passes")"
	expect 'simulated multiplexed' "$(marks aic_cube_ratio)"
	holds "near($(values aic_cube_ratio), 0.25, 0.2)"
	holds "near($(values aic_scalar_id7_stall_ratio), 0.5, 0.2)"
}

run_cases every_metric_of_the_910b every_metric_of_the_950 replay_equals_a_single_pass \
	places_and_balance a_pass_with_no_cycles_is_unknown multiplexing_keeps_ratios
