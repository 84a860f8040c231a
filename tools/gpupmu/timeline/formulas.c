// SPDX-License-Identifier: MIT
/*
 * The values of named metrics, for their tracks. As in stat, the figures are gone through once
 * before anything is counted, which notes the counters that they need.
 */
#include <math.h>
#include <stdlib.h>

#include "formulas.h"
#include "rate.h"

/* Before the counters are planned, it adds a figure. Afterwards it gives the next its value. */
static void take_figure(void *context, const struct scope *cores, const struct core_value *from)
{
	struct formulas *formulas = context;
	struct core_figure *figure;

	(void)cores;
	if (formulas->counters.nr_passes) {
		figure = &formulas->figures[formulas->next++];
		figure->value = value_real(from->result.value);
		figure->marks = from->metric->estimate ? GPUPMU_MARK_SAMPLED : 0;
		if (from->result.marks & MARK_MULTIPLEXED)
			figure->marks |= GPUPMU_MARK_MULTIPLEXED;
		return;
	}

	figure = grow(formulas->figures, formulas->nr_figures, sizeof(*figure));
	formulas->counters.short_of_memory |= !figure;
	if (!figure)
		return;
	formulas->figures = figure;
	figure += formulas->nr_figures++;
	snprintf(figure->name, sizeof(figure->name), "%s%s%s", from->metric->name,
		 *from->suffix ? "_" : "", from->suffix);
	figure->measure = from->measure;
	figure->is_amount = from->is_amount;
}

static bool take_kind(struct formulas *formulas, enum core_kind kind)
{
	const struct gpu_metrics *metrics = &formulas->metrics;
	const struct metric_list *list = &metrics->cores[kind];
	const struct scope cores = cores_of(metrics->gpu, kind);
	struct core_sample sample;

	if (!list->nr)
		return true;

	core_sample_take(&sample, metrics, &formulas->counters, kind, &cores);
	for (const struct metric *metric = list->metrics; metric < list->metrics + list->nr;
	     metric++) {
		const struct core_value whole = {
			metric, "", metric->measure, metric->adds_up,
			core_sample_result(&sample, metric),
		};

		if (metric->group != GROUP_OCCUPANCY)
			take_figure(formulas, &cores, &whole);
	}
	return cores_balance(metrics, &formulas->counters, kind, &cores, take_figure, formulas);
}

static bool take_figures(struct formulas *formulas)
{
	formulas->next = 0;
	return take_kind(formulas, CORE_AIC) && take_kind(formulas, CORE_AIV);
}

bool formulas_choose(struct formulas *formulas, const struct gpupmu_gpu *gpu,
		     const struct metric_selection *selection, struct error *error)
{
	formulas->counters.multiplex = true;
	return gpu_metrics_choose(&formulas->metrics, gpu, selection, &formulas->counters, error) &&
	       (take_figures(formulas) || fail(error, "out of memory")) &&
	       counters_plan(&formulas->counters, error);
}

void formulas_free(struct formulas *formulas)
{
	gpu_metrics_free(&formulas->metrics);
	counters_free(&formulas->counters);
	free(formulas->figures);
}

double formulas_factor(const struct formulas *formulas, const struct metric *metric)
{
	const struct gpupmu_gpu *gpu = formulas->metrics.gpu;
	const struct scope scope = scope_of_event(gpu, gpupmu_event_find(gpu, metric->event));
	struct scope links[MAX_PARTS];
	struct device_counts counts = { .count = 1, .rate = 1 };

	if (metric->needs_peak) {
		counts.links = (double)scope_split(&scope, PER_LINK, links);
		counts.link_peak = gpu_metrics_mean_peak(&formulas->metrics, &scope);
	}
	return metric_eval_device(metric, &counts);
}

const struct counter *formulas_pacer(const struct formulas *formulas)
{
	const struct counter *counter = formulas->counters.all;

	while (!counter->pinned || counter->at.config != cycles_of(&counter->at).config)
		counter++;
	return counter;
}

void formulas_take(struct formulas *formulas, const struct gpupmu_session *session, bool anew)
{
	struct counters *counters = &formulas->counters;

	formulas->gap_ns = 0;
	for (struct counter *at = counters->all; at < counters->all + counters->nr; at++)
		formulas->gap_ns += gpupmu_meter_of(session, at->number)->last.reading.gap_ns;
	counters_collect(counters, session, 0, anew ? EXTENT_INTERVAL : EXTENT_SLIVER);
	take_figures(formulas);
	/* Those that there was no memory for. */
	while (formulas->next < formulas->nr_figures)
		formulas->figures[formulas->next++].value = NAN;
}
