/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Register access that the units share. Reads are inline, as each read() makes one.
 */
#ifndef _GPU_PMU_REGS_H
#define _GPU_PMU_REGS_H

#include <linux/kernel.h>
#include <linux/regmap.h>

#define GPU_PMU_READ_TRIES 3

int gpu_pmu_check_regmap(struct regmap *map);
int gpu_pmu_write_pair(struct regmap *map, unsigned int reg, u64 value);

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
 * Reading the low word is not known to latch the high one. A reading is whole
 * if its high word is that of the one before, which spares a third access. All
 * ones in the low word may be a failed access, so that needs a second look too.
 */
static __always_inline int gpu_pmu_read_wide(struct regmap *map, unsigned int reg,
					     unsigned int bits, u64 last, u64 *count)
{
	int tries, err;

	for (tries = 0; tries < GPU_PMU_READ_TRIES; tries++) {
		err = gpu_pmu_read_pair(map, reg, count);
		if (err)
			return err;
		if (*count >> bits)
			return -EIO;
		if (upper_32_bits(*count) == upper_32_bits(last) &&
		    (lower_32_bits(*count) != U32_MAX || *count == last))
			return 0;
		last = *count;
	}
	return -EIO;
}

#endif
