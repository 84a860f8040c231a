// SPDX-License-Identifier: MIT
/*
 * Reading a command line, and the options that several commands have.
 */
#include <getopt.h>
#include <linux/gpu_pmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/table.h"
#include "options.h"

#define HELP_COLUMN	24

static const struct option_info help_option = { 'h', "help", NULL, "show this" };

/* NULL past the end. */
static const struct option_info *option_at(const struct syntax *syntax, size_t i)
{
	if (i < MAX_OPTIONS && syntax->options[i].name)
		return &syntax->options[i];
	return !i || (i <= MAX_OPTIONS && syntax->options[i - 1].name) ? &help_option : NULL;
}

static void print_help(const struct syntax *syntax)
{
	const struct option_info *info;

	printf("%s\n\n", syntax->usage);
	for (size_t i = 0; (info = option_at(syntax, i)); i++) {
		int len = info->key < FIRST_LONG_OPTION ? printf("  -%c,", info->key) :
							  printf("     ");

		len += printf(" --%s %s", info->name, info->value ?: "");
		printf("%*s%s\n", HELP_COLUMN - len, "", info->help);
	}
	if (syntax->more_help)
		syntax->more_help();
}

/* getopt_long() leaves the key in optopt, or 0 for a long option that it does not know. */
static int bad_option(const struct syntax *syntax, char **argv)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const struct option_info *info;

	for (size_t i = 0; (info = option_at(syntax, i)); i++) {
		if (info->key == optopt) {
			say("--%s %s value", info->name, info->value ? "needs a" : "takes no");
			return EXIT_USAGE;
		}
	}
	say("unknown option \"%s\"; \"gpupmu %s --help\" lists them",
	    optopt ? letter : argv[optind - 1], argv[0]);
	return EXIT_USAGE;
}

int read_options(const struct syntax *syntax, int argc, char **argv, void *request)
{
	struct option known[MAX_OPTIONS + 2] = {};
	char letters[2 * MAX_OPTIONS + 4] = "";
	char *end = stpcpy(letters, syntax->operands == OPERANDS_COMMAND ? "+:" : ":");
	const struct option_info *info;
	int key;

	for (size_t i = 0; (info = option_at(syntax, i)); i++) {
		known[i].name = info->name;
		known[i].has_arg = info->value ? required_argument : no_argument;
		known[i].val = info->key;
		if (info->key < FIRST_LONG_OPTION)
			end += sprintf(end, "%c%s", info->key, info->value ? ":" : "");
	}

	while ((key = getopt_long(argc, argv, letters, known, NULL)) != -1) {
		if (key == help_option.key) {
			print_help(syntax);
			return EXIT_SUCCESS;
		}
		if (key == ':' || key == '?')
			return bad_option(syntax, argv);
		if (!syntax->take(request, key, optarg))
			return EXIT_USAGE;
	}

	if (syntax->operands == OPERANDS_NONE && optind < argc) {
		say("%s takes no argument such as \"%s\"; \"gpupmu %s --help\" lists its options",
		    argv[0], argv[optind], argv[0]);
		return EXIT_USAGE;
	}
	return -1;
}

bool append_list(char **list, const char *more)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", *list ?: "", *list ? "," : "", more) < 0) {
		say("out of memory");
		return false;
	}
	free(*list);
	*list = joined;
	return true;
}

char *next_event(char **list)
{
	char *event = *list, *at = event;
	bool inside = false;

	for (; *at && (inside || *at != ','); at++)
		inside ^= *at == '/';
	*list = *at ? at + 1 : NULL;
	*at = '\0';
	return event;
}

bool parse_chip(const char *text, const struct metric_chip **chip)
{
	*chip = metric_chip_find(text);
	if (!*chip)
		say("--chip takes " CHIP_NAMES ", not \"%s\"", text);
	return *chip;
}

bool parse_interval(const char *text, unsigned int min_ms, unsigned int max_ms, unsigned int *ms)
{
	uint64_t ns;

	if (!parse_duration(text, NS_PER_MS, &ns) || ns < min_ms * NS_PER_MS ||
	    ns > max_ms * NS_PER_MS || ns % NS_PER_MS) {
		say("--interval takes %u to %u milliseconds, as in 500, 500ms or 1.5s; not \"%s\"",
		    min_ms, max_ms, text);
		return false;
	}
	*ms = ns / NS_PER_MS;
	return true;
}

bool parse_run_time(const char *text, unsigned int max_seconds, uint64_t *ns)
{
	if (parse_duration(text, NS_PER_SECOND, ns) && *ns >= NS_PER_MS &&
	    *ns <= max_seconds * NS_PER_SECOND)
		return true;
	say("--duration takes 0.001 to %u seconds, as in 2.5, 500ms or 10m; not \"%s\"",
	    max_seconds, text);
	return false;
}

bool parse_link_peak(const char *text, double *peak)
{
	char *end;

	*peak = strtod(text, &end);
	end += strspn(end, " ");
	if ((!*end || !strcmp(end, "GB/s")) && *peak >= 0.001 && *peak <= 1e9)
		return true;
	say("--link-peak takes a number of GB/s, from 0.001 to 1e9; not \"%s\"", text);
	return false;
}

bool parse_tiles(const char *text, uint64_t *mask)
{
	char *copy = strdup(text), *rest = copy;
	bool ok = copy;
	uint64_t tile;

	while (ok && rest) {
		ok = parse_number(next_item(&rest), GPU_PMU_MAX_TILES - 1, &tile);
		if (ok)
			*mask |= 1ULL << tile;
	}
	if (!copy)
		say("out of memory");
	else if (!ok)
		say("--tile takes numbers from 0 to %d, as in 0,2; not \"%s\"",
		    GPU_PMU_MAX_TILES - 1, text);
	free(copy);
	return ok;
}
