// SPDX-License-Identifier: MIT
/*
 * Keeps a session open on each GPU, and fills the model from them.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "gpus.h"
#include "pmu.h"
#include "watch.h"

#define RETRY_NS		(5 * NS_PER_SECOND)

/* Its place in the array is its number in the session. */
struct counter {
	enum figure_id figure;
	/* It counts the figure's clocks. */
	bool clocks;
	struct series series;
};

/* A session for each GPU lets one fail, come or go without the others. */
struct source {
	struct gpupmu_session *session;
	/* Of its directory, which is a new one each time that it is added; 0 while absent. */
	ino_t inode;
	uint64_t retry_ns;
	uint64_t age_ns;
	uint64_t gap_ns;
	/* Only their numbers are used after the scan that found them. */
	struct figure figures[NR_FIGURES];
	/* Those of links are in the order of the row's links. */
	struct counter *counters;
	size_t nr_counters;
};

struct watch {
	struct gpupmu *ctx;
	uint64_t gpus;
	struct source sources[GPU_PMU_MAX_DEVICES];
	struct model model;
};

static bool is_link(enum figure_id id)
{
	return id == FIGURE_LINK_TX || id == FIGURE_LINK_RX;
}

static void close_source(struct source *source)
{
	gpupmu_session_destroy(source->session);
	free(source->counters);
	source->session = NULL;
	source->counters = NULL;
	source->nr_counters = 0;
}

static void give_up(struct watch *watch, unsigned int index, int err)
{
	struct row *row = &watch->model.rows[index];

	snprintf(row->problem, sizeof(row->problem), "%s",
		 err == -ENOMEM ? "out of memory" : gpupmu_error(watch->ctx));
	close_source(&watch->sources[index]);
	watch->sources[index].retry_ns = monotonic_ns() + RETRY_NS;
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
 * one read and one wait for a feed, and is not rotated with them.
 */
static int add_counter(struct source *source, const struct gpupmu_selector *selector,
		       struct counter counter, bool pooled)
{
	struct counter *counters = grow(source->counters, source->nr_counters, sizeof(*counters));
	unsigned int flags = source->nr_counters ? GPUPMU_ADD_GROUPED : GPUPMU_ADD_PINNED;
	int ret;

	if (!counters)
		return -ENOMEM;
	source->counters = counters;
	ret = gpupmu_session_add_selector(source->session, selector, pooled ? 0 : flags);
	if (ret < 0)
		return ret;
	counters[source->nr_counters++] = counter;
	return 0;
}

static int add_links(struct source *source, struct row *row, const struct gpupmu_gpu *gpu,
		     enum figure_id id, unsigned int tile, bool pooled)
{
	const struct gpupmu_event *event = source->figures[id].event;
	struct gpupmu_selector selector = {
		.config = gpupmu_event_config(event),
		.gpus = gpu_bit(gpu),
	};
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
			.figure = id,
			.tile = tile,
			.number = __builtin_ctzll(mask),
			.rate.value = NAN,
		};
		selector.instances = mask & -mask;
		err = add_counter(source, &selector, (struct counter){ .figure = id }, pooled);
	}
	return err;
}

static int add_figure(struct source *source, struct row *row, const struct gpupmu_gpu *gpu,
		      enum figure_id id, bool pooled)
{
	const struct figure *figure = &source->figures[id];
	struct gpupmu_selector selector = {
		.config = gpupmu_event_config(figure->event),
		.gpus = gpu_bit(gpu),
	};
	struct counter counter = { .figure = id };
	int err = 0;

	if (is_link(id)) {
		for (unsigned int tile = 0; !err && tile < gpupmu_gpu_tiles(gpu); tile++)
			err = add_links(source, row, gpu, id, tile, pooled);
		return err ?: add_links(source, row, gpu, id, GPUPMU_TILE_COMMON, pooled);
	}

	err = add_counter(source, &selector, counter, pooled);
	if (err || !figure->clocks)
		return err;
	selector.config = gpupmu_event_config(figure->clocks);
	counter.clocks = true;
	return add_counter(source, &selector, counter, pooled);
}

static struct sample take_sample(const struct source *source, size_t counter)
{
	return (struct sample) {
		.count = gpupmu_session_count(source->session, (int)counter),
		.enabled_ns = gpupmu_session_enabled_ns(source->session, (int)counter),
		.running_ns = gpupmu_session_running_ns(source->session, (int)counter),
		.gap_ns = gpupmu_session_gap_ns(source->session, 0),
	};
}

static int start_source(struct gpupmu *ctx, struct source *source, struct row *row,
			const struct gpupmu_gpu *gpu)
{
	int err = 0;

	source->session = gpupmu_session_create(ctx);
	if (!source->session)
		return -ENOMEM;

	for (int pooled = 0; pooled <= 1; pooled++)
		for (int id = 0; !err && id < NR_FIGURES; id++)
			if (row->has[id] && is_pooled(gpu, id) == pooled)
				err = add_figure(source, row, gpu, id, pooled);
	err = err ?: gpupmu_session_start(source->session);
	err = err ?: gpupmu_session_read(source->session);
	if (err)
		return err;

	source->gap_ns = gpupmu_session_gap_ns(source->session, 0);
	for (size_t i = 0; i < source->nr_counters; i++) {
		struct sample first = take_sample(source, i);

		series_init(&source->counters[i].series, source->age_ns, &first);
	}
	return 0;
}

