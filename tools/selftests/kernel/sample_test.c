// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sampling counts, and reading them from the mmap'd page.
 */
#include <kselftest_harness.h>
#include <time.h>

#include "feed.h"
#include "ring.h"

#define NEVER_MS	100
#define SOON_MS		15000

#define MAX_RATE	"/proc/sys/kernel/perf_event_max_sample_rate"

FIXTURE(sample) {
	struct sim sim;
	uint64_t max_rate;
};

FIXTURE_SETUP(sample)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->sim = sim_add("vega20", 1);
}

FIXTURE_TEARDOWN_PARENT(sample)
{
	if (self->max_rate)
		write_file(MAX_RATE, text("%llu", (unsigned long long)self->max_rate));
	sim_remove_all();
}

static struct perf_event_attr every(uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = gpu_attr(config, 0, 0);

	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	attr.disabled = 1;
	return attr;
}

static struct perf_event_attr at_rate(uint64_t config, uint64_t hz)
{
	struct perf_event_attr attr = every(config, hz);

	attr.freq = 1;
	return attr;
}

static struct ring start(struct perf_event_attr attr)
{
	struct ring ring = ring_open(&attr, -1, 256);

	enable(ring.fd);
	return ring;
}

struct totals {
	uint64_t samples;
	uint64_t periods;
};

/* Adds what is in the ring to @totals, and returns them. */
static struct totals drain(struct ring *ring, struct totals *totals)
{
	struct sample sample;

	while (ring_next(ring, &sample)) {
		totals->samples++;
		totals->periods += sample.period;
	}
	return *totals;
}

static void set_period(const struct ring *ring, uint64_t value)
{
	if (ioctl(ring->fd, PERF_EVENT_IOC_PERIOD, &value))
		die("setting the period: %m");
}

TEST_F(sample, by_time_the_periods_sum_to_the_count)
{
	struct ring ring = start(at_rate(BEATS, 1000));
	struct totals totals = {};
	uint64_t injected = 0;

	/* Each is sampled while the event runs, and the last only because it stops. */
	for (int i = 1; i <= 20; i++) {
		WAIT_UNTIL(drain(&ring, &totals).periods == injected);
		inject_beats(&self->sim, 0, i % 2, 1000003 * i);
		injected += 1000003 * i;
	}
	disable(ring.fd);
	inject_beats(&self->sim, 0, 0, 5);

	EXPECT_EQ(injected, drain(&ring, &totals).periods);
	EXPECT_EQ(injected, count(ring.fd));
}

TEST_F(sample, by_time_samples_come_when_nothing_happens)
{
	struct ring ring = start(at_rate(BEATS, 1000));
	struct totals totals = {};

	WAIT_UNTIL(drain(&ring, &totals).samples >= 10);
	EXPECT_EQ(0, totals.periods);

	disable(ring.fd);
	drain(&ring, &totals);
	usleep(20000);
	EXPECT_FALSE(ring_next(&ring, &(struct sample){}));
}

TEST_F(sample, by_time_a_full_ring_loses_no_count)
{
	struct perf_event_attr attr = at_rate(BEATS, 1000);
	struct totals totals = {};
	uint64_t values[2];
	struct ring ring;

	attr.read_format = PERF_FORMAT_LOST;
	ring = ring_open(&attr, -1, 4);
	enable(ring.fd);
	WAIT_UNTIL(read(ring.fd, values, sizeof(values)) > 0 && values[1]);
	inject_beats(&self->sim, 0, 0, 1000);
	usleep(20000);

	drain(&ring, &totals);
	disable(ring.fd);
	EXPECT_EQ(1000, drain(&ring, &totals).periods);
}

