// SPDX-License-Identifier: MIT
/*
 * gpupmu list: what there is to count.
 */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "listing.h"

static const char *const section_names[NR_SECTIONS] = { "gpus", "units", "events", "metrics" };

/* A mask of zero means all. */
struct request {
	uint64_t gpus;
	unsigned int sections;
	const struct metric_chip *chip;
	bool json;
};

static void usage(void)
{
	puts("Usage: gpupmu list [OPTION]... [gpus] [units] [events] [metrics]\n"
	     "Show the GPUs, their units and free counters, and their events and metrics.\n\n"
	     "  -g, --gpu LIST   only these GPUs, each by number, bus id or UUID\n"
	     "      --chip CHIP  the metrics of a 910b, 950 or 310p; needs no module\n"
	     "      --json       print JSON");
}

static bool add_section(struct request *request, const char *name)
{
	const char *nearest;

	for (int section = 0; section < NR_SECTIONS; section++) {
		if (!strcasecmp(name, section_names[section])) {
			request->sections |= 1U << section;
			return true;
		}
	}

	nearest = nearest_name(name, section_names, NR_SECTIONS);
	if (nearest)
		say("unknown section \"%s\"; did you mean %s?", name, nearest);
	else
		say("unknown section \"%s\"; there are gpus, units, events and metrics", name);
	return false;
}

static bool describe(struct json_object *listing, struct gpupmu *ctx,
		     const struct request *request, struct error *error)
{
	if (request->chip)
		return describe_chip(listing, request->chip, error);

	if (gpupmu_scan(ctx) < 0)
		return fail(error, "%s%s", gpupmu_error(ctx),
			    request->sections == 1U << SECTION_METRICS ?
			    "; \"gpupmu list --chip 910b\" needs no GPU" : "");
	return describe_gpus(listing, ctx, request->gpus ?: ~0ULL, request->sections ?: ~0U, error);
}

static int answer(struct gpupmu *ctx, const struct request *request)
{
	const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
			  JSON_C_TO_STRING_NOSLASHESCAPE;
	struct json_object *listing = json_object_new_object();
	struct error error;
	bool ok = listing ? describe(listing, ctx, request, &error) : fail(&error, "out of memory");

	if (ok && request->json)
		puts(json_object_to_json_string_ext(listing, style));
	else if (ok)
		print_listing(listing);
	json_object_put(listing);

	if (ok && (fflush(stdout) || ferror(stdout)))
		ok = fail(&error, "cannot write the list: %s", strerror(errno));
	if (!ok)
		say("%s", error.text);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int list(struct gpupmu *ctx, int argc, char **argv)
{
	static const struct option known[] = {
		{ "gpu", required_argument, NULL, 'g' },
		{ "chip", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct request request = {};
	int option;

	while ((option = getopt_long(argc, argv, ":g:h", known, NULL)) != -1) {
		switch (option) {
		case 'g':
			if (!parse_gpus(ctx, optarg, &request.gpus))
				return EXIT_FAILURE;
			break;
		case 'c':
			request.chip = metric_chip_find(optarg);
			if (request.chip)
				break;
			say("--chip takes 910b, 950 or 310p, not \"%s\"", optarg);
			return EXIT_USAGE;
		case 'j':
			request.json = true;
			break;
		case 'h':
			usage();
			return EXIT_SUCCESS;
		default:
			return bad_option(option, argv);
		}
	}
	for (int i = optind; i < argc; i++)
		if (!add_section(&request, argv[i]))
			return EXIT_USAGE;

	if (request.chip && (request.gpus || request.sections & ~(1U << SECTION_METRICS))) {
		say("--chip lists only metrics, and of no GPU; leave it out to see those here");
		return EXIT_USAGE;
	}
	return answer(ctx, &request);
}

int cmd_list(int argc, char **argv)
{
	struct gpupmu *ctx = gpupmu_new();
	int status = EXIT_FAILURE;

	if (ctx)
		status = list(ctx, argc, argv);
	else
		say("out of memory");
	gpupmu_free(ctx);
	return status;
}
