// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commands that exit under a fed event, as perf's does. The actor is a process of its own, so
 * that its children inherit nobody else's events.
 */
#include <signal.h>

#include "stress.h"

/* Forks a command, opens @attr for it, and ends the two in either order. */
enum outcome run_command(struct perf_event_attr attr)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE, .size = sizeof(clock) };
	int fd, leader = try_open_at(&clock, -1, 0, -1);
	bool close_first = one_in(4);
	pid_t pid = fork();

	if (!pid) {
		close_range(3, ~0U, 0);
		pause();
	}
	if (pid < 0 || leader < 0)
		die("starting a command: %m");

	fd = try_open_at(&attr, -1, 0, one_in(2) ? leader : -1);
	kill(pid, SIGKILL);
	if (close_first && fd >= 0)
		close(fd);
	wait_for_child();
	if (!close_first && fd >= 0)
		close(fd);
	close(leader);
	return OUTCOME(fd, ENODEV, ENOENT, EINVAL, ENFILE);
}

static enum outcome exit_command(void)
{
	return run_command(gpu_attr(ENERGY, masks[FED_KILLED + below(2)], 0));
}

static const struct op ops[] = {
	{ "exit a command", 1, exit_command },
};

const struct actor command_actor = { .ops = ops, .nr_ops = COUNT_OF(ops), .pace = 300 };
