// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each counter's own gaps, and who gets what a source catches up after one.
 */
#include <kselftest_harness.h>

#include "feed.h"
#include "oa.h"

#define GAP GPU_PMU_CONFIG_GAP

FIXTURE(gap) {
	struct feed feed;
	union description desc;
};

FIXTURE_SETUP(gap)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	describe_default(&self->desc);
	self->feed = feed_add(&self->desc);
}

FIXTURE_TEARDOWN_PARENT(gap)
{
	sim_remove_all();
}

static void set_interval(FIXTURE_DATA(gap) * self, unsigned int ms)
{
	close(self->feed.fd);
	self->desc.msg.interval_ms = ms;
	self->feed = feed_add(&self->desc);
}

/* Sends an update that lists only the first @nr counters. */
static void push_first(const struct feed *feed, unsigned int nr)
{
	union update update;

	update_default(&update, feed);
	update.msg.nr_increments = nr;
	if (send_update(feed, &update))
		die("sending an update: %m");
}

static int open_fed_disabled(struct feed *feed, uint64_t config)
{
	int fd = feed_open_event(feed, config, feed->mask, 0);

	disable(fd);
	control(fd, PERF_EVENT_IOC_RESET);
	return fd;
}

TEST_F(gap, one_fed_counter_marks_only_the_events_that_select_it)
{
	int energy = feed_open_event(&self->feed, ENERGY | GAP, 0, 0);
	int link0 = feed_open_event(&self->feed, BEATS | GAP, 0, BIT(0));
	int links = feed_open_event(&self->feed, BEATS | GAP, 0, 0);
	int gpu = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);

	push_first(&self->feed, AT_T1_L2);
	EXPECT_TRUE(rising(links));
	EXPECT_TRUE(rising(gpu));
	feed_push(&self->feed, AT_ENERGY, 5);
	EXPECT_FALSE(rising(links));
	EXPECT_EQ(count(gpu), count(links));
	EXPECT_EQ(0, count(energy));
	EXPECT_EQ(0, count(link0));
}

TEST_F(gap, counters_that_miss_the_same_time_count_it_once)
{
	int links = feed_open_event(&self->feed, BEATS | GAP, 0, 0);
	int gpu = feed_open_event(&self->feed, UNAVAILABLE | GAP, 0, 0);
	uint64_t outer = now_ns(), inner;

	feed_push(&self->feed, AT_ENERGY, 0);
	inner = now_ns();
	push_first(&self->feed, AT_T0_L0);
	usleep(50000);
	inner = now_ns() - inner;
	feed_push(&self->feed, AT_ENERGY, 0);
	outer = now_ns() - outer;

	EXPECT_GE(count(links), inner);
	EXPECT_LE(count(links), outer);
	EXPECT_EQ(count(gpu), count(links));
}

TEST_F(gap, one_register_marks_only_the_events_that_select_it)
{
	struct sim sim = sim_add("vega20", 2);
	int tile0 = open_running(BEATS | GAP | TILE(0), sim.mask, 0);
	int tile1 = open_running(BEATS | GAP | TILE(1), sim.mask, 0);
	int beats = open_running(BEATS, sim.mask, 0);

	EXPECT_EQ(2, nr_free(&sim, 0));
	inject_beats(&sim, 0, 0, 9);
	EXPECT_EQ(0, count(tile1));
	sim_set(&sim, "all_ones", "2");
	EXPECT_TRUE(rising(tile1));
	EXPECT_EQ(0, count(tile0));
	EXPECT_EQ(9, count(beats));

	sim_set(&sim, "all_ones", "0");
	WAIT_UNTIL(!rising(tile1));
	sim_set(&sim, "state", "resetting");
	EXPECT_TRUE(rising(tile0));
	sim_set(&sim, "state", "running");
	EXPECT_FALSE(rising(tile0));
}

TEST_F(gap, each_device_has_its_share_and_a_disabled_event_none)
{
	struct sim a = sim_add("vega20", 1), b = sim_add("vega20", 1);
	int leader = open_leader(BEATS | GAP, a.mask | b.mask, 0);
	int off = open_disabled(BEATS | GAP, a.mask, 0);
	uint64_t values[3];

	open_sibling(leader, BEATS | GAP, a.mask, 0);
	open_sibling(leader, BEATS | GAP, b.mask, 0);
	enable(leader);
	sim_set(&a, "live", "0");
	sim_set(&b, "live", "0");
	usleep(10000);
	read_group(leader, values, 3);
	EXPECT_GT(values[1], values[2]);
	EXPECT_GT(values[2], 0);
	EXPECT_EQ(values[1] + values[2], values[0]);
	EXPECT_EQ(0, count(off));
}

