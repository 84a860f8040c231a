// SPDX-License-Identifier: MIT
/*
 * Streams of gpu/oa_report/, and their markers.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "backend/perf.h"

#define MAX_RING		(4 << 20)
#define MIN_RING		(128 << 10)
#define MAX_RECORD		65536

/* Wake the reader this often, or sooner if that many reports would crowd a small ring. */
#define WAKEUP_NS		50000000
#define MAX_WAKEUP_REPORTS	256

/**
 * struct gpupmu_stream - the perf event and the ring of one tile's reports
 * @ctx: takes the errors
 * @fd: the event
 * @page: the start of the mapping
 * @mapped: its size
 * @draining: @head holds until gpupmu_stream_next() has reached it
 * @head: how far the ring was filled
 * @tail: how far it has been taken
 * @batch: an aligned copy of the last header
 * @record: holds a record that wraps
 */
struct gpupmu_stream {
	struct gpupmu *ctx;
	int fd;
	struct perf_event_mmap_page *page;
	size_t mapped;
	bool draining;
	uint64_t head;
	uint64_t tail;
	struct gpu_pmu_batch batch;
	uint8_t record[MAX_RECORD] __attribute__((aligned(8)));
};

static int map_ring(struct gpupmu_stream *stream)
{
	int err = 0;

	/* Without CAP_IPC_LOCK, the limit on locked memory may allow only a small one. */
	for (size_t size = MAX_RING; size >= MIN_RING; size /= 2) {
		size_t mapped = size + sysconf(_SC_PAGESIZE);
		void *at = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, stream->fd, 0);

		if (at != MAP_FAILED) {
			stream->page = at;
			stream->mapped = mapped;
			return 0;
		}
		err = errno;
	}
	return refuse(stream->ctx, err, "cannot map a ring: %s; %s", strerror(err),
		      "see kernel.perf_event_mlock_kb and ulimit -l");
}

static int select_stream(struct gpupmu *ctx, unsigned int gpu, unsigned int tile, unsigned int set,
			 uint64_t period_ns, struct gpupmu_selector *selector)
{
	uint64_t gpus;

	if (gpu >= GPU_PMU_MAX_DEVICES || tile >= GPU_PMU_MAX_TILES || set > UINT16_MAX)
		return refuse(ctx, EINVAL, "a GPU is below %d, a tile below %d and a set below %d",
			      GPU_PMU_MAX_DEVICES, GPU_PMU_MAX_TILES, UINT16_MAX + 1);
	if (!period_ns || period_ns > GPU_PMU_CONFIG2_REPORT_NS)
		return refuse(ctx, EINVAL, "a period is from 1 to %llu ns",
			      GPU_PMU_CONFIG2_REPORT_NS);

	selector->config = GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_REPORT) |
			   GPU_PMU_CONFIG_SET_ID(set) | GPU_PMU_CONFIG_TILES(1U << tile);
	selector->gpus = 1ULL << gpu;
	selector->instances = period_ns;
	return lib_select(ctx, selector, &gpus);
}

int gpupmu_stream_open(struct gpupmu *ctx, unsigned int gpu, unsigned int tile, unsigned int set,
		       uint64_t period_ns, struct gpupmu_stream **stream)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_RAW,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct gpupmu_selector selector;
	struct gpupmu_stream *fresh;
	int err;

	*stream = NULL;
	err = lib_scan_once(ctx) ?: lib_need_module(ctx, "a stream") ?:
	      select_stream(ctx, gpu, tile, set, period_ns, &selector);
	if (err)
		return err;

	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return no_memory(ctx);

	attr.sample_period = MIN(WAKEUP_NS / period_ns, MAX_WAKEUP_REPORTS) ?: 1;
	fresh->ctx = ctx;
	fresh->fd = lib_open(ctx, &selector, &attr, -1);
	err = fresh->fd < 0 ? fresh->fd : map_ring(fresh);
	if (err)
		gpupmu_stream_close(fresh);
	else
		*stream = fresh;
	return err;
}

