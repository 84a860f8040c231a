// SPDX-License-Identifier: GPL-2.0-only
/*
 * Batches: what a stream's reader is told, between a unit that loses reports
 * and a ring that is sometimes full. Each report is its own serial number.
 */
#include "rig.h"

#define CAPACITY	512
#define CLOCK_HZ	1000000
#define PERIOD		1000
#define GPU_TIME	0x1111
#define CPU_TIME	0x2222
#define CONFIG(event)	GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_##event)

struct tile {
	struct rig *rig;
	struct gpu_pmu_counter *lost;

	/* The unit: a buffer, the next report to make, and the next that the core expects. */
	u64 buffer[CAPACITY];
	u32 head, tail;
	u64 made, told;
	bool running, alarm;
	u32 overtaken_percent;

	/* The reader: what it should find in the next batch, and what has reached it. */
	u32 flags;
	u64 sequence, next, received;
	unsigned int nr_stops;
};

struct model {
	struct rig *rig;
	struct perf_event perf;
	struct gpu_pmu_event ev;
	struct gpu_pmu_counter *counters[RIG_TILES];
	struct gpu_pmu_stream streams[RIG_TILES];
	struct tile tiles[RIG_TILES];
	u32 wakeup;
	unsigned int full_percent;
	u8 ring[sizeof(struct gpu_pmu_batch) + GPU_PMU_BATCH_MAX_REPORTS * sizeof(u64)]
		__aligned(8);
};

static int unit_start(void *priv, u64 *period)
{
	struct tile *tile = priv;

	RIG_CHECK(tile->rig, !tile->running && *period == PERIOD);
	tile->running = true;
	tile->flags |= GPU_PMU_BATCH_START;
	return 0;
}

static void unit_stop(void *priv)
{
	((struct tile *)priv)->running = false;
}

static int unit_poll(void *priv, bool *lost)
{
	struct tile *tile = priv;

	*lost = tile->alarm;
	tile->alarm = false;
	if (*lost)
		tile->flags |= GPU_PMU_BATCH_LOST_HW;
	return tile->tail - tile->head;
}

static void unit_peek(void *priv, struct gpu_pmu_span *span)
{
	struct tile *tile = priv;
	u32 nr = 0, first = tile->head % CAPACITY;
	u32 most = min3(span->nr, tile->tail - tile->head, CAPACITY - first);
	u64 *reports = &tile->buffer[first];

	span->lost = (most ? reports[0] : tile->made) - tile->told;
	tile->told += span->lost;
	if (span->lost)
		tile->flags |= GPU_PMU_BATCH_LOST_HW;

	while (nr < most && reports[nr] == tile->told + nr)
		nr++;
	span->reports = reports;
	span->nr = nr;
}

static void unit_consume(void *priv, unsigned int nr)
{
	struct tile *tile = priv;

	RIG_CHECK(tile->rig, nr <= tile->tail - tile->head);
	tile->head += nr;
	tile->told += nr;
}

static bool unit_overtaken(void *priv)
{
	struct tile *tile = priv;

	if (rig_below(tile->rig, 100) >= tile->overtaken_percent)
		return false;

	tile->flags |= GPU_PMU_BATCH_LOST_HW;
	return true;
}

static int unit_mark(void *priv, u32 value)
{
	return -EIO;
}

static u64 unit_clock(void *priv)
{
	return GPU_TIME;
}

static u64 event_clock(void)
{
	return CPU_TIME;
}

/* The unit has no counter, but must have these ops. */
static int no_start(void *priv, struct gpu_pmu_hw_counter *hw)
{
	return -EIO;
}

static int no_read(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta)
{
	return -EIO;
}

static void check_header(struct model *m, const struct gpu_pmu_batch *batch)
{
	struct rig *rig = m->rig;

	RIG_CHECK(rig, batch->version == GPU_PMU_BATCH_VERSION && batch->size == sizeof(*batch));
	RIG_CHECK(rig, batch->device == gpu_pmu_device_index(rig->dev) && !batch->set);
	RIG_CHECK(rig, batch->format == GPU_PMU_FORMAT_OA_XEHP && batch->report_size == 8);
	RIG_CHECK(rig, batch->period == PERIOD && batch->clock_hz == CLOCK_HZ);
	RIG_CHECK(rig, batch->gpu_time == GPU_TIME && batch->cpu_time == CPU_TIME);
	RIG_CHECK(rig, batch->wakeup == m->wakeup);
	RIG_CHECK(rig, batch->nr_reports <= GPU_PMU_BATCH_MAX_REPORTS);
}

