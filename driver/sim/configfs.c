// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simulator's configfs interface. See Documentation/simulator.rst.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/configfs.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "core/log.h"
#include "sim.h"

#define ALL_TILES		GENMASK(GPU_PMU_MAX_TILES - 1, 0)
#define SPACES			" \t\r\n"

/* The ready devices; link L of tile T sends 1 + L + 2T million beats a second. */
#define READY_TILES		2
#define READY_LINKS		2
#define READY_RATE		1000000
#define READY_HZ		1000000000

static unsigned int devices;
module_param(devices, uint, 0444);
MODULE_PARM_DESC(devices, "Number of ready devices with traffic, up to 64 (default 0)");

static const struct sim_model * const models[] = {
	&sim_vega20, &sim_arcturus, &sim_tgl, &sim_dg2, &sim_910b, &sim_950
};

static const char * const state_names[] = {
	[GPU_PMU_RUNNING] = "running",
	[GPU_PMU_SUSPENDED] = "suspended",
	[GPU_PMU_RESETTING] = "resetting",
};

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

static struct configfs_subsystem sim_subsys;
static struct sim_dir *ready_dirs[GPU_PMU_MAX_DEVICES];

static struct sim_dir *to_dir(struct config_item *item)
{
	return container_of(to_config_group(item), struct sim_dir, group);
}

enum need { ANY, LIVE, NOT_LIVE };

static int check_need(struct config_item *item, enum need need)
{
	bool live = to_dir(item)->sim.dev;

	if (need == LIVE && !live)
		return gpu_pmu_refuse(-ENODEV, "%s is not live", config_item_name(item));
	if (need == NOT_LIVE && live)
		return gpu_pmu_refuse(-EBUSY, "%s is live, so its settings are fixed",
				      config_item_name(item));
	return 0;
}

static int locked_show(struct config_item *item, char *page, enum need need,
		       int (*show)(struct sim_device *sim, char *page))
{
	struct sim_dir *dir = to_dir(item);
	int ret;

	mutex_lock(&dir->lock);
	ret = check_need(item, need) ?: show(&dir->sim, page);
	mutex_unlock(&dir->lock);

	return ret;
}

static int locked_store(struct config_item *item, const char *page, enum need need,
			int (*store)(struct sim_device *sim, char *text))
{
	struct sim_dir *dir = to_dir(item);
	char *text = kstrdup(page, GFP_KERNEL);
	int err;

	if (!text)
		return -ENOMEM;

	mutex_lock(&dir->lock);
	err = check_need(item, need) ?: store(&dir->sim, strim(text));
	mutex_unlock(&dir->lock);

	kfree(text);
	return err;
}

