/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The counting layer, the lowest of the core's three. It keeps a 64-bit total for each
 * counter, and the time that each has missed. It knows nothing of perf or sysfs.
 *
 * Documentation/architecture.rst has a glossary, the states of a counter and the lock
 * order. The count lock guards each field below that changes and names no other lock.
 */
#ifndef _GPU_PMU_COUNT_H
#define _GPU_PMU_COUNT_H

#include <linux/bitfield.h>
#include <linux/device.h>
#include <linux/gpu_pmu.h>
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "compat/cleanup.h"
#include "core/log.h"

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

/* Where the counts of a signal come from. */
enum gpu_pmu_kind {
	GPU_PMU_KIND_READ,	/* registers, which the core reads through the unit's ops */
	GPU_PMU_KIND_PUSHED,	/* the provider's updates */
	GPU_PMU_KIND_GAP,	/* the GPU's gap clock, for gpu/unavailable/ */
	GPU_PMU_KIND_STREAM,	/* the reports of the unit's stream */
	GPU_PMU_KIND_LOST,	/* the reports that the stream has lost */
};

/* A loaded metric set. @refs counts the counters that use it (gpu_pmu_mutex). */
struct gpu_pmu_set {
	u32 id;
	unsigned int refs;
	char uuid[GPU_PMU_UUID_SIZE];
	char name[GPU_PMU_ID_SIZE];
	char chip[GPU_PMU_CHIP_SIZE];
	unsigned int nr_writes;
	struct gpu_pmu_write *writes;
};

/**
 * struct gpu_pmu_pool - hardware counters that events share
 * @fit_check: serial of the last check whether a group fits (gpu_pmu_mutex)
 * @demand: slots that the group needs here (gpu_pmu_mutex)
 * @nr_taken: entries of @slots that are in use
 * @slots: the counter that holds each hardware counter, or NULL
 */
struct gpu_pmu_pool {
	u64 fit_check;
	unsigned int demand;
	unsigned int nr_taken;
	struct gpu_pmu_counter *slots[];
};

/**
 * struct gpu_pmu_power - what events need of a unit, and what the unit offers now
 * @nr_claims: claimed counters that use the unit's hardware
 * @nr_set_claims: how many of those counters have a metric set
 * @set: their set
 * @streaming: the unit's stream is claimed
 * @ready: counters without a set may be started
 * @ready_set: counters with this set may be started too
 * @stale: the hardware has lost its programming
 * @error: why the last enable op failed, or zero
 * @enabled: the hardware is on (the GPU's enable_mutex)
 * @loaded: the set that is in the hardware (the GPU's enable_mutex)
 */
struct gpu_pmu_power {
	unsigned int nr_claims;
	unsigned int nr_set_claims;
	const struct gpu_pmu_set *set;
	bool streaming;
	bool ready;
	const struct gpu_pmu_set *ready_set;
	bool stale;
	int error;
	bool enabled;
	const struct gpu_pmu_set *loaded;
};

/**
 * struct gpu_pmu_unit - one block of counting hardware on one tile
 * @entry: in &gpu_pmu_device.units
 * @id: unit number
 * @tile: tile number or %GPU_PMU_TILE_COMMON
 * @instances: mask of its links or cores
 * @ops: NULL for a pushed unit; must not be used once the device is gone
 * @priv: passed to @ops
 * @chip: see &gpu_pmu_unit_info.chip
 * @poll_ms: how often its running counters must be read
 * @stream: its stream; the ops are NULL if there is none
 * @lost: the signal that counts the stream's lost reports, or NULL
 * @properties: shown in sysfs
 * @nr_properties: length of @properties
 * @needs_enable: it has an enable op
 * @takes_sets: it has a check_set op
 * @power: claims on it, and whether it is on
 * @start_failing: the last start of a counter failed, and was logged
 * @nr_slots: size of a pool, or zero
 * @pool_per_instance: each link or core has its own pool
 * @pools: see gpu_pmu_pool()
 */
struct gpu_pmu_unit {
	struct list_head entry;
	u8 id;
	u8 tile;
	u64 instances;
	const struct gpu_pmu_unit_ops *ops;
	void *priv;
	char chip[GPU_PMU_CHIP_SIZE];
	unsigned int poll_ms;
	struct gpu_pmu_stream_info stream;
	struct gpu_pmu_signal *lost;
	struct gpu_pmu_property *properties;
	unsigned int nr_properties;
	bool needs_enable;
	bool takes_sets;
	struct gpu_pmu_power power;
	bool start_failing;
	unsigned int nr_slots;
	bool pool_per_instance;
	void *pools;
};

