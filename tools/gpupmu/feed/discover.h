/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_DISCOVER_H
#define GPUPMU_DISCOVER_H

#include "gpu.h"

/* More than the PMU has numbers for, so that it is the kernel that refuses. */
#define MAX_GPUS	(2 * GPU_PMU_MAX_DEVICES)

/*
 * Finds the GPUs of a sysfs tree, in PCI order, without waking any. Returns how
 * many, each for gpu_free(), or a negative errno.
 */
int discover(const char *sysfs, struct gpu *gpus[MAX_GPUS]);

#endif
