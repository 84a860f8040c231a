// SPDX-License-Identifier: GPL-2.0-only
/*
 * Metric sets: lists of register writes that users load, and their sysfs files.
 */
#include <linux/ctype.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uuid.h>
#include <linux/xarray.h>

#include "device.h"

/* A metric set, with its sysfs files and its register writes. */
struct loaded_set {
	struct gpu_pmu_set set;
	struct kobj_attribute id_attr;
	struct kobj_attribute chip_attr;
	struct kobj_attribute name_attr;
	struct gpu_pmu_write writes[];
};

/* By id. Changed under both mutexes, so either keeps a set from going. */
static DEFINE_XARRAY_ALLOC1(sets);

/* Serialises loading and removal, and guards the next two. gpu_pmu_mutex nests inside. */
static DEFINE_MUTEX(sets_mutex);
static unsigned int nr_sets;
static u32 next_id;

static struct kobject *sets_dir;

static ssize_t id_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", container_of(attr, struct loaded_set, id_attr)->set.id);
}

static ssize_t chip_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct loaded_set, chip_attr)->set.chip);
}

static ssize_t name_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct loaded_set, name_attr)->set.name);
}

/* Makes or removes sets/<uuid>/. */
static int set_visible(struct loaded_set *loaded, bool visible)
{
	struct attribute *attrs[] = {
		&loaded->id_attr.attr, &loaded->chip_attr.attr, &loaded->name_attr.attr, NULL
	};
	const struct attribute_group group = { .name = loaded->set.uuid, .attrs = attrs };
	unsigned int i;

	if (!visible) {
		sysfs_remove_group(sets_dir, &group);
		return 0;
	}

	loaded->id_attr = (struct kobj_attribute)__ATTR_RO(id);
	loaded->chip_attr = (struct kobj_attribute)__ATTR_RO(chip);
	loaded->name_attr = (struct kobj_attribute)__ATTR_RO(name);
	for (i = 0; attrs[i]; i++)
		sysfs_attr_init(attrs[i]);
	return sysfs_create_group(sets_dir, &group);
}

struct gpu_pmu_set *gpu_pmu_set_find(u32 id)
{
	struct loaded_set *loaded = xa_load(&sets, id);

	lockdep_assert_held(&gpu_pmu_mutex);

	return loaded ? &loaded->set : NULL;
}

/* The units of one chip all allow the same writes, so any of them can judge. */
static int check_writes(const struct gpu_pmu_set *set)
{
	struct gpu_pmu_unit *unit;
	struct gpu_pmu_gpu *gpu;

	for_each_gpu(gpu, GPU_PMU_ALL_GPUS) {
		if (!gpu->present)
			continue;
		list_for_each_entry(unit, &gpu->dev->units, entry)
			if (unit->takes_sets && !strcmp(unit->chip, set->chip))
				return unit->ops->check_set(unit->priv, set->writes,
							    set->nr_writes);
	}
	return gpu_pmu_refuse(-ENODEV, "no present unit takes sets for the chip %s", set->chip);
}

static int add_set(struct loaded_set *loaded)
{
	struct loaded_set *other;
	unsigned long id;
	int err;

	xa_for_each(&sets, id, other)
		if (!strcmp(other->set.uuid, loaded->set.uuid))
			return gpu_pmu_refuse(-EEXIST, "%s is set %lu already",
					      loaded->set.uuid, id);
	if (nr_sets == GPU_PMU_MAX_SETS)
		return gpu_pmu_refuse(-ENOSPC, "%d sets are loaded already", GPU_PMU_MAX_SETS);

	mutex_lock(&gpu_pmu_mutex);
	err = check_writes(&loaded->set);
	mutex_unlock(&gpu_pmu_mutex);
	if (err)
		return err;

	/* Cyclic, so that an id that somebody has kept does not soon mean another set. */
	err = xa_alloc_cyclic(&sets, &loaded->set.id, NULL, XA_LIMIT(1, U16_MAX), &next_id,
			      GFP_KERNEL);
	if (err < 0)
		return err;

	err = set_visible(loaded, true);
	if (err) {
		xa_erase(&sets, loaded->set.id);
		return err;
	}

	mutex_lock(&gpu_pmu_mutex);
	xa_store(&sets, loaded->set.id, loaded, GFP_KERNEL);
	mutex_unlock(&gpu_pmu_mutex);
	nr_sets++;
	return loaded->set.id;
}

