/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the core share. Documentation/architecture.rst has the
 * picture.
 *
 * Lock order: perf's ctx->mutex, gpu_pmu_mutex, perf's ctx->lock, the count
 * lock, and last whatever a unit takes for its registers.
 */
#ifndef _GPU_PMU_CORE_H
#define _GPU_PMU_CORE_H

#include <linux/bitfield.h>
#include <linux/device.h>
#include <linux/gpu_pmu.h>
#include <linux/hrtimer.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <linux/timerqueue.h>
#include <linux/workqueue.h>

#include "log.h"

struct mm_struct;
struct perf_event;
struct perf_raw_record;
struct pmu;

enum gpu_pmu_kind {
	GPU_PMU_KIND_READ,	/* through the unit's ops */
	GPU_PMU_KIND_PUSHED,	/* by the provider */
	GPU_PMU_KIND_GAP,	/* gpu/unavailable/, kept by the core */
	GPU_PMU_KIND_STREAM,	/* the reports of the unit's stream */
	GPU_PMU_KIND_LOST,	/* those of them that were lost, kept by the core */
};

/**
 * struct gpu_pmu_entry - a named event of the catalog; lives as long as the module
 * @name: as in events/
 * @unit: contents of its .unit file, or NULL
 * @scale: contents of its .scale file, or NULL
 * @config: its unit and event number, as in perf_event_attr.config
 * @per_instance: it is counted for each link or core
 * @needs_set: it means what a metric set makes it
 * @kind: how it is counted; %GPU_PMU_KIND_READ may be pushed instead
 */
struct gpu_pmu_entry {
	const char *name;
	const char *unit;
	const char *scale;
	u32 config;
	bool per_instance;
	bool needs_set;
	enum gpu_pmu_kind kind;
};

/**
 * struct gpu_pmu_set - a loaded metric set
 * @id: the value of set=
 * @refs: counters that use it (gpu_pmu_mutex)
 * @uuid: in lower case
 * @chip: the chip that it is for
 * @name: for people
 * @id_attr: its sysfs file
 * @chip_attr: its sysfs file
 * @name_attr: its sysfs file
 * @nr_writes: length of @writes
 * @writes: as the user gave them
 */
struct gpu_pmu_set {
	u32 id;
	unsigned int refs;
	char uuid[GPU_PMU_UUID_SIZE];
	char chip[GPU_PMU_CHIP_SIZE];
	char name[GPU_PMU_ID_SIZE];
	struct kobj_attribute id_attr;
	struct kobj_attribute chip_attr;
	struct kobj_attribute name_attr;
	unsigned int nr_writes;
	struct gpu_pmu_write writes[];
};

/**
 * struct gpu_pmu_pool - hardware counters that events share
 * @tally: serial of the last fit check to come by (gpu_pmu_mutex)
 * @demand: counters that this check needs here (gpu_pmu_mutex)
 * @nr_taken: entries of @slots that are in use (count lock)
 * @slots: who holds each hardware counter (count lock)
 */
struct gpu_pmu_pool {
	u64 tally;
	unsigned int demand;
	unsigned int nr_taken;
	struct gpu_pmu_counter *slots[];
};

