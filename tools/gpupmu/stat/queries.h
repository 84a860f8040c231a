/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_STAT_QUERIES_H
#define GPUPMU_STAT_QUERIES_H

#include "gpupmu.h"
#include "util.h"

/**
 * struct queries - the serving end of query.h
 * @fd: readable when there is something to serve; -1 if there is no server
 * @listener: the socket
 * @peers: its connections
 * @nr_peers: how many
 * @nr_open: queries that have not ended
 * @nr_begun: all so far
 */
struct queries {
	int fd;
	int listener;
	struct query_peer *peers;
	size_t nr_peers;
	size_t nr_open;
	uint64_t nr_begun;
};

/* Also names the socket in the environment. */
bool queries_open(struct queries *queries, struct error *error);

/* Starts @session for the first open query, and stops it after the last. */
bool queries_serve(struct queries *queries, struct gpupmu *ctx, struct gpupmu_session *session,
		   struct error *error);

/* Leaves the session as it is. */
void queries_close(struct queries *queries);

#endif
