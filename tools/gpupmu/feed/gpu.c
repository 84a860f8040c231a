// SPDX-License-Identifier: MIT
/*
 * One GPU as its sources see it: putting their counters together.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "gpu.h"

bool reader_fail(struct reader *reader, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(reader->error, sizeof(reader->error), fmt, args);
	va_end(args);
	make_printable(reader->error);
	return false;
}

void reader_absent(struct reader *reader, uint32_t event, const char *fmt, ...)
{
	char *reason = reader->gpu->absent[fed_event_index(event)];
	va_list args;

	if (*reason)
		return;

	va_start(args, fmt);
	vsnprintf(reason, REASON_SIZE, fmt, args);
	va_end(args);
	make_printable(reason);
}

bool reader_outranked(const struct reader *reader, uint32_t event)
{
	for (const struct reader *other = reader->gpu->readers; other < reader; other++)
		for (size_t i = 0; i < other->nr_counters; i++)
			if (other->counters[i].event == event)
				return true;
	return false;
}

bool reader_add(struct reader *reader, const struct counter *counter)
{
	size_t total = reader->nr_counters;
	struct counter *counters;

	if (reader_outranked(reader, counter->event))
		return true;

	for (const struct reader *earlier = reader->gpu->readers; earlier < reader; earlier++)
		total += earlier->nr_counters;
	if (total == GPU_PMU_FEED_MAX_COUNTERS)
		return reader_fail(reader, "it has over %d counters", GPU_PMU_FEED_MAX_COUNTERS);

	counters = grow(reader->counters, reader->nr_counters, sizeof(*counters));
	if (!counters)
		return reader_fail(reader, "out of memory");

	reader->counters = counters;
	counters += reader->nr_counters++;
	*counters = *counter;
	counters->sampled |= counter->scale.kind == READING_GAUGE;
	return true;
}

bool reader_read(struct reader *reader)
{
	bool ok;

	for (size_t i = 0; i < reader->nr_counters; i++)
		reader->counters[i].valid = false;

	ok = reader->source->read(reader);
	for (size_t i = 0; !ok && i < reader->nr_counters; i++)
		reader->counters[i].valid = false;
	return ok;
}

void reader_rest(struct reader *reader)
{
	if (reader->source->rest)
		reader->source->rest(reader);
}

static void reader_release(struct reader *reader)
{
	if (reader->source->release)
		reader->source->release(reader);
	free(reader->counters);
}

static void append(char *text, size_t size, const char *separator, const char *more)
{
	size_t len = strlen(text);

	snprintf(text + len, size - len, "%s%s", len ? separator : "", more);
}

bool gpu_probe(struct gpu *gpu)
{
	for (size_t i = 0; sources[i] && gpu->nr_readers < GPU_MAX_READERS; i++) {
		struct reader *reader = &gpu->readers[gpu->nr_readers];

		if (!sources[i]->claims(gpu))
			continue;

		*reader = (struct reader) { .source = sources[i], .gpu = gpu };
		if (sources[i]->probe(reader) && reader->nr_counters) {
			gpu->nr_readers++;
			continue;
		}
		if (*reader->error)
			append(gpu->error, sizeof(gpu->error), "; ", reader->error);
		reader_release(reader);
	}

	if (!gpu->nr_readers && !*gpu->error)
		snprintf(gpu->error, sizeof(gpu->error),
			 "no source can read a GPU of the driver \"%s\"", gpu->driver);
	if (!*gpu->name)
		snprintf(gpu->name, sizeof(gpu->name), "%s GPU [%04x:%04x]",
			 *gpu->driver ? gpu->driver : "A", gpu->vendor, gpu->device);
	make_printable(gpu->name);
	make_printable(gpu->uuid);
	return gpu->nr_readers;
}

void gpu_origins(struct gpu *gpu, char *text, size_t size)
{
	*text = '\0';
	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++)
		append(text, size, ", ", reader->origin);
	make_printable(text);
}

/* This is asked before each read, so the file stays open until it is removed or replaced. */
bool gpu_suspended(struct gpu *gpu)
{
	char status[16];
	struct statfs fs;
	struct stat st;

	if (gpu->power >= 0 && gpu->power_is_copy && (fstat(gpu->power, &st) || !st.st_nlink)) {
		close(gpu->power);
		gpu->power = -1;
	}
	if (gpu->power < 0 && gpu->dir >= 0) {
		gpu->power = openat(gpu->dir, "power/runtime_status", O_RDONLY | O_CLOEXEC);
		gpu->power_is_copy = fstatfs(gpu->power, &fs) || fs.f_type != SYSFS_MAGIC;
	}

	/* "suspended" or "suspending" */
	return gpu->power >= 0 &&
	       pread(gpu->power, status, sizeof(status), 0) >= (ssize_t)strlen("suspend") &&
	       !memcmp(status, "suspend", strlen("suspend"));
}

void gpu_free(struct gpu *gpu)
{
	for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++) {
		reader_rest(reader);
		reader_release(reader);
	}
	if (gpu->dir >= 0)
		close(gpu->dir);
	if (gpu->power >= 0)
		close(gpu->power);
	free(gpu);
}
