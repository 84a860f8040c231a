// SPDX-License-Identifier: MIT
/*
 * Counting: the passes of a replay, and the intervals of one pass.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "queries.h"
#include "stat.h"

#define NEVER	UINT64_MAX

/**
 * struct pass - one run of the command
 * @job: that it is of
 * @child: the command
 * @number: from 0
 * @session: its GPU counters
 * @queries: for KernelScale
 * @nr_seen: the queries that had begun at the last report
 * @start_ns: when counting began
 * @error: why it failed; empty if that has been said
 */
struct pass {
	struct job *job;
	struct child *child;
	unsigned int number;
	struct gpupmu_session *session;
	struct queries queries;
	uint64_t nr_seen;
	uint64_t start_ns;
	struct error error;
};

static bool check(struct pass *pass, int result)
{
	return result >= 0 || fail(&pass->error, "%s", gpupmu_error(pass->job->ctx));
}

/* After the session has been read. */
static void collect(struct pass *pass)
{
	struct job *job = pass->job;

	counters_collect(&job->counters, pass->session, pass->number);
	if (pass->number)
		return;

	job->report.time_ns = monotonic_ns() - pass->start_ns;
	job->counters.nr_spans = (pass->queries.nr_begun - pass->nr_seen) ?: 1;
	pass->nr_seen = pass->queries.nr_begun;
	cpu_read(&job->cpu);
}

static bool publish(struct job *job, struct error *error)
{
	if (job->options.interval_ns)
		job->report.interval++;
	report_make(job);
	return output_write(&job->options.output, &job->report, error);
}

static void wait_until(const struct pass *pass, uint64_t when)
{
	struct pollfd fds[] = {
		{ .fd = pass->child->signals, .events = POLLIN },
		{ .fd = pass->queries.fd, .events = POLLIN },
	};
	uint64_t now = monotonic_ns();
	struct timespec timeout = to_timespec(when > now ? when - now : 0);

	ppoll(fds, ARRAY_SIZE(fds), when == NEVER ? NULL : &timeout, NULL);
}

/* A command that gets a signal is counted until it has ended. */
static bool follow(struct pass *pass)
{
	const struct stat_options *options = &pass->job->options;
	uint64_t end = options->duration_ns ? pass->start_ns + options->duration_ns : NEVER;
	uint64_t tick = options->interval_ns ? pass->start_ns + options->interval_ns : NEVER;

	for (;;) {
		uint64_t now;

		wait_until(pass, tick < end ? tick : end);
		if (pass->queries.fd >= 0 &&
		    !queries_serve(&pass->queries, pass->job->ctx, pass->session, &pass->error))
			return false;

		now = monotonic_ns();
		if ((child_done(pass->child) && !pass->child->pid) || now >= end)
			return true;
		if (now < tick || !options->interval_ns)
			continue;

		if (!check(pass, gpupmu_session_read(pass->session)))
			return false;
		collect(pass);
		if (!publish(pass->job, &pass->error))
			return false;
		tick += ((now - tick) / options->interval_ns + 1) * options->interval_ns;
	}
}

static bool count(struct pass *pass)
{
	struct job *job = pass->job;
	bool queried = job->selection.groups & GROUP_BIT(GROUP_KERNEL_SCALE);
	struct stat_options *options = &job->options;
	bool running;

	/* The counters come first, so that a refusal costs no existing file. */
	pass->session = counters_open(&job->counters, job->ctx, pass->number, &pass->error);
	if (!pass->session)
		return false;
	if (!pass->number && (!cpu_open(&job->cpu, job->cpu_events, &pass->error) ||
			      !output_open(&options->output, &pass->error)))
		return false;

	if (queried ? !queries_open(&pass->queries, &pass->error) :
		      !check(pass, gpupmu_session_start(pass->session)))
		return false;

	pass->start_ns = monotonic_ns();
	if (!options->command && !options->duration_ns)
		say("counting until Ctrl-C");
	if (options->command &&
	    !child_start(pass->child, options->command, !strcmp(options->output.path, "-")))
		return false;
	if (!follow(pass))
		return false;

	running = !queried || pass->queries.nr_open;
	if (!check(pass, running ? gpupmu_session_stop(pass->session) :
				   gpupmu_session_read(pass->session)))
		return false;
	collect(pass);

	if (queried && !pass->queries.nr_begun)
		say("the command made no query, so KernelScale counted nothing: %s",
		    "it has to call gpupmu_query_begin() and gpupmu_query_end()");
	return true;
}

static bool run_pass(struct job *job, struct child *child, unsigned int number)
{
	struct pass pass = { .job = job, .child = child, .number = number, .queries.fd = -1 };
	unsigned int nr = job->counters.nr_passes;
	bool ok;

	if (nr > 1)
		say("pass %u of %u", number + 1, nr);
	ok = count(&pass);
	queries_close(&pass.queries);
	gpupmu_session_destroy(pass.session);

	if (*pass.error.text)
		say("%s", pass.error.text);
	if (nr == 1)
		return ok;

	child_done(child);
	if (child->interrupt)
		say("pass %u of %u was interrupted, so there are no results", number + 1, nr);
	else if (child->status)
		say("pass %u of %u failed: %s ended with status %d, so there are no results",
		    number + 1, nr, job->options.command[0], child->status);
	else if (!ok)
		say("pass %u of %u failed, so there are no results", number + 1, nr);
	return ok && !child->interrupt && !child->status;
}

static bool run_passes(struct job *job, struct child *child)
{
	off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR);
	struct stat status;

	if (job->counters.nr_passes > 1 && !fstat(STDIN_FILENO, &status) &&
	    S_ISFIFO(status.st_mode))
		say("standard input is a pipe, which only one pass can read: %s",
		    "if the command needs it, give a file or --no-replay");

	for (unsigned int i = 0; i < job->counters.nr_passes; i++) {
		if (i && input >= 0)
			lseek(STDIN_FILENO, input, SEEK_SET);
		if (!run_pass(job, child, i))
			return false;
	}
	return true;
}

int stat_run(struct job *job, struct child *child)
{
	bool chart = job->selection.groups & GROUP_BIT(GROUP_ROOFLINE);
	bool ok = run_passes(job, child), cut = !ok && child->interrupt;
	struct error error;

	if (ok && (!publish(job, &error) || (chart && !cores_write_chart(job, &error)))) {
		say("%s", error.text);
		ok = false;
	}
	if (!output_close(&job->options.output, &error) && ok) {
		say("%s", error.text);
		ok = false;
	}
	if (cut)
		return 128 + child->interrupt;
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
