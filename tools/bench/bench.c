// SPDX-License-Identifier: GPL-2.0-only
/*
 * "make bench": costs in guest instructions. The VM runs one instruction each
 * nanosecond, so the guest's clock counts them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "../selftests/oa.h"
#include "../selftests/ring.h"
#include "bench.h"

#define FLOORS		"/sys/kernel/debug/gpu_pmu_floors/"
#define REPORT_SIZE	256
#define PERIOD		2048

/* The cost of a report is the slope between these, so that fixed costs drop out. */
#define FEW		GPU_PMU_BATCH_MAX_REPORTS
#define MANY		(15 * GPU_PMU_BATCH_MAX_REPORTS)

/* The least of so many runs is one that no interrupt fell into. */
#define RUNS		20

#define DRAIN_ALLOWANCE	40

typedef uint64_t measure_fn(void *arg, unsigned int reports);

static uint64_t least(measure_fn *measure, void *arg, unsigned int reports)
{
	uint64_t best = UINT64_MAX;

	for (int run = 0; run < RUNS; run++) {
		uint64_t cost = measure(arg, reports);

		best = cost < best ? cost : best;
	}
	return best;
}

static double per_report(measure_fn *measure, void *arg)
{
	return (double)(least(measure, arg, MANY) - least(measure, arg, FEW)) / (MANY - FEW);
}

struct floor {
	int fd;
	size_t record_size;
};

static uint64_t measure_floor(void *arg, unsigned int reports)
{
	static char buf[MANY * (REPORT_SIZE + 8)];
	const struct floor *floor = arg;
	uint64_t start = now_ns();

	if (read(floor->fd, buf, reports * floor->record_size) <= 0)
		die("reading a floor: %m");
	return now_ns() - start;
}

static double floor_cost(const char *name, size_t record_size)
{
	struct floor floor = { open(text(FLOORS "%s", name), O_RDONLY), record_size };

	return per_report(measure_floor, &floor);
}

struct drain {
	struct sim sim;
	struct ring ring;
};

/* The reports are made first and held back, so that the stop only has to drain them. */
static uint64_t measure_drain(void *arg, unsigned int reports)
{
	struct drain *drain = arg;
	uint64_t cost, delivered = 0;
	struct sample sample;

	enable(drain->ring.fd);
	inject(&drain->sim, 0, 0, "oa_timestamp", (uint64_t)reports * PERIOD);
	usleep(20000);

	cost = now_ns();
	disable(drain->ring.fd);
	cost = now_ns() - cost;

	while (ring_next(&drain->ring, &sample))
		delivered += sample.raw_size / REPORT_SIZE;
	if (delivered != reports)
		die("%lu of %u reports were delivered", delivered, reports);
	return cost;
}

/* With the sample fields that perf record asks for. */
static double drain_cost(void)
{
	struct drain drain = { .sim = oa_add("tgl") };
	struct perf_event_attr attr = gpu_attr(OA(REPORT) | TILE(0), drain.sim.mask, 150000);

	attr.disabled = 1;
	attr.sample_period = 2048;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			   PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	drain.ring = ring_open(&attr, -1, 1024);
	return per_report(measure_drain, &drain);
}

static uint64_t busy_loop_ns(void)
{
	uint64_t start = now_ns();

	for (long i = 0; i < 50000000; i++)
		asm volatile("");
	return now_ns() - start;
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

/* The same beside a stream from so many devices, whose reports come too fast to drain. */
static double share_left_by_stream(int nr_devices)
{
	struct perf_event_attr attr = gpu_attr(OA(REPORT), 0, 1);
	uint64_t alone = busy_loop_ns();

	while (nr_devices--)
		attr.config1 |= sim_add("tgl", GPU_PMU_MAX_TILES).mask;
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_RAW;
	attr.write_backward = 1;
	ring_open(&attr, -1, 1024);
	return 100.0 * alone / busy_loop_ns();
}

int main(void)
{
	struct utsname system;
	double copy, drain;
	bool met;

	uname(&system);
	printf("Linux %s, in guest instructions\n", system.release);

	/* First, as it wants every event that there is. */
	met = bench_daemon();

	copy = floor_cost("memcpy", REPORT_SIZE);
	drain = drain_cost();
	printf("  one 256-byte report\n");
	printf("    %-40s %6.1f\n", "memcpy()", copy);
	printf("    %-40s %6.1f  (memcpy + %.1f; at most %d)%s\n", "drained into perf's ring",
	       drain, drain - copy, DRAIN_ALLOWANCE,
	       drain - copy > DRAIN_ALLOWANCE ? " MISSED" : "");
	printf("    %-40s %6.1f\n", "read() in i915's style",
	       floor_cost("copies", REPORT_SIZE + 8));
	printf("  CPU left to a program at the highest rates\n");
	printf("    %-40s %5.0f%%\n", "1 event at 100 kHz", share_left(1));
	printf("    %-40s %5.0f%%\n", "256 events at 100 kHz", share_left(256));
	printf("    %-40s %5.0f%%\n", "a stream of 64 tiles at 600 kHz", share_left_by_stream(4));

	return met && drain - copy <= DRAIN_ALLOWANCE ? EXIT_SUCCESS : EXIT_FAILURE;
}
