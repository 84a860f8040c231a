// SPDX-License-Identifier: GPL-2.0-only
/*
 * /sys/class/gpu_pmu: what each present device is, and what it can count.
 */
#include <linux/kobject.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "device.h"

/* The files of one event name, in devN/events, devN/instances and devN/refresh. */
struct event_file {
	struct device_attribute attr;
	struct device_attribute instances_attr;
	struct device_attribute refresh_attr;
	const struct gpu_pmu_entry *event;
	bool sampled;
	u32 refresh_ms;
};

/* devN/tileN/<unit>/<name> */
struct unit_file {
	struct kobj_attribute attr;
	struct gpu_pmu_unit *unit;
	u64 value;
};

/* The most that a unit has beside its properties. */
#define NR_UNIT_FILES 5

/**
 * struct gpu_pmu_sysfs - the files of a device that depend on its description
 * @tiles: devN/tileN, and after them devN/common
 * @nr_unit_files: entries of @unit_files that are in use
 * @unit_files: room for those of all units
 * @nr_events: entries of @events that are in sysfs
 * @events: one for each event name
 */
struct gpu_pmu_sysfs {
	struct kobject *tiles[GPU_PMU_MAX_TILES + 1];
	unsigned int nr_unit_files;
	struct unit_file *unit_files;
	unsigned int nr_events;
	struct event_file events[];
};

#define DEVICE_FILE(_name, _format, _value)						\
static ssize_t _name##_show(struct device *device, struct device_attribute *attr, char *buf) \
{											\
	struct gpu_pmu_device *dev = container_of(device, struct gpu_pmu_device, dev);	\
											\
	return sysfs_emit(buf, _format "\n", _value);					\
}											\
static DEVICE_ATTR_RO(_name)

DEVICE_FILE(name, "%s", dev->name);
DEVICE_FILE(bus_id, "%s", dev->bus_id);
DEVICE_FILE(uuid, "%s", dev->uuid);
DEVICE_FILE(source, "%s", dev->source);
DEVICE_FILE(simulated, "%d", !!(dev->flags & GPU_PMU_DEVICE_SIMULATED));
DEVICE_FILE(tiles, "%u", dev->nr_tiles);
DEVICE_FILE(poll_interval_ms, "%u", dev->interval_ms);
DEVICE_FILE(refresh_ms, "%u", dev->refresh_ms);

static struct attribute *device_attrs[] = {
	&dev_attr_name.attr,
	&dev_attr_bus_id.attr,
	&dev_attr_uuid.attr,
	&dev_attr_source.attr,
	&dev_attr_simulated.attr,
	&dev_attr_tiles.attr,
	&dev_attr_poll_interval_ms.attr,
	&dev_attr_refresh_ms.attr,
	NULL
};

static const struct attribute_group device_group = {
	.attrs = device_attrs,
};

static struct attribute *no_attrs[] = { NULL };

static const struct attribute_group instances_group = {
	.name = "instances",
	.attrs = no_attrs,
};

static const struct attribute_group refresh_group = {
	.name = "refresh",
	.attrs = no_attrs,
};

/* Like the PMU's own events/, the last three start empty and are filled by name. */
static const struct attribute_group *device_groups[] = {
	&device_group,
	&gpu_pmu_events_group,
	&instances_group,
	&refresh_group,
	NULL
};

struct class gpu_pmu_class = {
	.name = "gpu_pmu",
	.dev_groups = device_groups,
};

static ssize_t event_show(struct device *device, struct device_attribute *attr, char *buf)
{
	bool sampled = container_of(attr, struct event_file, attr)->sampled;

	return sysfs_emit(buf, "%s\n", sampled ? "sampled" : "exact");
}

static ssize_t event_refresh_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct event_file *file = container_of(attr, struct event_file, refresh_attr);

	return sysfs_emit(buf, "%u\n", file->refresh_ms);
}

