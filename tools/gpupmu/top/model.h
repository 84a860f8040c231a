/* SPDX-License-Identifier: MIT */
/*
 * What top shows, as numbers. Nothing here knows the PMU or the terminal.
 */
#ifndef GPUPMU_TOP_MODEL_H
#define GPUPMU_TOP_MODEL_H

#include <linux/gpu_pmu.h>

#include "../figures.h"
#include "util.h"

/* Frames that a graph can show. */
#define HISTORY_SIZE		128

/* Bytes a second below which a link counts as idle. */
#define ACTIVE_RATE		1e6

/* A counter's totals at one time. */
struct sample {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t gap_ns;
};

/* A value for each second; NAN if it is not known. With @gap, it may be too low. */
struct reading {
	double value;
	bool estimated;
	bool gap;
};

/* Turns the samples of one counter into a rate. */
struct series {
	/* How old the count can be, and so how long between its steps; 0 for a register. */
	uint64_t age_ns;
	/* Where the last rate ended, where the count last rose, and the latest. */
	struct sample base, step, last;
	/* Whether @base is a point from which a rate can be taken. */
	bool based;
	struct reading rate;
};

/* @first is the counter as it starts. */
void series_init(struct series *series, uint64_t age_ns, const struct sample *first);
void series_add(struct series *series, const struct sample *sample);
/* Brings @series->rate up to date, or leaves it while there is no news. */
void series_close(struct series *series);

enum link_state { LINK_UNKNOWN, LINK_IDLE, LINK_ACTIVE, LINK_SLOW, LINK_STOPPED };

/* One direction of one link. */
struct link {
	enum figure_id figure;
	unsigned int tile;
	unsigned int number;
	struct reading rate;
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
	bool simulated;
	bool package;
	bool gap;
	char name[GPU_PMU_ID_SIZE];
	char bus_id[GPU_PMU_ID_SIZE];
	/* Why it is not being counted, or "". */
	char problem[256];
	bool has[NR_FIGURES];
	struct reading figures[NR_FIGURES];
	/* The newest first; NAN for a gap. */
	float history[NR_FIGURES][HISTORY_SIZE];
	size_t nr_history;
	struct link *links;
	size_t nr_links;
};

/* A row for each N of devN. */
struct model {
	struct row rows[GPU_PMU_MAX_DEVICES];
};

/* Ends a frame, once the rows have their readings: extends the history and judges the links. */
bool model_advance(struct model *model, struct error *error);

#endif
