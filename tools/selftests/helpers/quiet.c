// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quiet.h"

/* Calls @add for each line of @path that has @part in it, and sums the results. */
static uint64_t sum_lines(const char *path, const char *part, uint64_t (*add)(const char *line))
{
	FILE *file = fopen(path, "r");
	char *line = NULL;
	uint64_t sum = 0;
	size_t size;

	if (!file)
		die("opening %s: %m", path);
	while (getline(&line, &size, file) > 0)
		if (strstr(line, part))
			sum += add(line);
	free(line);
	fclose(file);
	return sum;
}

static uint64_t one(const char *line)
{
	return 1;
}

int nr_timers(const char *function)
{
	return (int)sum_lines("/proc/timer_list", function, one);
}

int nr_module_timers(void)
{
	return nr_timers("[gpu_pmu]");
}

static uint64_t sum_cpus(const char *line)
{
	char *end = strchr(line, ':') + 1;
	uint64_t sum = 0;

	do {
		line = end;
		sum += strtoull(line, &end, 10);
	} while (end != line);
	return sum;
}

uint64_t ipis_for_reads(int fd, int nr_reads)
{
	uint64_t before;

	run_on(!pmu_cpu());
	before = sum_lines("/proc/interrupts", "Function call", sum_cpus);
	while (nr_reads--)
		count(fd);
	return sum_lines("/proc/interrupts", "Function call", sum_cpus) - before;
}
