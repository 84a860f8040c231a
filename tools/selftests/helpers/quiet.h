/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Seeing work that should not happen.
 */
#ifndef SELFTESTS_QUIET_H
#define SELFTESTS_QUIET_H

#include "common.h"

/* The module's timers that are armed now. */
int nr_module_timers(void);
/* The queued high-resolution timers whose function has that in its name. */
int nr_timers(const char *function);

/* The cross-CPU function calls that so many reads of an event cause, from another CPU. */
uint64_t ipis_for_reads(int fd, int nr_reads);

#endif
