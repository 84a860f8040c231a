// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening and closing events.
 *
 * This runs before perf's permission check. So unless the caller is privileged
 * it only allocates memory: it takes no hardware, wakes nobody and logs nothing.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/capability.h>
#include <linux/slab.h>

#include "compat/perf_event.h"
#include "select.h"

#define CONFIG_KNOWN	(GPU_PMU_CONFIG_EVENT | GPU_PMU_CONFIG_UNIT | GPU_PMU_CONFIG_RAW | \
			 GPU_PMU_CONFIG_SET | GPU_PMU_CONFIG_TILE_MASK)

LIST_HEAD(gpu_pmu_events);

/* The length of that list, and the sum of its events' nr_counters (gpu_pmu_mutex). */
static unsigned int nr_open, nr_selected;

static int check_attr(const struct query *q, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->cpu < 0 || event->attach_state & PERF_ATTACH_TASK)
		return refuse(q, -EINVAL, "GPU events are system-wide, not per task: use -a");
	if (has_branch_stack(event) || attr->precise_ip)
		return refuse(q, -EOPNOTSUPP, "a GPU sample has no precise IP and no branches");
	if (attr->freq && attr->sample_freq > GPU_PMU_MAX_SAMPLE_HZ)
		return refuse(q, -EINVAL, "the sample rate is over %d Hz", GPU_PMU_MAX_SAMPLE_HZ);

	/* perf sets exclude_guest unasked, so that one has to pass. */
	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	    attr->exclude_idle || attr->exclude_host)
		return refuse(q, -EINVAL, "GPU events cannot be filtered by CPU mode");
	if (attr->config & ~CONFIG_KNOWN || perf_attr_later_configs(attr))
		return refuse(q, -EINVAL, "reserved config bits are set");
	return 0;
}

static bool is_stream(const struct query *q)
{
	return q->entry && q->entry->kind == GPU_PMU_KIND_STREAM;
}

static int decode_stream(struct query *q, const struct perf_event_attr *attr)
{
	if (attr->config2 & ~GPU_PMU_CONFIG2_REPORT_NS)
		return refuse(q, -EINVAL, "reserved config2 bits are set");
	if (attr->sample_period && !(attr->sample_type & PERF_SAMPLE_RAW))
		return refuse(q, -EINVAL, "%s needs raw samples: use -R", q->name);

	q->instances = 0;
	return 0;
}

static int decode(struct query *q, const struct perf_event_attr *attr)
{
	unsigned int unit = FIELD_GET(GPU_PMU_CONFIG_UNIT, attr->config);
	unsigned int id = FIELD_GET(GPU_PMU_CONFIG_EVENT, attr->config);
	const char *unit_name = gpu_pmu_catalog_unit_name(unit);

	if (!unit)
		return refuse(q, -EINVAL, "no event is named, only selectors");
	if (!unit_name)
		return refuse(q, -EINVAL, "unknown unit %#x", unit);

	q->devices = attr->config1;
	q->tiles = FIELD_GET(GPU_PMU_CONFIG_TILE_MASK, attr->config);
	q->instances = attr->config2;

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
	if (q->entry->needs_set && !(attr->config & GPU_PMU_CONFIG_SET))
		return refuse(q, -EINVAL, "%s needs a metric set: add set=", q->name);

	return is_stream(q) ? decode_stream(q, attr) : 0;
}

static void event_free(struct gpu_pmu_event *ev)
{
	while (ev->nr_counters)
		gpu_pmu_counter_put(ev->counters[--ev->nr_counters]);
	kvfree(ev->streams);
	kvfree(ev);
}

/* These bound the time that perf keeps interrupts off for. Nobody can use up root's share. */
static int check_room(const struct query *q)
{
	unsigned int shift = !q->privileged;

	if (nr_open >= GPU_PMU_MAX_OPEN_EVENTS >> shift)
		return refuse(q, -ENFILE, "%u GPU events are open already", nr_open);
	if (nr_selected + q->nr_counters > GPU_PMU_MAX_SELECTED >> shift)
		return refuse(q, -ENFILE, "the open events would select over %u counters in all",
			      GPU_PMU_MAX_SELECTED);
	return 0;
}

