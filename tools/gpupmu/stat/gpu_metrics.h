/* SPDX-License-Identifier: MIT */
/*
 * The named metrics of one GPU, and their values from its counters. Both the rows of "gpupmu stat"
 * and the tracks of "gpupmu record" come from here.
 */
#ifndef GPUPMU_STAT_GPU_METRICS_H
#define GPUPMU_STAT_GPU_METRICS_H

#include "counters.h"

/**
 * struct gpu_metrics - what a list of -M comes to on one GPU; it starts zeroed
 * @gpu: that GPU
 * @cores: the metrics of each kind of AI Core
 * @mhz: the clock of each kind, or zero
 * @device: the metrics of the whole GPU
 * @given_peak: of every link in GB/s, from --link-peak; or zero. The caller sets this.
 * @link_peaks: of each link in B/s, as the GPU tells it; or zero
 * @idle_links: the mask of the links that were down or unused when last seen
 */
struct gpu_metrics {
	const struct gpupmu_gpu *gpu;
	struct metric_list cores[NR_CORE_KINDS];
	uint64_t mhz[NR_CORE_KINDS];
	struct metric_list device;
	double given_peak;
	uint64_t link_peaks[GPU_PMU_MAX_INSTANCES];
	uint64_t idle_links;
};

/* Tells @counters which events should share a pass. @metrics is to be freed after a failure too. */
bool gpu_metrics_choose(struct gpu_metrics *metrics, const struct gpupmu_gpu *gpu,
			const struct metric_selection *selection, struct counters *counters,
			struct error *error);
void gpu_metrics_free(struct gpu_metrics *metrics);

/*
 * Notes each link's @latest peak, or else the highest so far, if a metric needs the peaks. Call it
 * while the GPU is being counted, as only then are its attributes fresh.
 */
void gpu_metrics_note_links(struct gpu_metrics *metrics, struct gpupmu *ctx, bool latest);
/* Whether a metric needs the links' peaks, and no link has told its peak. */
bool gpu_metrics_lack_peaks(const struct gpu_metrics *metrics);
/* Says that of a mask of GPUs, unless it is empty. */
void tell_of_lacking_peaks(uint64_t gpus);
/* The mean peak of a scope's links in GB/s, or zero if that of a working link is unknown. */
double gpu_metrics_mean_peak(const struct gpu_metrics *metrics, const struct scope *scope);

/* The cycles of a GPU's cores of one kind. The scope has no event if there are no such cores. */
struct scope cores_of(const struct gpupmu_gpu *gpu, enum core_kind kind);
bool gpu_has_cores(const struct gpupmu_gpu *gpu);

/* What some cores counted. @marks go with the counts, one for one. */
struct core_sample {
	struct core_counts cores;
	double counts[METRIC_MAX_IDS];
	unsigned int marks[METRIC_MAX_IDS];
	unsigned int cycles_marks;
};

/* @part is cores_of() the GPU, or a part of that. Before the plan, this only notes wishes. */
void core_sample_take(struct core_sample *sample, const struct gpu_metrics *metrics,
		      struct counters *counters, enum core_kind kind, const struct scope *part);
/* The value of one of the metrics of that kind of core. */
struct result core_sample_result(const struct core_sample *sample, const struct metric *metric);

/**
 * struct core_value - a metric of some cores, or a figure that says how it is spread over them
 * @metric: that metric
 * @suffix: "" for the metric itself; or "min", "mean", "max" or "imbalance"
 * @measure: of the value
 * @is_amount: the value grows with the time for which the cores are counted
 * @result: the value and its marks
 */
struct core_value {
	const struct metric *metric;
	const char *suffix;
	const char *measure;
	bool is_amount;
	struct result result;
};

typedef void core_value_fn(void *context, const struct scope *part, const struct core_value *value);

/* Gives the figures of Occupancy to @take, in a fixed order. Returns false if out of memory. */
bool cores_balance(const struct gpu_metrics *metrics, struct counters *counters,
		   enum core_kind kind, const struct scope *part, core_value_fn *take,
		   void *context);

#endif
