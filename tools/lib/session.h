/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_SESSION_H
#define GPUPMU_SESSION_H

#include "group.h"

/**
 * struct gpupmu_session - counters that start and stop together
 * @ctx: takes the errors
 * @creator: the process that made it
 * @list: the caller's counters
 * @gaps: gpu/unavailable/ for each GPU that those are on, as one group
 * @gap_gpus: the GPU of each of @gaps
 * @gpus: the mask of those
 * @fed: those of them that a daemon updates
 * @interval_ms: the longest time between those updates
 * @running: between a start and a stop
 * @in_query: between a query's begin and its end
 * @stat: that query's connection to gpupmu stat, or -1
 */
struct gpupmu_session {
	struct gpupmu *ctx;
	pid_t creator;
	struct group_list list;
	struct group_list gaps;
	uint8_t gap_gpus[GPU_PMU_MAX_DEVICES];
	uint64_t gpus;
	uint64_t fed;
	uint64_t interval_ms;
	bool running;
	bool in_query;
	int stat;
};

#endif
