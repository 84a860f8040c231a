// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stream of a fed unit: a ring that the daemon fills and the core drains.
 *
 * Nothing here waits for the daemon, or looks into a report. The daemon counts what the GPU has
 * lost. What finds the ring full, and what the daemon still owes at a stop, is counted here.
 */
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "compat/uaccess.h"
#include "unit.h"

/* A ring is at least this large, and exists only while its stream is open. */
#define RING_BYTES	SZ_4M

static u64 to_ticks(const struct feed_unit *fed, u64 ns)
{
	return mul_u64_u32_div(ns, fed->is.clock_hz, NSEC_PER_SEC);
}

static void *report_at(const struct feed_unit *fed, u32 position)
{
	return fed->stream.ring + (position & (fed->stream.capacity - 1)) * fed->is.report_size;
}

/* The reports from @position to the end of the ring. */
static u32 to_end(const struct feed_stream *stream, u32 position)
{
	return stream->capacity - (position & (stream->capacity - 1));
}

static struct feed_break *oldest_break(struct feed_stream *stream)
{
	if (stream->first_break == stream->next_break)
		return NULL;
	return &stream->breaks[stream->first_break % FEED_MAX_BREAKS];
}

/* Notes that something is missing after the last report. room() sees to it that this fits. */
static void add_break(struct feed_stream *stream, u64 lost)
{
	struct feed_break *last = &stream->breaks[(stream->next_break - 1) % FEED_MAX_BREAKS];

	if (oldest_break(stream) && last->position == stream->tail)
		last->lost += lost;
	else
		stream->breaks[stream->next_break++ % FEED_MAX_BREAKS] =
			(struct feed_break){ stream->tail, lost };
}

/* How many reports may be added, with a break before them and another after. */
static u32 room(const struct feed_stream *stream)
{
	if (!stream->ring || stream->next_break - stream->first_break > FEED_MAX_BREAKS - 2)
		return 0;
	return stream->capacity - (stream->tail - stream->head);
}

/* The GPU's clock at the host's time @ns, or zero before the daemon has told of that clock. */
static u64 clock_at(const struct feed_unit *fed, u64 ns)
{
	const struct feed_stream *stream = &fed->stream;

	if (!stream->time_ns)
		return 0;
	return stream->gpu_time + to_ticks(fed, ns - stream->time_ns);
}

static u64 feed_clock(void *priv)
{
	return clock_at(priv, ktime_get_ns());
}

static void next_run(struct feed_unit *fed, u64 since_ns)
{
	struct feed_stream *stream = &fed->stream;

	stream->run++;
	stream->since_ns = since_ns;
	stream->heard = false;
	stream->first_marker = stream->next_marker;
	stream->marker_serial = 0;
	gpu_pmu_request(fed->dev->gpu);
}

/* The ring is empty, as the core takes all that is left at a stop. */
static int feed_start(void *priv, u64 *period)
{
	struct feed_unit *fed = priv;

	fed->stream.period = *period;
	next_run(fed, fed->unit->fed->switched_at);
	return 0;
}

/* The timer reports that have been due in this run, and that the daemon has not told of. */
static u64 owed(const struct feed_unit *fed, u64 until_ns)
{
	const struct feed_stream *stream = &fed->stream;
	unsigned int shift = ilog2(stream->period);
	u64 all = to_ticks(fed, until_ns - stream->since_ns) >> shift;
	u64 now = clock_at(fed, until_ns);

	if (!stream->heard)
		return all;
	return now > stream->until ? min((now >> shift) - (stream->until >> shift), all + 1) : 0;
}

static void feed_stop(void *priv)
{
	struct feed_unit *fed = priv;
	u64 lost = owed(fed, fed->unit->fed->switched_at);

	if (lost || fed->stream.marker_serial > fed->dev->gpu->push.answered)
		add_break(&fed->stream, lost);
	next_run(fed, 0);
}

static int feed_poll(void *priv, bool *lost)
{
	struct feed_unit *fed = priv;
	struct feed_stream *stream = &fed->stream;
	const struct feed_break *oldest = oldest_break(stream);

	/* A later break is told in its place, with the reports that follow it. */
	*lost = oldest && oldest->position == stream->head;
	/* Breaks could fill up while the reports among them are still too few to be drained. */
	if (stream->since_ns && stream->next_break - stream->first_break >= FEED_MAX_BREAKS / 2)
		return stream->capacity;
	return (stream->tail - stream->head) ?: fed->unit->power.error;
}

/* A span ends at the end of the ring, or at a break. */
static void feed_peek(void *priv, struct gpu_pmu_span *span)
{
	struct feed_unit *fed = priv;
	struct feed_stream *stream = &fed->stream;
	const struct feed_break *next;
	u32 end;

	while ((next = oldest_break(stream)) && (s32)(next->position - stream->head) <= 0) {
		span->lost += next->lost;
		span->broken = true;
		stream->first_break++;
	}

	end = next ? next->position : stream->tail;
	span->nr = min3(span->nr, end - stream->head, to_end(stream, stream->head));
	span->reports = span->nr ? report_at(fed, stream->head) : NULL;
}

static void feed_consume(void *priv, unsigned int nr)
{
	struct feed_unit *fed = priv;

	fed->stream.head += nr;
}

