// SPDX-License-Identifier: MIT
/*
 * When to look at a GPU's users, and when an interval of their usage ends.
 *
 * Looks are cheap and frequent, and readings of the totals may be neither. An interval ends with
 * readings: at a steady pace, when a caller asks, and when a user comes or leaves. Sensors lag, so
 * a user that has left stays in the intervals until each sensor has caught up with that moment.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "hw/capture.h"
#include "hw/gpu.h"
#include "users.h"

/* Where no reading is costly, this many intervals end in the poller's interval_ms. */
#define CHEAP_INTERVALS		10
#define SHORTEST_NS		(10 * NS_PER_MS)

/*
 * Any user of a GPU can cause changes, so the intervals that those end are rationed: after a
 * burst, one for each period.
 */
#define CHANGE_BURST		8
#define CHANGE_PERIOD_NS	(50 * NS_PER_MS)
#define DELICATE_PERIOD_NS	NS_PER_SECOND

/*
 * A source that looks less often than this has costly looks, and users can make them so. After a
 * burst, it takes at most EXTRA_LOOKS in the time between two looks of its own.
 */
#define QUICK_LOOK_MS		100
#define EXTRA_LOOK_BURST	32
#define EXTRA_LOOKS		10

/* So many requests of users get a delicate sensor read at once, and then one for each period. */
#define REQUEST_BURST		16

/* The longest that a user stays after it has left, and that an answer waits for its last counts. */
#define MAX_STAY_NS		(2 * NS_PER_SECOND)
#define USUAL_LAG_NS		(100 * NS_PER_MS)
#define MAX_HOLD_NS		(150 * NS_PER_MS)

/* The kernel tells nobody when a GPU wakes. */
#define WAKE_LOOK_NS		(100 * NS_PER_MS)

/* A GPU with no users is idle while it is busy for less than this, and a 20th of the time. */
#define IDLE_BUSY_NS		(10 * NS_PER_MS)
#define IDLE_BUSY_SHARE		20
/* Its power is known after so many refreshes, and is a mean over about so long. */
#define IDLE_REFRESHES		4
#define IDLE_WINDOW_NS		(8 * NS_PER_SECOND)

struct follower {
	struct roster roster;
	struct tally tally;
	unsigned int version;		/* of the poller, whose readers the roster's masks are of */
	uint64_t look_ns[GPU_MAX_READERS];	/* when each reader last looked, or zero */
	uint32_t failing;		/* mask of the readers whose last look failed */
	uint64_t since_ns;		/* when this interval began */
	uint64_t due_ns;		/* when it is to end, as far as is known */
	uint64_t held_ns, hold_ns;	/* when the holding of an answer began, and when it ends */

	/* For a GPU that has no named user. */
	uint64_t vacant_ns;		/* the last time at which no source listed any */
	uint64_t idle_ns, idle_energy;	/* of the last intervals in which it was idle */

	struct gpu_pmu_usage usage;	/* with room for all users */
};

#define FOLLOWER_SIZE	(sizeof(struct follower) + \
			 GPU_PMU_USAGE_MAX_USERS * sizeof(struct gpu_pmu_user))

/* A ration is kept as the time at which its whole burst is to be had again. */
static uint64_t ration_allows_ns(uint64_t ration_ns, unsigned int burst, uint64_t period_ns)
{
	return ration_ns - MIN(ration_ns, (burst - 1) * period_ns);
}

/* Returns false if the ration is spent. */
static bool ration_take(uint64_t *ration_ns, unsigned int burst, uint64_t period_ns, uint64_t now)
{
	if (now < ration_allows_ns(*ration_ns, burst, period_ns))
		return false;
	*ration_ns = MAX(*ration_ns, now) + period_ns;
	return true;
}

static bool can_look(const struct reader *reader)
{
	return reader->source->look && reader->look_ms;
}