static int describe_set(struct loaded_set *loaded, const struct gpu_pmu_set_load *load)
{
	unsigned int i;

	if (strnlen(load->uuid, sizeof(load->uuid)) != UUID_STRING_LEN ||
	    !uuid_is_valid(load->uuid))
		return gpu_pmu_refuse(-EINVAL, "a set's UUID is malformed");
	for (i = 0; i < UUID_STRING_LEN; i++)
		loaded->set.uuid[i] = tolower(load->uuid[i]);

	loaded->set.writes = loaded->writes;
	loaded->set.nr_writes = load->nr_writes;
	if (copy_from_user(loaded->writes, u64_to_user_ptr(load->writes),
			   flex_array_size(loaded, writes, loaded->set.nr_writes)))
		return -EFAULT;

	return gpu_pmu_copy_text(loaded->set.chip, GPU_PMU_CHIP_SIZE, load->chip, "set's chip",
				 false) ?:
	       gpu_pmu_copy_text(loaded->set.name, GPU_PMU_ID_SIZE, load->name, "set's name",
				 true);
}

/* Returns the new set's id. */
int gpu_pmu_set_load(const struct gpu_pmu_set_load *load)
{
	struct loaded_set *loaded;
	int ret;

	if (load->flags)
		return gpu_pmu_refuse(-EINVAL, "a set has unknown flags %#x", load->flags);
	if (!load->nr_writes || load->nr_writes > GPU_PMU_MAX_SET_WRITES)
		return gpu_pmu_refuse(-ERANGE, "a set has %u writes, not 1 to %d", load->nr_writes,
				      GPU_PMU_MAX_SET_WRITES);

	loaded = kvzalloc(struct_size(loaded, writes, load->nr_writes), GFP_KERNEL);
	if (!loaded)
		return -ENOMEM;

	ret = describe_set(loaded, load);
	if (!ret) {
		mutex_lock(&sets_mutex);
		ret = add_set(loaded);
		mutex_unlock(&sets_mutex);
	}
	if (ret < 0)
		kvfree(loaded);
	return ret;
}

int gpu_pmu_set_remove(u32 id)
{
	struct loaded_set *loaded;
	int err = 0;

	mutex_lock(&sets_mutex);
	mutex_lock(&gpu_pmu_mutex);
	loaded = xa_load(&sets, id);
	if (!loaded)
		err = gpu_pmu_refuse(-ENOENT, "there is no set %u", id);
	else if (loaded->set.refs)
		err = gpu_pmu_refuse(-EBUSY, "set %u is in use", id);
	else
		xa_erase(&sets, id);
	mutex_unlock(&gpu_pmu_mutex);

	if (!err) {
		set_visible(loaded, false);
		kvfree(loaded);
		nr_sets--;
	}
	mutex_unlock(&sets_mutex);

	return err;
}

int gpu_pmu_sets_init(struct kobject *pmu_dir)
{
	sets_dir = kobject_create_and_add("sets", pmu_dir);
	return sets_dir ? 0 : -ENOMEM;
}

void gpu_pmu_sets_exit(void)
{
	struct loaded_set *loaded;
	unsigned long id;

	xa_for_each(&sets, id, loaded)
		gpu_pmu_set_remove(id);
	xa_destroy(&sets);
	kobject_del(sets_dir);
	kobject_put(sets_dir);
}
