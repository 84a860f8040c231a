/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The task layer, beneath the "gpu_task" PMU. A daemon says who used each GPU in each interval, and
 * this layer adds that to the events of the jobs that those processes belong to.
 *
 * Any user may open these events. So all that a user can make the kernel keep has a quota, and
 * a job is given nothing until perf has permitted one of its events.
 */
#ifndef _GPU_PMU_TASK_H
#define _GPU_PMU_TASK_H

#include "compat/perf_event.h"
#include "core/device/device.h"

enum gpu_task_resource {
	GPU_TASK_EVENTS,	/* under gpu_task_mutex */
	GPU_TASK_JOBS,		/* under gpu_task_mutex */
	GPU_TASK_PROCESSES,	/* under members_lock */
	GPU_TASK_NR_RESOURCES
};

/* What one ordinary user holds, or all of them together, or all privileged callers. */
struct gpu_task_quota {
	struct list_head entry;
	kuid_t uid;
	struct gpu_task_quota *pool;	/* which is charged too, or NULL */
	unsigned int shares;		/* its limits are those of this many users */
	unsigned int used[GPU_TASK_NR_RESOURCES];
	struct list_head ended;		/* its members that have exited, oldest first */
};

/*
 * What is counted for one process and its descendants, one cgroup, or all processes. perf opens an
 * event for each thread or CPU, and adds up their counts. So such events share a job, and only one
 * of them is credited. gpu_task_mutex guards the fields that change and name no other lock.
 */
struct gpu_task_job {
	struct list_head entry;			/* in gpu_task_jobs */
	struct list_head events;		/* oldest first */
	struct gpu_task_quota *quota;
	struct perf_event_attr attr;		/* as it was opened */
	pid_t opener;				/* the thread that opened the events */
	struct pid *process;			/* that thread's process */
	bool privileged;			/* that thread was perfmon_capable() */
	pid_t target;				/* the process that it counts for, or zero */
	struct cgroup *cgroup;			/* the cgroup that it counts for, or NULL */
	struct gpu_pmu_command *command;	/* whose exit waits for fresh counts; or NULL */
	struct pid *command_pid;		/* that command's, which the command holds */
	u64 pending_gpus;			/* whose sensors lag behind an ended process */
	struct list_head pending;		/* while there are such GPUs (pending_lock) */
	struct list_head members;		/* this and the next three: members_lock */
	u64 forgot_ns;				/* an earlier usage may name a dropped member */
	unsigned int nr_hidden;			/* live members that run a set-uid program */
	u64 hidden_ns;				/* when the last such member exited */
	u64 opened_ns;				/* when its GPUs were first followed, or zero */
	u64 began_ns;				/* when its open returned, or zero */
	u64 gpus;				/* those that it has met since then */
	u64 accounted_ns[GPU_PMU_MAX_DEVICES];	/* up to when each is counted, or missed */
	u64 memory[GPU_PMU_MAX_DEVICES];	/* KiB that it holds on each */
	bool has_counted;			/* its count is no longer zero */
	u64 withheld_ns;			/* running time that it lacks until then */
	DECLARE_BITMAP(users, GPU_PMU_USAGE_MAX_USERS); /* its own, in the usage at hand */
};

/* A root event, which is one that has a file. The copies that tasks inherit are never credited. */
struct gpu_task_event {
	struct list_head entry;		/* in its job's events */
	struct gpu_task_job *job;	/* NULL once the event is destroyed (gpu_task_mutex) */
	struct perf_event *perf;	/* valid while there is a @job */
	pid_t thread;			/* that it was opened on, or zero */
	u64 nr_lost;			/* lost samples, as of its last good one (its CPU) */
	bool permitted;			/* perf has let the open succeed (gpu_task_mutex) */
	bool enabled;			/* when it was last seen; written under no lock */
};

static inline u64 gpu_task_selector(const struct perf_event_attr *attr)
{
	return attr->config1 ?: GPU_PMU_ALL_GPUS;
}

/* Each file calls only the files that come before it here. */

/* quota.c */
extern struct mutex gpu_task_mutex;
struct gpu_task_quota *gpu_task_quota_get(bool privileged, struct gpu_task_quota **spare);
void gpu_task_quota_put(struct gpu_task_quota *quota);
bool gpu_task_charge(struct gpu_task_quota *quota, enum gpu_task_resource resource);
void gpu_task_uncharge(struct gpu_task_quota *quota, enum gpu_task_resource resource);
bool gpu_task_quota_is_crowded(const struct gpu_task_quota *quota);
void gpu_task_pace(void);

/* member.c */
int gpu_task_probes_get(void);
void gpu_task_probes_put(void);
void gpu_task_probes_exit(void);
struct gpu_task_member *gpu_task_member_alloc(void);
int gpu_task_member_add(struct gpu_task_job *job, struct gpu_task_member *member,
			struct task_struct *task);
bool gpu_task_has_target(struct gpu_task_job *job);
int gpu_task_inherit(struct gpu_task_job *job, struct perf_event *child);
void gpu_task_members_match(const struct gpu_pmu_usage *usage);
bool gpu_task_may_lack_members(struct gpu_task_job *job, const struct gpu_pmu_usage *usage);
struct task_struct *gpu_task_get_user(const struct gpu_pmu_user *user);
void gpu_task_members_expire(struct gpu_task_quota *quota, u64 now);
void gpu_task_members_free(struct gpu_task_job *job);

/* pending.c */
void gpu_task_set_pending(struct gpu_task_job *job, u64 gpus);
void gpu_task_note_pending(struct gpu_task_job *job, const struct gpu_pmu_usage *usage,
			   u32 amounts);
bool gpu_task_await_pending(void);

/* job.c */
extern struct list_head gpu_task_jobs;
int gpu_task_join(struct gpu_task_event *ev, bool privileged);
void gpu_task_join_cgroup(struct gpu_task_event *ev);
struct gpu_pmu_command *gpu_task_leave(struct gpu_task_event *ev);
struct gpu_task_event *gpu_task_enabled_event(struct gpu_task_job *job);
u64 gpu_task_gpus_of_caller(void);

/* sample.c */
void gpu_task_sample_users(struct gpu_task_event *ev, const struct gpu_pmu_usage *usage, u64 count);
void gpu_task_sample_usage(struct gpu_task_event *ev, const struct gpu_pmu_usage *usage);

/* credit.c */
void gpu_task_begin(struct gpu_task_job *job);
void gpu_task_credit(struct gpu_task_job *job, const struct gpu_pmu_usage *usage, bool unsure);
void gpu_task_review(void);
void gpu_task_review_exit(void);

/* usage.c */
int gpu_task_push(struct gpu_pmu_device *dev, struct gpu_pmu_usage *usage);

#endif /* _GPU_PMU_TASK_H */
