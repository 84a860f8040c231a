// SPDX-License-Identifier: GPL-2.0-only
/*
 * The NVIDIA source through the poller, on the fake NVML and a clock that the test moves. Field
 * ids are written out here, so that they do not come from the code under test.
 */
#include <dirent.h>
#include <kselftest_harness.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tree.h"

#include "fake_nvml.h"
#include "hw/capture.h"
#include "hw/poller.h"

#define MS		NS_PER_MS
#define SECONDS		NS_PER_SECOND

#define BUSY		DEVICE(BUSY)
#define CORE_BUSY	DEVICE(CORE_BUSY)
#define MEMORY_BUSY	DEVICE(MEMORY_BUSY)
#define THERMAL		DEVICE(THROTTLED_THERMAL)
#define PCIE_TX		DEVICE(PCIE_BYTES_TX)
#define LINK_TX		DEVICE(LINK_BYTES_TX)
#define SPAN(event)	((event) | GPU_PMU_CONFIG_SPAN)

#define EXPECT_NEAR(right, got, within) do {				\
	double got_ = (got), right_ = (right);				\
									\
	EXPECT_TRUE(fabs(got_ - right_) <= (within))			\
		TH_LOG("%s is %g, and not %g", #got, got_, right_);	\
} while (0)

static char root[32], sysfs[64], news[4000];
static struct poller *gpus[MAX_GPUS];
static int nr_gpus;

/* For each count, what it was when it was wanted, and whether it has had a gap since. */
static struct watch {
	uint64_t start;
	bool gap;
} watches[4][128];

static const char *bus_id(int gpu)
{
	return text("0000:%d0:00.0", gpu + 1);
}

/* A GPU of -1 is for the library's own files. */
static const char *file(int gpu, const char *name)
{
	return gpu < 0 ? text("%s/%s", root, name) : text("%s/gpus/%s/%s", root, bus_id(gpu), name);
}

static void put(const char *path, const char *value)
{
	FILE *stream;

	make_parents(path);
	stream = fopen(path, "w");
	if (!stream || fputs(value, stream) < 0 || fclose(stream))
		die("writing %s: %m", path);
}

static void set(int gpu, const char *name, const char *value)
{
	put(file(gpu, name), value);
}

static int tally(int gpu, const char *name)
{
	struct stat st = {};

	stat(file(gpu, name), &st);
	return (int)st.st_size;
}

static void add_gpu(int gpu)
{
	put(text("%s/bus/pci/devices/%s/class", sysfs, bus_id(gpu)), "0x030200");
	put(text("%s/bus/pci/devices/%s/uevent", sysfs, bus_id(gpu)), "DRIVER=nvidia\n");
	set(gpu, "field.83.0", "1000");
	set(gpu, "watts", "100");
	set(gpu, "utilization", "50 10");
}

static void add_pcie_5(int gpu)
{
	set(gpu, "pcie_generation", "5");
	set(gpu, "pcie_width", "16");
	set(gpu, "field.197.0", "0");
}

static void add_gpm(int gpu)
{
	set(gpu, "gpm", "1");
	set(gpu, "gpm.1", "90");
	set(gpu, "gpm.2", "80");
}

/* From now on. */
static void set_load(int percent, double seconds)
{
	double now = EPOCH_SECONDS + (double)clock_ns / SECONDS;

	set(0, "load", text("%d %.4f %.4f", percent, now, now + seconds));
}

static void note(const struct poller *from, const char *line)
{
	snprintf(news + strlen(news), sizeof(news) - strlen(news), "%s;", line);
}

static void discover(const char *tree, struct capture *capture)
{
	nr_gpus = gpupmu_poller_discover(tree, capture, gpus);
	for (int i = 0; i < nr_gpus; i++)
		gpus[i]->tell = note;
}

static void run(int gpu, bool fresh)
{
	struct poller *poller = gpus[gpu];

	if (gpupmu_poller_run(poller, fresh))
		for (struct count *count = poller->counts; count < counts_end(poller); count++)
			watches[gpu][count - poller->counts].gap |= count->wanted && !count->known;
}

