// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening and closing events: from a perf_event_attr to a list of counters.
 *
 * This runs before perf's permission check. So unless the caller is privileged
 * it only allocates memory: it takes no hardware, wakes nobody and logs nothing.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/capability.h>
#include <linux/slab.h>

#include "compat/perf_event.h"
#include "core.h"

#define CONFIG_KNOWN	(GPU_PMU_CONFIG_EVENT | GPU_PMU_CONFIG_UNIT | GPU_PMU_CONFIG_RAW | \
			 GPU_PMU_CONFIG_SET | GPU_PMU_CONFIG_TILE_MASK)

LIST_HEAD(gpu_pmu_events);

/**
 * struct query - one open in progress
 * @privileged: the caller is perfmon_capable()
 * @name: of the event, for the log
 * @config: of the signals that it looks for
 * @entry: its catalog entry; NULL for a raw event
 * @set: its metric set, or NULL
 * @raw_code: the hardware id of a raw event
 * @devices: mask of the devices that it selects
 * @tiles: the tile selector
 * @instances: the instance selector
 * @tiles_found: tiles on which it selects something
 * @instances_found: instances that it selects on some tile
 * @nr_counters: how many counters it selects
 */
struct query {
	bool privileged;
	const char *name;
	u32 config;
	const struct gpu_pmu_entry *entry;
	struct gpu_pmu_set *set;
	u16 raw_code;
	u64 devices;
	u32 tiles;
	u64 instances;
	u32 tiles_found;
	u64 instances_found;
	unsigned int nr_counters;
};

