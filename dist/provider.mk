# SPDX-License-Identifier: GPL-2.0-only
#
# Include this from the Kbuild file of a driver that uses <linux/gpu_pmu.h>.
# Where gpu_pmu is not built for the kernel, the driver gets the header's stubs.

gpu_pmu_kit := $(dir $(lastword $(MAKEFILE_LIST)))

GPU_PMU_SYMVERS ?= $(firstword $(wildcard \
	/var/lib/dkms/gpu_pmu/kernel-$(KERNELRELEASE)-$(shell uname -m)/module/Module.symvers \
	/lib/modules/$(KERNELRELEASE)/updates/gpu_pmu/Module.symvers))

ccflags-y += -I$(gpu_pmu_kit)include

ifneq ($(GPU_PMU_SYMVERS),)
ccflags-y += -DCONFIG_GPU_PMU_MODULE=1
KBUILD_EXTRA_SYMBOLS += $(GPU_PMU_SYMVERS)
else ifneq ($(need-modorder),)
$(info gpu_pmu is not installed for Linux $(KERNELRELEASE): building with its stubs)
endif
