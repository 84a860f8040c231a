// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each allocation of a system call fails in turn. What leaks is left for the
 * kmemleak scan that ends a run.
 */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <kselftest_harness.h>

#include "fed_unit.h"
#include "insmod.h"
#include "job.h"
#include "tally.h"

#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define MIN_ORDER	"/sys/kernel/debug/fail_page_alloc/min-order"
#define SLOW		60

/*
 * A provider's own allocations are among the first that fail an add, and the files of its units
 * come next. The rest repeat for each event, in code that a feed goes through in full. So only
 * some of those fail, unless ALLOC_ALL=1. The strides are primes, to meet each kind in turn.
 */
#define NAME_REFUSALS	24
#define FAMILY_REFUSALS	80
#define UNIT_REFUSALS	130
#define SMALL_STRIDE	7
#define LARGE_STRIDE	199

FIXTURE(alloc) {
	char verbose[8];
	char ignore_wait[8];
	char cache_filter[8];
	char min_order[16];
	int paranoid;
};

/* The allocation that fails in this round, and whether the call got that far. */
static unsigned int nth;
static bool fired;
static unsigned int nr_refused;
static int fail_nth;

FIXTURE_SETUP(alloc)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	if (!exists(FAILSLAB))
		SKIP(return, "needs a kernel with failslab");

	snprintf(self->verbose, sizeof(self->verbose), "%s", read_file(FAILSLAB "verbose"));
	snprintf(self->ignore_wait, sizeof(self->ignore_wait), "%s",
		 read_file(FAILSLAB "ignore-gfp-wait"));
	snprintf(self->cache_filter, sizeof(self->cache_filter), "%s",
		 read_file(FAILSLAB "cache-filter"));
	self->paranoid = (int)read_number(PARANOID);
	write_file(FAILSLAB "verbose", "0");
	write_file(FAILSLAB "ignore-gfp-wait", "0");
	/*
	 * fail-nth also counts the pages that a slab cache takes when it happens to be empty. The
	 * numbers would shift from round to round, and some allocation would never get its turn.
	 */
	if (exists(MIN_ORDER)) {
		snprintf(self->min_order, sizeof(self->min_order), "%s", read_file(MIN_ORDER));
		write_file(MIN_ORDER, "64");
	}
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	ASSERT_LE(0, fail_nth);
}

FIXTURE_TEARDOWN_PARENT(alloc)
{
	write_file(FAILSLAB "verbose", self->verbose);
	write_file(FAILSLAB "ignore-gfp-wait", self->ignore_wait);
	write_file(FAILSLAB "cache-filter", self->cache_filter);
	if (*self->min_order)
		write_file(MIN_ORDER, self->min_order);
	write_file(PARANOID, text("%d", self->paranoid));
	oa_remove_all();
	modules_restore();
}

/* Lets only the chosen slab caches fail. Returns false if the kernel does not allow that. */
static bool choose_caches(bool (*is_chosen)(const char *path))
{
	glob_t caches;
	int err = glob("/sys/kernel/slab/*/failslab", GLOB_NOSORT, NULL, &caches);

	for (size_t i = 0; !err && i < caches.gl_pathc; i++)
		err = try_write(caches.gl_pathv[i], is_chosen(caches.gl_pathv[i]) ? "1" : "0");
	if (!err)
		write_file(FAILSLAB "cache-filter", "Y");
	globfree(&caches);
	return !err;
}

static bool is_not_kmemleaks(const char *path)
{
	return !strstr(path, "kmemleak");
}

/*
 * kmemleak follows each allocation with one of its own, whose failure it absorbs. Such a round
 * tests nothing and costs a whole add, so this leaves them out if the kernel allows that.
 */
static void spare_kmemleak(void)
{
	choose_caches(is_not_kmemleaks);
}

static void set_fail_nth(unsigned int value)
{
	const char *number = text("%u", value);

	if (write(fail_nth, number, strlen(number)) < 0)
		die("writing fail-nth: %m");
}