/* Copies a sample's raw data as perf does: a part that crosses a page goes in two pieces. */
static u32 copy_raw(struct model *m, const struct perf_raw_frag *frag)
{
	u32 first, size = 0;

	for (; frag; frag = perf_raw_frag_last(frag) ? NULL : frag->next) {
		first = rig_below(m->rig, 2) ? frag->size : 4 + 4 * rig_below(m->rig, 18);
		first = min(first, frag->size);
		if (!frag->copy)
			memcpy(m->ring + size, frag->data, frag->size);
		else
			frag->copy(m->ring + size, frag->data, 0, first);
		if (frag->copy && first < frag->size)
			frag->copy(m->ring + size + first, frag->data, first, frag->size - first);
		size += frag->size;
	}
	return size;
}

/* Looks at the header, which perf would not copy into a full ring. */
static struct tile *writing_tile(struct model *m, const struct perf_raw_frag *header)
{
	header->copy(m->ring, header->data, 0, header->size);
	return &m->tiles[((struct gpu_pmu_batch *)m->ring)->tile];
}

/* Stands for perf's ring and its reader. */
static void receive(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct model *m = container_of(event, struct model, perf);
	struct tile *tile = writing_tile(m, &data->raw->frag);
	const struct gpu_pmu_batch *batch = (void *)m->ring;
	bool full = rig_below(m->rig, 100) < m->full_percent;
	bool last = !tile->running && !batch->nr_reports;
	u32 i, size, nr_offered = batch->nr_reports;
	const u64 *reports = (void *)(batch + 1);
	struct rig *rig = m->rig;

	if (!full) {
		size = copy_raw(m, &data->raw->frag);
		RIG_CHECK(rig, size == sizeof(*batch) + nr_offered * sizeof(u64));
	}

	check_header(m, batch);
	RIG_CHECK(rig, batch->sequence == tile->sequence);
	RIG_CHECK(rig, batch->flags == (tile->flags | (last ? GPU_PMU_BATCH_STOP : 0)));
	RIG_CHECK(rig, data->period == batch->nr_reports + batch->lost);
	tile->sequence++;
	tile->nr_stops += last;

	if (full) {
		atomic64_inc(&event->lost_samples);
		if (batch->nr_reports)
			tile->flags |= GPU_PMU_BATCH_LOST_RING;
		return;
	}

	tile->flags = 0;
	tile->next += batch->lost;
	for (i = 0; i < batch->nr_reports; i++)
		RIG_CHECK(rig, reports[i] == tile->next + i);
	tile->next += batch->nr_reports;
	tile->received += batch->nr_reports;
}

static void add_tile(struct rig *rig, struct tile *tile, u8 number)
{
	static const struct gpu_pmu_event_info events[] = {
		{ GPU_PMU_OA_REPORT }, { GPU_PMU_OA_REPORTS_LOST },
	};
	static const struct gpu_pmu_unit_ops ops = { .start = no_start, .read = no_read };
	static const struct gpu_pmu_stream_ops stream_ops = {
		.start = unit_start, .stop = unit_stop, .poll = unit_poll, .peek = unit_peek,
		.consume = unit_consume, .mark = unit_mark, .clock = unit_clock,
		.overtaken = unit_overtaken,
	};
	struct gpu_pmu_unit_info info = {
		.id = GPU_PMU_UNIT_OA,
		.tile = number,
		.events = events,
		.nr_events = ARRAY_SIZE(events),
		.ops = &ops,
		.priv = tile,
		.stream = { &stream_ops, GPU_PMU_FORMAT_OA_XEHP, sizeof(u64), CAPACITY, CLOCK_HZ },
	};

	tile->rig = rig;
	rig_add_unit(rig, &info);
}

/* The event is never given to perf, so no timer drains it behind the case's back. */
static struct model *build(struct rig *rig, u32 sample_period, unsigned int full_percent)
{
	struct model *m = rig_alloc(rig, sizeof(*m));
	struct gpu_pmu_event *ev = &m->ev;
	unsigned int i;

