// SPDX-License-Identifier: MIT
/*
 * The steps of a GPU's load and power.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "gpupmu.h"
#include "load.h"
#include "util.h"

/* A GPU whose load is below this draws its idle power. */
#define IDLE_PERCENT	1

void load_add_track(struct load *load, const struct track *track)
{
	if (track->role == TRACK_BUSY && !load->busy.track)
		load->busy.track = track;
	if (track->role == TRACK_POWER && !load->power.track)
		load->power.track = track;
}

/* A source's steps vary a little, so three quarters of the resolution count as a whole step. */
static bool add_step(struct steps *steps, struct point point)
{
	struct point *last = steps->nr ? &steps->all[steps->nr - 1] : NULL, *all;

	if (last && last->until_ns == point.since_ns &&
	    step_length(last) < 0.75 * (double)steps->track->resolution_ns) {
		double sum = last->value * step_length(last) + point.value * step_length(&point);

		last->until_ns = point.until_ns;
		last->doubt_ns = MAX(last->doubt_ns, point.doubt_ns);
		last->value = sum / step_length(last);
		return true;
	}

	all = grow(steps->all, steps->nr, sizeof(*all));
	if (!all)
		return false;
	steps->all = all;
	all[steps->nr++] = point;
	return true;
}

bool load_add_point(struct load *load, const struct track *track, const struct point *point)
{
	bool missing = isnan(point->value) || point->marks & GPUPMU_MARK_GAP;
	struct point step = *point;

	if (track == load->power.track)
		return missing || add_step(&load->power, step);
	if (track != load->busy.track)
		return true;

	if (load->until_ns && point->since_ns > load->until_ns)
		load->missing_ns += point->since_ns - load->until_ns;
	load->until_ns = point->until_ns;
	if (missing) {
		load->missing_ns += point->until_ns - point->since_ns;
		return true;
	}
	load->marks |= point->marks;
	load->doubt_ns = MAX(load->doubt_ns, point->doubt_ns);

	/* A step that seems shorter than it was can have over 100%. The next step gets the rest. */
	step.value = fmax(step.value, 0) + 100 * load->excess_ns / step_length(&step);
	load->excess_ns = fmin(fmax(step_busy_ns(&step) - step_length(&step), 0),
			       2 * (double)step.doubt_ns);
	step.value = fmin(step.value, 100);
	return add_step(&load->busy, step);
}

size_t step_after(const struct steps *steps, uint64_t ns)
{
	size_t low = 0, high = steps->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (steps->all[middle].until_ns > ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Whether the GPU is known to have had no work during a step of its power. */
static bool was_idle(const struct steps *busy, const struct point *power)
{
	uint64_t ns = power->since_ns;

	for (size_t i = step_after(busy, ns); i < busy->nr && ns < power->until_ns; i++) {
		if (busy->all[i].since_ns > ns || busy->all[i].value >= IDLE_PERCENT)
			return false;
		ns = busy->all[i].until_ns;
	}
	return ns >= power->until_ns;
}

void load_finish(struct load *load)
{
	double sum = 0, ns = 0;

	for (size_t i = 0; i < load->busy.nr; i++) {
		load->total_ns += step_length(&load->busy.all[i]);
		load->idle_ns += step_length(&load->busy.all[i]) - step_busy_ns(&load->busy.all[i]);
	}
	for (size_t i = 0; i < load->power.nr; i++) {
		const struct point *step = &load->power.all[i];

		if (was_idle(&load->busy, step)) {
			sum += step->value * step_length(step);
			ns += step_length(step);
		}
	}
	load->idle_power_ns = ns;
	load->idle_watts = ns ? sum / ns : NAN;
}

void load_free(struct load *load)
{
	free(load->busy.all);
	free(load->power.all);
}
