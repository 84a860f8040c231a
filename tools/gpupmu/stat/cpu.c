// SPDX-License-Identifier: MIT
/*
 * The command's own CPU events.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu.h"

static const struct cpu_event {
	const char *name;
	const char *alias;
	uint32_t type;
	uint64_t config;
	const char *measure;
} cpu_events[NR_CPU_EVENTS] = {
	{ "task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "ns" },
	{ "context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, "" },
	{ "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "" },
	{ "cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "ns" },
	{ "cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, "" },
	{ "minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, "" },
	{ "major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "" },
	{ "cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "" },
	{ "ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, "" },
	{ "instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "" },
	{ "branches", "branch-instructions", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "" },
	{ "branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "" },
	{ "cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, "" },
	{ "cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "" },
};

int cpu_event_find(const char *name)
{
	for (int i = 0; *name && i < NR_CPU_EVENTS; i++)
		if (!strcmp(name, cpu_events[i].name) || !strcmp(name, cpu_events[i].alias))
			return i;
	return -1;
}

const char *cpu_event_nearest(const char *name)
{
	const char *names[NR_CPU_EVENTS];

	for (int i = 0; i < NR_CPU_EVENTS; i++)
		names[i] = cpu_events[i].name;
	return nearest_name(name, names, NR_CPU_EVENTS);
}

bool cpu_open(struct cpu_counters *cpu, unsigned int events, struct error *error)
{
	for (int i = 0; i < NR_CPU_EVENTS; i++) {
		/* Ours stays disabled; the copy that a child inherits starts at its exec. */
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = cpu_events[i].type,
			.config = cpu_events[i].config,
			.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING,
			.disabled = 1,
			.inherit = 1,
			.enable_on_exec = 1,
			.exclude_guest = 1,
		};

		if (!(events & 1 << i))
			continue;

		cpu->fds[i] = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
		if (cpu->fds[i] < 0 && errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP &&
		    errno != EINVAL)
			return fail(error, "cannot count %s: %s", cpu_events[i].name,
				    strerror(errno));
		cpu->opened |= 1 << i;
	}
	return true;
}

void tally_advance(struct tally *last, struct tally *rise, struct tally now)
{
	rise->count = now.count - last->count;
	rise->enabled_ns = now.enabled_ns - last->enabled_ns;
	rise->running_ns = now.running_ns - last->running_ns;
	*last = now;
}

void cpu_read(struct cpu_counters *cpu)
{
	for (int i = 0; i < NR_CPU_EVENTS; i++) {
		struct tally now;

		if (!(cpu->opened & 1 << i) || cpu->fds[i] < 0)
			continue;
		if (read(cpu->fds[i], &now, sizeof(now)) == sizeof(now))
			tally_advance(&cpu->last[i], &cpu->rise[i], now);
		else
			cpu->rise[i] = (struct tally) { .enabled_ns = 1 };
	}
}

void cpu_close(struct cpu_counters *cpu)
{
	for (int i = 0; i < NR_CPU_EVENTS; i++)
		if (cpu->opened & 1 << i && cpu->fds[i] >= 0)
			close(cpu->fds[i]);
	cpu->opened = 0;
}

void cpu_row(const struct cpu_counters *cpu, int event, struct row *row)
{
	const struct cpu_event *known = &cpu_events[event];
	const struct tally *rise = &cpu->rise[event];

	*row = (struct row) {
		.place = whole_gpu(NULL),
		.what = { CPU_GROUP, known->name, known->name, known->measure,
			  "A CPU event of the command and its children", true },
	};
	if (cpu->fds[event] < 0) {
		row->marks = MARK_UNSUPPORTED;
	} else if (rise->running_ns >= rise->enabled_ns) {
		row->value = uint_value(rise->count);
	} else if (rise->running_ns) {
		row->value = real_value(round((double)rise->count * rise->enabled_ns /
					      rise->running_ns));
		row->marks = MARK_MULTIPLEXED;
	} else {
		row->marks = MARK_NOT_COUNTED;
	}
}