/**
 * struct gpu_pmu_signal - one event that a device offers on one tile
 * @entry: in &gpu_pmu_device.signals
 * @event: its catalog entry; NULL in the signal that stands for all raw ids of @unit
 * @unit: where it is counted; NULL for %GPU_PMU_KIND_GAP
 * @kind: how it is counted
 * @config: its unit and event number, or its unit and %GPU_PMU_CONFIG_RAW
 * @code: the hardware's id for it
 * @tile: tile number or %GPU_PMU_TILE_COMMON
 * @sampled: its counts are estimates
 * @pooled: counting it takes a slot of a pool
 * @instances: mask of the links or cores that have it, or zero
 * @refresh_ms: how old the source's own data may be
 * @wanted: instances that events have claimed. This and the rest are for pushed signals.
 * @listed: instances that were in the provider's last update
 * @period_us: how often its events are read or sampled, or zero
 * @period_expires: in jiffies; when @period_us lapses if nobody reads that often again
 * @counters: the counter of each wanted instance
 */
struct gpu_pmu_signal {
	struct list_head entry;
	const struct gpu_pmu_entry *event;
	struct gpu_pmu_unit *unit;
	enum gpu_pmu_kind kind;
	u32 config;
	u16 code;
	u8 tile;
	bool sampled;
	bool pooled;
	u64 instances;
	u32 refresh_ms;
	u64 wanted;
	u64 listed;
	u32 period_us;
	unsigned long period_expires;
	struct gpu_pmu_counter *counters[];
};

/**
 * struct gpu_pmu_device - one registration by a provider
 * @dev: /sys/class/gpu_pmu/devN; its release frees the whole description
 * @gpu: the GPU that it stands for; NULL until it is registered
 * @name: see &struct gpu_pmu_device_info, as for the fields down to @priv
 * @bus_id: bus address
 * @uuid: serial number
 * @source: origin of the numbers
 * @parent: target of the "device" link
 * @flags: device flags
 * @nr_tiles: number of tiles
 * @interval_ms: time between updates
 * @refresh_ms: age of the source's data
 * @wants_periods: the provider is told how often its events are read
 * @notify: the provider's callback
 * @priv: passed to @notify
 * @units: list of &struct gpu_pmu_unit
 * @signals: list of &struct gpu_pmu_signal
 * @nr_events: named signals that the provider added
 * @channels: the pushed signals, in the order added
 * @nr_channels: length of @channels
 * @sysfs: the files that are made at run time
 * @state: as the provider last said
 *
 * The device layer builds this description, which is constant after registration. It
 * outlives the provider, so that events keep their pools while the device is away.
 */
struct gpu_pmu_device {
	struct device dev;
	struct gpu_pmu_gpu *gpu;
	char name[GPU_PMU_ID_SIZE];
	char bus_id[GPU_PMU_ID_SIZE];
	char uuid[GPU_PMU_ID_SIZE];
	char source[GPU_PMU_SOURCE_SIZE];
	struct device *parent;
	u32 flags;
	u32 nr_tiles;
	u32 interval_ms;
	u32 refresh_ms;
	bool wants_periods;
	void (*notify)(void *priv);
	void *priv;
	struct list_head units;
	struct list_head signals;
	unsigned int nr_events;
	struct gpu_pmu_signal **channels;
	unsigned int nr_channels;
	struct gpu_pmu_sysfs *sysfs;
	enum gpu_pmu_state state;
};

/* Why counts are being missed. Each cause has a line for the kernel log. */
enum gpu_pmu_cause {
	/* These stop every counter of a GPU, */
	GPU_PMU_CAUSE_REMOVED,
	GPU_PMU_CAUSE_RESET,
	/* these its pushed counters, */
	GPU_PMU_CAUSE_STALLED,
	GPU_PMU_CAUSE_FAILED,
	GPU_PMU_CAUSE_SLEEP,
	/* and these single counters. */
	GPU_PMU_CAUSE_BROKEN,
	GPU_PMU_CAUSE_START_FAILED,
	GPU_PMU_CAUSE_ENABLE_FAILED,
};

