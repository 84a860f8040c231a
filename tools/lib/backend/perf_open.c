// SPDX-License-Identifier: MIT
/*
 * perf_event_open(), and what each of its refusals means.
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perf.h"

static int open_event(const struct gpupmu *ctx, const struct gpupmu_selector *selector,
		      struct perf_event_attr *attr, int leader)
{
	int fd;

	attr->size = sizeof(*attr);
	attr->type = ctx->type;
	attr->config = selector->config;
	attr->config1 = selector->gpus;
	attr->config2 = selector->instances;
	attr->disabled = leader < 0;

	/* Any CPU will do: the module puts the event on its own. */
	fd = syscall(SYS_perf_event_open, attr, -1, 0, leader, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int lib_try_alone(const struct gpupmu *ctx, const struct gpupmu_selector *selector)
{
	struct perf_event_attr attr = {};
	int fd = open_event(ctx, selector, &attr, -1);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static int explain_invalid(struct gpupmu *ctx, uint64_t config, const char *name)
{
	const struct known_event *known = known_event_by_config((uint32_t)config);
	unsigned int set = FIELD_GET(GPU_PMU_CONFIG_SET, config);

	if (set)
		return refuse(ctx, EINVAL, "%s cannot have set %u, %s; see \"gpupmu sets list\"",
			      name, set, "which is not loaded or is for another unit or chip");
	if (known && known->how == HOW_WITH_SET)
		return refuse(ctx, EINVAL, "%s needs a metric set: add set=ID; %s", name,
			      "see \"gpupmu sets list\"");
	if (config & GPU_PMU_CONFIG_RAW)
		return refuse(ctx, EINVAL, "%s is not an id of this chip, or spans two chips: %s",
			      name, "check it, and select GPUs of one chip");
	return refuse(ctx, EINVAL, "the kernel refuses %s; its log says why", name);
}

static int explain_busy(struct gpupmu *ctx, const struct gpupmu_selector *selector)
{
	unsigned int tiles = FIELD_GET(GPU_PMU_CONFIG_TILE_MASK, selector->config);
	char unit[64] = "an OA unit";

	if (__builtin_popcountll(selector->gpus) == 1 && __builtin_popcount(tiles) == 1)
		snprintf(unit, sizeof(unit), "the OA unit of dev%d tile%d",
			 __builtin_ctzll(selector->gpus), __builtin_ctz(tiles));
	return refuse(ctx, EBUSY, "%s is busy with another stream or set: %s", unit,
		      "stop the program that has it, or count with the same set");
}

int lib_open(struct gpupmu *ctx, const struct gpupmu_selector *selector,
	     struct perf_event_attr *attr, int leader)
{
	int fd = open_event(ctx, selector, attr, leader);
	char buffer[2 * NAME_SIZE];
	const char *name;

	if (fd >= 0)
		return fd;

	name = lib_event_name(ctx, selector->config, buffer);
	/* The kernel has one errno for a bad event and for a group that can never fit. */
	if (fd == -E2BIG || (fd == -EINVAL && leader >= 0 && !lib_try_alone(ctx, selector)))
		return refuse(ctx, ENOSPC, "with %s, the group needs more counters than %s", name,
			      "there are: split it");

	switch (-fd) {
	case EINVAL:
		return explain_invalid(ctx, selector->config, name);
	case EBUSY:
		return explain_busy(ctx, selector);
	case ENOSPC:
		return refuse(ctx, ENOSPC, "%s needs more counters than a unit has: %s", name,
			      "select fewer links or cores at a time");
	case ENODEV:
		return refuse(ctx, ENODEV, "no selected GPU has %s now; see \"gpupmu list\"", name);
	case EIO:
		return refuse(ctx, EIO, "a unit could not be set up for %s; see the kernel's log",
			      name);
	default:
		return pmu_explain(&ctx->error, -fd, attr->sample_period ? "record" : "count");
	}
}

bool perf_may_count(struct gpupmu *ctx)
{
	/* A software event meets the same rules as a GPU's, and wakes no GPU. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);

	/* A seccomp filter may refuse with any errno. These four are not about permission. */
	if (fd >= 0)
		close(fd);
	else if (errno != ENODEV && errno != EMFILE && errno != ENFILE && errno != ENOMEM)
		return !pmu_explain(&ctx->error, EACCES, "count");
	return true;
}
