/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fed GPU with spans, three tiles and 18 links. A thread plays its daemon, and speaks only when
 * it is asked. Every number that it sends is made up.
 */
#ifndef SELFTESTS_BOARD_H
#define SELFTESTS_BOARD_H

#include <pthread.h>
#include <stdatomic.h>

#include "feed.h"

#define BUSY		DEVICE(BUSY)
#define LINK_TX		DEVICE(LINK_BYTES_TX)
#define BOARD_LINKS	18

/* The channels. Those before BOARD_BUSY are all that a placeholder has. */
enum {
	BOARD_ENERGY_SPAN, BOARD_ENERGY, BOARD_BUSY, BOARD_BUSY_TILE1, BOARD_BUSY_TILE2,
	BOARD_TX_SPAN, BOARD_TX, BOARD_RX_SPAN, BOARD_RX, NR_BOARD_CHANNELS
};

/* Each instance of a channel gets its @unsent amount. @left_out is a mask of channels. */
struct board {
	struct feed feed;
	pthread_t thread;
	atomic_ullong unsent[NR_BOARD_CHANNELS];
	atomic_uint left_out;
	atomic_uint update_flags;
	atomic_uint nr_updates;
	bool served;
	union description desc;
};

void board_describe(struct board *board);
/* Makes the description that of a GPU which has not been read yet. */
void board_describe_placeholder(struct board *board);
/* Returns the errno of the description, or 0. The daemon is stopped until board_serve(). */
int board_try_add(struct board *board);
void board_serve(struct board *board);
/* Describes, adds and serves a new GPU. */
void board_start(struct board *board);
void board_pause(struct board *board);
void board_remove(struct board *board);

#endif
