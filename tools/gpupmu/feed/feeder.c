// SPDX-License-Identifier: MIT
/*
 * The daemon's side of the feed protocol, for one GPU.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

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

static bool send_message(struct feeder *feeder, struct gpu_pmu_feed_header *header, uint32_t type,
			 size_t size)
{
	header->type = type;
	header->size = size;
	if (write(feeder->fd, header, size) >= 0)
		return true;

	feeder->errnum = errno;
	if (errno == EEXIST)
		return fail(&feeder->error, "it is in the PMU already");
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

/* After an upgrade the module of 1.0.0 stays loaded. It refuses this message. */
static bool agree_on_features(struct feeder *feeder)
{
	struct gpu_pmu_feed_features *msg = feeder->message;

	msg->features = GPU_PMU_FEED_REFRESH | GPU_PMU_FEED_TIME | GPU_PMU_FEED_PERIODS |
			GPU_PMU_FEED_SPANS | GPU_PMU_FEED_UNITS | GPU_PMU_FEED_LEVELS |
			(feeder->poller->knows_users ? GPU_PMU_FEED_USERS : 0);
	if (send_message(feeder, &msg->header, GPU_PMU_FEED_FEATURES, sizeof(*msg))) {
		if (!receive_message(feeder))
			return false;
		feeder->features = msg->features;
	}
	memset(msg, 0, sizeof(*msg));
	return true;
}

static uint8_t flags_of(const struct feeder *feeder, const struct count *count)
{
	bool delicate = count->delicate && feeder->features & GPU_PMU_FEED_SPANS;

	return (count->sampled ? GPU_PMU_EVENT_SAMPLED : 0) |
	       (count->event & GPU_PMU_CONFIG_SPAN ? GPU_PMU_EVENT_SPAN : 0) |
	       (delicate ? GPU_PMU_EVENT_DELICATE : 0);
}

/* Returns the number of the channel that the count is in now. */
static uint16_t add_to_channel(struct feeder *feeder, const struct count *count)
{
	const struct gpu_pmu_feed_channel key = {
		.event = count->event & GPU_PMU_CONFIG_EVENT,
		.unit = (count->event & GPU_PMU_CONFIG_UNIT) >> 16,
		.tile = count->tile,
		.flags = flags_of(feeder, count),
	};
	struct gpu_pmu_feed_describe *msg = feeder->message;
	struct gpu_pmu_feed_channel *channel = msg->channels, *end = channel + msg->nr_channels;

	while (channel < end &&
	       (channel->event != key.event || channel->unit != key.unit ||
		channel->tile != key.tile || (channel->flags ^ key.flags) & GPU_PMU_EVENT_SPAN))
		channel++;
	if (channel == end)
		msg->channels[msg->nr_channels++] = key;

	channel->flags |= key.flags;
	if (count->instance != NO_INSTANCE)
		channel->instances |= 1ULL << count->instance;
	if (count->tile != GPU_PMU_TILE_COMMON)
		msg->nr_tiles = MAX(msg->nr_tiles, count->tile + 1U);
	msg->refresh_ms = MAX(msg->refresh_ms, count->refresh_ms);
	return channel - msg->channels;
}

/* The description has to cover each unit's tile and refresh. */
static bool describe_units(struct feeder *feeder, struct gpu_pmu_feed_describe *device)
{
	struct gpu_pmu_feed_unit msg;

	for_each_unit(feeder->poller) {
		fed_unit_describe(feeder->poller, unit, &msg);
		/* The kernel refuses one unit too many. */
		if (!send_message(feeder, &msg.header, GPU_PMU_FEED_UNIT, sizeof(msg)))
			return false;

		feeder->units[feeder->nr_units] = (struct fed_unit) {
			.unit = unit, .fd = feeder->fd, .number = feeder->nr_units,
		};
		feeder->nr_units++;
		if (msg.tile != GPU_PMU_TILE_COMMON)
			device->nr_tiles = MAX(device->nr_tiles, msg.tile + 1U);
		device->refresh_ms = MAX(device->refresh_ms, msg.refresh_ms);
	}
	return true;
}

