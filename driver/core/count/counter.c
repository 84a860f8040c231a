// SPDX-License-Identifier: GPL-2.0-only
/*
 * Active counters: giving them hardware, and keeping their totals.
 *
 * A counter is active while an event runs on it. An active counter holds a slot of its unit's
 * pool even while the device is away, and is connected to the hardware whenever the device can
 * be reached. Documentation/internals/architecture.rst has a diagram. All of this runs under the
 * count lock.
 */
#include "count.h"

/* The costs of programming a counter, and of turning one off; see gpu_pmu_afford(). */
#define START_COST	5
#define STOP_COST	2

/* Without registers to read, a poll only looks for a stalled provider. */
#define SLOWEST_POLL_MS	500

/* The time between tries at a unit that could not be turned on. */
#define RETRY_NS	NSEC_PER_SEC

/* Active counters with no user: those that the present pass may use again, and the others. */
static LIST_HEAD(released_counters);
static LIST_HEAD(idle_counters);

/* A budget ran out, so counters wait for the next poll to start or stop them. */
bool gpu_pmu_backlog;

static bool lacks_slot(const struct gpu_pmu_counter *counter)
{
	return counter->signal && counter->signal->pooled && counter->hw.slot == GPU_PMU_NO_SLOT;
}

/* Leaves the hardware alone from now on. What it counted since the last latch is dropped. */
void gpu_pmu_counter_disconnect(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (counter->started && counter->stream)
		gpu_pmu_stream_abort(counter);
	else if (counter->started && signal->unit->ops->stop)
		signal->unit->ops->stop(signal->unit->priv, &counter->hw);
	counter->started = false;
	counter->polled = false;
	gpu_pmu_gap_mark(counter, false);
}

/* Looks for a fault that a read is too quick to see. */
static int check_hw(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;
	int err;

	if (!counter->started || counter->stream || !signal->unit->ops->check)
		return 0;

	err = signal->unit->ops->check(signal->unit->priv, &counter->hw);
	if (err)
		gpu_pmu_gap_fault(counter);
	return err;
}

/* For an active counter that has no user. */
void gpu_pmu_counter_deactivate(struct gpu_pmu_counter *counter)
{
	check_hw(counter);
	/* A gap that ends because nobody uses the counter is no recovery to log. */
	if (counter->broken && counter->gpu->gap.nr_reasons == 1)
		counter->gpu->logged = 0;
	gpu_pmu_counter_disconnect(counter);
	if (counter->stream)
		counter->stream->orphaned_at = 0;
	gpu_pmu_pool_leave(counter);
	list_del_init(&counter->idle);
	list_del_init(&counter->active);
}

int gpu_pmu_counter_take_slot(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_counter *idle;
	int slot;

	if (!lacks_slot(counter))
		return 0;

	slot = gpu_pmu_pool_pick(counter);
	if (slot < 0)
		return slot;

	idle = gpu_pmu_pool(counter)->slots[slot];
	if (idle)
		gpu_pmu_counter_deactivate(idle);
	gpu_pmu_pool_take(counter, slot);
	return 0;
}

static int start_hw(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	int err;

	counter->started = false;
	if (lacks_slot(counter))
		return -EAGAIN;

	if (counter->stream) {
		err = gpu_pmu_stream_start(counter);
	} else if (gpu_pmu_afford(START_COST)) {
		err = unit->ops->start(unit->priv, &counter->hw);
	} else {
		gpu_pmu_backlog = true;
		gpu_pmu_gap_mark(counter, true);
		return 0;
	}

	if (err == -ESTALE && unit->needs_enable)
		gpu_pmu_unit_stale(counter);
	if (err && !unit->start_failing)
		gpu_pmu_log(counter->gpu, GPU_PMU_CAUSE_START_FAILED);
	unit->start_failing = err;
	counter->started = !err;
	if (!err)
		gpu_pmu_gap_mark(counter, false);
	return err;
}

