// SPDX-License-Identifier: MIT
/*
 * Rates, their history, and which links are slow.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* How late a feed may be before the kernel calls it a gap. */
#define LATE_NS			(250 * NS_PER_MS)
/* A step is seen a little late, which would show in a rate over less time than this. */
#define MIN_SPAN_NS		(400 * NS_PER_MS)
/* Of fewer, none is the odd one out. */
#define MIN_PEERS		3

void series_init(struct series *series, uint64_t age_ns, const struct sample *first)
{
	*series = (struct series) {
		.age_ns = age_ns,
		.base = *first,
		.step = *first,
		.last = *first,
		.based = !age_ns,
		.rate.value = NAN,
	};
}

void series_add(struct series *series, const struct sample *sample)
{
	if (sample->count != series->last.count) {
		series->step = *sample;
		/* It is not known how much time the first step stands for. */
		if (!series->based)
			series->base = *sample;
		series->based = true;
	}
	series->last = *sample;
}

/*
 * A fed count rises in steps, and a frame may hold one more or fewer than the next.
 * So its rate is taken from one step to another, until the next is overdue.
 */
static bool find_end(const struct series *series, struct sample *end)
{
	*end = series->last;
	if (!series->age_ns)
		return end->running_ns > series->base.running_ns;

	if (end->running_ns - series->step.running_ns > series->age_ns + LATE_NS) {
		/* The next step will bring what happened since then. */
		end->enabled_ns -= series->age_ns;
		end->running_ns -= series->age_ns;
		return end->running_ns > series->base.running_ns;
	}

	*end = series->step;
	return end->running_ns >= series->base.running_ns + MIN_SPAN_NS;
}

void series_close(struct series *series)
{
	const struct sample *base = &series->base;
	bool gap = series->last.gap_ns != base->gap_ns;
	uint64_t running;
	struct sample end;

	if (!find_end(series, &end)) {
		series->rate.gap |= gap;
		/* Other events have had its counter for too long to go on showing the old rate. */
		if (!series->age_ns && end.enabled_ns - base->enabled_ns > 5 * NS_PER_SECOND)
			series->rate.value = NAN;
		series->rate.estimated |= !series->age_ns && end.enabled_ns != base->enabled_ns;
		return;
	}

	running = end.running_ns - base->running_ns;
	series->rate = (struct reading) {
		.value = (double)(end.count - base->count) * 1e9 / (double)running,
		.estimated = end.enabled_ns - base->enabled_ns > running,
		.gap = gap,
	};
	series->base = end;
	series->based = true;
}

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
			if (isnan(link->rate.value) || link->rate.gap) {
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
		const struct reading *reading = &row->figures[id];
		float *history = row->history[id];

		memmove(history + 1, history, (HISTORY_SIZE - 1) * sizeof(*history));
		history[0] = reading->gap ? NAN : (float)reading->value;
	}
	if (row->nr_history < HISTORY_SIZE)
		row->nr_history++;
}

bool model_advance(struct model *model, struct error *error)
{
	struct link **links;
	size_t nr = 1;

	for (size_t i = 0; i < ARRAY_SIZE(model->rows); i++)
		nr += model->rows[i].nr_links;
	links = calloc(nr, sizeof(struct link *));
	if (!links)
		return fail(error, "out of memory");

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