/* The channels of the units' slots follow the description's @nr_channels. */
static void number_slots(struct feeder *feeder, uint16_t nr_channels)
{
	const struct poller *poller = feeder->poller;

	for (size_t u = 0; u < feeder->nr_units; u++) {
		const struct unit *unit = feeder->units[u].unit;

		for (size_t i = 0; i < poller->nr_counts; i++) {
			const struct count *count = &poller->counts[i];
			uint16_t slot = count->event & GPU_PMU_CONFIG_EVENT;

			if (count->state.unit == unit && count->event & GPU_PMU_CONFIG_RAW)
				feeder->counts[i] = (struct fed_count) {
					true, nr_channels + slot, count->total
				};
		}
		nr_channels += unit->is.nr_slots;
	}
}

/* Whether the count is in a channel of the description. */
static bool has_channel(const struct feeder *feeder, const struct count *count)
{
	unsigned int unit_id = (count->event & GPU_PMU_CONFIG_UNIT) >> 16;

	if (!count->offered || count->event & GPU_PMU_CONFIG_RAW)
		return false;
	if (!(feeder->features & GPU_PMU_FEED_LEVELS) && unit_id == GPU_PMU_UNIT_DEVICE &&
	    (count->event & GPU_PMU_CONFIG_EVENT) >= GPU_PMU_POWER)
		return false;
	if (!(feeder->features & GPU_PMU_FEED_UNITS))
		for_each_unit(feeder->poller)
			if (unit->is.id == unit_id)
				return false;
	return !(count->event & GPU_PMU_CONFIG_SPAN) || feeder->features & GPU_PMU_FEED_SPANS;
}

static bool describe(struct feeder *feeder)
{
	struct gpu_pmu_feed_describe *msg = feeder->message;
	const struct poller *poller = feeder->poller;
	uint32_t *refresh_ms;
	size_t len;

	msg->flags = feeder->options->simulated ? GPU_PMU_DEVICE_SIMULATED : 0;
	msg->nr_tiles = 1;
	msg->interval_ms = poller->interval_ms;
	memcpy(msg->name, poller->gpu->name, sizeof(msg->name));
	memcpy(msg->bus_id, poller->at.bus_id, sizeof(msg->bus_id));
	memcpy(msg->uuid, poller->gpu->uuid, sizeof(msg->uuid));

	/* Naming the tree keeps a copy of sysfs from passing for the machine's own. */
	len = strlen(poller->origins);
	memcpy(msg->source, poller->origins, len);
	snprintf(msg->source + len, sizeof(msg->source) - len, SOURCE_TREE "%s", poller->at.sysfs);
	make_printable(msg->source);

	for (size_t i = 0; i < poller->nr_counts; i++) {
		const struct count *count = &poller->counts[i];

		if (has_channel(feeder, count))
			feeder->counts[i] = (struct fed_count) {
				true, add_to_channel(feeder, count), count->total
			};
	}

	refresh_ms = (uint32_t *)&msg->channels[msg->nr_channels];
	for (size_t i = 0; i < poller->nr_counts; i++)
		if (feeder->counts[i].described)
			refresh_ms[feeder->counts[i].channel] = poller->counts[i].refresh_ms;
	if (feeder->features & GPU_PMU_FEED_REFRESH)
		refresh_ms += msg->nr_channels;

	if (feeder->features & GPU_PMU_FEED_UNITS && !describe_units(feeder, msg))
		return false;
	number_slots(feeder, msg->nr_channels);
	return send_message(feeder, &msg->header, GPU_PMU_FEED_DESCRIBE,
			    (char *)refresh_ms - (char *)msg);
}

static unsigned int instance_of(const struct count *count)
{
	return count->instance == NO_INSTANCE ? 0 : count->instance;
}

