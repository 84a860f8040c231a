/* SPDX-License-Identifier: MIT */
/*
 * How busy one GPU was, step by step, and what it drew while idle.
 */
#ifndef GPUPMU_REPORT_LOAD_H
#define GPUPMU_REPORT_LOAD_H

#include "timeline/timeline.h"

/* The points of one track that have a value, in order. None is much shorter than the resolution. */
struct steps {
	const struct track *track;
	struct point *all;
	size_t nr;
};

/**
 * struct load - one GPU
 * @busy: its first %TRACK_BUSY
 * @power: its first %TRACK_POWER
 * @marks: of all the points of @busy
 * @until_ns: the end of the last of those points
 * @missing_ns: the length of the gaps in @busy, and of points that are not in the trace
 * @doubt_ns: the largest doubt about the times of a step of @busy
 * @excess_ns: work that did not fit into the last step
 * @total_ns: the length of the steps of @busy; load_finish() sets this and the rest
 * @idle_ns: the part of that in which the GPU had no work
 * @idle_power_ns: the length of the steps of @power in which it had none
 * @idle_watts: the mean of those steps; NAN if there are none
 */
struct load {
	struct steps busy, power;
	unsigned int marks;
	uint64_t until_ns;
	uint64_t missing_ns;
	uint64_t doubt_ns;
	double excess_ns;
	double total_ns;
	double idle_ns;
	double idle_power_ns;
	double idle_watts;
};

void load_add_track(struct load *load, const struct track *track);
/* Returns false if out of memory. */
bool load_add_point(struct load *load, const struct track *track, const struct point *point);
void load_finish(struct load *load);
void load_free(struct load *load);

static inline double step_length(const struct point *step)
{
	return (double)(step->until_ns - step->since_ns);
}

static inline double step_busy_ns(const struct point *step)
{
	return step_length(step) * step->value / 100;
}

/* The index of the first step that ends after @ns; @steps->nr if none does. */
size_t step_after(const struct steps *steps, uint64_t ns);

#endif
