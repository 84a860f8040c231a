// SPDX-License-Identifier: GPL-2.0-only
/*
 * The daemon's accumulator, by itself. The random cases are seeded.
 */
#include <kselftest_harness.h>

#include "common.h"
#include "hw/accumulator.h"

#define SECOND (1000 * MSEC)

struct run {
	struct scale scale;
	struct accumulator acc;
	uint64_t now;
	uint64_t total;
	unsigned int gaps;
};

/* Returns the amount, or -1 for a gap. */
static int64_t step_at(struct run *run, uint64_t elapsed, uint64_t value, uint64_t base)
{
	uint64_t amount;
	bool known;

	run->now += elapsed;
	known = accumulator_step(&run->acc, &run->scale, (struct raw_reading){ value, base },
				 run->now, &amount);
	run->total += amount;
	run->gaps += !known;
	return known ? (int64_t)amount : -1;
}

static int64_t step(struct run *run, uint64_t elapsed, uint64_t value)
{
	return step_at(run, elapsed, value, 0);
}

static uint64_t random64(unsigned int *seed)
{
	return (uint64_t)rand_r(seed) << 42 ^ (uint64_t)rand_r(seed) << 21 ^ rand_r(seed);
}

TEST(fall_is_a_wrap_only_where_it_could_be)
{
	struct run narrow = { .scale = { READING_TOTAL, 1, 1, 32, 1000 } };
	struct run wide = { .scale = { READING_TOTAL, 1, 1, 0, 1000 } };

	step(&narrow, 0, BIT(32) - 10);
	EXPECT_EQ(25, step(&narrow, MSEC, 15));
	EXPECT_EQ(-1, step(&narrow, MSEC, 3));
	EXPECT_EQ(2, step(&narrow, MSEC, 5));

	step(&wide, 0, UINT64_MAX - 10);
	EXPECT_EQ(-1, step(&wide, MSEC, 15));
}

TEST(rise_beyond_the_hardware_is_a_gap)
{
	struct run run = { .scale = { READING_TOTAL, 1, 1, 0, 1000 } };

	step(&run, 0, 5);
	EXPECT_EQ(-1, step(&run, MSEC, BIT(40)));
	EXPECT_EQ(-1, step(&run, MSEC, 7));
	EXPECT_EQ(2, step(&run, MSEC, 9));
}

TEST(poll_too_late_for_a_fast_wrap_is_a_gap_but_keeps_what_it_saw)
{
	struct run run = { .scale = { READING_TOTAL, 1, 1, 32, 64000000000 } };

	step(&run, 0, 4000000000);
	EXPECT_EQ(BIT(32) - 3000000000, step(&run, 60 * MSEC, 1000000000));
	EXPECT_EQ(-1, step(&run, 70 * MSEC, 1000000500));
	EXPECT_EQ(507, step(&run, 10 * MSEC, 1000000507));
}

TEST(gauge_is_integrated)
{
	struct run run = { .scale = { READING_GAUGE, 1000000, 1, 0, 2000 } };

	EXPECT_EQ(0, step(&run, SECOND, 999));
	EXPECT_EQ(3000000, step(&run, 10 * MSEC, 300));
	EXPECT_EQ(-1, step(&run, 10 * MSEC, 65535));
	run.acc.interrupted = true;
	EXPECT_EQ(-1, step(&run, 10 * MSEC, 300));
	EXPECT_EQ(-1, step(&run, 100 * SECOND, 300));

	/* A third of a microjoule at a time. */
	run.total = 0;
	for (int i = 0; i < 3000; i++)
		step(&run, 1, 333);
	EXPECT_EQ(999, run.total);
}

TEST(share_is_of_the_time_since_the_last_refresh)
{
	struct run run = { .scale = { READING_SHARE, 1, 1, 32, 10000 } };

	step_at(&run, 0, 50, BIT(32) - 60);
	EXPECT_EQ(0, step_at(&run, 50 * MSEC, 50, BIT(32) - 60));
	EXPECT_EQ(25 * MSEC, step_at(&run, 50 * MSEC, 75, 40));
	EXPECT_EQ(10 * MSEC, step_at(&run, 10 * MSEC, 86, 50));
	EXPECT_EQ(-1, step_at(&run, 10 * MSEC, 0, 1));
	EXPECT_EQ(-1, step_at(&run, 3 * SECOND, 0, 1));
}

/* Against a model: a true count, seen through a register of some width. */
TEST(honest_readings_are_counted_exactly)
{
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		struct run run = { .scale = { READING_TOTAL, 1 + rand_r(&seed) % 1000000,
					      round % 3 ? 1 + rand_r(&seed) % 65536 : 1,
					      round % 2 ? 32 : 0,
					      1 + rand_r(&seed) % 1000000000 } };
		uint64_t mask = run.scale.bits ? UINT32_MAX : UINT64_MAX;
		uint64_t first = random64(&seed) >> 8, counted = 0;

		step(&run, 0, first & mask);
		for (int i = 0; i < 200; i++) {
			counted += random64(&seed) % run.scale.max;
			step(&run, SECOND, (first + counted) & mask);
		}
		ASSERT_EQ(0, run.gaps);
		ASSERT_EQ(counted * run.scale.mul / run.scale.div, run.total);
	}
}

static uint64_t mischief(unsigned int *seed, uint64_t value, uint64_t max)
{
	switch (rand_r(seed) % 8) {
	case 0:
		return 0;
	case 1:
		return random64(seed);
	case 2:
		return (uint32_t)random64(seed);
	case 3:
		return value - rand_r(seed) % 100;
	case 4:
		return random64(seed) % (max + 1);
	case 5:
		return value + random64(seed) % (100 * max);
	default:
		return (uint32_t)(value + random64(seed) % max);
	}
}

TEST(no_readings_make_more_than_the_hardware_could)
{
	unsigned int seed = 2;

	for (int round = 0; round < 600; round++) {
		struct run run = { .scale = { round % 3, 1 + rand_r(&seed) % 1000,
					      rand_r(&seed) % 2 ? 1 : 64, round % 2 ? 32 : 0,
					      1 + rand_r(&seed) % 100000000 } };
		double rate = (double)run.scale.max * run.scale.mul / run.scale.div;
		uint64_t value = 0, base = 0;

		for (int i = 0; i < 200; i++) {
			uint64_t longest = rand_r(&seed) % 50 ? SECOND : 500 * SECOND;
			uint64_t before = run.total;
			double time, most;

			value = mischief(&seed, value, run.scale.max);
			base = mischief(&seed, base, run.scale.max);
			run.acc.interrupted |= !(rand_r(&seed) % 20);
			step_at(&run, random64(&seed) % longest, value, base);

			time = (double)run.now / SECOND;
			if (run.scale.kind == READING_TOTAL)
				time += ACCUMULATOR_SLACK_SECONDS;
			most = run.scale.kind == READING_SHARE ? run.now : rate * time;
			ASSERT_GE(run.total, before);
			ASSERT_LE(run.total, (uint64_t)most + 1);
		}
		ASSERT_GT(run.total, 0);
	}
}

TEST_HARNESS_MAIN
