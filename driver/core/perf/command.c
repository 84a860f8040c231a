// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holding the exit of perf's command until pushed counts are fresh.
 *
 * "perf stat -- cmd" stops its events as soon as cmd has exited, and cannot ask for a last update.
 * So the exit waits for one. perf forks the command, opens its events, and only then lets the
 * command exec, which is how an open recognises it. "perf stat -p PID" has no command, and ends
 * with that process, which therefore stands for the command.
 *
 * The exit is seen from a tracepoint, where nothing may sleep. So each command has a file of
 * wait.c, which the tracepoint's probe puts.
 */
#include <linux/file.h>
#include <linux/hashtable.h>

#include "compat/task.h"
#include "perf.h"

/* Each exit on the machine runs the probe, so it is removed this soon after the last command. */
#define LINGER_JIFFIES	(HZ / 2)

/* A process whose exit is to wait. */
struct gpu_pmu_command {
	struct hlist_node entry; /* in the table of commands (commands_lock) */
	struct pid *pid;
	unsigned int refs;	/* events that were opened for it (commands_lock) */
	struct file *file;	/* has the GPUs to wait for; NULL after the exit (commands_lock) */
	bool watched;		/* it is among nr_watched (commands_lock) */
};

/* Guards the next two, and the fields that name it. It nests inside the count lock. */
static DEFINE_RAW_SPINLOCK(commands_lock);
static DEFINE_HASHTABLE(commands, 8);
static unsigned int nr_watched;

/* Only probe_job writes this. */
static bool probing;
static DECLARE_WAIT_QUEUE_HEAD(probe_wait);

static struct gpu_pmu_wait *wait_of(const struct gpu_pmu_command *command)
{
	return command->file->private_data;
}

static struct gpu_pmu_command *find_command(struct pid *pid)
{
	struct gpu_pmu_command *command;

	hash_for_each_possible(commands, command, entry, (unsigned long)pid)
		if (command->pid == pid)
			return command;
	return NULL;
}

static void probe_exit(EXIT_PROBE_PARAMETERS(task))
{
	struct gpu_pmu_command *command;
	struct file *file = NULL;
	unsigned long flags;

	if (!task_is_last_to_exit(task))
		return;

	raw_spin_lock_irqsave(&commands_lock, flags);
	command = find_command(task_tgid(task));
	if (command)
		swap(file, command->file);
	raw_spin_unlock_irqrestore(&commands_lock, flags);

	if (file)
		fput(file);
}

/* A work item, because patching the tracepoint takes locks that perf's callers must not. */
static void update_probe(struct work_struct *work)
{
	bool wanted, was_probing = probing;

	/* In one step, or a new open could rely on a probe that is about to go. */
	raw_spin_lock_irq(&commands_lock);
	wanted = nr_watched;
	WRITE_ONCE(probing, was_probing && wanted);
	raw_spin_unlock_irq(&commands_lock);

	if (wanted && !was_probing)
		WRITE_ONCE(probing, !task_probe_set("sched_process_exit", probe_exit, true));
	else if (!wanted && was_probing)
		task_probe_set("sched_process_exit", probe_exit, false);
	wake_up_all(&probe_wait);
}

static struct gpu_pmu_job probe_job = {
	.work = __DELAYED_WORK_INITIALIZER(probe_job.work, update_probe, 0),
};

static struct gpu_pmu_command *alloc_command(struct pid *pid)
{
	struct gpu_pmu_command *command = kzalloc(sizeof(*command), GFP_KERNEL_ACCOUNT);
	struct file *file;

	file = command ? gpu_pmu_wait_file(0, GPU_PMU_EXIT_WAIT_MS) : ERR_PTR(-ENOMEM);
	if (IS_ERR(file)) {
		kfree(command);
		return ERR_CAST(file);
	}

	command->pid = get_pid(pid);
	command->file = file;
	return command;
}

static void free_command(struct gpu_pmu_command *command)
{
	if (command->file) {
		wait_of(command)->flush.devices = 0;
		fput(command->file);
	}
	put_pid(command->pid);
	kfree(command);
}

/* Returns a reference to the command that @pid has, or else to @spare, which may be NULL. */
static struct gpu_pmu_command *find_or_add_command(struct pid *pid, struct gpu_pmu_command *spare)
{
	struct gpu_pmu_command *command;

	raw_spin_lock_irq(&commands_lock);
	command = find_command(pid) ?: spare;
	if (command && !command->refs++)
		hash_add(commands, &command->entry, (unsigned long)pid);
	raw_spin_unlock_irq(&commands_lock);
	return command;
}

static struct gpu_pmu_command *get_command(struct pid *pid)
{
	struct gpu_pmu_command *spare, *command = find_or_add_command(pid, NULL);

	if (command)
		return command;

	spare = alloc_command(pid);
	if (IS_ERR(spare))
		return spare;

	command = find_or_add_command(pid, spare);
	if (command != spare)
		free_command(spare);
	return command;
}

/*
 * For an open, which counts for the task @target or has NULL there. Returns the caller's command,
 * NULL if it has none, or an ERR_PTR().
 */
struct gpu_pmu_command *gpu_pmu_command_get(struct task_struct *target)
{
	struct gpu_pmu_command *command;
	struct pid *pid;

	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return NULL;

	pid = get_child_before_exec();
	if (!pid && target && !same_thread_group(target, current))
		pid = get_task_pid(target, PIDTYPE_TGID);
	if (!pid)
		return NULL;

	command = get_command(pid);
	put_pid(pid);
	return command;
}

struct pid *gpu_pmu_command_pid(const struct gpu_pmu_command *command)
{
	return command ? command->pid : NULL;
}

void gpu_pmu_command_put(struct gpu_pmu_command *command)
{
	bool last;

	if (!command)
		return;

	raw_spin_lock_irq(&commands_lock);
	last = !--command->refs;
	if (last) {
		hash_del(&command->entry);
		nr_watched -= command->watched;
	}
	raw_spin_unlock_irq(&commands_lock);
	if (!last)
		return;

	if (command->watched)
		queue_delayed_work(system_highpri_wq, &probe_job.work, LINGER_JIFFIES);
	free_command(command);
}

/* Has the command's exit wait for @gpus. Call this once the event is known to be permitted. */
void gpu_pmu_command_watch(struct gpu_pmu_command *command, u64 gpus, bool for_job)
{
	unsigned long flags;

	if (!command)
		return;

	raw_spin_lock_irqsave(&commands_lock, flags);
	if (command->file) {
		wait_of(command)->flush.devices |= gpus;
		wait_of(command)->counted |= for_job ? 0 : gpus;
	}
	if (!command->watched) {
		command->watched = true;
		nr_watched++;
		gpu_pmu_defer(&probe_job);
	}
	raw_spin_unlock_irqrestore(&commands_lock, flags);
}

/* Waits until even the shortest command would be seen. CPU hotplug can hold that up. */
void gpu_pmu_command_await_probe(struct gpu_pmu_command *command)
{
	if (command)
		wait_event_killable_timeout(probe_wait, READ_ONCE(probing), HZ);
}

void gpu_pmu_commands_exit(void)
{
	gpu_pmu_defer_sync();
	cancel_delayed_work_sync(&probe_job.work);
	update_probe(NULL);
	tracepoint_synchronize_unregister();
}
