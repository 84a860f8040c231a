// SPDX-License-Identifier: MIT
/*
 * The command's own CPU events.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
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

static bool is_software(const struct cpu_event *event, uint64_t config)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == config;
}

/* A clock runs on in the kernel, whatever is excluded. */
static bool is_clock(const struct cpu_event *event)
{
	return is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

/* With the kernel excluded, these would be a false zero. */
static bool happens_in_kernel(const struct cpu_event *event)
{
	return is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* Gives the event's count for the children that have ended; false if getrusage() has none. */
static bool read_rusage(const struct cpu_event *event, uint64_t *count)
{
	struct rusage usage;

	if (event->type != PERF_TYPE_SOFTWARE || getrusage(RUSAGE_CHILDREN, &usage))
		return false;

	if (is_clock(event))
		*count = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_SECOND +
			 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
	else if (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		*count = usage.ru_nvcsw + usage.ru_nivcsw;
	else if (event->config == PERF_COUNT_SW_PAGE_FAULTS)
		*count = usage.ru_minflt + usage.ru_majflt;
	else if (event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN)
		*count = usage.ru_minflt;
	else if (event->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ)
		*count = usage.ru_majflt;
	else
		return false;
	return true;
}

static int open_event(const struct cpu_event *event, bool user_only)
{
	/* Ours stays disabled; the copy that a child inherits starts at its exec. */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.inherit = 1,
		.enable_on_exec = 1,
		.exclude_guest = 1,
		.exclude_kernel = user_only,
		.exclude_hv = user_only,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool is_absence(int err)
{
	return err == ENOENT || err == ENODEV || err == EOPNOTSUPP || err == EINVAL;
}

/* A container's filter may answer with any error. */
static bool is_refusal(int err)
{
	return !is_absence(err) && err != EMFILE && err != ENFILE && err != ENOMEM && err != EBUSY;
}

static bool open_counter(struct cpu_counter *counter, const struct cpu_event *event)
{
	*counter = (struct cpu_counter) { .fd = open_event(event, false) };
	if (counter->fd < 0 && is_refusal(errno) && !happens_in_kernel(event)) {
		counter->fd = open_event(event, true);
		counter->marks = is_clock(event) ? 0 : MARK_USER_ONLY;
	}
	if (counter->fd >= 0)
		return true;

	if (is_refusal(errno))
		counter->marks = read_rusage(event, &counter->last.count) ? MARK_RUSAGE :
									    MARK_NOT_PERMITTED;
	else if (is_absence(errno))
		counter->marks = MARK_UNSUPPORTED;
	else
		return false;
	return true;
}

bool cpu_open(struct cpu_counters *cpu, unsigned int events, struct error *error)
{
	for (int i = 0; i < NR_CPU_EVENTS; i++) {
		if (!(events & 1 << i))
			continue;
		if (!open_counter(&cpu->all[i], &cpu_events[i]))
			return fail(error, "cannot count %s: %s", cpu_events[i].name,
				    strerror(errno));
		cpu->opened |= 1 << i;
	}
	return true;
}

struct tally tally_since(struct tally now, struct tally then)
{
	return (struct tally) {
		now.count - then.count,
		now.enabled_ns - then.enabled_ns,
		now.running_ns - then.running_ns,
	};
}

static void read_counter(struct cpu_counter *counter, const struct cpu_event *event,
			 enum extent extent)
{
	struct tally now = {}, from = counter->last;

	/* getrusage() tells nothing of a command until it has ended. */
	if (counter->marks & MARK_RUSAGE) {
		counter->known = extent == EXTENT_RUN && read_rusage(event, &now.count);
		counter->rise = tally_since(now, from);
		return;
	}

	counter->known = counter->fd >= 0 && read(counter->fd, &now, sizeof(now)) == sizeof(now);
	if (!counter->known)
		return;
	if (extent == EXTENT_SLIVER)
		from = tally_since(from, counter->rise);
	counter->rise = extent == EXTENT_RUN ? now : tally_since(now, from);
	counter->last = now;
}

void cpu_read(struct cpu_counters *cpu, enum extent extent)
{
	for (int i = 0; i < NR_CPU_EVENTS; i++)
		if (cpu->opened & 1 << i)
			read_counter(&cpu->all[i], &cpu_events[i], extent);
}

void cpu_close(struct cpu_counters *cpu)
{
	for (int i = 0; i < NR_CPU_EVENTS; i++)
		if (cpu->opened & 1 << i && cpu->all[i].fd >= 0)
			close(cpu->all[i].fd);
	cpu->opened = 0;
}

struct quantity cpu_quantity(int event)
{
	const struct cpu_event *known = &cpu_events[event];

	return (struct quantity) { CPU_GROUP, known->name, known->name, known->measure,
				   "A CPU event of the command and its children", true };
}

struct result cpu_result(const struct cpu_counters *cpu, int event)
{
	const struct cpu_counter *counter = &cpu->all[event];
	const struct tally *rise = &counter->rise;
	struct result result = { .marks = counter->marks };

	if (!counter->known && counter->fd < 0) {
		if (result.marks & MARK_RUSAGE)
			result.marks = MARK_NOT_PERMITTED;
	} else if (counter->known && rise->running_ns >= rise->enabled_ns) {
		result.value = uint_value(rise->count);
	} else if (counter->known && rise->running_ns) {
		result.value = real_value(round((double)rise->count * (double)rise->enabled_ns /
						(double)rise->running_ns));
		result.marks |= MARK_MULTIPLEXED;
	} else {
		result.marks |= MARK_NOT_COUNTED;
	}
	return result;
}
