// SPDX-License-Identifier: MIT
/*
 * One GPU's session, and the row of the model that it fills.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpus.h"
#include "health.h"
#include "monitor.h"

#define RETRY_NS		(5 * NS_PER_SECOND)

/* A GPU that takes longer to give fresh values goes without a wait for 100 times as long. */
#define SLOW_NS			(100 * NS_PER_MS)
#define SLOW_PENALTY		100

struct monitor_counter {
	enum figure_id id;
	/* It counts the figure's clocks. */
	bool clocks;
	/* Its rate times this is in the figure's measure, or for a share, in counts a second. */
	double scale;
};

static bool is_link(enum figure_id id)
{
	return id == FIGURE_LINK_TX || id == FIGURE_LINK_RX;
}

static void close_session(struct monitor *monitor)
{
	struct row *row = monitor->row;

	gpupmu_session_destroy(monitor->session);
	free(monitor->counters);
	*monitor = (struct monitor) { .ctx = monitor->ctx, .row = row };

	for (int id = 0; id < NR_FIGURES; id++)
		row->figures[id] = UNKNOWN_FIGURE;
	for (size_t i = 0; i < row->nr_links; i++)
		row->links[i].rate = UNKNOWN_FIGURE;
}

static void give_up(struct monitor *monitor, int err)
{
	snprintf(monitor->row->problem, sizeof(monitor->row->problem), "%s",
		 err == -ENOMEM ? "out of memory" : gpupmu_error(monitor->ctx));
	close_session(monitor);
	monitor->retry_ns = monotonic_ns() + RETRY_NS;
}

void monitor_forget(struct monitor *monitor)
{
	close_session(monitor);
	monitor->row->gone = true;
	monitor->row->asleep = false;
	monitor->row->problem[0] = '\0';
}

/* Whether the figure takes counters that other programs may want. */
static bool is_pooled(const struct gpupmu_gpu *gpu, enum figure_id id)
{
	const struct gpupmu_unit *unit;
	uint64_t total;

	for (size_t i = 0; is_link(id) && (unit = gpupmu_unit_at(gpu, i)); i++)
		if (!strcmp(gpupmu_unit_name(unit), "xgmi") &&
		    gpupmu_unit_property(unit, "counters_total", &total))
			return true;
	return false;
}

/*
 * Pooled counters take turns, one by one. The rest are a pinned group, which costs
 * one read and is not rotated with them.
 */
static int add_counter(struct monitor *monitor, const struct gpupmu_selector *selector,
		       struct monitor_counter counter, bool pooled)
{
	unsigned int flags = monitor->nr_counters ? GPUPMU_ADD_GROUPED : GPUPMU_ADD_PINNED;
	struct monitor_counter *counters;
	int ret;

	counters = grow(monitor->counters, monitor->nr_counters, sizeof(counter));
	if (!counters)
		return -ENOMEM;
	monitor->counters = counters;
	ret = gpupmu_session_add_selector(monitor->session, selector, pooled ? 0 : flags);
	if (ret < 0)
		return ret;
	counters[monitor->nr_counters++] = counter;
	return 0;
}

static int add_links(struct monitor *monitor, const struct gpupmu_event *event, unsigned int tile,
		     struct gpupmu_selector selector, struct monitor_counter counter, bool pooled)
{
	struct row *row = monitor->row;
	uint64_t mask;
	int err = 0;

	if (!gpupmu_event_on_tile(event, tile, &mask))
		return 0;
	if (tile != GPUPMU_TILE_COMMON)
		selector.config |= GPU_PMU_CONFIG_TILES(1U << tile);

	for (; mask && !err; mask &= mask - 1) {
		struct link *links = grow(row->links, row->nr_links, sizeof(*links));

		if (!links)
			return -ENOMEM;
		row->links = links;
		links[row->nr_links++] = (struct link) {
			.figure = counter.id,
			.tile = tile,
			.number = __builtin_ctzll(mask),
			.rate = UNKNOWN_FIGURE,
		};
		selector.instances = mask & -mask;
		err = add_counter(monitor, &selector, counter, pooled);
	}
	return err;
}

static double counts_per_rate(const struct gpupmu_event *event)
{
	return 1 / (gpupmu_event_scale(event) * gpupmu_event_rate_scale(event));
}

static int add_figure(struct monitor *monitor, const struct gpupmu_gpu *gpu, enum figure_id id,
		      const struct figure *figure, bool pooled)
{
	const struct gpupmu_event *event = figure->event;
	struct gpupmu_selector selector = { gpupmu_event_config(event), gpu_bit(gpu), 0 };
	struct monitor_counter counter = { id, false, counts_per_rate(event) * figure->scale };
	int err = 0;

	if (is_link(id)) {
		for (unsigned int tile = 0; !err && tile < gpupmu_gpu_tiles(gpu); tile++)
			err = add_links(monitor, event, tile, selector, counter, pooled);
		return err ?:
		       add_links(monitor, event, GPUPMU_TILE_COMMON, selector, counter, pooled);
	}

	err = add_counter(monitor, &selector, counter, pooled);
	if (err || !figure->clocks)
		return err;
	selector.config = gpupmu_event_config(figure->clocks);
	counter = (struct monitor_counter) { id, true, counts_per_rate(figure->clocks) };
	return add_counter(monitor, &selector, counter, pooled);
}

