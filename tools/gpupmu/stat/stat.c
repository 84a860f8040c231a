// SPDX-License-Identifier: MIT
/*
 * gpupmu stat: from the command line to a plan.
 */
#include <stdlib.h>

#include "cli.h"
#include "stat.h"
#include "timeline/estimate.h"

static bool choose_gpus(struct job *job, struct error *error)
{
	const struct gpupmu_gpu *gpu;
	uint64_t chosen;

	if (job->options.sysfs && gpupmu_use_direct(job->ctx, job->options.sysfs))
		return fail(error, "%s", gpupmu_error(job->ctx));
	if (sets_may_be_wanted(&job->options)) {
		if (!oa_scan(job->ctx, error))
			return false;
	} else if (gpupmu_scan(job->ctx) < 0) {
		return fail(error, "%s", gpupmu_error(job->ctx));
	}
	job->report.backend = gpupmu_backend(job->ctx);
	if (!find_gpus(job->ctx, job->options.gpus, &chosen, error))
		return false;

	job->sets.ctx = job->ctx;
	job->sets.selection.devices = chosen;
	job->report.gpus = job->gpus;
	for (size_t i = 0; (gpu = gpupmu_gpu_at(job->ctx, i)); i++)
		if (!chosen || chosen & gpu_bit(gpu))
			job->gpus[job->report.nr_gpus++] = gpu;
	return true;
}

/* Where events cannot take turns, a pass with no command watches for the duration once more. */
static bool can_replay(const struct job *job)
{
	const struct stat_options *options = &job->options;
	bool repeats = options->command;

	for (size_t i = 0; options->duration_ns && i < job->report.nr_gpus; i++)
		repeats |= gpu_never_rotates(job->gpus[i]);
	return repeats && !options->no_replay && !options->interval_ns;
}

static bool prepare(struct job *job, struct error *error)
{
	const struct stat_options *options = &job->options;

	job->counters.multiplex = !can_replay(job);
	job->report.by_region = options->by_region;
	job->counters.cores_apart = options->per == PER_CORE;

	if (!events_choose(job, error) || !groups_choose(job, error) ||
	    !groups_prepare(job, error) || !finder_load(&job->sets, error))
		return false;
	if (options->command && !options->pid && !options->cgroup && !job->cpu_events)
		job->cpu_events = DEFAULT_CPU_EVENTS;

	report_make(job);
	if (!report_check(job, error) || !counters_plan(&job->counters, error))
		return false;
	if (options->by_region && (job->nr_events || !job->summary))
		say("regions get busy, energy and power; what -e and -M name is of the whole run");
	job->report.nr_passes = job->counters.nr_passes;
	return true;
}

static int run(struct job *job)
{
	struct error error;
	struct child child;
	int status;

	if (!choose_gpus(job, &error))
		return exit_status(false, &error);
	if (!child_prepare(&child))
		return EXIT_FAILURE;

	if (prepare(job, &error)) {
		status = stat_run(job, &child);
	} else {
		say("%s", error.text);
		status = job->misused ? EXIT_USAGE : EXIT_FAILURE;
	}

	finder_unload(&job->sets);
	return child_finish(&child) ?: status;
}

static void release(struct job *job)
{
	for (size_t i = 0; i < job->report.nr_gpus; i++)
		gpu_metrics_free(&job->metrics[i]);
	report_free(job);
	estimate_free(job->by_region.estimate);
	finder_free(&job->sets);
	counters_free(&job->counters);
	repeats_free(&job->repeats);
	cpu_close(&job->cpu);
	free(job->events);
	free(job->options.events);
	free(job->options.metrics);
	free(job->options.gpus);
	gpupmu_free(job->ctx);
}

int cmd_stat(int argc, char **argv)
{
	struct job job = { .ctx = gpupmu_new(), .tracking.due_ns = UINT64_MAX };
	int status;

	if (!job.ctx) {
		say("out of memory");
		return EXIT_FAILURE;
	}

	status = stat_parse_options(argc, argv, &job.options);
	if (status < 0)
		status = run(&job);
	release(&job);
	return status;
}
