/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The counting layer, the lowest of the core's four. It keeps a 64-bit total for each
 * counter, and the time that each has missed. It knows nothing of perf or sysfs.
 *
 * Documentation/internals/architecture.rst has a glossary, the states of a counter and the lock
 * order. The count lock guards each field below that changes and names no other lock.
 */
#ifndef _GPU_PMU_COUNT_H
#define _GPU_PMU_COUNT_H

#include <linux/bitfield.h>
#include <linux/device.h>
#include <linux/gpu_pmu.h>
#include <linux/rbtree.h>
#include <linux/slab.h>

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
	bool for_registers;			/* a register unit has allowed its addresses */
	unsigned int nr_writes;
	struct gpu_pmu_write *writes;
};

/* Hardware counters that events share. The first two fields are for check_fit(). */
struct gpu_pmu_pool {
	u64 fit_check;				/* serial of the last check (gpu_pmu_mutex) */
	unsigned int demand;			/* slots that the group needs (gpu_pmu_mutex) */
	unsigned int nr_taken;
	struct gpu_pmu_counter *slots[];	/* the holder of each slot, or NULL */
};

/* What events need of a unit, and what the unit offers now. */
struct gpu_pmu_power {
	unsigned int nr_claims;			/* claimed counters that use the hardware */
	unsigned int nr_set_claims;		/* how many of those have a metric set */
	const struct gpu_pmu_set *set;		/* their set */
	const struct gpu_pmu_stream *stream;	/* the claimed stream, or NULL */
	bool ready;				/* counters without a set may be started */
	const struct gpu_pmu_set *ready_set;	/* counters with this set may be started too */
	bool stale;				/* the hardware has lost its programming */
	int error;				/* of the last enable op, or the daemon's refusal */
	bool enabled;				/* the hardware is on (enable_mutex) */
	const struct gpu_pmu_set *loaded;	/* the set in the hardware (enable_mutex) */
};

/* One entry of a pushing provider's updates, and the claimed counters that it feeds. */
struct gpu_pmu_channel {
	u64 instances;				/* mask; a channel without any has bit 0 */
	u64 wanted;				/* instances that events have claimed */
	u64 listed;				/* instances in the provider's last update */
	u32 period_us;				/* how often events are read or sampled, or zero */
	unsigned long period_expires;		/* jiffies at which that lapses, unless kept up */
	struct hlist_head counters[];		/* of each instance: with a set and without */
};

/* What only a fed unit has. A slot selects one code for all instances, and has a channel. */
struct gpu_pmu_fed {
	u16 min_code, max_code;			/* the raw ids that a slot takes */
	struct gpu_pmu_channel *channels[GPU_PMU_FEED_MAX_SLOTS];
	u16 codes[GPU_PMU_FEED_MAX_SLOTS];	/* what each slot in use selects */
	unsigned long used;			/* mask of the slots in use */
	unsigned int last;			/* the slot that was found last */
	u64 fit_check;				/* as in gpu_pmu_pool, for the next two */
	unsigned int demand;
	u16 demanded[GPU_PMU_FEED_MAX_SLOTS];
	u64 min_period, max_period;		/* of its stream, in ticks; powers of two */
	u64 switched_at;			/* when its stream last started or stopped */
	u32 batch_flags;			/* that all of its batches have */
	char reason[GPU_PMU_FEED_REASON_SIZE];	/* of its last refusal, until it next works */
};

