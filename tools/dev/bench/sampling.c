// SPDX-License-Identifier: GPL-2.0-only
/*
 * What sampling takes from a program on the PMU's CPU.
 */
#include <stdio.h>

#include "oa.h"
#include "ring.h"
#include "bench.h"

#define SAMPLE_HZ	10000
#define RING_KIB	512
#define RUNS		5

/* The least of several runs, as the kernel has work left from what came before. */
static uint64_t busy_loop_ns(void)
{
	uint64_t best = UINT64_MAX;

	for (int run = 0; run < RUNS; run++) {
		uint64_t took = now_ns();

		for (long i = 0; i < 20000000; i++)
			asm volatile("");
		took = now_ns() - took;
		best = took < best ? took : best;
	}
	return best;
}

/* The share of its CPU that a program keeps, beside so many events at the highest rate. */
static double share_left(int nr_events)
{
	struct sim sim = sim_add("vega20", 1);
	struct perf_event_attr attr = gpu_attr(BEATS, sim.mask, 0);
	uint64_t alone = busy_loop_ns(), sampled;
	int fds[nr_events];

	attr.freq = 1;
	attr.sample_freq = GPU_PMU_MAX_SAMPLE_HZ;
	attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	attr.write_backward = 1;
	for (int i = 0; i < nr_events; i++)
		fds[i] = ring_open(&attr, -1, 4).fd;

	sampled = busy_loop_ns();
	for (int i = 0; i < nr_events; i++)
		disable(fds[i]);
	return 100.0 * alone / sampled;
}

/* The same beside a stream from 16 tiles, whose reports come too fast to drain. */
static double share_left_by_stream(void)
{
	struct perf_event_attr attr = gpu_attr(OA(REPORT), 0, 1);
	uint64_t alone = busy_loop_ns();

	attr.config1 = sim_add("tgl", GPU_PMU_MAX_TILES).mask;
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_RAW;
	attr.write_backward = 1;
	ring_open(&attr, -1, 1024);
	return 100.0 * alone / busy_loop_ns();
}

/* The time that a loop loses to each sample is that of the whole interrupt. */
static double sample_cost(struct perf_event_attr attr)
{
	uint64_t alone, sampled, nr = 0;
	struct sample sample;
	struct ring ring;

	attr.disabled = 1;
	attr.freq = 1;
	attr.sample_freq = SAMPLE_HZ;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			   PERF_SAMPLE_PERIOD;
	ring = ring_open(&attr, -1, RING_KIB);
	alone = busy_loop_ns();
	enable(ring.fd);
	sampled = busy_loop_ns();
	disable(ring.fd);

	while (ring_next(&ring, &sample))
		nr++;
	if (nr < RUNS * sampled * SAMPLE_HZ / 1000000000)
		die("only %lu samples were written", nr);
	if (sampled <= alone)
		die("something else was running");
	return 1000000000.0 / SAMPLE_HZ * (sampled - alone) / sampled;
}

bool bench_sampling(void)
{
	struct sim sim = sim_add("vega20", 1);
	union description desc;
	struct feed feed;
	double floor;
	bool met;

	describe_default(&desc);
	feed = feed_add(&desc);
	feed_open_event(&feed, ENERGY, feed.mask, 0);

	floor = sample_cost(clock_attr());
	printf("  one timer sample, whole interrupt\n");
	show_ratio("cpu-clock", floor, floor, 0);
	met = show_ratio("a fed counter", sample_cost(gpu_attr(ENERGY, feed.mask, 0)), floor, 1.3);
	met &= show_ratio("an XGMI link", sample_cost(gpu_attr(BEATS, sim.mask, 1)), floor, 1.3);

	printf("  CPU left to a program at the highest rates\n");
	printf("    %-40s %8.0f%%\n", "1 event at 100 kHz", share_left(1));
	printf("    %-40s %8.0f%%\n", "256 events at 100 kHz", share_left(256));
	printf("    %-40s %8.0f%%\n", "a stream of 16 tiles at 600 kHz", share_left_by_stream());
	return met;
}
