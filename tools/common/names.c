// SPDX-License-Identifier: MIT
/*
 * The catalog's events and units, which are known with no GPU and no module.
 */
#include <string.h>

#include "names.h"
#include "util.h"

enum {
#define QUANTITY(name, ...) QUANTITY_##name,
#include "gpu_pmu_catalog.h"
};

static const struct known_quantity quantities[] = {
#define QUANTITY(name, kind, combination, ...) \
	[QUANTITY_##name] = { GPUPMU_KIND_##kind, GPUPMU_COMBINE_##combination, __VA_ARGS__ },
#include "gpu_pmu_catalog.h"
};

const struct known_quantity *const plain_quantity = &quantities[QUANTITY_NUMBER];

static const struct known_event events[] = {
#define EVENT(unit, number, name, quantity, measure, scale, how, description)		\
	{ GPU_PMU_CONFIG(GPU_PMU_UNIT_##unit, GPU_PMU_##number), name,			\
	  &quantities[QUANTITY_##quantity], measure, scale, description, HOW_##how },
#include "gpu_pmu_catalog.h"
};

static const char *const units[] = {
#define UNIT(unit, name) \
	[GPU_PMU_UNIT_##unit] = (name),
#include "gpu_pmu_catalog.h"
};

const struct known_event *known_event_at(size_t i)
{
	return i < ARRAY_SIZE(events) ? &events[i] : NULL;
}

const struct known_event *known_event_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (!strcmp(events[i].name, name))
			return &events[i];
	return NULL;
}

const struct known_event *known_event_by_config(uint64_t config)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i].config == config)
			return &events[i];
	return NULL;
}

const char *known_unit_name(unsigned int id)
{
	return id < ARRAY_SIZE(units) ? units[id] : NULL;
}

unsigned int known_unit_id(const char *name)
{
	for (unsigned int id = 1; id < ARRAY_SIZE(units); id++)
		if (!strcmp(units[id], name))
			return id;
	return 0;
}
