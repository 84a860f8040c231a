// SPDX-License-Identifier: MIT
/*
 * Source: the gpu_metrics table of amdgpu.
 *
 * The table is native-endian. Its revision fixes where a field is, but the unit
 * of energy depends on the chip. A field that is not filled is all ones.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "list.h"
#include "sysfs.h"

#define TABLE_FILE		"gpu_metrics"
#define TABLE_MAX_SIZE		4096
#define PCI_VENDOR_AMD		0x1002
#define NR_XGMI_LINKS		8

/* The firmware's own period is not documented; AMD's tools assume this. */
#define REFRESH_MS		100

/* Above any board's draw. It only has to tell a wrap from a reset. */
#define MAX_WATTS		2000

struct header {
	uint16_t size;
	uint8_t format;
	uint8_t content;
};

/* One count is 1 J, 1 mJ or 2^-16 J. The firmware keeps the first two in 32 bits. */
static const struct scale joules = { READING_TOTAL, 1000000, 1, 32, MAX_WATTS };
static const struct scale millijoules = { READING_TOTAL, 1000, 1, 32, MAX_WATTS * 1000 };
static const struct scale q16_joules = { READING_TOTAL, 1000000, 65536, 0, MAX_WATTS << 16 };

/* The percentage busy, summed each millisecond: one count is 10 us. */
static const struct scale percent_ms = { READING_TOTAL, 10000, 1, 32, 100 * 1000 };

static const struct scale kib_as_bytes = { READING_TOTAL, 1024, 1, 0, 1 << 28 };
static const struct scale kib_as_beats = { READING_TOTAL, 32, 1, 0, 1 << 28 };

/* What the table's revision does not tell: the unit of energy, and whose it is. */
static const struct chip {
	uint16_t first_id;
	uint16_t last_id;
	bool apu;
	const char *name;
	const struct scale *energy;
} chips[] = {
	{ 0x7388, 0x7390, false, "AMD Instinct MI100", &joules },
	{ 0x73a0, 0x73ff, false, "AMD Navi 2x", &millijoules },
	{ 0x7408, 0x7410, false, "AMD Instinct MI200", &q16_joules },
	{ 0x7420, 0x743f, false, "AMD Navi 2x", &millijoules },
	{ 0x74a0, 0x74a0, true, "AMD Instinct MI300A", &q16_joules },
};

/* A field with no @scale is energy in the chip's unit. With @nr_links it is an array. */
struct field {
	uint8_t unit;
	uint16_t event;
	uint16_t offset;
	uint8_t bytes;
	uint8_t nr_links;
	const struct scale *scale;
};

static const struct field fields_1_3[] = {
	{ GPU_PMU_UNIT_DEVICE, GPU_PMU_ENERGY, 24, 8, 0, NULL },
	{ GPU_PMU_UNIT_DEVICE, GPU_PMU_BUSY, 80, 4, 0, &percent_ms },
};

static const struct field fields_1_5[] = {
	{ GPU_PMU_UNIT_DEVICE, GPU_PMU_ENERGY, 88, 8, 0, &q16_joules },
	{ GPU_PMU_UNIT_DEVICE, GPU_PMU_BUSY, 120, 4, 0, &percent_ms },
	{ GPU_PMU_UNIT_DEVICE, GPU_PMU_LINK_BYTES_RX, 176, 8, NR_XGMI_LINKS, &kib_as_bytes },
	{ GPU_PMU_UNIT_DEVICE, GPU_PMU_LINK_BYTES_TX, 240, 8, NR_XGMI_LINKS, &kib_as_bytes },
	{ GPU_PMU_UNIT_XGMI, GPU_PMU_XGMI_BEATS_RX, 176, 8, NR_XGMI_LINKS, &kib_as_beats },
	{ GPU_PMU_UNIT_XGMI, GPU_PMU_XGMI_BEATS_TX, 240, 8, NR_XGMI_LINKS, &kib_as_beats },
};

static const struct layout {
	struct header header;
	const char *family;
	uint16_t clock_offset;
	const struct field *fields;
	size_t nr_fields;
} layouts[] = {
	{ { 120, 1, 3 }, "AMD GPU", 32, fields_1_3, ARRAY_SIZE(fields_1_3) },
	{ { 360, 1, 5 }, "AMD Instinct MI300", 96, fields_1_5, ARRAY_SIZE(fields_1_5) },
};

/* Returns false for a field that is not filled. */
static bool get_field(const uint8_t *table, size_t offset, size_t bytes, uint64_t *value)
{
	uint32_t narrow;

	if (bytes == sizeof(*value)) {
		memcpy(value, table + offset, sizeof(*value));
		return *value != UINT64_MAX;
	}

	memcpy(&narrow, table + offset, sizeof(narrow));
	*value = narrow;
	return narrow != UINT32_MAX;
}

