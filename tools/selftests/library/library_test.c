// SPDX-License-Identifier: GPL-2.0-only
/*
 * libgpupmu: enumeration, parsing, streams, and what each failure says.
 */
#include "library.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "insmod.h"

/* That of A19. */
#define MARKER_WORD	23

FIXTURE(library) {
	struct gpupmu *ctx;
	struct gpupmu_session *session;
	char paranoid[16];
};

FIXTURE_SETUP(library)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	snprintf(self->paranoid, sizeof(self->paranoid), "%s", read_file(PARANOID));
	self->ctx = gpupmu_new();
	self->session = gpupmu_session_create(self->ctx);
}

FIXTURE_TEARDOWN_PARENT(library)
{
	write_file(PARANOID, self->paranoid);
	oa_remove_all();
}

#define ADD(event, flags)	gpupmu_session_add(self->session, event, flags)

TEST_F(library, describes_a_fed_gpu)
{
	const struct gpupmu_event *energy, *beats;
	const struct gpupmu_gpu *gpu;
	union description desc;
	struct feed feed;
	uint64_t value;

	describe_default(&desc);
	feed = feed_add(&desc);
	ASSERT_EQ(1, gpupmu_scan(self->ctx));
	gpu = gpupmu_gpu_at(self->ctx, 0);
	EXPECT_EQ(NULL, gpupmu_gpu_at(self->ctx, 1));

	EXPECT_EQ(feed.index, gpupmu_gpu_index(gpu));
	EXPECT_STREQ("Synthetic GPU", gpupmu_gpu_name(gpu));
	EXPECT_STREQ(desc.msg.bus_id, gpupmu_gpu_bus_id(gpu));
	EXPECT_STREQ("1234", gpupmu_gpu_uuid(gpu));
	EXPECT_STREQ("selftest", gpupmu_gpu_source(gpu));
	EXPECT_TRUE(gpupmu_gpu_simulated(gpu));
	EXPECT_EQ(2, gpupmu_gpu_tiles(gpu));
	EXPECT_EQ(GPU_PMU_MAX_INTERVAL_MS, gpupmu_gpu_interval_ms(gpu));
	EXPECT_EQ(7, gpupmu_gpu_refresh_ms(gpu));

	EXPECT_EQ(1, gpupmu_unit_tile(gpupmu_unit_at(gpu, 1)));
	EXPECT_STREQ("device", gpupmu_unit_name(gpupmu_unit_at(gpu, 2)));
	EXPECT_EQ(GPUPMU_TILE_COMMON, gpupmu_unit_tile(gpupmu_unit_at(gpu, 2)));
	EXPECT_EQ(NULL, gpupmu_unit_at(gpu, 3));
	EXPECT_STREQ("", gpupmu_unit_chip(gpupmu_unit_at(gpu, 0)));
	EXPECT_FALSE(gpupmu_unit_property(gpupmu_unit_at(gpu, 0), "counters_free", &value));

	EXPECT_STREQ("unavailable", gpupmu_event_name(gpupmu_event_at(gpu, 0)));
	energy = gpupmu_event_at(gpu, 1);
	beats = gpupmu_event_at(gpu, 2);
	EXPECT_EQ(NULL, gpupmu_event_at(gpu, 3));
	EXPECT_EQ(energy, gpupmu_event_find(gpu, "Energy"));
	EXPECT_EQ(NULL, gpupmu_event_find(gpu, "busy"));

	EXPECT_EQ(ENERGY, gpupmu_event_config(energy));
	EXPECT_STREQ("Energy used by the GPU alone", gpupmu_event_description(energy));
	EXPECT_STREQ("Joules", gpupmu_event_measure(energy));
	EXPECT_TRUE(gpupmu_event_scale(energy) == 0.000001 && gpupmu_event_scale(beats) == 1);
	EXPECT_TRUE(gpupmu_event_sampled(energy) && !gpupmu_event_sampled(beats));
	EXPECT_TRUE(gpupmu_event_on_tile(energy, GPUPMU_TILE_COMMON, &value) && !value);
	EXPECT_TRUE(gpupmu_event_on_tile(beats, 1, &value) && value == 0x5);
	EXPECT_FALSE(gpupmu_event_on_tile(energy, 0, &value));
	EXPECT_FALSE(gpupmu_event_on_tile(energy, GPU_PMU_MAX_TILES, &value));
	EXPECT_FALSE(gpupmu_event_on_tile(beats, 2, &value));
}

