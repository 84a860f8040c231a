/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OA_METRICS_H
#define GPUPMU_OA_METRICS_H

#include "topology.h"

#define OA_MAX_METRICS		1024

struct oa_chip {
	const char *name;
	enum gpu_pmu_format format;
};

/* An expression as it was written, if it was, and as compiled. */
struct formula {
	char *text;
	struct expr expr;
};

/* A <counter> of the XML, from that @line. */
struct oa_metric {
	char *name;
	enum value_type type;
	struct formula equation;
	struct formula availability;
	unsigned long line;
};

/* A <register_config>. Of those for one @list, the last available one counts. */
struct register_config {
	enum gpu_pmu_oa_list list;
	struct formula availability;
	struct gpu_pmu_write *writes;
	size_t nr_writes;
	unsigned long line;
};

/* @order has the indices of the metrics, each after those that it uses. */
struct metric_set {
	char name[GPU_PMU_ID_SIZE];
	char uuid[GPU_PMU_UUID_SIZE];
	const struct oa_chip *chip;
	struct oa_metric *metrics;
	size_t *order;
	size_t nr_metrics;
	struct register_config *configs;
	size_t nr_configs;
	unsigned long line;
};

/* By the kernel's name, or by the XML's. NULL for any other. */
const struct oa_chip *oa_chip_by_name(const char *name);
const struct oa_chip *oa_chip_by_chipset(const char *chipset);

/* Returns a new metric with that name and equation, or NULL if out of memory. */
struct oa_metric *set_add_metric(struct metric_set *set, const char *name, const char *equation);

/* Compiles the formulas. On failure, @line is that of the one at fault. */
bool set_compile(struct metric_set *set, unsigned long *line, struct error *error);

/* Makes a set of the fixed counters and, given a @chip, of its other counters too. */
bool set_of_counters(struct metric_set *set, const struct oa_chip *chip, struct error *error);

void set_free(struct metric_set *set);

/* Returns slots to free, with the unit's variables filled in; NULL if out of memory. */
struct value *set_new_slots(const struct metric_set *set, const struct oa_unit *unit);

bool is_available(const struct formula *availability, const struct value *slots);

/* Fills the slots from %OA_SLOT_METRICS on. A metric that the unit lacks is unknown. */
void set_evaluate(const struct metric_set *set, struct value *slots);

#endif
