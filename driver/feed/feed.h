/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_FEED_H
#define _GPU_PMU_FEED_H

int gpu_pmu_feed_init(void);
void gpu_pmu_feed_exit(void);

#endif
