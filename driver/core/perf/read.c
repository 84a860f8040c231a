// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading events. The members of a group are read at one latch, so that their counts add up.
 */
#include "perf.h"

/* perf reads a group member by member, in a transaction. The first read serves for all. */
enum read_txn { NO_TXN, TXN_OPEN, TXN_SERVED };

static DEFINE_PER_CPU(enum read_txn, read_txn);

/*
 * Each sample of a software event can have perf read the GPU events of its group, and nothing
 * limits such events. So those reads get a share of the time, after a burst, and else return the
 * last count. The throttle lasts until @throttled_until.
 */
#define TIME_SHARE	4
#define BURST_NS	(4 * NSEC_PER_MSEC)

static DEFINE_PER_CPU(u64, throttled_until);

void gpu_pmu_read_txn(bool open)
{
	__this_cpu_write(read_txn, open ? TXN_OPEN : NO_TXN);
}

static __always_inline void update_member(struct perf_event *member, struct pmu *pmu, bool look)
{
	if (member->pmu != pmu || member->hw.state & PERF_HES_STOPPED)
		return;

	if (look)
		gpu_pmu_look(member->pmu_private);
	else
		gpu_pmu_update(member->pmu_private);
}

/* Updates the GPU events of @event's group. Be on the PMU's CPU, or hold perf's ctx->lock. */
void gpu_pmu_update_group(struct perf_event *event, bool look)
{
	struct perf_event *sibling, *leader = event->group_leader;

	update_member(leader, event->pmu, look);
	for_each_sibling_event(sibling, leader)
		update_member(sibling, event->pmu, look);
}

static bool samples_its_group(const struct perf_event *member, const struct pmu *pmu)
{
	return member->pmu != pmu && member->attr.sample_period &&
	       member->attr.sample_type & PERF_SAMPLE_READ;
}

/* For a group that has just been added: notes whether its reads must be throttled. */
void gpu_pmu_review_group(struct perf_event *event)
{
	struct perf_event *sibling, *leader = event->group_leader;
	bool throttled = samples_its_group(leader, event->pmu);

	for_each_sibling_event(sibling, leader)
		throttled |= samples_its_group(sibling, event->pmu);

	if (leader->pmu == event->pmu)
		((struct gpu_pmu_event *)leader->pmu_private)->throttled = throttled;
	for_each_sibling_event(sibling, leader)
		if (sibling->pmu == event->pmu)
			((struct gpu_pmu_event *)sibling->pmu_private)->throttled = throttled;
}

static __always_inline void read_now(struct perf_event *event, bool whole_group)
{
	guard(count_lock)();
	gpu_pmu_latch_begin(GPU_PMU_SMALL_BUDGET);
	if (whole_group)
		gpu_pmu_update_group(event, true);
	else
		update_member(event, event->pmu, true);
}

/* With no transaction to go by, the first GPU member tells the later ones that they are read. */
static void mark_read_ahead(struct perf_event *event)
{
	struct perf_event *sibling;
	struct gpu_pmu_event *ev;
	bool later = false;

	for_each_sibling_event(sibling, event->group_leader) {
		ev = sibling->pmu_private;
		if (sibling->pmu == event->pmu)
			ev->read_ahead = later && sibling->state == PERF_EVENT_STATE_ACTIVE;
		later |= sibling == event;
	}
}

/* For a group with software events in it, which perf may read with no transaction. */
static noinline void read_mixed(struct perf_event *event, bool whole_group)
{
	u64 end, start = ktime_get_ns(), until = __this_cpu_read(throttled_until);
	struct gpu_pmu_event *ev = event->pmu_private;

	if (whole_group && ev->read_ahead) {
		ev->read_ahead = false;
		return;
	}
	if (whole_group)
		mark_read_ahead(event);
	if (ev->throttled && start < until)
		return;

	read_now(event, whole_group);
	if (ev->throttled) {
		end = ktime_get_ns();
		until = max(until, start - BURST_NS) + TIME_SHARE * (end - start);
		__this_cpu_write(throttled_until, min(until, end + GPU_PMU_REST_NS));
	}
}

void gpu_pmu_read(struct perf_event *event)
{
	struct gpu_pmu_event *ev = event->pmu_private;
	enum read_txn txn = __this_cpu_read(read_txn);

	/* The count lock may be held beneath this call, so the last count has to do. */
	if (txn == TXN_SERVED || in_nmi() || __this_cpu_read(gpu_pmu_locking))
		return;

	if (txn == TXN_OPEN) {
		read_now(event, true);
		__this_cpu_write(read_txn, TXN_SERVED);
	} else if (perf_event_in_foreign_group_read(event)) {
		read_mixed(event, true);
	} else if (unlikely(ev->throttled)) {
		read_mixed(event, false);
	} else {
		read_now(event, false);
	}
}
