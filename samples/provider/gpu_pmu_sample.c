// SPDX-License-Identifier: GPL-2.0-only
/*
 * A provider for a made-up copy engine, which has three events and two counters
 * of 32 bits. Writing N to the parameter "copy" has it copy N blocks:
 *
 *	perf stat -e gpu/copy_jobs/,gpu/copy_bytes/ -- \
 *		sh -c 'echo 16 >/sys/module/gpu_pmu_sample/parameters/copy'
 */
#include <linux/err.h>
#include <linux/gpu_pmu.h>
#include <linux/module.h>
#include <linux/spinlock.h>

#define NR_COUNTERS	2

enum { SELECT_OFF, SELECT_JOBS, SELECT_BLOCKS, SELECT_EMPTY };

struct engine {
	raw_spinlock_t lock;	/* the registers; raw, as the ops run with interrupts off */
	u32 select[NR_COUNTERS];
	u32 count[NR_COUNTERS];
};

static struct engine engine = { .lock = __RAW_SPIN_LOCK_UNLOCKED(engine.lock) };
static struct gpu_pmu_device *gpu;

/* The core has picked a free counter, hw->slot, for the event hw->code. */
static int engine_start(void *priv, struct gpu_pmu_hw_counter *hw)
{
	struct engine *regs = priv;

	raw_spin_lock(&regs->lock);
	regs->select[hw->slot] = hw->code;
	hw->last = regs->count[hw->slot];
	raw_spin_unlock(&regs->lock);
	return 0;
}

static int engine_read(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta)
{
	struct engine *regs = priv;

	raw_spin_lock(&regs->lock);
	*delta = gpu_pmu_hw_advance(hw, regs->count[hw->slot], 32);
	raw_spin_unlock(&regs->lock);
	return 0;
}

static void engine_stop(void *priv, struct gpu_pmu_hw_counter *hw)
{
	struct engine *regs = priv;

	raw_spin_lock(&regs->lock);
	regs->select[hw->slot] = SELECT_OFF;
	raw_spin_unlock(&regs->lock);
}

static const struct gpu_pmu_unit_ops engine_ops = {
	.start	= engine_start,
	.read	= engine_read,
	.stop	= engine_stop,
};

static const struct gpu_pmu_event_info engine_events[] = {
	{ .id = 0, .code = SELECT_JOBS, .name = "copy_jobs", .unit = "jobs" },
	{ .id = 1, .code = SELECT_BLOCKS, .name = "copy_bytes", .unit = "Bytes", .scale = "64" },
	{ .id = 2, .code = SELECT_EMPTY, .name = "copy_empty_jobs", .unit = "jobs" },
};

static const struct gpu_pmu_unit_info engine_unit = {
	.name		= "copy",
	.events		= engine_events,
	.nr_events	= ARRAY_SIZE(engine_events),
	.ops		= &engine_ops,
	.priv		= &engine,
	.nr_counters	= NR_COUNTERS,
	.poll_ms	= 100,	/* well under the time in which a counter can wrap */
};

/* What the hardware would do. */
static int copy(const char *value, const struct kernel_param *param)
{
	unsigned long flags;
	u32 blocks;
	int i, err;

	err = kstrtou32(value, 0, &blocks);
	if (err)
		return err;

	raw_spin_lock_irqsave(&engine.lock, flags);
	for (i = 0; i < NR_COUNTERS; i++) {
		if (engine.select[i] == SELECT_BLOCKS)
			engine.count[i] += blocks;
		else if (engine.select[i] == SELECT_JOBS)
			engine.count[i]++;
		else if (engine.select[i] == SELECT_EMPTY)
			engine.count[i] += !blocks;
	}
	raw_spin_unlock_irqrestore(&engine.lock, flags);
	return 0;
}
module_param_call(copy, copy, NULL, NULL, 0200);
MODULE_PARM_DESC(copy, "Run one job of so many 64-byte blocks");

static int __init sample_init(void)
{
	const struct gpu_pmu_device_info info = {
		.name		= "Simulated copy engine",
		.bus_id		= "sample:0",
		.source		= "the sample provider",
		.flags		= GPU_PMU_DEVICE_SIMULATED,
		.nr_tiles	= 1,
	};
	int err;

	gpu = gpu_pmu_device_alloc(&info);
	err = PTR_ERR_OR_ZERO(gpu);
	if (!err)
		err = gpu_pmu_device_add_unit(gpu, &engine_unit);
	if (!err)
		err = gpu_pmu_device_register(gpu);

	/* A driver has other work, and goes on without its counters. */
	if (err) {
		pr_notice(KBUILD_MODNAME ": no counters: %pe\n", ERR_PTR(err));
		gpu_pmu_device_destroy(gpu);
		gpu = NULL;
	}
	return 0;
}
module_init(sample_init);

static void __exit sample_exit(void)
{
	gpu_pmu_device_destroy(gpu);
}
module_exit(sample_exit);

MODULE_DESCRIPTION("Sample provider for gpu_pmu");
MODULE_LICENSE("GPL");
