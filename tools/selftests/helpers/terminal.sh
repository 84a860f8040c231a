# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154
#
# A terminal for "gpupmu top".

terminal()
{
	LC_ALL=C.UTF-8 tmux -u -S "$tmp/tmux" -f "$tmp/tmux.conf" "$@"
}

# start_top COLUMNS LINES 'VARIABLES' 'OPTIONS'
start_top()
{
	need tmux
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
