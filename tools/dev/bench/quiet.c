// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work that should not happen at all, beside a case in which it does.
 */
#include <stdio.h>

#include "quiet.h"
#include "bench.h"

#define READS 1000

/* One second of two devices. Returns whether nothing happened in it. */
static bool show_second(const char *what, const struct sim *sim, struct feed *feed)
{
	uint64_t accesses;
	int timers, wakeups = 0;

	usleep(100000);
	while (feed_pending(feed, 0))
		feed_take(feed);

	accesses = sim_accesses(sim);
	while (feed_pending(feed, 1000)) {
		feed_take(feed);
		wakeups++;
	}
	accesses = sim_accesses(sim) - accesses;
	timers = nr_module_timers();

	printf("    %-40s %d timers, %d wakeups, %lu accesses; the daemon %s\n", what, timers,
	       wakeups, accesses, feed->active ? "polls" : "sleeps");
	return !timers && !wakeups && !accesses && !feed->active;
}

bool bench_idle(void)
{
	struct sim sim = sim_add("vega20 tgl 910b", 1);
	int fds[2];
	union description desc;
	struct feed feed;
	bool met;

	describe_default(&desc);
	feed = feed_add(&desc);
	fds[0] = feed_open_event(&feed, ENERGY, feed.mask, 0);
	fds[1] = open_running(BEATS, sim.mask, 0);

	printf("  one second\n");
	met = !show_second("with two events open", &sim, &feed);
	close(fds[0]);
	close(fds[1]);
	return show_second("with none", &sim, &feed) && met;
}

bool bench_remote_read(void)
{
	struct perf_event_attr clock = clock_attr();
	struct sim sim = sim_add("vega20", 1);
	uint64_t floor, ours;

	floor = ipis_for_reads(open_attr(&clock, -1), READS);
	ours = ipis_for_reads(open_running(BEATS, sim.mask, 0), READS);

	printf("  IPIs in %d reads from another CPU\n", READS);
	printf("    %-40s %9lu\n", "cpu-clock", floor);
	/* The rest of the system may send a few. */
	printf("    %-40s %9lu%s\n", "a register counter", ours,
	       ours < READS / 100 ? "" : " MISSED");
	return ours < READS / 100;
}
