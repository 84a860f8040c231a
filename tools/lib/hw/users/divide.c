// SPDX-License-Identifier: MIT
/*
 * The rules of attribution: how the users of a GPU share what it has counted in one interval.
 *
 * 1. A sole user has everything.
 * 2. Otherwise each user has its own busy time, where the driver accounts it.
 * 3. The rest of the GPU's busy time goes to the users whose time is not accounted: by the
 *    driver's samples, or else evenly. With no such user it goes to those that cannot be named,
 *    and with none of those it stays unattributed.
 * 4. Energy and link bytes are split as the busy time is, or evenly if nobody has worked.
 * 5. A user that has left has no share of an amount whose sensor has already shown all its work.
 *
 * gpu_pmu_share.h has the rule that makes a job's share from those of its processes.
 */
#include <sys/param.h>

#include "users.h"

#define BUSY	GPU_PMU_TASK_BUSY

/* A weight for each user. */
struct weights {
	uint64_t of[GPU_PMU_USAGE_MAX_USERS];
	uint64_t sum;
};

enum basis { BY_TIME, BY_SAMPLES, BY_UNACCOUNTED, BY_UNNAMED, BY_BUSY, BY_WORK, BY_NAMED };

static uint64_t weight_of(const struct user *user, const struct gpu_pmu_user *share,
			  enum basis basis)
{
	switch (basis) {
	case BY_TIME:
		return user->time_ns;
	case BY_SAMPLES:
		return user->last_weight;
	case BY_UNACCOUNTED:
		return user->who.pid && user->work != WORK_TIME;
	case BY_UNNAMED:
		return !user->who.pid;
	case BY_BUSY:
		return share->amounts[BUSY];
	case BY_WORK:
		return user->time_ns + user->last_weight;
	default:
		return user->who.pid != 0;
	}
}

/* Returns whether any user has a weight for the amount. */
static bool weigh(struct weights *weights, const struct gpu_pmu_usage *usage,
		  const struct roster *roster, int amount, enum basis basis)
{
	*weights = (struct weights) {};
	for (size_t i = 0; i < roster->nr; i++) {
		if (is_settled(&usage->users[i], amount))
			continue;
		weights->of[i] = weight_of(&roster->users[i], &usage->users[i], basis);
		weights->sum += weights->of[i];
	}
	return weights->sum;
}

/* Each share is cut from what is left, so rounding loses nothing. */
static void split(struct gpu_pmu_usage *usage, int amount, uint64_t whole,
		  const struct weights *weights)
{
	uint64_t left = weights->sum;

	for (size_t i = 0; left; i++) {
		uint64_t share = (__uint128_t)whole * weights->of[i] / left;

		usage->users[i].amounts[amount] += share;
		whole -= share;
		left -= weights->of[i];
	}
}

/* Samples come less often than some intervals end. Until the next come, the last hold. */
static void renew_weights(struct roster *roster)
{
	bool any = false;

	for (size_t i = 0; i < roster->nr; i++)
		any |= roster->users[i].weight != 0;
	for (size_t i = 0; any && i < roster->nr; i++) {
		roster->users[i].last_weight = roster->users[i].weight;
		roster->users[i].weight = 0;
	}
}

/*
 * The users' times add up to more than the GPU's while its sensor has yet to step, and when they
 * work side by side. So each is cut in proportion, and keeps up to @lag_ns for the next interval.
 * Returns the GPU's busy time that is left.
 */
static uint64_t give_own_time(struct gpu_pmu_usage *usage, struct roster *roster, uint64_t lag_ns)
{
	struct weights times;
	uint64_t given;

	weigh(&times, usage, roster, BUSY, BY_TIME);
	given = MIN(times.sum, usage->amounts[BUSY]);
	split(usage, BUSY, given, &times);

	for (size_t i = 0; i < roster->nr; i++) {
		struct user *user = &roster->users[i];
		uint64_t owed = user->time_ns - usage->users[i].amounts[BUSY];

		if (user->work == WORK_TIME && user->who.pid && owed <= lag_ns)
			usage->users[i].flags |= GPU_PMU_USER_OWN_BUSY;
		user->time_ns = MIN(owed, lag_ns);
	}
	return usage->amounts[BUSY] - given;
}

void divide_usage(struct gpu_pmu_usage *usage, struct roster *roster, uint64_t lag_ns)
{
	struct weights weights, work[NR_AMOUNTS];
	uint64_t rest;

	usage->nr_users = roster->nr;
	for (size_t i = 0; i < roster->nr; i++)
		usage->users[i] = roster->users[i].who;

	renew_weights(roster);
	for (int amount = BUSY + 1; amount < NR_AMOUNTS; amount++)
		if (!weigh(&work[amount], usage, roster, amount, BY_WORK))
			weigh(&work[amount], usage, roster, amount, BY_NAMED);
	rest = give_own_time(usage, roster, usage->offered >> BUSY & 1 ? lag_ns : 0);
	if (roster->nr == 1) {
		for (int amount = 0; amount < NR_AMOUNTS; amount++)
			if (!is_settled(usage->users, amount))
				usage->users[0].amounts[amount] = usage->amounts[amount];
		return;
	}

	if (weigh(&weights, usage, roster, BUSY, BY_SAMPLES) ||
	    weigh(&weights, usage, roster, BUSY, BY_UNACCOUNTED) ||
	    weigh(&weights, usage, roster, BUSY, BY_UNNAMED))
		split(usage, BUSY, rest, &weights);

	/* The GPU may not count busy time, or its sensor may not have stepped in this interval. */
	for (int amount = BUSY + 1; amount < NR_AMOUNTS; amount++)
		split(usage, amount, usage->amounts[amount],
		      weigh(&weights, usage, roster, amount, BY_BUSY) ? &weights : &work[amount]);
}
