// SPDX-License-Identifier: GPL-2.0-only
/*
 * Polling: catches wraps, faults and stalled providers while nobody reads the events.
 *
 * One timer serves all GPUs, and runs only while a counter is active. It is a hard timer,
 * because a late poll can miss a wrap.
 */
#include "compat/hrtimer.h"
#include "count.h"

/* The time between polls is at least this for each register counter on the machine. */
#define POLL_NS_EACH	(4 * NSEC_PER_USEC)

#define BACKLOG_MS	1

/* See gpu_pmu_rest_after(). Races on this are harmless. */
u64 gpu_pmu_rest_until;

static struct hrtimer poll_timer;

/* When the timer expires, or U64_MAX if it is not queued (count lock). */
static u64 poll_due = U64_MAX;

/* Reads and checks @all of a GPU's register counters, or only those that are not started. */
void gpu_pmu_poll_registers(struct gpu_pmu_gpu *gpu, u64 now, bool all)
{
	struct gpu_pmu_counter *counter;

	if (all)
		gpu->polled_at = now;
	if (!gpu_pmu_reachable(gpu))
		return;

	for_each_active(counter, gpu)
		if (gpu_pmu_signal_on_hw(counter->signal) && (all || !counter->started))
			gpu_pmu_counter_poll(counter, now);
}

/* Brings a GPU's gaps up to date, once in each latch. */
void gpu_pmu_poll(struct gpu_pmu_gpu *gpu)
{
	u64 now;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (gpu->latched == gpu_pmu_latch_serial)
		return;
	gpu->latched = gpu_pmu_latch_serial;

	now = ktime_get_ns();
	gpu->latched_at = now;
	if (now - gpu->polled_at >= (u64)gpu_pmu_nr_registers * POLL_NS_EACH)
		gpu_pmu_poll_registers(gpu, now, true);
	gpu_pmu_push_check_stall(gpu, now);
	gpu_pmu_log_review(gpu);
}

static void arm(u64 due)
{
	if (due < poll_due) {
		poll_due = due;
		hrtimer_start(&poll_timer, due, HRTIMER_MODE_ABS_HARD);
	}
}

/* Starts, hastens or stops the timer. Call this after counters have come or gone. */
void gpu_pmu_poll_schedule(void)
{
	unsigned int ms = gpu_pmu_backlog ? BACKLOG_MS : UINT_MAX;
	struct gpu_pmu_gpu *gpu;

	lockdep_assert_held(&gpu_pmu_count_lock);

	for_each_gpu(gpu, GPU_PMU_ALL_GPUS)
		if (!list_empty(&gpu->active) && gpu_pmu_reachable(gpu))
			ms = min(ms, gpu->poll_ms);

	if (ms != UINT_MAX) {
		arm(ktime_get_ns() + (u64)ms * NSEC_PER_MSEC);
	} else {
		/* A callback that is already running finds nothing to do, and ends there. */
		poll_due = U64_MAX;
		hrtimer_try_to_cancel(&poll_timer);
	}
}

/* This starts the timer again, because HRTIMER_RESTART would race with a start on another CPU. */
static enum hrtimer_restart poll_all(struct hrtimer *timer)
{
	struct gpu_pmu_gpu *gpu;
	u64 start, rest;

	guard(count_lock)();
	start = ktime_get_ns();
	rest = READ_ONCE(gpu_pmu_rest_until);
	poll_due = U64_MAX;
	if (start < rest) {
		arm(rest);
		return HRTIMER_NORESTART;
	}

	gpu_pmu_backlog = false;
	gpu_pmu_latch_begin(GPU_PMU_SMALL_BUDGET);
	for_each_gpu(gpu, GPU_PMU_ALL_GPUS) {
		if (list_empty(&gpu->active))
			continue;
		gpu_pmu_poll(gpu);
		/* If that was too soon to read the registers, the backlog cannot wait. */
		if (gpu->polled_at < start)
			gpu_pmu_poll_registers(gpu, start, false);
	}
	gpu_pmu_counters_sweep(false);
	gpu_pmu_rest_after(start, ktime_get_ns());
	gpu_pmu_poll_schedule();
	return HRTIMER_NORESTART;
}

void gpu_pmu_poll_init(void)
{
	hrtimer_setup(&poll_timer, poll_all, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
}

void gpu_pmu_poll_exit(void)
{
	hrtimer_cancel(&poll_timer);
}