static bool take_request(struct feeder *feeder)
{
	const struct gpu_pmu_feed_request *msg = feeder->message;
	struct poller *poller = feeder->poller;
	const uint32_t *periods_us;
	bool follow;

	if (!receive_message(feeder))
		return false;

	feeder->index = msg->index;
	feeder->serial = msg->serial;
	follow = msg->flags & GPU_PMU_REQUEST_USERS;
	feeder->new_wishes |= follow != poller->follow_users;
	/* It takes a fresh run to stop following, but no gpu event waits for that run. */
	poller->new_looks = msg->flags & GPU_PMU_REQUEST_PERIODS && follow == poller->follow_users;
	poller->only_jobs = msg->flags & (GPU_PMU_REQUEST_JOBS | GPU_PMU_REQUEST_PERIODS);
	poller->follow_users = follow;
	poller->serves_anyone = true;
	poller->active = follow || msg->flags & GPU_PMU_REQUEST_ACTIVE;
	periods_us = (const uint32_t *)&msg->wanted[msg->nr_channels];

	for (size_t i = 0; i < poller->nr_counts; i++) {
		const struct fed_count *fed = &feeder->counts[i];
		struct count *count = &poller->counts[i];
		bool wanted = fed->described && msg->wanted[fed->channel] >> instance_of(count) & 1;

		feeder->new_wishes |= wanted && !count->wanted;
		count->wanted = wanted;
		if (feeder->features & GPU_PMU_FEED_PERIODS)
			count->look_us = periods_us[fed->channel];
	}

	for (size_t i = 0; i < feeder->nr_units; i++)
		if (!fed_unit_configure(&feeder->units[i]))
			return fail(&feeder->error, "cannot get a unit's config: %m");
	return true;
}

static bool send_attribute(struct feeder *feeder, const char *name, const char *text)
{
	struct gpu_pmu_feed_attribute msg = {};

	snprintf(msg.name, sizeof(msg.name), "%s", name);
	snprintf(msg.text, sizeof(msg.text), "%s", text);
	return send_message(feeder, &msg.header, GPU_PMU_FEED_ATTRIBUTE, sizeof(msg));
}

static int compare_name(const void *name, const void *attribute)
{
	return strcmp(name, ((const struct gpupmu_attribute *)attribute)->name);
}

static const struct gpupmu_attribute *
find_attribute(const char *name, const struct gpupmu_attribute *sorted, size_t nr)
{
	return nr ? bsearch(name, sorted, nr, sizeof(*sorted), compare_name) : NULL;
}

/* Sends what has changed. Removals come first, to make room. */
static bool send_attributes(struct feeder *feeder)
{
	const struct attributes *now = &feeder->poller->gpu->attributes;
	struct gpupmu_attribute *old = feeder->attributes, *sent;
	size_t nr_old = old ? feeder->nr_attributes : 0;
	bool ok = true;

	if (!(feeder->features & GPU_PMU_FEED_LEVELS) ||
	    (old && feeder->attributes_version == feeder->poller->attributes_version))
		return true;

	sent = calloc(now->nr + 1, sizeof(*sent));
	if (!sent)
		return fail(&feeder->error, "out of memory");
	for (size_t i = 0; i < now->nr; i++)
		sent[i] = now->list[i].is;

	for (size_t i = 0; ok && i < nr_old; i++)
		if (!find_attribute(old[i].name, sent, now->nr))
			ok = send_attribute(feeder, old[i].name, "");
	for (size_t i = 0; ok && i < now->nr; i++) {
		const struct gpupmu_attribute *was = find_attribute(sent[i].name, old, nr_old);

		if (!was || strcmp(was->value, sent[i].value) != 0)
			ok = send_attribute(feeder, sent[i].name, sent[i].value);
	}

	free(old);
	feeder->attributes = sent;
	feeder->nr_attributes = now->nr;
	feeder->attributes_version = feeder->poller->attributes_version;
	return ok;
}

static void send_usage(void *taker, struct gpu_pmu_usage *usage)
{
	size_t size = sizeof(*usage) + usage->nr_users * sizeof(*usage->users);
	struct feeder *feeder = taker;
	struct gpu_pmu_feed_header *header = feeder->message;

	memcpy(header + 1, usage, size);
	if (!send_message(feeder, header, GPU_PMU_FEED_USAGE, sizeof(*header) + size))
		feeder->refused = true;
}

bool feeder_add(struct feeder *feeder, const struct feed_options *options, struct poller *poller)
{
	*feeder = (struct feeder) {
		.options = options,
		.poller = poller,
		.version = poller->version,
		.counts = calloc(poller->nr_counts, sizeof(*feeder->counts)),
		.message = calloc(1, GPU_PMU_FEED_MAX_MESSAGE),
	};
	poller->take_usage = send_usage;
	poller->taker = feeder;
	feeder->fd = feed_open(&feeder->error);
	if (!feeder->message || !feeder->counts)
		return fail(&feeder->error, "out of memory");
	return feeder->fd >= 0 && agree_on_features(feeder) && describe(feeder) &&
	       send_attributes(feeder) && take_request(feeder);
}

