// SPDX-License-Identifier: MIT
/*
 * From readings to increments: wraps, resets, gauges and scaling, for all sources.
 */
#include <linux/gpu_pmu.h>

#include "util.h"
#include "accumulator.h"

/* Allows for a reading that was already old when it was made. */
#define WRAP_SLACK_SECONDS	2

/* Longer than this, a gauge's one reading says too little about the time before it. */
#define GAUGE_MAX_SECONDS	(GPU_PMU_MAX_INTERVAL_MS / 1000.0 + 1)

/* Ticks that stand still for longer are not waiting for a refresh. */
#define SHARE_MAX_NS		(2 * NS_PER_SECOND)

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_SECOND;
}

/* A fall is a wrap only if the hardware wraps, and could have counted that far. */
static bool find_rise(const struct accumulator *acc, const struct scale *scale, uint64_t from,
		      uint64_t to, uint64_t elapsed, uint64_t *rise)
{
	uint64_t mask = scale->bits ? (1ULL << scale->bits) - 1 : UINT64_MAX;

	*rise = (to - from) & mask;
	if (from > mask || to > mask)
		return false;
	if (to >= from)
		return true;
	return scale->bits && !acc->interrupted &&
	       *rise <= scale->max * (seconds(elapsed) + WRAP_SLACK_SECONDS);
}

/* Adds @count * @mul / @div to what is owed, and carries the fraction. */
static bool add(struct accumulator *acc, unsigned __int128 count, uint32_t mul, uint64_t div)
{
	unsigned __int128 product = count * mul + acc->remainder;
	/* The wide division is a call, and is rarely needed. */
	unsigned __int128 whole = product >> 64 ? product / div : (uint64_t)product / div;

	if (whole > GPU_PMU_MAX_INCREMENT - acc->owed)
		return false;

	acc->owed += whole;
	acc->remainder = product - whole * div;
	return true;
}

/* What the hardware could count in @time, kept small enough to scale and add up. */
static uint64_t could_count(const struct scale *scale, double time)
{
	double counts = scale->max * time;
	double most = (double)(GPU_PMU_MAX_INCREMENT >> 1) / (scale->mul ?: 1);

	return counts < most ? counts : most;
}

uint64_t scale_wrap_ns(const struct scale *scale)
{
	double wrap_seconds = (double)(1ULL << scale->bits) / scale->max;

	if (!scale->bits || scale->kind == READING_GAUGE || wrap_seconds >= UINT32_MAX)
		return UINT64_MAX;
	return wrap_seconds * NS_PER_SECOND;
}

static void prime(struct accumulator *acc, const struct scale *scale, uint64_t now_ns)
{
	*acc = (struct accumulator) {
		.primed = true,
		.credit = could_count(scale, ACCUMULATOR_SLACK_SECONDS),
		.credit_ns = now_ns,
	};
}

/* Time before the last reading earns no more than the slack. */
static void earn_credit(struct accumulator *acc, const struct scale *scale, uint64_t now_ns)
{
	uint64_t earned = could_count(scale, seconds(now_ns - acc->credit_ns));
	uint64_t most = could_count(scale, seconds(now_ns - acc->last_ns) +
					   ACCUMULATOR_SLACK_SECONDS);

	acc->credit = acc->credit + earned < most ? acc->credit + earned : most;
	acc->credit_ns = now_ns;
}

static bool step_total(struct accumulator *acc, const struct scale *scale, uint64_t value,
		       uint64_t now_ns)
{
	uint64_t rise, elapsed = now_ns - acc->last_ns;

	if (!find_rise(acc, scale, acc->last.value, value, elapsed, &rise))
		return false;
	if (rise > acc->credit)
		earn_credit(acc, scale, now_ns);
	if (rise > acc->credit || !add(acc, rise, scale->mul, scale->div))
		return false;

	acc->credit -= rise;
	/* After so long, whole wraps may have gone by unseen. */
	return elapsed < scale_wrap_ns(scale);
}

static bool step_gauge(struct accumulator *acc, const struct scale *scale, uint64_t value,
		       uint64_t elapsed)
{
	/* A gauge is a mean over the time before it is read. */
	return !acc->interrupted && value <= scale->max && seconds(elapsed) <= GAUGE_MAX_SECONDS &&
	       add(acc, (unsigned __int128)value * elapsed, scale->mul, scale->div * NS_PER_SECOND);
}

static bool step_share(struct accumulator *acc, const struct scale *scale,
		       struct raw_reading reading, uint64_t elapsed)
{
	uint64_t part, whole;

	if (acc->interrupted ||
	    !find_rise(acc, scale, acc->last.value, reading.value, elapsed, &part) ||
	    !find_rise(acc, scale, acc->last.base, reading.base, elapsed, &whole))
		return false;

	/* The two are not read at one instant, so the part can be a little ahead. */
	acc->remainder = 0;
	return add(acc, (unsigned __int128)elapsed * (part < whole ? part : whole), 1, whole ?: 1);
}

bool accumulator_step(struct accumulator *acc, const struct scale *scale,
		      struct raw_reading reading, uint64_t now_ns, uint64_t *amount)
{
	uint64_t elapsed = now_ns - acc->last_ns;
	bool known = true;

	*amount = 0;
	if (!acc->primed)
		prime(acc, scale, now_ns);
	else if (scale->kind == READING_TOTAL)
		known = step_total(acc, scale, reading.value, now_ns);
	else if (scale->kind == READING_GAUGE)
		known = step_gauge(acc, scale, reading.value, elapsed);
	else if (reading.base != acc->last.base || acc->interrupted)
		known = step_share(acc, scale, reading, elapsed);
	else
		return elapsed <= SHARE_MAX_NS;	/* The time stays to be shared out. */

	acc->interrupted = false;
	acc->last = reading;
	acc->last_ns = now_ns;
	if (known) {
		*amount = acc->owed;
		acc->owed = 0;
	}
	return known;
}
