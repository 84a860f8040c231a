/* SPDX-License-Identifier: MIT */
/*
 * Shares events out over the fewest runs. A pool is a set of counters; all pools
 * count in every run. An item takes one counter of its pool, and its key is the
 * caller's: an event's id, a config, an index.
 */
#ifndef GPUPMU_METRICS_PLANNER_H
#define GPUPMU_METRICS_PLANNER_H

#include "metrics/table.h"

#define PLAN_MAX_ITEMS		512	/* in one pool */

/**
 * struct plan_item - something to count
 * @key: the caller's
 * @never_first: keep it from being first, and so alone, in its pass. It holds for
 *	one item of a pool, and if there are two items and two counters.
 * @pass: set by plan_make(), from 0
 */
struct plan_item {
	uint64_t key;
	bool never_first;
	unsigned int pass;
};

/**
 * struct plan_formula - items that are best counted in one pass
 * @keys: theirs
 * @nr_keys: how many
 * @split: set by plan_make() if they are not
 */
struct plan_formula {
	uint64_t keys[METRIC_MAX_EVENTS];
	size_t nr_keys;
	bool split;
};

/**
 * struct plan_pool - start from { .capacity = ... }
 * @capacity: counters
 * @items: each key once. plan_make() sorts them by pass, then into counters' order.
 * @nr_items: how many
 * @formulas: in the order in which they were added
 * @nr_formulas: how many
 * @nr_passes: set by plan_make(); none is empty, and the pool is idle in later runs
 */
struct plan_pool {
	unsigned int capacity;
	struct plan_item *items;
	size_t nr_items;
	struct plan_formula *formulas;
	size_t nr_formulas;
	unsigned int nr_passes;
};

/* A key that is there already changes nothing. */
bool plan_add_item(struct plan_pool *pool, uint64_t key, bool never_first, struct error *error);

/* Adds its items too. */
bool plan_add_formula(struct plan_pool *pool, const uint64_t *keys, size_t nr, struct error *error);

/* Adds a core's events, with ids for keys and 0 never first, and one formula for each metric. */
bool plan_add_metrics(struct plan_pool *pool, const struct metric_list *list, struct error *error);

/*
 * Puts each item into one pass, splitting the fewest formulas, and returns the
 * runs: at least 1, or 0 for an error. A pool takes the fewest passes that hold
 * its items; with @spread it takes more of the runs if that splits fewer formulas.
 */
unsigned int plan_make(struct plan_pool *pools, size_t nr, bool spread, struct error *error);

/* Or NULL. */
const struct plan_item *plan_find(const struct plan_pool *pool, uint64_t key);

void plan_pool_free(struct plan_pool *pool);

#endif
