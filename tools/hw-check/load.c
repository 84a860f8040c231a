// SPDX-License-Identifier: MIT
/*
 * Putting a load on the GPUs: a known load from a thread for each GPU, or the user's command.
 */
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

/* How long the command gets to end by itself once it is told to. */
#define END_TRIES	200
#define END_TRY_NS	(10 * NS_PER_MS)

static const char *command;
static atomic_int command_group;
/* A signal that comes while the command is starting waits until its group is known. */
static atomic_bool starting;
static atomic_int caught;

/* The command has a process group of its own, which Ctrl-C does not reach. */
static void end_with_command(int number)
{
	caught = number;
	if (starting)
		return;
	if (command_group)
		kill(-command_group, SIGTERM);
	signal(number, SIG_DFL);
	raise(number);
}

void load_use_command(const char *text)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };

	command = text;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], end_with_command) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static bool start_command(void)
{
	char *const argv[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	pid_t pid;
	int err;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", 0, 0);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETPGROUP);
	starting = true;
	err = posix_spawn(&pid, "/bin/sh", &actions, &attr, argv, environ);
	if (!err)
		command_group = pid;
	starting = false;
	if (caught)
		end_with_command(caught);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);

	if (err)
		say(&machine, FAIL, "cannot run HW_LOAD: %s", strerror(err));
	return !err;
}

/* The child is left to be reaped, so that its id cannot go to another group. */
static bool command_has_ended(siginfo_t *info)
{
	info->si_pid = 0;
	return waitid(P_PID, command_group, info, WEXITED | WNOHANG | WNOWAIT) || info->si_pid;
}

static void stop_command(void)
{
	pid_t pid = command_group;
	siginfo_t info = {};

	if (command_has_ended(&info))
		say(&machine, FAIL, "HW_LOAD ended too soon, with %s %d: it must run until stopped",
		    info.si_code == CLD_EXITED ? "status" : "signal", info.si_status);

	kill(-pid, SIGTERM);
	for (int i = 0; i < END_TRIES && !command_has_ended(&info); i++)
		sleep_for(END_TRY_NS);
	kill(-pid, SIGKILL);
	command_group = 0;
	waitpid(pid, NULL, 0);
}

static void prepare(struct target *target)
{
	if (target->nvml || target->poller->at.vendor == PCI_ID_NVIDIA)
		cuda_prepare(target);
	else
		say(&target->section, SKIP,
		    "a known load: there is none for this GPU; HW_LOAD=COMMAND runs your own");
}

void load_prepare(void)
{
	if (command)
		say(&machine, NOTE, "the load is HW_LOAD: %s", command);
	else
		for_all(prepare, "preparing the known load");
}

static void run_load(struct target *target)
{
	enum load_kind kind = target->load_kind;

	while (!target->stop_load) {
		uint64_t start = monotonic_ns(), ns = 0, bytes = 0;

		if (kind == LOAD_FULL || kind == LOAD_HALF ? !cuda_spin(target, &ns) :
		    !cuda_copy(target, kind == LOAD_COPY_IN, &bytes)) {
			target->stop_load = true;
			return;
		}
		if (kind == LOAD_HALF)
			sleep_until(start + 2 * ns);

		pthread_mutex_lock(&target->lock);
		target->progress.time_ns = monotonic_ns();
		target->progress.busy_ns += ns;
		target->progress.bytes += bytes;
		pthread_mutex_unlock(&target->lock);
	}
}

bool load_set(enum load_kind kind)
{
	bool copies = kind == LOAD_COPY_IN || kind == LOAD_COPY_OUT, any = false;

	if (command_group)
		stop_command();
	for (int i = 0; i < nr_targets; i++)
		targets[i].stop_load = true;
	for (int i = 0; i < nr_targets; i++)
		job_finish(&targets[i].load, &targets[i].section, "the known load");

	if (command)
		return kind == LOAD_FULL && start_command();

	for_each_target() {
		if (kind == LOAD_NONE || !(copies ? cuda_crosses_pcie(target) : !!target->cuda))
			continue;
		target->load_kind = kind;
		target->stop_load = false;
		target->progress.time_ns = monotonic_ns();
		job_start(&target->load, target, run_load);
		any = true;
	}
	return any;
}

bool load_is_on(const struct target *target)
{
	siginfo_t info;

	if (command_group)
		return !command_has_ended(&info);
	return target->load.started && !target->stop_load;
}

struct progress load_progress(struct target *target)
{
	struct progress progress;

	pthread_mutex_lock(&target->lock);
	progress = target->progress;
	pthread_mutex_unlock(&target->lock);
	return progress;
}