/**
 * struct gpu_pmu_gap - a clock that runs while counts are being missed
 * @total: ns of the gaps that are over
 * @start: when the present gap began
 * @end: when the last gap ended
 * @nr_reasons: why there is a gap now; zero if there is none
 */
struct gpu_pmu_gap {
	u64 total;
	u64 start;
	u64 end;
	unsigned int nr_reasons;
};

/**
 * struct gpu_pmu_push - the requests to a pushing provider, and its updates
 * @serial: of the latest request
 * @answered: the highest serial that an update has named
 * @oldest: updates that name an earlier request are ignored
 * @asked_at: when the oldest unanswered request was made
 * @read_at: when the provider read the GPU for its last good update
 * @due: when the next update should come; U64_MAX if none is expected
 */
struct gpu_pmu_push {
	u64 serial;
	u64 answered;
	u64 oldest;
	u64 asked_at;
	u64 read_at;
	u64 due;
};

/**
 * struct gpu_pmu_gpu - the GPU behind one device number, also while its device is away
 * @index: the N of devN
 * @dev: its latest device, or NULL if the number is unused (written under both locks)
 * @present: @dev is registered (written under both locks)
 * @counters: tree of &struct gpu_pmu_counter (written under both locks)
 * @active: the counters that are counting
 * @nr_claims: counters that are claimed
 * @gap: the clock behind gpu/unavailable/
 * @causes: mask of the &enum gpu_pmu_cause that hold for the whole GPU now
 * @push: requests and updates
 * @poll_ms: how often @active must be polled
 * @polled_at: when its registers were last polled
 * @latched: serial of the latch in which its gaps were last brought up to date
 * @latched_at: when that was
 * @enable_mutex: serialises turning its units on and off
 * @enable_work: turns them on and off for callers that must not wait
 * @retry_at: when a unit that failed to turn on is next tried
 * @jobs: mask of the pending &enum gpu_pmu_job (atomic)
 * @logged: causes that were queued for the log since it last said "available again"
 * @unwritten: causes that are still in that queue
 * @log_limit: keeps a device that flaps from filling the log (gpu_pmu_mutex)
 */
struct gpu_pmu_gpu {
	unsigned int index;
	struct gpu_pmu_device *dev;
	bool present;
	struct rb_root counters;
	struct list_head active;
	unsigned int nr_claims;
	struct gpu_pmu_gap gap;
	unsigned long causes;
	struct gpu_pmu_push push;
	unsigned int poll_ms;
	u64 polled_at;
	u64 latched;
	u64 latched_at;
	struct mutex enable_mutex; /* see above */
	struct work_struct enable_work;
	u64 retry_at;
	unsigned long jobs;
	unsigned long logged;
	unsigned long unwritten;
	struct ratelimit_state log_limit;
};

/* A counter's key says what it counts, in a way that outlasts the device. */
#define GPU_PMU_KEY_INSTANCE	GENMASK_ULL(7, 0)
#define GPU_PMU_KEY_TILE	GENMASK_ULL(15, 8)
#define GPU_PMU_KEY_CONFIG	GENMASK_ULL(47, 16)
#define GPU_PMU_KEY_SET		GENMASK_ULL(63, 48)

/**
 * struct gpu_pmu_counter - the total of one signal on one link or core, shared by events
 * @total: never falls
 * @polled: @total moves only when the core reads the registers
 * @latched: serial of the latch in which it was last read
 * @rb: in &gpu_pmu_gpu.counters
 * @key: see gpu_pmu_key()
 * @gpu: its GPU
 * @set: its metric set, or NULL
 * @stream: for a stream, the state that the claiming event owns
 * @signal: NULL if the device returned without the signal (written under both locks)
 * @next: its signal on a device that is about to return (gpu_pmu_mutex)
 * @refs: events that select it (gpu_pmu_mutex)
 * @fit_check: serial of the last check whether a group fits (gpu_pmu_mutex)
 * @is_register: it is among gpu_pmu_nr_registers
 * @nr_claims: events that have claimed it
 * @users: events that are running on it
 * @active: in &gpu_pmu_gpu.active, from the first user until the sweep after the last
 * @idle: in the list of the active counters that have no user
 * @hw: the part that the unit's ops see
 * @started: the unit has programmed it
 * @primed: a pushed counter has had its baseline
 * @broken: it is active, and cannot count for a reason of its own
 * @good_at: when it was last known to be right
 * @watchers: &struct gpu_pmu_member of the running events that count its gaps
 * @waiters: &struct gpu_pmu_member of the running events that await a baseline
 */
