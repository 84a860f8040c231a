/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_STAT_SCOPE_H
#define GPUPMU_STAT_SCOPE_H

#include <linux/gpu_pmu.h>

#include "row.h"

#define MAX_PARTS	(GPU_PMU_MAX_TILES * GPU_PMU_MAX_INSTANCES)
#define CONFIG_UNIT(config)	((unsigned int)(((config) & GPU_PMU_CONFIG_UNIT) >> 16))

enum per {
	PER_GPU,
	PER_TILE,
	PER_LINK,
	PER_CORE,
	/* Links and cores alike. */
	PER_INSTANCE,
};

/**
 * struct scope - an event on one GPU, or on a part of it
 * @place: what to call that part
 * @event: the event; for a raw id, another of its unit; NULL if the GPU lacks it
 * @config: with no tile mask
 * @tiles: a mask; zero is all
 * @instances: the same, of links or cores
 */
struct scope {
	struct place place;
	const struct gpupmu_event *event;
	uint64_t config;
	uint64_t tiles;
	uint64_t instances;
};

/* @event may be NULL. */
struct scope scope_of_event(const struct gpupmu_gpu *gpu, const struct gpupmu_event *event);
struct scope scope_of_selector(const struct gpupmu_gpu *gpu,
			       const struct gpupmu_selector *selector);

/* Splits as finely as asked and as the event allows. There are no parts if the GPU lacks it. */
size_t scope_split(const struct scope *scope, enum per per, struct scope parts[MAX_PARTS]);

/* The unit that counts a @config on a tile, which may be %WHOLE; or NULL. */
const struct gpupmu_unit *find_unit(const struct gpupmu_gpu *gpu, int tile, uint64_t config);

static inline bool is_of_cores(uint64_t config)
{
	return CONFIG_UNIT(config) == GPU_PMU_UNIT_AIC || CONFIG_UNIT(config) == GPU_PMU_UNIT_AIV;
}

/* Whether it counts its event's own measure, and not a raw id or the event's gaps or span. */
static inline bool scope_is_named(const struct scope *scope)
{
	return !(scope->config & (GPU_PMU_CONFIG_RAW | GPU_PMU_CONFIG_GAP | GPU_PMU_CONFIG_SPAN));
}

/* From a count to its measure. */
static inline double scope_scale(const struct scope *scope)
{
	return scope->event && scope_is_named(scope) ? gpupmu_event_scale(scope->event) : 1;
}

#endif