/**
 * struct gpu_pmu_unit - one unit on one tile of a device
 * @entry: in &gpu_pmu_device.units
 * @id: unit number
 * @tile: tile number or %GPU_PMU_TILE_COMMON
 * @instances: mask of its links or cores
 * @ops: NULL for a pushed unit; not to be used once the device is gone
 * @priv: passed to @ops
 * @chip: see &gpu_pmu_unit_info.chip
 * @poll_ms: how often its running counters are read
 * @stream: its stream, if that has ops
 * @lost: the signal that counts what its stream loses, or NULL
 * @properties: for sysfs
 * @nr_properties: length of @properties
 * @needs_setup: it has an enable op
 * @takes_sets: it has a check_set op
 * @nr_claims: wanted counters that use its hardware (count lock)
 * @nr_set_claims: those of them that have a set (count lock)
 * @set: that set (count lock)
 * @streaming: one of them is its stream (count lock)
 * @ready: counters may be started (count lock)
 * @ready_set: and so may those with this set (count lock)
 * @stale: it has lost its programming (count lock)
 * @setup_error: why the last enable failed (count lock)
 * @enabled: the hardware is on (the node's setup_mutex)
 * @loaded: the set that is in the hardware (the node's setup_mutex)
 * @start_failing: the last start failed and was logged (count lock)
 * @nr_slots: size of a pool, or zero
 * @pool_per_instance: each instance has its own
 * @pools: all of them; see gpu_pmu_pool()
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
	bool needs_setup;
	bool takes_sets;
	unsigned int nr_claims;
	unsigned int nr_set_claims;
	const struct gpu_pmu_set *set;
	bool streaming;
	bool ready;
	const struct gpu_pmu_set *ready_set;
	bool stale;
	int setup_error;
	bool enabled;
	const struct gpu_pmu_set *loaded;
	bool start_failing;
	unsigned int nr_slots;
	bool pool_per_instance;
	void *pools;
};

static inline size_t gpu_pmu_pool_size(const struct gpu_pmu_unit *unit)
{
	return sizeof(struct gpu_pmu_pool) + unit->nr_slots * sizeof(struct gpu_pmu_counter *);
}

static inline struct gpu_pmu_pool *gpu_pmu_pool(const struct gpu_pmu_unit *unit, u8 instance)
{
	return unit->pools + (unit->pool_per_instance ? instance * gpu_pmu_pool_size(unit) : 0);
}

/**
 * struct gpu_pmu_signal - one event that a device offers on one tile
 * @entry: in &gpu_pmu_device.signals
 * @event: its name, or NULL for the signal that stands for all raw ids of @unit
 * @unit: where it is counted; NULL for %GPU_PMU_KIND_GAP
 * @kind: how it is counted
 * @config: as in &struct gpu_pmu_entry, or the unit and %GPU_PMU_CONFIG_RAW
 * @code: the hardware's id
 * @tile: tile number or %GPU_PMU_TILE_COMMON
 * @sampled: it is an estimate
 * @pooled: counting it takes a slot of a pool
 * @instances: mask of the links or cores that have it, or zero
 * @wanted: instances that events want (count lock)
 * @listed: instances in the provider's last update (count lock)
 * @counters: for a pushed signal, the counter of each wanted instance (count lock)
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
	u64 wanted;
	u64 listed;
	struct gpu_pmu_counter *counters[];
};

/* Whether counting it takes the unit's hardware. */
static inline bool gpu_pmu_signal_on_hw(const struct gpu_pmu_signal *signal)
{
	return signal && (signal->kind == GPU_PMU_KIND_READ || signal->kind == GPU_PMU_KIND_STREAM);
}

static inline bool gpu_pmu_signal_needs_slot(const struct gpu_pmu_signal *signal)
{
	return signal && signal->pooled;
}

/* A signal without instances is counted as instance 0. */
static inline u64 gpu_pmu_signal_instances(const struct gpu_pmu_signal *signal)
{
	return signal->instances ?: 1;
}

/**
 * struct gpu_pmu_device - one registration by a provider
 * @dev: /sys/class/gpu_pmu/devN; its release frees all of this
 * @node: its number; NULL until registered
 * @name: see &struct gpu_pmu_device_info, as for the fields down to @priv
 * @bus_id: bus address
 * @uuid: serial number
 * @source: origin of the numbers
 * @parent: target of the "device" link
 * @flags: device flags
 * @nr_tiles: number of tiles
 * @interval_ms: time between pushes
 * @refresh_ms: age of the source's data
 * @notify: the provider's callback
 * @priv: its argument
 * @units: list of &struct gpu_pmu_unit
 * @signals: list of &struct gpu_pmu_signal
 * @nr_events: named signals that the provider added
 * @channels: the pushed signals, in the order added
 * @nr_channels: length of @channels
 * @sysfs: the files that are made at run time
 * @state: as the provider last said (count lock)
 *
 * The description does not change after registration. It outlives the provider,
 * so that events are scheduled in the same way while the device is away.
 */
