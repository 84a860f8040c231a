/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The device layer, between perf and counting. It checks what providers describe, numbers their
 * devices, names their events, and shows all of that in sysfs. It calls only the counting layer.
 */
#ifndef _GPU_PMU_DEVICE_H
#define _GPU_PMU_DEVICE_H

#include "core/count/count.h"

/**
 * struct gpu_pmu_entry - a named event of the catalog; lives as long as the module
 * @name: as in events/
 * @unit: contents of its .unit file, or NULL
 * @scale: contents of its .scale file, or NULL
 * @config: its unit and event number, as in perf_event_attr.config
 * @per_instance: it is counted for each link or core
 * @needs_set: it means what a metric set makes it
 * @kind: how it is counted; %GPU_PMU_KIND_READ may be pushed instead
 */
struct gpu_pmu_entry {
	const char *name;
	const char *unit;
	const char *scale;
	u32 config;
	bool per_instance;
	bool needs_set;
	enum gpu_pmu_kind kind;
};

/* A read-only sysfs file whose contents never change. */
struct gpu_pmu_text_file {
	struct device_attribute attr;
	char name[GPU_PMU_NAME_SIZE + sizeof(".scale")];
	char text[GPU_PMU_NAME_SIZE];
};

/* Each file calls only the files that come before it here. */

/* catalog.c */
const struct gpu_pmu_entry *gpu_pmu_catalog_find(u32 config);
const char *gpu_pmu_catalog_unit_name(unsigned int id);
int gpu_pmu_catalog_resolve(const struct gpu_pmu_unit_info *info);
void gpu_pmu_catalog_exit(void);

/* unit.c */
int gpu_pmu_units_init(struct gpu_pmu_device *dev);
void gpu_pmu_units_free(struct gpu_pmu_device *dev);

/* alias.c */
extern const struct attribute_group gpu_pmu_events_group;
struct attribute *gpu_pmu_text_file_init(struct gpu_pmu_text_file *file, const char *name,
					 const char *suffix);
int gpu_pmu_alias_get(const struct gpu_pmu_entry *event);
void gpu_pmu_alias_put(const struct gpu_pmu_entry *event);
void gpu_pmu_aliases_init(struct kobject *pmu_dir);

/* sysfs.c */
extern struct class gpu_pmu_class;
int gpu_pmu_sysfs_add(struct gpu_pmu_device *dev);
void gpu_pmu_sysfs_del(struct gpu_pmu_device *dev);

/* device.c */
int gpu_pmu_copy_text(char *dst, size_t size, const char *src, const char *what, bool optional);

/* metric_set.c */
struct gpu_pmu_set *gpu_pmu_set_find(u32 id);
int gpu_pmu_set_load(const struct gpu_pmu_set_load *load);
int gpu_pmu_set_remove(u32 id);
int gpu_pmu_sets_init(struct kobject *pmu_dir);
void gpu_pmu_sets_exit(void);

/* ioctl.c */
extern struct miscdevice gpu_pmu_control_device;

/* pm.c */
extern struct notifier_block gpu_pmu_pm_notifier;

#endif /* _GPU_PMU_DEVICE_H */
