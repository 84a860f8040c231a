#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Whose work it was, from end to end: stock perf, the module, the daemon, and a stand-in for each
# vendor's driver.
#
# An emulated machine is easily saturated, and a stand-in that starves looks like a broken GPU. So
# a case has one vendor's GPUs, and the jobs sleep until the test tells them what to do.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"
# shellcheck source=tools/selftests/helpers/firmware.sh
. "$(dirname "$0")/firmware.sh"
# shellcheck source=tools/selftests/helpers/nvml.sh
. "$(dirname "$0")/nvml.sh"
# shellcheck source=tools/selftests/helpers/ascend.sh
. "$(dirname "$0")/ascend.sh"

# A new job's open waits until the daemon has looked at the users and read the sensors.
flush_users='perf stat -o /dev/null -e gpu_task/busy/ true'

# bus_id N: of the Nth GPU of $vendor
bus_id()
{
	case $vendor in
	amd | intel) echo "0000:$(($1 + 1))0:00.0" ;;
	nvidia) echo "0000:a$1:00.0" ;;
	ascend) echo "0000:c$(($1 + 1)):00.0" ;;
	esac
}

# add_gpus N...: of $vendor. Idle, all but the Ascends draw 1 W. It sets $dirs, which with an N
# after it is the directory where the stand-in learns of that GPU's users.
add_gpus()
{
	cards=
	for n; do
		case $vendor in
		amd) cards="$cards mi300:1" dirs=$tmp/users ;;
		intel) cards="$cards i915:1" dirs=$tmp/users ;;
		nvidia)
			add_h100_for_jobs "$(bus_id "$n")" 2
			nvml_set "${gpu##*/}" watts=1
			dirs=$tmp/gpu
			ln -s "$gpu" "$dirs$n"
			;;
		ascend)
			add_npu_for_jobs "$n" 910b
			echo 1 >"$FAKE_ASCEND/call_ms"
			dirs=$FAKE_ASCEND/npu
			;;
		esac
	done
	if [ -n "$cards" ]; then
		# shellcheck disable=SC2086
		start_firmware $cards
		renice -n -20 -p "$job" >/dev/null
	fi
	feed_gpus $#
	for n; do
		find_index "$(bus_id "$n")"
		echo "$index" >"$tmp/index$n"
	done
}

has_gpus()
{
	[ "$(grep -c ': dev.*, from ' "$tmp/daemon")" -ge "$1" ]
}

# feed_gpus COUNT: also lets ordinary users count their own tasks, and makes $tmp/out for them
feed_gpus()
{
	need_perf
	mkdir -p "$tmp/sys" "$tmp/out"
	chmod a+rx "$tmp"
	chmod a+rwx "$tmp/out"
	sysctl kernel.perf_event_paranoid >"$tmp/sysctl"
	sysctl -qw kernel.perf_event_paranoid=2
	start_daemon ': dev' --simulated --sysfs "$tmp/sys"
	wait_until has_gpus "$1"
}

# events PMU N NAME...: those that the Nth GPU has, named as in "busy0"
events()
{
	of=$1 n=$2 list=
	shift 2
	read -r index <"$tmp/index$n"
	for event; do
		case $of/${vendor}_$event in
		*/intel_link_bytes_tx | gpu/intel_busy) ;;
		*) list=$list,$of/$event,dev$index,name=$event$n/ ;;
		esac
	done
	echo "${list#,}"
}