/* Serves the pollers for @ns, as their threads would. */
static void pass(uint64_t ns)
{
	uint64_t end = clock_ns + ns;

	for (;;) {
		int next = 0;

		for (int i = 0; i < nr_gpus; i++)
			if (gpupmu_poller_due(gpus[i]) < gpupmu_poller_due(gpus[next]))
				next = i;
		if (gpupmu_poller_due(gpus[next]) > end)
			break;
		clock_ns = MAX(clock_ns + 1000, gpupmu_poller_due(gpus[next]));
		run(next, false);
	}
	clock_ns = MAX(clock_ns, end);
}

static void find_gpus(void)
{
	discover(sysfs, NULL);
	pass(200 * MS);
}

static void forget_gpus(void)
{
	while (nr_gpus > 0)
		gpupmu_poller_free(gpus[--nr_gpus]);
}

/* Counts the events of a list that ends with zero, on every GPU; with none, stops counting. */
static void want_list(const uint32_t *events)
{
	for (int i = 0; i < nr_gpus; i++) {
		gpus[i]->active = *events;
		for (struct count *count = gpus[i]->counts; count < counts_end(gpus[i]); count++) {
			count->wanted = false;
			for (const uint32_t *event = events; *event; event++)
				count->wanted |= SPAN(count->event) == SPAN(*event);
			count->wanted &= count->offered;
		}
		run(i, true);
		for (struct count *count = gpus[i]->counts; count < counts_end(gpus[i]); count++)
			watches[i][count - gpus[i]->counts] = (struct watch) {
				count->total, count->wanted && !count->known
			};
	}
}

#define want(...)	want_list((const uint32_t[]) { __VA_ARGS__, 0 })

static void pass_and_flush(uint64_t ns)
{
	pass(ns);
	for (int i = 0; i < nr_gpus; i++)
		run(i, true);
}

/* The event's first count that is offered, or NULL. */
static struct count *count_of(int gpu, uint32_t event)
{
	for (struct count *count = gpus[gpu]->counts; count < counts_end(gpus[gpu]); count++)
		if (count->event == event && count->offered)
			return count;
	return NULL;
}

static struct watch *watch_of(int gpu, uint32_t event)
{
	if (!count_of(gpu, event))
		die("event %#x is absent: %s", event, gpupmu_poller_why_absent(gpus[gpu], event));
	return &watches[gpu][count_of(gpu, event) - gpus[gpu]->counts];
}

static uint64_t rise(int gpu, uint32_t event)
{
	uint64_t start = watch_of(gpu, event)->start;

	return count_of(gpu, event)->total - start;
}

static bool had_gap(int gpu, uint32_t event)
{
	return watch_of(gpu, event)->gap;
}

static double joules(int gpu)
{
	return (double)rise(gpu, ENERGY) / JOULE;
}

static double percent(int gpu, uint32_t event)
{
	return 100 * (double)rise(gpu, event) / (double)rise(gpu, SPAN(event));
}

static int nr_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int nr = 0;

	while (dir && readdir(dir))
		nr++;
	if (dir)
		closedir(dir);
	return nr;
}

FIXTURE(nvidia) {
};