void feeder_remove(struct feeder *feeder)
{
	if (feeder->poller && feeder->fd >= 0)
		close(feeder->fd);
	if (feeder->poller)
		feeder->poller->follow_users = false;
	while (feeder->poller && feeder->nr_units) {
		struct fed_unit *fed = &feeder->units[--feeder->nr_units];

		if (feeder->poller->version == feeder->version)
			fed->unit->config = (struct unit_config) {};
		free(fed->set);
	}
	free(feeder->counts);
	free(feeder->attributes);
	free(feeder->message);
	feeder->poller = NULL;
	feeder->counts = NULL;
	feeder->attributes = NULL;
	feeder->message = NULL;
}

/* Lists each wanted count that is known. The kernel takes the others for a gap. */
static bool send_update(struct feeder *feeder)
{
	struct gpu_pmu_feed_update *msg = feeder->message;
	const struct poller *poller = feeder->poller;
	uint64_t *end;

	msg->serial = feeder->answered;
	msg->flags = poller->alive ? 0 : GPU_PMU_UPDATE_FAILED;
	msg->nr_increments = 0;
	for (size_t i = 0; poller->alive && i < poller->nr_counts; i++) {
		const struct count *count = &poller->counts[i];
		struct fed_count *fed = &feeder->counts[i];

		if (!count->wanted || !count->known)
			continue;

		msg->increments[msg->nr_increments++] = (struct gpu_pmu_increment) {
			.amount = MIN(count->total - fed->sent, GPU_PMU_MAX_INCREMENT),
			.channel = fed->channel,
			.instance = instance_of(count),
		};
		fed->sent += msg->increments[msg->nr_increments - 1].amount;
	}

	end = (uint64_t *)&msg->increments[msg->nr_increments];
	if (feeder->features & GPU_PMU_FEED_TIME)
		*end++ = poller->read_ns;
	return send_message(feeder, &msg->header, GPU_PMU_FEED_UPDATE, (char *)end - (char *)msg);
}

/* This comes before the update that ends an open's wait. */
static bool send_refusals(struct feeder *feeder)
{
	for (struct fed_unit *fed = feeder->units; fed < feeder->units + feeder->nr_units; fed++) {
		if (fed->errnum)
			return fail(&feeder->error, "the kernel refused reports: %s",
				    strerror(fed->errnum));
		if (fed_unit_has_news(fed) &&
		    !send_message(feeder, &fed->refusal.header, GPU_PMU_FEED_REFUSAL,
				  sizeof(fed->refusal)))
			return false;
	}
	return true;
}

/* A new config can cost running counts something. Their gap ends with the request's answer. */
static bool follow_request(struct feeder *feeder)
{
	return take_request(feeder) &&
	       (!gpupmu_poller_configure(feeder->poller) || send_update(feeder));
}

/* A flush waits for the last counts of a process that has just ended, but a new event does not. */
static bool answer(struct feeder *feeder)
{
	if (!feeder->poller->awaits_usage || feeder->new_wishes)
		feeder->answered = feeder->serial;
	feeder->new_wishes = false;
	return send_update(feeder);
}

enum feeder_end feeder_run(struct feeder *feeder, int stop)
{
	struct pollfd fds[] = { { stop, POLLIN, 0 }, { feeder->fd, POLLIN, 0 } };
	struct poller *poller = feeder->poller;

	for (bool asked = true;; asked = fds[1].revents && !poller->new_looks) {
		bool polled = gpupmu_poller_run(poller, asked);
		uint64_t due = gpupmu_poller_due(poller), now;
		struct timespec timeout;

		poller->only_jobs = false;
		if (poller->version != feeder->version || poller->state == POLLER_USELESS)
			return FEEDER_OUTDATED;
		/* Whoever waits for the update then finds the attributes fresh too. */
		if (feeder->refused || !send_refusals(feeder) || !send_attributes(feeder) ||
		    (polled && !answer(feeder)))
			return FEEDER_FAILED;

		now = monotonic_ns();
		timeout = to_timespec(due - MIN(due, now));
		ppoll(fds, ARRAY_SIZE(fds), due == POLLER_NEVER ? NULL : &timeout, NULL);
		if (fds[0].revents)
			return FEEDER_STOPPED;
		if (fds[1].revents && !follow_request(feeder))
			return FEEDER_FAILED;
	}
}
