/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For tests of how the poller follows a GPU's users: a made-up driver, and a clock that the test
 * moves. The GPU works a millisecond at a time, and its sensors publish in steps.
 */
#ifndef TESTS_USERS_RIG_H
#define TESTS_USERS_RIG_H

#include <kselftest_harness.h>
#include <stdlib.h>
#include <sys/param.h>

#include "clock.h"
#include "hw/poller.h"

#include "gpu_pmu_share.h"

#define MS		NS_PER_MS
#define STEP_MS		100
#define SLOW_STEP_MS	1000
#define LOOK_MS		20
#define NR_PROCESSES	300
#define NR_TILES	2

/* A percent of load for a ms. */
#define BUSY_NS		10000ULL
#define WORK_UJ		5000ULL
#define SENT_BYTES	777ULL

/* No real process has a pid above this. */
#define FIRST_PID	5000000

enum { BUSY, ENERGY, TX, RX };

static const struct cadence delicate = {
	.refresh_ms = STEP_MS, .min_ms = 20, .costly = true, .delicate = true
};

static struct process {
	pid_t pid;
	bool present, hidden, sampled_late;
	unsigned int percent;
	uint64_t unreported_ns;
	uint64_t used[GPU_PMU_USAGE_AMOUNTS];		/* the truth */
	uint64_t got[GPU_PMU_USAGE_AMOUNTS], shared_ns;	/* as a job of its own */
	struct gpu_pmu_user last;
} processes[NR_PROCESSES], *const a = processes, *const b = processes + 1;

static struct {
	struct cadence cadence;
	enum client_work work;
	bool hides, has_queues, lacks_busy, cannot_look, look_fails, read_fails, ends_in_look;
	bool slow_busy;		/* the busy time steps only every SLOW_STEP_MS */
	uint64_t idle_watts, ms;
	uint64_t totals[GPU_PMU_USAGE_AMOUNTS], published[GPU_PMU_USAGE_AMOUNTS];
	unsigned int looks, energy_reads, rests;
} chip = { .cadence = { .refresh_ms = STEP_MS, .min_ms = 1 }, .work = WORK_TIME };

/* The sums of all usages. */
static struct {
	uint64_t amounts[GPU_PMU_USAGE_AMOUNTS], shares[GPU_PMU_USAGE_AMOUNTS];
	uint64_t unnamed_ns, blind_ns, until_ns;
	uint32_t missed, offered, privileged, most_users, faults;
} seen;

static struct poller *poller;

static void work_one_ms(void)
{
	unsigned int load = 0;

	for (struct process *p = processes; p < processes + NR_PROCESSES; p++) {
		if (!p->present)
			continue;
		load += p->percent;
		p->unreported_ns += p->percent * BUSY_NS;
		p->used[BUSY] += p->percent * BUSY_NS;
		p->used[ENERGY] += p->percent * WORK_UJ;
		p->used[TX] += p->percent * SENT_BYTES;
	}
	chip.totals[BUSY] += MIN(load, 100) * BUSY_NS;
	chip.totals[ENERGY] += load * WORK_UJ + chip.idle_watts * 1000;
	chip.totals[TX] += load * SENT_BYTES;
	chip.ms++;
	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++)
		if (chip.ms % (i == BUSY && chip.slow_busy ? SLOW_STEP_MS : STEP_MS) == 0)
			chip.published[i] = chip.totals[i];
}

static bool claims(const struct gpu_address *at)
{
	return true;
}

static void add_total(struct reader *reader, uint32_t event, int amount, uint8_t tile, int link)
{
	struct cadence slow = { .refresh_ms = SLOW_STEP_MS, .min_ms = 1 };

	reader_add(reader, &(struct counter) {
		.event = event, .tile = tile, .instance = link, .where = amount,
		.scale = { READING_TOTAL, 1, 1, 0, 1ULL << 40 }, .privileged = amount == ENERGY,
		.cadence = amount == BUSY && chip.slow_busy ? slow : (struct cadence) {},
	});
}

static bool chip_probe(struct reader *reader)
{
	reader->cadence = chip.cadence;
	reader->look_ms = chip.cannot_look ? 0 : LOOK_MS;
	reader->times_clients = chip.work == WORK_TIME;
	for (int tile = 0; !chip.lacks_busy && tile < NR_TILES; tile++)
		add_total(reader, DEVICE_EVENT(BUSY), BUSY, tile, NO_INSTANCE);
	add_total(reader, DEVICE_EVENT(ENERGY), ENERGY, GPU_PMU_TILE_COMMON, NO_INSTANCE);
	add_total(reader, DEVICE_EVENT(LINK_BYTES_TX), TX, GPU_PMU_TILE_COMMON, 0);
	add_total(reader, DEVICE_EVENT(LINK_BYTES_TX), TX, GPU_PMU_TILE_COMMON, 1);
	return true;
}

static bool chip_read(struct reader *reader)
{
	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		uint64_t value = chip.published[counter->where];

		chip.energy_reads += counter->due && counter->where == ENERGY;
		counter->valid = counter->due;
		counter->reading.value = counter->instance == NO_INSTANCE ? value :
					 (value + counter->instance) / 2;
	}
	return !chip.read_fails || reader_fail(reader, "being reset");
}

