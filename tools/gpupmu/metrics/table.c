// SPDX-License-Identifier: MIT
/*
 * Makes metrics of the tables' rows, and works them out.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/rows.h"

/* A formula's slots: room for its variables, then its events. */
#define NR_VARIABLES	4

static const char *const core_variables[NR_VARIABLES] = { "cycles", "mhz", "cores", "longest" };
static const char *const device_variables[] = { "rate", "links", "link_peak" };

const char *const core_kind_names[NR_CORE_KINDS] = { "aic", "aiv" };
const struct metric_chip *const metric_chips[] = { &chip_910b, &chip_950, &chip_310p, NULL };

const struct metric_chip *metric_chip_find(const char *name)
{
	const struct metric_chip *const *chip = metric_chips;

	while (*chip && strcasecmp((*chip)->name, name) != 0)
		chip++;
	return *chip;
}

static int find_name(const char *const *names, size_t nr, const char *name)
{
	for (size_t i = 0; i < nr; i++)
		if (!strcmp(names[i], name))
			return i;
	return -1;
}

static int find_id(const uint16_t *ids, size_t nr, uint16_t id)
{
	for (size_t i = 0; i < nr; i++)
		if (ids[i] == id)
			return i;
	return -1;
}

/* A scope's context is const, so it is a pointer's address: this adds to the metric's ids. */
static int core_slot(const void *context, const char *name)
{
	struct metric *metric = *(struct metric *const *)context;
	uint64_t id;
	int index;

	if (*name != 'e' || !parse_number(name + 1, UINT16_MAX, &id))
		return find_name(core_variables, NR_VARIABLES, name);

	index = find_id(metric->ids, metric->nr_ids, id);
	if (index >= 0)
		return NR_VARIABLES + index;
	if (metric->nr_ids == METRIC_MAX_EVENTS)
		return -1;
	metric->ids[metric->nr_ids] = id;
	return NR_VARIABLES + metric->nr_ids++;
}

static int device_slot(const void *context, const char *name)
{
	const struct metric *metric = *(struct metric *const *)context;

	if (!strcmp(name, metric->event))
		return NR_VARIABLES;
	return find_name(device_variables, ARRAY_SIZE(device_variables), name);
}

/* @unit is NULL for a device's metric. */
static bool compile(struct metric *metric, const struct metric_row *row, const char *unit,
		    enum metric_group group, struct error *error)
{
	struct expr_scope scope = {
		.variable = unit ? core_slot : device_slot,
		.context = &metric,
	};

	*metric = (struct metric) {
		.group = group,
		.measure = row->measure,
		.description = row->description,
		.estimate = row->estimate,
		.adds_up = row->adds_up,
		.needs_peak = strstr(row->formula, "$link_peak"),
		.event = row->event,
	};
	snprintf(metric->name, sizeof(metric->name), "%s%s%s", unit ?: "", unit ? "_" : "",
		 row->name);
	return expr_compile(&metric->expr, row->formula, &scope, error) ||
	       fail(error, "the formula of %s is wrong: %s", metric->name, error->text);
}

static bool is_named(const struct metric_selection *selection, const struct metric *metric)
{
	for (size_t i = 0; i < selection->nr_singles; i++)
		if (!strcmp(selection->singles[i], metric->name))
			return true;
	return false;
}

/* Takes @metric over, even if it fails. */
static bool append(struct metric_list *list, struct metric *metric, struct error *error)
{
	struct metric *grown = grow(list->metrics, list->nr, sizeof(*grown));

	if (!grown) {
		expr_free(&metric->expr);
		return fail(error, "out of memory");
	}
	list->metrics = grown;
	grown[list->nr++] = *metric;
	return true;
}

static void add_id(struct metric_list *list, uint16_t id)
{
	size_t i = list->nr_ids;

	if (i == METRIC_MAX_IDS || find_id(list->ids, list->nr_ids, id) >= 0)
		return;
	for (list->nr_ids++; i && list->ids[i - 1] > id; i--)
		list->ids[i] = list->ids[i - 1];
	list->ids[i] = id;
}

