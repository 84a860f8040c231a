/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_NVML_GPM_H
#define GPUPMU_NVML_GPM_H

#include "hw/accumulator.h"
#include "nvml_lib.h"

enum gpm_metric {
	GPM_CORES,
	GPM_TENSOR,
	GPM_BANDWIDTH,
	NR_GPM_METRICS
};

/**
 * struct gpm - GPU performance monitoring of one GPU; all zero while stopped
 * @samples: the last one, and room for the next
 * @request: for the metrics between the two
 * @primed: the last sample is good
 * @sampled_ns: when it was taken, or tried
 * @shares: for each metric, the busy ns and all the ns that were measured
 * @status: NVML's, for each metric's last result
 * @invalid: that result was no percentage
 */
struct gpm {
	void *samples[2];
	struct nv_metrics *request;
	bool primed;
	uint64_t sampled_ns;
	struct raw_reading shares[NR_GPM_METRICS];
	int status[NR_GPM_METRICS];
	bool invalid[NR_GPM_METRICS];
};

/* Tries it out, and leaves @gpm->status. Returns why the GPU has none of it, or NULL. */
const char *gpm_probe(struct gpm *gpm, const struct nvml *nvml, void *device);

/* Starts if need be, and takes a sample if one is due. Returns NVML's status. */
int gpm_poll(struct gpm *gpm, const struct nvml *nvml, void *device);

void gpm_stop(struct gpm *gpm, const struct nvml *nvml);

#endif
