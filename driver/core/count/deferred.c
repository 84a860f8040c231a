// SPDX-License-Identifier: GPL-2.0-only
/*
 * Jobs that cannot be done under perf's locks: waking a provider, turning a unit on, and
 * writing to the kernel log. Even queue_work() can deadlock there, so an irq_work comes first.
 */
#include <linux/irq_work.h>

#include "count.h"

static const char * const cause_text[] = {
	[GPU_PMU_CAUSE_REMOVED]		= "unavailable: removed while events are open",
	[GPU_PMU_CAUSE_RESET]		= "unavailable: being reset",
	[GPU_PMU_CAUSE_STALLED]		= "unavailable: its updates have stopped",
	[GPU_PMU_CAUSE_FAILED]		= "unavailable: its source cannot be read",
	[GPU_PMU_CAUSE_SLEEP]		= "unavailable: the system is going to sleep",
	[GPU_PMU_CAUSE_BROKEN]		= "unavailable: a counter is unreadable or was reset",
	[GPU_PMU_CAUSE_START_FAILED]	= "a counter failed to start; retrying",
	[GPU_PMU_CAUSE_ENABLE_FAILED]	= "a unit could not be turned on, or given its set",
};

/*
 * Writes the queued causes, and then "available again" if that is true now. So the last line
 * is right however the GPU flapped meanwhile. Returns false if the rate limit held it back.
 */
static bool write_log(struct gpu_pmu_gpu *gpu)
{
	unsigned long flags, causes;
	unsigned int i;
	bool allowed, back;

	mutex_lock(&gpu_pmu_mutex);
	allowed = __ratelimit(&gpu->log_limit);
	mutex_unlock(&gpu_pmu_mutex);
	if (!allowed)
		return false;

	flags = gpu_pmu_lock();
	causes = gpu->unwritten;
	gpu->unwritten = 0;
	back = gpu->logged && !gpu->gap.nr_reasons;
	if (back)
		gpu->logged = 0;
	gpu_pmu_unlock(flags);

	for_each_set_bit(i, &causes, ARRAY_SIZE(cause_text))
		pr_warn("dev%u: %s\n", gpu->index, cause_text[i]);
	if (back)
		pr_warn("dev%u: available again\n", gpu->index);
	return true;
}

static void write_logs(struct work_struct *work)
{
	struct gpu_pmu_gpu *gpu;

	for_each_gpu(gpu, GPU_PMU_ALL_GPUS) {
		if (test_and_clear_bit(GPU_PMU_JOB_LOG, &gpu->jobs) && !write_log(gpu)) {
			set_bit(GPU_PMU_JOB_LOG, &gpu->jobs);
			queue_delayed_work(system_highpri_wq, to_delayed_work(work), HZ);
		}
	}
}

/* Apart from the other jobs, which a slow console must not hold up. */
static DECLARE_DELAYED_WORK(log_work, write_logs);

static void notify(struct gpu_pmu_gpu *gpu)
{
	mutex_lock(&gpu_pmu_mutex);
	if (gpu_pmu_pushes(gpu))
		gpu->dev->notify(gpu->dev->priv);
	mutex_unlock(&gpu_pmu_mutex);
}

static void run_jobs(struct work_struct *work)
{
	struct gpu_pmu_gpu *gpu;

	for_each_gpu(gpu, GPU_PMU_ALL_GPUS) {
		if (test_and_clear_bit(GPU_PMU_JOB_NOTIFY, &gpu->jobs))
			notify(gpu);
		if (test_and_clear_bit(GPU_PMU_JOB_ENABLE, &gpu->jobs))
			queue_work(system_highpri_wq, &gpu->enable_work);
		if (test_bit(GPU_PMU_JOB_LOG, &gpu->jobs))
			mod_delayed_work(system_highpri_wq, &log_work, 0);
	}
}

static DECLARE_WORK(jobs_work, run_jobs);

static void kick(struct irq_work *work)
{
	queue_work(system_highpri_wq, &jobs_work);
}

static struct irq_work kick_work = IRQ_WORK_INIT_HARD(kick);

void gpu_pmu_defer(struct gpu_pmu_gpu *gpu, enum gpu_pmu_job job)
{
	if (!test_and_set_bit(job, &gpu->jobs))
		irq_work_queue(&kick_work);
}

/* Queues the line for @cause. A gap's cause is logged once, and only while events are open. */
void gpu_pmu_log(struct gpu_pmu_gpu *gpu, enum gpu_pmu_cause cause)
{
	lockdep_assert_held(&gpu_pmu_count_lock);

	if (cause <= GPU_PMU_CAUSE_BROKEN &&
	    (!gpu->nr_claims || __test_and_set_bit(cause, &gpu->logged)))
		return;

	__set_bit(cause, &gpu->unwritten);
	gpu_pmu_defer(gpu, GPU_PMU_JOB_LOG);
}

/* For a GPU that has just been looked at: logs a change that the log does not show yet. */
void gpu_pmu_log_review(struct gpu_pmu_gpu *gpu)
{
	unsigned int cause;

	for_each_set_bit(cause, &gpu->causes, ARRAY_SIZE(cause_text))
		gpu_pmu_log(gpu, cause);
	if (gpu->logged && !gpu->gap.nr_reasons)
		gpu_pmu_defer(gpu, GPU_PMU_JOB_LOG);
}

/* For a device with no open events, which must not inherit the lines or the limit of the last. */
void gpu_pmu_log_reset(struct gpu_pmu_gpu *gpu)
{
	lockdep_assert_held(&gpu_pmu_mutex);

	gpu->unwritten = 0;
	ratelimit_default_init(&gpu->log_limit);
	/* A line that is held back is written later, so there is no loss to report. */
	ratelimit_set_flags(&gpu->log_limit, RATELIMIT_MSG_ON_RELEASE);
}

void gpu_pmu_deferred_exit(void)
{
	irq_work_sync(&kick_work);
	/* The irq_work may have been running on two CPUs, and the sync waits for only one. */
	synchronize_rcu();
	cancel_work_sync(&jobs_work);
	cancel_delayed_work_sync(&log_work);
}
