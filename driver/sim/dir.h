/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_SIM_DIR_H
#define _GPU_PMU_SIM_DIR_H

#include <linux/configfs.h>
#include <linux/mutex.h>

#include "sim.h"

/**
 * struct sim_dir - a device's directory
 * @group: the directory
 * @lock: guards @sim, since configfs serialises only the users of one open file
 * @sim: the device
 * @ready: the module made it, so rmdir cannot remove it
 */
struct sim_dir {
	struct config_group group;
	struct mutex lock; /* see above */
	struct sim_device sim;
	bool ready;
};

static inline struct sim_dir *to_dir(struct config_item *item)
{
	return container_of(to_config_group(item), struct sim_dir, group);
}

extern struct configfs_attribute *sim_attrs[];

#endif
