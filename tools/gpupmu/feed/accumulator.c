// SPDX-License-Identifier: MIT
/*
 * From running totals to increments: wraps, resets and scaling, for all sources.
 */
#include <linux/gpu_pmu.h>

#include "accumulator.h"

#define NSEC_PER_SEC	1000000000ULL

/* Allows for a reading that was already old when it was made. */
#define SLACK_SECONDS	2

static uint64_t seconds_between(uint64_t before, uint64_t after)
{
	return after > before ? (after - before) / NSEC_PER_SEC : 0;
}

/* A fall is a wrap only if the hardware wraps, and could have counted that far. */
static bool is_wrap(const struct accumulator *acc, uint64_t value, uint64_t seconds)
{
	return acc->scale.wrap_rate && !acc->interrupted && acc->last <= UINT32_MAX &&
	       (uint32_t)(value - acc->last) / acc->scale.wrap_rate < seconds + SLACK_SECONDS;
}

static bool scale_rise(struct accumulator *acc, uint64_t rise, uint64_t *amount)
{
	uint64_t whole = rise / acc->scale.div;
	uint64_t part = rise % acc->scale.div * acc->scale.mul + acc->remainder;

	/* No hardware counts this far between two readings. */
	if (whole >= GPU_PMU_MAX_INCREMENT / acc->scale.mul)
		return false;

	*amount = whole * acc->scale.mul + part / acc->scale.div;
	acc->remainder = part % acc->scale.div;
	return true;
}

bool accumulator_step(struct accumulator *acc, uint64_t value, uint64_t now_ns, uint64_t clock_ns,
		      uint64_t *amount)
{
	uint64_t ours = seconds_between(acc->last_ns, now_ns);
	uint64_t theirs = seconds_between(acc->last_clock_ns, clock_ns);
	bool known = true;

	*amount = 0;
	if (!acc->primed)
		acc->remainder = 0;
	else if (value >= acc->last)
		known = scale_rise(acc, value - acc->last, amount);
	else
		known = is_wrap(acc, value, ours > theirs ? ours : theirs) &&
			scale_rise(acc, (uint32_t)(value - acc->last), amount);

	acc->primed = true;
	acc->interrupted = false;
	acc->last = value;
	acc->last_ns = now_ns;
	acc->last_clock_ns = clock_ns;
	return known;
}
