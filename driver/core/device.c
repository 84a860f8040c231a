// SPDX-License-Identifier: GPL-2.0-only
/*
 * Devices: checking and keeping what a provider describes, and registering it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/export.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "core.h"

#define UNAVAILABLE_CONFIG	GPU_PMU_CONFIG(GPU_PMU_UNIT_DEVICE, GPU_PMU_UNAVAILABLE)

/*
 * Serialises devices coming and going, and guards the aliases in events/. No
 * open takes it, so slow sysfs work is done under this and not gpu_pmu_mutex,
 * which nests inside.
 */
static DEFINE_MUTEX(register_mutex);

struct gpu_pmu_signal *gpu_pmu_device_signal(struct gpu_pmu_device *dev, u32 config, u8 tile)
{
	struct gpu_pmu_signal *signal;

	list_for_each_entry(signal, &dev->signals, entry)
		if (signal->config == config && signal->tile == tile)
			return signal;
	return NULL;
}

static void free_signals(struct list_head *signals)
{
	struct gpu_pmu_signal *signal, *next;

	list_for_each_entry_safe(signal, next, signals, entry)
		kfree(signal);
}

static void free_unit(struct gpu_pmu_unit *unit)
{
	kfree(unit->pools);
	kfree(unit->properties);
	kfree(unit);
}

static void device_release(struct device *device)
{
	struct gpu_pmu_device *dev = container_of(device, struct gpu_pmu_device, dev);
	struct gpu_pmu_unit *unit, *next;

	list_for_each_entry_safe(unit, next, &dev->units, entry)
		free_unit(unit);
	free_signals(&dev->signals);
	kfree(dev->channels);
	kfree(dev);
}

/* Returns a copy of @template, which has been added to @signals, or NULL. */
static struct gpu_pmu_signal *add_signal(struct list_head *signals,
					 const struct gpu_pmu_signal *template)
{
	bool pushed = template->kind == GPU_PMU_KIND_PUSHED;
	unsigned int nr = pushed ? fls64(gpu_pmu_signal_instances(template)) : 0;
	struct gpu_pmu_signal *signal = kzalloc(struct_size(signal, counters, nr), GFP_KERNEL);

	if (signal) {
		*signal = *template;
		list_add_tail(&signal->entry, signals);
	}
	return signal;
}

/* These strings reach sysfs and the log, and @src need not end within @size. */
int gpu_pmu_copy_text(char *dst, size_t size, const char *src, const char *what, bool optional)
{
	ssize_t len = strscpy(dst, src ?: "", size);

	if (len < 0)
		return gpu_pmu_refuse(-EINVAL, "a %s is over %zu bytes", what, size - 1);
	if (!len && !optional)
		return gpu_pmu_refuse(-EINVAL, "a %s is empty", what);
	while (len--)
		if (!isascii(dst[len]) || !isprint(dst[len]))
			return gpu_pmu_refuse(-EINVAL, "a %s is not plain ASCII", what);
	return 0;
}

static int describe_device(struct gpu_pmu_device *dev, const struct gpu_pmu_device_info *info)
{
	const struct gpu_pmu_signal gap = {
		.event = gpu_pmu_catalog_find(UNAVAILABLE_CONFIG),
		.kind = GPU_PMU_KIND_GAP,
		.config = UNAVAILABLE_CONFIG,
		.tile = GPU_PMU_TILE_COMMON,
	};
	int err;

	err = gpu_pmu_copy_text(dev->bus_id, sizeof(dev->bus_id), info->bus_id, "bus id", false) ?:
	      gpu_pmu_copy_text(dev->name, sizeof(dev->name), info->name, "name", false) ?:
	      gpu_pmu_copy_text(dev->uuid, sizeof(dev->uuid), info->uuid, "UUID", true) ?:
	      gpu_pmu_copy_text(dev->source, sizeof(dev->source), info->source, "source", false);
	if (err)
		return err;

	if (info->flags & ~GPU_PMU_DEVICE_SIMULATED)
		return gpu_pmu_refuse(-EINVAL, "%s: unknown flags %#x", dev->bus_id, info->flags);
	if (!info->nr_tiles || info->nr_tiles > GPU_PMU_MAX_TILES)
		return gpu_pmu_refuse(-ERANGE, "%s: %u tiles is not within 1 to %d", dev->bus_id,
				      info->nr_tiles, GPU_PMU_MAX_TILES);
	if (max(info->interval_ms, info->refresh_ms) > GPU_PMU_MAX_INTERVAL_MS)
		return gpu_pmu_refuse(-ERANGE, "%s: interval or refresh is over %d ms",
				      dev->bus_id, GPU_PMU_MAX_INTERVAL_MS);

	dev->parent = get_device(info->parent);
	dev->flags = info->flags;
	dev->nr_tiles = info->nr_tiles;
	dev->interval_ms = info->interval_ms;
	dev->refresh_ms = info->refresh_ms;
	dev->notify = info->notify;
	dev->priv = info->priv;

	return add_signal(&dev->signals, &gap) ? 0 : -ENOMEM;
}

