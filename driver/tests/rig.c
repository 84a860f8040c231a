// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fixture of the KUnit suites.
 */
#include <linux/module.h>
#include <linux/regmap.h>
#include <linux/sizes.h>

#include "rig.h"

static unsigned long long seed = 1;
module_param(seed, ullong, 0444);
MODULE_PARM_DESC(seed, "Where the random numbers of each case begin");

u32 rig_below(struct rig *rig, u32 limit)
{
	return prandom_u32_state(&rig->random) % limit;
}

/* A number of up to 64 bits. Half of them are near an end of the range, where faults live. */
u64 rig_bits(struct rig *rig, unsigned int bits)
{
	u64 value;

	prandom_bytes_state(&rig->random, &value, sizeof(value));
	if (rig_below(rig, 2))
		value = rig_below(rig, 8) - 4ULL;
	return bits < 64 ? value & (BIT_ULL(bits) - 1) : value;
}

u32 *rig_reg(struct rig *rig, u32 address)
{
	unsigned int i;

	for (i = 0; i < rig->nr_regs; i++)
		if (rig->regs[i].address == address)
			return &rig->regs[i].value;

	KUNIT_ASSERT_LT(rig->test, rig->nr_regs, RIG_REGS);
	rig->regs[rig->nr_regs++] = (struct rig_reg){ .address = address };
	return &rig->regs[i].value;
}

void rig_set_pair(struct rig *rig, u32 address, u64 value)
{
	*rig_reg(rig, address) = lower_32_bits(value);
	*rig_reg(rig, address + 4) = upper_32_bits(value);
}

static int reg_read(void *context, unsigned int address, unsigned int *value)
{
	struct rig *rig = context;
	u32 *reg = rig_reg(rig, address);

	if (++rig->nr_accesses == rig->fail_at)
		return -ETIMEDOUT;
	*value = rig->read ? rig->read(rig, address, reg) : *reg;
	return 0;
}

static int reg_write(void *context, unsigned int address, unsigned int value)
{
	struct rig *rig = context;

	if (++rig->nr_accesses == rig->fail_at)
		return -ETIMEDOUT;
	if (rig->nr_writes < RIG_REGS)
		rig->writes[rig->nr_writes] = (struct rig_reg){ address, value };
	rig->nr_writes++;
	*rig_reg(rig, address) = value;
	return 0;
}

/* Zeroed, and freed after the device has gone. */
void *rig_alloc(struct rig *rig, size_t size)
{
	void *memory = kunit_kzalloc(rig->test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rig->test, memory);
	return memory;
}

void rig_verify(struct rig *rig)
{
	const char *broken = rig->broken;

	rig->broken = NULL;
	if (broken)
		KUNIT_ASSERT_TRUE_MSG(rig->test, false, "not true: %s", broken);
}

struct gpu_pmu_unit *rig_unit(struct rig *rig, u8 id)
{
	struct gpu_pmu_unit *unit, *found = NULL;

	list_for_each_entry(unit, &rig->dev->units, entry)
		if (unit->id == id)
			found = unit;
	KUNIT_ASSERT_NOT_NULL(rig->test, found);
	return found;
}

/* Adds a unit of the suite's own. */
void rig_add_unit(struct rig *rig, struct gpu_pmu_unit_info *info)
{
	info->chip = "kunit";
	info->poll_ms = MSEC_PER_SEC;
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_device_add_unit(rig->dev, info), 0);
}

static u64 stopped_clock(void *priv)
{
	return 0;
}

/* Fills in what @info leaves out. */
struct gpu_pmu_unit *rig_add_oa(struct rig *rig, struct gpu_pmu_oa_info *info)
{
	info->map = rig->map;
	info->size = info->size ?: SZ_128K;
	info->buffer = info->buffer ?: rig_alloc(rig, info->size);
	info->gpu_address = info->gpu_address ?: info->size;
	info->clock_hz = info->clock_hz ?: 19200000;
	info->clock = stopped_clock;
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_oa_add(rig->dev, 0, info), 0);
	return rig_unit(rig, GPU_PMU_UNIT_OA);
}

/* Takes a counter of the registered device, as an open does. */
struct gpu_pmu_counter *rig_counter(struct rig *rig, u32 config, u8 tile, u8 instance,
				    struct gpu_pmu_set *set)
{
	u32 kind = config & GPU_PMU_CONFIG_RAW ? config & ~GPU_PMU_CONFIG_EVENT : config;
	struct gpu_pmu_signal *signal = gpu_pmu_device_signal(rig->dev, kind, tile);
	struct gpu_pmu_counter *counter;

	KUNIT_ASSERT_NOT_NULL(rig->test, signal);
	KUNIT_ASSERT_LT(rig->test, rig->nr_counters, RIG_COUNTERS);

	mutex_lock(&gpu_pmu_mutex);
	counter = gpu_pmu_counter_get(rig->dev->gpu, signal, gpu_pmu_key(config, tile, instance),
				      set);
	mutex_unlock(&gpu_pmu_mutex);

	KUNIT_ASSERT_NOT_NULL(rig->test, counter);
	rig->counters[rig->nr_counters++] = counter;
	return counter;
}

/* Lets go of them all, in whatever state a failed case has left them. */
void rig_put_counters(struct rig *rig)
{
	unsigned long flags = gpu_pmu_lock();
	unsigned int i;

	gpu_pmu_latch_begin(GPU_PMU_LARGE_BUDGET);
	for (i = 0; i < rig->nr_counters; i++)
		while (rig->counters[i]->users)
			gpu_pmu_counter_release(rig->counters[i]);
	gpu_pmu_counters_sweep(true);
	gpu_pmu_unlock(flags);

	mutex_lock(&gpu_pmu_mutex);
	while (rig->nr_counters)
		gpu_pmu_counter_put(rig->counters[--rig->nr_counters]);
	mutex_unlock(&gpu_pmu_mutex);
}

static void remove_device(struct rig *rig)
{
	rig_put_counters(rig);
	if (!IS_ERR_OR_NULL(rig->dev))
		gpu_pmu_device_destroy(rig->dev);
}

/* Gives a new device, with all registers at zero. The random numbers go on. */
void rig_reset(struct rig *rig)
{
	static const struct gpu_pmu_device_info info = {
		.name = "KUnit rig",
		.bus_id = "kunit",
		.source = "a model",
		.flags = GPU_PMU_DEVICE_SIMULATED,
		.nr_tiles = RIG_TILES,
	};

	remove_device(rig);
	rig->nr_regs = 0;
	rig->nr_writes = 0;
	rig->nr_accesses = 0;
	rig->fail_at = 0;
	rig->dev = gpu_pmu_device_alloc(&info);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, rig->dev);
}

int rig_init(struct kunit *test)
{
	static const struct regmap_config config = {
		.reg_bits = 32,
		.val_bits = 32,
		.reg_stride = 4,
		.reg_read = reg_read,
		.reg_write = reg_write,
		.disable_locking = true,
	};
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	if (!rig)
		return -ENOMEM;

	kunit_info(test, "seed %llu\n", seed);
	prandom_seed_state(&rig->random, seed);
	rig->test = test;
	rig->map = regmap_init(NULL, NULL, rig, &config);
	if (IS_ERR(rig->map))
		return PTR_ERR(rig->map);

	test->priv = rig;
	rig_reset(rig);
	return 0;
}

void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;

	remove_device(rig);
	regmap_exit(rig->map);
	rig_verify(rig);
}

MODULE_DESCRIPTION("KUnit tests of gpu_pmu");
MODULE_LICENSE("GPL");
