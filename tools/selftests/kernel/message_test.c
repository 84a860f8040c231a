// SPDX-License-Identifier: GPL-2.0-only
/*
 * The feed's guards: a bad message gets an errno and changes nothing.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "feed.h"

FIXTURE(message) {
	int fd;
	union description desc;
};

FIXTURE_SETUP(message)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	describe_default(&self->desc);
	self->fd = feed_connect();
}

FIXTURE_TEARDOWN(message)
{
	close(self->fd);
}

static int error_of(ssize_t result)
{
	return result < 0 ? errno : 0;
}

/* Sends the default description with @change made to it. */
#define BAD_DESCRIPTION(expected, change) do {				\
	struct gpu_pmu_feed_describe *msg = &self->desc.msg;		\
									\
	describe_default(&self->desc);					\
	(change);							\
	EXPECT_EQ(expected, send_description(self->fd, &self->desc));	\
	EXPECT_FALSE(exists(PMU_DIR "/events/unavailable"));		\
} while (0)

/* After any number of refusals, the file must still be good for a device. */
static void expect_usable(struct __test_metadata *_metadata, FIXTURE_DATA(message) * self)
{
	describe_default(&self->desc);
	EXPECT_EQ(0, send_description(self->fd, &self->desc));
	EXPECT_TRUE(exists(PMU_DIR "/events/energy"));
}

TEST_F(message, bad_framing)
{
	const size_t size = offsetof(struct gpu_pmu_feed_describe, channels[NR_CHANNELS]);

	self->desc.msg.header.size = size;
	for (size_t len = 0; len < size; len++)
		EXPECT_EQ(EINVAL, error_of(write(self->fd, &self->desc, len)));
	EXPECT_EQ(EINVAL, error_of(write(self->fd, &self->desc, size + 1)));
	EXPECT_EQ(EFAULT, error_of(write(self->fd, MAP_FAILED, size)));

	BAD_DESCRIPTION(EINVAL, msg->header.size = sizeof(msg->header));
	BAD_DESCRIPTION(EINVAL, msg->header.size = size - 1);
	BAD_DESCRIPTION(EINVAL, msg->header.size = size + 16);
	BAD_DESCRIPTION(EINVAL, (msg->header.size = size, msg->nr_channels = 0x10000003));
	BAD_DESCRIPTION(EMSGSIZE, msg->header.size = GPU_PMU_FEED_MAX_MESSAGE + 1);
	BAD_DESCRIPTION(EOPNOTSUPP, msg->header.type = 0);
	BAD_DESCRIPTION(EOPNOTSUPP, msg->header.type = GPU_PMU_FEED_REQUEST);
	BAD_DESCRIPTION(EOPNOTSUPP, msg->header.type = 1000);
	expect_usable(_metadata, self);
}

TEST_F(message, bad_device)
{
	BAD_DESCRIPTION(EINVAL, msg->flags = 2);
	BAD_DESCRIPTION(EINVAL, msg->reserved[8] = 1);
	BAD_DESCRIPTION(ERANGE, msg->nr_tiles = 0);
	BAD_DESCRIPTION(ERANGE, msg->nr_tiles = GPU_PMU_MAX_TILES + 1);
	BAD_DESCRIPTION(ERANGE, msg->interval_ms = 0);
	BAD_DESCRIPTION(ERANGE, msg->interval_ms = GPU_PMU_MAX_INTERVAL_MS + 1);
	BAD_DESCRIPTION(ERANGE, msg->refresh_ms = UINT32_MAX);
	BAD_DESCRIPTION(EINVAL, msg->name[0] = '\0');
	BAD_DESCRIPTION(EINVAL, msg->bus_id[0] = '\0');
	BAD_DESCRIPTION(EINVAL, msg->name[1] = '\n');
	BAD_DESCRIPTION(EINVAL, msg->uuid[1] = (char)0xe9);
	BAD_DESCRIPTION(EINVAL, (msg->flags = 0, memset(msg->bus_id, 'x', sizeof(msg->bus_id))));
	BAD_DESCRIPTION(EINVAL, memset(msg->source, 'x', sizeof(msg->source)));
	expect_usable(_metadata, self);
}

TEST_F(message, bad_channel)
{
	BAD_DESCRIPTION(EINVAL, msg->nr_channels = 0);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].unit = 0);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].unit = 0x7f);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].unit = GPU_PMU_UNIT_DYNAMIC);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].event = 1000);
	BAD_DESCRIPTION(EINVAL, msg->channels[0].event = GPU_PMU_UNAVAILABLE);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].flags = GPU_PMU_EVENT_DELICATE);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].flags = 8);
	BAD_DESCRIPTION(EINVAL, msg->channels[2].instances = 0);
	BAD_DESCRIPTION(EINVAL, msg->channels[0].instances = 1);
	BAD_DESCRIPTION(ERANGE, msg->channels[2].tile = 2);
	BAD_DESCRIPTION(EEXIST, msg->channels[2].tile = 0);
	BAD_DESCRIPTION(EEXIST, msg->channels[2].tile = GPU_PMU_TILE_COMMON);
	expect_usable(_metadata, self);
}

static void describe_one_too_many(struct gpu_pmu_feed_describe *msg)
{
	struct gpu_pmu_feed_channel energy = msg->channels[CH_ENERGY];

	describe_widest(msg);
	msg->channels[msg->nr_channels++] = energy;
}

