// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening and closing events.
 *
 * An open runs before perf's permission check. So unless the caller is privileged, an open only
 * allocates memory: it takes no hardware, wakes nobody and logs nothing.
 */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/hashtable.h>

#include "perf.h"

#define CONFIG_KNOWN	(GPU_PMU_CONFIG_EVENT | GPU_PMU_CONFIG_UNIT | GPU_PMU_CONFIG_RAW | \
			 GPU_PMU_CONFIG_GAP | GPU_PMU_CONFIG_SPAN | GPU_PMU_CONFIG_MEAN | \
			 GPU_PMU_CONFIG_SET | GPU_PMU_CONFIG_TILE_MASK)

/*
 * A pass can touch every open event with interrupts off, so their total weight is limited. A
 * weight of 1 stands for about 100 instructions, and "make bench" checks the sum.
 */
#define EVENT_WEIGHT	12

/* For each counter that an event selects. */
#define PLAIN_WEIGHT	1
#define GAP_WEIGHT	3
#define MEAN_WEIGHT	3
#define STREAM_WEIGHT	6400

/* For each counter in use, however many events share it. A register counter has both. */
#define COUNTER_WEIGHT	3
#define REGISTER_WEIGHT	19

/* The open events, and their weight without counters (gpu_pmu_mutex). */
static DEFINE_HASHTABLE(open_events, 10);
static unsigned int open_weight;

static int check_attr(const struct gpu_pmu_query *q, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->cpu < 0 || event->attach_state & PERF_ATTACH_TASK)
		return refuse(q, -EINVAL, "GPU events are system-wide, not per task: use -a");
	if (perf_event_has_defunct_leader(event))
		return refuse(q, -ENODEV, "the group's CPU has been offline: open the group again");
	if (has_branch_stack(event) || attr->precise_ip)
		return refuse(q, -EOPNOTSUPP, "a GPU sample has no precise IP and no branches");
	if (attr->freq && attr->sample_freq > GPU_PMU_MAX_SAMPLE_HZ)
		return refuse(q, -EINVAL, "the sample rate is over %d Hz", GPU_PMU_MAX_SAMPLE_HZ);

	/* perf sets exclude_guest unasked, so it has to be allowed. */
	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	    attr->exclude_idle || attr->exclude_host)
		return refuse(q, -EINVAL, "GPU events cannot be filtered by CPU mode");
	if (attr->config & ~CONFIG_KNOWN || perf_attr_later_configs(attr))
		return refuse(q, -EINVAL, "reserved config bits are set");
	return 0;
}

static bool is_kind(const struct gpu_pmu_query *q, enum gpu_pmu_kind kind)
{
	return q->entry && q->entry->kind == kind;
}

static int decode_stream(struct gpu_pmu_query *q, const struct perf_event_attr *attr)
{
	if (attr->config2 & ~GPU_PMU_CONFIG2_REPORT_NS)
		return refuse(q, -EINVAL, "reserved config2 bits are set");
	if (q->gap)
		return refuse(q, -EINVAL, "%s has no gap term: its batches tell what was lost",
			      q->name);
	if (attr->sample_period && !(attr->sample_type & PERF_SAMPLE_RAW))
		return refuse(q, -EINVAL, "%s needs raw samples: use -R", q->name);

	q->instances = 0;
	return 0;
}