/* Takes and returns a call's result, or its negative errno. */
static int disarm(int result)
{
	char left[16] = "";

	if (pread(fail_nth, left, sizeof(left) - 1, 0) < 0)
		die("reading fail-nth: %m");
	set_fail_nth(0);
	fired = *left == '0';
	nr_refused += result < 0;
	if (result < 0 && !fired)
		die("round %u: %s, with no fault", nth, strerror(-result));
	return result;
}

#define WITH_FAULT(call) (set_fail_nth(nth), disarm(call))

/* Ends with the first round in which the fault came too late. */
#define for_each_fault() for (nth = 1, fired = true; fired; nth++)

/* After the @first refusals, only each @stride-th allocation fails. */
static void thin_out(unsigned int first, unsigned int stride)
{
	if (nr_refused >= first && !getenv("ALLOC_ALL"))
		nth += stride - 1;
}

#define CHECK(condition) do {							\
	if (!(condition))							\
		die("line %d, round %u: false: %s", __LINE__, nth, #condition);	\
} while (0)

/* Returns an open event: that of the faulty call, or else of a second try. */
static int open_with_fault(const struct perf_event_attr *attr, int group)
{
	int cpu = pmu_cpu(), fd = WITH_FAULT(try_open_at(attr, -1, cpu, group));

	CHECK(fd >= 0 || fd == -ENOMEM);
	return fd < 0 ? open_attr(attr, group) : fd;
}

TEST_F(alloc, open)
{
	struct sim sim = sim_add("vega20", 2);
	struct perf_event_attr attr = gpu_attr(BEATS, 0, 0);
	int fd, shared = open_running(BEATS | TILE(1), 0, BIT(0));

	for_each_fault() {
		fd = open_with_fault(&attr, -1);
		inject_beats(&sim, 0, 1, 30);
		inject_beats(&sim, 1, 0, 1);
		CHECK(count(fd) == 31 && count(shared) == nth);
		close(fd);
		CHECK(nr_free(&sim, 0) == 4 && nr_free(&sim, 1) == 3);
	}
	/* The event, and the three counters that it does not share. */
	EXPECT_LE(4, nr_refused);
}

TEST_F(alloc, open_in_a_group)
{
	struct sim sim = sim_add("vega20", 1);
	struct perf_event_attr attr = gpu_attr(XGMI(NOPS_TX), 0, 0);
	uint64_t values[2];

	for (int software = 0; software < 2; software++) {
		for_each_fault() {
			int leader = software ? open_clock_leader() : open_leader(BEATS, 0, 0);
			int fd = open_with_fault(&attr, leader);

			enable(leader);
			inject(&sim, 0, 1, "xgmi_nops_tx", 8);
			read_group(leader, values, 2);
			CHECK(values[1] == 8);
			close(fd);
			close(leader);
			CHECK(nr_free(&sim, 0) == 4);
		}
	}
	EXPECT_LE(2 * 3, nr_refused);
}

TEST_F(alloc, open_of_a_raw_ai_core_event)
{
	struct sim sim = sim_add_cores("950", 1, 0x5);
	struct perf_event_attr attr = gpu_attr(AIC_RAW(77), 0, 0);

	for_each_fault() {
		int fd = open_with_fault(&attr, -1);

		inject(&sim, 0, 2, "aic_e77", 9);
		CHECK(count(fd) == 9);
		close(fd);
		CHECK(!strcmp(dev_file(sim.index, "tile0/aic/counters_free"), "10"));
	}
	EXPECT_LE(3, nr_refused);
}

