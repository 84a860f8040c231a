// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's format/ directory, from which perf learns the terms of an event.
 */
#include "perf.h"

/*
 * A field with a @bit_prefix also gets a term for each of its bits, such as
 * dev3. perf ORs terms together, so a number such as dev=0 could not be told
 * from no selector at all.
 */
static const struct field {
	const char *name;
	const char *word;
	u64 mask;
	const char *bit_prefix;
} fields[] = {
	{ "event",	"config",	GPU_PMU_CONFIG_EVENT },
	{ "unit",	"config",	GPU_PMU_CONFIG_UNIT },
	{ "raw",	"config",	GPU_PMU_CONFIG_RAW },
	{ "gap",	"config",	GPU_PMU_CONFIG_GAP },
	{ "set",	"config",	GPU_PMU_CONFIG_SET },
	{ "tile_mask",	"config",	GPU_PMU_CONFIG_TILE_MASK,	"tile" },
	{ "dev_mask",	"config1",	U64_MAX,			"dev" },
	{ "link_mask",	"config2",	U64_MAX,			"link" },
	{ "core_mask",	"config2",	U64_MAX,			"core" },
	{ "report_ns",	"config2",	GPU_PMU_CONFIG2_REPORT_NS },
};

#define NR_TERMS	(ARRAY_SIZE(fields) + GPU_PMU_MAX_TILES + GPU_PMU_MAX_DEVICES + \
			 2 * GPU_PMU_MAX_INSTANCES)

static struct gpu_pmu_text_file terms[NR_TERMS];
static struct attribute *format_attrs[NR_TERMS + 1];

const struct attribute_group gpu_pmu_format_group = {
	.name = "format",
	.attrs = format_attrs,
};

static void init_term(unsigned int i, const char *name, const char *suffix, const char *word,
		      unsigned int low, unsigned int high)
{
	format_attrs[i] = gpu_pmu_text_file_init(&terms[i], name, suffix);
	if (low == high)
		snprintf(terms[i].text, sizeof(terms[i].text), "%s:%u", word, low);
	else
		snprintf(terms[i].text, sizeof(terms[i].text), "%s:%u-%u", word, low, high);
}

void gpu_pmu_format_init(void)
{
	unsigned int bit, low, high, nr = 0;
	const struct field *field;
	char number[12];

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		low = __ffs64(field->mask);
		high = fls64(field->mask) - 1;
		init_term(nr++, field->name, "", field->word, low, high);

		for (bit = low; field->bit_prefix && bit <= high; bit++) {
			snprintf(number, sizeof(number), "%u", bit - low);
			init_term(nr++, field->bit_prefix, number, field->word, bit, bit);
		}
	}
}
