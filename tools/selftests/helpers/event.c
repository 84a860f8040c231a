// SPDX-License-Identifier: GPL-2.0-only
/*
 * Raw perf_event_open().
 */
#include <string.h>
#include <sys/syscall.h>

#include "common.h"

#define MAX_GROUP 128

struct perf_event_attr gpu_attr(uint64_t config, uint64_t devices, uint64_t instances)
{
	return (struct perf_event_attr) {
		.type = read_number(PMU_DIR "/type"),
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.config1 = devices,
		.config2 = instances,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
}

struct perf_event_attr clock_attr(void)
{
	struct perf_event_attr attr = gpu_attr(PERF_COUNT_SW_CPU_CLOCK, 0, 0);

	attr.type = PERF_TYPE_SOFTWARE;
	return attr;
}

int pmu_cpu(void)
{
	return (int)read_number(PMU_DIR "/cpumask");
}

/* Returns a file descriptor or a negative errno. */
int try_open_at(const struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, group, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int try_open(const struct perf_event_attr *attr, int group)
{
	return try_open_at(attr, -1, pmu_cpu(), group);
}

int open_attr(const struct perf_event_attr *attr, int group)
{
	int fd = try_open(attr, group);

	if (fd < 0)
		die("opening event %#llx: %s", attr->config, strerror(-fd));
	return fd;
}

int open_disabled(uint64_t config, uint64_t devices, uint64_t instances)
{
	struct perf_event_attr attr = gpu_attr(config, devices, instances);

	attr.disabled = 1;
	return open_attr(&attr, -1);
}

int open_sibling(int leader, uint64_t config, uint64_t devices, uint64_t instances)
{
	struct perf_event_attr attr = gpu_attr(config, devices, instances);

	return open_attr(&attr, leader);
}

int open_running(uint64_t config, uint64_t devices, uint64_t instances)
{
	return open_sibling(-1, config, devices, instances);
}

static int open_group(struct perf_event_attr attr)
{
	attr.disabled = 1;
	attr.read_format = PERF_FORMAT_GROUP;
	return open_attr(&attr, -1);
}

/* A leader starts disabled, and is read with read_group(). */
int open_leader(uint64_t config, uint64_t devices, uint64_t instances)
{
	return open_group(gpu_attr(config, devices, instances));
}

int open_clock_leader(void)
{
	return open_group(clock_attr());
}

/* Returns the errno with which an event is refused, or 0. */
int refusal(uint64_t config, uint64_t devices, uint64_t instances)
{
	struct perf_event_attr attr = gpu_attr(config, devices, instances);
	int fd = try_open(&attr, -1);

	return fd < 0 ? -fd : close(fd);
}

void control(int fd, unsigned long request)
{
	if (ioctl(fd, request, 0))
		die("ioctl %#lx on an event: %m", request);
}

struct reading reading(int fd)
{
	struct reading result;

	if (read(fd, &result, sizeof(result)) != sizeof(result))
		die("short read of an event");
	return result;
}

uint64_t count(int fd)
{
	return reading(fd).value;
}

/* Whether gpu/unavailable/ is counting now. */
bool rising(int fd)
{
	uint64_t before = count(fd);

	usleep(10000);
	return count(fd) > before;
}

void read_group(int leader, uint64_t *values, unsigned int nr)
{
	uint64_t buf[1 + MAX_GROUP];

	if (read(leader, buf, sizeof(buf)) != (ssize_t)((1 + nr) * sizeof(*buf)))
		die("short read of a group of %u", nr);
	memcpy(values, buf + 1, nr * sizeof(*buf));
}
