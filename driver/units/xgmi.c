// SPDX-License-Identifier: GPL-2.0-only
/*
 * XGMI link counters of AMD's Data Fabric 3.6 (Vega20, Arcturus).
 *
 * The fabric has eight 48-bit counters, of which the upper four are the host
 * driver's. Each has a pair of control registers, which choose an event of one
 * fabric instance, and a pair that holds the count. There is no interrupt.
 *
 * The fabric must see each pair accessed together, low word first. Bulk access
 * does that, as it holds the regmap's lock over both words.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": xgmi: " fmt

#include <linux/bitfield.h>
#include <linux/export.h>
#include <linux/gpu_pmu.h>
#include <linux/regmap.h>
#include <linux/slab.h>

#include "core/log.h"
#include "regs.h"

#define DF_NR_COUNTERS		4
#define DF_CTL(slot)		(0x1d880 + 8 * (slot))
#define DF_CTR(slot)		(0x1d790 + 8 * (slot))

/* Register pairs are handled as one 64-bit value. */
#define DF_CTL_EVENT		GENMASK_ULL(5, 0)
#define DF_CTL_INSTANCE_1_0	GENMASK_ULL(7, 6)
#define DF_CTL_UMASK		GENMASK_ULL(11, 8)
#define DF_CTL_ENABLE		BIT_ULL(22)
#define DF_CTL_INSTANCE_5_2	GENMASK_ULL(35, 32)
#define DF_CTL_INSTANCE_7_6	GENMASK_ULL(62, 61)

#define DF_CTR_BITS		48
#define DF_CTR_MAX		GENMASK_ULL(DF_CTR_BITS - 1, 0)

/* A hardware id has the event and umask where the control register has them. */
#define XGMI_CODE(event, umask)	((umask) << 8 | (event))
#define XGMI_CODE_MASK		(DF_CTL_EVENT | DF_CTL_UMASK)

/* Tries in a row, with no delay: interrupts are off, and the core calls again. */
#define XGMI_TRIES		3

/* Not zero, so that an idle link is told from a reset with no further access. */
#define XGMI_FIRST_COUNT	1

/* A wrap takes days. This bounds what a reset that nobody announced can lose. */
#define XGMI_POLL_MS		100

/* Only the first of these is known to work on Arcturus. */
static const struct gpu_pmu_event_info xgmi_events[] = {
	{ GPU_PMU_XGMI_BEATS_TX,	XGMI_CODE(0x07, 0x2) },
	{ GPU_PMU_XGMI_NOPS_TX,		XGMI_CODE(0x07, 0x4) },
	{ GPU_PMU_XGMI_REQUESTS_TX,	XGMI_CODE(0x0b, 0x4) },
	{ GPU_PMU_XGMI_RESPONSES_TX,	XGMI_CODE(0x0b, 0x8) },
};

static const struct xgmi_chip {
	const char *name;
	u8 first_instance;
	u8 nr_links;
	u8 nr_events;
} xgmi_chips[] = {
	[GPU_PMU_XGMI_VEGA20]	= { "vega20",	0x46, 2, ARRAY_SIZE(xgmi_events) },
	[GPU_PMU_XGMI_ARCTURUS]	= { "arcturus",	0x4b, 6, 1 },
};

struct xgmi {
	struct regmap *map;
	const struct xgmi_chip *chip;
};

static u64 control(const struct xgmi *xgmi, const struct gpu_pmu_hw_counter *hw)
{
	u8 instance = xgmi->chip->first_instance + hw->instance;

	return hw->code | FIELD_PREP(DF_CTL_INSTANCE_1_0, instance & 0x3) |
	       FIELD_PREP(DF_CTL_INSTANCE_5_2, (instance >> 2) & 0xf) |
	       FIELD_PREP(DF_CTL_INSTANCE_7_6, instance >> 6);
}

static int check_armed(struct xgmi *xgmi, const struct gpu_pmu_hw_counter *hw)
{
	u64 value;
	int err;

	err = gpu_pmu_read_pair(xgmi->map, DF_CTL(hw->slot), &value);
	if (err)
		return err;
	if (lower_32_bits(value) == U32_MAX || upper_32_bits(value) == U32_MAX)
		return -EIO;
	return value == (control(xgmi, hw) | DF_CTL_ENABLE) ? 0 : -ESTALE;
}

static __always_inline int read_count(struct xgmi *xgmi, const struct gpu_pmu_hw_counter *hw,
				      u64 *count)
{
	return gpu_pmu_read_wide(xgmi->map, DF_CTR(hw->slot), DF_CTR_BITS, hw->last, count);
}

