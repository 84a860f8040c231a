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

# as_nobody ARGUMENTS: of gpupmu. That user may be unable to reach the checkout, and so gets a copy.
as_nobody()
(
	[ "$(id -u)" = 0 ] || exec sh -c "gpupmu $1"
	copy=$(mktemp -d)
	trap 'rm -rf "$copy"' EXIT
	(cd "$top/build" && cp --parents bin/gpupmu lib/libgpupmu.so.1 tests/nvml/* "$copy")
	chmod -R a+rX "$copy"
	[ "${LD_LIBRARY_PATH:-}" != "$FAKE_NVML_LIBDIR" ] || export LD_LIBRARY_PATH="$copy/tests/nvml"
	PATH=$copy/bin:$PATH setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
		sh -c "gpupmu $1"
)

cleanup()
{
	end_jobs
}