TEST_F(gap, a_stream_has_no_gap_term)
{
	struct sim sim = oa_add("tgl");

	EXPECT_EQ(EINVAL, refusal(OA(REPORT) | GAP, sim.mask, 0));
}

TEST_F(gap, event_begun_in_a_stall_gets_nothing_from_before)
{
	int early, late, late_gap, gpu;
	struct feed frozen;

	set_interval(self, 10);
	late = open_fed_disabled(&self->feed, ENERGY);
	late_gap = open_fed_disabled(&self->feed, ENERGY | GAP);
	gpu = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	early = feed_open_event(&self->feed, ENERGY, 0, 0);
	/* On a slow machine it too may have begun in a stall. */
	feed_answer(&self->feed);

	WAIT_UNTIL(rising(gpu));
	frozen = self->feed;
	enable(late);
	enable(late_gap);

	/* The first update was read before the stall, and the second catches up. */
	feed_push(&frozen, AT_ENERGY, 4);
	feed_take(&self->feed);
	feed_push(&self->feed, AT_ENERGY, 1200);
	feed_push(&self->feed, AT_ENERGY, 110);
	EXPECT_EQ(1314, count(early));
	EXPECT_EQ(110, count(late));
	EXPECT_GT(count(late_gap), 0);
}

TEST_F(gap, event_begun_while_its_counter_is_left_out_gets_nothing_from_before)
{
	int early = feed_open_event(&self->feed, BEATS, 0, 0);
	int late = open_fed_disabled(&self->feed, BEATS);

	push_first(&self->feed, AT_T1_L2);
	enable(late);
	feed_take(&self->feed);
	feed_push(&self->feed, AT_T0_L0, 3);
	EXPECT_EQ(3, count(late));

	push_first(&self->feed, AT_T1_L2);
	disable(late);
	enable(late);
	feed_take(&self->feed);
	feed_push(&self->feed, AT_T1_L2, 500);
	feed_push(&self->feed, AT_T1_L2, 20);
	EXPECT_EQ(523, count(early));
	EXPECT_EQ(23, count(late));
}

TEST_F(gap, reading_from_before_the_start_is_no_baseline_for_a_new_counter)
{
	int leader = open_clock_leader(), fd;
	struct feed frozen;

	feed_open_event(&self->feed, ENERGY, 0, 0);
	push_first(&self->feed, AT_T0_L0);
	frozen = self->feed;
	fd = open_sibling(leader, BEATS, 0, 0);
	enable(leader);

	feed_push(&frozen, AT_T0_L0, 4);
	feed_take(&self->feed);
	feed_push(&self->feed, AT_T0_L0, 1200);
	feed_push(&self->feed, AT_T0_L0, 110);
	EXPECT_EQ(110, count(fd));
}

TEST_F(gap, event_begun_long_after_an_update_asks_for_a_baseline)
{
	int fd, gpu;

	/* An update is then fresh for 1 s, and the next is not due during the test. */
	set_interval(self, 32000);
	gpu = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	fd = open_fed_disabled(&self->feed, ENERGY);
	usleep(1100000);
	EXPECT_EQ(0, count(gpu));

	enable(fd);
	EXPECT_TRUE(rising(gpu));
	feed_take(&self->feed);
	feed_push(&self->feed, AT_ENERGY, 1100);
	EXPECT_FALSE(rising(gpu));
	feed_push(&self->feed, AT_ENERGY, 7);
	EXPECT_EQ(7, count(fd));
}

TEST_F(gap, event_that_gives_up_waiting_ends_the_gap)
{
	int gpu, fd;

	set_interval(self, 32000);
	feed_open_event(&self->feed, ENERGY, 0, 0);
	gpu = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	fd = open_fed_disabled(&self->feed, ENERGY);
	usleep(1100000);
	enable(fd);
	EXPECT_TRUE(rising(gpu));
	close(fd);
	EXPECT_FALSE(rising(gpu));
}