TEST_F(sample, fed_event)
{
	struct totals by_time = {}, by_count = {};
	struct perf_event_attr attr;
	union description desc;
	struct ring rings[2];
	struct feed feed;
	int leader = open_clock_leader();

	describe_default(&desc);
	feed = feed_add(&desc);
	feed_open_event(&feed, ENERGY, 0, 0);
	for (int i = 0; i < 2; i++) {
		attr = i ? every(ENERGY, 100) : at_rate(ENERGY, 1000);
		attr.disabled = 0;
		rings[i] = ring_map(feed_open_member(&feed, &attr, leader), &attr, 256);
	}

	enable(leader);
	feed_answer(&feed);
	for (int i = 0; i < 10; i++)
		feed_push(&feed, AT_ENERGY, 125);
	disable(leader);

	EXPECT_EQ(1250, drain(&rings[0], &by_time).periods);
	EXPECT_EQ(12, drain(&rings[1], &by_count).samples);
}

TEST_F(sample, by_count_is_every_n_events)
{
	struct ring ring = start(every(BEATS, 1000));
	struct totals totals = {};

	inject_beats(&self->sim, 0, 0, 999);
	usleep(20000);
	EXPECT_EQ(0, drain(&ring, &totals).samples);

	inject_beats(&self->sim, 0, 1, 1);
	WAIT_UNTIL(drain(&ring, &totals).samples == 1);

	/* More than one interrupt writes. What is left over waits for the next start. */
	inject_beats(&self->sim, 0, 0, 2000 * 1000 + 600);
	WAIT_UNTIL(drain(&ring, &totals).samples == 2001);
	disable(ring.fd);
	EXPECT_EQ(2001, drain(&ring, &totals).samples);
	EXPECT_EQ(2001 * 1000, totals.periods);

	enable(ring.fd);
	control(ring.fd, PERF_EVENT_IOC_RESET);
	inject_beats(&self->sim, 0, 0, 400);
	disable(ring.fd);
	EXPECT_EQ(2002, drain(&ring, &totals).samples);
}

TEST_F(sample, too_many_are_folded_into_one_that_states_its_period)
{
	struct ring ring = start(every(BEATS, 1));
	struct totals totals = {};

	inject_beats(&self->sim, 0, 0, BIT(40));
	disable(ring.fd);
	EXPECT_EQ(BIT(40), drain(&ring, &totals).periods);
}

TEST_F(sample, or_else_are_counted_as_lost)
{
	struct perf_event_attr attr = every(BEATS, 1);
	struct totals totals = {};
	uint64_t values[2];
	struct ring ring;

	attr.sample_type = PERF_SAMPLE_TIME;
	attr.read_format = PERF_FORMAT_LOST;
	ring = start(attr);
	inject_beats(&self->sim, 0, 0, BIT(40));
	disable(ring.fd);

	ASSERT_EQ(sizeof(values), read(ring.fd, values, sizeof(values)));
	EXPECT_GT(drain(&ring, &totals).samples, 0);
	EXPECT_EQ(BIT(40), totals.samples + values[1]);
}

TEST_F(sample, period_ioctl)
{
	struct ring by_count = start(every(BEATS, 1000000)), by_time = start(at_rate(BEATS, 1));
	uint64_t too_fast = GPU_PMU_MAX_SAMPLE_HZ + 1;
	struct totals counted = {}, timed = {};

	/* These arrive in the middle of the change. */
	sim_set(&self->sim, "inject_mid_read", "0 0 xgmi_beats_tx 500");
	set_period(&by_count, 100);
	WAIT_UNTIL(drain(&by_count, &counted).samples == 5);

	/* At the old rate this would outlast the wait. */
	set_period(&by_time, 1000);
	WAIT_UNTIL(drain(&by_time, &timed).samples >= 200);
	EXPECT_EQ(500, timed.periods);
	EXPECT_EQ(EINVAL, ioctl(by_time.fd, PERF_EVENT_IOC_PERIOD, &too_fast) ? errno : 0);
}

/* Up to @max_repeats samples in a row may have the count of the sample before. */
static void sample_a_group(struct __test_metadata *_metadata, const struct sim *sim,
			   struct perf_event_attr attr, int max_repeats)
{
	int nr = 0, repeats = 0;
	struct sample sample;
	struct ring ring;

