// SPDX-License-Identifier: MIT
/*
 * From counts to amounts, rates, bounds and marks.
 *
 * A source's value is up to one refresh old. So a count includes up to that much from before its
 * start, and lacks up to that much before its end. The two errors have opposite signs, so together
 * they are at most the peak rate times one refresh, which is called the blind time here. Nothing
 * tells us a GPU's peak, so it is taken to be the highest rate that the counts allow for.
 *
 * A level's mean is the rise of its integral over the rise of its span. It can be wrong only by
 * what the level did between readings, which is taken to be no more than it was seen to change.
 */
#include <math.h>
#include <sys/param.h>

#include "meter.h"

/* A gap up to this long, and within one refresh, only widens the bound. */
#define SMALL_GAP_NS	(100 * NS_PER_MS)
/* A source's clock and its count are in step to within this. */
#define TICK_NS		NS_PER_MS
/* A span that is further behind the time has waited for its source to move. */
#define LAG_NS		(20 * NS_PER_MS)

/* The poller reads a level four times for each look, but no more often than this. */
#define LEVEL_READ_NS	(100 * NS_PER_MS)
/* A level whose readings lack this much time, beyond the blind time, is of a GPU that slept. */
#define SLEPT_NS	(500 * NS_PER_MS)

/* What happened between two points. Times are in ns, and @count is NAN if there is none. */
struct stretch {
	double count;
	double time;
	double span;
	double gap;
	double idle;
	double age;		/* of the older of the values at its ends */
	double blind;
	double ceiling;
	bool from_start;	/* it begins at a start, not where the source moved */
	enum span_kind span_kind;
	enum level_kind level;
	unsigned int marks;
};

static const struct meter_point origin;

static struct stretch between(const struct meter *meter, const struct meter_point *from,
			      const struct meter_point *to)
{
	const struct meter_reading *a = &from->reading, *b = &to->reading;
	uint64_t nr_starts = to->nr_starts - from->nr_starts;
	double running = (double)(b->running_ns - a->running_ns);
	struct stretch s = {
		.count = (double)(b->count - a->count),
		.time = (double)(b->enabled_ns - a->enabled_ns),
		.span = (double)(b->span_ns - a->span_ns),
		.gap = (double)(b->gap_ns - a->gap_ns),
		.idle = (double)(b->idle_ns - a->idle_ns),
		.age = (double)MAX(to->age_ns, from->running ? from->age_ns : meter->start_age_ns),
		.ceiling = meter->source.ceiling ? meter->source.ceiling : INFINITY,
		.from_start = nr_starts,
		.span_kind = meter->source.span,
		.level = meter->source.level,
		.marks = meter->source.marks,
	};

	if (s.idle && s.idle == s.time)
		s.age = 0;
	s.blind = s.age * (double)MAX(nr_starts + from->running, 1);
	if (s.age)
		s.blind += s.gap;
	if (s.gap > MIN(s.age, SMALL_GAP_NS))
		s.marks |= GPUPMU_MARK_GAP;

	/* The count and its gap are not read at quite the same moment. */
	if (running && !s.count && s.gap > 0.99 * s.time) {
		s.marks |= GPUPMU_MARK_GAP;
		running = 0;
	}
	if (!running) {
		s.count = NAN;
	} else if (running < s.time && s.level) {
		s.marks |= GPUPMU_MARK_MULTIPLEXED;
	} else if (running < s.time) {
		s.count *= s.time / running;
		s.span_kind = SPAN_NONE;
		s.marks |= GPUPMU_MARK_MULTIPLEXED;
	}
	if (s.span_kind == SPAN_NONE)
		s.span = s.level ? MAX(running - s.gap, 0) : s.time;
	/* Sleep is not counted as a gap, but the mean of the rest must not pass for the whole. */
	if (s.level == LEVEL_READ && s.span && running - s.span > s.blind + SLEPT_NS)
		s.marks |= GPUPMU_MARK_GAP;
	return s;
}

/* The rate that the source was seen to reach. Two steps of it may fall in a very short time. */
static double seen_rate(const struct stretch *s)
{
	double time = s->span_kind == SPAN_EXACT ? s->span : MAX(s->time - s->idle, 2 * s->blind);

	return s->count > 0 && time ? s->count / time : 0;
}

/* In counts. @peak is the highest rate that is known from other times. */
static double count_bound(const struct stretch *s, double peak)
{
	double certain = s->time - s->idle - s->blind;

	if (!s->blind)
		return 0;
	if (certain < s->blind / 4)
		return s->ceiling * s->blind;
	/* A count that stands still gives no scale for its error, unless there was time to move. */
	if (!s->count && !peak && s->blind > SHORT_SHARE * certain)
		return s->ceiling * s->blind;
	return MIN(MAX(peak, s->count / certain), s->ceiling) * s->blind;
}

