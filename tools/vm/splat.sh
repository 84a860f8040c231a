# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The lines of a kernel's log that fail a run.

# Anchored where harmless lines, such as those on CPU flaws, use the same word.
splat='^(\[[^]]*\] ?)*(WARNING:|INFO: task .* blocked|UBSAN:)|\<BUG\>|\<Oops\>'
splat+='|Kernel panic|Call [Tt]race:|rcu.* detected .*stall'
# A checker that has given up would pass everything.
splat+='|ODEBUG disabled|leak detector disabled'
