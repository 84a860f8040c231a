#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# gpupmu stat and its command: status, signals, input, user, CPU events and queries.

# shellcheck source=tools/selftests/helpers/stat.sh
. "$(dirname "$0")/stat.sh"

status_is_the_commands()
{
	add_gpu a vega20
	expect_failure 7 "^dev$index" gpupmu stat -- sh -c 'exit 7'
	expect_failure 137 "^dev$index" gpupmu stat -- sh -c 'kill -9 $$'
	expect_failure 127 'cannot run nothing: No such file' gpupmu stat -- nothing
	expect_failure 126 'Permission denied' gpupmu stat -- "$tmp"
}

a_failed_pass_stops_the_replay()
{
	add_ascend a 910b
	workload '0 0 aic_cycles 1'
	echo '[ $pass != 2 ] || exit 5' >>"$work"
	expect_failure 5 'pass 2 of 4 failed.* status 5' \
		gpupmu stat -M PipeUtilization -o "$tmp/results" -- "$work"
	expect '2 0' "$(cat "$tmp/passes") $(wc -c <"$tmp/results")"
}

# signal_it SIGNAL TRAP ARGUMENT...: sets $status
signal_it()
{
	signal=$1 action=$2 status=0
	shift 2
	rm -f "$tmp/ready"
	background gpupmu stat -o "$tmp/csv" -f csv "$@" -- \
		sh -c "trap '$action' $signal; : >$tmp/ready; while sleep 0.1; do :; done" \
		2>"$tmp/said"
	wait_until test -e "$tmp/ready"
	kill "-$signal" "$job"
	wait "$job" || status=$?
}

signals_are_passed_on()
{
	add_gpu a vega20
	workload '0 0 xgmi_beats_tx 9'
	for signal in TERM HUP USR1; do
		signal_it "$signal" "$work; exit 3" -e xgmi_beats_tx
		expect '3 9' "$status $(values xgmi_beats_tx)"
	done
}

a_signal_stops_the_replay()
{
	add_gpu a arcturus
	signal_it TERM 'exit 0' -e xgmi_beats_tx
	expect 143 "$status"
	expect_in "$tmp/said" 'pass 1 of 2 was interrupted'
}

no_command_counts_until_a_signal()
{
	add_gpu a vega20
	background gpupmu stat -e xgmi_beats_tx -o "$tmp/csv" -f csv 2>"$tmp/said"
	wait_until grep -q 'until Ctrl-C' "$tmp/said"
	echo '0 1 xgmi_beats_tx 12' >"$gpu/inject"
	kill -TERM "$job"
	wait "$job"
	expect 12 "$(values xgmi_beats_tx)"
}

input_and_output()
{
	add_gpu a arcturus
	printf 'one\ntwo\n' >"$tmp/input"
	{ read -r _ && run_stat -e xgmi_beats_tx -- cat; } <"$tmp/input"
	expect 'two two' "$(grep -v gpupmu: "$tmp/said" | xargs)"
	expect 0 "$(grep -c two "$tmp/csv")"
	expect 'hi hi' "$(gpupmu stat -o /dev/null -- echo hi | xargs)"
	echo | run_stat -e xgmi_beats_tx -- true
	expect_in "$tmp/said" 'standard input is a pipe'
}

runs_as_the_caller_of_sudo()
{
	add_gpu a 'vega20 tgl'
	show='echo $(id -u) $(id -ru) $(id -G) $USER $LOGNAME $HOME'
	nobody=$(id -u nobody) group=$(id -g nobody)
	home=$(grep '^nobody:' /etc/passwd | cut -d : -f 6)
	export SUDO_UID="$nobody" SUDO_GID="$group"

	expect "$nobody $nobody $group nobody nobody $home" \
		"$(gpupmu stat -o "$tmp/csv" -f csv -- sh -c "$show")"
	holds "$(values task-clock) > 0"
	expect "$nobody" "$(gpupmu record -o "$tmp/record.csv" -- id -u)"
	expect 4321 "$(SUDO_UID=4321 gpupmu stat -o /dev/null -- id -u)"
	for bad in SUDO_UID=4294967295 SUDO_UID=-1 SUDO_GID=; do
		expect_failure 126 'must both be numbers' env "$bad" gpupmu stat -- touch "$tmp/ran"
	done
	[ ! -e "$tmp/ran" ]
}

more_files_than_the_limit()
{
	add_ascend a 910b
	# shellcheck disable=SC3045
	ulimit -S -n 24
	expect 24 "$(gpupmu stat -o /dev/null -M MemoryL0,MemoryUB --per core -- sh -c 'ulimit -n')"
}

cpu_events_are_of_the_command_and_its_children()
{
	add_gpu a vega20
	run_stat -e page-faults,cycles,faults -- true
	few=$(values page-faults)
	case "$(values cycles) $(marks cycles)" in
	'- unsupported' | [1-9]*) ;;
	*) expect 'a count, or unsupported' "$(values cycles)" ;;
	esac

	run_stat -e Page-Faults -- sh -c 'for i in 1 2 3 4 5 6 7 8; do /bin/true; done; :'
	holds "$few > 0 && $(values page-faults) > 4 * $few"
}

kernel_scale_counts_only_queries()
{
	add_ascend a 910b
	workload '0 0 aic_cycles 1000' '0 0 aic_e10 100' '0 0 aic_e1799 400'
	query=$here/in_query
	run_stat -M KernelScale -e aic_cycles -- \
		sh -c "$work; $query $work; $work; $query '$query $work; $work'; $work"
	expect 3000 "$(values aic_cycles)"

	run_stat -M KernelScale,PipeUtilization -- \
		sh -c "echo 0 0 aic_cycles 5000 >$gpu/inject; $query $work"
	expect '0.1 0.4' "$(values aic_cube_ratio) $(values aic_scalar_id7_stall_ratio)"

	free=/sys/class/gpu_pmu/dev$index/tile0/aic/counters_free
	run_stat -M kernelscale -e aic_cube_busy -- sh -c ". $here/lib.sh
		$query '$work; kill -9 \$PPID'; wait_until grep -qx 8 $free; $work"
	expect 100 "$(values aic_cube_busy)"

	run_stat -M KernelScale -e aic_cycles -- "$work"
	expect '- simulated not_counted' "$(values aic_cycles) $(marks aic_cycles)"
	expect_in "$tmp/said" 'made no query'
}

queries_are_taken_from_the_commands_user()
{
	add_gpu a vega20
	chmod 755 "$tmp"
	cp "$here/in_query" "$here/libgpupmu.so.1" "$tmp"
	expect_failure 1 'cannot reach gpupmu stat' \
		gpupmu stat -M KernelScale -- su -s /bin/sh nobody -c "$tmp/in_query true"

	SUDO_UID=$(id -u nobody) SUDO_GID=$(id -g nobody) \
		run_stat -M KernelScale -- "$tmp/in_query" true
	expect 0 "$(values link_tx)"
}

run_cases status_is_the_commands a_failed_pass_stops_the_replay signals_are_passed_on \
	a_signal_stops_the_replay no_command_counts_until_a_signal input_and_output \
	runs_as_the_caller_of_sudo more_files_than_the_limit \
	cpu_events_are_of_the_command_and_its_children kernel_scale_counts_only_queries \
	queries_are_taken_from_the_commands_user
