#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# gpupmu plan, on the host: it needs no module.

. "$(dirname "$0")/../helpers/ktap.sh"
. "$helpers/groups.sh"

if ! command -v jq >/dev/null; then
	echo "1..0 # SKIP needs jq"
	exit 4
fi

plan()
{
	"$top/build/bin/gpupmu" plan "$@"
}

# msopprof's events. All but Occupancy are in Default.
l2=1280,1282-1284,1286-1288,1290,1291
cat >"$tmp/groups" <<END
910b aic PipeUtilization 9,10,12,13,84,85,87,107-110,112-114,770,771,1780-1787,1792-1799
910b aic ArithmeticUtilization 3,10,73,74,1032,1033
910b aic L2Cache $l2
910b aic Memory 4-6,12,13,19,49,50,518,524,526,770,1292-1294
910b aic MemoryL0 27,28,33,34,40,42
910b aic ResourceConflictRatio 88,90-92
910b aic Occupancy $l2,1292-1294
910b aiv PipeUtilization 8,9,12,13,84,85,87,106,108,109,111-114,770,771,1780-1787,1792-1799
910b aiv ArithmeticUtilization 1,8,75-79,174,184-186
910b aiv L2Cache $l2
910b aiv Memory 4-6,12,13,61,62,526,1292-1294
910b aiv MemoryUB 55,56,67,68
910b aiv ResourceConflictRatio 89-92,100-103
910b aiv Occupancy $l2,1292-1294
310p aic PipeUtilization 1,8-13,84,85,87
310p aic ArithmeticUtilization 3,8,10,73-79,174,184-186
310p aic L2Cache 106,120,121
310p aic Memory 4-6,11-13,18,19,44,49,50,61,62
310p aic MemoryL0 27,28,33,34,39-42
310p aic MemoryUB 55,56,61,62,67,68
310p aic ResourceConflictRatio 88-92,100-103
950 aic PipeUtilization 0,1,10,36,52,53,514,515,810,1794,1812,1813
950 aic ArithmeticUtilization 768,789,790,808-810
950 aic L2Cache 1060-1071
950 aic Memory 512-515,1058,1059,1792,1794,1799,1801,1804,1806,1815
950 aic MemoryL0 772,774,776,778,1795,1797
950 aic ResourceConflictRatio 11,13-15
950 aic Occupancy 1058-1071
950 aiv PipeUtilization 0,1,10,52,53,514,515,1281
950 aiv ArithmeticUtilization 1281-1284
950 aiv L2Cache 1060-1071
950 aiv Memory 512-516,518,1058,1059,1391,1395-1398,1400,1404,1407,1408
950 aiv MemoryUB 1058,1059,1393,1394,1397,1398,1407,1408
950 aiv ResourceConflictRatio 12-15,1344,1366,1376-1379
950 aiv Occupancy 1058-1071,1466-1468
END

# every_combination CHIP COUNTERS: prints how many plans are right, and the lists of the others.
every_combination()
{
	local list

	every_list | while read -r list; do
		echo "[\"$list\","
		plan --chip "$1" -M "$list" --json
		echo ']'
	done | jq -rs --arg chip "$1" --argjson counters "$2" --rawfile groups "$tmp/groups" '
		[$groups | split("\n")[] | split(" ") | select(.[0] == $chip) |
		 { unit: .[1], group: .[2],
		   ids: [.[3] | split(",")[] | split("-") | map(tonumber) | range(.[0]; .[-1] + 1)]
		 }] as $table |
		def wanted($list; $unit):
			[$table[] | select(.unit == $unit) | .group as $group |
			 select(($list | contains($group + ",")) or $group != "Occupancy" and
				($list == "" or ($list | contains("Roofline")))) | .ids[]] | unique;
		def right:
			.[0] as $list | .[1] |
			keys == ["runs", "units"] and
			(.units | keys) == ($table | map(.unit) | unique) and
			.runs == ([1, (.units[] | length)] | max) and
			all(.units[][]; length <= $counters and .[0] != 0) and
			all(.units | to_entries[]; wanted($list; .key) as $ids | .value |
			    (flatten | sort) == $ids and length == ($ids | length / $counters | ceil));
		(.[] | select(right | not) | "wrong: \(.)"), "\(map(select(right)) | length) right"'
}

