// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the KUnit suites call. This is linked into gpu_pmu only when they are built.
 */
#include <linux/export.h>

#include "core/perf/perf.h"
#include "units/regs.h"

/* Apart from their definitions, so that the driver's own files know of no test. */
#define FOR_KUNIT EXPORT_SYMBOL_GPL

EXPORT_PER_CPU_SYMBOL_GPL(gpu_pmu_budget);
EXPORT_PER_CPU_SYMBOL_GPL(gpu_pmu_locking);
FOR_KUNIT(gpu_pmu_count_lock);
FOR_KUNIT(gpu_pmu_counter_acquire);
FOR_KUNIT(gpu_pmu_counter_get);
FOR_KUNIT(gpu_pmu_counter_latch);
FOR_KUNIT(gpu_pmu_counter_put);
FOR_KUNIT(gpu_pmu_counter_release);
FOR_KUNIT(gpu_pmu_counters_sweep);
FOR_KUNIT(gpu_pmu_device_signal);
FOR_KUNIT(gpu_pmu_latch_serial);
FOR_KUNIT(gpu_pmu_mutex);
FOR_KUNIT(gpu_pmu_pools_room);
FOR_KUNIT(gpu_pmu_reader_init);
FOR_KUNIT(gpu_pmu_reread_wide);
FOR_KUNIT(gpu_pmu_set_find);
FOR_KUNIT(gpu_pmu_set_load);
FOR_KUNIT(gpu_pmu_set_remove);
FOR_KUNIT(gpu_pmu_streams_drain);
FOR_KUNIT(gpu_pmu_streams_flush);