static int decode(struct gpu_pmu_query *q, const struct perf_event_attr *attr)
{
	unsigned int unit = FIELD_GET(GPU_PMU_CONFIG_UNIT, attr->config);
	unsigned int id = FIELD_GET(GPU_PMU_CONFIG_EVENT, attr->config);
	const char *unit_name = gpu_pmu_catalog_unit_name(unit);

	if (!unit)
		return refuse(q, -EINVAL, "no event is named, only selectors");
	if (!unit_name)
		return refuse(q, -EINVAL, "unknown unit %#x", unit);

	q->gpus = attr->config1;
	q->tiles = FIELD_GET(GPU_PMU_CONFIG_TILE_MASK, attr->config);
	q->instances = attr->config2;
	q->gap = attr->config & GPU_PMU_CONFIG_GAP;
	q->mean = attr->config & GPU_PMU_CONFIG_MEAN;
	if (attr->config & GPU_PMU_CONFIG_SPAN && q->gap)
		return refuse(q, -EINVAL, "the terms span and gap cannot be combined");

	if (attr->config & GPU_PMU_CONFIG_RAW) {
		q->config = GPU_PMU_CONFIG(unit, 0) | GPU_PMU_CONFIG_RAW;
		q->raw_code = id;
		q->name = "that raw event";
		return 0;
	}

	q->config = GPU_PMU_CONFIG(unit, id);
	q->entry = gpu_pmu_catalog_find(q->config);
	if (!q->entry)
		return refuse(q, -EINVAL, "unknown event %#x of unit %s", id, unit_name);
	q->name = q->entry->name;
	/* On gpu/unavailable/ the gap term changes nothing. */
	q->gap &= !is_kind(q, GPU_PMU_KIND_GAP);
	if (q->entry->needs_set && !(attr->config & GPU_PMU_CONFIG_SET))
		return refuse(q, -EINVAL, "%s needs a metric set: add set=", q->name);

	return is_kind(q, GPU_PMU_KIND_STREAM) ? decode_stream(q, attr) : 0;
}

static unsigned int weight(const struct gpu_pmu_query *q)
{
	unsigned int each = PLAIN_WEIGHT;

	if (is_kind(q, GPU_PMU_KIND_STREAM))
		each = STREAM_WEIGHT;
	else if (q->gap || is_kind(q, GPU_PMU_KIND_GAP))
		each = GAP_WEIGHT;
	else if (q->mean)
		each = MEAN_WEIGHT;
	return EVENT_WEIGHT + q->nr_counters * each;
}

/* An unprivileged caller cannot use up root's share. */
static int check_room(const struct gpu_pmu_query *q)
{
	unsigned int total = open_weight + weight(q) + gpu_pmu_nr_counters * COUNTER_WEIGHT +
			     gpu_pmu_nr_registers * REGISTER_WEIGHT;
	unsigned int shift = !q->privileged;

	if (gpu_pmu_nr_open >= GPU_PMU_MAX_OPEN_EVENTS >> shift)
		return refuse(q, -ENFILE, "%u GPU events are open already", gpu_pmu_nr_open);
	if (total > GPU_PMU_MAX_SELECTED >> shift)
		return refuse(q, -ENFILE, "the open events would weigh %u, and the limit is %u",
			      total, GPU_PMU_MAX_SELECTED);
	return 0;
}

static u64 hash_key(const struct gpu_pmu_event *ev)
{
	const struct perf_event_attr *attr = &ev->perf->attr;

	return hash_64(attr->config ^ ev->opener, 32) + hash_64(attr->config1, 32) + attr->config2;
}

/*
 * With -C, perf opens an event on each CPU of the list and adds up their counts. Each would count
 * the whole GPU, so the second is refused. Counting zero instead would deceive a program that
 * opens an event on each CPU and reads them apart.
 */
static int check_cpu_list(const struct gpu_pmu_query *q, const struct gpu_pmu_event *ev)
{
	const struct gpu_pmu_event *other;

	hash_for_each_possible(open_events, other, hashed, hash_key(ev))
		if (other->opener == ev->opener && other->asked_cpu != ev->asked_cpu &&
		    !memcmp(&other->perf->attr, &ev->perf->attr, sizeof(ev->perf->attr)))
			return refuse(q, -EEXIST,
				      "%s is open for CPU %d already, and perf would count it twice: drop -C, or name one CPU",
				      q->name, other->asked_cpu);
	return 0;
}

/* An unprivileged open takes no slot yet, so the caller's earlier events may hold none either. */
static int check_own_slots(const struct gpu_pmu_query *q, const struct gpu_pmu_event *ev)
{
	const struct gpu_pmu_event *other;
	bool selects = false;
	unsigned int i;
	int err = 0;

	for (i = 0; i < ev->sel.nr_counters; i++)
		selects |= ev->sel.counters[i]->signal->selectable;
	if (q->privileged || !selects)
		return 0;

	hash_for_each(open_events, i, other, hashed)
		if (other->process == task_tgid(current) && other->sel.gpus & ev->sel.gpus)
			err = err ?: gpu_pmu_check_slots(q, other);
	return err;
}

