/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_NVML_GPM_H
#define GPUPMU_NVML_GPM_H

#include "nvml_call.h"

/* NVML wants samples more than this far apart. */
#define GPM_REFRESH_MS	100

enum gpm_metric {
	GPM_GRAPHICS,
	GPM_CORES,
	GPM_TENSOR,
	GPM_BANDWIDTH,
	NR_GPM_METRICS
};

/* For each metric, the busy ns that were counted up to @time_ns. */
struct gpm_totals {
	uint64_t time_ns;
	uint64_t busy_ns[NR_GPM_METRICS];
};

/* A sample, and the totals that count on from it. It is of no use while @taken_ns is zero. */
struct gpm_point {
	void *sample;
	uint64_t taken_ns;
	struct gpm_totals totals;
};

/**
 * struct gpm - GPU performance monitoring of one GPU; all zero before its first use
 * @older: a sample that is old enough to measure from while @newer is not
 * @newer: the last sample that was kept
 * @spare: room for the next sample
 * @request: for the metrics between two samples
 * @totals: the result so far. With a time of zero, the next sample starts a new count.
 * @status: NVML's, for each metric's last result; NV_NO_DATA if some time was not measured
 */
struct gpm {
	struct gpm_point older;
	struct gpm_point newer;
	void *spare;
	struct nv_metrics *request;
	struct gpm_totals totals;
	int status[NR_GPM_METRICS];
};

/* Takes a sample, and brings the totals and their statuses up to date. It never waits. */
void gpm_poll(struct gpm *gpm, const struct nvml_gpu *gpu);

/* Leaves the statuses of a trial, which takes 100 ms. */
void gpm_try(struct gpm *gpm, const struct nvml_gpu *gpu);

/* Whether a count has stopped so lately that a gpm_poll() would carry it on with no gap. */
bool gpm_can_go_on(const struct gpm *gpm);

/* Frees what NVML gave, and keeps the totals. */
void gpm_stop(struct gpm *gpm);

#endif