	rig_reset(rig);
	for (i = 0; i < RIG_TILES; i++)
		add_tile(rig, &m->tiles[i], i);
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_device_register(rig->dev), 0);

	m->rig = rig;
	m->wakeup = min_t(u32, sample_period, CAPACITY / 2);
	m->full_percent = full_percent;
	m->perf.attr.sample_period = sample_period;
	m->perf.attr.sample_type = PERF_SAMPLE_RAW;
	m->perf.overflow_handler = receive;
	m->perf.clock = event_clock;
	m->perf.pmu_private = ev;
	/* The core asks only whether there is a ring. */
	m->perf.rb = ZERO_SIZE_PTR;

	ev->perf = &m->perf;
	gpu_pmu_reader_init(ev, RIG_TILES);
	ev->sel.counters = m->counters;
	ev->sel.streams = m->streams;
	ev->sel.nr_counters = RIG_TILES;
	for (i = 0; i < RIG_TILES; i++) {
		m->tiles[i].lost = rig_counter(rig, CONFIG(REPORTS_LOST), i, 0, NULL);
		m->streams[i].reader = &ev->reader;
		m->counters[i] = rig_counter(rig, CONFIG(REPORT), i, 0, NULL);
		m->counters[i]->stream = &m->streams[i];
	}
	return m;
}

static void make_reports(struct tile *tile, u32 nr, bool lossy)
{
	for (; nr; nr--, tile->made++) {
		if (tile->tail - tile->head == CAPACITY || (lossy && !rig_below(tile->rig, 100)))
			tile->alarm = true;
		else
			tile->buffer[tile->tail++ % CAPACITY] = tile->made;
	}
}

/* Whatever the core has taken from the unit was either received or counted as lost. */
static void check_totals(struct model *m)
{
	const struct tile *tile;
	unsigned int i;

	for (i = 0; i < RIG_TILES; i++) {
		tile = &m->tiles[i];
		RIG_CHECK(m->rig, m->counters[i]->total == tile->told);
		RIG_CHECK(m->rig, tile->lost->total == tile->told - tile->received);
	}
}

static void start(struct model *m)
{
	unsigned long flags = gpu_pmu_lock();
	unsigned int i;

	for (i = 0; i < RIG_TILES; i++)
		RIG_CHECK(m->rig, !gpu_pmu_counter_acquire(m->counters[i]));
	gpu_pmu_unlock(flags);
	rig_verify(m->rig);
}

static void drain(struct model *m)
{
	unsigned long flags = gpu_pmu_lock();
	u64 sequence[RIG_TILES];
	bool due[RIG_TILES];
	struct tile *tile;
	unsigned int i;

	for (i = 0; i < RIG_TILES; i++) {
		tile = &m->tiles[i];
		due[i] = tile->alarm || tile->tail - tile->head >= m->wakeup;
		sequence[i] = tile->sequence;
	}
	RIG_CHECK(m->rig, gpu_pmu_streams_drain(&m->ev.sel, U64_MAX));
	for (i = 0; i < RIG_TILES; i++) {
		tile = &m->tiles[i];
		RIG_CHECK(m->rig, (tile->sequence != sequence[i]) == due[i]);
		RIG_CHECK(m->rig, !due[i] || tile->told == tile->made);
	}
	check_totals(m);
	gpu_pmu_unlock(flags);
	rig_verify(m->rig);
}

/* Without @flush the streams are cut off, as when their device goes. */
static void stop(struct model *m, bool flush)
{
	unsigned long flags = gpu_pmu_lock();
	struct tile *tile;
	unsigned int i;

	for (i = 0; i < RIG_TILES; i++) {
		tile = &m->tiles[i];
		tile->nr_stops = 0;
		if (!flush && tile->head != tile->tail)
			tile->flags |= GPU_PMU_BATCH_LOST_HW;
		gpu_pmu_counter_release(m->counters[i]);
	}
	gpu_pmu_latch_begin(GPU_PMU_LARGE_BUDGET);
	if (flush)
		gpu_pmu_streams_flush(&m->ev.sel);
	gpu_pmu_counters_sweep(true);

	for (tile = m->tiles; tile < m->tiles + RIG_TILES; tile++) {
		RIG_CHECK(m->rig, !tile->running && tile->told == tile->made);
		RIG_CHECK(m->rig, tile->nr_stops == flush);
		RIG_CHECK(m->rig, !flush || m->full_percent || tile->next == tile->made);
	}
	check_totals(m);
	gpu_pmu_unlock(flags);
	rig_verify(m->rig);
}

