// SPDX-License-Identifier: GPL-2.0-only
/*
 * The AI Core units, on simulated registers.
 */
#include <dirent.h>
#include <kselftest_harness.h>
#include <pthread.h>

#include "common.h"

/* Slots 0 and 2: cube cores 0 and 2, and vector cores 0, 1, 4 and 5. */
#define SLOTS		0x5

FIXTURE(aicore) {
	struct sim sim;
};

FIXTURE_VARIANT(aicore) {
	const char *chip;
	unsigned int nr_counters;
	unsigned int cube_busy;
	uint64_t cube_cores;
	uint64_t vector_cores;
	const char *last_write;
};

FIXTURE_VARIANT_ADD(aicore, 910b) {
	"910b", 8, 10, 0x1ffffdf, 0x3fffffffff3ff, "0 0x1000200 0x00000000"
};

FIXTURE_VARIANT_ADD(aicore, 950) {
	"950", 10, 810, 0x3ffff, 0xfffffffff, "0 0x602400 0x00000000"
};

FIXTURE_SETUP(aicore)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->sim = sim_add_cores(variant->chip, 2, SLOTS);
}

FIXTURE_TEARDOWN_PARENT(aicore)
{
	sim_remove_all();
}

static uint64_t unit_number(const struct sim *sim, const char *file)
{
	return read_number(text(CLASS_DIR "/dev%d/tile0/%s", sim->index, file));
}

static int open_core(const struct sim *sim, uint64_t config, int core)
{
	return open_running(config | TILE(0), sim->mask, BIT(core));
}

static void inject_id(const struct sim *sim, int core, unsigned int id, uint64_t amount)
{
	inject(sim, 0, core, text("aic_e%u", id), amount);
}

TEST_F(aicore, describes_itself)
{
	struct sim whole = sim_add(variant->chip, 1);

	EXPECT_STREQ(variant->chip, dev_file(whole.index, "tile0/aiv/chip"));
	EXPECT_EQ(variant->cube_cores, unit_number(&whole, "aic/instance_mask"));
	EXPECT_EQ(variant->vector_cores, unit_number(&whole, "aiv/instance_mask"));
	EXPECT_EQ(variant->nr_counters, unit_number(&whole, "aic/counters_total"));
	EXPECT_EQ(variant->nr_counters, unit_number(&whole, "aiv/counters_free"));
	EXPECT_EQ(1800, unit_number(&whole, "aic/clock_mhz"));
	EXPECT_STREQ("tile0/aiv 0x33\ntile1/aiv 0x33",
		     dev_file(self->sim.index, "instances/aiv_cycles"));
	EXPECT_STREQ("common/device 0x0", dev_file(whole.index, "instances/unavailable"));
	EXPECT_FALSE(exists(text(CLASS_DIR "/dev%d/events/aiv_cube_busy", whole.index)));
}

/* The simulator has its own table of the names, so a wrong id counts nothing. */
TEST_F(aicore, counts_every_named_event)
{
	DIR *dir = opendir(text(CLASS_DIR "/dev%d/events", self->sim.index));
	unsigned int event, unit, nr = 0;
	const struct dirent *entry;

	ASSERT_NE(NULL, dir);
	while ((entry = readdir(dir))) {
		const char *alias;
		int fd;

		if (strncmp(entry->d_name, "ai", 2) != 0)
			continue;
		alias = read_file(text(PMU_DIR "/events/%s", entry->d_name));
		if (sscanf(alias, "event=%x,unit=%x", &event, &unit) != 2)
			die("%s is \"%s\"", entry->d_name, alias);
		fd = open_core(&self->sim, GPU_PMU_CONFIG(unit, event), 0);
		inject(&self->sim, 0, 0, entry->d_name, 1000 + ++nr);
		EXPECT_EQ(1000 + nr, count(fd)) TH_LOG("%s", entry->d_name);
		close(fd);
	}
	closedir(dir);
	EXPECT_EQ(strcmp(variant->chip, "950") ? 34 : 35, nr);
}

