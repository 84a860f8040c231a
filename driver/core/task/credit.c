// SPDX-License-Identifier: GPL-2.0-only
/*
 * Crediting a job: what each event gains from a usage, and from the lack of one.
 *
 * Each moment of each of a job's GPUs is accounted for once, as counted or as missed. That time is
 * added to the event's enabled and running times. Missed time is not running time while the count
 * is still zero, so that perf does not print a plain 0. It is made up as soon as there is a count,
 * which perf would otherwise scale.
 */
#include <linux/math64.h>

#include "task.h"

#include <gpu_pmu_share.h>

/* How often the GPUs that send no usage are looked at. */
#define REVIEW_JIFFIES	(HZ / 4)

/* A usage is overdue this long after two of the device's intervals. */
#define GRACE_NS	NSEC_PER_SEC

static void add(struct gpu_task_event *ev, u64 count, u64 ns, u64 missed_ns)
{
	struct gpu_task_job *job = ev->job;
	u64 running = ns;

	if (job->attr.config == GPU_PMU_TASK_UNAVAILABLE)
		count = missed_ns;
	job->has_counted |= !!count;

	/* The members of a group are scaled by their leader's times. */
	if (job->has_counted || READ_ONCE(ev->perf->nr_siblings)) {
		running += job->withheld_ns;
		job->withheld_ns = 0;
	} else {
		running -= missed_ns;
		job->withheld_ns += missed_ns;
	}
	perf_event_add_times(ev->perf, ns, running);
	perf_event_add_count(ev->perf, count);
}

/* Returns how much of the time up to @until_ns was not accounted for yet, which it now is. */
static u64 account(struct gpu_task_job *job, unsigned int index, u64 until_ns)
{
	u64 from = job->gpus & BIT_ULL(index) ? job->accounted_ns[index] :
						max(until_ns, job->began_ns);

	job->gpus |= BIT_ULL(index);
	job->accounted_ns[index] = max(from, until_ns);
	return job->accounted_ns[index] - from;
}

/* How far the memory that the job has held on all GPUs at once is above its events' total. */
static u64 rise_of_peak(struct gpu_task_job *job, unsigned int index, u64 memory)
{
	struct gpu_task_event *ev;
	u64 peak = 0;

	list_for_each_entry(ev, &job->events, entry)
		peak += local64_read(&ev->perf->count);
	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++)
		memory += i == index ? 0 : job->memory[i];
	return max(memory, peak) - peak;
}

static u64 memory_integral(u64 memory, u64 ns)
{
	u32 rest_ns;
	u64 ms = div_u64_rem(ns, NSEC_PER_MSEC, &rest_ns);

	return memory * ms + mul_u64_u32_div(memory, rest_ns, NSEC_PER_MSEC);
}

/* The mask of the amounts kept from the job's opener. Whoever may count on a CPU sees them all. */
static u32 forbidden(const struct gpu_task_job *job, const struct gpu_pmu_usage *usage)
{
	return job->privileged || !job->target ? 0 : usage->privileged;
}

static u64 gain(struct gpu_task_event *ev, const struct gpu_pmu_usage *usage,
		const struct gpu_pmu_share *share)
{
	u64 event = ev->job->attr.config;

	switch (event) {
	case GPU_PMU_TASK_MEMORY_INTEGRAL:
		return memory_integral(share->memory, usage->until_ns - usage->since_ns);
	case GPU_PMU_TASK_MEMORY_USED:
		return rise_of_peak(ev->job, usage->device, share->memory);
	case GPU_PMU_TASK_SHARED:
		return share->shared_ns;
	case GPU_PMU_TASK_UNAVAILABLE:
		return 0;
	case GPU_PMU_TASK_USAGE:
		return 1;
	default:
		if (usage->offered & ~forbidden(ev->job, usage) & BIT(event))
			return share->amounts[event];
		return 0;
	}
}

/* For a job that has used the GPU: whether the usage lacks something of what the job counts. */
static bool lacks(const struct gpu_task_job *job, const struct gpu_pmu_usage *usage, u32 user_flags)
{
	u32 lacking = usage->missed | forbidden(job, usage);

	switch (job->attr.config) {
	case GPU_PMU_TASK_MEMORY_INTEGRAL:
	case GPU_PMU_TASK_MEMORY_USED:
		return user_flags & GPU_PMU_USER_NO_MEMORY;
	case GPU_PMU_TASK_SHARED:
	case GPU_PMU_TASK_USAGE:
		return false;
	case GPU_PMU_TASK_UNAVAILABLE:
		return lacking & usage->offered;
	default:
		return (lacking | ~usage->offered) & BIT(job->attr.config);
	}
}

