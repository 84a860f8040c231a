// SPDX-License-Identifier: MIT
/*
 * Source: busy, from the perf PMU of i915 or xe.
 *
 * Both count for each engine and do not say when engines overlap. A sum could
 * exceed the time, so each interval is given to its busiest engine.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hw/sources.h"
#include "hw/vendor_pmu.h"

#define MAX_GTS		4
#define MAX_INSTANCES	9

/* Far above any engine's timestamp clock. */
#define MAX_TICKS	(1ULL << 32)

/* i915's PMU for this address has no address in its name. */
#define INTEGRATED	"0000:00:02.0"

/* By i915's names, in the order of xe's numbers. */
static const char * const classes[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };

struct tally {
	uint64_t config;
	int fd;
	uint64_t last;
};

/* i915 has only @active, in nanoseconds. */
struct engine {
	struct tally active;
	struct tally total;
};

/* Until @sifted, xe's @engines are all that there could be: sysfs does not list them. */
struct intel {
	struct vendor_pmu pmu;
	bool xe;
	bool sifted;
	bool open;
	uint64_t read_ns;
	struct raw_reading sum;
	size_t nr_engines;
	struct engine engines[MAX_GTS * ARRAY_SIZE(classes) * MAX_INSTANCES];
};

static bool intel_pmu_claims(const struct gpu_address *at)
{
	return !strcmp(at->driver, "i915") || !strcmp(at->driver, "xe");
}

static void add_engine(struct intel *intel, uint64_t active, uint64_t total)
{
	intel->engines[intel->nr_engines++] = (struct engine) {
		.active = { .config = active, .fd = -1 },
		.total = { .config = total, .fd = -1 },
	};
}

static void list_i915_engines(struct intel *intel)
{
	uint64_t config;
	char name[32];

	for (size_t class = 0; class < ARRAY_SIZE(classes); class++) {
		for (int instance = 0; instance < MAX_INSTANCES; instance++) {
			snprintf(name, sizeof(name), "%s%d-busy", classes[class], instance);
			if (vendor_pmu_event(&intel->pmu, name, &config))
				add_engine(intel, config, 0);
		}
	}
	intel->sifted = true;
}

static void list_xe_engines(struct intel *intel)
{
	const struct vendor_pmu *pmu = &intel->pmu;
	uint64_t active, total;

	if (!vendor_pmu_event(pmu, "engine-active-ticks", &active) ||
	    !vendor_pmu_event(pmu, "engine-total-ticks", &total))
		return;

	for (size_t i = 0; i < ARRAY_SIZE(intel->engines); i++) {
		size_t class = i / MAX_INSTANCES;
		uint64_t engine = 0;

		if (vendor_pmu_set(pmu, "gt", class / ARRAY_SIZE(classes), &engine) &&
		    vendor_pmu_set(pmu, "engine_class", class % ARRAY_SIZE(classes), &engine) &&
		    vendor_pmu_set(pmu, "engine_instance", i % MAX_INSTANCES, &engine))
			add_engine(intel, active | engine, total | engine);
	}
}

static bool lacks(struct reader *reader, const char *what)
{
	reader_fail(reader, "this kernel's %s has no %s for it", reader->gpu->at->driver, what);
	reader_absent(reader, DEVICE_EVENT(BUSY), "%s", reader->error);
	return false;
}

static bool intel_pmu_probe(struct reader *reader)
{
	struct intel *intel = calloc(1, sizeof(*intel));
	const struct gpu *gpu = reader->gpu;

	reader->priv = intel;
	if (!intel)
		return reader_fail(reader, "out of memory");

	intel->xe = !strcmp(gpu->at->driver, "xe");
	if (!vendor_pmu_find(&intel->pmu, gpu->at, "%s_%s", gpu->at->driver, gpu->at->bus_id) &&
	    (intel->xe || strcmp(gpu->at->bus_id, INTEGRATED) != 0 ||
	     !vendor_pmu_find(&intel->pmu, gpu->at, "i915")))
		return lacks(reader, "perf PMU");

	if (intel->xe)
		list_xe_engines(intel);
	else
		list_i915_engines(intel);
	if (!intel->nr_engines)
		return lacks(reader, "engine events");

	snprintf(reader->origin, sizeof(reader->origin), "%s PMU", gpu->at->driver);
	return reader_add(reader, &(struct counter) {
		.event = DEVICE_EVENT(BUSY),
		.tile = GPU_PMU_TILE_COMMON,
		.instance = NO_INSTANCE,
		.sampled = true,
		.scale = { intel->xe ? READING_SHARE : READING_TOTAL, 1, 1, 0, MAX_TICKS },
	});
}

