/* SPDX-License-Identifier: MIT */
/*
 * Which tracks a request comes to, and what has to be counted for each.
 */
#ifndef GPUPMU_TRACKS_H
#define GPUPMU_TRACKS_H

#include "formulas.h"
#include "sampler.h"

/**
 * struct track_choice - one track of one GPU
 * @gpu: that GPU
 * @selector: its counter
 * @clocks: if not NULL, the track is a share of this event's count
 * @factor: from the event's measure a second, or from a level, to @unit
 * @formulas: those of the GPU, if the track has one of the next two
 * @metric: if not NULL, the track is this metric of the event, which gives @factor
 * @figure: if not NULL, the track is this value of the AI Cores, whose cycles are @selector
 * @name: as for a &struct track
 * @unit: the same
 * @role: the same
 * @named: the user has asked for it, so a failure to count it is an error
 */
struct track_choice {
	const struct gpupmu_gpu *gpu;
	struct gpupmu_selector selector;
	const struct gpupmu_event *clocks;
	double factor;
	struct formulas *formulas;
	const struct metric *metric;
	const struct core_figure *figure;
	char name[128];
	char unit[72];
	enum track_role role;
	bool named;
};

/* With -M, there are @formulas for each GPU that is recorded. */
struct track_choices {
	struct track_choice *all;
	size_t nr;
	struct formulas *formulas;
	size_t nr_formulas;
};

/* @choices starts zeroed, and is to be freed even after a failure. There may be no track. */
bool tracks_choose(struct track_choices *choices, struct gpupmu *ctx,
		   const struct sampler_request *request, struct error *error);
void tracks_free(struct track_choices *choices);

#endif
