// SPDX-License-Identifier: MIT
/*
 * gpupmu plan: the runs that a list of metrics takes on an Ascend chip.
 */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "metrics/planner.h"

#define CHIPS	"910b, 950 or 310p"

struct plan {
	const struct metric_chip *chip;
	struct metric_selection selection;
	struct metric_list lists[NR_CORE_KINDS];
	struct plan_pool pools[NR_CORE_KINDS];
	unsigned int runs;
};

static void usage(void)
{
	puts("Usage: gpupmu plan --chip CHIP [-M LIST] [--json]\n"
	     "Show the fewest runs that count a list of metrics. It needs no module.\n\n"
	     "      --chip CHIP     " CHIPS "\n"
	     "  -M, --metrics LIST  groups or metrics, such as Memory,L2Cache (Default)\n"
	     "      --json          print JSON\n\nGroups:");
	for (int group = 0; group < NR_GROUPS; group++)
		printf("  %-22s %s\n", metric_groups[group].name, metric_groups[group].description);
}

static bool make_plan(struct plan *plan, struct error *error)
{
	for (unsigned int kind = 0; kind < plan->chip->nr_kinds; kind++) {
		struct metric_list *list = &plan->lists[kind];

		plan->pools[kind].capacity = plan->chip->counters;
		if (!metric_list_cores(list, &plan->selection, plan->chip, kind, error) ||
		    !plan_add_metrics(&plan->pools[kind], list, error))
			return false;
	}
	plan->runs = plan_make(plan->pools, plan->chip->nr_kinds, false, error);
	return plan->runs;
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

/* These two return @child, which is then @parent's; or NULL, if either is or memory is short. */
static json_object *put(json_object *parent, const char *key, json_object *child)
{
	if (parent && child && !json_object_object_add(parent, key, child))
		return child;
	json_object_put(child);
	return NULL;
}

static json_object *push(json_object *parent, json_object *child)
{
	if (parent && child && !json_object_array_add(parent, child))
		return child;
	json_object_put(child);
	return NULL;
}

static bool add_passes(json_object *passes, const struct plan_pool *pool)
{
	json_object *pass = NULL;

	for (size_t i = 0; i < pool->nr_items; i++) {
		if (!i || pool->items[i].pass != pool->items[i - 1].pass)
			pass = push(passes, json_object_new_array());
		if (!push(pass, json_object_new_int64(pool->items[i].key)))
			return false;
	}
	return passes;
}

static bool print_json(const struct plan *plan, struct error *error)
{
	json_object *root = json_object_new_object();
	bool ok = put(root, "runs", json_object_new_int64(plan->runs));
	json_object *units = put(root, "units", json_object_new_object());
	const char *text;

	for (unsigned int kind = 0; ok && kind < plan->chip->nr_kinds; kind++)
		ok = add_passes(put(units, core_kind_names[kind], json_object_new_array()),
				&plan->pools[kind]);
	text = ok ? json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN) : NULL;
	ok = text;
	if (ok)
		puts(text);
	json_object_put(root);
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
	const char *heading = "\nThese metrics take events from more than one run:\n";

	printf("%u run%s on the %s, whose cores have %u counters each and count cycles besides\n\n",
	       plan->runs, plan->runs == 1 ? "" : "s", plan->chip->name, plan->chip->counters);
	puts("RUN  UNIT  EVENTS");
	for (unsigned int run = 0; run < plan->runs; run++) {
		for (unsigned int kind = 0; kind < plan->chip->nr_kinds; kind++) {
			printf("%3u  %-5s", run + 1, core_kind_names[kind]);
			print_pass(&plan->pools[kind], run);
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
	if (fflush(stdout) || ferror(stdout))
		set_error(&error, "cannot write the plan: %s", strerror(errno));
	else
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

/* Returns the exit status, or -1 to go on. Every -M is written to @metrics. */
static int parse_options(int argc, char **argv, const struct metric_chip **chip, FILE *metrics,
			 bool *json)
{
	static const struct option known[] = {
		{ "chip", required_argument, NULL, 'c' },
		{ "metrics", required_argument, NULL, 'M' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, ":M:h", known, NULL)) != -1) {
		switch (option) {
		case 'c':
			*chip = metric_chip_find(optarg);
			if (*chip)
				break;
			say("unknown chip \"%s\"; --chip takes " CHIPS, optarg);
			return EXIT_USAGE;
		case 'M':
			fprintf(metrics, "%s,", optarg);
			break;
		case 'j':
			*json = true;
			break;
		case 'h':
			usage();
			return EXIT_SUCCESS;
		default:
			return bad_option(option, argv);
		}
	}

	if (optind < argc)
		say("unexpected \"%s\"; give metrics as -M Memory,L2Cache", argv[optind]);
	else if (!*chip)
		say("plan needs --chip " CHIPS);
	else
		return -1;
	return EXIT_USAGE;
}

int cmd_plan(int argc, char **argv)
{
	const struct metric_chip *chip = NULL;
	char *metrics = NULL;
	bool json = false;
	size_t size;
	FILE *joined = open_memstream(&metrics, &size);
	int status = joined ? parse_options(argc, argv, &chip, joined, &json) : -1;

	if (!joined || fclose(joined)) {
		say("out of memory");
		status = EXIT_FAILURE;
	} else if (status < 0) {
		status = show(chip, metrics, json);
	}
	free(metrics);
	return status;
}
