// SPDX-License-Identifier: MIT
/*
 * GPUs that have not answered: waiting for them, and asking the direct backend why.
 */
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "health.h"

/* NVML takes about 2 s for each cold GPU. */
#define WAIT_NS		(30 * NS_PER_SECOND)
#define QUIET_SECONDS	2

static void say_waiting(int number __attribute__((unused)))
{
	static const char text[] =
		"gpupmu: waiting up to 30 s for a driver to answer; NVML can take 20 s to start\n";

	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
}

int scan_patiently(struct gpupmu *ctx)
{
	uint64_t deadline = monotonic_ns() + WAIT_NS;
	int nr;

	/* Much of the wait is inside the first scan. */
	signal(SIGALRM, say_waiting);
	alarm(QUIET_SECONDS);
	nr = gpupmu_scan(ctx);
	gpupmu_poller_await(ctx, (deadline - MIN(deadline, monotonic_ns())) / NS_PER_MS);
	alarm(0);
	return nr > 0 && gpupmu_changed_gpus(ctx) ? gpupmu_scan(ctx) : nr;
}

bool find_status(struct gpupmu *ctx, unsigned int index, struct gpu_status *status)
{
	for (size_t i = 0; gpupmu_poller_status(ctx, i, status); i++)
		if (status->index == (int)index)
			return true;
	return false;
}
