/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_TOP_DRAW_H
#define GPUPMU_TOP_DRAW_H

#include "model.h"

/* What the user has chosen to see. */
struct view {
	unsigned int interval_ms;
	/* Lines above the screen. Drawing brings it into range. */
	int scroll;
	/* How many graphs are passed over. */
	unsigned int graph;
	/* The matrix shows what links receive. */
	bool received;
};

/* The lines that scroll. */
int body_height(void);
void draw(const struct model *model, struct view *view);

#endif
