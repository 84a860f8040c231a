/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OA_STREAM_H
#define GPUPMU_OA_STREAM_H

#include <linux/perf_event.h>

#include "lookup.h"

/* The perf event and the ring of one tile's reports. @record holds one that wraps. */
struct oa_stream {
	int fd;
	struct perf_event_mmap_page *page;
	size_t mapped;
	uint64_t head;
	uint64_t tail;
	uint8_t *record;
};

/* A batch's reports stay valid until the next call on its stream. */
struct oa_batch {
	struct gpu_pmu_batch header;
	const uint8_t *reports;
};

/* Opens a stopped stream. Its CPU times are of CLOCK_MONOTONIC. */
bool oa_stream_open(struct oa_stream *stream, const struct oa_unit *unit, unsigned int set,
		    uint64_t period_ns, struct error *error);
void oa_stream_close(struct oa_stream *stream);

bool oa_stream_start(struct oa_stream *stream);
void oa_stream_stop(struct oa_stream *stream);

/* Gives the number of reports delivered or lost. False if the stream could not run. */
bool oa_stream_count(const struct oa_stream *stream, uint64_t *count);

/* Notes how far the ring is filled, so that a fast GPU cannot hold a reader for ever. */
void oa_stream_refresh(struct oa_stream *stream);

/* Returns 1 with the next batch before that point, 0 if there is none, or -1. */
int oa_stream_next(struct oa_stream *stream, struct oa_batch *batch, struct error *error);

#endif
