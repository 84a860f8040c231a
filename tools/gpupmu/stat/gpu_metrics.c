// SPDX-License-Identifier: MIT
/*
 * What a GPU's metrics need beside their formulas: its links' peaks, and its cores' counts.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli.h"
#include "gpu_metrics.h"
#include "gpus.h"
#include "grid.h"
#include "links.h"

struct scope cores_of(const struct gpupmu_gpu *gpu, enum core_kind kind)
{
	const char *cycles = kind == CORE_AIC ? "aic_cycles" : "aiv_cycles";

	return scope_of_event(gpu, gpupmu_event_find(gpu, cycles));
}

bool gpu_has_cores(const struct gpupmu_gpu *gpu)
{
	return cores_of(gpu, CORE_AIC).event || cores_of(gpu, CORE_AIV).event;
}

bool gpu_metrics_choose(struct gpu_metrics *metrics, const struct gpupmu_gpu *gpu,
			const struct metric_selection *selection, struct counters *counters,
			struct error *error)
{
	metrics->gpu = gpu;
	for (enum core_kind kind = 0; kind < NR_CORE_KINDS; kind++) {
		const struct scope cores = cores_of(gpu, kind);
		struct metric_list *list = &metrics->cores[kind];
		const struct gpupmu_unit *unit = NULL;
		const struct metric_chip *chip;
		struct scope tiles[MAX_PARTS];

		if (scope_split(&cores, PER_TILE, tiles))
			unit = find_unit(gpu, tiles->place.tile, cores.config);
		chip = unit ? metric_chip_find(gpupmu_unit_chip(unit)) : NULL;
		if (!chip)
			continue;

		gpupmu_unit_property(unit, "clock_mhz", &metrics->mhz[kind]);
		if (!metric_list_cores(list, selection, chip, kind, error) ||
		    !counters_prefer(counters, &cores, list, error))
			return false;
		counters->cores_apart |= metric_list_has(list, GROUP_OCCUPANCY);
	}
	return metric_list_device(&metrics->device, selection, gpu_has_event, (void *)gpu, error);
}

void gpu_metrics_free(struct gpu_metrics *metrics)
{
	for (enum core_kind kind = 0; kind < NR_CORE_KINDS; kind++)
		metric_list_free(&metrics->cores[kind]);
	metric_list_free(&metrics->device);
}

static bool needs_peaks(const struct gpu_metrics *metrics)
{
	const struct metric_list *list = &metrics->device;

	for (size_t i = 0; !metrics->given_peak && i < list->nr; i++)
		if (list->metrics[i].needs_peak && !list->metrics[i].missing)
			return true;
	return false;
}

void gpu_metrics_note_links(struct gpu_metrics *metrics, struct gpupmu *ctx, bool latest)
{
	struct gpu_links links;

	if (!needs_peaks(metrics))
		return;

	links_read(ctx, metrics->gpu, &links);
	metrics->idle_links = 0;
	for (unsigned int n = 0; n < GPU_PMU_MAX_INSTANCES; n++) {
		const struct gpu_link *link = &links.all[n];
		uint64_t *peak = &metrics->link_peaks[n];

		if (link->state == LINK_DOWN || link->state == LINK_UNUSED)
			metrics->idle_links |= 1ULL << n;
		else if (latest)
			*peak = link->peak ?: *peak;
		else
			*peak = MAX(*peak, link->peak);
	}
}

bool gpu_metrics_lack_peaks(const struct gpu_metrics *metrics)
{
	for (unsigned int n = 0; n < GPU_PMU_MAX_INSTANCES; n++)
		if (metrics->link_peaks[n])
			return false;
	return needs_peaks(metrics);
}

void tell_of_lacking_peaks(uint64_t gpus)
{
	char text[RANGES_SIZE];

	if (gpus)
		say("the links of dev%s do not tell their peak: for utilisation, give --link-peak",
		    ranges(text, gpus));
}

double gpu_metrics_mean_peak(const struct gpu_metrics *metrics, const struct scope *scope)
{
	struct scope links[MAX_PARTS];
	size_t nr = scope_split(scope, PER_LINK, links);
	double sum = 0;

	if (metrics->given_peak)
		return metrics->given_peak;
	for (size_t i = 0; i < nr; i++) {
		int n = links[i].place.link;

		if (n == WHOLE || !(metrics->link_peaks[n] || metrics->idle_links >> n & 1))
			return 0;
		sum += (double)metrics->link_peaks[n];
	}
	return sum / 1e9 / (double)nr;
}

void core_sample_take(struct core_sample *sample, const struct gpu_metrics *metrics,
		      struct counters *counters, enum core_kind kind, const struct scope *part)
{
	const struct metric_list *list = &metrics->cores[kind];
	struct reading reading = counters_take(counters, part);
	struct scope raw = *part;

	sample->cycles_marks = reading.count.marks;
	sample->cores = (struct core_counts) {
		.ids = list->ids,
		.counts = sample->counts,
		.nr = list->nr_ids,
		.cycles = value_real(reading.count.value),
		.mhz = metrics->mhz[kind] ? (double)metrics->mhz[kind] : NAN,
	};
	counters_spread(counters, part, &sample->cores);
	for (size_t i = 0; i < list->nr_ids; i++) {
		raw.config = GPU_PMU_CONFIG(CONFIG_UNIT(part->config), list->ids[i]) |
			     GPU_PMU_CONFIG_RAW;
		reading = counters_take(counters, &raw);
		sample->counts[i] = value_real(reading.count.value);
		sample->marks[i] = reading.count.marks;
	}
}

static unsigned int marks_of(const struct metric *metric, const struct core_sample *sample)
{
	unsigned int marks = sample->cycles_marks;

	for (size_t i = 0; i < sample->cores.nr; i++)
		for (size_t id = 0; id < metric->nr_ids; id++)
			if (metric->ids[id] == sample->cores.ids[i])
				marks |= sample->marks[i];
	return marks;
}

struct result core_sample_result(const struct core_sample *sample, const struct metric *metric)
{
	return plain_result(real_value(metric_eval_cores(metric, &sample->cores)),
			    marks_of(metric, sample));
}

static void give_balance(const struct metric *metric, struct metric_balance balance,
			 unsigned int marks, const struct scope *part, core_value_fn *take,
			 void *context)
{
	const struct core_value figures[] = {
		{ metric, "min", metric->measure, metric->adds_up,
		  plain_result(real_value(balance.min), marks) },
		{ metric, "mean", metric->measure, metric->adds_up,
		  plain_result(real_value(balance.mean), marks) },
		{ metric, "max", metric->measure, metric->adds_up,
		  plain_result(real_value(balance.max), marks) },
		{ metric, "imbalance", "ratio", false,
		  plain_result(real_value(balance.imbalance), marks) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		take(context, part, &figures[i]);
}

bool cores_balance(const struct gpu_metrics *metrics, struct counters *counters,
		   enum core_kind kind, const struct scope *part, core_value_fn *take,
		   void *context)
{
	const struct metric_list *list = &metrics->cores[kind];
	struct core_counts counts[MAX_PARTS];
	struct scope cores[MAX_PARTS];
	struct core_sample *samples;
	size_t nr;

	if (!metric_list_has(list, GROUP_OCCUPANCY))
		return true;
	nr = scope_split(part, PER_CORE, cores);
	samples = calloc(nr + 1, sizeof(*samples));
	if (!samples)
		return false;

	for (size_t i = 0; i < nr; i++) {
		core_sample_take(&samples[i], metrics, counters, kind, &cores[i]);
		counts[i] = samples[i].cores;
	}
	for (const struct metric *metric = list->metrics; metric < list->metrics + list->nr;
	     metric++) {
		unsigned int marks = 0;

		if (metric->group != GROUP_OCCUPANCY)
			continue;
		for (size_t i = 0; i < nr; i++)
			marks |= marks_of(metric, &samples[i]);
		give_balance(metric, metric_balance(metric, counts, nr), marks, part, take,
			     context);
	}
	free(samples);
	return true;
}
