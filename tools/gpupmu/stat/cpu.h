/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_STAT_CPU_H
#define GPUPMU_STAT_CPU_H

#include "row.h"

/* Sets of CPU events are masks of their numbers. */
#define NR_CPU_EVENTS		14
/* task-clock, context-switches and page-faults, which every machine has. */
#define DEFAULT_CPU_EVENTS	0x7

/* As read() gives it. */
struct tally {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* What the next report is of. */
enum extent {
	EXTENT_RUN,		/* all that was counted */
	EXTENT_INTERVAL,	/* the time since the read before */
	EXTENT_SLIVER,		/* the interval before, and the short time since */
};

/**
 * struct cpu_counter - one CPU event
 * @fd: its perf event, or -1
 * @marks: how it is counted, or why it is not
 * @known: @rise is a value
 * @last: its totals at the latest read; with %MARK_RUSAGE, before the command ran
 * @rise: for the next report
 */
struct cpu_counter {
	int fd;
	unsigned int marks;
	bool known;
	struct tally last;
	struct tally rise;
};

struct cpu_counters {
	unsigned int opened;
	struct cpu_counter all[NR_CPU_EVENTS];
};

/* By either of perf's names, in lower case; -1 if there is none. */
int cpu_event_find(const char *name);
const char *cpu_event_nearest(const char *name);

/*
 * They count the programs that are started from now on, and not gpupmu. What the user may not
 * count in full is counted as far as is allowed, and marked.
 */
bool cpu_open(struct cpu_counters *cpu, unsigned int events, struct error *error);
void cpu_read(struct cpu_counters *cpu, enum extent extent);
void cpu_close(struct cpu_counters *cpu);

struct quantity cpu_quantity(int event);
struct result cpu_result(const struct cpu_counters *cpu, int event);

struct tally tally_since(struct tally now, struct tally then);

#endif
