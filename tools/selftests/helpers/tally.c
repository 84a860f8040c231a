// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "tally.h"

/* A disabled stream of tile 0, at a period that rounds down to REPORT_TICKS. */
struct perf_event_attr tally_attr(const struct sim *sim)
{
	uint64_t ns = REPORT_TICKS * 3 / 2 * 1000 * MSEC / oa_number(sim, 0, "clock_hz");
	struct perf_event_attr attr = gpu_attr(OA(REPORT) | TILE(0), sim->mask, ns);

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_RAW;
	attr.disabled = 1;
	return attr;
}

/* The tile's clock must stand still otherwise. */
void tally_produce(const struct sim *sim, uint64_t reports)
{
	inject(sim, 0, 0, "oa_timestamp", reports * REPORT_TICKS);
}

/* Adds what is in the ring to @tally, and returns that. */
struct tally *tally_up(struct ring *ring, struct tally *tally)
{
	struct gpu_pmu_batch batch;
	struct sample sample;

	while (ring_next(ring, &sample)) {
		memcpy(&batch, sample.raw, sizeof(batch));
		tally->reports += batch.nr_reports;
		tally->lost += batch.lost;
		tally->starts += !!(batch.flags & GPU_PMU_BATCH_START);
		tally->flags |= batch.flags;
	}
	return tally;
}
