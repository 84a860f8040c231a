// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counting through the feed, with the test as the daemon.
 */
#include <glob.h>
#include <kselftest_harness.h>
#include <pthread.h>

#include "feed.h"

FIXTURE(feed) {
	struct feed feed;
	union description desc;
};

FIXTURE_SETUP(feed)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	describe_default(&self->desc);
	self->feed = feed_add(&self->desc);
}

FIXTURE_TEARDOWN_PARENT(feed)
{
	sim_remove_all();
}

/* Opens an event without waiting for the feed, as only a sibling can. */
static int open_unanswered(uint64_t config, uint64_t devices, uint64_t instances)
{
	int leader = open_clock_leader();
	int fd = open_sibling(leader, config, devices, instances);

	enable(leader);
	return fd;
}

/* Closes the feed, and adds the same device again as it is now described. */
static void restart(FIXTURE_DATA(feed) * self)
{
	close(self->feed.fd);
	self->feed = feed_add(&self->desc);
}

TEST_F(feed, described_in_sysfs)
{
	int n = self->feed.index;

	EXPECT_STREQ("Synthetic GPU", dev_file(n, "name"));
	EXPECT_STREQ(self->desc.msg.bus_id, dev_file(n, "bus_id"));
	EXPECT_STREQ("1234", dev_file(n, "uuid"));
	EXPECT_STREQ("selftest", dev_file(n, "source"));
	EXPECT_STREQ("60000", dev_file(n, "poll_interval_ms"));
	EXPECT_STREQ("7", dev_file(n, "refresh_ms"));
	EXPECT_STREQ("sampled", dev_file(n, "events/energy"));
	EXPECT_STREQ("exact", dev_file(n, "events/xgmi_beats_tx"));
	EXPECT_STREQ("0x5", dev_file(n, "tile1/xgmi/instance_mask"));
	EXPECT_STREQ("0x0", dev_file(n, "common/device/instance_mask"));
	EXPECT_FALSE(exists(text(CLASS_DIR "/dev%d/tile0/xgmi/counters_free", n)));
	EXPECT_STREQ("1e-6", read_file(PMU_DIR "/events/energy.scale"));
	EXPECT_STREQ("Joules", read_file(PMU_DIR "/events/energy.unit"));
}

TEST_F(feed, links_to_its_pci_device)
{
	const char *path;
	glob_t devices;

	if (glob("/sys/bus/pci/devices/*", 0, NULL, &devices))
		SKIP(return, "needs a PCI device");

	path = devices.gl_pathv[0];
	self->desc.msg.flags = 0;
	snprintf(self->desc.msg.bus_id, sizeof(self->desc.msg.bus_id), "%s", basename(path));
	restart(self);
	EXPECT_STREQ(read_file(text("%s/uevent", path)),
		     dev_file(self->feed.index, "device/uevent"));
	EXPECT_STREQ("0", dev_file(self->feed.index, "simulated"));
}

TEST_F(feed, increments_add_up)
{
	int energy = feed_open_event(&self->feed, ENERGY, 0, 0);
	int all = feed_open_event(&self->feed, BEATS, 0, 0);
	int tile1 = feed_open_event(&self->feed, BEATS | TILE(1), 0, 0);
	int link2 = feed_open_event(&self->feed, BEATS, 0, BIT(2));
	int gap = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);

	for (int at = 0, digit = 1; at < NR_COUNTERS; at++, digit *= 10) {
		feed_push(&self->feed, at, digit);
		feed_push(&self->feed, at, digit);
	}
	EXPECT_EQ(2, count(energy));
	EXPECT_EQ(22220, count(all));
	EXPECT_EQ(22000, count(tile1));
	EXPECT_EQ(20200, count(link2));
	EXPECT_EQ(0, count(gap));
	EXPECT_EQ(ENODEV, refusal(BEATS, 0, BIT(1)));

	disable(energy);
	feed_push(&self->feed, AT_ENERGY, 1000);
	enable(energy);
	feed_push(&self->feed, AT_ENERGY, GPU_PMU_MAX_INCREMENT);
	EXPECT_EQ(2 + GPU_PMU_MAX_INCREMENT, count(energy));
}