struct gpu_pmu_counter {
	u64 total;
	bool polled;
	u64 latched;
	struct rb_node rb;
	u64 key;
	struct gpu_pmu_gpu *gpu;
	struct gpu_pmu_set *set;
	struct gpu_pmu_stream *stream;
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_signal *next;
	unsigned int refs;
	u64 fit_check;
	bool is_register;
	unsigned int nr_claims;
	unsigned int users;
	struct list_head active;
	struct list_head idle;
	struct gpu_pmu_hw_counter hw;
	bool started;
	bool primed;
	bool broken;
	u64 good_at;
	struct list_head watchers;
	struct list_head waiters;
};

/**
 * struct gpu_pmu_member - links one counter back to one selection
 * @selection: the selection
 * @waiting: in &gpu_pmu_counter.waiters, or empty
 * @serial: the request whose answer will be the baseline
 * @total: the counter's total, up to which the selection has skipped it
 * @watching: in &gpu_pmu_counter.watchers, or empty
 * @gap: the selection's gap clock for the counter's GPU
 * @missing: the counter is among the reasons of @gap
 */
struct gpu_pmu_member {
	struct gpu_pmu_selection *selection;
	struct list_head waiting;
	u64 serial;
	u64 total;
	struct list_head watching;
	struct gpu_pmu_gap *gap;
	bool missing;
};

/**
 * struct gpu_pmu_reader - where the reports of a stream go
 * @write: writes the stream's batch header and @span. It calls gpu_pmu_stream_verify()
 *	once it has copied the reports, and returns false if there was no room for them.
 * @clock: the reader's time, in ns
 * @report_ns: the time between reports that is asked for
 * @wakeup: how many reports may be held back for one wakeup
 * @cost: of one @write, beside its reports; see gpu_pmu_afford()
 */
struct gpu_pmu_reader {
	bool (*write)(struct gpu_pmu_reader *reader, struct gpu_pmu_counter *counter,
		      const struct gpu_pmu_span *span);
	u64 (*clock)(struct gpu_pmu_reader *reader);
	u64 report_ns;
	u64 wakeup;
	unsigned int cost;
};

/**
 * struct gpu_pmu_stream - one tile of a stream event
 * @reader: takes the reports
 * @draining: a delivery ran out of time, and continues at the next drain
 * @batch: the header of the next batch, in which flags and losses gather
 */
struct gpu_pmu_stream {
	struct gpu_pmu_reader *reader;
	bool draining;
	struct gpu_pmu_batch batch;
};

/**
 * struct gpu_pmu_selection - the counters of one event
 * @counters: the counters, in the order of their GPUs
 * @nr_counters: length of @counters, @members and @streams
 * @sum: their sum at the last gpu_pmu_selection_rise()
 * @counts_gaps: the event counts missed time, from @gaps or else from each GPU's clock
 * @pushed: its count depends on a provider's updates
 * @claimed: the event has claimed the counters
 * @rotated: the event last stopped only to give others their turn
 * @gpus: mask of their GPUs
 * @members: the link from each counter back to this selection
 * @gaps: with the "gap" term, a clock for each of @gpus; else NULL
 * @streams: for a stream event, the state of each tile; else NULL
 * @turn: which of @streams was drained last
 * @started_at: when the event last started
 * @looked_at: when it was last read or sampled
 * @looked_jiffies: the same in jiffies, which are cheaper to compare
 */
struct gpu_pmu_selection {
	struct gpu_pmu_counter **counters;
	unsigned int nr_counters;
	u64 sum;
	bool counts_gaps;
	bool pushed;
	bool claimed;
	bool rotated;
	u64 gpus;
	struct gpu_pmu_member *members;
	struct gpu_pmu_gap *gaps;
	struct gpu_pmu_stream *streams;
	unsigned int turn;
	u64 started_at;
	u64 looked_at;
	unsigned long looked_jiffies;
};

