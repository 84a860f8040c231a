// SPDX-License-Identifier: GPL-2.0-only
/*
 * CPU hotplug and writes to cpumask, under open events.
 */
#include "stress.h"

/* Succeeds by being refused, since the witnesses are open on CPU 0. */
static enum outcome move(void)
{
	if (OUTCOME(try_write(PMU_DIR "/cpumask", "1"), EBUSY, ENODEV) == DONE)
		die("the PMU has moved under open events");
	return DONE;
}

enum outcome unplug_cpu(void)
{
	return read_number(CPU1_ONLINE) ? OUTCOME(try_write(CPU1_ONLINE, "0"), EBUSY) : IDLE;
}

enum outcome plug_cpu(void)
{
	return read_number(CPU1_ONLINE) ? IDLE : OUTCOME(try_write(CPU1_ONLINE, "1"), EBUSY);
}

/* Races need two CPUs, so the second is soon back. */
static const struct op ops[] = {
	{ "write cpumask", 6, move },
	{ "offline a CPU", 6, unplug_cpu },
	{ "online a CPU", 60, plug_cpu },
	{ "crowd the witness", 10, witness_crowd },
};

const struct actor cpu_actor = { .ops = ops, .nr_ops = COUNT_OF(ops), .pace = 1500 };
