// SPDX-License-Identifier: MIT
/*
 * The variables by which an equation asks about the GPU, with IGT's meanings.
 */
#include <stdio.h>
#include <string.h>

#include "topology.h"

#define MAX_SLICES	8
#define MAX_SUBSLICES	32

enum {
	EUS = OA_NR_COUNTERS,
	THREADS,
	SLICES,
	SUBSLICES,
	SUBSLICES_0123,
	SLICE_MASK,
	SUBSLICE_MASK,
	CLOCK_HZ,
	MIN_HZ,
	MAX_HZ,
	REVISION,
	QUERY_MODE,
	SLM_BYTES,
	HAS_SLICE,
	HAS_SUBSLICE = HAS_SLICE + MAX_SLICES,
	END = HAS_SUBSLICE + MAX_SLICES * MAX_SUBSLICES,
};

_Static_assert(END <= OA_SLOT_METRICS, "OA_NR_VARIABLES is too small");

static const struct {
	const char *name;
	int slot;
} variables[] = {
	{ "EuCoresTotalCount", EUS },
	{ "VectorEngineTotalCount", EUS },
	{ "EuThreadsCount", THREADS },
	{ "VectorEngineThreadsCount", THREADS },
	{ "EuSlicesTotalCount", SLICES },
	{ "SliceTotalCount", SLICES },
	{ "EuSubslicesTotalCount", SUBSLICES },
	{ "EuDualSubslicesTotalCount", SUBSLICES },
	{ "XeCoreTotalCount", SUBSLICES },
	{ "EuDualSubslicesSlice0123Count", SUBSLICES_0123 },
	{ "SliceMask", SLICE_MASK },
	{ "GtSliceMask", SLICE_MASK },
	{ "SubsliceMask", SUBSLICE_MASK },
	{ "DualSubsliceMask", SUBSLICE_MASK },
	{ "GtSubsliceMask", SUBSLICE_MASK },
	{ "GtDualSubsliceMask", SUBSLICE_MASK },
	{ "GpuTimestampFrequency", CLOCK_HZ },
	{ "GpuMinFrequency", MIN_HZ },
	{ "GpuMaxFrequency", MAX_HZ },
	{ "SkuRevisionId", REVISION },
	{ "QueryMode", QUERY_MODE },
	{ OA_SLM_BYTES, SLM_BYTES },
	/* Not what their names suggest, but what IGT makes of them. */
	{ "VectorEnginePerXeCoreCount", SUBSLICES },
	{ "XeCoreMask", SLICE_MASK },
	{ "GtXeCoreMask", SLICE_MASK },
};

/* GtSliceS, GtSliceSXeCoreN or GtSliceSDualSubsliceN. */
static int presence_slot(const char *name)
{
	static const char * const kinds[] = { "XeCore", "DualSubslice" };
	size_t len = strlen("GtSlice");
	uint64_t subslice;
	int slice;

	if (strncmp(name, "GtSlice", len) != 0 || name[len] < '0' || name[len] >= '0' + MAX_SLICES)
		return -1;

	slice = name[len] - '0';
	name += len + 1;
	if (!*name)
		return HAS_SLICE + slice;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		len = strlen(kinds[i]);
		if (!strncmp(name, kinds[i], len) &&
		    parse_number(name + len, MAX_SUBSLICES - 1, &subslice))
			return HAS_SUBSLICE + slice * MAX_SUBSLICES + subslice;
	}
	return -1;
}

int oa_variable_slot(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (!strcmp(name, variables[i].name))
			return variables[i].slot;
	return presence_slot(name);
}

void oa_fill_variables(const struct oa_unit *unit, struct value *slots)
{
	uint64_t subslices = __builtin_popcountll(unit->subslice_mask), mask = 0, first_four = 0;

	for (unsigned int slice = 0; slice < MAX_SLICES; slice++) {
		slots[HAS_SLICE + slice] = uint_value(unit->slice_mask >> slice & 1);

		for (unsigned int i = 0; i < MAX_SUBSLICES; i++) {
			uint64_t present = oa_has_subslice(unit, slice, i);

			slots[HAS_SUBSLICE + slice * MAX_SUBSLICES + i] = uint_value(present);
			/* Equations expect a byte for each slice. */
			if (8 * slice + i < 64)
				mask |= present << (8 * slice + i);
			if (slice < 4)
				first_four += present;
		}
	}

	slots[EUS] = uint_value(subslices * unit->eus_per_subslice);
	slots[THREADS] = uint_value(unit->threads_per_eu);
	slots[SLICES] = uint_value(__builtin_popcountll(unit->slice_mask));
	slots[SUBSLICES] = uint_value(subslices);
	slots[SUBSLICES_0123] = uint_value(first_four);
	slots[SLICE_MASK] = uint_value(unit->slice_mask);
	slots[SUBSLICE_MASK] = uint_value(mask);
	slots[CLOCK_HZ] = uint_value(unit->clock_hz);
	slots[MIN_HZ] = uint_value(unit->min_freq_mhz * 1000000);
	slots[MAX_HZ] = uint_value(unit->max_freq_mhz * 1000000);
	slots[REVISION] = uint_value(unit->pci_revision);
	slots[QUERY_MODE] = uint_value(0);
	slots[SLM_BYTES] = uint_value(strcmp(unit->chip, "tgl") ? 0 : 64);
}
