// SPDX-License-Identifier: MIT
/*
 * The counters that are wanted, and the pass of each.
 */
#include <stdlib.h>

#include "counters.h"
#include "names.h"

#define COMPARE(a, b)	compare_numbers((uint64_t)(a), (uint64_t)(b))

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_identity(const void *left, const void *right)
{
	const struct counter *a = left, *b = right;

	return COMPARE(gpupmu_gpu_index(a->at.place.gpu), gpupmu_gpu_index(b->at.place.gpu)) ?:
	       COMPARE(CONFIG_UNIT(a->at.config), CONFIG_UNIT(b->at.config)) ?:
	       COMPARE(a->at.tiles, b->at.tiles) ?: COMPARE(a->at.instances, b->at.instances) ?:
	       COMPARE(a->at.config, b->at.config) ?: COMPARE(a->keeper, b->keeper);
}

static void sort_unique(struct counters *counters)
{
	size_t nr = 0;

	if (!counters->nr)
		return;
	qsort(counters->all, counters->nr, sizeof(*counters->all), by_identity);
	for (size_t i = 0; i < counters->nr; i++)
		if (!nr || by_identity(&counters->all[nr - 1], &counters->all[i]))
			counters->all[nr++] = counters->all[i];
	counters->nr = nr;
}

void counters_want(struct counters *counters, const struct scope *piece, unsigned int keeper)
{
	struct counter *all = grow(counters->all, counters->nr, sizeof(*all));

	counters->short_of_memory |= !all;
	if (!all)
		return;

	counters->all = all;
	all[counters->nr++] = (struct counter) {
		.at = *piece,
		.keeper = keeper,
		.pass = keeper ? keeper - 1 : 0,
		.pinned = !keeper,
	};
}

const struct counter *counters_find(const struct counters *counters, const struct scope *piece,
				    unsigned int keeper)
{
	const struct counter key = { .at = *piece, .keeper = keeper };

	return bsearch(&key, counters->all, counters->nr, sizeof(key), by_identity);
}

struct scope cycles_of(const struct scope *scope)
{
	struct scope cycles = *scope;

	cycles.config = GPU_PMU_CONFIG(CONFIG_UNIT(scope->config), GPU_PMU_AICORE_CYCLES);
	return cycles;
}

/* An OA unit is a pool of one metric set. */
unsigned int capacity_for(const struct scope *piece)
{
	const struct gpupmu_unit *unit;
	uint64_t total;

	if (piece->config & GPU_PMU_CONFIG_SET)
		return 1;
	unit = find_unit(piece->place.gpu, piece->place.tile, piece->config);
	return unit && gpupmu_unit_property(unit, "counters_total", &total) ? total : 0;
}

bool gpu_never_rotates(const struct gpupmu_gpu *gpu)
{
	const struct gpupmu_unit *unit;
	uint64_t value;

	for (size_t i = 0; (unit = gpupmu_unit_at(gpu, i)); i++)
		if (gpupmu_unit_property(unit, "never_rotates", &value) && value)
			return true;
	return false;
}

static struct plan_pool *pool_for(struct counters *counters, const struct scope *piece)
{
	struct pool_place *places, place = {
		piece->place.gpu, CONFIG_UNIT(piece->config),
		is_of_cores(piece->config) ? WHOLE : piece->place.tile,
	};
	struct plan_pool *pools;
	size_t i;

	for (i = 0; i < counters->nr_pools; i++) {
		places = &counters->places[i];
		if (places->gpu == place.gpu && places->unit == place.unit &&
		    places->tile == place.tile)
			return &counters->pools[i];
	}

	places = grow(counters->places, i, sizeof(*places));
	counters->places = places ?: counters->places;
	pools = grow(counters->pools, i, sizeof(*pools));
	counters->pools = pools ?: counters->pools;
	if (!places || !pools)
		return NULL;

	counters->nr_pools++;
	places[i] = place;
	pools[i].capacity = capacity_for(piece);
	return &pools[i];
}

/* A core's raw id is its own key, as in the planner's formulas. */
static uint64_t key_of(const struct scope *piece)
{
	if (piece->config & GPU_PMU_CONFIG_SET)
		return piece->config & GPU_PMU_CONFIG_SET;
	if (!is_of_cores(piece->config))
		return piece->config | GPU_PMU_CONFIG_TILES(piece->place.link + 1);
	if (piece->config & GPU_PMU_CONFIG_RAW)
		return piece->config & GPU_PMU_CONFIG_EVENT;
	return piece->config;
}

