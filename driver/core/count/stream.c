// SPDX-License-Identifier: GPL-2.0-only
/*
 * Streams: handing a unit's reports to their reader, and accounting for each report.
 *
 * A stream's counter totals the reports that were delivered or are known to be lost.
 * Everything here runs under the count lock.
 */
#include "count.h"

/* Held back for longer, a report's 32-bit timestamp could not be dated by its batch. */
#define MAX_HOLD_TICKS	BIT_ULL(30)

/* A batch must fit one perf record, with room to spare for the rest of its sample. */
#define MAX_BATCH_BYTES	32768

/* The costs of copying a full batch, and of only looking through it; see gpu_pmu_afford(). */
#define COPY_COST	18
#define SKIP_COST	4

static const struct gpu_pmu_stream_ops *ops(const struct gpu_pmu_counter *counter)
{
	return counter->signal->unit->stream.ops;
}

static void *priv(const struct gpu_pmu_counter *counter)
{
	return counter->signal->unit->priv;
}

static const struct gpu_pmu_span no_reports;

/* Has the counter's unit turned on afresh, as it has lost its programming. */
void gpu_pmu_unit_stale(struct gpu_pmu_counter *counter)
{
	counter->signal->unit->power.stale = true;
	gpu_pmu_defer(&counter->gpu->enable_job);
}

static void lose(struct gpu_pmu_counter *counter, u64 nr, u32 why)
{
	struct gpu_pmu_stream *stream = counter->stream;
	struct gpu_pmu_counter *lost = gpu_pmu_counter_find(counter->gpu, stream->lost_key);

	stream->batch.lost += nr;
	stream->batch.flags |= why;
	if (lost)
		lost->total += nr;
}

/*
 * Returns the time of a start or stop that is about to happen. A fed unit counts the reports that
 * were due in its runs, and the core counts those in between, so both must use this same time.
 */
static u64 note_switch(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_fed *fed = counter->signal->unit->fed;
	u64 now = ktime_get_ns();

	if (fed)
		fed->switched_at = now;
	return now;
}

/* Returns the time of the stop. */
static u64 stop_unit(struct gpu_pmu_counter *counter)
{
	u64 now = note_switch(counter);

	ops(counter)->stop(priv(counter));
	return now;
}

/* Counts the reports that were due while the stream had no daemon. Returns whether it had none. */
static bool end_outage(struct gpu_pmu_counter *counter, u64 now)
{
	struct gpu_pmu_stream *stream = counter->stream;
	u64 ticks, nr;

	if (!stream->orphaned_at)
		return false;

	ticks = mul_u64_u64_div_u64(now - stream->orphaned_at, stream->batch.clock_hz,
				    NSEC_PER_SEC);
	nr = div64_u64(ticks, stream->batch.period);
	lose(counter, nr, GPU_PMU_BATCH_LOST_HW);
	counter->total += nr;
	stream->orphaned_at = 0;
	return true;
}

/* For a running stream that has no device now. A daemon's reports are lost from here on. */
void gpu_pmu_stream_orphan(struct gpu_pmu_stream *stream, u64 now)
{
	if (stream->fed && !stream->orphaned_at)
		stream->orphaned_at = now;
}

/* The period to ask of the unit, in ticks. A daemon's is rounded here, down to a power of two. */
u64 gpu_pmu_stream_ticks(const struct gpu_pmu_stream *stream, const struct gpu_pmu_unit *unit)
{
	u64 ticks = mul_u64_u64_div_u64(stream->reader->report_ns, unit->stream.clock_hz,
					NSEC_PER_SEC) ?: 1;

	if (!unit->fed)
		return ticks;
	return clamp_t(u64, BIT_ULL(ilog2(ticks)), unit->fed->min_period, unit->fed->max_period);
}

