// SPDX-License-Identifier: MIT
/*
 * The metrics of AI Cores, their balance, and the roofline.
 */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli.h"
#include "metrics/roofline.h"
#include "stat.h"

#define DEFAULT_CHART	"roofline.svg"

static void report_part(struct job *job, size_t gpu, enum core_kind kind, const struct scope *part)
{
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	struct core_sample sample;

	core_sample_take(&sample, &job->metrics[gpu], &job->counters, kind, part);
	for (size_t i = 0; i < list->nr; i++) {
		const struct metric *metric = &list->metrics[i];

		if (metric->group != GROUP_OCCUPANCY || part->place.core != WHOLE)
			report_add_metric(job, &part->place, metric,
					  core_sample_result(&sample, metric));
	}
}

/* A group has events whose meaning is not known. */
static void report_raw(struct job *job, size_t gpu, enum core_kind kind, const struct scope *part)
{
	struct quantity what = { RAW_GROUP, "", "raw", "", "An event given by its id", true };
	const struct metric_list *list = &job->metrics[gpu].cores[kind];
	struct core_sample sample;

	core_sample_take(&sample, &job->metrics[gpu], &job->counters, kind, part);
	for (size_t i = 0; i < list->nr_ids; i++) {
		if (metric_list_reads(list, list->ids[i]))
			continue;
		what.name = report_name(job, "%s_e%u", core_kind_names[kind], list->ids[i]);
		report_add(job, &part->place, &what,
			   plain_result(whole_value(round(sample.counts[i])), sample.marks[i]));
	}
}

static void add_balance(void *context, const struct scope *part, const struct core_value *figure)
{
	struct job *job = context;
	const struct metric *metric = figure->metric;
	const char *name = report_name(job, "%s_%s", metric->name, figure->suffix);
	const struct quantity what = {
		metric_groups[metric->group].name, name, name, figure->measure,
		report_name(job, "%s: the cores' %s", metric->description, figure->suffix), false,
	};

	report_add(job, &part->place, &what, figure->result);
}

static void report_balance(struct job *job, size_t gpu, enum core_kind kind,
			   const struct scope *part)
{
	if (!cores_balance(&job->metrics[gpu], &job->counters, kind, part, add_balance, job))
		job->report.short_of_memory = true;
}

static bool has_group(const struct gpu_metrics *metrics, enum metric_group group)
{
	return metric_list_has(&metrics->cores[CORE_AIC], group) ||
	       metric_list_has(&metrics->cores[CORE_AIV], group);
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
	struct core_sample sample;

	core_sample_take(&sample, &job->metrics[gpu], &job->counters, kind, &cores);
	for (size_t i = 0; i < list->nr; i++)
		if (list->metrics[i].group == GROUP_ROOFLINE)
			marks |= core_sample_result(&sample, &list->metrics[i]).marks;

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