/**
 * gpu_pmu_device_alloc() - begin to describe a device
 * @info: the description, which is copied
 *
 * Add units and register it. Whether or not those succeed, it is freed with
 * gpu_pmu_device_destroy(). Here and in those calls, the reason for a refusal
 * is in the kernel log.
 *
 * Context: May sleep.
 * Return: the device, or an ERR_PTR(): -EOPNOTSUPP if the caller was built
 * without gpu_pmu.
 */
struct gpu_pmu_device *gpu_pmu_device_alloc(const struct gpu_pmu_device_info *info)
{
	struct gpu_pmu_device *dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);

	INIT_LIST_HEAD(&dev->units);
	INIT_LIST_HEAD(&dev->signals);
	device_initialize(&dev->dev);
	dev->dev.release = device_release;

	err = describe_device(dev, info);
	if (err) {
		gpu_pmu_device_destroy(dev);
		return ERR_PTR(err);
	}
	return dev;
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_alloc);

static int check_unit(const struct gpu_pmu_device *dev, const struct gpu_pmu_unit_info *info)
{
	const struct gpu_pmu_unit_ops *ops = info->ops;

	if (dev->node)
		return gpu_pmu_refuse(-EBUSY, "%s is already registered", dev->bus_id);
	if (info->tile >= dev->nr_tiles && info->tile != GPU_PMU_TILE_COMMON)
		return gpu_pmu_refuse(-ERANGE, "%s has no tile %u", dev->bus_id, info->tile);
	if (!info->nr_events || info->nr_events > GPU_PMU_MAX_EVENTS - dev->nr_events)
		return gpu_pmu_refuse(-ERANGE, "%s: a unit has no events, or the device over %d",
				      dev->bus_id, GPU_PMU_MAX_EVENTS);

	if (!ops) {
		if (!dev->interval_ms)
			return gpu_pmu_refuse(-ERANGE, "%s: the interval is zero", dev->bus_id);
		if (!dev->notify || info->nr_counters)
			return gpu_pmu_refuse(-EINVAL, "%s: pushing needs notify, and no pool",
					      dev->bus_id);
		return 0;
	}

	if (!ops->start || !ops->read || !info->poll_ms)
		return gpu_pmu_refuse(-EINVAL, "%s: a unit needs start, read and poll_ms",
				      dev->bus_id);
	if ((ops->valid_raw || ops->check_set) &&
	    (!info->chip || strlen(info->chip) >= GPU_PMU_CHIP_SIZE))
		return gpu_pmu_refuse(-EINVAL, "%s: raw events and sets need a chip name",
				      dev->bus_id);
	if (!ops->enable != !ops->disable || (ops->check_set && !ops->enable))
		return gpu_pmu_refuse(-EINVAL, "%s: enable or disable is missing", dev->bus_id);
	if (info->stream.ops && (info->stream.report_size > GPU_PMU_MAX_REPORT_SIZE ||
				 info->stream.capacity < 2 || info->instances))
		return gpu_pmu_refuse(-EINVAL, "%s: a bad stream", dev->bus_id);
	if (info->counters_per_instance && !info->instances)
		return gpu_pmu_refuse(-EINVAL, "%s: a pool for each instance, but no instance",
				      dev->bus_id);
	if (info->nr_counters > GPU_PMU_MAX_HW_COUNTERS)
		return gpu_pmu_refuse(-ERANGE, "%s: a pool has over %d counters", dev->bus_id,
				      GPU_PMU_MAX_HW_COUNTERS);
	return 0;
}

/* An event on a tile and also on the whole device would be summed twice. */
static bool overlaps(const struct list_head *signals, u32 config, u8 tile)
{
	const struct gpu_pmu_signal *signal;

	list_for_each_entry(signal, signals, entry)
		if (signal->config == config &&
		    (signal->tile == tile || signal->tile == GPU_PMU_TILE_COMMON ||
		     tile == GPU_PMU_TILE_COMMON))
			return true;
	return false;
}

