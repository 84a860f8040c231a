// SPDX-License-Identifier: MIT
/*
 * Checking a source against itself. Firmware is known to stop updating a total, and drivers to
 * scale one wrongly, with every read still a success.
 */
#include "poller.h"

/*
 * A gauge is read too rarely to follow a load that comes in bursts. So over a short window only a
 * gross error counts, and only if the total is too low: a total may be catching up.
 */
#define SHORT_WINDOW_NS		(NS_PER_SECOND / 2)
#define SHORT_WINDOW_RATIO	50
#define LONG_WINDOW_NS		(10 * NS_PER_SECOND)
#define LONG_WINDOW_RATIO	4

static bool is_stuck(struct count_state *state, uint64_t now)
{
	const struct counter *counter = state->counter;

	if (counter->reading.value != state->value || !state->moved_ns) {
		state->value = counter->reading.value;
		state->moved_ns = now;
	}
	return counter->still_ms && now - state->moved_ns > counter->still_ms * NS_PER_MS;
}

static bool is_far_from_gauge(struct count_state *state, uint64_t amount, uint64_t now)
{
	uint64_t gauge = state->counter->reading.gauge, length = now - state->window_ns;
	bool over = !gauge || !state->window_ns;

	state->counted += (double)amount;
	state->expected += (double)gauge * (double)(now - state->read_ns) / NS_PER_SECOND;

	/* A total that has not moved at all is a matter for is_stuck(). */
	if (!over && state->counted && length >= LONG_WINDOW_NS) {
		state->distrusted = state->counted * LONG_WINDOW_RATIO < state->expected ||
				    state->counted > state->expected * LONG_WINDOW_RATIO;
		over = true;
	} else if (!over && state->counted && length >= SHORT_WINDOW_NS) {
		state->distrusted |= state->counted * SHORT_WINDOW_RATIO < state->expected;
	}

	if (over) {
		state->window_ns = now;
		state->counted = 0;
		state->expected = 0;
	}
	return state->distrusted;
}

const char *count_doubt(struct count *count, uint64_t amount, uint64_t now)
{
	bool far = is_far_from_gauge(&count->state, amount, now);

	if (is_stuck(&count->state, now))
		return "stands still";
	return far ? "is far from what the GPU's own gauge says" : NULL;
}
