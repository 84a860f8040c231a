/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An OA stream, for tests that only ask how many reports came.
 */
#ifndef SELFTESTS_TALLY_H
#define SELFTESTS_TALLY_H

#include "oa.h"
#include "ring.h"

#define REPORT_TICKS 2048ULL

struct tally {
	uint64_t reports;
	uint64_t lost;
	unsigned int starts;
	uint32_t flags;
};

struct perf_event_attr tally_attr(const struct sim *sim);
void tally_produce(const struct sim *sim, uint64_t reports);
struct tally *tally_up(struct ring *ring, struct tally *tally);

#endif
