#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: clean_install.sh [WAY...]
#
# "make test-install": install on a clean Debian system, boot it, upgrade, and remove again.
# Compiling is done in a chroot, as emulation is slow.

# shellcheck disable=SC2016
. "$(dirname "$0")/../helpers/ktap.sh"
. "$top/tools/vm/debian.sh"
. "$helpers/clone.sh"

root=$tmp/root
ways=(deb make plain rpm upgrade)
[ $# = 0 ] || ways=("$@")
guest_cases=(boot_loads_only_the_module udev_starts_the_daemon_confined
	     the_daemon_counts_oa only_the_nodes_it_needs_open
	     the_daemon_feeds_and_follows_hotplug python_measures perf_counts_injected_beats
	     the_sample_provider_counts the_exporter_serves_once_enabled
	     an_upgrade_restarts_only_the_daemon a_removal_stops_and_unloads
	     an_install_needs_no_reboot a_removal_leaves_a_module_in_use)
# The guest boots with release 1.0.0, which is this commit, and upgrades.
old_release=af2a8c2
upgrade_cases=(boot_loads_only_the_module the_daemon_feeds_and_follows_hotplug
	       perf_starts_on_the_old_release an_upgrade_restarts_only_the_daemon
	       perf_goes_on_through_the_upgrade the_new_tools_count_on_the_old_module
	       a_reload_brings_the_new_module python_measures a_removal_stops_and_unloads)
deb_way=(/usr 'dpkg -i *.deb'
	 'dpkg --purge gpu-pmu-dkms gpupmu python3-gpupmu libgpupmu-dev libgpupmu1')

skip_all()
{
	echo "1..0 # SKIP $1"
	exit 4
}

# inside SCRIPT: in /root, where uname names the system's kernel and not the host's.
inside()
{
	in_root "$root" sh -ec "cd /root; . ./way.sh; export PATH=/root/bin:\$PATH $environment; $1"
}

prepare_root()
{
	cp -a "$pristine" "$root"
	release=$(ls "$root/lib/modules")
	mkdir "$root/root/bin"
	printf '#!/bin/sh\n[ "$1" = -r ] && echo %s || exec /bin/uname "$@"\n' "$release" \
		>"$root/root/bin/uname"
	chmod +x "$root/root/bin/uname"
	cp -a "$tmp/origin" "$root/root"
	cp "$top/tools/selftests/helpers/lib.sh" "$top/tools/tests/system/installed.sh" "$root/root"
}

build_standins()
{
	inside "git clone -q file:///root/origin standins
		make -C /lib/modules/$release/build M=/root/standins -j$(nproc) GPU_PMU_TEST=m \
			gpu_pmu_drm.ko gpu_pmu_nodes.ko"
}

# DKMS makes a key at its first use, and keeps it for all modules.
files()
{
	(cd "$root" && find . -path ./root -prune -o ! -path './var/lib/dkms/mok.*' -print | sort)
}

nothing_is_left()
{
	rm -f "$root/etc/dkms/gpu_pmu.conf"
	inside 'remove_it; rm -rf clone' || return
	files | diff "$tmp/before" - && ! grep -r gpu_pmu "$root/lib/modules/$release"/modules.* &&
		echo "nothing is left"
}

build_sample()
{
	inside "rm -rf provider; cp -r origin/samples/provider .
		make -C /lib/modules/$release/build M=/root/provider
		modinfo provider/gpu_pmu_sample.ko"
}

build_program()
{
	inside 'cc -o query origin/samples/query.c $(pkg-config --cflags --libs gpupmu)
		ldd query'
}

import_package()
{
	inside 'python -c "import gpupmu; print(gpupmu.__file__)"'
}

# From here on DKMS does all that it does but compile: it gets copies of what it has built.
spare_the_compiler()
{
	[ -d "$root/root/built" ] ||
		inside "mkdir built; cp /var/lib/dkms/gpu_pmu/kernel-*/module/* built"
	printf '%s\n' "MAKE[0]='cp /root/built/* .'" CLEAN=true >"$root/etc/dkms/gpu_pmu.conf"
}

boot()
{
	"$top/tools/vm/run" --system "$root" --timeout 1800 -- \
		env GPU_PMU_SLOWNESS=$((4 * ${GPU_PMU_SLOWNESS:-1})) \
		sh installed.sh "$@" | tee "$tmp/guest"
}

# try_in_guest CASE...
try_in_guest()
{
	local name

	expect "$way: the system boots, and its kernel reports no fault" 0 . boot "$@"
	for name; do
		expect "$way: ${name//_/ }" 0 "^$name: passed\$" grep "^$name: " "$tmp/guest"
	done
}

# choose_way PREFIX INSTALL REMOVE: for the chroot and for the guest
choose_way()
{
	cat >"$root/root/way.sh" <<-END
		export PATH=$1/bin:\$PATH
		python() { $python_environment python3 "\$@"; }
		install_it() { $2; }
		remove_it() { $3; }
	END
}

# try PREFIX INSTALL REMOVE: installs, and has the guest look.
try()
{
	choose_way "$@"
	[ -d "$root/root/standins" ] ||
		expect "the stand-in drivers build" 0 'gpu_pmu_drm.ko' build_standins
	files >"$tmp/before"
	expect "$way: it installs two modules" 0 '^gpu_pmu.ko gpu_pmu_sim.ko$' inside \
		"install_it; find /lib/modules/ -name 'gpu_pmu*.ko' -printf '%f\n' | sort | xargs"
	expect "$way: the sample provider builds with the kit" 0 '^depends: *gpu_pmu$' build_sample
	expect "$way: a program builds with the library" 0 'libgpupmu.so.1 => /' build_program
	expect "$way: Python imports the package" 0 "^$1/lib/.*/gpupmu/__init__.py\$" import_package

	[ "$way" = plain ] || spare_the_compiler
	try_in_guest "${guest_cases[@]}"
}

build_debs()
{
	expect "deb: they build from a clone, without root" 0 '^no litter$' make_in_clone deb
	expect "deb: lintian finds no error and no warning" 0 '^clean$' \
		sh -c 'lintian --allow-root --fail-on error,warning "$@" && echo clean' sh \
		"$tmp"/clone/build/deb/*.deb
	expect "deb: the command needs the library of its own release" 0 'libgpupmu1 \(= ' \
		dpkg-deb --field "$tmp"/clone/build/deb/gpupmu_*.deb Depends
	cp "$tmp"/clone/build/deb/*.deb "$root/root"
}

try_deb()
{
	build_debs
	try "${deb_way[@]}"
}

build_old_debs()
{
	mkdir -p "$tmp/old" "$root/root/old"
	git -C "$top" archive "$old_release" | tar -C "$tmp/old" -x &&
		env -i "PATH=$PATH" make -C "$tmp/old" deb &&
		cp "$tmp"/old/build/deb/*.deb "$root/root/old"
}

try_upgrade()
{
	compgen -G "$root/root/*.deb" >/dev/null || build_debs
	choose_way "${deb_way[@]}"
	files >"$tmp/before"
	if [ ! -d "$root/root/built" ]; then
		expect "upgrade: the new modules compile" 0 . inside install_it
		spare_the_compiler
		expect "upgrade: they are removed again" 0 '^nothing is left$' nothing_is_left
	fi

	expect "upgrade: the packages of 1.0.0 build" 0 'gpupmu_1\.0\.0_' build_old_debs
	expect "upgrade: they install" 0 '^gpu_pmu/1\.0\.0, .*: installed' inside \
		'dpkg -i old/*.deb; dkms status'
	spare_the_compiler
	try_in_guest "${upgrade_cases[@]}"
	expect "upgrade: DKMS has only the new version" 0 \
		"^gpu_pmu/$(cat "$top/VERSION"), $release, [^ ]*: installed\$" inside \
		'install_it; echo $(dkms status)'
}

# Only the scriptlets and the files are tried: this is no system of RPMs.
try_rpm()
{
	expect "rpm: they build from a clone, without root" 0 '^no litter$' make_in_clone rpm
	cp "$tmp"/clone/build/rpm/*.rpm "$root/root"
	mkdir -p "$root/usr/lib64/pkgconfig" "$root/usr/share/licenses"
	echo /usr/lib64 >"$root/etc/ld.so.conf.d/lib64.conf"
	environment='PKG_CONFIG_PATH=/usr/lib64/pkgconfig'
	try /usr 'rpm -U --force-debian --nodeps --replacepkgs *.rpm' \
		'rpm -e --force-debian --nodeps gpu-pmu-dkms gpupmu python3-gpupmu \
			libgpupmu-devel libgpupmu'
}

# from_clone PREFIX [MAKE_ARGUMENT...]
from_clone()
{
	try "$1" "[ -d clone ] || git clone -q file:///root/origin clone
		make -C clone -j$(nproc) install ${*:2}" "make -C clone uninstall ${*:2}"
}

try_make()
{
	from_clone /usr/local
	expect "make: DKMS has only the new version after an upgrade" 0 \
		"^gpu_pmu/99.0, $release, [^ ]*: installed gpu_pmu-99.0\$" inside \
		'echo 99.0 >clone/VERSION; make -C clone --old-file=build/obj/command install
		echo $(dkms status; ls /usr/src | grep gpu)'
}

# No DKMS, and a prefix that nothing searches.
try_plain()
{
	environment='GPU_PMU_KIT=/opt/g/share/gpu_pmu PKG_CONFIG_PATH=/opt/g/lib/pkgconfig'
	environment+=' LD_LIBRARY_PATH=/opt/g/lib'
	python_environment='PYTHONPATH=/opt/g/lib/python3/site-packages LD_LIBRARY_PATH=/opt/g/lib'
	from_clone /opt/g PREFIX=/opt/g DKMS=no
	expect "plain: another kernel keeps its modules" 0 '^kept$' inside \
		'other=/lib/modules/0.1/updates/gpu_pmu/gpu_pmu.ko list=/opt/g/share/gpu_pmu/manifest
		install -D /dev/null $other; echo $other | sort -o $list $list -
		install_it; rm $other; rm -r /lib/modules/0.1; echo kept'
}

[ $EUID = 0 ] || skip_all "needs root, for debootstrap and chroot"
grep -qx ID=debian /etc/os-release || skip_all "needs Debian"
confined true || skip_all "needs namespaces, to keep the chroot apart"
"$scripts/install-deps" deb rpm packages
for program in debootstrap git lintian mke2fs; do
	PATH=$PATH:/usr/sbin command -v $program >/dev/null || skip_all "needs $program"
done
make_origin || skip_all "needs a git checkout"
pristine=$(debian_root)
[ -e "$pristine/vmlinuz" ] || skip_all "apt knows no mirror of Debian $debian_suite"

prepare_root
for way in "${ways[@]}"; do
	if [ "$way" = upgrade ] && ! git -C "$top" cat-file -e $old_release 2>/dev/null; then
		echo "ok $((++cases)) upgrade # SKIP needs the history back to 1.0.0"
		continue
	fi
	environment='' python_environment=''
	"try_$way"
	expect "$way: removal leaves nothing" 0 '^nothing is left$' nothing_is_left
done
finish