expect "910b: every combination has its events, in the fewest passes" 0 '^1024 right$' \
	every_combination 910b 8
expect "950: so too, and event 0 is never first" 0 '^1024 right$' every_combination 950 10
expect "310p: so too, on its one unit" 0 '^1024 right$' every_combination 310p 8

msopprof_rows()
{
	local chip groups unit ids zero passes source rows=0 ours=0 theirs=0 got

	while IFS=$'\t' read -r chip _ groups unit _ ids _ zero passes _ _ _ _ source; do
		[ "$source" = unit-test ] || continue
		[ "$zero" = 0 ] || ids=0,$ids
		got=$(plan --chip "$chip" -M "$groups" --json | jq ".units.$unit")
		[ "$(jq -c 'flatten | sort' <<<"$got")" = "[$ids]" ] || die "$chip $groups: $got"
		rows=$((rows + 1)) ours=$((ours + $(jq length <<<"$got")))
		theirs=$((theirs + passes))
	done <"$1"
	echo "$rows rows: $ours against $theirs"
}

data=${GPU_PMU_DATA:-}/ascend/replay-passes.tsv
if [ -f "$data" ]; then
	expect "msopprof's unit tests" 0 '^17 rows: 58 against 69$' msopprof_rows "$data"
else
	cases=$((cases + 1))
	echo "ok $cases msopprof's unit tests # SKIP needs ascend/replay-passes.tsv in GPU_PMU_DATA"
fi

# same LIST OPTION...
same()
{
	local first second

	first=$(plan --chip 910b -M "$1") && second=$(plan --chip 910B "${@:2}") &&
		[ "$first" = "$second" ] && echo same
}

split_metrics()
{
	plan "$@" | sed '1,/more than one pass/d' | xargs echo split:
}

to_full_disk()
{
	plan "$@" >/dev/full
}

expect "case, order, spaces and repeats change nothing" 0 same \
	same Memory,L2Cache -M ' l2cache ,,MEMORY' -M memory
expect "no list is Default" 0 same same Default
expect "KernelScale alone is Default" 0 same same Default -M KernelScale
expect "BasicInfo takes one pass and no event" 0 '^\{"runs":1,"units":\{"aic":\[\],"aiv":\[\]\}\}$' \
	plan --chip 910b -M BasicInfo --json
expect "a single metric takes its own events" 0 '^\{"runs":1,"units":\{"aic":\[\],"aiv":\[\[52,53\]\]' \
	plan --chip 950 -M aiv_icache_miss_rate --json
expect "a formula of nine events is said to be split" 0 '^split: aic_l2_hit_rate aiv_l2_hit_rate$' \
	split_metrics --chip 910b -M L2Cache,Memory
expect "the 950 splits no formula" 0 '^split:$' split_metrics --chip 950 -M Roofline,Occupancy

expect "an unknown group suggests the nearest" 2 'did you mean L2Cache\?' plan --chip 950 -M L2Cash
expect "so does an unknown metric" 2 'did you mean aic_cube_ratio\?' \
	plan --chip 950 -M aic_cube_ration
expect "a name like no other points to the list" 2 'gpupmu list' plan --chip 950 -M zzzzzzzzzz
expect "TimelineDetail points to record" 2 'instruction simulator.*gpupmu record' \
	plan --chip 950 -M Memory,timelinedetail
expect "a metric of another chip is refused" 2 'the 950 has no aic_cube_operations' \
	plan --chip 950 -M aic_cube_operations
expect "an unknown chip lists the known" 2 '910b, 950 or 310p, not "910"' plan --chip 910
expect "the chip is needed" 2 'needs --chip' plan -M Memory
expect "a list without -M is refused" 2 'no argument such as "Memory"' plan --chip 950 Memory
expect "a failed write is an error" 1 'cannot write standard output' to_full_disk --chip 950
finish
