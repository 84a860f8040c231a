#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The slowest "gpupmu plan" of any combination of groups: the whole process, on the host.

. "$(dirname "$0")/../../scripts/common.sh"
. "$top/tools/tests/helpers/groups.sh"

rounds=5 target_us=10000 status=0
chips=(910b 950 310p)
mapfile -t lists < <(every_list)
declare -A least

# The tries of one list are a round apart, so that a busy moment spoils only one.
for ((round = 0; round < rounds; round++)); do
	for list in "${lists[@]}"; do
		for chip in "${chips[@]}"; do
			start=${EPOCHREALTIME//[!0-9]/}
			"$top/build/bin/gpupmu" plan --chip "$chip" -M "$list" --json >/dev/null
			took=$((${EPOCHREALTIME//[!0-9]/} - start))
			[ "${least[$chip$list]:-$took}" -lt $took ] || least[$chip$list]=$took
		done
	done
done

echo "gpupmu plan on this host, in microseconds (at most $target_us)"
for chip in "${chips[@]}"; do
	worst=0 verdict=
	for list in "${lists[@]}"; do
		[ "${least[$chip$list]}" -lt "$worst" ] || worst=${least[$chip$list]}
	done
	[ "$worst" -le $target_us ] || verdict=' MISSED' status=1
	printf '    %-40s %6d%s\n' "$chip, the worst of ${#lists[@]} lists" "$worst" "$verdict"
done
exit $status
