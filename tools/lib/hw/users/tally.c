// SPDX-License-Identifier: MIT
/*
 * What a GPU has counted of the amounts that its users share. Tiles and links combine as they do
 * for the events of the "gpu" PMU: busy time is their mean, and the others are their sum.
 */
#include <sys/param.h>

#include "users.h"

static const uint32_t events[NR_AMOUNTS] = {
	[GPU_PMU_TASK_BUSY] = DEVICE_EVENT(BUSY),
	[GPU_PMU_TASK_ENERGY] = DEVICE_EVENT(ENERGY),
	[GPU_PMU_TASK_LINK_BYTES_TX] = DEVICE_EVENT(LINK_BYTES_TX),
	[GPU_PMU_TASK_LINK_BYTES_RX] = DEVICE_EVENT(LINK_BYTES_RX),
};

int count_amount(const struct count *count)
{
	for (int i = 0; count->offered && i < NR_AMOUNTS; i++)
		if (count->event == events[i])
			return i;
	return -1;
}

/*
 * A reading is one refresh old at the most. But a total that has moved since the reading before
 * is newer than that reading.
 */
static void add_count(struct tally *tally, struct count *count, int amount, uint64_t began_ns)
{
	struct count_state *state = &count->state;
	uint64_t lag_ns = count->refresh_ms * NS_PER_MS;
	uint64_t rise = state->tallied_ns ? count->total - state->tallied : 0;

	if (!state->counter || state->read_ns == state->tallied_ns)
		return;

	state->complete_ns = MAX(state->complete_ns, began_ns - MIN(began_ns, lag_ns));
	if (rise && state->counter->scale.kind != READING_GAUGE)
		state->complete_ns = MAX(state->complete_ns, state->tallied_ns);
	tally->sums[amount] += rise;
	state->tallied = count->total;
	state->tallied_ns = state->read_ns;
}

void tally_add(struct tally *tally, struct poller *poller, uint64_t began_ns)
{
	tally->offered = 0;
	tally->privileged = 0;
	tally->missing = 0;
	tally->spared = false;
	tally->nr_tiles = 0;
	tally->lag_ns = 0;
	for (int i = 0; i < NR_AMOUNTS; i++)
		tally->complete_ns[i] = UINT64_MAX;

	for (struct count *count = poller->counts; count < counts_end(poller); count++) {
		const struct counter *counter = count->state.counter;
		int amount = count_amount(count);

		if (amount < 0)
			continue;

		tally->offered |= 1U << amount;
		tally->privileged |= (counter && counter->privileged) << amount;
		tally->nr_tiles += amount == GPU_PMU_TASK_BUSY;
		tally->spared |= count->state.spared;
		tally->missing |= count->state.spared << amount;
		if (!count->known) {
			tally->missing |= 1U << amount;
			continue;
		}

		add_count(tally, count, amount, began_ns);
		if (!poller->asleep) {
			tally->lag_ns = MAX(tally->lag_ns, count->refresh_ms * NS_PER_MS);
			tally->complete_ns[amount] = MIN(tally->complete_ns[amount],
							 count->state.complete_ns);
		}
	}
	tally->missed |= tally->missing;
}

uint16_t tally_behind(const struct tally *tally, uint64_t ns)
{
	uint16_t behind = 0;

	for (int i = 0; i < NR_AMOUNTS; i++)
		behind |= (tally->complete_ns[i] < ns) << i;
	return behind;
}

void tally_take(struct tally *tally, struct gpu_pmu_usage *usage)
{
	for (int i = 0; i < NR_AMOUNTS; i++) {
		unsigned int parts = i == GPU_PMU_TASK_BUSY ? MAX(tally->nr_tiles, 1) : 1;

		usage->amounts[i] = tally->offered >> i & 1 ? tally->sums[i] / parts : 0;
		tally->sums[i] %= parts;
	}
	usage->offered = tally->offered;
	usage->privileged = tally->privileged;
	usage->missed = tally->missed & tally->offered;
	/* A gap lasts until the next good reading, which is in the next interval. */
	tally->missed = tally->missing;
}
