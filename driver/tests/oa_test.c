// SPDX-License-Identifier: GPL-2.0-only
/*
 * The OA unit's control, buffer, timer and counter registers.
 */
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "rig.h"

#define TIMER		0x2b28
#define CONTROL		0xdaf4
#define HEAD		0xdb00
#define TAIL		0xdb04
#define BUFFER		0xdb08
#define TLB_INVALIDATE	0xceec

KUNIT_DEFINE_ACTION_WRAPPER(free_buffer, vfree, const void *);

static u32 read_idle_gpu(struct rig *rig, u32 address, u32 *reg)
{
	return address == TLB_INVALIDATE ? 0 : *reg;
}

static struct gpu_pmu_unit *turn_on(struct rig *rig, struct gpu_pmu_oa_info *info)
{
	struct gpu_pmu_unit *unit;

	rig_reset(rig);
	rig->read = read_idle_gpu;
	unit = rig_add_oa(rig, info);
	KUNIT_ASSERT_EQ(rig->test, unit->ops->enable(unit->priv, NULL, 0), 0);
	return unit;
}

static void buffer_is_described_at_every_size(struct kunit *test)
{
	struct gpu_pmu_oa_info info = { .buffer = vmalloc(SZ_16M) };
	struct rig *rig = test->priv;
	struct gpu_pmu_unit *unit;
	unsigned int code;

	KUNIT_ASSERT_NOT_NULL(test, info.buffer);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_buffer, info.buffer), 0);

	for (code = 0; code < 8; code++) {
		info.chip = rig_below(rig, 2);
		info.size = SZ_128K << code;
		info.gpu_address = (1 + rig_below(rig, U32_MAX / info.size)) * info.size;
		unit = turn_on(rig, &info);

		KUNIT_EXPECT_EQ(test, *rig_reg(rig, BUFFER), info.gpu_address + code * 8 + 1);
		KUNIT_EXPECT_EQ(test, *rig_reg(rig, HEAD), info.gpu_address);
		KUNIT_EXPECT_EQ(test, *rig_reg(rig, TAIL), info.gpu_address);
		/* Format 5, and on, once all else is in place. */
		KUNIT_EXPECT_EQ(test, rig->writes[rig->nr_writes - 1].address, CONTROL);
		KUNIT_EXPECT_EQ(test, *rig_reg(rig, CONTROL), 0x15);

		unit->ops->disable(unit->priv);
		KUNIT_EXPECT_EQ(test, *rig_reg(rig, CONTROL), 0);
	}
}

/* The longest period within @wanted, but no less than 1 us and no more than 2^30 ticks. */
static u32 model_exponent(u64 wanted, u32 clock_hz)
{
	u32 exponent = 0;

	while (exponent < 29 &&
	       ((4ULL << exponent) <= wanted || (2ULL << exponent) * USEC_PER_SEC < clock_hz))
		exponent++;
	return exponent;
}

static void period_becomes_an_exponent(struct kunit *test)
{
	struct gpu_pmu_oa_info info = {};
	struct rig *rig = test->priv;
	struct gpu_pmu_unit *unit;
	u32 round, bits, exponent;
	u64 period;

	for (round = 0; round < 24; round++) {
		info.clock_hz = (USEC_PER_SEC << round % 12) + rig_bits(rig, round);
		unit = turn_on(rig, &info);
		for (bits = 0; bits <= 64; bits++) {
			period = rig_bits(rig, bits) + rig_below(rig, 2);
			exponent = model_exponent(period, info.clock_hz);

			KUNIT_ASSERT_EQ(test, unit->stream.ops->start(unit->priv, &period), 0);
			KUNIT_ASSERT_EQ_MSG(test, period, 2ULL << exponent, "%u Hz", info.clock_hz);
			KUNIT_ASSERT_EQ(test, *rig_reg(rig, TIMER), exponent * 4 + 3);
			unit->stream.ops->stop(unit->priv);
			KUNIT_ASSERT_EQ(test, *rig_reg(rig, TIMER), 1);
		}
	}
}