/* Samples are in proportion to the work, but in a unit of their own. */
static bool chip_look(struct reader *reader)
{
	chip.looks++;
	if (chip.ends_in_look && chip.ms % STEP_MS == STEP_MS - 1) {
		/* The sensor steps during this slow look, and the process works a little longer. */
		for (int ms = 0; ms < 3; ms++) {
			clock_ns += MS;
			work_one_ms();
		}
		a->present = false;
	}
	if (chip.look_fails)
		return reader_fail(reader, "no list");

	reader->hidden_clients = chip.hides;
	for (struct process *p = processes; p < processes + NR_PROCESSES; p++) {
		if (p->hidden || !(p->present || p->unreported_ns || p->sampled_late))
			continue;
		reader_add_client(reader, &(struct client) {
			.pid = p->pid, .has_memory = true, .memory = 3 << 20, .left = !p->present,
			.work = chip.work,
			.busy_ns = p->unreported_ns / (chip.work == WORK_WEIGHT ? 10 : 1),
		});
		p->unreported_ns = 0;
		p->sampled_late = false;
	}
	return true;
}

static void chip_rest(struct reader *reader)
{
	chip.rests++;
}

static bool queues_probe(struct reader *reader)
{
	reader->look_ms = chip.has_queues ? LOOK_MS : 0;
	return true;
}

/* A second source lists two clients of the first process, and knows nothing of their work. */
static bool queues_look(struct reader *reader)
{
	for (int i = 0; a->present && i < 2; i++)
		reader_add_client(reader, &(struct client) { a->pid, true, 2 << 20 });
	return true;
}

const struct source * const sources[] = {
	&(const struct source) {
		.claims = claims, .probe = chip_probe, .read = chip_read, .look = chip_look,
		.rest = chip_rest,
	},
	&(const struct source) { .claims = claims, .probe = queues_probe, .look = queues_look },
	NULL
};

static void credit(const struct gpu_pmu_usage *usage, const struct gpu_pmu_user *user)
{
	struct gpu_pmu_share share = {};

	gpu_pmu_share_add(&share, user);
	gpu_pmu_share_end(&share, usage);
	if (!user->pid)
		seen.unnamed_ns += share.amounts[BUSY];
	for (struct process *p = processes; p < processes + NR_PROCESSES; p++) {
		if ((uint32_t)p->pid != user->pid)
			continue;
		for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++)
			p->got[i] += share.amounts[i];
		p->shared_ns += share.shared_ns;
		p->last = *user;
	}
}

/* Counts each breach of what gpu_pmu_task.h promises of a usage as a fault. */
static void take_usage(void *taker, struct gpu_pmu_usage *usage)
{
	seen.faults += usage->until_ns <= usage->since_ns ||
		       (seen.until_ns && usage->since_ns != seen.until_ns) ||
		       (usage->missed | usage->privileged) & ~usage->offered;
	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++) {
		uint64_t sum = 0;

		for (uint32_t n = 0; n < usage->nr_users; n++)
			sum += usage->users[n].amounts[i];
		seen.faults += sum > usage->amounts[i];
		seen.shares[i] += sum;
		seen.amounts[i] += usage->amounts[i];
	}
	for (uint32_t n = 0; n < usage->nr_users; n++) {
		for (uint32_t other = 0; other < n; other++)
			seen.faults += usage->users[n].pid == usage->users[other].pid;
		credit(usage, &usage->users[n]);
	}

	if (usage->flags & GPU_PMU_USAGE_BLIND)
		seen.blind_ns += usage->until_ns - usage->since_ns;
	seen.until_ns = usage->until_ns;
	seen.missed |= usage->missed;
	seen.offered = usage->offered;
	seen.privileged = usage->privileged;
	seen.most_users = MAX(seen.most_users, usage->nr_users);
}

static void pass(unsigned int ms)
{
	while (ms--) {
		clock_ns += MS;
		work_one_ms();
		if (gpupmu_poller_due(poller) <= clock_ns)
			gpupmu_poller_run(poller, false);
		/* A poller that is still due would spin. */
		seen.faults += gpupmu_poller_due(poller) <= clock_ns;
	}
}

static void flush_gpu(void)
{
	gpupmu_poller_run(poller, true);
}

static void find_gpu(void)
{
	for (int i = 0; i < NR_PROCESSES; i++)
		processes[i].pid = FIRST_PID + i;
	poller = gpupmu_poller_new(&(struct gpu_address) { .dir = -1, .driver = "fake" });
	poller->take_usage = take_usage;
	gpupmu_poller_run(poller, false);
}

static void follow(void)
{
	if (!poller)
		find_gpu();
	poller->active = true;
	poller->follow_users = true;
	flush_gpu();
	pass(33);
}

static void begin(struct process *process, unsigned int percent)
{
	process->present = true;
	process->percent = percent;
}

static void run(struct process *process, unsigned int percent, unsigned int ms)
{
	begin(process, percent);
	pass(ms);
	process->present = false;
}

/* Ends all processes. Returns whether the usages were sound, and had all of the GPU's counts. */
static bool finish(void)
{
	for (int i = 0; i < NR_PROCESSES; i++)
		processes[i].present = false;
	pass(2500);
	flush_gpu();
	return !seen.faults && !memcmp(seen.amounts, chip.published, sizeof(seen.amounts));
}

static inline void run_both(unsigned int a_percent, unsigned int b_percent)
{
	follow();
	begin(a, a_percent);
	begin(b, b_percent);
	pass(10000);
}

static inline uint64_t distance(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

static inline struct count *energy_count(void)
{
	struct count *count = poller->counts;

	while (count->event != DEVICE_EVENT(ENERGY))
		count++;
	return count;
}

FIXTURE(sensor) {};

FIXTURE_VARIANT(sensor) {
	const struct cadence *cadence;
};

FIXTURE_VARIANT_ADD(sensor, cheap) { NULL };
FIXTURE_VARIANT_ADD(sensor, delicate) { &delicate };

FIXTURE_SETUP(sensor)
{
	if (variant->cadence)
		chip.cadence = *variant->cadence;
}

FIXTURE_TEARDOWN(sensor)
{
	gpupmu_poller_free(poller);
}

#endif