struct gpupmu_figure meter_figure(double value, double bound, unsigned int marks)
{
	if (isnan(value))
		return (struct gpupmu_figure) { NAN, INFINITY, marks | GPUPMU_MARK_NOT_COUNTED };
	if (bound > SHORT_SHARE * value)
		marks |= GPUPMU_MARK_SHORT;
	return (struct gpupmu_figure) { value, bound, marks };
}

/* Whether the source has given no value that a rate could run to. */
static bool is_silent(const struct stretch *s)
{
	if (s->span_kind == SPAN_EXACT || s->level)
		return !s->span;
	if (s->count || (s->span_kind == SPAN_SEEN && s->span > s->time / 2))
		return false;
	/* Without a clock, an idle source differs from a late source only in time. */
	return s->time < 1.5 * s->age;
}

/* An estimate may be made up for later, so a clock does not make it exact. */
static bool is_timed(const struct stretch *s)
{
	return s->span_kind == SPAN_EXACT && !(s->marks & GPUPMU_MARK_SAMPLED);
}

/* In counts for each ns, or ms for %LEVEL_READ, and with no marks but the stretch's. */
static struct gpupmu_figure rate_of(const struct stretch *s, double peak)
{
	struct gpupmu_figure rate = { NAN, INFINITY, s->marks };
	double span = s->span;

	if (isnan(s->count) || is_silent(s))
		return rate;
	if (s->level == LEVEL_READ) {
		rate.value = s->count / (span / NS_PER_MS);
		return rate;
	}
	if (is_timed(s)) {
		rate.value = s->count / span;
		rate.bound = rate.value * (MIN(s->age, TICK_NS) + s->gap) / span;
		return rate;
	}

	/* The span leaves out the sensor's first step, but the figure is for all of the time. */
	if (s->level) {
		struct stretch whole = *s;

		rate.value = s->count / span;
		whole.count = rate.value * s->time;
		rate.bound = count_bound(&whole, peak) / MIN(span, s->time);
		return rate;
	}

	/*
	 * Nobody saw when the value at the start was made, so a span from there is too short. The
	 * time is a fairer divisor, but says nothing if it is less than one step of the source.
	 */
	if (!span || (s->span_kind == SPAN_SEEN && s->from_start &&
		      s->time - span > MAX(s->time / 10, LAG_NS))) {
		if (s->time < s->age)
			return rate;
		span = s->time;
	}
	rate.value = s->count / span;
	rate.bound = count_bound(s, peak) / span;
	return rate;
}

/* For a level whose intervals were seen to differ by @change. */
static double level_bound(const struct meter *meter, const struct stretch *s, double change)
{
	double between_reads = MIN(MAX(s->time / 4, LEVEL_READ_NS), meter->source.interval_ns);
	double blind = (double)meter->source.refresh_ns + between_reads + s->gap;
	uint64_t ms = (uint64_t)s->span / NS_PER_MS;

	/* A lone interval shows no change. But a mean that is no whole count has moved. */
	if (!change && ms && s->span == (double)(ms * NS_PER_MS) && s->count < 0x1p53 &&
	    (uint64_t)s->count % ms)
		change = s->count / (double)ms;
	return blind < s->time ? change * blind / s->time : change;
}

/* Takes the mean of a new interval. */
static void note_level(struct meter *meter, const struct stretch *s, struct gpupmu_figure *mean)
{
	double before = isnan(meter->rate.value) || !meter->has_rate ? mean->value :
								       meter->rate.value;

	if (isnan(mean->value))
		return;

	mean->bound = level_bound(meter, s, fabs(mean->value - before));
	meter->low = meter->has_range ? MIN(meter->low, mean->value) : mean->value;
	meter->high = MAX(meter->high, mean->value);
	meter->has_range = true;
}

/* An interval with no new value keeps the source's last rate, until that is stale. */
static void advance_rate(struct meter *meter)
{
	struct stretch s = between(meter, &meter->base, &meter->last);
	struct stretch own = between(meter, &meter->previous, &meter->last);
	bool waits = !isnan(own.count) && is_silent(&s);

	if (!waits) {
		/* The first step may have been a moment after the start: the next will tell. */
		bool early = s.span_kind != SPAN_EXACT && s.from_start && s.time < s.age &&
			     meter->last.running && !(s.marks & GPUPMU_MARK_SAMPLED) && !s.level;
		struct gpupmu_figure rate = rate_of(&s, meter->recent_peak);

		if (s.level == LEVEL_READ)
			note_level(meter, &s, &rate);
		meter->rate = rate;
		meter->has_rate = !early && !isnan(own.count);
		meter->base = meter->last;
	} else if (s.time > MAX(2 * s.age, NS_PER_SECOND)) {
		meter->has_rate = false;
	}
	if (!meter->has_rate)
		meter->rate.value = NAN;
	meter->rate.marks = own.marks | (waits ? 0 : s.marks);

	/* The rate may be of a longer time than the interval, and is no surer for that. */
	if (own.level != LEVEL_READ && !is_timed(&own) && own.time <= own.blind)
		meter->rate.bound = INFINITY;
}

