// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf's atomic callbacks: scheduling events and keeping their counts.
 *
 * Whenever one event is enabled, perf takes all the others off and puts them
 * back. Stopping the hardware for that would lose whatever happened meanwhile,
 * and a pushed update is a whole interval's worth. So an event that is taken off is
 * only read, and goes on as it was if it returns within the pass, from pmu_disable
 * to pmu_enable. The rest are settled at the end, or as soon as another event needs
 * their counters.
 */
#include <linux/hardirq.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#include "core.h"

/**
 * struct cpu_state - what one CPU is in the middle of; interrupts are off
 * @txn: flags of the open transaction, or zero
 * @starting: a member of the group being added that needs a baseline
 * @updated: leader of the group that this read or removal has latched
 * @removed: this pass has taken an event off, or has let counters go
 * @off: events that were taken off and still count
 * @leaving: settled events that have samples to write if they stay off
 */
struct cpu_state {
	unsigned int txn;
	struct perf_event *starting;
	struct perf_event *updated;
	bool removed;
	struct list_head off;
	struct list_head leaving;
};

static DEFINE_PER_CPU(struct cpu_state, cpu_state);

/* Number of the current pass, and the CPU whose move keeps it open, or -1 (count lock). */
static u64 pass = 1;
static int moving_from = -1;

static __always_inline void fold(struct gpu_pmu_event *ev)
{
	struct gpu_pmu_counter **counter = ev->counters, **end = counter + ev->nr_counters;
	u64 sum = 0;

	for (; counter < end; counter++) {
		if ((*counter)->polled)
			gpu_pmu_counter_latch(*counter);
		sum += (*counter)->total;
	}

	/* Only ever add: PERF_EVENT_IOC_RESET zeroes the count without telling us. */
	if (likely(!ev->fresh)) {
		local64_add(sum - ev->sum, &ev->perf->count);
		ev->unsampled += sum - ev->sum;
	}
	ev->fresh = false;
	ev->sum = sum;
}

/* Adds what the event's counters have gained to its count. */
void gpu_pmu_fold(struct gpu_pmu_event *ev)
{
	fold(ev);
}

static __always_inline void update_count(struct perf_event *event)
{
	if (event->pmu == &gpu_pmu && !(event->hw.state & PERF_HES_STOPPED))
		fold(event->pmu_private);
}

static noinline void update_members(struct perf_event *leader)
{
	struct perf_event *sibling;

	update_count(leader);
	for_each_sibling_event(sibling, leader)
		update_count(sibling);
}

/*
 * Brings an event or its group up to date at one latch, so that members add up.
 * For a group, be on its CPU or hold perf's ctx->lock.
 */
void gpu_pmu_update(struct perf_event *event, bool group)
{
	gpu_pmu_latch_begin();
	if (group)
		update_members(event->group_leader);
	else
		update_count(event);
}

static void update_group(struct perf_event *event)
{
	unsigned long flags = gpu_pmu_lock();

	gpu_pmu_update(event, true);
	gpu_pmu_unlock(flags);
}

/* The whole of a plain read(), so it makes no call that it can do without. */
static __always_inline void update_alone(struct perf_event *event)
{
	unsigned long flags = gpu_pmu_lock();

	gpu_pmu_latch_begin();
	if (!(event->hw.state & PERF_HES_STOPPED))
		fold(event->pmu_private);
	gpu_pmu_unlock(flags);
}

/*
 * Under a software leader, perf may read a group with no transaction of ours: in
 * a sample, and before Linux 6.2 in read() too. The sign is that it has given
 * the members one timestamp, which a read of a single event does not.
 */
static bool in_foreign_group_read(const struct perf_event *event)
{
	const struct perf_event *leader = event->group_leader;

	return leader->pmu != &gpu_pmu && leader->attr.read_format & PERF_FORMAT_GROUP &&
	       leader->tstamp == event->tstamp && READ_ONCE(event->oncpu) == smp_processor_id();
}

static noinline void update_group_ahead(struct perf_event *event)
{
	struct gpu_pmu_event *ev = event->pmu_private;
	struct perf_event *sibling;
	bool later = false;

	if (ev->read_ahead) {
		ev->read_ahead = false;
		return;
	}

	update_group(event);
	for_each_sibling_event(sibling, event->group_leader) {
		ev = sibling->pmu_private;
		if (sibling->pmu == &gpu_pmu)
			ev->read_ahead = later && sibling->state == PERF_EVENT_STATE_ACTIVE;
		later |= sibling == event;
	}
}

