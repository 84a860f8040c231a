# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2154
#
# "gpupmu top" on simulated GPUs.

# shellcheck source=tools/selftests/helpers/gpus.sh
. "$(dirname "$0")/gpus.sh"
# shellcheck source=tools/selftests/helpers/terminal.sh
. "$(dirname "$0")/terminal.sh"

cleanup()
{
	stop_top && remove_gpus
}

# beats TILE LINK MILLIONS: of 32 bytes, each second
beats()
{
	echo "$1 $2 xgmi_beats_tx $(($3 * 1000000))" >"$gpu/rate"
}
