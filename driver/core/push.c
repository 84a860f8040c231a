// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pushing providers: telling them what is wanted, and taking their updates.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/ktime.h>
#include <linux/sched.h>
#include <linux/wait.h>

#include "core.h"

/* An update that is later than this is a stall, and not the scheduler's jitter. */
#define GRACE_NS	(250 * NSEC_PER_MSEC)

/* An open waits for an answer until the request is this old. */
#define ANSWER_NS	(2ULL * NSEC_PER_SEC)

/* Opens that wait for an update. */
static DECLARE_WAIT_QUEUE_HEAD(answer_wait);

static bool pushes(const struct gpu_pmu_node *node)
{
	return node->present && node->dev->nr_channels;
}

bool gpu_pmu_push_stalled(const struct gpu_pmu_node *node, u64 now)
{
	return now > node->push.due && now - node->push.due > GRACE_NS;
}

static void request(struct gpu_pmu_node *node)
{
	struct gpu_pmu_push *push = &node->push;

	if (!pushes(node))
		return;

	if (push->answered == push->serial)
		push->asked = ktime_get_ns();
	push->serial++;
	gpu_pmu_tell(node, GPU_PMU_NEWS_REQUEST);
}

static void expect_update(struct gpu_pmu_node *node, bool expected)
{
	u64 now = ktime_get_ns();

	gpu_pmu_gap_settle(node, now);
	node->push.due = U64_MAX;
	if (expected)
		node->push.due = now + (u64)node->dev->interval_ms * NSEC_PER_MSEC;
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_STALLED, false);
}

static void forget_listed(struct gpu_pmu_device *dev)
{
	unsigned int i;

	for (i = 0; i < dev->nr_channels; i++)
		dev->channels[i]->listed = 0;
}

/* Starts afresh when the device comes or goes, or its first or last event does. */
void gpu_pmu_push_restart(struct gpu_pmu_node *node)
{
	struct gpu_pmu_push *push = &node->push;

	lockdep_assert_held(&gpu_pmu_count_lock);

	expect_update(node, pushes(node) && node->nr_wanted);
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_FAILED, false);
	forget_listed(node->dev);

	push->answered = push->serial;
	request(node);
	push->oldest = push->serial;
}

/* Updates count for nothing from here on. What has not been sent yet is lost. */
void gpu_pmu_push_suspend(struct gpu_pmu_node *node)
{
	if (!pushes(node))
		return;

	if (!list_empty(&node->active))
		gpu_pmu_gap_lose(node, GPU_PMU_NEWS_SLEEP);
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_SLEEP, true);
	expect_update(node, false);
}

/* Has every counter wait for a new baseline. */
void gpu_pmu_push_resume(struct gpu_pmu_node *node)
{
	struct gpu_pmu_counter *counter, *next;

	if (pushes(node)) {
		gpu_pmu_push_restart(node);
		rbtree_postorder_for_each_entry_safe(counter, next, &node->counters, rb)
			counter->primed = false;
		list_for_each_entry(counter, &node->active, active)
			if (counter->signal && counter->signal->kind == GPU_PMU_KIND_PUSHED)
				gpu_pmu_gap_mark(counter, true);
	}
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_SLEEP, false);
}

/* Whether the provider's last update had this counter in it. */
bool gpu_pmu_push_listed(const struct gpu_pmu_counter *counter)
{
	return counter->signal->listed & BIT_ULL(counter->hw.instance);
}

/* Lets updates find a wanted counter from its signal. */
void gpu_pmu_push_bind(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;

	signal->wanted |= BIT_ULL(counter->hw.instance);
	if (signal->kind == GPU_PMU_KIND_PUSHED)
		signal->counters[counter->hw.instance] = counter;
}

void gpu_pmu_push_want(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;
	struct gpu_pmu_node *node = counter->node;

	if (!node->nr_wanted++)
		gpu_pmu_push_restart(node);
	else if (signal && signal->kind == GPU_PMU_KIND_PUSHED)
		request(node);

	if (!signal)
		return;

	gpu_pmu_push_bind(counter);
	/* A provider that reads all its counters at once has a baseline already. */
	counter->primed = gpu_pmu_push_listed(counter) &&
			  !gpu_pmu_push_stalled(node, ktime_get_ns());
}

