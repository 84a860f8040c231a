// SPDX-License-Identifier: GPL-2.0-only
/*
 * The XGMI unit's registers, decoded word by word as the fabric does.
 */
#include "rig.h"

#define ENABLE		0x400000
#define COUNT_MASK	0xffffffffffffULL

static const u32 controls[] = { 0x1d880, 0x1d888, 0x1d890, 0x1d898 };
static const u32 counts[] = { 0x1d790, 0x1d798, 0x1d7a0, 0x1d7a8 };

static struct gpu_pmu_unit *build(struct rig *rig, enum gpu_pmu_xgmi_chip chip)
{
	rig_reset(rig);
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_xgmi_add(rig->dev, 0, rig->map, chip), 0);
	return rig_unit(rig, GPU_PMU_UNIT_XGMI);
}

static void check_controls(struct rig *rig, enum gpu_pmu_xgmi_chip chip, u8 link_0, u8 nr_links)
{
	struct gpu_pmu_unit *unit = build(rig, chip);
	u32 i, event, umask, instance, low, high;
	struct kunit *test = rig->test;
	struct gpu_pmu_hw_counter hw;

	KUNIT_ASSERT_EQ(test, unit->instances, BIT(nr_links) - 1);
	for (i = 0; i < 500; i++) {
		event = rig_bits(rig, 6);
		umask = rig_bits(rig, 4);
		hw.code = umask * 256 + event;
		hw.instance = rig_below(rig, nr_links);
		hw.slot = rig_below(rig, ARRAY_SIZE(controls));
		instance = link_0 + hw.instance;
		low = event + instance % 4 * 64 + umask * 256;
		high = instance / 4 % 16 + (instance / 64 << 29);

		rig->nr_regs = 0;
		KUNIT_ASSERT_EQ(test, unit->ops->start(unit->priv, &hw), 0);
		KUNIT_ASSERT_EQ(test, *rig_reg(rig, controls[hw.slot]), low + ENABLE);
		KUNIT_ASSERT_EQ(test, *rig_reg(rig, controls[hw.slot] + 4), high);

		unit->ops->stop(unit->priv, &hw);
		KUNIT_ASSERT_EQ(test, *rig_reg(rig, controls[hw.slot]), low);
		/* Its control and its count, and no other slot's. */
		KUNIT_ASSERT_EQ(test, rig->nr_regs, 4);
	}
}

static void control_names_event_and_link(struct kunit *test)
{
	check_controls(test->priv, GPU_PMU_XGMI_VEGA20, 0x46, 2);
	check_controls(test->priv, GPU_PMU_XGMI_ARCTURUS, 0x4b, 6);
}

static void raw_id_cannot_reach_other_fields(struct kunit *test)
{
	struct gpu_pmu_unit *unit = build(test->priv, GPU_PMU_XGMI_VEGA20);
	u32 code;

	for (code = 0; code <= U16_MAX; code++)
		KUNIT_ASSERT_EQ_MSG(test, unit->ops->valid_raw(unit->priv, code),
				    code % 256 < 64 && code / 256 < 16, "id %#x", code);
}

static void count_wraps_at_48_bits(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct gpu_pmu_unit *unit = build(rig, GPU_PMU_XGMI_VEGA20);
	struct gpu_pmu_hw_counter hw = {};
	u64 total, rise, delta;
	unsigned int i;

	for (hw.slot = 0; hw.slot < ARRAY_SIZE(counts); hw.slot++) {
		KUNIT_ASSERT_EQ(test, unit->ops->start(unit->priv, &hw), 0);
		total = *rig_reg(rig, counts[hw.slot]);
		for (i = 0; i < 500; i++) {
			/* One that stays at the top is taken to be stuck. */
			rise = rig_bits(rig, 48) ?: total == COUNT_MASK;
			total = (total + rise) & COUNT_MASK;
			rig_set_pair(rig, counts[hw.slot], total);
			KUNIT_ASSERT_EQ(test, unit->ops->read(unit->priv, &hw, &delta), 0);
			KUNIT_ASSERT_EQ(test, delta, rise);
		}

		/* A reset is not a wrap. */
		rig->nr_regs = 0;
		KUNIT_ASSERT_EQ(test, unit->ops->read(unit->priv, &hw, &delta), -ESTALE);
	}
}

static struct kunit_case xgmi_cases[] = {
	KUNIT_CASE(control_names_event_and_link),
	KUNIT_CASE(raw_id_cannot_reach_other_fields),
	KUNIT_CASE(count_wraps_at_48_bits),
	{}
};

static struct kunit_suite xgmi_suite = {
	.name = "gpu_pmu_xgmi",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = xgmi_cases,
};

kunit_test_suite(xgmi_suite);