FIXTURE_SETUP(nvidia)
{
	snprintf(root, sizeof(root), "/tmp/gpu_pmu.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(root));
	snprintf(sysfs, sizeof(sysfs), "%s/sys", root);
	setenv("FAKE_NVML", root, 1);
	set(-1, "driver", "590.44.01");
	add_gpu(0);
}

FIXTURE_TEARDOWN(nvidia)
{
	forget_gpus();
	EXPECT_FALSE(exists(file(-1, "held")));
	EXPECT_FALSE(exists(file(-1, "leaked")));
	EXPECT_FALSE(exists(file(0, "too_soon")));
	remove_all(root);
}

TEST_F(nvidia, energy_is_read_once_a_second_even_beside_pcie_bytes)
{
	int reads;

	set(0, "watts", "23");
	set(0, "lossy", "1");
	set(0, "milliwatts", "23000");
	add_pcie_5(0);
	find_gpus();
	want(ENERGY, BUSY, PCIE_TX);
	reads = tally(0, "reads");
	pass_and_flush(5 * SECONDS);

	EXPECT_NEAR(5 * 23, joules(0), 3);
	EXPECT_LE(tally(0, "reads") - reads, 6);
	EXPECT_FALSE(had_gap(0, ENERGY) || had_gap(0, PCIE_TX));
	EXPECT_FALSE(exists(file(0, "asked.power")));
	EXPECT_TRUE(count_of(0, ENERGY)->delicate);
}

TEST_F(nvidia, only_pcie_bytes_are_read_for_their_wrap)
{
	add_pcie_5(0);
	set(0, "field.91.0", "1");
	set(0, "field.138.0", "5");
	find_gpus();
	want(ENERGY, LINK_TX);
	EXPECT_GE(gpupmu_poller_due(gpus[0]), clock_ns + 900 * MS);

	want(LINK_TX, PCIE_TX);
	EXPECT_LE(gpupmu_poller_due(gpus[0]), clock_ns + 23 * MS);
	unlink(file(0, "asked.83"));
	unlink(file(0, "asked.138"));
	for (uint64_t gib = 3; gib <= 30; gib += 3) {
		set(0, "field.197.0", text("%u", (uint32_t)(gib << 30)));
		pass(60 * MS);
	}
	EXPECT_EQ(30ULL << 30, rise(0, PCIE_TX));
	EXPECT_FALSE(exists(file(0, "asked.83")) || exists(file(0, "asked.138")));
}

TEST_F(nvidia, a_stall_or_a_silent_link_marks_only_its_own_count)
{
	add_pcie_5(0);
	set(0, "field.91.0", "2");
	set(0, "field.138.0", "5");
	set(0, "field.138.1", "5");
	find_gpus();
	want(ENERGY, PCIE_TX, LINK_TX);
	unlink(file(0, "field.138.1"));
	set(0, "stall_ms", "80");
	pass_and_flush(2 * SECONDS);

	EXPECT_TRUE(had_gap(0, PCIE_TX));
	EXPECT_NE(NULL, strstr(news, "link_bytes_tx of link1 cannot be read"));
	EXPECT_FALSE(had_gap(0, ENERGY) || had_gap(0, LINK_TX));
	EXPECT_NEAR(200, joules(0), 10);
}

TEST_F(nvidia, energy_that_stands_still_or_is_zero_is_a_gap)
{
	find_gpus();
	want(ENERGY);
	pass(SECONDS);
	unlink(file(0, "watts"));
	set(0, "field.83.0", "200000");
	pass(4 * SECONDS);
	EXPECT_NE(NULL, strstr(news, "energy stands still"));

	/* Had the zero been taken for a reset, all 300 J would be counted. */
	want(ENERGY);
	set(0, "field.83.0", "0");
	pass_and_flush(100 * MS);
	EXPECT_FALSE(count_of(0, ENERGY)->known);
	set(0, "field.83.0", "300000");
	pass_and_flush(100 * MS);
	EXPECT_NEAR(100, joules(0), 0);
}

TEST_F(nvidia, power_stands_in_only_until_the_total_answers)
{
	set(0, "field.83.0", "error 999");
	set(0, "milliwatts", "250000");
	find_gpus();
	ASSERT_TRUE(count_of(0, ENERGY)->sampled);
	want(ENERGY);
	pass_and_flush(2 * SECONDS);
	EXPECT_NEAR(500, joules(0), 1);
	set(0, "milliwatts", "0");
	pass_and_flush(200 * MS);
	EXPECT_TRUE(had_gap(0, ENERGY));

	want(0);
	set(0, "field.83.0", "1000");
	pass(10 * SECONDS);
	EXPECT_FALSE(count_of(0, ENERGY)->sampled);
}

TEST_F(nvidia, events_come_when_mig_ends_and_links_answer)
{
	set(0, "mig", "1");
	find_gpus();
	EXPECT_STREQ("the GPU is in MIG mode", gpupmu_poller_why_absent(gpus[0], BUSY));
	set(0, "mig", "0");
	set(0, "field.91.0", "1");
	pass(3 * SECONDS);
	EXPECT_NE(NULL, count_of(0, BUSY));
	EXPECT_EQ(NULL, count_of(0, LINK_TX));

	set(0, "field.138.0", "5");
	set(0, "field.139.0", "5");
	pass(20 * SECONDS);
	EXPECT_NE(NULL, count_of(0, LINK_TX));
	EXPECT_EQ(POLLER_NEVER, gpupmu_poller_due(gpus[0]));
}

TEST_F(nvidia, a_second_probe_does_not_disturb_a_long_count)
{
	int reads;

	set(0, "field.91.0", "1");
	set(0, "lossy", "1");
	add_gpm(0);
	add_pcie_5(0);
	find_gpus();
	ASSERT_TRUE(gpus[0]->gpu->incomplete);
	want(ENERGY, PCIE_TX);
	reads = tally(0, "reads");
	unlink(file(0, "asked.91"));
	pass_and_flush(70 * SECONDS);

	EXPECT_TRUE(exists(file(0, "asked.91")));
	EXPECT_FALSE(had_gap(0, PCIE_TX));
	EXPECT_EQ(70, tally(0, "reads") - reads);
}

TEST_F(nvidia, a_start_that_fails_is_tried_again)
{
	set(-1, "init_error", "999");
	find_gpus();
	EXPECT_STREQ("NVML does not start: Unknown Error", gpus[0]->problem);
	unlink(file(-1, "init_error"));
	pass(2 * SECONDS);
	EXPECT_EQ(POLLER_READY, gpus[0]->state);
	EXPECT_EQ(1, tally(-1, "loads"));
}

TEST_F(nvidia, a_library_of_another_version_is_loaded_anew)
{
	set(-1, "init_error", "18");
	find_gpus();
	unlink(file(-1, "init_error"));
	pass(2 * SECONDS);
	EXPECT_EQ(POLLER_READY, gpus[0]->state);
	EXPECT_EQ(2, tally(-1, "loads"));
}

TEST_F(nvidia, one_start_serves_the_list_the_probes_and_the_next_runs)
{
	add_gpu(1);
	remove_all(text("%s/bus", sysfs));
	set(-1, "init_ms", "2000");
	find_gpus();
	ASSERT_EQ(2, nr_gpus);
	for (int i = 0; i < 3; i++) {
		want(ENERGY);
		pass_and_flush(2 * SECONDS);
		EXPECT_NEAR(200, joules(1), 10);
		want(0);
		pass(4 * SECONDS);
	}
	EXPECT_EQ(1, tally(-1, "starts"));

	pass(1100 * MS);
	EXPECT_FALSE(exists(file(-1, "held")));
}

TEST_F(nvidia, a_second_list_does_not_keep_nvml_running)
{
	struct poller *again[MAX_GPUS];

	remove_all(text("%s/bus", sysfs));
	find_gpus();
	pass(6 * SECONDS);
	ASSERT_EQ(1, gpupmu_poller_discover(sysfs, NULL, again));
	gpupmu_poller_free(again[0]);
	EXPECT_FALSE(exists(file(-1, "held")));
}

TEST_F(nvidia, the_library_is_loaded_once)
{
	int descriptors;

	set(-1, "leak", "1");
	find_gpus();
	descriptors = nr_descriptors();
	for (int i = 0; i < 5; i++) {
		pass(6 * SECONDS);
		want(ENERGY);
		want(0);
	}
	EXPECT_EQ(6, tally(-1, "starts"));

	want(ENERGY);
	set(0, "error", "15");
	pass(60 * SECONDS);
	EXPECT_LE(tally(-1, "starts"), 6 + 12);
	EXPECT_EQ(1, tally(-1, "loads"));
	EXPECT_EQ(descriptors, nr_descriptors());

	/* The next user does not wait out the delay. */
	want(0);
	unlink(file(0, "error"));
	want(ENERGY);
	pass_and_flush(SECONDS);
	EXPECT_NEAR(100, joules(0), 10);
	EXPECT_FALSE(had_gap(0, ENERGY));
}

TEST_F(nvidia, a_gpu_that_answers_nothing_is_dead_whatever_the_code)
{
	static const char * const codes[] = { "999", "10", "15", "77" };
	static const uint32_t events[] = { ENERGY, BUSY, UNAVAILABLE };

	find_gpus();
	for (size_t i = 0; i < ARRAY_SIZE(codes) * ARRAY_SIZE(events); i++) {
		want(events[i % ARRAY_SIZE(events)]);
		set(0, "error", codes[i / ARRAY_SIZE(events)]);
		pass(2500 * MS);
		EXPECT_FALSE(gpus[0]->alive);
		EXPECT_NE(NULL, strstr(gpus[0]->problem, "NVML cannot read it"));
		EXPECT_FALSE(exists(file(-1, "held")));

		unlink(file(0, "error"));
		pass(4 * SECONDS);
		EXPECT_TRUE(gpus[0]->alive);
	}
}

TEST_F(nvidia, one_failed_read_costs_no_start_and_no_energy)
{
	find_gpus();
	want(ENERGY);
	set(0, "error", "999");
	pass(1500 * MS);
	unlink(file(0, "error"));
	pass_and_flush(1500 * MS);
	EXPECT_EQ(1, tally(-1, "starts"));
	EXPECT_NEAR(300, joules(0), 10);
}

TEST_F(nvidia, restarts_for_a_lost_gpu_cost_its_neighbour_nothing)
{
	add_gpu(1);
	add_gpm(0);
	set(0, "minor", "0");
	set(-1, "dev/nvidia0", "");
	set(-1, "init_ms", "50");
	find_gpus();
	want(ENERGY, CORE_BUSY, BUSY);
	set(1, "error", "16");
	pass(4 * SECONDS);
	EXPECT_GE(tally(-1, "starts"), 2);

	pass_and_flush(56 * SECONDS);
	EXPECT_LE(tally(-1, "starts"), 7);
	EXPECT_NEAR(6000, joules(0), 20);
	EXPECT_NEAR(48, (double)rise(0, CORE_BUSY) / SECONDS, 0.1);
	EXPECT_FALSE(had_gap(0, ENERGY) || had_gap(0, CORE_BUSY) || had_gap(0, BUSY));

	/* Only a restart finds it again. */
	unlink(file(1, "error"));
	pass(80 * SECONDS);
	EXPECT_TRUE(gpus[1]->alive);
}

TEST_F(nvidia, a_slow_restart_is_a_gap_in_gpm_but_not_in_energy)
{
	add_gpu(1);
	add_gpm(0);
	find_gpus();
	want(ENERGY, CORE_BUSY);
	set(-1, "init_ms", "2000");
	set(1, "error", "15");
	pass_and_flush(5 * SECONDS);
	EXPECT_TRUE(had_gap(0, CORE_BUSY));
	EXPECT_FALSE(had_gap(0, ENERGY));
}

TEST_F(nvidia, a_gpu_that_is_denied_brings_no_restart)
{
	add_gpu(1);
	set(1, "error", "4");
	find_gpus();
	want(ENERGY);
	pass(20 * SECONDS);
	EXPECT_NE(NULL, strstr(gpus[1]->problem, "Insufficient Permissions"));
	EXPECT_EQ(1, tally(-1, "starts"));
}

static void *read_often(void *arg)
{
	struct poller *poller = arg;
	size_t failures = 0;

	for (int i = 0; i < 300; i++) {
		clock_ns += 200 * MS;
		gpupmu_poller_run(poller, true);
		failures += !poller->alive;
		sched_yield();
	}
	return failures ? poller : NULL;
}

/* A call under a shutdown, or with a handle from before it, would fail. */
TEST_F(nvidia, threads_share_the_hold_across_restarts)
{
	pthread_t threads[4];
	void *failed;

	for (int i = 1; i < 4; i++)
		add_gpu(i);
	find_gpus();
	want(BUSY);
	set(3, "error", "15");
	for (int i = 0; i < 4; i++) {
		gpus[i]->tell = NULL;
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, read_often, gpus[i]));
	}
	for (int i = 0; i < 4; i++) {
		pthread_join(threads[i], &failed);
		EXPECT_EQ(i == 3, !!failed);
	}
	EXPECT_GE(tally(-1, "starts"), 2);
}

