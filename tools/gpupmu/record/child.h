/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_RECORD_CHILD_H
#define GPUPMU_RECORD_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/**
 * struct child - the command that is being recorded, if any, and the signals
 * @signals: readable when a signal is waiting
 * @mask: the signals that were blocked to begin with
 * @pid: of the command; zero if it is not running
 * @status: what to exit with, once it has ended
 */
struct child {
	int signals;
	sigset_t mask;
	pid_t pid;
	int status;
};

/* Holds back the signals that would end gpupmu before it has tidied up. */
bool child_prepare(struct child *child);

/* On failure it says why and sets the status, as a shell would. */
bool child_start(struct child *child, char **command, bool keep_off_stdout);

/* Takes the waiting signals. Returns whether it is time to stop recording. */
bool child_done(struct child *child);

/* Lets signals in again, waits for the command, and returns its status. */
int child_finish(struct child *child);

#endif
