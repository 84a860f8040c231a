// SPDX-License-Identifier: MIT
/*
 * gpupmu feed: the daemon's options.
 *
 * It keeps no state worth saving, and the kernel detaches its devices when it
 * ends, so any signal may simply kill it.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"
#include "supervisor.h"

#define DEFAULT_INTERVAL_MS	10

static void usage(void)
{
	printf("Usage: gpupmu feed [OPTION]...\n"
	       "Feed this machine's GPUs to the gpu PMU until killed. Needs root.\n\n"
	       "  --interval MS  time between reads while an event is open (%d)\n"
	       "  --sysfs DIR    read this tree instead of /sys\n"
	       "  --simulated    mark the GPUs as simulated: for a tree of made-up data\n",
	       DEFAULT_INTERVAL_MS);
}

static bool parse_interval(const char *text, unsigned int *interval_ms)
{
	uint64_t value;

	if (!parse_number(text, GPU_PMU_MAX_INTERVAL_MS, &value) || !value) {
		say("--interval takes 1 to %d milliseconds, not \"%s\"", GPU_PMU_MAX_INTERVAL_MS,
		    text);
		return false;
	}
	*interval_ms = value;
	return true;
}

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct feed_options *options)
{
	static const struct option known[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "sysfs", required_argument, NULL, 's' },
		{ "simulated", no_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) != -1) {
		switch (option) {
		case 'i':
			if (!parse_interval(optarg, &options->interval_ms))
				return EXIT_USAGE;
			break;
		case 's':
			options->sysfs = optarg;
			break;
		case 'S':
			options->simulated = true;
			break;
		case 'h':
			usage();
			return EXIT_SUCCESS;
		default:
			return bad_option(option, argv);
		}
	}

	if (optind < argc) {
		say("feed takes no argument such as \"%s\"", argv[optind]);
		return EXIT_USAGE;
	}
	return -1;
}

int cmd_feed(int argc, char **argv)
{
	struct feed_options options = { .sysfs = "/sys", .interval_ms = DEFAULT_INTERVAL_MS };
	int status = parse_options(argc, argv, &options);
	struct error error;
	int fd;

	if (status >= 0)
		return status;

	/* Say once what would be wrong for every GPU. */
	fd = feed_open(&error);
	if (fd < 0) {
		say("%s", error.text);
		return EXIT_FAILURE;
	}
	close(fd);

	supervise(&options);
	/* Threads are still running, so nothing may be torn down under them. */
	_exit(EXIT_FAILURE);
}
