#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# libgpupmu as a linker and a compiler see it. It needs no module.

. "$(dirname "$0")/../helpers/ktap.sh"

shared=$top/build/lib/libgpupmu.so.1
static=$top/build/lib/libgpupmu.a
header=$top/tools/lib/include/gpupmu.h
mapfile -t objects < <(grep -oE 'build/obj/tools/(lib|common)/\S+' "$top/build/obj/list" |
	sed "s|^|$top/|")
export PKG_CONFIG_PATH=$top/build/lib/pkgconfig LC_ALL=C

# defines NM_ARGUMENT...: the global symbols, but for the private ones, are the header's functions
defines()
{
	sed -nE 's/^[a-z].*\<(gpupmu_\w+)\(.*/\1/p' "$header" | sort >"$tmp/declared"
	nm --defined-only --extern-only "$@" |
		awk 'NF == 3 && $2 != "A" && $3 !~ /@@GPUPMU_PRIVATE/ { print $3 }' >"$tmp/defined"
	sed -E 's/@@GPUPMU_[0-9.]+$//' "$tmp/defined" | sort | diff "$tmp/declared" - &&
		cat "$tmp/defined"
}

# Each version of the library's symbols is in Debian's list of them.
versions_are_listed()
{
	nm -D --defined-only "$shared" | awk '$2 == "A" && $3 !~ /PRIVATE/ { print $3 }' | sort |
		diff - <(sed -nE 's/^ \(symver\)(\S+) .*/\1/p' "$top/debian/libgpupmu1.symbols") &&
		echo listed
}

# The command with a library whose private calls are of another release.
with_another_release()
{
	mkdir "$tmp/other"
	sed 's/GPUPMU_PRIVATE_./GPUPMU_PRIVATE_x/g' "$shared" >"$tmp/other/${shared##*/}"
	LD_LIBRARY_PATH=$tmp/other "$top/build/bin/gpupmu" --version
}

dynamic()
{
	readelf -d "$shared" | sed -nE "s/.*\($1\).*\[(.*)\]/\1/p" | grep -v '^ld-' | xargs
}

# Relocated constants are made read-only at load.
writable_bytes()
{
	size -A "$@" | awk '$1 ~ /^\.t?(data|bss)/ && $1 !~ /\.rel\.ro/ { n += $2 } END { print n + 0 }'
}

# printers FILE...: how often they use the standard streams or an exit. Only the files of the
# captures may write at all, to a stream that the caller names.
printers()
{
	nm --undefined-only --print-file-name "$@" | awk '
		$1 !~ /\/capture[a-z_]*\.o:$/ && $3 ~ /^(__)?(v?[fd]printf|fputs|f?putc|f?write)/ ||
		$3 ~ /^(__)?(v?printf|puts|putchar|perror|v?syslog|v?(err|warn)x?$|error$)/ ||
		$3 ~ /^(stdout|stderr|_?exit|abort|__assert_fail)/ { print; n++ }
		END { print n + 0 }'
}

# sample CC_ARGUMENT...: builds it, and asks for an event that cannot be
sample()
{
	cc -Wall -Werror -o "$tmp/query" "$top/samples/query.c" "$@" &&
		LD_LIBRARY_PATH=$top/build/lib "$tmp/query" no_such_event
}

# links COMPILER...: a program of nothing but the header and one call
links()
{
	printf '%s\n' '#include <gpupmu.h>' 'int main(void) { gpupmu_free(gpupmu_new()); }' |
		"$@" -pedantic -Wall -Wextra -Werror -I"${header%/*}" -o "$tmp/empty" - \
			-x none "$static" && "$tmp/empty" && echo works
}

expect "it exports the header's calls, versioned" 0 '^gpupmu_new@@GPUPMU_1$' defines -D "$shared"
expect "Debian's symbols file has each version" 0 '^listed$' versions_are_listed
expect "gpupmu takes its calls from it" 0 ' U gpupmu_scan@GPUPMU_1$' nm -D "$top/build/bin/gpupmu"
expect "gpupmu refuses the library of another release" 1 'GPUPMU_PRIVATE_.* not found' \
	with_another_release
expect "the archive has no other names" 0 '^gpupmu_new$' defines "$static"
expect "its soname is versioned" 0 '^libgpupmu\.so\.1$' dynamic SONAME
expect "it needs only libc" 0 '^libc\.so\.6$' dynamic NEEDED
# NVML and DCMI are started once for a whole process, and one search of /proc serves all GPUs.
# Regions have no context to keep their way to the recorder in.
process_wide='/(nvidia/nvml(_hold)?|ascend/dcmi|users/(held|machine)|lib/region)\.o$'
mapfile -t stateless < <(printf '%s\n' "${objects[@]}" | grep -vE "$process_wide")
expect "it has no writable data but what a process must share" 0 '^0$' \
	writable_bytes "${stateless[@]}"
expect "writable data would be noticed" 0 '^[1-9]' writable_bytes "$static"
expect "it cannot print or exit" 0 '^0$' printers "${objects[@]}"
expect "printing would be noticed" 0 '^[1-9]' printers "$top/build/bin/gpupmu"
expect "the header is C99" 0 works links cc -x c -std=c99
needs c++ "the header is C++" 0 works links c++ -x c++ -std=c++11
read -ra flags <<<"$(pkg-config --cflags --libs gpupmu 2>/dev/null)"
needs pkg-config "pkg-config builds the sample" 1 '^query: .' sample "${flags[@]}"
expect "the sample has under 40 lines" 0 '^[123][0-9] ' wc -l "$top/samples/query.c"
finish
