// SPDX-License-Identifier: MIT
/*
 * The metrics of AI Cores, their balance, and the roofline.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "metrics/roofline.h"
#include "stat.h"

#define DEFAULT_CHART	"roofline.svg"

/* What some cores counted. @marks go with the counts, one for one. */
struct sample {
	struct core_counts cores;
	double counts[METRIC_MAX_IDS];
	unsigned int marks[METRIC_MAX_IDS];
	unsigned int cycles_marks;
};

static struct scope cores_of(const struct gpupmu_gpu *gpu, enum core_kind kind)
{
	const char *cycles = kind == CORE_AIC ? "aic_cycles" : "aiv_cycles";

	return scope_of_event(gpu, gpupmu_event_find(gpu, cycles));
}

bool gpu_has_cores(const struct gpupmu_gpu *gpu)
{
	return cores_of(gpu, CORE_AIC).event || cores_of(gpu, CORE_AIV).event;
}

bool cores_prepare(struct job *job, size_t gpu, struct error *error)
{
	struct gpu_metrics *metrics = &job->metrics[gpu];

	for (enum core_kind kind = 0; kind < NR_CORE_KINDS; kind++) {
		const struct scope cores = cores_of(job->gpus[gpu], kind);
		struct metric_list *list = &metrics->cores[kind];
		const struct gpupmu_unit *unit = NULL;
		const struct metric_chip *chip;
		struct scope tiles[MAX_PARTS];

		if (scope_split(&cores, PER_TILE, tiles))
			unit = find_unit(job->gpus[gpu], tiles->place.tile, cores.config);
		chip = unit ? metric_chip_find(gpupmu_unit_chip(unit)) : NULL;
		if (!chip)
			continue;

		gpupmu_unit_property(unit, "clock_mhz", &metrics->mhz[kind]);
		if (!metric_list_cores(list, &job->selection, chip, kind, error) ||
		    !counters_prefer(&job->counters, &cores, list, error))
			return false;
		for (size_t i = 0; i < list->nr; i++)
			job->counters.cores_apart |= list->metrics[i].group == GROUP_OCCUPANCY;
	}
	return true;
}

static void take_sample(struct job *job, size_t gpu, enum core_kind kind, const struct scope *part,
			struct sample *sample)
{
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	struct reading reading = counters_take(&job->counters, part);
	struct scope raw = *part;

	sample->cycles_marks = reading.count.marks;
	sample->cores = (struct core_counts) {
		.ids = list->ids,
		.counts = sample->counts,
		.nr = list->nr_ids,
		.cycles = value_real(reading.count.value),
		.mhz = job->metrics[gpu].mhz[kind] ? (double)job->metrics[gpu].mhz[kind] : NAN,
	};
	counters_spread(&job->counters, part, &sample->cores);
	for (size_t i = 0; i < list->nr_ids; i++) {
		raw.config = GPU_PMU_CONFIG(CONFIG_UNIT(part->config), list->ids[i]) |
			     GPU_PMU_CONFIG_RAW;
		reading = counters_take(&job->counters, &raw);
		sample->counts[i] = value_real(reading.count.value);
		sample->marks[i] = reading.count.marks;
	}
}

static unsigned int marks_of(const struct metric *metric, const struct sample *sample)
{
	unsigned int marks = sample->cycles_marks;

	for (size_t i = 0; i < sample->cores.nr; i++)
		for (size_t id = 0; id < metric->nr_ids; id++)
			if (metric->ids[id] == sample->cores.ids[i])
				marks |= sample->marks[i];
	return marks;
}

static void report_part(struct job *job, size_t gpu, enum core_kind kind, const struct scope *part)
{
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	struct sample sample;

	take_sample(job, gpu, kind, part, &sample);
	for (size_t i = 0; i < list->nr; i++) {
		const struct metric *metric = &list->metrics[i];
		struct value value = real_value(metric_eval_cores(metric, &sample.cores));

		if (metric->group != GROUP_OCCUPANCY || part->place.core != WHOLE)
			report_add_metric(job, &part->place, metric,
					  plain_result(value, marks_of(metric, &sample)));
	}
}

/* A group has events whose meaning is not known. */
static void report_raw(struct job *job, size_t gpu, enum core_kind kind, const struct scope *part)
{
	struct quantity what = { RAW_GROUP, "", "raw", "", "An event given by its id", true };
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	struct sample sample;

	take_sample(job, gpu, kind, part, &sample);
	for (size_t i = 0; i < list->nr_ids; i++) {
		if (metric_list_reads(list, list->ids[i]))
			continue;
		what.name = report_name(job, "%s_e%u", core_kind_names[kind], list->ids[i]);
		report_add(job, &part->place, &what,
			   plain_result(whole_value(round(sample.counts[i])), sample.marks[i]));
	}
}

