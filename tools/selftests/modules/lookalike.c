// SPDX-License-Identifier: GPL-2.0-only
/*
 * Look-alikes of the perf PMUs of amdgpu, i915 and xe for the selftests, with
 * their names, formats and defects. There is no hardware: parameters set the counts.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

#define NR_SLOTS	4
#define NR_SIGNALS	8
#define NR_ENGINES	3

/*
 * Running totals, by link on the MI100, and in the order of mi50_df_events on the
 * MI50. A rise waits for the next read of an armed counter, so no test has a race.
 */
static unsigned long long traffic[NR_SIGNALS];
module_param_array(traffic, ullong, NULL, 0644);

/* Signal N also counts N + 1 times this each microsecond, armed or not. */
static unsigned int rate;
module_param(rate, uint, 0644);

/* A mask of the signals that fail to arm, once each. */
static unsigned int fail_arm;
module_param(fail_arm, uint, 0644);

/* So many of the next reads give zero. */
static unsigned int fail_reads;
module_param(fail_reads, uint, 0644);

/* As amdgpu's file. Lowering it stands for another user. */
static unsigned int df_cntr_avail = NR_SLOTS;
module_param(df_cntr_avail, uint, 0644);

/* By engine: i915's busy time; xe's active ticks for each 100 ticks. */
static unsigned long long busy[NR_ENGINES];
module_param_array(busy, ullong, NULL, 0644);

/* The active ticks that xe takes back from each engine, as when its estimate was too high. */
static unsigned long long taken_back;
module_param(taken_back, ullong, 0644);

static unsigned int open_events;
module_param(open_events, uint, 0444);

static DEFINE_RAW_SPINLOCK(lock);
static u64 delivered[NR_SIGNALS];

static struct slot {
	bool used;
	bool armed;
	int signal;
	u64 count;
	u64 read_us;
} slots[NR_SLOTS];

struct text_attr {
	struct device_attribute attr;
	const char *text;
};

static ssize_t text_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct text_attr, attr)->text);
}

#define TEXT(file, string) \
	(&((struct text_attr) { \
		{ .attr = { .name = file, .mode = 0444 }, .show = text_show }, string \
	}).attr.attr)

static struct attribute *amd_formats[] = {
	TEXT("type", "config:56-63"),
	TEXT("event", "config:0-7"),
	TEXT("instance", "config:8-15"),
	TEXT("umask", "config:16-23"),
	NULL
};

static struct attribute *mi100_events[] = {
	TEXT("xgmi_link0_data_outbound", "event=0x7,instance=0x4b,umask=0x2,type=0x2"),
	TEXT("xgmi_link1_data_outbound", "event=0x7,instance=0x4c,umask=0x2,type=0x2"),
	TEXT("xgmi_link2_data_outbound", "event=0x7,instance=0x4d,umask=0x2,type=0x2"),
	TEXT("xgmi_link3_data_outbound", "event=0x7,instance=0x4e,umask=0x2,type=0x2"),
	TEXT("xgmi_link4_data_outbound", "event=0x7,instance=0x4f,umask=0x2,type=0x2"),
	TEXT("xgmi_link5_data_outbound", "event=0x7,instance=0x50,umask=0x2,type=0x2"),
	NULL
};

static struct attribute *mi50_events[] = {
	TEXT("xgmi_link0_data_outbound", "event=0x7,instance=0x46,umask=0x2,type=0x2"),
	TEXT("xgmi_link1_data_outbound", "event=0x7,instance=0x47,umask=0x2,type=0x2"),
	NULL
};

static struct attribute *mi50_df_events[] = {
	TEXT("cake0_pcsout_txdata", "event=0x7,instance=0x46,umask=0x2"),
	TEXT("cake1_pcsout_txdata", "event=0x7,instance=0x47,umask=0x2"),
	TEXT("cake0_pcsout_txmeta", "event=0x7,instance=0x46,umask=0x4"),
	TEXT("cake1_pcsout_txmeta", "event=0x7,instance=0x47,umask=0x4"),
	TEXT("cake0_ftiinstat_reqalloc", "event=0xb,instance=0x46,umask=0x4"),
	TEXT("cake1_ftiinstat_reqalloc", "event=0xb,instance=0x47,umask=0x4"),
	TEXT("cake0_ftiinstat_rspalloc", "event=0xb,instance=0x46,umask=0x8"),
	TEXT("cake1_ftiinstat_rspalloc", "event=0xb,instance=0x47,umask=0x8"),
	NULL
};