TEST_F(alloc, open_of_a_stream_with_a_set)
{
	struct sim sim = oa_add("tgl");
	struct perf_event_attr attr = tally_attr(&sim);
	uint32_t set = set_add("tgl", 1);

	attr.config = OA(REPORT) | SET(set);
	for_each_fault() {
		int fd = open_with_fault(&attr, -1);

		enable(fd);
		tally_produce(&sim, 6);
		disable(fd);
		CHECK(count(fd) == 6);
		close(fd);
		CHECK(!oa_number(&sim, 0, "set") && !oa_number(&sim, 1, "set"));
	}
	/* The event and its streams; on each tile a counter, and the list that undoes the set. */
	EXPECT_LE(6, nr_refused);
	EXPECT_EQ(0, control_call(GPU_PMU_IOC_REMOVE_SET, &set));
}

/* An ordinary user's open also allocates a quota. The sleeper stands for perf's command. */
TEST_F(alloc, open_of_a_task_event)
{
	struct usage_gpu *gpu = usage_gpu_add();
	struct perf_event_attr attr = task_attr(GPU_PMU_TASK_ENERGY);
	struct gpu_pmu_user user = usage_user(getpid(), 0);

	job_fork_sleeper();
	write_file(PARANOID, "2");
	become_nobody();
	for_each_fault() {
		int fd = WITH_FAULT(try_open_at(&attr, 0, -1, -1));

		CHECK(fd >= 0 || fd == -ENOMEM);
		fd = fd < 0 ? job_open(&attr, 0) : fd;
		job_credit(gpu, user, 7);
		CHECK(count(fd) == 7);
		close(fd);
	}
	/* The event, its open, the quota, the job, its first process and a file. */
	EXPECT_LE(6, nr_refused);
	ASSERT_EQ(0, seteuid(0));
	usage_gpu_remove(gpu);
}

static int fork_to_exit(void)
{
	pid_t pid = fork();

	if (!pid)
		_exit(0);
	return pid < 0 ? -errno : pid;
}

/* The copy of the event, and what comes after that. A failure of the stack would log a trace. */
static bool is_late_in_a_fork(const char *path)
{
	return strstr(path, "/perf_event/") || strstr(path, "/files_cache/") ||
	       strstr(path, "/pid/");
}

/* A fork may fail after its events were copied. A child that does start must be counted. */
TEST_F_TIMEOUT(alloc, fork_under_a_task_event, SLOW)
{
	struct usage_gpu *gpu = usage_gpu_add();
	struct perf_event_attr attr = task_attr(GPU_PMU_TASK_ENERGY);
	int fd = job_open(&attr, 0);
	uint64_t expected = 0;

	if (!choose_caches(is_late_in_a_fork))
		SKIP(return, "needs a choice of the slab caches that fail");
	for_each_fault() {
		pid_t pid = WITH_FAULT(fork_to_exit());

		CHECK(pid > 0 || pid == -ENOMEM);
		job_credit(gpu, usage_user(pid < 0 ? fork_to_exit() : pid, 0), 3);
		expected += 3;
		CHECK(count(fd) == expected);
		wait_for_child();
	}
	EXPECT_LE(3, nr_refused);
	usage_gpu_remove(gpu);
}

TEST_F(alloc, start_read_and_stop_need_none)
{
	struct sim sim = sim_add_cores("vega20 tgl 950", 1, 0x1);
	struct perf_event_attr stream = tally_attr(&sim);
	const int fds[] = {
		open_disabled(BEATS, 0, 0), open_disabled(OA(CLOCKS), 0, 0),
		open_disabled(AIC_RAW(77), 0, 0), open_disabled(UNAVAILABLE, 0, 0),
		ring_open(&stream, -1, 16).fd,
	};

	nth = 1;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		set_fail_nth(nth);
		enable(fds[i]);
		WAIT_UNTIL(reading(fds[i]).running);
		disable(fds[i]);
		disarm(0);
		EXPECT_FALSE(fired);
	}
}

