// SPDX-License-Identifier: MIT
/*
 * The daemon's side of the feed protocol, for one GPU.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "feeder.h"
#include "sysfs.h"

#define NSEC_PER_MSEC	1000000ULL
#define NSEC_PER_SEC	1000000000ULL

/* Room for a message whose array has an entry for each counter. */
#define MESSAGE(type, entry) union {					\
	type msg;							\
	char room[sizeof(type) + GPU_MAX_COUNTERS * sizeof(entry)];	\
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int feed_open(void)
{
	int fd = open(GPU_PMU_FEED_PATH, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;

	if (errno == ENOENT)
		say("there is no " GPU_PMU_FEED_PATH ": load the module with \"modprobe gpu_pmu\"");
	else if (errno == EACCES || errno == EPERM)
		say("only root may open " GPU_PMU_FEED_PATH);
	else
		say("cannot open " GPU_PMU_FEED_PATH ": %m");
	return -1;
}

static bool send_message(struct feeder *feeder, void *msg, uint32_t type, size_t size)
{
	struct gpu_pmu_feed_header *header = msg;

	header->type = type;
	header->size = size;
	if (write(feeder->fd, msg, size) >= 0)
		return true;

	if (errno == EEXIST)
		return gpu_fail(feeder->gpu, "already in the PMU: is another daemon running?");
	if (errno == ENOSPC)
		return gpu_fail(feeder->gpu, "all %d device numbers are in use",
				GPU_PMU_MAX_DEVICES);
	return gpu_fail(feeder->gpu, "the kernel refused a message, and its log says why: %m");
}

static void add_channels(struct feeder *feeder, struct gpu_pmu_feed_describe *msg)
{
	struct gpu_pmu_feed_channel *channel = NULL;

	for (size_t i = 0; i < feeder->gpu->nr_counters; i++) {
		const struct counter *counter = &feeder->gpu->counters[i];

		if (!channel || channel->unit != counter->unit ||
		    channel->event != counter->event) {
			channel = &msg->channels[msg->nr_channels++];
			channel->unit = counter->unit;
			channel->event = counter->event;
			channel->tile = GPU_PMU_TILE_COMMON;
		}
		if (counter->instance != NO_INSTANCE)
			channel->instances |= 1ULL << counter->instance;
		feeder->channels[i] = msg->nr_channels - 1;
	}
}

static bool describe(struct feeder *feeder)
{
	MESSAGE(struct gpu_pmu_feed_describe, struct gpu_pmu_feed_channel) buf = { .room = {} };
	const struct feed_options *options = feeder->options;
	struct gpu_pmu_feed_describe *msg = &buf.msg;
	const struct gpu *gpu = feeder->gpu;

	msg->flags = options->simulated ? GPU_PMU_DEVICE_SIMULATED : 0;
	msg->nr_tiles = 1;
	msg->interval_ms = options->interval_ms;
	msg->refresh_ms = gpu->refresh_ms;
	memcpy(msg->name, gpu->name, sizeof(msg->name));
	memcpy(msg->bus_id, gpu->bus_id, sizeof(msg->bus_id));
	memcpy(msg->uuid, gpu->uuid, sizeof(msg->uuid));
	/* Naming the tree keeps a copy of sysfs from passing for the machine's own. */
	snprintf(msg->source, sizeof(msg->source), "%s in %s", gpu->origin, options->sysfs);
	make_printable(msg->source);
	add_channels(feeder, msg);

	return send_message(feeder, &buf, GPU_PMU_FEED_DESCRIBE,
			    sizeof(*msg) + msg->nr_channels * sizeof(msg->channels[0]));
}

/* Returns the device's number, or -1. */
static int take_request(struct feeder *feeder)
{
	MESSAGE(struct gpu_pmu_feed_request, __u64) buf;

	if (read(feeder->fd, &buf, sizeof(buf)) < 0) {
		gpu_fail(feeder->gpu, "cannot read " GPU_PMU_FEED_PATH ": %m");
		return -1;
	}

	feeder->serial = buf.msg.serial;
	feeder->active = buf.msg.flags & GPU_PMU_REQUEST_ACTIVE;

	/* While nobody looks an accumulator may wrap or restart, so forget it. */
	if (!feeder->active) {
		for (size_t i = 0; i < feeder->gpu->nr_counters; i++)
			feeder->gpu->counters[i].acc.primed = false;
		feeder->slept = false;
	}
	return (int)buf.msg.index;
}

bool feeder_add(struct feeder *feeder)
{
	struct gpu *gpu = feeder->gpu;
	int index = -1;

	if (gpu->source->probe(gpu)) {
		feeder->fd = feed_open();
		if (feeder->fd < 0)
			return false;
		if (describe(feeder))
			index = take_request(feeder);
	}

	if (index < 0) {
		say("%s: skipped: %s", gpu->bus_id, gpu->error);
		if (feeder->fd >= 0)
			close(feeder->fd);
		feeder->fd = -1;
		return false;
	}

	say("%s: dev%d is %s%s, from %s", gpu->bus_id, index,
	    feeder->options->simulated ? "a simulated " : "", gpu->name, gpu->origin);
	return true;
}

/* Logs a change between working and failing, and nothing else. */
static bool read_gpu(struct feeder *feeder)
{
	struct gpu *gpu = feeder->gpu;
	bool failing = !gpu->source->read(gpu);

	if (failing != feeder->failing)
		say("%s: %s", gpu->bus_id, failing ? gpu->error : "readable again");
	feeder->failing = failing;
	return !failing;
}

/* Returns false if the counter's rise is not known. */
static bool take_amount(struct feeder *feeder, struct counter *counter, uint64_t now,
			uint64_t *amount)
{
	/* Found asleep, it had no baseline, and has counted since it woke. */
	bool late = feeder->slept && !counter->acc.primed;

	if (!counter->valid)
		return false;
	return accumulator_step(&counter->acc, counter->value, now, feeder->gpu->clock_ns,
				amount) && !late;
}

static bool update(struct feeder *feeder)
{
	MESSAGE(struct gpu_pmu_feed_update, struct gpu_pmu_increment) buf;
	struct gpu_pmu_feed_update *msg = &buf.msg;
	struct gpu *gpu = feeder->gpu;
	bool asleep = sysfs_suspended(gpu->dir);
	bool failed = !asleep && !read_gpu(feeder);
	uint64_t now = now_ns();

	msg->serial = feeder->serial;
	msg->flags = failed ? GPU_PMU_UPDATE_FAILED : 0;
	msg->nr_increments = 0;

	/* One read gives all the counters, so all are sent, wanted or not. */
	for (size_t i = 0; i < gpu->nr_counters; i++) {
		struct counter *counter = &gpu->counters[i];
		int instance = counter->instance == NO_INSTANCE ? 0 : counter->instance;
		uint64_t amount = 0;

		if (asleep || failed || !counter->valid)
			counter->acc.interrupted = true;
		if (asleep || (!failed && take_amount(feeder, counter, now, &amount)))
			msg->increments[msg->nr_increments++] = (struct gpu_pmu_increment) {
				.amount = amount,
				.channel = feeder->channels[i],
				.instance = instance,
			};
	}
	if (!failed)
		feeder->slept = asleep;

	return send_message(feeder, &buf, GPU_PMU_FEED_UPDATE,
			    sizeof(*msg) + msg->nr_increments * sizeof(msg->increments[0]));
}

/* Sleeps until there is a request or, if updates are due, until @deadline. */
static bool await_request(struct feeder *feeder, uint64_t deadline)
{
	struct pollfd feed = { .fd = feeder->fd, .events = POLLIN };
	uint64_t now = now_ns(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = {
		.tv_sec = (time_t)(left / NSEC_PER_SEC),
		.tv_nsec = (long)(left % NSEC_PER_SEC),
	};

	if (ppoll(&feed, 1, feeder->active ? &timeout : NULL, NULL) < 0 && errno != EINTR)
		return gpu_fail(feeder->gpu, "cannot poll " GPU_PMU_FEED_PATH ": %m");
	return !feed.revents || take_request(feeder) >= 0;
}

void feeder_run(struct feeder *feeder)
{
	uint64_t deadline;

	do {
		deadline = now_ns() + feeder->options->interval_ms * NSEC_PER_MSEC;
	} while ((!feeder->active || update(feeder)) && await_request(feeder, deadline));

	say("%s: removed: %s", feeder->gpu->bus_id, feeder->gpu->error);
	close(feeder->fd);
}
