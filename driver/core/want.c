// SPDX-License-Identifier: GPL-2.0-only
/*
 * Wanting: an event's first effect outside the core, which lasts until it is
 * closed. It claims units and tells pushing providers.
 */
#include "core.h"

/* Returns a counter whose unit is taken by another set or stream, or NULL. */
struct gpu_pmu_counter *gpu_pmu_event_conflict(const struct gpu_pmu_event *ev)
{
	unsigned int i;

	lockdep_assert_held(&gpu_pmu_count_lock);

	for (i = 0; !ev->wanting && i < ev->nr_counters; i++)
		if ((ev->streams && ev->counters[i]->stream) ||
		    gpu_pmu_claim_conflicts(ev->counters[i]))
			return ev->counters[i];
	return NULL;
}

/* For an event with no conflict. Returns the devices for which setup is due. */
u64 gpu_pmu_event_want(struct gpu_pmu_event *ev)
{
	struct gpu_pmu_counter *counter;
	unsigned int i;
	u64 setup = 0;

	lockdep_assert_held(&gpu_pmu_count_lock);

	for (i = 0; !ev->wanting && i < ev->nr_counters; i++) {
		counter = ev->counters[i];
		if (ev->streams) {
			counter->stream = &ev->streams[i];
			counter->stream->ev = ev;
		}
		if (!counter->wanters++) {
			gpu_pmu_push_want(counter);
			gpu_pmu_claim(counter, 1);
		}
		/* Whoever wanted it first may not have waited. */
		if (!gpu_pmu_setup_ready(counter))
			setup |= BIT_ULL(counter->node->index);
	}
	ev->wanting = true;
	return setup;
}

/* Returns the devices for which setup is due. */
u64 gpu_pmu_event_unwant(struct gpu_pmu_event *ev)
{
	struct gpu_pmu_counter *counter;
	unsigned int i;
	u64 setup = 0;

	lockdep_assert_held(&gpu_pmu_count_lock);

	for (i = 0; ev->wanting && i < ev->nr_counters; i++) {
		counter = ev->counters[i];
		if (--counter->wanters)
			continue;

		gpu_pmu_counter_retire(counter);
		counter->stream = NULL;
		gpu_pmu_push_unwant(counter);
		if (gpu_pmu_claim(counter, -1))
			setup |= BIT_ULL(counter->node->index);
	}
	return setup;
}
