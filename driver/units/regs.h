/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Register access that the units share. Reads are inline, as each read() makes one.
 */
#ifndef _GPU_PMU_REGS_H
#define _GPU_PMU_REGS_H

#include <linux/kernel.h>
#include <linux/regmap.h>

int gpu_pmu_check_regmap(struct regmap *map);
int gpu_pmu_write_pair(struct regmap *map, unsigned int reg, u64 value);
int gpu_pmu_reread_wide(struct regmap *map, unsigned int reg, unsigned int bits, u64 *count);

/* Reads two registers, low word first, under one hold of the regmap's lock. */
static inline int gpu_pmu_read_pair(struct regmap *map, unsigned int reg, u64 *value)
{
	u32 words[2];
	int err;

	err = regmap_bulk_read(map, reg, words, ARRAY_SIZE(words));
	if (!err)
		*value = (u64)words[1] << 32 | words[0];
	return err;
}

/*
 * Reads a running count of 33 to 63 bits, which last read as @last.
 *
 * Reading the low word is not known to latch the high word. A reading is whole if its high word
 * is that of the reading before, which spares a third access.
 */
static __always_inline int gpu_pmu_read_wide(struct regmap *map, unsigned int reg,
					     unsigned int bits, u64 last, u64 *count)
{
	int err = gpu_pmu_read_pair(map, reg, count);

	if (err)
		return err;
	if (likely(upper_32_bits(*count) == upper_32_bits(last) &&
		   (lower_32_bits(*count) != U32_MAX || *count == last)))
		return 0;
	return gpu_pmu_reread_wide(map, reg, bits, count);
}

#endif
