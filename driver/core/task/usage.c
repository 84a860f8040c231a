// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usages from a daemon: checking them, and finding each job's processes in them.
 */
#include <linux/threads.h>

#include "task.h"

#define USER_FLAGS	(GPU_PMU_USER_LEFT | GPU_PMU_USER_OWN_BUSY | GPU_PMU_USER_NO_MEMORY)

/* The cgroups of the usage at hand, or NULL for those that are not known (gpu_task_mutex). */
static struct cgroup *cgroups[GPU_PMU_USAGE_MAX_USERS];
static unsigned int nr_cgroups;

static int check_user(const char *bus_id, const struct gpu_pmu_usage *usage,
		      const struct gpu_pmu_user *user)
{
	if (user->flags & ~USER_FLAGS || (user->pending | user->settled) >> GPU_PMU_USAGE_AMOUNTS)
		return gpu_pmu_refuse(-EINVAL, "%s: a user has a reserved bit set", bus_id);
	if (!memchr(user->comm, 0, sizeof(user->comm)))
		return gpu_pmu_refuse(-EINVAL, "%s: a user's name has no end", bus_id);
	if (user->pid > PID_MAX_LIMIT)
		return gpu_pmu_refuse(-ERANGE, "%s: %u is no process id", bus_id, user->pid);
	if (user->memory > GPU_PMU_USER_MAX_MEMORY)
		return gpu_pmu_refuse(-ERANGE, "%s: a user has too much memory", bus_id);

	for (const struct gpu_pmu_user *other = usage->users; other < user; other++)
		if (other->pid == user->pid && other->start_time == user->start_time)
			return gpu_pmu_refuse(-EINVAL, "%s: process %u is listed twice", bus_id,
					      user->pid);
	return 0;
}

static int check_amount(const char *bus_id, const struct gpu_pmu_usage *usage, unsigned int amount)
{
	u64 left = usage->amounts[amount];

	if (left > GPU_PMU_MAX_INCREMENT)
		return gpu_pmu_refuse(-ERANGE, "%s: amount %llu is too large", bus_id, left);
	for (unsigned int i = 0; i < usage->nr_users; i++)
		if (check_sub_overflow(left, usage->users[i].amounts[amount], &left))
			return gpu_pmu_refuse(-ERANGE, "%s: the shares are more than the whole",
					      bus_id);
	return 0;
}

static int check_usage(const char *bus_id, const struct gpu_pmu_usage *usage)
{
	unsigned int i;
	int err = 0;

	if (usage->flags & ~GPU_PMU_USAGE_BLIND ||
	    (usage->offered | usage->missed | usage->privileged) >> GPU_PMU_USAGE_AMOUNTS)
		return gpu_pmu_refuse(-EINVAL, "%s: a usage has a reserved bit set", bus_id);
	if (usage->nr_users > GPU_PMU_USAGE_MAX_USERS)
		return gpu_pmu_refuse(-ERANGE, "%s: a usage has over %d users", bus_id,
				      GPU_PMU_USAGE_MAX_USERS);
	if (usage->since_ns > usage->until_ns || usage->until_ns > ktime_get_ns())
		return gpu_pmu_refuse(-ERANGE, "%s: a usage ends too early, or in the future",
				      bus_id);

	for (i = 0; !err && i < GPU_PMU_USAGE_AMOUNTS; i++)
		err = check_amount(bus_id, usage, i);
	for (i = 0; !err && i < usage->nr_users; i++)
		err = check_user(bus_id, usage, &usage->users[i]);
	return err;
}

/* Does nothing after the first call for a usage. */
static void find_cgroups(const struct gpu_pmu_usage *usage)
{
	struct task_struct *task;

	for (; nr_cgroups < usage->nr_users; nr_cgroups++) {
		task = gpu_task_get_user(&usage->users[nr_cgroups]);
		cgroups[nr_cgroups] = perf_get_cgroup(usage->users[nr_cgroups].cgroup, task);
		if (task)
			put_task_struct(task);
	}
}

/* Sets the bits of the job's users. Returns whether another user might be the job's too. */
static bool match_cgroup(struct gpu_task_job *job, const struct gpu_pmu_usage *usage)
{
	bool unsure = false;

	find_cgroups(usage);
	for (unsigned int i = 0; i < usage->nr_users; i++) {
		if (perf_cgroup_contains(job->cgroup, cgroups[i], usage->users[i].cgroup))
			__set_bit(i, job->users);
		else
			unsure |= !cgroups[i];
	}
	return unsure;
}

static bool has_unnamed_user(const struct gpu_pmu_usage *usage)
{
	for (unsigned int i = 0; i < usage->nr_users; i++)
		if (!usage->users[i].pid)
			return true;
	return false;
}

static void credit_job(struct gpu_task_job *job, const struct gpu_pmu_usage *usage, bool unnamed)
{
	bool unsure = false;

	if (job->target)
		unsure = unnamed || gpu_task_may_lack_members(job, usage);
	else if (job->cgroup)
		unsure = match_cgroup(job, usage);
	else
		bitmap_set(job->users, 0, usage->nr_users);
	gpu_task_credit(job, usage, unsure);
}

/*
 * Credits all jobs from one usage of @dev. The caller is the usage's writer, in the first pid
 * namespace, and has made its times the host's. Returns 0, or an errno with nothing changed.
 */
int gpu_task_push(struct gpu_pmu_device *dev, struct gpu_pmu_usage *usage)
{
	int err = check_usage(dev->bus_id, usage);
	struct gpu_task_job *job;
	bool unnamed;

	if (err)
		return err;

	usage->device = gpu_pmu_device_index(dev);
	unnamed = has_unnamed_user(usage);

	guard(mutex)(&gpu_task_mutex);
	gpu_task_members_match(usage);
	list_for_each_entry(job, &gpu_task_jobs, entry) {
		if (job->began_ns && gpu_task_selector(&job->attr) & BIT_ULL(usage->device))
			credit_job(job, usage, unnamed);
		bitmap_zero(job->users, GPU_PMU_USAGE_MAX_USERS);
		cond_resched();
	}
	while (nr_cgroups)
		perf_put_cgroup(cgroups[--nr_cgroups]);
	return 0;
}