/* One block of counting hardware on one tile. Most fields are from gpu_pmu_unit_info. */
struct gpu_pmu_unit {
	struct list_head entry;
	u8 id;
	u8 tile;				/* a number, or GPU_PMU_TILE_COMMON */
	u64 instances;				/* mask of its links or cores */
	const struct gpu_pmu_unit_ops *ops;	/* NULL if pushed; invalid once the device goes */
	void *priv;
	struct gpu_pmu_fed *fed;		/* NULL unless a daemon configures the unit */
	char chip[GPU_PMU_CHIP_SIZE];
	unsigned int poll_ms;			/* how often running counters must be read */
	struct gpu_pmu_stream_info stream;	/* the ops are NULL if there is no stream */
	struct gpu_pmu_signal *lost;		/* counts the stream's lost reports, or is NULL */
	struct gpu_pmu_property *properties;
	unsigned int nr_properties;
	bool needs_enable;			/* it has an enable op */
	bool takes_sets;			/* it has a check_set op, or its daemon says so */
	struct gpu_pmu_power power;
	bool start_failing;			/* the last start failed, and was logged */
	unsigned int nr_slots;			/* of a pool or of a fed unit, or zero */
	bool pool_per_instance;			/* each link or core has its own pool */
	void *pools;				/* see gpu_pmu_pool() */
};

/* One event of a device on one tile, or its span. */
struct gpu_pmu_signal {
	struct list_head entry;
	const struct gpu_pmu_entry *event;	/* NULL if the signal stands for all raw ids */
	struct gpu_pmu_unit *unit;		/* NULL for GPU_PMU_KIND_GAP */
	enum gpu_pmu_kind kind;
	u32 config;				/* unit, event and span bit, as in attr.config */
	u16 code;				/* the hardware's id for the event */
	u8 tile;				/* a number, or GPU_PMU_TILE_COMMON */
	bool sampled;				/* its counts are estimates */
	bool delicate;				/* so they are if it is read often */
	bool pooled;				/* counting it takes a slot of a pool */
	bool selectable;			/* counting it takes a slot of a fed unit */
	u64 instances;				/* mask of the links or cores that have it */
	u32 refresh_ms;				/* how old the source's own data may be */
	struct gpu_pmu_channel *channel;	/* if it is pushed, and not selectable */
};

/*
 * One registration by a provider. The device layer builds this description, which is constant
 * after registration. It outlives the provider, so that events keep their pools while the device
 * is away. The fields from @name to @priv are from gpu_pmu_device_info.
 */
struct gpu_pmu_device {
	struct device dev;			/* /sys/class/gpu_pmu/devN, which owns the rest */
	struct gpu_pmu_gpu *gpu;		/* NULL until the device is registered */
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
	unsigned int nr_events;			/* named signals that the provider added */
	bool pushes;				/* it has a pushed unit or a fed one */
	bool knows_users;			/* its provider can say which processes use it */
	struct gpu_pmu_channel **channels;	/* in the order added */
	unsigned int nr_channels;
	struct gpu_pmu_sysfs *sysfs;
	struct list_head attributes;		/* this and the next: attributes_mutex */
	unsigned int nr_attributes;
	enum gpu_pmu_state state;		/* as the provider last said */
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
	GPU_PMU_CAUSE_TAKEN,
};

/* A clock that runs while counts are being missed. Times are in ns. */
struct gpu_pmu_gap {
	u64 total;			/* of the gaps that are over */
	u64 start;			/* of the present gap */
	u64 end;			/* of the last gap */
	unsigned int nr_reasons;	/* why there is a gap now; zero if there is none */
};

/* The requests to a pushing provider, and its updates. */
struct gpu_pmu_push {
	u64 serial;	/* of the latest request */
	u64 urgent;	/* of the latest that was for more than new periods */
	u64 counted;	/* of the latest urgent request that was not only for jobs */
	u64 answered;	/* the highest serial that an update has named */
	u64 applied;	/* the serial that the last update named */
	u64 first;	/* the first request to the present device */
	u64 oldest;	/* updates that name an earlier request are ignored */
	u64 asked_at;	/* when the oldest unanswered request was made */
	u64 read_at;	/* when the provider read the GPU for its last good update */
	u64 flushed_at;	/* when somebody last began to wait for an update */
	bool silent;	/* a wait has timed out, and no request has been fetched since */
	bool crowded;	/* many markers wait for the daemon to fetch them */
	u64 due;	/* when the next update should come; U64_MAX if none is expected */
};