/* Returns the layout of a table that is whole and known, or NULL. */
static const struct layout *read_table(struct reader *reader, uint8_t table[TABLE_MAX_SIZE])
{
	ssize_t len = sysfs_read(reader->gpu->dir, TABLE_FILE, table, TABLE_MAX_SIZE);
	const struct layout *layout;
	struct header header;

	if (len < 0) {
		reader_fail(reader, "cannot read " TABLE_FILE ": %s", strerror((int)-len));
		return NULL;
	}
	if ((size_t)len < sizeof(header)) {
		reader_fail(reader, TABLE_FILE " is truncated: %zd bytes", len);
		return NULL;
	}

	memcpy(&header, table, sizeof(header));
	for (layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++)
		if (layout->header.format == header.format &&
		    layout->header.content == header.content)
			break;

	if (layout == layouts + ARRAY_SIZE(layouts))
		reader_fail(reader, TABLE_FILE " has the unknown revision %u.%u", header.format,
			 header.content);
	else if (header.size != layout->header.size)
		reader_fail(reader, TABLE_FILE " %u.%u gives its size as %u bytes, not %u", header.format,
			 header.content, header.size, layout->header.size);
	else if (len < header.size)
		reader_fail(reader, TABLE_FILE " is truncated: %zd of %u bytes", len, header.size);
	else
		return layout;
	return NULL;
}

static const struct chip *find_chip(unsigned long id)
{
	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (id >= chips[i].first_id && id <= chips[i].last_id)
			return &chips[i];
	return NULL;
}

static size_t field_offset(const struct field *field, int instance)
{
	return field->offset + (instance == NO_INSTANCE ? 0 : (size_t)instance * field->bytes);
}

static void add_counter(struct reader *reader, const uint8_t *table, const struct chip *chip,
			size_t index, int instance)
{
	const struct field *field = &((const struct layout *)reader->priv)->fields[index];
	bool energy = field->unit == GPU_PMU_UNIT_DEVICE && field->event == GPU_PMU_ENERGY;
	uint64_t value;

	if (!get_field(table, field_offset(field, instance), field->bytes, &value))
		return;

	/* A unit is never guessed. The second die of an MI200 leaves its energy zero. */
	if (!field->scale && (!chip || !value))
		return;

	reader_add(reader, &(struct counter) {
		.event = GPU_PMU_CONFIG(field->unit, energy && chip && chip->apu ?
					GPU_PMU_PACKAGE_ENERGY : field->event),
		.tile = GPU_PMU_TILE_COMMON,
		.instance = instance,
		.where = index,
		.scale = field->scale ? *field->scale : *chip->energy,
	});
}

static bool metrics_probe(struct reader *reader)
{
	unsigned long id = reader->gpu->device;
	const struct chip *chip = find_chip(id);
	uint8_t table[TABLE_MAX_SIZE];
	const struct layout *layout = read_table(reader, table);

	if (!layout)
		return false;

	reader->priv = (void *)layout;
	for (size_t i = 0; i < layout->nr_fields; i++) {
		if (!layout->fields[i].nr_links)
			add_counter(reader, table, chip, i, NO_INSTANCE);
		for (int link = 0; link < layout->fields[i].nr_links; link++)
			add_counter(reader, table, chip, i, link);
	}

	snprintf(reader->origin, sizeof(reader->origin), "amdgpu " TABLE_FILE " %u.%u",
		 layout->header.format, layout->header.content);
	if (!reader->nr_counters)
		return reader_fail(reader, "%s of chip %04x:%04lx fills no counter whose unit is known",
				reader->origin, PCI_VENDOR_AMD, id);

	reader->refresh_ms = REFRESH_MS;
	sysfs_text(reader->gpu->dir, "unique_id", reader->gpu->uuid, sizeof(reader->gpu->uuid));
	snprintf(reader->gpu->name, sizeof(reader->gpu->name), "%s [%04x:%04lx]",
		 chip ? chip->name : layout->family, PCI_VENDOR_AMD, id);
	return true;
}

static bool metrics_read(struct reader *reader)
{
	uint8_t table[TABLE_MAX_SIZE];
	const struct layout *layout = read_table(reader, table);

	if (!layout)
		return false;
	if (layout != reader->priv)
		return reader_fail(reader, TABLE_FILE " has changed to revision %u.%u",
				layout->header.format, layout->header.content);

	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		const struct field *field = &layout->fields[counter->where];

		counter->valid = get_field(table, field_offset(field, counter->instance),
					   field->bytes, &counter->reading.value);
	}
	return true;
}

static bool metrics_claims(const struct gpu *gpu)
{
	return !faccessat(gpu->dir, TABLE_FILE, F_OK, 0);
}

const struct source amdgpu_metrics_source = {
	.claims = metrics_claims,
	.probe = metrics_probe,
	.read = metrics_read,
};
