// SPDX-License-Identifier: GPL-2.0-only
/*
 * How time and memory grow with devices and with events.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "bench.h"

#define NR_EVENTS	2048
#define GROUP		32
#define STEPS		4

/* The last quarter may cost this much more than the first. Quadratic growth gives 7. */
#define LINEAR		1.5

struct usage {
	double time;
	double bytes;
};

static double kib_of(const char *meminfo, const char *name)
{
	return strtod(strstr(meminfo, name) + strlen(name), NULL);
}

static struct usage usage(void)
{
	const char *meminfo = read_file("/proc/meminfo");
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (struct usage) {
		time.tv_sec * 1000000000.0 + time.tv_nsec,
		1024 * (kib_of(meminfo, "SUnreclaim:") + kib_of(meminfo, "VmallocUsed:")),
	};
}

/* Does @nr steps, and compares their last quarter with their first. */
static bool show_growth(const char *what, void (*step)(int), int nr)
{
	struct usage first = {}, last = {};
	bool met;

	for (int quarter = 0; quarter < STEPS; quarter++) {
		struct usage before = usage();

		for (int i = quarter * nr / STEPS; i < (quarter + 1) * nr / STEPS; i++)
			step(i);
		last = usage();
		last.time = (last.time - before.time) * STEPS / nr;
		last.bytes = (last.bytes - before.bytes) * STEPS / nr;
		first = quarter ? first : last;
	}

	met = show_ratio(text("%s: instructions", what), last.time, first.time, LINEAR);
	return show_ratio(text("%s: bytes", what), last.bytes, first.bytes, LINEAR) && met;
}

static struct sim sims[GPU_PMU_MAX_DEVICES];
static int fds[NR_EVENTS];

static void add_device(int i)
{
	sims[i] = sim_add("vega20", GPU_PMU_MAX_TILES);
}

/* An event on each link of each tile, in a group for each device. */
static void open_event(int i)
{
	uint64_t config = BEATS | TILE(i / 2 % GPU_PMU_MAX_TILES);

	if (i % GROUP)
		fds[i] = open_sibling(fds[i - i % GROUP], config, sims[i / GROUP].mask, BIT(i % 2));
	else
		fds[i] = open_leader(config, sims[i / GROUP].mask, BIT(i % 2));
}

bool bench_scale(void)
{
	const struct rlimit files = { 2 * NR_EVENTS, 2 * NR_EVENTS };
	bool met;

	setrlimit(RLIMIT_NOFILE, &files);
	printf("  each of the last quarter, against the first\n");
	met = show_growth("64 devices of 16 tiles", add_device, GPU_PMU_MAX_DEVICES);
	met &= show_growth("opening 2048 events", open_event, NR_EVENTS);
	return met;
}
