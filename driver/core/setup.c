// SPDX-License-Identifier: GPL-2.0-only
/*
 * Units that have to be turned on and given a metric set, which sleeps.
 *
 * Events claim a unit under the count lock. gpu_pmu_setup() then makes the
 * hardware match the claims, whatever has changed. Until it does, a counter on
 * the unit is broken, and so its device is unavailable.
 */
#include <linux/ktime.h>

#include "core.h"

/* Between tries at a unit that has failed, while events wait for it. */
#define RETRY_NS NSEC_PER_SEC

static struct gpu_pmu_unit *claimable(const struct gpu_pmu_counter *counter)
{
	return gpu_pmu_signal_on_hw(counter->signal) ? counter->signal->unit : NULL;
}

/* A unit has one set and one stream, and cannot be time-shared. */
bool gpu_pmu_claim_conflicts(const struct gpu_pmu_counter *counter)
{
	const struct gpu_pmu_unit *unit = claimable(counter);

	if (!unit)
		return false;
	if (counter->signal->kind == GPU_PMU_KIND_STREAM && unit->streaming)
		return true;
	return counter->set && unit->set && unit->set != counter->set;
}

/* Adds (1) or drops (-1) a counter's claim. Returns whether gpu_pmu_setup() is due. */
bool gpu_pmu_claim(struct gpu_pmu_counter *counter, int change)
{
	struct gpu_pmu_unit *unit = claimable(counter);

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (!unit)
		return false;

	unit->nr_claims += change;
	if (counter->signal->kind == GPU_PMU_KIND_STREAM)
		unit->streaming = change > 0;
	if (counter->set) {
		unit->nr_set_claims += change;
		unit->set = unit->nr_set_claims ? counter->set : NULL;
	}
	return unit->needs_setup;
}

bool gpu_pmu_setup_ready(const struct gpu_pmu_counter *counter)
{
	const struct gpu_pmu_unit *unit = claimable(counter);

	if (!unit || !unit->needs_setup)
		return true;
	return unit->ready && (!counter->set || unit->ready_set == counter->set);
}

/* For a unit that is found to have lost its programming. */
void gpu_pmu_setup_lost(struct gpu_pmu_node *node, struct gpu_pmu_unit *unit)
{
	unit->stale = true;
	gpu_pmu_tell(node, GPU_PMU_NEWS_SETUP);
}

/* For a running counter whose unit is not ready. */
void gpu_pmu_setup_retry(struct gpu_pmu_node *node, u64 now)
{
	if (now >= node->retry_at) {
		node->retry_at = now + RETRY_NS;
		gpu_pmu_tell(node, GPU_PMU_NEWS_SETUP);
	}
}

/* Says what the unit can be used for, and stops or starts its counters to match. */
static void set_ready(struct gpu_pmu_node *node, struct gpu_pmu_unit *unit, bool ready,
		      const struct gpu_pmu_set *set)
{
	struct gpu_pmu_counter *counter;

	unit->ready = ready;
	unit->ready_set = set;

	list_for_each_entry(counter, &node->active, active) {
		if (claimable(counter) != unit)
			continue;
		if (!gpu_pmu_setup_ready(counter))
			gpu_pmu_counter_disconnect(counter);
		gpu_pmu_counter_connect(counter);
	}
}

static int enable(struct gpu_pmu_unit *unit, const struct gpu_pmu_set *set)
{
	int err = 0;

	if (!unit->enabled || unit->loaded != set)
		err = unit->ops->enable(unit->priv, set ? set->writes : NULL,
					set ? set->nr_writes : 0);

	unit->enabled |= !err;
	unit->loaded = err ? NULL : set;
	return err;
}

/*
 * The set outlives this even if its last user leaves meanwhile: that one's own
 * call, which comes before it lets go of the set, waits for the node's mutex.
 */
static void setup_unit(struct gpu_pmu_node *node, struct gpu_pmu_device *dev,
		       struct gpu_pmu_unit *unit)
{
	unsigned long flags = gpu_pmu_lock();
	bool on = node->dev == dev && gpu_pmu_node_reachable(node) && unit->nr_claims;
	bool plain_users = unit->nr_claims > unit->nr_set_claims;
	const struct gpu_pmu_set *set = on ? unit->set : NULL;
	bool keep = on && unit->enabled && !unit->stale;
	int err = 0;

	set_ready(node, unit, keep, keep && unit->loaded == set ? set : NULL);
	unit->stale = false;
	gpu_pmu_unlock(flags);

	if (unit->enabled && !keep) {
		unit->ops->disable(unit->priv);
		unit->enabled = false;
		unit->loaded = NULL;
	}
	if (!on)
		return;

	err = enable(unit, set);
	if (err && set && plain_users)
		enable(unit, NULL);

	flags = gpu_pmu_lock();
	if (err && !unit->setup_error)
		gpu_pmu_tell(node, GPU_PMU_NEWS_SETUP_FAILED);
	unit->setup_error = err;
	set_ready(node, unit, unit->enabled, unit->loaded);
	gpu_pmu_gap_review(node);
	gpu_pmu_unlock(flags);
}

void gpu_pmu_setup(struct gpu_pmu_node *node)
{
	struct gpu_pmu_device *dev;
	struct gpu_pmu_unit *unit;
	unsigned long flags;

	mutex_lock(&node->setup_mutex);
	flags = gpu_pmu_lock();
	dev = node->dev;
	get_device(&dev->dev);
	gpu_pmu_unlock(flags);

	list_for_each_entry(unit, &dev->units, entry)
		if (unit->needs_setup)
			setup_unit(node, dev, unit);
	mutex_unlock(&node->setup_mutex);

	put_device(&dev->dev);
}

/* The caller's counters keep these nodes in the table. */
void gpu_pmu_setup_devices(u64 devices)
{
	for (; devices; devices &= devices - 1)
		gpu_pmu_setup(gpu_pmu_nodes[__ffs64(devices)]);
}

/* The same for a caller that must not wait. */
void gpu_pmu_setup_later(u64 devices)
{
	for (; devices; devices &= devices - 1)
		gpu_pmu_tell(gpu_pmu_nodes[__ffs64(devices)], GPU_PMU_NEWS_SETUP);
}

/* After gpu_pmu_setup(): why one of an event's counters cannot be used, or 0. */
int gpu_pmu_setup_error(const struct gpu_pmu_event *ev)
{
	unsigned long flags = gpu_pmu_lock();
	const struct gpu_pmu_counter *counter;
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < ev->nr_counters; i++) {
		counter = ev->counters[i];
		if (gpu_pmu_node_reachable(counter->node) && !gpu_pmu_setup_ready(counter))
			err = counter->signal->unit->setup_error;
	}
	gpu_pmu_unlock(flags);

	return err;
}

void gpu_pmu_setup_work(struct work_struct *work)
{
	gpu_pmu_setup(container_of(work, struct gpu_pmu_node, setup_work));
}
