// SPDX-License-Identifier: GPL-2.0-only
/*
 * The harness fixes a case's timeout when it is compiled, and sets it with
 * alarm(). This one takes the place of libc's, to stretch it on a slow kernel.
 */
#include <sys/time.h>

#include "common.h"

unsigned int alarm(unsigned int seconds)
{
	struct itimerval timer = { .it_value.tv_sec = (time_t)seconds * slowness() }, old = {};

	setitimer(ITIMER_REAL, &timer, &old);
	return old.it_value.tv_sec / slowness();
}
