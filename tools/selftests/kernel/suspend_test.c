// SPDX-License-Identifier: GPL-2.0-only
/*
 * A device's reset and the system's suspend, under every kind of open event.
 */
#include <fcntl.h>
#include <kselftest_harness.h>

#include "feed.h"
#include "insmod.h"
#include "tally.h"

#define PM_TEST		"/sys/power/pm_test"
#define PM_TEST_DELAY	"/sys/module/suspend/parameters/pm_test_delay"
#define MEM_SLEEP	"/sys/power/mem_sleep"
#define PROVIDER	"/sys/module/gpu_pmu_test/parameters/"

#define SAMPLE_PERIOD	10

static const struct {
	uint64_t config;
	const char *signal;
} counted[] = {
	{ BEATS, "xgmi_beats_tx" },
	{ OA(CLOCKS), "oa_clocks" },
	{ OA(B0), "oa_b0" },
	{ AIC(CYCLES), "aic_cycles" },
	{ AIC(CUBE_BUSY), "aic_cube_busy" },
};

FIXTURE(outage) {
	struct sim sim;
	unsigned int delay;
	char mem_sleep[16];
};

FIXTURE_VARIANT(outage) {
	bool system;
	bool announced;
};

FIXTURE_VARIANT_ADD(outage, reset) {
	.announced = true
};

FIXTURE_VARIANT_ADD(outage, silent_reset) {
	.announced = false
};

FIXTURE_VARIANT_ADD(outage, suspend) {
	.system = true, .announced = true
};

FIXTURE_SETUP(outage)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	if (variant->system && (!exists(PM_TEST) || !strstr(read_file(MEM_SLEEP), "deep")))
		SKIP(return, "needs pm_test, and suspend to RAM");

	self->sim = sim_add_cores("vega20 tgl 910b", 1, 0x1);
	sim_set(&self->sim, "rate", "0 0 oa_timestamp 0");
	if (!variant->system)
		return;

	self->delay = read_number(PM_TEST_DELAY);
	if (sscanf(strchr(read_file(MEM_SLEEP), '['), "[%15[^]]", self->mem_sleep) != 1)
		die("no state is chosen in " MEM_SLEEP);
	write_file(MEM_SLEEP, "deep");
	write_file(PM_TEST_DELAY, "0");
	/* All but the call to the firmware: CPUs go offline, and the clocks are stopped. */
	write_file(PM_TEST, "core");
}

FIXTURE_TEARDOWN_PARENT(outage)
{
	if (*self->mem_sleep) {
		write_file(PM_TEST, "none");
		write_file(PM_TEST_DELAY, text("%u", self->delay));
		write_file(MEM_SLEEP, self->mem_sleep);
	}
	write_file(PMU_DIR "/cpumask", "0");
	oa_remove_all();
	modules_restore();
}

static void go_through(const FIXTURE_VARIANT(outage) * variant, const struct sim *sim)
{
	if (variant->system) {
		write_file("/sys/power/state", "mem");
	} else if (variant->announced) {
		sim_set(sim, "state", "resetting");
		sim_set(sim, "state", "running");
	} else {
		sim_set(sim, "reset", "1");
	}
}

static void inject_all(const struct sim *sim, uint64_t amount)
{
	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		inject(sim, 0, 0, counted[i].signal, amount + i);
}

TEST_F(outage, counts_go_on)
{
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0), set = set_add("tgl", 1);
	int fds[ARRAY_SIZE(counted)], disabled = open_disabled(BEATS, 0, 0);

	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		fds[i] = open_running(counted[i].config |
				      (counted[i].config == OA(B0) ? SET(set) : 0), 0, 0);
	inject_all(&self->sim, 100);
	/* Only an outage that is announced saves what has not been read. */
	if (!variant->announced)
		EXPECT_EQ(0, count(gap));

	go_through(variant, &self->sim);
	WAIT_UNTIL(!rising(gap));
	if (!variant->system)
		EXPECT_LT(0, count(gap));
	inject_all(&self->sim, 2000);
	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		EXPECT_EQ(2100 + 2 * i, count(fds[i]));
	EXPECT_EQ(0, reading(disabled).enabled);
	EXPECT_EQ(0, pmu_cpu());
}

TEST_F(outage, events_on_another_cpu_refuse_only_a_suspend)
{
	int fd;

	if (!exists(CPU1_ONLINE))
		SKIP(return, "needs CPU 1, and CPU hotplug");

	write_file(PMU_DIR "/cpumask", "1");
	fd = open_running(BEATS, 0, 0);
	if (variant->system)
		EXPECT_EQ(-EBUSY, try_write("/sys/power/state", "mem"));
	inject_beats(&self->sim, 0, 0, 7);
	EXPECT_EQ(7, count(fd));

	close(fd);
	go_through(variant, &self->sim);
	EXPECT_EQ(!variant->system, pmu_cpu());
}

