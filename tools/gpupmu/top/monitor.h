/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_TOP_MONITOR_H
#define GPUPMU_TOP_MONITOR_H

#include "model.h"

/* Counts one GPU into its row. With a session each, GPUs fail, come and go by themselves. */
struct monitor {
	struct gpupmu *ctx;
	struct row *row;

	/* NULL while the GPU is absent, or cannot be counted. */
	struct gpupmu_session *session;
	unsigned int index;
	bool started;
	/* After a failure, no session is opened until then. */
	uint64_t retry_ns;
	/* The GPU kept the others waiting, so it is not waited for until then. */
	uint64_t slow_ns;
	/* By their numbers in the session. Those of links are in the order of the row's links. */
	struct monitor_counter *counters;
	size_t nr_counters;
};

/* Sets the row up for a scanned GPU, and opens a session. A failure is the row's problem. */
void monitor_open(struct monitor *monitor, const struct gpupmu_gpu *gpu);
/* Whether the row still has the name and the figures of a scanned GPU. */
bool monitor_fits(const struct monitor *monitor, const struct gpupmu_gpu *gpu);
/* Starts an open session once its GPU has answered. Returns whether that was now. */
bool monitor_start(struct monitor *monitor);
/* Fills in the row's figures for a frame, from fresh values if it may wait for them. */
void monitor_read(struct monitor *monitor, bool may_wait);
/* Closes the session, and shows the GPU as gone until it is opened again. */
void monitor_forget(struct monitor *monitor);

#endif
