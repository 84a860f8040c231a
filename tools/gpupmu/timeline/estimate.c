// SPDX-License-Identifier: MIT
/*
 * A step that lies inside a name's regions is all that name's. A step that lies partly inside is
 * shared out by time, and the bound allows for its work having fallen anywhere in it. Where many
 * steps are shared, fit.c may tell more.
 */
#include <linux/gpu_pmu.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "coverage.h"
#include "fit.h"
#include "meter.h"
#include "util.h"

#define MAX_SERIES	(2 * (size_t)GPU_PMU_MAX_DEVICES)

/* Edges are held for a track that lags, but only so many. The track then has a gap. */
#define MAX_HELD_EDGES	(1 << 21)

/* A name is fitted only if it shares so many steps, and if that cuts its bound to this share. */
#define MIN_FITTED_STEPS	20
#define WORTH_FITTING		0.75

/* A step whose times are in doubt may have been stretched by this share, to join two clocks. */
#define STRETCH		0.001

/**
 * struct integral - of one track over one name's time, in the track's unit times seconds
 * @even: if each step's value was even throughout the step
 * @least: the least that the steps allow
 * @most: and the most
 * @seen_ns: how much of the name's time was in steps with a value
 * @nr_shared: how many steps were only partly the name's
 * @marks: of the steps
 */
struct integral {
	double even;
	double least;
	double most;
	uint64_t seen_ns;
	uint64_t nr_shared;
	unsigned int marks;
};

/**
 * struct series - what is kept of one track
 * @source: tells the producer's tracks apart. It is gone after the timeline.
 * @track: a copy of that, without its texts
 * @points: those that wait for the regions of their time to be settled
 * @nr_points: how many
 * @until_ns: the end of the last step that was summed up
 * @doubt_ns: the largest of any step
 * @highest: value of any step
 * @marks: of all steps with a value
 * @cursor: near @until_ns
 * @integrals: by name
 * @fit: of the first names
 */
struct series {
	const struct track *source;
	struct track track;
	struct point *points;
	size_t nr_points;
	uint64_t until_ns;
	uint64_t doubt_ns;
	double highest;
	unsigned int marks;
	struct cursor cursor;
	struct integral integrals[ESTIMATE_MAX_NAMES];
	struct fit fit;
};

/* A region that has not ended. @name is ESTIMATE_MAX_NAMES if there was no room for it. */
struct call {
	struct thread thread;
	unsigned int name;
};

/**
 * struct estimate - one timeline
 * @consumer: comes first, so that its address is the estimate's
 * @totals: by name
 * @nr_names: how many
 * @tree: finds @totals by their names
 * @calls: of all threads, as they began
 * @nr_calls: how many
 * @coverage: the regions' times
 * @oldest: before the first edge that @coverage still has
 * @series: the tracks that matter
 * @nr_series: how many
 * @nr_lost: regions
 * @nr_unnamed: regions
 * @short_of_memory: something was not noted, so nothing more is
 */
struct estimate {
	struct consumer consumer;
	struct region_total totals[ESTIMATE_MAX_NAMES];
	size_t nr_names;
	void *tree;
	struct call *calls;
	size_t nr_calls;
	struct coverage coverage;
	struct cursor oldest;
	struct series *series[MAX_SERIES];
	size_t nr_series;
	uint64_t nr_lost;
	uint64_t nr_unnamed;
	bool short_of_memory;
};

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_SECOND;
}

static uint64_t before(uint64_t ns, uint64_t by)
{
	return ns > by ? ns - by : 0;
}

static uint64_t after(uint64_t ns, uint64_t by)
{
	return ns + MIN(by, UINT64_MAX - ns);
}

static const struct series *find_series(const struct estimate *estimate, unsigned int gpu,
					enum track_role role)
{
	for (size_t i = 0; i < estimate->nr_series; i++) {
		const struct series *series = estimate->series[i];

		if (series->track.gpu == gpu && series->track.role == role)
			return series;
	}
	return NULL;
}

static void take_track(struct consumer *self, const struct track *track)
{
	struct estimate *estimate = (struct estimate *)self;
	struct series *series;

	if (track->role == TRACK_OTHER || estimate->nr_series == MAX_SERIES ||
	    find_series(estimate, track->gpu, track->role))
		return;

	series = calloc(1, sizeof(*series));
	estimate->short_of_memory |= !series;
	if (!series)
		return;
	series->source = track;
	series->track = *track;
	series->track.name = NULL;
	series->track.unit = NULL;
	series->cursor = estimate->oldest;
	estimate->series[estimate->nr_series++] = series;
}

