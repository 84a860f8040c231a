// SPDX-License-Identifier: GPL-2.0-only
/*
 * The OA report buffer.
 *
 * The tail pointer can run ahead of the data, so it only says where to look.
 * The first two words of each report are zeroed once it is consumed, and writes
 * land in order. So a report whose first words are not zero has begun, those
 * before it are whole, and it is whole itself a moment later.
 *
 * The hardware says that it lost reports, but not where or how many. Both come
 * from the gaps in the timestamps of timer reports.
 */
#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/log2.h>
#include <linux/regmap.h>

#include "oa.h"

/* The moment that a write is given to land. */
#define LAND_US			100

/* Well short of the wrap of a 32-bit timestamp. */
#define MAX_PERIOD_SHIFT	30

#define REPORT_ID_TIMER		BIT(19)

struct report {
	__le32 id;
	__le32 timestamp;
	u8 rest[OA_REPORT_SIZE - 8];
};

static u32 capacity(const struct oa *oa)
{
	return oa->info.size / OA_REPORT_SIZE;
}

static struct report *report_at(const struct oa *oa, u32 position)
{
	return (struct report *)oa->info.buffer + (position & (capacity(oa) - 1));
}

static bool has_begun(const struct report *report)
{
	return READ_ONCE(report->id) || READ_ONCE(report->timestamp);
}

/* Gives the position of the first report that the tail is not yet past. */
static int read_tail(struct oa *oa, u32 *position)
{
	u32 tail, offset;
	int err;

	err = regmap_read(oa->info.map, OA_TAIL, &tail);
	if (err)
		return err;

	offset = tail - oa->info.gpu_address;
	if (offset >= oa->info.size)
		return tail == U32_MAX ? -EIO : -ESTALE;

	*position = oa->ring.head + (offset / OA_REPORT_SIZE - oa->ring.head) % capacity(oa);
	return 0;
}

/* Reports from the head to the end of the buffer. */
static u32 to_end(const struct oa *oa)
{
	return capacity(oa) - (oa->ring.head & (capacity(oa) - 1));
}

static void oa_consume(void *priv, unsigned int nr)
{
	struct oa *oa = priv;
	struct report *report, *end;
	u32 run, offset;

	/* No report needs to be cleared twice. */
	if (nr > capacity(oa)) {
		oa->ring.head += nr - capacity(oa);
		nr = capacity(oa);
	}

	for (; nr; nr -= run) {
		run = min(nr, to_end(oa));
		report = report_at(oa, oa->ring.head);
		for (end = report + run; report < end; report++) {
			report->id = 0;
			report->timestamp = 0;
		}
		oa->ring.head += run;
	}

	/* The GPU must not be let in before we are done with the reports. */
	mb();
	/* If this fails the buffer seems fuller than it is, until the next write. */
	offset = oa->ring.head % capacity(oa) * OA_REPORT_SIZE;
	regmap_write(oa->info.map, OA_HEAD, oa->info.gpu_address + offset);
}

/* Empties the buffer, with the timer off. After an overflow any of it may be in use. */
static int discard(struct oa *oa, bool overflowed)
{
	struct oa_ring *ring = &oa->ring;
	u32 tail;
	int err;

	err = read_tail(oa, &tail);
	if (!err && (overflowed || tail != ring->head)) {
		udelay(LAND_US);
		err = read_tail(oa, &tail);
	}
	if (err)
		return err;

	oa_consume(oa, tail - ring->head + (overflowed ? capacity(oa) : 0));
	ring->whole = ring->head;
	ring->begun = ring->head;
	return regmap_write(oa->info.map, OA_STATUS, 0);
}

static u64 oa_clock(void *priv)
{
	struct oa *oa = priv;

	return oa->info.clock(oa->info.priv);
}

/* Gives up on the timer reports that were due until @time. */
static void lose_until(struct oa_ring *ring, u64 time)
{
	if (time > ring->accounted) {
		ring->lost += (time >> ring->shift) - (ring->accounted >> ring->shift);
		ring->accounted = time;
	}
}

static int recover_from_overflow(struct oa *oa)
{
	struct oa_ring *ring = &oa->ring;
	int err;

	err = regmap_write(oa->info.map, OA_TIMER, OA_TIMER_COUNTER_RESUME) ?: discard(oa, true);
	if (ring->stopped_at)
		return err;

	lose_until(ring, oa_clock(oa));
	/* Having the unit set up afresh is the way back from a timer that stays off. */
	return regmap_write(oa->info.map, OA_TIMER, ring->timer) ? -ESTALE : err;
}

