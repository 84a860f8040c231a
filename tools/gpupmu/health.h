/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_HEALTH_H
#define GPUPMU_HEALTH_H

#include "backend/survey.h"

/*
 * As gpupmu_scan(), but waits up to 30 s for drivers that are slow to start, and says so on
 * standard error. It uses SIGALRM.
 */
int scan_patiently(struct gpupmu *ctx);

/* Gives what the direct backend knows of devN. Returns false on the perf backend. */
bool find_status(struct gpupmu *ctx, unsigned int index, struct gpu_status *status);

#endif
