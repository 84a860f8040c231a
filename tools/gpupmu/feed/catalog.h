/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_CATALOG_H
#define GPUPMU_CATALOG_H

#include <linux/gpu_pmu.h>
#include <stddef.h>
#include <stdint.h>

#define DEVICE_EVENT(name)	GPU_PMU_CONFIG(GPU_PMU_UNIT_DEVICE, GPU_PMU_##name)
#define XGMI_EVENT(name)	GPU_PMU_CONFIG(GPU_PMU_UNIT_XGMI, GPU_PMU_XGMI_##name)

#define NR_FED_EVENTS		28

/* An event that a source may feed. One @rate_unit is @per_unit counts a second. */
struct fed_event {
	uint64_t event;
	uint64_t per_unit;
	const char *rate_unit;
};

extern const struct fed_event fed_events[NR_FED_EVENTS];

const char *fed_event_name(size_t index);

/* Returns the event's index in fed_events, which must have it. */
size_t fed_event_index(uint32_t event);

#endif
