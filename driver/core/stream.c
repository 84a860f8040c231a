// SPDX-License-Identifier: GPL-2.0-only
/*
 * Streams: moving a unit's reports into perf's ring, and accounting for each.
 *
 * A stream's counter totals the reports that were delivered or known lost.
 * Everything here runs under the count lock.
 */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/perf_event.h>

#include "core.h"

#define DEFAULT_REPORT_NS	NSEC_PER_MSEC

/* Held back for longer, a report's 32-bit timestamp could not be dated by its batch. */
#define MAX_HOLD_TICKS		BIT_ULL(30)

static u64 report_ns(const struct gpu_pmu_event *ev)
{
	const struct perf_event_attr *attr = &ev->perf->attr;

	if (attr->config2)
		return attr->config2;
	return ev->by_time ? div_u64(NSEC_PER_SEC, attr->sample_freq) : DEFAULT_REPORT_NS;
}

int gpu_pmu_stream_start(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	struct gpu_pmu_stream *stream = counter->stream;
	const struct gpu_pmu_event *ev = stream->ev;
	struct gpu_pmu_batch *batch = &stream->batch;
	u64 period = mul_u64_u64_div_u64(report_ns(ev), unit->stream.clock_hz, NSEC_PER_SEC);
	u64 most;
	int err;

	err = unit->stream.ops->start(unit->priv, &period);
	if (err)
		return err;

	batch->version = GPU_PMU_BATCH_VERSION;
	batch->size = sizeof(*batch);
	batch->device = counter->node->index;
	batch->tile = unit->tile;
	batch->set = counter->set ? counter->set->id : 0;
	batch->format = unit->stream.format;
	batch->report_size = unit->stream.report_size;
	batch->flags |= GPU_PMU_BATCH_START;
	batch->period = period;
	batch->clock_hz = unit->stream.clock_hz;

	/* The other half of the buffer is for what comes until the next look. */
	most = min_t(u64, unit->stream.capacity / 2, div64_u64(MAX_HOLD_TICKS, period));
	batch->wakeup = ev->by_time ? 1 : min(ev->perf->attr.sample_period, most) ?: 1;
	stream->draining = false;
	return 0;
}

static void lose(struct gpu_pmu_counter *counter, u64 nr, u32 why)
{
	const struct gpu_pmu_signal *signal = counter->signal->unit->lost;
	struct gpu_pmu_counter *lost = NULL;

	counter->stream->batch.lost += nr;
	counter->stream->batch.flags |= why;

	if (signal)
		lost = gpu_pmu_counter_find(counter->node,
					    gpu_pmu_key(signal->config, signal->tile, 0));
	if (lost)
		lost->total += nr;
}

/* The reports are copied once, by perf, from the unit's buffer into the ring. */
static void write_batch(struct gpu_pmu_counter *counter, const struct gpu_pmu_span *span, u32 flags)
{
	struct gpu_pmu_batch *batch = &counter->stream->batch;
	struct perf_event *event = counter->stream->ev->perf;
	struct perf_raw_frag reports = {
		.data = span->reports,
		.size = span->nr * batch->report_size,
	};
	struct perf_raw_record raw = {
		.frag.next = span->nr ? &reports : NULL,
		.frag.data = batch,
		.frag.size = sizeof(*batch),
	};
	bool written;

	batch->nr_reports = span->nr;
	batch->flags |= flags;
	written = !is_sampling_event(event) ||
		  gpu_pmu_write_sample(event, span->nr + batch->lost, &raw);
	batch->sequence++;

	if (written) {
		batch->flags = 0;
		batch->lost = 0;
	} else {
		batch->flags &= ~flags;
		if (span->nr)
			lose(counter, span->nr, GPU_PMU_BATCH_LOST_RING);
	}
}

/* Returns how many reports are ready; *@alarm is set if the hardware has lost some. */
static unsigned int look(struct gpu_pmu_counter *counter, bool *alarm)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	int ready;

	*alarm = false;
	ready = unit->stream.ops->poll(unit->priv, alarm);
	if (*alarm || ready == -ESTALE)
		lose(counter, 0, GPU_PMU_BATCH_LOST_HW);

	if (ready < 0)
		gpu_pmu_gap_lose(counter->node, GPU_PMU_NEWS_BROKEN);
	gpu_pmu_gap_mark(counter, ready < 0);
	if (ready == -ESTALE)
		gpu_pmu_setup_lost(counter->node, unit);
	return max(ready, 0);
}

static void pair_clocks(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	struct gpu_pmu_stream *stream = counter->stream;

	stream->batch.gpu_time = unit->stream.ops->clock(unit->priv);
	stream->batch.cpu_time = stream->ev->perf->clock();
}

