// SPDX-License-Identifier: MIT
/*
 * Finds the passes that split the fewest formulas, by branch and bound.
 *
 * Keeping a formula joins its items into one piece, and a choice of formulas is
 * possible if its pieces can be packed into the passes. Both problems are NP-hard,
 * so the work is bounded: in steps, not time, so that a plan is always the same.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/search.h"

#define SEARCH_STEPS	200000
#define PACKING_STEPS	2000

/* The items of @weight formulas. It shares some with @overlaps other sets. */
struct set {
	uint16_t items[METRIC_MAX_EVENTS];
	unsigned int nr;
	unsigned int weight;
	unsigned int overlaps;
};

struct search {
	struct plan_pool *pool;
	unsigned int nr_passes;
	int never_first;		/* an item, or -1 */
	struct set *sets;
	size_t nr_sets;

	/* The pieces, as trees. @joined has the roots that were hung on others, in order. */
	uint16_t parent[PLAN_MAX_ITEMS];
	uint16_t size[PLAN_MAX_ITEMS];
	uint16_t joined[PLAN_MAX_ITEMS];
	size_t nr_joined;

	/* The latest packing. @pieces are the roots with several items, the largest first. */
	uint16_t pieces[PLAN_MAX_ITEMS];
	size_t nr_pieces;
	size_t nr_loose;
	uint16_t pass[PLAN_MAX_ITEMS];
	uint16_t load[PLAN_MAX_ITEMS];

	unsigned int least_split;
	unsigned long steps;
};

static unsigned int root_of(const struct search *search, unsigned int item)
{
	while (search->parent[item] != item)
		item = search->parent[item];
	return item;
}

/* Returns the size of the piece. */
static unsigned int join(struct search *search, const struct set *set)
{
	unsigned int root = root_of(search, set->items[0]);

	for (size_t i = 1; i < set->nr; i++) {
		unsigned int other = root_of(search, set->items[i]);

		if (other == root)
			continue;
		search->parent[other] = root;
		search->size[root] += search->size[other];
		search->joined[search->nr_joined++] = other;
	}
	return search->size[root];
}

static void unjoin(struct search *search, size_t nr_joined)
{
	while (search->nr_joined > nr_joined) {
		unsigned int item = search->joined[--search->nr_joined];

		search->size[search->parent[item]] -= search->size[item];
		search->parent[item] = item;
	}
}

static bool is_loose(const struct search *search, int item)
{
	return item >= 0 && search->parent[item] == item && search->size[item] == 1;
}

/* The first pass with room, or @nr_passes. Empty ones come last, as pack_from() fills them. */
static unsigned int first_room(const struct search *search)
{
	unsigned int pass = 0;

	while (pass < search->nr_passes && search->load[pass] == search->pool->capacity)
		pass++;
	return pass;
}

/* Loose items fit anywhere, but one that cannot be first needs company. */
static bool loose_items_fit(const struct search *search)
{
	return !is_loose(search, search->never_first) || search->nr_loose > 1 ||
	       search->load[first_room(search)];
}

static bool pack_from(struct search *search, size_t index, unsigned long last_step)
{
	unsigned int piece, size, first = 0;

	if (index == search->nr_pieces)
		return loose_items_fit(search);
	if (++search->steps > last_step)
		return false;

	/* Pieces of one size are alike, and so are passes of one load. */
	piece = search->pieces[index];
	size = search->size[piece];
	if (index && search->size[search->pieces[index - 1]] == size)
		first = search->pass[search->pieces[index - 1]];

	for (unsigned int pass = first; pass < search->nr_passes; pass++) {
		unsigned int twin = first;

		if (search->load[pass] + size > search->pool->capacity)
			continue;
		while (search->load[twin] != search->load[pass])
			twin++;
		if (twin < pass)
			continue;

		search->pass[piece] = pass;
		search->load[pass] += size;
		if (pack_from(search, index + 1, last_step))
			return true;
		search->load[pass] -= size;
	}
	return false;
}

static bool pack(struct search *search)
{
	search->nr_pieces = 0;
	search->nr_loose = 0;
	for (size_t item = 0; item < search->pool->nr_items; item++) {
		size_t i = search->nr_pieces;

		search->nr_loose += is_loose(search, item);
		if (search->parent[item] != item || search->size[item] == 1)
			continue;
		for (; i && search->size[search->pieces[i - 1]] < search->size[item]; i--)
			search->pieces[i] = search->pieces[i - 1];
		search->pieces[i] = item;
		search->nr_pieces++;
	}
	memset(search->load, 0, search->nr_passes * sizeof(*search->load));
	return pack_from(search, 0, search->steps + PACKING_STEPS);
}

