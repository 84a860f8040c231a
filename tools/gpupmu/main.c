// SPDX-License-Identifier: MIT
/*
 * gpupmu: picks the command to run.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

#define TEXT(words)		#words
#define EXPANDED_TEXT(macro)	TEXT(macro)

static const struct command {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "list", "show the GPUs and their units, events and metrics", cmd_list },
	{ "stat", "count events and metrics while a command runs", cmd_stat },
	{ "top", "watch the GPUs and their links in a terminal", cmd_top },
	{ "export", "serve every GPU's figures to Prometheus", cmd_export },
	{ "plan", "show the passes that a list of metrics takes", cmd_plan },
	{ "probe", "show what each GPU offers, and why it lacks the rest", cmd_probe },
	{ "feed", "bring the GPUs of stock drivers into the gpu PMU", cmd_feed },
	{ "sets", "install, show and load OA metric sets", cmd_sets },
	{ "record", "write a timeline of the GPUs and a program to a file", cmd_record },
	{ "report", "show what a recorded program did while its GPUs were idle", cmd_report },
	{ "mark", "name a script's phase, or mark the OA streams", cmd_mark },
};

static void usage(FILE *out)
{
	fputs("Usage: gpupmu COMMAND [OPTION]...\n"
	      "       gpupmu -h | --help | --version\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].summary);
	fputs("\n\"gpupmu COMMAND --help\" lists a command's options.\n", out);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("gpupmu " EXPANDED_TEXT(GPUPMU_VERSION));
		return EXIT_SUCCESS;
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);

	say("unknown %s \"%s\"; \"gpupmu --help\" lists them",
	    *argv[1] == '-' ? "option" : "command", argv[1]);
	return EXIT_USAGE;
}

/*
 * A file that we open must not take the place of a closed standard stream, or messages would land
 * in it. The stand-ins fail as the closed streams would, and a command does not inherit them.
 */
static bool reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY | O_PATH | O_CLOEXEC) != fd)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	return reserve_standard_streams() ? finish_output(run(argc, argv)) : EXIT_FAILURE;
}
