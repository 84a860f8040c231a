// SPDX-License-Identifier: MIT
/*
 * Pools of counters, and the runs that they need.
 */
#include <stdlib.h>

#include "metrics/search.h"

const struct plan_item *plan_find(const struct plan_pool *pool, uint64_t key)
{
	for (size_t i = 0; i < pool->nr_items; i++)
		if (pool->items[i].key == key)
			return &pool->items[i];
	return NULL;
}

bool plan_add_item(struct plan_pool *pool, uint64_t key, bool never_first, struct error *error)
{
	struct plan_item *grown;

	if (plan_find(pool, key))
		return true;
	if (pool->nr_items == PLAN_MAX_ITEMS)
		return fail(error, "over %d events want the same counters; ask for fewer",
			    PLAN_MAX_ITEMS);

	grown = grow(pool->items, pool->nr_items, sizeof(*grown));
	if (!grown)
		return fail(error, "out of memory");
	pool->items = grown;
	grown[pool->nr_items++] = (struct plan_item) { .key = key, .never_first = never_first };
	return true;
}

bool plan_add_formula(struct plan_pool *pool, const uint64_t *keys, size_t nr, struct error *error)
{
	struct plan_formula formula = {}, *grown;

	if (nr > METRIC_MAX_EVENTS)
		return fail(error, "a formula has over %d events", METRIC_MAX_EVENTS);

	for (size_t i = 0; i < nr; i++) {
		size_t first = 0;

		while (keys[first] != keys[i])
			first++;
		if (first == i)
			formula.keys[formula.nr_keys++] = keys[i];
		if (!plan_add_item(pool, keys[i], false, error))
			return false;
	}

	grown = grow(pool->formulas, pool->nr_formulas, sizeof(*grown));
	if (!grown)
		return fail(error, "out of memory");
	pool->formulas = grown;
	grown[pool->nr_formulas++] = formula;
	return true;
}

bool plan_add_metrics(struct plan_pool *pool, const struct metric_list *list, struct error *error)
{
	for (size_t i = 0; i < list->nr_ids; i++)
		if (!plan_add_item(pool, list->ids[i], !list->ids[i], error))
			return false;

	for (size_t i = 0; i < list->nr; i++) {
		const struct metric *metric = &list->metrics[i];
		uint64_t keys[METRIC_MAX_EVENTS];

		for (size_t j = 0; j < metric->nr_ids; j++)
			keys[j] = metric->ids[j];
		if (!plan_add_formula(pool, keys, metric->nr_ids, error))
			return false;
	}
	return true;
}

static unsigned int fewest_passes(const struct plan_pool *pool)
{
	return pool->nr_items ? (pool->nr_items - 1) / pool->capacity + 1 : 0;
}

static int compare_items(const void *left, const void *right)
{
	const struct plan_item *a = left, *b = right;

	if (a->pass != b->pass)
		return a->pass < b->pass ? -1 : 1;
	if (a->never_first != b->never_first)
		return a->never_first - b->never_first;
	return (a->key > b->key) - (a->key < b->key);
}

static void finish(struct plan_pool *pool)
{
	qsort(pool->items, pool->nr_items, sizeof(*pool->items), compare_items);
	pool->nr_passes = pool->items[pool->nr_items - 1].pass + 1;

	for (size_t i = 0; i < pool->nr_formulas; i++) {
		struct plan_formula *formula = &pool->formulas[i];

		formula->split = false;
		for (size_t j = 1; j < formula->nr_keys; j++)
			formula->split |= plan_find(pool, formula->keys[j])->pass !=
					  plan_find(pool, formula->keys[0])->pass;
	}
}

unsigned int plan_make(struct plan_pool *pools, size_t nr, bool spread, struct error *error)
{
	unsigned int runs = 1;

	for (size_t i = 0; i < nr; i++) {
		if (pools[i].nr_items && !pools[i].capacity)
			return fail(error, "no counter is free; stop another user of them");
		if (fewest_passes(&pools[i]) > runs)
			runs = fewest_passes(&pools[i]);
	}

	for (size_t i = 0; i < nr; i++) {
		unsigned int fewest = fewest_passes(&pools[i]);

		if (!pools[i].nr_items)
			continue;
		if (!plan_search(&pools[i], fewest, spread ? runs : fewest))
			return fail(error, "out of memory");
		finish(&pools[i]);
	}
	return runs;
}

void plan_pool_free(struct plan_pool *pool)
{
	free(pool->items);
	free(pool->formulas);
	*pool = (struct plan_pool) {};
}