bool gpu_knows_users(struct gpu *gpu)
{
	/* The processes of a capture are not this machine's. */
	if (capture_is_replay(gpu->at->capture) || !gpu_first_counting(gpu))
		return false;
	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++)
		if (can_look(reader))
			return true;
	return false;
}

void users_follow(struct poller *poller)
{
	if (!poller->follow_users || !poller->active) {
		free(poller->follower);
		poller->follower = NULL;
		poller->awaits_usage = false;
	} else if (!poller->follower) {
		/* With no memory no interval ends, which the taker sees as a gap. */
		poller->follower = calloc(1, FOLLOWER_SIZE);
	}
}

static uint64_t next_look_ns(const struct poller *poller, const struct reader *reader)
{
	uint64_t last = poller->follower->look_ns[reader - poller->gpu->readers];

	return last ? last + reader->look_ms * NS_PER_MS : 0;
}

uint64_t users_due(const struct poller *poller)
{
	const struct follower *follower = poller->follower;
	uint64_t due;

	if (!follower)
		return POLLER_NEVER;
	if (poller->asleep)
		return MIN(follower->due_ns, follower->roster.now + WAKE_LOOK_NS);

	due = follower->due_ns;
	for (struct reader *reader = poller->gpu->readers;
	     poller->knows_users && reader < readers_end(poller->gpu); reader++)
		if (can_look(reader))
			due = MIN(due, next_look_ns(poller, reader));
	return due;
}

static void look_with(struct poller *poller, struct reader *reader)
{
	struct follower *follower = poller->follower;
	size_t index = reader - poller->gpu->readers;
	bool failed = follower->failing >> index & 1;

	follower->roster.first = !follower->look_ns[index];
	follower->look_ns[index] = follower->roster.now;
	if (roster_look(&follower->roster, reader) != failed)
		return;

	follower->failing ^= 1U << index;
	if (failed)
		poller_tell(poller, "its users can be told again");
	else
		poller_tell(poller, "its users cannot be told: %s", reader->error);
}

static bool has_named_user(const struct roster *roster)
{
	return roster->nr > 1 || (roster->nr && roster->users[0].who.pid);
}

static bool is_blind(const struct poller *poller)
{
	return !poller->asleep && (poller->follower->failing || !gpu_knows_users(poller->gpu));
}

/* Whether a source looks before it is due, for the end of an interval. */
static bool looks_early(struct poller *poller, const struct reader *reader, bool fresh)
{
	struct roster *roster = &poller->follower->roster;

	if (reader->look_ms <= QUICK_LOOK_MS)
		return true;
	if ((fresh || reader->look_ms <= poller->interval_ms) &&
	    ration_take(&poller->look_rations_ns[reader - poller->gpu->readers], EXTRA_LOOK_BURST,
			reader->look_ms * NS_PER_MS / EXTRA_LOOKS, roster->now))
		return true;

	/* The caller's process may be unseen, and a client's own time may come too late. */
	roster->blind |= fresh || reader->times_clients;
	return false;
}

/* With @all, each source looks that has not just done so; else those that are due. */
static void look(struct poller *poller, bool all)
{
	struct follower *follower = poller->follower;
	struct roster *roster = &follower->roster;
	uint64_t oldest = roster->now;

	for (struct reader *reader = poller->gpu->readers;
	     !poller->asleep && poller->knows_users && reader < readers_end(poller->gpu);
	     reader++) {
		const uint64_t *last = &follower->look_ns[reader - poller->gpu->readers];

		if (!can_look(reader))
			continue;
		if (roster->now + POLLER_EARLY_NS >= next_look_ns(poller, reader) ||
		    ((roster->fresh || (all && *last != roster->now)) &&
		     looks_early(poller, reader, roster->fresh)))
			look_with(poller, reader);
		oldest = MIN(oldest, *last);
	}
	roster->fresh = false;
	roster->blind |= is_blind(poller);
	roster_review(roster);
	if (!has_named_user(roster))
		follower->vacant_ns = oldest;
}

