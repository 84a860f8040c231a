// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "board.h"

#define CHANNEL(event, tile, instances, flags) \
	{ instances, GPU_PMU_##event, GPU_PMU_UNIT_DEVICE, tile, flags }

#define WHOLE	GPU_PMU_TILE_COMMON
#define LINKS	(BIT(BOARD_LINKS) - 1)

void board_describe(struct board *board)
{
	static const struct gpu_pmu_feed_channel channels[NR_BOARD_CHANNELS] = {
		CHANNEL(ENERGY, WHOLE, 0, GPU_PMU_EVENT_SPAN | GPU_PMU_EVENT_SAMPLED),
		CHANNEL(ENERGY, WHOLE, 0, GPU_PMU_EVENT_DELICATE),
		CHANNEL(BUSY, 0, 0, 0), CHANNEL(BUSY, 1, 0, 0), CHANNEL(BUSY, 2, 0, 0),
		CHANNEL(LINK_BYTES_TX, WHOLE, 0, GPU_PMU_EVENT_SPAN),
		CHANNEL(LINK_BYTES_TX, WHOLE, LINKS, 0),
		CHANNEL(LINK_BYTES_RX, WHOLE, 0, GPU_PMU_EVENT_SPAN),
		CHANNEL(LINK_BYTES_RX, WHOLE, LINKS, 0),
	};

	memset(board, 0, sizeof(*board));
	describe_default(&board->desc);
	board->desc.msg.nr_tiles = 3;
	board->desc.msg.nr_channels = NR_BOARD_CHANNELS;
	memcpy(board->desc.msg.channels, channels, sizeof(channels));
}

void board_describe_placeholder(struct board *board)
{
	board->desc.msg.uuid[0] = '\0';
	board->desc.msg.nr_tiles = 1;
	board->desc.msg.nr_channels = BOARD_BUSY + 1;
	board->desc.msg.channels[BOARD_BUSY].tile = WHOLE;
}

int board_try_add(struct board *board)
{
	struct gpu_pmu_feed_features features = {
		{ GPU_PMU_FEED_FEATURES, sizeof(features) },
		GPU_PMU_FEED_SPANS | GPU_PMU_FEED_PERIODS
	};
	struct feed *feed = &board->feed;
	int err;

	*feed = (struct feed) { .fd = feed_connect(), .features = features.features };
	if (write(feed->fd, &features, sizeof(features)) < 0 ||
	    read(feed->fd, &features, sizeof(features)) < 0)
		die("agreeing on features: %m");

	board->desc.msg.header.size = 0;
	err = send_description(feed->fd, &board->desc);
	if (err)
		close(feed->fd);
	else
		feed_take(feed);
	return err;
}

static void answer(struct board *board)
{
	const struct gpu_pmu_feed_describe *desc = &board->desc.msg;
	union update update;
	struct gpu_pmu_feed_update *msg = &update.msg;

	*msg = (struct gpu_pmu_feed_update) {
		.header.type = GPU_PMU_FEED_UPDATE,
		.serial = board->feed.serial,
		.flags = board->update_flags,
	};
	for (unsigned int channel = 0; !msg->flags && channel < desc->nr_channels; channel++) {
		uint64_t amount, left = desc->channels[channel].instances ?: 1;

		if (board->left_out & BIT(channel))
			continue;
		for (amount = atomic_exchange(&board->unsent[channel], 0); left; left &= left - 1)
			msg->increments[msg->nr_increments++] = (struct gpu_pmu_increment) {
				amount, channel, __builtin_ctzll(left), 0
			};
	}
	board->nr_updates++;
	if (send_update(&board->feed, &update))
		die("sending an update: %m");
}

static void *serve(void *arg)
{
	struct board *board = arg;

	for (;;) {
		if (board->feed.active)
			answer(board);
		feed_take(&board->feed);
	}
	return NULL;
}

void board_serve(struct board *board)
{
	if (pthread_create(&board->thread, NULL, serve, board))
		die("cannot start a thread");
	board->served = true;
}

void board_start(struct board *board)
{
	board_describe(board);
	if (board_try_add(board))
		die("describing a board: %m");
	board_serve(board);
}

void board_pause(struct board *board)
{
	if (board->served && (pthread_cancel(board->thread) || pthread_join(board->thread, NULL)))
		die("cannot stop a thread");
	board->served = false;
}

void board_remove(struct board *board)
{
	board_pause(board);
	close(board->feed.fd);
}
