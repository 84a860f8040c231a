/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_NVML_SAMPLES_H
#define GPUPMU_NVML_SAMPLES_H

#include "nvml_call.h"

/* NVML documents utilization as a mean over 1/6 s to 1 s, by product. */
#define SHORTEST_WINDOW_MS	166
#define LONGEST_WINDOW_MS	1000

/**
 * struct sampler - a total of busy time, from the driver's samples; all zero before a count
 * @read_ns: when the samples were last read
 * @newest_us: the time of the last sample that is in @settled_ns, by the driver's clock
 * @settled_ns: the busy time in windows that have ended
 * @covered_ns: up to this time the gauge has stood in for samples
 * @busy_ns: the total, with an estimate for the window that is still open
 */
struct sampler {
	uint64_t read_ns;
	uint64_t newest_us;
	uint64_t settled_ns;
	uint64_t covered_ns;
	uint64_t busy_ns;
};

/* The time that each sample covers; the longest there can be, if @history does not show it. */
uint64_t history_window_ns(const struct nvml_history *history);

/* Brings the total up to now. Returns NVML's status, or NV_NO_DATA if some time is missing. */
int sampler_poll(struct sampler *sampler, const struct nvml_gpu *gpu, enum nv_sample_type kind);

#endif
