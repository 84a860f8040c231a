// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counters: sharing them, giving them hardware, and keeping their totals.
 *
 * A counter exists while an event selects it, and is active while one runs on
 * it. An active counter holds a slot of its unit's pool whether or not the
 * device can be reached, and is connected to the hardware whenever it can.
 */
#include <linux/ktime.h>
#include <linux/slab.h>

#include "core.h"

DEFINE_RAW_SPINLOCK(gpu_pmu_count_lock);
DEFINE_PER_CPU(bool, gpu_pmu_locking);
u64 gpu_pmu_latch_serial;

/* Active counters whose last user has left (count lock). */
static LIST_HEAD(idle_counters);

static struct gpu_pmu_unit *counter_unit(const struct gpu_pmu_counter *counter)
{
	return counter->signal ? counter->signal->unit : NULL;
}

static void bind_signal(struct gpu_pmu_counter *counter, struct gpu_pmu_signal *signal)
{
	u32 config = FIELD_GET(GPU_PMU_KEY_CONFIG, counter->key);

	counter->signal = signal;
	if (signal)
		counter->hw.code = signal->event ? signal->code : config & GPU_PMU_CONFIG_EVENT;
}

static struct gpu_pmu_pool *counter_pool(const struct gpu_pmu_counter *counter)
{
	return gpu_pmu_pool(counter->signal->unit, counter->hw.instance);
}

static bool lacks_slot(const struct gpu_pmu_counter *counter)
{
	return gpu_pmu_signal_needs_slot(counter->signal) && counter->hw.slot == GPU_PMU_NO_SLOT;
}

static void free_slot(struct gpu_pmu_counter *counter)
{
	if (counter->hw.slot != GPU_PMU_NO_SLOT)
		gpu_pmu_pool_leave(counter_pool(counter), counter);
}

/* Leaves the hardware alone from now on. Counts since the last latch are dropped. */
void gpu_pmu_counter_disconnect(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter_unit(counter);

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (counter->started && counter->stream)
		gpu_pmu_stream_abort(counter);
	else if (counter->started && unit->ops->stop)
		unit->ops->stop(unit->priv, &counter->hw);
	counter->started = false;
	counter->polled = false;
	gpu_pmu_gap_mark(counter, false);
}

static void mark_broken(struct gpu_pmu_counter *counter)
{
	gpu_pmu_gap_lose(counter->node, GPU_PMU_NEWS_BROKEN);
	gpu_pmu_gap_mark(counter, true);
}

static int check_hw(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter_unit(counter);
	int err;

	if (!counter->started || counter->stream || !unit->ops->check)
		return 0;

	err = unit->ops->check(unit->priv, &counter->hw);
	if (err)
		mark_broken(counter);
	return err;
}

static void deactivate(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_node *node = counter->node;

	check_hw(counter);
	gpu_pmu_counter_disconnect(counter);
	free_slot(counter);
	list_del_init(&counter->idle);
	list_del_init(&counter->active);

	/* A callback that is already running sees the empty list and ends there. */
	if (list_empty(&node->active))
		hrtimer_try_to_cancel(&node->timer);
}

/* Lets an idle counter go ahead of the sweep, which is put off while events move. */
void gpu_pmu_counter_retire(struct gpu_pmu_counter *counter)
{
	if (!counter->users && !list_empty(&counter->active))
		deactivate(counter);
}

static int take_slot(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_pool *pool;
	int slot;

	if (!lacks_slot(counter))
		return 0;

	pool = counter_pool(counter);
	slot = gpu_pmu_pool_pick(pool, counter->signal->unit->nr_slots);
	if (slot < 0)
		return slot;

	if (pool->slots[slot])
		deactivate(pool->slots[slot]);
	gpu_pmu_pool_take(pool, slot, counter);
	return 0;
}

static int start_hw(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter_unit(counter);
	int err;

	/* The device returned with a smaller pool. */
	if (lacks_slot(counter))
		return -EAGAIN;

	if (counter->stream)
		err = gpu_pmu_stream_start(counter);
	else
		err = unit->ops->start(unit->priv, &counter->hw);

	if (err == -ESTALE && unit->needs_setup)
		gpu_pmu_setup_lost(counter->node, unit);
	if (err && !unit->start_failing)
		gpu_pmu_tell(counter->node, GPU_PMU_NEWS_START_FAILED);
	unit->start_failing = err;
	counter->started = !err;
	if (!err)
		gpu_pmu_gap_mark(counter, false);
	return err;
}

