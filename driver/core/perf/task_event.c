// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening and closing the events of gpu_task.
 *
 * event_init runs before perf's permission check, and before perf gives the event its cgroup. So it
 * only checks the event and keeps a place for it. The rest is done on the opener's way back to user
 * space, by the release of a file as in wait.c: only then are the daemons woken.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>

#include "perf.h"

/* Any other part of a sample would describe whatever happens to run when the usage comes. */
#define SAMPLE_TYPES	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			 PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW)

/* A root event, with what the end of its open needs. */
struct task_open {
	struct gpu_task_event ev;
	refcount_t refs;		/* perf's event has one, and the open's file has one */
	struct task_struct *task;	/* a reference to the target or NULL, until the open ends */
	const struct pmu *pmu;
	u64 present;			/* the selected GPUs that event_init found */
};

static int check_attr(const struct gpu_pmu_query *q, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->config > GPU_PMU_TASK_USAGE || attr->config2 || perf_attr_later_configs(attr))
		return refuse(q, -EINVAL, "gpu_task has no such event");
	if (has_branch_stack(event) || attr->precise_ip)
		return refuse(q, -EOPNOTSUPP, "a GPU sample has no precise IP and no branches");
	/* An ordinary user's perf has to set exclude_kernel and exclude_hv. */
	if (attr->exclude_user || attr->exclude_idle || attr->exclude_host)
		return refuse(q, -EINVAL, "GPU events cannot be filtered by CPU mode");
	if (attr->inherit_stat || attr->remove_on_exec)
		return refuse(q, -EINVAL, "gpu_task counts whole processes, to their end");
	if (perf_event_is_in_hardware_group(event))
		return refuse(q, -EINVAL, "gpu_task can be grouped only with software events");
	if (perf_event_has_defunct_leader(event))
		return refuse(q, -ENODEV, "the group's CPU has been offline: open the group again");
	return 0;
}

static int check_sampling(const struct gpu_pmu_query *q, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->config == GPU_PMU_TASK_USAGE) {
		if (task_active_pid_ns(current) != &init_pid_ns)
			return refuse(q, -EACCES, "usages are only for the first pid namespace");
		if (event->hw.target || !attr->sample_period ||
		    !(attr->sample_type & PERF_SAMPLE_RAW))
			return refuse(q, -EINVAL, "usages are system-wide raw samples: use -a -R");
	} else if (!attr->sample_period) {
		return 0;
	} else if (attr->config >= GPU_PMU_USAGE_AMOUNTS) {
		return refuse(q, -EOPNOTSUPP, "this event of gpu_task can only be counted");
	} else if (!(attr->sample_type & PERF_SAMPLE_PERIOD)) {
		return refuse(q, -EINVAL, "each sample of gpu_task has its own period: drop -c");
	}

	if (event->cpu < 0)
		return refuse(q, -EINVAL, "gpu_task needs a ring for each CPU: drop --per-thread");
	if (attr->sample_type & ~SAMPLE_TYPES)
		return refuse(q, -EOPNOTSUPP, "a sample of gpu_task has no stack or registers");
	return 0;
}

static bool offers(struct gpu_pmu_device *dev, unsigned int event)
{
	return gpu_pmu_device_offers(dev, GPU_PMU_CONFIG(GPU_PMU_UNIT_DEVICE, event));
}

/* A driver may account busy time and memory by process, and have no figure for the whole GPU. */
static bool can_count(struct gpu_pmu_device *dev, u64 event)
{
	switch (event) {
	case GPU_PMU_TASK_ENERGY:
		return offers(dev, GPU_PMU_ENERGY) || offers(dev, GPU_PMU_PACKAGE_ENERGY);
	case GPU_PMU_TASK_LINK_BYTES_TX:
		return offers(dev, GPU_PMU_LINK_BYTES_TX);
	case GPU_PMU_TASK_LINK_BYTES_RX:
		return offers(dev, GPU_PMU_LINK_BYTES_RX);
	default:
		return true;
	}
}

/* Sets @q->gpus to the selected GPUs that are present. */
static int check_gpus(struct gpu_pmu_query *q, const struct perf_event_attr *attr)
{
	bool knows_users = false, counts = false;
	struct gpu_pmu_gpu *gpu;

	guard(mutex)(&gpu_pmu_mutex);
	for_each_gpu(gpu, gpu_task_selector(attr)) {
		if (!gpu->present && attr->config1)
			return refuse(q, -ENODEV, "there is no dev%u", gpu->index);
		if (!gpu->present)
			continue;

		q->gpus |= BIT_ULL(gpu->index);
		knows_users |= gpu->dev->knows_users;
		counts |= gpu->dev->knows_users && can_count(gpu->dev, attr->config);
	}
	if (!knows_users)
		return refuse(q, -ENODEV, "no selected GPU can name its users: see gpupmu probe");
	if (!counts)
		return refuse(q, -EOPNOTSUPP, "no GPU that can name its users has that event");
	return 0;
}

static void put_open(struct task_open *open)
{
	if (refcount_dec_and_test(&open->refs))
		kfree(open);
}

