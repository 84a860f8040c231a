#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# The commands that the manual shows, taken from its pages: one case for each page.

# shellcheck source=tools/selftests/helpers/scenes.sh
. "$(dirname "$0")/scenes.sh"

pages=
# shellcheck source=/dev/null
. "$here/docs/commands"

sudo()
{
	"$@"
}

# shows FILE LINE...: it has those lines in that order, but for spaces; "..." is any text
shows()
{
	file=$1
	shift
	printf '%s\n' "$@" | awk '
		{ $1 = $1 }
		NR == FNR {
			gsub(/[][\\^$.*+?(){}|]/, "\\\\&")
			gsub(/ ?\\\.\\\.\\\. ?/, ".*")
			shown[++n] = "^" $0 "$"
			next
		}
		found < n && $0 ~ shown[found + 1] { found++ }
		END { if (found < n) { print "no line matches " shown[found + 1]; exit 1 } }' \
		- "$file"
}

# step PLACE root|user succeeds|fails COMMAND [LINE OF OUTPUT]...
step()
{
	[ -e "$tmp/scene" ] || scene every_kind
	place=$1 user=$2 result=$3 line=$4 status=0
	shift 4
	[ "${line%% *}" != i915-perf-reader ] || command -v i915-perf-reader >/dev/null ||
		skip "needs i915-perf-reader"

	echo "$place: $line"
	if [ "$user" = root ]; then
		eval "$line"
	else
		su -s /bin/sh nobody -c "$line"
	fi >"$tmp/printed" 2>&1 || status=$?
	cut -c -200 "$tmp/printed" | head -n 30

	expect "$result" "$([ "$status" = 0 ] && echo succeeds || echo fails)"
	if [ $# -gt 0 ]; then
		shows "$tmp/printed" "$@"
	else
		# perf stat succeeds all the same.
		expect "" "$(grep '<not .*gpu/' "$tmp/printed")"
	fi
}

# A page must not pass with other output than it shows.
output_is_compared()
{
	printf '%s\n' '  12  beats (a.b)' '[ 1.5] gone' >"$tmp/text"
	shows "$tmp/text" '12 beats (a.b)' '[...] gone'
	for wrong in '2 beats (a.b)' '12 beats' '12 beats (a.*)' '13 ...'; do
		expect_failure 1 'no line matches' shows "$tmp/text" "$wrong"
	done
	expect_failure 1 'no line matches' shows "$tmp/text" '... gone' '12 ...'
}

if [ "$slowness" -ge 5 ]; then
	printf 'KTAP version 1\n1..0 # SKIP too slow here, where other tests run the same code\n'
	exit 4
fi
# shellcheck disable=SC2086
run_cases output_is_compared ${pages:?}
