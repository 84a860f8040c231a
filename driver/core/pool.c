// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pools: who holds which of a unit's hardware counters.
 */
#include <linux/slab.h>

#include "core.h"

/* Gives @unit one pool, or one for each of its instances. They are freed with kfree(). */
int gpu_pmu_pools_alloc(struct gpu_pmu_unit *unit, const struct gpu_pmu_unit_info *info)
{
	unsigned int nr = info->counters_per_instance ? fls64(info->instances) : 1;

	unit->nr_slots = info->nr_counters;
	unit->pool_per_instance = info->counters_per_instance;
	if (!unit->nr_slots)
		return 0;

	unit->pools = kcalloc(nr, gpu_pmu_pool_size(unit), GFP_KERNEL);
	return unit->pools ? 0 : -ENOMEM;
}

/*
 * Returns the slot that a new counter should have, or -EAGAIN. Idle counters may
 * yet be wanted again, so one is named only if no slot is empty.
 */
int gpu_pmu_pool_pick(const struct gpu_pmu_pool *pool, unsigned int nr_slots)
{
	bool full = pool->nr_taken == nr_slots;
	unsigned int slot;

	for (slot = 0; slot < nr_slots; slot++)
		if (full ? !pool->slots[slot]->users : !pool->slots[slot])
			return slot;
	return -EAGAIN;
}

void gpu_pmu_pool_take(struct gpu_pmu_pool *pool, unsigned int slot,
		       struct gpu_pmu_counter *counter)
{
	pool->slots[slot] = counter;
	WRITE_ONCE(pool->nr_taken, pool->nr_taken + 1);
	counter->hw.slot = slot;
}

void gpu_pmu_pool_leave(struct gpu_pmu_pool *pool, struct gpu_pmu_counter *counter)
{
	pool->slots[counter->hw.slot] = NULL;
	WRITE_ONCE(pool->nr_taken, pool->nr_taken - 1);
	counter->hw.slot = GPU_PMU_NO_SLOT;
}

/* The empty slots of the unit's fullest pool. Needs no lock. */
unsigned int gpu_pmu_pools_room(const struct gpu_pmu_unit *unit)
{
	unsigned int i, nr = unit->pool_per_instance ? fls64(unit->instances) : 1, taken = 0;

	for (i = 0; i < nr; i++)
		taken = max(taken, READ_ONCE(gpu_pmu_pool(unit, i)->nr_taken));
	return unit->nr_slots - taken;
}
