// SPDX-License-Identifier: GPL-2.0-only
/*
 * Model of the counters of Ascend's DaVinci AI Cores: one die.
 *
 * It shares no definition with the AI Core unit, on purpose. Where the hardware's
 * behaviour is unknown it does the less convenient thing: a counter wraps with no
 * sign of it, keeps its count when it is given another event, and event 0 counts
 * nowhere while the first selector is 0.
 */
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/string.h>

#include "sim.h"

#define MAX_SLOTS	25
#define MAX_COUNTERS	10
#define WINDOW_SIZE	0x100000
#define CLOCK_MHZ	1800

/* Hardware ids that the cube cores, or the vector cores, can be driven with. */
#define MAX_IDS		96

enum { CUBE, VECTOR, NR_KINDS };

enum {
	CTRL_0, CTRL_1, START_LO, START_HI, STOP_LO, STOP_HI, SELECT,
	NR_SETTINGS = SELECT + MAX_COUNTERS,
	COUNT = NR_SETTINGS, CYCLES_LO = COUNT + MAX_COUNTERS, CYCLES_HI,
	NR_REGS
};

/* A register that a chip lacks has no address. */
struct dv_variant {
	enum gpu_pmu_aicore_chip chip;
	u32 default_slots;
	u32 slot_size;
	bool zero_is_event;
	u16 addresses[NR_REGS];
};

/* The ids of the events that have names: on a 910B, and on a 950. */
static const struct {
	const char *name;
	int ids[2];
} named[] = {
	{ "scalar_busy", { 9, 1 } },		{ "cube_busy", { 10, 810 } },
	{ "vector_busy", { 8, 1281 } },		{ "mte1_busy", { 770, 1794 } },
	{ "mte2_busy", { 12, 514 } },		{ "mte3_busy", { 13, 515 } },
	{ "fixpipe_busy", { 771, 1812 } },	{ "cube_wait", { 88, 11 } },
	{ "vector_wait", { 89, 12 } },		{ "mte1_wait", { 90, 13 } },
	{ "mte2_wait", { 91, 14 } },		{ "mte3_wait", { 92, 15 } },
	{ "cube_instructions", { 3, 768 } },	{ "cube_fp_instructions", { 1032, 789 } },
	{ "vector_instructions", { 1, -1 } },	{ "cube_int_instructions", { 1033, 790 } },
	{ "mte1_instructions", { 4, 1792 } },	{ "mte2_instructions", { 5, 512 } },
	{ "mte3_instructions", { 6, 513 } },	{ "icache_requests", { 84, 52 } },
	{ "icache_misses", { 85, 53 } },	{ "memory_bytes_read", { -1, 1058 } },
	{ "memory_bytes_written", { 1292, 1059 } },
};

/* @count was its value when @input stood at @seen. */
struct dv_counter {
	u64 count;
	u64 seen;
	struct sim_signal *input;
};

/* The last of @counters counts @cycles. @signals go by the index of their id. */
struct dv_core {
	u32 settings[NR_SETTINGS];
	struct dv_counter counters[MAX_COUNTERS + 1];
	struct sim_signal cycles;
	struct sim_signal signals[MAX_IDS];
};

/* Each slot has its cube core, and then its two vector cores. */
struct dv {
	unsigned int nr_ids[NR_KINDS];
	u16 ids[NR_KINDS][MAX_IDS];
	struct dv_core cores[MAX_SLOTS][3];
};

static struct dv *to_dv(struct sim_block *block)
{
	return (struct dv *)block->state;
}

static u32 present_slots(const struct sim_block *block)
{
	const struct dv_variant *variant = block->model->variant;

	return block->sim->cores ?: variant->default_slots;
}

static int find_id(const struct dv *dv, int kind, u32 id)
{
	unsigned int i;

	for (i = 0; i < dv->nr_ids[kind]; i++)
		if (dv->ids[kind][i] == id)
			return i;
	return -ENOENT;
}

static void advance(struct dv_counter *counter)
{
	u64 now = counter->input ? sim_signal_count(counter->input) : counter->seen;

	counter->count += now - counter->seen;
	counter->seen = now;
}