void monitor_open(struct monitor *monitor, const struct gpupmu_gpu *gpu)
{
	struct figure figures[NR_FIGURES];
	struct row *row = monitor->row;
	int err;

	monitor->index = gpupmu_gpu_index(gpu);
	if (strcmp(row->bus_id, gpupmu_gpu_bus_id(gpu)) != 0)
		row->nr_history = 0;
	snprintf(row->name, sizeof(row->name), "%s", gpupmu_gpu_name(gpu));
	snprintf(row->bus_id, sizeof(row->bus_id), "%s", gpupmu_gpu_bus_id(gpu));
	snprintf(row->vendor_index, sizeof(row->vendor_index), "%s", gpupmu_gpu_vendor_index(gpu));
	row->simulated = gpupmu_gpu_simulated(gpu);
	row->shown = true;
	row->gone = false;
	row->problem[0] = '\0';
	row->nr_links = 0;
	for (int id = 0; id < NR_FIGURES; id++) {
		row->has[id] = figure_find(gpu, id, &figures[id]);
		row->figures[id] = UNKNOWN_FIGURE;
	}
	row->package = figures[FIGURE_ENERGY].package;

	monitor->session = gpupmu_session_create(monitor->ctx);
	err = monitor->session ? 0 : -ENOMEM;
	for (int pooled = 0; pooled <= 1; pooled++)
		for (int id = 0; !err && id < NR_FIGURES; id++)
			if (row->has[id] && is_pooled(gpu, id) == pooled)
				err = add_figure(monitor, gpu, id, &figures[id], pooled);
	if (err)
		give_up(monitor, err);
}

bool monitor_fits(const struct monitor *monitor, const struct gpupmu_gpu *gpu)
{
	struct figure figure;

	for (int id = 0; id < NR_FIGURES; id++)
		if (monitor->row->has[id] != figure_find(gpu, id, &figure))
			return false;
	return !strcmp(monitor->row->name, gpupmu_gpu_name(gpu));
}

/*
 * Shows why the direct backend cannot read the GPU. Returns false if the GPU has not answered, as a
 * start would then wait for its driver.
 */
static bool check_health(struct monitor *monitor)
{
	struct row *row = monitor->row;
	struct gpu_status status;

	if (!find_status(monitor->ctx, monitor->index, &status))
		return true;

	row->asleep = status.asleep;
	snprintf(row->problem, sizeof(row->problem), "%s", status.asleep ? "" : status.problem);
	return status.asleep || status.state == POLLER_READY;
}

/* Makes one of the calls that wait for fresh values. */
static int wait_for_gpu(struct monitor *monitor, int (*call)(struct gpupmu_session *session))
{
	uint64_t began = monotonic_ns();
	int err = call(monitor->session);
	uint64_t waited = monotonic_ns() - began;

	if (waited > SLOW_NS)
		monitor->slow_ns = began + SLOW_PENALTY * waited;
	return err;
}

bool monitor_start(struct monitor *monitor)
{
	int err;

	if (!monitor->session || monitor->started || !check_health(monitor))
		return false;

	monitor->started = true;
	err = wait_for_gpu(monitor, gpupmu_session_start);
	if (err)
		give_up(monitor, err);
	return true;
}

static void fill_row(const struct monitor *monitor)
{
	struct row *row = monitor->row;
	struct link *link = row->links;

	for (int id = 0; id < NR_FIGURES; id++)
		row->figures[id] = row->has[id] ? (struct gpupmu_figure){} : UNKNOWN_FIGURE;

	for (size_t i = 0; i < monitor->nr_counters; i++) {
		const struct monitor_counter *counter = &monitor->counters[i];
		struct gpupmu_figure *figure = &row->figures[counter->id];
		struct gpupmu_figure rate = gpupmu_session_rate(monitor->session, (int)i,
								GPUPMU_LAST_INTERVAL);

		rate.value *= counter->scale;
		rate.bound *= counter->scale;
		figure->marks |= rate.marks;
		if (counter->clocks) {
			figure->value = rate.value ? figure->value / rate.value : NAN;
			figure->bound /= rate.value;
		} else {
			figure->value += rate.value;
			figure->bound += rate.bound;
		}
		if (is_link(counter->id))
			link++->rate = rate;
	}
}

void monitor_read(struct monitor *monitor, bool may_wait)
{
	int err;

	if (!monitor->started)
		return;

	/* With no wait the values are older, but a rate still runs between their own times. */
	if (may_wait && monotonic_ns() >= monitor->slow_ns)
		err = wait_for_gpu(monitor, gpupmu_session_refresh);
	else
		err = gpupmu_session_read(monitor->session);

	if (err) {
		give_up(monitor, err);
		return;
	}
	fill_row(monitor);
	check_health(monitor);
}