TEST_F(feed, told_what_is_wanted)
{
	int beats, energy;

	EXPECT_FALSE(self->feed.active);
	EXPECT_FALSE(feed_pending(&self->feed, 50));

	beats = feed_open_event(&self->feed, BEATS | TILE(1), 0, BIT(2));
	energy = feed_open_event(&self->feed, ENERGY, 0, 0);
	EXPECT_TRUE(self->feed.active);
	EXPECT_EQ(1, self->feed.wanted[CH_ENERGY]);
	EXPECT_EQ(0, self->feed.wanted[CH_BEATS_TILE0]);
	EXPECT_EQ(BIT(2), self->feed.wanted[CH_BEATS_TILE1]);

	close(beats);
	feed_take(&self->feed);
	EXPECT_TRUE(self->feed.active);
	EXPECT_EQ(0, self->feed.wanted[CH_BEATS_TILE1]);

	close(energy);
	feed_take(&self->feed);
	EXPECT_FALSE(self->feed.active);
	EXPECT_FALSE(feed_pending(&self->feed, 50));
}

static void *open_energy(void *fd)
{
	*(int *)fd = open_running(ENERGY, 0, 0);
	return NULL;
}

TEST_F(feed, open_waits_for_a_fresh_update)
{
	int first = feed_open_event(&self->feed, ENERGY, 0, 0), second;
	struct feed stale = self->feed;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, open_energy, &second));
	feed_take(&self->feed);

	/* Read before the request, so it counts but does not end the wait. */
	feed_push(&stale, AT_ENERGY, 5);
	usleep(50000);
	EXPECT_EQ(EBUSY, pthread_tryjoin_np(thread, NULL));

	feed_push(&self->feed, AT_ENERGY, 30);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(35, count(first));
	EXPECT_EQ(0, count(second));
}

static bool open_gives_up(void)
{
	uint64_t start = now_ns();

	open_running(BEATS, 0, 0);
	return now_ns() - start >= 2000 * MSEC;
}

TEST_F(feed, silent_daemon_delays_only_one_open)
{
	int fd, gap;

	EXPECT_TRUE(open_gives_up());
	EXPECT_TRUE(SETTLES(!open_gives_up()));

	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);
	EXPECT_TRUE(rising(gap));
	EXPECT_EQ(0, count(fd));
}

TEST_F(feed, late_baseline_is_a_gap)
{
	int gap = open_unanswered(UNAVAILABLE, 0, 0);
	int fd;

	EXPECT_FALSE(rising(gap));
	fd = open_unanswered(ENERGY, 0, 0);
	EXPECT_TRUE(rising(gap));

	feed_take(&self->feed);
	feed_push(&self->feed, AT_ENERGY, 1000);
	EXPECT_FALSE(rising(gap));
	feed_push(&self->feed, AT_ENERGY, 7);
	EXPECT_EQ(7, count(fd));
}

TEST_F(feed, sibling_shares_a_baseline_that_covers_it)
{
	int gap = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	int fd = open_unanswered(BEATS, 0, 0);

	feed_push(&self->feed, AT_T1_L2, 7);
	EXPECT_EQ(7, count(fd));
	EXPECT_EQ(0, count(gap));
}

TEST_F(feed, update_from_before_the_open_is_no_baseline)
{
	struct feed stale;
	int fd;

	close(feed_open_event(&self->feed, ENERGY, 0, 0));
	stale = self->feed;
	fd = open_unanswered(ENERGY, 0, 0);

	feed_push(&stale, AT_ENERGY, 1);
	feed_take(&self->feed);
	feed_push(&self->feed, AT_ENERGY, 1000);
	feed_push(&self->feed, AT_ENERGY, 20);
	EXPECT_EQ(20, count(fd));
}

TEST_F(feed, counter_left_out_is_a_gap)
{
	int gap = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	union update update;
	int fd;

	update_default(&update, &self->feed);
	update.msg.nr_increments = AT_T1_L2;
	ASSERT_EQ(0, send_update(&self->feed, &update));
	EXPECT_FALSE(rising(gap));

	fd = feed_open_event(&self->feed, BEATS, 0, 0);
	ASSERT_EQ(0, send_update(&self->feed, &update));
	EXPECT_TRUE(rising(gap));

	feed_push(&self->feed, AT_T1_L2, 7);
	EXPECT_FALSE(rising(gap));
	EXPECT_EQ(7, count(fd));
}