/* Fills in what all batches from the counter's present unit have in common. */
void gpu_pmu_stream_describe(struct gpu_pmu_stream *stream, const struct gpu_pmu_counter *counter,
			     u64 period)
{
	const struct gpu_pmu_unit *unit = counter->signal->unit;
	struct gpu_pmu_batch *batch = &stream->batch;
	u64 most;

	stream->fed = unit->fed;
	stream->batch_flags = unit->fed ? unit->fed->batch_flags : 0;
	stream->lost_key = unit->lost ? gpu_pmu_key(unit->lost->config, unit->tile, 0) : 0;

	batch->version = GPU_PMU_BATCH_VERSION;
	batch->size = sizeof(*batch);
	batch->device = counter->gpu->index;
	batch->tile = unit->tile;
	batch->set = counter->set ? counter->set->id : 0;
	batch->format = unit->stream.format;
	batch->report_size = unit->stream.report_size;
	batch->flags |= stream->batch_flags;
	batch->period = period;
	batch->clock_hz = unit->stream.clock_hz;

	/* The other half of the buffer is for the reports that come until the next drain. */
	most = min_t(u64, unit->stream.capacity / 2, div64_u64(MAX_HOLD_TICKS, period ?: 1));
	batch->wakeup = min(stream->reader->wakeup, most) ?: 1;
}

int gpu_pmu_stream_start(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_stream *stream = counter->stream;
	u64 period = gpu_pmu_stream_ticks(stream, counter->signal->unit);
	u64 now = note_switch(counter);
	int err;

	err = ops(counter)->start(priv(counter), &period);
	if (err)
		return err;

	end_outage(counter, now);
	gpu_pmu_stream_describe(stream, counter, period);
	stream->batch.flags |= GPU_PMU_BATCH_START;
	stream->draining = false;
	return 0;
}

/*
 * For a reader that has just copied a batch's reports. If the hardware wrote over any of them
 * meanwhile, this changes the batch's header to call them all lost, and returns false.
 */
bool gpu_pmu_stream_verify(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_batch *batch = &counter->stream->batch;

	if (!batch->nr_reports || !ops(counter)->overtaken ||
	    !ops(counter)->overtaken(priv(counter)))
		return true;

	lose(counter, batch->nr_reports, GPU_PMU_BATCH_LOST_HW);
	batch->nr_reports = 0;
	return false;
}

static void write_batch(struct gpu_pmu_counter *counter, const struct gpu_pmu_span *span, u32 flags)
{
	struct gpu_pmu_reader *reader = counter->stream->reader;
	struct gpu_pmu_batch *batch = &counter->stream->batch;

	batch->nr_reports = span->nr;
	batch->flags |= flags;
	if (reader->write(reader, counter, span)) {
		batch->flags = counter->stream->batch_flags;
		batch->lost = 0;
	} else {
		batch->flags &= ~flags;
		if (batch->nr_reports)
			lose(counter, batch->nr_reports, GPU_PMU_BATCH_LOST_RING);
	}
	batch->sequence++;
}

/* Returns how many reports are ready. Sets *@alarm if the hardware has lost some. */
static unsigned int count_ready(struct gpu_pmu_counter *counter, bool *alarm)
{
	int ready;

	*alarm = false;
	ready = ops(counter)->poll(priv(counter), alarm);
	if (*alarm || ready == -ESTALE)
		lose(counter, 0, GPU_PMU_BATCH_LOST_HW);
	if (ready >= 0) {
		gpu_pmu_gap_mark(counter, false);
		return ready;
	}

	gpu_pmu_gap_fault(counter);
	if (ready == -ESTALE)
		gpu_pmu_unit_stale(counter);
	return 0;
}

static void pair_clocks(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_stream *stream = counter->stream;

	stream->batch.gpu_time = ops(counter)->clock(priv(counter));
	stream->batch.cpu_time = stream->reader->clock(stream->reader);
}

/* Gets the next run of reports, and counts them and the loss before them. */
static bool next_span(struct gpu_pmu_counter *counter, struct gpu_pmu_span *span)
{
	unsigned int fitting = MAX_BATCH_BYTES / counter->stream->batch.report_size;

	*span = (struct gpu_pmu_span){ .nr = min_t(u32, fitting, GPU_PMU_BATCH_MAX_REPORTS) };
	ops(counter)->peek(priv(counter), span);
	if (span->lost || span->broken)
		lose(counter, span->lost, GPU_PMU_BATCH_LOST_HW);
	counter->total += span->nr + span->lost;
	return span->nr;
}