static void place_loose(struct search *search, unsigned int item)
{
	search->pass[item] = first_room(search);
	search->load[search->pass[item]]++;
}

/* The pieces are known to fit. */
static void keep_plan(struct search *search)
{
	struct plan_pool *pool = search->pool;

	pack(search);
	if (is_loose(search, search->never_first))
		place_loose(search, search->never_first);
	for (int item = 0; item < (int)pool->nr_items; item++) {
		if (is_loose(search, item) && item != search->never_first)
			place_loose(search, item);
		pool->items[item].pass = search->pass[root_of(search, item)];
	}
}

/* Decides on the sets from @index on, with @split formulas given up so far. */
static void decide(struct search *search, size_t index, unsigned int split)
{
	size_t nr_joined = search->nr_joined;
	bool small, is_free;

	/* The first descent gives a plan, so it always goes to the end. */
	if (split >= search->least_split ||
	    (++search->steps > SEARCH_STEPS && search->least_split != UINT_MAX))
		return;
	if (index == search->nr_sets) {
		search->least_split = split;
		keep_plan(search);
		return;
	}

	small = join(search, &search->sets[index]) <= search->pool->capacity;
	is_free = search->nr_joined == nr_joined;
	if (is_free || (small && pack(search)))
		decide(search, index + 1, split);
	unjoin(search, nr_joined);
	if (!is_free)
		decide(search, index + 1, split + search->sets[index].weight);
}

static unsigned int nr_shared(const struct set *a, const struct set *b)
{
	unsigned int nr = 0;

	for (size_t i = 0; i < a->nr; i++)
		for (size_t j = 0; j < b->nr; j++)
			nr += a->items[i] == b->items[j];
	return nr;
}

static void add_set(struct search *search, const struct plan_formula *formula)
{
	struct set set = { .nr = formula->nr_keys, .weight = 1 };

	/* There is nothing to decide about these. */
	if (set.nr < 2 || set.nr > search->pool->capacity)
		return;

	for (size_t i = 0; i < set.nr; i++)
		set.items[i] = plan_find(search->pool, formula->keys[i]) - search->pool->items;
	for (size_t i = 0; i < search->nr_sets; i++) {
		if (search->sets[i].nr == set.nr && nr_shared(&search->sets[i], &set) == set.nr) {
			search->sets[i].weight++;
			return;
		}
	}
	search->sets[search->nr_sets++] = set;
}

/* The contested sets come first: at the bottom of the tree they would be tried most often. */
static int compare_sets(const void *left, const void *right)
{
	const struct set *a = left, *b = right;

	if (a->overlaps != b->overlaps)
		return a->overlaps > b->overlaps ? -1 : 1;
	if (a->nr != b->nr)
		return a->nr > b->nr ? -1 : 1;
	return memcmp(a->items, b->items, sizeof(a->items));
}

bool plan_search(struct plan_pool *pool, unsigned int fewest, unsigned int most)
{
	struct search search = {
		.pool = pool,
		.never_first = -1,
		.sets = calloc(pool->nr_formulas + 1, sizeof(*search.sets)),
		.least_split = UINT_MAX,
	};

	if (!search.sets)
		return false;

	for (size_t i = 0; i < pool->nr_items; i++) {
		search.parent[i] = i;
		search.size[i] = 1;
		if (pool->items[i].never_first && pool->nr_items > 1 && pool->capacity > 1)
			search.never_first = i;
	}
	for (size_t i = 0; i < pool->nr_formulas; i++)
		add_set(&search, &pool->formulas[i]);
	for (size_t i = 0; i < search.nr_sets; i++)
		for (size_t j = 0; j < search.nr_sets; j++)
			search.sets[i].overlaps += !!nr_shared(&search.sets[i], &search.sets[j]);
	qsort(search.sets, search.nr_sets, sizeof(*search.sets), compare_sets);

	for (search.nr_passes = fewest; search.nr_passes <= most; search.nr_passes++) {
		search.steps = 0;
		decide(&search, 0, 0);
	}
	free(search.sets);
	return true;
}