static const struct count *find_delicate(const struct poller *poller)
{
	for (struct count *count = poller->counts; count < counts_end(poller); count++)
		if (count->delicate && count->state.followed && count->state.counter)
			return count;
	return NULL;
}

bool users_spare(struct poller *poller, const struct count *count, uint64_t now)
{
	const struct count_state *state = &count->state;

	/* A flush of the GPU's own count is never rationed. */
	return poller->serves_anyone && count->delicate && (!state->asked || poller->only_jobs) &&
	       !poller->slept && now + POLLER_EARLY_NS < state->due_ns &&
	       !ration_take(&poller->request_ration_ns, REQUEST_BURST, DELICATE_PERIOD_NS, now);
}

static uint64_t slowest_look_ns(const struct poller *poller)
{
	unsigned int ms = 0;

	for (struct reader *reader = poller->gpu->readers; reader < readers_end(poller->gpu);
	     reader++)
		if (can_look(reader))
			ms = MAX(ms, reader->look_ms);
	return ms * NS_PER_MS;
}

/* When the interval ends if no user comes or leaves. */
static uint64_t steady_end_ns(const struct poller *poller)
{
	const struct count *delicate = find_delicate(poller);
	uint64_t period = poller->interval_ms * NS_PER_MS, looked_at = period;
	bool cheap = !poller->asleep;

	if (delicate)
		return MIN(delicate->state.due_ns, poller->follower->since_ns +
						    MAX(period, DELICATE_PERIOD_NS));

	for (struct count *count = poller->counts; count < counts_end(poller); count++) {
		if (!count->state.followed)
			continue;
		cheap &= count->state.counter && !count->state.counter->cadence.costly;
		if (count->look_us)
			looked_at = MIN(looked_at, count->look_us * 1000ULL);
	}
	period = MIN(looked_at, cheap ? period / CHEAP_INTERVALS : period);
	/* An end takes a look. But the taker sees a gap if no interval ends in interval_ms. */
	period = MAX(period, MIN(slowest_look_ns(poller), poller->interval_ms * NS_PER_MS));
	return poller->follower->since_ns + MAX(period, SHORTEST_NS);
}

/* The amounts that may still lack what a user did before @ns. No sensor is awaited for long. */
static uint16_t lagging(const struct follower *follower, uint64_t ns, uint64_t now)
{
	return ns + MAX_STAY_NS > now ? tally_behind(&follower->tally, ns) : 0;
}

/* When a change calls for readings: at once, and then when the sensors should have caught up. */
static uint64_t change_end_ns(const struct follower *follower)
{
	uint64_t lag_ns = MIN(follower->tally.lag_ns, MAX_STAY_NS);
	uint64_t end = follower->roster.changed ? follower->roster.now : POLLER_NEVER;

	for (size_t i = 0; i < follower->roster.nr; i++) {
		const struct user *user = &follower->roster.users[i];
		/* A driver may list a process for some time after its end. */
		uint64_t last_ns = user->who.pending ? user->ending_ns : user->left_ns;
		/* Many a sensor is quicker than its driver promises. */
		uint64_t early = last_ns + MIN(lag_ns, USUAL_LAG_NS);

		if (last_ns)
			end = MIN(end, early > follower->since_ns ? early : last_ns + lag_ns);
	}
	return MAX(end, follower->since_ns + SHORTEST_NS);
}

static uint64_t ration_period_ns(const struct poller *poller)
{
	return find_delicate(poller) ? DELICATE_PERIOD_NS : CHANGE_PERIOD_NS;
}

/* When the interval ends whatever its users do. */
static uint64_t planned_end_ns(const struct poller *poller)
{
	return MIN(steady_end_ns(poller),
		   poller->awaits_usage ? poller->follower->hold_ns : POLLER_NEVER);
}

static uint64_t end_ns(const struct poller *poller)
{
	const struct follower *follower = poller->follower;
	uint64_t allowed = ration_allows_ns(poller->change_ration_ns, CHANGE_BURST,
					    ration_period_ns(poller));

	return MIN(planned_end_ns(poller), MAX(change_end_ns(follower), allowed));
}