/* Accounts for the next run of reports, and for the loss before it. */
static bool next_span(struct gpu_pmu_counter *counter, struct gpu_pmu_span *span)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;

	*span = (struct gpu_pmu_span){ .nr = GPU_PMU_BATCH_MAX_REPORTS };
	unit->stream.ops->peek(unit->priv, span);
	if (span->lost)
		lose(counter, span->lost, GPU_PMU_BATCH_LOST_HW);
	counter->total += span->nr + span->lost;
	return span->nr;
}

/* Returns false if @deadline came first. */
static bool deliver(struct gpu_pmu_counter *counter, u64 deadline)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	struct gpu_pmu_span span;

	pair_clocks(counter);
	while (next_span(counter, &span)) {
		write_batch(counter, &span, 0);
		unit->stream.ops->consume(unit->priv, span.nr);
		if (ktime_get_ns() >= deadline)
			return false;
	}
	return true;
}

static void drain(struct gpu_pmu_counter *counter, u64 deadline)
{
	struct gpu_pmu_stream *stream = counter->stream;
	const struct gpu_pmu_span nothing = {};
	u64 sequence = stream->batch.sequence, before = counter->total;
	unsigned int ready;
	bool alarm;

	ready = look(counter, &alarm);
	if (ready < stream->batch.wakeup && !alarm && !stream->draining)
		return;

	/* A deadline that came with the last batch has left nothing to go on with. */
	stream->draining = !deliver(counter, deadline) && counter->total - before < ready;
	if (alarm && stream->batch.sequence == sequence)
		write_batch(counter, &nothing, 0);
}

/* Delivers what is due. If @deadline comes first it returns false, and later goes on. */
bool gpu_pmu_streams_drain(struct gpu_pmu_event *ev, u64 deadline)
{
	struct gpu_pmu_counter *counter;
	unsigned int i;

	lockdep_assert_held(&gpu_pmu_count_lock);

	/* In turn, so that a busy tile does not starve the next. */
	for (i = 0; i < ev->nr_counters; i++) {
		ev->turn = (ev->turn + 1) % ev->nr_counters;
		counter = ev->counters[ev->turn];
		if (counter->started)
			drain(counter, deadline);
		if (ktime_get_ns() >= deadline)
			return false;
	}
	return true;
}

/* Stops an event's streams and delivers all that is left of them. */
void gpu_pmu_streams_flush(struct gpu_pmu_event *ev)
{
	const struct gpu_pmu_span nothing = {};
	struct gpu_pmu_counter *counter;
	struct gpu_pmu_unit *unit;
	unsigned int i;
	bool alarm;

	lockdep_assert_held(&gpu_pmu_count_lock);

	/* All first, so that one wait serves for the last reports of each. */
	for (i = 0; i < ev->nr_counters; i++) {
		if (ev->counters[i]->started) {
			unit = ev->counters[i]->signal->unit;
			unit->stream.ops->stop(unit->priv);
		}
	}

	for (i = 0; i < ev->nr_counters; i++) {
		counter = ev->counters[i];
		if (!counter->started)
			continue;

		look(counter, &alarm);
		deliver(counter, U64_MAX);
		write_batch(counter, &nothing, GPU_PMU_BATCH_STOP);
		counter->started = false;
		gpu_pmu_counter_retire(counter);
	}
	gpu_pmu_fold(ev);
}

/* Stops a stream where its ring cannot be written. What is left of it is lost. */
void gpu_pmu_stream_abort(struct gpu_pmu_counter *counter)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	struct gpu_pmu_span span;
	bool alarm;

	unit->stream.ops->stop(unit->priv);
	look(counter, &alarm);
	while (next_span(counter, &span)) {
		lose(counter, span.nr, GPU_PMU_BATCH_LOST_HW);
		unit->stream.ops->consume(unit->priv, span.nr);
	}
}

/* Returns how many of the node's streams it marked, or the error of one that it did not. */
int gpu_pmu_streams_mark(struct gpu_pmu_node *node, u32 tiles, u32 value)
{
	unsigned long flags = gpu_pmu_lock();
	struct gpu_pmu_counter *counter;
	struct gpu_pmu_unit *unit;
	int nr = 0, err = 0;

	list_for_each_entry(counter, &node->active, active) {
		if (!counter->stream || !counter->started)
			continue;

		unit = counter->signal->unit;
		if (tiles && (unit->tile >= GPU_PMU_MAX_TILES || !(tiles & BIT(unit->tile))))
			continue;
		err = unit->stream.ops->mark(unit->priv, value) ?: err;
		nr++;
	}
	gpu_pmu_unlock(flags);

	return err ?: nr;
}
