// SPDX-License-Identifier: MIT
/*
 * Using another driver's perf PMU, as its directory in sysfs describes it.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sysfs.h"
#include "hw/vendor_pmu.h"

#define TEXT_SIZE	256

static void read_text(const struct vendor_pmu *pmu, const char *dir, const char *name, char *text)
{
	char path[PATH_MAX];

	*text = '\0';
	if (snprintf(path, sizeof(path), "%s/%s%s", pmu->path, dir, name) < (int)sizeof(path))
		sysfs_text(AT_FDCWD, path, text, TEXT_SIZE);
}

static bool read_type(const struct vendor_pmu *pmu, uint64_t *type)
{
	char text[TEXT_SIZE];

	read_text(pmu, "", "type", text);
	return parse_number(text, UINT32_MAX, type);
}

bool vendor_pmu_find(struct vendor_pmu *pmu, const struct gpu_address *at, const char *fmt, ...)
{
	uint64_t type;
	va_list args;

	va_start(args, fmt);
	vsnprintf(pmu->name, sizeof(pmu->name), fmt, args);
	va_end(args);

	/* Drivers replace the colons of a PCI address, which perf reserves. */
	for (char *colon = pmu->name; (colon = strchr(colon, ':'));)
		*colon = '_';

	snprintf(pmu->path, sizeof(pmu->path), "%s/bus/event_source/devices/%s", at->sysfs,
		 pmu->name);
	if (!read_type(pmu, &type))
		return false;

	pmu->type = type;
	return true;
}

bool vendor_pmu_present(const struct vendor_pmu *pmu, struct reader *reader)
{
	uint64_t type;

	/* The kernel gives a freed type to the next PMU, whatever that counts. */
	return (read_type(pmu, &type) && type == pmu->type) ||
	       reader_fail(reader, "the PMU %s has gone", pmu->name);
}

bool vendor_pmu_set(const struct vendor_pmu *pmu, const char *field, uint64_t value,
		    uint64_t *config)
{
	struct format_field bits;
	char text[TEXT_SIZE];

	read_text(pmu, "format/", field, text);
	if (!parse_format_field(text, &bits) || bits.word ||
	    value > bits.mask >> __builtin_ctzll(bits.mask))
		return false;

	*config |= value << __builtin_ctzll(bits.mask);
	return true;
}

bool vendor_pmu_event(const struct vendor_pmu *pmu, const char *name, uint64_t *config)
{
	char text[TEXT_SIZE], *rest = text, *term;

	*config = 0;
	read_text(pmu, "events/", name, text);
	while ((term = strsep(&rest, ","))) {
		const char *field = strsep(&term, "=");
		uint64_t value;

		if (!term || !parse_number(term, UINT64_MAX, &value))
			return false;
		if (!strcmp(field, "config"))
			*config |= value;
		else if (!vendor_pmu_set(pmu, field, value, config))
			return false;
	}
	return true;
}

int vendor_pmu_cpu(const struct vendor_pmu *pmu, int otherwise)
{
	char text[TEXT_SIZE];
	uint64_t cpu;

	read_text(pmu, "", "cpumask", text);
	text[strcspn(text, ",-")] = '\0';
	return parse_number(text, INT_MAX, &cpu) ? (int)cpu : otherwise;
}

int vendor_pmu_open(const struct vendor_pmu *pmu, uint64_t config, int cpu)
{
	struct perf_event_attr attr = {
		.type = pmu->type,
		.size = sizeof(attr),
		.config = config,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.pinned = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool vendor_pmu_refused(const struct vendor_pmu *pmu, struct reader *reader)
{
	if (errno == EACCES || errno == EPERM)
		return reader_fail(reader, "reading the PMU %s needs root or CAP_PERFMON",
				   pmu->name);
	return reader_fail(reader, "cannot open an event of the PMU %s: %m", pmu->name);
}

bool vendor_pmu_read(int fd, struct vendor_count *count)
{
	/* A pinned event that found no counter reads as the end of a file. */
	return read(fd, count, sizeof(*count)) == sizeof(*count);
}

void vendor_pmu_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
