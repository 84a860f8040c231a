// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sampling: the timer that writes samples, drains streams and keeps the mmap'd
 * page current.
 *
 * The counters raise no interrupt, so a timer looks at them. Samples go to the
 * event's overflow handler, since perf_event_overflow() is not exported, and
 * that bypasses perf's throttle, so this file has its own.
 *
 * A ring may only be written on its event's CPU. Each CPU's state is touched
 * only by that CPU, with interrupts off; but for a move, only one has any.
 */
#include <linux/irq.h>
#include <linux/math64.h>
#include <linux/smp.h>

#include "compat/hrtimer.h"
#include "compat/perf_event.h"
#include "core.h"

/* How often a count is looked at for -c or for its page, and a stream's buffer. */
#define COUNT_LOOK_NS		NSEC_PER_MSEC
#define STREAM_LOOK_NS		(5 * NSEC_PER_MSEC)

/* Under -F the samples carry the count, so the page need not add to the cost of each. */
#define SAMPLED_PAGE_NS		(10 * NSEC_PER_MSEC)

/* An interrupt takes up no more work after this long. */
#define TICK_NS			NSEC_PER_MSEC

/* After it the CPU is left alone for three times what it took, up to a limit. */
#define QUIET_FACTOR		3
#define MAX_QUIET_NS		(10 * NSEC_PER_MSEC)

/* Samples that -c may owe, and how many it may write however late it is. */
#define MAX_BACKLOG		4096
#define MIN_BURST		8

/* Events that stop may spend this much of each window on what they owe. */
#define FLUSH_NS		(10 * NSEC_PER_MSEC)
#define FLUSH_WINDOW_NS		(250 * NSEC_PER_MSEC)

/**
 * struct sampler - one CPU's timer
 * @timer: fires for the first of @queue
 * @queue: running events that need the timer, by when they are due
 * @nr_queued: how many there are
 * @quiet_until: the throttle: the timer does not fire before this
 * @flush_window: when @flush_budget was last refilled
 * @flush_budget: time that stopping events may still spend
 */
struct sampler {
	struct hrtimer timer;
	struct timerqueue_head queue;
	unsigned int nr_queued;
	u64 quiet_until;
	u64 flush_window;
	s64 flush_budget;
};

static DEFINE_PER_CPU(struct sampler, samplers);

/* For a sample that no interrupt has led to. Apart, as clearing the registers takes time. */
static noinline void sample_here(perf_overflow_handler_t handler, struct perf_event *event,
				 struct perf_sample_data *data)
{
	struct pt_regs regs = {};

	perf_fetch_caller_regs(&regs);
	handler(event, data, &regs);
}

/**
 * gpu_pmu_write_sample() - write one sample to an event's ring
 * @event: a sampling event, on its CPU
 * @period: events that the sample stands for
 * @raw: raw data, or NULL
 *
 * The count lock makes perf's reads of the group return the counts as they are,
 * so the caller's latch is the sample's. It also keeps @raw's device from going.
 *
 * Return: false if there was no room.
 */
bool gpu_pmu_write_sample(struct perf_event *event, u64 period, struct perf_raw_record *raw)
{
	perf_overflow_handler_t handler = READ_ONCE(event->overflow_handler);
	u64 lost = atomic64_read(&event->lost_samples);
	struct pt_regs *regs = get_irq_regs();
	/* The count lock guards it. On the stack, hardening would clear it each time. */
	static struct perf_sample_data data;

	lockdep_assert_held(&gpu_pmu_count_lock);

	perf_sample_data_init(&data, 0, period);
	if (raw)
		perf_sample_set_raw(&data, event, raw);
	if (regs)
		handler(event, &data, regs);
	else
		sample_here(handler, event, &data);

	/* The handler returns nothing, but a full ring is counted. */
	return READ_ONCE(event->rb) && atomic64_read(&event->lost_samples) == lost;
}

/*
 * Writes a sample for each period that the count has passed, until @deadline,
 * and gives up on those beyond @keep more.
 */