static bool competes(const struct scope *piece)
{
	if (CONFIG_UNIT(piece->config) == GPU_PMU_UNIT_OA)
		return piece->config & GPU_PMU_CONFIG_SET;
	return !is_of_cores(piece->config) || piece->config != cycles_of(piece).config;
}

bool counters_prefer(struct counters *counters, const struct scope *cycles,
		     const struct metric_list *list, struct error *error)
{
	struct scope tiles[MAX_PARTS];
	struct plan_pool *pool;

	if (!scope_split(cycles, PER_TILE, tiles))
		return true;
	pool = pool_for(counters, tiles);
	if (!pool)
		return fail(error, "out of memory");
	return !pool->capacity || plan_add_metrics(pool, list, error);
}

static bool fill_pools(struct counters *counters, struct error *error)
{
	size_t nr = 0;

	for (size_t i = 0; i < counters->nr; i++) {
		const struct scope *piece = &counters->all[i].at;
		struct plan_pool *pool;

		if (!competes(piece))
			continue;
		pool = pool_for(counters, piece);
		if (!pool)
			return fail(error, "out of memory");
		if (pool->capacity && !plan_add_item(pool, key_of(piece), !key_of(piece), error))
			return false;
	}

	/* What a feed supplies has no pool. */
	for (size_t i = 0; i < counters->nr_pools; i++) {
		if (counters->pools[i].nr_items) {
			counters->places[nr] = counters->places[i];
			counters->pools[nr++] = counters->pools[i];
		} else {
			plan_pool_free(&counters->pools[i]);
		}
	}
	counters->nr_pools = nr;
	return true;
}

static bool assign(struct counters *counters, struct counter *counter, struct error *error)
{
	struct plan_pool *pool = competes(&counter->at) ? pool_for(counters, &counter->at) : NULL;
	const struct plan_item *item = pool ? plan_find(pool, key_of(&counter->at)) : NULL;

	if (!item)
		return true;

	counter->pass = item->pass;
	counter->pinned = counter->at.config & GPU_PMU_CONFIG_SET;
	if (counter->pinned && counter->pass && counters->multiplex)
		return fail(error, "an OA unit cannot multiplex metric sets: %s",
			    "ask for one, or give a command and neither -I nor --no-replay");
	return true;
}

static bool check_turns(const struct counters *counters, struct error *error)
{
	for (size_t i = 0; i < counters->nr_pools; i++) {
		const struct pool_place *place = &counters->places[i];
		const struct plan_pool *pool = &counters->pools[i];

		if (pool->nr_passes > 1 && gpu_never_rotates(place->gpu))
			return fail(error, "dev%u counts %u %s events at once, %s %zu: %s, %s",
				    gpupmu_gpu_index(place->gpu), pool->capacity,
				    known_unit_name(place->unit),
				    "and cannot multiplex these", pool->nr_items,
				    "name fewer metrics, or give stat a command or --duration",
				    "and neither -I nor --no-replay");
	}
	return true;
}

bool counters_plan(struct counters *counters, struct error *error)
{
	unsigned int nr_passes = 1;
	size_t nr;

	sort_unique(counters);
	if (!fill_pools(counters, error))
		return false;
	/* Multiplexed, each turn more would leave less time to the others. */
	if (counters->nr_pools)
		nr_passes = plan_make(counters->pools, counters->nr_pools, !counters->multiplex,
				      error);
	if (!nr_passes || (counters->multiplex && !check_turns(counters, error)))
		return false;
	if (counters->multiplex)
		nr_passes = 1;

	nr = counters->nr;
	for (size_t i = 0; i < nr; i++) {
		struct counter counter;
		struct scope kept;

		if (!assign(counters, &counters->all[i], error))
			return false;

		counter = counters->all[i];
		kept = cycles_of(&counter.at);
		if (!counter.pinned && is_of_cores(kept.config))
			counters_want(counters, &kept, counter.pass + 1);
	}
	sort_unique(counters);

	counters->nr_passes = nr_passes;
	return !counters->short_of_memory || fail(error, "out of memory");
}

void counters_free(struct counters *counters)
{
	for (size_t i = 0; i < counters->nr_pools; i++)
		plan_pool_free(&counters->pools[i]);
	free(counters->pools);
	free(counters->places);
	free(counters->all);
}