static int oa_stream_start(void *priv, u64 *period)
{
	struct oa *oa = priv;
	struct oa_ring *ring = &oa->ring;
	unsigned int shortest = order_base_2(DIV_ROUND_UP(oa->info.clock_hz, (u32)USEC_PER_SEC));
	u32 status, timer;
	int err;

	ring->shift = clamp_t(unsigned int, ilog2(*period | 1), shortest ?: 1, MAX_PERIOD_SHIFT);
	ring->timer = OA_TIMER_COUNTER_RESUME | OA_TIMER_ON |
		      FIELD_PREP(OA_TIMER_EXPONENT, ring->shift - 1);
	ring->lost = 0;
	ring->doubtful = false;
	ring->stopped_at = 0;
	*period = BIT(ring->shift);

	/* A set's own triggers may have made reports while nobody was streaming. */
	err = regmap_read(oa->info.map, OA_STATUS, &status) ?:
	      discard(oa, status & OA_STATUS_OVERFLOW) ?:
	      regmap_write(oa->info.map, OA_TIMER, ring->timer) ?:
	      regmap_read(oa->info.map, OA_TIMER, &timer);
	if (!err && timer != ring->timer)
		err = -EIO;
	if (err)
		regmap_write(oa->info.map, OA_TIMER, OA_TIMER_COUNTER_RESUME);

	ring->accounted = oa_clock(oa);
	return err;
}

static void oa_stream_stop(void *priv)
{
	struct oa *oa = priv;
	u32 tail;

	oa->ring.stop_time = oa_clock(oa);
	/* If this fails the reports go unread, and the next start discards them. */
	regmap_write(oa->info.map, OA_TIMER, OA_TIMER_COUNTER_RESUME);
	/* A read gets the write to the GPU, so that the wait can count from now. */
	read_tail(oa, &tail);
	oa->ring.stopped_at = ktime_get_ns();
}

/* Works out which of the reports before @tail are whole. */
static void find_whole(struct oa *oa, u32 tail)
{
	struct oa_ring *ring = &oa->ring;
	u64 now = ktime_get_ns();
	u32 end = tail;

	if (now - ring->begun_at >= LAND_US * NSEC_PER_USEC)
		ring->whole = ring->begun;

	while ((s32)(end - ring->begun) > 0 && !has_begun(report_at(oa, end - 1)))
		end--;
	if ((s32)(end - ring->begun) > 0) {
		ring->whole = end - 1;
		ring->begun = end;
		ring->begun_at = now;
	}

	/* After the stop and its wait, what has not landed never will. */
	if (ring->stopped_at) {
		ring->whole = ring->begun;
		ring->doubtful |= ring->begun != tail;
	}

	/* The reports are read only after the words that vouch for them. */
	dma_rmb();
}

/* The GPU writes over what is unread. This close to it, it might do so during the copy. */
static bool nearly_full(const struct oa *oa, u32 tail)
{
	u32 margin = (oa->info.clock_hz / (u32)(USEC_PER_SEC / LAND_US)) >> oa->ring.shift;

	return !oa->ring.stopped_at && tail - oa->ring.head + margin >= capacity(oa);
}

static int oa_poll(void *priv, bool *lost)
{
	const u32 losses = OA_STATUS_REPORT_LOST | OA_STATUS_OVERFLOW | OA_STATUS_TRIGGERS_FULL;
	struct oa *oa = priv;
	struct oa_ring *ring = &oa->ring;
	u32 tail, status;
	u64 waited;
	int err;

	waited = ring->stopped_at ? ktime_get_ns() - ring->stopped_at : U64_MAX;
	if (waited < LAND_US * NSEC_PER_USEC)
		udelay(LAND_US - (u32)waited / NSEC_PER_USEC);

	/* The status comes second, so that it covers all that lies before this tail. */
	err = read_tail(oa, &tail) ?: regmap_read(oa->info.map, OA_STATUS, &status);
	if (!err && status == U32_MAX)
		err = -EIO;
	if (!err && nearly_full(oa, tail))
		status |= OA_STATUS_OVERFLOW;
	*lost = !err && status & losses;
	ring->doubtful |= err || *lost;
	if (err)
		return err;

	if (status & OA_STATUS_OVERFLOW)
		return recover_from_overflow(oa);
	/* This can wipe a loss that has only just come, but its gap still tells. */
	if (*lost)
		regmap_write(oa->info.map, OA_STATUS, status & ~losses);

	ring->now = oa_clock(oa);
	find_whole(oa, tail);
	return ring->whole - ring->head;
}

