// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's events/ directory, from which perf learns the names of events.
 */
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <linux/xarray.h>

#include "device.h"

/* An event's files in events/, which exist while some device has the event. */
struct alias {
	unsigned int refs;
	unsigned int nr_files;
	struct gpu_pmu_text_file files[3];
};

/* By config. Changed only as devices come and go, which they do one at a time. */
static DEFINE_XARRAY(aliases);

static struct kobject *pmu_kobj;
static struct attribute *no_attrs[] = { NULL };

const struct attribute_group gpu_pmu_events_group = {
	.name = "events",
	.attrs = no_attrs,
};

static ssize_t text_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct gpu_pmu_text_file, attr)->text);
}

/* The caller fills in the text. */
struct attribute *gpu_pmu_text_file_init(struct gpu_pmu_text_file *file, const char *name,
					 const char *suffix)
{
	snprintf(file->name, sizeof(file->name), "%s%s", name, suffix);
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = file->name;
	file->attr.attr.mode = 0444;
	file->attr.show = text_show;
	return &file->attr.attr;
}

static int add_file(struct alias *alias, const char *name, const char *suffix, const char *text)
{
	struct gpu_pmu_text_file *file = &alias->files[alias->nr_files];
	int err;

	if (!text)
		return 0;

	strscpy(file->text, text, sizeof(file->text));
	err = sysfs_add_file_to_group(pmu_kobj, gpu_pmu_text_file_init(file, name, suffix),
				      gpu_pmu_events_group.name);
	if (!err)
		alias->nr_files++;
	return err;
}

static void alias_free(struct alias *alias)
{
	while (alias->nr_files--)
		sysfs_remove_file_from_group(pmu_kobj, &alias->files[alias->nr_files].attr.attr,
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

void gpu_pmu_aliases_init(struct kobject *pmu_dir)
{
	pmu_kobj = pmu_dir;
}