/*
 * Guards which device each GPU has, the counter trees and the open events. perf holds its
 * ctx->mutex when a sibling's open takes this mutex, so nothing waits while holding it.
 */
extern struct mutex gpu_pmu_mutex;
extern struct gpu_pmu_gpu gpu_pmu_gpus[GPU_PMU_MAX_DEVICES];

#define GPU_PMU_ALL_GPUS U64_MAX

#define for_each_gpu(gpu, mask)								\
	for (u64 __left = (mask); __left && ((gpu) = &gpu_pmu_gpus[__ffs64(__left)]);	\
	     __left &= __left - 1)

/*
 * The count lock guards register access, totals and all that perf's atomic callbacks touch.
 * One lock serves all GPUs, since perf already runs this PMU's callbacks one at a time.
 */
extern raw_spinlock_t gpu_pmu_count_lock;

/* Set around the count lock, since a BPF program may read an event from beneath it. */
DECLARE_PER_CPU(bool, gpu_pmu_locking);

static inline unsigned long gpu_pmu_lock(void)
{
	unsigned long flags;

	local_irq_save(flags);
	__this_cpu_write(gpu_pmu_locking, true);
	raw_spin_lock(&gpu_pmu_count_lock);
	__release(&gpu_pmu_count_lock); /* sparse cannot see where a guard ends */
	return flags;
}

static inline void gpu_pmu_unlock(unsigned long flags)
{
	__acquire(&gpu_pmu_count_lock);
	raw_spin_unlock(&gpu_pmu_count_lock);
	__this_cpu_write(gpu_pmu_locking, false);
	local_irq_restore(flags);
}

DEFINE_LOCK_GUARD_0(count_lock, _T->flags = gpu_pmu_lock(), gpu_pmu_unlock(_T->flags),
		    unsigned long flags)

/*
 * Work that can be put off or cut short is paid for from a budget, so that interrupts are
 * never off for long. Budgets and costs are in thousands of instructions.
 */
#define GPU_PMU_SMALL_BUDGET	512
#define GPU_PMU_LARGE_BUDGET	4096

extern u64 gpu_pmu_latch_serial;
DECLARE_PER_CPU(unsigned int, gpu_pmu_budget);

/* Begins a latch: until the next latch, no counter is read a second time. */
static inline void gpu_pmu_latch_begin(unsigned int budget)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	gpu_pmu_latch_serial++;
	__this_cpu_write(gpu_pmu_budget, budget);
}

/* Takes @cost from the latch's budget, or returns false if too little is left. */
static inline bool gpu_pmu_afford(unsigned int cost)
{
	if (cost > __this_cpu_read(gpu_pmu_budget))
		return false;

	__this_cpu_sub(gpu_pmu_budget, cost);
	return true;
}

static inline u64 gpu_pmu_key(u32 config, u8 tile, u8 instance)
{
	return FIELD_PREP(GPU_PMU_KEY_CONFIG, config) | FIELD_PREP(GPU_PMU_KEY_TILE, tile) |
	       FIELD_PREP(GPU_PMU_KEY_INSTANCE, instance);
}

/* Whether counting the signal takes its unit's hardware. */
static inline bool gpu_pmu_signal_on_hw(const struct gpu_pmu_signal *signal)
{
	return signal && (signal->kind == GPU_PMU_KIND_READ || signal->kind == GPU_PMU_KIND_STREAM);
}

static inline bool gpu_pmu_signal_pushed(const struct gpu_pmu_signal *signal)
{
	return signal && signal->kind == GPU_PMU_KIND_PUSHED;
}

static inline bool gpu_pmu_signal_needs_slot(const struct gpu_pmu_signal *signal)
{
	return signal && signal->pooled;
}

/* A signal without links or cores is counted as instance 0. */
static inline u64 gpu_pmu_signal_instances(const struct gpu_pmu_signal *signal)
{
	return signal->instances ?: 1;
}

/* Whether the core may touch the GPU's registers. */
static inline bool gpu_pmu_reachable(const struct gpu_pmu_gpu *gpu)
{
	return gpu->present && gpu->dev->state == GPU_PMU_RUNNING;
}

/* Whether the GPU is present, and its provider pushes updates. */
static inline bool gpu_pmu_pushes(const struct gpu_pmu_gpu *gpu)
{
	return gpu->present && gpu->dev->nr_channels;
}

