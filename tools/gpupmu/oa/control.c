// SPDX-License-Identifier: MIT
/*
 * The ioctls of /dev/gpu_pmu.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"

struct write_list {
	size_t nr;
	struct gpu_pmu_write writes[GPU_PMU_MAX_SET_WRITES];
};

static bool pick_writes(const struct metric_set *set, const struct oa_unit *unit,
			struct write_list *list, struct error *error)
{
	const struct register_config *picked[GPU_PMU_OA_LIST_FLEX + 1] = {};
	struct value slots[OA_SLOT_METRICS] = {};

	oa_fill_variables(unit, slots);
	for (size_t i = 0; i < set->nr_configs; i++)
		if (is_available(&set->configs[i].availability, slots))
			picked[set->configs[i].list] = &set->configs[i];

	list->nr = 0;
	for (size_t i = 0; i < ARRAY_SIZE(picked); i++) {
		for (size_t j = 0; picked[i] && j < picked[i]->nr_writes; j++) {
			if (list->nr == GPU_PMU_MAX_SET_WRITES)
				return fail(error, "%s has over %d registers", set->name,
					    GPU_PMU_MAX_SET_WRITES);
			list->writes[list->nr++] = picked[i]->writes[j];
		}
	}
	return list->nr || fail(error, "%s has no registers for dev%u", set->name, unit->device);
}

static bool pick_common_writes(const struct metric_set *set, const struct oa_unit *units,
			       size_t nr_units, struct write_list *list, struct error *error)
{
	struct write_list other;

	if (!pick_writes(set, units, list, error))
		return false;

	for (size_t i = 1; i < nr_units; i++) {
		if (!pick_writes(set, &units[i], &other, error))
			return false;
		if (other.nr != list->nr ||
		    memcmp(other.writes, list->writes, other.nr * sizeof(*other.writes)) != 0)
			return fail(error, "dev%u tile%u needs registers of its own for %s",
				    units[i].device, units[i].tile, set->name);
	}
	return true;
}

static bool submit(const struct metric_set *set, const struct write_list *list, bool *fresh,
		   struct error *error)
{
	struct gpu_pmu_set_load load = { .nr_writes = list->nr, .writes = (uintptr_t)list->writes };
	int result;

	memcpy(load.uuid, set->uuid, sizeof(load.uuid));
	memcpy(load.name, set->name, sizeof(load.name));
	snprintf(load.chip, sizeof(load.chip), "%s", set->chip->name);

	result = pmu_control(GPU_PMU_IOC_LOAD_SET, &load, "load a set", error);
	*fresh = result >= 0;
	if (result == -EINVAL)
		return fail(error, "the kernel refuses the registers of %s; its log says which",
			    set->name);
	if (result == -ENOSPC)
		return fail(error, "no room for %s: the kernel holds at most %d sets", set->name,
			    GPU_PMU_MAX_SETS);
	return result >= 0 || result == -EEXIST;
}

bool oa_load_set(const struct metric_set *set, const struct oa_unit *units, size_t nr_units,
		 struct loaded_set *loaded, bool *fresh, struct error *error)
{
	struct write_list list;

	/* Look first, as that needs no privilege. */
	*fresh = false;
	if (!oa_find_uuid(set->uuid, loaded)) {
		if (!pick_common_writes(set, units, nr_units, &list, error) ||
		    !submit(set, &list, fresh, error))
			return false;
		if (!oa_find_uuid(set->uuid, loaded))
			return fail(error, "%s was removed while it was being loaded", set->name);
	}
	return !strcmp(loaded->chip, set->chip->name) ||
	       fail(error, "the UUID of %s is loaded already, for %s", set->name, loaded->chip);
}

bool oa_remove_set(const struct loaded_set *set, struct error *error)
{
	uint32_t id = set->id;
	int result = pmu_control(GPU_PMU_IOC_REMOVE_SET, &id, "remove a set", error);

	if (result == -EBUSY)
		return fail(error, "set %u (%s) is in use, and stays loaded", set->id, set->name);
	return result >= 0 || result == -ENOENT;
}
