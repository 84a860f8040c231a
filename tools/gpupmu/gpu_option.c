// SPDX-License-Identifier: MIT
/*
 * The --gpu option.
 */
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "gpupmu.h"

bool parse_gpus(struct gpupmu *ctx, const char *text, uint64_t *mask)
{
	do {
		int len = (int)strcspn(text, ",");
		const struct gpupmu_gpu *gpu;
		char key[128];

		snprintf(key, sizeof(key), "%.*s", len, text);
		if (gpupmu_gpu_find(ctx, key, &gpu)) {
			say("%s", gpupmu_error(ctx));
			return false;
		}
		*mask |= 1ULL << gpupmu_gpu_index(gpu);
		text += len;
	} while (*text++);
	return true;
}
