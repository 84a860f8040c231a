// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gaps: the time in which counts were missed.
 *
 * A counter misses counts while it is broken, while an event awaits its baseline, or while a cause
 * holds for its whole GPU. Each GPU has a gap clock for gpu/unavailable/, which runs while any of
 * its counters misses counts. An event with the "gap" term has its own clock for each GPU, which
 * watches only the counters that the event selects.
 *
 * A span has no gaps of its own: its event has them.
 *
 * A fault is often found afterwards, so a gap may begin in the past. It always ends now.
 */
#include "count.h"

#define CAUSES_FOR_ALL	(BIT(GPU_PMU_CAUSE_REMOVED) | BIT(GPU_PMU_CAUSE_RESET))

/* Notes that one reason for a gap @held until now, and whether it @holds, from @since. */
static void update_clock(struct gpu_pmu_gap *gap, bool held, bool holds, u64 since, u64 now)
{
	since = max(since, gap->end);
	if (holds && (!gap->nr_reasons || since < gap->start))
		gap->start = since;

	gap->nr_reasons += holds - held;
	if (held && !gap->nr_reasons) {
		gap->total += now - gap->start;
		gap->end = now;
	}
}

static unsigned long causes_for(const struct gpu_pmu_counter *counter)
{
	return gpu_pmu_signal_pushed(counter->signal) ? ULONG_MAX : CAUSES_FOR_ALL;
}

static bool is_missing(const struct gpu_pmu_counter *counter)
{
	return counter->broken || !list_empty(&counter->waiters) ||
	       counter->gpu->causes & causes_for(counter);
}

static void update_watcher(struct gpu_pmu_member *member, bool missing, u64 since, u64 now)
{
	update_clock(member->gap, member->missing, missing, since, now);
	member->missing = missing;
}

static void update_watchers(struct gpu_pmu_counter *counter, u64 since, u64 now)
{
	struct gpu_pmu_member *member;

	list_for_each_entry(member, &counter->watchers, watching)
		update_watcher(member, is_missing(counter), since, now);
}

static void set_cause(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause, bool holds, u64 since)
{
	struct gpu_pmu_counter *counter;
	u64 now = ktime_get_ns();

	lockdep_assert_held(&gpu_pmu_count_lock);

	since = min(since, now);
	update_clock(&gpu->gap, test_bit(cause, &gpu->causes), holds, since, now);
	__assign_bit(cause, &gpu->causes, holds);

	/* When a cause ends, all counters are reviewed, since the device may have changed. */
	for_each_active(counter, gpu)
		if (!holds || causes_for(counter) & BIT(cause))
			update_watchers(counter, since, now);
}

/* Says that @cause has held for the whole GPU from @since, which may be U64_MAX for now. */
void gpu_pmu_gap_begin(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause, u64 since)
{
	set_cause(gpu, cause, true, since);
	gpu_pmu_log(gpu, cause);
}

void gpu_pmu_gap_end(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause)
{
	if (test_bit(cause, &gpu->causes))
		set_cause(gpu, cause, false, U64_MAX);
}

static void set_broken(struct gpu_pmu_counter *counter, bool broken, u64 since)
{
	u64 now = ktime_get_ns();

	since = min(since, now);
	update_clock(&counter->gpu->gap, counter->broken, broken, since, now);
	counter->broken = broken;
	update_watchers(counter, since, now);
}

/* Begins or ends a counter's own gap now. Nothing is logged: awaiting a baseline is routine. */
void gpu_pmu_gap_mark(struct gpu_pmu_counter *counter, bool broken)
{
	/* A span has no gap of its own, unless its device has returned without it. */
	if (counter->broken != broken &&
	    (!broken || !counter->signal || !gpu_pmu_counter_is_span(counter)))
		set_broken(counter, broken, U64_MAX);
}

/* Reports a fault, which began at some time since the counter was last known to be right. */
void gpu_pmu_gap_fault(struct gpu_pmu_counter *counter)
{
	if (gpu_pmu_counter_is_span(counter))
		return;

	if (!counter->broken)
		set_broken(counter, true, counter->good_at);
	gpu_pmu_log(counter->gpu, GPU_PMU_CAUSE_BROKEN);
}

/* Adds @member to the counter's waiters, or removes it. The wait for a baseline is a gap. */
void gpu_pmu_gap_wait(struct gpu_pmu_counter *counter, struct gpu_pmu_member *member, bool waits)
{
	bool others_wait;
	u64 now;

	list_del_init(&member->waiting);
	others_wait = !list_empty(&counter->waiters);
	if (waits)
		list_add_tail(&member->waiting, &counter->waiters);
	if (others_wait || gpu_pmu_counter_is_span(counter))
		return;

	now = ktime_get_ns();
	update_clock(&counter->gpu->gap, !waits, waits, now, now);
	update_watchers(counter, now, now);
}

/* Has the gap clock of @member follow an active counter from @now. */
void gpu_pmu_gap_watch(struct gpu_pmu_counter *counter, struct gpu_pmu_member *member, u64 now)
{
	member->gap->end = now;
	list_add_tail(&member->watching, &counter->watchers);
	update_watcher(member, is_missing(counter), now, now);
}

void gpu_pmu_gap_unwatch(struct gpu_pmu_member *member, u64 now)
{
	update_watcher(member, false, now, now);
	list_del_init(&member->watching);
}