/* @job->users says which of the users are the job's. If @unsure, some of the others may be too. */
void gpu_task_credit(struct gpu_task_job *job, const struct gpu_pmu_usage *usage, bool unsure)
{
	u64 count, gap_ns = account(job, usage->device, usage->since_ns);
	u64 ns = account(job, usage->device, usage->until_ns);
	struct gpu_task_event *ev = gpu_task_enabled_event(job);
	struct gpu_pmu_share share = {};
	u32 user_flags = 0;
	unsigned int i;

	lockdep_assert_held(&gpu_task_mutex);

	for_each_set_bit(i, job->users, usage->nr_users) {
		gpu_pmu_share_add(&share, &usage->users[i]);
		user_flags |= usage->users[i].flags;
	}
	gpu_pmu_share_end(&share, usage);
	job->memory[usage->device] = share.memory_kept;
	/* A job with a set-uid program is @unsure, and so cannot hold up that program's exit. */
	gpu_task_note_pending(job, usage, ev && !unsure ? ~forbidden(job, usage) : 0);
	if (!ev || usage->until_ns <= job->opened_ns)
		return;

	unsure |= usage->flags & GPU_PMU_USAGE_BLIND;
	unsure |= share.nr_members && lacks(job, usage, user_flags);
	count = gain(ev, usage, &share);
	add(ev, count, gap_ns + ns, gap_ns + (unsure ? ns : 0));

	if (job->attr.config == GPU_PMU_TASK_USAGE)
		gpu_task_sample_usage(ev, usage);
	else if (count && is_sampling_event(ev->perf))
		gpu_task_sample_users(ev, usage, count);
}

/* What the GPUs are doing now (gpu_task_mutex). */
static struct {
	u64 now;
	u64 present;
	u64 working;				/* those from which usages can be expected */
	u64 patience_ns[GPU_PMU_MAX_DEVICES];	/* how long each of those may take */
} survey;

static void survey_gpus(void)
{
	struct gpu_pmu_gpu *gpu;

	guard(count_lock)();
	survey.now = ktime_get_ns();
	survey.present = 0;
	survey.working = 0;
	for_each_gpu(gpu, GPU_PMU_ALL_GPUS) {
		if (!gpu->present)
			continue;

		survey.present |= BIT_ULL(gpu->index);
		if (!gpu->followed)
			continue;

		gpu_pmu_push_check_stall(gpu, survey.now);
		if (!gpu->causes)
			survey.working |= BIT_ULL(gpu->index);
		survey.patience_ns[gpu->index] = 2ULL * gpu->dev->interval_ms * NSEC_PER_MSEC +
						 GRACE_NS;
	}
}

/* Counts as missed the time of the GPUs that are gone or silent, or cannot name their users. */
static void review_job(struct gpu_task_job *job)
{
	u64 missed_ns = 0, gpus = job->gpus | (survey.present & gpu_task_selector(&job->attr));
	struct gpu_task_event *ev = gpu_task_enabled_event(job);
	u64 pending_gpus = job->pending_gpus;
	struct gpu_pmu_gpu *gpu;
	unsigned int i;

	for_each_gpu(gpu, gpus) {
		i = gpu->index;
		if (!(job->gpus & survey.working & BIT_ULL(i)) ||
		    survey.now > job->accounted_ns[i] + survey.patience_ns[i]) {
			missed_ns += account(job, i, survey.now);
			pending_gpus &= ~BIT_ULL(i);
		}
	}
	if (ev && missed_ns)
		add(ev, 0, missed_ns, missed_ns);
	gpu_task_set_pending(job, pending_gpus);
}

static void review_jobs(struct work_struct *work);

/* Two items, since hurrying a delayed item can let another task's flush of it return early. */
static DECLARE_DELAYED_WORK(review_work, review_jobs);
static DECLARE_WORK(prompt_review_work, review_jobs);

/* This runs by itself while there are jobs. */
static void review_jobs(struct work_struct *work)
{
	struct gpu_task_job *job;

	guard(mutex)(&gpu_task_mutex);
	if (list_empty(&gpu_task_jobs))
		return;

	survey_gpus();
	list_for_each_entry(job, &gpu_task_jobs, entry) {
		if (job->began_ns)
			review_job(job);
		gpu_task_members_expire(job->quota, survey.now);
		cond_resched();
	}
	queue_delayed_work(system_highpri_wq, &review_work, REVIEW_JIFFIES);
}

/*
 * Call this after a flush, for those who read next. A worker does the review, because a user's
 * task could be kept off the CPU while it held the mutex, and every daemon would wait for it.
 */
void gpu_task_review(void)
{
	if (list_empty(&gpu_task_jobs))
		return;

	queue_work(system_highpri_wq, &prompt_review_work);
	flush_work(&prompt_review_work);
}

/* Starts to credit a job, whose open has had its answer from the daemons. */
void gpu_task_begin(struct gpu_task_job *job)
{
	lockdep_assert_held(&gpu_task_mutex);

	survey_gpus();
	job->began_ns = survey.now;
	for (unsigned int i = 0; i < GPU_PMU_MAX_DEVICES; i++)
		job->accounted_ns[i] = survey.now;
	review_job(job);
	queue_delayed_work(system_highpri_wq, &review_work, REVIEW_JIFFIES);
}

void gpu_task_review_exit(void)
{
	cancel_delayed_work_sync(&review_work);
}
