// SPDX-License-Identifier: GPL-2.0-only
/*
 * The harness fixes a case's timeout when it is compiled, and sets it with
 * alarm(). This one takes the place of libc's, to stretch it on a slow kernel.
 */
#include <sys/time.h>

#include "common.h"

/* Its 30 s are meant for hardware. */
#define EMULATION 3

unsigned int alarm(unsigned int seconds)
{
	time_t factor = EMULATION * slowness();
	struct itimerval timer = { .it_value.tv_sec = seconds * factor }, old = {};

	setitimer(ITIMER_REAL, &timer, &old);
	return old.it_value.tv_sec / factor;
}
