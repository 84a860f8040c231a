/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_SELECT_H
#define _GPU_PMU_SELECT_H

#include "core.h"

struct perf_event_attr;

/**
 * struct query - one open in progress
 * @privileged: the caller is perfmon_capable()
 * @name: of the event, for the log
 * @config: of the signals that it looks for
 * @entry: its catalog entry; NULL for a raw event
 * @set: its metric set, or NULL
 * @raw_code: the hardware id of a raw event
 * @devices: mask of the devices that it selects
 * @tiles: the tile selector
 * @instances: the instance selector
 * @tiles_found: tiles on which it selects something
 * @instances_found: instances that it selects on some tile
 * @nr_counters: how many counters it selects
 */
struct query {
	bool privileged;
	const char *name;
	u32 config;
	const struct gpu_pmu_entry *entry;
	struct gpu_pmu_set *set;
	u16 raw_code;
	u64 devices;
	u32 tiles;
	u64 instances;
	u32 tiles_found;
	u64 instances_found;
	unsigned int nr_counters;
};

/* Only a privileged caller may write to the log. */
#define refuse(q, err, ...)				\
({							\
	if ((q)->privileged)				\
		gpu_pmu_refuse(0, __VA_ARGS__);		\
	(err);						\
})

int gpu_pmu_select(struct query *q, const struct perf_event_attr *attr);
int gpu_pmu_select_counters(const struct query *q, struct gpu_pmu_event *ev);

#endif