struct gpu_pmu_device {
	struct device dev;
	struct gpu_pmu_node *node;
	char name[GPU_PMU_ID_SIZE];
	char bus_id[GPU_PMU_ID_SIZE];
	char uuid[GPU_PMU_ID_SIZE];
	char source[GPU_PMU_SOURCE_SIZE];
	struct device *parent;
	u32 flags;
	u32 nr_tiles;
	u32 interval_ms;
	u32 refresh_ms;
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

/* Why a device is unavailable, and other things that its log reports. */
enum gpu_pmu_news {
	GPU_PMU_NEWS_REMOVED,
	GPU_PMU_NEWS_RESET,
	GPU_PMU_NEWS_STALLED,
	GPU_PMU_NEWS_FAILED,
	GPU_PMU_NEWS_BROKEN,
	GPU_PMU_NEWS_SLEEP,
	GPU_PMU_NEWS_BACK,
	GPU_PMU_NEWS_START_FAILED,
	GPU_PMU_NEWS_SETUP_FAILED,
	GPU_PMU_NEWS_REQUEST,		/* for the provider, not the log */
	GPU_PMU_NEWS_SETUP,		/* for gpu_pmu_setup() */
};

/**
 * struct gpu_pmu_gap - the clock behind gpu/unavailable/ (count lock)
 * @total: ns charged so far
 * @end: time up to which the gap has been charged
 * @good: when every running counter was last known to be right
 * @causes: mask of &enum gpu_pmu_news that hold now
 * @told: those of them that were logged since the device was last whole
 * @nr_broken: active counters that are not counting
 */
struct gpu_pmu_gap {
	u64 total;
	u64 end;
	u64 good;
	unsigned long causes;
	unsigned long told;
	unsigned int nr_broken;
};

/**
 * struct gpu_pmu_push - the talk with a pushing provider (count lock)
 * @serial: of the latest request
 * @answered: highest serial that an update has named
 * @oldest: updates for requests before this one are out of date
 * @asked: when the first unanswered request was made
 * @due: when the next update should come; U64_MAX if none is expected
 */
struct gpu_pmu_push {
	u64 serial;
	u64 answered;
	u64 oldest;
	u64 asked;
	u64 due;
};

/**
 * struct gpu_pmu_node - a device number, and what lasts while its device is away
 * @index: the N of devN
 * @dev: the latest device (written under both locks); NULL before the first
 * @present: @dev is registered (written under both locks)
 * @counters: tree of &struct gpu_pmu_counter (written under both locks)
 * @active: the counters that are counting (count lock)
 * @nr_wanted: counters that an event wants (count lock)
 * @gap: time unavailable
 * @push: requests and their answers
 * @timer: polls @active; runs only while there is something in it
 * @poll_ms: its period (count lock)
 * @setup_mutex: serialises turning units on and off; nests only the count lock
 * @setup_work: does that for those who must not wait
 * @retry_at: when a unit that failed is next tried (count lock)
 * @news: mask of &enum gpu_pmu_news yet to be delivered (atomic)
 * @log_limit: keeps a device that flaps from filling the log, or silencing others
 */
struct gpu_pmu_node {
	unsigned int index;
	struct gpu_pmu_device *dev;
	bool present;
	struct rb_root counters;
	struct list_head active;
	unsigned int nr_wanted;
	struct gpu_pmu_gap gap;
	struct gpu_pmu_push push;
	struct hrtimer timer;
	unsigned int poll_ms;
	struct mutex setup_mutex; /* see above */
	struct work_struct setup_work;
	u64 retry_at;
	unsigned long news;
	struct ratelimit_state log_limit;
};

/* Whether the core may touch the node's registers. Needs the count lock. */
static inline bool gpu_pmu_node_reachable(const struct gpu_pmu_node *node)
{
	return node->present && node->dev->state == GPU_PMU_RUNNING;
}

/**
 * struct gpu_pmu_stream - one tile of a stream event (count lock)
 * @ev: the event
 * @draining: a delivery ran out of time, and goes on at the next look
 * @batch: the header of the next batch, in which flags and losses gather
 */
struct gpu_pmu_stream {
	struct gpu_pmu_event *ev;
	bool draining;
	struct gpu_pmu_batch batch;
};

/* What a counter counts. Unlike a signal, it means the same after a return. */
#define GPU_PMU_KEY_INSTANCE	GENMASK_ULL(7, 0)
#define GPU_PMU_KEY_TILE	GENMASK_ULL(15, 8)
#define GPU_PMU_KEY_CONFIG	GENMASK_ULL(47, 16)
#define GPU_PMU_KEY_SET		GENMASK_ULL(63, 48)

static inline u64 gpu_pmu_key(u32 config, u8 tile, u8 instance)
{
	return FIELD_PREP(GPU_PMU_KEY_CONFIG, config) | FIELD_PREP(GPU_PMU_KEY_TILE, tile) |
	       FIELD_PREP(GPU_PMU_KEY_INSTANCE, instance);
}

/**
 * struct gpu_pmu_counter - the 64-bit total of one signal on one instance
 * @total: never falls
 * @polled: @total moves only when it is latched
 * @latched: serial of the last latch
 * @rb: in &gpu_pmu_node.counters
 * @key: see gpu_pmu_key()
 * @node: its device number
 * @set: its metric set, or NULL
 * @stream: for a stream, the state of the one event that wants it
 * @signal: NULL if the device returned without it (written under both locks)
 * @next: its signal on a device that is about to return (gpu_pmu_mutex)
 * @refs: events that select it (gpu_pmu_mutex)
 * @tally: serial of the last fit check to come by (gpu_pmu_mutex)
 * @wanters: events that want it
 * @users: events that are running on it
 * @active: in &gpu_pmu_node.active, from the first user until it is released
 * @idle: in the list of active counters that have no user left
 * @hw: what the unit sees
 * @started: the unit has programmed it
 * @primed: a pushed counter has had its baseline
 * @broken: it is active and cannot count
 *
 * Events that select the same thing share one. The count lock guards the fields
 * that name no lock.
 */
struct gpu_pmu_counter {
	u64 total;
	bool polled;
	u64 latched;
	struct rb_node rb;
	u64 key;
	struct gpu_pmu_node *node;
	struct gpu_pmu_set *set;
	struct gpu_pmu_stream *stream;
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_signal *next;
	unsigned int refs;
	u64 tally;
	unsigned int wanters;
	unsigned int users;
	struct list_head active;
	struct list_head idle;
	struct gpu_pmu_hw_counter hw;
	bool started;
	bool primed;
	bool broken;
};

/**
 * struct gpu_pmu_event - the core's side of a perf event
 * @entry: in gpu_pmu_events (gpu_pmu_mutex)
 * @perf: the perf event
 * @devices: mask of the devices that it counts on
 * @parked: it is disabled and being moved to another CPU (gpu_pmu_mutex)
 * @leader_parked: the same, for a leader of another PMU (gpu_pmu_mutex)
 * @wanting: it is among the wanters of @counters (count lock)
 * @fresh: @sum is not a baseline yet (count lock)
 * @read_ahead: an earlier member of its group has just read it (its CPU)
 * @holding: it is among the users of @counters (its CPU)
 * @ran: it has run since its samples were last flushed (its CPU)
 * @left: the scheduling pass in which it was last stopped (count lock)
 * @sum: of @counters, when the count was last brought up to date (count lock)
 * @by_time: it samples at attr.sample_freq, though attr.freq has been cleared
 * @unsampled: what it has counted that no sample stands for yet (count lock)
 * @page_due: when its page is next refreshed, if it samples by time (its CPU)
 * @due: in the queue of its CPU's sampling timer
 * @leaving: in one of its CPU's lists of the events that this pass took off
 * @counts_losses: it counts what streams lose
 * @turn: which of @streams was drained last
 * @streams: one for each of @counters, or NULL if it is not a stream
 * @nr_counters: length of @counters
 * @counters: everything that it selects
 */
struct gpu_pmu_event {
	struct list_head entry;
	struct perf_event *perf;
	u64 devices;
	bool parked;
	bool leader_parked;
	bool wanting;
	bool fresh;
	bool read_ahead;
	bool holding;
	bool ran;
	u64 left;
	u64 sum;
	bool by_time;
	u64 unsampled;
	u64 page_due;
	struct timerqueue_node due;
	struct list_head leaving;
	bool counts_losses;
	unsigned int turn;
	struct gpu_pmu_stream *streams;
	unsigned int nr_counters;
	struct gpu_pmu_counter *counters[];
};

/*
 * Guards the table of nodes, the shape of their counter trees and the list of
 * events. It is taken inside perf's ctx->mutex, so nothing waits under it.
 */
extern struct mutex gpu_pmu_mutex;
extern struct gpu_pmu_node *gpu_pmu_nodes[GPU_PMU_MAX_DEVICES];
extern struct list_head gpu_pmu_events;
extern struct pmu gpu_pmu;

/*
 * The count lock guards register access, totals and all that perf's atomic
 * callbacks touch. One serves for all devices, since perf already runs this
 * PMU's callbacks one at a time.
 */
extern raw_spinlock_t gpu_pmu_count_lock;

/* Set around the count lock, as a BPF program may read an event from within. */
DECLARE_PER_CPU(bool, gpu_pmu_locking);

static inline unsigned long gpu_pmu_lock(void)
	__acquires(&gpu_pmu_count_lock)
{
	unsigned long flags;

	local_irq_save(flags);
	__this_cpu_write(gpu_pmu_locking, true);
	raw_spin_lock(&gpu_pmu_count_lock);
	return flags;
}

static inline void gpu_pmu_unlock(unsigned long flags)
	__releases(&gpu_pmu_count_lock)
{
	raw_spin_unlock(&gpu_pmu_count_lock);
	__this_cpu_write(gpu_pmu_locking, false);
	local_irq_restore(flags);
}

/* A counter is read once for each value of this (count lock). */
extern u64 gpu_pmu_latch_serial;

/* Opens a latch: until the next one, no counter is read a second time. */
static inline void gpu_pmu_latch_begin(void)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	gpu_pmu_latch_serial++;
}

