// SPDX-License-Identifier: GPL-2.0-only
/*
 * Jobs: which events count once between them.
 *
 * perf opens an event on each thread of a process, or on each CPU for a cgroup, and adds up their
 * counts. But a GPU's user is a whole process, and is on no CPU. So the events that one thread
 * opens, and that differ only in thread or CPU, are one job. An event that is opened again for the
 * same thread and CPU has been named twice, and belongs to another job.
 */
#include "task.h"

/* Oldest first (gpu_task_mutex). */
LIST_HEAD(gpu_task_jobs);

static pid_t target_of(const struct gpu_task_event *ev)
{
	return ev->thread ? ev->perf->hw.target->tgid : 0;
}

static bool has_same_place(struct gpu_task_job *job, const struct gpu_task_event *ev)
{
	const struct gpu_task_event *other;

	list_for_each_entry(other, &job->events, entry)
		if (other->thread == ev->thread && other->perf->cpu == ev->perf->cpu)
			return true;
	return false;
}

/* Returns the caller's job that @ev completes, or NULL. */
static struct gpu_task_job *find_job(const struct gpu_task_event *ev, struct gpu_task_quota *quota,
				     const struct perf_event_attr *attr, struct cgroup *cgroup)
{
	struct gpu_task_job *job;

	list_for_each_entry(job, &gpu_task_jobs, entry)
		if (job->opener == current->pid && job->process == task_tgid(current) &&
		    job->quota == quota && job->began_ns && job->target == target_of(ev) &&
		    job->cgroup == cgroup && !memcmp(&job->attr, attr, sizeof(*attr)) &&
		    !has_same_place(job, ev) && (!job->target || gpu_task_has_target(job)))
			return job;
	return NULL;
}

/* The job must have no members. */
static void free_job(struct gpu_task_job *job)
{
	if (job->opened_ns)
		gpu_pmu_follow(gpu_task_selector(&job->attr), -1);
	gpu_task_set_pending(job, 0);
	list_del(&job->entry);
	gpu_task_uncharge(job->quota, GPU_TASK_JOBS);
	perf_put_cgroup(job->cgroup);
	put_pid(job->process);
	kfree(job);
}

/* What an open may need, allocated before the mutex is taken. A part that is used becomes NULL. */
struct spares {
	struct gpu_task_quota *quota;
	struct gpu_task_job *job;
	struct gpu_task_member *member;
};

/* May return an ERR_PTR(). */
static struct gpu_task_job *add_job(const struct gpu_task_event *ev, struct gpu_task_quota *quota,
				    bool privileged, struct spares *spares)
{
	struct gpu_task_job *job = spares->job;
	int err;

	if (!gpu_task_charge(quota, GPU_TASK_JOBS))
		return ERR_PTR(-ENFILE);

	spares->job = NULL;
	INIT_LIST_HEAD(&job->events);
	INIT_LIST_HEAD(&job->members);
	job->quota = quota;
	job->attr = ev->perf->attr;
	job->opener = current->pid;
	job->process = get_pid(task_tgid(current));
	job->privileged = privileged;
	job->target = target_of(ev);
	list_add_tail(&job->entry, &gpu_task_jobs);
	if (!job->target)
		return job;

	err = gpu_task_member_add(job, spares->member, ev->perf->hw.target);
	if (err) {
		free_job(job);
		return ERR_PTR(err);
	}
	spares->member = NULL;
	return job;
}

static int join(struct gpu_task_event *ev, bool privileged, struct spares *spares)
{
	struct gpu_task_quota *quota;
	struct gpu_task_job *job;

	guard(mutex)(&gpu_task_mutex);
	quota = gpu_task_quota_get(privileged, &spares->quota);
	if (!quota)
		return -ENFILE;

	job = ev->thread ? find_job(ev, quota, &ev->perf->attr, NULL) : NULL;
	job = job ?: add_job(ev, quota, privileged, spares);
	if (IS_ERR(job)) {
		gpu_task_quota_put(quota);
		return PTR_ERR(job);
	}

	ev->job = job;
	list_add_tail(&ev->entry, &job->events);
	return 0;
}

