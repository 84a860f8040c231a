// SPDX-License-Identifier: MIT
/*
 * Source: the gpu_metrics table of amdgpu. This file chooses the field that feeds
 * each event; table.c finds it, and amdgpu_chip.c knows the chip's units.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "chip.h"
#include "hw/sources.h"
#include "sysfs.h"

#define PCI_VENDOR_AMD		0x1002

/* The firmware's own period is not documented; AMD's tools assume this. */
#define REFRESH_MS		100

/* Four times what a link of the MI300 carries each way, in KiB a second. */
#define MAX_LINK_KIB		(1 << 28)

/* The percentage busy, summed each millisecond of the firmware's clock, which may be fast. */
static const struct scale percent_ms = { READING_TOTAL, 10000, 1, 0, 110 * 1000 };

static const struct scale kib_as_bytes = { READING_TOTAL, 1024, 1, 0, MAX_LINK_KIB };
static const struct scale kib_as_beats = {
	READING_TOTAL, 1024 / GPU_PMU_XGMI_BEAT_BYTES, 1, 0, MAX_LINK_KIB
};

/* A tick is thought to be 1 ms, but a share does not depend on that. */
static const struct scale ticks = { READING_SHARE, 1, 1, 32, 10000 };

/* The firmware keeps these in 32 bits. Each takes a round trip of the link, or longer. */
static const struct scale pcie_errors = { READING_TOTAL, 1, 1, 32, 4000000 };

/* The events whose unit is the same on every chip. */
static const struct plain_event {
	uint32_t event;
	enum metrics_field field;
	const struct scale *scale;
} plain_events[] = {
	{ DEVICE_EVENT(LINK_BYTES_RX), METRIC_XGMI_READ, &kib_as_bytes },
	{ DEVICE_EVENT(LINK_BYTES_TX), METRIC_XGMI_WRITE, &kib_as_bytes },
	{ XGMI_EVENT(BEATS_RX), METRIC_XGMI_READ, &kib_as_beats },
	{ XGMI_EVENT(BEATS_TX), METRIC_XGMI_WRITE, &kib_as_beats },
	{ DEVICE_EVENT(THROTTLED_EXTERNAL), METRIC_PROCHOT, &ticks },
	{ DEVICE_EVENT(THROTTLED_POWER), METRIC_PPT, &ticks },
	{ DEVICE_EVENT(THROTTLED_THERMAL), METRIC_SOCKET_THERMAL, &ticks },
	{ DEVICE_EVENT(THROTTLED_VR_THERMAL), METRIC_VR_THERMAL, &ticks },
	{ DEVICE_EVENT(THROTTLED_MEMORY_THERMAL), METRIC_HBM_THERMAL, &ticks },
	{ DEVICE_EVENT(PCIE_RECOVERIES), METRIC_RECOVERIES, &pcie_errors },
	{ DEVICE_EVENT(PCIE_REPLAYS), METRIC_REPLAYS, &pcie_errors },
	{ DEVICE_EVENT(PCIE_REPLAY_ROLLOVERS), METRIC_ROLLOVERS, &pcie_errors },
	{ DEVICE_EVENT(PCIE_NAKS_TX), METRIC_NAKS_SENT, &pcie_errors },
	{ DEVICE_EVENT(PCIE_NAKS_RX), METRIC_NAKS_RECEIVED, &pcie_errors },
};

static const struct {
	uint32_t event;
	const char *reason;
} never[] = {
	{ DEVICE_EVENT(PCIE_BYTES_TX), "has no PCIe traffic by direction, or in a known unit" },
	{ DEVICE_EVENT(PCIE_BYTES_RX), "has no PCIe traffic by direction, or in a known unit" },
	{ DEVICE_EVENT(THROTTLED), "has no total in a known unit, and reasons can overlap" },
	{ DEVICE_EVENT(THROTTLED_SYNC), "has no such reason for throttling" },
	{ DEVICE_EVENT(CORE_BUSY), "has nothing about compute units" },
	{ DEVICE_EVENT(TENSOR_BUSY), "has nothing about matrix units" },
	{ DEVICE_EVENT(MEMORY_BUSY), "does not say if memory activity is time or bandwidth" },
	{ DEVICE_EVENT(MEMORY_BANDWIDTH_BUSY),
	  "does not say if memory activity is time or bandwidth" },
};

/* The reader's @priv. */
struct metrics {
	struct metrics_layout layout;
	uint8_t table[METRICS_MAX_SIZE];
};

static bool is_per_link(enum metrics_field field)
{
	return field == METRIC_XGMI_READ || field == METRIC_XGMI_WRITE;
}

