// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counters that wrap, and that move on between the reads of their two words.
 */
#include "rig.h"
#include "units/regs.h"

#define LOW		0x100
#define MAX_READS	40

/* A running counter, and every value that it has had during one reading. */
struct running {
	u64 mask;
	u64 values[MAX_READS + 1];
	unsigned int nr;
	unsigned long dead_reads;
	unsigned int nr_ones;
};

static void rise_is_exact_at_every_width(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct gpu_pmu_hw_counter hw;
	unsigned int bits, i;
	u64 total, rise, mask = 0;

	for (bits = 1; bits <= 64; bits++) {
		mask = mask * 2 + 1;
		total = rig_bits(rig, bits);
		hw.last = total;
		for (i = 0; i < 200; i++) {
			rise = rig_bits(rig, bits);
			total += rise;
			KUNIT_ASSERT_EQ_MSG(test, gpu_pmu_hw_advance(&hw, total & mask, bits), rise,
					    "%u bits", bits);
		}
	}
}

static u32 read_running(struct rig *rig, u32 address, u32 *reg)
{
	struct running *counter = rig->model;
	u64 value = counter->values[counter->nr];
	u32 word = address == LOW ? value : value >> 32;

	KUNIT_ASSERT_LT(rig->test, counter->nr, MAX_READS);
	if (counter->dead_reads & BIT(counter->nr))
		word = U32_MAX;
	counter->nr_ones += word == U32_MAX;
	counter->values[++counter->nr] = (value + rig_below(rig, 4)) & counter->mask;
	return word;
}

/* Reads a counter that is about to carry, or has just done so. */
static int read_near_carry(struct rig *rig, unsigned long dead_reads)
{
	unsigned int i, bits = 33 + rig_below(rig, 31);
	struct running counter = { .mask = BIT_ULL(bits) - 1, .dead_reads = dead_reads };
	u64 last, count;
	bool held;
	int err;

	counter.values[0] = ((rig_bits(rig, 31) << 32) + rig_below(rig, 16) - 12) & counter.mask;
	last = (counter.values[0] - rig_bits(rig, rig_below(rig, bits))) & counter.mask;
	rig->model = &counter;
	rig->read = read_running;

	err = gpu_pmu_read_wide(rig->map, LOW, bits, last, &count);
	if (err) {
		KUNIT_ASSERT_TRUE(rig->test, counter.nr_ones || err == -ETIMEDOUT);
		return err;
	}

	/* A dead read that repeats the word before it looks like a counter at rest. */
	held = dead_reads && count == last;
	for (i = 0; i < counter.nr; i++)
		held |= count == counter.values[i];
	KUNIT_ASSERT_TRUE_MSG(rig->test, held, "%u bits: read %#llx near %#llx, after %#llx", bits,
			      count, counter.values[0], last);
	return 0;
}

static void wide_reading_is_never_torn(struct kunit *test)
{
	unsigned int i, failed = 0;

	for (i = 0; i < 5000; i++)
		failed += !!read_near_carry(test->priv, 0);
	KUNIT_EXPECT_LT(test, failed, 500);
}

static void dead_read_is_not_a_count(struct kunit *test)
{
	struct rig *rig = test->priv;
	unsigned int i;

	for (i = 0; i < 2000; i++)
		read_near_carry(rig, BIT(rig_below(rig, 6)));
	KUNIT_EXPECT_EQ(test, read_near_carry(rig, ULONG_MAX), -EIO);

	for (i = 1; i <= 2; i++) {
		rig->fail_at = rig->nr_accesses + i;
		KUNIT_EXPECT_EQ(test, read_near_carry(rig, 0), -ETIMEDOUT);
	}
}

static void dead_low_words_are_not_a_count(struct kunit *test)
{
	struct running counter = { .mask = BIT_ULL(48) - 1 };
	struct rig *rig = test->priv;
	unsigned int nr;
	u64 count;

	rig->model = &counter;
	rig->read = read_running;
	for (nr = 1; nr < 8; nr++) {
		counter.dead_reads |= BIT(2 * (nr - 1));
		counter.values[0] = 120;
		counter.nr = 0;
		KUNIT_ASSERT_EQ(test, gpu_pmu_read_wide(rig->map, LOW, 48, 100, &count), 0);
		KUNIT_EXPECT_LT(test, count, 200);
	}
}

static void reading_without_a_carry_takes_two_accesses(struct kunit *test)
{
	struct rig *rig = test->priv;
	u64 count;

	rig_set_pair(rig, LOW, 0x1289abcdefULL);
	KUNIT_ASSERT_EQ(test, gpu_pmu_read_wide(rig->map, LOW, 40, 0x1200000000ULL, &count), 0);
	KUNIT_EXPECT_EQ(test, count, 0x1289abcdefULL);
	KUNIT_EXPECT_EQ(test, rig->nr_accesses, 2);
}

static struct kunit_case wrap_cases[] = {
	KUNIT_CASE(rise_is_exact_at_every_width),
	KUNIT_CASE(wide_reading_is_never_torn),
	KUNIT_CASE(dead_read_is_not_a_count),
	KUNIT_CASE(dead_low_words_are_not_a_count),
	KUNIT_CASE(reading_without_a_carry_takes_two_accesses),
	{}
};

static struct kunit_suite wrap_suite = {
	.name = "gpu_pmu_wrap",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = wrap_cases,
};

kunit_test_suite(wrap_suite);
