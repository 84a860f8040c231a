// SPDX-License-Identifier: GPL-2.0-only
/*
 * How right stock perf is on a short run, with a daemon that reads once a second. The sensor is
 * a made-up hwmon file of 100 W, which moves each millisecond.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "tree.h"
#include "bench.h"

#define SENSOR		"hwmon/hwmon0/energy1_input"
#define WATTS		100
#define TOLERANCE	3
#define FIRST_UJ	1000000000000

static void __attribute__((noreturn)) run_sensor(const struct card *card)
{
	int fd = open(text("%s/" SENSOR, card->dir), O_WRONLY);
	uint64_t start = now_ns();

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		const char *value = text("%lu\n", FIRST_UJ + (now_ns() - start) * WATTS / 1000);

		if (pwrite(fd, value, strlen(value), 0) < 0)
			die("writing the sensor: %m");
		usleep(1000);
	}
}

static bool show_run(const char *seconds)
{
	FILE *perf = popen(text("perf stat -x ' ' -e gpu/energy/ sleep %s 2>&1", seconds), "r");
	double joules, ns, watts;
	bool met;

	/* NOLINTNEXTLINE(cert-err34-c) */
	if (!perf || fscanf(perf, "%lf Joules gpu/energy/ %lf", &joules, &ns) != 2)
		die("perf gave no count");
	pclose(perf);

	watts = joules / ns * 1e9;
	met = watts >= WATTS - TOLERANCE && watts <= WATTS + TOLERANCE;
	printf("    sleep %-34s %9.1f%s\n", seconds, watts, met ? "" : " MISSED");
	return met;
}

bool bench_short_runs(void)
{
	static struct tree tree;
	struct card *card;
	bool met;

	tree_init(&tree);
	tree.interval_ms = 1000;
	card = add_card(&tree, "example", 1, 1);
	card_write(card, SENSOR, text("%lu\n", FIRST_UJ));
	if (!fork())
		run_sensor(card);
	daemon_start(&tree);

	printf("  watts by perf stat, of %d (within %d)\n", WATTS, TOLERANCE);
	met = show_run("0.15");
	met &= show_run("0.55");
	met &= show_run("1.55");
	tree_remove(&tree);
	return met;
}
