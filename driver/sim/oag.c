// SPDX-License-Identifier: GPL-2.0-only
/*
 * Model of Intel's OAG unit, on Tiger Lake and DG2.
 *
 * Like the fabric's, it shares no definition with the unit that drives it. It
 * has no timer: the reports that are due are written whenever it is touched.
 */
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/string.h>

#include "sim.h"

#define GPU_ADDRESS	0x10000000
#define NR_REPORTS	4096
#define REPORT_BYTES	256
#define BUFFER_BYTES	(NR_REPORTS * REPORT_BYTES)
#define LAND_NS		50000

/* Counters: A0 to A37, B0 to B7, C0 to C7, and the clocks. */
enum { A0, B0 = 38, C0 = 46, CLOCKS = 54, NR_COUNTERS };

enum {
	REASON_TIMER = BIT(19),
	REASON_TRIGGER_2 = BIT(21),
	REASON_MMIO = BIT(25),
};

enum { STATUS_LOST = 1, STATUS_OVERFLOW = 2 };

/* What the counters are fed from. */
enum { MODE_ON = 1, MODE_MUX = 2, MODE_TEST_OA = 4 };

/* What hash_write() makes of the writes of TestOa for Tiger Lake GT2, in order. */
#define TEST_OA_HASH	0x6324e2d50ec79b50ULL

/* Under TestOa, B0 to B7 advance by so many sixths for each clock. */
static const u8 test_oa_sixths[] = { 0, 6, 6, 3, 2, 2, 1, 4 };

static const char * const a_names[B0] = {
	"busy_cycles", "vs_threads", "hs_threads", "ds_threads", "cs_threads", "gs_threads",
	"ps_threads", [21] = "pixels_rasterized", "pixels_hiz_failed", "pixels_early_z_failed",
	"pixels_killed", "pixels_late_failed", "pixels_written", "pixels_blended",
	"sampler_texels", "sampler_texel_misses", "slm_bytes_read", "slm_bytes_written",
	"shader_memory_accesses", [34] = "shader_atomics", "shader_barriers",
};

/* Registers that only hold what is written, by first address and number. Sets use them. */
static const u16 plain_ranges[][2] = {
	{ 0x0d00, 12 }, { 0x20cc, 1 }, { 0x2b2c, 1 }, { 0x9840, 1 }, { 0x9884, 2 }, { 0xd900, 32 },
	{ 0xdc00, 19 }, { 0xdd00, 19 }, { 0xe458, 2 }, { 0xe558, 2 }, { 0xe658, 2 }, { 0xe758, 1 },
};

#define NR_PLAIN 94

struct oag_variant {
	bool xehp;
	struct gpu_pmu_oa_info info;
};

/**
 * struct oag_regs - what a reset clears
 * @control: OACONTROL
 * @lingering: the enable bit reads as set once more
 * @invalidating: so does the TLB's bit
 * @timer: OAGLBCTXCTRL
 * @debug: OA_DEBUG
 * @status: OASTATUS
 * @head: OAHEADPTR
 * @tail: OATAILPTR
 * @buffer: OABUFFER
 * @sqcnt1: SQCNT1
 * @chicken: ROW_CHICKEN and ROW_CHICKEN2
 * @steps: how many of the writes that precede an enable have come in order
 * @plain: the registers of plain_ranges
 * @hash: of the writes to those since the mux was last turned on or off
 * @mode: what the counters are fed from
 * @bias: each counter's value, less its input
 * @nr_early: reports that the tail is past, but that are still in @early
 * @early_seen: when the tail was first read with them outstanding, or zero
 * @early: those reports
 */
struct oag_regs {
	u32 control;
	bool lingering;
	bool invalidating;
	u32 timer;
	u32 debug;
	u32 status;
	u32 head;
	u32 tail;
	u32 buffer;
	u32 sqcnt1;
	u32 chicken[2];
	unsigned int steps;
	u32 plain[NR_PLAIN];
	u64 hash;
	unsigned int mode;
	u64 bias[NR_COUNTERS];
	unsigned int nr_early;
	u64 early_seen;
	u8 early[SIM_MAX_TAIL_AHEAD][REPORT_BYTES];
};