static const u64 mi100_configs[] = {
	0x0200000000024b07, 0x0200000000024c07, 0x0200000000024d07,
	0x0200000000024e07, 0x0200000000024f07, 0x0200000000025007,
};

static const u64 mi50_configs[] = { 0x0200000000024607, 0x0200000000024707 };

static const u64 mi50_df_configs[] = {
	0x024607, 0x024707, 0x044607, 0x044707, 0x04460b, 0x04470b, 0x08460b, 0x08470b,
};

static struct attribute *i915_formats[] = { TEXT("i915_eventid", "config:0-20"), NULL };

static struct attribute *i915_events[] = {
	TEXT("rcs0-busy", "config=0x0"),
	TEXT("rcs0-busy.unit", "ns"),
	TEXT("rcs0-wait", "config=0x1"),
	TEXT("vcs1-busy", "config=0x2010"),
	TEXT("ccs0-busy", "config=0x4000"),
	NULL
};

static const u64 i915_configs[] = { 0x0, 0x2010, 0x4000 };

static struct attribute *xe_formats[] = {
	TEXT("event", "config:0-11"),
	TEXT("engine_instance", "config:12-19"),
	TEXT("engine_class", "config:20-27"),
	TEXT("function", "config:44-59"),
	TEXT("gt", "config:60-63"),
	NULL
};

static struct attribute *xe_events[] = {
	TEXT("engine-active-ticks", "event=0x02"),
	TEXT("engine-total-ticks", "event=0x03"),
	NULL
};

/* Active and total of rcs0, of vcs1 on the second GT, and of ccs0. */
static const u64 xe_configs[] = {
	0x2, 0x3, 0x1000000000201002, 0x1000000000201003, 0x400002, 0x400003,
};

static struct attribute *cpumask_attrs[] = { TEXT("cpumask", "0"), NULL };
static const struct attribute_group cpumask_group = { .attrs = cpumask_attrs };

/* @total is for Intel: it gives the count of the event at an index of @configs. */
struct lookalike {
	const char *name;
	struct attribute **formats;
	struct attribute **events;
	const u64 *configs;
	int nr_configs;
	u64 (*total)(int index);
	struct attribute_group format_group;
	struct attribute_group event_group;
	const struct attribute_group *groups[4];
	struct pmu pmu;
};

static struct lookalike *lookalike_of(struct perf_event *event)
{
	return container_of(event->pmu, struct lookalike, pmu);
}

static u64 now_us(void)
{
	return ktime_to_us(ktime_get());
}

static void count_events(int change)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	open_events += change;
	raw_spin_unlock_irqrestore(&lock, flags);
}

static void destroy_event(struct perf_event *event)
{
	count_events(-1);
}

static int init_event(struct perf_event *event)
{
	const struct lookalike *like = lookalike_of(event);
	int i = 0;

	while (i < like->nr_configs && like->configs[i] != event->attr.config)
		i++;
	if (event->attr.type != event->pmu->type || i == like->nr_configs)
		return -ENOENT;
	if (like->total && event->cpu)
		return -EINVAL;

	event->hw.config = i;
	event->destroy = destroy_event;
	count_events(1);
	return 0;
}

/* As in all three drivers: a total that falls makes the count fall. */
static void advance(struct perf_event *event, u64 total)
{
	local64_add(total - local64_xchg(&event->hw.prev_count, total), &event->count);
}

static void amd_read(struct perf_event *event)
{
	struct slot *slot = &slots[event->hw.idx];
	u64 now = now_us(), total;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	if (slot->armed) {
		total = READ_ONCE(traffic[slot->signal]);
		slot->count += total - delivered[slot->signal];
		slot->count += (now - slot->read_us) * rate * (slot->signal + 1);
		delivered[slot->signal] = total;
		slot->read_us = now;
	}

	total = slot->count < BIT_ULL(48) - 1 && !fail_reads ? slot->count : 0;
	if (fail_reads)
		fail_reads--;
	raw_spin_unlock_irqrestore(&lock, flags);
	advance(event, total);
}

