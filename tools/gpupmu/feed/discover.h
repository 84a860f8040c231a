/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_DISCOVER_H
#define GPUPMU_DISCOVER_H

#include "source.h"

/*
 * Finds the GPUs in a sysfs tree that a source can read, in PCI order, without
 * waking any. Returns how many, or a negative errno. The caller owns *@gpus.
 */
int discover(const char *sysfs, struct gpu **gpus);

#endif
