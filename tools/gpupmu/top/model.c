// SPDX-License-Identifier: MIT
/*
 * The history of top's figures, and which links are slow.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* Of fewer, none is the odd one out. */
#define MIN_PEERS		3

static int by_rate(const void *a, const void *b)
{
	double x = (*(struct link *const *)a)->rate.value;
	double y = (*(struct link *const *)b)->rate.value;

	return (x < y) - (x > y);
}

/* Compares links whose rates are known. */
static void judge(struct link **links, size_t nr)
{
	size_t active = 0, stopped = 0;
	double median = NAN;

	qsort(links, nr, sizeof(struct link *), by_rate);
	while (active < nr && links[active]->rate.value >= ACTIVE_RATE)
		active++;
	for (size_t i = active; i < nr; i++)
		stopped += links[i]->used;
	if (active)
		median = (links[(active - 1) / 2]->rate.value + links[active / 2]->rate.value) / 2;

	for (size_t i = 0; i < nr; i++) {
		struct link *link = links[i];
		bool suspect;

		if (i < active) {
			link->used = true;
			link->state = LINK_ACTIVE;
			suspect = active >= MIN_PEERS && link->rate.value < median / 2;
		} else {
			/* When most of them stop, the job has ended. */
			link->used &= active > stopped;
			link->state = LINK_IDLE;
			suspect = link->used;
		}

		/* One frame is not enough: a job starts and ends at different times in each. */
		if (suspect && link->suspect)
			link->state = i < active ? LINK_SLOW : LINK_STOPPED;
		link->suspect = suspect;
		link->median = median;
	}
}

/* Other models have links of other speeds. */
static bool are_peers(const struct row *a, const struct row *b)
{
	return a->shown && b->shown && a->simulated == b->simulated && !strcmp(a->name, b->name);
}

/* Judges the peers of the row @first, unless an earlier row is one. */
static void judge_peers(struct model *model, size_t first, enum figure_id figure,
			struct link **links)
{
	size_t nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(model->rows); i++) {
		struct row *row = &model->rows[i];

		if (!are_peers(row, &model->rows[first]))
			continue;
		if (i < first)
			return;

		for (size_t j = 0; j < row->nr_links; j++) {
			struct link *link = &row->links[j];

			if (link->figure != figure)
				continue;
			if (isnan(link->rate.value) || has_gap(&link->rate)) {
				link->state = LINK_UNKNOWN;
				link->suspect = false;
			} else {
				links[nr++] = link;
			}
		}
	}
	judge(links, nr);
}

static void remember(struct row *row)
{
	for (int id = 0; id < NR_FIGURES; id++) {
		const struct gpupmu_figure *figure = &row->figures[id];
		float *history = row->history[id];

		memmove(history + 1, history, (HISTORY_SIZE - 1) * sizeof(*history));
		history[0] = has_gap(figure) ? NAN : (float)figure->value;
	}
	if (row->nr_history < HISTORY_SIZE)
		row->nr_history++;
}

bool model_advance(struct model *model)
{
	struct link **links;
	size_t nr = 1;

	for (size_t i = 0; i < ARRAY_SIZE(model->rows); i++)
		nr += model->rows[i].nr_links;
	links = calloc(nr, sizeof(struct link *));
	if (!links)
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(model->rows); i++) {
		if (!model->rows[i].shown)
			continue;
		remember(&model->rows[i]);
		judge_peers(model, i, FIGURE_LINK_TX, links);
		judge_peers(model, i, FIGURE_LINK_RX, links);
	}
	free(links);
	return true;
}

struct model *model_copy(const struct model *model)
{
	struct model *copy;
	struct link *links;
	size_t nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(model->rows); i++)
		nr += model->rows[i].nr_links;
	copy = malloc(sizeof(*copy) + nr * sizeof(*links));
	if (!copy)
		return NULL;

	*copy = *model;
	links = (struct link *)(copy + 1);
	for (struct row *row = copy->rows; row < copy->rows + ARRAY_SIZE(copy->rows); row++) {
		if (row->nr_links)
			row->links = memcpy(links, row->links, row->nr_links * sizeof(*links));
		links += row->nr_links;
	}
	return copy;
}
