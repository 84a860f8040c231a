// SPDX-License-Identifier: GPL-2.0-only
/*
 * The XGMI unit, on simulated registers.
 */
#include <kselftest_harness.h>

#include "common.h"

#define CTL_LO_0	0x1d880
#define CTL_HI_0	0x1d884

static const char * const signals[] = {
	[GPU_PMU_XGMI_BEATS_TX] = "xgmi_beats_tx",
	[GPU_PMU_XGMI_NOPS_TX] = "xgmi_nops_tx",
	[GPU_PMU_XGMI_REQUESTS_TX] = "xgmi_requests_tx",
	[GPU_PMU_XGMI_RESPONSES_TX] = "xgmi_responses_tx",
};

FIXTURE(xgmi) {
	struct sim vega;
	struct sim arcturus;
};

FIXTURE_SETUP(xgmi)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->vega = sim_add("vega20", 1);
	self->arcturus = sim_add("arcturus", 1);
}

FIXTURE_TEARDOWN_PARENT(xgmi)
{
	sim_remove_all();
}

/* The attributes that AMD's amd-smi opens its counters with. */
static int open_like_amd_smi(const struct sim *sim, unsigned int event, int link)
{
	struct perf_event_attr attr = gpu_attr(GPU_PMU_CONFIG(GPU_PMU_UNIT_XGMI, event), sim->mask,
					       BIT(link));
	int fd;

	attr.disabled = 1;
	attr.inherit = 1;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	fd = try_open_at(&attr, -1, 0, -1);
	if (fd < 0)
		die("opening event %u: %s", event, strerror(-fd));
	return fd;
}

/* Different for each signal, so that a count shows where it came from. */
static uint64_t amount(unsigned int event, int link)
{
	return 1000003 * (event + 1) + 7 * link;
}

static void inject_everything(const struct sim *sim, unsigned int nr_events, int nr_links)
{
	for (unsigned int event = 0; event < nr_events; event++)
		for (int link = 0; signals[event] && link < nr_links; link++)
			inject(sim, 0, link, signals[event], amount(event, link));
}

static void count_each_alone(struct __test_metadata *_metadata, const struct sim *sim,
			     unsigned int nr_events, int nr_links)
{
	for (unsigned int event = 0; event < nr_events; event++) {
		for (int link = 0; signals[event] && link < nr_links; link++) {
			int fd = open_like_amd_smi(sim, event, link);

			enable(fd);
			inject_everything(sim, nr_events, nr_links);
			EXPECT_EQ(amount(event, link), count(fd));
			close(fd);
			EXPECT_EQ(4, nr_free(sim, 0));
		}
	}
}

TEST_F(xgmi, each_vega20_event_alone)
{
	count_each_alone(_metadata, &self->vega, ARRAY_SIZE(signals), 2);
}

TEST_F(xgmi, each_arcturus_link_alone)
{
	count_each_alone(_metadata, &self->arcturus, 1, 6);
}

TEST_F(xgmi, as_many_at_once_as_there_are_counters)
{
	int fds[4];

	ASSERT_STREQ("4", dev_file(self->arcturus.index, "tile0/xgmi/counters_total"));
	for (int i = 0; i < 4; i++)
		fds[i] = open_like_amd_smi(&self->arcturus, GPU_PMU_XGMI_BEATS_TX, i);
	EXPECT_EQ(4, nr_free(&self->arcturus, 0));

	for (int i = 0; i < 4; i++) {
		enable(fds[i]);
		EXPECT_EQ(3 - i, nr_free(&self->arcturus, 0));
	}

	inject_everything(&self->arcturus, 1, 6);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(amount(GPU_PMU_XGMI_BEATS_TX, i), count(fds[i]));
		close(fds[i]);
		EXPECT_EQ(i + 1, nr_free(&self->arcturus, 0));
	}
}

