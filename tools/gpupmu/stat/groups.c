// SPDX-License-Identifier: MIT
/*
 * The list of -M, and its groups that are of a whole GPU: Link, Power and Activity.
 */
#include "stat.h"

static bool any_has_cores(const struct job *job)
{
	for (size_t i = 0; i < job->report.nr_gpus; i++)
		if (gpu_has_cores(job->gpus[i]))
			return true;
	return false;
}

static bool check_options(const struct job *job, struct error *error)
{
	const struct stat_options *options = &job->options;
	unsigned int groups = job->selection.groups;

	if (groups & GROUP_BIT(GROUP_KERNEL_SCALE) && !options->command)
		return fail(error, "KernelScale counts a command's queries: give one after --");
	if (groups & GROUP_BIT(GROUP_ROOFLINE) && options->interval_ns)
		return fail(error, "Roofline is a chart of a whole run: leave out -I");
	if (groups & GROUP_BIT(GROUP_ROOFLINE) && options->nr_runs)
		return fail(error, "Roofline is a chart of one run: leave out -r");
	if (options->chart && !(groups & GROUP_BIT(GROUP_ROOFLINE)))
		return fail(error, "--chart names the file of -M Roofline: add that");
	if (options->xml && !job->sets.nr_choices)
		return fail(error, "name a set of %s with -M, such as %s", options->xml,
			    job->sets.given.sets->name);
	return true;
}

bool groups_choose(struct job *job, struct error *error)
{
	const unsigned int scale = GROUP_BIT(GROUP_KERNEL_SCALE);
	struct metric_selection *selection = &job->selection;
	const struct stat_options *options = &job->options;

	if (!sets_select_metrics(job, error))
		return false;

	/* It implies Default only for want of anything else to count. */
	if (selection->groups & scale && selection->implied &&
	    (options->events || !any_has_cores(job)))
		*selection = (struct metric_selection) { .groups = scale };

	job->summary |= !job->nr_events && !job->sets.nr_choices &&
			!(selection->groups & ~scale) && !selection->nr_singles;
	job->misused = !check_options(job, error) || !own_choose(job, error);
	if (job->misused)
		return false;
	return !selection->wants_cores || any_has_cores(job) ||
	       fail(error, "no GPU %s has the Ascend AI Cores that -M \"%s\" needs; %s",
		    options->gpus ? "of --gpu" : "here", options->metrics,
		    "\"gpupmu list\" shows the metrics of each");
}

bool groups_prepare(struct job *job, struct error *error)
{
	for (size_t i = 0; i < job->report.nr_gpus; i++) {
		job->metrics[i].given_peak = job->options.link_peak;
		if (!gpu_metrics_choose(&job->metrics[i], job->gpus[i], &job->selection,
					&job->counters, error))
			return false;
	}
	return true;
}

void groups_note_links(struct job *job)
{
	for (size_t i = 0; i < job->report.nr_gpus; i++)
		gpu_metrics_note_links(&job->metrics[i], job->ctx, job->options.interval_ns);
}

void groups_check_links(const struct job *job)
{
	uint64_t silent = 0;

	for (size_t i = 0; i < job->report.nr_gpus; i++)
		if (gpu_metrics_lack_peaks(&job->metrics[i]))
			silent |= gpu_bit(job->gpus[i]);
	tell_of_lacking_peaks(silent);
}

/* A device's formula is proportional to its event or its rate, and so is the formula's bound. */
static struct result evaluate(const struct metric *metric, const struct scope *scope,
			      const struct reading *reading, double link_peak)
{
	struct result result = metric->adds_up ? reading->count : reading->rate;
	double value = value_real(result.value) * scope_scale(scope);
	struct device_counts counts = { value, value, reading->instances, link_peak };

	result.value = real_value(metric_eval_device(metric, &counts));
	counts.count = scope_scale(scope);
	counts.rate = counts.count;
	result.bound *= metric_eval_device(metric, &counts);
	return result;
}

static void report_metric(struct job *job, size_t number, const struct metric *metric)
{
	const struct gpupmu_gpu *gpu = job->gpus[number];
	bool by_link = metric->group == GROUP_LINK && !job->options.per_given;
	struct scope scope, parts[MAX_PARTS];
	size_t nr;

	scope = scope_of_event(gpu, metric->missing ? NULL : gpupmu_event_find(gpu, metric->event));
	nr = scope_split(&scope, by_link ? PER_LINK : job->options.per, parts);
	if (!nr)
		report_add_metric(job, &scope.place, metric,
				  (struct result) { .marks = MARK_UNSUPPORTED });

	for (size_t i = 0; i < nr; i++) {
		struct reading reading = counters_take(&job->counters, &parts[i]);
		double peak = gpu_metrics_mean_peak(&job->metrics[number], &parts[i]);

		report_add_metric(job, &parts[i].place, metric,
				  evaluate(metric, &scope, &reading, peak));
	}
}

void groups_report(struct job *job)
{
	for (size_t i = 0; i < job->report.nr_gpus; i++)
		cores_report(job, i);

	for (size_t i = 0; i < job->report.nr_gpus; i++) {
		const struct metric_list *list = &job->metrics[i].device;

		for (size_t metric = 0; metric < list->nr; metric++)
			report_metric(job, i, &list->metrics[metric]);
	}
}
