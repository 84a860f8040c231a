/* SPDX-License-Identifier: MIT */
/*
 * Following a GPU's users, which is a part of its poller. From the lowest file to the highest:
 *
 *	process.c	who a process is
 *	roster.c	which processes use the GPU, from the sources' looks
 *	tally.c		what the GPU has counted, from the poller's counts
 *	divide.c	the rules by which users share that
 *	follow.c	when to look, and when an interval ends
 */
#ifndef GPUPMU_HW_USERS_H
#define GPUPMU_HW_USERS_H

#include "hw/poller.h"

#define NR_AMOUNTS	GPU_PMU_USAGE_AMOUNTS
#define ALL_AMOUNTS	((1U << NR_AMOUNTS) - 1)
#define NR_DEPARTED	GPU_PMU_USAGE_MAX_USERS

/* A process that uses the GPU, or whose last counts are still to come. */
struct user {
	struct gpu_pmu_user who;
	uint64_t identified_ns;		/* when /proc was last read for it */
	uint64_t ending_ns;		/* when it left, or a caller found it exiting; or zero */
	uint64_t left_ns;		/* when it was seen to have left the GPU, or zero */

	/* Masks of the readers whose last look listed it, gave its memory, and knew its work so. */
	uint32_t listed, has_memory, timed, weighed;
	uint64_t memory[GPU_MAX_READERS];
	enum client_work work;		/* the least that a source knew when it was last listed */

	uint64_t time_ns;		/* its own busy time that no interval has had yet */
	uint64_t weight;		/* the sum of its weights in this interval */
	uint64_t last_weight;		/* that of the last interval in which any user had some */
};

struct roster {
	size_t nr;
	struct user users[GPU_PMU_USAGE_MAX_USERS];
	uint64_t now;			/* the time of the look that is under way */
	bool fresh;			/* a caller waits for that look, so read /proc anew */
	bool first;			/* that look's work was done before users were followed */
	bool changed;			/* a user has come or left in this interval */
	bool blind;			/* a look has failed in it, or a user found no room */

	/* The last users to be dropped, of which a driver may still have old samples. */
	struct {
		uint32_t pid;
		uint64_t ns;
	} departed[NR_DEPARTED];
	size_t nr_departed;
};

struct tally {
	uint64_t sums[NR_AMOUNTS];	/* over tiles and links, in this interval */
	unsigned int nr_tiles;		/* that count busy time */
	uint32_t offered, privileged, missed;
	uint32_t missing;		/* the amounts that were in a gap at the last poll */
	bool spared;			/* that poll left a delicate sensor unread */
	uint64_t lag_ns;		/* the longest refresh of the amounts' sensors */
	uint64_t complete_ns[NR_AMOUNTS]; /* each sum holds all that the GPU did before this time */
};

static inline struct user *users_end(struct roster *roster)
{
	return roster->users + roster->nr;
}

static inline bool is_settled(const struct gpu_pmu_user *user, int amount)
{
	return user->settled >> amount & 1;
}

/* roster.c */
/* Has a source look at the GPU's clients. Returns false if it could not. */
bool roster_look(struct roster *roster, struct reader *reader);
/* Forgets what the readers of a mask have listed. */
void roster_unlist(struct roster *roster, uint32_t readers);
/* Call this after a round of looks. */
void roster_review(struct roster *roster);
/* Drops the users that have left, and for which all amounts are settled. */
void roster_drop(struct roster *roster);

/* tally.c */
/* Adds what the last poll has counted. Its readings were taken after @began_ns. */
void tally_add(struct tally *tally, struct poller *poller, uint64_t began_ns);
/* The mask of the amounts whose sums may still lack something that the GPU did before @ns. */
uint16_t tally_behind(const struct tally *tally, uint64_t ns);
/* Moves the sums and the masks to @usage, and begins a new interval. */
void tally_take(struct tally *tally, struct gpu_pmu_usage *usage);

/*
 * divide.c: lists the roster's users in @usage, each with its shares of the usage's amounts.
 * @lag_ns is how far the GPU's count of busy time may be behind the driver's accounts.
 */
void divide_usage(struct gpu_pmu_usage *usage, struct roster *roster, uint64_t lag_ns);

#endif
