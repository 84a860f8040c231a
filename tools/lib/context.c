// SPDX-License-Identifier: MIT
/*
 * Contexts, and the handles that a scan leaves in them.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "sysfs.h"

struct gpupmu *gpupmu_new(void)
{
	return calloc(1, sizeof(struct gpupmu));
}

void gpupmu_free(struct gpupmu *ctx)
{
	if (ctx)
		lib_forget_gpus(ctx);
	free(ctx);
}

const char *gpupmu_error(const struct gpupmu *ctx)
{
	return ctx ? ctx->error.text : "out of memory";
}

const struct gpupmu_gpu *gpupmu_gpu_at(const struct gpupmu *ctx, size_t i)
{
	return i < ctx->nr_gpus ? &ctx->gpus[i] : NULL;
}

static bool has_index(const struct gpupmu_gpu *gpu, const char *key)
{
	uint64_t index;

	return parse_number(strncasecmp(key, "dev", 3) ? key : key + 3, UINT_MAX, &index) &&
	       index == gpu->index;
}

static bool has_id(const struct gpupmu_gpu *gpu, const char *key)
{
	return *key && (!strcasecmp(key, gpu->bus_id) || !strcasecmp(key, gpu->uuid));
}

static int no_such_gpu(struct gpupmu *ctx, const char *key)
{
	const char *ids[2 * GPU_PMU_MAX_DEVICES], *near;

	for (size_t i = 0; i < ctx->nr_gpus; i++) {
		ids[2 * i] = ctx->gpus[i].bus_id;
		ids[2 * i + 1] = ctx->gpus[i].uuid;
	}
	near = nearest_name(key, ids, 2 * ctx->nr_gpus);
	if (near)
		return refuse(ctx, ENODEV, "there is no GPU \"%s\"; did you mean \"%s\"?", key,
			      near);
	return refuse(ctx, ENODEV, "there is no GPU \"%s\"; \"gpupmu list\" shows them", key);
}

int gpupmu_gpu_find(struct gpupmu *ctx, const char *key, const struct gpupmu_gpu **gpu)
{
	int err = lib_scan_once(ctx);
	size_t found = 0;

	*gpu = NULL;
	if (err)
		return err;

	for (size_t i = 0; i < ctx->nr_gpus; i++) {
		if (has_index(&ctx->gpus[i], key)) {
			*gpu = &ctx->gpus[i];
			return 0;
		}
		if (has_id(&ctx->gpus[i], key)) {
			*gpu = &ctx->gpus[i];
			found++;
		}
	}
	if (found <= 1)
		return found ? 0 : no_such_gpu(ctx, key);

	*gpu = NULL;
	return refuse(ctx, EINVAL, "%zu GPUs are \"%s\": give the number of one", found, key);
}

unsigned int gpupmu_gpu_index(const struct gpupmu_gpu *gpu)
{
	return gpu->index;
}

const char *gpupmu_gpu_vendor_index(const struct gpupmu_gpu *gpu)
{
	return gpu->vendor_index;
}

const char *gpupmu_gpu_name(const struct gpupmu_gpu *gpu)
{
	return gpu->name;
}

const char *gpupmu_gpu_bus_id(const struct gpupmu_gpu *gpu)
{
	return gpu->bus_id;
}

const char *gpupmu_gpu_uuid(const struct gpupmu_gpu *gpu)
{
	return gpu->uuid;
}

const char *gpupmu_gpu_source(const struct gpupmu_gpu *gpu)
{
	return gpu->source;
}

bool gpupmu_gpu_simulated(const struct gpupmu_gpu *gpu)
{
	return gpu->simulated;
}

unsigned int gpupmu_gpu_tiles(const struct gpupmu_gpu *gpu)
{
	return gpu->tiles;
}

unsigned int gpupmu_gpu_interval_ms(const struct gpupmu_gpu *gpu)
{
	return gpu->interval_ms;
}

unsigned int gpupmu_gpu_refresh_ms(const struct gpupmu_gpu *gpu)
{
	return gpu->refresh_ms;
}

const struct gpupmu_unit *gpupmu_unit_at(const struct gpupmu_gpu *gpu, size_t i)
{
	return i < gpu->nr_units ? &gpu->units[i] : NULL;
}

const char *gpupmu_unit_name(const struct gpupmu_unit *unit)
{
	return unit->name;
}

unsigned int gpupmu_unit_tile(const struct gpupmu_unit *unit)
{
	return unit->place == PLACE_COMMON ? GPUPMU_TILE_COMMON : unit->place;
}

const char *gpupmu_unit_chip(const struct gpupmu_unit *unit)
{
	return unit->chip;
}

uint64_t gpupmu_unit_instances(const struct gpupmu_unit *unit)
{
	return unit->instances;
}

bool gpupmu_unit_property(const struct gpupmu_unit *unit, const char *name, uint64_t *value)
{
	char path[PATH_MAX], place[NAME_SIZE];

	snprintf(path, sizeof(path), CLASS_DIR "/dev%u/%s/%s/%s", unit->gpu,
		 lib_place_name(unit->place, place), unit->name, name);
	return !strchr(name, '/') && sysfs_number(AT_FDCWD, path, value);
}

const struct gpupmu_event *gpupmu_event_at(const struct gpupmu_gpu *gpu, size_t i)
{
	return i < gpu->nr_events ? &gpu->events[i] : NULL;
}

const struct gpupmu_event *gpupmu_event_find(const struct gpupmu_gpu *gpu, const char *name)
{
	for (size_t i = 0; i < gpu->nr_events; i++)
		if (!strcasecmp(gpu->events[i].name, name))
			return &gpu->events[i];
	return NULL;
}

const char *gpupmu_event_name(const struct gpupmu_event *event)
{
	return event->name;
}

const char *gpupmu_event_description(const struct gpupmu_event *event)
{
	return event->description;
}

uint64_t gpupmu_event_config(const struct gpupmu_event *event)
{
	return event->config;
}

const char *gpupmu_event_measure(const struct gpupmu_event *event)
{
	return event->measure;
}

double gpupmu_event_scale(const struct gpupmu_event *event)
{
	return event->scale;
}

bool gpupmu_event_sampled(const struct gpupmu_event *event)
{
	return event->sampled;
}

bool gpupmu_event_on_tile(const struct gpupmu_event *event, unsigned int tile, uint64_t *instances)
{
	unsigned int place = tile == GPUPMU_TILE_COMMON ? PLACE_COMMON : tile;

	if ((tile >= GPU_PMU_MAX_TILES && tile != GPUPMU_TILE_COMMON) ||
	    !(event->places >> place & 1))
		return false;

	if (instances)
		*instances = event->instances[place];
	return true;
}

enum gpupmu_kind gpupmu_event_kind(const struct gpupmu_event *event)
{
	return event->quantity->kind;
}

enum gpupmu_combination gpupmu_event_combination(const struct gpupmu_event *event)
{
	return event->quantity->combination;
}

const char *gpupmu_event_rate_measure(const struct gpupmu_event *event)
{
	return event->quantity->rate_measure;
}

double gpupmu_event_rate_scale(const struct gpupmu_event *event)
{
	return event->quantity->rate_scale;
}

unsigned int gpupmu_event_refresh_ms(const struct gpupmu_event *event)
{
	return event->refresh_ms;
}