TEST_F(message, most_counters)
{
	int leader = open_clock_leader(), fd;
	union update update;
	struct feed feed;

	BAD_DESCRIPTION(ERANGE, describe_one_too_many(msg));
	describe_default(&self->desc);
	describe_widest(&self->desc.msg);
	feed = feed_add(&self->desc);

	fd = open_sibling(leader, BEATS, 0, 0);
	enable(leader);
	feed_take(&feed);
	update_default(&update, &feed);
	update.msg.nr_increments = GPU_PMU_FEED_MAX_COUNTERS;
	for (int i = 0; i < GPU_PMU_FEED_MAX_COUNTERS; i++)
		update.msg.increments[i] = (struct gpu_pmu_increment){ i, i / 64, i % 64, 0 };
	EXPECT_EQ(0, send_update(&feed, &update));
	EXPECT_EQ(0, send_update(&feed, &update));
	EXPECT_EQ(1023 * 1024 / 2, count(fd));
}

/* Sends an update that begins with a good increment, with @change made to it. */
#define BAD_UPDATE(expected, change) do {			\
	struct gpu_pmu_feed_update *msg = &update.msg;		\
								\
	update_default(&update, &feed);				\
	msg->increments[AT_ENERGY].amount = 1000;		\
	(change);						\
	EXPECT_EQ(expected, send_update(&feed, &update));	\
} while (0)

TEST_F(message, bad_update)
{
	struct feed feed = feed_add(&self->desc);
	int fd = feed_open_event(&feed, ENERGY, 0, 0);
	int gap = feed_open_event(&feed, UNAVAILABLE, 0, 0);
	union update update;

	BAD_UPDATE(EINVAL, msg->header.size = sizeof(*msg) - 1);
	BAD_UPDATE(EINVAL, msg->header.size = sizeof(*msg) + sizeof(msg->increments[0]));
	BAD_UPDATE(EINVAL, msg->flags = 2);
	BAD_UPDATE(EINVAL, msg->flags = GPU_PMU_UPDATE_FAILED);
	BAD_UPDATE(EINVAL, msg->increments[4].reserved = 1);
	BAD_UPDATE(ERANGE, msg->serial += 1000);
	BAD_UPDATE(ERANGE, msg->nr_increments = GPU_PMU_FEED_MAX_COUNTERS + 1);
	BAD_UPDATE(ERANGE, msg->increments[4].channel = NR_CHANNELS);
	BAD_UPDATE(ERANGE, msg->increments[4].instance = 1);
	BAD_UPDATE(ERANGE, msg->increments[4].instance = 64);
	BAD_UPDATE(ERANGE, msg->increments[0].instance = 1);
	BAD_UPDATE(ERANGE, msg->increments[4].amount = GPU_PMU_MAX_INCREMENT + 1);

	feed_push(&feed, AT_ENERGY, 7);
	EXPECT_EQ(7, count(fd));
	EXPECT_EQ(0, count(gap));
}

TEST_F(message, out_of_order)
{
	struct feed feed = { .fd = self->fd };
	union update update;

	BAD_UPDATE(ENODEV, msg->serial = 0);
	EXPECT_EQ(ENODEV, error_of(read(self->fd, &update, sizeof(update))));

	ASSERT_EQ(0, send_description(self->fd, &self->desc));
	EXPECT_EQ(EBUSY, send_description(self->fd, &self->desc));
	EXPECT_EQ(EEXIST, send_description(feed_connect(), &self->desc));
}

TEST_F(message, request_outlasts_a_bad_read)
{
	struct feed feed = { .fd = self->fd };
	struct gpu_pmu_feed_request small;
	union update buf;

	ASSERT_EQ(0, send_description(self->fd, &self->desc));
	EXPECT_EQ(EMSGSIZE, error_of(read(self->fd, &small, sizeof(small))));
	EXPECT_TRUE(feed_pending(&feed, 0));
	feed_take(&feed);

	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(EAGAIN, error_of(read(self->fd, &buf, sizeof(buf))));
}

TEST_F(message, too_many_devices)
{
	struct feed feeds[GPU_PMU_MAX_DEVICES];
	uint64_t numbers = 0;
	int fd;

	for (int i = 0; i < GPU_PMU_MAX_DEVICES; i++) {
		describe_default(&self->desc);
		feeds[i] = feed_add(&self->desc);
		numbers |= feeds[i].mask;
	}
	EXPECT_EQ(UINT64_MAX, numbers);
	describe_default(&self->desc);
	EXPECT_EQ(ENOSPC, send_description(self->fd, &self->desc));

	/* A number is given out again only once it is both absent and unused. */
	fd = feed_open_event(&feeds[9], ENERGY, feeds[9].mask, 0);
	close(feeds[9].fd);
	EXPECT_EQ(ENOSPC, send_description(self->fd, &self->desc));
	close(fd);
	EXPECT_EQ(feeds[9].index, feed_add(&self->desc).index);
}

TEST_F(message, root_only)
{
	struct stat st;
	int opened;

	ASSERT_EQ(0, stat(GPU_PMU_FEED_PATH, &st));
	EXPECT_EQ(0600, st.st_mode & 0777);

	/* Even if an administrator loosens the mode. */
	ASSERT_EQ(0, chmod(GPU_PMU_FEED_PATH, 0666));
	become_nobody();
	opened = error_of(open(GPU_PMU_FEED_PATH, O_RDWR));
	EXPECT_EQ(0, seteuid(0));
	EXPECT_EQ(0, chmod(GPU_PMU_FEED_PATH, st.st_mode));
	EXPECT_EQ(EPERM, opened);
}

TEST_HARNESS_MAIN
