// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rates and the slow-link rule of "gpupmu top", on a clock of the test's own.
 */
#include <kselftest_harness.h>
#include <math.h>

#include "top/model.h"
#include "util.h"

#define LOOK_MS		20
#define NR_LINKS	4

static void add_at(struct series *series, uint64_t ms, uint64_t count, uint64_t gap_ms)
{
	struct sample sample = { count, ms * NS_PER_MS, ms * NS_PER_MS, gap_ms * NS_PER_MS };

	series_add(series, &sample);
}

TEST(a_slow_source_gives_a_steady_rate)
{
	static const uint64_t refreshes[] = { 100, 700, 1000, 1010, 3000 };
	static const uint64_t frames[] = { 100, 1000, 5000 };

	for (size_t i = 0; i < ARRAY_SIZE(refreshes) * ARRAY_SIZE(frames); i++) {
		uint64_t refresh = refreshes[i / ARRAY_SIZE(frames)];
		uint64_t frame = frames[i % ARRAY_SIZE(frames)];
		struct series series;

		series_init(&series, refresh * NS_PER_MS, &(struct sample){});
		/* It counts 1000 a second, and the first step comes almost at once. */
		for (uint64_t ms = LOOK_MS; ms <= 60000; ms += LOOK_MS) {
			add_at(&series, ms, (ms + refresh - 30) / refresh * refresh, 0);
			if (ms % frame)
				continue;
			series_close(&series);
			if (isnan(series.rate.value) && ms < 2 * refresh + 500)
				continue;
			ASSERT_TRUE(fabs(series.rate.value - 1000) <= 50)
				TH_LOG("%g at %d ms, refresh %d, frame %d", series.rate.value,
				       (int)ms, (int)refresh, (int)frame);
		}
	}
}

TEST(a_slow_source_falls_to_zero_and_does_not_overshoot_after)
{
	struct series series;

	series_init(&series, NS_PER_SECOND, &(struct sample){});
	for (uint64_t ms = 100; ms <= 20000; ms += 100) {
		uint64_t s = ms / 1000;

		/* It is idle from 5 s to 15 s. */
		add_at(&series, ms, 1000 * (s < 5 ? s : s < 15 ? 5 : s - 10), 0);
		series_close(&series);
		ASSERT_FALSE(series.rate.value > 1000);
		if (ms >= 6500 && ms < 16000)
			ASSERT_TRUE(series.rate.value == 0);
	}
	EXPECT_TRUE(series.rate.value == 1000);
}

TEST(turns_are_scaled_and_gaps_are_told)
{
	const uint64_t second = NS_PER_SECOND;
	struct series series;

	series_init(&series, 0, &(struct sample){});
	series_add(&series, &(struct sample){ 0, second, 0, 0 });
	series_close(&series);
	EXPECT_TRUE(isnan(series.rate.value));

	series_add(&series, &(struct sample){ 100, 2 * second, second / 4, 0 });
	series_close(&series);
	EXPECT_TRUE(series.rate.value == 400 && series.rate.estimated && !series.rate.gap);

	series_add(&series, &(struct sample){ 100, 8 * second, second / 4, 0 });
	series_close(&series);
	EXPECT_TRUE(isnan(series.rate.value));

	series_init(&series, 0, &(struct sample){});
	add_at(&series, 1000, 70, 300);
	series_close(&series);
	EXPECT_TRUE(series.rate.value == 70 && !series.rate.estimated && series.rate.gap);
	add_at(&series, 2000, 170, 300);
	series_close(&series);
	EXPECT_TRUE(series.rate.value == 100 && !series.rate.gap);
}

static struct model model;
static struct link links[2][NR_LINKS];

/*
 * Ends a frame in which two GPUs' links carry the GB/s of these digits, or have a gap
 * at "?". Returns a letter for each link's state.
 */
static const char *frame(const char *rates)
{
	static char states[2 * NR_LINKS + 1];
	struct error error;

	for (int i = 0; i < 2 * NR_LINKS; i++) {
		struct link *link = &links[i / NR_LINKS][i % NR_LINKS];
		struct row *row = &model.rows[i / NR_LINKS];

		row->shown = true;
		row->links = links[i / NR_LINKS];
		row->nr_links = NR_LINKS;
		link->figure = FIGURE_LINK_TX;
		link->rate.gap = rates[i] == '?';
		link->rate.value = link->rate.gap ? 1e9 : (rates[i] - '0') * 1e9;
	}
	if (!model_advance(&model, &error))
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
		row->figures[FIGURE_ENERGY] = (struct reading){ .value = i };
		row->figures[FIGURE_ENERGY].gap = i == 2 * HISTORY_SIZE - 2;
		frame("00000000");
	}
	EXPECT_EQ(HISTORY_SIZE, row->nr_history);
	EXPECT_TRUE(row->history[FIGURE_ENERGY][0] == 2 * HISTORY_SIZE - 1);
	EXPECT_TRUE(isnan(row->history[FIGURE_ENERGY][1]));
	EXPECT_TRUE(row->history[FIGURE_ENERGY][HISTORY_SIZE - 1] == HISTORY_SIZE);
}

TEST_HARNESS_MAIN