/* Whether the counter's unit is on, and has the counter's metric set. */
static inline bool gpu_pmu_counter_ready(const struct gpu_pmu_counter *counter)
{
	const struct gpu_pmu_power *power;

	if (!gpu_pmu_signal_on_hw(counter->signal) || !counter->signal->unit->needs_enable)
		return true;

	power = &counter->signal->unit->power;
	return power->ready && (!counter->set || power->ready_set == counter->set);
}

/* Whether the provider's last update had this pushed counter in it. */
static inline bool gpu_pmu_counter_listed(const struct gpu_pmu_counter *counter)
{
	return counter->signal->listed & BIT_ULL(counter->hw.instance);
}

/* Each file calls only the files that come before it here. */

/* table.c */
extern unsigned int gpu_pmu_nr_counters, gpu_pmu_nr_registers;
struct gpu_pmu_signal *gpu_pmu_device_signal(struct gpu_pmu_device *dev, u32 config, u8 tile);
struct gpu_pmu_counter *gpu_pmu_counter_find(struct gpu_pmu_gpu *gpu, u64 key);
struct gpu_pmu_counter *gpu_pmu_counter_get(struct gpu_pmu_gpu *gpu, struct gpu_pmu_signal *signal,
					    u64 key, struct gpu_pmu_set *set);