TEST_F(alloc, set_load)
{
	struct gpu_pmu_set_load load = test_set("tgl", 1);
	struct sim sim = sim_add("tgl", 1);
	int fd, id, control = open(GPU_PMU_CONTROL_PATH, O_RDONLY);

	for_each_fault() {
		set_fail_nth(nth);
		id = ioctl(control, GPU_PMU_IOC_LOAD_SET, &load);
		id = disarm(id < 0 ? -errno : id);
		CHECK(id > 0 || id == -ENOMEM);
		CHECK(exists(PMU_DIR "/sets/" TEST_UUID "000000000001") == (id > 0));
		id = id < 0 ? set_add("tgl", 1) : id;

		fd = open_running(OA(B0) | SET(id), 0, 0);
		inject(&sim, 0, 0, "oa_b0", 3);
		CHECK(count(fd) == 3);
		close(fd);
		CHECK(!ioctl(control, GPU_PMU_IOC_REMOVE_SET, &id));
	}
	EXPECT_LE(5, nr_refused);
}

static unsigned int nr_seen;

static int see(const char *path, const struct stat *stat, int type, struct FTW *where)
{
	nr_seen++;
	return 0;
}

/* All that devices have in sysfs. The class has only links to them. */
static unsigned int nr_files(void)
{
	nr_seen = 0;
	nftw("/sys/devices/virtual/gpu_pmu", see, 8, FTW_PHYS);
	nftw(CLASS_DIR, see, 8, FTW_PHYS);
	nftw(PMU_DIR "/events", see, 8, FTW_PHYS);
	return nr_seen;
}

static int put(int fd, const char *value)
{
	return write(fd, value, strlen(value)) < 0 ? -errno : 0;
}

/* Rounds in which the driver core did without, as for a uevent. Each costs a whole add. */
static bool shrugged_off[512];

/* The device returns to an open event. A @large one leaves out what the small one has shown. */
static void add_with_faults(const char *model, uint64_t config, const char *signal, bool large)
{
	struct sim sim = sim_add_cores(model, 1, 0x1);
	int fd = open_running(config, sim.mask, 0), live = open(sim_file(&sim, "live"), O_WRONLY);
	unsigned int none, whole = nr_files();
	uint64_t expected = 0, start = now_ns();

	put(live, "0");
	none = nr_files();
	nr_refused = 0;
	for_each_fault() {
		int err;

		while (large && nth < ARRAY_SIZE(shrugged_off) && shrugged_off[nth])
			nth++;
		err = WITH_FAULT(put(live, "1"));
		if (!large && nth < ARRAY_SIZE(shrugged_off))
			shrugged_off[nth] = !err;

		/* The platform bus says EINVAL if it cannot allocate a device's name. */
		CHECK(!err || err == -ENOMEM || err == -EINVAL);
		CHECK(nr_files() == (err ? none : whole));
		if (large)
			thin_out(FAMILY_REFUSALS, LARGE_STRIDE);
		else
			thin_out(UNIT_REFUSALS, SMALL_STRIDE);
		if (err)
			continue;

		inject(&sim, 0, 0, signal, 5);
		expected += 5;
		CHECK(count(fd) == expected);
		CHECK(!put(live, "0"));
	}
	CHECK(nr_refused >= FAMILY_REFUSALS);
	printf("# %s: %u adds refused, up to allocation %u, in %u s\n", model, nr_refused, nth,
	       (unsigned int)((now_ns() - start) / MSEC / 1000));
	close(live);
	close(fd);
}

TEST_F_TIMEOUT(alloc, add_of_a_device, 2 * SLOW)
{
	bool shorten = !getenv("ALLOC_ALL");

	spare_kmemleak();
	add_with_faults("vega20", BEATS, "xgmi_beats_tx", false);
	add_with_faults("950", AIC_RAW(77), "aic_e77", shorten);
	add_with_faults("tgl", OA(CLOCKS), "oa_clocks", shorten);
}

