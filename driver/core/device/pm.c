// SPDX-License-Identifier: GPL-2.0-only
/*
 * System sleep, for pushed units. A GPU's driver reports the sleep of its register units itself.
 */
#include <linux/suspend.h>

#include "device.h"

static int pm_notify(struct notifier_block *block, unsigned long action, void *unused)
{
	switch (action) {
	case PM_SUSPEND_PREPARE:
	case PM_HIBERNATION_PREPARE:
		gpu_pmu_set_sleeping(true);
		return NOTIFY_OK;
	case PM_POST_SUSPEND:
	case PM_POST_HIBERNATION:
		gpu_pmu_set_sleeping(false);
		return NOTIFY_OK;
	default:
		return NOTIFY_DONE;
	}
}

struct notifier_block gpu_pmu_pm_notifier = {
	.notifier_call = pm_notify,
};
