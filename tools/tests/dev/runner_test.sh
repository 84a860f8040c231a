#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# run.sh and count-ktap notice each way in which a test program can go wrong.

. "$(dirname "$0")/../helpers/ktap.sh"

cp "$top/tools/selftests/run.sh" "$scripts/count-ktap" "$tmp"
echo timeout=60 >"$tmp/settings"

# program KTAP [ENDING] [TIMEOUT]: run one that prints KTAP and then does ENDING.
program()
{
	printf '%s\n' '#!/bin/sh' "printf '$1'" "${2:-}" >"$tmp/a_test.sh"
	chmod +x "$tmp/a_test.sh"
	echo "timeout=${3:-60}" >"$tmp/settings"
	"$tmp/run.sh"
}

count()
{
	printf '%s\n' "$@" | "$scripts/count-ktap"
}

expect "no programs is a failure" 1 'no tests ran' "$tmp/run.sh"
expect "cases are counted one by one" 1 '^2 passed, 1 failed, 1 skipped$' \
	program '1..4\nok 1 a\nnot ok 2 b\nok 3 c # SKIP why\nok 4 d\n' 'exit 1'
expect "the plan may come last" 0 '^1 passed, 0 failed, 0 skipped$' \
	program 'ok 1 a\n1..1\n'
expect "comments and nested cases are not counted" 0 '^1 passed, 0 failed' \
	program '1..1\n# not ok 1 a\n  ok 1 b\nok 1 c\n'
expect "a skip shows its reason" 0 '^SKIP .* no GPU$' \
	program '1..1\nok 1 a # SKIP no GPU\n'
expect "a whole program may skip" 0 '^0 passed, 0 failed, 1 skipped$' \
	program '1..0 # SKIP not root\n' 'exit 4'
expect "a failure shows its diagnostics" 1 '# 1 != 2' \
	program '1..1\n# 1 != 2\nnot ok 1 a\n'
expect "a bad status with no failed case fails" 1 'exit status 1' \
	program '1..1\nok 1 a\n' 'exit 1'
expect "a crash fails" 1 'exit status 137' program '1..1\nok 1 a\n' 'kill -KILL $$'
expect "a timeout fails" 1 'timed out' program '1..1\nok 1 a\n' 'exec sleep 30' 1
GPU_PMU_SLOWNESS=60 expect "a slow kernel gets more time, and the seconds are shown" 0 \
	'^ok .* [1-9][0-9]* s$' program '1..1\nok 1 a\n' 'sleep 2' 1
expect "fewer cases than planned fails" 1 'ran 1 of 2' program '1..2\nok 1 a\n'
expect "no plan fails" 1 'no plan' program 'ok 1 a\n'
expect "no cases fails" 1 'no cases' program '1..0\n'
expect "output that stops in a program fails" 1 'never ended' \
	count '# program: a' 1..1 'ok 1 a'
expect "output that stops between programs fails" 1 'cut short' \
	count '# program: a' 1..1 'ok 1 a' '# program exit: 0'
finish