static void add_balance(struct job *job, const struct place *place, const struct metric *metric,
			const struct metric_balance *balance, unsigned int marks)
{
	const struct {
		const char *suffix;
		const char *measure;
		double value;
	} figures[] = {
		{ "min", metric->measure, balance->min },
		{ "mean", metric->measure, balance->mean },
		{ "max", metric->measure, balance->max },
		{ "imbalance", "ratio", balance->imbalance },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		const char *name = report_name(job, "%s_%s", metric->name, figures[i].suffix);
		const struct quantity what = {
			metric_groups[metric->group].name, name, name, figures[i].measure,
			report_name(job, "%s: the cores' %s", metric->description,
				    figures[i].suffix), false,
		};

		report_add(job, place, &what, plain_result(real_value(figures[i].value), marks));
	}
}

static void report_balance(struct job *job, size_t gpu, enum core_kind kind,
			   const struct scope *part)
{
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	struct core_counts counts[MAX_PARTS];
	struct scope cores[MAX_PARTS];
	size_t nr = scope_split(part, PER_CORE, cores);
	struct sample *samples = calloc(nr + 1, sizeof(*samples));

	job->report.short_of_memory |= !samples;
	if (!samples)
		return;

	for (size_t i = 0; i < nr; i++) {
		take_sample(job, gpu, kind, &cores[i], &samples[i]);
		counts[i] = samples[i].cores;
	}
	for (const struct metric *metric = list->metrics; metric < list->metrics + list->nr;
	     metric++) {
		struct metric_balance balance;
		unsigned int marks = 0;

		if (metric->group != GROUP_OCCUPANCY)
			continue;
		for (size_t i = 0; i < nr; i++)
			marks |= marks_of(metric, &samples[i]);
		balance = metric_balance(metric, counts, nr);
		add_balance(job, &part->place, metric, &balance, marks);
	}
	free(samples);
}

static bool has_group(const struct gpu_metrics *metrics, enum metric_group group)
{
	for (enum core_kind kind = 0; kind < NR_CORE_KINDS; kind++)
		for (size_t i = 0; i < metrics->cores[kind].nr; i++)
			if (metrics->cores[kind].metrics[i].group == group)
				return true;
	return false;
}

static void report_each(struct job *job, size_t gpu, enum per per,
			void (*report)(struct job *, size_t, enum core_kind, const struct scope *))
{
	for (enum core_kind kind = 0; kind < NR_CORE_KINDS; kind++) {
		const struct scope cores = cores_of(job->gpus[gpu], kind);
		const struct metric_list *list = &job->metrics[gpu].cores[kind];
		struct scope parts[MAX_PARTS];
		size_t nr = list->nr || list->nr_ids ? scope_split(&cores, per, parts) : 0;

		for (size_t i = 0; i < nr; i++)
			report(job, gpu, kind, &parts[i]);
	}
}

void cores_report(struct job *job, size_t gpu)
{
	enum per per = job->options.per;

	report_each(job, gpu, per, report_part);
	if (has_group(&job->metrics[gpu], GROUP_OCCUPANCY))
		report_each(job, gpu, per == PER_CORE ? PER_GPU : per, report_balance);
	report_each(job, gpu, per, report_raw);

	for (enum metric_group group = 0; CORE_GROUPS & GROUP_BIT(group); group++) {
		bool wanted = job->selection.groups & GROUP_BIT(group);

		for (size_t i = 0; i < job->report.nr_gpus; i++)
			wanted |= has_group(&job->metrics[i], group);
		if (wanted && !has_group(&job->metrics[gpu], group))
			report_add_unsupported(job, job->gpus[gpu], metric_groups[group].name);
	}
}

static void place_point(struct job *job, size_t gpu, enum core_kind kind,
			struct roofline_point *point)
{
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	const struct scope cores = cores_of(job->gpus[gpu], kind);
	unsigned int marks = 0;
	struct sample sample;

	take_sample(job, gpu, kind, &cores, &sample);
	for (size_t i = 0; i < list->nr; i++)
		if (list->metrics[i].group == GROUP_ROOFLINE)
			marks |= marks_of(&list->metrics[i], &sample);

	point->label = report_name(job, "dev%u %s: %s", gpupmu_gpu_index(job->gpus[gpu]),
				   core_kind_names[kind], gpupmu_gpu_name(job->gpus[gpu]));
	point->simulated = gpupmu_gpu_simulated(job->gpus[gpu]);
	point->estimate = marks;
	roofline_place(point, list, &sample.cores);
}

bool cores_write_chart(struct job *job, struct error *error)
{
	struct roofline_point points[GPU_PMU_MAX_DEVICES * NR_CORE_KINDS];
	const char *path = job->options.chart ?: DEFAULT_CHART;
	size_t nr = 0;
	FILE *file;
	bool ok;

	for (size_t gpu = 0; gpu < job->report.nr_gpus; gpu++)
		for (enum core_kind kind = 0; kind < NR_CORE_KINDS; kind++)
			if (job->metrics[gpu].cores[kind].nr)
				place_point(job, gpu, kind, &points[nr++]);

	file = fopen(path, "we");
	ok = file;
	if (file) {
		roofline_write(file, points, nr);
		ok = !ferror(file);
		ok &= !fclose(file);
	}
	if (!ok)
		return fail(error, "cannot write %s: %s", path, strerror(errno));
	say("the roofline is in %s", path);
	return true;
}
