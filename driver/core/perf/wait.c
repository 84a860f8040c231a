// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waiting for pushed counts on behalf of stock perf, which cannot ask for an update.
 *
 * Two such waits begin where nothing may wait: at a tracepoint, and under perf's ctx->mutex. But
 * the last fput() of a file has the task run the file's release before it returns to user space or
 * finishes exiting, and a release may sleep. So each of these waits is a file, which is in no file
 * table and also pins the module meanwhile.
 */
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include "perf.h"

/* A first value is asked for after a moment, and then three times in twice the time it takes. */
#define FIRST_VALUE_TRIES	4
#define FIRST_PAUSE_MS		2U
#define LONGEST_PAUSE_MS	600U

/* Has the levels that the caller has just opened get a value, for a run too short to bring one. */
static int await_first_values(u64 gpus, u32 timeout_ms)
{
	struct gpu_pmu_flush flush = { .devices = gpus, .timeout_ms = timeout_ms };
	u32 pause_ms, takes_ms = 0;

	for (unsigned int tries = 0;; tries++) {
		flush.devices = gpu_pmu_levels_pending(flush.devices, &takes_ms,
						       tries == FIRST_VALUE_TRIES);
		if (!flush.devices)
			return 0;

		pause_ms = clamp(tries ? takes_ms * 2 / 3 : 0, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
		schedule_timeout_killable(1 + msecs_to_jiffies(pause_ms));
		if (gpu_pmu_flush(&flush, GPU_PMU_ALL_GPUS, true))
			return -EINTR;
	}
}

/* The flush of an open. Returns 0, or -EINTR if the caller is killed. */
int gpu_pmu_await_baselines(struct gpu_pmu_flush *flush)
{
	return gpu_pmu_flush(flush, GPU_PMU_ALL_GPUS, true) ?:
	       await_first_values(flush->devices, flush->timeout_ms);
}

/*
 * A command that was killed may still have its fatal signal pending, which would end a killable
 * wait at once, before the last counts have come.
 */
static void flush_at_exit(struct gpu_pmu_wait *wait)
{
	gpu_task_pace();
	gpu_pmu_flush(&wait->flush, wait->counted, false);
}

static int wait_release(struct inode *inode, struct file *file)
{
	struct gpu_pmu_wait *wait = file->private_data;

	if (!(current->flags & PF_EXITING)) {
		gpu_pmu_await_baselines(&wait->flush);
	} else if (wait->flush.devices) {
		flush_at_exit(wait);
		/* If the daemon has stopped meanwhile, a second flush makes that a gap. */
		if (!gpu_task_await_pending())
			flush_at_exit(wait);
		gpu_task_review();
	}
	kfree(wait);
	return 0;
}

static const struct file_operations wait_fops = {
	.owner		= THIS_MODULE,
	.release	= wait_release,
};

/*
 * Returns a file whose fput() has the caller wait for @gpus, or an ERR_PTR(). Its private data is a
 * struct gpu_pmu_wait, which its holder may change.
 */
struct file *gpu_pmu_wait_file(u64 gpus, u32 timeout_ms)
{
	struct gpu_pmu_wait *wait = kzalloc(sizeof(*wait), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!wait)
		return ERR_PTR(-ENOMEM);

	wait->flush.devices = gpus;
	wait->flush.timeout_ms = timeout_ms;
	file = anon_inode_getfile("[gpu_pmu_wait]", &wait_fops, wait, O_RDONLY);
	if (IS_ERR(file))
		kfree(wait);
	return file;
}