/* configfs does not tell a callback which file it serves, so each needs its own. */
#define SIM_SHOW(name, need)								\
static ssize_t sim_##name##_show(struct config_item *item, char *page)			\
{											\
	return locked_show(item, page, need, show_##name);				\
}

#define SIM_STORE(name, need)								\
static ssize_t sim_##name##_store(struct config_item *item, const char *page, size_t len) \
{											\
	return locked_store(item, page, need, store_##name) ?: len;			\
}

/* Returns the next word of @text, or "" at its end. */
static const char *next_word(char **text)
{
	if (!*text)
		return "";

	*text += strspn(*text, SPACES);
	return strsep(text, SPACES);
}

static int parse_number(const char *word, const char *what, u64 min, u64 max, u64 *value)
{
	/* Not base 0, where a leading zero would quietly mean octal. */
	int err = kstrtou64(word, strncasecmp(word, "0x", 2) ? 10 : 16, value);

	if (!err && (*value < min || *value > max))
		err = -ERANGE;
	if (err)
		return gpu_pmu_refuse(err, "%s must be a number from %llu to %llu", what, min, max);
	return 0;
}

static int show_units(struct sim_device *sim, char *page)
{
	int len = sim_device_units(sim, page, SZ_4K - 1);

	page[len] = '\n';
	return len + 1;
}

static int store_units(struct sim_device *sim, char *text)
{
	const struct sim_model *chosen[SIM_NR_FAMILIES] = {}, **slot;
	const char *word = next_word(&text);
	unsigned int i;

	do {
		for (i = 0; i < ARRAY_SIZE(models); i++)
			if (!strcmp(word, models[i]->name))
				break;
		if (i == ARRAY_SIZE(models))
			return gpu_pmu_refuse(-EINVAL, "\"%.16s\" is not one of: %s", word,
					      "vega20 arcturus tgl dg2 910b 950");

		slot = &chosen[models[i]->family];
		if (*slot && *slot != models[i])
			return gpu_pmu_refuse(-EINVAL, "%s and %s are the same unit", (*slot)->name,
					      word);
		*slot = models[i];
		word = next_word(&text);
	} while (*word);

	memcpy(sim->models, chosen, sizeof(chosen));
	return 0;
}

static int show_tiles(struct sim_device *sim, char *page)
{
	return sprintf(page, "%u\n", sim->nr_tiles);
}

static int store_tiles(struct sim_device *sim, char *text)
{
	u64 tiles;
	int err = parse_number(text, "tiles", 1, GPU_PMU_MAX_TILES, &tiles);

	if (!err)
		sim->nr_tiles = tiles;
	return err;
}

static int show_cores(struct sim_device *sim, char *page)
{
	return sprintf(page, "0x%x\n", sim->cores);
}

static int store_cores(struct sim_device *sim, char *text)
{
	u64 cores;
	int err = parse_number(text, "cores", 0, U32_MAX, &cores);

	if (!err)
		sim->cores = cores;
	return err;
}

static int show_live(struct sim_device *sim, char *page)
{
	return sprintf(page, "%d\n", !!sim->dev);
}

/* A live device is pinned against rmdir. configfs's locks are taken outside ours. */
static ssize_t sim_live_store(struct config_item *item, const char *page, size_t len)
{
	struct sim_dir *dir = to_dir(item);
	bool live, changed;
	int err;

	if (kstrtobool(page, &live))
		return gpu_pmu_refuse(-EINVAL, "live must be 0 or 1");

	err = live && !dir->ready ? configfs_depend_item_unlocked(&sim_subsys, item) : 0;
	if (err)
		return err;

	mutex_lock(&dir->lock);
	changed = live != !!dir->sim.dev;
	if (changed && live)
		err = sim_device_start(&dir->sim, config_item_name(item));
	else if (changed)
		sim_device_stop(&dir->sim);
	mutex_unlock(&dir->lock);

	if (!dir->ready && (live ? err || !changed : changed))
		configfs_undepend_item(item);
	return err ?: len;
}

static int show_index(struct sim_device *sim, char *page)
{
	return sprintf(page, "%u\n", gpu_pmu_device_index(sim->dev));
}

static int store_drive(struct sim_device *sim, enum sim_drive how, char *text)
{
	u64 tile, instance, count;
	const char *signal;
	int err;

	err = parse_number(next_word(&text), "the tile", 0, sim->nr_tiles - 1, &tile) ?:
	      parse_number(next_word(&text), "the instance", 0, GPU_PMU_MAX_INSTANCES - 1,
			   &instance);
	signal = next_word(&text);
	err = err ?: parse_number(next_word(&text), "the count", 0, SIM_MAX_COUNT, &count);
	if (err)
		return err;
	if (*next_word(&text))
		return gpu_pmu_refuse(-EINVAL, "expected only: tile instance signal count");

	return sim_device_drive(sim, how, tile, instance, signal, count);
}

static int store_inject(struct sim_device *sim, char *text)
{
	return store_drive(sim, SIM_INJECT, text);
}

static int store_inject_mid_read(struct sim_device *sim, char *text)
{
	return store_drive(sim, SIM_INJECT_MID_READ, text);
}

static int store_rate(struct sim_device *sim, char *text)
{
	return store_drive(sim, SIM_RATE, text);
}

static int show_state(struct sim_device *sim, char *page)
{
	return sprintf(page, "%s\n", state_names[sim->state]);
}

static int store_state(struct sim_device *sim, char *text)
{
	int state = match_string(state_names, ARRAY_SIZE(state_names), text);

	if (state < 0)
		return gpu_pmu_refuse(-EINVAL, "state must be running, suspended or resetting");

	sim_device_set_state(sim, state);
	return 0;
}

static int store_reset(struct sim_device *sim, char *text)
{
	if (strcmp(text, "1"))
		return gpu_pmu_refuse(-EINVAL, "reset takes only 1");

	sim_device_reset(sim);
	return 0;
}

static int show_registers(struct sim_device *sim, char *page)
{
	/* configfs gives 4 KiB whatever the page size; 16 tiles need under 3. */
	return sim_device_dump(sim, page, SZ_4K);
}

static int show_writes(struct sim_device *sim, char *page)
{
	return sim_device_trace(sim, page, SZ_4K);
}

static int show_reports(struct sim_device *sim, char *page)
{
	return sprintf(page, "%llu\n", READ_ONCE(sim->reports));
}

static int show_accesses(struct sim_device *sim, char *page)
{
	return sprintf(page, "%llu\n", READ_ONCE(sim->accesses));
}

static int store_fault(struct sim_device *sim, enum sim_fault fault, char *text)
{
	static const u64 max[SIM_NR_FAULTS] = {
		[SIM_FAIL_ARM] = ALL_TILES, [SIM_ALL_ONES] = ALL_TILES, [SIM_STICK] = ALL_TILES,
		[SIM_WRAP_IN] = SIM_MAX_COUNT, [SIM_TAIL_AHEAD] = SIM_MAX_TAIL_AHEAD,
		[SIM_FAIL_WRITE] = U32_MAX, [SIM_RESET_AT] = U32_MAX,
		[SIM_FAIL_ACCESS] = U32_MAX, [SIM_FAIL_FROM] = U32_MAX,
	};
	u64 value;
	int err = parse_number(text, "the switch", 0, max[fault], &value);

	if (err)
		return err;

	raw_spin_lock_irq(&sim->lock);
	sim->faults[fault] = value;
	sim->had_faults = true;
	raw_spin_unlock_irq(&sim->lock);
	return 0;
}

#define SIM_FAULT(name, FAULT)								\
static int show_##name(struct sim_device *sim, char *page)				\
{											\
	return sprintf(page, "%llu\n", READ_ONCE(sim->faults[SIM_##FAULT]));		\
}											\
static int store_##name(struct sim_device *sim, char *text)				\
{											\
	return store_fault(sim, SIM_##FAULT, text);					\
}

SIM_FAULT(fail_arm, FAIL_ARM)
SIM_FAULT(all_ones, ALL_ONES)
SIM_FAULT(stick, STICK)
SIM_FAULT(wrap_in, WRAP_IN)
SIM_FAULT(tail_ahead, TAIL_AHEAD)
SIM_FAULT(fail_write, FAIL_WRITE)
SIM_FAULT(reset_at, RESET_AT)
SIM_FAULT(fail_access, FAIL_ACCESS)
SIM_FAULT(fail_from, FAIL_FROM)

SIM_SHOW(units, ANY)
SIM_SHOW(tiles, ANY)
SIM_SHOW(cores, ANY)
SIM_SHOW(live, ANY)
SIM_SHOW(index, LIVE)
SIM_SHOW(state, LIVE)
SIM_SHOW(registers, LIVE)
SIM_SHOW(writes, LIVE)
SIM_SHOW(reports, LIVE)
SIM_SHOW(accesses, ANY)
SIM_SHOW(fail_arm, ANY)
SIM_SHOW(all_ones, ANY)
SIM_SHOW(stick, ANY)
SIM_SHOW(wrap_in, ANY)
SIM_SHOW(tail_ahead, ANY)
SIM_SHOW(fail_write, ANY)
SIM_SHOW(reset_at, ANY)
SIM_SHOW(fail_access, ANY)
SIM_SHOW(fail_from, ANY)

SIM_STORE(units, NOT_LIVE)
SIM_STORE(tiles, NOT_LIVE)
SIM_STORE(cores, NOT_LIVE)
SIM_STORE(inject, LIVE)
SIM_STORE(inject_mid_read, LIVE)
SIM_STORE(rate, LIVE)
SIM_STORE(state, LIVE)
SIM_STORE(reset, LIVE)
SIM_STORE(fail_arm, ANY)
SIM_STORE(all_ones, ANY)
SIM_STORE(stick, ANY)
SIM_STORE(wrap_in, ANY)
SIM_STORE(tail_ahead, ANY)
SIM_STORE(fail_write, ANY)
SIM_STORE(reset_at, ANY)
SIM_STORE(fail_access, ANY)
SIM_STORE(fail_from, ANY)

CONFIGFS_ATTR(sim_, units);
CONFIGFS_ATTR(sim_, tiles);
CONFIGFS_ATTR(sim_, cores);
CONFIGFS_ATTR(sim_, live);
CONFIGFS_ATTR_RO(sim_, index);
CONFIGFS_ATTR_WO(sim_, inject);
CONFIGFS_ATTR_WO(sim_, inject_mid_read);
CONFIGFS_ATTR_WO(sim_, rate);
CONFIGFS_ATTR(sim_, state);
CONFIGFS_ATTR_WO(sim_, reset);
CONFIGFS_ATTR_RO(sim_, registers);
CONFIGFS_ATTR_RO(sim_, writes);
CONFIGFS_ATTR_RO(sim_, reports);
CONFIGFS_ATTR_RO(sim_, accesses);
CONFIGFS_ATTR(sim_, fail_arm);
CONFIGFS_ATTR(sim_, all_ones);
CONFIGFS_ATTR(sim_, stick);
CONFIGFS_ATTR(sim_, wrap_in);
CONFIGFS_ATTR(sim_, tail_ahead);
CONFIGFS_ATTR(sim_, fail_write);
CONFIGFS_ATTR(sim_, reset_at);
CONFIGFS_ATTR(sim_, fail_access);
CONFIGFS_ATTR(sim_, fail_from);

static struct configfs_attribute *sim_attrs[] = {
	&sim_attr_units,
	&sim_attr_tiles,
	&sim_attr_cores,
	&sim_attr_live,
	&sim_attr_index,
	&sim_attr_inject,
	&sim_attr_inject_mid_read,
	&sim_attr_rate,
	&sim_attr_state,
	&sim_attr_reset,
	&sim_attr_registers,
	&sim_attr_writes,
	&sim_attr_reports,
	&sim_attr_accesses,
	&sim_attr_fail_arm,
	&sim_attr_all_ones,
	&sim_attr_stick,
	&sim_attr_wrap_in,
	&sim_attr_tail_ahead,
	&sim_attr_fail_write,
	&sim_attr_reset_at,
	&sim_attr_fail_access,
	&sim_attr_fail_from,
	NULL
};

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
