/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_SINK_H
#define GPUPMU_SINK_H

#include "util.h"

/*
 * A file that is written in whole records. After a failed write it is cut back to
 * the end of one, and @err is that write's errno.
 */
struct sink {
	const char *name;
	int fd;
	bool is_named;			/* it was opened by its path, and not inherited */
	int err;
	char *buffer;
	size_t len;
	size_t room;
	bool spoiled;
	const char *ending;
	const char *kept_ending;	/* the same, if it is written after each flush */
};

/* A @path of "-" is standard output. */
bool sink_open(struct sink *sink, const char *path, struct error *error);

/* The same in two steps, so that a file keeps its contents until other files have been opened. */
bool sink_reserve(struct sink *sink, const char *path, struct error *error);
void sink_empty(struct sink *sink);

/*
 * Gives the text that closes the file. A regular file gets it after each flush, and the next flush
 * writes over it. So that file is whole even if the disk fills up or the program is killed between
 * writes. Such a sink takes no more records after a failure.
 */
void sink_end_with(struct sink *sink, const char *ending);

void sink_write(struct sink *sink, const void *data, size_t size);
void sink_puts(struct sink *sink, const char *text);
void sink_number(struct sink *sink, uint64_t number);

/* For short pieces, of under 512 bytes. */
void sink_printf(struct sink *sink, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

/* Gives the file up, as a piece of a record could not be made. */
void sink_no_memory(struct sink *sink);

/* Ends a record. The second also writes out what is buffered. */
void sink_commit(struct sink *sink);
void sink_flush(struct sink *sink);

void sink_close(struct sink *sink);

#endif