TEST_F(feed, failed_read_is_a_gap)
{
	int gap = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	int log = log_open();
	union update update;

	update_default(&update, &self->feed);
	update.msg.flags = GPU_PMU_UPDATE_FAILED;
	update.msg.nr_increments = 0;
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, send_update(&self->feed, &update));
		EXPECT_TRUE(rising(gap));
	}
	EXPECT_EQ(1, log_await(log, text("dev%d: unavailable", self->feed.index)));

	feed_push(&self->feed, AT_ENERGY, 0);
	EXPECT_FALSE(rising(gap));
}

TEST_F(feed, stall_is_a_gap)
{
	int fd, gap, log;
	uint64_t before;

	self->desc.msg.interval_ms = 1000;
	restart(self);
	fd = feed_open_event(&self->feed, ENERGY, 0, 0);
	gap = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	log = log_open();

	/* With no reader, it is the timer that has to notice. */
	EXPECT_EQ(1, log_await(log, text("dev%d: unavailable: its updates", self->feed.index)));
	EXPECT_GE(count(gap), 250 * MSEC);
	EXPECT_TRUE(rising(gap));
	usleep(600000);
	EXPECT_EQ(0, log_count(log, "unavailable"));

	before = count(gap);
	feed_push(&self->feed, AT_ENERGY, 7);
	EXPECT_FALSE(rising(gap));
	EXPECT_GE(count(gap), before);
	EXPECT_EQ(7, count(fd));
}

TEST_F(feed, closed_and_opened_again)
{
	int fd = feed_open_event(&self->feed, ENERGY, 0, 0);
	int gap = feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	int index = self->feed.index;

	feed_push(&self->feed, AT_ENERGY, 100);
	close(self->feed.fd);
	EXPECT_EQ(100, count(fd));
	EXPECT_TRUE(rising(gap));

	self->feed = feed_add(&self->desc);
	EXPECT_EQ(index, self->feed.index);
	EXPECT_TRUE(self->feed.active);
	EXPECT_EQ(1, self->feed.wanted[CH_ENERGY]);
	EXPECT_TRUE(rising(gap));

	feed_push(&self->feed, AT_ENERGY, 5000);
	feed_push(&self->feed, AT_ENERGY, 1);
	EXPECT_EQ(101, count(fd));
	EXPECT_FALSE(rising(gap));
}

TEST_F(feed, another_card_in_the_slot_is_another_device)
{
	int fd = feed_open_event(&self->feed, ENERGY, 0, 0);
	int index = self->feed.index;

	self->desc.msg.uuid[0] = 'x';
	restart(self);
	EXPECT_NE(index, self->feed.index);
	feed_open_event(&self->feed, ENERGY, 0, 0);
	feed_push(&self->feed, AT_ENERGY, 100);
	EXPECT_EQ(0, count(fd));
}

TEST_F(feed, all_leaves_out_simulated_devices)
{
	struct sim sim = sim_add("vega20", 1);
	int all, both, nops;

	self->desc.msg.flags = 0;
	restart(self);
	all = feed_open_event(&self->feed, BEATS, 0, 0);
	both = feed_open_event(&self->feed, BEATS, sim.mask | self->feed.mask, 0);
	nops = open_running(XGMI(NOPS_TX), 0, BIT(0));

	inject_beats(&sim, 0, 0, 1000);
	inject(&sim, 0, 0, "xgmi_nops_tx", 20);
	feed_push(&self->feed, AT_T0_L0, 3);
	EXPECT_EQ(3, count(all));
	EXPECT_EQ(1003, count(both));
	EXPECT_EQ(20, count(nops));
}

static void *push_forever(void *arg)
{
	union update update;

	update_default(&update, arg);
	update.msg.increments[AT_ENERGY].amount = 1;
	update.msg.increments[AT_T1_L2].amount = 1;
	while (!send_update(arg, &update))
		;
	return NULL;
}

TEST_F(feed, group_read_never_splits_an_update)
{
	uint64_t values[3] = {};
	pthread_t thread;
	int leader;

	feed_open_event(&self->feed, UNAVAILABLE, 0, 0);
	leader = open_clock_leader();
	open_sibling(leader, ENERGY, 0, 0);
	open_sibling(leader, BEATS, 0, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, push_forever, &self->feed));

	for (int i = 0; i < 2000 / slowness() || values[1] < 500; i++) {
		control(leader, i % 10 ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
		read_group(leader, values, 3);
		ASSERT_EQ(values[1], values[2]);
	}
}

TEST_HARNESS_MAIN
