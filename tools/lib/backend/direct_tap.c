// SPDX-License-Identifier: MIT
/*
 * Taps: what one counter takes from one GPU's polls. The rules are those of the kernel's pushed
 * counters, so that the two backends agree.
 */
#include <string.h>
#include <sys/param.h>

#include "direct_unit.h"

/* A poll that is later than this is a stall, and not the scheduler's jitter. */
#define GRACE_NS	(250 * NS_PER_MS)

static uint64_t gaps_at(const struct gap_clock *gaps, uint64_t time)
{
	time = MAX(time, gaps->start);
	if (gaps->open)
		return gaps->total + time - gaps->start;
	return gaps->total - (gaps->end - MIN(time, gaps->end));
}

/* A fault is found afterwards, so a gap begins in the past. */
static void begin_gap(struct tap *tap, uint64_t since)
{
	tap->missing = true;
	if (tap->counting && !tap->gaps.open) {
		tap->gaps.start = MAX(since, tap->gaps.end);
		tap->gaps.open = true;
	}
}

static void end_gap(struct tap *tap, uint64_t now)
{
	tap->missing = false;
	if (tap->gaps.open) {
		tap->gaps.total += now - tap->gaps.start;
		tap->gaps.end = now;
		tap->gaps.open = false;
	}
}

static bool is_unavailable(const struct tap *tap)
{
	return (tap->config & EVENT_BITS) == GAP_CONFIG;
}

struct totals tap_totals(const struct tap *tap, uint64_t now)
{
	if (is_unavailable(tap) || tap->config & GPU_PMU_CONFIG_GAP)
		return (struct totals) { .count = gaps_at(&tap->gaps, now) };
	return (struct totals) {
		.count = tap->config & GPU_PMU_CONFIG_SPAN ? tap->span_ns : tap->count,
		.missed_ns = gaps_at(&tap->gaps, now),
		.span_ns = tap->config & GPU_PMU_CONFIG_SPAN ? 0 : tap->span_ns,
	};
}

static void show(struct tap *tap, uint64_t now)
{
	__atomic_store_n(&tap->shown, tap_totals(tap, now).count, __ATOMIC_RELAXED);
}

static bool is_span_of(const struct tap *tap, const struct count *count)
{
	return count->offered && count->event == ((tap->config & WHAT_BITS) | GPU_PMU_CONFIG_SPAN);
}

static bool is_on_tile(const struct tap *tap, uint8_t tile)
{
	return slot_covers(tap->slot, FIELD_GET(GPU_PMU_CONFIG_TILE_MASK, tap->config), tile);
}

static bool selects(const struct tap *tap, const struct count *count)
{
	for (const struct hold *hold = tap->holds; hold; hold = hold->sibling)
		if (hold_selects(hold, count))
			return true;

	return !tap->holds && count->offered && !count->state.unit &&
	       count->event == (tap->config & EVENT_BITS) && is_on_tile(tap, count->tile) &&
	       (!tap->instances ||
		(count->instance != NO_INSTANCE && tap->instances >> count->instance & 1));
}

static bool lacks_unit(const struct tap *tap)
{
	for (const struct hold *hold = tap->holds; hold; hold = hold->sibling)
		if (hold->unit->error || !hold->unit->offered)
			return true;
	return false;
}

static bool counts_reports(const struct tap *tap)
{
	uint64_t what = tap->config & WHAT_BITS;

	return what == STREAM_CONFIG || what == LOST_CONFIG;
}

void taps_add(struct slot *slot, uint32_t event, uint8_t tile, uint64_t amount)
{
	for (struct tap *tap = slot->taps; tap; tap = tap->next)
		if ((tap->config & WHAT_BITS) == event && tap->counting && is_on_tile(tap, tile))
			tap->count += amount;
}

static unsigned int interval_ms(const struct slot *slot)
{
	for (const struct tap *tap = slot->taps; tap; tap = tap->next)
		if (tap->counter >= 0 && !tap->unhurried)
			return POLLER_INTERVAL_MS;
	return slot->taps ? UNHURRIED_INTERVAL_MS : POLLER_INTERVAL_MS;
}

