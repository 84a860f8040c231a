# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2034
#
# Sourced by each shell test that needs no kernel: lib.sh, and where the built programs are.

top=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source=tools/selftests/helpers/lib.sh
. "$top/tools/selftests/helpers/lib.sh"

here=$top/build/tests
export PATH="$top/build/bin:$here:$PATH" FAKE_NVML_LIBDIR="$here/nvml"

missing_setup()
{
	:
}

cleanup()
{
	end_jobs
}