static void event_destroy(struct perf_event *event)
{
	struct task_open *open = container_of(event->pmu_private, struct task_open, ev);

	gpu_pmu_command_put(gpu_task_leave(&open->ev));
	perf_event_await_wakeup(event);
	if (open->ev.thread)
		gpu_task_probes_put();
	put_open(open);
}

/* Returns whether the event is permitted and the first of its job, which then has to be started. */
static bool settle(struct gpu_task_event *ev, bool *privileged)
{
	guard(mutex)(&gpu_task_mutex);
	if (!ev->job || !perf_event_was_permitted(ev->perf))
		return false;

	ev->permitted = true;
	if (!ev->thread)
		gpu_task_join_cgroup(ev);
	*privileged = ev->job->privileged;
	return !ev->job->began_ns;
}

/* Returns the mask of the GPUs that are now followed, or zero if the event has been closed. */
static u64 follow(struct task_open *open)
{
	struct gpu_task_job *job;

	guard(mutex)(&gpu_task_mutex);
	job = open->ev.job;
	if (!job)
		return 0;

	job->opened_ns = ktime_get_ns();
	job->gpus = open->present;
	gpu_pmu_follow(gpu_task_selector(&job->attr), 1);
	return gpu_task_selector(&job->attr);
}

/* The open has succeeded already. So if memory is short, the command's exit just does not wait. */
static struct gpu_pmu_command *watch_command(struct task_struct *target, u64 gpus)
{
	struct gpu_pmu_command *command = gpu_pmu_command_get(target);

	if (IS_ERR(command))
		return NULL;

	gpu_pmu_command_watch(command, gpus, true);
	gpu_pmu_command_await_probe(command);
	return command;
}

/* Ends the intervals that began before the job. Another thread may close the event meanwhile. */
static void start_job(struct task_open *open, bool privileged)
{
	struct gpu_pmu_flush flush = { .timeout_ms = GPU_PMU_OPEN_WAIT_MS };
	struct gpu_pmu_command *command;

	if (!privileged)
		gpu_task_pace();
	flush.devices = follow(open);
	gpu_pmu_flush(&flush, 0, true);
	command = watch_command(open->task, flush.devices);

	scoped_guard(mutex, &gpu_task_mutex) {
		if (open->ev.job) {
			open->ev.job->command_pid = gpu_pmu_command_pid(command);
			swap(open->ev.job->command, command);
			gpu_task_begin(open->ev.job);
		}
	}
	gpu_pmu_command_put(command);
}

static int end_open(struct inode *inode, struct file *file)
{
	struct task_open *open = file->private_data;
	bool privileged;

	if (open->task)
		perf_task_context_check(open->task, open->pmu);
	if (settle(&open->ev, &privileged))
		start_job(open, privileged);
	if (open->task)
		put_task_struct(open->task);
	put_open(open);
	return 0;
}

static const struct file_operations open_fops = {
	.owner		= THIS_MODULE,
	.release	= end_open,
};

/* Has end_open() called when perf_event_open() returns. */
static int end_open_later(struct task_open *open)
{
	struct file *file = anon_inode_getfile("[gpu_task_open]", &open_fops, open, O_RDONLY);

	if (IS_ERR(file))
		return PTR_ERR(file);

	refcount_inc(&open->refs);
	if (open->ev.thread)
		open->task = get_task_struct(open->ev.perf->hw.target);
	fput(file);
	return 0;
}

static int join_job(const struct gpu_pmu_query *q, struct gpu_task_event *ev)
{
	struct task_struct *task = ev->perf->hw.target;
	int err = task ? perf_task_context_prepare(task) ?: gpu_task_probes_get() : 0;

	if (err)
		return err;

	err = gpu_task_join(ev, q->privileged);
	if (err && task)
		gpu_task_probes_put();
	return err == -ENFILE ? refuse(q, err, "too many events of gpu_task are open") : err;
}

static int init_root(struct perf_event *event)
{
	struct gpu_pmu_query q = { .privileged = perfmon_capable() };
	struct task_open *open;
	int err;

	err = check_attr(&q, event) ?: check_sampling(&q, event) ?: check_gpus(&q, &event->attr);
	if (err)
		return err;

	open = kzalloc(sizeof(*open), GFP_KERNEL_ACCOUNT);
	if (!open)
		return -ENOMEM;

	refcount_set(&open->refs, 1);
	open->pmu = event->pmu;
	open->present = q.gpus;
	open->ev.perf = event;
	open->ev.thread = event->hw.target ? event->hw.target->pid : 0;
	perf_event_keep_own_rate(event);
	if (is_sampling_event(event))
		perf_event_refuse_idle_bpf(event);

	err = join_job(&q, &open->ev);
	if (err) {
		kfree(open);
		return err;
	}

	event->pmu_private = &open->ev;
	err = end_open_later(open);
	if (err)
		event_destroy(event);
	else
		event->destroy = event_destroy;
	return err;
}

int gpu_task_event_init(struct perf_event *event)
{
	struct gpu_task_event *root;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (!event->parent)
		return init_root(event);

	/* The job of a task's event never changes, and the forking task's copy keeps it alive. */
	root = event->parent->pmu_private;
	return gpu_task_inherit(root->job, event);
}