static ssize_t instances_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct event_file *file = container_of(attr, struct event_file, instances_attr);
	struct gpu_pmu_device *dev = container_of(device, struct gpu_pmu_device, dev);
	unsigned int unit = FIELD_GET(GPU_PMU_CONFIG_UNIT, (u64)file->event->config);
	struct gpu_pmu_signal *signal;
	int len = 0;

	list_for_each_entry(signal, &dev->signals, entry) {
		if (signal->event != file->event)
			continue;
		if (signal->tile == GPU_PMU_TILE_COMMON)
			len += sysfs_emit_at(buf, len, "common");
		else
			len += sysfs_emit_at(buf, len, "tile%u", signal->tile);
		len += sysfs_emit_at(buf, len, "/%s 0x%llx\n", gpu_pmu_catalog_unit_name(unit),
				     signal->instances);
	}
	return len;
}

static int add_event_file(struct gpu_pmu_device *dev, const struct attribute_group *group,
			  struct device_attribute *attr, const char *name,
			  ssize_t (*show)(struct device *, struct device_attribute *, char *))
{
	sysfs_attr_init(&attr->attr);
	attr->attr.name = name;
	attr->attr.mode = 0444;
	attr->show = show;
	return sysfs_add_file_to_group(&dev->dev.kobj, &attr->attr, group->name);
}

static int add_event(struct gpu_pmu_device *dev, const struct gpu_pmu_entry *event)
{
	struct gpu_pmu_sysfs *sysfs = dev->sysfs;
	struct gpu_pmu_signal *signal;
	struct event_file *file;
	int err;

	for (file = sysfs->events; file < sysfs->events + sysfs->nr_events; file++)
		if (file->event == event)
			return 0;

	list_for_each_entry(signal, &dev->signals, entry) {
		if (signal->event == event) {
			file->sampled |= signal->sampled;
			file->refresh_ms = max(file->refresh_ms, signal->refresh_ms);
		}
	}

	file->event = event;
	err = gpu_pmu_alias_get(event);
	if (err)
		return err;
	sysfs->nr_events++;

	return add_event_file(dev, &instances_group, &file->instances_attr, event->name,
			      instances_show) ?:
	       add_event_file(dev, &refresh_group, &file->refresh_attr, event->name,
			      event_refresh_show) ?:
	       add_event_file(dev, &gpu_pmu_events_group, &file->attr, event->name, event_show);
}

static struct unit_file *to_unit_file(struct kobj_attribute *attr)
{
	return container_of(attr, struct unit_file, attr);
}

static ssize_t number_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", to_unit_file(attr)->value);
}

static ssize_t mask_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0x%llx\n", to_unit_file(attr)->value);
}

static ssize_t chip_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_unit_file(attr)->unit->chip);
}

static ssize_t free_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", gpu_pmu_pools_room(to_unit_file(attr)->unit));
}

static ssize_t set_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct gpu_pmu_unit *unit = to_unit_file(attr)->unit;
	unsigned long flags = gpu_pmu_lock();
	u32 id = unit->power.set ? unit->power.set->id : 0;

	gpu_pmu_unlock(flags);
	return sysfs_emit(buf, "%u\n", id);
}

static struct kobject **tile_dir(struct gpu_pmu_sysfs *sysfs, const struct gpu_pmu_unit *unit)
{
	return &sysfs->tiles[min_t(u8, unit->tile, GPU_PMU_MAX_TILES)];
}

static int add_unit_file(struct gpu_pmu_sysfs *sysfs, struct gpu_pmu_unit *unit, const char *name,
			 ssize_t (*show)(struct kobject *, struct kobj_attribute *, char *),
			 u64 value)
{
	struct unit_file *file = &sysfs->unit_files[sysfs->nr_unit_files++];

	file->unit = unit;
	file->value = value;
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = name;
	file->attr.attr.mode = 0444;
	file->attr.show = show;
	return sysfs_add_file_to_group(*tile_dir(sysfs, unit), &file->attr.attr,
				       gpu_pmu_catalog_unit_name(unit->id));
}