static int take_counters(struct gpu_pmu_query *q, struct gpu_pmu_event *ev)
{
	struct gpu_pmu_reader *reader = is_kind(q, GPU_PMU_KIND_STREAM) ? &ev->reader : NULL;
	int err;

	/* The first check of the room bounds the work, and the second knows the new counters. */
	err = gpu_pmu_survey(q, &ev->perf->attr) ?: check_cpu_list(q, ev) ?: check_room(q);
	if (err)
		return err;

	if (reader)
		gpu_pmu_reader_init(ev, q->nr_counters);
	err = gpu_pmu_selection_alloc(&ev->sel, q->nr_counters, q->gap ? q->gpus : 0, reader,
				      q->mean);
	return err ?: gpu_pmu_select(q, ev) ?: check_room(q) ?: check_own_slots(q, ev);
}

static int add_event(struct gpu_pmu_query *q, struct gpu_pmu_event *ev)
{
	int err;

	guard(mutex)(&gpu_pmu_mutex);
	err = take_counters(q, ev);
	if (!err && ev->sel.pushed) {
		ev->command = gpu_pmu_command_get(NULL);
		err = PTR_ERR_OR_ZERO(ev->command);
	}
	if (err) {
		gpu_pmu_selection_free(&ev->sel);
		return err;
	}

	hash_add(open_events, &ev->hashed, hash_key(ev));
	gpu_pmu_nr_open++;
	ev->process = get_pid(task_tgid(current));
	ev->weight = weight(q);
	open_weight += ev->weight;
	ev->perf->cpu = gpu_pmu_cpu;
	return 0;
}

static void event_destroy(struct perf_event *event)
{
	struct gpu_pmu_event *ev = event->pmu_private;

	gpu_pmu_selection_unclaim(&ev->sel);

	guard(mutex)(&gpu_pmu_mutex);
	hash_del(&ev->hashed);
	open_weight -= ev->weight;
	if (!--gpu_pmu_nr_open)
		perf_pmu_pin_for_leftovers(event);
	put_pid(ev->process);
	gpu_pmu_command_put(ev->command);
	gpu_pmu_selection_free(&ev->sel);
	kfree(ev);
}

/* The GPUs that perf has let the calling process count. */
u64 gpu_pmu_counted_by_caller(void)
{
	struct gpu_pmu_event *ev;
	unsigned int bucket;
	u64 gpus = 0;

	guard(mutex)(&gpu_pmu_mutex);
	hash_for_each(open_events, bucket, ev, hashed)
		if (ev->process == task_tgid(current) && READ_ONCE(ev->sel.claimed))
			gpus |= ev->sel.gpus;
	return gpus;
}

/* Claims the event's counters if the caller is privileged, and else only sees that it could. */
static int try_claim(const struct gpu_pmu_query *q, struct gpu_pmu_event *ev, bool will_await)
{
	struct gpu_pmu_counter *taken = NULL;
	unsigned int nr_slots = 0;

	scoped_guard(count_lock) {
		taken = gpu_pmu_selection_conflict(&ev->sel);
		if (taken && taken->signal && gpu_pmu_slots_full(taken))
			nr_slots = taken->signal->unit->nr_slots;
		if (!taken && q->privileged) {
			gpu_pmu_selection_claim(&ev->sel, will_await);
			gpu_pmu_command_watch(ev->command, ev->sel.gpus, false);
		}
	}
	if (nr_slots)
		return refuse(q, -ENOSPC,
			      "open events have all %u counters of dev%u, so none is left for %s: count fewer at a time",
			      nr_slots, taken->gpu->index, q->name);
	if (taken)
		return refuse(q, -EBUSY, "tile %u of dev%u is taken by another set or stream",
			      (u8)FIELD_GET(GPU_PMU_KEY_TILE, taken->key), taken->gpu->index);
	return 0;
}

