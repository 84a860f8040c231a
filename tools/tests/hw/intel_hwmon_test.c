// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hwmon source under the poller, and how the Intel source finds its PMU. All is made up.
 */
#include "stage.h"

#define B580	0xe20b
#define A770	0x56a0
#define IRIS	0x46a6

static void set_sensor(const struct card *card, const char *file, uint64_t value)
{
	card_write(card, text("hwmon/hwmon2/%s", file), text("%llu\n", (unsigned long long)value));
}

static struct card *add_b580(uint64_t card_joules, uint64_t package_joules)
{
	struct card *card = add_card(&tree, "xe", 0x8086, B580);

	set_sensor(card, "energy1_input", card_joules * JOULE);
	set_sensor(card, "energy2_input", package_joules * JOULE);
	card_write(card, "hwmon/hwmon2/energy1_label", "card\n");
	card_write(card, "hwmon/hwmon2/energy2_label", "pkg\n");
	return card;
}

TEST(total_of_zero_is_passed_over_and_the_origin_says_what_is_covered)
{
	struct card *both = add_b580(11031, 19014), *package = add_b580(0, 29523);

	start();
	EXPECT_STREQ("xe hwmon energy1_input (card)", poller->origins);
	set_sensor(both, "energy1_input", 11038 * JOULE);
	pass(100);
	EXPECT_EQ(7 * JOULE, total(ENERGY));

	watch(package);
	EXPECT_STREQ("xe hwmon energy2_input (pkg)", poller->origins);
	set_sensor(package, "energy2_input", 29528 * JOULE);
	pass(100);
	EXPECT_EQ(5 * JOULE, total(ENERGY));
}

TEST(failed_read_that_answers_zero_adds_nothing)
{
	struct card *card = add_b580(50000, 0);

	start();
	set_sensor(card, "energy1_input", 0);
	pass(10);
	EXPECT_FALSE(known(ENERGY));
	set_sensor(card, "energy1_input", 50001 * JOULE);
	pass(10);
	EXPECT_TRUE(known(ENERGY));
	EXPECT_EQ(JOULE, total(ENERGY));
	EXPECT_EQ(1, occurrences(news, "energy1_input reads zero"));
}

TEST(sensors_that_all_read_zero_are_tried_again)
{
	struct card *card = add_b580(0, 0);

	start();
	EXPECT_EQ(POLLER_FAILED, poller->state);
	set_sensor(card, "energy1_input", 50000 * JOULE);
	pass(2500);
	EXPECT_STREQ("exact", quality(ENERGY));
	EXPECT_EQ(0, total(ENERGY));
}

TEST(another_driver_s_total_may_start_at_zero_but_not_return_to_it)
{
	struct card *card = add_card(&tree, "other", 0x1234, 1);

	set_sensor(card, "energy1_input", 0);
	start();
	set_sensor(card, "energy1_input", 9 * JOULE);
	pass(10);
	set_sensor(card, "energy1_input", 0);
	pass(10);
	EXPECT_FALSE(known(ENERGY));
	set_sensor(card, "energy1_input", 10 * JOULE);
	pass(10);
	EXPECT_EQ(10 * JOULE, total(ENERGY));
}

TEST(power_that_works_comes_before_a_total_of_zero)
{
	struct card *card = add_card(&tree, "other", 0x1234, 1);

	set_sensor(card, "energy1_input", 0);
	set_sensor(card, "power1_average", 0);
	set_sensor(card, "power1_input", 30 * JOULE);
	start();
	pass(2000);
	EXPECT_STREQ("other hwmon power1_input", poller->origins);
	EXPECT_EQ(60 * JOULE, total(ENERGY));
}

TEST(one_tile_s_energy_is_not_taken_for_the_gpu_s)
{
	struct card *card = add_card(&tree, "i915", 0x8086, A770);

	set_sensor(card, "energy1_input", 0);
	card_write(card, "hwmon/hwmon10/energy1_input", "5\n");
	start();
	EXPECT_EQ(POLLER_FAILED, poller->state);
}

TEST(total_that_stands_still_is_a_gap)
{
	add_b580(11031, 0);
	start();
	pass(1500);
	EXPECT_TRUE(known(ENERGY));
	pass(1000);
	EXPECT_FALSE(known(ENERGY));
	EXPECT_EQ(1, occurrences(news, "energy stands still"));
}

static void count_millijoules(void)
{
	set_sensor(tree.cards, "energy1_input", clock_ns / MSEC * 200);
}

TEST(total_that_is_far_from_the_power_is_a_gap)
{
	set_sensor(add_card(&tree, "other", 0x1234, 1), "power1_input", 200 * JOULE);
	firmware = count_millijoules;
	firmware();
	start();
	pass(1000);
	EXPECT_FALSE(known(ENERGY));
	EXPECT_EQ(1, occurrences(news, "energy is far from"));
}

static void add_pmu(const char *name)
{
	struct card pmu;

	snprintf(pmu.dir, sizeof(pmu.dir), "%s/bus/event_source/devices/%s", tree.root, name);
	/* No kernel has a PMU of this type, so nothing is ever counted. */
	card_write(&pmu, "type", "2000000000\n");
	card_write(&pmu, "events/rcs0-busy", "config=0x0\n");
}

static const char *origins_of(int card)
{
	poller = poller_of(&tree.cards[card]);
	gpupmu_poller_run(poller, false);
	return poller->state == POLLER_READY ? poller->origins : poller->problem;
}

TEST(bare_pmu_name_is_the_integrated_gpu_s_at_any_address)
{
	add_card(&tree, "i915", 0x8086, A770);
	add_card(&tree, "i915", 0x8086, IRIS);
	add_card(&tree, "xe", 0x8086, B580);
	add_pmu("i915_0000_f0_00.0");
	add_pmu("i915");
	find_gpus();
	EXPECT_STREQ("i915 PMU", origins_of(0));
	EXPECT_STREQ("i915 PMU", origins_of(1));
	EXPECT_STREQ("this kernel's xe has no perf PMU for it", origins_of(2));
}

TEST(bare_pmu_name_is_nobody_s_if_two_gpus_could_own_it)
{
	add_card(&tree, "i915", 0x8086, IRIS);
	add_card(&tree, "i915", 0x8086, IRIS);
	add_pmu("i915");
	find_gpus();
	EXPECT_STREQ("this kernel's i915 has no perf PMU for it", origins_of(0));
	EXPECT_STREQ("this kernel's i915 has no perf PMU for it", origins_of(1));
}

TEST_HARNESS_MAIN