bool users_look(struct poller *poller, bool fresh)
{
	struct follower *follower = poller->follower;
	uint64_t now = monotonic_ns();

	if (!follower)
		return false;

	/* A new probe has new readers, and its counts start from new baselines. */
	if (poller->asleep || follower->version != poller->version) {
		roster_unlist(&follower->roster, ~0U);
		memset(follower->look_ns, 0, sizeof(follower->look_ns));
		follower->failing = 0;
	}
	if (follower->since_ns && follower->version != poller->version)
		follower->tally.missed = ~0U;
	follower->version = poller->version;
	follower->since_ns = follower->since_ns ?: now;

	follower->roster.now = now;
	follower->roster.fresh = fresh;
	look(poller, false);
	follower->due_ns = end_ns(poller);
	if (!fresh && now + POLLER_EARLY_NS < steady_end_ns(poller)) {
		if (now < follower->due_ns)
			return false;
		if (now < planned_end_ns(poller))
			ration_take(&poller->change_ration_ns, CHANGE_BURST,
				    ration_period_ns(poller), now);
	}

	/* The users' accounts and the GPU's totals have to be of the same moment. */
	if (!fresh)
		look(poller, true);
	return true;
}

static bool is_idle(const struct gpu_pmu_usage *usage)
{
	uint64_t length = usage->until_ns - usage->since_ns;

	return usage->amounts[GPU_PMU_TASK_BUSY] <= MAX(length / IDLE_BUSY_SHARE, IDLE_BUSY_NS);
}

/*
 * The interval in which an idle GPU gets its first user may have begun long before. That part of
 * the interval becomes a usage of its own, with the energy that the GPU uses while it is idle.
 */
static void cut_idle_part(struct poller *poller, struct gpu_pmu_usage *usage)
{
	const struct follower *follower = poller->follower;
	struct gpu_pmu_usage idle = *usage;
	uint64_t energy;

	if (follower->vacant_ns <= usage->since_ns || follower->vacant_ns >= usage->until_ns ||
	    follower->idle_ns <= IDLE_REFRESHES * follower->tally.lag_ns)
		return;

	energy = (__uint128_t)follower->idle_energy *
		 (follower->vacant_ns - usage->since_ns) / follower->idle_ns;
	energy = MIN(energy, usage->amounts[GPU_PMU_TASK_ENERGY]);
	memset(idle.amounts, 0, sizeof(idle.amounts));
	idle.amounts[GPU_PMU_TASK_ENERGY] = energy;
	idle.until_ns = follower->vacant_ns;
	usage->amounts[GPU_PMU_TASK_ENERGY] -= energy;
	usage->since_ns = follower->vacant_ns;
	poller->take_usage(poller->taker, &idle);
}

static void note_idle_power(struct poller *poller, const struct gpu_pmu_usage *usage)
{
	struct follower *follower = poller->follower;

	if (has_named_user(&follower->roster) || !is_idle(usage) || usage->flags || usage->missed)
		return;

	follower->idle_ns += usage->until_ns - usage->since_ns;
	follower->idle_energy += usage->amounts[GPU_PMU_TASK_ENERGY];
	if (follower->idle_ns > IDLE_WINDOW_NS) {
		follower->idle_ns /= 2;
		follower->idle_energy /= 2;
	}
}

/* A GPU that does not count its busy time has that of its users, if its driver accounts theirs. */
static void borrow_busy_time(struct poller *poller, struct gpu_pmu_usage *usage)
{
	const struct roster *roster = &poller->follower->roster;
	bool accounted = false;
	uint64_t sum = 0;

	for (struct reader *reader = poller->gpu->readers; reader < readers_end(poller->gpu);
	     reader++)
		accounted |= can_look(reader) && reader->times_clients;
	if (!accounted)
		return;

	for (size_t i = 0; i < roster->nr; i++) {
		sum += roster->users[i].time_ns;
		if (roster->users[i].who.pid && roster->users[i].work != WORK_TIME)
			usage->missed |= 1U << GPU_PMU_TASK_BUSY;
	}
	usage->offered |= 1U << GPU_PMU_TASK_BUSY;
	usage->amounts[GPU_PMU_TASK_BUSY] = MIN(sum, usage->until_ns - usage->since_ns);
}

