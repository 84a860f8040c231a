// SPDX-License-Identifier: MIT
/*
 * Which tiles, links and cores of a GPU an event stands for.
 */
#include "names.h"
#include "scope.h"

/* sysfs does not number a provider's own units, so any of them passes for another. */
static bool unit_is(const struct gpupmu_unit *unit, unsigned int number)
{
	unsigned int known = known_unit_id(gpupmu_unit_name(unit));

	return known ? number == known : number >= GPU_PMU_UNIT_DYNAMIC;
}

const struct gpupmu_unit *find_unit(const struct gpupmu_gpu *gpu, int tile, uint64_t config)
{
	unsigned int number = tile == WHOLE ? GPUPMU_TILE_COMMON : tile;
	const struct gpupmu_unit *unit;

	for (size_t i = 0; (unit = gpupmu_unit_at(gpu, i)); i++)
		if (gpupmu_unit_tile(unit) == number && unit_is(unit, CONFIG_UNIT(config)))
			break;
	return unit;
}

struct scope scope_of_event(const struct gpupmu_gpu *gpu, const struct gpupmu_event *event)
{
	return (struct scope) {
		.place = whole_gpu(gpu),
		.event = event,
		.config = event ? gpupmu_event_config(event) : 0,
	};
}

static bool takes_raw(const struct gpupmu_gpu *gpu, uint64_t config)
{
	const struct gpupmu_unit *unit;

	for (size_t i = 0; (unit = gpupmu_unit_at(gpu, i)); i++)
		if (unit_is(unit, CONFIG_UNIT(config)) && *gpupmu_unit_chip(unit))
			return true;
	return false;
}

struct scope scope_of_selector(const struct gpupmu_gpu *gpu, const struct gpupmu_selector *selector)
{
	bool raw = selector->config & GPU_PMU_CONFIG_RAW;
	uint64_t telling = GPU_PMU_CONFIG_UNIT | (raw ? 0 : GPU_PMU_CONFIG_EVENT);
	struct scope scope = {
		.place = whole_gpu(gpu),
		.config = selector->config & ~GPU_PMU_CONFIG_TILE_MASK,
		.tiles = selector->config / GPU_PMU_CONFIG_TILES(1),
		.instances = selector->instances,
	};

	if (raw && !takes_raw(gpu, scope.config))
		return scope;
	for (size_t i = 0; (scope.event = gpupmu_event_at(gpu, i)); i++)
		if (!((gpupmu_event_config(scope.event) ^ scope.config) & telling))
			break;
	return scope;
}

static size_t split_tile(const struct scope *scope, int tile, uint64_t instances, enum per per,
			 struct scope *parts)
{
	bool cores = is_of_cores(scope->config);
	struct scope part = *scope;
	size_t nr = 0;

	part.place.tile = tile;
	part.tiles = tile == WHOLE ? 0 : 1ULL << tile;
	part.instances = scope->instances ? scope->instances & instances : instances;
	if (scope->instances && !part.instances)
		return 0;

	if (!instances || (per != PER_INSTANCE && per != (cores ? PER_CORE : PER_LINK))) {
		*parts = part;
		return 1;
	}
	for (uint64_t left = part.instances; left; left &= left - 1) {
		part.instances = left & -left;
		*(cores ? &part.place.core : &part.place.link) = __builtin_ctzll(left);
		parts[nr++] = part;
	}
	return nr;
}

size_t scope_split(const struct scope *scope, enum per per, struct scope parts[MAX_PARTS])
{
	unsigned int nr_tiles = gpupmu_gpu_tiles(scope->place.gpu);
	uint64_t all = (1ULL << nr_tiles) - 1, tiles = scope->tiles ?: all, instances;
	size_t nr = 0;

	if (!scope->event)
		return 0;

	if (gpupmu_event_on_tile(scope->event, GPUPMU_TILE_COMMON, &instances)) {
		/* As in the PMU, a count of the whole GPU is never passed off as one tile's. */
		if ((tiles & all) == all)
			nr = split_tile(scope, WHOLE, instances, per, parts);
	} else {
		for (unsigned int i = 0; i < nr_tiles; i++)
			if (tiles >> i & 1 && gpupmu_event_on_tile(scope->event, i, &instances))
				nr += split_tile(scope, i, instances, per, parts + nr);
	}

	if (!nr || per != PER_GPU)
		return nr;
	*parts = *scope;
	return 1;
}
