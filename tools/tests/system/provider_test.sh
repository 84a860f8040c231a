#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The sample provider, built outside the tree against the installed kit: once
# with gpu_pmu, and once with the header's stubs.

. "$(dirname "$0")/../helpers/ktap.sh"
. "$scripts/kernel.sh"

find_kernel "${KERNEL:-}"
kit=$tmp/usr/share/gpu_pmu

# build DIRECTORY MAKE_ARGUMENT...: and print the modules that it needs
build()
{
	mkdir "$tmp/$1"
	cp "$top"/samples/provider/{Kbuild,gpu_pmu_sample.c} "$tmp/$1"
	make -s -C "$kdir" M="$tmp/$1" W=1 KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= \
		GPU_PMU_KIT="$kit" "${@:2}" &&
		grep -aoE 'depends=[a-z_,]*' "$tmp/$1/gpu_pmu_sample.ko"
}

# functions 0|1: what the header offers without gpu_pmu, or with it
functions()
{
	grep -v '^#include' "$kit/include/linux/gpu_pmu.h" |
		cc -E -P -undef "-DIS_REACHABLE(option)=$1" - |
		awk -f "$top/tools/dev/abi/declarations.awk" | grep '^function' | sort
}

all_have_stubs()
{
	diff <(functions 0) <(functions 1) && functions 0
}

cat >"$tmp/guest.sh" <<'EOT'
copy=/sys/module/gpu_pmu_sample/parameters/copy

# count LABEL EVENTS COMMAND
count()
{
	echo "$1:" $(perf stat -x ' ' -e "$2" -- sh -c "$3" 2>&1 | cut -d ' ' -f 1,2)
}

insmod absent.ko && echo 1 >$copy && rmmod gpu_pmu_sample &&
	echo "absent: $(dmesg | grep -o 'gpu_pmu_sample: no.*')"

modprobe gpu_pmu && insmod present.ko
echo device: $(cd /sys/class/gpu_pmu/dev0 && cat simulated tile0/copy/counters_total && ls events)
echo 999 >$copy
count pair gpu/copy_jobs/,gpu/copy_bytes/ "echo 16 >$copy; echo 0 >$copy; echo 5 >$copy"
count third gpu/copy_empty_jobs/ "echo 0 >$copy; echo 7 >$copy"
count wrap gpu/copy_bytes/ "echo 4294967290 >$copy"
perf stat -e '{gpu/copy_jobs/,gpu/copy_bytes/,gpu/copy_empty_jobs/}' true >/dev/null 2>&1
dmesg | grep 'the group needs'
count unloaded gpu/copy_jobs/ "echo 1 >$copy; rmmod gpu_pmu_sample"
echo "left: $(ls /sys/class/gpu_pmu /sys/bus/event_source/devices/gpu/events | grep -c '^[cd]')"
EOT

boot()
{
	"$top/tools/vm/run" --add "$tmp/guest.sh" --add "$tmp/absent/gpu_pmu_sample.ko:absent.ko" \
		--add "$tmp/present/gpu_pmu_sample.ko:present.ko" -- sh guest.sh | tee "$tmp/guest"
}

# shows NAME REGEX
shows()
{
	expect "$1" 0 "$2" cat "$tmp/guest"
}

make -s -C "$top" install-kit DESTDIR="$tmp" PREFIX=/usr >/dev/null
KDIR=$kdir "$scripts/build-modules" GPU_PMU_TEST=m >/dev/null

expect "the sample has under 150 lines" 0 '^1[0-4][0-9] ' wc -l "$top/samples/provider/gpu_pmu_sample.c"
expect "it builds against gpu_pmu's symbols" 0 '^depends=gpu_pmu$' \
	build present GPU_PMU_SYMVERS="$top/build/$release/Module.symvers"
expect "it builds without them" 0 '^depends=$' build absent GPU_PMU_SYMVERS=
expect "each call has a stub of its type" 0 gpu_pmu_push all_have_stubs
expect "the guest runs" 0 . boot
shows "with stubs it loads, and says why it has no counters" '^absent: .*no counters: -(EOPNOTSUPP|95)$'
shows "its unit and events have its own names" \
	'^device: 1 2 copy_bytes copy_empty_jobs copy_jobs unavailable$'
shows "perf counts and scales them" '^pair: 3 jobs 1344 Bytes$'
shows "a counter takes another event" '^third: 1 jobs$'
shows "a count survives a wrap" '^wrap: 274877906560 Bytes$'
shows "a group that does not fit is refused" 'needs more than the 2 counters'
shows "a count survives the provider's unload" '^unloaded: 1 jobs$'
shows "its files go with it" '^left: 0$'
finish