void gpu_pmu_push_unwant(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;
	struct gpu_pmu_node *node = counter->node;

	if (signal)
		signal->wanted &= ~BIT_ULL(counter->hw.instance);

	if (!--node->nr_wanted) {
		gpu_pmu_push_restart(node);
		node->gap.told = 0;
	} else if (signal && signal->kind == GPU_PMU_KIND_PUSHED) {
		request(node);
	}
}

void gpu_pmu_push_wake(void)
{
	if (wq_has_sleeper(&answer_wait))
		wake_up_all(&answer_wait);
}

static bool answered(struct gpu_pmu_node *node, u64 serial)
{
	unsigned long flags = gpu_pmu_lock();
	bool done = node->push.answered >= serial;

	gpu_pmu_unlock(flags);
	return done;
}

/*
 * Asks each of @devices for an update, and waits for them a bounded time. The
 * caller's counters keep these nodes in the table.
 */
int gpu_pmu_push_flush(u64 devices)
{
	u64 serials[GPU_PMU_MAX_DEVICES], deadline = 0, now = ktime_get_ns();
	struct gpu_pmu_node *node;
	unsigned long flags;
	unsigned int i;
	long left;

	flags = gpu_pmu_lock();
	for (i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		serials[i] = 0;
		if (!(devices & BIT_ULL(i)) || !pushes(gpu_pmu_nodes[i]))
			continue;

		node = gpu_pmu_nodes[i];
		request(node);
		/* A stalled provider delays one open, not every one. */
		if (now < node->push.asked + ANSWER_NS) {
			serials[i] = node->push.serial;
			deadline = max(deadline, node->push.asked + ANSWER_NS);
		}
	}
	gpu_pmu_unlock(flags);

	/* Rounded up, so that the next open finds the deadline behind it. */
	left = deadline ? nsecs_to_jiffies(deadline - now) + 2 : 0;
	for (i = 0; left > 0 && i < GPU_PMU_MAX_DEVICES; i++)
		if (serials[i])
			left = wait_event_killable_timeout(answer_wait,
							   answered(gpu_pmu_nodes[i], serials[i]),
							   left);

	return left < 0 ? -EINTR : 0;
}

/**
 * gpu_pmu_get_request() - learn what a pushing provider should read
 * @dev: a registered device with pushed units
 * @flags: set to %GPU_PMU_REQUEST_ACTIVE if updates are due, else to zero
 * @wanted: NULL, or one word for each channel, which is set to the mask of
 *	instances that events are open on
 *
 * After each &gpu_pmu_device_info.notify, call this. While the request is
 * active, call gpu_pmu_push() at once and then at each interval.
 *
 * Context: Any but NMI and a unit's ops.
 * Return: the serial of the request, which is never zero.
 */
u64 gpu_pmu_get_request(struct gpu_pmu_device *dev, u32 *flags, u64 *wanted)
{
	unsigned long irq_flags = gpu_pmu_lock();
	u64 serial = dev->node->push.serial;
	unsigned int i;

	*flags = dev->node->nr_wanted ? GPU_PMU_REQUEST_ACTIVE : 0;
	for (i = 0; wanted && i < dev->nr_channels; i++)
		wanted[i] = dev->channels[i]->wanted;
	gpu_pmu_unlock(irq_flags);

	return serial;
}
EXPORT_SYMBOL_GPL(gpu_pmu_get_request);

static int check_increment(const struct gpu_pmu_device *dev, const struct gpu_pmu_increment *inc)
{
	if (inc->reserved)
		return gpu_pmu_refuse(-EINVAL, "%s: a reserved field is set", dev->bus_id);
	if (inc->channel >= dev->nr_channels)
		return gpu_pmu_refuse(-ERANGE, "%s has no channel %u", dev->bus_id, inc->channel);
	if (inc->instance >= GPU_PMU_MAX_INSTANCES ||
	    !(gpu_pmu_signal_instances(dev->channels[inc->channel]) & BIT_ULL(inc->instance)))
		return gpu_pmu_refuse(-ERANGE, "%s: channel %u has no instance %u", dev->bus_id,
				      inc->channel, inc->instance);
	if (inc->amount > GPU_PMU_MAX_INCREMENT)
		return gpu_pmu_refuse(-ERANGE, "%s: increment %llu is too large", dev->bus_id,
				      inc->amount);
	return 0;
}