TEST_F(aicore, counts_per_core_and_per_die)
{
	int all = open_running(AIV(VECTOR_BUSY), self->sim.mask, 0);
	int die = open_running(AIV(VECTOR_BUSY) | TILE(1), self->sim.mask, 0);
	int core = open_running(AIV(VECTOR_BUSY) | TILE(1), self->sim.mask, BIT(5));
	int cube = open_running(AIC(CYCLES), self->sim.mask, 0);

	inject(&self->sim, 0, 0, "aiv_vector_busy", 1);
	inject(&self->sim, 0, 5, "aiv_vector_busy", 20);
	inject(&self->sim, 1, 4, "aiv_vector_busy", 300);
	inject(&self->sim, 1, 5, "aiv_vector_busy", 4000);
	inject(&self->sim, 1, 5, "aiv_cycles", 50000);
	EXPECT_EQ(4321, count(all));
	EXPECT_EQ(4300, count(die));
	EXPECT_EQ(4000, count(core));
	EXPECT_EQ(0, count(cube));
	EXPECT_EQ(ENODEV, refusal(AIC(CYCLES), self->sim.mask, BIT(1)));
}

TEST_F(aicore, reaches_every_core_of_a_whole_chip)
{
	struct sim whole = sim_add(variant->chip, 1);
	int cube = open_running(AIC_RAW(0x3556), whole.mask, 0);
	int vector = open_running(AIV_RAW(0x3556), whole.mask, 0);
	uint64_t sums[2] = {};

	for (int core = 0; core < GPU_PMU_MAX_INSTANCES; core++) {
		if (variant->cube_cores & BIT(core)) {
			inject(&whole, 0, core, "aic_e13654", 1 + core);
			sums[0] += 1 + core;
		}
		if (variant->vector_cores & BIT(core)) {
			inject(&whole, 0, core, "aiv_e13654", 1000 + core);
			sums[1] += 1000 + core;
		}
	}
	EXPECT_EQ(sums[0], count(cube));
	EXPECT_EQ(sums[1], count(vector));
}

TEST_F(aicore, each_core_has_its_own_pool_and_cycles_take_none)
{
	int leader = open_leader(AIC(CYCLES) | TILE(0), self->sim.mask, 0);
	struct perf_event_attr extra = gpu_attr(AIC_RAW(99) | TILE(0), self->sim.mask, BIT(2));
	unsigned int nr = variant->nr_counters;
	uint64_t values[11];

	for (unsigned int i = 1; i <= nr; i++)
		open_sibling(leader, AIC_RAW(100 + i) | TILE(0), self->sim.mask, 0);
	EXPECT_EQ(-EINVAL, try_open(&extra, leader));

	enable(leader);
	EXPECT_EQ(0, unit_number(&self->sim, "aic/counters_free"));
	EXPECT_EQ(nr, unit_number(&self->sim, "aiv/counters_free"));
	inject(&self->sim, 0, 2, "aic_cycles", 5);
	for (unsigned int i = 1; i <= nr; i++) {
		inject_id(&self->sim, 0, 100 + i, 10 * i);
		inject_id(&self->sim, 2, 100 + i, 1000 * i);
	}
	read_group(leader, values, nr + 1);
	EXPECT_EQ(5, values[0]);
	for (unsigned int i = 1; i <= nr; i++)
		EXPECT_EQ(1010 * i, values[i]);

	disable(leader);
	EXPECT_EQ(nr, unit_number(&self->sim, "aic/counters_free"));
}

