// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing a stream's batches to perf's ring, as raw samples.
 *
 * perf copies the reports once, straight from the unit's buffer. The hardware may overtake that
 * copy, so the unit is asked after the last report. If it did, the batch's header is corrected in
 * the ring, before perf lets the reader see the sample.
 */
#include "perf.h"

#define DEFAULT_REPORT_NS	NSEC_PER_MSEC

/* Reports that one event may hold back over all its tiles. Its stop can afford to deliver more. */
#define MAX_HELD		8192

/* One batch on its way into the ring. */
struct batch_copy {
	struct gpu_pmu_counter *counter;
	const void *last_report;	/* in the unit's buffer */
	void *header[2];		/* where the header went: two parts if it crosses a page */
	size_t first_part;		/* length of the first part */
};

/* perf calls these two for each page that their part of the sample is on. */
static unsigned long copy_header(void *dst, const void *data, unsigned long offset,
				 unsigned long len)
{
	struct batch_copy *copy = (struct batch_copy *)data;

	copy->header[!!offset] = dst;
	copy->first_part = offset ?: len;
	memcpy(dst, (void *)&copy->counter->stream->batch + offset, len);
	return 0;
}

static unsigned long copy_last_report(void *dst, const void *data, unsigned long offset,
				      unsigned long len)
{
	const struct batch_copy *copy = data;
	const struct gpu_pmu_batch *batch = &copy->counter->stream->batch;

	memcpy(dst, copy->last_report + offset, len);
	if (offset + len < batch->report_size || gpu_pmu_stream_verify(copy->counter))
		return 0;

	memcpy(copy->header[0], batch, copy->first_part);
	if (copy->first_part < sizeof(*batch))
		memcpy(copy->header[1], (const void *)batch + copy->first_part,
		       sizeof(*batch) - copy->first_part);
	return 0;
}

static bool write_batch(struct gpu_pmu_reader *reader, struct gpu_pmu_counter *counter,
			const struct gpu_pmu_span *span)
{
	struct perf_event *event = container_of(reader, struct gpu_pmu_event, reader)->perf;
	const struct gpu_pmu_batch *batch = &counter->stream->batch;
	u32 before_last = span->nr ? (span->nr - 1) * batch->report_size : 0;
	struct batch_copy copy = { .counter = counter, .last_report = span->reports + before_last };
	struct perf_raw_frag last = {
		.copy = copy_last_report, .data = &copy, .size = batch->report_size,
	};
	struct perf_raw_frag others = { .next = &last, .data = span->reports, .size = before_last };
	struct perf_raw_record raw = {
		.frag.next = span->nr ? &others : NULL,
		.frag.copy = copy_header,
		.frag.data = &copy,
		.frag.size = sizeof(*batch),
	};

	return !is_sampling_event(event) ||
	       perf_event_write_sample(event, span->nr + batch->lost, &raw);
}

static u64 read_clock(struct gpu_pmu_reader *reader)
{
	return perf_event_sample_clock(container_of(reader, struct gpu_pmu_event, reader)->perf);
}

void gpu_pmu_reader_init(struct gpu_pmu_event *ev, unsigned int nr_tiles)
{
	const struct perf_event_attr *attr = &ev->perf->attr;
	u64 by_rate = ev->by_time ? div_u64(NSEC_PER_SEC, attr->sample_freq) : DEFAULT_REPORT_NS;

	ev->reader = (struct gpu_pmu_reader) {
		.write = write_batch,
		.clock = read_clock,
		.report_ns = attr->config2 ?: by_rate,
		.wakeup = ev->by_time ? 1 : min_t(u64, attr->sample_period, MAX_HELD / nr_tiles),
	};
}