/**
 * struct oag - one tile's unit
 * @regs: its registers
 * @clock: the GPU's clock, which runs by the CPU's
 * @now: its value when the model last caught up
 * @signals: these run by the GPU's clock
 * @holds: references that keep the tile awake; asleep it counts nothing
 * @drop: timer reports that are to be lost
 * @report: the one being made
 * @memory: the report buffer
 */
struct oag {
	struct oag_regs regs;
	struct sim_signal clock;
	u64 now;
	struct sim_signal signals[NR_COUNTERS];
	int holds;
	u64 drop;
	__le32 report[REPORT_BYTES / 4];
	u8 memory[BUFFER_BYTES] __aligned(8);
};

static struct oag *to_oag(struct sim_block *block)
{
	return (struct oag *)block->state;
}

static const struct oag_variant *variant_of(const struct sim_block *block)
{
	return block->model->variant;
}

static bool is_wide(const struct sim_block *block, unsigned int i)
{
	return i < 32 && !(variant_of(block)->xehp && (i < 4 || (i >= 24 && i < 28)));
}

static bool follows_clocks(const struct oag *oag, unsigned int i)
{
	return oag->regs.mode & MODE_TEST_OA && i >= B0 && i < C0;
}

static u64 input(struct sim_block *block, unsigned int i, u64 time)
{
	u32 hz = variant_of(block)->info.clock_hz;
	struct oag *oag = to_oag(block);

	if (!(oag->regs.mode & MODE_ON) || (i >= B0 && i < CLOCKS && !(oag->regs.mode & MODE_MUX)))
		return 0;
	if (follows_clocks(oag, i))
		return div_u64(sim_signal_at(&oag->signals[CLOCKS], time, hz) *
			       test_oa_sixths[i - B0], 6);
	return sim_signal_at(&oag->signals[i], time, hz);
}

static u64 counter(struct sim_block *block, unsigned int i, u64 time)
{
	return (to_oag(block)->regs.bias[i] + input(block, i, time)) &
	       GENMASK_ULL(is_wide(block, i) ? 39 : 31, 0);
}

static void set_counter(struct sim_block *block, unsigned int i, u64 value)
{
	to_oag(block)->regs.bias[i] = value - input(block, i, to_oag(block)->now);
}

/* Follows the registers, without a jump in any counter. */
static void update_mode(struct sim_block *block)
{
	struct oag_regs *regs = &to_oag(block)->regs;
	bool xehp = variant_of(block)->xehp;
	unsigned int i, mode = 0, old = regs->mode;
	u64 value;

	if (to_oag(block)->holds == 1 && regs->control == (5 << 2 | 1) && regs->sqcnt1 & BIT(30) &&
	    (!xehp || (regs->chicken[0] & BIT(5) && regs->chicken[1] & BIT(0))))
		mode |= MODE_ON;
	/* RPM_CONFIG1 */
	if (regs->plain[1] & BIT(9))
		mode |= MODE_MUX;
	if (!xehp && regs->hash == TEST_OA_HASH)
		mode |= MODE_TEST_OA;

	for (i = 0; mode != old && i < NR_COUNTERS; i++) {
		regs->mode = old;
		value = counter(block, i, to_oag(block)->now);
		regs->mode = mode;
		set_counter(block, i, value);
	}
}

static void put_counter(struct sim_block *block, unsigned int i, u64 time)
{
	__le32 *words = to_oag(block)->report;
	u64 value = counter(block, i, time);
	unsigned int word = i == CLOCKS ? 3 : i >= B0 ? 48 + i - B0 : 4 + i;

	if (i == 36 || i == 37) {
		if (!variant_of(block)->xehp)
			return;
		word = i == 36 ? 40 : 46;
	}
	words[word] = cpu_to_le32(value);
	if (is_wide(block, i))
		((u8 *)words)[160 + i] = value >> 32;
}