static int try_connect(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_signal *signal = counter->signal;
	struct gpu_pmu_node *node = counter->node;

	if (!signal) {
		gpu_pmu_gap_mark(counter, true);
		return 0;
	}

	switch (signal->kind) {
	case GPU_PMU_KIND_GAP:
		counter->polled = true;
		break;
	case GPU_PMU_KIND_PUSHED:
		gpu_pmu_gap_mark(counter, !gpu_pmu_push_listed(counter));
		break;
	case GPU_PMU_KIND_LOST:
		break;
	case GPU_PMU_KIND_READ:
	case GPU_PMU_KIND_STREAM:
		if (!gpu_pmu_node_reachable(node) || counter->started)
			break;
		if (!gpu_pmu_setup_ready(counter)) {
			gpu_pmu_gap_mark(counter, true);
			break;
		}
		counter->polled = signal->kind == GPU_PMU_KIND_READ;
		return start_hw(counter);
	}
	return 0;
}

/* Resumes an active counter. If it does not start, each poll tries again. */
void gpu_pmu_counter_connect(struct gpu_pmu_counter *counter)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	if (try_connect(counter)) {
		gpu_pmu_gap_mark(counter, true);
		gpu_pmu_gap_lose(counter->node, GPU_PMU_NEWS_BROKEN);
	}
}

/* Moves a disconnected counter over to the device that has returned. */
void gpu_pmu_counter_rebind(struct gpu_pmu_counter *counter)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	free_slot(counter);
	bind_signal(counter, counter->next);
	if (counter->wanters && gpu_pmu_claim_conflicts(counter))
		bind_signal(counter, NULL);

	counter->primed = false;
	if (counter->wanters && counter->signal) {
		gpu_pmu_push_bind(counter);
		gpu_pmu_claim(counter, 1);
	}
	/* An idle one too: its event is on the way to another CPU, and counts meanwhile. */
	if (!list_empty(&counter->active))
		take_slot(counter);
}

/* Whether it could have a slot only by taking another's. */
bool gpu_pmu_counter_crowded(const struct gpu_pmu_counter *counter)
{
	return list_empty(&counter->active) && lacks_slot(counter) &&
	       counter_pool(counter)->nr_taken == counter->signal->unit->nr_slots;
}

/* Adds a user. Fails if the pool is full or the hardware does not start. */
int gpu_pmu_counter_acquire(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_node *node = counter->node;
	int err;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (list_empty(&counter->active)) {
		err = take_slot(counter) ?: try_connect(counter);
		if (err) {
			deactivate(counter);
			return err;
		}
		gpu_pmu_node_watch(counter);
		list_add_tail(&counter->active, &node->active);
	}

	list_del_init(&counter->idle);
	counter->users++;
	return 0;
}

/* Drops a user. The hardware counts on until gpu_pmu_counters_sweep(). */
void gpu_pmu_counter_release(struct gpu_pmu_counter *counter)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	if (!--counter->users)
		list_add_tail(&counter->idle, &idle_counters);
}

void gpu_pmu_counters_sweep(void)
{
	struct gpu_pmu_counter *counter, *next;

	lockdep_assert_held(&gpu_pmu_count_lock);

	list_for_each_entry_safe(counter, next, &idle_counters, idle)
		deactivate(counter);
}

static __always_inline void read_hw(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	u64 delta;
	int err;

	if (likely(counter->started)) {
		err = unit->ops->read(unit->priv, &counter->hw, &delta);
		if (likely(!err)) {
			counter->total += delta;
			if (unlikely(counter->broken))
				gpu_pmu_gap_mark(counter, false);
			return;
		}

		mark_broken(counter);
		if (err != -ESTALE)
			return;
	}
	start_hw(counter);
}

