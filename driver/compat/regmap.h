/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_COMPAT_REGMAP_H
#define _GPU_PMU_COMPAT_REGMAP_H

#include <linux/regmap.h>

#ifndef HAVE_REGMAP_MIGHT_SLEEP
/* Such a kernel cannot tell, so the provider is taken at its word. */
static inline bool regmap_might_sleep(struct regmap *map)
{
	return false;
}
#endif

#endif
