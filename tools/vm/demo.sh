#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# What "make demo" runs in the VM: perf stat on two simulated GPUs.

set -e
sim=/sys/kernel/config/gpu_pmu_sim

# show COMMAND...: print a command and its output
show()
{
	echo "# $*"
	"$@" 2>&1
}

modprobe gpu_pmu_sim
for gpu in a b; do
	mkdir $sim/$gpu
	echo vega20 >$sim/$gpu/units
	echo 1 >$sim/$gpu/live
done

cat >transfer <<END
#!/bin/sh
echo "0 0 xgmi_beats_tx $((512 * 1024 * 1024 / 32))" >$sim/a/inject
echo "0 1 xgmi_beats_tx $((256 * 1024 * 1024 / 32))" >$sim/a/inject
echo "0 0 xgmi_beats_tx $((192 * 1024 * 1024 / 32))" >$sim/b/inject
echo "0 1 xgmi_beats_tx $((64 * 1024 * 1024 / 32))" >$sim/b/inject
END
chmod +x transfer

cat <<END
Linux $(uname -r), $(perf --version), and two simulated GPUs (not hardware).

./transfer sends 1 GiB over XGMI, which is 33554432 beats of 32 bytes:
512 and 256 MiB on the links of dev0, and 192 and 64 MiB on those of dev1.

END

show perf stat -e gpu/xgmi_beats_tx/ -- ./transfer
show perf stat -e gpu/xgmi_beats_tx,dev0,link0/ -e gpu/xgmi_beats_tx,dev0,link1/ \
	-e gpu/xgmi_beats_tx,dev1,link0/ -e gpu/xgmi_beats_tx,dev1,link1/ -- ./transfer
