# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
#
# What the tests of "gpupmu sets" and "gpupmu record" share.

# shellcheck source=tools/selftests/lib.sh
. "$(dirname "$0")/lib.sh"

# add_gpu NAME UNITS [TILES]: sets $gpu, its directory, and $index
add_gpu()
{
	gpu=$sim/selftest-$1
	mkdir "$gpu"
	echo "$2" >"$gpu/units"
	echo "${3:-1}" >"$gpu/tiles"
	echo 1 >"$gpu/live"
	# shellcheck disable=SC2034
	index=$(cat "$gpu/index")
}

# uuid N
uuid()
{
	printf '5e1f7e57-0000-4000-8000-%012d' "$1"
}

# set_xml NAME N CHIPSET [LINE...]: a set of two lines, then each LINE, and its end
set_xml()
{
	echo "<set symbol_name='$1' hw_config_guid='$(uuid "$2")' chipset='$3'>"
	config NOA 0xd04 0x200
	shift 3
	printf '%s\n' "$@" '</set>'
}

# config TYPE ADDRESS VALUE [AVAILABILITY]
config()
{
	echo "<register_config type='$1' availability='${4:-}'>" \
		"<register address='$2' value='$3'/></register_config>"
}

# counter NAME TYPE EQUATION [AVAILABILITY]
counter()
{
	echo "<counter symbol_name='$1' data_type='$2' equation='$3' availability='${4:-}'/>"
}

# write_xml SET...: makes $xml, in which the first set starts at line 2
write_xml()
{
	xml=$tmp/sets.xml
	printf '%s\n' '<metrics>' "$@" '</metrics>' >"$xml"
}

need_real_xml()
{
	xml=${GPU_PMU_DATA:-}/intel/oa-tglgt2-renderbasic-testoa.xml
	[ -e "$xml" ] || skip "needs IGT's Tiger Lake sets in \$GPU_PMU_DATA/intel"
}

# The names of the loaded sets, from sysfs.
loaded()
{
	cat "$pmu"/sets/*/name 2>/dev/null | sort | xargs
}

# as_nobody ARGUMENTS
as_nobody()
{
	su -s /bin/sh nobody -c "$(command -v gpupmu) $1"
}

remove_gpus()
{
	for set in "$pmu"/sets/*; do
		[ ! -d "$set" ] || gpupmu sets remove "${set##*/}" || return
	done
	for dir in "$sim"/selftest-*; do
		[ ! -d "$dir" ] || { echo 0 >"$dir/live" && rmdir "$dir"; } || return
	done
}

cleanup()
{
	remove_gpus || return
	[ ! -d "$tmp/small" ] || umount "$tmp/small"
}