TEST_F(nvidia, a_missing_call_costs_only_its_own_events)
{
	static const struct {
		const char *symbol;
		uint32_t lost;
	} cases[] = {
		{ "nvmlSystemGetDriverVersion" }, { "nvmlDeviceGetName" }, { "nvmlDeviceGetUUID" },
		{ "nvmlDeviceGetCount_v2" }, { "nvmlDeviceGetMigMode" }, { "nvmlDeviceGetSamples" },
		{ "nvmlDeviceGetMaxPcieLinkWidth" }, { "nvmlDeviceGetPowerUsage" },
		{ "nvmlDeviceGetMinorNumber" }, { "nvmlDeviceGetFieldValues", PCIE_TX },
		{ "nvmlDeviceGetUtilizationRates", MEMORY_BUSY },
		{ "nvmlGpmQueryDeviceSupport", CORE_BUSY }, { "nvmlGpmSampleGet", CORE_BUSY },
		{ "nvmlGpmSampleFree", CORE_BUSY }, { "nvmlGpmMetricsGet", CORE_BUSY },
	};
	static const uint32_t events[] = { ENERGY, BUSY, MEMORY_BUSY, CORE_BUSY, PCIE_TX };

	add_gpm(0);
	add_pcie_5(0);
	set(0, "milliwatts", "100000");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		/* A start that finds another version makes the next start load the library anew. */
		set(-1, "init_error", "18");
		find_gpus();
		unlink(file(-1, "init_error"));
		set(-1, text("lacks.%s", cases[i].symbol), "");
		pass(2 * SECONDS);

		want(ENERGY, BUSY, MEMORY_BUSY, CORE_BUSY, PCIE_TX);
		pass_and_flush(200 * MS);
		EXPECT_FALSE(gpus[0]->gpu->incomplete);
		for (size_t j = 0; j < ARRAY_SIZE(events); j++) {
			EXPECT_EQ(events[j] != cases[i].lost,
				  count_of(0, events[j]) && !had_gap(0, events[j]))
				TH_LOG("event %zu without %s", j, cases[i].symbol);
		}
		forget_gpus();
		unlink(file(-1, text("lacks.%s", cases[i].symbol)));
	}
}

