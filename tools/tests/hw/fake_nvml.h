/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For a test that loads the fake NVML into its own process.
 */
#ifndef TESTS_FAKE_NVML_H
#define TESTS_FAKE_NVML_H

#include <libgen.h>
#include <limits.h>

#include "clock.h"

/* The dynamic linker reads its path only when a program starts. */
__attribute__((constructor)) static void find_the_fake(int argc, char **argv)
{
	char program[PATH_MAX], dir[PATH_MAX + 8];

	if (!realpath("/proc/self/exe", program))
		exit(1);
	snprintf(dir, sizeof(dir), "%s/nvml", dirname(program));
	if (strcmp(getenv("LD_LIBRARY_PATH") ?: "", dir) != 0 && !setenv("LD_LIBRARY_PATH", dir, 1))
		execv("/proc/self/exe", argv);

	/* So that no reading falls on a step of the fake's sensors. */
	clock_ns += 37 * NS_PER_MS;
}

#endif
