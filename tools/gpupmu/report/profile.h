/* SPDX-License-Identifier: MIT */
/*
 * A profile takes a timeline, and works out where the GPUs' idle time went.
 */
#ifndef GPUPMU_REPORT_PROFILE_H
#define GPUPMU_REPORT_PROFILE_H

#include <linux/gpu_pmu.h>

#include "load.h"
#include "tree.h"
#include "util.h"

/* A GPU that was busy for less of the time than this was not the program's. */
#define UNUSED_SHARE	0.001

/**
 * struct profile - starts zeroed, but for @wanted and @pid
 * @consumer: takes the timeline
 * @wanted: the mask of the GPUs that the user named, or zero for those that worked
 * @pid: only this process's regions and stacks count; zero for all
 * @loads: by the GPU's number
 * @regions: the tree of regions
 * @stacks: the tree of thread names and calls
 * @estimate: each region's energy and load
 * @threads: what is known of each, for tsearch()
 * @cut_short: the trace lacks its end; the caller sets this
 * @stacks_missing: the recording lacks some of its stacks
 * @failed: memory was short
 * @gpus: the mask of the GPUs in the result; profile_finish() sets this and the rest
 * @unused: of those that are left out as they hardly worked
 * @unknown: of those that are left out as their load is not known
 * @nr_bystanders: how many threads have their waits left out of @stacks, as they did little else
 */
struct profile {
	struct consumer consumer;
	uint64_t wanted;
	int pid;
	struct load loads[GPU_PMU_MAX_DEVICES];
	struct tree regions, stacks;
	struct estimate *estimate;
	void *threads;
	bool cut_short;
	bool stacks_missing;
	bool failed;
	uint64_t gpus, unused, unknown;
	size_t nr_bystanders;
};

bool profile_start(struct profile *profile, struct error *error);
/* After the timeline. Its tracks must last as long as the profile. */
bool profile_finish(struct profile *profile, struct error *error);
void profile_free(struct profile *profile);

/* What to call a node in any output. A NULL @node is the unresolved time of its parent. */
const char *profile_label(const struct profile *profile, const struct node *node);
bool profile_is_simulated(const struct profile *profile);

#endif