/* A work item that can be queued from beneath perf's locks; see gpu_pmu_defer(). */
struct gpu_pmu_job {
	struct delayed_work work;
	struct llist_node node;
	atomic_t listed;
};

/* The GPU behind one device number. @dev, @present and @counters are written under both locks. */
struct gpu_pmu_gpu {
	unsigned int index;			/* the N of devN */
	struct gpu_pmu_device *dev;		/* the latest, or NULL if the number is unused */
	bool present;				/* @dev is registered */
	char uuid[GPU_PMU_ID_SIZE];		/* of the GPU that its events are for, or "" */
	struct rb_root counters;
	struct list_head active;		/* the counters that are counting */
	struct list_head levels;		/* of the claimed events that read a mean */
	unsigned int nr_claims;			/* claimed counters, and one more if @followed */
	unsigned int nr_followers;		/* jobs that select it, present or not */
	unsigned int nr_named;			/* those of them that name its number */
	bool followed;				/* its provider is asked for its users */
	struct gpu_pmu_gap gap;			/* the clock behind gpu/unavailable/ */
	unsigned long causes;			/* the causes that hold for the whole GPU now */
	struct gpu_pmu_push push;
	unsigned int poll_ms;			/* how often @active must be polled */
	u64 polled_at;				/* when the registers were last polled */
	u64 latched, latched_at;		/* the latch that last updated the gaps, and when */
	struct mutex enable_mutex;		/* serialises turning the units on and off */
	u64 retry_at;				/* when a unit that failed is next tried */
	struct gpu_pmu_job notify_job, enable_job, log_job;
	unsigned long logged;			/* causes logged since "available again" */
	unsigned long unwritten;		/* causes that wait for @log_job */
	bool log_waits;				/* @log_job is held back by @log_limit */
	struct ratelimit_state log_limit;	/* for a device that flaps (gpu_pmu_mutex) */
};

/* A counter's key says what it counts, in a way that outlasts the device. */
#define GPU_PMU_KEY_INSTANCE	GENMASK_ULL(7, 0)
#define GPU_PMU_KEY_TILE	GENMASK_ULL(15, 8)
#define GPU_PMU_KEY_CONFIG	GENMASK_ULL(47, 16)
#define GPU_PMU_KEY_SET		GENMASK_ULL(63, 48)

/* The total of one signal on one link or core. Events share it. */
struct gpu_pmu_counter {
	u64 total;			/* never falls */
	bool polled;			/* @total moves only when the core reads the registers */
	u64 latched;			/* serial of the latch in which it was last read */
	struct rb_node rb;
	u64 key;			/* see gpu_pmu_key() */
	struct gpu_pmu_gpu *gpu;
	struct gpu_pmu_set *set;	/* its metric set, or NULL */
	char chip[GPU_PMU_CHIP_SIZE];	/* that its raw id is for */
	struct gpu_pmu_stream *stream;	/* for a stream, the state that the claiming event owns */
	struct gpu_pmu_signal *signal;	/* NULL if the device returned without it (both locks) */
	struct gpu_pmu_signal *next;	/* on a device that is about to return (gpu_pmu_mutex) */
	unsigned int refs;		/* events that select it (gpu_pmu_mutex) */
	u64 fit_check;			/* as in gpu_pmu_pool */
	unsigned int nr_claims;		/* events that have claimed it */
	unsigned int users;		/* events that are running on it */
	struct list_head active;	/* linked from the first user to the sweep after the last */
	struct list_head idle;		/* linked while it is active and has no user */
	struct gpu_pmu_hw_counter hw;	/* the part that the unit's ops see */
	bool started;			/* the unit has programmed it */
	struct gpu_pmu_channel *channel; /* of a pushed counter, while it is claimed */
	struct hlist_node on_channel;
	u64 since;			/* updates that answer an earlier request are not for it */
	bool primed;			/* a pushed counter has had its baseline */
	bool broken;			/* it is active, and cannot count for a reason of its own */
	u64 good_at;			/* when it was last known to be right */
	struct list_head watchers;	/* members of the running events that count its gaps */
	struct list_head waiters;	/* members of the running events that await a baseline */
};

