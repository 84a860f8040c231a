// SPDX-License-Identifier: MIT
/*
 * gpupmu feed: the daemon's options, and a thread for each GPU.
 *
 * It keeps no state worth saving, and the kernel detaches its devices when it
 * ends, so any signal may simply kill it.
 */
#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "discover.h"
#include "feeder.h"
#include "sysfs.h"

#define DEFAULT_INTERVAL_MS	10

struct worker {
	struct feeder feeder;
	pthread_t thread;
	bool running;
};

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
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value < 1 || value > GPU_PMU_MAX_INTERVAL_MS) {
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

static void *work(void *arg)
{
	struct feeder *feeder = arg;

	/* What a GPU can count is known only from reading it, which would wake it. */
	if (feeder->fd < 0) {
		while (sysfs_suspended(feeder->gpu->dir))
			sleep(1);
		if (!feeder_add(feeder))
			return NULL;
	}

	feeder_run(feeder);
	return NULL;
}

/* GPUs are added here, one by one, so that their numbers follow PCI order. */
static void start_worker(struct worker *worker)
{
	struct feeder *feeder = &worker->feeder;
	int err;

	if (sysfs_suspended(feeder->gpu->dir))
		say("%s: suspended; it will be added when it wakes", feeder->gpu->bus_id);
	else if (!feeder_add(feeder))
		return;

	err = pthread_create(&worker->thread, NULL, work, feeder);
	worker->running = !err;
	if (err) {
		say("%s: removed: cannot start a thread: %s", feeder->gpu->bus_id, strerror(err));
		close(feeder->fd);
	}
}

static void feed_gpus(const struct feed_options *options, struct gpu *gpus, int nr)
{
	struct worker *workers = calloc(nr, sizeof(*workers));

	if (!workers) {
		say("out of memory");
		return;
	}

	for (int i = 0; i < nr; i++) {
		workers[i].feeder.options = options;
		workers[i].feeder.gpu = &gpus[i];
		workers[i].feeder.fd = -1;
		start_worker(&workers[i]);
	}
	for (int i = 0; i < nr; i++)
		if (workers[i].running)
			pthread_join(workers[i].thread, NULL);

	say("no GPU is left to feed");
	free(workers);
}

int cmd_feed(int argc, char **argv)
{
	struct feed_options options = { .sysfs = "/sys", .interval_ms = DEFAULT_INTERVAL_MS };
	int status = parse_options(argc, argv, &options);
	struct gpu *gpus = NULL;
	int fd, nr;

	if (status >= 0)
		return status;

	/* Say once what would be wrong for every GPU. */
	fd = feed_open();
	if (fd < 0)
		return EXIT_FAILURE;
	close(fd);

	nr = discover(options.sysfs, &gpus);
	if (nr < 0)
		say("cannot look for GPUs in %s/class/drm: %s", options.sysfs, strerror(-nr));
	else if (!nr)
		say("no GPU in %s/class/drm has amdgpu's gpu_metrics file", options.sysfs);
	else
		feed_gpus(&options, gpus, nr);

	free(gpus);
	return EXIT_FAILURE;
}
