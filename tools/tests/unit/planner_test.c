// SPDX-License-Identifier: GPL-2.0-only
/*
 * The planner against trying every plan, on small seeded cases. Needs no module.
 */
#include <limits.h>

#include "metrics/planner.h"

#include <kselftest_harness.h>

#include "common.h"

#define MAX_ITEMS	9

static struct error error;

/* The keys are 0 to @nr_items - 1. */
static struct plan_pool random_pool(unsigned int *seed, unsigned int capacity, int nr_items,
				    int nr_formulas)
{
	struct plan_pool pool = { .capacity = capacity };
	bool rule = rand_r(seed) % 2, apart = rand_r(seed) % 2;
	int next = 0;

	for (int key = 0; key < nr_items; key++)
		plan_add_item(&pool, key, rule && !key, &error);
	while (nr_formulas--) {
		int nr = 2 + rand_r(seed) % 3;
		uint64_t keys[4];

		/* Formulas that are apart leave packing as the hard part. */
		for (int i = 0; i < nr; i++)
			keys[i] = (apart ? next++ : rand_r(seed)) % nr_items;
		plan_add_formula(&pool, keys, nr, &error);
	}
	return pool;
}

static bool is_split(const struct plan_formula *formula, const unsigned int *pass)
{
	for (size_t i = 1; i < formula->nr_keys; i++)
		if (pass[formula->keys[i]] != pass[formula->keys[0]])
			return true;
	return false;
}

/* The fewest split formulas, with the keys below @key placed in @used passes. */
static int try_all(const struct plan_pool *pool, unsigned int *pass, unsigned int *load,
		   unsigned int key, unsigned int used, unsigned int nr_passes)
{
	int best = INT_MAX, split = 0;

	if (key == pool->nr_items) {
		for (size_t i = 0; i < pool->nr_formulas; i++)
			split += is_split(&pool->formulas[i], pass);
		return plan_find(pool, 0)->never_first && load[pass[0]] == 1 ? INT_MAX : split;
	}
	for (pass[key] = 0; pass[key] <= used && pass[key] < nr_passes; pass[key]++) {
		if (load[pass[key]] == pool->capacity)
			continue;
		load[pass[key]]++;
		split = try_all(pool, pass, load, key + 1, used + (pass[key] == used), nr_passes);
		load[pass[key]]--;
		best = split < best ? split : best;
	}
	return best;
}

static int least_split(const struct plan_pool *pool, unsigned int nr_passes)
{
	unsigned int pass[MAX_ITEMS] = {}, load[MAX_ITEMS] = {};

	return try_all(pool, pass, load, 0, 0, nr_passes);
}

/* Returns how many formulas are split, or -1 if the plan breaks a rule. */
static int judge(const struct plan_pool *pool, size_t nr_items)
{
	unsigned int pass[PLAN_MAX_ITEMS] = {}, load = 0, now = 0;
	int split = 0;

	for (size_t i = 0; i < nr_items; i++) {
		const struct plan_item *item = &pool->items[i];

		if (load && item->pass == now + 1) {
			now++;
			load = 0;
		}
		if (item->pass != now || (item->never_first && !load) || ++load > pool->capacity ||
		    !plan_find(pool, i))
			return -1;
		pass[item->key] = now;
	}
	for (size_t i = 0; i < pool->nr_formulas; i++) {
		if (pool->formulas[i].split != is_split(&pool->formulas[i], pass))
			return -1;
		split += pool->formulas[i].split;
	}
	return pool->nr_items == nr_items && pool->nr_passes == now + 1 ? split : -1;
}

TEST(no_plan_splits_fewer_formulas)
{
	int gained = 0;

	for (unsigned int i = 0; i < 5000; i++) {
		unsigned int seed = i, capacity = 2 + rand_r(&seed) % 4;
		int nr = 2 + rand_r(&seed) % (MAX_ITEMS - 1);
		unsigned int bound = (nr + capacity - 1) / capacity;
		struct plan_pool pools[] = {
			random_pool(&seed, capacity, nr, rand_r(&seed) % 8), { .capacity = 1 },
		};
		int tight = least_split(pools, bound), loose = least_split(pools, bound + 1);

		for (unsigned int key = 0; key <= bound; key++)
			plan_add_item(&pools[1], key, false, &error);

		ASSERT_EQ(bound + 1, plan_make(pools, 2, false, &error));
		ASSERT_EQ(bound, pools->nr_passes);
		ASSERT_EQ(tight, judge(pools, nr))
			TH_LOG("seed %u", i);

		ASSERT_EQ(bound + 1, plan_make(pools, 2, true, &error));
		ASSERT_EQ(bound + (loose < tight), pools->nr_passes);
		ASSERT_EQ(loose, judge(pools, nr))
			TH_LOG("seed %u, spread", i);
		gained += loose < tight;
		plan_pool_free(&pools[0]);
		plan_pool_free(&pools[1]);
	}
	EXPECT_LT(0, gained);
}

TEST(formula_is_split_rather_than_leave_0_alone)
{
	struct plan_pool pool = { .capacity = 3 };

	plan_add_item(&pool, 0, true, &error);
	plan_add_formula(&pool, (uint64_t[]){ 1, 2, 3 }, 3, &error);
	EXPECT_EQ(2, plan_make(&pool, 1, false, &error));
	EXPECT_EQ(1, judge(&pool, 4));
}

TEST(pieces_are_packed_where_first_fit_fails)
{
	struct plan_pool pool = { .capacity = 10 };
	const uint64_t keys[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
				  19 };
	const size_t starts[] = { 0, 5, 9, 12, 15, 18, 20 };

	for (int i = 0; i < 6; i++)
		plan_add_formula(&pool, keys + starts[i], starts[i + 1] - starts[i], &error);
	EXPECT_EQ(2, plan_make(&pool, 1, false, &error));
	EXPECT_EQ(0, judge(&pool, 20));
}

TEST(search_that_is_cut_short_still_takes_the_fewest_runs)
{
	unsigned int seed = 1;
	struct plan_pool pool = random_pool(&seed, 8, PLAN_MAX_ITEMS, 300);

	EXPECT_FALSE(plan_add_item(&pool, PLAN_MAX_ITEMS, false, &error));
	EXPECT_EQ(PLAN_MAX_ITEMS / 8, plan_make(&pool, 1, false, &error));
	EXPECT_LT(0, judge(&pool, PLAN_MAX_ITEMS));
}

TEST(nothing_takes_one_run_and_no_counter_is_an_error)
{
	struct plan_pool pool = {};

	EXPECT_EQ(1, plan_make(&pool, 1, false, &error));
	EXPECT_EQ(0, pool.nr_passes);
	plan_add_item(&pool, 7, false, &error);
	EXPECT_EQ(0, plan_make(&pool, 1, false, &error));
	EXPECT_NE(NULL, strstr(error.text, "no counter is free"));
}

TEST_HARNESS_MAIN
