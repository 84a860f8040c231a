// SPDX-License-Identifier: MIT
/*
 * From the counters of a scope to a value that can stand beside those of other passes.
 *
 * What a core counted is scaled by the first pass's cycles over those of its own
 * group, so a ratio to cycles is always that of one pass. Any other count stays as it
 * is, and its rate is by its own pass's time.
 */
#include <math.h>

#include "counters.h"

static double count_of(const struct counter *counter)
{
	return value_real(counter->reading.count.value);
}

static void add_result(struct result *sum, const struct result *part, unsigned int marks)
{
	sum->value = value_plus(sum->value, part->value);
	sum->bound += part->bound;
	sum->marks |= part->marks | marks;
}

static void add_piece(const struct counters *counters, const struct counter *counter,
		      struct reading *sum)
{
	unsigned int marks = counter->pass && !counters->multiplex ? MARK_REPLAYED : 0;

	add_result(&sum->count, &counter->reading.count, marks);
	add_result(&sum->rate, &counter->reading.rate, marks);
	sum->seconds = counter->reading.seconds;
}

/* Each core's cycles have a pinned counter. The first group's are closer to its events. */
static void add_cycles(const struct counters *counters, const struct scope *piece,
		       struct reading *sum)
{
	const struct counter *first = counters_find(counters, piece, 1);
	struct scope cores[MAX_PARTS];

	if (first && !(first->reading.count.marks & (MARK_MULTIPLEXED | MARK_NOT_COUNTED))) {
		add_piece(counters, first, sum);
		return;
	}
	for (size_t i = 0, nr = scope_split(piece, PER_INSTANCE, cores); i < nr; i++)
		add_piece(counters, counters_find(counters, &cores[i], 0), sum);
}

static void normalise(const struct counters *counters, const struct scope *pieces, size_t nr,
		      struct result *count)
{
	struct reading first = { .count.value = uint_value(0) };
	double own = 0, wanted;

	for (size_t i = 0; i < nr; i++) {
		const struct counter *counter = counters_find(counters, &pieces[i], 0);
		const struct scope cycles = cycles_of(&pieces[i]);

		/* A feed has no pool, and so no passes. */
		if (counter->pinned)
			return;
		own += count_of(counters_find(counters, &cycles, counter->pass + 1));
		add_cycles(counters, &cycles, &first);
	}

	wanted = value_real(first.count.value);
	count->marks |= first.count.marks;
	if (own == wanted)
		return;
	if (own && wanted) {
		count->value = real_value(value_real(count->value) * wanted / own);
	} else {
		count->value = (struct value) {};
		count->marks |= MARK_NOT_COUNTED;
	}
}

static void want(struct counters *counters, const struct scope *scope, const struct scope *pieces,
		 size_t nr)
{
	const struct scope cycles = cycles_of(scope);
	bool cores = is_of_cores(scope->config);
	struct scope each[MAX_PARTS];

	for (size_t i = 0; i < nr && !(cores && scope->config == cycles.config); i++)
		counters_want(counters, &pieces[i], 0);

	nr = cores ? scope_split(&cycles, PER_INSTANCE, each) : 0;
	for (size_t i = 0; i < nr; i++)
		counters_want(counters, &each[i], 0);
}

/* Only what may not fit in one pass is split. The backend combines the rest. */
static size_t split(const struct counters *counters, const struct scope *scope,
		    struct scope pieces[MAX_PARTS], unsigned int *instances)
{
	bool cores = is_of_cores(scope->config);
	size_t nr = scope_split(scope, cores && !counters->cores_apart ? PER_TILE : PER_INSTANCE,
				pieces);
	bool apart = cores || CONFIG_UNIT(scope->config) == GPU_PMU_UNIT_OA;

	for (size_t i = 0; i < nr; i++) {
		*instances += __builtin_popcountll(pieces[i].instances);
		apart = apart || (!counters->nr_passes && capacity_for(&pieces[i]));
	}
	if (!nr || apart || (counters->nr_passes && !counters_find(counters, scope, 0)))
		return nr;
	*pieces = *scope;
	return 1;
}

static void combine_tiles(const struct scope *pieces, size_t nr, struct reading *sum)
{
	uint64_t tiles = 0;

	for (size_t i = 0; i < nr; i++)
		tiles |= pieces[i].tiles;
	if (nr == 1 || !tiles || !scope_is_named(pieces) ||
	    gpupmu_event_combination(pieces->event) != GPUPMU_COMBINE_MEAN)
		return;
	sum->count = result_times(sum->count, 1.0 / __builtin_popcountll(tiles));
	sum->rate = result_times(sum->rate, 1.0 / __builtin_popcountll(tiles));
}

struct reading counters_take(struct counters *counters, const struct scope *scope)
{
	bool cores = is_of_cores(scope->config);
	bool cycles = cores && scope->config == cycles_of(scope).config;
	struct reading sum = { .seconds = NAN };
	struct scope pieces[MAX_PARTS];
	size_t nr = split(counters, scope, pieces, &sum.instances);

	if (!nr) {
		sum.count.marks = MARK_UNSUPPORTED;
		sum.rate.marks = MARK_UNSUPPORTED;
		return sum;
	}
	if (!counters->nr_passes) {
		want(counters, scope, pieces, nr);
		return sum;
	}

	sum.count.value = uint_value(0);
	sum.rate.value = uint_value(0);
	for (size_t i = 0; i < nr; i++) {
		if (cycles)
			add_cycles(counters, &pieces[i], &sum);
		else
			add_piece(counters, counters_find(counters, &pieces[i], 0), &sum);
	}
	combine_tiles(pieces, nr, &sum);
	if (cores && !cycles && !(scope->config & (GPU_PMU_CONFIG_GAP | GPU_PMU_CONFIG_SPAN)))
		normalise(counters, pieces, nr, &sum.count);
	return sum;
}

void counters_spread(const struct counters *counters, const struct scope *cycles,
		     struct core_counts *counts)
{
	struct scope cores[MAX_PARTS];
	size_t nr = counters->nr_passes ? scope_split(cycles, PER_INSTANCE, cores) : 0;
	double sum = 0, most = 0;

	counts->cores = 0;
	for (size_t i = 0; i < nr; i++) {
		double own = fmax(count_of(counters_find(counters, &cores[i], 0)), 0);

		counts->cores += own > 0;
		sum += own;
		most = fmax(most, own);
	}
	/* As a share, since these were not read at the same latch as the events. */
	counts->longest = sum ? counts->cycles * (most / sum) : counts->cycles;
}
