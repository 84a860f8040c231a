// SPDX-License-Identifier: MIT
/*
 * Working on all GPUs at once, so that a driver which hangs costs only its own GPU's checks.
 */
#include <errno.h>
#include <string.h>

#include "check.h"

/* No job takes over four phases, besides what a slow driver adds. */
#define JOB_PHASES	4
#define GRACE_SECONDS	90

struct target *next_target(struct target *previous)
{
	struct target *target = previous ? previous + 1 : targets;

	while (target < targets + nr_targets && target->skipped)
		target++;
	return target < targets + nr_targets ? target : NULL;
}

void sleep_until(uint64_t ns)
{
	struct timespec until = to_timespec(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

void sleep_for(uint64_t ns)
{
	sleep_until(monotonic_ns() + ns);
}

static void *run(void *arg)
{
	struct job *job = arg;

	job->work(job->target);
	return NULL;
}

void job_start(struct job *job, struct target *target, void (*work)(struct target *target))
{
	int err;

	job->target = target;
	job->work = work;
	err = pthread_create(&job->thread, NULL, run, job);
	job->started = !err;
	if (err)
		say(target ? &target->section : &machine, FAIL, "cannot start a thread: %s",
		    strerror(err));
}

bool job_finish(struct job *job, struct section *section, const char *what)
{
	time_t limit = (time_t)(JOB_PHASES * phase_ns / NS_PER_SECOND) + GRACE_SECONDS;
	struct timespec deadline;

	if (!job->started)
		return true;
	job->started = false;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += limit;
	if (!pthread_timedjoin_np(job->thread, NULL, &deadline))
		return true;

	say(section, FAIL, "%s has not ended after %ld s, so the other checks are left out", what,
	    (long)limit);
	if (job->target)
		job->target->skipped = true;
	return false;
}

void for_all(void (*work)(struct target *target), const char *what)
{
	for_each_target()
		job_start(&target->job, target, work);
	for (int i = 0; i < nr_targets; i++)
		job_finish(&targets[i].job, &targets[i].section, what);
}
