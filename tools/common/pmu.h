/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_PMU_H
#define GPUPMU_PMU_H

#include <linux/gpu_pmu.h>

#include "util.h"

#define PMU_DIR		"/sys/bus/event_source/devices/" GPU_PMU_NAME
#define CLASS_DIR	"/sys/class/gpu_pmu"

/* Whether the module is loaded. */
bool pmu_present(struct error *error);

/* Says that one cannot do @what for the errno @err, with the fix if there is one. Returns -@err. */
int pmu_explain(struct error *error, int err, const char *what);

/*
 * Returns the result of an ioctl of /dev/gpu_pmu. A failure fills @error, which the
 * caller may better for the negative errno; that is -ENOENT with no module, and -EIO
 * if the file would not open.
 */
int pmu_control(unsigned long request, const void *arg, const char *what, struct error *error);

#endif
