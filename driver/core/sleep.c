// SPDX-License-Identifier: GPL-2.0-only
/*
 * System sleep, for pushed units. A GPU's driver sees to its read units.
 *
 * A daemon is frozen with no warning. Its sources may restart meanwhile, and it
 * can take that for a wrap. So no amount that spans a sleep is believed.
 */
#include <linux/notifier.h>
#include <linux/suspend.h>

#include "core.h"

bool gpu_pmu_sleeping;

static void set_sleeping(bool sleeping)
{
	unsigned long flags;
	unsigned int i;

	mutex_lock(&gpu_pmu_mutex);
	gpu_pmu_sleeping = sleeping;
	for (i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		if (!gpu_pmu_nodes[i])
			continue;

		flags = gpu_pmu_lock();
		if (sleeping)
			gpu_pmu_push_suspend(gpu_pmu_nodes[i]);
		else
			gpu_pmu_push_resume(gpu_pmu_nodes[i]);
		gpu_pmu_unlock(flags);
	}
	mutex_unlock(&gpu_pmu_mutex);
}

static int sleep_notify(struct notifier_block *block, unsigned long action, void *unused)
{
	switch (action) {
	case PM_SUSPEND_PREPARE:
	case PM_HIBERNATION_PREPARE:
		set_sleeping(true);
		return NOTIFY_OK;
	case PM_POST_SUSPEND:
	case PM_POST_HIBERNATION:
		set_sleeping(false);
		return NOTIFY_OK;
	default:
		return NOTIFY_DONE;
	}
}

static struct notifier_block sleep_notifier = {
	.notifier_call = sleep_notify,
};

int gpu_pmu_sleep_init(void)
{
	return register_pm_notifier(&sleep_notifier);
}

void gpu_pmu_sleep_exit(void)
{
	unregister_pm_notifier(&sleep_notifier);
}