/* The load starts with the count, at each of ten places in the driver's window. */
static void check_short_runs(struct __test_metadata *_metadata, double within)
{
	for (int i = 0; i < 10; i++) {
		pass(13 * SECONDS + 117 * MS);
		set_load(100, 2);
		want(BUSY);
		pass_and_flush(2 * SECONDS);
		EXPECT_NEAR(100, percent(0, BUSY), within);
		EXPECT_NEAR(2, (double)rise(0, BUSY) / SECONDS, within / 50);
		EXPECT_FALSE(had_gap(0, BUSY));
		want(0);
	}
}

TEST_F(nvidia, a_short_run_is_all_busy_by_gpm)
{
	add_gpm(0);
	set_load(0, 0);
	find_gpus();
	EXPECT_EQ(100, count_of(0, BUSY)->refresh_ms);
	check_short_runs(_metadata, 0.1);
}

TEST_F(nvidia, a_short_run_is_all_busy_by_samples_of_any_clock_and_window)
{
	static const int windows[] = { 167, 1000 };

	set_load(0, 0);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(windows); i++) {
		set(0, "samples", text("%d", i < 2 ? CLOCK_REALTIME : CLOCK_BOOTTIME));
		set(0, "window_ms", text("%d", windows[i % 2]));
		find_gpus();
		EXPECT_EQ(windows[i % 2], count_of(0, BUSY)->refresh_ms);
		check_short_runs(_metadata, 1);
		forget_gpus();
	}
}

