// SPDX-License-Identifier: MIT
/*
 * The perf groups of one pass. They are few and large, as perf turns just one
 * group at each tick, and a core's cycles are in the group of its events.
 */
#include "counters.h"

/* Well within what one read() of a group can hold. */
#define GROUP_GOAL	256

static bool share_group(const struct counter *a, const struct counter *b, size_t size)
{
	bool same_tile = a->at.tiles == b->at.tiles;

	if (a->at.place.gpu != b->at.place.gpu ||
	    CONFIG_UNIT(a->at.config) != CONFIG_UNIT(b->at.config))
		return false;
	/* Only a leader's open waits for its OA unit to be ready. */
	if (CONFIG_UNIT(a->at.config) == GPU_PMU_UNIT_OA)
		return same_tile && !((a->at.config ^ b->at.config) & GPU_PMU_CONFIG_SET);
	return size < GROUP_GOAL || (same_tile && a->at.instances == b->at.instances);
}

/* Returns how many it added, or a negative errno. */
static int add_turn(struct counters *counters, struct gpupmu_session *session, unsigned int pass,
		    bool pinned)
{
	const struct counter *previous = NULL;
	size_t size = 0;
	int nr = 0;

	for (size_t i = 0; i < counters->nr; i++) {
		struct counter *counter = &counters->all[i];
		const struct gpupmu_selector selector = {
			.config = counter->at.config | GPU_PMU_CONFIG_TILES(counter->at.tiles),
			.gpus = 1ULL << gpupmu_gpu_index(counter->at.place.gpu),
			.instances = counter->at.instances,
		};
		unsigned int flags = pinned ? GPUPMU_ADD_PINNED : 0;

		if (counter->pass != pass || counter->pinned != pinned)
			continue;

		if (previous && share_group(previous, counter, size))
			flags = GPUPMU_ADD_GROUPED;
		size = flags == GPUPMU_ADD_GROUPED ? size + 1 : 1;
		counter->number = gpupmu_session_add_selector(session, &selector, flags);
		if (counter->number < 0)
			return counter->number;
		previous = counter;
		nr++;
	}
	return nr;
}

struct gpupmu_session *counters_open(struct counters *counters, struct gpupmu *ctx,
				     unsigned int pass, struct error *error)
{
	struct gpupmu_session *session = gpupmu_session_create(ctx);
	int nr;

	if (!session) {
		set_error(error, "out of memory");
		return NULL;
	}

	nr = add_turn(counters, session, pass, true);
	if (nr >= 0) {
		do
			nr = add_turn(counters, session, pass++, false);
		while (nr > 0 && counters->multiplex);
	}
	if (nr >= 0)
		return session;

	set_error(error, "%s", gpupmu_error(ctx));
	gpupmu_session_destroy(session);
	return NULL;
}

void counters_collect(struct counters *counters, const struct gpupmu_session *session,
		      unsigned int pass)
{
	for (size_t i = 0; i < counters->nr; i++) {
		struct counter *counter = &counters->all[i];
		struct tally now;

		if (counter->pass != pass && !counters->multiplex)
			continue;

		now.count = gpupmu_session_count(session, counter->number);
		now.enabled_ns = gpupmu_session_enabled_ns(session, counter->number);
		now.running_ns = gpupmu_session_running_ns(session, counter->number);
		tally_advance(&counter->last, &counter->rise, now);
	}
}
