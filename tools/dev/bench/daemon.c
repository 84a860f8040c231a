// SPDX-License-Identifier: GPL-2.0-only
/*
 * What "gpupmu feed" costs with eight MI300s, whose tables are synthetic.
 */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tree.h"
#include "bench.h"

#define NR_GPUS		8
#define READS_A_SECOND	100
#define MAX_COST	2000000
#define MAX_KIB		8192

static uint64_t cpu_ns(clockid_t clock)
{
	struct timespec time;

	if (clock_gettime(clock, &time))
		die("reading a CPU clock: %m");
	return time.tv_sec * 1000 * MSEC + time.tv_nsec;
}

/* The floor: to open, read and close one table. */
static uint64_t read_cost(const struct card *card)
{
	int dir = open(card->dir, O_PATH);
	uint64_t best = UINT64_MAX;
	char table[4096];

	for (int run = 0; run < 20; run++) {
		uint64_t cost = now_ns();
		int fd = openat(dir, "gpu_metrics", O_RDONLY);

		if (read(fd, table, sizeof(table)) <= 0 || close(fd))
			die("reading a table: %m");
		cost = now_ns() - cost;
		best = cost < best ? cost : best;
	}
	return best;
}

static void want_everything(void)
{
	glob_t events;

	if (glob(PMU_DIR "/events/*", 0, NULL, &events))
		die("the PMU has no events");

	for (size_t i = 0; i < events.gl_pathc; i++) {
		unsigned int event, unit;

		if (strstr(events.gl_pathv[i], "_gap"))
			continue;
		if (sscanf(read_file(events.gl_pathv[i]), "event=%x,unit=%x", &event, &unit) == 2)
			open_running(GPU_PMU_CONFIG(unit, event), 0, 0);
	}
	globfree(&events);
}

bool bench_daemon(void)
{
	uint64_t table_cost, cost, kib;
	static struct tree tree;
	const char *status;
	clockid_t clock;

	tree_init(&tree);
	for (int i = 0; i < NR_GPUS; i++) {
		struct card *card = add_amd_card(&tree, MI300, 5);

		/* Revision 1.8 has the most counters. All eight XCDs are in one partition. */
		card->size = 3872;
		card->table[3] = 8;
		memset(card->table + 4, 1, 344 + 440 - 4);
		table_set(card, 338, 2, 1);
		table_set(card, 0, 2, card->size);

		/* The check for suspend is part of the cost, so give it a real sysfs file. */
		remove_all(text("%s/power", card->dir));
		if (symlink("/sys/devices/platform/power", text("%s/power", card->dir)))
			die("linking to sysfs: %m");
	}
	table_cost = read_cost(&tree.cards[0]) * READS_A_SECOND;
	daemon_start(&tree);
	want_everything();

	clock_getcpuclockid(tree.pid, &clock);
	cost = cpu_ns(clock);
	sleep(2);
	cost = (cpu_ns(clock) - cost) / 2 / NR_GPUS - table_cost;
	status = read_file(text("/proc/%d/status", tree.pid));
	kib = strtoull(strstr(status, "VmRSS:") + strlen("VmRSS:"), NULL, 10);
	tree_remove(&tree);

	printf("  the daemon, with %d MI300s and every counter wanted\n", NR_GPUS);
	printf("    %-36s %10lu\n", "reading a GPU's table, a second", table_cost);
	printf("    %-36s %10lu  (under %d)%s\n", "all else for a GPU, a second", cost, MAX_COST,
	       cost < MAX_COST ? "" : " MISSED");
	printf("    %-36s %10lu  (under %d)%s\n", "resident KiB", kib, MAX_KIB,
	       kib < MAX_KIB ? "" : " MISSED");
	return cost < MAX_COST && kib < MAX_KIB;
}
