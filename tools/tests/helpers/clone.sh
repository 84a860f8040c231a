# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# For the tests that start as a new user does, from a clone.

# Makes $tmp/origin, a repository of the working tree as it is now, committed or not.
make_origin()
{
	local git=(git -C "$tmp/origin" -c user.name=test -c user.email=)

	git -C "$top" rev-parse 2>/dev/null || return
	git init -q "$tmp/origin"
	git -C "$top" ls-files -z --cached --others --exclude-standard |
		tar -C "$top" --null --ignore-failed-read -T - -c |
		tar -C "$tmp/origin" -x --no-same-owner
	"${git[@]}" add -A && "${git[@]}" commit -q --no-gpg-sign --no-verify -m test
}

# make_in_clone TARGET: in $tmp/clone, without root. Only build/ may be new, there or at home.
make_in_clone()
{
	# Where cc is ccache, its files at home would pass for ours.
	local as_user=(env -i "PATH=$PATH" "HOME=$tmp/home" CCACHE_DISABLE=1) litter

	rm -rf "$tmp/clone"
	mkdir -p "$tmp/home"
	git clone -q "file://$tmp/origin" "$tmp/clone" || return
	if [ $EUID = 0 ]; then
		chmod a+x "$tmp"
		chown -R nobody "$tmp/clone" "$tmp/home"
		as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups
			 "${as_user[@]}")
	fi
	"${as_user[@]}" make -C "$tmp/clone" "$1" || return

	litter=$("${as_user[@]}" git -C "$tmp/clone" status --short --ignored; ls -A "$tmp/home")
	echo "$litter"
	[ "$litter" = '!! build/' ] && echo "no litter"
}
