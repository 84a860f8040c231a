// SPDX-License-Identifier: MIT
/*
 * Running the command, and deciding when a recording ends.
 */
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"
#include "cli.h"

bool child_prepare(struct child *child)
{
	struct sigaction hangup;
	sigset_t set;

	*child = (struct child) {};
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* Under nohup, a hangup is not meant for us. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);

	child->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (child->signals < 0) {
		say("cannot wait for signals: %s", strerror(errno));
		return false;
	}

	/* These stay blocked: the failed write says more. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, &child->mask);
	return true;
}

bool child_start(struct child *child, char **command, bool keep_off_stdout)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	int err = 0;

	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &child->mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	if (keep_off_stdout)
		err = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	if (!err)
		err = posix_spawnp(&child->pid, command[0], &actions, &attr, command, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attr);

	if (err) {
		say("cannot run %s: %s", command[0], strerror(err));
		child->pid = 0;
		child->status = err == ENOENT ? 127 : 126;
	}
	return !err;
}

static bool reap(struct child *child, int flags)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, flags) <= 0)
		return false;

	child->pid = 0;
	child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return true;
}

bool child_done(struct child *child)
{
	struct signalfd_siginfo info;
	bool done = false;

	while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			done |= reap(child, WNOHANG);
			continue;
		}
		/* The terminal has sent its Ctrl-C to the command as well. */
		if (child->pid && (info.ssi_signo != SIGINT || info.ssi_code != SI_KERNEL))
			kill(child->pid, info.ssi_signo);
		done = true;
	}
	return done;
}

int child_finish(struct child *child)
{
	sigset_t mask = child->mask;

	child_done(child);
	close(child->signals);

	sigaddset(&mask, SIGPIPE);
	sigaddset(&mask, SIGXFSZ);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	reap(child, 0);
	return child->status;
}
