# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# Turns a value of KERNEL into the files to build against and to boot.

. "$scripts/cache.sh"

# Oldest first. The default is the last one that the distribution has.
test_kernels=(6.1 6.12)
# Those of "make test-all", the slowest first.
all_kernels=(debug 6.12-rt "${test_kernels[@]}")

# The package for series $2, such as 6.12 or 6.12-rt, behind the meta-package of kind $1.
series_package()
{
	local meta flavour version=${2%-rt}

	flavour=${2#"$version"}-$(dpkg --print-architecture)
	for meta in "linux-$1-$version$flavour" "linux-$1$flavour"; do
		depends "$meta" "linux-$1-${version//./\\.}\\..*"
	done | sed -n 1p
}

unpack_kernel()
{
	local series=$1 final=$2 image headers support

	image=$(series_package image "$series")
	headers=$(series_package headers "$series")
	[[ $image && $headers ]] || return 0
	mapfile -t support < <(depends "$headers" 'linux-(headers|kbuild)-.*')
	unpack "$image" "$headers" "${support[@]}"

	[ -d lib/modules ] || ln -s usr/lib lib
	ln -s "usr/src/$headers" build
	sed -i "s|/usr/src/|$final/usr/src/|" build/Makefile
	# With it, Kbuild would need pahole to make BTF for our modules.
	rm -f build/vmlinux
}

debug_configs=("$top/tools/selftests/config" "$top/tools/vm/debug.config")

# Lays the debug kernel out as unpack_kernel does, and keeps none of its source.
build_debug_kernel()
{
	local package release make=(make -s -C source -j"$(nproc)")

	package=$(source_package)
	[ -n "$package" ] || return 0
	"$scripts/install-deps" kernel
	unpack "$package"
	mkdir source boot
	tar -xf "usr/src/$package".tar.* --strip-components=1 -C source

	say "building the debug kernel, once; this takes about 20 CPU minutes"
	"${make[@]}" tinyconfig >/dev/null
	cat "${debug_configs[@]}" >>source/.config
	"${make[@]}" olddefconfig 2>/dev/null
	! grep '^CONFIG_' "${debug_configs[-1]}" | grep -vxFf source/.config ||
		die "the debug kernel cannot have the options above"
	"${make[@]}" all

	release=$(kernel_release source)
	cp "source/$("${make[@]}" image_name)" "boot/vmlinuz-$release"
	cp source/.config "boot/config-$release"
	"${make[@]}" run-command KBUILD_RUN_COMMAND="scripts/package/install-extmod-build $PWD/build"
	rm -r source usr
}

kernel_release()
{
	local header=$1/include/generated/utsrelease.h

	[ -f "$header" ] || die "$1 holds neither kernel headers nor a built kernel"
	cut -d '"' -f 2 "$header"
}

# Sets root to where a Debian series or "debug" is kept, or to nothing if there is none.
find_series()
{
	root=
	command -v apt-get >/dev/null || return 0
	if [ "$1" = debug ]; then
		# Named after its options, so that a change to them builds it anew.
		root=$(grep -h CONFIG_ "${debug_configs[@]}" | sort | cksum | cut -d ' ' -f 1)
		root=$(cached "linux-debug-$root-$(uname -m)" build_debug_kernel)
	else
		root=$(cached "linux-$1-$(uname -m)" unpack_kernel "$1")
	fi
	[ -d "$root/build" ] || root=
}

# find_kernel [SERIES | debug | BUILD_TREE | INSTALLED_RELEASE]
# Sets kdir, release, image, and moddir, where the kernel's own modules are.
find_kernel()
{
	local name=${1:-} root='' i

	if [ -z "$name" ]; then
		for ((i = ${#test_kernels[@]} - 1; i >= 0; i--)); do
			[ -n "$root" ] || find_series "${test_kernels[i]}"
		done
		[ -n "$root" ] || die "this distribution has no test kernel:" \
			"set KERNEL to a build tree or an installed release"
		kdir=$root/build
	elif [[ $name =~ ^([0-9]+\.[0-9]+(-rt)?|debug)$ ]]; then
		find_series "$name"
		[ -n "$root" ] || die "this distribution has no Linux $name"
		kdir=$root/build
	elif [ -d "$name" ]; then
		kdir=$(realpath "$name")
		release=$(kernel_release "$kdir")
		moddir=$kdir
		case $(uname -m) in
		aarch64) image=$kdir/arch/arm64/boot/Image ;;
		*) image=$kdir/arch/x86/boot/bzImage ;;
		esac
		return
	elif [ -d "/lib/modules/$name" ]; then
		kdir=/lib/modules/$name/build
	else
		die "$name is not a kernel series, a build tree or an installed release"
	fi
	release=$(kernel_release "$kdir")
	image=$root/boot/vmlinuz-$release
	moddir=$root/lib/modules/$release/kernel
}

# Sets kernels to what KERNEL names, or else to the test kernels that the
# distribution has, and missing_kernels to the others.
select_kernels()
{
	local series root

	read -ra kernels <<<"${KERNEL:-}"
	missing_kernels=()
	[ ${#kernels[@]} -eq 0 ] || return 0
	for series in "${test_kernels[@]}"; do
		find_series "$series"
		if [ -n "$root" ]; then
			kernels+=("$series")
		else
			missing_kernels+=("$series")
		fi
	done
	[ ${#kernels[@]} -gt 0 ] || die "this distribution has no test kernel:" \
		"set KERNEL to a build tree or an installed release"
}