static int add_unit(struct gpu_pmu_device *dev, struct gpu_pmu_unit *unit)
{
	struct gpu_pmu_sysfs *sysfs = dev->sysfs;
	struct kobject **tile = tile_dir(sysfs, unit);
	const struct attribute_group group = {
		.name = gpu_pmu_catalog_unit_name(unit->id),
		.attrs = no_attrs,
	};
	unsigned int i;
	int err;

	if (!*tile)
		*tile = kobject_create_and_add("common", &dev->dev.kobj);
	if (!*tile)
		return -ENOMEM;

	/* The directory goes with its tile, so the group itself need not last. */
	err = sysfs_create_group(*tile, &group) ?:
	      add_unit_file(sysfs, unit, "instance_mask", mask_show, unit->instances);

	/* Without a pool nothing runs out, and "0 free" would say the opposite. */
	if (!err && unit->nr_slots)
		err = add_unit_file(sysfs, unit, "counters_total", number_show, unit->nr_slots) ?:
		      add_unit_file(sysfs, unit, "counters_free", free_show, 0);
	if (!err && *unit->chip)
		err = add_unit_file(sysfs, unit, "chip", chip_show, 0);
	if (!err && unit->takes_sets)
		err = add_unit_file(sysfs, unit, "set", set_show, 0);
	for (i = 0; !err && i < unit->nr_properties; i++)
		err = add_unit_file(sysfs, unit, unit->properties[i].name, number_show,
				    unit->properties[i].value);
	return err;
}

static int add_files(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_sysfs *sysfs = dev->sysfs;
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_unit *unit;
	unsigned int i, nr = 0;
	char name[16];
	int err = 0;

	for (i = 0; i < dev->nr_tiles; i++) {
		snprintf(name, sizeof(name), "tile%u", i);
		sysfs->tiles[i] = kobject_create_and_add(name, &dev->dev.kobj);
		if (!sysfs->tiles[i])
			return -ENOMEM;
	}

	list_for_each_entry(unit, &dev->units, entry)
		nr += NR_UNIT_FILES + unit->nr_properties;
	sysfs->unit_files = kvcalloc(nr, sizeof(*sysfs->unit_files), GFP_KERNEL);
	if (!sysfs->unit_files)
		return -ENOMEM;
	list_for_each_entry(unit, &dev->units, entry)
		err = err ?: add_unit(dev, unit);

	/* A link and not the driver model's parent: a fed GPU can be unplugged first. */
	if (dev->parent)
		err = err ?: sysfs_create_link(&dev->dev.kobj, &dev->parent->kobj, "device");

	/* Backwards, so that events/unavailable comes last and says that all are there. */
	list_for_each_entry_reverse(signal, &dev->signals, entry)
		if (signal->event)
			err = err ?: add_event(dev, signal->event);
	return err;
}

/* Leaves the uevent to the caller, who knows when the device can be opened. */
int gpu_pmu_sysfs_add(struct gpu_pmu_device *dev)
{
	int err;

	/* One more for gpu/unavailable/. */
	dev->sysfs = kvzalloc(struct_size(dev->sysfs, events, dev->nr_events + 1), GFP_KERNEL);
	if (!dev->sysfs)
		return -ENOMEM;

	dev->dev.class = &gpu_pmu_class;
	device_set_pm_not_required(&dev->dev);
	dev_set_uevent_suppress(&dev->dev, true);
	err = dev_set_name(&dev->dev, "dev%u", dev->gpu->index) ?: device_add(&dev->dev);
	if (err) {
		kvfree(dev->sysfs);
		return err;
	}

	err = add_files(dev);
	if (err) {
		gpu_pmu_sysfs_del(dev);
		return err;
	}

	dev_set_uevent_suppress(&dev->dev, false);
	return 0;
}

void gpu_pmu_sysfs_del(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_sysfs *sysfs = dev->sysfs;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sysfs->tiles); i++) {
		kobject_del(sysfs->tiles[i]);
		kobject_put(sysfs->tiles[i]);
	}
	device_del(&dev->dev);

	while (sysfs->nr_events--)
		gpu_pmu_alias_put(sysfs->events[sysfs->nr_events].event);
	kvfree(sysfs->unit_files);
	kvfree(sysfs);
}
