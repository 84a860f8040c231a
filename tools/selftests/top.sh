# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154
#
# GPUs for "gpupmu list" and "gpupmu top", and a terminal for the latter.

# shellcheck source=tools/selftests/cli.sh
. "$(dirname "$0")/cli.sh"

# set_rates NAME LINE...: see steady/feed.c
set_rates()
{
	file=$tmp/$1
	shift
	printf '%s\n' "$@" >"$file.new"
	mv "$file.new" "$file"
}

# find_index BUS_ID
find_index()
{
	index=$(grep -lsx "$1" /sys/class/gpu_pmu/dev*/bus_id) || return
	index=${index%/*}
	index=${index##*dev}
}

# add_fed NAME REFRESH_MS LINE...: sets $index, and $feeder to its process
add_fed()
{
	bus=$1 refresh=$2
	shift 2
	set_rates "$bus" "$@"
	"$(dirname "$0")/steady_feed" "$tmp/$bus" "$refresh" &
	feeder=$!
	echo $feeder >>"$tmp/feeders"
	wait_until find_index "$bus"
}

stop_feeders()
{
	[ -e "$tmp/feeders" ] || return 0
	xargs kill -KILL <"$tmp/feeders" 2>/dev/null
	(wait_until eval '! grep -qs steady_feed /sys/class/gpu_pmu/dev*/source')
}

terminal()
{
	LC_ALL=C.UTF-8 tmux -u -S "$tmp/tmux" -f "$tmp/tmux.conf" "$@"
}

# start_top COLUMNS LINES 'VARIABLES' 'OPTIONS'
start_top()
{
	command -v tmux >/dev/null || skip "needs tmux"
	grep -qw devpts /proc/mounts || { mkdir -p /dev/pts && mount -t devpts devpts /dev/pts; }
	printf '%s\n' 'set -g status off' 'set -g default-terminal tmux-256color' \
		'set -g default-shell /bin/sh' >"$tmp/tmux.conf"
	cat >"$tmp/pane" <<-END
		stty -g >$tmp/before
		trap : INT
		$3 sh -c 'echo \$\$ >$tmp/pid; exec gpupmu top ${4:--I $((300 * slowness))}'
		status=\$?
		stty -g >$tmp/after
		echo "exit status \$status"
		exec sleep 1000
	END
	terminal new-session -d -x "$1" -y "$2" "sh $tmp/pane"
}

stop_top()
{
	[ ! -S "$tmp/tmux" ] || terminal kill-server
	[ ! -e "$tmp/pid" ] || (wait_until eval "! grep -qs gpupmu /proc/$(cat "$tmp/pid")/cmdline")
}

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