TEST_F(nvidia, samples_that_run_dry_are_idle_time)
{
	set(0, "samples", "0");
	set(0, "window_ms", "200");
	set(0, "dry", "1");
	set_load(0, 0);
	find_gpus();
	check_short_runs(_metadata, 5);

	pass(20 * SECONDS);
	want(BUSY, MEMORY_BUSY);
	pass(3 * SECONDS);
	set_load(100, 2);
	pass_and_flush(30 * SECONDS);
	EXPECT_NEAR(2, (double)rise(0, BUSY) / SECONDS, 0.4);
	EXPECT_NEAR(1, (double)rise(0, MEMORY_BUSY) / SECONDS, 0.2);
	EXPECT_FALSE(had_gap(0, BUSY));
}

TEST_F(nvidia, samples_from_before_a_long_idle_time_are_not_counted)
{
	double now;

	set(0, "samples", "0");
	set(0, "window_ms", "200");
	set(0, "dry", "1");
	set_load(0, 0);
	find_gpus();
	pass(30 * SECONDS);
	want(BUSY);

	/* The driver's next sample brings back those of an earlier load. */
	now = EPOCH_SECONDS + (double)clock_ns / SECONDS;
	set(0, "load", text("100 %.4f %.4f", now - 8, now + 1));
	pass_and_flush(5 * SECONDS);
	EXPECT_NEAR(1, (double)rise(0, BUSY) / SECONDS, 0.4);
}