/* The counter starts from zero, but prev_count is left as it was. */
static int amd_add(struct perf_event *event, int mode)
{
	int i = 0, err = -ENOSPC;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	while (i < NR_SLOTS && slots[i].used)
		i++;
	if (i < NR_SLOTS && df_cntr_avail) {
		slots[i] = (struct slot) {
			.used = true,
			.armed = !(fail_arm & BIT(event->hw.config)),
			.signal = event->hw.config,
			.read_us = now_us(),
		};
		fail_arm &= ~BIT(event->hw.config);
		df_cntr_avail--;
		event->hw.idx = i;
		err = 0;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
	return err;
}

/* A slot that failed to arm leaks. */
static void amd_del(struct perf_event *event, int mode)
{
	struct slot *slot = &slots[event->hw.idx];
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	if (slot->armed) {
		slot->used = false;
		df_cntr_avail++;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

static u64 i915_total(int index)
{
	return READ_ONCE(busy[index]);
}

/* Set the shares before opening an event. */
static u64 xe_total(int index)
{
	if (index % 2)
		return now_us() * 100;
	return now_us() * READ_ONCE(busy[index / 2]) - READ_ONCE(taken_back);
}

static void intel_read(struct perf_event *event)
{
	advance(event, lookalike_of(event)->total(event->hw.config));
}

static int intel_add(struct perf_event *event, int mode)
{
	local64_set(&event->hw.prev_count, lookalike_of(event)->total(event->hw.config));
	return 0;
}

static void intel_del(struct perf_event *event, int mode)
{
	intel_read(event);
}

static void start_or_stop(struct perf_event *event, int mode)
{
}

#define EVENTS(chip) \
	.events = chip##_events, .configs = chip##_configs, .nr_configs = ARRAY_SIZE(chip##_configs)

/* The AMD ones share their slots, so a test uses one card at a time. */
static struct lookalike lookalikes[] = {
	{ "amdgpu_10", amd_formats, EVENTS(mi100) },
	{ "amdgpu_1", amd_formats, EVENTS(mi50) },
	{ "amdgpu_df_1", amd_formats + 1, EVENTS(mi50_df) },
	{ "i915", i915_formats, EVENTS(i915), .total = i915_total },
	{ "i915_0000_f0_00.0", i915_formats, EVENTS(i915), .total = i915_total },
	{ "xe_0000_f0_00.0", xe_formats, EVENTS(xe), .total = xe_total },
};

static int register_lookalike(struct lookalike *like)
{
	like->format_group = (struct attribute_group) { .name = "format", .attrs = like->formats };
	like->event_group = (struct attribute_group) { .name = "events", .attrs = like->events };
	like->groups[0] = &like->format_group;
	like->groups[1] = &like->event_group;
	like->groups[2] = like->total ? &cpumask_group : NULL;

	like->pmu.module = THIS_MODULE;
	like->pmu.task_ctx_nr = perf_invalid_context;
	like->pmu.attr_groups = like->groups;
	like->pmu.event_init = init_event;
	like->pmu.add = like->total ? intel_add : amd_add;
	like->pmu.del = like->total ? intel_del : amd_del;
	like->pmu.read = like->total ? intel_read : amd_read;
	like->pmu.start = start_or_stop;
	like->pmu.stop = start_or_stop;
	return perf_pmu_register(&like->pmu, like->name, -1);
}

static void unregister_first(int nr)
{
	while (nr--)
		perf_pmu_unregister(&lookalikes[nr].pmu);
}

static int __init lookalike_init(void)
{
	int i, err;

	for (i = 0; i < ARRAY_SIZE(lookalikes); i++) {
		err = register_lookalike(&lookalikes[i]);
		if (err) {
			unregister_first(i);
			return err;
		}
	}
	return 0;
}
module_init(lookalike_init);

static void __exit lookalike_exit(void)
{
	unregister_first(ARRAY_SIZE(lookalikes));
}
module_exit(lookalike_exit);

MODULE_DESCRIPTION("Look-alikes of GPU drivers' perf PMUs, for the gpu_pmu selftests");
MODULE_LICENSE("GPL");
