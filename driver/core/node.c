// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nodes: device numbers, and devices that come and go under open events.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/ktime.h>
#include <linux/slab.h>

#include "compat/hrtimer.h"
#include "core.h"

/* core.h says what this guards. */
DEFINE_MUTEX(gpu_pmu_mutex);
struct gpu_pmu_node *gpu_pmu_nodes[GPU_PMU_MAX_DEVICES];

/* Without registers to read, the timer only looks for a stalled provider. */
#define DEFAULT_POLL_MS 500

static unsigned int poll_ms(const struct gpu_pmu_counter *counter)
{
	if (!counter->signal || counter->signal->kind != GPU_PMU_KIND_READ)
		return DEFAULT_POLL_MS;
	return min_t(unsigned int, counter->signal->unit->poll_ms, DEFAULT_POLL_MS);
}

static void arm_timer(struct gpu_pmu_node *node, unsigned int ms)
{
	u64 period = (u64)ms * NSEC_PER_MSEC;

	node->poll_ms = ms;
	/* The slack lets devices share an interrupt. It is taken off, never added. */
	if (gpu_pmu_node_reachable(node))
		hrtimer_start_range_ns(&node->timer, period - period / 4, period / 4,
				       HRTIMER_MODE_REL_HARD);
}

static void arm_for_active(struct gpu_pmu_node *node)
{
	struct gpu_pmu_counter *counter;
	unsigned int ms = DEFAULT_POLL_MS;

	list_for_each_entry(counter, &node->active, active)
		ms = min(ms, poll_ms(counter));
	arm_timer(node, ms);
}

/* Has the timer cover a counter that is about to become active. */
void gpu_pmu_node_watch(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_node *node = counter->node;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (list_empty(&node->active)) {
		/* No fault can have cost anything before now. */
		node->gap.good = ktime_get_ns();
		arm_timer(node, poll_ms(counter));
	} else if (poll_ms(counter) < node->poll_ms) {
		/* At once, since a later expiry could be late for the others. */
		arm_timer(node, 0);
	}
}

/* Catches wraps and faults while nobody reads. A hard timer, as a late poll loses counts. */
static enum hrtimer_restart node_poll(struct hrtimer *timer)
{
	struct gpu_pmu_node *node = container_of(timer, struct gpu_pmu_node, timer);
	unsigned long flags = gpu_pmu_lock();

	if (!list_empty(&node->active)) {
		gpu_pmu_latch_begin();
		gpu_pmu_counters_poll(node);
		/* Not HRTIMER_RESTART, which would race with a start on another CPU. */
		arm_for_active(node);
	}
	gpu_pmu_unlock(flags);

	return HRTIMER_NORESTART;
}

static struct gpu_pmu_node *node_alloc(unsigned int index)
{
	struct gpu_pmu_node *node = kzalloc(sizeof(*node), GFP_KERNEL);

	if (!node)
		return NULL;

