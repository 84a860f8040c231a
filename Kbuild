# SPDX-License-Identifier: GPL-2.0-only

include $(src)/driver/compat/Kbuild.include

# The macro is what Kconfig would define, in a kernel's own tree.
ccflags-y += -I$(src)/include -DCONFIG_GPU_PMU_MODULE=1

obj-m += gpu_pmu.o
gpu_pmu-y := driver/core/main.o
gpu_pmu-y += $(addprefix driver/core/perf/, batch.o command.o event.o format.o hotplug.o ioctl.o \
	       level.o pmu.o read.o sample.o select.o task_event.o task_pmu.o wait.o)
gpu_pmu-y += $(addprefix driver/core/task/, credit.o job.o member.o pending.o quota.o sample.o \
	       usage.o)
gpu_pmu-y += $(addprefix driver/core/device/, alias.o attribute.o catalog.o device.o fed_unit.o \
	       file.o metric_set.o sysfs.o unit.o)
gpu_pmu-y += $(addprefix driver/core/count/, channel.o claim.o counter.o deferred.o follow.o \
	       level.o log.o poll.o pool.o presence.o push.o request.o selection.o stream.o table.o \
	       unavailable.o unit_enable.o)
gpu_pmu-y += driver/compat/perf_pin.o driver/compat/perf_sample.o driver/compat/perf_task.o
gpu_pmu-y += driver/feed/feed.o driver/feed/reports.o driver/feed/unit.o
# Kernels for clouds have no regmap, and so no driver that could use the units.
gpu_pmu-$(CONFIG_REGMAP) += $(addprefix driver/units/, aicore.o oa.o oa_set.o oa_stream.o regs.o \
			      xgmi.o)

obj-$(and $(CONFIG_REGMAP),$(CONFIG_CONFIGFS_FS),m) += gpu_pmu_sim.o
gpu_pmu_sim-y := $(addprefix driver/sim/, attrs.o bus.o configfs.o davinci.o device.o df.o oag.o \
		   sensors.o signal.o)

# Only for the selftests and the benchmarks.
obj-$(GPU_PMU_TEST) += gpu_pmu_floors.o gpu_pmu_lookalike.o gpu_pmu_nodes.o gpu_pmu_test.o
gpu_pmu_floors-y := tools/selftests/modules/floors.o
gpu_pmu_lookalike-y := tools/selftests/modules/lookalike.o
gpu_pmu_nodes-y := tools/selftests/modules/nodes.o
gpu_pmu_test-y := tools/selftests/modules/provider.o
ifdef CONFIG_DRM
obj-$(GPU_PMU_TEST) += gpu_pmu_drm.o
gpu_pmu_xe := $(call gpu_pmu_probe,HAVE_XE,DRM_XE_OBSERVATION,uapi/drm/xe_drm.h)
CFLAGS_tools/selftests/modules/drm/device.o := $(gpu_pmu_xe)
gpu_pmu_drm-y := $(addprefix tools/selftests/modules/drm/, chips.o clients.o configs.o controls.o \
		   device.o hardware.o i915.o stream.o $(if $(gpu_pmu_xe),xe.o xe_query.o))
endif
ifeq ($(CONFIG_KASAN),y)
obj-$(GPU_PMU_TEST) += gpu_pmu_bugs.o
gpu_pmu_bugs-y := tools/selftests/modules/bugs.o
endif

# It has an effect only on a kernel with gcov.
GCOV_PROFILE := $(if $(GPU_PMU_TEST),y)

# The KUnit suites, which need kunit_vm_mmap() of Linux 6.10.
ifneq ($(and $(GPU_PMU_TEST),$(CONFIG_KUNIT),$(call gpu_pmu_probe,y,kunit_vm_mmap,kunit/test.h)),)
gpu_pmu-y += driver/tests/exports.o
obj-m += gpu_pmu_kunit.o
gpu_pmu_kunit-y := $(addprefix driver/tests/, aicore_test.o allocator_test.o batch_test.o \
		     oa_set_test.o oa_test.o rig.o set_test.o wrap_test.o xgmi_test.o)
endif
