#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The group Job of gpupmu stat, with no module. A full load draws 600 W on these GPUs.

# shellcheck source=tools/tests/helpers/host.sh
. "$(dirname "$0")/../helpers/host.sh"
# shellcheck source=tools/tests/helpers/stat.sh
. "$top/tools/tests/helpers/stat.sh"
# shellcheck source=tools/tests/helpers/cards.sh
. "$top/tools/tests/helpers/cards.sh"
# shellcheck source=tools/selftests/helpers/nvml.sh
. "$top/tools/selftests/helpers/nvml.sh"

# Sets $gpu0 and $gpu1.
two_gpus()
{
	for bus in 2a 1a; do
		gpu1=${gpu:-}
		add_nvidia "$bus" 100
		add_h100_for_jobs "0000:$bus:00.0" 2
	done
	gpu0=$gpu
	chmod 755 "$tmp"
}

csv()
{
	run_stat -f csv -o "$tmp/csv" "$@"
}

# total NAME: the sum of the rows of that name
total()
{
	awk -F , -v name="$1" '$7 == name { sum += $8 } END { print sum + 0 }' "$tmp/csv"
}

# is_true CONDITION: of awk
is_true()
{
	awk "BEGIN { exit !($1) }" && return
	echo "not true: $1"
	cat "$tmp/csv"
	exit 1
}