/* Links one counter back to one selection. */
struct gpu_pmu_member {
	struct gpu_pmu_selection *selection;
	struct list_head waiting;	/* in the counter's waiters, or empty */
	u64 serial;			/* the request whose answer will be the baseline */
	u64 total;			/* the counter is skipped, or averaged, up to this */
	struct list_head watching;	/* in the counter's watchers, or empty */
	struct gpu_pmu_gap *gap;	/* the selection's gap clock for the counter's GPU */
	bool missing;			/* the counter is among the reasons of @gap */
};

/*
 * Where the reports of a stream go. @write writes the stream's batch header and @span, and calls
 * gpu_pmu_stream_verify() once it has copied the reports. It returns false if there was no room.
 */
struct gpu_pmu_reader {
	bool (*write)(struct gpu_pmu_reader *reader, struct gpu_pmu_counter *counter,
		      const struct gpu_pmu_span *span);
	u64 (*clock)(struct gpu_pmu_reader *reader);	/* the reader's time, in ns */
	u64 report_ns;		/* the time between reports that is asked for */
	u64 wakeup;		/* how many reports may be held back for one wakeup */
	unsigned int cost;	/* of one @write, beside its reports; see gpu_pmu_afford() */
};

/* One tile of a stream event. */
struct gpu_pmu_stream {
	struct gpu_pmu_reader *reader;
	bool draining;			/* a delivery ran out of time, and is to be continued */
	bool fed;			/* its reports are due even while its device is away */
	u32 batch_flags;		/* that all of its batches have */
	u64 lost_key;			/* of the counter of its lost reports, or zero */
	u64 orphaned_at;		/* since when it has run with no daemon, or zero */
	struct gpu_pmu_batch batch;	/* the next batch's header, where flags and losses gather */
};

/* A stretch of a level: its integral, in counts times ms, and the ns that this covers. */
struct gpu_pmu_mean {
	u64 integral;
	u64 span;		/* zero if there is no such stretch */
};

/* One GPU of an event that reads a level's mean. */
struct gpu_pmu_level {
	struct list_head entry;			/* in the GPU's levels, while it is claimed */
	struct gpu_pmu_counter *integral, *span;
	const struct gpu_pmu_member *member;	/* of @integral */
	const void *opener;			/* the task that awaits a first value, or NULL */
	struct gpu_pmu_mean totals;		/* of the two counters, at the last update */
	struct gpu_pmu_mean latest;		/* the last steps that could make a mean */
	struct gpu_pmu_mean growing;		/* the steps since those */
	struct gpu_pmu_mean unread;		/* the steps since the start or the last read */
	struct gpu_pmu_mean shown;		/* what the last read had */
	u64 stepped_at;				/* when the last step came */
	u64 began_at;				/* when @unread began */
	bool listed;				/* the last update had both counters */
	bool had_gap;				/* an update since @began_at had not, or was late */
};