TEST_F(library, a_property_is_read_now)
{
	const struct gpupmu_unit *unit;
	uint64_t value;

	sim_add("vega20", 1);
	MUST(ADD("xgmi_beats_tx", 0));
	unit = gpupmu_unit_at(gpupmu_gpu_at(self->ctx, 0), 0);
	EXPECT_STREQ("vega20", gpupmu_unit_chip(unit));
	EXPECT_EQ(0x3, gpupmu_unit_instances(unit));
	EXPECT_TRUE(gpupmu_unit_property(unit, "counters_free", &value) && value == 4);
	MUST(gpupmu_session_start(self->session));
	EXPECT_TRUE(gpupmu_unit_property(unit, "counters_free", &value) && value == 2);
}

TEST_F(library, describes_a_providers_own_event)
{
	const struct gpupmu_event *event;
	const struct gpupmu_gpu *gpu;
	int err;

	if (missing_modules())
		SKIP(return, "%s", missing_modules());

	insmod("gpu_pmu_test", "");
	err = gpupmu_gpu_find(self->ctx, "selftest:provider", &gpu);
	rmmod("gpu_pmu_test");
	MUST(err);

	event = gpupmu_event_at(gpu, 2);
	EXPECT_STREQ("test_widgets", gpupmu_event_name(event));
	EXPECT_STREQ("", gpupmu_event_description(event));
	EXPECT_STREQ("dozens", gpupmu_event_measure(event));
	EXPECT_TRUE(gpupmu_event_scale(event) == 0.5);
	EXPECT_EQ(7, gpupmu_event_config(event) & GPU_PMU_CONFIG_EVENT);
}

TEST_F(library, finds_a_gpu_by_any_key)
{
	const struct gpupmu_gpu *gpu;
	union description desc;
	struct feed feed;

	for (int i = 0; i < 3; i++) {
		describe_default(&desc);
		snprintf(desc.msg.bus_id, sizeof(desc.msg.bus_id), "beef:0%d:00.0", i);
		snprintf(desc.msg.uuid, sizeof(desc.msg.uuid), i == 2 ? "GPU-abc" : "twin");
		feed = feed_add(&desc);
	}

	const char *const keys[] = {
		text("%d", feed.index), text("DEV%d", feed.index), "BEEF:02:00.0", "gpu-ABC"
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		MUST(gpupmu_gpu_find(self->ctx, keys[i], &gpu));
		EXPECT_EQ(feed.index, gpupmu_gpu_index(gpu));
	}
	EXPECT_REFUSAL(ENODEV, "did you mean \"GPU-abc\"",
		       gpupmu_gpu_find(self->ctx, "GPU-abd", &gpu));
	EXPECT_REFUSAL(ENODEV, "no GPU \"64\"", gpupmu_gpu_find(self->ctx, "64", &gpu));
	EXPECT_REFUSAL(ENODEV, "no GPU \"\"", gpupmu_gpu_find(self->ctx, "", &gpu));
	EXPECT_REFUSAL(EINVAL, "2 GPUs are", gpupmu_gpu_find(self->ctx, "twin", &gpu));
}