a_command_leads_with_its_own_gpu_and_not_its_neighbours()
{
	two_gpus
	background use_gpu 100 4096 1000 "$gpu0"
	began=$(date +%s.%N)
	csv -- use_gpu -w 100 1024 0.3 "$gpu1" >"$tmp/seconds"
	longest="$(date +%s.%N) - $began"
	expect Job "$(sed -n 2p "$tmp/csv" | cut -d , -f 6)"
	each job_used 2 'value == gpu'
	each job_energy 1 "gpu == \"\" && marks !~ /shared|gap/ && value > 0 &&
		(bound == \"inf\" || value + bound >= 600 * $(cat "$tmp/seconds"))"
	# The load's own 500 W, and the idle 100 W for the run and a step at each end.
	each job_energy 1 "value <= 500 * $(cat "$tmp/seconds") + 100 * ($longest + 0.2)"
	each job_memory_peak 1 'value == 2 ^ 30'
	each job_shared 1 'value == "0"'
	expect 2 "$(grep -c ,energy, "$tmp/csv")"

	as_nobody "stat --sysfs $tmp/sys -- sleep 0.01" 2>"$tmp/table"
	expect_in "$tmp/table" '^Job sleep was not seen on any GPU$'
}

a_shared_gpu_is_marked_in_each_format()
{
	two_gpus
	background use_gpu 30 4096 1000 "$gpu0"
	wait_until test -s "$gpu0/work"
	run_stat -- use_gpu -w 60 1024 0.3 "$gpu0" "$gpu1" 2>"$tmp/table"
	expect 'Job use_gpu used dev0-1' "$(sed -n 3p "$tmp/table")"
	expect_in "$tmp/table" '^  energy +[0-9.]+ J .*shared'
	expect_in "$tmp/table" '^  peak memory +2.00 GiB'
	expect_in "$tmp/table" '^  shared +[0-9.]+ s'
	expect_in "$tmp/table" '^dev1 nvidia1 '

	run_stat -g 0 -o "$tmp/gpu.prom" -- use_gpu -w 60 1024 0.2 "$gpu0"
	expect_in "$tmp/gpu.prom" '^gpupmu_command_job_memory_peak_bytes\{.*\} 1073741824$'
	expect_in "$tmp/gpu.prom" '^gpupmu_command_job_used\{gpu="0",.*\} 1$'
	expect_in "$tmp/gpu.prom" '^gpupmu_mark\{.*name="job_energy",mark="shared"\} 1$'
}

an_orphan_stays_in_the_job_and_is_reaped()
{
	two_gpus
	cat >"$tmp/launch" <<-END
		(sh -c 'echo \$\$ >$tmp/orphan; exec use_gpu -w 100 512 0.1 $gpu1' &)
		until [ -s $tmp/orphan ] && [ ! -e /proc/\$(cat $tmp/orphan) ]; do sleep 0.05; done
		exit 3
	END
	expect_failure 3 '^Job sh used dev1$' run_stat -- sh "$tmp/launch"
}

intervals_and_repeats_have_the_job()
{
	two_gpus
	csv -I 100 -- sh -c "use_gpu -w 100 1024 0.3 $gpu1; sleep 0.3"
	is_true "$(total job_energy) > 0 && $(total job_used) > 0"
	each job_used 2 'gpu == 1 || value != 1'
	each job_memory_peak 2 'value == 0 || value == 2 ^ 30'
	# Each interval has only its own part, which is less than the two GPUs used.
	is_true "$(total job_energy) < $(total energy)"

	# Only the first run uses a GPU.
	csv -r 2 -- sh -c "! mkdir $tmp/ran 2>/dev/null || use_gpu -w 100 1024 0 $gpu1"
	each job_used 2 'value == gpu / 2'
	each job_memory_peak 1 'value == 2 ^ 29 && $16 == 2'
}

has_reported_memory()
{
	grep -qs ',job_memory_peak,1073741824,' "$tmp/csv"
}

a_process_is_followed_until_it_ends()
{
	two_gpus
	background use_gpu 100 1024 1000 "$gpu1"
	worker=$job
	background gpupmu stat --sysfs "$tmp/sys" -p " $worker" -e busy -I 100 -f csv -o "$tmp/csv"
	wait_until has_reported_memory

	run_stat -p "$worker" -- sleep 0.2 2>"$tmp/table"
	expect_in "$tmp/table" "^Job process $worker used dev1$"
	kill "$worker"
	wait_until has_ended "$job"
	wait "$job"
	each job_used 2 'gpu == 1 || value != 1'
}

the_job_is_shown_only_when_wanted()
{
	two_gpus
	for options in '-e energy' '-M Summary'; do
		# shellcheck disable=SC2086
		csv $options -- true
		expect 0 "$(grep -c ,Job, "$tmp/csv")"
	done
	csv -M ' job' -e energy -- true
	expect 'Job  CPU' "$(sed 1d "$tmp/csv" | cut -d , -f 6 | uniq | paste -sd ' ')"
}

users_that_cannot_be_told_are_never_zero()
{
	two_gpus
	echo 3 >"$gpu0/list_error"
	csv -- true
	each job_used 2 'gpu ? value == "0" : value == "" && marks ~ /not_counted/'
	run_stat -- true 2>"$tmp/table"
	expect_in "$tmp/table" '^Job true .*it may have used dev0,'

	csv -g 0 -- true
	each job_energy 1 'value == "" && marks == "unsupported"'
	run_stat -g 0 -- true 2>"$tmp/table"
	expect_in "$tmp/table" '^Job true is not counted by itself: .'
	expect_failure 1 'can tell who uses it' run_stat -g 0 -p $$
}

mistakes_are_named_and_cost_no_file()
{
	two_gpus
	echo old >"$tmp/csv"
	expect_failure 1 2147483647 csv -p 2147483647
	expect_failure 1 no/such.service csv --cgroup /no/such.service
	expect old "$(cat "$tmp/csv")"
	for pid in 0 -1 1,2 '1 2' python 4294967297 ''; do
		expect_failure 2 'takes one process id' run_stat -p "$pid"
	done
	expect_failure 2 'not also "2"' run_stat -p 1 -p 2
	expect_failure 2 'path of one cgroup' run_stat --cgroup ''
	expect_failure 2 'not both' run_stat -p 1 --cgroup /
	expect_failure 2 'needs a job' run_stat -M Job --duration 1ms
	expect_failure 2 'leave out KernelScale' run_stat -M Job,KernelScale -- true

	background gpupmu stat --sysfs "$tmp/sys" 2>"$tmp/said"
	wait_until grep -q counting "$tmp/said"
	for thread in "/proc/$job/task/"*; do
		[ "${thread##*/}" = "$job" ] || break
	done
	expect_failure 1 "thread.*$job" run_stat -p "${thread##*/}"
}

run_cases a_command_leads_with_its_own_gpu_and_not_its_neighbours \
	a_shared_gpu_is_marked_in_each_format an_orphan_stays_in_the_job_and_is_reaped \
	intervals_and_repeats_have_the_job a_process_is_followed_until_it_ends \
	the_job_is_shown_only_when_wanted users_that_cannot_be_told_are_never_zero \
	mistakes_are_named_and_cost_no_file
