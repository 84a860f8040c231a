/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_METRICS_ROOFLINE_H
#define GPUPMU_METRICS_ROOFLINE_H

#include <stdio.h>

#include "metrics/table.h"

/**
 * struct roofline_point - some cores of one kind, on the chart
 * @label: any text; the caller's to set, like @simulated and @estimate
 * @simulated: the counts are a simulator's
 * @estimate: the counts were scaled, or have a gap
 * @intensity: operations for each byte of main memory traffic
 * @performance: 1e9 operations a second
 * @peak: the most that @performance could be on those cores, or NAN
 */
struct roofline_point {
	const char *label;
	bool simulated;
	bool estimate;
	double intensity;
	double performance;
	double peak;
};

/* Sets the three numbers, from a list that has the Roofline group; NAN where it cannot. */
void roofline_place(struct roofline_point *point, const struct metric_list *list,
		    const struct core_counts *counts);

/* Writes SVG; the caller checks @out. A point with no place is named in the legend as such. */
void roofline_write(FILE *out, const struct roofline_point *points, size_t nr);

#endif
