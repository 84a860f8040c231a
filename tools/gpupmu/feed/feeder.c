// SPDX-License-Identifier: MIT
/*
 * The daemon's side of the feed protocol, for one GPU.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "cli.h"
#include "feeder.h"
#include "pmu.h"

int feed_open(struct error *error)
{
	int fd = open(GPU_PMU_FEED_PATH, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;

	if (errno == EACCES || errno == EPERM)
		set_error(error, "only root may open " GPU_PMU_FEED_PATH);
	else
		set_error(error, "cannot open " GPU_PMU_FEED_PATH ": %m");
	/* No module is the better explanation. */
	pmu_present(error);
	return -1;
}

static bool send_message(struct feeder *feeder, uint32_t type, size_t size)
{
	struct gpu_pmu_feed_header *header = feeder->message;

	header->type = type;
	header->size = size;
	if (write(feeder->fd, feeder->message, size) >= 0)
		return true;

	feeder->errnum = errno;
	if (errno == EEXIST)
		return fail(&feeder->error, "already in the PMU: is another daemon running?");
	if (errno == ENOSPC)
		return fail(&feeder->error, "all %d device numbers are in use",
			    GPU_PMU_MAX_DEVICES);
	return fail(&feeder->error, "the kernel refused a message, and its log says why: %m");
}

static bool receive_message(struct feeder *feeder)
{
	return read(feeder->fd, feeder->message, GPU_PMU_FEED_MAX_MESSAGE) >= 0 ||
	       fail(&feeder->error, "cannot read " GPU_PMU_FEED_PATH ": %m");
}

/* A module that knows no such message grants no feature. */
static bool agree_on_features(struct feeder *feeder)
{
	struct gpu_pmu_feed_features *msg = feeder->message;

	msg->features = GPU_PMU_FEED_REFRESH | GPU_PMU_FEED_TIME;
	if (send_message(feeder, GPU_PMU_FEED_FEATURES, sizeof(*msg))) {
		if (!receive_message(feeder))
			return false;
		feeder->features = msg->features;
	}
	memset(msg, 0, sizeof(*msg));
	return true;
}

static void add_to_channel(struct gpu_pmu_feed_describe *msg, struct counter *counter)
{
	struct gpu_pmu_feed_channel *channel = msg->channels, *end = channel + msg->nr_channels;

	while (channel < end && (GPU_PMU_CONFIG(channel->unit, channel->event) != counter->event ||
				 channel->tile != counter->tile))
		channel++;

	msg->nr_channels += channel == end;
	channel->unit = counter->event >> 16;
	channel->event = counter->event & GPU_PMU_CONFIG_EVENT;
	channel->tile = counter->tile;
	channel->flags |= counter->sampled ? GPU_PMU_EVENT_SAMPLED : 0;
	if (counter->instance != NO_INSTANCE)
		channel->instances |= 1ULL << counter->instance;
	if (counter->tile != GPU_PMU_TILE_COMMON && counter->tile >= msg->nr_tiles)
		msg->nr_tiles = counter->tile + 1;
	counter->channel = channel - msg->channels;
}

static bool describe(struct feeder *feeder)
{
	const struct feed_options *options = feeder->options;
	struct gpu_pmu_feed_describe *msg = feeder->message;
	struct gpu *gpu = feeder->gpu;
	uint32_t *refresh_ms;
	size_t len;

	msg->flags = options->simulated ? GPU_PMU_DEVICE_SIMULATED : 0;
	msg->nr_tiles = 1;
	msg->interval_ms = options->interval_ms;
	memcpy(msg->name, gpu->name, sizeof(msg->name));
	memcpy(msg->bus_id, gpu->bus_id, sizeof(msg->bus_id));
	memcpy(msg->uuid, gpu->uuid, sizeof(msg->uuid));

	/* Naming the tree keeps a copy of sysfs from passing for the machine's own. */
	gpu_origins(gpu, msg->source, sizeof(msg->source));
	len = strlen(msg->source);
	snprintf(msg->source + len, sizeof(msg->source) - len, " in %s", options->sysfs);
	make_printable(msg->source);

	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++) {
		if (reader->refresh_ms > msg->refresh_ms)
			msg->refresh_ms = reader->refresh_ms;
		if (reader->max_interval_ms && reader->max_interval_ms < msg->interval_ms)
			msg->interval_ms = reader->max_interval_ms;
		for (size_t i = 0; i < reader->nr_counters; i++)
			add_to_channel(msg, &reader->counters[i]);
	}

	refresh_ms = (uint32_t *)&msg->channels[msg->nr_channels];
	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++)
		for (size_t i = 0; i < reader->nr_counters; i++)
			refresh_ms[reader->counters[i].channel] = reader->refresh_ms;

	feeder->interval_ms = msg->interval_ms;
	if (feeder->features & GPU_PMU_FEED_REFRESH)
		refresh_ms += msg->nr_channels;
	return send_message(feeder, GPU_PMU_FEED_DESCRIBE, (char *)refresh_ms - (char *)msg);
}

static unsigned int instance_of(const struct counter *counter)
{
	return counter->instance == NO_INSTANCE ? 0 : counter->instance;
}

static bool is_wanted(const struct reader *reader)
{
	for (size_t i = 0; i < reader->nr_counters; i++)
		if (reader->counters[i].wanted)
			return true;
	return false;
}

/* With only gpu/unavailable/ open, the first source is read to see that it can be. */
static bool is_due(const struct feeder *feeder, const struct reader *reader)
{
	return feeder->any_wanted ? is_wanted(reader) :
				    feeder->active && reader == feeder->gpu->readers;
}