/* The time of a report, which is from before the last poll. */
static u64 date(const struct oa_ring *ring, u32 timestamp)
{
	return ring->now - (u32)(ring->now - timestamp);
}

/* Returns how many of @nr reports come before a gap in the timer's, and counts one ahead. */
static u32 until_gap(struct oa_ring *ring, const struct report *report, u32 nr)
{
	u32 i, last, time, period = BIT(ring->shift);
	u64 first;

	for (i = 0; i < nr && !(le32_to_cpu(report[i].id) & REPORT_ID_TIMER); i++)
		;
	if (i == nr)
		return nr;

	last = le32_to_cpu(report[i].timestamp);
	first = date(ring, last);
	if (first > ring->accounted + period) {
		if (i)
			return i;
		ring->lost += (first - ring->accounted - 1) >> ring->shift;
	}

	/* Half a period is allowed for jitter. */
	for (i++; i < nr; i++) {
		if (!(le32_to_cpu(report[i].id) & REPORT_ID_TIMER))
			continue;
		time = le32_to_cpu(report[i].timestamp);
		if (time - last > period + period / 2)
			break;
		last = time;
	}
	ring->accounted = max(ring->accounted, date(ring, last) + period / 2);
	return i;
}

/* Whether the GPU has run over the unread reports, or cannot be asked. */
static bool oa_overtaken(void *priv)
{
	struct oa *oa = priv;
	u32 status;

	/* The status is read after the reports that it vouches for. */
	rmb();
	if (!regmap_read(oa->info.map, OA_STATUS, &status) && !(status & OA_STATUS_OVERFLOW))
		return false;

	oa->ring.doubtful = true;
	return true;
}

/* A span ends at the end of the buffer, or before a gap. */
static void oa_peek(void *priv, struct gpu_pmu_span *span)
{
	struct oa *oa = priv;
	struct oa_ring *ring = &oa->ring;
	u32 nr = min3(span->nr, ring->whole - ring->head, to_end(oa));
	struct report *first = report_at(oa, ring->head);

	/* A report from after the poll is the sign of an overflow since, and cannot be dated. */
	if (nr && (s32)(le32_to_cpu(first->timestamp) - (u32)ring->now) > 0 && oa_overtaken(oa))
		nr = 0;

	span->reports = first;
	span->nr = until_gap(ring, first, nr);

	/* No later report will show what was lost at the very end. */
	if (!nr && ring->stopped_at && ring->doubtful)
		lose_until(ring, ring->stop_time);

	span->lost = ring->lost;
	ring->lost = 0;
}

/* Tiger Lake has no trigger that carries a value, so it borrows a counter. */
static int mark_in_counter(struct oa *oa, u32 value)
{
	const u32 edge = OA_TRIGGER_ENABLE | OA_TRIGGER_INVERT_C;
	struct regmap *map = oa->info.map;
	u32 before;
	int err;

	err = regmap_read(map, OA_A_WIDE(OA_MARKER_COUNTER), &before) ?:
	      regmap_write(map, OA_A_WIDE(OA_MARKER_COUNTER), value);
	if (err)
		return err;

	oa->marker_bias += (u64)before - value;
	return regmap_write(map, OA_REPORT_TRIGGER_6, edge) ?:
	       regmap_write(map, OA_REPORT_TRIGGER_6, edge | OA_TRIGGER_INVERT_D);
}

static int oa_mark(void *priv, u32 value)
{
	struct oa *oa = priv;

	/* A write to a unit that is off or gone would not fail. */
	if (gpu_pmu_oa_check_on(oa))
		return -EIO;
	if (oa->info.chip == GPU_PMU_OA_TGL)
		return mark_in_counter(oa, value);
	return regmap_write(oa->info.map, OA_MMIO_TRIGGER, value);
}

const struct gpu_pmu_stream_ops gpu_pmu_oa_stream_ops = {
	.start		= oa_stream_start,
	.stop		= oa_stream_stop,
	.poll		= oa_poll,
	.peek		= oa_peek,
	.consume	= oa_consume,
	.mark		= oa_mark,
	.clock		= oa_clock,
	.overtaken	= oa_overtaken,
};
