// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simulator's configfs interface: a bad value gets an errno and changes nothing.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "common.h"

struct bad_value {
	const char *file;
	const char *value;
	int err;
};

FIXTURE(configfs) {
	struct sim sim;
};

FIXTURE_SETUP(configfs)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->sim = sim_add("vega20", 2);
}

FIXTURE_TEARDOWN_PARENT(configfs)
{
	sim_remove_all();
}

static void expect_refused(struct __test_metadata *_metadata, const struct sim *sim,
			   const struct bad_value *bad, size_t nr)
{
	for (; nr--; bad++) {
		EXPECT_EQ(-bad->err, try_write(sim_file(sim, bad->file), bad->value))
			TH_LOG("\"%s\" to %s", bad->value, bad->file);
	}
}

TEST_F(configfs, bad_settings)
{
	static const struct bad_value bad[] = {
		{ "units", "\n", EINVAL },
		{ "units", "vega", EINVAL },
		{ "units", "arcturus nonsense", EINVAL },
		{ "units", "arcturus vega20", EINVAL },
		{ "units", "vega20 tgl dg2", EINVAL },
		{ "tail_ahead", "9", ERANGE },
		{ "tiles", "0", ERANGE },
		{ "tiles", "17", ERANGE },
		{ "tiles", "4294967297", ERANGE },
		{ "tiles", "-1", EINVAL },
		{ "tiles", "1 1", EINVAL },
		{ "tiles", "one", EINVAL },
		{ "live", "2", EINVAL },
		{ "fail_arm", "65536", ERANGE },
		{ "all_ones", "yes", EINVAL },
		{ "wrap_in", "281474976710656", ERANGE },
		{ "inject", "0 0 xgmi_beats_tx 1", ENODEV },
		{ "state", "suspended", ENODEV },
		{ "reset", "1", ENODEV },
	};
	static const char * const unchanged[][2] = {
		{ "units", "vega20" }, { "tiles", "2" }, { "live", "0" }, { "fail_arm", "0" },
		{ "all_ones", "0" }, { "wrap_in", "0" },
	};

	sim_set(&self->sim, "live", "0");
	expect_refused(_metadata, &self->sim, bad, ARRAY_SIZE(bad));
	for (size_t i = 0; i < ARRAY_SIZE(unchanged); i++)
		EXPECT_STREQ(unchanged[i][1], read_file(sim_file(&self->sim, unchanged[i][0])));
}

TEST_F(configfs, bad_values_while_live)
{
	static const struct bad_value bad[] = {
		{ "units", "arcturus", EBUSY },
		{ "tiles", "1", EBUSY },
		{ "inject", "0 0 xgmi_beats_tx", EINVAL },
		{ "inject", "0 0 xgmi_beats_tx 1 1", EINVAL },
		{ "inject", "0 0 xgmi_beats_tx -1", EINVAL },
		{ "inject", "0 0 xgmi_beats_tx 1e3", EINVAL },
		{ "inject", "0 0 xgmi_beats_tx 281474976710656", ERANGE },
		{ "inject", "0 0 xgmi_beats_tx 99999999999999999999", ERANGE },
		{ "inject", "0 0 energy 1", EINVAL },
		{ "inject", "2 0 xgmi_beats_tx 1", ERANGE },
		{ "inject", "0 2 xgmi_beats_tx 1", ERANGE },
		{ "inject", "4294967296 0 xgmi_beats_tx 1", ERANGE },
		{ "rate", "0 0 xgmi_beats_tx 1000000 a second", EINVAL },
		{ "state", "asleep", EINVAL },
		{ "reset", "0", EINVAL },
	};
	int fd = open_running(BEATS, 0, 0);
	int gap = open_running(UNAVAILABLE, 0, 0);

	expect_refused(_metadata, &self->sim, bad, ARRAY_SIZE(bad));
	EXPECT_STREQ("vega20", read_file(sim_file(&self->sim, "units")));
	EXPECT_STREQ("2", read_file(sim_file(&self->sim, "tiles")));
	EXPECT_EQ(0, count(fd));
	EXPECT_EQ(0, count(gap));
}

TEST_F(configfs, spacing_and_number_forms)
{
	int fd = open_running(BEATS, 0, 0);

	sim_set(&self->sim, "inject", "  1\t1  xgmi_beats_tx   010\r\n");
	sim_set(&self->sim, "inject", "0 0 xgmi_beats_tx 0x100");
	EXPECT_EQ(10 + 256, count(fd));
}

TEST_F(configfs, live_needs_units)
{
	struct sim sim = sim_make();

	EXPECT_EQ(-EINVAL, try_write(sim_file(&sim, "live"), "1"));
	EXPECT_STREQ("0", read_file(sim_file(&sim, "live")));
	EXPECT_EQ(0, rmdir(sim.dir));
}

TEST_F(configfs, name_too_long_for_a_bus_id)
{
	struct sim sim = {};

	snprintf(sim.dir, sizeof(sim.dir), SIM_DIR "/selftest-%051d", 0);
	ASSERT_EQ(0, mkdir(sim.dir, 0755));
	sim_set(&sim, "units", "vega20");
	EXPECT_EQ(-ENAMETOOLONG, try_write(sim_file(&sim, "live"), "1"));
}

TEST_F(configfs, live_device_cannot_be_removed)
{
	sim_set(&self->sim, "live", "1");
	EXPECT_EQ(EBUSY, rmdir(self->sim.dir) ? errno : 0);

	sim_set(&self->sim, "live", "0");
	sim_set(&self->sim, "live", "0");
	EXPECT_EQ(0, rmdir(self->sim.dir));
}

TEST_F(configfs, sixteen_tiles)
{
	struct sim sim = sim_add("vega20", GPU_PMU_MAX_TILES);
	int fd = open_running(BEATS | TILE(15), sim.mask, 0);

	inject_beats(&sim, 14, 0, 100);
	inject_beats(&sim, 15, 1, 3);
	EXPECT_EQ(3, count(fd));
	EXPECT_EQ(0x00400287, sim_register(&sim, 15, 0x1d880));
}

TEST_F(configfs, rate_is_per_second)
{
	int fd = open_running(BEATS, 0, 0);
	uint64_t outer = now_ns(), inner;

	/* One a nanosecond, on the clock that we read too. */
	sim_set(&self->sim, "rate", "0 0 xgmi_beats_tx 1000000000");
	inner = now_ns();
	usleep(1100000);
	inner = now_ns() - inner;
	sim_set(&self->sim, "rate", "0 0 xgmi_beats_tx 0");
	outer = now_ns() - outer;

	EXPECT_GE(count(fd), inner);
	EXPECT_LE(count(fd), outer);
	EXPECT_FALSE(rising(fd));
}

TEST_HARNESS_MAIN