static bool can_supply(const struct gpu_pmu_unit *unit, const struct gpu_pmu_entry *event)
{
	if (!event || event->kind == GPU_PMU_KIND_GAP || (event->needs_set && !unit->takes_sets))
		return false;
	return event->kind == GPU_PMU_KIND_READ || unit->stream.ops;
}

static int make_signals(const struct gpu_pmu_device *dev, struct gpu_pmu_unit *unit,
			const struct gpu_pmu_unit_info *info, struct list_head *signals)
{
	struct gpu_pmu_signal signal = {
		.unit = unit,
		.kind = GPU_PMU_KIND_READ,
		.config = GPU_PMU_CONFIG(unit->id, 0) | GPU_PMU_CONFIG_RAW,
		.tile = info->tile,
		.pooled = unit->nr_slots,
		.instances = info->instances,
	};
	u32 known_flags = GPU_PMU_EVENT_SAMPLED | (unit->nr_slots ? GPU_PMU_EVENT_FIXED : 0);
	const struct gpu_pmu_event_info *event;
	struct gpu_pmu_signal *added;

	if (info->ops && info->ops->valid_raw && !add_signal(signals, &signal))
		return -ENOMEM;

	for (event = info->events; event < info->events + info->nr_events; event++) {
		signal.config = GPU_PMU_CONFIG(unit->id, event->id);
		signal.event = gpu_pmu_catalog_find(signal.config);
		signal.code = event->code;
		signal.sampled = event->flags & GPU_PMU_EVENT_SAMPLED;

		if (!can_supply(unit, signal.event))
			return gpu_pmu_refuse(-EINVAL, "%s: this unit cannot supply event %#x",
					      dev->bus_id, signal.config);
		if (event->flags & ~known_flags)
			return gpu_pmu_refuse(-EINVAL, "%s: %s has unknown flags %#x", dev->bus_id,
					      signal.event->name, event->flags);
		if (signal.event->per_instance != !!info->instances)
			return gpu_pmu_refuse(-EINVAL, "%s: %s is %scounted per instance",
					      dev->bus_id, signal.event->name,
					      info->instances ? "not " : "");
		if (overlaps(&dev->signals, signal.config, signal.tile) ||
		    overlaps(signals, signal.config, signal.tile))
			return gpu_pmu_refuse(-EEXIST, "%s has %s twice", dev->bus_id,
					      signal.event->name);

		signal.kind = info->ops ? signal.event->kind : GPU_PMU_KIND_PUSHED;
		signal.pooled = unit->nr_slots && signal.kind == GPU_PMU_KIND_READ &&
				!(event->flags & GPU_PMU_EVENT_FIXED);
		added = add_signal(signals, &signal);
		if (!added)
			return -ENOMEM;
		if (signal.kind == GPU_PMU_KIND_LOST)
			unit->lost = added;
	}
	return 0;
}

static int add_channels(struct gpu_pmu_device *dev, struct list_head *signals, unsigned int nr)
{
	struct gpu_pmu_signal *signal, **channels;

	channels = krealloc_array(dev->channels, dev->nr_channels + nr, sizeof(*channels),
				  GFP_KERNEL);
	if (!channels)
		return -ENOMEM;

	dev->channels = channels;
	list_for_each_entry(signal, signals, entry)
		channels[dev->nr_channels++] = signal;
	return 0;
}

static struct gpu_pmu_unit *find_unit(struct gpu_pmu_device *dev, u8 id, u8 tile)
{
	struct gpu_pmu_unit *unit;

	list_for_each_entry(unit, &dev->units, entry)
		if (unit->id == id && unit->tile == tile)
			return unit;
	return NULL;
}

static struct gpu_pmu_unit *alloc_unit(u8 id, const struct gpu_pmu_unit_info *info)
{
	struct gpu_pmu_unit *unit;

	unit = kzalloc(sizeof(*unit), GFP_KERNEL);
	if (!unit)
		return NULL;

	unit->id = id;
	unit->tile = info->tile;
	unit->ops = info->ops;
	unit->priv = info->priv;
	strscpy(unit->chip, info->chip ?: "", sizeof(unit->chip));
	if (!info->ops)
		return unit;

