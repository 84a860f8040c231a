// SPDX-License-Identifier: GPL-2.0-only
/*
 * Devices in sysfs, and devices that go away under open events.
 */
#include <kselftest_harness.h>

#include "common.h"

FIXTURE(device) {
	struct sim a;
	struct sim b;
};

FIXTURE_SETUP(device)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->a = sim_add("vega20", 2);
	self->b = sim_add("arcturus", 1);
}

FIXTURE_TEARDOWN_PARENT(device)
{
	sim_remove_all();
}

TEST_F(device, described_in_sysfs)
{
	int a = self->a.index;

	EXPECT_STREQ("Simulated vega20", dev_file(a, "name"));
	EXPECT_STREQ(text("sim:%s", basename(self->a.dir)), dev_file(a, "bus_id"));
	EXPECT_STREQ("", dev_file(a, "uuid"));
	EXPECT_STREQ("simulator", dev_file(a, "source"));
	EXPECT_STREQ("1", dev_file(a, "simulated"));
	EXPECT_STREQ("2", dev_file(a, "tiles"));
	EXPECT_STREQ("0", dev_file(a, "poll_interval_ms"));
	EXPECT_STREQ("platform:gpu_pmu_sim", dev_file(a, "device/modalias"));
	EXPECT_STREQ("exact", dev_file(a, "events/xgmi_nops_tx"));
	EXPECT_STREQ("0x3", dev_file(a, "tile1/xgmi/instance_mask"));
	EXPECT_STREQ("0x3f", dev_file(self->b.index, "tile0/xgmi/instance_mask"));
	EXPECT_FALSE(exists(text(CLASS_DIR "/dev%d/events/xgmi_nops_tx", self->b.index)));
}

