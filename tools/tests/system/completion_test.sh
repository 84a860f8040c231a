#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The completion of what only a loaded module has. The guest gets the host's bash, whose
# libraries gpupmu needs too.

. "$(dirname "$0")/../helpers/ktap.sh"

cat >"$tmp/guest.sh" <<'END'
set -e
[ -e /dev/fd ] || ln -s /proc/self/fd /dev/fd
modprobe gpu_pmu_sim
for units in 'vega20 tgl' 910b; do
	gpu=/sys/kernel/config/gpu_pmu_sim/${units% *}
	mkdir "$gpu"
	echo "$units" >"$gpu/units"
	echo 1 >"$gpu/live"
done
set="<set chipset='TGL' hw_config_guid='00000000-0000-0000-0000-00000000000%s' symbol_name='%s'>
<register_config type='NOA'><register address='0xd04' value='0x200'/></register_config></set>"
printf "<metrics>$set$set</metrics>" 1 Mine 2 '$(>ran)' >sets.xml
gpupmu sets load sets.xml >/dev/null
for line in 'top -g ' 'stat -g 1,' 'stat -e xgmi_beats_t' 'stat -e cycles,gpu/OA_CL' \
	'stat -M Link,aic_cube_op' 'stat -M Mi' 'record -s ' 'sets remove '; do
	echo "$line: $(./bash complete gpupmu.bash-completion "gpupmu $line")."
done
test ! -e ran
echo finished
END

in_guest()
{
	"$top/tools/vm/run" --add "$(readlink -f "$BASH"):bash" --add "$helpers/complete" \
		--add "$top/dist/gpupmu.bash-completion" --add "$tmp/guest.sh" -- sh guest.sh |
		tee "$tmp/offers"
}

expect "it runs in the guest, and does not expand the name of a set" 0 ^finished in_guest
while read -r offer; do
	expect "$offer" 0 . grep -F "$offer" "$tmp/offers"
done <<'END'
top -g : 0 1.
stat -g 1,: 1,0 1,1.
stat -e xgmi_beats_t: xgmi_beats_tx.
stat -e cycles,gpu/OA_CL: cycles,gpu/oa_clocks.
stat -M Link,aic_cube_op: Link,aic_cube_operations.
stat -M Mi: Mine.
record -s : Mine.
sets remove : Mine.
END
finish