	node->index = index;
	node->push.due = U64_MAX;
	INIT_LIST_HEAD(&node->active);
	hrtimer_setup(&node->timer, node_poll, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	mutex_init(&node->setup_mutex);
	INIT_WORK(&node->setup_work, gpu_pmu_setup_work);
	ratelimit_default_init(&node->log_limit);
	return node;
}

static void node_free(struct gpu_pmu_node *node)
{
	gpu_pmu_nodes[node->index] = NULL;
	hrtimer_cancel(&node->timer);
	cancel_work_sync(&node->setup_work);
	if (node->dev)
		put_device(&node->dev->dev);
	kfree(node);
}

static struct gpu_pmu_node *node_reserve(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_node *node, *known = NULL, *unused = NULL;
	int i, index = -1;

	for (i = GPU_PMU_MAX_DEVICES - 1; i >= 0; i--) {
		node = gpu_pmu_nodes[i];
		if (!node) {
			index = i;
		} else if (strcmp(node->dev->bus_id, dev->bus_id)) {
			/* Some other device's. */
		} else if (node->present) {
			return ERR_PTR(gpu_pmu_refuse(-EEXIST, "%s is already dev%d",
						      dev->bus_id, i));
		} else if (!strcmp(node->dev->uuid, dev->uuid) && node->dev->flags == dev->flags) {
			known = node;
		}
		if (node && !node->present && RB_EMPTY_ROOT(&node->counters))
			unused = node;
	}
	if (known)
		return known;
	if (index < 0 && !unused)
		return ERR_PTR(gpu_pmu_refuse(-ENOSPC, "%s: all %d device numbers are in use",
					      dev->bus_id, GPU_PMU_MAX_DEVICES));

	node = node_alloc(index < 0 ? unused->index : index);
	return node ?: ERR_PTR(-ENOMEM);
}

/*
 * Picks the node that @dev will have. A new node enters the table only when the
 * device is attached; the caller keeps other registrations out until then.
 */
struct gpu_pmu_node *gpu_pmu_node_reserve(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_node *node;

	mutex_lock(&gpu_pmu_mutex);
	node = node_reserve(dev);
	mutex_unlock(&gpu_pmu_mutex);

	return node;
}

void gpu_pmu_node_unreserve(struct gpu_pmu_node *node)
{
	if (!node->dev)
		kfree(node);
}

static struct gpu_pmu_signal *find_successor(struct gpu_pmu_device *dev,
					     const struct gpu_pmu_counter *counter)
{
	u32 config = FIELD_GET(GPU_PMU_KEY_CONFIG, counter->key);
	bool raw = config & GPU_PMU_CONFIG_RAW;
	struct gpu_pmu_signal *signal;

	signal = gpu_pmu_device_signal(dev, raw ? config & ~GPU_PMU_CONFIG_EVENT : config,
				       FIELD_GET(GPU_PMU_KEY_TILE, counter->key));
	if (!signal || !(gpu_pmu_signal_instances(signal) & BIT_ULL(counter->hw.instance)))
		return NULL;
	if (raw && !(counter->signal && !strcmp(counter->signal->unit->chip, signal->unit->chip)))
		return NULL;
	if (counter->set &&
	    !(signal->unit->takes_sets && !strcmp(counter->set->chip, signal->unit->chip)))
		return NULL;
	return signal;
}

static void node_resume(struct gpu_pmu_node *node)
{
	struct gpu_pmu_counter *counter;

	if (list_empty(&node->active))
		return;

	node->gap.good = ktime_get_ns();
	arm_for_active(node);
	list_for_each_entry(counter, &node->active, active)
		gpu_pmu_counter_connect(counter);
}

/* Takes the last counts from the registers, and leaves them alone. */
static void node_pause(struct gpu_pmu_node *node)
{
	struct gpu_pmu_counter *counter;

	gpu_pmu_latch_begin();
	gpu_pmu_counters_poll(node);
	list_for_each_entry(counter, &node->active, active)
		if (gpu_pmu_signal_on_hw(counter->signal))
			gpu_pmu_counter_disconnect(counter);
}

void gpu_pmu_node_attach(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_node *node = dev->node;
	struct gpu_pmu_counter *counter, *next;
	struct gpu_pmu_device *old = node->dev;
	unsigned long flags;

	get_device(&dev->dev);
	mutex_lock(&gpu_pmu_mutex);

	/* An absent node without counters cannot have gained any since it was picked. */
	if (!old && gpu_pmu_nodes[node->index])
		node_free(gpu_pmu_nodes[node->index]);
	gpu_pmu_nodes[node->index] = node;

	/* The search is done first, with interrupts on. */
	rbtree_postorder_for_each_entry_safe(counter, next, &node->counters, rb)
		counter->next = find_successor(dev, counter);

	flags = gpu_pmu_lock();
	list_for_each_entry(counter, &node->active, active)
		gpu_pmu_counter_disconnect(counter);
	rbtree_postorder_for_each_entry_safe(counter, next, &node->counters, rb)
		gpu_pmu_counter_rebind(counter);
	node->dev = dev;
	node->present = true;
	gpu_pmu_push_restart(node);
	node_resume(node);
	if (gpu_pmu_sleeping)
		gpu_pmu_push_suspend(node);
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_RESET, dev->state == GPU_PMU_RESETTING);
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_REMOVED, false);
	gpu_pmu_gap_review(node);
	gpu_pmu_unlock(flags);

	mutex_unlock(&gpu_pmu_mutex);
	if (old)
		put_device(&old->dev);
	gpu_pmu_setup(node);
}

/* After this the core makes no call to the provider. */
void gpu_pmu_node_detach(struct gpu_pmu_device *dev)
{
	struct gpu_pmu_node *node = dev->node;
	unsigned long flags;

	mutex_lock(&gpu_pmu_mutex);
	flags = gpu_pmu_lock();
	node_pause(node);
	/* What a pushing provider had not yet sent is lost with it. */
	if (dev->nr_channels && !list_empty(&node->active))
		gpu_pmu_gap_lose(node, GPU_PMU_NEWS_REMOVED);
	gpu_pmu_gap_set(node, GPU_PMU_NEWS_REMOVED, true);
	node->present = false;
	gpu_pmu_push_restart(node);
	gpu_pmu_unlock(flags);
	mutex_unlock(&gpu_pmu_mutex);

	gpu_pmu_push_wake();
	gpu_pmu_setup(node);
	hrtimer_cancel(&node->timer);
}

/**
 * gpu_pmu_device_set_state() - say when a device's registers are out of reach
 * @dev: the device, registered or not yet; NULL or an ERR_PTR() is ignored
 * @state: what it is about to do, or %GPU_PMU_RUNNING once it is back
 *
 * Call this before the hardware goes down: the core takes the last counts and
 * then touches no register. Afterwards it programs the counters anew.
 *
 * Context: May sleep. The caller must not hold the lock that guards the device's
 * registers, nor be registering or destroying the device at the same time.
 */
void gpu_pmu_device_set_state(struct gpu_pmu_device *dev, enum gpu_pmu_state state)
{
	struct gpu_pmu_node *node;
	unsigned long flags;

	if (IS_ERR_OR_NULL(dev))
		return;

	node = dev->node;
	if (!node) {
		dev->state = state;
		return;
	}

	flags = gpu_pmu_lock();
	if (dev->state != state) {
		node_pause(node);
		dev->state = state;
		node_resume(node);
		gpu_pmu_gap_set(node, GPU_PMU_NEWS_RESET, state == GPU_PMU_RESETTING);
		gpu_pmu_gap_review(node);
	}
	gpu_pmu_unlock(flags);

	gpu_pmu_setup(node);
}
EXPORT_SYMBOL_GPL(gpu_pmu_device_set_state);

void gpu_pmu_nodes_exit(void)
{
	unsigned int i;

	for (i = 0; i < GPU_PMU_MAX_DEVICES; i++)
		if (gpu_pmu_nodes[i])
			node_free(gpu_pmu_nodes[i]);
}