TEST_F(aicore, two_readers_both_get_the_full_count)
{
	int named = open_core(&self->sim, AIC(CUBE_BUSY), 0);
	int raw = open_core(&self->sim, AIC_RAW(variant->cube_busy), 0);
	int cycles[] = { open_core(&self->sim, AIC(CYCLES), 0),
			 open_running(AIC(CYCLES), self->sim.mask, 0) };
	int late;

	EXPECT_EQ(variant->nr_counters - 1, unit_number(&self->sim, "aic/counters_free"));
	for (int i = 1; i <= 6; i++) {
		inject(&self->sim, 0, 0, "aic_cube_busy", 100);
		inject(&self->sim, 0, 0, "aic_cycles", 7);
		EXPECT_EQ(100 * i, count(i % 2 ? named : raw));
		EXPECT_EQ(7 * i, count(cycles[i % 2]));
	}

	/* Neither an arrival nor a departure takes anything from the others. */
	inject(&self->sim, 0, 0, "aic_cube_busy", 50);
	late = open_core(&self->sim, AIC(CUBE_BUSY), 0);
	inject(&self->sim, 0, 0, "aic_cube_busy", 5);
	close(raw);
	open_core(&self->sim, AIC(MTE2_BUSY), 0);
	EXPECT_EQ(655, count(named));
	EXPECT_EQ(5, count(late));
	EXPECT_EQ(42, count(cycles[1]));
}

struct reader {
	pthread_t thread;
	int fd;
	bool stop;
};

static void *keep_reading(void *arg)
{
	struct reader *reader = arg;

	while (!__atomic_load_n(&reader->stop, __ATOMIC_RELAXED))
		count(reader->fd);
	return NULL;
}

TEST_F(aicore, readers_that_race_lose_nothing)
{
	struct reader readers[2] = {};

	for (int i = 0; i < 2; i++) {
		readers[i].fd = open_core(&self->sim, AIC(CUBE_BUSY), 0);
		ASSERT_EQ(0, pthread_create(&readers[i].thread, NULL, keep_reading, &readers[i]));
	}
	for (int i = 0; i < 40; i++)
		inject(&self->sim, 0, 0, "aic_cube_busy", 1000003);
	for (int i = 0; i < 2; i++) {
		__atomic_store_n(&readers[i].stop, true, __ATOMIC_RELAXED);
		pthread_join(readers[i].thread, NULL);
		EXPECT_EQ(40 * 1000003, count(readers[i].fd));
	}
}

TEST_F(aicore, is_polled_before_32_bits_wrap)
{
	int fd = open_core(&self->sim, AIC(CUBE_BUSY), 0);

	for (int i = 0; i < 3; i++) {
		uint64_t accesses;

		inject(&self->sim, 0, 0, "aic_cube_busy", 0xc0000000);
		accesses = sim_accesses(&self->sim);
		/* A poll that was under way may still make three. */
		WAIT_UNTIL(sim_accesses(&self->sim) > accesses + 3);
	}
	EXPECT_EQ(3 * 0xc0000000ULL, count(fd));
}

TEST_F(aicore, cycles_carry_between_their_halves)
{
	int fd = open_core(&self->sim, AIV(CYCLES), 1);

	inject(&self->sim, 0, 1, "aiv_cycles", 0x2fffffff0);
	sim_set(&self->sim, "inject_mid_read", "0 1 aiv_cycles 0x100000020");
	count(fd);
	EXPECT_EQ(0x400000010, count(fd));
}

TEST_F(aicore, counts_nothing_from_before_its_start)
{
	int keeper = open_core(&self->sim, AIC(CYCLES), 0);
	int fd = open_core(&self->sim, AIC(CUBE_BUSY), 0);

	/* The hardware counter runs on, as the core is still enabled. */
	close(fd);
	inject(&self->sim, 0, 0, "aic_cube_busy", 999);
	fd = open_core(&self->sim, AIC(MTE2_BUSY), 0);
	inject(&self->sim, 0, 0, "aic_mte2_busy", 3);
	inject(&self->sim, 0, 0, "aic_cycles", 4);
	EXPECT_EQ(3, count(fd));
	EXPECT_EQ(4, count(keeper));
}

