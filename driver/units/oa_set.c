// SPDX-License-Identifier: GPL-2.0-only
/*
 * OA metric sets: which registers one may write, writing them, and undoing that.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": oa: " fmt

#include <linux/delay.h>
#include <linux/regmap.h>
#include <linux/slab.h>

#include "core/log.h"
#include "oa.h"

/* A port into the mux: what it reads back is not something to write again. */
#define NOA_WRITE		0x9888

/* A masked register, of which one bit is the GPU driver's. */
#define RC6_EXIT		0x20cc
#define   RC6_EXIT_WAIT		(BIT(16) | BIT(0))

#define MUX_SETTLE_US		500

static const struct {
	u32 list;
	u32 first;
	u32 last;
	bool dg2_only;
} allowed[] = {
	{ GPU_PMU_OA_LIST_MUX,		0x0d00, 0x0d04 },
	{ GPU_PMU_OA_LIST_MUX,		0x0d0c, 0x0d2c },
	{ GPU_PMU_OA_LIST_MUX,		0x20cc, 0x20cc },
	{ GPU_PMU_OA_LIST_MUX,		0x9840, 0x9840 },
	{ GPU_PMU_OA_LIST_MUX,		0x9884, 0x9888 },
	{ GPU_PMU_OA_LIST_BOOLEAN,	0x2b2c, 0x2b2c },
	{ GPU_PMU_OA_LIST_BOOLEAN,	0xd900, 0xd97c },
	{ GPU_PMU_OA_LIST_BOOLEAN,	0xdc00, 0xdc44 },
	{ GPU_PMU_OA_LIST_BOOLEAN,	0xdc48, 0xdc48, true },
	{ GPU_PMU_OA_LIST_BOOLEAN,	0xdd00, 0xdd48, true },
	{ GPU_PMU_OA_LIST_FLEX,		0xe458, 0xe45c },
	{ GPU_PMU_OA_LIST_FLEX,		0xe558, 0xe55c },
	{ GPU_PMU_OA_LIST_FLEX,		0xe658, 0xe65c },
	{ GPU_PMU_OA_LIST_FLEX,		0xe758, 0xe758 },
};

static bool is_allowed(const struct oa *oa, const struct gpu_pmu_write *write)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(allowed); i++)
		if (write->list == allowed[i].list && write->address >= allowed[i].first &&
		    write->address <= allowed[i].last)
			return IS_ALIGNED(write->address, 4) &&
			       (!allowed[i].dg2_only || oa->info.chip == GPU_PMU_OA_DG2);
	return false;
}

int gpu_pmu_oa_check_set(void *priv, const struct gpu_pmu_write *writes, unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++)
		if (!is_allowed(priv, &writes[i]))
			return gpu_pmu_refuse(-EINVAL, "write %u of a set: list %u has no %#x", i,
					      writes[i].list, writes[i].address);
	return 0;
}

static int write_undoably(struct oa *oa, const struct gpu_pmu_write *write)
{
	struct gpu_pmu_write *undo = &oa->undo[oa->nr_undo];
	u32 value = write->value;
	int err;

	if (write->address == NOA_WRITE)
		return regmap_write(oa->info.map, NOA_WRITE, value);

	undo->address = write->address;
	err = regmap_read(oa->info.map, undo->address, &undo->value);
	if (err)
		return err;

	/* All ones may be a dead bus, and is then nothing to write back later. */
	if (undo->value == U32_MAX && gpu_pmu_oa_check_on(oa) == -EIO)
		return -EIO;

	if (write->address == RC6_EXIT) {
		value &= ~RC6_EXIT_WAIT;
		undo->value = upper_16_bits(value) << 16 | lower_16_bits(undo->value);
	}
	oa->nr_undo++;
	return regmap_write(oa->info.map, write->address, value);
}

/* On failure the registers are as they were, but for what went into the mux's port. */
int gpu_pmu_oa_load_set(struct oa *oa, const struct gpu_pmu_write *writes, unsigned int nr)
{
	unsigned int list, i;
	int err = 0;

	if (!nr)
		return 0;

	oa->undo = kvcalloc(nr, sizeof(*oa->undo), GFP_KERNEL);
	if (!oa->undo)
		return -ENOMEM;

	for (list = GPU_PMU_OA_LIST_MUX; list <= GPU_PMU_OA_LIST_FLEX; list++)
		for (i = 0; !err && i < nr; i++)
			if (writes[i].list == list)
				err = write_undoably(oa, &writes[i]);

	if (err)
		gpu_pmu_oa_unload_set(oa);
	else
		fsleep(MUX_SETTLE_US);
	return err;
}

void gpu_pmu_oa_unload_set(struct oa *oa)
{
	const struct gpu_pmu_write *undo;
	bool failed = false;

	while (oa->nr_undo) {
		undo = &oa->undo[--oa->nr_undo];
		failed |= regmap_write(oa->info.map, undo->address, undo->value);
	}
	if (failed)
		pr_warn_ratelimited("a set could not be taken off a unit\n");

	kvfree(oa->undo);
	oa->undo = NULL;
}
