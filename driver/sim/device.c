// SPDX-License-Identifier: GPL-2.0-only
/*
 * A simulated GPU: its bus, its signals, and the driver that hands its
 * registers to the core just as a real one would.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/platform_device.h>
#include <linux/regmap.h>
#include <linux/slab.h>

#include "core/log.h"
#include "sim.h"

static u64 count_at(const struct sim_signal *signal, u64 now)
{
	u32 ns;
	u64 seconds = div_u64_rem(now - signal->since, NSEC_PER_SEC, &ns);

	/* In two parts, as a quotient of over 64 bits traps on x86. */
	return signal->base + signal->rate * seconds +
	       mul_u64_u32_div(signal->rate, ns, NSEC_PER_SEC);
}

/* Traffic is worked out when somebody looks, so it needs no timer. */
u64 sim_signal_count(const struct sim_signal *signal)
{
	return signal->rate ? count_at(signal, ktime_get_ns()) : signal->base;
}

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

static int bus_read(void *context, unsigned int reg, unsigned int *value)
{
	struct sim_block *block = context;

	block->sim->accesses++;
	if (sim_fault(block, SIM_ALL_ONES)) {
		*value = U32_MAX;
		return 0;
	}
	return block->model->read(block, reg, value);
}

static int bus_write(void *context, unsigned int reg, unsigned int value)
{
	struct sim_block *block = context;

	block->sim->accesses++;
	return block->model->write(block, reg, value);
}

static int add_block(struct sim_device *sim, unsigned int tile, struct gpu_pmu_device *dev)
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
		.lock_arg = sim,
	};
	struct sim_block *block;
	int err;

	block = kzalloc(size_add(sizeof(*block), sim->model->state_size), GFP_KERNEL);
	if (!block)
		return -ENOMEM;

	block->sim = sim;
	block->model = sim->model;
	block->tile = tile;
	snprintf(name, sizeof(name), "tile%u-%s", tile, sim->model->name);
	block->map = regmap_init(&sim->pdev->dev, NULL, block, &config);
	if (IS_ERR(block->map)) {
		err = PTR_ERR(block->map);
		kfree(block);
		return err;
	}

	list_add_tail(&block->entry, &sim->blocks);
	return block->model->add_unit(block, dev);
}

static void remove_hardware(struct sim_device *sim)
{
	struct sim_block *block, *next;

	list_for_each_entry_safe(block, next, &sim->blocks, entry) {
		list_del(&block->entry);
		regmap_exit(block->map);
		kfree(block);
	}
	platform_device_unregister(sim->pdev);
}

void sim_device_init(struct sim_device *sim)
{
	raw_spin_lock_init(&sim->lock);
	INIT_LIST_HEAD(&sim->blocks);
	sim->nr_tiles = 1;
}

/* @name is the device's identity: under the same name it is the same GPU again. */
int sim_device_start(struct sim_device *sim, const char *name)
{
	char model[GPU_PMU_ID_SIZE], bus_id[GPU_PMU_ID_SIZE];
	struct gpu_pmu_device_info info = {
		.name = model,
		.bus_id = bus_id,
		.source = "simulator",
		.flags = GPU_PMU_DEVICE_SIMULATED,
		.nr_tiles = sim->nr_tiles,
	};
	struct gpu_pmu_device *dev;
	unsigned int tile;
	int err = 0;

	if (!sim->model)
		return gpu_pmu_refuse(-EINVAL, "%s: write to units first", name);
	if (snprintf(bus_id, sizeof(bus_id), "sim:%s", name) >= sizeof(bus_id))
		return gpu_pmu_refuse(-ENAMETOOLONG, "%s: the name is too long for a bus id", name);
	snprintf(model, sizeof(model), "Simulated %s", sim->model->name);

	sim->pdev = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_AUTO, NULL, 0);
	if (IS_ERR(sim->pdev))
		return PTR_ERR(sim->pdev);

	info.parent = &sim->pdev->dev;
	dev = gpu_pmu_device_alloc(&info);
	if (IS_ERR(dev)) {
		err = PTR_ERR(dev);
		goto remove;
	}

	for (tile = 0; !err && tile < sim->nr_tiles; tile++)
		err = add_block(sim, tile, dev);
	err = err ?: gpu_pmu_device_register(dev);
	if (err)
		goto destroy;

	sim->dev = dev;
	sim->state = GPU_PMU_RUNNING;
	return 0;

destroy:
	gpu_pmu_device_destroy(dev);
remove:
	remove_hardware(sim);
	return err;
}

void sim_device_stop(struct sim_device *sim)
{
	gpu_pmu_device_destroy(sim->dev);
	sim->dev = NULL;
	remove_hardware(sim);
}

/* Wipes the registers behind the driver's back. */
void sim_device_reset(struct sim_device *sim)
{
	struct sim_block *block;

	raw_spin_lock_irq(&sim->lock);
	list_for_each_entry(block, &sim->blocks, entry)
		block->model->reset(block);
	raw_spin_unlock_irq(&sim->lock);
}

/* The orderly way down: the core is told first, and then the registers are lost. */
void sim_device_set_state(struct sim_device *sim, enum gpu_pmu_state state)
{
	gpu_pmu_device_set_state(sim->dev, state);
	sim->state = state;
	if (state != GPU_PMU_RUNNING)
		sim_device_reset(sim);
}

static void drive(struct sim_signal *signal, enum sim_drive how, u64 count)
{
	u64 now = ktime_get_ns();

	switch (how) {
	case SIM_INJECT:
		signal->base += count;
		break;
	case SIM_INJECT_MID_READ:
		signal->pending += count;
		break;
	case SIM_RATE:
		signal->base = count_at(signal, now);
		signal->since = now;
		signal->rate = count;
		break;
	}
}

int sim_device_drive(struct sim_device *sim, enum sim_drive how, u32 tile, u32 instance,
		     const char *name, u64 count)
{
	struct sim_signal *signal = ERR_PTR(-ERANGE);
	struct sim_block *block;

	raw_spin_lock_irq(&sim->lock);
	list_for_each_entry(block, &sim->blocks, entry)
		if (block->tile == tile)
			signal = block->model->signal(block, instance, name);
	if (!IS_ERR(signal))
		drive(signal, how, count);
	raw_spin_unlock_irq(&sim->lock);

	if (IS_ERR(signal))
		return gpu_pmu_refuse(PTR_ERR(signal), "there is no %s on tile %u, instance %u",
				      name, tile, instance);
	return 0;
}

int sim_device_dump(struct sim_device *sim, char *buf, size_t size)
{
	struct sim_block *block;
	int len = 0;

	raw_spin_lock_irq(&sim->lock);
	list_for_each_entry(block, &sim->blocks, entry)
		len += block->model->dump(block, buf + len, size - len);
	raw_spin_unlock_irq(&sim->lock);

	return len;
}
