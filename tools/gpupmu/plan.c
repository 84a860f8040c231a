// SPDX-License-Identifier: MIT
/*
 * gpupmu plan: the passes that a list of metrics takes on an Ascend chip.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "json.h"
#include "metrics/planner.h"
#include "options.h"

struct request {
	const struct metric_chip *chip;
	char *metrics;
	bool json;
};

struct plan {
	const struct metric_chip *chip;
	struct metric_selection selection;
	struct metric_list lists[NR_CORE_KINDS];
	struct plan_pool pools[NR_CORE_KINDS];
	unsigned int passes;
};

static bool take_option(void *data, int key, const char *value)
{
	struct request *request = data;

	if (key == 'M')
		return append_list(&request->metrics, value);
	if (key == OPTION_CHIP)
		return parse_chip(value, &request->chip);
	request->json = true;
	return true;
}

static void print_groups(void)
{
	puts("\nGroups:");
	for (int group = 0; group < NR_GROUPS; group++)
		printf("  %-22s %s\n", metric_groups[group].name, metric_groups[group].description);
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu plan --chip CHIP [OPTION]...\n"
		 "Show the fewest passes that count a list of metrics. It needs no module.",
	.options = {
		{ OPTION_CHIP, "chip", "CHIP", CHIP_NAMES },
		{ 'M', "metrics", "LIST", "groups or metrics, such as Memory,L2Cache (Default)" },
		JSON_OPTION,
	},
	.take = take_option,
	.more_help = print_groups,
};

static bool make_plan(struct plan *plan, struct error *error)
{
	for (unsigned int kind = 0; kind < plan->chip->nr_kinds; kind++) {
		struct metric_list *list = &plan->lists[kind];

		plan->pools[kind].capacity = plan->chip->counters;
		if (!metric_list_cores(list, &plan->selection, plan->chip, kind, error) ||
		    !plan_add_metrics(&plan->pools[kind], list, error))
			return false;
	}
	plan->passes = plan_make(plan->pools, plan->chip->nr_kinds, false, error);
	return plan->passes;
}

static bool has_singles(const struct plan *plan, struct error *error)
{
	struct metric_list device;
	const char *lacking = NULL;

	if (!metric_list_device(&device, &plan->selection, NULL, NULL, error))
		return false;
	for (size_t i = 0; i < plan->selection.nr_singles && !lacking; i++) {
		const char *name = plan->selection.singles[i];

		if (!metric_find(&plan->lists[CORE_AIC], name) &&
		    !metric_find(&plan->lists[CORE_AIV], name) && !metric_find(&device, name))
			lacking = name;
	}
	metric_list_free(&device);
	return !lacking || fail(error, "the %s has no %s; name a group, or another chip",
				plan->chip->name, lacking);
}

static void add_passes(struct json_object *passes, const struct plan_pool *pool)
{
	struct json_object *pass = NULL;

	for (size_t i = 0; i < pool->nr_items; i++) {
		if (!i || pool->items[i].pass != pool->items[i - 1].pass)
			pass = json_add_array(passes, NULL);
		json_add_number(pass, NULL, pool->items[i].key);
	}
}

static bool print_json(const struct plan *plan, struct error *error)
{
	struct json_object *top = json_start(), *units;
	bool ok;

	json_add_number(top, "runs", plan->passes);
	units = json_add_object(top, "units");
	for (unsigned int kind = 0; kind < plan->chip->nr_kinds; kind++)
		add_passes(json_add_array(units, core_kind_names[kind]), &plan->pools[kind]);
	ok = json_print(stdout, top, true);
	json_object_put(top);
	return ok || fail(error, "out of memory");
}

static void print_pass(const struct plan_pool *pool, unsigned int pass)
{
	for (size_t i = 0; i < pool->nr_items; i++)
		if (pool->items[i].pass == pass)
			printf(" %" PRIu64, pool->items[i].key);
	puts(pass < pool->nr_passes ? "" : " -");
}

static void print_text(const struct plan *plan)
{
	const char *heading = "\nThese metrics take events from more than one pass:\n";

	printf("%u pass%s on the %s, whose cores have %u counters each %s\n\n", plan->passes,
	       plan->passes == 1 ? "" : "es", plan->chip->name, plan->chip->counters,
	       "and count cycles besides");
	puts("PASS  UNIT  EVENTS");
	for (unsigned int pass = 0; pass < plan->passes; pass++) {
		for (unsigned int kind = 0; kind < plan->chip->nr_kinds; kind++) {
			printf("%4u  %-5s", pass + 1, core_kind_names[kind]);
			print_pass(&plan->pools[kind], pass);
		}
	}

	for (unsigned int kind = 0; kind < plan->chip->nr_kinds; kind++) {
		for (size_t i = 0; i < plan->lists[kind].nr; i++) {
			if (!plan->pools[kind].formulas[i].split)
				continue;
			printf("%s  %s\n", heading, plan->lists[kind].metrics[i].name);
			heading = "";
		}
	}
}

static int show(const struct metric_chip *chip, const char *metrics, bool json)
{
	struct plan plan = { .chip = chip };
	int status = EXIT_FAILURE;
	struct error error;

	if (!metric_select(&plan.selection, metrics, NULL, &error)) {
		status = EXIT_USAGE;
		goto out;
	}
	if (!make_plan(&plan, &error))
		goto out;
	if (!has_singles(&plan, &error)) {
		status = EXIT_USAGE;
		goto out;
	}

	if (!json)
		print_text(&plan);
	else if (!print_json(&plan, &error))
		goto out;
	status = EXIT_SUCCESS;
out:
	if (status)
		say("%s", error.text);
	for (int kind = 0; kind < NR_CORE_KINDS; kind++) {
		metric_list_free(&plan.lists[kind]);
		plan_pool_free(&plan.pools[kind]);
	}
	return status;
}

int cmd_plan(int argc, char **argv)
{
	struct request request = {};
	int status = read_options(&syntax, argc, argv, &request);

	if (status < 0 && !request.chip) {
		say("plan needs --chip " CHIP_NAMES);
		status = EXIT_USAGE;
	}
	if (status < 0)
		status = show(request.chip, request.metrics ?: "", request.json);
	free(request.metrics);
	return status;
}
