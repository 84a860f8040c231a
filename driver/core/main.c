// SPDX-License-Identifier: GPL-2.0-only
/*
 * One perf PMU for all GPUs.
 *
 * The PMU lives as long as the module and devices come and go beneath it,
 * because most kernels cannot unregister a PMU that has open events.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

#include "core.h"
#include "feed/feed.h"

static int __init gpu_pmu_init(void)
{
	int err;

	gpu_pmu_format_init();
	gpu_pmu_passes_init();
	gpu_pmu_sampling_init();

	err = class_register(&gpu_pmu_class);
	if (err)
		return err;

	/* No event may be opened before its CPU is chosen and watched. */
	err = gpu_pmu_cpu_init();
	if (err)
		goto unregister_class;

	err = perf_pmu_register(&gpu_pmu, GPU_PMU_NAME, -1);
	if (err)
		goto exit_cpu;

	err = gpu_pmu_sets_init();
	if (err)
		goto unregister_pmu;

	err = gpu_pmu_sleep_init();
	if (err)
		goto exit_sets;

	err = gpu_pmu_control_init();
	if (err)
		goto exit_sleep;

	err = gpu_pmu_feed_init();
	if (err)
		goto exit_control;

	return 0;

exit_control:
	gpu_pmu_control_exit();
exit_sleep:
	gpu_pmu_sleep_exit();
exit_sets:
	gpu_pmu_sets_exit();
unregister_pmu:
	perf_pmu_unregister(&gpu_pmu);
exit_cpu:
	gpu_pmu_cpu_exit();
unregister_class:
	class_unregister(&gpu_pmu_class);
	return err;
}
module_init(gpu_pmu_init);

/* Events, feeds and providers all pin the module, so none is left. */
static void __exit gpu_pmu_exit(void)
{
	gpu_pmu_feed_exit();
	gpu_pmu_control_exit();
	gpu_pmu_sleep_exit();
	gpu_pmu_sets_exit();
	gpu_pmu_orphans_exit();
	gpu_pmu_sampling_exit();
	perf_pmu_unregister(&gpu_pmu);
	gpu_pmu_cpu_exit();
	gpu_pmu_news_exit();
	gpu_pmu_nodes_exit();
	class_unregister(&gpu_pmu_class);
	gpu_pmu_catalog_exit();
}
module_exit(gpu_pmu_exit);

MODULE_DESCRIPTION("One perf PMU for all GPUs");
MODULE_LICENSE("GPL");
