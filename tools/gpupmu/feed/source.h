/* SPDX-License-Identifier: MIT */
/*
 * What a source of GPU data has to do. It only takes raw readings: wraps, resets,
 * gauges and scaling are accumulator.c's business, and it prints nothing.
 *
 * Several sources may read one GPU, each through a reader. One thread makes all
 * the calls for a GPU, but different GPUs are read at the same time.
 */
#ifndef GPUPMU_SOURCE_H
#define GPUPMU_SOURCE_H

#include <linux/gpu_pmu.h>
#include <stddef.h>
#include <sys/types.h>

#include "accumulator.h"
#include "catalog.h"
#include "util.h"

#define GPU_MAX_READERS		4
#define REASON_SIZE		160

/* In place of an instance, for an event that is not per link. */
#define NO_INSTANCE		(-1)

/**
 * struct counter - one reading of a GPU, and the event that it feeds
 * @event: as GPU_PMU_CONFIG() gives it
 * @tile: tile number, or %GPU_PMU_TILE_COMMON
 * @instance: link, or %NO_INSTANCE
 * @sampled: it is an estimate. A gauge always is.
 * @scale: what its readings mean
 * @where: the source's own, to find the reading by
 * @wanted: an event is open on it
 * @valid: false before each read, which sets it for each @reading that it takes
 * @reading: the latest
 * @acc: the daemon's
 * @channel: the daemon's
 */
struct counter {
	uint32_t event;
	uint8_t tile;
	int instance;
	bool sampled;
	struct scale scale;
	size_t where;
	bool wanted;
	bool valid;
	struct raw_reading reading;
	struct accumulator acc;
	uint16_t channel;
};

/**
 * struct reader - one source on one GPU
 * @source: the source
 * @gpu: the GPU
 * @priv: the source's own
 * @origin: what is read, in a few words, such as "amdgpu gpu_metrics 1.5"
 * @refresh_ms: how old the source's data may be
 * @max_interval_ms: if not zero, it must be read at least this often
 * @error: why the last probe or read failed
 * @failing: the daemon's: the last read failed
 * @nr_counters: length of @counters
 * @counters: from reader_add()
 */
struct reader {
	const struct source *source;
	struct gpu *gpu;
	void *priv;
	char origin[GPU_PMU_ID_SIZE];
	unsigned int refresh_ms;
	unsigned int max_interval_ms;
	char error[REASON_SIZE];
	bool failing;
	size_t nr_counters;
	struct counter *counters;
};

/**
 * struct gpu - one GPU
 * @sysfs: the tree that it was found in, such as "/sys"
 * @dir: its device's directory there; -1 if only a source knows of it
 * @power: the daemon's: its runtime_status file, held open; or -1
 * @power_is_copy: it is not in a real sysfs, so it can be replaced
 * @generation: changes when its driver is bound anew
 * @bus_id: its PCI address, as in "0000:03:00.0"
 * @driver: its kernel driver, or ""
 * @card: the N of its DRM cardN, or -1
 * @vendor: PCI vendor id, or zero
 * @device: PCI device id, or zero
 * @name: its model; set by the first source that knows it
 * @uuid: its serial number, likewise, or ""
 * @nr_readers: length of @readers
 * @readers: those whose probe has found something
 * @absent: why it lacks each event of the catalog, or ""
 * @error: why the sources that found nothing did not
 */
struct gpu {
	const char *sysfs;
	int dir;
	int power;
	bool power_is_copy;
	ino_t generation;
	char bus_id[GPU_PMU_ID_SIZE];
	char driver[32];
	int card;
	unsigned int vendor;
	unsigned int device;
	char name[GPU_PMU_ID_SIZE];
	char uuid[GPU_PMU_ID_SIZE];
	size_t nr_readers;
	struct reader readers[GPU_MAX_READERS];
	char absent[NR_FED_EVENTS][REASON_SIZE];
	char error[2 * REASON_SIZE];
};

/**
 * struct source - one way to read GPUs
 * @list: optional. Gives the bus ids of GPUs that sysfs does not show, and returns
 *	how many. It is called only if @claims has taken none of those that it does.
 * @claims: whether a GPU is one of its own. It must not wake it.
 * @probe: fills in the reader and adds its counters. It keeps nothing open.
 * @read: reads the wanted counters, and any others that come with them for free
 * @rest: optional. None of its counters is wanted, or the GPU sleeps: let go of it.
 *	It is called only after a probe that worked: before @release, and maybe twice.
 * @release: optional. Frees @priv, even after a probe that failed.
 *
 * @probe and @read are called only while the GPU is awake, and return false after
 * reader_fail(). @read is also called when no counter of the GPU at all is wanted,
 * to see whether it is alive.
 */
struct source {
	size_t (*list)(char bus_ids[][GPU_PMU_ID_SIZE], size_t max);
	bool (*claims)(const struct gpu *gpu);
	bool (*probe)(struct reader *reader);
	bool (*read)(struct reader *reader);
	void (*rest)(struct reader *reader);
	void (*release)(struct reader *reader);
};

/* In sources/list.c, in the order in which they get to offer an event; ends with NULL. */
extern const struct source * const sources[];

/*
 * Adds a copy of @counter, unless an earlier source has its event already. Returns
 * false, after reader_fail(), only if there is no room. Add the instances of an
 * event and tile together.
 */
bool reader_add(struct reader *reader, const struct counter *counter);

/* Whether an earlier source has the event. */
bool reader_outranked(const struct reader *reader, uint32_t event);

/* Says why the GPU lacks an event, for "gpupmu probe". The first reason is kept. */
void reader_absent(struct reader *reader, uint32_t event, const char *fmt, ...)
	__attribute__((format(printf, 3, 4)));

/* Sets reader->error, and returns false. */
bool reader_fail(struct reader *reader, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

#endif
