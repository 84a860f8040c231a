#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The slowest "gpupmu plan" of any combination of groups: the whole process, on the host.

. "$(dirname "$0")/../scripts/common.sh"
. "$scripts/groups.sh"

tries=20 target_us=10000 status=0
mapfile -t lists < <(every_list)

# least_us CHIP LIST ENOUGH: sets "least", trying again only while that is over ENOUGH.
least_us()
{
	local try start took

	least=$((1 << 62))
	for ((try = 0; try < tries && least > $3; try++)); do
		start=${EPOCHREALTIME//[!0-9]/}
		"$top/build/bin/gpupmu" plan --chip "$1" -M "$2" --json >/dev/null
		took=$((${EPOCHREALTIME//[!0-9]/} - start))
		least=$((took < least ? took : least))
	done
}

echo "gpupmu plan on this host, in microseconds (at most $target_us)"
least_us 910b BasicInfo 0
printf '    %-40s %6d\n' "nothing to plan" "$least"
for chip in 910b 950 310p; do
	worst=0 verdict=
	for list in "${lists[@]}"; do
		least_us $chip "$list" "$worst"
		worst=$((least > worst ? least : worst))
	done
	[ "$worst" -le $target_us ] || verdict=' MISSED' status=1
	printf '    %-40s %6d%s\n' "$chip, the worst of ${#lists[@]} lists" "$worst" "$verdict"
done
exit $status
