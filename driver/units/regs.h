/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_REGS_H
#define _GPU_PMU_REGS_H

#include <linux/types.h>

struct regmap;

int gpu_pmu_check_regmap(struct regmap *map);
int gpu_pmu_read_pair(struct regmap *map, unsigned int reg, u64 *value);
int gpu_pmu_write_pair(struct regmap *map, unsigned int reg, u64 value);
int gpu_pmu_read_wide(struct regmap *map, unsigned int reg, unsigned int bits, u64 last,
		      u64 *count);

#endif