/* Waits for fresh updates. A daemon that is late has not refused: its counters have a gap. */
static int await_providers(const struct gpu_pmu_query *q, struct gpu_pmu_event *ev)
{
	struct gpu_pmu_flush flush = {
		.devices = ev->sel.gpus,
		.timeout_ms = GPU_PMU_OPEN_WAIT_MS,
	};
	char reason[GPU_PMU_FEED_REASON_SIZE];
	int err;

	err = gpu_pmu_await_baselines(&flush);
	if (err)
		return err;

	err = gpu_pmu_units_refusal(&ev->sel, ~(flush.late | flush.absent), reason);
	return err ? refuse(q, err, "%s cannot be opened: %s", q->name, reason) : 0;
}

/*
 * A sibling is opened under a mutex that every PMU of the CPU shares, so it can wait only on the
 * way back to user space. A program does better to flush once, after all of its opens. Stock perf
 * cannot, and is known by giving every event a sample type, even in "perf stat".
 */
static int await_providers_later(struct gpu_pmu_event *ev)
{
	struct file *file;

	if (!ev->sel.pushed || !ev->perf->attr.sample_type)
		return 0;

	file = gpu_pmu_wait_file(ev->sel.gpus, GPU_PMU_OPEN_WAIT_MS);
	if (IS_ERR(file))
		return PTR_ERR(file);
	fput(file);
	return 0;
}

/* For a privileged caller, this has units turned on and baselines taken before the event starts. */
static int prepare(const struct gpu_pmu_query *q, struct gpu_pmu_event *ev)
{
	bool may_wait = q->privileged && ev->perf->group_leader == ev->perf;
	int err;

	err = try_claim(q, ev, may_wait);
	if (err || !q->privileged)
		return err;
	if (!may_wait)
		return await_providers_later(ev);

	err = gpu_pmu_units_await(&ev->sel);
	if (err)
		return refuse(q, err, "a unit could not be set up for %s", q->name);

	gpu_pmu_command_await_probe(ev->command);
	return await_providers(q, ev);
}

/* For PERF_EVENT_IOC_PERIOD, whose value is a rate if the event was opened with one. */
int gpu_pmu_check_period(struct perf_event *event, u64 value)
{
	struct gpu_pmu_event *ev = event->pmu_private;

	return ev->sel.streams || (ev->by_time && value > GPU_PMU_MAX_SAMPLE_HZ) ? -EINVAL : 0;
}

static struct gpu_pmu_event *event_alloc(const struct gpu_pmu_query *q, struct perf_event *event)
{
	struct gpu_pmu_event *ev = kzalloc(sizeof(*ev), GFP_KERNEL_ACCOUNT);

	if (!ev)
		return NULL;

	ev->perf = event;
	ev->opener = current->pid;
	ev->asked_cpu = event->cpu;
	ev->by_time = event->attr.freq && event->attr.sample_freq;
	ev->counts_losses = is_kind(q, GPU_PMU_KIND_LOST);
	INIT_LIST_HEAD(&ev->off);
	timerqueue_init(&ev->due);

	perf_event_keep_own_rate(event);
	/* A stream's unit cannot be shared in time, so a full pool must not rotate the stream. */
	if (is_kind(q, GPU_PMU_KIND_STREAM))
		perf_event_make_stream(event, !ev->by_time);
	if (q->mean)
		perf_event_pin_leader(event);
	if (is_sampling_event(event))
		perf_event_refuse_idle_bpf(event);
	return ev;
}

int gpu_pmu_event_init(struct perf_event *event)
{
	struct gpu_pmu_query q = {};
	struct gpu_pmu_event *ev;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;

	q.privileged = perfmon_capable();
	err = check_attr(&q, event) ?: decode(&q, &event->attr) ?: gpu_pmu_check_mean(&q, event);
	if (err)
		return err;

	ev = event_alloc(&q, event);
	if (!ev)
		return -ENOMEM;

	err = add_event(&q, ev);
	if (err) {
		kfree(ev);
		return err;
	}

	event->pmu_private = ev;
	err = prepare(&q, ev);
	if (err) {
		event_destroy(event);
		return err;
	}

	event->destroy = event_destroy;
	event->hw.state = PERF_HES_STOPPED;
	event->event_caps |= PERF_EV_CAP_READ_ACTIVE_PKG;
	return 0;
}
