/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each KUnit case starts with: seeded numbers, a device, and registers
 * that are plain memory.
 */
#ifndef _GPU_PMU_RIG_H
#define _GPU_PMU_RIG_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "core/perf/perf.h"

#define RIG_TILES	2
#define RIG_REGS	512
#define RIG_COUNTERS	32

struct rig_reg {
	u32 address;
	u32 value;
};

/**
 * struct rig - the fixture, in &kunit.priv
 * @test: the case
 * @random: begins at the seed in each case
 * @dev: has no unit at first, and is not registered
 * @map: reaches @regs
 * @regs: those that have been touched; the others are zero
 * @nr_regs: length of @regs
 * @writes: the first writes, in order
 * @nr_writes: all writes
 * @nr_accesses: reads and writes
 * @fail_at: the access, from 1, that gives -ETIMEDOUT and does nothing
 * @read: stands between a register and its reader; optional
 * @model: the suite's own
 * @counters: from rig_counter()
 * @nr_counters: length of @counters
 * @broken: the first RIG_CHECK() that failed
 */
struct rig {
	struct kunit *test;
	struct rnd_state random;
	struct gpu_pmu_device *dev;
	struct regmap *map;
	struct rig_reg regs[RIG_REGS];
	unsigned int nr_regs;
	struct rig_reg writes[RIG_REGS];
	unsigned int nr_writes;
	unsigned int nr_accesses;
	unsigned int fail_at;
	u32 (*read)(struct rig *rig, u32 address, u32 *reg);
	void *model;
	struct gpu_pmu_counter *counters[RIG_COUNTERS];
	unsigned int nr_counters;
	const char *broken;
};

/* KUnit's own checks may sleep, so this serves under the count lock. */
#define RIG_CHECK(rig, condition) rig_check(rig, condition, #condition)

static inline void rig_check(struct rig *rig, bool holds, const char *text)
{
	if (!holds && !rig->broken)
		rig->broken = text;
}

int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);
void rig_reset(struct rig *rig);
void rig_verify(struct rig *rig);
void *rig_alloc(struct rig *rig, size_t size);

u32 rig_below(struct rig *rig, u32 limit);
u64 rig_bits(struct rig *rig, unsigned int bits);

u32 *rig_reg(struct rig *rig, u32 address);
void rig_set_pair(struct rig *rig, u32 address, u64 value);

struct gpu_pmu_unit *rig_unit(struct rig *rig, u8 id);
void rig_add_unit(struct rig *rig, struct gpu_pmu_unit_info *info);
struct gpu_pmu_unit *rig_add_oa(struct rig *rig, struct gpu_pmu_oa_info *info);
struct gpu_pmu_counter *rig_counter(struct rig *rig, u32 config, u8 tile, u8 instance,
				    struct gpu_pmu_set *set);
void rig_put_counters(struct rig *rig);

#endif
