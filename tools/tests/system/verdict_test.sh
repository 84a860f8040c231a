#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The VM passes on a command's status, and no fault of the kernel gets by.

. "$(dirname "$0")/../helpers/ktap.sh"

# guest SCRIPT [OPTION...]
guest()
{
	"$top/tools/vm/run" --bare "${@:2}" -- sh -c "$1"
}

expect "a command's output and success come back" 0 "^it's +up$" guest "echo \"it's  up\""
expect "a command's failure comes back" 3 '^no$' guest 'sleep 999 & echo no >&2; exit 3'
expect "a hang fails" 124 'guest hung' guest 'sleep 999' --timeout 12
expect "a panic fails" 125 'Kernel panic' guest 'echo c >/proc/sysrq-trigger'
expect "a warning in the log fails" 125 'reported a fault' \
	guest 'echo "<4>WARNING: CPU: 0 PID: 1 at planted" >/dev/kmsg'
expect "a warning that left only its taint fails" 125 'tainted' \
	guest 'echo 512 >/proc/sys/kernel/tainted'
expect "an early power-off fails" 125 'without a verdict' guest 'poweroff -f'
finish