static void begin_reports(struct sim_block *block, u32 reason, u64 time)
{
	unsigned int i;

	to_oag(block)->report[0] = cpu_to_le32(reason);
	to_oag(block)->report[1] = cpu_to_le32(time);
	to_oag(block)->report[2] = cpu_to_le32(U32_MAX);
	for (i = 0; i < NR_COUNTERS; i++)
		put_counter(block, i, time);
}

static u8 *slot_at(struct oag *oag, u32 address)
{
	return oag->memory + (address & (BUFFER_BYTES - REPORT_BYTES));
}

static void land(struct oag *oag)
{
	struct oag_regs *regs = &oag->regs;
	unsigned int i;

	for (i = 0; i < regs->nr_early; i++)
		memcpy(slot_at(oag, regs->tail - (regs->nr_early - i) * REPORT_BYTES),
		       regs->early[i], REPORT_BYTES);
	regs->nr_early = 0;
	regs->early_seen = 0;
}

static void advance_tail(struct oag_regs *regs, u64 nr)
{
	u32 room = ((regs->head - regs->tail - 1) & (BUFFER_BYTES - 1)) / REPORT_BYTES;

	if (nr > room)
		regs->status |= STATUS_OVERFLOW;
	regs->tail = GPU_ADDRESS + ((regs->tail + nr * REPORT_BYTES) & (BUFFER_BYTES - 1));
}

/* Of the reports that are held back, only the first 64 bytes of the first land. */
static void write_report(struct oag *oag, bool early)
{
	struct oag_regs *regs = &oag->regs;

	if (!early || !regs->nr_early)
		memcpy(slot_at(oag, regs->tail), oag->report, early ? 64 : REPORT_BYTES);
	if (early)
		memcpy(regs->early[regs->nr_early++], oag->report, REPORT_BYTES);
	advance_tail(regs, 1);
}

static bool can_report(const struct oag_regs *regs)
{
	/* A 1 MiB buffer in the global GTT, which is all the memory that there is. */
	return regs->mode & MODE_ON && regs->buffer == (GPU_ADDRESS | 3 << 3 | 1);
}

static void write_timer_reports(struct sim_block *block, u64 time, u64 period, u64 nr)
{
	u64 ahead = block->sim->faults[SIM_TAIL_AHEAD];
	struct oag *oag = to_oag(block);
	unsigned int i, nr_moving = 0;
	u8 moving[NR_COUNTERS];

	for (i = 0; i < NR_COUNTERS; i++)
		if (oag->signals[i].rate || follows_clocks(oag, i))
			moving[nr_moving++] = i;

	begin_reports(block, REASON_TIMER, time);
	for (; nr; nr--, time += period) {
		oag->report[1] = cpu_to_le32(time);
		for (i = 0; i < nr_moving; i++)
			put_counter(block, moving[i], time);
		write_report(oag, nr <= ahead);
	}
}

/* Moves the GPU's time on, with a report at each multiple of the period. */
static void catch_up(struct sim_block *block)
{
	struct oag *oag = to_oag(block);
	unsigned int shift = min(((oag->regs.timer >> 2) & 0x3f) + 1, 63U);
	u64 first = (oag->now >> shift) + 1, nr, dropped, overwritten;

	oag->now = sim_signal_count(&oag->clock);
	nr = (oag->now >> shift) + 1 - first;
	if (!nr || !(oag->regs.timer & 2) || !can_report(&oag->regs))
		return;

	block->sim->reports += nr;
	dropped = min(nr, oag->drop);
	oag->drop -= dropped;
	if (dropped)
		oag->regs.status |= STATUS_LOST;

	/* Those that the rest would overwrite are not worth making. */
	nr -= dropped;
	overwritten = nr - min_t(u64, nr, NR_REPORTS);
	land(oag);
	advance_tail(&oag->regs, overwritten);
	write_timer_reports(block, (first + dropped + overwritten) << shift, BIT_ULL(shift),
			    nr - overwritten);
}

