// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's format/ and events/ directories, from which perf learns its syntax.
 */
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <linux/xarray.h>

#include "core.h"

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
	{ "set",	"config",	GPU_PMU_CONFIG_SET },
	{ "tile_mask",	"config",	GPU_PMU_CONFIG_TILE_MASK,	"tile" },
	{ "dev_mask",	"config1",	U64_MAX,			"dev" },
	{ "link_mask",	"config2",	U64_MAX,			"link" },
	{ "core_mask",	"config2",	U64_MAX,			"core" },
	{ "report_ns",	"config2",	GPU_PMU_CONFIG2_REPORT_NS },
};

#define NR_TERMS	(ARRAY_SIZE(fields) + GPU_PMU_MAX_TILES + GPU_PMU_MAX_DEVICES + \
			 2 * GPU_PMU_MAX_INSTANCES)

/* A read-only file whose contents never change. */
struct text_file {
	struct device_attribute attr;
	char name[GPU_PMU_NAME_SIZE + sizeof(".scale")];
	char text[GPU_PMU_NAME_SIZE];
};

/* An event's files in events/, which exist while some device has the event. */
struct alias {
	unsigned int refs;
	unsigned int nr_files;
	struct text_file files[3];
};

static struct text_file terms[NR_TERMS];
static struct attribute *format_attrs[NR_TERMS + 1];
static struct attribute *no_attrs[] = { NULL };

/* By config. Changed only as devices come and go, which they do one at a time. */
static DEFINE_XARRAY(aliases);

const struct attribute_group gpu_pmu_format_group = {
	.name = "format",
	.attrs = format_attrs,
};

const struct attribute_group gpu_pmu_events_group = {
	.name = "events",
	.attrs = no_attrs,
};

static ssize_t text_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct text_file, attr)->text);
}

static struct attribute *text_file_init(struct text_file *file, const char *name,
					const char *suffix)
{
	snprintf(file->name, sizeof(file->name), "%s%s", name, suffix);
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = file->name;
	file->attr.attr.mode = 0444;
	file->attr.show = text_show;
	return &file->attr.attr;
}

static void init_term(unsigned int i, const char *name, const char *suffix, const char *word,
		      unsigned int low, unsigned int high)
{
	format_attrs[i] = text_file_init(&terms[i], name, suffix);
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

static int add_file(struct alias *alias, const char *name, const char *suffix, const char *text)
{
	struct text_file *file = &alias->files[alias->nr_files];
	int err;

	if (!text)
		return 0;

	strscpy(file->text, text, sizeof(file->text));
	err = sysfs_add_file_to_group(&gpu_pmu.dev->kobj, text_file_init(file, name, suffix),
				      gpu_pmu_events_group.name);
	if (!err)
		alias->nr_files++;
	return err;
}

static void alias_free(struct alias *alias)
{
	while (alias->nr_files--)
		sysfs_remove_file_from_group(&gpu_pmu.dev->kobj,
					     &alias->files[alias->nr_files].attr.attr,
					     gpu_pmu_events_group.name);
	kfree(alias);
}

int gpu_pmu_alias_get(const struct gpu_pmu_entry *event)
{
	struct alias *alias = xa_load(&aliases, event->config);
	char config[GPU_PMU_NAME_SIZE];
	int err;

	if (!alias) {
		alias = kzalloc(sizeof(*alias), GFP_KERNEL);
		if (!alias)
			return -ENOMEM;

		snprintf(config, sizeof(config), "event=0x%x,unit=0x%x",
			 (u16)FIELD_GET(GPU_PMU_CONFIG_EVENT, (u64)event->config),
			 (u8)FIELD_GET(GPU_PMU_CONFIG_UNIT, (u64)event->config));

		/* The name comes last, or perf could find it without its scale. */
		err = add_file(alias, event->name, ".scale", event->scale) ?:
		      add_file(alias, event->name, ".unit", event->unit) ?:
		      add_file(alias, event->name, "", config) ?:
		      xa_insert(&aliases, event->config, alias, GFP_KERNEL);
		if (err) {
			alias_free(alias);
			return err;
		}
	}

	alias->refs++;
	return 0;
}

void gpu_pmu_alias_put(const struct gpu_pmu_entry *event)
{
	struct alias *alias = xa_load(&aliases, event->config);

	if (!--alias->refs)
		alias_free(xa_erase(&aliases, event->config));
}
