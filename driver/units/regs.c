// SPDX-License-Identifier: GPL-2.0-only
/*
 * Register access that the units share; regs.h has the reads.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kernel.h>

#include "compat/regmap.h"
#include "core/log.h"
#include "regs.h"

#define READ_TRIES	3
#define ALL_ONES_TRIES	8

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

/*
 * For a reading in @count that gpu_pmu_read_wide() could not trust: reads until two high words
 * agree. A failed access reads as all ones. So a low word of all ones is believed only if it stays
 * so for many readings, while the high words between them show that the bus works.
 */
int gpu_pmu_reread_wide(struct regmap *map, unsigned int reg, unsigned int bits, u64 *count)
{
	unsigned int tries = 1, repeats = 1;
	u64 last;
	int err;

	while (!(*count >> bits) && tries < READ_TRIES) {
		last = *count;
		err = gpu_pmu_read_pair(map, reg, count);
		if (err)
			return err;

		if (lower_32_bits(*count) != U32_MAX) {
			if (upper_32_bits(*count) == upper_32_bits(last))
				return 0;
		} else if (*count == last) {
			if (++repeats == ALL_ONES_TRIES)
				return 0;
			continue;
		}
		repeats = 1;
		tries++;
	}
	return -EIO;
}