TEST_F(aicore, the_last_counter_restores_the_control)
{
	int first = open_core(&self->sim, AIC(CYCLES), 2);
	int second = open_core(&self->sim, AIC(CUBE_BUSY), 2);
	uint64_t accesses;

	close(first);
	inject(&self->sim, 0, 2, "aic_cube_busy", 8);
	EXPECT_EQ(8, count(second));
	close(second);
	EXPECT_STREQ(variant->last_write,
		     strrchr(read_file(sim_file(&self->sim, "writes")), '\n') + 1);

	accesses = sim_accesses(&self->sim);
	usleep(250000);
	EXPECT_EQ(accesses, sim_accesses(&self->sim));
}

TEST_F(aicore, event_0_is_real_only_on_the_950)
{
	int fds[10], zero, gap;

	if (strcmp(variant->chip, "950") != 0) {
		EXPECT_EQ(EINVAL, refusal(AIC_RAW(0), self->sim.mask, 0));
		return;
	}

	/* Alone, it would be first. */
	gap = open_running(UNAVAILABLE, self->sim.mask, 0);
	zero = open_core(&self->sim, AIC_RAW(0), 0);
	inject_id(&self->sim, 0, 0, 11);
	EXPECT_EQ(11, count(zero));
	close(zero);

	/* Whichever counter is the only free one, it gets in, and costs the others nothing. */
	for (int i = 0; i < 10; i++)
		fds[i] = open_core(&self->sim, AIC_RAW(100 + i), 0);
	for (int hole = 0; hole < 10; hole++) {
		uint64_t before[10];

		for (int i = 0; i < 10; i++)
			before[i] = count(fds[i]);
		close(fds[hole]);
		for (int i = 0; i < 10; i++)
			inject_id(&self->sim, 0, 100 + i, 1 + i);
		zero = open_core(&self->sim, AIC_RAW(0), 0);
		inject_id(&self->sim, 0, 0, 500 + hole);
		for (int i = 0; i < 10; i++) {
			inject_id(&self->sim, 0, 100 + i, 100);
			if (i != hole)
				EXPECT_EQ(101 + i, count(fds[i]) - before[i]);
		}
		EXPECT_EQ(500 + hole, count(zero));
		close(zero);
		fds[hole] = open_core(&self->sim, AIC_RAW(100 + hole), 0);
	}
	EXPECT_EQ(0, count(gap));
}

static unsigned int lowest_id(const char *chip)
{
	return strcmp(chip, "950") != 0;
}

TEST_F(aicore, a_silent_reset_is_a_gap_for_every_counter)
{
	int fds[] = { open_core(&self->sim, AIC(CUBE_BUSY), 0),
		      open_core(&self->sim, AIC_RAW(lowest_id(variant->chip)), 0),
		      open_core(&self->sim, AIC(CYCLES), 0) };
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0);

	for (int round = 1; round <= 3; round++) {
		uint64_t lost = count(gap);

		/* The first to be checked turns the core on again, under the others. */
		sim_set(&self->sim, "reset", "1");
		EXPECT_LT(lost, count(gap));
		inject(&self->sim, 0, 0, "aic_cube_busy", 1);
		inject_id(&self->sim, 0, lowest_id(variant->chip), 2);
		inject(&self->sim, 0, 0, "aic_cycles", 3);
		for (int i = 0; i < 3; i++)
			EXPECT_EQ(round * (i + 1), count(fds[i]));
		EXPECT_FALSE(rising(gap));
	}
}

TEST_F(aicore, a_silent_reset_just_before_the_stop_is_a_gap)
{
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0);
	int fd = open_core(&self->sim, AIC(CUBE_BUSY), 0);

	ASSERT_EQ(0, count(gap));
	sim_set(&self->sim, "reset", "1");
	disable(fd);
	EXPECT_LT(0, count(gap));
}

