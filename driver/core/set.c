// SPDX-License-Identifier: GPL-2.0-only
/*
 * Metric sets: lists of register writes that users load, and their sysfs files.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uuid.h>
#include <linux/xarray.h>

#include "core.h"

/* By id. Changed under both mutexes, so either keeps a set from going. */
static DEFINE_XARRAY_ALLOC1(sets);

/* Serialises loading and removal, and guards the next two. gpu_pmu_mutex nests inside. */
static DEFINE_MUTEX(sets_mutex);
static unsigned int nr_sets;
static u32 next_id;

static struct kobject *sets_dir;

static ssize_t id_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", container_of(attr, struct gpu_pmu_set, id_attr)->id);
}

static ssize_t chip_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct gpu_pmu_set, chip_attr)->chip);
}

static ssize_t name_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct gpu_pmu_set, name_attr)->name);
}

/* Makes or removes sets/<uuid>/. */
static int set_visible(struct gpu_pmu_set *set, bool visible)
{
	struct attribute *attrs[] = {
		&set->id_attr.attr, &set->chip_attr.attr, &set->name_attr.attr, NULL
	};
	const struct attribute_group group = { .name = set->uuid, .attrs = attrs };
	unsigned int i;

	if (!visible) {
		sysfs_remove_group(sets_dir, &group);
		return 0;
	}

	set->id_attr = (struct kobj_attribute)__ATTR_RO(id);
	set->chip_attr = (struct kobj_attribute)__ATTR_RO(chip);
	set->name_attr = (struct kobj_attribute)__ATTR_RO(name);
	for (i = 0; attrs[i]; i++)
		sysfs_attr_init(attrs[i]);
	return sysfs_create_group(sets_dir, &group);
}

struct gpu_pmu_set *gpu_pmu_set_find(u32 id)
{
	lockdep_assert_held(&gpu_pmu_mutex);

	return xa_load(&sets, id);
}

/* The units of one chip all allow the same writes, so any of them can judge. */
static int check_writes(const struct gpu_pmu_set *set)
{
	struct gpu_pmu_node *node;
	struct gpu_pmu_unit *unit;
	unsigned int i;

	for (i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		node = gpu_pmu_nodes[i];
		if (!node || !node->present)
			continue;
		list_for_each_entry(unit, &node->dev->units, entry)
			if (unit->takes_sets && !strcmp(unit->chip, set->chip))
				return unit->ops->check_set(unit->priv, set->writes,
							    set->nr_writes);
	}
	return gpu_pmu_refuse(-ENODEV, "no present unit takes sets for the chip %s", set->chip);
}

static int add_set(struct gpu_pmu_set *set)
{
	struct gpu_pmu_set *other;
	unsigned long id;
	int err;

	xa_for_each(&sets, id, other)
		if (!strcmp(other->uuid, set->uuid))
			return gpu_pmu_refuse(-EEXIST, "%s is set %lu already", set->uuid, id);
	if (nr_sets == GPU_PMU_MAX_SETS)
		return gpu_pmu_refuse(-ENOSPC, "%d sets are loaded already", GPU_PMU_MAX_SETS);

	mutex_lock(&gpu_pmu_mutex);
	err = check_writes(set);
	mutex_unlock(&gpu_pmu_mutex);
	if (err)
		return err;

	/* Cyclic, so that an id that somebody has kept does not soon mean another set. */
	err = xa_alloc_cyclic(&sets, &set->id, NULL, XA_LIMIT(1, U16_MAX), &next_id, GFP_KERNEL);
	if (err < 0)
		return err;

	err = set_visible(set, true);
	if (err) {
		xa_erase(&sets, set->id);
		return err;
	}

	mutex_lock(&gpu_pmu_mutex);
	xa_store(&sets, set->id, set, GFP_KERNEL);
	mutex_unlock(&gpu_pmu_mutex);
	nr_sets++;
	return set->id;
}

static int describe_set(struct gpu_pmu_set *set, const struct gpu_pmu_set_load *load)
{
	unsigned int i;

	if (strnlen(load->uuid, sizeof(load->uuid)) != UUID_STRING_LEN ||
	    !uuid_is_valid(load->uuid))
		return gpu_pmu_refuse(-EINVAL, "a set's UUID is malformed");
	for (i = 0; i < UUID_STRING_LEN; i++)
		set->uuid[i] = tolower(load->uuid[i]);

	set->nr_writes = load->nr_writes;
	if (copy_from_user(set->writes, u64_to_user_ptr(load->writes),
			   flex_array_size(set, writes, set->nr_writes)))
		return -EFAULT;

	return gpu_pmu_copy_text(set->chip, sizeof(set->chip), load->chip, "set's chip", false) ?:
	       gpu_pmu_copy_text(set->name, sizeof(set->name), load->name, "set's name", true);
}

/* Returns the new set's id. */
int gpu_pmu_set_load(const struct gpu_pmu_set_load *load)
{
	struct gpu_pmu_set *set;
	int ret;

	if (load->flags)
		return gpu_pmu_refuse(-EINVAL, "a set has unknown flags %#x", load->flags);
	if (!load->nr_writes || load->nr_writes > GPU_PMU_MAX_SET_WRITES)
		return gpu_pmu_refuse(-ERANGE, "a set has %u writes, not 1 to %d", load->nr_writes,
				      GPU_PMU_MAX_SET_WRITES);

	set = kvzalloc(struct_size(set, writes, load->nr_writes), GFP_KERNEL);
	if (!set)
		return -ENOMEM;

	ret = describe_set(set, load);
	if (!ret) {
		mutex_lock(&sets_mutex);
		ret = add_set(set);
		mutex_unlock(&sets_mutex);
	}
	if (ret < 0)
		kvfree(set);
	return ret;
}

int gpu_pmu_set_remove(u32 id)
{
	struct gpu_pmu_set *set;
	int err = 0;

	mutex_lock(&sets_mutex);
	mutex_lock(&gpu_pmu_mutex);
	set = xa_load(&sets, id);
	if (!set)
		err = gpu_pmu_refuse(-ENOENT, "there is no set %u", id);
	else if (set->refs)
		err = gpu_pmu_refuse(-EBUSY, "set %u is in use", id);
	else
		xa_erase(&sets, id);
	mutex_unlock(&gpu_pmu_mutex);

	if (!err) {
		set_visible(set, false);
		kvfree(set);
		nr_sets--;
	}
	mutex_unlock(&sets_mutex);

	return err;
}

int gpu_pmu_sets_init(void)
{
	sets_dir = kobject_create_and_add("sets", &gpu_pmu.dev->kobj);
	return sets_dir ? 0 : -ENOMEM;
}

void gpu_pmu_sets_exit(void)
{
	struct gpu_pmu_set *set;
	unsigned long id;

	xa_for_each(&sets, id, set)
		gpu_pmu_set_remove(id);
	xa_destroy(&sets);
	kobject_del(sets_dir);
	kobject_put(sets_dir);
}
