#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Stock perf through "gpupmu feed", and the daemon's command line.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"

# add_card PCI_ID: a card as in sysfs, with its device behind a link; sets $table
add_card()
{
	device=$tmp/sys/devices/pci0000:00/0000:c1:00.0
	mkdir -p "$device" "$tmp/sys/class/drm/card0" "$tmp/sys/class/drm/card0-DP-1"
	ln -s "$device" "$tmp/sys/class/drm/card0/device"
	ln -s "$device" "$tmp/sys/class/drm/card0-DP-1/device"
	echo "$1" >"$device/device"
	table=$device/gpu_metrics
}

# put FILE OFFSET BYTES VALUE: little-endian
put()
{
	value=$4 octal=''
	for _ in $(seq "$3"); do
		octal="$octal\\0$((value >> 6 & 3))$((value >> 3 & 7))$((value & 7))"
		value=$((value >> 8))
	done
	printf %b "$octal" | dd of="$1" bs=1 seek="$2" conv=notrunc 2>/dev/null
}

# A synthetic table in the MI300's layout, revision 1.5, with every counter zero.
synthetic_mi300()
{
	add_card 0x74a1
	head -c 360 /dev/zero >"$table"
	put "$table" 0 4 $((360 | 1 << 16 | 5 << 24))
}

# Also makes $swap, which puts a new table in place.
feed_card()
{
	need_perf
	start_daemon 'c1:00.0: dev' --sysfs "$tmp/sys" "$@"

	swap=$tmp/swap
	cat >"$swap" <<-END
		#!/bin/sh
		cp "\$1" $table.new && mv $table.new $table
	END
	chmod +x "$swap"
}

beats_from_a_synthetic_mi300_table()
{
	synthetic_mi300
	cp "$table" "$tmp/after"
	put "$tmp/after" $((240 + 8 * 1)) 8 1048576
	put "$tmp/after" $((240 + 8 * 7)) 8 1000
	put "$tmp/after" $((176 + 8 * 1)) 8 5
	feed_card --simulated

	expect "33586432 32000 160" "$(counts \
		gpu/xgmi_beats_tx/,gpu/xgmi_beats_tx,link7/,gpu/xgmi_beats_rx/ "$swap" "$tmp/after")"
}

energy_from_real_mi100_captures()
{
	captures=${GPU_PMU_DATA:-}/amdgpu/v1_3-mi100
	[ -e "$captures-t0.bin" ] || skip "needs the MI100 captures in \$GPU_PMU_DATA/amdgpu"
	add_card 0x738c
	cat "$captures-t0.bin" >"$table"
	cat "$captures-t1.bin" >"$tmp/after"
	# Beside a power above zero, an energy that stands still for half a second would be a gap.
	put "$table" 22 2 0
	put "$tmp/after" 22 2 0
	feed_card

	perf stat -e gpu/energy/ -- "$swap" "$tmp/after" 2>"$tmp/out"
	expect_in "$tmp/out" '^ +370\.00 Joules +gpu/energy/'
}

# A hwmon card whose daemon reads only when it is asked. "$use J" uses so many joules, and
# $stop stops the daemon.
feed_slow_meter()
{
	need_perf
	add_card 0x0001
	mkdir -p "$device/hwmon/hwmon0"
	echo DRIVER=example >"$device/uevent"
	meter=$device/hwmon/hwmon0/energy1_input use=$tmp/use
	echo 1000000 >"$meter"
	cat >"$use" <<-END
		#!/bin/sh
		echo \$((\$(cat $meter) + \$1 * 1000000)) >$meter.new && mv $meter.new $meter
	END
	chmod +x "$use"
	start_daemon 'c1:00.0: dev' --sysfs "$tmp/sys" --simulated --interval 60000
	daemon=$job stop=$tmp/stop
	# After kill has returned, a thread may still answer a request.
	cat >"$stop" <<-END
		#!/bin/sh
		kill -STOP $daemon
		while grep -h ^State: /proc/$daemon/task/*/status | grep -qv stopped; do :; done
	END
	chmod +x "$stop"
}

last_moment_of_a_run_is_counted()
{
	feed_slow_meter
	expect "15.00 0" "$(counts gpu/energy/,gpu/unavailable/ "$use" 15)"
	perf stat -x ';' -r 3 -e gpu/energy/ -- "$use" 7 2>"$tmp/out"
	expect_in "$tmp/out" '^7\.00;Joules;gpu/energy/;0\.00%'
}

run_begun_in_a_stall_gets_nothing_from_before()
{
	feed_slow_meter
	background perf stat -o /dev/null -e gpu/energy/ -- sh -c "touch $tmp/begun; exec sleep 999"
	wait_until test -e "$tmp/begun"
	"$stop"
	"$use" 1204

	counts gpu/energy/,gpu/unavailable/ sh -c "kill -CONT $daemon; $flush; $use 110" >"$tmp/out"
	expect_in "$tmp/out" '^110\.00 [1-9][0-9]+$'
	killall sleep
}

stopped_daemon_shows_in_the_gap_term()
{
	feed_slow_meter
	counts gpu/energy/,gpu/unit=1,event=2,gap/ sh -c "$stop; $use 5" >"$tmp/out"
	kill -CONT "$daemon"
	expect_in "$tmp/out" '^0\.00 [1-9][0-9]{8,}$'
}

gap_alias_is_printed_in_ns()
{
	feed_slow_meter
	perf stat -x ';' -o "$tmp/out" -e gpu/energy_gap/ -- "$stop"
	kill -CONT "$daemon"
	expect_in "$tmp/out" '^[1-9][0-9]{8,};ns;gpu/energy_gap/;'
}

interval_is_in_sysfs()
{
	synthetic_mi300
	put "$table" 88 8 1 # an energy total of 0 is no reading
	feed_card --simulated --interval 250
	cd /sys/class/gpu_pmu/dev*
	expect "250 100 100" "$(cat poll_interval_ms refresh_ms refresh/energy | xargs)"
}

second_daemon()
{
	synthetic_mi300
	feed_card --simulated
	expect_failure 1 'is another daemon running' gpupmu feed --sysfs "$tmp/sys"
}

no_gpu()
{
	expect_failure 1 "$tmp/none: No such file" gpupmu feed --sysfs "$tmp/none"
	start_daemon 'waiting for one' --sysfs "$tmp"
}

not_root()
{
	expect_failure 1 'only root' as_nobody feed
}

bad_command_lines()
{
	expect_failure 2 Usage gpupmu
	expect_failure 2 'unknown command "fed"' gpupmu fed
	expect_failure 2 'unknown option "--nope"' gpupmu feed --nope
	expect_failure 2 'sysfs needs a value' gpupmu feed --sysfs
	expect_failure 2 'no argument such as "/sys"' gpupmu feed /sys
	for interval in 0 -1 60001 2m 1.5 ''; do
		expect_failure 2 '1 to 60000 milliseconds' gpupmu feed --interval "$interval"
	done
}

run_cases beats_from_a_synthetic_mi300_table energy_from_real_mi100_captures \
	last_moment_of_a_run_is_counted run_begun_in_a_stall_gets_nothing_from_before \
	stopped_daemon_shows_in_the_gap_term gap_alias_is_printed_in_ns interval_is_in_sysfs \
	second_daemon no_gpu not_root bad_command_lines