void gpu_pmu_counter_put(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_bind(struct gpu_pmu_counter *counter, struct gpu_pmu_signal *signal);

/* pool.c */
int gpu_pmu_pools_alloc(struct gpu_pmu_unit *unit, const struct gpu_pmu_unit_info *info);
struct gpu_pmu_pool *gpu_pmu_pool(const struct gpu_pmu_counter *counter);
int gpu_pmu_pool_pick(const struct gpu_pmu_counter *counter);
void gpu_pmu_pool_take(struct gpu_pmu_counter *counter, unsigned int slot);
void gpu_pmu_pool_leave(struct gpu_pmu_counter *counter);
unsigned int gpu_pmu_pools_room(const struct gpu_pmu_unit *unit);

/* deferred.c */
enum gpu_pmu_job {
	GPU_PMU_JOB_NOTIFY,	/* tell the provider that there is a new request */
	GPU_PMU_JOB_ENABLE,	/* run gpu_pmu_units_sync() */
	GPU_PMU_JOB_LOG,	/* bring the kernel log up to date */
};

void gpu_pmu_defer(struct gpu_pmu_gpu *gpu, enum gpu_pmu_job job);
void gpu_pmu_log(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause);
void gpu_pmu_log_review(struct gpu_pmu_gpu *gpu);
void gpu_pmu_log_reset(struct gpu_pmu_gpu *gpu);
void gpu_pmu_deferred_exit(void);

/* unavailable.c */
u64 gpu_pmu_gap_read(const struct gpu_pmu_gap *gap, u64 now);
void gpu_pmu_gap_begin(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause, u64 since);
void gpu_pmu_gap_end(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause);
void gpu_pmu_gap_mark(struct gpu_pmu_counter *counter, bool broken);
void gpu_pmu_gap_fault(struct gpu_pmu_counter *counter);
void gpu_pmu_gap_wait(struct gpu_pmu_counter *counter, struct gpu_pmu_member *member, bool waits);
void gpu_pmu_gap_watch(struct gpu_pmu_counter *counter, struct gpu_pmu_member *member, u64 now);
void gpu_pmu_gap_unwatch(struct gpu_pmu_member *member, u64 now);

/* stream.c */
void gpu_pmu_unit_stale(struct gpu_pmu_counter *counter);
int gpu_pmu_stream_start(struct gpu_pmu_counter *counter);
void gpu_pmu_stream_abort(struct gpu_pmu_counter *counter);
bool gpu_pmu_stream_verify(struct gpu_pmu_counter *counter);
bool gpu_pmu_streams_drain(struct gpu_pmu_selection *sel, u64 deadline);
void gpu_pmu_streams_flush(struct gpu_pmu_selection *sel);
int gpu_pmu_streams_mark(struct gpu_pmu_gpu *gpu, u32 tiles, u32 value);

/* counter.c */
extern bool gpu_pmu_backlog;
int gpu_pmu_counter_acquire(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_release(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_retire(struct gpu_pmu_counter *counter);
void gpu_pmu_counters_sweep(bool pass_is_over);
void gpu_pmu_counter_connect(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_disconnect(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_take_back_slot(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_latch(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_poll(struct gpu_pmu_counter *counter, u64 now);

/* request.c */
void gpu_pmu_request(struct gpu_pmu_gpu *gpu);
void gpu_pmu_request_wake(void);
int gpu_pmu_flush(u64 gpus, unsigned int limit_ms, bool killable);
void gpu_pmu_selection_look(struct gpu_pmu_selection *sel);
void gpu_pmu_periods_expire(struct gpu_pmu_gpu *gpu);

/* push.c */
void gpu_pmu_push_check_stall(struct gpu_pmu_gpu *gpu, u64 now);
bool gpu_pmu_push_stale(const struct gpu_pmu_gpu *gpu, u64 now);
void gpu_pmu_push_restart(struct gpu_pmu_gpu *gpu);
void gpu_pmu_push_suspend(struct gpu_pmu_gpu *gpu);
void gpu_pmu_push_resume(struct gpu_pmu_gpu *gpu);

/* poll.c */
extern u64 gpu_pmu_rest_until;
void gpu_pmu_poll_registers(struct gpu_pmu_gpu *gpu, u64 now);
void gpu_pmu_poll(struct gpu_pmu_gpu *gpu);
void gpu_pmu_poll_schedule(void);
void gpu_pmu_poll_init(void);
void gpu_pmu_poll_exit(void);

/* unit_enable.c */
void gpu_pmu_units_sync(struct gpu_pmu_gpu *gpu);
int gpu_pmu_units_await(const struct gpu_pmu_selection *sel);

/* claim.c */
struct gpu_pmu_counter *gpu_pmu_selection_conflict(const struct gpu_pmu_selection *sel);
void gpu_pmu_selection_claim(struct gpu_pmu_selection *sel, bool will_await);
void gpu_pmu_selection_unclaim(struct gpu_pmu_selection *sel);
void gpu_pmu_counter_rebind(struct gpu_pmu_counter *counter);

/* selection.c */
int gpu_pmu_selection_alloc(struct gpu_pmu_selection *sel, unsigned int nr, u64 gap_gpus,
			    struct gpu_pmu_reader *reader);
void gpu_pmu_selection_add(struct gpu_pmu_selection *sel, struct gpu_pmu_counter *counter);
void gpu_pmu_selection_free(struct gpu_pmu_selection *sel);
void gpu_pmu_selection_start(struct gpu_pmu_selection *sel);
void gpu_pmu_selection_stop(struct gpu_pmu_selection *sel, bool rotated);
u64 gpu_pmu_selection_gaps(struct gpu_pmu_selection *sel);

/* presence.c */
void gpu_pmu_attach(struct gpu_pmu_device *dev);
void gpu_pmu_detach(struct gpu_pmu_device *dev);
void gpu_pmu_set_sleeping(bool sleeping);
void gpu_pmu_count_init(void);
void gpu_pmu_count_exit(void);

#define GPU_PMU_LONG_WORK_NS	(2 * NSEC_PER_MSEC)
#define GPU_PMU_REST_NS		(15 * NSEC_PER_MSEC)

/*
 * The poll timer, the sampling timer and perf's rotation can all expire in one interrupt. So
 * after either of our timers has worked for long, both rest for longer than a rotation takes.
 */
static inline void gpu_pmu_rest_after(u64 start, u64 end)
{
	if (unlikely(end - start > GPU_PMU_LONG_WORK_NS))
		WRITE_ONCE(gpu_pmu_rest_until, end + GPU_PMU_REST_NS);
}

/* Returns what the counters have gained since the last call. Inline, as every read() is here. */
static __always_inline u64 gpu_pmu_selection_rise(struct gpu_pmu_selection *sel)
{
	struct gpu_pmu_counter **counter = sel->counters, **end = counter + sel->nr_counters;
	u64 sum = 0, before = sel->sum;

	if (unlikely(sel->counts_gaps)) {
		sum = gpu_pmu_selection_gaps(sel);
	} else {
		do {
			if ((*counter)->polled)
				gpu_pmu_counter_latch(*counter);
			sum += (*counter)->total;
		} while (++counter < end);
	}

	sel->sum = sum;
	return sum - before;
}

#endif /* _GPU_PMU_COUNT_H */
