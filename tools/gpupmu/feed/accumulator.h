/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_ACCUMULATOR_H
#define GPUPMU_ACCUMULATOR_H

#include <stdbool.h>
#include <stdint.h>

/**
 * struct scale - what an accumulator's counts mean
 * @mul: one count is @mul / @div of the event's unit
 * @div: see @mul
 * @wrap_rate: for one that wraps at 32 bits, the most that it can count in a
 *	second; zero for one that is too wide to wrap
 */
struct scale {
	uint32_t mul;
	uint32_t div;
	uint32_t wrap_rate;
};

/**
 * struct accumulator - turns a source's running totals into increments
 * @scale: see &struct scale
 * @primed: @last is a reading
 * @interrupted: the source has slept or failed since, and may have restarted
 * @last: the previous reading
 * @last_ns: our time of that reading
 * @last_clock_ns: the source's time of it
 * @remainder: the fraction not yet reported, in units of 1 / div
 */
struct accumulator {
	struct scale scale;
	bool primed;
	bool interrupted;
	uint64_t last;
	uint64_t last_ns;
	uint64_t last_clock_ns;
	uint32_t remainder;
};

/*
 * Takes a reading, made at @now_ns by our clock and at @clock_ns by the
 * source's. Returns false if the source has restarted, so that the rise is not
 * known. The first reading gives an @amount of zero.
 */
bool accumulator_step(struct accumulator *acc, uint64_t value, uint64_t now_ns, uint64_t clock_ns,
		      uint64_t *amount);

#endif
