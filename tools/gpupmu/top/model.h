/* SPDX-License-Identifier: MIT */
/*
 * What top shows, as numbers. Nothing here knows the PMU or the terminal.
 */
#ifndef GPUPMU_TOP_MODEL_H
#define GPUPMU_TOP_MODEL_H

#include <linux/gpu_pmu.h>
#include <math.h>

#include "../figures.h"
#include "util.h"

/* Frames that a graph can show. */
#define HISTORY_SIZE		128

/* Bytes a second below which a link counts as idle. */
#define ACTIVE_RATE		1e6

/* Every figure and rate is this until it has been counted. */
#define UNKNOWN_FIGURE		((struct gpupmu_figure){ NAN, NAN, GPUPMU_MARK_NOT_COUNTED })

enum link_state { LINK_UNKNOWN, LINK_IDLE, LINK_ACTIVE, LINK_SLOW, LINK_STOPPED };

/* One direction of one link. */
struct link {
	enum figure_id figure;
	unsigned int tile;
	unsigned int number;
	struct gpupmu_figure rate;
	enum link_state state;
	/* Of the active links that it was compared with. */
	double median;
	/* It was active, and most links have been ever since. */
	bool used;
	/* It looked slow or stopped in the last frame. */
	bool suspect;
};

struct row {
	bool shown;
	bool gone;
	bool asleep;
	bool simulated;
	bool package;
	char vendor_index[GPU_PMU_ID_SIZE];
	char name[GPU_PMU_ID_SIZE];
	char bus_id[GPU_PMU_ID_SIZE];
	/* Why it is not being counted, or "". */
	char problem[320];
	bool has[NR_FIGURES];
	struct gpupmu_figure figures[NR_FIGURES];
	/* The newest first; NAN for a gap. */
	float history[NR_FIGURES][HISTORY_SIZE];
	size_t nr_history;
	struct link *links;
	size_t nr_links;
};

/* A row for each N of devN. */
struct model {
	const char *backend;
	struct row rows[GPU_PMU_MAX_DEVICES];
};

static inline bool has_gap(const struct gpupmu_figure *figure)
{
	return figure->marks & GPUPMU_MARK_GAP;
}

/*
 * Ends a frame, once the rows have their figures: extends the history and judges the links.
 * Returns false if out of memory.
 */
bool model_advance(struct model *model);

/* Returns a copy, links and all, for free(); or NULL. */
struct model *model_copy(const struct model *model);

#endif