static void connect(struct dv_counter *counter, struct sim_signal *input)
{
	if (counter->input == input)
		return;

	advance(counter);
	counter->input = input;
	counter->seen = input ? sim_signal_count(input) : 0;
}

/* Gives each counter the signal that the registers now select. */
static void rewire(struct sim_block *block, struct dv_core *core, int kind)
{
	const struct dv_variant *variant = block->model->variant;
	const u32 *regs = core->settings;
	bool on, has_zero = variant->zero_is_event && regs[SELECT];
	int i, index;

	on = regs[CTRL_0] == 0x7 && regs[CTRL_1] == !!variant->addresses[CTRL_1] &&
	     !regs[START_LO] && !regs[START_HI] && (regs[STOP_LO] & regs[STOP_HI]) == U32_MAX;

	for (i = 0; i < MAX_COUNTERS; i++) {
		index = -ENOENT;
		if (on && (regs[SELECT + i] || has_zero))
			index = find_id(to_dv(block), kind, regs[SELECT + i]);
		connect(&core->counters[i], index < 0 ? NULL : &core->signals[index]);
	}
	connect(&core->counters[MAX_COUNTERS], on ? &core->cycles : NULL);
}

/* Returns the register, or -EIO: an empty slot does not answer. */
static int decode(struct sim_block *block, u32 address, struct dv_core **core, int *kind)
{
	const struct dv_variant *variant = block->model->variant;
	u32 slot = address / variant->slot_size, offset = address % WINDOW_SIZE;
	u32 window = address % variant->slot_size / WINDOW_SIZE;
	int reg;

	if (slot >= MAX_SLOTS || !(present_slots(block) & BIT(slot)) || window > 2 || !offset)
		return -EIO;

	*core = &to_dv(block)->cores[slot][window];
	*kind = window ? VECTOR : CUBE;
	for (reg = NR_REGS - 1; reg >= 0; reg--)
		if (variant->addresses[reg] == offset)
			return reg;
	return -EIO;
}

static int dv_read(struct sim_block *block, unsigned int address, u32 *value)
{
	struct dv_counter *counter;
	struct dv_core *core;
	int kind, reg = decode(block, address, &core, &kind);

	if (reg < 0)
		return reg;
	if (reg < NR_SETTINGS) {
		*value = core->settings[reg];
		return 0;
	}

	counter = &core->counters[min(reg - COUNT, MAX_COUNTERS)];
	advance(counter);
	if (reg == CYCLES_HI) {
		*value = upper_32_bits(counter->count);
		counter->count = lower_32_bits(counter->count);
		return 0;
	}

	if (reg != CYCLES_LO && sim_fault(block, SIM_STICK))
		counter->count = min_t(u64, counter->count, U32_MAX);
	*value = lower_32_bits(counter->count);
	counter->count = reg == CYCLES_LO ? counter->count - *value : 0;
	if (counter->input)
		sim_signal_half_read(counter->input);
	return 0;
}

static int dv_write(struct sim_block *block, unsigned int address, u32 value)
{
	struct dv_core *core;
	int kind, reg = decode(block, address, &core, &kind);

	if (reg < 0 || reg >= NR_SETTINGS)
		return -EIO;

	if (!sim_fault(block, SIM_FAIL_ARM)) {
		core->settings[reg] = value;
		rewire(block, core, kind);
	}
	return 0;
}

static void dv_reset(struct sim_block *block)
{
	struct dv_core *core;
	unsigned int i;

	for (i = 0; i < MAX_SLOTS * 3; i++) {
		core = &to_dv(block)->cores[i / 3][i % 3];
		memset(core->settings, 0, sizeof(core->settings));
		memset(core->counters, 0, sizeof(core->counters));
	}
}

/* Returns the hardware id that a name such as "e770" or "cube_busy" stands for. */
static int parse_id(const struct dv_variant *variant, const char *name)
{
	unsigned int i;
	u16 id;

	if (*name == 'e' && !kstrtou16(name + 1, 10, &id))
		return id || variant->zero_is_event ? id : -ENOENT;

	for (i = 0; i < ARRAY_SIZE(named); i++)
		if (!strcmp(name, named[i].name) && named[i].ids[variant->chip] >= 0)
			return named[i].ids[variant->chip];
	return -ENOENT;
}

