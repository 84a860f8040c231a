// SPDX-License-Identifier: GPL-2.0-only
/*
 * Devices: their identity, and their life from allocation to destruction.
 */
#include "device.h"

/*
 * Serialises devices coming and going, and guards the aliases in events/. No
 * open takes it, so slow sysfs work is done under this and not gpu_pmu_mutex,
 * which nests inside.
 */
static DEFINE_MUTEX(register_mutex);

static void device_release(struct device *device)
{
	struct gpu_pmu_device *dev = container_of(device, struct gpu_pmu_device, dev);

	gpu_pmu_units_free(dev);
	kfree(dev);
}

static int describe_device(struct gpu_pmu_device *dev, const struct gpu_pmu_device_info *info)
{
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
	dev->wants_periods = info->wants_periods;
	dev->notify = info->notify;
	dev->priv = info->priv;

	return gpu_pmu_units_init(dev);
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
	INIT_LIST_HEAD(&dev->attributes);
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

/*
 * Picks the number for @dev: the one that it had before, or else the lowest that was never used,
 * or else that of an absent GPU with no open event. An absent GPU cannot gain events.
 *
 * A GPU that cannot be read yet has no UUID, so an empty UUID matches any other. The last match
 * wins, which makes the real device take the number that its placeholder took.
 */
static struct gpu_pmu_gpu *pick_gpu(const struct gpu_pmu_device *dev)
{
	struct gpu_pmu_gpu *gpu, *known = NULL, *unused = NULL, *abandoned = NULL;

	guard(mutex)(&gpu_pmu_mutex);
	for_each_gpu(gpu, GPU_PMU_ALL_GPUS) {
		if (!gpu->dev) {
			unused = unused ?: gpu;
			continue;
		}
		if (!gpu->present && RB_EMPTY_ROOT(&gpu->counters) && !READ_ONCE(gpu->nr_named))
			abandoned = abandoned ?: gpu;
		if (strcmp(gpu->dev->bus_id, dev->bus_id))
			continue;

		if (gpu->present)
			return ERR_PTR(gpu_pmu_refuse(-EEXIST, "%s is already dev%u", dev->bus_id,
						      gpu->index));
		if (gpu->dev->flags == dev->flags &&
		    (!*gpu->uuid || !*dev->uuid || !strcmp(gpu->uuid, dev->uuid)))
			known = gpu;
	}

	gpu = known ?: unused ?: abandoned;
	return gpu ?: ERR_PTR(gpu_pmu_refuse(-ENOSPC, "%s: all %d device numbers are in use",
					     dev->bus_id, GPU_PMU_MAX_DEVICES));
}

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
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_gpu *gpu;
	int err;

	if (list_empty(&dev->units))
		return gpu_pmu_refuse(-EINVAL, "%s has nothing to count", dev->bus_id);
	list_for_each_entry(signal, &dev->signals, entry) {
		if (signal->config & GPU_PMU_CONFIG_SPAN &&
		    !gpu_pmu_device_offers(dev, signal->event->config))
			return gpu_pmu_refuse(-EINVAL, "%s has the span of %s, but not that event",
					      dev->bus_id, signal->event->name);
		if (gpu_pmu_catalog_is_level(signal->event) &&
		    (!gpu_pmu_signal_pushed(signal) || signal->tile != GPU_PMU_TILE_COMMON ||
		     signal->selectable ||
		     !gpu_pmu_device_offers(dev, signal->config | GPU_PMU_CONFIG_SPAN)))
			return gpu_pmu_refuse(-EINVAL,
					      "%s: the level %s must be pushed, for the whole device and with its span",
					      dev->bus_id, signal->event->name);
	}

	guard(mutex)(&register_mutex);
	gpu = pick_gpu(dev);
	if (IS_ERR(gpu))
		return PTR_ERR(gpu);

	dev->gpu = gpu;
	err = gpu_pmu_sysfs_add(dev);
	if (err) {
		dev->gpu = NULL;
		return err;
	}

	gpu_pmu_attach(dev);
	kobject_uevent(&dev->dev.kobj, KOBJ_ADD);
	return 0;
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

	if (dev->gpu) {
		guard(mutex)(&register_mutex);
		gpu_pmu_detach(dev);
		gpu_pmu_sysfs_del(dev);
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
	return dev->gpu->index;
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_index);
