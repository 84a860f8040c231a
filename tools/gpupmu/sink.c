// SPDX-License-Identifier: MIT
/*
 * Output that a full disk cannot leave with half a record.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sink.h"

#define FLUSH_AT	16384

bool sink_reserve(struct sink *sink, const char *path, struct error *error)
{
	*sink = (struct sink) { .name = path };
	if (!strcmp(path, "-")) {
		sink->name = "standard output";
		sink->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	} else {
		sink->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
		sink->is_named = true;
	}
	return sink->fd >= 0 || fail(error, "cannot write %s: %s", sink->name, strerror(errno));
}

void sink_empty(struct sink *sink)
{
	/* A pipe or a device has nothing to cut, and gives EINVAL. */
	if (sink->is_named && ftruncate(sink->fd, 0) && errno != EINVAL) {
		sink->err = errno;
		sink->spoiled = true;
	}
}

bool sink_open(struct sink *sink, const char *path, struct error *error)
{
	if (!sink_reserve(sink, path, error))
		return false;
	sink_empty(sink);
	return true;
}

void sink_end_with(struct sink *sink, const char *ending)
{
	struct stat st;

	sink->ending = ending;
	if (!fstat(sink->fd, &st) && S_ISREG(st.st_mode) && !(fcntl(sink->fd, F_GETFL) & O_APPEND))
		sink->kept_ending = ending;
}

void sink_no_memory(struct sink *sink)
{
	sink->err = ENOMEM;
	sink->spoiled = true;
}

void sink_write(struct sink *sink, const void *data, size_t size)
{
	if (sink->len + size > sink->room) {
		size_t room = sink->len + size + 2 * FLUSH_AT;
		char *buffer = realloc(sink->buffer, room);

		if (!buffer) {
			sink_no_memory(sink);
			return;
		}
		sink->buffer = buffer;
		sink->room = room;
	}
	memcpy(sink->buffer + sink->len, data, size);
	sink->len += size;
}

void sink_puts(struct sink *sink, const char *text)
{
	sink_write(sink, text, strlen(text));
}

/* Most of the output is integers, and printf() is slow at them. */
void sink_number(struct sink *sink, uint64_t number)
{
	char digits[20];
	size_t at = sizeof(digits);

	do {
		digits[--at] = '0' + number % 10;
		number /= 10;
	} while (number);
	sink_write(sink, digits + at, sizeof(digits) - at);
}

void sink_printf(struct sink *sink, const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	sink_puts(sink, text);
}

/* A pipe cannot be cut; its reader has gone anyway. The ending goes back where it had room. */
static void take_back(struct sink *sink, size_t size)
{
	off_t end = size ? lseek(sink->fd, -(off_t)size, SEEK_CUR) : -1;
	ssize_t kept = 0;

	if (end > 0 && sink->kept_ending)
		kept = pwrite(sink->fd, sink->kept_ending, strlen(sink->kept_ending), end);
	if (size && (end < 0 || kept < 0 || ftruncate(sink->fd, end + kept)))
		sink->spoiled = true;
}

static bool write_out(struct sink *sink)
{
	size_t size = sink->len;

	sink->len = 0;
	for (size_t done = 0; done < size && !sink->spoiled;) {
		ssize_t len = write(sink->fd, sink->buffer + done, size - done);

		if (len <= 0) {
			sink->err = sink->err ?: len ? errno : EIO;
			take_back(sink, done);
			return false;
		}
		done += len;
	}
	return !sink->spoiled;
}

void sink_flush(struct sink *sink)
{
	if (sink->ending && sink->err)
		sink->len = 0;
	if (!sink->kept_ending || !sink->len) {
		write_out(sink);
		return;
	}

	sink_puts(sink, sink->kept_ending);
	if (write_out(sink))
		lseek(sink->fd, -(off_t)strlen(sink->kept_ending), SEEK_CUR);
}

void sink_commit(struct sink *sink)
{
	if (sink->len >= FLUSH_AT)
		sink_flush(sink);
}

void sink_close(struct sink *sink)
{
	sink_flush(sink);
	if (sink->kept_ending) {
		lseek(sink->fd, 0, SEEK_END);
	} else if (sink->ending) {
		sink_puts(sink, sink->ending);
		write_out(sink);
	}
	/* A network file system may report a full disk only now. */
	if (close(sink->fd) && !sink->err)
		sink->err = errno;
	free(sink->buffer);
	sink->buffer = NULL;
	sink->fd = -1;
}
