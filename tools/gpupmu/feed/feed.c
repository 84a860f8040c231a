// SPDX-License-Identifier: MIT
/*
 * gpupmu feed: the daemon's options.
 *
 * It keeps no state worth saving, and the kernel detaches its devices when it
 * ends, so any signal may simply kill it.
 */
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "supervisor.h"

static bool take_option(void *data, int key, const char *value)
{
	struct feed_options *options = data;

	if (key == 'I')
		return parse_interval(value, 1, GPU_PMU_MAX_INTERVAL_MS, &options->interval_ms);
	if (key == OPTION_SYSFS)
		options->sysfs = value;
	else
		options->simulated = true;
	return true;
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu feed [OPTION]...\n"
		 "Feed this machine's GPUs to the gpu PMU until killed. Needs root.",
	.options = {
		{ 'I', "interval", "TIME", "longest time between reads of a total (1s)" },
		SYSFS_OPTION,
		{ OPTION_SIMULATED, "simulated", NULL,
		  "mark the GPUs as simulated: for a tree of made-up data" },
	},
	.take = take_option,
};

int cmd_feed(int argc, char **argv)
{
	struct feed_options options = { .sysfs = "/sys", .interval_ms = POLLER_INTERVAL_MS };
	int status = read_options(&syntax, argc, argv, &options);
	struct error error;
	int fd;

	if (status >= 0)
		return status;

	/* Say once what would be wrong for every GPU. */
	fd = feed_open(&error);
	if (fd < 0)
		return exit_status(false, &error);
	close(fd);

	supervise(&options);
	/* Threads are still running, so nothing may be torn down under them. */
	_exit(EXIT_FAILURE);
}
