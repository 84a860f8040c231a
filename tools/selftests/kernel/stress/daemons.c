// SPDX-License-Identifier: GPL-2.0-only
/*
 * Daemons, each a process on the feed, and the signals that they get.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fed_gpu.h"
#include "stress.h"
#include "usage.h"

#define INTERVAL_MS 100

static pid_t pids[NR_TARGETS];
static bool stopped[NR_TARGETS];
static struct fed_gpu *gpus[NR_TARGETS];

/* Says that a task of the job has used the GPU since the last call. */
static void tell_usage(const struct feed *feed)
{
	static union usage_message msg;

	msg.usage = (struct gpu_pmu_usage) {
		.since_ns = msg.usage.until_ns ?: now_ns() - MSEC,
		.until_ns = now_ns(),
		.flags = one_in(16) ? GPU_PMU_USAGE_BLIND : 0,
		.offered = ALL_AMOUNTS,
		.missed = one_in(8) ? below(ALL_AMOUNTS) : 0,
		.nr_users = 1,
	};
	msg.usage.users[0] = usage_user(ANY_OF(job_table->pids), below(1000000));
	msg.usage.users[0].pending = below(ALL_AMOUNTS + 1);
	memcpy(msg.usage.amounts, msg.usage.users[0].amounts, sizeof(msg.usage.amounts));
	if (send_usage(feed->fd, &msg))
		die("sending a usage: %m");
}

static void __attribute__((noreturn)) serve(enum target target)
{
	union description desc;
	struct feed feed;

	if (gpus[target])
		fed_gpu_serve(gpus[target]);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	describe_default(&desc);
	desc.msg.interval_ms = INTERVAL_MS;
	snprintf(desc.msg.bus_id, sizeof(desc.msg.bus_id), "test:stress%d", target);
	feed = usage_connect();
	if (send_description(feed.fd, &desc))
		die("describing a device: %m");
	feed_take(&feed);
	masks[target] = feed.mask;

	for (;;) {
		if (feed.follows_users)
			tell_usage(&feed);
		if (feed.active)
			feed_push(&feed, (int)below(NR_COUNTERS), below(1000000));
		if (feed_pending(&feed, feed.active ? INTERVAL_MS : -1))
			feed_take(&feed);
	}
}

static void spawn(enum target target)
{
	pids[target] = fork();
	if (pids[target] < 0)
		die("fork: %m");
	if (!pids[target])
		serve(target);
}

static void reap(enum target target)
{
	int status;

	if (kill(pids[target], SIGKILL) || waitpid(pids[target], &status, 0) < 0 ||
	    !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		die("a daemon ended by itself");
	pids[target] = 0;
	stopped[target] = false;
}

static enum target any_victim(void)
{
	return FED_KILLED + below(NR_TARGETS - FED_KILLED);
}

static enum outcome start_daemon(void)
{
	enum target target = any_victim();

	if (pids[target])
		return IDLE;
	spawn(target);
	return DONE;
}

static enum outcome kill_daemon(void)
{
	enum target target = any_victim();

	if (!pids[target])
		return IDLE;
	reap(target);
	return DONE;
}

static enum outcome set_stopped(bool stop)
{
	enum target target = one_in(2) ? FED_STOPPED : UNITS_STOPPED;

	if (!pids[target] || stopped[target] == stop)
		return IDLE;
	if (kill(pids[target], stop ? SIGSTOP : SIGCONT))
		die("signalling a daemon: %m");
	stopped[target] = stop;

	/* At times for so long that the kernel calls it a stall, or that an open gives up. */
	if (stop && one_in(2))
		usleep(one_in(4) ? 2500000 : 500000);
	return DONE;
}

static enum outcome stop_daemon(void)
{
	return set_stopped(true);
}

static enum outcome continue_daemon(void)
{
	return set_stopped(false);
}

/* The daemon sees this with its next request. */
static enum outcome refuse_unit(void)
{
	struct fed_gpu *gpu = gpus[UNITS_KILLED + below(2)];

	for (int unit = 0; unit < NR_UNITS; unit++)
		gpu->errors[unit] = one_in(4) ? 1 + (int)below(EDOM) : 0;
	return DONE;
}

/* Their chip is a simulated one's, so that both kinds of unit meet each other's sets. */
static void add_units(enum target target, uint16_t format)
{
	gpus[target] = fed_gpu_new("tgl", format);
	gpus[target]->interval_ms = INTERVAL_MS;
	gpus[target]->runs = true;
	spawn(target);
	WAIT_UNTIL(gpus[target]->mask);
	masks[target] = gpus[target]->mask;
}

static void begin(void)
{
	add_units(UNITS_KILLED, GPU_PMU_FORMAT_OA_GEN12);
	add_units(UNITS_STOPPED, GPU_PMU_FORMAT_OA_PEC);
	spawn(FED_KILLED);
	spawn(FED_STOPPED);
	WAIT_UNTIL(masks[FED_KILLED] && masks[FED_STOPPED]);
}

static void end(void)
{
	for (enum target target = FED_KILLED; target < NR_TARGETS; target++)
		if (pids[target])
			reap(target);
}

static const struct op ops[] = {
	{ "start a daemon", 12, start_daemon },
	{ "kill a daemon", 3, kill_daemon },
	{ "stop a daemon", 2, stop_daemon },
	{ "continue a daemon", 4, continue_daemon },
	{ "refuse a unit", 2, refuse_unit },
};

const struct actor daemon_actor = {
	.ops = ops, .nr_ops = COUNT_OF(ops), .pace = 800, .begin = begin, .end = end,
};
