// SPDX-License-Identifier: MIT
/*
 * The list of a GPU's users: putting together what its sources see of each process.
 */
#include <string.h>
#include <sys/param.h>

#include "process.h"
#include "users.h"

/* A process may change its name, its owner or its cgroup, so /proc is read again after this. */
#define IDENTITY_NS	NS_PER_SECOND

/* A driver's samples may name a process for this long after it has left. */
#define SAMPLE_AGE_NS	(5 * NS_PER_SECOND)

static struct user *find_user(struct roster *roster, uint32_t pid)
{
	for (struct user *user = roster->users; user < users_end(roster); user++)
		if (user->who.pid == pid)
			return user;
	return NULL;
}

/* Returns false if the user's pid belongs to another process now. */
static bool identify(struct roster *roster, struct user *user)
{
	enum process_state state = user->who.pid ? process_identify(&user->who) : PROCESS_RUNS;
	/* A process that /proc once showed, and shows no longer, has been reaped. */
	bool ends = state == PROCESS_ENDS || (state == PROCESS_UNSEEN && user->who.start_time);

	user->identified_ns = roster->now;
	if (ends && roster->fresh && !user->ending_ns)
		user->ending_ns = monotonic_ns();
	return state != PROCESS_REPLACED;
}

static void welcome(struct roster *roster, struct user *user, uint32_t pid)
{
	*user = (struct user) {
		.who = { .pid = pid, .uid = -1, .flags = GPU_PMU_USER_NO_MEMORY },
	};
	identify(roster, user);
	roster->changed = true;
}

static bool is_stale(const struct roster *roster, const struct user *user)
{
	return user->identified_ns != roster->now &&
	       (roster->fresh || user->left_ns || roster->now - user->identified_ns >= IDENTITY_NS);
}

/* The last place is kept for the user with pid 0, which also takes those that find no room. */
static struct user *admit(struct roster *roster, uint32_t pid)
{
	struct user *user = find_user(roster, pid);

	if (user) {
		/* A usage has each pid once, so the pid's last owner loses what is yet to come. */
		if (is_stale(roster, user) && !identify(roster, user)) {
			welcome(roster, user, pid);
			roster->blind = true;
		}
		return user;
	}

	if (pid && roster->nr - !!find_user(roster, 0) == GPU_PMU_USAGE_MAX_USERS - 1) {
		roster->blind = true;
		pid = 0;
		user = find_user(roster, 0);
	}
	if (!user) {
		user = &roster->users[roster->nr++];
		welcome(roster, user, pid);
	}
	return user;
}

static bool has_departed(const struct roster *roster, uint32_t pid)
{
	for (size_t i = 0; i < MIN(roster->nr_departed, NR_DEPARTED); i++)
		if (roster->departed[i].pid == pid &&
		    roster->now - roster->departed[i].ns < SAMPLE_AGE_NS)
			return true;
	return false;
}

void reader_add_client(struct reader *reader, const struct client *client)
{
	struct roster *roster = reader->roster;
	size_t index = reader - reader->gpu->readers;
	struct user *user;

	/* Work that earlier intervals have covered must not make this interval a shared one. */
	if (client->left && (roster->first || (!find_user(roster, client->pid) &&
					       has_departed(roster, client->pid))))
		return;

	user = admit(roster, client->pid);
	if (!roster->first && client->work == WORK_TIME)
		user->time_ns += client->busy_ns;
	if (!roster->first && client->work == WORK_WEIGHT)
		user->weight += client->busy_ns;
	if (client->left) {
		if (!user->listed && !user->left_ns)
			user->work = client->work;
		return;
	}

	user->listed |= 1U << index;
	user->timed |= (client->work == WORK_TIME) << index;
	user->weighed |= (client->work == WORK_WEIGHT) << index;
	user->has_memory |= client->has_memory << index;
	user->memory[index] += client->has_memory ? client->memory : 0;
}

void roster_unlist(struct roster *roster, uint32_t readers)
{
	for (struct user *user = roster->users; user < users_end(roster); user++) {
		user->listed &= ~readers;
		user->timed &= ~readers;
		user->weighed &= ~readers;
		user->has_memory &= ~readers;
		for (int i = 0; i < GPU_MAX_READERS; i++)
			if (readers >> i & 1)
				user->memory[i] = 0;
	}
}

bool roster_look(struct roster *roster, struct reader *reader)
{
	bool ok;

	roster_unlist(roster, 1U << (reader - reader->gpu->readers));
	reader->roster = roster;
	reader->fresh = roster->fresh;
	reader->resting = false;
	ok = reader->source->look(reader);
	if (ok && reader->hidden_clients)
		reader_add_client(reader, &(struct client) {});
	return ok;
}

static void note_listed(struct user *user)
{
	uint64_t bytes = 0;

	for (int i = 0; i < GPU_MAX_READERS; i++)
		bytes = MAX(bytes, user->memory[i]);
	user->who.memory = bytes / 1024;
	user->who.flags = user->has_memory ? 0 : GPU_PMU_USER_NO_MEMORY;
	user->work = user->timed == user->listed ? WORK_TIME :
		     (user->timed | user->weighed) == user->listed ? WORK_WEIGHT : WORK_UNKNOWN;
	user->who.settled = 0;
	if (user->left_ns)
		user->ending_ns = 0;
	user->left_ns = 0;
}

void roster_review(struct roster *roster)
{
	for (struct user *user = roster->users; user < users_end(roster); user++) {
		if (user->listed) {
			note_listed(user);
		} else if (!user->left_ns) {
			/* A look takes time, and the user may have worked until its end. */
			user->left_ns = monotonic_ns();
			user->ending_ns = user->left_ns;
			user->who.flags |= GPU_PMU_USER_LEFT;
			roster->changed = true;
		}
	}
}

void roster_drop(struct roster *roster)
{
	struct user *kept = roster->users;

	for (struct user *user = roster->users; user < users_end(roster); user++) {
		if (user->who.settled != ALL_AMOUNTS) {
			*kept++ = *user;
		} else {
			size_t place = roster->nr_departed++ % NR_DEPARTED;

			roster->departed[place].pid = user->who.pid;
			roster->departed[place].ns = user->left_ns;
		}
	}
	roster->nr = kept - roster->users;
}
