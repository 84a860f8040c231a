// SPDX-License-Identifier: MIT
/*
 * Opening gpu/oa_report/ on one tile, and reading batches from its ring.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "report.h"
#include "stream.h"
#include "sysfs.h"

#define MAX_RING		(4 << 20)
#define MIN_RING		(128 << 10)
#define MAX_RECORD		65536

/* Wake the reader this often, or sooner if that many reports would crowd a small ring. */
#define WAKEUP_NS		50000000
#define MAX_WAKEUP_REPORTS	256

static bool explain(int err, const struct oa_unit *unit, struct error *error)
{
	if (err == EACCES || err == EPERM)
		return fail(error, "no permission to record: that needs root, or %s",
			    "CAP_PERFMON with kernel.perf_event_paranoid below 3");
	if (err == EBUSY)
		return fail(error, "the OA unit of dev%u tile%u is busy with another stream or set",
			    unit->device, unit->tile);
	return fail(error, "cannot open the stream of dev%u tile%u: %s; see the kernel's log",
		    unit->device, unit->tile, strerror(err));
}

static bool map_ring(struct oa_stream *stream, struct error *error)
{
	/* Without CAP_IPC_LOCK, the limit on locked memory may allow only a small one. */
	for (size_t size = MAX_RING; size >= MIN_RING; size /= 2) {
		size_t mapped = size + sysconf(_SC_PAGESIZE);
		void *at = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, stream->fd, 0);

		if (at != MAP_FAILED) {
			stream->page = at;
			stream->mapped = mapped;
			return true;
		}
	}
	return fail(error, "cannot map a ring: %s; see kernel.perf_event_mlock_kb and ulimit -l",
		    strerror(errno));
}

bool oa_stream_open(struct oa_stream *stream, const struct oa_unit *unit, unsigned int set,
		    uint64_t period_ns, struct error *error)
{
	uint64_t type, cpu, wakeup = WAKEUP_NS / period_ns ?: 1;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_REPORT) |
			  GPU_PMU_CONFIG_SET_ID(set) | GPU_PMU_CONFIG_TILES(1U << unit->tile),
		.config1 = 1ULL << unit->device,
		.config2 = period_ns,
		.sample_period = wakeup < MAX_WAKEUP_REPORTS ? wakeup : MAX_WAKEUP_REPORTS,
		.sample_type = PERF_SAMPLE_RAW,
		.disabled = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	*stream = (struct oa_stream) { .fd = -1 };
	if (!sysfs_number(AT_FDCWD, PMU_DIR "/type", &type) ||
	    !sysfs_number(AT_FDCWD, PMU_DIR "/cpumask", &cpu))
		return fail(error, "cannot read the type and the cpumask in " PMU_DIR);

	attr.type = type;
	stream->fd = syscall(SYS_perf_event_open, &attr, -1, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (stream->fd < 0)
		return explain(errno, unit, error);

	stream->record = malloc(MAX_RECORD);
	if (stream->record ? map_ring(stream, error) : fail(error, "out of memory"))
		return true;
	oa_stream_close(stream);
	return false;
}

void oa_stream_close(struct oa_stream *stream)
{
	if (stream->page)
		munmap(stream->page, stream->mapped);
	if (stream->fd >= 0)
		close(stream->fd);
	free(stream->record);
	*stream = (struct oa_stream) { .fd = -1 };
}

bool oa_stream_count(const struct oa_stream *stream, uint64_t *count)
{
	/* An event in perf's error state reads as empty. */
	return read(stream->fd, count, sizeof(*count)) == sizeof(*count);
}

bool oa_stream_start(struct oa_stream *stream)
{
	uint64_t count;

	return !ioctl(stream->fd, PERF_EVENT_IOC_ENABLE, 0) && oa_stream_count(stream, &count);
}

void oa_stream_stop(struct oa_stream *stream)
{
	ioctl(stream->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void oa_stream_refresh(struct oa_stream *stream)
{
	stream->head = __atomic_load_n(&stream->page->data_head, __ATOMIC_ACQUIRE);
}

/* Records are multiples of 8 bytes, so a header never wraps. */
static const uint8_t *take_record(struct oa_stream *stream, struct perf_event_header *header)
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

static bool parse_batch(const uint8_t *record, size_t size, struct oa_batch *batch)
{
	const size_t start = sizeof(struct perf_event_header) + sizeof(uint32_t);
	struct gpu_pmu_batch *header = &batch->header;

	if (size < start + sizeof(*header))
		return false;

	memcpy(header, record + start, sizeof(*header));
	batch->reports = record + start + header->size;
	return header->size >= sizeof(*header) && header->clock_hz &&
	       header->report_size == OA_REPORT_SIZE &&
	       (header->format == GPU_PMU_FORMAT_OA_GEN12 ||
		header->format == GPU_PMU_FORMAT_OA_XEHP) &&
	       start + header->size + (uint64_t)header->nr_reports * OA_REPORT_SIZE <= size;
}

int oa_stream_next(struct oa_stream *stream, struct oa_batch *batch, struct error *error)
{
	struct perf_event_header header;
	const uint8_t *record;

	/* perf's own records of loss count batches; the next batch counts the reports. */
	do {
		__atomic_store_n(&stream->page->data_tail, stream->tail, __ATOMIC_RELEASE);
		if (stream->tail == stream->head)
			return 0;
		record = take_record(stream, &header);
	} while (record && header.type != PERF_RECORD_SAMPLE);

	if (record && parse_batch(record, header.size, batch))
		return 1;
	set_error(error, "the kernel sent a batch that this gpupmu cannot read");
	return -1;
}
