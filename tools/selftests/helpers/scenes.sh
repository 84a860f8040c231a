# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
#
# The machines on which the manual's commands run, and the programs that they measure.

# shellcheck source=tools/selftests/helpers/cli.sh
. "$(dirname "$0")/cli.sh"
# shellcheck source=tools/selftests/helpers/nvml.sh
. "$(dirname "$0")/nvml.sh"

here=$(cd "$(dirname "$0")" && pwd)
export LD_LIBRARY_PATH="$here"

# program NAME LINE...
program()
{
	file=$tmp/work/$1
	shift
	printf '%s\n' '#!/bin/sh -e' "$@" >"$file"
	chmod +x "$file"
}

# sends GPU LINK MIB: a line of a program
sends()
{
	echo "echo 0 $2 xgmi_beats_tx $(($3 * 1024 * 1024 / 32)) >$sim/selftest-$1/inject"
}

scene_no_module()
{
	:
}

scene_no_gpu()
{
	modprobe gpu_pmu_sim
}

# scene_two_gpus [UNITS [TILES [UNITS of dev1]]]: ./transfer sends what that of "make demo" does
scene_two_gpus()
{
	scene_no_gpu
	add_gpu a "${1:-vega20}" "${2:-1}"
	add_gpu b "${3:-vega20}"
	program transfer "$(sends a 0 512; sends a 1 256; sends b 0 192; sends b 1 64)"
	program allreduce "$(sends a 0 512; sends a 1 512; sends b 0 512; sends b 1 128)"
}

# Two GPUs with sensors, which are wired to each other by both links.
scene_node()
{
	scene_two_gpus 'vega20 sensors' 1 'vega20 sensors'
	for pair in a:b b:a; do
		for attribute in 'pcie_generation 4' 'pcie_best_generation 4' 'pcie_width 16' \
			'pcie_best_width 16' 'ecc_corrected_total 0' 'ecc_uncorrected_total 0'; do
			echo "$attribute" >"$sim/selftest-${pair%:*}/attribute"
		done
		for link in link0 link1; do
			for attribute in 'state up' 'peak 46000000000' \
				"peer gpu sim:selftest-${pair#*:} $link"; do
				echo "${link}_$attribute" >"$sim/selftest-${pair%:*}/attribute"
			done
		done
	done
}

scene_six_links()
{
	scene_no_gpu
	add_gpu a arcturus
}

# The daemon, on a made-up hwmon tree. It reads only when asked, so it is never late.
add_fed_gpu()
{
	device=$tmp/sys/class/drm/card0/device
	sensor=$device/hwmon/hwmon0/energy1_input
	mkdir -p "${sensor%/*}"
	printf 'DRIVER=example\nPCI_SLOT_NAME=0000:03:00.0\n' >"$device/uevent"
	echo 0 >"$sensor"
	program train "echo \$((\$(cat $sensor) + 1234500000)) >$sensor.new" \
		"mv $sensor.new $sensor"

	gpupmu feed --simulated --interval 60000 --sysfs "$tmp/sys" 2>"$tmp/daemon" &
	echo $! >"$tmp/pid"
	wait_until grep -q ': dev' "$tmp/daemon"
}

# Its first run outlasts hwmon's refresh, so that it is not marked as short.
scene_energy()
{
	scene_no_gpu
	add_fed_gpu
	echo '[ -e ran ] || { touch ran; sleep 1.1; }' >>train
}

# A fed GPU that can tell its users, and the cgroups of two jobs.
scene_jobs()
{
	scene_no_gpu
	add_h100_for_jobs 0000:18:00.0 2
	program train "exec $here/use_gpu -w 90 1024 0.2 $gpu >/dev/null"
	mkdir "$tmp/sys"
	gpupmu feed --simulated --sysfs "$tmp/sys" 2>"$tmp/daemon" &
	echo $! | tee train.pid >"$tmp/pid"
	wait_until grep -q ': dev' "$tmp/daemon"
	add_cgroups job_41 job_42
}

# The same for "gpupmu record". It never lists a GPU's users, so ./train must not wait for a list.
scene_timeline()
{
	scene_jobs
	program train "exec $here/use_gpu 90 1024 0.5 $gpu >/dev/null"
}

# A page's scene unless it names another: dev0 and dev1 have registers, and dev2 is fed.
scene_every_kind()
{
	scene_two_gpus 'vega20 tgl 910b' 2
	# Few cores, as each takes events of its own, and PREEMPT_RT is slow to close them.
	echo 0 >"$sim/selftest-a/live"
	echo 0x5 >"$sim/selftest-a/cores"
	echo 1 >"$sim/selftest-a/live"
	add_fed_gpu
	for name in app job operator; do
		program $name 'sleep 0.01'
	done
	ln -s "$here/query" a.out

	write_xml "$(set_xml TestOa 1 TGL)" \
		"$(set_xml RenderBasic 2 TGL "$(counter CsThreads uint64 'A 4 READ')")"
	cp "$xml" oa-tglgt2.xml
	export GPUPMU_SETS_DIR="$PWD"
	gpupmu sets load "$xml" TestOa >/dev/null
}

# The GPU's clock moves only in ./render, by 15 runs of 100 periods.
scene_samples()
{
	scene_two_gpus 'vega20 tgl'
	ln -s "$here/count" "$here/reports" .
	gpu=$sim/selftest-a
	echo '0 0 oa_timestamp 0' >"$gpu/rate"
	program render "for _ in \$(seq 15); do" \
		"echo 0 0 oa_clocks 1000 >$gpu/inject" \
		"echo 0 0 oa_timestamp $((100 * 16384)) >$gpu/inject" \
		'sleep 0.02' 'done'
}

# Its command runs until Ctrl-C, which comes once the file is there.
scene_prometheus()
{
	scene_two_gpus
	mkdir -p /var/lib/prometheus/node-exporter
	gpupmu()
	{
		"$(which gpupmu)" "$@" &
		wait_until grep -qs '^gpupmu_' /var/lib/prometheus/node-exporter/gpu.prom
		kill -INT $!
		wait $!
	}
}

# Leaves no module loaded, so that devices and sets are numbered from the start again.
strike()
{
	cd /
	if [ -e "$tmp/pid" ]; then
		kill "$(cat "$tmp/pid")"
		rm "$tmp/pid"
	fi
	for dir in "$sim"/*/; do
		[ ! -d "$dir" ] || { echo 0 >"$dir/live" && rmdir "$dir"; } || return
	done
	[ ! -d /sys/module/gpu_pmu_sim ] || rmmod gpu_pmu_sim || return
	[ ! -d /sys/module/gpu_pmu ] || (wait_until rmmod gpu_pmu 2>/dev/null) || return
	rm -rf "${tmp:?}/work" "${tmp:?}/sys" /var/lib/prometheus
}

# scene NAME
scene()
{
	need_perf
	grep -q vm_verdict= /proc/cmdline || skip "it changes the machine, and so needs the VM"
	[ -e "$tmp/scene" ] || sysctl kernel.perf_event_paranoid kernel.kptr_restrict >"$tmp/scene"
	strike
	# Under emulation, perf would spend seconds on the kernel's symbols at each start.
	sysctl -qw kernel.perf_event_paranoid=3 kernel.kptr_restrict=2
	dmesg -c >/dev/null
	chmod a+rx "$tmp"
	mkdir "$tmp/work"
	cd "$tmp/work" || exit
	"scene_$1"
}

cleanup()
{
	[ -e "$tmp/scene" ] || return 0
	sysctl -qp "$tmp/scene"
	strike && modprobe gpu_pmu_sim
}