static struct sim_signal *find_signal(struct sim_block *block, struct dv_core *core, int kind,
				      const char *name)
{
	struct dv *dv = to_dv(block);
	int id, index;

	if (!strcmp(name, "cycles"))
		return &core->cycles;

	id = parse_id(block->model->variant, name);
	if (id < 0)
		return ERR_PTR(id);

	index = find_id(dv, kind, id);
	if (index < 0) {
		if (dv->nr_ids[kind] == MAX_IDS)
			return ERR_PTR(-ENOSPC);
		index = dv->nr_ids[kind]++;
		dv->ids[kind][index] = id;
	}
	/* A counter may have selected the id before it had a signal. */
	rewire(block, core, kind);
	return &core->signals[index];
}

static int dv_drive(struct sim_block *block, enum sim_drive how, u32 instance, const char *name,
		    u64 count)
{
	int kind = str_has_prefix(name, "aiv_") ? VECTOR : CUBE;
	u32 slot = kind == VECTOR ? instance / 2 : instance;
	struct sim_signal *signal;
	struct dv_core *core;

	if (kind == CUBE && !str_has_prefix(name, "aic_"))
		return -ENOENT;
	if (slot >= MAX_SLOTS || !(present_slots(block) & BIT(slot)))
		return -ERANGE;

	core = &to_dv(block)->cores[slot][kind == VECTOR ? 1 + instance % 2 : 0];
	signal = find_signal(block, core, kind, name + strlen("aic_"));
	if (IS_ERR(signal))
		return PTR_ERR(signal);

	sim_signal_drive(signal, how, count, ktime_get_ns(), NSEC_PER_SEC);
	return 0;
}

static int dv_add_unit(struct sim_block *block, struct gpu_pmu_device *dev)
{
	const struct dv_variant *variant = block->model->variant;
	const struct gpu_pmu_aicore_info info = {
		.chip = variant->chip,
		.map = block->map,
		.slots = present_slots(block),
		.clock_mhz = CLOCK_MHZ,
	};

	return gpu_pmu_aicore_add(dev, block->tile, &info);
}

#define DV_MODEL(_name)					\
const struct sim_model sim_##_name = {			\
	.name		= #_name,			\
	.family		= SIM_AICORE,			\
	.variant	= &ascend_##_name,		\
	.state_size	= sizeof(struct dv),		\
	.add_unit	= dv_add_unit,			\
	.drive		= dv_drive,			\
	.read		= dv_read,			\
	.write		= dv_write,			\
	.reset		= dv_reset,			\
}

/* One slot of a 910B is always fused off; here it is slot 5. */
static const struct dv_variant ascend_910b = {
	.chip = GPU_PMU_AICORE_910B,
	.default_slots = 0x1ffffdf,
	.slot_size = 0x800000,
	.addresses = {
		[CTRL_0] = 0x200,
		[START_LO] = 0x2a0, 0x2a4, 0x2a8, 0x2ac,
		[SELECT] = 0x1280, 0x1284, 0x1288, 0x128c, 0x1290, 0x1294, 0x1298, 0x129c,
		[COUNT] = 0x210, 0x218, 0x220, 0x228, 0x230, 0x238, 0x240, 0x248,
		[CYCLES_LO] = 0x250, 0x254,
	},
};

DV_MODEL(910b);

static const struct dv_variant ascend_950 = {
	.chip = GPU_PMU_AICORE_950,
	.default_slots = 0x3ffff,
	.slot_size = 0x300000,
	.zero_is_event = true,
	.addresses = {
		[CTRL_0] = 0x4200, 0x2400,
		[START_LO] = 0x42a0, 0x42a4, 0x42a8, 0x42ac,
		[SELECT] = 0x2500, 0x2504, 0x2508, 0x250c, 0x2510, 0x2514, 0x2518, 0x251c,
			   0x2520, 0x2524,
		[COUNT] = 0x4210, 0x4218, 0x4220, 0x4228, 0x4230, 0x4238, 0x4240, 0x4248,
			  0x4250, 0x4254,
		[CYCLES_LO] = 0x4260, 0x4264,
	},
};

DV_MODEL(950);
