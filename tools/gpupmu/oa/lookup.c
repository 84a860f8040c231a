// SPDX-License-Identifier: MIT
/*
 * What sysfs says of the OA units and of the loaded metric sets.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpupmu.h"
#include "lookup.h"
#include "sysfs.h"

#define DIR_FLAGS	(O_PATH | O_DIRECTORY | O_CLOEXEC)

static bool read_properties(const struct gpupmu_unit *from, struct oa_unit *unit)
{
	return gpupmu_unit_property(from, "clock_hz", &unit->clock_hz) && unit->clock_hz &&
	       gpupmu_unit_property(from, "pci_id", &unit->pci_id) &&
	       gpupmu_unit_property(from, "pci_revision", &unit->pci_revision) &&
	       gpupmu_unit_property(from, "min_freq_mhz", &unit->min_freq_mhz) &&
	       gpupmu_unit_property(from, "max_freq_mhz", &unit->max_freq_mhz) &&
	       gpupmu_unit_property(from, "slice_mask", &unit->slice_mask) &&
	       gpupmu_unit_property(from, "subslices_per_slice", &unit->subslices_per_slice) &&
	       gpupmu_unit_property(from, "subslice_mask", &unit->subslice_mask) &&
	       gpupmu_unit_property(from, "eus_per_subslice", &unit->eus_per_subslice) &&
	       gpupmu_unit_property(from, "threads_per_eu", &unit->threads_per_eu);
}

static bool selects(uint64_t mask, unsigned int bit)
{
	return !mask || mask >> bit & 1;
}

static bool is_selected(const struct oa_selection *selection, const struct gpupmu_unit *unit)
{
	const char *chip = gpupmu_unit_chip(unit);

	/* A fed unit has no chip, and takes no set. */
	return !strcmp(gpupmu_unit_name(unit), "oa") && *chip &&
	       gpupmu_unit_tile(unit) != GPUPMU_TILE_COMMON &&
	       selects(selection->tiles, gpupmu_unit_tile(unit)) &&
	       (!selection->chip || !strcmp(chip, selection->chip));
}

static bool add_device(const struct oa_selection *selection, const struct gpupmu_gpu *gpu,
		       struct oa_unit **units, size_t *nr, struct error *error)
{
	const struct gpupmu_unit *from;

	for (size_t i = 0; (from = gpupmu_unit_at(gpu, i)); i++) {
		struct oa_unit *unit;

		if (!is_selected(selection, from))
			continue;

		unit = grow(*units, *nr, sizeof(*unit));
		if (!unit)
			return fail(error, "out of memory");
		*units = unit;
		unit += (*nr)++;

		unit->device = gpupmu_gpu_index(gpu);
		unit->tile = gpupmu_unit_tile(from);
		unit->simulated = gpupmu_gpu_simulated(gpu);
		snprintf(unit->name, sizeof(unit->name), "%s", gpupmu_gpu_name(gpu));
		snprintf(unit->chip, sizeof(unit->chip), "%s", gpupmu_unit_chip(from));
		if (!read_properties(from, unit))
			return fail(error, "cannot read the OA properties of dev%u tile%u",
				    unit->device, unit->tile);
	}
	return true;
}

static void prefer_real(struct oa_unit *units, size_t *nr)
{
	size_t real = 0;

	for (size_t i = 0; i < *nr; i++)
		if (!units[i].simulated)
			units[real++] = units[i];
	if (real)
		*nr = real;
}

static bool check_found(const struct oa_selection *selection, const struct oa_unit *units,
			size_t nr, struct error *error)
{
	const char *chip = selection->chip ?: "", *space = *chip ? " " : "";
	uint64_t devices = selection->devices, tiles = selection->tiles;

	for (size_t i = 0; i < nr; i++) {
		devices &= ~(1ULL << units[i].device);
		tiles &= ~(1ULL << units[i].tile);
	}
	if (devices)
		return fail(error, "dev%d has no %s%sOA unit%s", __builtin_ctzll(devices), chip,
			    space, selection->tiles ? " on the tiles given" : "");
	if (tiles)
		return fail(error, "there is no %s%sOA unit on tile %d", chip, space,
			    __builtin_ctzll(tiles));
	return nr || fail(error, "no device has %s%s OA unit", *chip ? "a " : "an", chip);
}

