/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Provider API of the "gpu" perf PMU. See Documentation/providers.rst.
 *
 * A provider allocates a device, adds its units and registers it. The core
 * either reads a unit through its ops, in atomic context, or has increments
 * pushed to it by a provider that needs to sleep. One device may have both.
 */
#ifndef _LINUX_GPU_PMU_H
#define _LINUX_GPU_PMU_H

#include <linux/bits.h>
#include <linux/types.h>
#include <uapi/linux/gpu_pmu.h>

struct device;
struct gpu_pmu_device;
struct regmap;

#define GPU_PMU_MAX_HW_COUNTERS	64	/* in one unit's pool */
#define GPU_PMU_MAX_EVENTS	4096	/* of one device, over all its units */
#define GPU_PMU_NAME_SIZE	32	/* of a provider's own names, with the NUL */

/**
 * struct gpu_pmu_device_info - describes a device
 * @name: the model
 * @bus_id: where the device sits. No two registered devices share it.
 * @uuid: serial number, or NULL. A device that returns with the same @bus_id,
 *	@uuid and @flags gets its number and its open events back.
 * @source: where the numbers come from
 * @parent: target of the "device" link in sysfs, or NULL
 * @flags: %GPU_PMU_DEVICE_SIMULATED or zero
 * @nr_tiles: 1 to %GPU_PMU_MAX_TILES
 * @interval_ms: with pushed units, the time between calls of gpu_pmu_push()
 * @refresh_ms: how old the source's own data may be
 * @notify: with pushed units, says that gpu_pmu_get_request() has news. It must
 *	not block, and may run before registration returns.
 * @priv: passed to @notify
 */
struct gpu_pmu_device_info {
	const char *name;
	const char *bus_id;
	const char *uuid;
	const char *source;
	struct device *parent;
	u32 flags;
	u32 nr_tiles;
	u32 interval_ms;
	u32 refresh_ms;
	void (*notify)(void *priv);
	void *priv;
};

/**
 * struct gpu_pmu_event_info - one event of a unit
 * @id: its number within the unit
 * @code: the hardware's id for it, which is passed back to the unit's ops
 * @flags: %GPU_PMU_EVENT_SAMPLED or zero
 * @name: in a unit of the provider's own, the event's name in [a-z0-9_]
 * @unit: in such a unit, what it counts, such as "Bytes"; may be NULL
 * @scale: in such a unit, a decimal that turns a count into @unit; may be NULL
 */
struct gpu_pmu_event_info {
	u16 id;
	u16 code;
	u32 flags;
	const char *name;
	const char *unit;
	const char *scale;
};

/**
 * struct gpu_pmu_hw_counter - what a unit is asked to count, and where
 * @code: &gpu_pmu_event_info.code, or a raw hardware id
 * @instance: link or core; zero in a unit without instances
 * @slot: which counter of the pool; zero in a unit without a pool
 * @last: the unit's own, to keep its previous reading in
 */
struct gpu_pmu_hw_counter {
	u16 code;
	u8 instance;
	u8 slot;
	u64 last;
};

/**
 * struct gpu_pmu_unit_ops - how the core reads a unit
 * @start: programs a counter and takes its first reading. It must not wait for
 *	the hardware: return an error with the counter off, and the core tries
 *	again later.
 * @read: stores the rise since the last good reading in @delta. Returns
 *	-ESTALE if the counter has lost its programming, and is then followed by
 *	@start. After another error the core keeps calling @read.
 * @stop: turns a started counter off. Optional.
 * @valid_raw: whether the hardware takes a raw id. Optional; without it the
 *	unit has no raw events. It runs for any caller, so it may only compute.
 * @release: frees @priv once the core is done with it. Optional. May sleep.
 *
 * @start, @read and @stop run under the core's raw spinlock with interrupts
 * off, on any CPU, and only while the device is %GPU_PMU_RUNNING.
 */