static void add_ids(struct metric_list *list, const char *text)
{
	for (char *end; text && *text; text = end) {
		unsigned long first = strtoul(text, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		while (first <= last)
			add_id(list, first++);
	}
}

static bool counts_all(const struct metric_list *list, const struct metric *metric)
{
	for (size_t i = 0; i < metric->nr_ids; i++)
		if (find_id(list->ids, list->nr_ids, metric->ids[i]) < 0)
			return false;
	return true;
}

/* A group shows what its events and those of earlier wanted groups allow. */
static bool add_core_rows(struct metric_list *list, const struct metric_selection *selection,
			  const struct metric_row *row, const struct metric_list *known,
			  enum core_kind kind, enum metric_group group, struct error *error)
{
	for (; row->name; row++) {
		struct metric metric;
		bool wanted;

		if (!(row->groups & GROUP_BIT(group)))
			continue;
		if (!compile(&metric, row, core_kind_names[kind], group, error))
			return false;
		wanted = is_named(selection, &metric) ? counts_all(known, &metric) :
			 selection->groups & GROUP_BIT(group) && counts_all(list, &metric);
		if (!wanted || metric_find(list, metric.name)) {
			expr_free(&metric.expr);
			continue;
		}
		for (size_t i = 0; i < metric.nr_ids; i++)
			add_id(list, metric.ids[i]);
		if (!append(list, &metric, error))
			return false;
	}
	return true;
}

bool metric_list_cores(struct metric_list *list, const struct metric_selection *selection,
		       const struct metric_chip *chip, enum core_kind kind, struct error *error)
{
	struct metric_list known = {};

	*list = (struct metric_list) {};
	for (int group = 0; kind < chip->nr_kinds && GROUP_BIT(group) & CORE_GROUPS; group++) {
		const char *ids = chip->ids[kind][group];

		add_ids(&known, ids);
		if (selection->groups & GROUP_BIT(group))
			add_ids(list, ids);
		else if (!selection->nr_singles)
			continue;

		for (const struct metric_row *const *rows = chip->rows; *rows; rows++) {
			if (!add_core_rows(list, selection, *rows, &known, kind, group, error)) {
				metric_list_free(list);
				return false;
			}
		}
	}
	return true;
}

bool metric_list_device(struct metric_list *list, const struct metric_selection *selection,
			bool (*has)(void *context, const char *event), void *context,
			struct error *error)
{
	const struct metric_row *row;

	*list = (struct metric_list) {};
	for (row = rows_of_device; row->name; row++) {
		struct metric metric, *last = list->nr ? &list->metrics[list->nr - 1] : NULL;
		bool again = last && !strcmp(last->name, row->name);

		if (!compile(&metric, row, NULL, __builtin_ctz(row->groups), error))
			break;
		metric.missing = has && !has(context, metric.event);

		if (again && last->missing && !metric.missing) {
			expr_free(&last->expr);
			*last = metric;
		} else if (again || !(selection->groups & row->groups ||
				      is_named(selection, &metric))) {
			expr_free(&metric.expr);
		} else if (!append(list, &metric, error)) {
			break;
		}
	}
	if (row->name)
		metric_list_free(list);
	return !row->name;
}

void metric_list_free(struct metric_list *list)
{
	for (size_t i = 0; i < list->nr; i++)
		expr_free(&list->metrics[i].expr);
	free(list->metrics);
	*list = (struct metric_list) {};
}

const struct metric *metric_find(const struct metric_list *list, const char *name)
{
	for (size_t i = 0; i < list->nr; i++)
		if (!strcmp(list->metrics[i].name, name))
			return &list->metrics[i];
	return NULL;
}

bool metric_list_has(const struct metric_list *list, enum metric_group group)
{
	for (size_t i = 0; i < list->nr; i++)
		if (list->metrics[i].group == group)
			return true;
	return false;
}

bool metric_list_reads(const struct metric_list *list, uint16_t id)
{
	for (size_t i = 0; i < list->nr; i++)
		if (find_id(list->metrics[i].ids, list->metrics[i].nr_ids, id) >= 0)
			return true;
	return false;
}

static double evaluate(const struct metric *metric, const struct value *slots)
{
	struct value value = expr_eval(&metric->expr, slots, VALUE_FLOAT);

	/* Nothing here can be negative: a difference that is comes from counts that disagree. */
	return value.type == VALUE_FLOAT && value.f >= 0 ? value.f : NAN;
}

double metric_eval_cores(const struct metric *metric, const struct core_counts *counts)
{
	struct value slots[NR_VARIABLES + METRIC_MAX_EVENTS] = {
		float_value(counts->cycles), float_value(counts->mhz), float_value(counts->cores),
		float_value(counts->longest),
	};

	for (size_t i = 0; i < metric->nr_ids; i++) {
		int index = find_id(counts->ids, counts->nr, metric->ids[i]);

		if (index >= 0)
			slots[NR_VARIABLES + i] = float_value(counts->counts[index]);
	}
	return evaluate(metric, slots);
}

double metric_eval_device(const struct metric *metric, const struct device_counts *counts)
{
	struct value slots[] = {
		float_value(counts->rate), float_value(counts->links),
		float_value(counts->link_peak), [NR_VARIABLES] = float_value(counts->count),
	};

	return metric->missing ? NAN : evaluate(metric, slots);
}

struct metric_balance metric_balance(const struct metric *metric, const struct core_counts *cores,
				     size_t nr)
{
	struct metric_balance balance = { NAN, NAN, NAN, NAN, 0 };
	double sum = 0;

	for (size_t i = 0; i < nr; i++) {
		struct core_counts core = cores[i];
		double value;

		/* An idle core has a time too. */
		core.cores = 1;
		value = metric_eval_cores(metric, &core);
		if (isnan(value))
			continue;
		balance.min = fmin(balance.min, value);
		balance.max = fmax(balance.max, value);
		sum += value;
		balance.nr++;
	}

	/* Rounding must not take the mean of equal values past them. */
	if (balance.nr)
		balance.mean = fmin(fmax(sum / balance.nr, balance.min), balance.max);
	if (balance.max > 0)
		balance.imbalance = (balance.max - balance.mean) / balance.max;
	return balance;
}