TEST_F(library, parses_what_perf_does)
{
	struct sim sim = sim_add("vega20 tgl", 2);
	const struct {
		const char *text;
		struct gpupmu_selector selector;
	} cases[] = {
		{ "xgmi_beats_tx", { BEATS, 0, 0 } },
		{ " GPU/ Xgmi_Beats_TX , Link1,link1,,xgmi_beats_tx /\n", { BEATS, 0, 2 } },
		{ text("tile1,dev%d,event=xgmi_nops_tx", sim.index),
		  { XGMI(NOPS_TX) | TILE(1), sim.mask, 0 } },
		{ "xgmi_beats_tx,link_mask=1,link_mask=0x2", { BEATS, 0, 3 } },
		{ "unit=XGMI,event=0x207,raw,unit=2", { XGMI_RAW(0x207), 0, 0 } },
		{ "config=0x20000,config2=1", { BEATS, 0, 1 } },
		{ "oa_report,report_ns=1000000,set=3", { OA(REPORT) | SET(3), 0, 1000000 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct gpupmu_selector selector;

		MUST(gpupmu_parse(self->ctx, cases[i].text, &selector));
		EXPECT_EQ(0, memcmp(&cases[i].selector, &selector, sizeof(selector)))
			TH_LOG("%s", cases[i].text);
	}
}

TEST_F(library, explains_a_bad_event)
{
	struct sim sim = sim_add("arcturus tgl", 2);
	char long_name[5000] = {};
	const struct {
		const char *text;
		int err;
		const char *part;
	} cases[] = {
		{ "xgmi_baets_tx", EINVAL, "did you mean \"xgmi_beats_tx\"?" },
		{ "enrgy", EINVAL, "did you mean \"energy\"?" },
		{ "beats", EINVAL, "did you mean \"xgmi_beats_tx\"?" },
		{ "oa_clocks,tiel1", EINVAL, "did you mean \"tile1\"?" },
		{ "unit=xgni,event=0", EINVAL, "unknown unit \"xgni\"; did you mean \"xgmi\"?" },
		{ "zzz\033", EINVAL, "\"zzz?\"; see \"gpupmu list\"" },
		{ "../type", EINVAL, "unknown event or term" },
		{ memset(long_name, 'a', sizeof(long_name) - 1), EINVAL, "unknown event or term" },
		{ "", EINVAL, "no event is named" },
		{ "tile0", EINVAL, "no event is named" },
		{ "gpu/oa_clocks", EINVAL, "second slash" },
		{ "gpu/oa_clocks/D", EINVAL, "no modifier" },
		{ "oa_clocks,oa_busy_cycles", EINVAL, "oa_busy_cycles contradicts" },
		{ "oa_clocks,set=1,set=2", EINVAL, "set contradicts" },
		{ "xgmi_beats_tx,raw", EINVAL, "not with a name" },
		{ "oa_clocks,set=65536", EINVAL, "set takes a number up to 0xffff" },
		{ "oa_clocks,dev_mask=-1", EINVAL, "not \"-1\"" },
		{ "oa_b0", EINVAL, "needs a metric set" },
		{ "oa_b0,set=999", EINVAL, "set 999, which is not loaded" },
		{ "unit=xgmi,event=0xffff,raw,link0", EINVAL, "not an id of this chip" },
		{ "config=0x8020000,link0", EINVAL, "the kernel refuses" },
		{ "energy", ENODEV, "no GPU here has energy" },
		{ "unit=aic,event=1,raw", ENODEV, "no GPU here has unit=aic,event=0x1,raw" },
		{ text("busy,dev%d", sim.index), ENODEV, "no selected GPU has busy" },
		{ text("oa_clocks,dev%d", sim.index ^ 1), ENODEV, "there is no dev" },
		{ "xgmi_beats_tx,link6", ENODEV, "no link or core 6" },
		{ "oa_clocks,tile2", ENODEV, "no count for tile 2" },
		{ "xgmi_beats_tx", ENOSPC, "select fewer links" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_REFUSAL(cases[i].err, cases[i].part, ADD(cases[i].text, 0));
	EXPECT_REFUSAL(EINVAL, "newer libgpupmu", ADD("oa_clocks", 0x80));

	EXPECT_EQ(0, ADD("xgmi_beats_tx,link_mask=0xf", 0));
	EXPECT_REFUSAL(ENOSPC, "split it", ADD("xgmi_beats_tx,link4", GPUPMU_ADD_GROUPED));
	EXPECT_REFUSAL(EINVAL, "needs a metric set", ADD("oa_b0", GPUPMU_ADD_GROUPED));
	EXPECT_REFUSAL(EINVAL, "pin its first",
		       ADD("oa_clocks", GPUPMU_ADD_GROUPED | GPUPMU_ADD_PINNED));
	EXPECT_EQ(1, ADD("oa_clocks", GPUPMU_ADD_GROUPED));

	sim_set(&sim, "live", "0");
	EXPECT_REFUSAL(ENODEV, "has oa_clocks now", ADD("oa_clocks", 0));
}

static void make_file(const char *path, const char *value)
{
	make_parents(path);
	write_file(path, value);
}

TEST_F(library, explains_a_missing_module)
{
	const char *efi =
		"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";
	const char *enforce = "/sys/module/module/parameters/sig_enforce";
	const char *lockdown = "/sys/kernel/security/lockdown";

	/* An empty /sys and /dev, for this process alone. */
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("none", "/sys", "tmpfs", 0, NULL));
	ASSERT_EQ(0, mount("none", "/dev", "tmpfs", 0, NULL));
	EXPECT_REFUSAL(ENOENT, "not loaded: try \"modprobe gpu_pmu\"", ADD("busy", 0));
	EXPECT_REFUSAL(ENOENT, "not loaded", gpupmu_mark(self->ctx, 0, 0, 1));
	MUST(gpupmu_query_begin(self->session));
	MUST(gpupmu_query_end(self->session));

	make_file(efi, "\6\1\1\1");
	ASSERT_EQ(0, truncate(efi, 5));
	make_file(enforce, "N\n");
	make_file(lockdown, "[none] integrity confidentiality\n");
	EXPECT_REFUSAL(ENOENT, "not loaded: try", gpupmu_scan(self->ctx));

	make_file(enforce, "Y\n");
	EXPECT_REFUSAL(ENOENT, "sig_enforce is on", gpupmu_scan(self->ctx));
	make_file(lockdown, "none [integrity] confidentiality\n");
	EXPECT_REFUSAL(ENOENT, "locked down", gpupmu_scan(self->ctx));
	make_file(efi, "\6\1\1\1\1");
	EXPECT_REFUSAL(ENOENT, "Secure Boot is on", gpupmu_scan(self->ctx));
	EXPECT_REFUSAL(ENOENT, "mokutil", gpupmu_scan(self->ctx));
}

TEST_F(library, explains_a_missing_daemon)
{
	EXPECT_REFUSAL(ENODEV, "daemon is not running", gpupmu_scan(self->ctx));
	EXPECT_REFUSAL(ENODEV, "gpupmu feed", ADD("xgmi_beats_tx", 0));
	sim_add("vega20", 1);
	EXPECT_EQ(0, ADD("xgmi_beats_tx", 0));
}

TEST_F(library, explains_permission)
{
	sim_add("vega20", 1);
	write_file(PARANOID, "2");
	become_nobody();
	EXPECT_REFUSAL(EACCES, "paranoid is 2 here; run as root or with CAP_PERFMON",
		       ADD("xgmi_beats_tx", 0));
	EXPECT_REFUSAL(EPERM, "CAP_PERFMON", gpupmu_mark(self->ctx, 0, 0, 1));

	ASSERT_EQ(0, seteuid(0));
	write_file(PARANOID, "3");
	become_nobody();
	EXPECT_REFUSAL(EACCES, "paranoid is 3 here; run as root or with CAP_SYS_ADMIN",
		       ADD("xgmi_beats_tx", 0));

	ASSERT_EQ(0, seteuid(0));
	write_file(PARANOID, "0");
	become_nobody();
	EXPECT_EQ(0, ADD("xgmi_beats_tx", 0));
	ASSERT_EQ(0, seteuid(0));
}

/* Allows so many more files, and returns the first free descriptor. */
static int allow_files(int nr)
{
	int next = dup(STDOUT_FILENO);
	struct rlimit limit;

	close(next);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = next + nr;
	if (setrlimit(RLIMIT_NOFILE, &limit))
		die("limiting files: %m");
	return next;
}

TEST_F(library, runs_out_of_files_cleanly)
{
	int next;

	sim_add("vega20", 1);
	sim_add("vega20", 1);
	next = allow_files(1);
	EXPECT_REFUSAL(EMFILE, "ulimit -n", gpupmu_scan(self->ctx));

	/* The counter and one GPU's gap open, but not the other's. */
	allow_files(2);
	EXPECT_REFUSAL(EMFILE, "ulimit -n", ADD("xgmi_beats_tx", 0));
	EXPECT_EQ(next, allow_files(3));
	EXPECT_EQ(0, ADD("xgmi_beats_tx", 0));
	gpupmu_session_destroy(self->session);
	gpupmu_free(self->ctx);
	EXPECT_EQ(next, allow_files(100));

	gpupmu_session_destroy(NULL);
	gpupmu_stream_close(NULL);
	gpupmu_free(NULL);
}

TEST_F(library, streams_and_marks)
{
	struct sim sim = oa_add("tgl");
	const struct gpu_pmu_batch *header;
	struct gpupmu_stream *stream, *second;
	uint64_t count, nr = 0, marks = 0;
	struct pollfd ready;
	const void *reports;

	/* At 19.2 MHz, that is a report every 2^14 ticks. */
	MUST(gpupmu_stream_open(self->ctx, sim.index, 1, 0, MSEC, &stream));
	EXPECT_REFUSAL(EBUSY, text("dev%d tile1 is busy", sim.index),
		       gpupmu_stream_open(self->ctx, sim.index, 1, 0, MSEC, &second));
	EXPECT_REFUSAL(ENODEV, "tile 2",
		       gpupmu_stream_open(self->ctx, sim.index, 2, 0, 1, &second));
	EXPECT_REFUSAL(EINVAL, "period",
		       gpupmu_stream_open(self->ctx, sim.index, 0, 0, 0, &second));
	EXPECT_REFUSAL(EINVAL, "below 64", gpupmu_stream_open(self->ctx, 64, 0, 0, 1, &second));
	EXPECT_EQ(0, gpupmu_mark(self->ctx, 0, 0, 1));

	MUST(gpupmu_stream_start(stream));
	inject(&sim, 1, 0, "oa_timestamp", 300 << 14);
	ready = (struct pollfd) { .fd = gpupmu_stream_fd(stream), .events = POLLIN };
	EXPECT_EQ(1, poll(&ready, 1, 15000));
	EXPECT_EQ(0, gpupmu_mark(self->ctx, sim.mask, BIT(0), 1));
	EXPECT_EQ(1, gpupmu_mark(self->ctx, sim.mask, BIT(1), 0xc0ffee));
	MUST(gpupmu_stream_stop(stream));

	while (MUST(gpupmu_stream_next(stream, &header, &reports))) {
		EXPECT_EQ(1 << 14, header->period);
		for (uint32_t i = 0; i < header->nr_reports; i++, nr++)
			marks += ((const uint32_t *)reports)[i * 64 + MARKER_WORD] == 0xc0ffee;
	}
	MUST(gpupmu_stream_count(stream, &count));
	EXPECT_EQ(301, count);
	EXPECT_EQ(301, nr);
	EXPECT_EQ(1, marks);

	gpupmu_stream_close(stream);
	MUST(ADD(text("oa_b0,set=%d", set_add("tgl", 1)), 0));
	EXPECT_REFUSAL(EBUSY, "an OA unit is busy",
		       ADD(text("oa_b0,set=%d", set_add("tgl", 2)), 0));
}

TEST_HARNESS_MAIN
