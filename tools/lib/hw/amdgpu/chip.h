/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_AMDGPU_CHIP_H
#define GPUPMU_AMDGPU_CHIP_H

#include "table.h"
#include "hw/accumulator.h"

/**
 * struct amdgpu_chip - what a table does not say of itself. An unknown unit is NULL.
 * @name: of the family
 * @apu: its energy and power include a CPU's
 * @own_pmu: amdgpu counts its XGMI links in a PMU, and not in the table
 * @energy: unit of %METRIC_ENERGY
 * @power: unit of %METRIC_POWER
 * @activity: unit of %METRIC_ACTIVITY
 * @no_power: why @power is NULL, if there is more to say than that it is unknown
 */
struct amdgpu_chip {
	const char *name;
	bool apu;
	bool own_pmu;
	const struct scale *energy;
	const struct scale *power;
	const struct scale *activity;
	const char *no_power;
};

/* @firmware is the version of the power firmware, or zero if that is not known. */
struct amdgpu_chip amdgpu_chip(unsigned int device, unsigned long firmware,
			       const struct metrics_header *header);

#endif
