/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_FEED_H
#define _GPU_PMU_FEED_H

extern struct miscdevice gpu_pmu_feed_device;

#endif