static void gpu_pmu_read(struct perf_event *event)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	/* The lock may be held beneath us; the last count has to do. */
	if (in_nmi() || __this_cpu_read(gpu_pmu_locking))
		return;

	if (cpu->txn & PERF_PMU_TXN_READ) {
		/* perf reads a group member by member. The first does it for all. */
		if (!cpu->updated)
			update_group(event);
		cpu->updated = event->group_leader;
	} else if (in_foreign_group_read(event)) {
		update_group_ahead(event);
	} else {
		update_alone(event);
	}
}

/* An event that is fresh gets its baseline from the next update. */
static void mark_running(struct gpu_pmu_event *ev)
{
	ev->perf->hw.state = 0;
	ev->fresh = ev->left != pass;
	gpu_pmu_sampling_start(ev);
}

static void mark_stopped(struct gpu_pmu_event *ev)
{
	if (ev->perf->hw.state & PERF_HES_STOPPED)
		return;

	ev->perf->hw.state = PERF_HES_STOPPED;
	ev->left = pass;
	__this_cpu_write(cpu_state.removed, true);
	gpu_pmu_sampling_stop(ev);
}

/*
 * perf calls these two for PERF_EVENT_IOC_PERIOD, both within one pass. Later kernels
 * also call them, with no flag, on the whole group of a software event that they
 * throttle. That may be in an NMI or beneath our lock, and is no reason to lose counts.
 */
static void gpu_pmu_start(struct perf_event *event, int mode)
{
	unsigned long flags;

	if (!(mode & PERF_EF_RELOAD))
		return;

	flags = gpu_pmu_lock();
	mark_running(event->pmu_private);
	gpu_pmu_update(event, false);
	gpu_pmu_unlock(flags);
}

static void gpu_pmu_stop(struct perf_event *event, int mode)
{
	unsigned long flags;

	if (!(mode & PERF_EF_UPDATE))
		return;

	flags = gpu_pmu_lock();
	gpu_pmu_update(event, false);
	mark_stopped(event->pmu_private);
	gpu_pmu_unlock(flags);
}

static void release_counters(struct gpu_pmu_event *ev, unsigned int nr)
{
	while (nr--)
		gpu_pmu_counter_release(ev->counters[nr]);
	__this_cpu_write(cpu_state.removed, true);
}

/* Stops the events that were taken off, and lets their counters go. */
static void settle(struct cpu_state *cpu)
{
	struct gpu_pmu_event *ev, *next;

	list_for_each_entry_safe(ev, next, &cpu->off, leaving) {
		mark_stopped(ev);
		/* One that never got its baseline has none to carry on from. */
		if (ev->fresh)
			ev->left = 0;
		release_counters(ev, ev->nr_counters);
		ev->holding = false;

		if (ev->ran && ev->streams)
			list_move(&ev->leaving, &cpu->leaving);
		else if (ev->ran && (is_sampling_event(ev->perf) || ev->counts_losses))
			list_move_tail(&ev->leaving, &cpu->leaving);
		else
			list_del_init(&ev->leaving);
		perf_event_update_userpage(ev->perf);
	}
}

/* During a move, a counter that looks idle may be that of an event yet to arrive. */
static int acquire_counter(struct gpu_pmu_event *ev, struct gpu_pmu_counter *counter)
{
	if (moving_from >= 0 && !ev->perf->group_leader->attr.pinned &&
	    gpu_pmu_counter_crowded(counter))
		return -EAGAIN;
	return gpu_pmu_counter_acquire(counter);
}

/* All of an event's counters or none: part of a sum would pass for the whole. */
static int acquire_counters(struct cpu_state *cpu, struct gpu_pmu_event *ev)
{
	unsigned int i;
	int err;

	for (i = 0; i < ev->nr_counters; i++) {
		err = acquire_counter(ev, ev->counters[i]);
		if (err == -EAGAIN && !list_empty(&cpu->off)) {
			settle(cpu);
			err = acquire_counter(ev, ev->counters[i]);
		}
		if (err) {
			release_counters(ev, i);
			return err;
		}
	}
	ev->holding = true;
	return 0;
}

static int take_on(struct cpu_state *cpu, struct gpu_pmu_event *ev)
{
	unsigned long flags = gpu_pmu_lock();
	int err = 0;

	if (gpu_pmu_event_conflict(ev)) {
		err = -EBUSY;
	} else if (!ev->holding) {
		gpu_pmu_setup_later(gpu_pmu_event_want(ev));
		err = acquire_counters(cpu, ev);
	}
	if (!err)
		mark_running(ev);
	gpu_pmu_unlock(flags);

	return err;
}