TEST_F(aicore, a_silent_reset_shows_in_the_same_group_read)
{
	int leader = open_leader(AIC(CUBE_BUSY), self->sim.mask, BIT(0));
	uint64_t values[2];

	open_sibling(leader, UNAVAILABLE, self->sim.mask, 0);
	enable(leader);
	read_group(leader, values, 2);
	ASSERT_EQ(0, values[1]);
	sim_set(&self->sim, "reset", "1");
	read_group(leader, values, 2);
	EXPECT_LT(0, values[1]);
}

TEST_F(aicore, a_reset_during_a_start_is_noticed)
{
	const uint64_t configs[] = { AIC(CYCLES), AIC_RAW(lowest_id(variant->chip)) };
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0);

	for (int i = 0; i < 20; i++) {
		int fd;

		sim_set(&self->sim, "reset_at", text("%d", 1 + i / 2));
		fd = open_core(&self->sim, configs[i % 2], 0);
		sim_set(&self->sim, "reset_at", "0");
		WAIT_UNTIL(reading(fd).running);
		count(gap);
		inject(&self->sim, 0, 0, "aic_cycles", 9);
		inject_id(&self->sim, 0, lowest_id(variant->chip), 9);
		EXPECT_EQ(9, count(fd)) TH_LOG("a reset at write %d", 1 + i / 2);
		close(fd);
	}
}

TEST_F(aicore, a_dead_bus_or_a_stuck_counter_adds_nothing)
{
	int fd = open_core(&self->sim, AIC(CUBE_BUSY), 0);
	int cycles = open_core(&self->sim, AIC(CYCLES), 0);
	int gap = open_running(UNAVAILABLE, self->sim.mask, 0);
	uint64_t lost;

	inject(&self->sim, 0, 0, "aic_cube_busy", 10);
	sim_set(&self->sim, "all_ones", "1");
	EXPECT_GE(10, count(fd));
	EXPECT_EQ(0, count(cycles));
	EXPECT_TRUE(rising(gap));
	sim_set(&self->sim, "all_ones", "0");
	EXPECT_EQ(10, count(fd));

	count(gap);
	lost = count(gap);
	sim_set(&self->sim, "stick", "1");
	inject(&self->sim, 0, 0, "aic_cube_busy", 0x100000005);
	EXPECT_EQ(10, count(fd));
	EXPECT_LT(lost, count(gap));
}

TEST_F(aicore, a_core_that_does_not_arm_does_not_run)
{
	int fd;

	sim_set(&self->sim, "fail_arm", "2");
	fd = open_running(AIC(CUBE_BUSY), self->sim.mask, 0);
	inject(&self->sim, 0, 0, "aic_cube_busy", 10);
	EXPECT_EQ(0, reading(fd).running);

	sim_set(&self->sim, "fail_arm", "0");
	WAIT_UNTIL(reading(fd).running);
	inject(&self->sim, 1, 2, "aic_cube_busy", 6);
	EXPECT_EQ(6, count(fd));
}

TEST_F(aicore, refuses_what_the_chip_lacks)
{
	struct sim other = sim_add_cores(strcmp(variant->chip, "950") ? "950" : "910b", 1, 1);
	struct sim bad = sim_make();

	EXPECT_EQ(EINVAL, refusal(AIC_RAW(10), self->sim.mask | other.mask, 0));
	EXPECT_EQ(0, refusal(AIC(CUBE_BUSY), self->sim.mask | other.mask, 0));
	EXPECT_EQ(EINVAL, refusal(AIV(CUBE_BUSY), self->sim.mask, 0));
	EXPECT_EQ(-ERANGE, try_write(sim_file(&self->sim, "inject"), "0 1 aic_cycles 1"));
	EXPECT_EQ(-EINVAL, try_write(sim_file(&self->sim, "inject"), "0 0 aic_e65536 1"));
	EXPECT_EQ(-EBUSY, try_write(sim_file(&self->sim, "cores"), "1"));

	sim_set(&bad, "units", variant->chip);
	sim_set(&bad, "cores", "0x2000000");
	EXPECT_EQ(-ERANGE, try_write(sim_file(&bad, "live"), "1"));
}

TEST_HARNESS_MAIN