bool oa_find_units(const struct oa_selection *selection, struct oa_unit **units, size_t *nr,
		   struct error *error)
{
	struct gpupmu *ctx = gpupmu_new();
	int nr_gpus = ctx ? gpupmu_scan(ctx) : -ENOMEM;
	/* With no GPU, the daemon is not the fix: it brings no OA unit. */
	bool ok = nr_gpus > 0 || nr_gpus == -ENODEV || fail(error, "%s", gpupmu_error(ctx));

	*units = NULL;
	*nr = 0;
	for (int i = 0; ok && i < nr_gpus; i++)
		if (selects(selection->devices, gpupmu_gpu_index(gpupmu_gpu_at(ctx, i))))
			ok = add_device(selection, gpupmu_gpu_at(ctx, i), units, nr, error);
	gpupmu_free(ctx);

	if (!selection->devices)
		prefer_real(*units, nr);
	if (ok && check_found(selection, *units, *nr, error))
		return true;

	free(*units);
	*units = NULL;
	*nr = 0;
	return false;
}

bool oa_has_subslice(const struct oa_unit *unit, unsigned int slice, unsigned int subslice)
{
	uint64_t bit = slice * unit->subslices_per_slice + subslice;

	return subslice < unit->subslices_per_slice && bit < 64 && unit->subslice_mask >> bit & 1;
}

bool oa_find_uuid(const char *uuid, struct loaded_set *set)
{
	uint64_t id = 0;
	char path[128];
	int dir;

	snprintf(set->uuid, sizeof(set->uuid), "%.*s", (int)sizeof(set->uuid) - 1, uuid);
	snprintf(path, sizeof(path), PMU_DIR "/sets/%s", set->uuid);
	dir = open(path, DIR_FLAGS);
	if (dir < 0)
		return false;

	sysfs_text(dir, "chip", set->chip, sizeof(set->chip));
	sysfs_text(dir, "name", set->name, sizeof(set->name));
	set->id = sysfs_number(dir, "id", &id) ? id : 0;
	close(dir);
	return set->id;
}

static int id_order(const void *a, const void *b)
{
	return (int)((const struct loaded_set *)a)->id - (int)((const struct loaded_set *)b)->id;
}

bool oa_loaded_sets(struct loaded_set **sets, size_t *nr, struct error *error)
{
	const struct dirent *entry;
	DIR *dir;

	*sets = NULL;
	*nr = 0;
	if (!pmu_present(error))
		return false;

	dir = opendir(PMU_DIR "/sets");
	if (!dir)
		return fail(error, "cannot read " PMU_DIR "/sets: %s", strerror(errno));

	*sets = calloc(GPU_PMU_MAX_SETS, sizeof(**sets));
	while (*sets && *nr < GPU_PMU_MAX_SETS && (entry = readdir(dir)))
		*nr += *entry->d_name != '.' && oa_find_uuid(entry->d_name, &(*sets)[*nr]);
	closedir(dir);
	if (!*sets)
		return fail(error, "out of memory");

	qsort(*sets, *nr, sizeof(**sets), id_order);
	return true;
}

bool oa_is_key(const char *key, const char *name, const char *uuid)
{
	return *key && (!strcasecmp(key, name) || !strcasecmp(key, uuid));
}

int oa_match_loaded(const char *key, struct loaded_set *set, struct error *error)
{
	struct loaded_set *sets;
	uint64_t id;
	bool by_id = parse_number(key, UINT16_MAX, &id);
	int found = 0;
	size_t nr;

	if (!oa_loaded_sets(&sets, &nr, error))
		return -1;

	for (size_t i = 0; i < nr; i++) {
		if (by_id ? sets[i].id == id : oa_is_key(key, sets[i].name, sets[i].uuid)) {
			*set = sets[i];
			found++;
		}
	}
	free(sets);
	return found;
}

bool oa_find_loaded(const char *key, struct loaded_set *set, struct error *error)
{
	int found = oa_match_loaded(key, set, error);

	if (found > 1)
		return fail(error, "%d loaded sets are named \"%s\": give an id or a UUID", found,
			    key);
	if (!found)
		return fail(error, "no set \"%s\" is loaded; see \"gpupmu sets list\"", key);
	return found > 0;
}
