/* SPDX-License-Identifier: MIT */
/*
 * What the library's files share. No name here starts with gpupmu_, as those are exported.
 */
#ifndef GPUPMU_INTERNAL_H
#define GPUPMU_INTERNAL_H

#include <errno.h>
#include <linux/perf_event.h>

#include "gpupmu.h"
#include "pmu.h"

#define NAME_SIZE	64

/* The tiles, and after them the GPU as a whole. */
#define PLACE_COMMON	GPU_PMU_MAX_TILES
#define NR_PLACES	(PLACE_COMMON + 1)

#define EVENT_BITS	(GPU_PMU_CONFIG_UNIT | GPU_PMU_CONFIG_EVENT)
#define GAP_CONFIG	GPU_PMU_CONFIG(GPU_PMU_UNIT_DEVICE, GPU_PMU_UNAVAILABLE)

/* @mask is a constant, with no holes. */
#define FIELD_GET(mask, word)	(((word) & (mask)) >> __builtin_ctzll(mask))

/* @id is 0 for a provider's own unit that has no named event. */
struct gpupmu_unit {
	unsigned int gpu;
	unsigned int place;
	unsigned int id;
	uint64_t instances;
	char name[NAME_SIZE];
	char chip[GPU_PMU_CHIP_SIZE];
};

/* @places is a mask, and @instances is by place. */
struct gpupmu_event {
	uint64_t config;
	char name[NAME_SIZE];
	char measure[NAME_SIZE];
	const char *description;
	double scale;
	bool sampled;
	uint32_t places;
	uint64_t instances[NR_PLACES];
};

struct gpupmu_gpu {
	unsigned int index;
	char name[GPU_PMU_ID_SIZE];
	char bus_id[GPU_PMU_ID_SIZE];
	char uuid[GPU_PMU_ID_SIZE];
	char source[GPU_PMU_SOURCE_SIZE];
	uint64_t simulated;
	uint64_t tiles;
	uint64_t interval_ms;
	uint64_t refresh_ms;
	struct gpupmu_unit *units;
	size_t nr_units;
	struct gpupmu_event *events;
	size_t nr_events;
};

/* @type is the PMU's. */
struct gpupmu {
	struct error error;
	uint64_t type;
	size_t nr_gpus;
	struct gpupmu_gpu gpus[GPU_PMU_MAX_DEVICES];
};

/* For "return refuse(...)". */
#define refuse(ctx, err, ...)	(set_error(&(ctx)->error, __VA_ARGS__), -(err))
#define no_memory(ctx)		refuse(ctx, ENOMEM, "out of memory")

/* scan.c */
void lib_forget_gpus(struct gpupmu *ctx);

/* Gives the name of a place's directory. */
const char *lib_place_name(unsigned int place, char name[NAME_SIZE]);

static inline int lib_scan_once(struct gpupmu *ctx)
{
	int nr = ctx->nr_gpus ? 0 : gpupmu_scan(ctx);

	return nr < 0 ? nr : 0;
}

/* select.c */

/* Gives the mask of the GPUs on which the kernel would count @selector, or says why none. */
int lib_select(struct gpupmu *ctx, const struct gpupmu_selector *selector, uint64_t *gpus);

/* Gives the name of a selector's event, for a message. */
const char *lib_event_name(const struct gpupmu *ctx, uint64_t config, char name[2 * NAME_SIZE]);

/* open.c */

/* Completes @attr and opens it, under @leader or -1. Returns the file descriptor. */
int lib_open(struct gpupmu *ctx, const struct gpupmu_selector *selector,
	     struct perf_event_attr *attr, int leader);

/* Waits for an update from each of these fed GPUs that is present. */
int lib_flush(struct gpupmu *ctx, uint64_t gpus);

/* Whether the kernel flushes for this thread: it wakes no daemon for the unprivileged. */
bool lib_may_flush(void);

#endif
