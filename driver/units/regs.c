// SPDX-License-Identifier: GPL-2.0-only
/*
 * Register access that the units share; regs.h has the reads.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kernel.h>

#include "compat/regmap.h"
#include "core/log.h"
#include "regs.h"

int gpu_pmu_check_regmap(struct regmap *map)
{
	if (regmap_might_sleep(map) || regmap_get_val_bytes(map) != sizeof(u32) ||
	    regmap_get_reg_stride(map) != sizeof(u32))
		return gpu_pmu_refuse(-EINVAL, "a regmap must be atomic, 32 bits wide, stride 4");
	return 0;
}

int gpu_pmu_write_pair(struct regmap *map, unsigned int reg, u64 value)
{
	const u32 words[] = { lower_32_bits(value), upper_32_bits(value) };

	return regmap_bulk_write(map, reg, words, ARRAY_SIZE(words));
}