static void trigger_report(struct sim_block *block, u32 reason, u32 context)
{
	struct oag *oag = to_oag(block);

	if (!can_report(&oag->regs))
		return;

	block->sim->reports++;
	land(oag);
	begin_reports(block, reason, oag->now);
	oag->report[2] = cpu_to_le32(context);
	write_report(oag, block->sim->faults[SIM_TAIL_AHEAD]);
}

static u32 *plain_register(struct oag_regs *regs, unsigned int address)
{
	unsigned int i, at = 0;

	for (i = 0; i < ARRAY_SIZE(plain_ranges); at += plain_ranges[i++][1])
		if (address - plain_ranges[i][0] < plain_ranges[i][1] * 4U)
			return &regs->plain[at + (address - plain_ranges[i][0]) / 4];
	return NULL;
}

/* Returns the counter at an address, or -1. *@high says which of its words that is. */
static int counter_at(const struct sim_block *block, unsigned int address, bool *high)
{
	*high = address < 0xda80 && address & 4;
	if (address >= 0xd980 && address < 0xda80)
		return (address - 0xd980) / 8;
	if (address >= 0xda80 && address < 0xda90)
		return 32 + (address - 0xda80) / 4;
	if (address >= 0xda90 && address < 0xdad4)
		return address == 0xda90 ? CLOCKS : B0 + (address - 0xda94) / 4;
	if (variant_of(block)->xehp && (address == 0xdb20 || address == 0xdb28))
		return address == 0xdb20 ? 36 : 37;
	return -1;
}

/* Data that the tail is ahead of lands only once the driver has had a look. */
static u32 read_tail(struct oag *oag)
{
	struct oag_regs *regs = &oag->regs;

	if (regs->early_seen && ktime_get_ns() - regs->early_seen >= LAND_NS)
		land(oag);
	if (!regs->nr_early)
		return regs->tail;

	regs->early_seen = regs->early_seen ?: ktime_get_ns();
	/* It moves in steps of 64 bytes, so it need not be at the end of a report. */
	return regs->tail + 64;
}

static int oag_read(struct sim_block *block, unsigned int address, u32 *value)
{
	struct oag *oag = to_oag(block);
	struct oag_regs *regs = &oag->regs;
	u32 *plain = plain_register(regs, address);
	bool high;
	int i = counter_at(block, address, &high);

	catch_up(block);
	switch (address) {
	case 0xdaf4:
		*value = regs->control | regs->lingering;
		regs->lingering = false;
		return 0;
	case 0xceec:
		*value = regs->invalidating;
		regs->invalidating = false;
		return 0;
	case 0x2b28:
		*value = regs->timer;
		return 0;
	case 0xdafc:
		*value = regs->status;
		return 0;
	case 0xdb04:
		*value = read_tail(oag);
		return 0;
	case 0x8718:
		*value = regs->sqcnt1;
		return 0;
	}

	if (i >= 0) {
		*value = counter(block, i, oag->now) >> (high ? 32 : 0);
		if (!high)
			sim_signal_half_read(&oag->signals[i]);
	} else if (plain) {
		*value = *plain;
	}
	return i >= 0 || plain ? 0 : -EIO;
}

static u32 masked(u32 old, u32 value)
{
	u32 mask = value >> 16;

	return (old & ~mask) | (value & mask);
}