	attr.sample_type = PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	ring = ring_open(&attr, -1, 256);
	open_sibling(ring.fd, BEATS, 0, 0);
	open_sibling(ring.fd, BEATS, 0, BIT(0));
	open_sibling(ring.fd, BEATS, 0, BIT(1));
	sim_set(sim, "rate", "0 0 xgmi_beats_tx 1000000000");
	sim_set(sim, "rate", "0 1 xgmi_beats_tx 3000000000");
	enable(ring.fd);

	for (uint64_t last = 0; nr < 50; nr++, last = sample.values[1]) {
		WAIT_UNTIL(ring_next(&ring, &sample));
		ASSERT_EQ(4, sample.nr_values);
		repeats = sample.values[1] == last ? repeats + 1 : 0;
		EXPECT_GE(sample.values[1], last);
		EXPECT_LE(repeats, max_repeats);
		EXPECT_EQ(sample.values[1], sample.values[2] + sample.values[3]);
	}
}

TEST_F(sample, a_members_last_sample_has_the_whole_group_fresh)
{
	int leader = open_leader(BEATS, self->sim.mask, BIT(0));
	struct perf_event_attr attr = at_rate(UNAVAILABLE, 1);
	struct sample sample;
	uint64_t last = 0;
	struct ring ring;

	attr.disabled = 0;
	attr.read_format = PERF_FORMAT_GROUP;
	attr.sample_type = PERF_SAMPLE_READ;
	ring = ring_open(&attr, leader, 4);
	enable(leader);
	inject_beats(&self->sim, 0, 0, 77);
	disable(ring.fd);

	while (ring_next(&ring, &sample))
		last = sample.values[0];
	EXPECT_EQ(77, last);
}

TEST_F(sample, leader_samples_its_group_at_one_latch)
{
	sample_a_group(_metadata, &self->sim, at_rate(UNAVAILABLE, 1000), 0);
}

TEST_F(sample, so_does_cpu_clock)
{
	struct perf_event_attr attr = at_rate(PERF_COUNT_SW_CPU_CLOCK, 1000);

	attr.type = PERF_TYPE_SOFTWARE;
	/* After a slow read, a software event's samples get the last count for up to 15 ms. */
	sample_a_group(_metadata, &self->sim, attr, 16);
}

/* Later kernels stop the whole group of an event that they throttle. */
TEST_F(sample, a_throttled_leader_costs_its_members_nothing)
{
	struct perf_event_attr attr = every(PERF_COUNT_SW_CPU_CLOCK, 100000);
	struct ring ring;
	int member;

	self->max_rate = read_number(MAX_RATE);
	write_file(MAX_RATE, "1");
	attr.type = PERF_TYPE_SOFTWARE;
	ring = ring_open(&attr, -1, 256);
	member = open_sibling(ring.fd, BEATS, 0, 0);

	for (uint64_t i = 1; i <= 20; i++) {
		uint64_t before = ring.nr_throttles;

		enable(ring.fd);
		WAIT_UNTIL(drain(&ring, &(struct totals){}).samples && ring.nr_throttles > before);
		inject_beats(&self->sim, 0, 0, 7);
		disable(ring.fd);
		ASSERT_EQ(7 * i, count(member));
	}
}

TEST_F(sample, multiplexed_periods_sum_to_the_count)
{
	struct ring ring = start(at_rate(BEATS, 100));
	struct totals totals = {};
	struct reading got;
	uint64_t before;

	for (int i = 0; i < 4; i++)
		open_running(XGMI_RAW(i), 0, 0);
	sim_set(&self->sim, "rate", "0 0 xgmi_beats_tx 1000000000");
	before = drain(&ring, &totals).samples;
	WAIT_UNTIL(drain(&ring, &totals).samples >= before + 20);
	disable(ring.fd);

	got = reading(ring.fd);
	EXPECT_LT(got.running, got.enabled);
	EXPECT_GT(got.value, 0);
	EXPECT_EQ(got.value, drain(&ring, &totals).periods);
}

static void wakes_after(struct __test_metadata *_metadata, const struct sim *sim,
			struct perf_event_attr attr, int samples)
{
	struct ring ring = start(attr);

