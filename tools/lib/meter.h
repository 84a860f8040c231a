/* SPDX-License-Identifier: MIT */
/*
 * A meter turns the readings of one counter into amounts and rates, with their bounds and marks.
 * It is pure arithmetic: it reads no clock and knows no backend.
 */
#ifndef GPUPMU_METER_H
#define GPUPMU_METER_H

#include "gpupmu.h"
#include "util.h"

/* Reads that are meant to be a second apart are never this close. */
#define HURRY_NS	(875 * NS_PER_MS)
/* A figure is short if its bound is over this share of it. */
#define SHORT_SHARE	0.05

enum span_kind {
	SPAN_NONE,
	SPAN_SEEN,	/* by when the source's value was seen to change */
	SPAN_EXACT,	/* by the source's own clock */
};

enum level_kind {
	LEVEL_NONE,	/* it is a count */
	LEVEL_READ,	/* the count is the integral of readings, over ms */
	LEVEL_RATE,	/* the same of a total's rate, as energy is of power */
};

/* What is known of a counter's source. The times are zero for a register. */
struct meter_source {
	double scale;		/* from a count to the event's measure */
	double rate_scale;	/* from that measure for each second to the rate's measure */
	uint64_t refresh_ns;	/* how old a fresh value may be */
	uint64_t interval_ns;	/* how much older a value may be that nobody waited for */
	enum span_kind span;
	bool delicate;
	unsigned int marks;	/* those that every figure has */
	double ceiling;		/* the most counts for each ns that there can be; 0 if not known */
	enum level_kind level;
};

/* All run from when the counter was last zeroed. In @idle_ns it is known to have stood still. */
struct meter_reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t gap_ns;
	uint64_t span_ns;
	uint64_t idle_ns;
};

/* How a reading was taken. */
#define METER_FRESH	0x1	/* after a wait for a new value */
#define METER_STOPPED	0x2	/* while the counter was stopped */

/* A reading, with what had happened by then. */
struct meter_point {
	struct meter_reading reading;
	uint64_t nr_starts;
	uint64_t age_ns;	/* how old its value may be */
	bool running;
};

/* It starts zeroed, but for @source. The peaks are in counts for each ns. */
struct meter {
	struct meter_source source;
	uint64_t nr_starts;
	uint64_t start_age_ns;		/* the most that any start's value may have been old */
	struct meter_point previous, last;
	struct meter_point base;	/* where the next interval's rate starts */
	struct gpupmu_figure rate;	/* of the last interval */
	bool has_rate;			/* the source has given one since the counter started */
	bool hurried, ever_hurried;	/* read again within a second: lately, and at all */
	double low, high;		/* of a level's intervals, once @has_range */
	bool has_range;
	double recent_peak;		/* of the interval before the last */
	double peak;			/* of all intervals, even before a zeroing */
};

/* Each tells the meter what has been done to its counter. */
void meter_start(struct meter *meter, unsigned int how);
void meter_read(struct meter *meter, const struct meter_reading *reading, unsigned int how);
void meter_zero(struct meter *meter);

/* As gpupmu_session_amount() and gpupmu_session_rate(). */
struct gpupmu_figure meter_amount(const struct meter *meter, unsigned int flags);
struct gpupmu_figure meter_rate(const struct meter *meter, unsigned int flags);

/* Adds the marks that follow from a value and its bound. */
struct gpupmu_figure meter_figure(double value, double bound, unsigned int marks);

/* Gives a level over several GPUs: their sum, or with @mean their mean. */
struct gpupmu_figure meter_combine(const struct gpupmu_figure *figures, size_t nr, bool mean);

#endif
