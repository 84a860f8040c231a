// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pending counts. A GPU's sensor can show a process's last work up to a second after the process
 * has ended. Stock perf reads as soon as its command is gone, so the command's exit waits for that.
 */
#include "task.h"

/* A daemon has seen its slowest sensor catch up well within this time. */
#define PENDING_WAIT_MS	2500

/* Guards the list of the jobs that have both pending counts and a command. */
static DEFINE_SPINLOCK(pending_lock);
static LIST_HEAD(pending_jobs);
static DECLARE_WAIT_QUEUE_HEAD(pending_wait);

/* Notes the mask of the GPUs from which the job has yet to get the counts of an ended process. */
void gpu_task_set_pending(struct gpu_task_job *job, u64 gpus)
{
	bool was_pending = job->pending_gpus;

	lockdep_assert_held(&gpu_task_mutex);

	job->pending_gpus = job->command_pid ? gpus : 0;
	if (was_pending == !!job->pending_gpus)
		return;

	spin_lock(&pending_lock);
	if (was_pending)
		list_del(&job->pending);
	else
		list_add(&job->pending, &pending_jobs);
	spin_unlock(&pending_lock);
	if (was_pending)
		wake_up_all(&pending_wait);
}

static bool descends_from(const struct gpu_pmu_user *user, u32 pid)
{
	for (unsigned int i = 0; i < GPU_PMU_USER_ANCESTORS; i++)
		if (user->ancestors[i] == pid)
			return true;
	return user->pid == pid;
}

/*
 * Notes whether the amount that the job counts is pending for one of @job->users, if that amount is
 * in the mask @amounts. A job of all processes heeds only its command's, or anybody could delay it.
 */
void gpu_task_note_pending(struct gpu_task_job *job, const struct gpu_pmu_usage *usage, u32 amounts)
{
	u64 gpus = job->pending_gpus & ~BIT_ULL(usage->device);
	const struct gpu_pmu_user *user;
	unsigned int i;

	for_each_set_bit(i, job->users, usage->nr_users) {
		user = &usage->users[i];
		if (user->pending & amounts & BIT(job->attr.config) &&
		    (job->target || job->cgroup || descends_from(user, pid_nr(job->command_pid))))
			gpus |= BIT_ULL(usage->device);
	}
	gpu_task_set_pending(job, gpus);
}

static bool has_pending_counts(const struct pid *command_pid)
{
	struct gpu_task_job *job;
	bool found = false;

	spin_lock(&pending_lock);
	list_for_each_entry(job, &pending_jobs, pending)
		found |= job->command_pid == command_pid;
	spin_unlock(&pending_lock);
	return found;
}

/*
 * For the exit of a command, after a flush. Returns false if the wait has run out. The usage that
 * ends the wait may not have been credited to all jobs yet, so follow this with gpu_task_review().
 */
bool gpu_task_await_pending(void)
{
	return wait_event_timeout(pending_wait, !has_pending_counts(task_tgid(current)),
				  msecs_to_jiffies(PENDING_WAIT_MS));
}
