/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OA_LOOKUP_H
#define GPUPMU_OA_LOOKUP_H

#include "pmu.h"

/* The OA unit of one tile. The numbers are its files of the same names. */
struct oa_unit {
	unsigned int device;
	unsigned int tile;
	bool simulated;
	char name[GPU_PMU_ID_SIZE];
	char chip[GPU_PMU_CHIP_SIZE];
	uint64_t clock_hz;
	uint64_t pci_id;
	uint64_t pci_revision;
	uint64_t min_freq_mhz;
	uint64_t max_freq_mhz;
	uint64_t slice_mask;
	uint64_t subslices_per_slice;
	uint64_t subslice_mask;
	uint64_t eus_per_subslice;
	uint64_t threads_per_eu;
};

/* A mask of zero, or no chip, selects all. */
struct oa_selection {
	uint64_t devices;
	uint64_t tiles;
	const char *chip;
};

struct loaded_set {
	unsigned int id;
	char uuid[GPU_PMU_UUID_SIZE];
	char chip[GPU_PMU_CHIP_SIZE];
	char name[GPU_PMU_ID_SIZE];
};

/*
 * Finds one unit or more, in an array to free. As in the PMU, simulated devices
 * yield to real ones unless they are named.
 */
bool oa_find_units(const struct oa_selection *selection, struct oa_unit **units, size_t *nr,
		   struct error *error);

bool oa_has_subslice(const struct oa_unit *unit, unsigned int slice, unsigned int subslice);

/* Gives the kernel's sets by rising id, in an array to free. */
bool oa_loaded_sets(struct loaded_set **sets, size_t *nr, struct error *error);

/* @uuid is in lower case. False if no such set is loaded. */
bool oa_find_uuid(const char *uuid, struct loaded_set *set);

/* Whether @key is a set's name or UUID, in any letter case. */
bool oa_is_key(const char *key, const char *name, const char *uuid);

/* Returns how many loaded sets have @key as their id, UUID or name, and gives one; or -1. */
int oa_match_loaded(const char *key, struct loaded_set *set, struct error *error);

/* Finds the one loaded set that has @key. */
bool oa_find_loaded(const char *key, struct loaded_set *set, struct error *error);

#endif
