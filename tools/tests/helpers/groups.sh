# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Prints every combination of the groups that count on an AI Core, one a line, the empty one first.
every_list()
{
	echo
	printf '%s\n' {,PipeUtilization\,}{,ArithmeticUtilization\,}{,L2Cache\,}{,Memory\,}\
{,MemoryL0\,}{,MemoryUB\,}{,ResourceConflictRatio\,}{,Occupancy\,}{,BasicInfo\,}{,Roofline\,}
}