static void write_control(struct sim_block *block, u32 value)
{
	u64 wrap_in = block->sim->faults[SIM_WRAP_IN];
	struct oag_regs *regs = &to_oag(block)->regs;
	unsigned int i;

	if (value & 1 && !(regs->control & 1)) {
		/* With the buffer set up in another order, the overflow bit is wrong. */
		if (regs->steps != 4)
			regs->status |= STATUS_OVERFLOW;
		for (i = 0; wrap_in && i < NR_COUNTERS; i++)
			set_counter(block, i, -wrap_in);
	}
	regs->lingering = regs->control & 1 && !(value & 1);
	regs->control = value;
	regs->steps = 0;
}

static void hash_write(struct oag_regs *regs, u32 address, u32 value)
{
	if (address == 0xd04)
		regs->hash = 0;
	regs->hash = regs->hash * 0x100000001b3ULL + ((u64)address << 32 | value);
}

static int write_other(struct sim_block *block, unsigned int address, u32 value)
{
	const u32 edge = BIT(31) | BIT(21);
	struct oag *oag = to_oag(block);
	u32 *plain = plain_register(&oag->regs, address);
	bool high;
	int i = counter_at(block, address, &high);

	if (i >= 0 && !high) {
		set_counter(block, i, (counter(block, i, oag->now) & ~0xffffffffULL) | value);
		return 0;
	}
	if (!plain)
		return -EIO;

	if (address != 0xd934)
		hash_write(&oag->regs, address, value);
	else if (value == edge && *plain != edge)
		trigger_report(block, REASON_TRIGGER_2, U32_MAX);
	*plain = address == 0x20cc ? masked(*plain, value) : value;
	return 0;
}

static int oag_write(struct sim_block *block, unsigned int address, u32 value)
{
	struct oag *oag = to_oag(block);
	struct oag_regs *regs = &oag->regs;
	int err = 0;

	catch_up(block);
	switch (address) {
	case 0xdaf4:
		if (!sim_fault(block, SIM_FAIL_ARM))
			write_control(block, value);
		break;
	case 0x2b28:
		if (!sim_fault(block, SIM_FAIL_ARM))
			regs->timer = value;
		break;
	case 0xdaf8:
		regs->debug = masked(regs->debug, value);
		break;
	case 0xe4f0:
	case 0xe4f4:
		regs->chicken[address == 0xe4f4] = masked(regs->chicken[address == 0xe4f4], value);
		break;
	case 0xdafc:
		regs->status &= value;
		regs->steps = 1;
		break;
	case 0xdb00:
		regs->head = value;
		regs->steps = regs->steps == 1 ? 2 : 0;
		break;
	case 0xdb08:
		regs->buffer = value;
		regs->steps = regs->steps == 2 ? 3 : 0;
		break;
	case 0xdb04:
		regs->tail = value;
		regs->nr_early = 0;
		regs->steps = regs->steps == 3 ? 4 : 0;
		break;
	case 0xceec:
		regs->invalidating = value & 1;
		break;
	case 0x8718:
		regs->sqcnt1 = value;
		break;
	case 0xdb1c:
		if (variant_of(block)->xehp && !(regs->debug & BIT(14)))
			trigger_report(block, REASON_MMIO, value);
		break;
	default:
		err = write_other(block, address, value);
	}
	update_mode(block);
	return err;
}

static void oag_reset(struct sim_block *block)
{
	catch_up(block);
	memset(&to_oag(block)->regs, 0, sizeof(to_oag(block)->regs));
}

/* Returns the counter that an event's name, less its "oa_", stands for, or -1. */
static int counter_named(const struct sim_block *block, const char *name)
{
	unsigned int i, nr_a = variant_of(block)->xehp ? 38 : 36;

	if (!strcmp(name, "clocks"))
		return CLOCKS;
	for (i = 0; i < nr_a; i++)
		if (a_names[i] && !strcmp(name, a_names[i]))
			return i;

	if (!*name || kstrtouint(name + 1, 10, &i))
		return -1;
	if (*name == 'a' && i < nr_a)
		return A0 + i;
	if ((*name == 'b' || *name == 'c') && i < 8)
		return (*name == 'b' ? B0 : C0) + i;
	return -1;
}

