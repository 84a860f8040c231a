// SPDX-License-Identifier: MIT
/*
 * The command line of gpupmu stat.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "stat.h"

#define MIN_INTERVAL_MS		10
#define MAX_INTERVAL_MS		86400000
#define MAX_DURATION_SECONDS	1000000000
#define MAX_RUNS		1000000

static bool parse_per(const char *text, struct stat_options *options)
{
	static const char *const names[] = {
		[PER_GPU] = "gpu", [PER_TILE] = "tile", [PER_LINK] = "link", [PER_CORE] = "core",
	};

	if (!strcasecmp(text, "region")) {
		options->by_region = true;
		return true;
	}
	options->per_given = true;
	for (options->per = 0; options->per < ARRAY_SIZE(names); options->per++)
		if (!strcasecmp(text, names[options->per]))
			return true;
	say("--per takes gpu, tile, link, core or region, not \"%s\"", text);
	return false;
}

static bool parse_runs(const char *text, unsigned int *nr_runs)
{
	uint64_t number;

	if (parse_number(text, MAX_RUNS, &number) && number) {
		*nr_runs = number;
		return true;
	}
	say("--repeat takes a number of runs, from 1 to %d; not \"%s\"", MAX_RUNS, text);
	return false;
}

/* ps pads a pid with spaces, and pgrep may give several. */
static bool parse_pid(const char *text, int *pid)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (!*pid && number > 0 && number <= INT_MAX && !end[strspn(end, " \t\n")]) {
		*pid = (int)number;
		return true;
	}
	say("--pid takes one process id, not %s\"%s\"; for several, give their parent or --cgroup",
	    *pid ? "also " : "", text);
	return false;
}

static bool parse_cgroup(const char *text, const char **cgroup)
{
	/* An empty text is more likely an unset variable than a wish for the whole machine. */
	if (*cgroup || !*text) {
		say("--cgroup takes the path of one cgroup, such as /system.slice/train.service");
		return false;
	}
	*cgroup = text;
	return true;
}

static bool parse_format(const char *name, struct stat_output *output)
{
	output->format = format_by_name(name);
	if (!output->format)
		say("--format takes table, csv, json or prometheus, not \"%s\"", name);
	return output->format;
}

static bool take_option(void *data, int key, const char *value)
{
	struct stat_options *options = data;
	unsigned int ms;

	switch (key) {
	case 'e':
		return append_list(&options->events, value);
	case 'M':
		return append_list(&options->metrics, value);
	case 'g':
		return append_list(&options->gpus, value);
	case 'p':
		return parse_pid(value, &options->pid);
	case OPTION_CGROUP:
		return parse_cgroup(value, &options->cgroup);
	case OPTION_PER:
		return parse_per(value, options);
	case 'I':
		if (!parse_interval(value, MIN_INTERVAL_MS, MAX_INTERVAL_MS, &ms))
			return false;
		options->interval_ns = ms * NS_PER_MS;
		return true;
	case OPTION_DURATION:
		return parse_run_time(value, MAX_DURATION_SECONDS, &options->duration_ns);
	case 'r':
		return parse_runs(value, &options->nr_runs);
	case OPTION_NO_REPLAY:
		options->no_replay = true;
		return true;
	case OPTION_SYSFS:
		options->sysfs = value;
		return true;
	case 'x':
		options->xml = value;
		return true;
	case OPTION_LINK_PEAK:
		return parse_link_peak(value, &options->link_peak);
	case OPTION_CHART:
		options->chart = value;
		return true;
	case 'o':
		options->output.path = value;
		return true;
	default:
		return parse_format(key == OPTION_JSON ? "json" : value, &options->output);
	}
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu stat [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
		 "Count what the GPUs do while COMMAND runs, or until Ctrl-C. With neither -e nor\n"
		 "-M, show what the GPUs did for COMMAND, and then each GPU's load, energy,\n"
		 "memory, temperature, throttling and traffic.",
	.options = {
		{ 'e', "events", "LIST", "such as power,gpu/xgmi_beats_tx,link0/,task-clock" },
		{ 'M', "metrics", "LIST", "those of \"gpupmu list\", and of \"gpupmu sets\"" },
		GPU_OPTION,
		{ 'p', "pid", "PID", "the job is this process and its descendants" },
		{ OPTION_CGROUP, "cgroup", "PATH", "the job is this cgroup and those beneath it" },
		{ OPTION_PER, "per", "PLACE", "a value for each gpu, tile, link, core or region" },
		{ 'I', "interval", "TIME", "report this often, as in 500ms or 2s; bare, in ms" },
		{ OPTION_DURATION, "duration", "TIME",
		  "with no COMMAND, stop after this; bare, in seconds" },
		{ 'r', "repeat", "N", "run N times, and give the mean and the spread" },
		{ OPTION_NO_REPLAY, "no-replay", NULL,
		  "multiplex, rather than run COMMAND several times" },
		{ 'x', "xml", "FILE", "an oa-*.xml of Mesa or IGT, in place of the installed" },
		LINK_PEAK_OPTION,
		{ OPTION_CHART, "chart", "FILE", "where Roofline goes (roofline.svg)" },
		{ 'o', "output", "FILE", "in the format of its extension (-, stdout)" },
		{ 'f', "format", "FORMAT", "table, csv, json or prometheus" },
		{ OPTION_JSON, "json", NULL, "the same as -f json" },
		SYSFS_OPTION,
	},
	.operands = OPERANDS_COMMAND,
	.take = take_option,
};

int stat_parse_options(int argc, char **argv, struct stat_options *options)
{
	int status;

	status = read_options(&syntax, argc, argv, options);
	if (status >= 0)
		return status;

	if (options->events)
		squeeze(options->events);
	if (optind < argc)
		options->command = argv + optind;
	if (options->command && options->duration_ns) {
		say("--duration is for counting with no command; use timeout(1) to end one");
		return EXIT_USAGE;
	}
	if (options->pid && options->cgroup) {
		say("there is one job: give --pid or --cgroup, not both");
		return EXIT_USAGE;
	}
	if (options->nr_runs && options->interval_ns) {
		say("--repeat gives the mean of whole runs: leave out -I");
		return EXIT_USAGE;
	}
	if (options->nr_runs && !options->command && !options->duration_ns) {
		say("--repeat needs runs that end: give a command after --, or --duration");
		return EXIT_USAGE;
	}
	if (options->by_region && !options->command) {
		say("--per region needs a command that names regions: give one after --");
		return EXIT_USAGE;
	}
	if (options->by_region && (options->interval_ns || options->nr_runs)) {
		say("--per region sums up one whole run: leave out %s",
		    options->nr_runs ? "-r" : "-I, or use \"gpupmu record\"");
		return EXIT_USAGE;
	}
	output_choose(&options->output, options->command);
	return -1;
}
