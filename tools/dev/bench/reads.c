// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading counters.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "oa.h"
#include "ring.h"
#include "bench.h"

#define GROUP		128

/* The least of so many runs is one that no interrupt fell into. */
#define RUNS		20
#define CALLS		50

typedef void read_fn(const void *arg);

static double cost_of(read_fn *read_once, const void *arg)
{
	uint64_t best = UINT64_MAX;

	for (int run = 0; run < RUNS; run++) {
		uint64_t cost = now_ns();

		for (int call = 0; call < CALLS; call++)
			read_once(arg);
		cost = now_ns() - cost;
		best = cost < best ? cost : best;
	}
	return (double)best / CALLS;
}

static void read_nothing(const void *arg)
{
	asm volatile("");
}

static void read_event(const void *arg)
{
	uint64_t values[1 + GROUP];

	if (read(*(const int *)arg, values, sizeof(values)) <= 0)
		die("reading an event: %m");
}

static void read_each(const void *arg)
{
	for (int i = 0; i < GROUP; i++)
		read_event((const int *)arg + i);
}

static void read_sysfs(const void *arg)
{
	char buf[32];

	if (pread(*(const int *)arg, buf, sizeof(buf), 0) <= 0)
		die("reading a file: %m");
}

static void read_page(const void *arg)
{
	page_count(arg);
}

/* Without the loop's own cost, nor that of asking the time. */
static double net_cost(read_fn *read_once, const void *arg)
{
	return cost_of(read_once, arg) - cost_of(read_nothing, NULL);
}

static int open_plain(struct perf_event_attr attr)
{
	attr.read_format = 0;
	return open_attr(&attr, -1);
}

static double event_cost(struct perf_event_attr attr)
{
	int fd = open_plain(attr);

	return net_cost(read_event, &fd);
}

static bool show_register(const char *what, const struct sim *sim, uint64_t config, double floor,
			  double most)
{
	int fd = open_plain(gpu_attr(config, sim->mask, config == OA(CLOCKS) ? 0 : 1));
	double cost = net_cost(read_event, &fd);
	uint64_t accesses = sim_accesses(sim);

	read_event(&fd);
	accesses = sim_accesses(sim) - accesses;
	close(fd);
	return show_ratio(text("%s; %lu accesses", what, accesses), cost, floor, most);
}

static bool show_registers(double floor)
{
	struct sim sim = sim_add_cores("vega20 tgl 910b", 1, 1);
	bool met;

	met = show_register("an idle XGMI link", &sim, BEATS, floor, 1.6);
	met &= show_register("an idle AI Core", &sim, AIC(CUBE_BUSY), floor, 1.6);

	sim_set(&sim, "rate", "0 0 xgmi_beats_tx 1000000000");
	sim_set(&sim, "rate", "0 0 oa_clocks 1000000000");
	sim_set(&sim, "rate", "0 0 aic_cube_busy 1000000000");
	met &= show_register("a busy XGMI link", &sim, BEATS, floor, 1.6);
	met &= show_register("a busy OA counter", &sim, OA(CLOCKS), floor, 1.6);
	met &= show_register("a busy AI Core", &sim, AIC(CUBE_BUSY), floor, 1.6);
	return met;
}

/* Two tiles of 64 links, and a daemon that answers each open. */
static uint64_t add_fed_links(void)
{
	union description desc;
	struct feed feed;

	describe_default(&desc);
	desc.msg.channels[CH_BEATS_TILE0].instances = UINT64_MAX;
	desc.msg.channels[CH_BEATS_TILE1].instances = UINT64_MAX;
	feed = feed_add(&desc);
	if (fork())
		return feed.mask;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		feed_take(&feed);
		feed_push(&feed, AT_ENERGY, 0);
	}
}

static bool show_group(uint64_t fed)
{
	int leader = open_leader(BEATS | TILE(0), fed, 1), singles[GROUP];
	double apart;

	for (int i = 0; i < GROUP; i++) {
		struct perf_event_attr attr = gpu_attr(BEATS | TILE(i / 64), fed, BIT(i % 64));

		singles[i] = open_plain(attr);
		if (i)
			open_attr(&attr, leader);
	}
	enable(leader);

	apart = net_cost(read_each, singles);
	printf("  128 fed counters\n");
	show_ratio("128 reads", apart, apart, 0);
	return show_ratio("one read of a group", net_cost(read_event, &leader), apart, 0.125);
}

bool bench_reads(void)
{
	int file = open(PMU_DIR "/type", O_RDONLY);
	uint64_t fed = add_fed_links();
	struct perf_event_attr attr;
	struct ring ring;
	double floor;
	bool met;

	floor = event_cost(clock_attr());
	printf("  one read, in instructions\n");
	show_ratio("cpu-clock", floor, floor, 0);
	show_ratio("a sysfs file", net_cost(read_sysfs, &file), floor, 0);

	attr = gpu_attr(ENERGY, fed, 0);
	met = show_ratio("a fed counter", event_cost(attr), floor, 1.1);
	met &= show_ratio("the sum of 64 fed links", event_cost(gpu_attr(BEATS | TILE(0), fed, 0)),
			  floor, 1.6);
	met &= show_registers(floor);

	ring = ring_open(&attr, -1, 0);
	met &= show_ratio("the mmap'd page", net_cost(read_page, &ring), floor, 0.05);
	disable(ring.fd);
	return show_group(fed) && met;
}
