/* SPDX-License-Identifier: MIT */
/*
 * From frequent readings of one counter to the points of its track, each at the source's own time.
 * This is pure arithmetic: it reads no clock and knows no backend.
 */
#ifndef GPUPMU_STEPS_H
#define GPUPMU_STEPS_H

#include "meter.h"
#include "timeline.h"

/* While a source's origin is not known, so many steps are seen before the first is placed. */
#define STEPS_HELD	8

/* A point that has no place on our clock yet. Its times are spans. */
struct step {
	uint64_t end_ns;
	uint64_t length_ns;
	uint64_t pause_ns;	/* between the two looks that saw it end */
	double value;
	unsigned int marks;
};

/* What a track's values are. */
enum step_kind {
	STEP_RATE,		/* the counter's rate, or a level's mean */
	STEP_SHARE,		/* the counter's share of &look.clocks */
	STEP_GIVEN,		/* &look.value; the counter only gives the times */
	STEP_GIVEN_AMOUNT,	/* the same, for each second */
};

/* One look at a counter. @value and @marks are of all the time since the step began. */
struct look {
	uint64_t ns;
	struct meter_reading reading;
	uint64_t clocks;
	double value;
	unsigned int marks;
};

/* The user sets the first group, and may update @source and @factor. The rest starts zeroed. */
struct steps {
	struct consumer *consumer;
	struct track track;
	struct meter_source source;
	double factor;		/* from the event's measure a second, or a level, to the unit */
	enum step_kind kind;
	uint64_t look_ns;	/* the usual time between looks */
	uint64_t step_ns;	/* shorter steps of the source are joined */

	struct look base, last;	/* where the next step begins, and the latest look */
	uint64_t origin_ns;	/* a span of zero was at this time or earlier */
	uint64_t placed_ns;	/* the origin by which the last point was placed, or zero */
	uint64_t best_pause_ns;	/* the shortest of the pauses in which the source has moved */
	uint64_t until_ns;	/* where the points so far end */
	uint64_t doubt_ns;	/* of that time */
	int nr_awaited;		/* the source has to move so often before a step can begin */
	bool in_gap;		/* the time since @until_ns is missing */
	struct step held[STEPS_HELD];
	size_t nr_held;
};

/* @ns is just after the counter has started, from zero. */
void steps_start(struct steps *steps, uint64_t ns);
void steps_take(struct steps *steps, const struct look *look);

/* Whether the next step begins at the latest look. */
bool steps_begin_anew(const struct steps *steps);

/* Whether the steps that have ended cover all of the time up to @ns. */
bool steps_cover(const struct steps *steps, uint64_t ns);

/* Hands over what is left. The track was wanted up to @ns. */
void steps_end(struct steps *steps, uint64_t ns);

#endif
