/* SPDX-License-Identifier: MIT */
/*
 * Captures: what the drivers answered, saved to a file and played back.
 *
 * An answer is the bytes and the result of one question, such as a file's read or a library's
 * call. A question is named by a GPU's bus id ("" for none) and a key. Any thread may call these,
 * and @capture may be NULL.
 */
#ifndef GPUPMU_HW_CAPTURE_H
#define GPUPMU_HW_CAPTURE_H

#include <stdbool.h>
#include <sys/types.h>

struct capture;

bool capture_is_replay(const struct capture *capture);

/* Copies the answer for this moment to @buf, and returns its result; -ENOENT if there is none. */
ssize_t capture_replay(struct capture *capture, const char *bus_id, const char *key, void *buf,
		       size_t size);

/* Notes an answer, if the capture is being recorded. Never give it a serial number. */
void capture_record(struct capture *capture, const char *bus_id, const char *key, const void *buf,
		    size_t len, ssize_t result);

#endif