TEST_F(outage, samples_add_up)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, BIT(0));
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0);
	struct sample sample;
	struct ring rings[2];

	attr.sample_type = PERF_SAMPLE_PERIOD;
	attr.sample_period = SAMPLE_PERIOD;
	rings[0] = ring_open(&attr, -1, 64);
	attr.freq = 1;
	attr.sample_freq = 20;
	rings[1] = ring_open(&attr, -1, 64);

	inject_beats(&self->sim, 0, 0, 35);
	if (!variant->announced)
		EXPECT_EQ(0, count(gap));
	go_through(variant, &self->sim);
	WAIT_UNTIL(!rising(gap));
	inject_beats(&self->sim, 0, 0, 65);

	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		uint64_t sum = 0;

		/* With no read or stop to help: the timer has to be running again. */
		while (sum < 100) {
			WAIT_UNTIL(ring_next(&rings[i], &sample));
			sum += sample.period;
		}
		EXPECT_EQ(100, sum);
		EXPECT_EQ(100, count(rings[i].fd));
	}
}

TEST_F(outage, stream_starts_again)
{
	struct perf_event_attr attr = tally_attr(&self->sim);
	struct ring ring = ring_open(&attr, -1, 64);
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0);
	struct tally tally = {};

	enable(ring.fd);
	tally_produce(&self->sim, 10);
	WAIT_UNTIL(tally_up(&ring, &tally)->reports == 10);

	go_through(variant, &self->sim);
	WAIT_UNTIL(count(gap) && !rising(gap));
	tally_produce(&self->sim, 20);
	disable(ring.fd);

	tally_up(&ring, &tally);
	EXPECT_EQ(30, tally.reports);
	EXPECT_EQ(0, tally.lost);
	EXPECT_EQ(2, tally.starts);
	EXPECT_EQ(30, count(ring.fd));
}

TEST_F(outage, fed_amount_across_a_sleep_is_not_believed)
{
	union description desc;
	struct feed feed;
	uint64_t before;
	int fd, gap;

	describe_default(&desc);
	feed = feed_add(&desc);
	fd = feed_open_event(&feed, ENERGY, feed.mask, 0);
	gap = feed_open_event(&feed, UNAVAILABLE, feed.mask, 0);
	feed_push(&feed, AT_ENERGY, 100);
	before = count(gap);

	go_through(variant, &self->sim);
	if (variant->system) {
		/* One update that was frozen on its way, and one that saw a false wrap. */
		feed_push(&feed, AT_ENERGY, 7);
		EXPECT_TRUE(rising(gap));
		ASSERT_TRUE(feed_pending(&feed, 0));
		feed_take(&feed);
		feed_push(&feed, AT_ENERGY, BIT(32));
	}

	/* Another device's reset is nothing to it. */
	EXPECT_EQ(variant->system, count(gap) > before);
	EXPECT_FALSE(rising(gap));
	feed_push(&feed, AT_ENERGY, 20);
	EXPECT_EQ(120, count(fd));
}

/* The longest flush outlasts the 20 s for which a suspend waits for a task to freeze. */
TEST_F(outage, flush_ends_as_late_for_a_sleep)
{
	struct gpu_pmu_flush flush = { .timeout_ms = GPU_PMU_MAX_FLUSH_MS };
	union description desc;
	struct feed feed;

	describe_default(&desc);
	feed = feed_add(&desc);
	feed_open_event(&feed, ENERGY, feed.mask, 0);
	feed_answer(&feed);
	if (!fork()) {
		if (ioctl(open(GPU_PMU_CONTROL_PATH, O_RDONLY), GPU_PMU_IOC_FLUSH, &flush))
			die("flushing: %m");
		_exit(flush.absent || flush.late != (variant->system ? feed.mask : 0));
	}
	feed_take(&feed);

	go_through(variant, &self->sim);
	if (!variant->system)
		feed_answer(&feed);
	EXPECT_EQ(0, wait_for_child());
}

TEST_F(outage, device_that_returns_on_the_way_to_sleep_is_not_believed)
{
	int fd, gap;

	sim_remove_all();
	if (missing_modules())
		SKIP(return, "%s", missing_modules());

	insmod("gpu_pmu_test", "manual=1 energy_at_sleep=1000");
	write_file(PROVIDER "live", "1");
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);
	write_file(PROVIDER "live", "0");

	/* Without a sleep, its plain return is the control. */
	if (variant->system)
		go_through(variant, NULL);
	else
		write_file(PROVIDER "live", "1");
	WAIT_UNTIL(!rising(gap));
	write_file(PROVIDER "energy", text("%lu", read_number(PROVIDER "energy") + 20));
	WAIT_UNTIL(count(fd) % 1000);
	EXPECT_EQ(20, count(fd));
}

TEST_HARNESS_MAIN
