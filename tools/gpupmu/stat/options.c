// SPDX-License-Identifier: MIT
/*
 * The command line of gpupmu stat.
 */
#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "stat.h"

#define MIN_INTERVAL_MS		10
#define MAX_INTERVAL_MS		86400000

enum {
	OPTION_CHART = 0x100,
	OPTION_DURATION,
	OPTION_GPU,
	OPTION_LINK_PEAK,
	OPTION_NO_REPLAY,
	OPTION_PER,
};

static void usage(void)
{
	puts("Usage: gpupmu stat [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	     "Count what the GPUs do while COMMAND runs, or until Ctrl-C. With neither -e nor\n"
	     "-M, show each GPU's time, busy share, energy, mean power and link traffic.\n\n"
	     "  -e, --events LIST     such as energy,gpu/xgmi_beats_tx,link0/,task-clock\n"
	     "  -M, --metrics LIST    groups, metrics and OA sets; see \"gpupmu list\"\n"
	     "      --gpu LIST        only these, by number, bus id or UUID\n"
	     "      --per PLACE       a value for each gpu, tile, link or core\n"
	     "  -I, --interval MS     report every so many milliseconds\n"
	     "      --duration S      with no COMMAND, stop after so many seconds\n"
	     "      --no-replay       multiplex, rather than run COMMAND several times\n"
	     "  -x, --xml FILE        an oa-*.xml of Mesa or IGT, for the equations of a set\n"
	     "      --link-peak GB/S  of one link in one direction, for its utilisation\n"
	     "      --chart FILE      where Roofline goes (roofline.svg)\n"
	     "  -o, --output FILE     in the format of its extension (-, for stdout)\n"
	     "  -f, --format FORMAT   table, csv, json or prometheus");
}

static bool append(char **list, const char *more)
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

/* Drops the spaces of a list, if there is one, and its letter case. */
static void squeeze(char *list)
{
	char *to = list;

	if (!list)
		return;
	for (; *list; list++)
		if (!isspace((unsigned char)*list))
			*to++ = tolower((unsigned char)*list);
	*to = '\0';
}

static bool parse_per(const char *text, struct stat_options *options)
{
	static const char *const names[] = {
		[PER_GPU] = "gpu", [PER_TILE] = "tile", [PER_LINK] = "link", [PER_CORE] = "core",
	};

	options->per_given = true;
	for (options->per = 0; options->per < ARRAY_SIZE(names); options->per++)
		if (!strcasecmp(text, names[options->per]))
			return true;
	say("--per takes gpu, tile, link or core, not \"%s\"", text);
	return false;
}

static bool parse_interval(const char *text, uint64_t *ns)
{
	if (parse_number(text, MAX_INTERVAL_MS, ns) && *ns >= MIN_INTERVAL_MS) {
		*ns *= NS_PER_SECOND / 1000;
		return true;
	}
	say("--interval takes %d to %d milliseconds, not \"%s\"", MIN_INTERVAL_MS, MAX_INTERVAL_MS,
	    text);
	return false;
}

static bool parse_amount(const char *option, const char *measure, const char *text, double *amount)
{
	char *end;

	*amount = strtod(text, &end);
	if (!*end && *amount >= 0.001 && *amount <= 1e9)
		return true;
	say("%s takes a number of %s, from 0.001 to 1e9; not \"%s\"", option, measure, text);
	return false;
}

static bool take_option(struct stat_options *options, int option)
{
	double seconds;

	switch (option) {
	case 'e':
		return append(&options->events, optarg);
	case 'M':
		return append(&options->metrics, optarg);
	case OPTION_GPU:
		return append(&options->gpus, optarg);
	case OPTION_PER:
		return parse_per(optarg, options);
	case 'I':
		return parse_interval(optarg, &options->interval_ns);
	case OPTION_DURATION:
		if (!parse_amount("--duration", "seconds", optarg, &seconds))
			return false;
		options->duration_ns = seconds * NS_PER_SECOND;
		return true;
	case OPTION_NO_REPLAY:
		options->no_replay = true;
		return true;
	case 'x':
		options->xml = optarg;
		return true;
	case OPTION_LINK_PEAK:
		return parse_amount("--link-peak", "GB/s", optarg, &options->link_peak);
	case OPTION_CHART:
		options->chart = optarg;
		return true;
	case 'o':
		options->output.path = optarg;
		return true;
	default:
		options->output.format = format_by_name(optarg);
		if (!options->output.format)
			say("--format takes table, csv, json or prometheus, not \"%s\"", optarg);
		return options->output.format;
	}
}

int stat_parse_options(int argc, char **argv, struct stat_options *options)
{
	static const struct option known[] = {
		{ "events", required_argument, NULL, 'e' },
		{ "metrics", required_argument, NULL, 'M' },
		{ "gpu", required_argument, NULL, OPTION_GPU },
		{ "per", required_argument, NULL, OPTION_PER },
		{ "interval", required_argument, NULL, 'I' },
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "no-replay", no_argument, NULL, OPTION_NO_REPLAY },
		{ "xml", required_argument, NULL, 'x' },
		{ "link-peak", required_argument, NULL, OPTION_LINK_PEAK },
		{ "chart", required_argument, NULL, OPTION_CHART },
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	options->output.path = "-";
	while ((option = getopt_long(argc, argv, "+:e:M:I:x:o:f:h", known, NULL)) != -1) {
		if (option == 'h') {
			usage();
			return EXIT_SUCCESS;
		}
		if (option == ':' || option == '?')
			return bad_option(option, argv);
		if (!take_option(options, option))
			return EXIT_USAGE;
	}

	squeeze(options->events);
	squeeze(options->gpus);
	if (optind < argc)
		options->command = argv + optind;
	if (options->command && options->duration_ns) {
		say("--duration is for counting with no command; use timeout(1) to end one");
		return EXIT_USAGE;
	}
	if (!options->output.format)
		options->output.format = format_of_path(options->output.path);
	return -1;
}