TEST_F(device, format_terms)
{
	static const char * const terms[][2] = {
		{ "event", "config:0-15" }, { "unit", "config:16-23" }, { "raw", "config:24" },
		{ "set", "config:32-47" }, { "tile_mask", "config:48-63" },
		{ "tile0", "config:48" }, { "tile15", "config:63" },
		{ "dev_mask", "config1:0-63" }, { "dev0", "config1:0" }, { "dev63", "config1:63" },
		{ "link_mask", "config2:0-63" }, { "link63", "config2:63" },
		{ "core_mask", "config2:0-63" }, { "core5", "config2:5" },
		{ "report_ns", "config2:0-39" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		EXPECT_STREQ(terms[i][1], read_file(text(PMU_DIR "/format/%s", terms[i][0])));
}

TEST_F(device, events_lists_what_is_present)
{
	EXPECT_STREQ("event=0x2,unit=0x2", read_file(PMU_DIR "/events/xgmi_nops_tx"));
	EXPECT_STREQ("beats", read_file(PMU_DIR "/events/xgmi_beats_tx.unit"));
	EXPECT_STREQ("event=0x2,unit=0x2,gap=1", read_file(PMU_DIR "/events/xgmi_nops_tx_gap"));
	EXPECT_STREQ("ns", read_file(PMU_DIR "/events/xgmi_beats_tx_gap.unit"));
	EXPECT_FALSE(exists(PMU_DIR "/events/unavailable_gap"));
	EXPECT_FALSE(exists(PMU_DIR "/events/energy"));

	sim_set(&self->a, "live", "0");
	EXPECT_FALSE(exists(text(CLASS_DIR "/dev%d", self->a.index)));
	EXPECT_FALSE(exists(PMU_DIR "/events/xgmi_nops_tx"));
	EXPECT_TRUE(exists(PMU_DIR "/events/xgmi_beats_tx"));

	sim_set(&self->b, "live", "0");
	EXPECT_FALSE(exists(PMU_DIR "/events/xgmi_beats_tx"));
	EXPECT_FALSE(exists(PMU_DIR "/events/xgmi_beats_tx.unit"));
	EXPECT_FALSE(exists(PMU_DIR "/events/xgmi_beats_tx_gap"));
}

TEST_F(device, removal_and_return)
{
	int fd = open_running(BEATS, 0, BIT(0));
	int gap = open_running(UNAVAILABLE, self->a.mask, 0);
	int other_gap = open_running(UNAVAILABLE, self->b.mask, 0);
	int log = log_open();
	uint64_t outer, inner;

	/* Not read before the removal, which has to take the last count itself. */
	inject_beats(&self->a, 1, 0, 1000);
	outer = now_ns();
	sim_set(&self->a, "live", "0");
	inner = now_ns();
	inject_beats(&self->b, 0, 0, 20);
	EXPECT_EQ(1020, count(fd));
	EXPECT_TRUE(rising(gap));
	EXPECT_EQ(ENODEV, refusal(BEATS, self->a.mask, 0));
	EXPECT_EQ(1, log_await(log, text("dev%d: unavailable: removed", self->a.index)));

	inner = now_ns() - inner;
	sim_set(&self->a, "live", "1");
	outer = now_ns() - outer;
	EXPECT_EQ(self->a.index, read_number(sim_file(&self->a, "index")));
	EXPECT_EQ(3, nr_free(&self->a, 1));
	inject_beats(&self->a, 1, 0, 3);
	EXPECT_EQ(1023, count(fd));

	EXPECT_FALSE(rising(gap));
	EXPECT_GE(count(gap), inner);
	EXPECT_LE(count(gap), outer);
	EXPECT_EQ(0, count(other_gap));
	EXPECT_EQ(1, log_await(log, text("dev%d: available again", self->a.index)));
}

TEST_F(device, started_and_stopped_while_away)
{
	int started = open_disabled(BEATS, self->a.mask, BIT(0));
	int stopped = open_running(BEATS, self->a.mask, BIT(1));

	sim_set(&self->a, "live", "0");
	enable(started);
	disable(stopped);
	sim_set(&self->a, "live", "1");

	inject_beats(&self->a, 0, 0, 7);
	inject_beats(&self->a, 0, 1, 100);
	EXPECT_EQ(7, count(started));
	EXPECT_EQ(0, count(stopped));
	EXPECT_EQ(3, nr_free(&self->a, 0));
}

TEST_F(device, returns_with_a_tile_missing)
{
	int fd = open_running(BEATS, self->a.mask, 0);
	int gap = open_running(UNAVAILABLE, self->a.mask, 0);

	sim_set(&self->a, "live", "0");
	sim_set(&self->a, "tiles", "1");
	sim_set(&self->a, "live", "1");

	inject_beats(&self->a, 0, 1, 9);
	EXPECT_EQ(9, count(fd));
	EXPECT_TRUE(rising(gap));
	close(fd);
	EXPECT_FALSE(rising(gap));
}

TEST_F(device, raw_event_does_not_follow_to_another_chip)
{
	int fd = open_running(XGMI_RAW(0x607) | TILE(0), self->a.mask, BIT(0));
	int gap = open_running(UNAVAILABLE, self->a.mask, 0);

	sim_set(&self->a, "live", "0");
	sim_set(&self->a, "live", "1");
	inject_beats(&self->a, 0, 0, 9);
	EXPECT_EQ(9, count(fd));

	sim_set(&self->a, "live", "0");
	sim_set(&self->a, "units", "arcturus");
	sim_set(&self->a, "live", "1");
	inject_beats(&self->a, 0, 0, 100);
	EXPECT_EQ(9, count(fd));
	EXPECT_TRUE(rising(gap));
}

TEST_F(device, returns_unable_to_arm)
{
	int fd = open_running(BEATS, self->a.mask, 0);
	int gap = open_running(UNAVAILABLE, self->a.mask, 0);

	sim_set(&self->a, "live", "0");
	sim_set(&self->a, "fail_arm", "3");
	sim_set(&self->a, "live", "1");
	EXPECT_TRUE(rising(gap));

	sim_set(&self->a, "fail_arm", "0");
	EXPECT_FALSE(rising(gap));
	inject_beats(&self->a, 1, 1, 9);
	EXPECT_EQ(9, count(fd));
}

static void go_down_and_up(struct __test_metadata *_metadata, const struct sim *sim,
			   const char *state, bool unavailable)
{
	int fd = open_running(BEATS, sim->mask, BIT(0));
	int gap = open_running(UNAVAILABLE, sim->mask, 0);
	uint64_t accesses;
	int late;

	inject_beats(sim, 0, 0, 1000);
	sim_set(sim, "state", state);
	accesses = sim_accesses(sim);

	late = open_running(BEATS, sim->mask, BIT(1));
	usleep(250000);
	EXPECT_EQ(1000, count(fd));
	EXPECT_EQ(unavailable, rising(gap));
	EXPECT_EQ(accesses, sim_accesses(sim));

	sim_set(sim, "state", "running");
	inject_beats(sim, 0, 0, 1);
	inject_beats(sim, 1, 1, 20);
	EXPECT_EQ(1001, count(fd));
	EXPECT_EQ(20, count(late));
	EXPECT_FALSE(rising(gap));
	EXPECT_EQ(unavailable, count(gap) > 0);
}

TEST_F(device, reset_is_a_gap)
{
	go_down_and_up(_metadata, &self->a, "resetting", true);
}

TEST_F(device, suspended_is_left_alone_and_is_no_gap)
{
	go_down_and_up(_metadata, &self->a, "suspended", false);
}

TEST_F(device, raw_id_that_is_open_for_the_last_chip_is_refused)
{
	struct sim sim = sim_add("vega20", 1);
	int fd = open_running(XGMI_RAW(0x101), sim.mask, BIT(0));

	sim_set(&sim, "live", "0");
	sim_set(&sim, "units", "arcturus");
	sim_set(&sim, "live", "1");
	EXPECT_EQ(EBUSY, refusal(XGMI_RAW(0x101), sim.mask, BIT(0)));
	close(fd);
	EXPECT_EQ(0, refusal(XGMI_RAW(0x101), sim.mask, BIT(0)));
}

TEST_HARNESS_MAIN
