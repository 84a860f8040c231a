// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moving the PMU's CPU and taking it offline, and the pinned groups that must not meet a move.
 */
#include <pthread.h>

#include "stress.h"

/* A move need not keep the order of pinned groups, in which the witnesses are first. */
static pthread_mutex_t move_lock = PTHREAD_MUTEX_INITIALIZER;

/* Two pinned events that need six of four counters. Succeeds if one ends in error. */
enum outcome overcommit_pinned(void)
{
	struct perf_event_attr attr = gpu_attr(BEATS | TILE(0), masks[SIM_MIXED], 0);
	enum outcome result = REFUSED;
	struct reading value;
	int fds[2];

	if (pthread_mutex_trylock(&move_lock))
		return IDLE;

	attr.pinned = 1;
	for (int i = 0; i < 2; i++) {
		attr.config2 = 0x7 << 3 * i;
		fds[i] = try_open_at(&attr, -1, 0, -1);
	}
	for (int i = 1; i >= 0; i--) {
		if (OUTCOME(fds[i], ENODEV) != DONE)
			continue;
		if (!read(fds[i], &value, sizeof(value)))
			result = DONE;
		close(fds[i]);
	}
	pthread_mutex_unlock(&move_lock);
	return result;
}

static int write_moving(const char *path, const char *value)
{
	int err;

	witness_crowd(true);
	pthread_mutex_lock(&move_lock);
	err = try_write(path, value);
	pthread_mutex_unlock(&move_lock);
	witness_crowd(false);
	return err;
}

/* It is refused while any event samples, which is nearly always. */
static enum outcome move(void)
{
	bool make_way = !one_in(4);
	int err;

	events_allow_sampling(!make_way);
	err = write_moving(PMU_DIR "/cpumask", pmu_cpu() == 1 ? "0" : "1");
	events_allow_sampling(true);
	return OUTCOME(err, EBUSY, ENODEV);
}

static enum outcome unplug(bool has_pmu)
{
	if (!read_number(CPU1_ONLINE) || (pmu_cpu() == 1) != has_pmu)
		return IDLE;
	return OUTCOME(write_moving(CPU1_ONLINE, "0"), EBUSY);
}

static enum outcome unplug_pmu_cpu(void)
{
	return unplug(true);
}

static enum outcome unplug_other_cpu(void)
{
	return unplug(false);
}

static enum outcome plug(void)
{
	return read_number(CPU1_ONLINE) ? IDLE : OUTCOME(try_write(CPU1_ONLINE, "1"), EBUSY);
}

/* Races need two CPUs, so the second is soon back. */
static const struct op ops[] = {
	{ "write cpumask", 6, move },
	{ "offline the PMU's CPU", 4, unplug_pmu_cpu },
	{ "offline another CPU", 2, unplug_other_cpu },
	{ "online a CPU", 60, plug },
};

const struct actor cpu_actor = { .ops = ops, .nr_ops = COUNT_OF(ops), .pace = 1500 };
