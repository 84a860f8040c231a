// SPDX-License-Identifier: GPL-2.0-only
/*
 * A simulated GPU's bus: it counts and traces accesses, and fails them on request.
 */
#include <linux/platform_device.h>
#include <linux/regmap.h>

#include "sim.h"

static void bus_lock(void *arg)
	__acquires(&sim->lock)
{
	struct sim_device *sim = arg;
	unsigned long flags;

	raw_spin_lock_irqsave(&sim->lock, flags);
	sim->lock_flags = flags;
}

static void bus_unlock(void *arg)
	__releases(&sim->lock)
{
	struct sim_device *sim = arg;

	raw_spin_unlock_irqrestore(&sim->lock, sim->lock_flags);
}

/* Counts an access, and says whether it is one that fails. */
static bool access_fails(struct sim_device *sim)
{
	u64 *once = &sim->faults[SIM_FAIL_ACCESS], *from = &sim->faults[SIM_FAIL_FROM];
	bool fails;

	sim->accesses++;
	fails = *once == 1 || *from == 1;
	if (*once)
		--*once;
	if (*from > 1)
		--*from;
	return fails;
}

static noinline int faulty_read(struct sim_block *block, unsigned int reg, unsigned int *value)
{
	if (access_fails(block->sim))
		return -EIO;
	if (sim_fault(block, SIM_ALL_ONES)) {
		*value = U32_MAX;
		return 0;
	}
	return block->model->read(block, reg, value);
}

static int bus_read(void *context, unsigned int reg, unsigned int *value)
{
	struct sim_block *block = context;

	if (unlikely(block->sim->had_faults))
		return faulty_read(block, reg, value);

	block->sim->accesses++;
	return block->model->read(block, reg, value);
}

static int bus_write(void *context, unsigned int reg, unsigned int value)
{
	struct sim_block *block = context;
	struct sim_device *sim = block->sim;

	if (access_fails(sim))
		return -EIO;
	if (sim->faults[SIM_FAIL_WRITE] && !--sim->faults[SIM_FAIL_WRITE])
		return -EIO;
	if (sim->faults[SIM_RESET_AT] && !--sim->faults[SIM_RESET_AT])
		block->model->reset(block);

	sim->trace[sim->nr_writes++ % SIM_TRACE_LENGTH] =
		(struct sim_write){ block->tile, reg, value };
	return block->model->write(block, reg, value);
}

/* Returns a regmap of the block's registers, or an ERR_PTR(). */
struct regmap *sim_bus_attach(struct sim_block *block)
{
	char name[32];
	const struct regmap_config config = {
		.name = name,
		.reg_bits = 32,
		.val_bits = 32,
		.reg_stride = 4,
		.reg_read = bus_read,
		.reg_write = bus_write,
		.lock = bus_lock,
		.unlock = bus_unlock,
		.lock_arg = block->sim,
	};

	snprintf(name, sizeof(name), "tile%u-%s", block->tile, block->model->name);
	return regmap_init(&block->sim->pdev->dev, NULL, block, &config);
}

int sim_bus_trace(struct sim_device *sim, char *buf, size_t size)
{
	const struct sim_write *write;
	int len = 0;
	u64 i;

	raw_spin_lock_irq(&sim->lock);
	for (i = sim->nr_writes - min_t(u64, sim->nr_writes, SIM_TRACE_LENGTH);
	     i < sim->nr_writes; i++) {
		write = &sim->trace[i % SIM_TRACE_LENGTH];
		len += scnprintf(buf + len, size - len, "%u 0x%05x 0x%08x\n", write->tile,
				 write->address, write->value);
	}
	raw_spin_unlock_irq(&sim->lock);

	return len;
}
