#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# In the VM: prints the screen of "gpupmu top" on eight simulated GPUs, one of whose
# links slows down. Documentation/tools/top.rst has the whole command.

# shellcheck source=tools/selftests/helpers/top.sh
. "$(dirname "$0")/top.sh"

# load GPU BUSY_PERCENT LINK_MB: with GPU 5's link 3 at $slow MB/s, if that is set
load()
{
	rates="1 255 -1 $(($2 - $1 % 3))e7
2 255 -1 $((130 + $2 * 6 - $1 * 7 % 20))e6
6 255 -1 $((2000 - $2 * 17 + $1 * 9))e6
7 255 -1 $((9000 - $2 * 70 - $1 * 31))e6"
	for event in 4 5; do
		for link in 0 1 2 3 4 5 6; do
			mb=$(($3 - ($1 * 5 + link * 3) % 7 * $3 / 200))
			[ "$event $1 $link" != '4 5 3' ] || mb=${slow:-$mb}
			rates="$rates
$event 255 $link ${mb}e6"
		done
	done
}

# phase BUSY_PERCENT LINK_MB SECONDS
phase()
{
	for n in 0 1 2 3 4 5 6 7; do
		load $n "$1" "$2"
		set_rates "fed$n" "$rates"
	done
	sleep "$3"
}

set -e
modprobe gpu_pmu
tmp=$(mktemp -d)
for n in 0 1 2 3 4 5 6 7; do
	load $n 10 2000
	add_fed "fed$n" 0 "$rates"
done

start_top 124 25 LC_ALL=C.UTF-8 '-I 1000'
phase 10 2000 4
phase 55 20000 2
phase 98 48000 4
phase 35 8000 2
phase 98 48000 2
slow=11900
phase 78 48000 5
terminal capture-pane -p -e
