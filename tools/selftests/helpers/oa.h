/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Simulated OA units and metric sets. The sets here are made up.
 */
#ifndef SELFTESTS_OA_H
#define SELFTESTS_OA_H

#include "common.h"

#define OA(event)	GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_##event)
#define SET(id)		GPU_PMU_CONFIG_SET_ID(id)

/* Sets whose UUID begins so are removed by oa_remove_all(). */
#define TEST_UUID	"5e1f7e57-0000-0000-0000-"

/* A set that turns the mux on, in an order that its lists do not follow. */
#define NR_TEST_WRITES 6
extern const struct gpu_pmu_write test_writes[NR_TEST_WRITES];

struct sim oa_add(const char *chip);
uint64_t oa_number(const struct sim *sim, int tile, const char *file);
const char *oa_writes(const struct sim *sim, int tile);
int control_call(unsigned long command, const void *arg);
struct gpu_pmu_set_load test_set(const char *chip, int nr);
int set_add(const char *chip, int nr);
void oa_remove_all(void);

#endif