/* The first value of a field, or @otherwise. */
static uint64_t value_or(const struct metrics *metrics, enum metrics_field field,
			 uint64_t otherwise)
{
	uint64_t value;

	return metrics_get(&metrics->layout, metrics->table, field, 0, &value) ? value : otherwise;
}

static bool is_filled(const struct metrics *metrics, enum metrics_field field)
{
	return value_or(metrics, field, UINT64_MAX) != UINT64_MAX;
}

/* Adds a counter for each value of the field that is filled, and returns whether any is. */
static bool offer(struct reader *reader, uint32_t event, enum metrics_field field,
		  const struct scale *scale)
{
	const struct metrics *metrics = reader->priv;
	const struct metrics_place *place = &metrics->layout.places[field];
	struct counter counter = { .event = event, .where = field, .scale = *scale };
	unsigned int bits = 8 * place->bytes;
	bool any = false;
	uint64_t value;

	if (bits < (scale->bits ?: 64))
		counter.scale.bits = bits;
	/* A lone value stands for all of the links. */
	if (is_per_link(field) && place->count == 1)
		counter.scale.max *= 16;

	for (int i = 0; i < place->count; i++) {
		if (!metrics_get(&metrics->layout, metrics->table, field, i, &value))
			continue;
		counter.tile = field == METRIC_XCD_BUSY ? i : GPU_PMU_TILE_COMMON;
		counter.instance = is_per_link(field) ? i : NO_INSTANCE;
		reader_add(reader, &counter);
		any = true;
	}
	return any;
}

static void lacks(struct reader *reader, uint32_t event, enum metrics_field field)
{
	const struct metrics *metrics = reader->priv;

	if (metrics->layout.places[field].count)
		reader_absent(reader, event, "this GPU does not fill it in %s", reader->origin);
	else
		reader_absent(reader, event, "%s has no field for it", reader->origin);
}

static void offer_energy(struct reader *reader, const struct amdgpu_chip *chip)
{
	uint32_t event = chip->apu ? DEVICE_EVENT(PACKAGE_ENERGY) : DEVICE_EVENT(ENERGY);
	const struct metrics *metrics = reader->priv;
	enum metrics_field power = value_or(metrics, METRIC_APU_POWER, 0) ? METRIC_APU_POWER :
									    METRIC_POWER;
	/* Up to revision 1.3, zero is another way of not filling it. */
	bool zero = metrics->layout.header.content <= 3 && !value_or(metrics, METRIC_ENERGY, 1);

	if (chip->apu)
		reader_absent(reader, DEVICE_EVENT(ENERGY),
			      "an APU's figure includes its CPU: see package_energy");
	else
		reader_absent(reader, DEVICE_EVENT(PACKAGE_ENERGY), "it is not an APU: see energy");

	if (chip->energy && !zero && offer(reader, event, METRIC_ENERGY, chip->energy))
		return;

	if (chip->energy && zero && !value_or(metrics, power, 0))
		reader_absent(reader, event,
			      "it reads zero; an MI200's first die reports for both of them");
	else if (!chip->power)
		reader_absent(reader, event, "%s",
			      chip->no_power ?: "the unit of this chip's power is not known");
	else if (!offer(reader, event, power, chip->power))
		reader_absent(reader, event, "it fills neither power nor energy in a known unit");
}

static void offer_busy(struct reader *reader, const struct amdgpu_chip *chip)
{
	uint32_t event = DEVICE_EVENT(BUSY);

	if (offer(reader, event, METRIC_XCD_BUSY, &percent_ms) ||
	    offer(reader, event, METRIC_BUSY, &percent_ms))
		return;

	if (!chip->activity && is_filled(reader->priv, METRIC_ACTIVITY))
		reader_absent(reader, event,
			      "this chip's activity may be in percent or in hundredths of one");
	else if (!chip->activity || !offer(reader, event, METRIC_ACTIVITY, chip->activity))
		lacks(reader, event, METRIC_BUSY);
}

static void offer_plain(struct reader *reader, const struct amdgpu_chip *chip,
			const struct plain_event *plain)
{
	bool share = plain->scale->kind == READING_SHARE;

	if (share && is_filled(reader->priv, METRIC_APU_THROTTLES))
		reader_absent(reader, plain->event,
			      "the unit of an APU's throttle counts is not known");
	else if (share && !is_filled(reader->priv, METRIC_TICKS))
		lacks(reader, plain->event, METRIC_TICKS);
	/* The first reason is kept, and the source for that PMU has the better one. */
	else if (!offer(reader, plain->event, plain->field, plain->scale) &&
		 !(chip->own_pmu && is_per_link(plain->field)))
		lacks(reader, plain->event, plain->field);
}

