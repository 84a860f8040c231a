/* SPDX-License-Identifier: MIT */
/*
 * What the perf backend's files share with each other, and with streams.
 */
#ifndef GPUPMU_BACKEND_PERF_H
#define GPUPMU_BACKEND_PERF_H

#include <linux/perf_event.h>

#include "backend.h"

/* perf_scan.c */
int perf_scan(struct gpupmu *ctx);
uint64_t perf_changed_gpus(struct gpupmu *ctx);

/* perf_open.c */

/* Completes @attr and opens it, under @leader or -1. Returns the file descriptor. */
int lib_open(struct gpupmu *ctx, const struct gpupmu_selector *selector,
	     struct perf_event_attr *attr, int leader);

/* After a scan: whether the kernel lets this thread count. If not, the context's error says why. */
bool perf_may_count(struct gpupmu *ctx);

/* Waits for an update from each of these fed GPUs that is present. */
int lib_flush(struct gpupmu *ctx, uint64_t gpus);

/* Whether the kernel flushes for this thread: it wakes no daemon for the unprivileged. */
bool lib_may_flush(void);

#endif