static void xgmi_stop(void *priv, struct gpu_pmu_hw_counter *hw)
{
	struct xgmi *xgmi = priv;

	/* If this fails the counter runs on unread, and the next start reprograms it. */
	gpu_pmu_write_pair(xgmi->map, DF_CTL(hw->slot), control(xgmi, hw));
}

static int xgmi_start(void *priv, struct gpu_pmu_hw_counter *hw)
{
	struct xgmi *xgmi = priv;
	u64 count, ctl = control(xgmi, hw) | DF_CTL_ENABLE;
	int tries, err;

	hw->last = 0;
	for (tries = 0; tries < XGMI_TRIES; tries++) {
		/* The fabric may drop a write, so take neither of them on trust. */
		err = gpu_pmu_write_pair(xgmi->map, DF_CTR(hw->slot), XGMI_FIRST_COUNT) ?:
		      gpu_pmu_write_pair(xgmi->map, DF_CTL(hw->slot), ctl) ?:
		      check_armed(xgmi, hw) ?:
		      read_count(xgmi, hw, &count);
		if (!err) {
			hw->last = count;
			return 0;
		}
	}

	xgmi_stop(priv, hw);
	return err;
}

static int xgmi_read(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta)
{
	u64 count;
	int err;

	err = read_count(priv, hw, &count);
	if (err)
		return err;

	/* The counter is not known to wrap. If it sticks at the top, start it again. */
	if (count == DF_CTR_MAX && hw->last == DF_CTR_MAX)
		return -ESTALE;

	/* A reset looks like a wrap, but it clears the control too. */
	if (!count || count < hw->last) {
		err = check_armed(priv, hw);
		if (err)
			return err;
	}

	*delta = gpu_pmu_hw_advance(hw, count, DF_CTR_BITS);
	return 0;
}

static bool xgmi_valid_raw(void *priv, u16 code)
{
	return !(code & ~XGMI_CODE_MASK);
}

static void xgmi_release(void *priv)
{
	kfree(priv);
}

static const struct gpu_pmu_unit_ops xgmi_ops = {
	.start		= xgmi_start,
	.read		= xgmi_read,
	.stop		= xgmi_stop,
	.valid_raw	= xgmi_valid_raw,
	.release	= xgmi_release,
};

/**
 * gpu_pmu_xgmi_add() - add a Data Fabric's link counters to a device
 * @dev: a device that is not yet registered
 * @tile: the tile that the fabric belongs to
 * @map: the fabric's SMN space, with 32-bit values at a stride of 4 and no
 *	cache. Its lock must be a raw spinlock that keeps out every other user
 *	of the index and data registers. It must last until @dev is destroyed.
 * @chip: which fabric it is
 *
 * The unit takes hardware counters 4 to 7, so the caller must leave them alone.
 *
 * Context: May sleep.
 * Return: 0 or a negative errno.
 */
int gpu_pmu_xgmi_add(struct gpu_pmu_device *dev, unsigned int tile, struct regmap *map,
		     enum gpu_pmu_xgmi_chip chip)
{
	struct gpu_pmu_unit_info info = {
		.id = GPU_PMU_UNIT_XGMI,
		.tile = tile,
		.events = xgmi_events,
		.ops = &xgmi_ops,
		.nr_counters = DF_NR_COUNTERS,
		.poll_ms = XGMI_POLL_MS,
	};
	struct xgmi *xgmi;
	int err;

	if (chip >= ARRAY_SIZE(xgmi_chips) || tile != info.tile)
		return gpu_pmu_refuse(-EINVAL, "there is no chip %u or no tile %u", chip, tile);
	err = gpu_pmu_check_regmap(map);
	if (err)
		return err;

	xgmi = kzalloc(sizeof(*xgmi), GFP_KERNEL);
	if (!xgmi)
		return -ENOMEM;

	xgmi->map = map;
	xgmi->chip = &xgmi_chips[chip];
	info.priv = xgmi;
	info.chip = xgmi->chip->name;
	info.instances = GENMASK_ULL(xgmi->chip->nr_links - 1, 0);
	info.nr_events = xgmi->chip->nr_events;

	err = gpu_pmu_device_add_unit(dev, &info);
	if (err)
		kfree(xgmi);
	return err;
}
EXPORT_SYMBOL_GPL(gpu_pmu_xgmi_add);