/* catalog.c */
const struct gpu_pmu_entry *gpu_pmu_catalog_find(u32 config);
const char *gpu_pmu_catalog_unit_name(unsigned int id);
int gpu_pmu_catalog_resolve(const struct gpu_pmu_unit_info *info);
void gpu_pmu_catalog_exit(void);

/* control.c */
int gpu_pmu_control_init(void);
void gpu_pmu_control_exit(void);

/* counter.c */
struct gpu_pmu_counter *gpu_pmu_counter_find(struct gpu_pmu_node *node, u64 key);
struct gpu_pmu_counter *gpu_pmu_counter_get(struct gpu_pmu_node *node,
					    struct gpu_pmu_signal *signal, u64 key,
					    struct gpu_pmu_set *set);
void gpu_pmu_counter_put(struct gpu_pmu_counter *counter);
bool gpu_pmu_counter_crowded(const struct gpu_pmu_counter *counter);
int gpu_pmu_counter_acquire(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_release(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_retire(struct gpu_pmu_counter *counter);
void gpu_pmu_counters_sweep(void);
void gpu_pmu_counter_connect(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_disconnect(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_rebind(struct gpu_pmu_counter *counter);
void gpu_pmu_counter_latch(struct gpu_pmu_counter *counter);
void gpu_pmu_counters_poll(struct gpu_pmu_node *node);

/* cpu.c */
extern const struct attribute_group gpu_pmu_cpumask_group;
int gpu_pmu_cpu(void);
bool gpu_pmu_rings_shared(void);
void gpu_pmu_mend_leader(struct perf_event *leader);
int gpu_pmu_cpu_init(void);
void gpu_pmu_cpu_exit(void);

/* device.c */
int gpu_pmu_copy_text(char *dst, size_t size, const char *src, const char *what, bool optional);

/* event.c */
int gpu_pmu_event_init(struct perf_event *event);
int gpu_pmu_check_period(struct perf_event *event, u64 value);

/* format.c */
extern const struct attribute_group gpu_pmu_events_group;
extern const struct attribute_group gpu_pmu_format_group;
void gpu_pmu_format_init(void);
int gpu_pmu_alias_get(const struct gpu_pmu_entry *event);
void gpu_pmu_alias_put(const struct gpu_pmu_entry *event);

/* gap.c */
void gpu_pmu_gap_settle(struct gpu_pmu_node *node, u64 now);
void gpu_pmu_gap_set(struct gpu_pmu_node *node, enum gpu_pmu_news cause, bool holds);
void gpu_pmu_gap_mark(struct gpu_pmu_counter *counter, bool broken);
void gpu_pmu_gap_lose(struct gpu_pmu_node *node, enum gpu_pmu_news cause);
void gpu_pmu_gap_review(struct gpu_pmu_node *node);

/* news.c */
void gpu_pmu_tell(struct gpu_pmu_node *node, enum gpu_pmu_news news);
void gpu_pmu_news_exit(void);

/* node.c */
struct gpu_pmu_node *gpu_pmu_node_reserve(struct gpu_pmu_device *dev);
void gpu_pmu_node_unreserve(struct gpu_pmu_node *node);
void gpu_pmu_node_attach(struct gpu_pmu_device *dev);
void gpu_pmu_node_detach(struct gpu_pmu_device *dev);
void gpu_pmu_node_watch(struct gpu_pmu_counter *counter);
void gpu_pmu_nodes_exit(void);

/* orphan.c */
void gpu_pmu_check_orphans(struct perf_event *event);
void gpu_pmu_orphans_exit(void);

/* pmu.c */
void gpu_pmu_fold(struct gpu_pmu_event *ev);
void gpu_pmu_update(struct perf_event *event, bool group);
void gpu_pmu_hold_pass(int from);
void gpu_pmu_passes_init(void);

/* pool.c */
int gpu_pmu_pools_alloc(struct gpu_pmu_unit *unit, const struct gpu_pmu_unit_info *info);
int gpu_pmu_pool_pick(const struct gpu_pmu_pool *pool, unsigned int nr_slots);
void gpu_pmu_pool_take(struct gpu_pmu_pool *pool, unsigned int slot,
		       struct gpu_pmu_counter *counter);
void gpu_pmu_pool_leave(struct gpu_pmu_pool *pool, struct gpu_pmu_counter *counter);
unsigned int gpu_pmu_pools_room(const struct gpu_pmu_unit *unit);

/* push.c */
bool gpu_pmu_push_listed(const struct gpu_pmu_counter *counter);
void gpu_pmu_push_bind(struct gpu_pmu_counter *counter);
void gpu_pmu_push_want(struct gpu_pmu_counter *counter);
void gpu_pmu_push_unwant(struct gpu_pmu_counter *counter);
void gpu_pmu_push_restart(struct gpu_pmu_node *node);
void gpu_pmu_push_suspend(struct gpu_pmu_node *node);
void gpu_pmu_push_resume(struct gpu_pmu_node *node);
bool gpu_pmu_push_stalled(const struct gpu_pmu_node *node, u64 now);
void gpu_pmu_push_wake(void);
int gpu_pmu_push_flush(u64 devices);

/* sample.c */
bool gpu_pmu_write_sample(struct perf_event *event, u64 period, struct perf_raw_record *raw);
void gpu_pmu_sampling_start(struct gpu_pmu_event *ev);
void gpu_pmu_sampling_stop(struct gpu_pmu_event *ev);
void gpu_pmu_sampling_flush(struct gpu_pmu_event *ev);
void gpu_pmu_event_mapped(struct perf_event *event, struct mm_struct *mm);
void gpu_pmu_sampling_init(void);
void gpu_pmu_sampling_exit(void);

/* set.c */
struct gpu_pmu_set *gpu_pmu_set_find(u32 id);
int gpu_pmu_set_load(const struct gpu_pmu_set_load *load);
int gpu_pmu_set_remove(u32 id);
int gpu_pmu_sets_init(void);
void gpu_pmu_sets_exit(void);

/* setup.c */
bool gpu_pmu_claim_conflicts(const struct gpu_pmu_counter *counter);
bool gpu_pmu_claim(struct gpu_pmu_counter *counter, int change);
bool gpu_pmu_setup_ready(const struct gpu_pmu_counter *counter);
void gpu_pmu_setup_lost(struct gpu_pmu_node *node, struct gpu_pmu_unit *unit);
void gpu_pmu_setup_retry(struct gpu_pmu_node *node, u64 now);
void gpu_pmu_setup(struct gpu_pmu_node *node);
void gpu_pmu_setup_devices(u64 devices);
void gpu_pmu_setup_later(u64 devices);
int gpu_pmu_setup_error(const struct gpu_pmu_event *ev);
void gpu_pmu_setup_work(struct work_struct *work);

/* sleep.c */
extern bool gpu_pmu_sleeping;	/* the system is on its way down or up (gpu_pmu_mutex) */
int gpu_pmu_sleep_init(void);
void gpu_pmu_sleep_exit(void);

/* stream.c */
int gpu_pmu_stream_start(struct gpu_pmu_counter *counter);
void gpu_pmu_stream_abort(struct gpu_pmu_counter *counter);
bool gpu_pmu_streams_drain(struct gpu_pmu_event *ev, u64 deadline);
void gpu_pmu_streams_flush(struct gpu_pmu_event *ev);
int gpu_pmu_streams_mark(struct gpu_pmu_node *node, u32 tiles, u32 value);

/* sysfs.c */
extern struct class gpu_pmu_class;
int gpu_pmu_sysfs_add(struct gpu_pmu_device *dev);
void gpu_pmu_sysfs_del(struct gpu_pmu_device *dev);

/* unit.c */
struct gpu_pmu_signal *gpu_pmu_device_signal(struct gpu_pmu_device *dev, u32 config, u8 tile);
int gpu_pmu_units_init(struct gpu_pmu_device *dev);
void gpu_pmu_units_free(struct gpu_pmu_device *dev);

/* want.c */
struct gpu_pmu_counter *gpu_pmu_event_conflict(const struct gpu_pmu_event *ev);
u64 gpu_pmu_event_want(struct gpu_pmu_event *ev);
u64 gpu_pmu_event_unwant(struct gpu_pmu_event *ev);

#endif /* _GPU_PMU_CORE_H */
