// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gaps: how long a device could not be counted, and why.
 *
 * The clock needs no timer. Whoever is about to change its causes, or to read
 * it, first settles the time that has passed.
 */
#include <linux/ktime.h>

#include "core.h"

static void tell_once(struct gpu_pmu_node *node, enum gpu_pmu_news cause)
{
	if (node->nr_wanted && !__test_and_set_bit(cause, &node->gap.told))
		gpu_pmu_tell(node, cause);
}

static bool is_down(const struct gpu_pmu_gap *gap)
{
	return gap->causes || gap->nr_broken;
}

static void charge(struct gpu_pmu_gap *gap, u64 from, u64 to)
{
	from = max(from, gap->end);
	if (to > from) {
		gap->total += to - from;
		gap->end = to;
	}
}

void gpu_pmu_gap_settle(struct gpu_pmu_node *node, u64 now)
{
	struct gpu_pmu_gap *gap = &node->gap;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (is_down(gap))
		charge(gap, 0, now);

	if (gpu_pmu_push_stalled(node, now)) {
		charge(gap, node->push.due, now);
		__set_bit(GPU_PMU_NEWS_STALLED, &gap->causes);
		tell_once(node, GPU_PMU_NEWS_STALLED);
	}
}

/* Settles the clock, so that a cause that begins or ends does so now. */
static void turn(struct gpu_pmu_node *node, bool begins)
{
	u64 now = ktime_get_ns();

	gpu_pmu_gap_settle(node, now);
	if (begins)
		node->gap.end = now;
}

void gpu_pmu_gap_set(struct gpu_pmu_node *node, enum gpu_pmu_news cause, bool holds)
{
	if (test_bit(cause, &node->gap.causes) == holds)
		return;

	turn(node, holds);
	__assign_bit(cause, &node->gap.causes, holds);
	if (holds)
		tell_once(node, cause);
}

/* Logs nothing: a counter that waits for its baseline is routine. */
void gpu_pmu_gap_mark(struct gpu_pmu_counter *counter, bool broken)
{
	if (counter->broken == broken)
		return;

	turn(counter->node, broken);
	counter->broken = broken;
	counter->node->gap.nr_broken += broken ? 1 : -1;
}

/* Reports a fault that began at some time since the device was last seen whole. */
void gpu_pmu_gap_lose(struct gpu_pmu_node *node, enum gpu_pmu_news cause)
{
	u64 now = ktime_get_ns();

	if (!is_down(&node->gap))
		charge(&node->gap, node->gap.good, now);
	gpu_pmu_gap_settle(node, now);
	tell_once(node, cause);
}

/* Logs the end of a gap whose start was logged. */
void gpu_pmu_gap_review(struct gpu_pmu_node *node)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	if (node->gap.told && !is_down(&node->gap)) {
		node->gap.told = 0;
		gpu_pmu_tell(node, GPU_PMU_NEWS_BACK);
	}
}
