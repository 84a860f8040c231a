// SPDX-License-Identifier: MIT
/*
 * From counts to a value that can stand beside those of other passes, and its marks.
 *
 * What a core counted is scaled by the first pass's cycles over those of its own
 * group, so a ratio to cycles is always that of one pass. Any other count stays as it
 * is, and its rate is by its own pass's time.
 */
#include <math.h>

#include "counters.h"

static bool is_whole(const struct counter *counter)
{
	return counter->rise.running_ns >= counter->rise.enabled_ns;
}

static struct value extrapolate(const struct counter *counter)
{
	const struct tally *rise = &counter->rise;

	if (!rise->running_ns)
		return (struct value) {};
	if (is_whole(counter))
		return uint_value(rise->count);
	return real_value((double)rise->count * rise->enabled_ns / rise->running_ns);
}

/* With the times of the counter, and what its GPU did meanwhile. */
static void add_piece(const struct counters *counters, const struct counter *counter,
		      struct reading *sum, double *rate)
{
	const struct gpupmu_gpu *gpu = counter->at.place.gpu;
	unsigned int pass = counters->multiplex ? 0 : counter->pass;
	const struct scope gaps = gaps_of(gpu), own_gaps = own_gaps_of(&counter->at);
	const struct counter *own = counters_find(counters, &own_gaps, 0);
	const struct tally *gap = &(own ?: counters_find(counters, &gaps, pass + 1))->rise;
	struct value count = extrapolate(counter);

	if (count.type == VALUE_UNKNOWN)
		sum->marks |= MARK_NOT_COUNTED;
	else if (!is_whole(counter))
		sum->marks |= MARK_MULTIPLEXED;
	if (pass)
		sum->marks |= MARK_REPLAYED;

	if (!counts_gaps(&counter->at)) {
		if (gap->count)
			sum->marks |= MARK_GAP;
		/* The two are not read at quite the same moment. */
		if (!counter->rise.count && gap->count > 0.99 * gap->enabled_ns)
			count = (struct value) {};
		if (gap->enabled_ns < 1e6 * gpupmu_gpu_refresh_ms(gpu) * counters->nr_spans)
			sum->marks |= MARK_SHORT;
	}

	sum->count = value_plus(sum->count, count);
	sum->seconds = (double)counter->rise.enabled_ns / NS_PER_SECOND;
	*rate += value_real(count) / sum->seconds;
}

/* Each core's cycles have a pinned counter. The first group's are closer to its events. */
static void add_cycles(const struct counters *counters, const struct scope *piece,
		       struct reading *sum, double *rate)
{
	const struct counter *first = counters_find(counters, piece, 1);
	struct scope cores[MAX_PARTS];

	if (first && is_whole(first)) {
		add_piece(counters, first, sum, rate);
		return;
	}
	for (size_t i = 0, nr = scope_split(piece, PER_INSTANCE, cores); i < nr; i++)
		add_piece(counters, counters_find(counters, &cores[i], 0), sum, rate);
}

static void normalise(const struct counters *counters, const struct scope *pieces, size_t nr,
		      struct reading *sum)
{
	struct reading first = { .count = uint_value(0) };
	double own = 0, rate = 0, wanted;

	for (size_t i = 0; i < nr; i++) {
		const struct counter *counter = counters_find(counters, &pieces[i], 0);
		const struct scope cycles = cycles_of(&pieces[i]);

		/* A feed has no pool, and so no passes. */
		if (counter->pinned)
			return;
		own += value_real(extrapolate(counters_find(counters, &cycles, counter->pass + 1)));
		add_cycles(counters, &cycles, &first, &rate);
	}

	wanted = value_real(first.count);
	sum->marks |= first.marks;
	if (own == wanted)
		return;
	if (own && wanted) {
		sum->count = real_value(value_real(sum->count) * wanted / own);
	} else {
		sum->count = (struct value) {};
		sum->marks |= MARK_NOT_COUNTED;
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

struct reading counters_take(struct counters *counters, const struct scope *scope)
{
	bool cores = is_of_cores(scope->config);
	bool cycles = cores && scope->config == cycles_of(scope).config;
	struct reading sum = { .seconds = NAN };
	struct scope pieces[MAX_PARTS];
	double rate = 0;
	size_t nr;

	nr = scope_split(scope, cores && !counters->cores_apart ? PER_TILE : PER_INSTANCE, pieces);
	if (!nr) {
		sum.marks = MARK_UNSUPPORTED;
		return sum;
	}
	if (!counters->nr_passes) {
		want(counters, scope, pieces, nr);
		return sum;
	}

	sum.count = uint_value(0);
	sum.marks = gpupmu_event_sampled(scope->event) ? MARK_SAMPLED : 0;
	for (size_t i = 0; i < nr; i++) {
		sum.instances += __builtin_popcountll(pieces[i].instances);
		if (cycles)
			add_cycles(counters, &pieces[i], &sum, &rate);
		else
			add_piece(counters, counters_find(counters, &pieces[i], 0), &sum, &rate);
	}

	if (rate > 0)
		sum.seconds = value_real(sum.count) / rate;
	if (cores && !cycles && !counts_gaps(scope))
		normalise(counters, pieces, nr, &sum);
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
		double own = counters_find(counters, &cores[i], 0)->rise.count;

		counts->cores += own > 0;
		sum += own;
		most = fmax(most, own);
	}
	/* As a share, since these were not read at the same latch as the events. */
	counts->longest = sum ? counts->cycles * (most / sum) : counts->cycles;
}