/* On failure perf tries again at each rotation, and time_running stands still. */
static int gpu_pmu_add(struct perf_event *event, int mode)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct gpu_pmu_event *ev = event->pmu_private;
	int err = 0;

	if (ev->holding)
		list_del_init(&ev->leaving);
	if (event->hw.state & PERF_HES_STOPPED)
		err = take_on(cpu, ev);
	if (!err && ev->fresh)
		cpu->starting = event;

	perf_event_update_userpage(event);
	return err;
}

/* The count cannot wait for settle(): a read that races with this takes it as it is. */
static void update_leaving(struct cpu_state *cpu, struct perf_event *leader)
{
	unsigned long flags = gpu_pmu_lock();

	/* One latch serves all that go off together, so a shared counter is read once. */
	if (list_empty(&cpu->off))
		gpu_pmu_latch_begin();
	update_members(leader);
	gpu_pmu_unlock(flags);

	cpu->updated = leader;
}

static void gpu_pmu_del(struct perf_event *event, int mode)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct gpu_pmu_event *ev = event->pmu_private;

	/* In a group that failed to go on, it has not run since it was added. */
	if (!(cpu->txn & PERF_PMU_TXN_ADD)) {
		ev->ran = true;
		if (cpu->updated != event->group_leader)
			update_leaving(cpu, event->group_leader);
	}
	list_move_tail(&ev->leaving, &cpu->off);
	cpu->removed = true;
}

static void gpu_pmu_start_txn(struct pmu *pmu, unsigned int txn)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	cpu->txn = txn;
	cpu->starting = NULL;
	cpu->updated = NULL;
}

static void gpu_pmu_cancel_txn(struct pmu *pmu)
{
	gpu_pmu_start_txn(pmu, 0);
}

static int gpu_pmu_commit_txn(struct pmu *pmu)
{
	struct perf_event *starting = __this_cpu_read(cpu_state.starting);

	if (starting)
		update_group(starting);
	gpu_pmu_start_txn(pmu, 0);
	return 0;
}

static void end_pass(void)
{
	if (moving_from < 0) {
		gpu_pmu_counters_sweep();
		pass++;
	}
}

/* perf wants this beside pmu_enable, though a pass needs no beginning. */
static void gpu_pmu_disable(struct pmu *pmu)
{
}

static void gpu_pmu_enable(struct pmu *pmu)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct gpu_pmu_event *ev, *next;
	unsigned long flags;
	bool flush;

	if (!cpu->removed)
		return;

	flags = gpu_pmu_lock();
	/* An event that is being moved has not stopped, and a ring has one writer. */
	flush = moving_from != smp_processor_id() && !gpu_pmu_rings_shared();
	/* perf frees no event during a pass. */
	settle(cpu);
	list_for_each_entry_safe(ev, next, &cpu->leaving, leaving) {
		list_del_init(&ev->leaving);
		if (flush && !ev->holding) {
			ev->ran = false;
			gpu_pmu_sampling_flush(ev);
			perf_event_update_userpage(ev->perf);
		}
	}
	cpu->removed = false;
	cpu->updated = NULL;
	end_pass();
	gpu_pmu_unlock(flags);
}

/* Makes one pass of a move @from a CPU, until -1, so that events count right through it. */
void gpu_pmu_hold_pass(int from)
{
	unsigned long flags = gpu_pmu_lock();

	moving_from = from;
	end_pass();
	gpu_pmu_unlock(flags);
}

void gpu_pmu_passes_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		INIT_LIST_HEAD(&per_cpu_ptr(&cpu_state, cpu)->off);
		INIT_LIST_HEAD(&per_cpu_ptr(&cpu_state, cpu)->leaving);
	}
}

static const struct attribute_group *gpu_pmu_groups[] = {
	&gpu_pmu_cpumask_group,
	&gpu_pmu_events_group,
	&gpu_pmu_format_group,
	NULL
};

struct pmu gpu_pmu = {
	.module		= THIS_MODULE,
	.task_ctx_nr	= perf_invalid_context,
	.capabilities	= PERF_PMU_CAP_NO_NMI,
	.attr_groups	= gpu_pmu_groups,
	.event_init	= gpu_pmu_event_init,
	.event_mapped	= gpu_pmu_event_mapped,
	.check_period	= gpu_pmu_check_period,
	.add		= gpu_pmu_add,
	.del		= gpu_pmu_del,
	.start		= gpu_pmu_start,
	.stop		= gpu_pmu_stop,
	.read		= gpu_pmu_read,
	.start_txn	= gpu_pmu_start_txn,
	.commit_txn	= gpu_pmu_commit_txn,
	.cancel_txn	= gpu_pmu_cancel_txn,
	.pmu_disable	= gpu_pmu_disable,
	.pmu_enable	= gpu_pmu_enable,
};
