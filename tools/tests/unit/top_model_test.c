// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slow-link rule and the history of "gpupmu top".
 */
#include <kselftest_harness.h>
#include <math.h>

#include "top/model.h"
#include "util.h"

#define NR_LINKS	4

static struct model model;
static struct link links[2][NR_LINKS];

/*
 * Ends a frame in which two GPUs' links carry the GB/s of these digits, or have a gap
 * at "?". Returns a letter for each link's state.
 */
static const char *frame(const char *rates)
{
	static char states[2 * NR_LINKS + 1];

	for (int i = 0; i < 2 * NR_LINKS; i++) {
		struct link *link = &links[i / NR_LINKS][i % NR_LINKS];
		struct row *row = &model.rows[i / NR_LINKS];

		row->shown = true;
		row->links = links[i / NR_LINKS];
		row->nr_links = NR_LINKS;
		link->figure = FIGURE_LINK_TX;
		link->rate.marks = rates[i] == '?' ? GPUPMU_MARK_GAP : 0;
		link->rate.value = link->rate.marks ? 1e9 : (rates[i] - '0') * 1e9;
	}
	if (!model_advance(&model))
		return "failed";
	for (int i = 0; i < 2 * NR_LINKS; i++)
		states[i] = "?.a!X"[links[i / NR_LINKS][i % NR_LINKS].state];
	return states;
}

TEST(slow_is_under_half_the_median_twice)
{
	EXPECT_STREQ("aaaaaaaa", frame("88838884"));
	EXPECT_STREQ("aaa!aaaa", frame("88838884"));
	EXPECT_STREQ("aaaaaaaa", frame("88888884"));
}

TEST(unused_links_are_neither_marked_nor_in_the_median)
{
	frame("80030008");
	EXPECT_STREQ("a..!...a", frame("80030008"));
}

TEST(two_links_have_no_odd_one_out)
{
	frame("90001000");
	EXPECT_STREQ("a...a...", frame("90001000"));
}

TEST(a_link_has_stopped_only_while_most_go_on)
{
	frame("88888880");
	EXPECT_STREQ("a.aaaaa.", frame("80888880"));
	EXPECT_STREQ("aXaaaaa.", frame("80888880"));
	EXPECT_STREQ(".....aa.", frame("00000880"));
	frame("00008888");
	EXPECT_STREQ("....aaaa", frame("00008888"));
}

TEST(a_gap_is_not_a_slow_link)
{
	frame("8888????");
	EXPECT_STREQ("aaaa????", frame("8888????"));
}

TEST(other_models_are_not_compared)
{
	strcpy(model.rows[1].name, "older");
	frame("99992220");
	EXPECT_STREQ("aaaaaaa.", frame("99992220"));
}

TEST(history_keeps_the_newest)
{
	struct row *row = &model.rows[0];

	for (int i = 0; i < 2 * HISTORY_SIZE; i++) {
		row->figures[FIGURE_ENERGY].value = i;
		row->figures[FIGURE_ENERGY].marks = i == 2 * HISTORY_SIZE - 2 ? GPUPMU_MARK_GAP : 0;
		frame("00000000");
	}
	EXPECT_EQ(HISTORY_SIZE, row->nr_history);
	EXPECT_TRUE(row->history[FIGURE_ENERGY][0] == 2 * HISTORY_SIZE - 1);
	EXPECT_TRUE(isnan(row->history[FIGURE_ENERGY][1]));
	EXPECT_TRUE(row->history[FIGURE_ENERGY][HISTORY_SIZE - 1] == HISTORY_SIZE);
}

TEST(a_copy_has_links_of_its_own)
{
	struct model *copy;

	frame("12345678");
	copy = model_copy(&model);
	ASSERT_NE(NULL, copy);
	frame("00000000");
	EXPECT_TRUE(copy->rows[0].links[0].rate.value == 1e9);
	EXPECT_TRUE(copy->rows[1].links[NR_LINKS - 1].rate.value == 8e9);
	free(copy);
}

TEST_HARNESS_MAIN
