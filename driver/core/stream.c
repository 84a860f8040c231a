// SPDX-License-Identifier: GPL-2.0-only
/*
 * Streams: moving a unit's reports into perf's ring, and accounting for each.
 *
 * A stream's counter totals the reports that were delivered or known lost.
 * Everything here runs under the count lock.
 */
#include <linux/math64.h>
#include <linux/perf_event.h>

#include "core.h"

#define DEFAULT_REPORT_NS NSEC_PER_MSEC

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
	batch->wakeup = ev->by_time ? 1 : clamp_t(u64, ev->perf->attr.sample_period, 1,
						  unit->stream.capacity / 2);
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

/* Returns how many batches it wrote. */
static unsigned int deliver(struct gpu_pmu_counter *counter, unsigned int budget)
{
	struct gpu_pmu_unit *unit = counter->signal->unit;
	struct gpu_pmu_span span;
	unsigned int nr;

	pair_clocks(counter);
	for (nr = 0; nr < budget && next_span(counter, &span); nr++) {
		write_batch(counter, &span, 0);
		unit->stream.ops->consume(unit->priv, span.nr);
	}
	return nr;
}

/* Delivers what is due, in about @budget batches. Returns how many it wrote. */
unsigned int gpu_pmu_streams_drain(struct gpu_pmu_event *ev, unsigned int budget)
{
	const struct gpu_pmu_span nothing = {};
	struct gpu_pmu_counter *counter;
	unsigned int i, nr, total = 0;
	bool alarm;

	lockdep_assert_held(&gpu_pmu_count_lock);

	/* Equal shares, so that a busy tile does not starve the next. */
	budget = DIV_ROUND_UP(budget, ev->nr_counters);
	for (i = 0; i < ev->nr_counters; i++) {
		counter = ev->counters[i];
		if (!counter->started)
			continue;
		if (look(counter, &alarm) < counter->stream->batch.wakeup && !alarm)
			continue;

		nr = deliver(counter, budget);
		if (!nr)
			write_batch(counter, &nothing, 0);
		total += nr ?: 1;
	}
	return total;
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
		deliver(counter, UINT_MAX);
		write_batch(counter, &nothing, GPU_PMU_BATCH_STOP);
		counter->started = false;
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
