// SPDX-License-Identifier: GPL-2.0-only
/*
 * The AI Core unit, against a core whose counters clear when they are read.
 */
#include <linux/sizes.h>

#include "rig.h"

#define MAX_SLOTS 10

static const struct chip {
	enum gpu_pmu_aicore_chip id;
	unsigned int nr_die_slots;
	unsigned int nr_counters;
	u32 stride;
	u32 control;
	u32 select;
	u32 counts[MAX_SLOTS];
} chip_910b = {
	GPU_PMU_AICORE_910B, 25, 8, 0x800000, 0x200, 0x1280,
	{ 0x210, 0x218, 0x220, 0x228, 0x230, 0x238, 0x240, 0x248 },
}, chip_950 = {
	GPU_PMU_AICORE_950, 18, 10, 0x300000, 0x4200, 0x2500,
	{ 0x4210, 0x4218, 0x4220, 0x4228, 0x4230, 0x4238, 0x4240, 0x4248, 0x4250, 0x4254 },
};

struct model {
	const struct chip *chip;
	struct gpu_pmu_unit *unit;
	u32 window;
	struct gpu_pmu_hw_counter hw[MAX_SLOTS];
	u64 unread[MAX_SLOTS];
	unsigned long running;
};

static u32 read_and_clear(struct rig *rig, u32 address, u32 *reg)
{
	struct model *m = rig->model;
	u32 i, value = *reg;

	for (i = 0; i < m->chip->nr_counters; i++)
		if (address == m->window + m->chip->counts[i])
			*reg = 0;
	return value;
}

static void build(struct rig *rig, struct model *m, const struct chip *chip, u32 die_slots)
{
	const struct gpu_pmu_aicore_info info = {
		.chip = chip->id, .map = rig->map, .slots = die_slots, .clock_mhz = 1800,
	};

	rig_reset(rig);
	*m = (struct model){ .chip = chip };
	rig->model = m;
	rig->read = read_and_clear;
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_aicore_add(rig->dev, 0, &info), 0);
}

/* Core 0 of a die's slot is its cube core, and 1 and 2 are its vector cores. */
static void choose_core(struct rig *rig, unsigned int die_slot, unsigned int core)
{
	struct model *m = rig->model;
	unsigned int i;

	m->unit = rig_unit(rig, core ? GPU_PMU_UNIT_AIV : GPU_PMU_UNIT_AIC);
	m->window = die_slot * m->chip->stride + core * SZ_1M;
	for (i = 0; i < MAX_SLOTS; i++) {
		m->hw[i].instance = core ? 2 * die_slot + core - 1 : die_slot;
		m->hw[i].slot = i;
	}
}

static u32 *core_reg(struct rig *rig, u32 offset)
{
	return rig_reg(rig, ((struct model *)rig->model)->window + offset);
}

static void start(struct rig *rig, unsigned int slot, u16 id)
{
	struct model *m = rig->model;

	m->hw[slot].code = id;
	KUNIT_ASSERT_EQ(rig->test, m->unit->ops->start(m->unit->priv, &m->hw[slot]), 0);
	m->unread[slot] = 0;
	m->running |= BIT(slot);
}

static void stop(struct rig *rig, unsigned int slot)
{
	struct model *m = rig->model;

	m->unit->ops->stop(m->unit->priv, &m->hw[slot]);
	m->running &= ~BIT(slot);
}

static void check_count(struct rig *rig, unsigned int slot)
{
	struct model *m = rig->model;
	u64 delta;

	KUNIT_ASSERT_EQ(rig->test, m->unit->ops->read(m->unit->priv, &m->hw[slot], &delta), 0);
	KUNIT_ASSERT_EQ_MSG(rig->test, delta, m->unread[slot], "slot %u, event %u", slot,
			    m->hw[slot].code);
	m->unread[slot] = 0;
}

/* The core counts nothing while it is off, or while its first selector is zero on a 950. */
static void happen(struct rig *rig, u16 id, u32 amount)
{
	struct model *m = rig->model;
	const struct chip *chip = m->chip;
	bool deaf = chip == &chip_950 && !*core_reg(rig, chip->select);
	unsigned int i;

	for (i = 0; i < chip->nr_counters; i++) {
		if (m->running & BIT(i) && m->hw[i].code == id)
			m->unread[i] += amount;
		if (!deaf && *core_reg(rig, chip->control) == 7 &&
		    *core_reg(rig, chip->select + 4 * i) == id)
			*core_reg(rig, chip->counts[i]) += amount;
	}
}