TEST_F(nvidia, the_gauge_owns_up_to_its_lag_and_misses_no_window)
{
	set(0, "window_ms", "167");
	set_load(0, 0);
	find_gpus();
	EXPECT_EQ(1000, count_of(0, BUSY)->refresh_ms);
	EXPECT_EQ(100, count_of(0, ENERGY)->refresh_ms);
	want(BUSY);
	pass(1100 * MS);
	set_load(100, 0.5);
	pass_and_flush(2 * SECONDS);
	EXPECT_NEAR(0.5, (double)rise(0, BUSY) / SECONDS, 0.17);
}

TEST_F(nvidia, gpm_has_its_rate_however_often_it_is_read)
{
	static const int periods_ms[] = { 30, 70, 150, 500, 2500 };

	add_gpm(0);
	find_gpus();
	for (size_t i = 0; i < ARRAY_SIZE(periods_ms); i++) {
		want(CORE_BUSY);
		for (int reads = 0; reads < 7; reads++)
			pass_and_flush(periods_ms[i] * MS);
		EXPECT_NEAR(80, percent(0, CORE_BUSY), 0.01);
		EXPECT_NEAR(7 * periods_ms[i], (double)rise(0, SPAN(CORE_BUSY)) / MS, 1);
		want(0);
		pass(i * 2 * SECONDS);
	}
}

TEST_F(nvidia, thermal_time_has_both_kinds_once_by_the_drivers_ids)
{
	static const struct {
		const char *version;
		const char *field;
	} drivers[] = {
		{ "575.51.03", "field.252.0" }, { "580.65.06", "field.252.0" },
		{ "580.82.07", "field.270.0" }, { "590.44.01", "field.270.0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		set(-1, "driver", drivers[i].version);
		set(0, "field.75.0", "0");
		set(0, "field.252.0", "0");
		set(0, "field.270.0", "0");
		find_gpus();
		want(THERMAL);
		set(0, drivers[i].field, "100");
		pass_and_flush(100 * MS);
		EXPECT_EQ(100, rise(0, THERMAL));

		set(0, "field.75.0", "70");
		set(0, drivers[i].field, "120");
		pass_and_flush(100 * MS);
		EXPECT_EQ(170, rise(0, THERMAL));
		EXPECT_FALSE(had_gap(0, THERMAL));

		set(0, drivers[i].field, "0");
		pass_and_flush(100 * MS);
		EXPECT_TRUE(had_gap(0, THERMAL));
		forget_gpus();
	}
}

TEST_F(nvidia, the_power_brakes_field_follows_the_driver)
{
	static const struct {
		const char *version;
		uint64_t count;
	} drivers[] = {
		{ "575.51.03", 253 }, { "580.65.06", 253 }, { "580.82.07", 271 },
		{ "580.105.08", 271 }, { "590.44.01", 271 }, { "610.57", 271 },
		{ "570.86.15", 0 }, { "unknown", 0 }, { "580.76.05", 0 },
	};
	const uint32_t brake = DEVICE(THROTTLED_EXTERNAL);

	set(0, "field.253.0", "0");
	set(0, "field.271.0", "0");
	find_gpus();
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		want(0);
		pass(6 * SECONDS);
		set(-1, "driver", drivers[i].version);
		want(brake);
		set(0, "field.253.0", text("%zu", 253 * (i + 1)));
		set(0, "field.271.0", text("%zu", 271 * (i + 1)));
		pass_and_flush(100 * MS);
		EXPECT_EQ(drivers[i].count, rise(0, brake))
			TH_LOG("driver %s", drivers[i].version);
		EXPECT_EQ(!drivers[i].count, had_gap(0, brake));
	}

	forget_gpus();
	find_gpus();
	EXPECT_STREQ("its NVML field is not known for driver 580.76.05",
		     gpupmu_poller_why_absent(gpus[0], brake));
}

