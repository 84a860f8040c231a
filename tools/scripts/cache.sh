# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Debian's kernel packages, unpacked into a cache and never installed.

cache=${GPU_PMU_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpu_pmu}
cache=$(realpath -m "$cache")

# Package lists of our own need no root, and are never too old to download from.
private_apt()
{
	"$1" -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt" \
		-o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# depends PACKAGE REGEX: those of its dependencies that match, if it exists.
depends()
{
	{ private_apt apt-cache depends "$1" 2>/dev/null || true; } |
		sed -nE "s/^ *Depends: ($2)\$/\\1/p"
}

# The package with the kernel's source, if there is one.
source_package()
{
	if [ -n "$(depends linux-source-6.12 '.*')" ]; then
		echo linux-source-6.12
	else
		depends linux-source 'linux-source-.*'
	fi
}

# unpack PACKAGE...: into the current directory.
unpack()
{
	local deb

	say "downloading $* into $cache"
	private_apt apt-get -qq download "$@"
	for deb in *.deb; do
		dpkg-deb -x "$deb" .
		rm "$deb"
	done
}

# cached NAME COMMAND...: print the path of a cache entry. If there is none,
# COMMAND fills the current directory, given the final path as a last argument.
# It leaves the directory empty if the distribution has no such thing.
cached()
{
	local entry=$cache/$1

	[ -d "$entry" ] || (
		mkdir -p "$cache/apt/lists/partial"
		exec 9>"$cache/lock"
		flock 9
		[ ! -d "$entry" ] || exit 0

		complete=true
		private_apt apt-get -qq --error-on=any update || complete=false
		rm -rf "$entry.new"
		mkdir "$entry.new"
		cd "$entry.new" || exit
		"${@:2}" "$entry"
		# A network failure must not be remembered as a missing package.
		if $complete || [ -n "$(ls -A)" ]; then
			mv "$entry.new" "$entry"
		else
			say "$1 not found, but some package lists failed to download"
		fi
	) >&2
	echo "$entry"
}
