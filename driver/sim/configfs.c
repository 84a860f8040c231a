// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simulator's configfs directories, and the ready devices. See
 * Documentation/internals/simulator.rst.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/slab.h>

#include "core/log.h"
#include "dir.h"

/* The ready devices; link L of tile T sends 1 + L + 2T million beats a second. */
#define READY_TILES		2
#define READY_LINKS		2
#define READY_RATE		1000000
#define READY_HZ		1000000000

static unsigned int devices;
module_param(devices, uint, 0444);
MODULE_PARM_DESC(devices, "Number of ready devices with traffic, up to 64 (default 0)");

static struct configfs_subsystem sim_subsys;
static struct sim_dir *ready_dirs[GPU_PMU_MAX_DEVICES];

static void dir_release(struct config_item *item)
{
	struct sim_dir *dir = to_dir(item);

	mutex_destroy(&dir->lock);
	kfree(dir);
}

static struct configfs_item_operations dir_item_ops = {
	.release = dir_release,
};

static const struct config_item_type dir_type = {
	.ct_owner	= THIS_MODULE,
	.ct_item_ops	= &dir_item_ops,
	.ct_attrs	= sim_attrs,
};

static struct config_group *make_dir(struct config_group *parent, const char *name)
{
	struct sim_dir *dir = kzalloc(sizeof(*dir), GFP_KERNEL);

	if (!dir)
		return ERR_PTR(-ENOMEM);

	mutex_init(&dir->lock);
	sim_device_init(&dir->sim);
	config_group_init_type_name(&dir->group, name, &dir_type);
	return &dir->group;
}

static struct configfs_group_operations root_group_ops = {
	.make_group = make_dir,
};

static const struct config_item_type root_type = {
	.ct_owner	= THIS_MODULE,
	.ct_group_ops	= &root_group_ops,
};

static int add_ready_device(unsigned int nr)
{
	struct config_group *group;
	struct sim_dir *dir;
	unsigned int i;
	char name[16];
	int err;

	snprintf(name, sizeof(name), "sim%u", nr);
	group = make_dir(NULL, name);
	if (IS_ERR(group))
		return PTR_ERR(group);

	dir = to_dir(&group->cg_item);
	dir->ready = true;
	dir->sim.models[SIM_XGMI] = &sim_vega20;
	dir->sim.models[SIM_OA] = &sim_tgl;
	dir->sim.nr_tiles = READY_TILES;
	ready_dirs[nr] = dir;
	configfs_add_default_group(group, &sim_subsys.su_group);

	err = sim_device_start(&dir->sim, name);
	for (i = 0; !err && i < READY_TILES * READY_LINKS; i++)
		err = sim_device_drive(&dir->sim, SIM_RATE, i / READY_LINKS, i % READY_LINKS,
				       "xgmi_beats_tx", (i + 1) * READY_RATE);
	for (i = 0; !err && i < READY_TILES; i++)
		err = sim_device_drive(&dir->sim, SIM_RATE, i, 0, "oa_clocks", READY_HZ) ?:
		      sim_device_drive(&dir->sim, SIM_RATE, i, 0, "oa_busy_cycles",
				       READY_HZ >> (i + 1));
	return err;
}

static void remove_ready_devices(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ready_dirs) && ready_dirs[i]; i++) {
		if (ready_dirs[i]->sim.dev)
			sim_device_stop(&ready_dirs[i]->sim);
		config_group_put(&ready_dirs[i]->group);
	}
}

static int __init sim_init(void)
{
	unsigned int i;
	int err = 0;

	if (devices > ARRAY_SIZE(ready_dirs))
		return gpu_pmu_refuse(-ERANGE, "devices is at most %zu", ARRAY_SIZE(ready_dirs));

	config_group_init_type_name(&sim_subsys.su_group, KBUILD_MODNAME, &root_type);
	mutex_init(&sim_subsys.su_mutex);

	/* Users get in last, so that a failure finds nothing of theirs to undo. */
	for (i = 0; !err && i < devices; i++)
		err = add_ready_device(i);
	err = err ?: configfs_register_subsystem(&sim_subsys);
	if (err)
		remove_ready_devices();
	return err;
}
module_init(sim_init);

/* Each directory that a user made pins the module, so none is left. */
static void __exit sim_exit(void)
{
	configfs_unregister_subsystem(&sim_subsys);
	remove_ready_devices();
}
module_exit(sim_exit);

MODULE_DESCRIPTION("Simulated GPUs for testing and trying gpu_pmu");
MODULE_LICENSE("GPL");
