/* SPDX-License-Identifier: MIT */
/*
 * The rate layer: from a counter's totals to amounts and rates, with their bounds and marks.
 */
#ifndef GPUPMU_RATE_H
#define GPUPMU_RATE_H

#include "backend/backend.h"

struct session_counter;

/* The layer's own notes on a counter. They are zeroed when the counter is added or zeroed. */
struct rate_state {
	unsigned int nr_starts;
};

/* The session calls these: after each start, and after each read. @fresh: it followed a flush. */
void rate_note_start(struct session_counter *counter);
void rate_note_read(struct session_counter *counter, bool fresh);

#endif
