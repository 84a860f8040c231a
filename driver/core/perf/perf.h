/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The perf layer, the highest of the core's four: everything that perf calls, for both PMUs.
 * What reaches into perf's internals is in driver/compat.
 */
#ifndef _GPU_PMU_PERF_H
#define _GPU_PMU_PERF_H

#include <linux/timerqueue.h>

#include "core/task/task.h"

/* How long an open waits for a provider's answer, and how long a command's exit does. */
#define GPU_PMU_OPEN_WAIT_MS	2000
#define GPU_PMU_EXIT_WAIT_MS	500

/*
 * The core's side of a perf event. From @read_ahead on, the fields are touched only on the PMU's
 * CPU, with interrupts off.
 */
struct gpu_pmu_event {
	struct gpu_pmu_selection sel;
	struct perf_event *perf;
	struct hlist_node hashed;	/* in the table of open events (gpu_pmu_mutex) */
	pid_t opener;			/* the thread that opened the event */
	struct pid *process;		/* that thread's process */
	int asked_cpu;			/* the CPU that the opener named */
	unsigned int weight;		/* its part of the limit, without that of its counters */
	struct gpu_pmu_command *command; /* whose exit waits for fresh counts; or NULL */
	bool by_time;			/* it samples at attr.sample_freq, and not by count */
	bool counts_losses;		/* it counts the reports that streams lose */
	bool fresh;			/* it has started, and has no baseline yet (count lock) */
	u64 unsampled;			/* counts that no sample stands for yet (count lock) */
	bool read_ahead;		/* an earlier member of its group has just updated it */
	bool throttled;			/* a software event of its group reads it in each sample */
	bool holding;			/* it is among the users of its counters */
	bool ran;			/* it has been scheduled in since it last stopped */
	struct list_head off;		/* among the events that the present pass has taken off */
	struct timerqueue_node due;	/* in the queue of the sampling timer */
	u64 page_due;			/* if it samples by time, its mmap'd page's next refresh */
	struct gpu_pmu_reader reader;	/* for a stream, writes the reports to perf's ring */
};

/* One open in progress. */
struct gpu_pmu_query {
	bool privileged;			/* the caller is perfmon_capable() */
	const char *name;			/* of the event, for the log */
	u32 config;				/* of the signals that the event looks for */
	const struct gpu_pmu_entry *entry;	/* NULL for a raw event */
	struct gpu_pmu_set *set;		/* NULL for none */
	u16 raw_code;				/* the hardware id of a raw event */
	bool gap;				/* the event has the gap term */
	bool mean;				/* the event has the mean term */
	u64 gpus;				/* the selector, and then the GPUs selected */
	u32 tiles;				/* the tile selector */
	u64 instances;				/* the link or core selector */
	unsigned int nr_counters;		/* how many counters the event selects */
};

/* As gpu_pmu_refuse(), but only a privileged caller may write to the log. */
#define refuse(q, err, ...) ({						\
	int __err = (err);						\
									\
	(q)->privileged ? gpu_pmu_refuse(__err, __VA_ARGS__) : __err;	\
})

/* level.c */
int gpu_pmu_check_mean(const struct gpu_pmu_query *q, struct perf_event *event);
void gpu_pmu_update_mean(struct gpu_pmu_event *ev, bool is_read);

static __always_inline void __gpu_pmu_update(struct gpu_pmu_event *ev, bool is_read)
{
	u64 rise;

	if (unlikely(ev->sel.levels)) {
		gpu_pmu_update_mean(ev, is_read);
	} else {
		rise = gpu_pmu_selection_rise(&ev->sel);
		/* Only ever add: PERF_EVENT_IOC_RESET zeroes the count without telling the PMU. */
		if (likely(!ev->fresh)) {
			local64_add(rise, &ev->perf->count);
			ev->unsampled += rise;
		}
	}
	ev->fresh = false;
}

/* Adds what a running event's counters have gained to its count. Needs the count lock. */
static __always_inline void gpu_pmu_update(struct gpu_pmu_event *ev)
{
	__gpu_pmu_update(ev, false);
}

