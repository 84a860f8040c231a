/* SPDX-License-Identifier: MIT */
/*
 * What the files of the gpu_metrics source share. metrics.c reads the table, table.c finds its
 * fields, chip.c knows their units, and events.c chooses the field that feeds each event.
 */
#ifndef GPUPMU_AMDGPU_METRICS_H
#define GPUPMU_AMDGPU_METRICS_H

#include "chip.h"

/* The reader's @priv. A counter's @where is its field. */
struct metrics {
	struct metrics_layout layout;
	uint8_t table[METRICS_MAX_SIZE];
	struct amdgpu_chip chip;

	bool has_energy;		/* the total is in use */
	uint64_t unwired;		/* a bit for each slot that was taken for no link */

	/* The firmware's clock: its field, or NR_METRICS if the table has none. */
	enum metrics_field clock_field;
	uint64_t last_clock, last_energy;	/* in the last table */
	uint64_t clock_ns;		/* the clock, without its wraps */
	bool clock_stopped;		/* the energy has moved without it */
	uint64_t still_since_ns;	/* when the table was first seen not to move, or zero */
};

/* A value of a field, or zero if it is not filled. */
static inline uint64_t metrics_value(const struct metrics *metrics, enum metrics_field field,
				     size_t index)
{
	uint64_t value;

	return metrics_get(&metrics->layout, metrics->table, field, index, &value) ? value : 0;
}

static inline bool metrics_has_traffic(const struct metrics *metrics, size_t slot)
{
	return metrics_value(metrics, METRIC_XGMI_READ, slot) ||
	       metrics_value(metrics, METRIC_XGMI_WRITE, slot);
}

/* events.c: adds the table's counters, and says why it lacks the other events. */
void metrics_offer(struct reader *reader);

#endif
