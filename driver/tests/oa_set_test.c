// SPDX-License-Identifier: GPL-2.0-only
/*
 * OA metric sets: which writes are allowed, their order, and taking them back.
 */
#include "rig.h"

#define MUX_PORT	0x9888
#define RC6_EXIT	0x20cc
#define MAX_WRITES	24

/* The table of Documentation/hardware/oa.rst. */
static bool model_allows(bool dg2, u32 list, u32 a)
{
	if (a % 4)
		return false;

	switch (list) {
	case GPU_PMU_OA_LIST_MUX:
		return (a >= 0xd00 && a <= 0xd2c && a != 0xd08) || a == 0x9840 || a == 0x9884 ||
		       a == MUX_PORT || a == RC6_EXIT;
	case GPU_PMU_OA_LIST_BOOLEAN:
		return a == 0x2b2c || (a >= 0xd900 && a <= 0xd97c) ||
		       (a >= 0xdc00 && a <= 0xdc44) ||
		       (dg2 && (a == 0xdc48 || (a >= 0xdd00 && a <= 0xdd48)));
	case GPU_PMU_OA_LIST_FLEX:
		return a == 0xe458 || a == 0xe558 || a == 0xe658 || a == 0xe758 || a == 0xe45c ||
		       a == 0xe55c || a == 0xe65c;
	}
	return false;
}

static struct gpu_pmu_unit *build(struct rig *rig, bool dg2)
{
	struct gpu_pmu_oa_info info = { .chip = dg2 ? GPU_PMU_OA_DG2 : GPU_PMU_OA_TGL };

	rig_reset(rig);
	return rig_add_oa(rig, &info);
}

static void judge(struct rig *rig, struct gpu_pmu_unit *unit, bool dg2, u32 list, u32 address)
{
	struct gpu_pmu_write writes[] = { [0 ... 2] = { GPU_PMU_OA_LIST_MUX, MUX_PORT } };

	writes[rig_below(rig, ARRAY_SIZE(writes))] = (struct gpu_pmu_write){ list, address };
	KUNIT_ASSERT_EQ_MSG(rig->test, unit->ops->check_set(unit->priv, writes, ARRAY_SIZE(writes)),
			    model_allows(dg2, list, address) ? 0 : -EINVAL,
			    "list %u, address %#x, DG2 %d", list, address, dg2);
}

static void check_addresses(struct rig *rig, bool dg2)
{
	struct gpu_pmu_unit *unit = build(rig, dg2);
	u32 list, address;

	for (list = 0; list <= GPU_PMU_OA_LIST_FLEX; list++) {
		for (address = 0; address < 0x10000; address += 4) {
			judge(rig, unit, dg2, list, address);
			if (!model_allows(true, list, address))
				continue;
			judge(rig, unit, dg2, list, address + 1 + rig_below(rig, 3));
			judge(rig, unit, dg2, list, address + BIT(16 + rig_below(rig, 16)));
			judge(rig, unit, dg2, list + BIT(2 + rig_below(rig, 30)), address);
		}
	}
}

static void only_documented_addresses_pass(struct kunit *test)
{
	check_addresses(test->priv, false);
	check_addresses(test->priv, true);
}

/* Few addresses, so that a set often writes one twice. */
static const struct gpu_pmu_write targets[] = {
	{ GPU_PMU_OA_LIST_MUX, 0xd04 }, { GPU_PMU_OA_LIST_MUX, 0x9884 },
	{ GPU_PMU_OA_LIST_BOOLEAN, 0xd900 }, { GPU_PMU_OA_LIST_BOOLEAN, 0xdc40 },
	{ GPU_PMU_OA_LIST_FLEX, 0xe458 }, { GPU_PMU_OA_LIST_FLEX, 0xe758 },
};

static void check_order(struct rig *rig, const struct gpu_pmu_write *writes, unsigned int nr)
{
	const struct rig_reg *seen = rig->writes;
	unsigned int list, i;

	KUNIT_ASSERT_EQ(rig->test, rig->nr_writes, nr);
	for (list = 0; list <= GPU_PMU_OA_LIST_FLEX; list++) {
		for (i = 0; i < nr; i++) {
			if (writes[i].list != list)
				continue;
			KUNIT_ASSERT_EQ(rig->test, seen->address, writes[i].address);
			KUNIT_ASSERT_EQ(rig->test, seen->value, writes[i].value);
			seen++;
		}
	}
}