static void sample_by_count(struct gpu_pmu_event *ev, u64 deadline, unsigned int keep)
{
	struct perf_event *event = ev->perf;
	u64 period = event->attr.sample_period, owed = div64_u64(ev->unsampled, period), excess;
	unsigned int nr;

	for (nr = 0; nr < min_t(u64, owed, MAX_BACKLOG); nr++) {
		if (nr >= MIN_BURST && ktime_get_ns() >= deadline)
			break;
		gpu_pmu_write_sample(event, period, NULL);
	}

	excess = owed - nr > keep ? owed - nr - keep : 0;
	ev->unsampled -= (nr + excess) * period;

	/* A sample that states its period can stand for them all. Else the user is told. */
	if (excess && event->attr.sample_type & PERF_SAMPLE_PERIOD)
		gpu_pmu_write_sample(event, excess * period, NULL);
	else if (excess)
		atomic64_add(excess, &event->lost_samples);
}

/* If the ring is full, the next sample that fits stands for this one too. */
static void sample_by_time(struct gpu_pmu_event *ev)
{
	if (gpu_pmu_write_sample(ev->perf, ev->unsampled, NULL))
		ev->unsampled = 0;
}

/* Returns false if it had to leave a stream half drained. */
static bool visit(struct gpu_pmu_event *ev, u64 start)
{
	struct perf_event *event = ev->perf;
	unsigned long flags = gpu_pmu_lock();
	u64 deadline = start + TICK_NS;
	bool done = true;

	gpu_pmu_update(event, event->attr.sample_type & PERF_SAMPLE_READ);
	if (ev->streams) {
		done = gpu_pmu_streams_drain(ev, deadline);
		gpu_pmu_fold(ev);
	} else if (ev->by_time) {
		sample_by_time(ev);
	} else if (is_sampling_event(event)) {
		sample_by_count(ev, deadline, MAX_BACKLOG);
	}
	gpu_pmu_unlock(flags);

	if (!ev->by_time || start >= ev->page_due) {
		ev->page_due = start + SAMPLED_PAGE_NS;
		perf_event_update_userpage(event);
	}
	return done;
}

/* Zero if the event does not need the timer. */
static u64 look_interval(const struct gpu_pmu_event *ev)
{
	struct perf_event *event = ev->perf;

	if (ev->streams)
		return STREAM_LOOK_NS;
	if (ev->by_time)
		return NSEC_PER_SEC / (u32)event->attr.sample_freq;
	return is_sampling_event(event) || perf_event_is_mapped(event) ? COUNT_LOOK_NS : 0;
}

/* Returns whether it is now the first. */
static bool enqueue(struct sampler *sampler, struct gpu_pmu_event *ev)
{
	sampler->nr_queued++;
	return timerqueue_add(&sampler->queue, &ev->due);
}

static void dequeue(struct sampler *sampler, struct gpu_pmu_event *ev)
{
	sampler->nr_queued--;
	timerqueue_del(&sampler->queue, &ev->due);
}

/* An event that is alone, as most are, has no place to change. */
static void requeue(struct sampler *sampler, struct gpu_pmu_event *ev, u64 expires)
{
	bool alone = sampler->nr_queued == 1;

	if (!alone)
		dequeue(sampler, ev);
	ev->due.expires = expires;
	if (!alone)
		enqueue(sampler, ev);
}

/* Returns false if no event is waiting. */
static bool next_expiry(struct sampler *sampler, u64 *expiry)
{
	struct timerqueue_node *first = timerqueue_getnext(&sampler->queue);

	if (first)
		*expiry = max_t(u64, first->expires, sampler->quiet_until);
	return first;
}