/* Gives a new event its job. An event that is not for a task gets a job of its own for now. */
int gpu_task_join(struct gpu_task_event *ev, bool privileged)
{
	struct spares spares = {
		.quota = kzalloc(sizeof(*spares.quota), GFP_KERNEL_ACCOUNT),
		.job = kzalloc(sizeof(*spares.job), GFP_KERNEL_ACCOUNT),
		.member = gpu_task_member_alloc(),
	};
	int err = -ENOMEM;

	if (spares.quota && spares.job && spares.member)
		err = join(ev, privileged, &spares);
	kfree(spares.quota);
	kfree(spares.job);
	kfree(spares.member);
	return err;
}

/* Settles the job of an event that is not for a task, now that perf has given it its cgroup. */
void gpu_task_join_cgroup(struct gpu_task_event *ev)
{
	struct gpu_task_job *job, *own = ev->job;

	lockdep_assert_held(&gpu_task_mutex);

	own->cgroup = perf_event_get_cgroup(ev->perf);
	job = find_job(ev, own->quota, &own->attr, own->cgroup);
	if (job) {
		ev->job = job;
		list_move_tail(&ev->entry, &job->events);
		free_job(own);
	}
}

/* If that ends the job, this returns the job's command for the caller to put, and else NULL. */
struct gpu_pmu_command *gpu_task_leave(struct gpu_task_event *ev)
{
	struct gpu_pmu_command *command;
	struct gpu_task_quota *quota;
	struct gpu_task_job *job;

	scoped_guard(mutex, &gpu_task_mutex) {
		job = ev->job;
		quota = job->quota;
		ev->job = NULL;
		list_del(&ev->entry);
		if (!list_empty(&job->events)) {
			gpu_task_quota_put(quota);
			return NULL;
		}
		list_del_init(&job->entry);
	}

	/* This can take long, and the daemons must not wait for a user's task. */
	gpu_task_members_free(job);

	guard(mutex)(&gpu_task_mutex);
	command = job->command;
	free_job(job);
	gpu_task_quota_put(quota);
	return command;
}

/*
 * The event that is credited, which is the job's oldest that is enabled; or NULL. An event whose
 * tasks have all exited can no longer be disabled, so it is chosen only if no other kind is left.
 */
struct gpu_task_event *gpu_task_enabled_event(struct gpu_task_job *job)
{
	struct gpu_task_event *ev, *ended = NULL;
	bool was, is, has_disabled = false;

	list_for_each_entry(ev, &job->events, entry) {
		if (!ev->permitted)
			continue;

		/* Only a change is written, so as not to undo what perf's add() has just noted. */
		was = READ_ONCE(ev->enabled);
		is = perf_event_family_is_enabled(ev->perf, was);
		if (is != was)
			WRITE_ONCE(ev->enabled, is);

		if (!perf_event_family_has_ended(ev->perf)) {
			if (is)
				return ev;
			has_disabled = true;
		} else if (is && !ended) {
			ended = ev;
		}
	}
	if (!ended || !has_disabled)
		return ended;

	/* The job must stay disabled when its other tasks exit too. */
	list_for_each_entry(ev, &job->events, entry)
		if (perf_event_family_has_ended(ev->perf))
			WRITE_ONCE(ev->enabled, false);
	return NULL;
}

/* The GPUs that the calling process's jobs follow. */
u64 gpu_task_gpus_of_caller(void)
{
	struct gpu_task_job *job;
	u64 gpus = 0;

	guard(mutex)(&gpu_task_mutex);
	list_for_each_entry(job, &gpu_task_jobs, entry)
		if (job->process == task_tgid(current) && job->opened_ns)
			gpus |= gpu_task_selector(&job->attr);
	return gpus;
}
