// SPDX-License-Identifier: MIT
/* Counts dev0's XGMI beats while a command runs, with no library: count COMMAND... */
#include <err.h>
#include <linux/gpu_pmu.h>
#include <linux/perf_event.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv, char **envp)
{
	FILE *file = fopen("/sys/bus/event_source/devices/gpu/type", "re");
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = GPU_PMU_CONFIG(GPU_PMU_UNIT_XGMI, GPU_PMU_XGMI_BEATS_TX),
		.config1 = 1 << 0,	/* dev0; config2 is zero, for all of its links */
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
	struct { __u64 count, enabled, running; } result;
	char type[16];
	pid_t child;
	int fd;

	if (!file || !fgets(type, sizeof(type), file))
		err(1, "is gpu_pmu loaded?");
	fclose(file);
	attr.type = strtoul(type, NULL, 10);

	fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		err(1, "perf_event_open");

	if (argc < 2 || posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, envp))
		errx(2, "usage: count COMMAND...");
	waitpid(child, NULL, 0);

	if (read(fd, &result, sizeof(result)) != sizeof(result))
		err(1, "read");
	printf("%llu beats%s\n", result.count,
	       result.running < result.enabled ? ", in only a part of the time" : "");
	return 0;
}
