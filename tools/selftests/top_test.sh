#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# "gpupmu top" in tmux. A case waits for the screen that it expects, however long
# the machine takes to get there.

# shellcheck source=tools/selftests/top.sh
. "$(dirname "$0")/top.sh"

cleanup()
{
	stop_top && stop_feeders && remove_gpus
}

# screen_has PATTERN...: all on one screen; a leading "not " denies one
screen_has()
{
	terminal capture-pane -p ${escapes:+-e} >"$tmp/screen"
	for pattern; do
		case $pattern in
		'not '*) ! grep -qE -- "${pattern#not }" "$tmp/screen" || return ;;
		*) grep -qE -- "$pattern" "$tmp/screen" || return ;;
		esac
	done
}

shows()
{
	(wait_until screen_has "$@") && return
	cat "$tmp/screen"
	exit 1
}

# beats TILE LINK MILLIONS: of 32 bytes, each second
beats()
{
	echo "$1 $2 xgmi_beats_tx $(($3 * 1000000))" >"$gpu/rate"
}

# Two GPUs, $a and $b. Tile 1 of $a has a slow link, and tile 0 of $b an unused one.
add_pair()
{
	add_gpu b vega20 2
	b=dev$index
	beats 0 0 100 && beats 1 0 100 && beats 1 1 100
	add_gpu a vega20 2
	a=dev$index
	beats 0 0 100 && beats 0 1 100 && beats 1 0 25 && beats 1 1 100
}

a_slow_link_is_marked_and_so_is_a_stopped_one()
{
	add_pair
	start_top 100 24 LC_ALL=C.UTF-8
	shows '2 GPUs, 2 simulated' '^LINK-TX +T0L0 +T0L1 +T1L0 +T1L1$' \
		"^$a +sim +3.20G +3.20G +800M! +3.20G$" "^$b +sim +3.20G +0 +3.20G +3.20G$" \
		"^SLOW: $a T1L0 sends 800M, against a median of 3.20G$" \
		"^$a +sim Simulated vega20 +- +- +10.4G +- +- +- .*▇$"
	escapes=1 shows '\[31m.* 800M!'

	beats 1 0 100 && beats 0 1 0
	shows "^$a +sim +3.20G +0X +3.20G +3.20G$" "^STOPPED: $a T0L1 sends 0," 'not [0-9][MG]!'
	beats 0 1 60
	shows "^$a +sim +3.20G +1.92G +3.20G +3.20G$" 'not SLOW|STOPPED'
	terminal send-keys r
	shows '^LINK-RX +no GPU here counts it'
}

the_mark_shows_in_ascii_with_no_colour()
{
	add_pair
	start_top 80 24 'LC_ALL=C NO_COLOR=1'
	escapes=1 shows ' 800M!' '##' 'not \[([0-9]+;)*3[0-8][;m]' 'not ▇'
}

six_links_on_four_counters_are_estimated()
{
	add_gpu oa tgl
	echo '0 0 oa_clocks 1000000000' >"$gpu/rate"
	echo '0 0 oa_busy_cycles 400000000' >"$gpu/rate"
	oa=dev$index
	add_gpu a arcturus
	for link in 0 1 2 3 5; do
		beats 0 "$link" 100
	done
	beats 0 4 10
	start_top 100 24 LC_ALL=C '-I 1000'
	# Each turn on a counter loses the time that it takes to start one.
	fast='~(2\.[5-9]|3\.[0-9]).G'
	shows "^dev$index +sim( +$fast){4} +~[23][0-9][0-9]M! +$fast$" "^$oa .* 40% +- +- "
}

busy_is_the_mean_of_tiles_or_cores()
{
	add_fed tiles 0 '1 0 -1 1e9' '1 1 -1 0' '1 2 -1 0' '1 3 -1 0' '2 255 -1 250e6' \
		'4 255 0 5e9' '4 255 3 2e9' '5 255 0 4e9' '6 255 -1 6e6' '7 255 -1 0'
	tiles=dev$index
	add_fed apu 0 '3 255 -1 15.5e6'
	apu=dev$index
	add_gpu a 950
	# Nine of 18 cores, at 1800 MHz.
	for core in $(seq 0 8); do
		echo "0 $core aic_cycles 1800000000" >"$gpu/rate"
	done
	start_top 120 24 LC_ALL=C '-I 1000'
	shows "^dev$index .* 50%( +-){5}" '^LINK-TX +L0 +L3$'
	shows "^$apu .* - +~1[456]\..Wp( +-){4}"
	shows "^$tiles .* 2[456]% +2[45].W +[67]\...G +[34]\...G +[56]\...M +0 "
}