static void open_source(struct watch *watch, const struct gpupmu_gpu *gpu)
{
	unsigned int index = gpupmu_gpu_index(gpu);
	struct source *source = &watch->sources[index];
	struct row *row = &watch->model.rows[index];
	int err;

	if (strcmp(row->bus_id, gpupmu_gpu_bus_id(gpu)) != 0)
		row->nr_history = 0;
	snprintf(row->name, sizeof(row->name), "%s", gpupmu_gpu_name(gpu));
	snprintf(row->bus_id, sizeof(row->bus_id), "%s", gpupmu_gpu_bus_id(gpu));
	row->simulated = gpupmu_gpu_simulated(gpu);
	row->shown = true;
	row->gone = false;
	row->problem[0] = '\0';
	row->nr_links = 0;
	for (int id = 0; id < NR_FIGURES; id++) {
		row->has[id] = figure_find(gpu, id, &source->figures[id]);
		row->figures[id] = (struct reading){ .value = NAN };
	}
	row->package = source->figures[FIGURE_ENERGY].package;
	source->age_ns = (gpupmu_gpu_interval_ms(gpu) + gpupmu_gpu_refresh_ms(gpu)) * NS_PER_MS;

	err = start_source(watch->ctx, source, row, gpu);
	if (err)
		give_up(watch, index, err);
}

/* A scan reads every event of every GPU, so it is made only when there is one to open. */
static void follow_gpus(struct watch *watch)
{
	const struct gpupmu_gpu *gpu;
	uint64_t wanted = 0;

	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		struct source *source = &watch->sources[i];
		struct stat status;
		char path[40];

		if (watch->gpus && !(watch->gpus >> i & 1))
			continue;
		snprintf(path, sizeof(path), CLASS_DIR "/dev%u", i);
		if (stat(path, &status))
			status.st_ino = 0;
		if (status.st_ino != source->inode) {
			close_source(source);
			source->inode = status.st_ino;
			source->retry_ns = 0;
			watch->model.rows[i].gone = true;
			watch->model.rows[i].problem[0] = '\0';
		}
		if (source->inode && !source->session && monotonic_ns() >= source->retry_ns)
			wanted |= 1ULL << i;
	}

	if (!wanted || gpupmu_scan(watch->ctx) < 0)
		return;
	for (size_t i = 0; (gpu = gpupmu_gpu_at(watch->ctx, i)); i++)
		if (wanted & gpu_bit(gpu))
			open_source(watch, gpu);
}

static void read_source(struct watch *watch, unsigned int index)
{
	struct source *source = &watch->sources[index];
	int err = gpupmu_session_read(source->session);

	if (err)
		give_up(watch, index, err);
	for (size_t i = 0; i < source->nr_counters; i++) {
		struct sample sample = take_sample(source, i);

		series_add(&source->counters[i].series, &sample);
	}
}

static void fill_row(struct row *row, struct source *source)
{
	uint64_t gap_ns = source->session ? gpupmu_session_gap_ns(source->session, 0) : 0;
	double counts[NR_FIGURES] = {}, clocks[NR_FIGURES] = {};
	struct link *link = row->links;

	row->gap = source->session && gap_ns != source->gap_ns;
	source->gap_ns = gap_ns;
	for (size_t i = 0; i < row->nr_links; i++)
		row->links[i].rate = (struct reading){ .value = NAN };
	for (int id = 0; id < NR_FIGURES; id++)
		row->figures[id] = (struct reading){ NAN, source->figures[id].sampled, false };

	for (size_t i = 0; i < source->nr_counters; i++) {
		struct counter *counter = &source->counters[i];
		const enum figure_id id = counter->figure;
		const struct figure *figure = &source->figures[id];
		struct reading *sum = &row->figures[id];
		const struct reading *rate = &counter->series.rate;

		series_close(&counter->series);
		(counter->clocks ? clocks : counts)[id] += rate->value;
		sum->value = figure_rate(figure, counts[id], clocks[id], 1);
		sum->estimated |= rate->estimated;
		sum->gap |= rate->gap;
		row->gap |= rate->gap;

		if (is_link(id)) {
			link->rate = *rate;
			link->rate.value *= figure->scale;
			link->rate.estimated |= figure->sampled;
			link++;
		}
	}
}

bool watch_steps(struct watch *watch)
{
	bool any = false;

	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		if (watch->sources[i].session && watch->sources[i].age_ns) {
			read_source(watch, i);
			any = true;
		}
	}
	return any;
}

bool watch_frame(struct watch *watch, struct error *error)
{
	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		if (watch->sources[i].session)
			read_source(watch, i);
		fill_row(&watch->model.rows[i], &watch->sources[i]);
	}
	if (!model_advance(&watch->model, error))
		return false;
	follow_gpus(watch);
	return true;
}

const struct model *watch_model(const struct watch *watch)
{
	return &watch->model;
}

struct watch *watch_new(struct gpupmu *ctx, uint64_t gpus, struct error *error)
{
	struct watch *watch = calloc(1, sizeof(*watch));

	if (!watch) {
		set_error(error, "out of memory");
		return NULL;
	}

	watch->ctx = ctx;
	watch->gpus = gpus;
	follow_gpus(watch);
	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++)
		if (watch->sources[i].session)
			return watch;

	set_error(error, "%s", *gpupmu_error(ctx) ? gpupmu_error(ctx) : "the GPUs are gone");
	watch_free(watch);
	return NULL;
}

void watch_free(struct watch *watch)
{
	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		close_source(&watch->sources[i]);
		free(watch->model.rows[i].links);
	}
	free(watch);
}