static bool latch_once(struct gpu_pmu_counter *counter)
{
	if (counter->latched == gpu_pmu_latch_serial)
		return false;

	counter->latched = gpu_pmu_latch_serial;
	return true;
}

/* A member of the group that is being read may have latched it, but has not checked it. */
static void poll_hw(struct gpu_pmu_counter *counter)
{
	if (latch_once(counter))
		read_hw(counter);
	if (!counter->broken && check_hw(counter) == -ESTALE)
		start_hw(counter);
}

/* Latches every register counter of a node, which finds any fault they have. */
void gpu_pmu_counters_poll(struct gpu_pmu_node *node)
{
	struct gpu_pmu_counter *counter;
	u64 now = ktime_get_ns();

	lockdep_assert_held(&gpu_pmu_count_lock);

	list_for_each_entry(counter, &node->active, active) {
		if (!gpu_pmu_signal_on_hw(counter->signal) || !gpu_pmu_node_reachable(node))
			continue;
		if (!gpu_pmu_setup_ready(counter))
			gpu_pmu_setup_retry(node, now);
		else if (!counter->polled)
			gpu_pmu_counter_connect(counter);
		else
			poll_hw(counter);
	}

	/* Pushed counters are only as good as the last update. */
	if (!node->dev->nr_channels)
		node->gap.good = now;
	gpu_pmu_gap_settle(node, now);
	gpu_pmu_gap_review(node);
}

/* Brings the total of a polled counter up to date. */
void gpu_pmu_counter_latch(struct gpu_pmu_counter *counter)
{
	if (!latch_once(counter))
		return;

	if (likely(counter->signal->kind == GPU_PMU_KIND_READ)) {
		read_hw(counter);
	} else {
		gpu_pmu_counters_poll(counter->node);
		counter->total = counter->node->gap.total;
	}
}

static int compare_key(const void *key, const struct rb_node *rb)
{
	u64 a = *(const u64 *)key, b = rb_entry(rb, struct gpu_pmu_counter, rb)->key;

	return a < b ? -1 : a > b;
}

static bool key_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_key(&rb_entry(a, struct gpu_pmu_counter, rb)->key, b) < 0;
}

/* Needs either lock. */
struct gpu_pmu_counter *gpu_pmu_counter_find(struct gpu_pmu_node *node, u64 key)
{
	struct rb_node *rb = rb_find(&key, &node->counters, compare_key);

	return rb ? rb_entry(rb, struct gpu_pmu_counter, rb) : NULL;
}

/* Finds or makes a counter. This touches no hardware and tells nobody. */
struct gpu_pmu_counter *gpu_pmu_counter_get(struct gpu_pmu_node *node,
					    struct gpu_pmu_signal *signal, u64 key,
					    struct gpu_pmu_set *set)
{
	struct gpu_pmu_counter *counter;
	unsigned long flags;

	lockdep_assert_held(&gpu_pmu_mutex);

	key |= FIELD_PREP(GPU_PMU_KEY_SET, set ? set->id : 0);
	counter = gpu_pmu_counter_find(node, key);
	if (!counter) {
		counter = kzalloc(sizeof(*counter), GFP_KERNEL_ACCOUNT);
		if (!counter)
			return NULL;

		counter->key = key;
		counter->node = node;
		counter->set = set;
		if (set)
			set->refs++;
		counter->hw.instance = FIELD_GET(GPU_PMU_KEY_INSTANCE, key);
		counter->hw.slot = GPU_PMU_NO_SLOT;
		INIT_LIST_HEAD(&counter->active);
		INIT_LIST_HEAD(&counter->idle);
		bind_signal(counter, signal);

		flags = gpu_pmu_lock();
		rb_add(&counter->rb, &node->counters, key_less);
		gpu_pmu_unlock(flags);
	}

	counter->refs++;
	return counter;
}

void gpu_pmu_counter_put(struct gpu_pmu_counter *counter)
{
	unsigned long flags;

	lockdep_assert_held(&gpu_pmu_mutex);

	if (--counter->refs)
		return;

	flags = gpu_pmu_lock();
	rb_erase(&counter->rb, &counter->node->counters);
	gpu_pmu_unlock(flags);

	if (counter->set)
		counter->set->refs--;
	kfree(counter);
}