static int event_create(struct query *q, struct perf_event *event)
{
	struct gpu_pmu_event *ev;
	int err;

	err = gpu_pmu_select(q, &event->attr) ?: check_room(q);
	if (err)
		return err;

	ev = kvzalloc(struct_size(ev, counters, q->nr_counters), GFP_KERNEL_ACCOUNT);
	if (!ev)
		return -ENOMEM;
	ev->perf = event;
	ev->counts_losses = q->entry && q->entry->kind == GPU_PMU_KIND_LOST;
	timerqueue_init(&ev->due);
	INIT_LIST_HEAD(&ev->leaving);
	if (is_stream(q)) {
		ev->streams = kvcalloc(q->nr_counters, sizeof(*ev->streams), GFP_KERNEL_ACCOUNT);
		err = ev->streams ? 0 : -ENOMEM;
	}

	err = err ?: gpu_pmu_select_counters(q, ev);
	if (err) {
		event_free(ev);
		return err;
	}

	list_add_tail(&ev->entry, &gpu_pmu_events);
	nr_open++;
	nr_selected += ev->nr_counters;
	event->pmu_private = ev;
	return 0;
}

static void event_destroy(struct perf_event *event)
{
	struct gpu_pmu_event *ev = event->pmu_private;
	unsigned long flags = gpu_pmu_lock();
	u64 setup = gpu_pmu_event_unwant(ev);

	gpu_pmu_unlock(flags);
	gpu_pmu_setup_devices(setup);

	mutex_lock(&gpu_pmu_mutex);
	list_del(&ev->entry);
	nr_open--;
	nr_selected -= ev->nr_counters;
	event_free(ev);
	gpu_pmu_check_orphans(event);
	mutex_unlock(&gpu_pmu_mutex);
}

/* Claims units, has them turned on and gets baselines, before the event can start. */
static int announce(const struct query *q, struct gpu_pmu_event *ev)
{
	unsigned long flags = gpu_pmu_lock();
	struct gpu_pmu_counter *taken = gpu_pmu_event_conflict(ev);
	u64 setup = !taken && q->privileged ? gpu_pmu_event_want(ev) : 0;
	int err;

	gpu_pmu_unlock(flags);
	if (taken)
		return refuse(q, -EBUSY, "tile %u of dev%u is taken by another set or stream",
			      (u8)FIELD_GET(GPU_PMU_KEY_TILE, taken->key), taken->node->index);

	/* A sibling is opened under a mutex that every PMU of the CPU shares. */
	if (!q->privileged || ev->perf->group_leader != ev->perf) {
		gpu_pmu_setup_later(setup);
		return 0;
	}

	gpu_pmu_setup_devices(setup);
	err = gpu_pmu_setup_error(ev);
	if (err)
		return refuse(q, err, "a unit could not be set up for %s", q->name);
	return gpu_pmu_push_flush(ev->devices);
}

static void init_sampling(struct gpu_pmu_event *ev)
{
	struct perf_event *event = ev->perf;
	struct perf_event_attr *attr = &event->attr;

	/* Our timer keeps the rate. With this set, perf would adjust a period at each tick. */
	ev->by_time = attr->freq && attr->sample_freq;
	attr->freq = 0;
	if (!ev->streams)
		return;

	/* Its unit cannot be time-shared, so it must not be rotated for a full pool. */
	if (event->group_leader == event)
		attr->pinned = 1;
	if (!ev->by_time && !attr->watermark && !attr->wakeup_events)
		attr->wakeup_events = 1;
}

/* For PERF_EVENT_IOC_PERIOD, whose value is a rate if the event was opened with one. */
int gpu_pmu_check_period(struct perf_event *event, u64 value)
{
	struct gpu_pmu_event *ev = event->pmu_private;

	return ev->streams || (ev->by_time && value > GPU_PMU_MAX_SAMPLE_HZ) ? -EINVAL : 0;
}

int gpu_pmu_event_init(struct perf_event *event)
{
	struct query q = {};
	int err;

	if (event->attr.type != gpu_pmu.type)
		return -ENOENT;

	q.privileged = perfmon_capable();
	err = check_attr(&q, event) ?: decode(&q, &event->attr);
	if (err)
		return err;

	mutex_lock(&gpu_pmu_mutex);
	err = event_create(&q, event);
	mutex_unlock(&gpu_pmu_mutex);
	if (err)
		return err;

	err = announce(&q, event->pmu_private);
	if (err) {
		event_destroy(event);
		return err;
	}

	/* A leader with no GPU sibling left was moved without our seeing it. */
	gpu_pmu_mend_leader(event->group_leader);
	init_sampling(event->pmu_private);
	event->destroy = event_destroy;
	event->hw.state = PERF_HES_STOPPED;
	event->event_caps |= PERF_EV_CAP_READ_ACTIVE_PKG;
	/* Last, as the PMU may have moved during the wait. */
	event->cpu = gpu_pmu_cpu();
	return 0;
}