/* The counters of one event. For a mean, each GPU has the level's integral and then its span. */
struct gpu_pmu_selection {
	struct gpu_pmu_counter **counters;	/* in the order of their GPUs */
	unsigned int nr_counters;		/* also the length of @members and @streams */
	u64 sum;				/* at the last gpu_pmu_selection_rise() */
	bool counts_gaps;			/* from @gaps, or else from each GPU's clock */
	bool averages;				/* over a GPU's counters, or over @levels */
	bool claimed;
	bool waited;				/* the log has said that its unit was taken */
	bool rotated;				/* it last stopped only to give others their turn */
	u64 gpus;				/* mask of the counters' GPUs */
	u64 pushed;				/* those whose count depends on updates */
	struct gpu_pmu_member *members;
	struct gpu_pmu_gap *gaps;		/* with the "gap" term, a clock for each GPU */
	struct gpu_pmu_stream *streams;		/* for a stream event, the state of each tile */
	struct gpu_pmu_level *levels;		/* with the "mean" term, the state of each GPU */
	unsigned int turn;			/* which of @streams was drained last */
	u64 started_at;
	u64 looked_at;				/* when the event was last read or sampled */
	unsigned long looked_jiffies;		/* the same, cheaper to compare */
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

#define for_each_active(counter, gpu) list_for_each_entry(counter, &(gpu)->active, active)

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

/* Whether counting the signal has a daemon turn its unit on. */
static inline bool gpu_pmu_signal_fed(const struct gpu_pmu_signal *signal)
{
	return signal && signal->unit && signal->unit->fed && signal->kind != GPU_PMU_KIND_LOST &&
	       !(signal->config & GPU_PMU_CONFIG_SPAN);
}

/* Whether counting the signal depends on a provider that answers requests. */
static inline bool gpu_pmu_signal_requested(const struct gpu_pmu_signal *signal)
{
	return gpu_pmu_signal_pushed(signal) || gpu_pmu_signal_fed(signal);
}

/* A set that only a daemon's unit has judged must never reach registers. */
static inline bool gpu_pmu_set_suits(const struct gpu_pmu_set *set, const struct gpu_pmu_unit *unit)
{
	return unit->takes_sets && !strcmp(set->chip, unit->chip) &&
	       (unit->fed || set->for_registers);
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
	return gpu->present && gpu->dev->pushes;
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

static inline bool gpu_pmu_counter_is_span(const struct gpu_pmu_counter *counter)
{
	return FIELD_GET(GPU_PMU_KEY_CONFIG, counter->key) & GPU_PMU_CONFIG_SPAN;
}

/* Whether the provider's last update had this claimed, pushed counter in it. */
static inline bool gpu_pmu_counter_listed(const struct gpu_pmu_counter *counter)
{
	return counter->channel->listed & BIT_ULL(counter->hw.instance) &&
	       counter->gpu->push.applied >= counter->since;
}

/* Each file calls only the files that come before it here. */

/* table.c */
extern unsigned int gpu_pmu_nr_counters, gpu_pmu_nr_registers;
struct gpu_pmu_signal *gpu_pmu_device_signal(struct gpu_pmu_device *dev, u32 config, u8 tile);
bool gpu_pmu_device_offers(struct gpu_pmu_device *dev, u32 config);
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

/* channel.c */
bool gpu_pmu_slots_full(const struct gpu_pmu_counter *counter);
bool gpu_pmu_slots_demand(const struct gpu_pmu_counter *counter, u64 serial);
void gpu_pmu_channel_join(struct gpu_pmu_counter *counter);
void gpu_pmu_channel_leave(struct gpu_pmu_counter *counter);

/* deferred.c */
void gpu_pmu_defer(struct gpu_pmu_job *job);
void gpu_pmu_defer_sync(void);

/* log.c */
void gpu_pmu_log(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause);
void gpu_pmu_log_review(struct gpu_pmu_gpu *gpu);
void gpu_pmu_log_reset(struct gpu_pmu_gpu *gpu);
void gpu_pmu_log_write(struct work_struct *work);

/* unavailable.c */
void gpu_pmu_gap_begin(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause, u64 since);
void gpu_pmu_gap_end(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause);
void gpu_pmu_gap_mark(struct gpu_pmu_counter *counter, bool broken);
void gpu_pmu_gap_fault(struct gpu_pmu_counter *counter);
void gpu_pmu_gap_wait(struct gpu_pmu_counter *counter, struct gpu_pmu_member *member, bool waits);
void gpu_pmu_gap_watch(struct gpu_pmu_counter *counter, struct gpu_pmu_member *member, u64 now);
void gpu_pmu_gap_unwatch(struct gpu_pmu_member *member, u64 now);

/* level.c */
void gpu_pmu_levels_join(struct gpu_pmu_selection *sel);
void gpu_pmu_levels_leave(struct gpu_pmu_selection *sel);
void gpu_pmu_levels_advance(struct gpu_pmu_gpu *gpu, u64 now);
void gpu_pmu_levels_start(struct gpu_pmu_selection *sel, u64 now);
u64 gpu_pmu_levels_value(struct gpu_pmu_selection *sel, bool is_read);
u64 gpu_pmu_levels_pending(u64 gpus, u32 *takes_ms, bool give_up);

/* stream.c */
void gpu_pmu_unit_stale(struct gpu_pmu_counter *counter);
u64 gpu_pmu_stream_ticks(const struct gpu_pmu_stream *stream, const struct gpu_pmu_unit *unit);
void gpu_pmu_stream_describe(struct gpu_pmu_stream *stream, const struct gpu_pmu_counter *counter,
			     u64 period);
void gpu_pmu_stream_orphan(struct gpu_pmu_stream *stream, u64 now);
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
void gpu_pmu_counter_deactivate(struct gpu_pmu_counter *counter);
void gpu_pmu_counters_sweep(bool pass_is_over);
void gpu_pmu_counter_connect(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_disconnect(struct gpu_pmu_counter *counter);
int gpu_pmu_counter_take_slot(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_latch(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_poll(struct gpu_pmu_counter *counter, u64 now);

/* request.c */
void gpu_pmu_request(struct gpu_pmu_gpu *gpu);
void gpu_pmu_request_for_jobs(struct gpu_pmu_gpu *gpu);
void gpu_pmu_request_notify(struct work_struct *work);
void gpu_pmu_request_wake(void);
int gpu_pmu_flush(struct gpu_pmu_flush *flush, u64 counted, bool killable);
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
void gpu_pmu_poll_registers(struct gpu_pmu_gpu *gpu, u64 now, bool all);
void gpu_pmu_poll(struct gpu_pmu_gpu *gpu);
void gpu_pmu_poll_schedule(void);
void gpu_pmu_poll_init(void);
void gpu_pmu_poll_exit(void);

/* unit_enable.c */
void gpu_pmu_units_sync(struct gpu_pmu_gpu *gpu);
int gpu_pmu_units_await(const struct gpu_pmu_selection *sel);
int gpu_pmu_units_refusal(const struct gpu_pmu_selection *sel, u64 gpus, char *reason);

/* claim.c */
struct gpu_pmu_counter *gpu_pmu_selection_conflict(const struct gpu_pmu_selection *sel);
void gpu_pmu_selection_claim(struct gpu_pmu_selection *sel, bool will_await);
void gpu_pmu_selection_unclaim(struct gpu_pmu_selection *sel);
void gpu_pmu_counter_rebind(struct gpu_pmu_counter *counter);

/* follow.c */
void gpu_pmu_follow_review(struct gpu_pmu_gpu *gpu);
void gpu_pmu_follow(u64 gpus, int change);

/* selection.c */
int gpu_pmu_selection_alloc(struct gpu_pmu_selection *sel, unsigned int nr, u64 gap_gpus,
			    struct gpu_pmu_reader *reader, bool mean);
void gpu_pmu_selection_add(struct gpu_pmu_selection *sel, struct gpu_pmu_counter *counter);
void gpu_pmu_selection_free(struct gpu_pmu_selection *sel);
void gpu_pmu_selection_start(struct gpu_pmu_selection *sel);
void gpu_pmu_selection_stop(struct gpu_pmu_selection *sel, bool rotated);
u64 gpu_pmu_selection_gaps(struct gpu_pmu_selection *sel);
u64 gpu_pmu_selection_means(struct gpu_pmu_selection *sel);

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

	if (unlikely(sel->counts_gaps | sel->averages)) {
		if (!sel->counts_gaps)
			return gpu_pmu_selection_means(sel);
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