TEST_F(nvidia, pcie_errors_wrap_at_16_bits_or_go_on)
{
	static const struct {
		const char *from, *to;
		uint64_t rise;
		bool gap;
	} steps[] = {
		{ "65530", "4", 10, false }, { "65530", "70000", 4470, false },
		{ "500", "4", 0, true }, { "70000", "4", 0, true }, { "65530", "65535", 0, true },
	};

	set(0, "field.177.0", "0");
	find_gpus();
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		want(0);
		set(0, "field.177.0", steps[i].from);
		want(DEVICE(PCIE_NAKS_TX));
		set(0, "field.177.0", steps[i].to);
		pass_and_flush(100 * MS);
		EXPECT_EQ(steps[i].rise, rise(0, DEVICE(PCIE_NAKS_TX)));
		EXPECT_EQ(steps[i].gap, had_gap(0, DEVICE(PCIE_NAKS_TX)));
	}
}

TEST_F(nvidia, a_capture_replays_with_no_library_and_has_no_uuid)
{
	struct capture *capture = gpupmu_poller_capture_new();
	char path[PATH_MAX], *content = NULL;
	struct error error;
	size_t size = 0;
	FILE *stream;

	add_gpm(0);
	add_pcie_5(0);
	set(0, "samples", "0");
	set(0, "window_ms", "200");
	set_load(60, 100);
	discover(sysfs, capture);
	pass(SECONDS);
	want(ENERGY, BUSY, MEMORY_BUSY, CORE_BUSY, PCIE_TX);
	for (int i = 0; i < 50; i++)
		pass_and_flush(100 * MS);
	forget_gpus();
	snprintf(path, sizeof(path), "%s", file(-1, "capture"));
	ASSERT_TRUE(gpupmu_poller_capture_save(capture, path, &error));
	capture_close(capture);

	stream = fopen(path, "r");
	ASSERT_TRUE(stream && getdelim(&content, &size, '\0', stream) > 0);
	EXPECT_NE(NULL, strstr(content, "nvmlDeviceGetFieldValues/83/0"));
	/* "GPU-fake", as text or in hexadecimal */
	EXPECT_FALSE(strstr(content, "GPU-fake") || strcasestr(content, "4750552d66616b65"));
	free(content);
	fclose(stream);

	remove_all(file(-1, "gpus"));
	unlink(file(-1, "starts"));
	capture = capture_open_replay(path, &error);
	ASSERT_NE(NULL, capture);
	discover(capture_sysfs(capture), capture);
	pass(1500 * MS);
	EXPECT_STREQ("Fake NVML GPU", gpus[0]->gpu->name);
	EXPECT_STREQ("NVML 590.44.01", gpus[0]->origins);
	want(ENERGY, MEMORY_BUSY, CORE_BUSY);
	pass_and_flush(3 * SECONDS);
	EXPECT_NEAR(300, joules(0), 10);
	EXPECT_NEAR(30, percent(0, MEMORY_BUSY), 1);
	EXPECT_NEAR(80, percent(0, CORE_BUSY), 0.01);
	EXPECT_FALSE(exists(file(-1, "starts")));

	pass(4 * SECONDS);
	EXPECT_STREQ("the capture is over", gpus[0]->problem);
	forget_gpus();
	capture_close(capture);
}

TEST_HARNESS_MAIN