/* Whether some user may have had a part in the interval's busy time. */
static bool has_worker(const struct roster *roster)
{
	for (size_t i = 0; i < roster->nr; i++)
		if (!is_settled(&roster->users[i].who, GPU_PMU_TASK_BUSY))
			return true;
	return false;
}

/* A user that has left takes no more part in an amount once that amount's sensor has caught up. */
static void settle_leavers(struct follower *follower, uint64_t now)
{
	struct roster *roster = &follower->roster;

	for (struct user *user = roster->users; user < users_end(roster); user++) {
		if (user->left_ns)
			user->who.settled |= ALL_AMOUNTS & ~lagging(follower, user->left_ns, now);
		if (is_settled(&user->who, GPU_PMU_TASK_BUSY))
			user->time_ns = 0;
	}
	roster_drop(roster);
}

static void end_interval(struct poller *poller, uint64_t now)
{
	struct follower *follower = poller->follower;
	struct gpu_pmu_usage *usage = &follower->usage;
	struct roster *roster = &follower->roster;

	*usage = (struct gpu_pmu_usage) { .since_ns = follower->since_ns, .until_ns = now };
	tally_take(&follower->tally, usage);
	if (!(usage->offered & 1U << GPU_PMU_TASK_BUSY))
		borrow_busy_time(poller, usage);
	/* Work with no user was done by a process that came and went between two looks. */
	if (roster->blind || (!has_worker(roster) && !is_idle(usage)))
		usage->flags = GPU_PMU_USAGE_BLIND;
	if (has_named_user(roster))
		cut_idle_part(poller, usage);
	note_idle_power(poller, usage);

	for (struct user *user = roster->users; user < users_end(roster); user++)
		user->who.pending = lagging(follower, user->ending_ns, now);
	divide_usage(usage, roster, follower->tally.lag_ns + USUAL_LAG_NS);
	poller->take_usage(poller->taker, usage);

	settle_leavers(follower, now);
	roster->changed = false;
	roster->blind = is_blind(poller);
	follower->since_ns = now;
}

/* A caller that asks just as a process ends wants that process's last counts too. */
static void hold_answer(struct poller *poller, uint64_t now)
{
	struct follower *follower = poller->follower;
	uint64_t lag_ns = MIN(follower->tally.lag_ns, USUAL_LAG_NS), until = 0;

	for (size_t i = 0; i < follower->roster.nr; i++) {
		uint64_t ending_ns = follower->roster.users[i].ending_ns;

		if (tally_behind(&follower->tally, ending_ns))
			until = MAX(until, ending_ns + lag_ns);
	}
	/* A quick sensor is behind after that time only if it was too soon to read it again. */
	if (until && lag_ns == follower->tally.lag_ns)
		until = MAX(until, now + SHORTEST_NS);
	if (!poller->awaits_usage)
		follower->held_ns = now;
	follower->hold_ns = MIN(until, follower->held_ns + MAX_HOLD_NS);
}

void users_note_poll(struct poller *poller, bool fresh)
{
	struct follower *follower = poller->follower;
	uint64_t now = monotonic_ns();

	if (!follower)
		return;

	tally_add(&follower->tally, poller, follower->roster.now);
	if (poller->ends_interval && now > follower->since_ns)
		end_interval(poller, now);
	if (follower->tally.spared) {
		/* Holding the answer would get the sensor read after all. */
		poller->awaits_usage = false;
	} else if (fresh || (poller->awaits_usage && poller->ends_interval)) {
		hold_answer(poller, now);
		poller->awaits_usage = follower->roster.now < follower->hold_ns;
	}
	follower->due_ns = end_ns(poller);
}