/* An open event pins the driver, and xe's keeps the GPU awake. */
static void intel_pmu_rest(struct reader *reader)
{
	struct intel *intel = reader->priv;

	for (size_t i = 0; i < intel->nr_engines; i++) {
		vendor_pmu_close(&intel->engines[i].active.fd);
		vendor_pmu_close(&intel->engines[i].total.fd);
	}
	intel->open = false;
}

static bool open_tally(const struct intel *intel, struct tally *tally, int cpu)
{
	tally->fd = vendor_pmu_open(&intel->pmu, tally->config, cpu);
	tally->last = 0;
	return tally->fd >= 0;
}

static bool open_engines(struct reader *reader)
{
	struct intel *intel = reader->priv;
	int cpu = vendor_pmu_cpu(&intel->pmu, 0);

	if (!vendor_pmu_present(&intel->pmu, reader))
		return false;

	for (size_t i = 0; i < intel->nr_engines;) {
		struct engine *engine = &intel->engines[i];

		if (open_tally(intel, &engine->active, cpu)) {
			if (intel->xe && !open_tally(intel, &engine->total, cpu))
				return vendor_pmu_refused(&intel->pmu, reader);
			i++;
		} else if (!intel->sifted && errno == ENOENT) {
			*engine = intel->engines[--intel->nr_engines];
		} else {
			return vendor_pmu_refused(&intel->pmu, reader);
		}
	}

	intel->sifted = true;
	intel->open = intel->nr_engines;
	return intel->open || reader_fail(reader, "the PMU %s knows no engine", intel->pmu.name);
}

/* @rise is negative if the driver has taken time back, or restarted. */
static bool read_tally(struct tally *tally, int64_t *rise)
{
	struct vendor_count count;

	if (!vendor_pmu_read(tally->fd, &count))
		return false;

	*rise = (int64_t)(count.value - tally->last);
	tally->last = count.value;
	return true;
}

/* The @first reading after opening is only a baseline. */
static bool read_engines(struct reader *reader, bool first)
{
	struct counter *counter = &reader->counters[0];
	struct intel *intel = reader->priv;
	struct raw_reading busiest = { 0 };
	uint64_t now = monotonic_ns();
	double most = -1;

	counter->valid = true;
	for (size_t i = 0; i < intel->nr_engines; i++) {
		int64_t active, total = (int64_t)(now - intel->read_ns);

		if (!read_tally(&intel->engines[i].active, &active) ||
		    (intel->xe && !read_tally(&intel->engines[i].total, &total)))
			return reader_fail(reader, "the PMU %s has stopped", intel->pmu.name);
		if (first)
			continue;

		if (active < 0 || total < 0) {
			counter->valid = false;
		} else if (total && (double)active / (double)total > most) {
			most = (double)active / (double)total;
			busiest = (struct raw_reading) { .value = active < total ? active : total,
							 .base = total };
		}
	}

	intel->read_ns = now;
	intel->sum.value += busiest.value;
	intel->sum.base += busiest.base;
	counter->reading = intel->sum;
	return true;
}

static bool intel_pmu_read(struct reader *reader)
{
	struct intel *intel = reader->priv;
	bool first = !intel->open;

	if (!reader->counters[0].wanted) {
		intel_pmu_rest(reader);
		return vendor_pmu_present(&intel->pmu, reader);
	}

	if ((!first || open_engines(reader)) && read_engines(reader, first))
		return true;

	intel_pmu_rest(reader);
	return false;
}

static void intel_pmu_release(struct reader *reader)
{
	free(reader->priv);
}

const struct source intel_pmu_source = {
	.claims = intel_pmu_claims,
	.probe = intel_pmu_probe,
	.read = intel_pmu_read,
	.rest = intel_pmu_rest,
	.release = intel_pmu_release,
};