/* Each run of the poller does this for every tap, so other events' counts are passed over early. */
static void wish(const struct tap *tap, struct poller *poller, uint64_t now)
{
	uint64_t look_us = MIN(tap->look_ns / 1000 + 1, UINT32_MAX);

	for (struct count *count = poller->counts; count < counts_end(poller); count++) {
		if (!tap->holds && (count->event ^ tap->config) & EVENT_BITS)
			continue;
		if (!selects(tap, count) && !is_span_of(tap, count))
			continue;
		count->wanted = true;
		if (now < tap->look_ends_ns)
			count->look_us = MIN(count->look_us ?: UINT32_MAX, look_us);
	}
}

void taps_wish(const struct slot *slot, struct poller *poller, uint64_t now)
{
	poller->active = slot->taps;
	poller->interval_ms = interval_ms(slot);
	for (struct count *count = poller->counts; count < counts_end(poller); count++) {
		count->wanted = false;
		count->look_us = 0;
	}
	for (const struct tap *tap = slot->taps; tap; tap = tap->next)
		wish(tap, poller, now);
}

/* gpu/unavailable/ runs while the GPU cannot be read, or any running counter of it is missed. */
static void review_unavailable(struct slot *slot, uint64_t now)
{
	uint64_t since = UINT64_MAX;

	for (struct tap *tap = slot->taps; tap; tap = tap->next)
		if (!is_unavailable(tap) && tap->gaps.open)
			since = MIN(since, tap->gaps.start);

	for (struct tap *tap = slot->taps; tap; tap = tap->next) {
		if (!is_unavailable(tap))
			continue;
		if (since != UINT64_MAX || !slot->alive)
			begin_gap(tap, slot->alive ? since : MIN(since, tap->good_ns));
		else
			end_gap(tap, now);
	}
}

static void note_meaning(struct meaning *seen, const struct count *count)
{
	seen->sampled |= count->sampled;
	seen->delicate |= count->delicate;
	seen->refresh_ms = MAX(seen->refresh_ms, count->refresh_ms);
}

/*
 * A count's first known total is only the tap's baseline. So what a source catches up after a gap
 * goes only to the taps that ran through all of the gap.
 */
static void take(struct tap *tap, const struct poller *poller, bool may_prime, uint64_t now)
{
	const struct slot *slot = tap->slot;
	bool missing = false, any_known = false, any_rose = false;
	const struct count *span = NULL;
	struct meaning seen = {};
	uint32_t places = 0;
	uint64_t rise = 0;

	for (size_t i = 0; i < slot->nr_counts; i++) {
		const struct count *count = &poller->counts[i];
		uint64_t *word = &tap->primed[i / 64], bit = 1ULL << i % 64;

		if (is_span_of(tap, count))
			span = count;
		if (!selects(tap, count))
			continue;

		note_meaning(&seen, count);
		places |= 1U << MIN(count->tile, PLACE_COMMON);
		if (!poller->alive || !count->wanted || !count->known ||
		    !(*word & bit || may_prime)) {
			missing = true;
			*word &= tap->counting ? UINT64_MAX : ~bit;
			continue;
		}
		if (*word & bit && tap->counting) {
			rise += count->total - slot->counts[i].total;
			any_rose = true;
		}
		*word |= bit;
		any_known = true;
	}

	if (any_rose) {
		unsigned int parts = tap->mean ? __builtin_popcount(places) : 1;

		tap->count += (rise + tap->remainder) / parts;
		tap->remainder = (rise + tap->remainder) % parts;
	}
	if (span && any_known) {
		tap->span_ns += any_rose ? span->total - tap->span_mark : 0;
		tap->span_mark = span->total;
		seen.has_span = true;
		seen.exact_span = !span->sampled;
		tap->seen = seen;
	}

	if (missing || lacks_unit(tap) || (counts_reports(tap) ? !poller->alive : !places)) {
		begin_gap(tap, tap->good_ns);
	} else {
		end_gap(tap, now);
		tap->good_ns = MIN(poller->read_ns, now);
	}
}