#define refuse(q, err, fmt, ...)					\
({									\
	if ((q)->privileged)						\
		pr_notice_ratelimited(fmt "\n", ##__VA_ARGS__);		\
	(err);								\
})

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
	if (attr->config & ~CONFIG_KNOWN || perf_attr_config3(attr))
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

static int find_set(struct query *q, const struct perf_event_attr *attr)
{
	u32 id = FIELD_GET(GPU_PMU_CONFIG_SET, attr->config);

	q->set = id ? gpu_pmu_set_find(id) : NULL;
	return id && !q->set ? refuse(q, -EINVAL, "set %u is not loaded", id) : 0;
}

static bool offers(struct gpu_pmu_device *dev, u32 config)
{
	struct gpu_pmu_signal *signal;

	list_for_each_entry(signal, &dev->signals, entry)
		if (signal->config == config)
			return true;
	return false;
}

static int select_devices(struct query *q)
{
	u64 offering = 0, real = 0;
	struct gpu_pmu_node *node;
	unsigned int i;

	for (i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		if (q->devices && !(q->devices & BIT_ULL(i)))
			continue;

		node = gpu_pmu_nodes[i];
		if (!node || !node->present) {
			if (q->devices)
				return refuse(q, -ENODEV, "dev%u is not present", i);
		} else if (offers(node->dev, q->config)) {
			offering |= BIT_ULL(i);
			if (!(node->dev->flags & GPU_PMU_DEVICE_SIMULATED))
				real |= BIT_ULL(i);
		}
	}
	if (!offering)
		return refuse(q, -ENODEV, "no selected device has %s", q->name);

	/* Made-up counts are added to real ones only when asked for by number. */
	q->devices = !q->devices && real ? real : offering;
	return 0;
}

/* The tiles that a signal covers. */
static u32 signal_tiles(const struct gpu_pmu_device *dev, const struct gpu_pmu_signal *signal)
{
	if (signal->tile == GPU_PMU_TILE_COMMON)
		return GENMASK(dev->nr_tiles - 1, 0);
	return BIT(signal->tile);
}

/* Returns the mask of the instances that @q selects of @signal. */
static u64 selects(const struct query *q, const struct gpu_pmu_device *dev,
		   const struct gpu_pmu_signal *signal)
{
	/* A count for the whole device is never passed off as one tile's. */
	if (signal->config != q->config || (q->tiles && signal_tiles(dev, signal) & ~q->tiles))
		return 0;
	if (q->instances)
		return signal->instances & q->instances;
	return gpu_pmu_signal_instances(signal);
}

static struct gpu_pmu_node *lowest_node(u64 devices)
{
	return gpu_pmu_nodes[__ffs64(devices)];
}

static int check_raw(const struct query *q, const struct gpu_pmu_unit *unit, const char **chip)
{
	if (*chip && strcmp(*chip, unit->chip))
		return refuse(q, -EINVAL, "a raw event cannot span the chips %s and %s", *chip,
			      unit->chip);
	if (!unit->ops->valid_raw(unit->priv, q->raw_code))
		return refuse(q, -EINVAL, "%s has no raw event %#x", unit->chip, q->raw_code);

	*chip = unit->chip;
	return 0;
}

static int check_set(const struct query *q, const struct gpu_pmu_signal *signal)
{
	if (!gpu_pmu_signal_on_hw(signal) || !signal->unit->takes_sets)
		return refuse(q, -EINVAL, "%s takes no metric set", q->name);
	if (strcmp(q->set->chip, signal->unit->chip))
		return refuse(q, -EINVAL, "set %u is for the chip %s, not %s", q->set->id,
			      q->set->chip, signal->unit->chip);
	return 0;
}

/* Counts what @q selects, and refuses a selector that would go unused. */
static int survey(struct query *q)
{
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_device *dev;
	const char *chip = NULL;
	u64 devices, instances;
	int err;

	for (devices = q->devices; devices; devices &= devices - 1) {
		dev = lowest_node(devices)->dev;
		list_for_each_entry(signal, &dev->signals, entry) {
			instances = selects(q, dev, signal);
			if (!instances)
				continue;

			err = signal->event ? 0 : check_raw(q, signal->unit, &chip);
			if (!err && q->set)
				err = check_set(q, signal);
			if (err)
				return err;
			q->tiles_found |= signal_tiles(dev, signal);
			q->instances_found |= instances;
			q->nr_counters += hweight64(instances);
		}
	}

	if (q->tiles & ~q->tiles_found || q->instances & ~q->instances_found)
		return refuse(q, -ENODEV,
			      "no selected device has %s for tile_mask=%#x,link_mask=%#llx",
			      q->name, q->tiles & ~q->tiles_found,
			      q->instances & ~q->instances_found);
	return 0;
}

/* A raw id that has a name is counted under it, so that the two share a counter. */
static struct gpu_pmu_signal *named_twin(struct gpu_pmu_device *dev, struct gpu_pmu_signal *raw,
					 u16 code)
{
	struct gpu_pmu_signal *signal;

	list_for_each_entry(signal, &dev->signals, entry)
		if (signal->unit == raw->unit && signal->event && signal->code == code)
			return signal;
	return raw;
}

static int get_counters(const struct query *q, struct gpu_pmu_event *ev,
			struct gpu_pmu_node *node, struct gpu_pmu_signal *signal)
{
	u64 instances = selects(q, node->dev, signal);
	struct gpu_pmu_counter *counter;
	u32 config;

	if (!instances)
		return 0;

	if (!signal->event)
		signal = named_twin(node->dev, signal, q->raw_code);
	config = signal->config | (signal->event ? 0 : q->raw_code);

	for (; instances; instances &= instances - 1) {
		u64 key = gpu_pmu_key(config, signal->tile, __ffs64(instances));

		counter = gpu_pmu_counter_get(node, signal, key, q->set);
		if (!counter)
			return -ENOMEM;
		ev->counters[ev->nr_counters++] = counter;
	}
	ev->devices |= BIT_ULL(node->index);
	return 0;
}

/* Adds an event's needs to check @serial. Returns a counter that does not fit, or NULL. */
static struct gpu_pmu_counter *tally(const struct gpu_pmu_event *ev, u64 serial)
{
	struct gpu_pmu_counter *counter;
	struct gpu_pmu_unit *unit;
	unsigned int i;

	for (i = 0; i < ev->nr_counters; i++) {
		counter = ev->counters[i];
		if (!gpu_pmu_signal_needs_slot(counter->signal) || counter->tally == serial)
			continue;

		unit = counter->signal->unit;
		counter->tally = serial;
		if (unit->tally != serial) {
			unit->tally = serial;
			unit->demand = 0;
		}
		if (++unit->demand > unit->nr_slots)
			return counter;
	}
	return NULL;
}

static int check_member(const struct query *q, struct perf_event *member, u64 serial)
{
	struct gpu_pmu_counter *excess;

	if (is_software_event(member))
		return 0;
	if (member->pmu != &gpu_pmu)
		return refuse(q, -EINVAL, "a group cannot mix GPU events with those of %s",
			      member->pmu->name);

	excess = tally(member->pmu_private, serial);
	if (excess)
		return refuse(q, -EINVAL, "the group needs more than the %u counters of dev%u",
			      excess->signal->unit->nr_slots, excess->node->index);
	return 0;
}

/* Refuses an event or a group that could never run, even on idle hardware. */
static int check_fit(const struct query *q, const struct gpu_pmu_event *ev)
{
	struct perf_event *sibling, *leader = ev->perf->group_leader;
	struct gpu_pmu_counter *excess;
	static u64 serial;
	int err;

	lockdep_assert_held(&gpu_pmu_mutex);

	excess = tally(ev, ++serial);
	if (excess)
		return refuse(q, -ENOSPC,
			      "%s needs more than the %u counters of dev%u: select fewer links or cores",
			      q->name, excess->signal->unit->nr_slots, excess->node->index);

	/* perf holds the lock on the sibling list only when opening a sibling. */
	if (leader == ev->perf)
		return 0;

	err = check_member(q, leader, serial);
	for_each_sibling_event(sibling, leader)
		err = err ?: check_member(q, sibling, serial);
	return err;
}

static void event_free(struct gpu_pmu_event *ev)
{
	while (ev->nr_counters)
		gpu_pmu_counter_put(ev->counters[--ev->nr_counters]);
	kvfree(ev->streams);
	kvfree(ev);
}

static int event_create(struct query *q, struct perf_event *event)
{
	struct gpu_pmu_signal *signal;
	struct gpu_pmu_event *ev;
	u64 devices;
	int err;

	err = find_set(q, &event->attr) ?: select_devices(q) ?: survey(q);
	if (err)
		return err;

	ev = kvzalloc(struct_size(ev, counters, q->nr_counters), GFP_KERNEL_ACCOUNT);
	if (!ev)
		return -ENOMEM;
	ev->perf = event;
	timerqueue_init(&ev->due);
	INIT_LIST_HEAD(&ev->leaving);
	if (is_stream(q)) {
		ev->streams = kvcalloc(q->nr_counters, sizeof(*ev->streams), GFP_KERNEL_ACCOUNT);
		err = ev->streams ? 0 : -ENOMEM;
	}

	for (devices = q->devices; devices; devices &= devices - 1)
		list_for_each_entry(signal, &lowest_node(devices)->dev->signals, entry)
			err = err ?: get_counters(q, ev, lowest_node(devices), signal);

	err = err ?: check_fit(q, ev);
	if (err) {
		event_free(ev);
		return err;
	}

	list_add_tail(&ev->entry, &gpu_pmu_events);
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

	init_sampling(event->pmu_private);
	event->destroy = event_destroy;
	event->hw.state = PERF_HES_STOPPED;
	event->event_caps |= PERF_EV_CAP_READ_ACTIVE_PKG;
	/* Last, as the PMU may have moved during the wait. */
	event->cpu = gpu_pmu_cpu();
	return 0;
}
