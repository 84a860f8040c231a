// SPDX-License-Identifier: MIT
/*
 * A counter's span is the time that its count covers, by the source's clock. A step is a rise of
 * the span, and its value is the count's rise over that. What is not known is the origin: when, by
 * our clock, the span was zero. No value is seen before it is made, so each look gives a latest
 * possible origin, and the earliest of those is the best.
 */
#include <math.h>
#include <sys/param.h>

#include "steps.h"

/* The poller reads a total this often, and a level this often, while they are looked at. */
#define POLL_NS		(10 * NS_PER_MS)
#define LEVEL_POLL_NS	(100 * NS_PER_MS)
/* A source's clock may lose 1 ns in so many on ours. */
#define DRIFT		5000
/* A better origin is approached by 1 ns in so many, so that the steps keep their lengths. */
#define SLEW		1000
/* A span that falls this much further behind than a refresh has left some time out. */
#define LAPSE_NS	NS_PER_SECOND
/* Held steps wait no longer than this. */
#define HOLD_NS		(2 * NS_PER_SECOND)

static uint64_t span_of(const struct steps *steps, const struct look *look)
{
	return steps->source.span == SPAN_NONE ? look->reading.enabled_ns : look->reading.span_ns;
}

static bool has_own_clock(const struct steps *steps)
{
	return steps->source.span == SPAN_EXACT && steps->source.level != LEVEL_READ;
}

/* Whether a new value is of the moment at which it appears, and not of some time before. */
static bool is_prompt(const struct meter_source *source)
{
	return source->span != SPAN_NONE && source->level != LEVEL_READ &&
	       !(source->marks & GPUPMU_MARK_SAMPLED);
}

/* How long before a look its new value may have been made, if the look came after @pause_ns. */
static uint64_t window_ns(const struct steps *steps, uint64_t pause_ns)
{
	const struct meter_source *source = &steps->source;

	if (is_prompt(source))
		return MIN(source->refresh_ns, pause_ns) + POLL_NS;
	if (!source->refresh_ns && !source->interval_ns)
		return 0;
	return source->refresh_ns + MAX(pause_ns, source->level ? LEVEL_POLL_NS : POLL_NS);
}

/* A prompt source's times are put in the middle of the usual window, which halves their doubt. */
static uint64_t lead_ns(const struct steps *steps)
{
	return is_prompt(&steps->source) ? window_ns(steps, steps->look_ns) / 2 : 0;
}

static void hand_over(struct steps *steps, const struct point *point)
{
	if (point->until_ns <= point->since_ns)
		return;
	if (steps->consumer->point)
		steps->consumer->point(steps->consumer, &steps->track, point);
	steps->until_ns = point->until_ns;
}

static void hand_over_gap(struct steps *steps, uint64_t until_ns)
{
	hand_over(steps, &(struct point) {
		.since_ns = steps->until_ns,
		.until_ns = until_ns,
		.doubt_ns = steps->doubt_ns,
		.value = NAN,
		.marks = (steps->source.marks & GPUPMU_MARK_SIMULATED) | GPUPMU_MARK_GAP |
			 GPUPMU_MARK_NOT_COUNTED,
	});
}

/* Whether the point is a rate over a length that is in too much doubt. */
static bool is_short(const struct steps *steps, const struct point *point, uint64_t length_ns)
{
	bool is_rate = steps->kind == STEP_GIVEN_AMOUNT ||
		       (steps->kind == STEP_RATE && steps->source.level != LEVEL_READ);

	/* A sampled source makes its count from the same times as its span. */
	return is_rate && point->value > 0 && !has_own_clock(steps) &&
	       !(steps->source.marks & GPUPMU_MARK_SAMPLED) &&
	       2 * (double)point->doubt_ns > SHORT_SHARE * (double)length_ns;
}

static void place(struct steps *steps, const struct step *step)
{
	uint64_t pause_ns = has_own_clock(steps) ? steps->best_pause_ns : step->pause_ns;
	uint64_t lead = lead_ns(steps), origin = steps->origin_ns, doubt;
	struct point point = { .value = step->value, .marks = step->marks };
	bool first = !steps->placed_ns;

	if (lead && !first && steps->placed_ns < origin + window_ns(steps, pause_ns))
		origin = MAX(origin, steps->placed_ns - step->length_ns / SLEW);
	steps->placed_ns = origin;
	doubt = window_ns(steps, MAX(pause_ns, steps->look_ns)) - lead + origin - steps->origin_ns;

	point.until_ns = origin + step->end_ns - lead;
	point.since_ns = first ? point.until_ns - step->length_ns : steps->until_ns;
	point.doubt_ns = MAX(doubt, steps->doubt_ns);
	if (is_short(steps, &point, step->length_ns))
		point.marks |= GPUPMU_MARK_SHORT;
	if (steps->in_gap) {
		hand_over_gap(steps, point.since_ns);
		point.since_ns = steps->until_ns;
	}
	hand_over(steps, &point);
	steps->doubt_ns = doubt;
	steps->in_gap = false;
}

static void place_held(struct steps *steps)
{
	for (size_t i = 0; i < steps->nr_held; i++)
		place(steps, &steps->held[i]);
	steps->nr_held = 0;
}