static void take_point(struct consumer *self, const struct track *track, const struct point *point)
{
	struct estimate *estimate = (struct estimate *)self;

	for (size_t i = 0; i < estimate->nr_series; i++) {
		struct series *series = estimate->series[i];
		struct point *points;

		if (series->source != track)
			continue;
		points = grow(series->points, series->nr_points, sizeof(*points));
		estimate->short_of_memory |= !points;
		if (!points)
			return;
		points[series->nr_points++] = *point;
		series->points = points;
	}
}

static int by_name(const void *left, const void *right)
{
	const struct region_total *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static unsigned int number_of(struct estimate *estimate, const char *name)
{
	const struct region_total key = { .name = name };
	struct region_total **found = tfind(&key, &estimate->tree, by_name), *total;

	if (found)
		return *found - estimate->totals;
	if (estimate->nr_names == ESTIMATE_MAX_NAMES)
		return ESTIMATE_MAX_NAMES;

	total = &estimate->totals[estimate->nr_names++];
	total->name = strdup(name);
	estimate->short_of_memory |= !total->name || !tsearch(total, &estimate->tree, by_name);
	return total - estimate->totals;
}

static void add_edge(struct estimate *estimate, unsigned int name, uint64_t ns, bool opens)
{
	if (name == ESTIMATE_MAX_NAMES) {
		estimate->nr_unnamed += opens;
		return;
	}
	estimate->totals[name].calls += opens;
	if (ns < estimate->coverage.settled_ns)
		estimate->totals[name].marks |= GPUPMU_MARK_GAP;
	if (!coverage_add(&estimate->coverage, (struct edge) { ns, name, opens }))
		estimate->short_of_memory = true;
}

static void take_begin(struct consumer *self, struct thread thread, uint64_t ns, const char *name)
{
	struct estimate *estimate = (struct estimate *)self;
	struct call *calls;

	if (estimate->short_of_memory)
		return;
	calls = grow(estimate->calls, estimate->nr_calls, sizeof(*calls));
	estimate->short_of_memory |= !calls;
	if (!calls)
		return;
	estimate->calls = calls;
	calls[estimate->nr_calls] = (struct call) { thread, number_of(estimate, name) };
	add_edge(estimate, calls[estimate->nr_calls++].name, ns, true);
}

static void take_end(struct consumer *self, struct thread thread, uint64_t ns)
{
	struct estimate *estimate = (struct estimate *)self;

	for (size_t i = estimate->nr_calls; !estimate->short_of_memory && i--;) {
		struct call *call = &estimate->calls[i];

		if (call->thread.pid != thread.pid || call->thread.tid != thread.tid)
			continue;
		add_edge(estimate, call->name, ns, false);
		memmove(call, call + 1, (--estimate->nr_calls - i) * sizeof(*call));
		return;
	}
}

static void take_lost(struct consumer *self, struct thread thread, uint64_t ns, uint64_t nr)
{
	(void)thread;
	(void)ns;
	((struct estimate *)self)->nr_lost += nr;
}

/* Sets @open_ns to each name's time between @since and @until, and tells @fit if there is one. */
static void measure(const struct estimate *estimate, struct cursor *cursor, uint64_t since,
		    uint64_t until, uint64_t *open_ns, struct fit *fit)
{
	const struct edge *edge;
	uint64_t at = since;

	memset(open_ns, 0, estimate->nr_names * sizeof(*open_ns));
	coverage_seek(&estimate->coverage, cursor, since);
	do {
		uint64_t mask = cursor->open[0], next;

		edge = coverage_next(&estimate->coverage, cursor, until);
		next = edge ? edge->ns : until;
		if (edge)
			open_ns[edge->name] += edge->opens ? since - next : next - since;
		if (fit)
			fit_overlap(fit, mask, seconds(next - at));
		at = next;
	} while (edge);

	for (size_t name = 0; name < estimate->nr_names; name++)
		open_ns[name] += cursor_is_open(cursor, name) ? until - since : 0;
}

/* The most of a step's @amount that fits in @ns. No GPU tells how high its power can peak. */
static double most_in(const struct series *series, double amount, uint64_t ns)
{
	if (series->track.role == TRACK_BUSY)
		return fmin(amount, 100 * seconds(ns));
	return ns ? amount : 0;
}

static void add_step(struct estimate *estimate, struct series *series, const struct point *point)
{
	uint64_t first = before(point->since_ns, point->doubt_ns);
	uint64_t last = after(point->until_ns, point->doubt_ns);
	uint64_t inside[ESTIMATE_MAX_NAMES], near[ESTIMATE_MAX_NAMES];
	uint64_t length = point->until_ns - point->since_ns;
	size_t nr_fitted = MIN(estimate->nr_names, FIT_MAX_NAMES);
	double amount = point->value * seconds(length), shares[FIT_MAX_NAMES];
	double stretch = point->doubt_ns ? STRETCH * amount : 0;
	bool usable = isfinite(amount) && amount >= 0 && point->until_ns > point->since_ns &&
		      point->since_ns >= series->until_ns &&
		      first >= estimate->coverage.forgotten_ns;

	if (!usable || point->since_ns != series->until_ns)
		fit_gap(&series->fit);
	series->until_ns = MAX(series->until_ns, point->until_ns);
	if (!usable)
		return;
	series->doubt_ns = MAX(series->doubt_ns, point->doubt_ns);
	series->highest = fmax(series->highest, point->value);
	series->marks |= point->marks;

	measure(estimate, &series->cursor, first, last, near, NULL);
	measure(estimate, &series->cursor, point->since_ns, point->until_ns, inside, &series->fit);
	for (size_t name = 0; name < estimate->nr_names; name++) {
		struct integral *integral = &series->integrals[name];

		if (!near[name])
			continue;
		integral->even += point->value * seconds(inside[name]);
		integral->least += fmax(amount - stretch -
					most_in(series, amount, last - first - near[name]), 0);
		integral->most += most_in(series, amount + stretch, near[name]);
		integral->seen_ns += inside[name];
		integral->nr_shared += inside[name] && inside[name] < length;
		integral->marks |= point->marks & ~GPUPMU_MARK_SHORT;
	}

	for (size_t name = 0; name < nr_fitted; name++)
		shares[name] = (double)inside[name] / (double)length;
	fit_step(&series->fit, shares, nr_fitted, seconds(length), seconds(point->doubt_ns),
		 point->value);
}

static void add_steps(struct estimate *estimate, struct series *series)
{
	const struct point *points = series->points;
	size_t nr = 0;

	while (nr < series->nr_points &&
	       after(points[nr].until_ns, points[nr].doubt_ns) <= estimate->coverage.settled_ns)
		add_step(estimate, series, &points[nr++]);
	series->nr_points -= nr;
	if (nr)
		memmove(series->points, points + nr, series->nr_points * sizeof(*points));
}

/* A track's next step reaches back by its doubt, which is not known yet. */
static uint64_t needed_since(const struct series *series)
{
	uint64_t doubt_ns = MAX(series->doubt_ns, series->track.resolution_ns);

	if (series->nr_points)
		return before(series->points->since_ns, MAX(doubt_ns, series->points->doubt_ns));
	return before(series->until_ns, after(doubt_ns, NS_PER_SECOND));
}

static void forget_edges(struct estimate *estimate)
{
	struct coverage *coverage = &estimate->coverage;
	uint64_t ns = coverage->settled_ns;

	for (size_t i = 0; i < estimate->nr_series; i++)
		ns = MIN(ns, needed_since(estimate->series[i]));
	if (coverage->nr_settled > MAX_HELD_EDGES)
		ns = MAX(ns, coverage->edges[coverage->nr_settled - MAX_HELD_EDGES].ns);

	coverage_seek(coverage, &estimate->oldest, ns);
	for (size_t i = 0; i < estimate->nr_series; i++)
		if (estimate->series[i]->cursor.behind < estimate->oldest.behind)
			estimate->series[i]->cursor = estimate->oldest;
	coverage_forget(coverage, &estimate->oldest);
}

void estimate_settle(struct estimate *estimate, uint64_t ns)
{
	coverage_settle(&estimate->coverage, ns);
	for (size_t i = 0; i < estimate->nr_series; i++)
		add_steps(estimate, estimate->series[i]);
	forget_edges(estimate);
}

bool estimate_finish(struct estimate *estimate)
{
	const unsigned int unfit = GPUPMU_MARK_SAMPLED | GPUPMU_MARK_MULTIPLEXED;
	bool all_known = !estimate->nr_lost && estimate->nr_names <= FIT_MAX_NAMES;

	estimate_settle(estimate, UINT64_MAX);
	for (size_t name = 0; name < estimate->nr_names; name++) {
		struct region_total *total = &estimate->totals[name];

		total->ns = estimate->coverage.open_ns[name];
		total->marks |= estimate->nr_lost ? GPUPMU_MARK_GAP : 0;
		all_known &= !total->marks;
	}

	/* A fit needs every region in its place, and steps that are true means. */
	for (size_t i = 0; all_known && i < estimate->nr_series; i++) {
		struct series *series = estimate->series[i];

		if (!(series->marks & unfit))
			fit_solve(&series->fit,
				  series->track.role == TRACK_BUSY ? 100 : series->highest);
	}
	return !estimate->short_of_memory;
}

/* The integral over the part of the name's time that was seen. */
static struct gpupmu_figure integral_of(const struct series *series, size_t name)
{
	const struct integral *integral = &series->integrals[name];
	double sure = fmax(integral->most - integral->even, integral->even - integral->least);
	double bound, value = integral->even + fit_correction(&series->fit, name, &bound);

	if (integral->nr_shared >= MIN_FITTED_STEPS && bound < WORTH_FITTING * sure &&
	    value + bound >= integral->least && value - bound <= integral->most)
		return (struct gpupmu_figure) {
			fmin(fmax(value, integral->least), integral->most), bound,
			integral->marks | ESTIMATE_MARK_FITTED,
		};
	return (struct gpupmu_figure) { integral->even, fmax(sure, 0), integral->marks };
}

struct gpupmu_figure estimate_mean(const struct estimate *estimate, size_t number,
				   unsigned int gpu, enum track_role role)
{
	const struct series *series = find_series(estimate, gpu, role);
	const struct region_total *total = &estimate->totals[number];
	unsigned int marks = total->marks;
	struct gpupmu_figure figure;
	uint64_t seen_ns, missed_ns;

	marks |= series && series->track.simulated ? GPUPMU_MARK_SIMULATED : 0;
	seen_ns = series ? series->integrals[number].seen_ns : 0;
	marks |= series && total->ns && !seen_ns ? GPUPMU_MARK_GAP : 0;
	if (!seen_ns)
		return (struct gpupmu_figure) { NAN, INFINITY, marks | GPUPMU_MARK_NOT_COUNTED };

	figure = integral_of(series, number);
	figure.value /= seconds(seen_ns);
	figure.marks |= marks;

	/* The mean stands for the missed time too. The highest power seen stands for the peak. */
	missed_ns = before(total->ns, seen_ns);
	if (role == TRACK_BUSY) {
		figure.value = fmin(figure.value, 100);
		figure.bound += fmax(figure.value, 100 - figure.value) * seconds(missed_ns);
	} else if (missed_ns) {
		figure.bound += fmax(figure.value, series->highest) *
				seconds(MAX(missed_ns, series->track.resolution_ns));
	}
	figure.bound /= seconds(total->ns);
	if (role == TRACK_BUSY)
		figure.bound = fmin(figure.bound, fmax(figure.value, 100 - figure.value));

	figure.marks |= missed_ns > series->track.resolution_ns ? GPUPMU_MARK_GAP : 0;
	figure.marks |= figure.bound > SHORT_SHARE * figure.value ? GPUPMU_MARK_SHORT : 0;
	return figure;
}

const struct region_total *estimate_region(const struct estimate *estimate, size_t number)
{
	return number < estimate->nr_names ? &estimate->totals[number] : NULL;
}

uint64_t estimate_nr_lost(const struct estimate *estimate)
{
	return estimate->nr_lost;
}

uint64_t estimate_nr_unnamed(const struct estimate *estimate)
{
	return estimate->nr_unnamed;
}

uint64_t estimate_resolution(const struct estimate *estimate, unsigned int gpu,
			     enum track_role role)
{
	const struct series *series = find_series(estimate, gpu, role);

	return series ? MAX(series->track.resolution_ns, 1) : 0;
}

struct consumer *estimate_consumer(struct estimate *estimate)
{
	return &estimate->consumer;
}

struct estimate *estimate_new(void)
{
	struct estimate *estimate = calloc(1, sizeof(*estimate));

	if (estimate)
		estimate->consumer = (struct consumer) {
			.track = take_track,
			.point = take_point,
			.begin = take_begin,
			.end = take_end,
			.lost = take_lost,
		};
	return estimate;
}

static void free_name(void *total)
{
	free((char *)((struct region_total *)total)->name);
}

void estimate_free(struct estimate *estimate)
{
	if (!estimate)
		return;
	for (size_t i = 0; i < estimate->nr_series; i++) {
		free(estimate->series[i]->points);
		free(estimate->series[i]);
	}
	tdestroy(estimate->tree, free_name);
	free(estimate->coverage.edges);
	free(estimate->calls);
	free(estimate);
}