static void arm(struct sampler *sampler)
{
	u64 expiry;

	if (next_expiry(sampler, &expiry))
		hrtimer_start(&sampler->timer, expiry, HRTIMER_MODE_ABS_PINNED_HARD);
	else
		hrtimer_try_to_cancel(&sampler->timer);
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct sampler *sampler = container_of(timer, struct sampler, timer);
	u64 expiry = hrtimer_get_expires(timer), start = ktime_get_ns(), now = start;
	u64 interval, next;
	struct timerqueue_node *due;
	struct gpu_pmu_event *ev;
	bool done;

	while (now - start < TICK_NS) {
		due = timerqueue_getnext(&sampler->queue);
		if (!due || due->expires > start)
			break;

		ev = container_of(due, struct gpu_pmu_event, due);
		done = gpu_pmu_rings_shared() || visit(ev, start);
		now = ktime_get_ns();

		interval = look_interval(ev);
		if (!interval) {
			dequeue(sampler, ev);
			continue;
		}

		/* Looks that were missed are not made up: the next sample covers them. */
		next = due->expires + interval;
		if (next <= start)
			next = start + interval;
		requeue(sampler, ev, done ? next : now);
	}

	/* From the expiry, as getting into the interrupt can cost more than the work. */
	sampler->quiet_until = now + min_t(u64, QUIET_FACTOR * (now - expiry), MAX_QUIET_NS);
	if (!next_expiry(sampler, &expiry))
		return HRTIMER_NORESTART;

	/* Only this CPU starts the timer, so nothing can have done so meanwhile. */
	hrtimer_set_expires(timer, expiry);
	return HRTIMER_RESTART;
}

/* Gives the timer to an event that is running on this CPU, if it needs it. */
void gpu_pmu_sampling_start(struct gpu_pmu_event *ev)
{
	struct sampler *sampler = this_cpu_ptr(&samplers);
	u64 now, interval = look_interval(ev);

	if (!interval || timerqueue_node_queued(&ev->due))
		return;

	/* An event that was off for only a moment keeps its turn. */
	now = ktime_get_ns();
	if (ev->fresh || ev->due.expires > now + interval)
		ev->due.expires = now + interval;
	if (enqueue(sampler, ev))
		arm(sampler);
}

void gpu_pmu_sampling_stop(struct gpu_pmu_event *ev)
{
	struct sampler *sampler = this_cpu_ptr(&samplers);

	if (!timerqueue_node_queued(&ev->due))
		return;

	dequeue(sampler, ev);
	if (!sampler->nr_queued)
		arm(sampler);
}

/* Writes what a stopped event still owes, so that its samples add up to its count. */
void gpu_pmu_sampling_flush(struct gpu_pmu_event *ev)
{
	struct sampler *sampler = this_cpu_ptr(&samplers);
	u64 now = ktime_get_ns();

	lockdep_assert_held(&gpu_pmu_count_lock);

	/* Multiplexing stops events all the time, and no throttle covers that. */
	if (now - sampler->flush_window > FLUSH_WINDOW_NS) {
		sampler->flush_window = now;
		sampler->flush_budget = FLUSH_NS;
	}

	if (ev->streams) {
		gpu_pmu_streams_flush(ev);
		return;
	}

	/* The streams that stopped with it come first, and may have lost more. */
	if (ev->counts_losses)
		gpu_pmu_fold(ev);

	if (ev->by_time) {
		sample_by_time(ev);
	} else if (is_sampling_event(ev->perf)) {
		sample_by_count(ev, now + sampler->flush_budget, 0);
		sampler->flush_budget -= ktime_get_ns() - now;
	}
}

static void start_on_cpu(void *data)
{
	struct perf_event *event = data;

	if (READ_ONCE(event->oncpu) == smp_processor_id() && !(event->hw.state & PERF_HES_STOPPED))
		gpu_pmu_sampling_start(event->pmu_private);
}

/* An event that moves meanwhile starts again, and sees the mapping then. */
void gpu_pmu_event_mapped(struct perf_event *event, struct mm_struct *mm)
{
	smp_call_function_single(READ_ONCE(event->cpu), start_on_cpu, event, true);
}

void gpu_pmu_sampling_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_setup(&per_cpu_ptr(&samplers, cpu)->timer, tick, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

void gpu_pmu_sampling_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu_ptr(&samplers, cpu)->timer);
}