	unit->poll_ms = info->poll_ms;
	unit->stream = info->stream;
	unit->needs_setup = info->ops->enable;
	unit->takes_sets = info->ops->check_set;
	unit->nr_properties = info->nr_properties;
	unit->properties = kmemdup(info->properties,
				   array_size(info->nr_properties, sizeof(*info->properties)),
				   GFP_KERNEL);
	if (!unit->properties || gpu_pmu_pools_alloc(unit, info)) {
		free_unit(unit);
		return NULL;
	}
	return unit;
}

/**
 * gpu_pmu_device_add_unit() - add a unit to a device that is not yet registered
 * @dev: the device
 * @info: the unit. All is copied but the ops, which must last until the device
 *	is destroyed.
 *
 * A pushed unit may be added again, with more events. On success the core owns
 * &gpu_pmu_unit_info.priv, if the ops have a release.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno with the device unchanged.
 */
int gpu_pmu_device_add_unit(struct gpu_pmu_device *dev, const struct gpu_pmu_unit_info *info)
{
	struct gpu_pmu_unit *unit, *known;
	LIST_HEAD(signals);
	int id, err;

	id = check_unit(dev, info) ?: gpu_pmu_catalog_resolve(info);
	if (id < 0)
		return id;

	known = find_unit(dev, id, info->tile);
	if (known && (known->ops || info->ops))
		return gpu_pmu_refuse(-EEXIST, "%s has unit %s twice on one tile", dev->bus_id,
				      gpu_pmu_catalog_unit_name(id));

	unit = known ?: alloc_unit(id, info);
	if (!unit)
		return -ENOMEM;

	err = make_signals(dev, unit, info, &signals);
	if (!err && !info->ops)
		err = add_channels(dev, &signals, info->nr_events);
	if (err) {
		free_signals(&signals);
		if (!known)
			free_unit(unit);
		return err;
	}

	if (!known)
		list_add_tail(&unit->entry, &dev->units);
	unit->instances |= info->instances;
	list_splice_tail(&signals, &dev->signals);
	dev->nr_events += info->nr_events;
	return 0;
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_add_unit);

/**
 * gpu_pmu_device_register() - make a device countable
 * @dev: the device, with all its units
 *
 * If the device was here before, the events still open on it go on, so ops and
 * notify may be called before this returns.
 *
 * Context: May sleep.
 * Return: 0; -EEXIST if its bus id is taken; -ENOSPC if no number is free; or
 * another negative errno.
 */
int gpu_pmu_device_register(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_node *node;
	int err;

	if (list_empty(&dev->units))
		return gpu_pmu_refuse(-EINVAL, "%s has nothing to count", dev->bus_id);

	mutex_lock(&register_mutex);
	node = gpu_pmu_node_reserve(dev);
	if (IS_ERR(node)) {
		err = PTR_ERR(node);
		goto unlock;
	}

	dev->node = node;
	err = gpu_pmu_sysfs_add(dev);
	if (err) {
		dev->node = NULL;
		gpu_pmu_node_unreserve(node);
		goto unlock;
	}

	gpu_pmu_node_attach(dev);
	kobject_uevent(&dev->dev.kobj, KOBJ_ADD);
unlock:
	mutex_unlock(&register_mutex);
	return err;
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_register);

/**
 * gpu_pmu_device_destroy() - unregister a device, if need be, and free it
 * @dev: the device; NULL or an ERR_PTR() is ignored
 *
 * Call this while the registers can still be reached, or after saying with
 * gpu_pmu_device_set_state() that they cannot. Open events keep their counts.
 * No op or notify is running or will be called once this returns.
 *
 * Context: May sleep.
 */
void gpu_pmu_device_destroy(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_unit *unit;

	if (IS_ERR_OR_NULL(dev))
		return;

	if (dev->node) {
		mutex_lock(&register_mutex);
		gpu_pmu_node_detach(dev);
		gpu_pmu_sysfs_del(dev);
		mutex_unlock(&register_mutex);
	}

	list_for_each_entry(unit, &dev->units, entry)
		if (unit->ops && unit->ops->release)
			unit->ops->release(unit->priv);
	put_device(dev->parent);
	put_device(&dev->dev);
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_destroy);

/**
 * gpu_pmu_device_index() - the number of a registered device
 * @dev: the device
 *
 * Return: the N of devN.
 */
unsigned int gpu_pmu_device_index(const struct gpu_pmu_device *dev)
{
	return dev->node->index;
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_index);