static void latch(struct tap *tap)
{
	tap->latched = tap_totals(tap, tap->latch_ns);
	tap->latch_ns = 0;
}

void taps_take(struct slot *slot, const struct poller *poller, uint64_t serial, uint64_t now)
{
	taps_check_stall(slot, now);
	slot->polled_ns = now;
	slot->alive = poller->alive;

	for (struct tap *tap = slot->taps; tap; tap = tap->next)
		if (!is_unavailable(tap))
			take(tap, poller, serial >= tap->serial, now);
	review_unavailable(slot, now);

	for (struct tap *tap = slot->taps; tap; tap = tap->next) {
		if (is_unavailable(tap) && poller->alive)
			tap->good_ns = MIN(poller->read_ns, now);
		if (tap->latch_ns && serial >= tap->serial)
			latch(tap);
		show(tap, now);
	}

	for (size_t i = 0; poller->alive && i < slot->nr_counts; i++)
		if (poller->counts[i].wanted && poller->counts[i].known)
			slot->counts[i].total = poller->counts[i].total;
}

static void unprime(struct tap *tap)
{
	memset(tap->primed, 0, sizeof(tap->primed));
	begin_gap(tap, tap->good_ns);
}

void taps_break(struct slot *slot)
{
	slot->alive = false;
	for (struct tap *tap = slot->taps; tap; tap = tap->next)
		unprime(tap);
}

void taps_check_stall(struct slot *slot, uint64_t now)
{
	uint64_t due = slot->polled_ns + interval_ms(slot) * NS_PER_MS;

	if (now <= due + GRACE_NS)
		return;

	slot->alive = false;
	for (struct tap *tap = slot->taps; tap; tap = tap->next)
		begin_gap(tap, due);
}

void tap_attach(struct tap *tap)
{
	tap->counting = false;
	tap->look_ends_ns = 0;
	unprime(tap);
	tap->next = tap->slot->taps;
	tap->slot->taps = tap;
}

void tap_begin(struct tap *tap, uint64_t now)
{
	struct slot *slot = tap->slot;

	tap->counting = true;
	tap->good_ns = now;
	tap->gaps.start = now;
	tap->gaps.end = now;
	for (struct hold *hold = tap->holds; hold; hold = hold->sibling) {
		hold->refused = false;
		if (hold->stream) {
			stream_begin(hold->stream, now);
			slot_ask(slot);
		}
	}
	if (slot->answered < tap->serial) {
		slot->alive = false;
		unprime(tap);
	} else if (tap->missing && !is_unavailable(tap)) {
		begin_gap(tap, now);
	}
	review_unavailable(slot, now);
}

void tap_end_flush(struct tap *tap)
{
	if (!tap->latch_ns)
		return;

	begin_gap(tap, tap->good_ns);
	latch(tap);
}

void tap_detach(struct tap *tap)
{
	struct tap **link = &tap->slot->taps;
	const struct totals *end = &tap->latched;

	while (*link != tap)
		link = &(*link)->next;
	*link = tap->next;
	if (!tap->counting)
		return;

	for (struct hold *hold = tap->holds; hold; hold = hold->sibling)
		if (hold->stream)
			stream_end(hold->stream, tap->good_ns);

	/* The tap ends as of its flush, however long another GPU has kept the caller waiting. */
	if (is_unavailable(tap) || tap->config & GPU_PMU_CONFIG_GAP) {
		tap->gaps = (struct gap_clock) { .total = end->count };
	} else {
		tap->gaps = (struct gap_clock) { .total = end->missed_ns };
		tap->count = end->count;
		tap->span_ns = tap->config & GPU_PMU_CONFIG_SPAN ? end->count : end->span_ns;
	}
	show(tap, 0);
}
