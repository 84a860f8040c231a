// SPDX-License-Identifier: MIT
/*
 * A thread for each GPU, so that a slow or hung one delays no other, and the
 * main thread, which starts and stops them as GPUs come and go.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli.h"
#include "discover.h"
#include "hotplug.h"
#include "supervisor.h"

/* A GPU that takes longer to probe loses its place in PCI order. */
#define TURN_MS		1000

/* The kernel tells nobody when a GPU wakes. */
#define WAKE_POLL_MS	1000

/**
 * struct worker - one GPU's thread
 * @feeder: the thread's
 * @thread: the thread
 * @ended: written to as it ends
 * @placed: written to once it has been added, skipped or found asleep
 * @done: it has ended
 * @outdated: GPUs have changed since it began, so its end calls for another scan
 * @skipped: why it could not be added, or ""; said again only if that changes
 */
struct worker {
	struct feeder feeder;
	pthread_t thread;
	int ended;
	int placed;
	atomic_bool done;
	bool outdated;
	struct error skipped;
};

struct supervisor {
	const struct feed_options *options;
	int ended;
	size_t nr_workers;
	struct worker *workers[2 * MAX_GPUS];
};

static bool await(int fd, int timeout_ms)
{
	return poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

/* What a GPU can count is known only from reading it, which would wake it. */
static bool await_waking(struct worker *worker)
{
	struct gpu *gpu = worker->feeder.gpu;

	if (gpu_suspended(gpu)) {
		say("%s: suspended; it will be added when it wakes", gpu->bus_id);
		eventfd_write(worker->placed, 1);
	}
	while (gpu_suspended(gpu))
		if (await(worker->feeder.stop, WAKE_POLL_MS))
			return false;
	return true;
}

static void skip(struct worker *worker, const char *why)
{
	if (strcmp(why, worker->skipped.text) != 0)
		say("%s: skipped: %s", worker->feeder.gpu->bus_id, why);
	set_error(&worker->skipped, "%s", why);
}

static void feed(struct worker *worker)
{
	struct feeder *feeder = &worker->feeder;
	struct gpu *gpu = feeder->gpu;
	char origins[GPU_PMU_SOURCE_SIZE];

	if (feeder_add(feeder)) {
		*worker->skipped.text = '\0';
		gpu_origins(gpu, origins, sizeof(origins));
		say("%s: dev%u is %s%s, from %s%s%s", gpu->bus_id, feeder->index,
		    feeder->options->simulated ? "a simulated " : "", gpu->name, origins,
		    *gpu->error ? "; but " : "", gpu->error);
		eventfd_write(worker->placed, 1);
		if (feeder_run(feeder))
			say("%s: removed", gpu->bus_id);
		else
			say("%s: removed: %s", gpu->bus_id, feeder->error.text);
	} else {
		skip(worker, feeder->error.text);
	}
	feeder_remove(feeder);
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	if (await_waking(worker)) {
		if (gpu_probe(worker->feeder.gpu))
			feed(worker);
		else
			skip(worker, worker->feeder.gpu->error);
	}

	eventfd_write(worker->placed, 1);
	worker->done = true;
	eventfd_write(worker->ended, 1);
	return NULL;
}

static void free_worker(struct worker *worker)
{
	gpu_free(worker->feeder.gpu);
	close(worker->feeder.stop);
	close(worker->placed);
	free(worker);
}

/* Takes over @gpu. Waiting for each in turn makes the numbers follow PCI order. */
static void start_worker(struct supervisor *supervisor, struct gpu *gpu, const char *skipped)
{
	bool room = supervisor->nr_workers < ARRAY_SIZE(supervisor->workers);
	struct worker *worker = room ? calloc(1, sizeof(*worker)) : NULL;

	if (!worker) {
		say("%s: skipped: out of memory", gpu->bus_id);
		gpu_free(gpu);
		return;
	}

	worker->feeder.options = supervisor->options;
	worker->feeder.gpu = gpu;
	worker->feeder.stop = eventfd(0, EFD_CLOEXEC);
	worker->placed = eventfd(0, EFD_CLOEXEC);
	worker->ended = supervisor->ended;
	set_error(&worker->skipped, "%s", skipped);

	if (worker->feeder.stop < 0 || worker->placed < 0 ||
	    pthread_create(&worker->thread, NULL, work, worker)) {
		say("%s: skipped: cannot start a thread", gpu->bus_id);
		free_worker(worker);
		return;
	}
	supervisor->workers[supervisor->nr_workers++] = worker;
	await(worker->placed, TURN_MS);
}

/* Returns the index of the GPU that is at the worker's address, or -1. */
static int find_gpu(const struct worker *worker, struct gpu **gpus, int nr)
{
	while (nr--)
		if (gpus[nr] && !strcmp(gpus[nr]->bus_id, worker->feeder.gpu->bus_id))
			break;
	return nr;
}

static bool same_binding(const struct gpu *a, const struct gpu *b)
{
	return a->generation == b->generation && a->card == b->card;
}

/* Makes the workers match the GPUs. One that has ended gets another try. */
static bool rescan(struct supervisor *supervisor)
{
	static struct error skipped[MAX_GPUS];
	struct gpu *gpus[MAX_GPUS];
	int nr = discover(supervisor->options->sysfs, gpus);

	if (nr < 0) {
		say("cannot look for GPUs in %s: %s", supervisor->options->sysfs, strerror(-nr));
		return false;
	}
	for (int i = 0; i < nr; i++)
		*skipped[i].text = '\0';

	for (size_t i = supervisor->nr_workers; i--;) {
		struct worker *worker = supervisor->workers[i];
		int at = find_gpu(worker, gpus, nr);

		if (worker->done) {
			if (at >= 0)
				skipped[at] = worker->skipped;
			pthread_join(worker->thread, NULL);
			free_worker(worker);
			supervisor->workers[i] = supervisor->workers[--supervisor->nr_workers];
			continue;
		}

		if (at < 0 || !same_binding(gpus[at], worker->feeder.gpu)) {
			worker->outdated = true;
			eventfd_write(worker->feeder.stop, 1);
		}
		/* A successor has to wait until this one has let go of the address. */
		if (at >= 0) {
			gpu_free(gpus[at]);
			gpus[at] = NULL;
		}
	}

	for (int i = 0; i < nr; i++)
		if (gpus[i])
			start_worker(supervisor, gpus[i], skipped[i].text);
	return true;
}

void supervise(const struct feed_options *options)
{
	struct supervisor supervisor = { .options = options, .ended = eventfd(0, EFD_CLOEXEC) };
	struct hotplug hotplug;
	struct error error;
	bool again;
	eventfd_t ignored;

	if (!hotplug_open(&hotplug, options->sysfs, &error))
		say("%s; GPUs that come or go later will be missed", error.text);
	if (!rescan(&supervisor))
		return;
	if (!supervisor.nr_workers)
		say("no GPU in %s yet; waiting for one", options->sysfs);

	do {
		bool changed = hotplug_wait(&hotplug, supervisor.ended);

		again = changed;
		if (await(supervisor.ended, 0))
			eventfd_read(supervisor.ended, &ignored);

		for (size_t i = 0; i < supervisor.nr_workers; i++) {
			struct worker *worker = supervisor.workers[i];

			/* Two daemons would take GPUs from each other at each change. */
			if (worker->done && worker->feeder.errnum == EEXIST)
				return;
			/* A slow probe may yet fail on what it saw before the change. */
			worker->outdated |= changed;
			again |= worker->done && worker->outdated;
		}
	} while (!again || rescan(&supervisor));
}