static uint64_t age_of(const struct meter *meter, unsigned int how)
{
	return meter->source.refresh_ns + (how & METER_FRESH ? 0 : meter->source.interval_ns);
}

void meter_start(struct meter *meter, unsigned int how)
{
	meter->nr_starts++;
	meter->start_age_ns = MAX(meter->start_age_ns, age_of(meter, how));
	meter->has_rate = false;
}

void meter_read(struct meter *meter, const struct meter_reading *reading, unsigned int how)
{
	struct stretch s = between(meter, &meter->previous, &meter->last);
	bool stopped_before = !meter->last.running && meter->last.nr_starts == meter->nr_starts;

	meter->recent_peak = seen_rate(&s);
	meter->peak = MAX(meter->peak, meter->recent_peak);
	/* What the GPU did while the counter was stopped is not known. */
	if (!meter->last.running || meter->last.nr_starts != meter->nr_starts)
		meter->recent_peak = meter->peak;

	meter->previous = meter->last;
	meter->last.reading = *reading;
	meter->last.nr_starts = meter->nr_starts;
	meter->last.running = !(how & METER_STOPPED);
	if (!stopped_before)
		meter->last.age_ns = age_of(meter, how);

	meter->hurried = meter->last.running &&
			 reading->enabled_ns - meter->previous.reading.enabled_ns < HURRY_NS;
	meter->ever_hurried |= meter->hurried;
	advance_rate(meter);
}

static double peak_of(const struct meter *meter)
{
	struct stretch s = between(meter, &meter->previous, &meter->last);

	return MAX(meter->peak, seen_rate(&s));
}

void meter_zero(struct meter *meter)
{
	*meter = (struct meter) { .source = meter->source, .peak = peak_of(meter) };
}

static unsigned int haste_marks(const struct meter *meter, unsigned int flags)
{
	/* The last interval of a run is cut short by the stop, which is no haste of its own. */
	bool hurried = flags & GPUPMU_LAST_INTERVAL && meter->last.running ? meter->hurried :
									     meter->ever_hurried;

	return meter->source.delicate && hurried ? GPUPMU_MARK_SAMPLED : 0;
}

struct gpupmu_figure meter_amount(const struct meter *meter, unsigned int flags)
{
	bool last = flags & GPUPMU_LAST_INTERVAL;
	struct stretch s = between(meter, last ? &meter->previous : &origin, &meter->last);
	double bound = count_bound(&s, last ? meter->recent_peak : peak_of(meter));

	if (s.level)
		return meter_rate(meter, flags);
	return meter_figure(s.count * meter->source.scale, bound * meter->source.scale,
			    s.marks | haste_marks(meter, flags));
}

struct gpupmu_figure meter_rate(const struct meter *meter, unsigned int flags)
{
	struct stretch s = between(meter, &origin, &meter->last);
	struct gpupmu_figure rate = meter->rate;
	double scale = meter->source.scale;

	if (s.level == LEVEL_NONE)
		scale *= meter->source.rate_scale * NS_PER_SECOND;
	else if (s.level == LEVEL_RATE)
		scale *= NS_PER_MS;

	if (!(flags & GPUPMU_LAST_INTERVAL) || !meter->last.nr_starts) {
		rate = rate_of(&s, peak_of(meter));
		if (s.level == LEVEL_READ)
			rate.bound = level_bound(meter, &s, meter->high - meter->low);
	}
	return meter_figure(rate.value * scale, rate.bound * scale,
			    rate.marks | haste_marks(meter, flags));
}

/* A GPU with no value is left out, which is a gap in the whole. */
struct gpupmu_figure meter_combine(const struct gpupmu_figure *figures, size_t nr, bool mean)
{
	struct gpupmu_figure sum = {};
	double nr_values = 0;

	for (size_t i = 0; i < nr; i++) {
		sum.marks |= figures[i].marks & ~(GPUPMU_MARK_SHORT | GPUPMU_MARK_NOT_COUNTED);
		if (isnan(figures[i].value))
			continue;
		sum.value += figures[i].value;
		sum.bound += figures[i].bound;
		nr_values++;
	}
	if (!nr_values)
		return meter_figure(NAN, INFINITY, sum.marks);
	if (nr_values < (double)nr)
		sum.marks |= GPUPMU_MARK_GAP;
	return meter_figure(sum.value / (mean ? nr_values : 1), sum.bound / (mean ? nr_values : 1),
			    sum.marks);
}