static void drain(struct gpu_pmu_counter *counter, u64 deadline)
{
	struct gpu_pmu_stream *stream = counter->stream;
	u64 sequence = stream->batch.sequence;
	struct gpu_pmu_span span;
	bool alarm, late = false;
	int ready;

	ready = count_ready(counter, &alarm);
	if (ready < stream->batch.wakeup && !alarm && !stream->draining)
		return;

	pair_clocks(counter);
	while (!late && next_span(counter, &span)) {
		write_batch(counter, &span, 0);
		ops(counter)->consume(priv(counter), span.nr);
		ready -= span.nr;
		late = ktime_get_ns() >= deadline;
	}
	stream->draining = late && ready > 0;
	if (alarm && stream->batch.sequence == sequence)
		write_batch(counter, &no_reports, 0);
}

/* Delivers the reports that are due. Returns false if @deadline came first. */
bool gpu_pmu_streams_drain(struct gpu_pmu_selection *sel, u64 deadline)
{
	struct gpu_pmu_counter *counter;

	lockdep_assert_held(&gpu_pmu_count_lock);

	/* In turn, so that a busy tile does not starve the next. */
	for (unsigned int i = 0; i < sel->nr_counters; i++) {
		sel->turn = (sel->turn + 1) % sel->nr_counters;
		counter = sel->counters[sel->turn];
		if (counter->started)
			drain(counter, deadline);
		if (ktime_get_ns() >= deadline)
			return false;
	}
	return true;
}

/* Empties a stopped stream. Reports that are not written, for want of budget, count as lost. */
static void empty(struct gpu_pmu_counter *counter, bool write)
{
	unsigned int cost = write ? counter->stream->reader->cost + COPY_COST : SKIP_COST;
	struct gpu_pmu_span span;
	unsigned int ready;
	bool alarm;

	ready = count_ready(counter, &alarm);
	if (write)
		pair_clocks(counter);

	while (next_span(counter, &span)) {
		ready -= min(ready, span.nr);
		if (!gpu_pmu_afford(cost)) {
			counter->total += ready;
			lose(counter, span.nr + ready, GPU_PMU_BATCH_LOST_HW);
			ops(counter)->consume(priv(counter), span.nr + ready);
			/* A fed unit has kept the count of what was lost among and after those. */
			if (counter->signal->unit->fed)
				next_span(counter, &span);
			break;
		}

		if (write)
			write_batch(counter, &span, 0);
		else
			lose(counter, span.nr, GPU_PMU_BATCH_LOST_HW);
		ops(counter)->consume(priv(counter), span.nr);
	}
}

/* Stops an event's streams, and delivers their last reports. */
void gpu_pmu_streams_flush(struct gpu_pmu_selection *sel)
{
	struct gpu_pmu_counter **counter, **end = sel->counters + sel->nr_counters;

	lockdep_assert_held(&gpu_pmu_count_lock);

	/* All tiles stop first, so that one wait serves for the last reports of each. */
	for (counter = sel->counters; counter < end; counter++)
		if ((*counter)->started)
			stop_unit(*counter);

	for (counter = sel->counters; counter < end; counter++) {
		if ((*counter)->started)
			empty(*counter, true);
		if ((*counter)->started || end_outage(*counter, ktime_get_ns()))
			write_batch(*counter, &no_reports, GPU_PMU_BATCH_STOP);
		(*counter)->started = false;
	}
}

/* Stops a stream from a context that may not write to its reader. Its last reports are lost. */
void gpu_pmu_stream_abort(struct gpu_pmu_counter *counter)
{
	u64 now = stop_unit(counter);

	empty(counter, false);
	gpu_pmu_stream_orphan(counter->stream, now);
}

/* Returns how many of the GPU's streams got the marker, or the error of one that did not. */
int gpu_pmu_streams_mark(struct gpu_pmu_gpu *gpu, u32 tiles, u32 value)
{
	struct gpu_pmu_counter *counter;
	int nr = 0, err = 0;
	u8 tile;

	guard(count_lock)();
	for_each_active(counter, gpu) {
		tile = FIELD_GET(GPU_PMU_KEY_TILE, counter->key);
		if (counter->stream && counter->started &&
		    (!tiles || (tile < GPU_PMU_MAX_TILES && tiles & BIT(tile)))) {
			err = ops(counter)->mark(priv(counter), value) ?: err;
			nr++;
		}
	}
	return err ?: nr;
}