static bool take_request(struct feeder *feeder)
{
	const struct gpu_pmu_feed_request *msg = feeder->message;
	struct gpu *gpu = feeder->gpu;

	if (!receive_message(feeder))
		return false;

	feeder->index = msg->index;
	feeder->serial = msg->serial;
	feeder->active = msg->flags & GPU_PMU_REQUEST_ACTIVE;
	feeder->slept &= feeder->active;
	feeder->any_wanted = false;

	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++) {
		for (size_t i = 0; i < reader->nr_counters; i++) {
			struct counter *counter = &reader->counters[i];

			counter->wanted = msg->wanted[counter->channel] >> instance_of(counter) & 1;
			feeder->any_wanted |= counter->wanted;
		}
	}

	/* While nobody looks a reading may wrap or restart, so forget it. */
	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++) {
		if (is_due(feeder, reader))
			continue;
		reader_rest(reader);
		for (size_t i = 0; i < reader->nr_counters; i++)
			reader->counters[i].acc.primed = false;
	}
	return true;
}

bool feeder_add(struct feeder *feeder)
{
	feeder->message = calloc(1, GPU_PMU_FEED_MAX_MESSAGE);
	feeder->fd = feed_open(&feeder->error);
	if (!feeder->message)
		return fail(&feeder->error, "out of memory");
	return feeder->fd >= 0 && agree_on_features(feeder) && describe(feeder) &&
	       take_request(feeder);
}

void feeder_remove(struct feeder *feeder)
{
	if (feeder->fd >= 0)
		close(feeder->fd);
	free(feeder->message);
}

/* Logs a change between working and failing, and nothing else. */
static bool read_source(struct reader *reader)
{
	bool failing = !reader_read(reader);

	if (failing && !reader->failing)
		say("%s: %s", reader->gpu->bus_id, reader->error);
	else if (!failing && reader->failing)
		say("%s: %s is readable again", reader->gpu->bus_id, reader->origin);
	reader->failing = failing;
	return !failing;
}

static void list(struct gpu_pmu_feed_update *msg, const struct counter *counter, uint64_t amount)
{
	msg->increments[msg->nr_increments++] = (struct gpu_pmu_increment) {
		.amount = amount,
		.channel = counter->channel,
		.instance = instance_of(counter),
	};
}

/* A sleeping GPU counts nothing, and that is no gap. */
static void list_asleep(struct gpu_pmu_feed_update *msg, struct reader *reader)
{
	reader_rest(reader);
	for (size_t i = 0; i < reader->nr_counters; i++) {
		reader->counters[i].acc.interrupted = true;
		list(msg, &reader->counters[i], 0);
	}
}

/* Lists each counter whose rise is known. The kernel takes the others for a gap. */
static void list_readings(const struct feeder *feeder, struct reader *reader, uint64_t now)
{
	uint64_t amount;

	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		struct accumulator *acc = &counter->acc;
		/* Found asleep, it had no baseline, and has counted since it woke. */
		bool late = feeder->slept && !acc->primed;

		if (!counter->valid) {
			acc->interrupted = true;
			acc->primed &= counter->wanted;
		} else if (accumulator_step(acc, &counter->scale, counter->reading, now, &amount) &&
			   !late) {
			list(feeder->message, counter, amount);
		}
	}
}

static bool update(struct feeder *feeder)
{
	struct gpu_pmu_feed_update *msg = feeder->message;
	struct gpu *gpu = feeder->gpu;
	bool asleep = gpu_suspended(gpu), alive = asleep;
	uint64_t read_ns = 0, *end;

	msg->serial = feeder->serial;
	msg->nr_increments = 0;
	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++) {
		if (asleep) {
			list_asleep(msg, reader);
		} else if (is_due(feeder, reader)) {
			alive |= read_source(reader);
			read_ns = monotonic_ns();
			list_readings(feeder, reader, read_ns);
		}
	}

	msg->flags = alive ? 0 : GPU_PMU_UPDATE_FAILED;
	if (alive)
		feeder->slept = asleep;

	end = (uint64_t *)&msg->increments[msg->nr_increments];
	if (feeder->features & GPU_PMU_FEED_TIME)
		*end++ = read_ns;
	return send_message(feeder, GPU_PMU_FEED_UPDATE, (char *)end - (char *)msg);
}

/* Wakeups are every GPU's main cost, and epoll's are cheaper than poll()'s. */
static bool serve(struct feeder *feeder, int epoll)
{
	const unsigned int interval_ms = feeder->interval_ms;

	for (;;) {
		uint64_t start = monotonic_ns(), spent_ms;
		struct epoll_event event;
		int timeout = -1;

		if (feeder->active) {
			if (!update(feeder))
				return false;
			spent_ms = (monotonic_ns() - start + NS_PER_MS / 2) / NS_PER_MS;
			timeout = spent_ms < interval_ms ? interval_ms - spent_ms : 0;
		}

		if (epoll_wait(epoll, &event, 1, timeout) <= 0)
			continue;
		if (event.data.fd == feeder->stop)
			return true;
		if (!take_request(feeder))
			return false;
	}
}

static bool watch(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return !epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

bool feeder_run(struct feeder *feeder)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	bool stopped;

	if (watch(epoll, feeder->fd) && watch(epoll, feeder->stop))
		stopped = serve(feeder, epoll);
	else
		stopped = fail(&feeder->error, "cannot watch " GPU_PMU_FEED_PATH ": %m");

	if (epoll >= 0)
		close(epoll);
	return stopped;
}