/* Ends a step at the last look. */
static void end_step(struct steps *steps, uint64_t pause_ns)
{
	const struct meter_reading *from = &steps->base.reading, *to = &steps->last.reading;
	double enabled = (double)(to->enabled_ns - from->enabled_ns);
	double running = (double)(to->running_ns - from->running_ns);
	double count = (double)(to->count - from->count) * steps->source.scale * steps->factor;
	struct step *step = &steps->held[steps->nr_held++];

	step->end_ns = span_of(steps, &steps->last);
	step->length_ns = step->end_ns - span_of(steps, &steps->base);
	step->pause_ns = pause_ns;
	step->marks = steps->source.marks | steps->last.marks |
		      (running < enabled ? GPUPMU_MARK_MULTIPLEXED : 0);
	if (steps->kind == STEP_GIVEN)
		step->value = steps->last.value;
	else if (steps->kind == STEP_GIVEN_AMOUNT)
		step->value = steps->last.value * NS_PER_SECOND / (double)step->length_ns;
	else if (steps->kind == STEP_SHARE)
		step->value = count / (double)(steps->last.clocks - steps->base.clocks);
	else if (steps->source.level)
		step->value = count * NS_PER_MS / (double)step->length_ns;
	else if (steps->source.span == SPAN_NONE)
		step->value = count * NS_PER_SECOND / running;
	else
		step->value = count * NS_PER_SECOND / (double)step->length_ns;
	if (!isfinite(step->value)) {
		step->value = NAN;
		step->marks |= GPUPMU_MARK_NOT_COUNTED;
	}
	steps->base = steps->last;

	/* Any other source's origin is known from the start, until there is a gap. */
	if (!(has_own_clock(steps) || (steps->in_gap && is_prompt(&steps->source))) ||
	    steps->placed_ns || steps->nr_held == STEPS_HELD ||
	    step->end_ns - steps->held->end_ns + step->length_ns >= HOLD_NS)
		place_held(steps);
}

/* Whether nobody knows when the first value that is seen was made, at the start or after a gap. */
static bool starts_untimed(const struct steps *steps)
{
	return steps->source.span == SPAN_SEEN && is_prompt(&steps->source) &&
	       steps->look_ns < steps->source.refresh_ns;
}

void steps_start(struct steps *steps, uint64_t ns)
{
	steps->last.ns = ns;
	steps->origin_ns = ns;
	steps->until_ns = ns;
	steps->best_pause_ns = UINT64_MAX;
	steps->nr_awaited = starts_untimed(steps);
}

/* The span may have stood still in the gap, so the origin has to be found again. */
static void extend_gap(struct steps *steps, const struct look *look)
{
	place_held(steps);
	steps->origin_ns = look->ns - span_of(steps, look);
	steps->placed_ns = 0;
	steps->best_pause_ns = UINT64_MAX;
	steps->in_gap = true;
}

/* The span of a source that has none is our own time, which moves even if the count is old. */
static uint64_t shortest_ns(const struct steps *steps)
{
	return MAX(steps->step_ns - steps->step_ns / 8,
		   steps->source.span == SPAN_NONE ? steps->source.refresh_ns : 0);
}

void steps_take(struct steps *steps, const struct look *look)
{
	uint64_t span = span_of(steps, look), pause_ns = look->ns - steps->last.ns;
	bool missed = look->reading.gap_ns != steps->last.reading.gap_ns;
	bool moved = span != span_of(steps, &steps->last);
	bool lapsed = moved && steps->origin_ns + span + steps->source.refresh_ns + LAPSE_NS <
			       steps->last.ns;

	/* What a source makes up for after a gap has no time of its own, and is left out too. */
	if (missed || lapsed)
		steps->nr_awaited = 1 + starts_untimed(steps);
	if (missed || lapsed || (moved && steps->nr_awaited && steps->in_gap))
		extend_gap(steps, look);
	steps->last = *look;
	if (has_own_clock(steps))
		steps->origin_ns += pause_ns / DRIFT;
	if (!moved && !missed)
		return;

	/* A level's span leaves out the moments in which it had no value, however short. */
	if (look->ns - span < steps->origin_ns || steps->source.level == LEVEL_READ)
		steps->origin_ns = look->ns - span;
	steps->best_pause_ns = MIN(steps->best_pause_ns, pause_ns);

	if (steps->nr_awaited) {
		steps->base = *look;
		steps->nr_awaited -= !missed;
	} else if (span - span_of(steps, &steps->base) >= shortest_ns(steps)) {
		end_step(steps, pause_ns);
	}
}

bool steps_begin_anew(const struct steps *steps)
{
	return steps->base.reading.enabled_ns == steps->last.reading.enabled_ns;
}

bool steps_cover(const struct steps *steps, uint64_t ns)
{
	return !steps->nr_awaited && steps->origin_ns + span_of(steps, &steps->base) >=
				  ns + window_ns(steps, steps->look_ns);
}

void steps_end(struct steps *steps, uint64_t ns)
{
	uint64_t rest = span_of(steps, &steps->last) - span_of(steps, &steps->base);

	if (rest && !steps->nr_awaited && !steps_cover(steps, ns))
		end_step(steps, steps->look_ns);
	place_held(steps);
	if (steps->in_gap || steps->until_ns + steps->track.resolution_ns + steps->doubt_ns < ns)
		hand_over_gap(steps, ns);
}