/* Each is a new device, which needs a number. */
TEST_F_TIMEOUT(alloc, description_of_a_feed, SLOW)
{
	unsigned int whole, none = nr_files();
	union description desc;
	struct feed feed;

	spare_kmemleak();
	describe_default(&desc);
	feed = feed_add(&desc);
	whole = nr_files();
	close(feed.fd);

	/* A refused description leaves the file fit for another. */
	feed.fd = feed_connect();
	for_each_fault() {
		int err, fd;

		describe_default(&desc);
		err = WITH_FAULT(-send_description(feed.fd, &desc));
		CHECK(!err || err == -ENOMEM);
		CHECK(nr_files() == (err ? none : whole));
		if (err)
			continue;

		feed_take(&feed);
		fd = feed_open_event(&feed, ENERGY, feed.mask, 0);
		feed_push(&feed, AT_ENERGY, 11);
		CHECK(count(fd) == 11);
		close(fd);
		close(feed.fd);
		feed.fd = feed_connect();
	}
	EXPECT_LE(50, nr_refused);
}

static int describe_units(const struct feed *feed, union description *desc)
{
	const struct gpu_pmu_feed_unit units[] = { oa_unit("tglgt2", 0), cores_unit() };

	return -(send_unit(feed, &units[0]) ?: send_unit(feed, &units[1]) ?:
		 send_description(feed->fd, desc));
}

TEST_F_TIMEOUT(alloc, description_of_fed_units, SLOW)
{
	unsigned int none = nr_files();
	union description desc;

	spare_kmemleak();
	for_each_fault() {
		struct feed feed = units_connect();
		int err;

		describe_default(&desc);
		desc.msg.nr_channels = 0;
		err = WITH_FAULT(describe_units(&feed, &desc));
		CHECK(!err || (err == -ENOMEM && nr_files() == none));
		CHECK(err || exists(PMU_DIR "/events/aic_cube_busy"));
		thin_out(NAME_REFUSALS * 2, SMALL_STRIDE);
		close(feed.fd);
	}
	EXPECT_LT(NAME_REFUSALS * 2, nr_refused);
}

TEST_F(alloc, ring_of_a_fed_stream)
{
	static const char reports[3 * 256];
	struct gpu_pmu_feed_unit unit = oa_unit("tglgt2", 0);
	struct gpu_pmu_feed_config config = {};
	struct gpu_pmu_feed_reports arg = {
		.nr_reports = 3, .stride = 256, .reports = (uintptr_t)reports, .until = UINT64_MAX,
	};
	union description desc;
	struct feed feed;
	int lost;

	describe_default(&desc);
	feed = units_add(&desc, &unit, 1);
	lost = feed_open_event(&feed, OA(REPORTS_LOST), feed.mask, 0);
	for_each_fault() {
		int fd = feed_open_event(&feed, OA(REPORT), feed.mask, 0);

		take_config(&feed, &config);
		arg.run = config.run;
		arg.time_ns = now_ns();
		CHECK(!WITH_FAULT(-send_reports(&feed, &arg)));
		disable(fd);
		CHECK(count(fd) == 3);
		close(fd);
		/* This frees the ring. */
		take_config(&feed, &config);
	}
	EXPECT_LE(3, count(lost));
}

TEST_F_TIMEOUT(alloc, provider_with_names_of_its_own, SLOW)
{
	unsigned int none = nr_files();
	int live;

	if (missing_modules())
		SKIP(return, "%s", missing_modules());

	/* Names are kept until the core unloads, so begin with none. */
	spare_kmemleak();
	rmmod("gpu_pmu_sim");
	rmmod("gpu_pmu");
	insmod("gpu_pmu", "");
	insmod("gpu_pmu_test", "manual=1");
	live = open("/sys/module/gpu_pmu_test/parameters/live", O_WRONLY);
	for_each_fault() {
		int err = WITH_FAULT(put(live, "1"));

		CHECK(!err || (err == -ENOMEM && nr_files() == none));
		thin_out(NAME_REFUSALS, SMALL_STRIDE);
		if (err)
			continue;
		CHECK(!refusal(GPU_PMU_CONFIG(GPU_PMU_UNIT_DYNAMIC, 7), 0, 0));
		CHECK(!put(live, "0"));
	}
	EXPECT_LT(NAME_REFUSALS, nr_refused);
}

TEST_HARNESS_MAIN