TEST_F(xgmi, throughput_from_beats_and_time_running)
{
	const uint64_t bytes = 1 << 30;
	int fd = open_like_amd_smi(&self->vega, GPU_PMU_XGMI_BEATS_TX, 0);
	uint64_t outer = now_ns(), inner;
	struct reading got;

	/* The time running lies well between the two spans, however slow the machine. */
	usleep(50000);
	enable(fd);
	usleep(50000);
	inner = now_ns();
	inject_beats(&self->vega, 0, 0, bytes / 32);
	inner = now_ns() - inner + 1;
	disable(fd);
	usleep(50000);
	outer = now_ns() - outer;

	got = reading(fd);
	EXPECT_EQ(bytes, got.value * GPU_PMU_XGMI_BEAT_BYTES);
	ASSERT_EQ(got.enabled, got.running);
	EXPECT_GT(got.value * GPU_PMU_XGMI_BEAT_BYTES * MSEC / got.running, bytes * MSEC / outer);
	EXPECT_LT(got.value * GPU_PMU_XGMI_BEAT_BYTES * MSEC / got.running, bytes * MSEC / inner);
}

TEST_F(xgmi, control_register_values)
{
	const struct {
		const struct sim *sim;
		uint64_t config;
		int link;
		uint32_t running, stopped, high;
	} cases[] = {
		{ &self->vega, BEATS, 0, 0x00400287, 0x00000287, 0x20000001 },
		{ &self->vega, XGMI(RESPONSES_TX), 1, 0x004008cb, 0x000008cb, 0x20000001 },
		{ &self->arcturus, BEATS, 5, 0x00400207, 0x00000207, 0x20000004 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = open_running(cases[i].config, cases[i].sim->mask, BIT(cases[i].link));

		EXPECT_EQ(cases[i].running, sim_register(cases[i].sim, 0, CTL_LO_0));
		EXPECT_EQ(cases[i].high, sim_register(cases[i].sim, 0, CTL_HI_0));
		disable(fd);
		EXPECT_EQ(cases[i].stopped, sim_register(cases[i].sim, 0, CTL_LO_0));
		EXPECT_EQ(cases[i].high, sim_register(cases[i].sim, 0, CTL_HI_0));
	}
}

TEST_F(xgmi, raw_event)
{
	/* Both umasks of event 0x0b at once, for which there is no name. */
	int fd = open_running(XGMI_RAW(0xc0b), self->vega.mask, BIT(1));

	inject_everything(&self->vega, ARRAY_SIZE(signals), 2);
	EXPECT_EQ(amount(GPU_PMU_XGMI_REQUESTS_TX, 1) + amount(GPU_PMU_XGMI_RESPONSES_TX, 1),
		  count(fd));
}

TEST_F(xgmi, raw_zero_holds_a_counter)
{
	open_running(XGMI_RAW(0), self->vega.mask, BIT(0));
	open_running(BEATS, self->vega.mask, BIT(0));
	EXPECT_EQ(2, nr_free(&self->vega, 0));
}

TEST_F(xgmi, wrap_at_48_bits)
{
	int fd, gap;

	sim_set(&self->vega, "wrap_in", "100");
	fd = open_running(BEATS, self->vega.mask, BIT(0));
	gap = open_running(UNAVAILABLE, self->vega.mask, 0);

	/* To just under the top, then to exactly zero, then beyond. */
	inject_beats(&self->vega, 0, 0, 98);
	EXPECT_EQ(98, count(fd));
	inject_beats(&self->vega, 0, 0, 2);
	EXPECT_EQ(100, count(fd));
	inject_beats(&self->vega, 0, 0, 900);
	EXPECT_EQ(1000, count(fd));
	EXPECT_EQ(0, count(gap));
}

TEST_F(xgmi, wraps_with_no_reader)
{
	const uint64_t step = BIT(47) + 12345;
	int fd = open_running(BEATS, self->vega.mask, BIT(0));

	for (int i = 0; i < 5; i++) {
		uint64_t before;

		inject_beats(&self->vega, 0, 0, step);
		/* More than one poll makes, so a whole one has come after the injection. */
		before = sim_accesses(&self->vega);
		WAIT_UNTIL(sim_accesses(&self->vega) > before + 8);
	}
	EXPECT_EQ(5 * step, count(fd));
}

TEST_F(xgmi, carry_between_the_halves_of_a_read)
{
	int fd = open_running(BEATS, self->vega.mask, BIT(0));

	inject_beats(&self->vega, 0, 0, BIT(32) - 10);
	sim_set(&self->vega, "inject_mid_read", "0 0 xgmi_beats_tx 30");
	EXPECT_EQ(BIT(32) + 20, count(fd));
}

TEST_F(xgmi, low_word_of_all_ones_is_a_count)
{
	int fd = open_running(BEATS, self->vega.mask, BIT(0));

	inject_beats(&self->vega, 0, 0, UINT32_MAX);
	EXPECT_EQ(UINT32_MAX, count(fd));
}

TEST_F(xgmi, counter_that_sticks_is_restarted_and_reported)
{
	int fd, gap;

	sim_set(&self->vega, "stick", "1");
	sim_set(&self->vega, "wrap_in", "100");
	fd = open_running(BEATS, self->vega.mask, BIT(0));
	gap = open_running(UNAVAILABLE, self->vega.mask, 0);
	sim_set(&self->vega, "wrap_in", "0");

	inject_beats(&self->vega, 0, 0, 500);
	EXPECT_EQ(99, count(fd));
	EXPECT_GT(count(gap), 0);
	inject_beats(&self->vega, 0, 0, 1000);
	EXPECT_EQ(1099, count(fd));
}

TEST_F(xgmi, failed_arming_is_reported_and_retried)
{
	int fd, log = log_open();
	struct reading got;

	sim_set(&self->vega, "fail_arm", "1");
	fd = open_running(BEATS, self->vega.mask, BIT(0));
	inject_beats(&self->vega, 0, 0, 1000);
	usleep(100000);

	got = reading(fd);
	EXPECT_EQ(0, got.value);
	EXPECT_EQ(0, got.running);
	EXPECT_GT(got.enabled, 0);
	EXPECT_EQ(1, log_await(log, text("dev%d: a counter failed to start", self->vega.index)));

	sim_set(&self->vega, "fail_arm", "0");
	WAIT_UNTIL(reading(fd).running);
	inject_beats(&self->vega, 0, 0, 77);
	EXPECT_EQ(77, count(fd));
	close(fd);
	EXPECT_EQ(4, nr_free(&self->vega, 0));
}

TEST_F(xgmi, failed_arming_gives_up_at_once)
{
	/* Pinned, so that perf tries exactly once. */
	struct perf_event_attr attr = gpu_attr(BEATS, self->vega.mask, BIT(0));
	struct reading got;
	int fd;

	attr.pinned = 1;
	sim_set(&self->vega, "fail_arm", "1");
	fd = open_attr(&attr, -1);
	EXPECT_EQ(0, read(fd, &got, sizeof(got)));
	EXPECT_EQ(20, sim_accesses(&self->vega));
	EXPECT_EQ(4, nr_free(&self->vega, 0));
}

TEST_F(xgmi, all_ones_reads_lose_nothing)
{
	int fd = open_running(BEATS, self->vega.mask, BIT(0));
	int gap = open_running(UNAVAILABLE, self->vega.mask, 0);

	inject_beats(&self->vega, 0, 0, 1000);
	EXPECT_EQ(1000, count(fd));

	sim_set(&self->vega, "all_ones", "1");
	inject_beats(&self->vega, 0, 0, 200);
	EXPECT_EQ(1000, count(fd));
	EXPECT_TRUE(rising(gap));

	sim_set(&self->vega, "all_ones", "0");
	EXPECT_EQ(1200, count(fd));
	EXPECT_FALSE(rising(gap));
}

TEST_F(xgmi, unannounced_reset_is_not_a_wrap)
{
	int busy = open_running(BEATS, self->vega.mask, BIT(0));
	int idle = open_running(BEATS, self->vega.mask, BIT(1));
	int gap = open_running(UNAVAILABLE, self->vega.mask, 0);

	inject_beats(&self->vega, 0, 0, 1000);
	EXPECT_EQ(1000, count(busy));
	EXPECT_EQ(0, count(gap));

	/* Reading only the gap must be enough to find it. */
	sim_set(&self->vega, "reset", "1");
	EXPECT_GT(count(gap), 0);
	EXPECT_FALSE(rising(gap));

	inject_beats(&self->vega, 0, 0, 30);
	inject_beats(&self->vega, 0, 1, 4);
	EXPECT_EQ(1030, count(busy));
	EXPECT_EQ(4, count(idle));
}

TEST_HARNESS_MAIN