TEST_F(gap, fault_reaches_back_past_another_events_wait)
{
	int own, fd;

	set_interval(self, 32000);
	own = feed_open_event(&self->feed, BEATS | GAP, 0, 0);
	fd = open_fed_disabled(&self->feed, BEATS);
	usleep(1100000);
	enable(fd);
	feed_take(&self->feed);
	push_first(&self->feed, AT_T1_L2);
	EXPECT_GE(count(own), 1100 * MSEC);
}

/* If each turn began with a new baseline, a slow daemon would give such an event nothing. */
TEST_F(gap, rotated_event_takes_the_update_that_comes_in_its_turn)
{
	struct perf_event_attr attr = gpu_attr(UNAVAILABLE, sim_add("vega20", 1).mask, 0);
	uint64_t running;
	int fd, blocker;

	set_interval(self, 32000);
	fd = feed_open_event(&self->feed, ENERGY, 0, 0);
	attr.pinned = 1;
	attr.exclusive = 1;
	blocker = open_attr(&attr, -1);
	usleep(1100000);
	running = reading(fd).running;
	close(blocker);

	WAIT_UNTIL(reading(fd).running > running);
	feed_push(&self->feed, AT_ENERGY, 9);
	EXPECT_EQ(9, count(fd));
}

/* As when perf is interrupted, and no exit asks for a last update. */
TEST_F(gap, stop_long_after_an_update_misses_the_time_since)
{
	int fds[2], bystander;
	uint64_t began, most;

	set_interval(self, 32000);
	bystander = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	began = now_ns();
	fds[0] = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	fds[1] = feed_open_event(&self->feed, ENERGY | GAP, 0, 0);
	usleep(1100000);

	for (int i = 0; i < 2; i++) {
		disable(fds[i]);
		most = now_ns() - began;
		EXPECT_GE(count(fds[i]), 1100 * MSEC);
		EXPECT_LE(count(fds[i]), most);
	}
	EXPECT_EQ(0, count(bystander));
}

/* Returns whether the last of the new lines about the device has @part in it. */
static bool log_ends_with(int log, int index, const char *part, char last[256])
{
	char line[256];
	ssize_t len;

	while ((len = read(log, line, sizeof(line) - 1)) > 0) {
		line[len] = '\0';
		if (strstr(line, text("dev%d: ", index)))
			memcpy(last, line, sizeof(line));
	}
	return strstr(last, part);
}

/* So many changes that the log's rate limit holds some lines back. */
TEST_F_TIMEOUT(gap, log_ends_with_the_present_state, 60)
{
	struct sim sim = sim_add("vega20", 1);
	int log = log_open();
	char last[256] = "";

	open_running(BEATS, sim.mask, 0);
	for (int i = 0; i < 15; i++) {
		sim_set(&sim, "state", "resetting");
		usleep(5000);
		sim_set(&sim, "state", "running");
		usleep(5000);
	}
	sim_set(&sim, "state", "resetting");
	WAIT_UNTIL(log_ends_with(log, sim.index, "being reset", last));
	usleep(1200000);
	EXPECT_TRUE(log_ends_with(log, sim.index, "being reset", last));

	sim_set(&sim, "state", "running");
	WAIT_UNTIL(log_ends_with(log, sim.index, "available again", last));
}

TEST_F(gap, stopping_a_broken_counter_is_no_recovery)
{
	struct sim sim = sim_add("vega20", 1);
	int fd = open_running(BEATS, sim.mask, 0), gpu = open_running(UNAVAILABLE, sim.mask, 0);
	int log = log_open();

	sim_set(&sim, "all_ones", "1");
	log_await(log, "a counter is unreadable");
	disable(fd);
	disable(gpu);
	usleep(200000);
	EXPECT_EQ(0, log_count(log, "available again"));
}

TEST_F(gap, last_close_in_a_stall_is_no_recovery)
{
	int fd, log = log_open();

	set_interval(self, 10);
	fd = feed_open_event(&self->feed, ENERGY, 0, 0);
	feed_answer(&self->feed);
	usleep(300000);
	log_await(log, "its updates have stopped");
	close(fd);
	usleep(200000);
	EXPECT_EQ(0, log_count(log, "available again"));
}

TEST_HARNESS_MAIN