static void follow_model(struct rig *rig, bool lossy, unsigned int full_percent)
{
	unsigned int round, run, i;
	struct model *m;

	for (round = 0; round < 6; round++) {
		m = build(rig, 1 + rig_bits(rig, 2 * round), full_percent);
		for (run = 0; run < 8; run++) {
			start(m);
			for (i = rig_below(rig, 40); i; i--) {
				drain(m);
				make_reports(&m->tiles[rig_below(rig, RIG_TILES)],
					     rig_bits(rig, rig_below(rig, lossy ? 11 : 9)), lossy);
			}
			stop(m, !lossy || rig_below(rig, 4));
		}
		if (!lossy && !full_percent)
			KUNIT_ASSERT_EQ(rig->test, m->tiles[0].received, m->tiles[0].made);
	}
}

static void every_report_arrives_in_order(struct kunit *test)
{
	follow_model(test->priv, false, 0);
}

static void losses_in_the_unit_are_told(struct kunit *test)
{
	follow_model(test->priv, true, 0);
}

static void losses_in_the_ring_are_told(struct kunit *test)
{
	follow_model(test->priv, false, 30);
}

static void both_losses_add_up(struct kunit *test)
{
	follow_model(test->priv, true, 50);
	follow_model(test->priv, true, 100);
}

static void overtaken_copy_is_lost_in_its_own_batch(struct kunit *test)
{
	struct model *m = build(test->priv, 1, 0);
	struct tile *tile = &m->tiles[0];
	unsigned int i;

	tile->overtaken_percent = 30;
	start(m);
	for (i = 0; i < 200; i++) {
		make_reports(tile, 1 + rig_below(m->rig, CAPACITY), false);
		drain(m);
		KUNIT_ASSERT_EQ(test, tile->next, tile->made);
	}
	stop(m, true);
	KUNIT_EXPECT_GT(test, tile->received, 0);
	KUNIT_EXPECT_LT(test, tile->received, tile->made);
}

/* A late drain writes one batch. The rest follows, though it is less than a wakeup. */
static void late_drains_take_the_tiles_in_turn(struct kunit *test)
{
	struct model *m = build(test->priv, 2 * GPU_PMU_BATCH_MAX_REPORTS, 0);
	unsigned long flags;
	unsigned int i;
	bool done;

	start(m);
	for (i = 0; i < RIG_TILES; i++)
		make_reports(&m->tiles[i], 2 * GPU_PMU_BATCH_MAX_REPORTS + 1, false);

	for (i = 1; i <= 3 * RIG_TILES; i++) {
		flags = gpu_pmu_lock();
		done = gpu_pmu_streams_drain(&m->ev.sel, 0);
		gpu_pmu_unlock(flags);
		KUNIT_ASSERT_FALSE(test, done);
		KUNIT_ASSERT_EQ(test, m->tiles[0].sequence + m->tiles[1].sequence, i);
		KUNIT_ASSERT_EQ(test, min(m->tiles[0].sequence, m->tiles[1].sequence), i / 2);
	}

	/* That was all, so the next report is held back again. */
	make_reports(&m->tiles[0], 1, false);
	drain(m);
	stop(m, true);
}

static struct kunit_case batch_cases[] = {
	KUNIT_CASE(every_report_arrives_in_order),
	KUNIT_CASE(losses_in_the_unit_are_told),
	KUNIT_CASE(losses_in_the_ring_are_told),
	KUNIT_CASE(both_losses_add_up),
	KUNIT_CASE(overtaken_copy_is_lost_in_its_own_batch),
	KUNIT_CASE(late_drains_take_the_tiles_in_turn),
	{}
};

static struct kunit_suite batch_suite = {
	.name = "gpu_pmu_batch",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = batch_cases,
};

kunit_test_suite(batch_suite);
