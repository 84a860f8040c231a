/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>

/* Prints its figures, and returns whether they meet their targets. */
bool bench_daemon(void);

#endif
