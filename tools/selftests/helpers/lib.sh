# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
#
# KTAP for the shell tests. A case is a function, run in a subshell with set -e.

pmu=/sys/bus/event_source/devices/gpu
sim=/sys/kernel/config/gpu_pmu_sim
slowness=${GPU_PMU_SLOWNESS:-1}
# shellcheck disable=SC2034
here=$(cd "$(dirname "$0")" && pwd)

# skip REASON
skip()
{
	echo "$1" >"$tmp/skip"
	exit 0
}

# expect EXPECTED ACTUAL
expect()
{
	[ "$1" != "$2" ] || return 0
	echo "expected \"$1\", got \"$2\""
	exit 1
}

# expect_in FILE PATTERN
expect_in()
{
	grep -qE -- "$2" "$1" && return
	echo "no match for \"$2\" in:"
	cat "$1"
	exit 1
}

# expect_failure STATUS PATTERN COMMAND...
expect_failure()
{
	wanted=$1 pattern=$2 status=0
	shift 2
	"$@" >"$tmp/failure" 2>&1 || status=$?
	expect_in "$tmp/failure" "$pattern"
	expect "$wanted" "$status"
}

# wait_until COMMAND...
wait_until()
{
	for _ in $(seq $((150 * slowness))); do
		"$@" && return
		sleep 0.1
	done
	echo "never true: $*"
	exit 1
}

# settles COMMAND...: for a measurement against the clock. A stall of the machine
# spoils one try; a wrong result spoils them all.
settles()
{
	for _ in $(seq 10); do
		# As the condition of an "if" or "&&", it would run without set -e.
		set +e
		(
			set -e
			"$@"
		)
		settled=$?
		set -e
		[ $settled != 0 ] || return 0
	done
	exit 1
}

# background COMMAND...: sets $job, which ends with the case
background()
{
	"$@" &
	job=$!
	echo $job >>"$tmp/jobs"
}

has_ended()
{
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

end_jobs()
{
	[ -e "$tmp/jobs" ] || return 0
	while read -r job; do
		kill "$job" 2>/dev/null || continue
		(wait_until has_ended "$job") || return
	done <"$tmp/jobs"
}

# need PROGRAM
need()
{
	command -v "$1" >/dev/null || skip "needs $1"
}

need_perf()
{
	need perf
}

# as_nobody ARGUMENTS: of gpupmu
as_nobody()
{
	su -s /bin/sh nobody -c "$(command -v gpupmu) $1"
}

# counts EVENTS COMMAND...: the counts from perf stat, on one line
counts()
{
	events=$1
	shift
	perf stat -x ';' -o "$tmp/csv" -e "$events" -- "$@" >&2
	grep ';' "$tmp/csv" | cut -d ';' -f 1 | xargs
}

# Prints why no case can run, if that is so.
missing_setup()
{
	[ "$(id -u)" = 0 ] && [ -d $sim ] && [ ! -e $pmu/events/unavailable ] ||
		echo "needs root, gpu_pmu_sim loaded, and a PMU with no device"
}

# run_cases CASE...: the caller's "cleanup" runs after each
run_cases()
{
	export LC_ALL=C
	echo "KTAP version 1"
	if [ -n "$(missing_setup)" ]; then
		echo "1..0 # SKIP $(missing_setup)"
		exit 4
	fi

	echo "1..$#"
	number=0 result=0
	for name; do
		number=$((number + 1))
		tmp=$(mktemp -d)
		(
			set -e
			"$name"
		) >"$tmp/output" 2>&1
		status=$?
		cleanup >>"$tmp/output" 2>&1 || status=1

		if [ $status != 0 ]; then
			sed 's/^/# /' "$tmp/output"
			echo "not ok $number $name"
			result=1
		elif [ -e "$tmp/skip" ]; then
			echo "ok $number $name # SKIP $(cat "$tmp/skip")"
		else
			echo "ok $number $name"
		fi
		rm -rf "$tmp"
	done
	exit $result
}
