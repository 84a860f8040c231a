/* SPDX-License-Identifier: MIT */
/*
 * The tracks of -M on one GPU. A metric of the whole GPU is a factor on one event's rate. A metric
 * of the AI Cores is a formula over many counters, which are planned and read as in "stat -I".
 */
#ifndef GPUPMU_FORMULAS_H
#define GPUPMU_FORMULAS_H

#include "stat/gpu_metrics.h"

/**
 * struct core_figure - one value of the AI Cores, and so one track
 * @name: as in stat
 * @measure: the same
 * @is_amount: it grows with the time, so its track shows it for each second
 * @value: since the step began, or NAN
 * @marks: its GPUPMU_MARK_* bits
 */
struct core_figure {
	char name[METRIC_NAME_SIZE + sizeof("_imbalance")];
	const char *measure;
	bool is_amount;
	double value;
	unsigned int marks;
};

/**
 * struct formulas - it starts zeroed
 * @metrics: those that were chosen
 * @counters: of the AI Cores
 * @figures: what those come to; the array does not move once it has been chosen
 * @nr_figures: how many
 * @gap_ns: the sum of the times that @counters have missed
 * @next: the figure that is being worked out
 */
struct formulas {
	struct gpu_metrics metrics;
	struct counters counters;
	struct core_figure *figures;
	size_t nr_figures;
	uint64_t gap_ns;
	size_t next;
};

/* Fails if the cores' events do not fit and cannot take turns. Free @formulas even then. */
bool formulas_choose(struct formulas *formulas, const struct gpupmu_gpu *gpu,
		     const struct metric_selection *selection, struct error *error);
void formulas_free(struct formulas *formulas);

/* From the rate of its event to one of @metrics.device; NAN while the links' peak is not known. */
double formulas_factor(const struct formulas *formulas, const struct metric *metric);

/* If there are figures: the counter that gives their times. It counts cycles, and always runs. */
const struct counter *formulas_pacer(const struct formulas *formulas);

/*
 * Works out the figures after a read of the session that counters_open() has made. With @anew
 * they are of the time since the read before, and else that time is added to theirs.
 */
void formulas_take(struct formulas *formulas, const struct gpupmu_session *session, bool anew);

#endif