static int feed_mark(void *priv, u32 value)
{
	struct feed_unit *fed = priv;
	struct feed_stream *stream = &fed->stream;
	struct gpu_pmu_gpu *gpu = fed->dev->gpu;
	u32 waiting = stream->next_marker - stream->first_marker;

	if (fed->unit->power.error)
		return -EIO;
	if (waiting == GPU_PMU_FEED_MAX_MARKERS)
		return -EAGAIN;

	stream->markers[stream->next_marker++ % GPU_PMU_FEED_MAX_MARKERS] =
		(struct gpu_pmu_feed_marker){ .time_ns = ktime_get_ns(), .value = value };
	if (waiting >= GPU_PMU_FEED_MAX_MARKERS / 4)
		WRITE_ONCE(gpu->push.crowded, true);
	gpu_pmu_request(gpu);
	stream->marker_serial = gpu->push.serial;
	return 0;
}

static const struct gpu_pmu_stream_ops feed_stream_ops = {
	.start		= feed_start,
	.stop		= feed_stop,
	.poll		= feed_poll,
	.peek		= feed_peek,
	.consume	= feed_consume,
	.mark		= feed_mark,
	.clock		= feed_clock,
};

/* Gives the unit the stream that it describes. */
int feed_stream_add(struct feed_unit *fed)
{
	const struct gpu_pmu_feed_unit *is = &fed->is;
	struct gpu_pmu_stream_info info = {
		.ops = &feed_stream_ops,
		.format = is->format,
		.report_size = is->report_size,
		.clock_hz = is->clock_hz,
	};

	if (!is->report_size || is->report_size > GPU_PMU_MAX_REPORT_SIZE ||
	    !IS_ALIGNED(is->report_size, 8))
		return gpu_pmu_refuse(-ERANGE, "a report's size must be a multiple of 8, up to %d",
				      GPU_PMU_MAX_REPORT_SIZE);
	if (!is->clock_hz || hweight64(is->min_period) != 1 || hweight64(is->max_period) != 1 ||
	    is->min_period > is->max_period)
		return gpu_pmu_refuse(-ERANGE,
				      "a stream needs a clock rate, and periods that are powers of two");

	info.capacity = roundup_pow_of_two(DIV_ROUND_UP(RING_BYTES, is->report_size));
	fed->stream.capacity = info.capacity;
	return gpu_pmu_fed_unit_add_stream(fed->dev, fed->unit, &info, fed);
}

/* Copies @nr reports to the free part of the ring, which only the daemon touches. */
static int copy_reports(struct feed_unit *fed, const void __user *from, size_t stride, u32 nr)
{
	size_t size = fed->is.report_size;
	u32 run, position = fed->stream.tail;

	for (; nr; nr -= run, position += run, from += run * stride) {
		run = stride == size ? min(nr, to_end(&fed->stream, position)) : 1;
		/* copy_from_user() would look the ring up in vmalloc's tree for each report. */
		if (copy_from_user_to_own(report_at(fed, position), from, run * size))
			return -EFAULT;
	}
	return 0;
}

static bool is_running(const struct feed_stream *stream, u32 run)
{
	return stream->since_ns && stream->run == run;
}

int feed_stream_push(struct feed_unit *fed, const struct gpu_pmu_feed_reports *arg)
{
	u64 time_ns = arg->time_ns - feed_clock_offset();
	struct feed_stream *stream = &fed->stream;
	void *ring = stream->ring;
	u32 nr = 0;

	if (!fed->is.format || arg->flags & ~GPU_PMU_REPORTS_BROKEN || arg->reserved ||
	    (arg->nr_reports && arg->stride < fed->is.report_size))
		return gpu_pmu_refuse(-EINVAL,
				      "reports have bad flags, a short stride, or a unit with no stream");
	if (arg->lost > GPU_PMU_MAX_INCREMENT || !time_ns || time_ns > ktime_get_ns())
		return gpu_pmu_refuse(-ERANGE, "reports have too large a loss, or a bad time");

	/* Without memory the ring is full, and the next call tries again. */
	if (!ring && arg->nr_reports && READ_ONCE(stream->since_ns))
		ring = __vmalloc(array_size(stream->capacity, fed->is.report_size),
				 GFP_KERNEL | __GFP_NOWARN);

	scoped_guard(count_lock) {
		stream->ring = ring;
		if (!is_running(stream, arg->run))
			return 0;
		nr = min(arg->nr_reports, room(stream));
	}
	if (copy_reports(fed, u64_to_user_ptr(arg->reports), arg->stride, nr))
		return -EFAULT;

	/* A stop during the copy has counted these reports as lost. */
	guard(count_lock)();
	if (!is_running(stream, arg->run))
		return 0;

	if (arg->lost || arg->flags & GPU_PMU_REPORTS_BROKEN)
		add_break(stream, arg->lost);
	stream->tail += nr;
	if (nr < arg->nr_reports)
		add_break(stream, arg->nr_reports - nr);

	stream->heard = true;
	stream->until = arg->until;
	stream->gpu_time = arg->gpu_time;
	stream->time_ns = time_ns;
	return 0;
}

/* Frees the ring, unless an event has the stream. */
void feed_stream_shrink(struct feed_unit *fed)
{
	void *ring = NULL;

	scoped_guard(count_lock)
		if (!fed->unit->power.stream)
			swap(ring, fed->stream.ring);
	vfree(ring);
}