static int oag_drive(struct sim_block *block, enum sim_drive how, u32 instance, const char *name,
		     u64 count)
{
	struct oag *oag = to_oag(block);
	int i;

	if (!str_has_prefix(name, "oa_"))
		return -ENOENT;
	if (instance)
		return -ERANGE;

	name += strlen("oa_");
	i = counter_named(block, name);
	catch_up(block);

	if (i >= 0)
		sim_signal_drive(&oag->signals[i], how, count, oag->now,
				 variant_of(block)->info.clock_hz);
	else if (!strcmp(name, "timestamp") && how != SIM_INJECT_MID_READ)
		sim_signal_drive(&oag->clock, how, count, ktime_get_ns(), NSEC_PER_SEC);
	else if (!strcmp(name, "drop") && how == SIM_INJECT)
		oag->drop += count;
	else
		return -EINVAL;
	return 0;
}

static u64 oag_clock(void *priv)
{
	struct sim_block *block = priv;
	unsigned long flags;
	u64 now;

	raw_spin_lock_irqsave(&block->sim->lock, flags);
	now = sim_signal_count(&to_oag(block)->clock);
	raw_spin_unlock_irqrestore(&block->sim->lock, flags);

	return now;
}

static void change_holds(struct sim_block *block, int change)
{
	raw_spin_lock_irq(&block->sim->lock);
	to_oag(block)->holds += change;
	update_mode(block);
	raw_spin_unlock_irq(&block->sim->lock);
}

static bool oag_hold(void *priv)
{
	change_holds(priv, 1);
	return true;
}

static void oag_unhold(void *priv)
{
	change_holds(priv, -1);
}

static int oag_add_unit(struct sim_block *block, struct gpu_pmu_device *dev)
{
	struct gpu_pmu_oa_info info = variant_of(block)->info;
	struct oag *oag = to_oag(block);

	sim_signal_drive(&oag->clock, SIM_RATE, info.clock_hz, ktime_get_ns(), NSEC_PER_SEC);
	info.map = block->map;
	info.buffer = oag->memory;
	info.gpu_address = GPU_ADDRESS;
	info.size = BUFFER_BYTES;
	info.clock = oag_clock;
	info.hold = oag_hold;
	info.unhold = oag_unhold;
	info.priv = block;
	return gpu_pmu_oa_add(dev, block->tile, &info);
}

#define OAG_MODEL(_name)				\
const struct sim_model sim_##_name = {			\
	.name		= #_name,			\
	.family		= SIM_OA,			\
	.variant	= &(_name),			\
	.state_size	= sizeof(struct oag),		\
	.add_unit	= oag_add_unit,			\
	.drive		= oag_drive,			\
	.read		= oag_read,			\
	.write		= oag_write,			\
	.reset		= oag_reset,			\
}

/* The shapes are those of a Tiger Lake GT2 and of the largest DG2. */
static const struct oag_variant tgl = {
	.info = {
		.chip = GPU_PMU_OA_TGL, .clock_hz = 19200000, .pci_id = 0x9a49, .pci_revision = 1,
		.min_freq_mhz = 100, .max_freq_mhz = 1300, .slice_mask = 0x1,
		.subslices_per_slice = 6, .subslice_mask = 0x3f, .eus_per_subslice = 16,
		.threads_per_eu = 7,
	},
};

OAG_MODEL(tgl);

static const struct oag_variant dg2 = {
	.xehp = true,
	.info = {
		.chip = GPU_PMU_OA_DG2, .clock_hz = 38400000, .pci_id = 0x56a0, .pci_revision = 8,
		.min_freq_mhz = 300, .max_freq_mhz = 2400, .slice_mask = 0xff,
		.subslices_per_slice = 4, .subslice_mask = 0xffffffff, .eus_per_subslice = 16,
		.threads_per_eu = 8,
	},
};

OAG_MODEL(dg2);