void gpupmu_stream_close(struct gpupmu_stream *stream)
{
	if (!stream)
		return;

	if (stream->page)
		munmap(stream->page, stream->mapped);
	if (stream->fd >= 0)
		close(stream->fd);
	free(stream);
}

int gpupmu_stream_fd(const struct gpupmu_stream *stream)
{
	return stream->fd;
}

int gpupmu_stream_count(struct gpupmu_stream *stream, uint64_t *count)
{
	/* An event in perf's error state reads as empty. */
	if (read(stream->fd, count, sizeof(*count)) != sizeof(*count))
		return refuse(stream->ctx, EIO, "the stream has failed; see the kernel's log");
	return 0;
}

int gpupmu_stream_start(struct gpupmu_stream *stream)
{
	uint64_t count;

	if (ioctl(stream->fd, PERF_EVENT_IOC_ENABLE, 0) || gpupmu_stream_count(stream, &count))
		return refuse(stream->ctx, EIO, "the stream did not start; see the kernel's log");
	return 0;
}

int gpupmu_stream_stop(struct gpupmu_stream *stream)
{
	if (ioctl(stream->fd, PERF_EVENT_IOC_DISABLE, 0))
		return pmu_explain(&stream->ctx->error, errno, "stop the stream");
	return 0;
}

/* Records are multiples of 8 bytes, so a header never wraps. */
static const uint8_t *take_record(struct gpupmu_stream *stream, struct perf_event_header *header)
{
	const uint8_t *data = (const uint8_t *)stream->page + stream->page->data_offset;
	size_t size = stream->page->data_size, at = stream->tail & (size - 1);

	memcpy(header, data + at, sizeof(*header));
	if (header->size < sizeof(*header) || header->size > stream->head - stream->tail)
		return NULL;

	stream->tail += header->size;
	if (at + header->size <= size)
		return data + at;

	memcpy(stream->record, data + at, size - at);
	memcpy(stream->record + size - at, data, header->size - (size - at));
	return stream->record;
}

/* Returns the batch's reports, or NULL. */
static const void *parse_batch(const uint8_t *record, size_t size, struct gpu_pmu_batch *batch)
{
	const size_t start = sizeof(struct perf_event_header) + sizeof(uint32_t);

	if (size < start + sizeof(*batch))
		return NULL;

	memcpy(batch, record + start, sizeof(*batch));
	if (batch->size < sizeof(*batch) || !batch->clock_hz ||
	    start + batch->size + (uint64_t)batch->nr_reports * batch->report_size > size)
		return NULL;
	return record + start + batch->size;
}

int gpupmu_stream_next(struct gpupmu_stream *stream, const struct gpu_pmu_batch **header,
		       const void **reports)
{
	struct perf_event_header perf;
	const uint8_t *record;

	if (!stream->draining)
		stream->head = __atomic_load_n(&stream->page->data_head, __ATOMIC_ACQUIRE);

	/* perf's own records of loss count batches; the next batch counts the reports. */
	do {
		__atomic_store_n(&stream->page->data_tail, stream->tail, __ATOMIC_RELEASE);
		stream->draining = stream->tail != stream->head;
		if (!stream->draining)
			return 0;
		record = take_record(stream, &perf);
	} while (record && perf.type != PERF_RECORD_SAMPLE);

	*header = &stream->batch;
	*reports = record ? parse_batch(record, perf.size, &stream->batch) : NULL;
	if (!*reports)
		return refuse(stream->ctx, EPROTO, "the kernel's batch needs a newer libgpupmu");
	return 1;
}

int gpupmu_mark(struct gpupmu *ctx, uint64_t gpus, uint32_t tiles, uint32_t value)
{
	struct gpu_pmu_mark mark = { gpus, tiles, value };
	int result;

	if (tiles >> GPU_PMU_MAX_TILES)
		return refuse(ctx, EINVAL, "a tile is below %d", GPU_PMU_MAX_TILES);

	result = lib_need_module(ctx, "a marker");
	if (result)
		return result;

	result = pmu_control(GPU_PMU_IOC_MARK, &mark, "add a marker", &ctx->error);
	return result == -ENODEV ? 0 : result;
}
