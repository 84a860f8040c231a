# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# For "run --system": boot an installed system, on its own kernel, under its own systemd.

# copy_system GUEST: nothing writes to its files, so links to them will do.
copy_system()
{
	cp -al "$system" "$1" 2>/dev/null || { rm -rf "$1" && cp -a "$system" "$1"; }
	cp -L "$system/initrd.img" "$tmp/initramfs"
	image=$system/vmlinuz
	release=$(readlink "$image" | sed 's/.*vmlinuz-//')
}

# make_disk GUEST
make_disk()
{
	mv "$1/run/command" "$1/command"
	install "$top/tools/vm/system-job" "$1"
	cat >"$1/etc/systemd/system/job.service" <<-END
		[Unit]
		Requires=multi-user.target
		After=multi-user.target

		[Service]
		ExecStart=/system-job
		WorkingDirectory=/root
		IgnoreSIGPIPE=no
	END
	PATH=$PATH:/usr/sbin mke2fs -q -t ext4 -d "$1" "$tmp/disk" 4G >/dev/null
	disk=(-drive "file=$tmp/disk,format=raw,if=virtio,cache=unsafe")
	VM_CMDLINE="root=/dev/vda rw systemd.unit=job.service ${VM_CMDLINE:-}"
}