gaps_are_marked_and_gpus_come_and_go()
{
	add_gpu a vega20
	a=dev$index first=$gpu
	beats 0 0 100
	start_top 80 24 LC_ALL=C
	shows '1 GPU, 1 simulated  ' "^$a +sim +3.20G +0$"

	echo resetting >"$gpu/state"
	shows '1 not fully counted' "^$a +sim gap +- +- +\? .*\?$" "^$a +sim +\? +\?$"
	echo running >"$gpu/state"
	beats 0 0 100
	add_gpu b vega20
	beats 0 1 50
	shows '2 GPUs, 2 simulated  ' "^$a +sim +3.20G +0$" "^dev$index +sim +0 +1.60G$"

	echo 0 >"$first/live"
	shows "^$a +sim gone +- +- +\? " "^dev$index +sim +0 +1.60G$"
	echo tgl >"$first/units"
	echo 1 >"$first/live"
	shows "^$a +sim Sim" "not ^$a +sim +[0-9?]" 'not gone'
}

any_size_will_do_and_64_gpus_scroll()
{
	for n in $(seq 64); do
		gpu=$sim/selftest-$n
		mkdir "$gpu" && echo vega20 >"$gpu/units" && echo 1 >"$gpu/live"
	done
	start_top 80 24 'ulimit -Sn 64; LC_ALL=C.UTF-8' '-I 1000'
	shows '64 GPUs, 64 simulated  ' '^dev0 .* - +0 ' 'not ^dev19 ' 'lines 1-20 of 131'
	terminal send-keys NPage Down
	shows '^dev20 ' 'not ^dev19 ' 'lines 22-41 of'
	terminal send-keys End
	shows '^dev63 +sim +0 +0$' 'lines 112-131 of'

	# There is nothing to see, but it must survive a frame.
	terminal resize-window -x 1 -y 1
	sleep 1
	terminal resize-window -x 12 -y 3
	terminal send-keys Home
	shows '^GPU +NA$' '^dev1 +sim Si$'
	terminal resize-window -x 200 -y 140
	shows 'BUSY .* LINK-TX 0-' '^dev63 +sim +0 +0$' 'not arrows'
}

gpus_can_be_chosen()
{
	add_pair
	start_top 80 24 'TERM=vt100' '--interval 300 --gpu SIM:selftest-b'
	shows '1 GPU, .* every 300 ms' "^$b +sim +3.20G" "not $a " 'not SLOW'
}

# ends STATUS COMMAND...
ends()
{
	wanted=$1
	shift
	start_top 80 24 LC_ALL=C
	shows '^gpupmu top'
	expect '1 0' "$(terminal display -p '#{alternate_on} #{cursor_flag}')"
	"$@"
	shows "exit status $wanted$"
	expect '0 1' "$(terminal display -p '#{alternate_on} #{cursor_flag}')"
	cmp "$tmp/before" "$tmp/after"
	stop_top
	rm "$tmp/tmux"
}

signal_top()
{
	kill "-$1" "$(cat "$tmp/pid")"
}

the_terminal_is_restored()
{
	add_gpu a vega20
	ends 0 terminal send-keys q
	ends 130 terminal send-keys C-c
	ends 143 signal_top TERM
}

bad_input_is_explained()
{
	expect_failure 1 'no GPU' gpupmu top
	add_gpu a vega20
	expect_failure 1 'needs a terminal.*gpupmu stat -I' gpupmu top
	expect_failure 2 'from 100 to 60000, not "99"' gpupmu top -I 99
	expect_failure 2 'from 100 to 60000, not "1s"' gpupmu top -I 1s
	expect_failure 2 'name a GPU with --gpu' gpupmu top 0
	expect_failure 1 'did you mean "sim:selftest-a"' gpupmu top --gpu sim:selftest-b
	start_top 120 24 TERM=dumb
	shows 'terminal of type "dumb"; set TERM' 'exit status 1$'
	terminal respawn-pane -k "su -s /bin/sh nobody -c '$(command -v gpupmu) top'; sleep 1000"
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 0 ] || shows paranoid
}

run_cases \
	a_slow_link_is_marked_and_so_is_a_stopped_one \
	the_mark_shows_in_ascii_with_no_colour \
	six_links_on_four_counters_are_estimated \
	busy_is_the_mean_of_tiles_or_cores \
	gaps_are_marked_and_gpus_come_and_go \
	gpus_can_be_chosen \
	the_terminal_is_restored \
	bad_input_is_explained \
	any_size_will_do_and_64_gpus_scroll
