/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_SOURCES_VENDOR_PMU_H
#define GPUPMU_SOURCES_VENDOR_PMU_H

#include <limits.h>

#include "hw/source.h"

/* Another driver's perf PMU. */
struct vendor_pmu {
	char name[GPU_PMU_ID_SIZE + 8];
	char path[PATH_MAX];
	uint32_t type;
};

/* @ns is how long the event has been counting. */
struct vendor_count {
	uint64_t value;
	uint64_t ns;
};

/* Returns false if the GPU's sysfs has no PMU of that name. */
bool vendor_pmu_find(struct vendor_pmu *pmu, const struct gpu_address *at, const char *fmt, ...)
	__attribute__((format(printf, 3, 4)));

/* Returns false, after reader_fail(), if the PMU has gone. */
bool vendor_pmu_present(const struct vendor_pmu *pmu, struct reader *reader);

/* Puts @value into a field of @config. Returns false if format/ has none that it fits. */
bool vendor_pmu_set(const struct vendor_pmu *pmu, const char *field, uint64_t value,
		    uint64_t *config);

/* Gives the config of a file in events/. Returns false if it is missing or not understood. */
bool vendor_pmu_event(const struct vendor_pmu *pmu, const char *name, uint64_t *config);

/* Returns the first CPU of its cpumask, or @otherwise if it has none. */
int vendor_pmu_cpu(const struct vendor_pmu *pmu, int otherwise);

/* Returns a counting event that perf never multiplexes, or -1 with errno set. */
int vendor_pmu_open(const struct vendor_pmu *pmu, uint64_t config, int cpu);

/* Says why vendor_pmu_open() failed, from errno, and returns false. */
bool vendor_pmu_refused(const struct vendor_pmu *pmu, struct reader *reader);

/* Returns false if the event has no hardware counter. */
bool vendor_pmu_read(int fd, struct vendor_count *count);

/* Closes *@fd if it is open, and sets it to -1. */
void vendor_pmu_close(int *fd);

#endif