static void check_counter(struct rig *rig, u16 event, u32 address, unsigned int bits)
{
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_hw_counter hw = { .slot = GPU_PMU_NO_SLOT };
	const struct gpu_pmu_unit *unit;
	u64 total = 0, rise, delta;
	unsigned int i;

	signal = gpu_pmu_device_signal(rig->dev, GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, event), 0);
	KUNIT_ASSERT_NOT_NULL_MSG(rig->test, signal, "event %#x", event);
	unit = signal->unit;
	hw.code = signal->code;

	rig->nr_regs = 0;
	*rig_reg(rig, CONTROL) = 0x15;
	KUNIT_ASSERT_EQ(rig->test, unit->ops->start(unit->priv, &hw), 0);
	for (i = 0; i < 32; i++) {
		rise = rig_bits(rig, bits);
		total += rise;
		rig_set_pair(rig, address, total & (BIT_ULL(bits) - 1));
		KUNIT_ASSERT_EQ(rig->test, unit->ops->read(unit->priv, &hw, &delta), 0);
		KUNIT_ASSERT_EQ_MSG(rig->test, delta, rise, "event %#x", event);
	}
}

static void check_counters(struct rig *rig, enum gpu_pmu_oa_chip chip)
{
	struct gpu_pmu_oa_info info = { .chip = chip };
	bool narrow, dg2 = chip == GPU_PMU_OA_DG2;
	unsigned int i;

	turn_on(rig, &info);
	check_counter(rig, GPU_PMU_OA_CLOCKS, 0xda90, 32);
	for (i = 0; i < 32; i++) {
		narrow = dg2 && (i < 4 || (i >= 24 && i < 28));
		check_counter(rig, GPU_PMU_OA_A0 + i, 0xd980 + 8 * i, narrow ? 32 : 40);
	}
	for (i = 0; i < 4; i++)
		check_counter(rig, GPU_PMU_OA_A0 + 32 + i, 0xda80 + 4 * i, 32);
	for (i = 0; dg2 && i < 2; i++)
		check_counter(rig, GPU_PMU_OA_A0 + 36 + i, 0xdb20 + 8 * i, 32);
	for (i = 0; i < 8; i++) {
		check_counter(rig, GPU_PMU_OA_B0 + i, 0xda94 + 4 * i, 32);
		check_counter(rig, GPU_PMU_OA_C0 + i, 0xdab4 + 4 * i, 32);
	}
}

static void each_counter_has_its_register_and_width(struct kunit *test)
{
	check_counters(test->priv, GPU_PMU_OA_TGL);
	check_counters(test->priv, GPU_PMU_OA_DG2);
}

static void overflow_or_a_dead_bus_overtakes_a_copy(struct kunit *test)
{
	struct gpu_pmu_oa_info info = {};
	struct rig *rig = test->priv;
	struct gpu_pmu_unit *unit = turn_on(rig, &info);
	const u32 status = 0xdafc, report_lost = BIT(0), overflow = BIT(1);

	*rig_reg(rig, status) = report_lost;
	KUNIT_EXPECT_FALSE(test, unit->stream.ops->overtaken(unit->priv));
	rig->fail_at = rig->nr_accesses + 1;
	KUNIT_EXPECT_TRUE(test, unit->stream.ops->overtaken(unit->priv));
	*rig_reg(rig, status) = overflow;
	KUNIT_EXPECT_TRUE(test, unit->stream.ops->overtaken(unit->priv));
	unit->ops->disable(unit->priv);
}

static struct kunit_case oa_cases[] = {
	KUNIT_CASE(buffer_is_described_at_every_size),
	KUNIT_CASE(period_becomes_an_exponent),
	KUNIT_CASE(each_counter_has_its_register_and_width),
	KUNIT_CASE(overflow_or_a_dead_bus_overtakes_a_copy),
	{}
};

static struct kunit_suite oa_suite = {
	.name = "gpu_pmu_oa",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = oa_cases,
};

kunit_test_suite(oa_suite);