static int try_connect(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;
	struct gpu_pmu_gpu *gpu = counter->gpu;

	if (!signal || (gpu_pmu_signal_pushed(signal) && !gpu_pmu_counter_listed(counter)))
		gpu_pmu_gap_mark(counter, true);
	if (counter->stream && (!signal || !gpu->present))
		gpu_pmu_stream_orphan(counter->stream, ktime_get_ns());
	if (!gpu_pmu_signal_on_hw(signal) || !gpu_pmu_reachable(gpu) || counter->started)
		return 0;

	if (!gpu_pmu_counter_ready(counter)) {
		gpu_pmu_gap_mark(counter, true);
		return 0;
	}

	counter->polled = signal->kind == GPU_PMU_KIND_READ;
	if (counter->polled)
		gpu->poll_ms = min(gpu->poll_ms, signal->unit->poll_ms);
	counter->good_at = ktime_get_ns();
	return start_hw(counter);
}

/* Resumes an active counter. If the hardware does not start, each poll tries again. */
void gpu_pmu_counter_connect(struct gpu_pmu_counter *counter)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	if (try_connect(counter))
		gpu_pmu_gap_fault(counter);
}

/* Adds a user. Fails if the pool is full, or if the hardware does not start. */
int gpu_pmu_counter_acquire(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_gpu *gpu = counter->gpu;
	int err;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (list_empty(&counter->active)) {
		err = gpu_pmu_counter_take_slot(counter);
		if (err)
			return err;

		if (list_empty(&gpu->active))
			gpu->poll_ms = SLOWEST_POLL_MS;
		list_add_tail(&counter->active, &gpu->active);
		err = try_connect(counter);
		if (err) {
			gpu_pmu_counter_deactivate(counter);
			return err;
		}
	}

	list_del_init(&counter->idle);
	counter->users++;
	return 0;
}

/* Drops a user. The hardware goes on counting until gpu_pmu_counters_sweep(). */
void gpu_pmu_counter_release(struct gpu_pmu_counter *counter)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	if (!--counter->users)
		list_add_tail(&counter->idle, &released_counters);
}

/* Deactivates the counters that have no user, as far as the budget goes. */
void gpu_pmu_counters_sweep(bool pass_is_over)
{
	struct gpu_pmu_counter *counter, *next;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (pass_is_over)
		list_splice_tail_init(&released_counters, &idle_counters);

	list_for_each_entry_safe(counter, next, &idle_counters, idle) {
		if (!counter->started || counter->stream || gpu_pmu_afford(STOP_COST))
			gpu_pmu_counter_deactivate(counter);
		else
			gpu_pmu_backlog = true;
	}
}

/* Brings the total of a polled counter up to date, once in each latch. */
void gpu_pmu_counter_latch(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	u64 delta;
	int err;

	if (counter->latched == gpu_pmu_latch_serial)
		return;
	counter->latched = gpu_pmu_latch_serial;

	if (likely(counter->started)) {
		err = unit->ops->read(unit->priv, &counter->hw, &delta);
		if (likely(!err)) {
			counter->total += delta;
			if (unlikely(counter->broken))
				gpu_pmu_gap_mark(counter, false);
			return;
		}

		gpu_pmu_gap_fault(counter);
		if (err != -ESTALE)
			return;
	}
	start_hw(counter);
}

/* Reads and checks an active counter of a reachable unit, or tries to get it counting. */
void gpu_pmu_counter_poll(struct gpu_pmu_counter *counter, u64 now)
{
	struct gpu_pmu_gpu *gpu = counter->gpu;

	if (!gpu_pmu_counter_ready(counter)) {
		if (now >= gpu->retry_at) {
			gpu->retry_at = now + RETRY_NS;
			gpu_pmu_defer(&gpu->enable_job);
		}
	} else if (!counter->polled) {
		gpu_pmu_counter_connect(counter);
	} else {
		gpu_pmu_counter_latch(counter);
		if (!counter->broken && check_hw(counter) == -ESTALE)
			start_hw(counter);
	}

	if (!counter->broken)
		counter->good_at = now;
}
