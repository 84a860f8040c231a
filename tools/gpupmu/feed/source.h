/* SPDX-License-Identifier: MIT */
/*
 * What the feed daemon needs of a source of GPU data. A source only reads raw
 * accumulators; wraps, resets and scaling are accumulator.c's business.
 */
#ifndef GPUPMU_SOURCE_H
#define GPUPMU_SOURCE_H

#include <linux/gpu_pmu.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "accumulator.h"

#define GPU_MAX_COUNTERS	128
#define GPU_ERROR_SIZE		160

/* In place of an instance, for an event that is not per link. */
#define NO_INSTANCE		(-1)

/**
 * struct counter - one accumulator of a GPU, and the event that it feeds
 * @unit: the event's unit
 * @event: its number there
 * @instance: link, or %NO_INSTANCE
 * @where: the source's own, to find the value by
 * @acc: its shape, and its last reading
 * @valid: the last read gave a @value
 * @value: the raw reading
 */
struct counter {
	uint8_t unit;
	uint16_t event;
	int instance;
	size_t where;
	struct accumulator acc;
	bool valid;
	uint64_t value;
};

/**
 * struct gpu - one GPU that a source has found
 * @source: who reads it
 * @dir: its directory in sysfs
 * @bus_id: its PCI address
 * @name: its model
 * @uuid: its serial number, or ""
 * @origin: what is read, in words
 * @refresh_ms: how old the source's data may be
 * @clock_ns: the source's own time of the last read, or zero
 * @priv: the source's own
 * @error: why the last probe or read failed
 * @nr_counters: length of @counters
 * @counters: the instances of an event are adjacent
 */
struct gpu {
	const struct source *source;
	int dir;
	char bus_id[GPU_PMU_ID_SIZE];
	char name[GPU_PMU_ID_SIZE];
	char uuid[GPU_PMU_ID_SIZE];
	char origin[GPU_PMU_ID_SIZE];
	unsigned int refresh_ms;
	uint64_t clock_ns;
	const void *priv;
	char error[GPU_ERROR_SIZE];
	size_t nr_counters;
	struct counter counters[GPU_MAX_COUNTERS];
};

/**
 * struct source - one way to read GPUs
 * @claims: whether a device directory is one of its GPUs; must not wake it
 * @probe: fills in the description and the counters
 * @read: sets the value of each counter
 *
 * @probe and @read are called only while the GPU is awake. They return false
 * after gpu_fail().
 */
struct source {
	bool (*claims)(int dir);
	bool (*probe)(struct gpu *gpu);
	bool (*read)(struct gpu *gpu);
};

extern const struct source amdgpu_metrics_source;

/* Sets gpu->error, and returns false. */
bool gpu_fail(struct gpu *gpu, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

#endif
