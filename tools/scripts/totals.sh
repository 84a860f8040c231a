# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Sums the "N passed, N failed, N skipped" lines of several steps.

passed=0 failed=0 skipped=0
totals_line='^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'

# Copy a step's output as it comes, but for its totals.
without_totals()
{
	grep --line-buffered -avE "$totals_line" || true
}

# add_totals NAME FILE: a step that printed no totals broke on the way.
add_totals()
{
	local line

	line=$(grep -aE "$totals_line" "$2" | tail -n 1) || true
	if [[ $line =~ $totals_line ]]; then
		passed=$((passed + BASH_REMATCH[1]))
		failed=$((failed + BASH_REMATCH[2]))
		skipped=$((skipped + BASH_REMATCH[3]))
	else
		count_failure "$1: ended early"
	fi
}

count_failure()
{
	echo "FAIL  $*"
	failed=$((failed + 1))
}

count_skip()
{
	echo "SKIP  $*"
	skipped=$((skipped + 1))
}

# For an EXIT trap, so that the totals are the last line whatever happened.
exit_with_totals()
{
	local status=$1

	if [ "$failed" = 0 ] && [ "$status" != 0 ]; then
		count_failure "stopped with status $status"
	elif [ "$failed" = 0 ] && [ "$passed" = 0 ]; then
		count_failure "nothing ran"
	fi
	echo "$passed passed, $failed failed, $skipped skipped"
	exit $((failed > 0))
}
