/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a module needs to know of tasks, and the kernel has no exported call for. A perf that
 * asked its PMUs for fresh counts before the last read would retire all of this.
 */
#ifndef _GPU_PMU_COMPAT_TASK_H
#define _GPU_PMU_COMPAT_TASK_H

#include <linux/sched/signal.h>
#include <linux/tracepoint.h>

#ifdef HAVE_EXIT_GROUP_DEAD
#define EXIT_PROBE_PARAMETERS(task) void *data, struct task_struct *(task), bool group_dead
#else
#define EXIT_PROBE_PARAMETERS(task) void *data, struct task_struct *(task)
#endif

/* For an exiting task: every thread of its process has begun to exit. */
static inline bool task_is_last_to_exit(struct task_struct *task)
{
	return !atomic_read(&task->signal->live);
}

/*
 * Returns a reference to the calling thread's youngest child, if that has not called exec yet.
 * tasklist_lock is not exported. But a child leaves the list an RCU grace period before it is
 * freed, so the list's last entry can be read without the lock.
 */
static inline struct pid *get_child_before_exec(void)
{
	struct task_struct *child;
	struct list_head *last;
	struct pid *pid = NULL;

	rcu_read_lock();
	last = READ_ONCE(current->children.prev);
	if (last != &current->children) {
		child = list_entry(last, struct task_struct, sibling);
		if (READ_ONCE(child->flags) & PF_FORKNOEXEC)
			pid = get_task_pid(child, PIDTYPE_PID);
	}
	rcu_read_unlock();

	return pid;
}

#ifdef CONFIG_TRACEPOINTS
static inline void match_exit_tracepoint(struct tracepoint *tracepoint, void *found)
{
	if (!strcmp(tracepoint->name, "sched_process_exit"))
		*(struct tracepoint **)found = tracepoint;
}

/* Adds or removes a probe on sched_process_exit, whose symbol is not exported. May sleep. */
static inline int task_exit_probe_set(void *probe, bool on)
{
	struct tracepoint *tracepoint = NULL;

	for_each_kernel_tracepoint(match_exit_tracepoint, &tracepoint);
	if (!tracepoint)
		return -ENOENT;
	return on ? tracepoint_probe_register(tracepoint, probe, NULL) :
		    tracepoint_probe_unregister(tracepoint, probe, NULL);
}
#else
static inline int task_exit_probe_set(void *probe, bool on)
{
	return -ENOENT;
}
#endif

#endif
