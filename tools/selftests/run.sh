#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: run.sh [--raw] [PROGRAM...]
#
# Run the selftests, as root, with gpu_pmu and gpu_pmu_sim loaded.
# --raw prints their KTAP, framed for count-ktap, in place of the report.

run_programs()
{
	for program; do
		echo "# program: $program"
		start=$(date +%s)
		timeout -k 5 "$limit" "./$program" </dev/null 2>&1
		status=$?
		seconds=$(($(date +%s) - start))
		# Busybox's timeout has no status of its own.
		[ "$seconds" -lt "$limit" ] || status=timeout
		printf '\n# program seconds: %s\n# program exit: %s\n' "$seconds" "$status"
	done
	echo "# programs done"
}

cd "$(dirname "$0")" || exit
if [ -f Makefile ]; then
	cd ../../build/selftests 2>/dev/null || {
		echo 'run.sh: run "make tools selftests" first' >&2
		exit 1
	}
fi
PATH=$PWD/../bin:$PATH
limit=$(($(sed -n 's/^timeout=//p' settings) * ${GPU_PMU_SLOWNESS:-1}))

raw=false
if [ "${1:-}" = --raw ]; then
	raw=true
	shift
fi
if [ $# -eq 0 ]; then
	for program in *_test *_test.sh; do
		[ ! -e "$program" ] || set -- "$@" "$program"
	done
fi

if $raw; then
	run_programs "$@"
else
	run_programs "$@" | ./count-ktap
fi