struct gpu_pmu_unit_ops {
	int (*start)(void *priv, struct gpu_pmu_hw_counter *hw);
	int (*read)(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta);
	void (*stop)(void *priv, struct gpu_pmu_hw_counter *hw);
	bool (*valid_raw)(void *priv, u16 code);
	void (*release)(void *priv);
};

/**
 * struct gpu_pmu_unit_info - describes one unit on one tile
 * @id: an &enum gpu_pmu_unit_id, or zero for a unit of the provider's own
 * @tile: tile number, or %GPU_PMU_TILE_COMMON
 * @name: for a unit of the provider's own, its name in [a-z0-9_]
 * @instances: mask of the links or cores that have each of @events; zero if
 *	they are not per instance
 * @events: what the unit counts
 * @nr_events: length of @events
 * @ops: NULL for a pushed unit, which has none of the fields below
 * @priv: passed to @ops
 * @chip: names the meaning of raw ids; one raw event never spans two chips
 * @nr_counters: size of the pool that the events share, or zero if each has a
 *	fixed counter
 * @poll_ms: the core reads running counters this often. Choose well under the
 *	shortest time in which one can wrap.
 */
struct gpu_pmu_unit_info {
	u8 id;
	u8 tile;
	const char *name;
	u64 instances;
	const struct gpu_pmu_event_info *events;
	unsigned int nr_events;
	const struct gpu_pmu_unit_ops *ops;
	void *priv;
	const char *chip;
	unsigned int nr_counters;
	unsigned int poll_ms;
};

/**
 * enum gpu_pmu_state - whether the core may touch a device's read units
 * @GPU_PMU_RUNNING: it may; a new device starts so
 * @GPU_PMU_SUSPENDED: the GPU sleeps. It counts nothing, which is true.
 * @GPU_PMU_RESETTING: the GPU cannot be counted, and is reported unavailable
 */
enum gpu_pmu_state {
	GPU_PMU_RUNNING,
	GPU_PMU_SUSPENDED,
	GPU_PMU_RESETTING,
};

struct gpu_pmu_device *gpu_pmu_device_alloc(const struct gpu_pmu_device_info *info);
int gpu_pmu_device_add_unit(struct gpu_pmu_device *dev, const struct gpu_pmu_unit_info *info);
int gpu_pmu_device_register(struct gpu_pmu_device *dev);
void gpu_pmu_device_destroy(struct gpu_pmu_device *dev);
unsigned int gpu_pmu_device_index(const struct gpu_pmu_device *dev);
void gpu_pmu_device_set_state(struct gpu_pmu_device *dev, enum gpu_pmu_state state);

u64 gpu_pmu_get_request(struct gpu_pmu_device *dev, u32 *flags, u64 *wanted);
int gpu_pmu_push(struct gpu_pmu_device *dev, u64 serial, u32 flags,
		 const struct gpu_pmu_increment *increments, unsigned int nr);

/**
 * gpu_pmu_hw_advance() - take a reading of a counter that wraps
 * @hw: the counter
 * @value: what it reads now
 * @bits: its width, 1 to 64
 *
 * Return: the rise since the previous reading.
 */
static inline u64 gpu_pmu_hw_advance(struct gpu_pmu_hw_counter *hw, u64 value, unsigned int bits)
{
	u64 delta = (value - hw->last) & GENMASK_ULL(bits - 1, 0);

	hw->last = value;
	return delta;
}

/* Register units that come with the core. */

/**
 * enum gpu_pmu_xgmi_chip - chips with Data Fabric 3.6 link counters
 * @GPU_PMU_XGMI_VEGA20: MI50 and MI60; two links
 * @GPU_PMU_XGMI_ARCTURUS: MI100; six links
 */
enum gpu_pmu_xgmi_chip {
	GPU_PMU_XGMI_VEGA20,
	GPU_PMU_XGMI_ARCTURUS,
};

int gpu_pmu_xgmi_add(struct gpu_pmu_device *dev, unsigned int tile, struct regmap *map,
		     enum gpu_pmu_xgmi_chip chip);

#endif /* _LINUX_GPU_PMU_H */
