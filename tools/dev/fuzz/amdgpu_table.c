// SPDX-License-Identifier: MIT
/*
 * libFuzzer target for the parser of gpu_metrics. The sanitizers judge its reads.
 */
#include <assert.h>
#include <stdlib.h>

#include "hw/amdgpu/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_all(const struct metrics_layout *layout, const uint8_t *table)
{
	uint64_t value;

	assert(layout->places[METRIC_XCD_BUSY].count <= METRICS_MAX_XCDS);
	assert(layout->places[METRIC_XGMI_READ].count <= METRICS_MAX_LINKS);
	assert(layout->places[METRIC_XGMI_WRITE].count <= METRICS_MAX_LINKS);
	for (int field = 0; field < NR_METRICS; field++)
		for (size_t i = 0; i <= layout->places[field].count; i++)
			metrics_get(layout, table, field, i, &value);
}

/* What follows the first table is the daemon's next read of the same file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct metrics_layout layout;
	char error[160] = "";
	uint8_t *exact;
	size_t len;

	if (!metrics_parse(&layout, data, size, error, sizeof(error))) {
		assert(*error);
		return 0;
	}

	/* A copy without the padding, so that a read past the table's own size is caught. */
	len = layout.header.size;
	assert(len <= size);
	exact = malloc(len);
	assert(exact);
	memcpy(exact, data, len);
	assert(metrics_fits(&layout, exact, len));
	read_all(&layout, exact);
	free(exact);

	if (metrics_fits(&layout, data + len, size - len))
		read_all(&layout, data + len);
	return 0;
}