	inject_beats(sim, 0, 0, samples - 1);
	WAIT_UNTIL(ring.page->data_head == 24ULL * (samples - 1));
	EXPECT_FALSE(ring_woken(&ring, NEVER_MS));
	inject_beats(sim, 0, 0, 1);
	EXPECT_TRUE(ring_woken(&ring, SOON_MS));
}

TEST_F(sample, poll_wakes_after_so_many_samples)
{
	struct perf_event_attr attr = every(BEATS, 1);

	attr.wakeup_events = 7;
	wakes_after(_metadata, &self->sim, attr, 7);
}

TEST_F(sample, poll_wakes_at_a_watermark)
{
	struct perf_event_attr attr = every(BEATS, 1);

	/* A sample is 24 bytes. */
	attr.watermark = 1;
	attr.wakeup_watermark = 24 * 10 - 1;
	wakes_after(_metadata, &self->sim, attr, 10);
}

TEST_F(sample, overwrite_mode_keeps_the_newest)
{
	struct perf_event_attr attr = at_rate(BEATS, 1);
	struct perf_event_header header;
	struct sample sample;
	struct ring ring;
	uint64_t nr;

	attr.write_backward = 1;
	ring = ring_open(&attr, -1, 4);
	nr = 2 * ring.page->data_size / 24;

	/* Each stop writes a sample. */
	for (uint64_t i = 1; i <= nr; i++) {
		enable(ring.fd);
		inject_beats(&self->sim, 0, 0, i);
		disable(ring.fd);
	}

	/* So does the timer, if the machine stalls for a second. One of the two is then empty. */
	for (uint64_t i = 0, seen = 0; seen < 100; i++) {
		ASSERT_LT(i, nr / 2);
		ring_parse(&ring, ring.page->data_head + 24 * i, &header, &sample);
		if (sample.period)
			EXPECT_EQ(nr - seen++, sample.period);
	}
}

TEST_F(sample, times_are_on_the_chosen_clock)
{
	struct perf_event_attr attr = every(BEATS, 1);
	uint64_t before;
	struct sample sample;
	struct ring ring;

	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	ring = start(attr);
	before = now_ns();
	inject_beats(&self->sim, 0, 0, 1);
	WAIT_UNTIL(ring_next(&ring, &sample));
	EXPECT_GE(sample.time, before);
	EXPECT_LE(sample.time, now_ns());
}

/* Without the throttle this process would never run again, and the case would time out. */
TEST_F(sample, the_highest_rates_leave_the_cpu_usable)
{
	struct perf_event_attr attr;
	struct ring rings[64];

	run_on(pmu_cpu());
	sim_set(&self->sim, "rate", "0 0 xgmi_beats_tx 100000000000");
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		attr = i % 2 ? every(BEATS, 1) : at_rate(BEATS, 1000);
		rings[i] = ring_open(&attr, -1, 4);
		if (attr.freq)
			set_period(&rings[i], GPU_PMU_MAX_SAMPLE_HZ);
		enable(rings[i].fd);
	}

	/* And each event still gets its turn, again and again. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
			drain(&rings[i], &(struct totals){});
		for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
			WAIT_UNTIL(ring_next(&rings[i], &(struct sample){}));
	}
}

TEST_F(sample, page_follows_the_count)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, 0);
	struct ring ring = ring_open(&attr, -1, 0);
	uint64_t accesses;

	EXPECT_EQ(0, ring.page->index);
	EXPECT_FALSE((bool)ring.page->cap_user_rdpmc);
	for (int i = 1; i <= 3; i++) {
		inject_beats(&self->sim, 0, 0, 100);
		WAIT_UNTIL(page_count(&ring) == 100U * i);
	}

	inject_beats(&self->sim, 0, 0, 7);
	disable(ring.fd);
	EXPECT_EQ(307, page_count(&ring));

	accesses = sim_accesses(&self->sim);
	usleep(20000);
	EXPECT_EQ(accesses, sim_accesses(&self->sim));

	enable(ring.fd);
	inject_beats(&self->sim, 0, 0, 1);
	WAIT_UNTIL(page_count(&ring) == 308);
}

TEST_HARNESS_MAIN
