/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_TOP_METER_H
#define GPUPMU_TOP_METER_H

#include "model.h"

/* Counts one GPU into its row. With a session each, GPUs fail, come and go by themselves. */
struct meter {
	struct gpupmu *ctx;
	struct row *row;

	/* NULL while the GPU is absent, or cannot be counted. */
	struct gpupmu_session *session;
	bool started;
	/* After a failure, no session is opened until then. */
	uint64_t retry_ns;
	/* The GPU kept the others waiting, so it is not waited for until then. */
	uint64_t slow_ns;
	/* By their numbers in the session. Those of links are in the order of the row's links. */
	struct meter_counter *counters;
	size_t nr_counters;
};

/* Sets the row up for a scanned GPU, and opens a session. A failure is the row's problem. */
void meter_open(struct meter *meter, const struct gpupmu_gpu *gpu);
/* Whether the row still has the name and the figures of a scanned GPU. */
bool meter_fits(const struct meter *meter, const struct gpupmu_gpu *gpu);
/* Starts a session that is open and has not been started. Returns whether there was one. */
bool meter_start(struct meter *meter);
/* Fills in the row's figures for a frame, from fresh values if it may wait for them. */
void meter_read(struct meter *meter, bool may_wait);
/* Closes the session, and shows the GPU as gone until it is opened again. */
void meter_forget(struct meter *meter);

#endif
