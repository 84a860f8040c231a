// SPDX-License-Identifier: MIT
/*
 * gpupmu report: where the GPUs' idle time went, from a trace of "gpupmu record".
 */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpus.h"
#include "options.h"
#include "output.h"
#include "timeline/trace_read.h"

/* Each is zero if the user did not choose, and else follows the words of its option. */
struct request {
	enum { FORMAT_TABLE = 1, FORMAT_FOLDED, FORMAT_SPEEDSCOPE } format;
	enum { BY_STACK = 1, BY_REGION } by;
	enum { WEIGHT_TIME = 1, WEIGHT_ENERGY } weight;
	uint64_t gpus;
	uint64_t pid;
};

/* The place of @value, from 1, in a list such as "a, b or c". Zero, with a message, if none. */
static int choose(const char *option, const char *list, const char *value)
{
	char words[64], *rest = NULL;
	int place = 1;

	snprintf(words, sizeof(words), "%s", list);
	for (char *word = strtok_r(words, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
		if (!strcmp(word, "or"))
			continue;
		if (!strcasecmp(word, value))
			return place;
		place++;
	}
	say("--%s takes %s, not \"%s\"", option, list, value);
	return 0;
}

static bool take_option(void *data, int key, const char *value)
{
	struct request *request = data;

	switch (key) {
	case 'f':
		request->format = choose("format", "table, folded or speedscope", value);
		return request->format;
	case 'b':
		request->by = choose("by", "stack or region", value);
		return request->by;
	case 'w':
		request->weight = choose("weight", "time or energy", value);
		return request->weight;
	case 'g':
		if (parse_gpu_numbers(value, &request->gpus))
			return true;
		say("--gpu takes the numbers that GPUs have in the trace, as in 0,2-3; not \"%s\"",
		    value);
		return false;
	default:
		if (parse_number(value, INT_MAX, &request->pid) && request->pid)
			return true;
		say("--pid takes the id of a process, not \"%s\"", value);
		return false;
	}
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu report [OPTION]... FILE\n"
		 "Show what a program did while its GPUs were idle, from a trace of \"gpupmu record\".",
	.options = {
		{ 'g', "gpu", "LIST", "only these GPUs, as in 0,2-3 (those that worked)" },
		{ 'p', "pid", "PID", "only this process's regions and stacks" },
		{ 'f', "format", "FORMAT", "table, or for a flame graph folded or speedscope" },
		{ 'b', "by", "WHAT", "a flame graph's frames: stack or region (stack, if any)" },
		{ 'w', "weight", "WHAT", "a flame graph's widths: idle time or energy (time)" },
	},
	.operands = OPERANDS_WORDS,
	.take = take_option,
};

static bool print_flame(const struct request *request, const struct profile *profile,
			struct error *error)
{
	bool by_stack = request->by ? request->by == BY_STACK : profile->stacks.nr_stays > 0;
	struct flame flame = {
		.profile = profile,
		.tree = by_stack ? &profile->stacks : &profile->regions,
		.energy = request->weight == WEIGHT_ENERGY,
	};

	print_notes(stderr, profile, "gpupmu: ");
	if (!flame.tree->nr_stays)
		return fail(error, "there are no %s to draw", by_stack ? "stacks" : "regions");
	if (flame.energy && isnan(flame.tree->root.idle.joules))
		return fail(error, "the idle energy is not known; leave out --weight");
	if (request->format == FORMAT_SPEEDSCOPE)
		return print_speedscope(stdout, &flame) || fail(error, "out of memory");
	print_folded(stdout, &flame);
	return true;
}

static bool print(const struct request *request, const struct profile *profile,
		  struct error *error)
{
	if (request->format > FORMAT_TABLE)
		return print_flame(request, profile, error);
	if (!print_tables(stdout, profile))
		return fail(error, "out of memory");
	print_notes(stdout, profile, "");
	return true;
}

static bool read_and_print(const struct request *request, FILE *file, struct error *error)
{
	struct profile profile = { .wanted = request->gpus, .pid = (int)request->pid };
	struct trace_reader *reader = trace_reader_new();
	bool ok;

	ok = (reader || fail(error, "out of memory")) && profile_start(&profile, error) &&
	     trace_read(reader, file, &profile.consumer, &profile.cut_short, error);
	if (profile.cut_short)
		say("the trace is cut short; this report is of the part that is there");
	ok = ok && profile_finish(&profile, error) && print(request, &profile, error);
	profile_free(&profile);
	trace_reader_free(reader);
	return ok;
}

int cmd_report(int argc, char **argv)
{
	struct request request = {};
	int status = read_options(&syntax, argc, argv, &request);
	struct error error;
	const char *path;
	FILE *file;
	bool ok;

	if (status >= 0)
		return status;
	if (optind != argc - 1) {
		say("report takes one trace, as from \"gpupmu record -o run.json -- COMMAND\"");
		return EXIT_USAGE;
	}
	if ((request.by || request.weight) && request.format <= FORMAT_TABLE) {
		say("--by and --weight are for --format folded and speedscope; the table has all");
		return EXIT_USAGE;
	}

	path = argv[optind];
	file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	ok = (file || fail(&error, "%s", strerror(errno))) &&
	     read_and_print(&request, file, &error);
	if (file && file != stdin)
		fclose(file);
	if (!ok)
		say("%s: %s", path, error.text);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
