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

/* For the exit of a command, after a flush. Returns false if the wait has run out. */
bool gpu_task_await_pending(void)
{
	return wait_event_timeout(pending_wait, !has_pending_counts(task_tgid(current)),
				  msecs_to_jiffies(PENDING_WAIT_MS));
}