/* The same for a user's read or sample, whose pace a pushing provider may want to know. */
static __always_inline void gpu_pmu_look(struct gpu_pmu_event *ev)
{
	__gpu_pmu_update(ev, true);
	if (ev->sel.pushed && unlikely(time_is_before_jiffies(ev->sel.looked_jiffies)))
		gpu_pmu_selection_look(&ev->sel);
}

/* What a sample of the event costs at most, without raw data; see gpu_pmu_afford(). */
static inline unsigned int gpu_pmu_sample_cost(const struct perf_event *event)
{
	u64 type = event->attr.sample_type;

	return 2 + (type & PERF_SAMPLE_CALLCHAIN ? 48 : 0) +
	       (type & PERF_SAMPLE_STACK_USER ? 64 : 0) +
	       (type & PERF_SAMPLE_READ ? event->group_leader->nr_siblings / 6 : 0);
}

/* Each file calls only the files that come before it here. */

/* read.c */
void gpu_pmu_update_group(struct perf_event *event, bool look);
void gpu_pmu_review_group(struct perf_event *event);
void gpu_pmu_read(struct perf_event *event);
void gpu_pmu_read_txn(bool open);

/* batch.c */
void gpu_pmu_reader_init(struct gpu_pmu_event *ev, unsigned int nr_tiles);

/* sample.c */
void gpu_pmu_sampling_start(struct gpu_pmu_event *ev);
void gpu_pmu_sampling_stop(struct gpu_pmu_event *ev);
void gpu_pmu_sampling_flush(struct gpu_pmu_event *ev);
void gpu_pmu_event_mapped(struct perf_event *event, struct mm_struct *mm);
void gpu_pmu_sampling_init(void);
void gpu_pmu_sampling_exit(void);

/* wait.c */
struct gpu_pmu_wait {
	struct gpu_pmu_flush flush;
	u64 counted;	/* for an exit, the GPUs that are awaited for more than jobs */
};

int gpu_pmu_await_baselines(struct gpu_pmu_flush *flush);
struct file *gpu_pmu_wait_file(u64 gpus, u32 timeout_ms);

/* command.c */
struct gpu_pmu_command *gpu_pmu_command_get(struct task_struct *target);
struct pid *gpu_pmu_command_pid(const struct gpu_pmu_command *command);
void gpu_pmu_command_put(struct gpu_pmu_command *command);
void gpu_pmu_command_watch(struct gpu_pmu_command *command, u64 gpus, bool for_job);
void gpu_pmu_command_await_probe(struct gpu_pmu_command *command);
void gpu_pmu_commands_exit(void);

/* hotplug.c */
extern const struct attribute_group gpu_pmu_cpumask_group;
extern unsigned int gpu_pmu_cpu, gpu_pmu_nr_open;
int gpu_pmu_hotplug_init(struct pmu *pmu);
void gpu_pmu_hotplug_exit(void);

/* format.c */
extern const struct attribute_group gpu_pmu_format_group, gpu_task_format_group;
void gpu_pmu_format_init(void);

/* select.c */
int gpu_pmu_survey(struct gpu_pmu_query *q, const struct perf_event_attr *attr);
int gpu_pmu_check_slots(const struct gpu_pmu_query *q, const struct gpu_pmu_event *other);
int gpu_pmu_select(const struct gpu_pmu_query *q, struct gpu_pmu_event *ev);

/* event.c */
int gpu_pmu_event_init(struct perf_event *event);
int gpu_pmu_check_period(struct perf_event *event, u64 value);
u64 gpu_pmu_counted_by_caller(void);

/* task_event.c */
int gpu_task_event_init(struct perf_event *event);

/* task_pmu.c */
int gpu_task_pmu_init(void);
void gpu_task_pmu_exit(void);

/* ioctl.c */
extern struct miscdevice gpu_pmu_control_device;

/* pmu.c */
extern struct pmu gpu_pmu;
int gpu_pmu_perf_init(void);
void gpu_pmu_perf_exit(void);

#endif /* _GPU_PMU_PERF_H */
