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

/* An fd is -1 if this machine lacks the event. @rise is since the read before. */
struct cpu_counters {
	unsigned int opened;
	int fds[NR_CPU_EVENTS];
	struct tally last[NR_CPU_EVENTS];
	struct tally rise[NR_CPU_EVENTS];
};

/* By either of perf's names, in lower case; -1 if there is none. */
int cpu_event_find(const char *name);
const char *cpu_event_nearest(const char *name);

/* They count the programs that are started from now on, and not gpupmu. */
bool cpu_open(struct cpu_counters *cpu, unsigned int events, struct error *error);
void cpu_read(struct cpu_counters *cpu);
void cpu_close(struct cpu_counters *cpu);

void cpu_row(const struct cpu_counters *cpu, int event, struct row *row);

/* Sets @rise to @now less @last, and @last to @now. */
void tally_advance(struct tally *last, struct tally *rise, struct tally now);

#endif