/* With @fail_at, that access of the load fails. Each write takes two. */
static void load_and_undo(struct rig *rig, struct gpu_pmu_unit *unit, unsigned int nr,
			  unsigned int fail_at)
{
	struct gpu_pmu_write writes[MAX_WRITES];
	u32 i, before[ARRAY_SIZE(targets)];
	int err;

	for (i = 0; i < ARRAY_SIZE(targets); i++) {
		before[i] = rig_bits(rig, 31);
		*rig_reg(rig, targets[i].address) = before[i];
	}
	for (i = 0; i < nr; i++) {
		writes[i] = targets[rig_below(rig, ARRAY_SIZE(targets))];
		writes[i].value = rig_bits(rig, 31);
	}

	rig->nr_writes = 0;
	rig->nr_accesses = 0;
	rig->fail_at = fail_at;
	err = unit->ops->enable(unit->priv, writes, nr);
	if (!err)
		KUNIT_EXPECT_EQ(rig->test, unit->ops->enable(unit->priv, NULL, 0), 0);
	KUNIT_ASSERT_EQ(rig->test, err, fail_at ? -ETIMEDOUT : 0);

	for (i = 0; i < ARRAY_SIZE(targets); i++)
		KUNIT_ASSERT_EQ(rig->test, *rig_reg(rig, targets[i].address), before[i]);
	if (!err) {
		/* As many again took it back. */
		rig->nr_writes -= nr;
		check_order(rig, writes, nr);
	}
}

static struct gpu_pmu_unit *turn_on(struct rig *rig)
{
	struct gpu_pmu_unit *unit = build(rig, false);

	KUNIT_ASSERT_EQ(rig->test, unit->ops->enable(unit->priv, NULL, 0), 0);
	rig->nr_writes = 0;
	return unit;
}

static void lists_are_written_in_order_and_undone(struct kunit *test)
{
	struct gpu_pmu_unit *unit = turn_on(test->priv);
	unsigned int i;

	for (i = 0; i < 100; i++)
		load_and_undo(test->priv, unit, 1 + i % MAX_WRITES, 0);
}

static void failure_at_any_access_is_rolled_back(struct kunit *test)
{
	struct gpu_pmu_unit *unit = turn_on(test->priv);
	unsigned int nr, access;

	for (nr = 1; nr <= MAX_WRITES; nr++)
		for (access = 1; access <= 2 * nr; access++)
			load_and_undo(test->priv, unit, nr, access);
}

static void port_and_drivers_bit_are_left_alone(struct kunit *test)
{
	static const struct gpu_pmu_write writes[] = {
		{ GPU_PMU_OA_LIST_MUX, MUX_PORT, 0x1234 },
		{ GPU_PMU_OA_LIST_MUX, RC6_EXIT, 0x00070007 },
	};
	static const struct rig_reg expected[] = {
		{ MUX_PORT, 0x1234 }, { RC6_EXIT, 0x00060006 }, { RC6_EXIT, 0x00060003 },
	};
	struct rig *rig = test->priv;
	struct gpu_pmu_unit *unit = turn_on(rig);

	*rig_reg(rig, RC6_EXIT) = 0x3;
	KUNIT_EXPECT_EQ(test, unit->ops->enable(unit->priv, writes, ARRAY_SIZE(writes)), 0);
	KUNIT_EXPECT_EQ(test, unit->ops->enable(unit->priv, NULL, 0), 0);
	KUNIT_EXPECT_EQ(test, rig->nr_writes, ARRAY_SIZE(expected));
	KUNIT_EXPECT_MEMEQ(test, &rig->writes[0], &expected[0], sizeof(expected));
}

static struct kunit_case oa_set_cases[] = {
	KUNIT_CASE(only_documented_addresses_pass),
	KUNIT_CASE(lists_are_written_in_order_and_undone),
	KUNIT_CASE(failure_at_any_access_is_rolled_back),
	KUNIT_CASE(port_and_drivers_bit_are_left_alone),
	{}
};

static struct kunit_suite oa_set_suite = {
	.name = "gpu_pmu_oa_set",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = oa_set_cases,
};

kunit_test_suite(oa_set_suite);
