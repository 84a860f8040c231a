/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_TOP_WATCH_H
#define GPUPMU_TOP_WATCH_H

#include "model.h"

struct watch;

/*
 * Starts a thread that counts the scanned GPUs in a mask, or all for 0. From then on the thread
 * owns @ctx. Returns NULL, leaving @ctx to the caller, if none of the GPUs can be counted.
 */
struct watch *watch_start(struct gpupmu *ctx, uint64_t gpus, unsigned int interval_ms,
			  struct error *error);
/* Does not wait for a GPU that is slow to answer. */
void watch_stop(struct watch *watch);

/* For poll(): readable when there is a new frame. */
int watch_fd(const struct watch *watch);

/* The newest frame, which lasts until the next call. NULL if memory has run out. */
const struct model *watch_frame(struct watch *watch);

#endif