static void apply_increment(struct gpu_pmu_device *dev, const struct gpu_pmu_increment *inc)
{
	struct gpu_pmu_signal *signal = dev->channels[inc->channel];
	struct gpu_pmu_counter *counter;

	signal->listed |= BIT_ULL(inc->instance);
	if (!(signal->wanted & BIT_ULL(inc->instance)))
		return;

	/* The first amount reaches back to before anybody asked. */
	counter = signal->counters[inc->instance];
	if (counter->primed)
		counter->total += inc->amount;
	counter->primed = true;
}

static void apply_update(struct gpu_pmu_device *dev, u32 flags,
			 const struct gpu_pmu_increment *increments, unsigned int nr)
{
	bool missing, failed = flags & GPU_PMU_UPDATE_FAILED;
	struct gpu_pmu_node *node = dev->node;
	struct gpu_pmu_counter *counter;
	unsigned int i;

	forget_listed(dev);
	for (i = 0; i < nr; i++)
		apply_increment(dev, &increments[i]);

	if (failed)
		gpu_pmu_gap_lose(node, GPU_PMU_NEWS_FAILED);
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_FAILED, failed);

	list_for_each_entry(counter, &node->active, active) {
		if (!counter->signal || counter->signal->kind != GPU_PMU_KIND_PUSHED)
			continue;

		missing = !gpu_pmu_push_listed(counter);
		if (missing && counter->primed && !failed)
			gpu_pmu_gap_lose(node, GPU_PMU_NEWS_BROKEN);
		if (missing != counter->broken)
			gpu_pmu_gap_mark(counter, missing);
	}

	expect_update(node, true);
	node->gap.good = ktime_get_ns();
	gpu_pmu_gap_review(node);
}

/**
 * gpu_pmu_push() - report one poll of a device's pushed units
 * @dev: a registered device with pushed units
 * @serial: from the last gpu_pmu_get_request() before the device was read
 * @flags: %GPU_PMU_UPDATE_FAILED, with no increments, if it could not be read
 * @increments: every counter that was read, even if it did not rise
 * @nr: length of @increments
 *
 * Channels are the events of the pushed units, numbered from zero in the order
 * in which they were added. A counter's first amount after it becomes wanted is
 * only its baseline. While a running counter is left out, the device is
 * unavailable: leave one out once when its source has restarted.
 *
 * Context: Any in which wake_up() is allowed.
 * Return: 0, or -EINVAL or -ERANGE with nothing changed.
 */
int gpu_pmu_push(struct gpu_pmu_device *dev, u64 serial, u32 flags,
		 const struct gpu_pmu_increment *increments, unsigned int nr)
{
	struct gpu_pmu_push *push = &dev->node->push;
	unsigned long irq_flags;
	unsigned int i;
	bool unasked;
	int err;

	if (flags & ~GPU_PMU_UPDATE_FAILED || (flags && nr))
		return gpu_pmu_refuse(-EINVAL, "%s: bad flags %#x for an update of %u counters",
				      dev->bus_id, flags, nr);
	for (i = 0; i < nr; i++) {
		err = check_increment(dev, &increments[i]);
		if (err)
			return err;
	}

	irq_flags = gpu_pmu_lock();
	unasked = serial > push->serial;
	/* An update may cross with the last close; nobody is left to count it for. */
	if (!unasked && serial >= push->oldest && dev->node->nr_wanted) {
		if (!test_bit(GPU_PMU_NEWS_SLEEP, &dev->node->gap.causes))
			apply_update(dev, flags, increments, nr);
		if (serial > push->answered) {
			push->answered = serial;
			push->asked = ktime_get_ns();
		}
	}
	gpu_pmu_unlock(irq_flags);

	if (unasked)
		return gpu_pmu_refuse(-ERANGE, "%s: there was no request %llu", dev->bus_id,
				      serial);

	gpu_pmu_push_wake();
	return 0;
}
EXPORT_SYMBOL_GPL(gpu_pmu_push);