static void check_window(struct rig *rig, unsigned int die_slot, unsigned int core, bool works)
{
	struct model *m = rig->model;
	unsigned int i, slot = rig_below(rig, m->chip->nr_counters);

	choose_core(rig, die_slot, core);
	KUNIT_ASSERT_EQ(rig->test, !!(m->unit->instances & BIT_ULL(m->hw[0].instance)), works);
	if (!works)
		return;

	rig->nr_regs = 0;
	start(rig, slot, 1 + rig_below(rig, U16_MAX));
	happen(rig, m->hw[slot].code, 1 + rig_bits(rig, 31));
	check_count(rig, slot);
	stop(rig, slot);
	for (i = 0; i < rig->nr_regs; i++)
		KUNIT_ASSERT_LT(rig->test, rig->regs[i].address - m->window, SZ_1M);
}

static void check_windows(struct rig *rig, const struct chip *chip)
{
	unsigned int round, i;
	struct model m;
	u32 die_slots;

	for (round = 0; round < 4; round++) {
		die_slots = BIT(chip->nr_die_slots) - 1;
		if (round)
			die_slots = rig_below(rig, die_slots) + 1;
		build(rig, &m, chip, die_slots);
		for (i = 0; i < 3 * chip->nr_die_slots; i++)
			check_window(rig, i / 3, i % 3, die_slots & BIT(i / 3));
	}
}

static void each_core_keeps_to_its_window(struct kunit *test)
{
	check_windows(test->priv, &chip_910b);
	check_windows(test->priv, &chip_950);
}

/* The core never asks for one raw id twice. */
static u16 unused_id(struct rig *rig)
{
	struct model *m = rig->model;
	unsigned int i;
	u16 id;

	do {
		id = m->chip == &chip_950 && rig_below(rig, 2) ? 0 : 1 + rig_below(rig, 16);
		for_each_set_bit(i, &m->running, MAX_SLOTS)
			if (m->hw[i].code == id)
				break;
	} while (i < MAX_SLOTS);
	return id;
}

static void follow_model(struct rig *rig, const struct chip *chip)
{
	unsigned int round, i, slot;
	struct model m;

	for (round = 0; round < 20; round++) {
		build(rig, &m, chip, BIT(chip->nr_die_slots) - 1);
		choose_core(rig, rig_below(rig, chip->nr_die_slots), rig_below(rig, 3));
		*core_reg(rig, chip->control) = 0x10;

		for (i = 0; i < 150; i++) {
			slot = rig_below(rig, chip->nr_counters);
			if (!(m.running & BIT(slot)))
				start(rig, slot, unused_id(rig));
			else if (rig_below(rig, 2 + round))
				check_count(rig, slot);
			else
				stop(rig, slot);
			happen(rig, rig_below(rig, 17), rig_bits(rig, 20));
		}

		for_each_set_bit(slot, &m.running, MAX_SLOTS) {
			check_count(rig, slot);
			stop(rig, slot);
		}
		KUNIT_ASSERT_EQ(rig->test, *core_reg(rig, chip->control), 0x10);
	}
}

static void counts_are_exact_on_a_910b(struct kunit *test)
{
	follow_model(test->priv, &chip_910b);
}

static void counts_are_exact_on_a_950(struct kunit *test)
{
	follow_model(test->priv, &chip_950);
}

static void event_0_moves_another_without_loss(struct kunit *test)
{
	struct rig *rig = test->priv;
	unsigned int i, pass;
	struct model m;

	build(rig, &m, &chip_950, 1);
	choose_core(rig, 0, 0);
	for (i = 1; i < MAX_SLOTS; i++) {
		start(rig, i, i);
		happen(rig, i, 1 + rig_bits(rig, 30));
	}
	start(rig, 0, 0);

	for (pass = 0; pass < 2; pass++) {
		for (i = 0; i < MAX_SLOTS; i++) {
			happen(rig, i, 1 + rig_bits(rig, 30));
			check_count(rig, i);
		}
	}
}

static struct kunit_case aicore_cases[] = {
	KUNIT_CASE(each_core_keeps_to_its_window),
	KUNIT_CASE(counts_are_exact_on_a_910b),
	KUNIT_CASE(counts_are_exact_on_a_950),
	KUNIT_CASE(event_0_moves_another_without_loss),
	{}
};

static struct kunit_suite aicore_suite = {
	.name = "gpu_pmu_aicore",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = aicore_cases,
};

kunit_test_suite(aicore_suite);
