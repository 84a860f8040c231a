#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# The values of the tracks of "gpupmu record -M": links' utilisation, and the metrics of AI Cores.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/tests/helpers/cards.sh
. "$top/tools/tests/helpers/cards.sh"
# shellcheck source=tools/selftests/helpers/ascend.sh
. "$top/tools/selftests/helpers/ascend.sh"

# record SCRIPT OPTION...: in SCRIPT, "seen PATTERN" waits until the recording has such a line
record()
{
	script=$1
	shift
	mkdir -p "$tmp/sys"
	gpupmu record --sysfs "$tmp/sys" -f csv -o "$tmp/csv" "$@" -- sh -ec "
		. $top/tools/selftests/helpers/lib.sh
		seen() { wait_until grep -qE \"\$1\" $tmp/csv; }
		$script" 2>"$tmp/said" && return
	cat "$tmp/said" "$tmp/csv"
	return 1
}

# values NAME: the different values that the track had, with their unit
values()
{
	awk -F , -v name="$1" '$4 == name && $5 != "" { printf "%.4g%s\n", $5, $6 }' "$tmp/csv" |
		sort -u | xargs
}

# amount NAME: the track's integral over its seconds, to two digits
amount()
{
	awk -F , -v name="$1" '$4 == name { sum += $5 * $7 / 1e9 } END { printf "%.2g", sum }' \
		"$tmp/csv"
}

# Each of the seven links carries 16 GB/s, and has 16 lanes of 4 GB/s until it is narrowed.
utilisation_follows_the_links_peak()
{
	start_firmware mi300:700:60:16
	record "seen ',link_tx_utilization,0\.2'; echo link_width=8 >$tmp/set0
		seen ',link_rx_utilization,0\.(5|49)'" -M Link
	expect '0.25ratio 0.5ratio' "$(values link_rx_utilization)"
	expect 112GB/s "$(values link_tx_bandwidth)"

	record "seen ',link_tx_utilization,0'" -M link_tx_utilization --link-peak 20
	expect 0.8ratio "$(values link_tx_utilization)"
}

an_unknown_peak_is_no_data()
{
	add_npu 0 910b
	rm "$npu/lanes"
	echo 1000 >"$npu/hccs_rate"
	record "seen ',link_tx_bandwidth,0'" -M Link
	expect_in "$tmp/said" 'links of dev0 do not tell their peak.*--link-peak'
	expect_in "$tmp/csv" ',link_tx_utilization,,ratio,.*not_counted'
	expect '' "$(values link_tx_utilization)"
}

# one_piece_of_work CHIP CUBE_EVENT IMBALANCE: at 1800 MHz, one core runs for 20 us and another for
# 10. Their cubes work for 12 us in all. The run is one point, because a stall can shift the
# boundary between two points, and with it the integral.
one_piece_of_work()
{
	add_npu 0 "$1"
	printf '%s\n' '0 1 aic_cycles 36000' "0 1 aic_e$2 9000" '0 3 aic_cycles 18000' \
		"0 3 aic_e$2 12600" >"$tmp/work"
	record "cat $tmp/work >>$npu/inject" -I 60s \
		-M aic_cube_ratio,aic_cube_time,aic_cores_used,aic_duration,aic_core_time

	expect 0.4ratio "$(values aic_cube_ratio)"
	expect "$3ratio" "$(values aic_core_time_imbalance)"
	expect '6 20' "$(amount aic_cube_time) $(amount aic_duration)"
	expect '0 20' "$(amount aic_core_time_min) $(amount aic_core_time_max)"
	expect_in "$tmp/csv" ',aic_cores_used,2,cores,'
	expect_in "$tmp/csv" ',aic_cube_time,[1-9][0-9.]*,us/s,'
}

# They have 24 and 36 cube cores.
work_on_a_910b() { one_piece_of_work 910b 10 0.9375; }
work_on_a_950() { one_piece_of_work 950 810 0.9583; }

# The stand-in counts N cycles in each period, and N + ID of the event ID. The second NPU then loses
# the records of one vector core.
two_npus_and_lost_records()
{
	for n in 0 1; do
		add_npu "$n" 910b
		echo $((1000 + 1000 * n)) >"$npu/rate"
	done
	record "seen '^[0-9]*,1,0,aiv_vector_ratio,1'; echo 30 >$npu/drop; sleep 0.2" \
		-M aic_cube_ratio,aiv_vector_ratio
	expect '1.005ratio 1.01ratio' "$(values aic_cube_ratio)"
	expect '1.004ratio 1.008ratio' "$(values aiv_vector_ratio)"
	expect_in "$tmp/csv" '^[0-9]+,1,0,aiv_vector_ratio,,ratio,.*gap'
}

# The cores are looked at each second, and the work of each look has to stay in the point.
a_long_point_has_all_of_its_looks()
{
	add_npu 0 910b
	record "printf '0 1 %s\n' 'aic_cycles 1000' 'aic_e10 900' >>$npu/inject; sleep 1.3
		printf '0 1 %s\n' 'aic_cycles 3000' 'aic_e10 100' >>$npu/inject" \
		-I 60s -M aic_cube_ratio
	expect 0.25ratio "$(values aic_cube_ratio)"
}

a_channel_that_fails_is_a_gap_with_a_cause()
{
	add_npu 0 910b
	record "echo -4 >$npu/read_error; sleep 0.2" -M aic_cube_ratio
	expect_in "$tmp/csv" ',aic_cube_ratio,,ratio,.*gap'
	expect_in "$tmp/said" 'there is a gap: the aic unit of dev0'
}

more_than_the_driver_can_count_is_refused()
{
	add_npu 0 910b
	expect_failure 1 'counts 8 aic events at once, and cannot multiplex.*fewer metrics' \
		record "touch $tmp/ran" -M PipeUtilization
	test ! -e "$npu/starts"
	test ! -e "$tmp/ran"
}

run_cases utilisation_follows_the_links_peak an_unknown_peak_is_no_data work_on_a_910b \
	work_on_a_950 two_npus_and_lost_records a_long_point_has_all_of_its_looks \
	a_channel_that_fails_is_a_gap_with_a_cause more_than_the_driver_can_count_is_refused