/* Returns the table's length, or a negative number. */
static ssize_t read_table(struct reader *reader)
{
	struct metrics *metrics = reader->priv;
	ssize_t len = sysfs_read(reader->gpu->at->dir, METRICS_FILE, metrics->table, METRICS_MAX_SIZE);

	if (len < 0)
		reader_fail(reader, "cannot read " METRICS_FILE ": %s", strerror((int)-len));
	return len;
}

static bool metrics_probe(struct reader *reader)
{
	struct metrics *metrics = malloc(sizeof(*metrics));
	const struct metrics_header *header;
	struct gpu *gpu = reader->gpu;
	struct amdgpu_chip chip;
	ssize_t len;

	if (!metrics)
		return reader_fail(reader, "out of memory");

	reader->priv = metrics;
	len = read_table(reader);
	if (len < 0 ||
	    !metrics_parse(&metrics->layout, metrics->table, len, reader->error, REASON_SIZE))
		return false;

	header = &metrics->layout.header;
	chip = amdgpu_chip(gpu->at->device, sysfs_hex(gpu->at->dir, "fw_version/smc_fw_version"), header);
	snprintf(reader->origin, sizeof(reader->origin), "amdgpu " METRICS_FILE " %u.%u",
		 header->format, header->content);
	reader->cadence.refresh_ms = REFRESH_MS;
	sysfs_text(gpu->at->dir, "unique_id", gpu->uuid, sizeof(gpu->uuid));
	snprintf(gpu->name, sizeof(gpu->name), "%s [%04x:%04x]", chip.name, PCI_VENDOR_AMD,
		 gpu->at->device);

	offer_energy(reader, &chip);
	offer_busy(reader, &chip);
	for (size_t i = 0; i < ARRAY_SIZE(plain_events); i++)
		offer_plain(reader, &chip, &plain_events[i]);
	for (size_t i = 0; i < ARRAY_SIZE(never); i++)
		reader_absent(reader, never[i].event, METRICS_FILE " %s", never[i].reason);

	if (*reader->error)
		return false;
	return reader->nr_counters ||
	       reader_fail(reader, "%s of chip %04x:%04x fills no counter whose unit is known",
			   reader->origin, PCI_VENDOR_AMD, gpu->at->device);
}

/* Fields may move, as the XCDs do when the GPU is partitioned anew, but not change. */
static bool find_again(struct reader *reader, size_t len)
{
	struct metrics *metrics = reader->priv;
	struct metrics_layout *old = &metrics->layout, new;

	if (!metrics_parse(&new, metrics->table, len, reader->error, REASON_SIZE))
		return false;
	if (new.header.format != old->header.format || new.header.content != old->header.content)
		return reader_fail(reader, METRICS_FILE " has changed to revision %u.%u",
				   new.header.format, new.header.content);

	for (size_t i = 0; i < NR_METRICS; i++)
		if (old->places[i].count && (new.places[i].count != old->places[i].count ||
					     new.places[i].bytes != old->places[i].bytes))
			return reader_fail(reader, METRICS_FILE " has changed its fields");

	*old = new;
	return true;
}

static bool metrics_read(struct reader *reader)
{
	const struct metrics *metrics = reader->priv;
	ssize_t len = read_table(reader);
	uint64_t all_ticks;

	if (len < 0 || (!metrics_fits(&metrics->layout, metrics->table, len) &&
			!find_again(reader, len)))
		return false;

	all_ticks = value_or(metrics, METRIC_TICKS, UINT64_MAX);
	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		size_t index = counter->instance != NO_INSTANCE ? counter->instance :
			       counter->tile != GPU_PMU_TILE_COMMON ? counter->tile : 0;

		counter->valid = metrics_get(&metrics->layout, metrics->table, counter->where,
					     index, &counter->reading.value);
		if (counter->scale.kind != READING_SHARE)
			continue;

		/* A share has one width, and revision 1.9 may widen either half of it. */
		counter->reading.value &= UINT32_MAX;
		counter->reading.base = all_ticks & UINT32_MAX;
		counter->valid &= all_ticks != UINT64_MAX;
	}
	return true;
}

static bool metrics_claims(const struct gpu_address *at)
{
	return !faccessat(at->dir, METRICS_FILE, F_OK, 0);
}

static void metrics_release(struct reader *reader)
{
	free(reader->priv);
}

const struct source amdgpu_metrics_source = {
	.claims = metrics_claims,
	.probe = metrics_probe,
	.read = metrics_read,
	.release = metrics_release,
};