# holds CONDITION...: in awk. Each count of the file $tmp/out/FILE is a variable FILE_NAME, or
# CGROUP_NAME if it is a cgroup's.
holds()
{
	variables=$(awk -F ';' '$1 ~ /^[0-9]/ {
		sub(".*/", "", FILENAME); sub(":?u$", "", $3)
		print " " ($4 ~ /^selftest_/ ? substr($4, 10) : FILENAME) "_" $3 "=" $1 ";"
	}' "$tmp"/out/*)
	for condition; do
		lacking=
		for name in $(echo "$condition" | grep -oE '[a-z]+_[a-z_0-9]+'); do
			case $variables in
			*" $name="*) ;;
			*) lacking="$lacking, $name was not counted" ;;
			esac
		done
		[ -z "$lacking" ] && awk "BEGIN { $variables exit !($condition) }" && continue
		echo "not true: $condition$lacking"
		cat "$tmp"/out/* "$tmp/daemon"
		exit 1
	done
}

# await EXPRESSION: of "test". If it is true already, that saves the fork of a wait_until.
await()
{
	test "$@" || wait_until test "$@"
}

# tell JOB COMMAND
tell()
{
	echo "$2" 1<>"$tmp/talk/$1"
}

# for_jobs FUNCTION: calls it for each of $plan, with $who, $dir, $percent and $pid set
for_jobs()
{
	for entry in $plan; do
		who=${entry%%:*} percent=${entry##*:} entry=${entry#*:}
		dir=$dirs${entry%:*}
		await -s "$tmp/talk/$who.pid"
		read -r pid <"$tmp/talk/$who.pid"
		"$1"
	done
}

# The firmware removes a user's file once that load is over.
await_firmware()
{
	await ! -e "$dir/$pid"
}

# load_firmware LOAD: gives it to each job, and waits for its end. "work" is each job's own load.
load_firmware()
{
	load=$1
	for_jobs write_load
	for_jobs await_firmware
}

write_load()
{
	case $load in
	work) echo "$((5 * percent)):$percent:1:64:400" ;;
	*) echo "$load" ;;
	esac >"$dir/$pid"
}

work_on_firmware()
{
	load_firmware 1:0:0:64:20
	$flush_users
	if [ "$vendor" = intel ]; then
		# A DRM client is a user only once it has worked, so a job first works 1 ms.
		load_firmware 1:5:0:64:20
		$flush_users
	fi
	load_firmware work
	# An i915's energy steps once a second, and an MI300's ten times.
	load_firmware "1:0:0:64:$([ "$vendor" = intel ] && echo 1100 || echo 200)"
}

hold_context()
{
	tell "$who" "$here/use_gpu 0 64 3600 $dir >/dev/null & holder=\$!
		echo \$holder >$tmp/talk/$who.holder"
}

await_list()
{
	await -s "$tmp/talk/$who.holder"
	read -r holder <"$tmp/talk/$who.holder"
	await -e "$dir/listed.$holder"
}

start_work()
{
	tell "$who" "$here/use_gpu $percent 64 0.6 $dir >$tmp/talk/$who.seconds"
}

await_work()
{
	await -s "$tmp/talk/$who.seconds"
}

work_on_library()
{
	for_jobs hold_context
	for_jobs await_list
	$flush_users
	for_jobs start_work
	for_jobs await_work
	# NVML's samples of the busy time step every 166 ms.
	sleep 0.4
}

note_job()
{
	echo "$pid" >>"$tmp/jobs"
}

end_job()
{
	tell "$who" exit
}

# Each job works at 5 W for each percent: 0.4 s on the firmware's GPUs, and 0.6 s on the others. A
# loaded machine can hold up the firmware or the daemon. So the jobs work only once the daemon has
# seen them all, and hold their contexts until the daemon has read the sensors' next step.
#
# Jobs a and b have GPUs 0 and 1 to themselves, and each is counted by an ordinary user's perf. Job
# b also holds the firmware's GPU 0 open, as a monitor does. Jobs c and d share GPU 2, and are
# counted as cgroups.
run_jobs()
{
	plan='a:0:80 b:1:30 c:2:60 d:2:20'
	amounts='busy energy link_bytes_tx' marks='shared unavailable'
	add_gpus 0 1 2
	add_cgroups selftest_c selftest_d
	mkdir -m 777 "$tmp/talk"
	(cd "$tmp/talk" && mkfifo -m 666 a b c d)
	cat >"$tmp/job" <<-END
		exec <>$tmp/talk/\$1
		trap '[ -z "\$holder" ] || kill \$holder; wait' EXIT
		trap exit TERM
		echo \$\$ >$tmp/talk/\$1.pid
		while read -r command; do eval "\$command"; done
	END
	# shellcheck disable=SC2086
	cat >"$tmp/tasks" <<-END
		perf stat -x ';' -o $tmp/out/a -e $(events gpu_task 0 $amounts $marks) \\
			sh $tmp/job a &
		perf stat -x ';' -o $tmp/out/b -e $(events gpu_task 1 $amounts $marks) \\
			-e $(events gpu_task 0 energy) sh $tmp/job b
		wait
	END
	cat >"$tmp/all" <<-END
		for name in c d; do
			sh -c "echo 0 >$cgroups/selftest_\$name/cgroup.procs
				exec sh $tmp/job \$name" &
		done
		su -s /bin/sh nobody -c 'sh $tmp/tasks'
		wait
	END
	# shellcheck disable=SC2086
	background perf stat -x ';' -o "$tmp/out/gpu" -e "$(events gpu 0 $amounts)" \
		-e "$(events gpu 1 $amounts)" -e "$(events gpu 2 $amounts)" \
		perf stat -x ';' -o "$tmp/out/jobs" -a --for-each-cgroup selftest_c,selftest_d \
		-e "$(events gpu_task 2 $amounts $marks)" sh "$tmp/all"
	for_jobs note_job

	case $vendor in
	amd | intel)
		echo monitor >"${dirs}0/$(cat "$tmp/talk/b.pid")"
		work_on_firmware
		;;
	*) work_on_library ;;
	esac
	$flush_users
	for_jobs end_job
	wait "$job"

	# perf rounds each count to 0.01 J.
	holds "b_energy0 == 0" \
		"a_shared0 == 0 && b_shared1 == 0 && c_shared2 > 0 && d_shared2 > 0" \
		"a_energy0 <= gpu_energy0 && b_energy1 <= gpu_energy1 &&
		c_energy2 + d_energy2 <= gpu_energy2 + 0.02"
	[ "$vendor" = intel ] ||
		holds "gpu_link_bytes_tx0 > 0 && a_link_bytes_tx0 == gpu_link_bytes_tx0 &&
			gpu_link_bytes_tx1 > 0 && b_link_bytes_tx1 == gpu_link_bytes_tx1 &&
			gpu_link_bytes_tx2 > 0 &&
			c_link_bytes_tx2 + d_link_bytes_tx2 == gpu_link_bytes_tx2"
}

jobs_get_their_own_on_amd()
{
	vendor=amd
	run_jobs
	holds "a_busy0 == 320e6 && b_busy1 == 120e6 && c_busy2 + d_busy2 == 320e6" \
		"a_energy0 >= 160 && b_energy1 >= 60 && c_energy2 + d_energy2 >= 159.98"
}

jobs_get_their_own_on_intel()
{
	vendor=intel
	run_jobs
	holds "a_busy0 == 321e6 && b_busy1 == 121e6 && c_busy2 == 241e6 && d_busy2 == 81e6" \
		"a_energy0 >= 160 && b_energy1 >= 60 && c_energy2 + d_energy2 >= 159.98"
}

jobs_get_their_own_on_nvidia()
{
	vendor=nvidia
	run_jobs
	holds "a_busy0 == gpu_busy0 && b_busy1 == gpu_busy1 && c_busy2 + d_busy2 == gpu_busy2" \
		"a_energy0 >= 240 && b_energy1 >= 90 && c_energy2 + d_energy2 >= 239.98"
}

jobs_get_their_own_on_ascend()
{
	vendor=ascend
	run_jobs
	holds "a_energy0 > 0 && b_energy1 > 0"
}

thirty_short_ranks_are_counted_whole()
{
	vendor=nvidia
	add_gpus 0
	cat >"$tmp/ranks" <<-END
		for _ in 1 2 3 4 5; do
			for _ in 1 2 3 4 5 6; do $here/use_gpu -w 10 64 0.03 $gpu & done
			wait
		done >$tmp/seconds
	END
	perf stat -x ';' -o "$tmp/out/gpu" -e "$(events gpu 0 energy link_bytes_tx)" \
		perf stat -x ';' -o "$tmp/out/job" \
		-e "$(events gpu_task 0 energy link_bytes_tx shared)" sh "$tmp/ranks"

	expect 30 "$(wc -l <"$tmp/seconds")"
	joules=$(awk '{ sum += 50 * $1 } END { print sum - 0.01 }' "$tmp/seconds")
	holds "job_energy0 >= $joules && job_energy0 <= gpu_energy0 &&
		job_link_bytes_tx0 == gpu_link_bytes_tx0 && job_shared0 == 0"
}

cleanup()
{
	remove_gpus
	removed=$?
	[ ! -e "$tmp/sysctl" ] || sysctl -qp "$tmp/sysctl"
	[ ! -d /sys/fs/cgroup/selftest_c ] || (wait_until rmdir /sys/fs/cgroup/selftest_[cd])
	return $removed
}

run_cases \
	jobs_get_their_own_on_amd \
	jobs_get_their_own_on_intel \
	jobs_get_their_own_on_nvidia \
	jobs_get_their_own_on_ascend \
	thirty_short_ranks_are_counted_whole
