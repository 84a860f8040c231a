// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two pinned events that must stay exact: one on a feed of our own, and one on registers,
 * which is given nothing to count while the simulator is away. Other events share their
 * counters, and compete for the pool.
 */
#include <inttypes.h>
#include <pthread.h>

#include "feed.h"
#include "stress.h"

#define STEP_MS 25

/* @begun and @given differ only while an amount is on its way. */
struct witness {
	const char *name;
	int fd;
	atomic_uint_least64_t begun;
	atomic_uint_least64_t given;
};

static struct witness fed = { .name = "fed" }, registers = { .name = "register" };
static pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool opened, stopping;
static pthread_t thread;
static struct feed feed;
static struct sim sim;
static int crowd[2];

/* Succeeds if only one count was right. An error lasts, so the next such check finds it. */
static enum outcome check(struct witness *witness)
{
	uint64_t least = witness->given, most;
	struct reading now;

	if (read(witness->fd, &now, sizeof(now)) != sizeof(now))
		die("the %s witness is in error", witness->name);

	most = witness->begun;
	if (now.value < least || now.value > most)
		die("the %s witness reads %" PRIu64 ", not %" PRIu64 " to %" PRIu64, witness->name,
		    now.value, least, most);
	return least == most ? DONE : REFUSED;
}

enum outcome witness_check_fed(void)
{
	return check(&fed);
}

enum outcome witness_check_registers(void)
{
	return check(&registers);
}

static void *give(void *unused)
{
	uint64_t amount, due = 0;

	while (!stopping) {
		if (feed_pending(&feed, STEP_MS))
			feed_take(&feed);

		amount = opened ? 1 + below(100000) : 0;
		fed.begun += amount;
		feed_push(&feed, AT_ENERGY, amount);
		fed.given += amount;

		if (now_ns() < due || pthread_mutex_trylock(&sim_lock))
			continue;
		registers.begun += amount;
		inject_beats(&sim, 0, 0, amount);
		registers.given += amount;
		pthread_mutex_unlock(&sim_lock);
		due = now_ns() + STEP_MS * MSEC;
	}
	return NULL;
}

static int open_witness(uint64_t config, enum target target, uint64_t instances)
{
	struct perf_event_attr attr = gpu_attr(config, masks[target], instances);

	attr.pinned = 1;
	return open_attr(&attr, -1);
}

void witness_start(void)
{
	union description desc;

	describe_default(&desc);
	feed = feed_add(&desc);
	masks[FED_WITNESS] = feed.mask;
	sim = sim_plug(SIM_WITNESS);
	crowd[0] = open_disabled(XGMI(NOPS_TX) | TILE(0), masks[SIM_WITNESS], 0);
	crowd[1] = open_disabled(XGMI(REQUESTS_TX) | TILE(0), masks[SIM_WITNESS], 0);
	registers.fd = open_witness(BEATS | TILE(0), SIM_WITNESS, BIT(0));

	/* The open waits for an update, which is its baseline. */
	if (pthread_create(&thread, NULL, give, NULL))
		die("cannot start a thread");
	fed.fd = open_witness(ENERGY, FED_WITNESS, 0);
	opened = true;
}

/* Switches two events that are older than the register witness, and want all of its pool. */
enum outcome witness_crowd(void)
{
	bool on = one_in(4);

	for (size_t i = 0; i < COUNT_OF(crowd); i++)
		control(crowd[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
	return DONE;
}

void witness_pause(void)
{
	pthread_mutex_lock(&sim_lock);
}

void witness_resume(void)
{
	sim_plug(SIM_WITNESS);
	pthread_mutex_unlock(&sim_lock);
}

void witness_stop(void)
{
	stopping = true;
	pthread_join(thread, NULL);
	check(&fed);
	check(&registers);
	if (!fed.given || !registers.given)
		die("a witness had nothing to count");

	close(fed.fd);
	close(registers.fd);
	close(crowd[0]);
	close(crowd[1]);
	while (feed.active) {
		if (!feed_pending(&feed, 15000))
			die("the feed is still wanted");
		feed_take(&feed);
	}
	close(feed.fd);
}
