// SPDX-License-Identifier: MIT
/*
 * Source: the hwmon energy or power of any DRM GPU.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hw/sources.h"
#include "sysfs.h"

/* Above any board's draw. */
#define MAX_MICROWATTS	2000000000ULL

/* hwmon does not say how often a sensor moves; this is the slowest that is usual. */
#define REFRESH_MS	1000

/* In order of preference. xe has a card's energy as 1, or only its GPU's as 2. */
static const struct sensor {
	const char *file;
	enum reading_kind kind;
} sensors[] = {
	{ "energy1_input", READING_TOTAL },
	{ "energy2_input", READING_TOTAL },
	{ "power1_average", READING_GAUGE },
	{ "power1_input", READING_GAUGE },
};

static int is_hwmon(const struct dirent *entry)
{
	return !strncmp(entry->d_name, "hwmon", strlen("hwmon"));
}

/* Returns the path of the best sensor that reads, or NULL. */
static char *find_sensor(int dir, const struct sensor **sensor)
{
	struct dirent **hwmons;
	int nr = scandirat(dir, "hwmon", &hwmons, is_hwmon, versionsort);
	char path[300], *found = NULL;
	uint64_t value;

	if (nr < 0)
		return NULL;

	for (size_t i = 0; !found && i < ARRAY_SIZE(sensors); i++) {
		for (int n = 0; !found && n < nr; n++) {
			snprintf(path, sizeof(path), "hwmon/%s/%s", hwmons[n]->d_name,
				 sensors[i].file);
			*sensor = &sensors[i];
			found = sysfs_number(dir, path, &value) ? strdup(path) : NULL;
		}
	}

	while (nr--)
		free(hwmons[nr]);
	free(hwmons);
	return found;
}

static bool hwmon_probe(struct reader *reader)
{
	const struct sensor *sensor = NULL;

	/* An APU's sensor is the same package figure again. */
	if (reader_outranked(reader, DEVICE_EVENT(ENERGY)) ||
	    reader_outranked(reader, DEVICE_EVENT(PACKAGE_ENERGY)))
		return true;

	reader->priv = find_sensor(reader->gpu->at->dir, &sensor);
	if (!reader->priv)
		return reader_fail(reader, "no hwmon energy or power sensor can be read");

	snprintf(reader->origin, sizeof(reader->origin), "hwmon %s", sensor->file);
	reader->cadence.refresh_ms = REFRESH_MS;
	return reader_add(reader, &(struct counter) {
		.event = DEVICE_EVENT(ENERGY),
		.tile = GPU_PMU_TILE_COMMON,
		.instance = NO_INSTANCE,
		.scale = { sensor->kind, 1, 1, 0, MAX_MICROWATTS },
	});
}

static bool hwmon_read(struct reader *reader)
{
	struct counter *counter = &reader->counters[0];

	counter->valid = sysfs_number(reader->gpu->at->dir, reader->priv, &counter->reading.value);
	return counter->valid || reader_fail(reader, "cannot read %s", (char *)reader->priv);
}

/* On amdgpu the sensor may cover a CPU too, which only its own table can tell. */
static bool hwmon_claims(const struct gpu_address *at)
{
	return at->card >= 0 && strcmp(at->driver, "amdgpu") != 0 &&
	       !faccessat(at->dir, "hwmon", F_OK, 0);
}

static void hwmon_release(struct reader *reader)
{
	free(reader->priv);
}

const struct source hwmon_source = {
	.claims = hwmon_claims,
	.probe = hwmon_probe,
	.read = hwmon_read,
	.release = hwmon_release,
};
