/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A made-up source whose driver lends units: OA on two tiles, and cube cores with two slots. It can
 * be slow, hang, refuse, and lose reports. This replaces the library's sources, so only one file of
 * a program may include it.
 *
 * Each counter is the test's @work times a weight, and starts from zero with its unit.
 */
#ifndef TESTS_LENDER_H
#define TESTS_LENDER_H

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "hw/source.h"
#include "oa_report.h"

#define TICK_NS		16
#define MIN_PERIOD	64
#define DRAIN_MS	10
#define NR_CORES	3
#define SCALAR_CODE	0x10
#define CUBE_CODE	0x20

#define OA_EVENT(name)	GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_##name)

enum { LENT_OA0, LENT_OA1, LENT_AIC, NR_LENT };

static struct lender {
	/* The test sets these. */
	atomic_ullong work;
	atomic_bool hung, incomplete, secret;
	atomic_uint start_ms, stop_ms;
	atomic_uint drop;		/* so many of tile 0's next reports */
	const char *chip;
	unsigned int format;

	atomic_uint probes, reads, waiting;
	struct lent {
		atomic_int refusal;	/* the test sets this errno */
		atomic_bool open;
		atomic_uint tries, starts;
		atomic_uint weight;	/* the value of the set's first write */
		struct unit_config config;
		uint64_t base;		/* the work at the last start */
		uint64_t until;		/* in ticks */
	} units[NR_LENT];
} lender = { .chip = "tglgt2", .format = GPU_PMU_FORMAT_OA_GEN12 };

static bool lender_claims(const struct gpu_address *at)
{
	return true;
}

static void lender_add(struct reader *reader, uint32_t event, uint8_t tile, int core, int lent)
{
	reader_add(reader, &(struct counter) {
		event, tile, core, .scale = { READING_TOTAL, 1, 1, 0, 1ULL << 40 }, .where = lent,
	});
}

static bool lender_probe(struct reader *reader)
{
	struct unit oa = {
		.is = {
			.id = GPU_PMU_UNIT_OA, .takes_sets = true,
			.nr_properties = 11,
			.properties = {
				{ "clock_hz", NS_PER_SECOND / TICK_NS },
				{ "pci_id", 0x9a49 }, { "markers_by_time", 1 },
				{ "pci_revision", 1 }, { "min_freq_mhz", 100 },
				{ "max_freq_mhz", 1300 }, { "slice_mask", 1 },
				{ "subslices_per_slice", 6 }, { "subslice_mask", 0x3f },
				{ "eus_per_subslice", 16 }, { "threads_per_eu", 7 },
			},
			.format = lender.format, .report_size = oa_report_size(lender.format),
			.clock_hz = NS_PER_SECOND / TICK_NS,
			.min_period = MIN_PERIOD, .max_period = 1 << 26,
		},
		.drain_ms = DRAIN_MS,
	};
	const struct unit aic = {
		.is = {
			.id = GPU_PMU_UNIT_AIC, .chip = "910b",
			.nr_slots = 2, .min_code = 1, .max_code = 0xff, .nr_choices = 2,
			.choices = {
				{ GPU_PMU_AICORE_SCALAR_BUSY, SCALAR_CODE },
				{ GPU_PMU_AICORE_CUBE_BUSY, CUBE_CODE },
			},
		},
	};

	lender.probes++;
	strcpy(reader->origin, "lender");
	reader->cadence = (struct cadence) { .refresh_ms = 1, .min_ms = 1, .costly = true };
	reader->incomplete = lender.incomplete;
	lender_add(reader, DEVICE_EVENT(ENERGY), GPU_PMU_TILE_COMMON, NO_INSTANCE, NR_LENT);
	if (lender.secret) {
		reader_absent(reader, GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, 0), "only root may ask");
		return true;
	}

	snprintf(oa.is.chip, sizeof(oa.is.chip), "%s", lender.chip);
	for (; oa.is.tile < 2; oa.is.tile++) {
		reader_add_unit(reader, &oa);
		lender_add(reader, OA_EVENT(CLOCKS), oa.is.tile, NO_INSTANCE, oa.is.tile);
		lender_add(reader, OA_EVENT(B0), oa.is.tile, NO_INSTANCE, oa.is.tile);
	}
	reader_add_unit(reader, &aic);
	for (int i = 0; i < 2 * NR_CORES; i++)
		lender_add(reader, SLOT_EVENT(GPU_PMU_UNIT_AIC, i % 2), 0, i / 2, LENT_AIC);
	return true;
}

static void lender_wait(void)
{
	lender.waiting++;
	while (lender.hung)
		usleep(2000);
	lender.waiting--;
}

static void lender_refuse(struct unit *unit, struct lent *lent)
{
	unit->error = lent->refusal;
	strcpy(unit->reason, "another profiler has it");
	lent->open = false;
}

static void lender_program(struct reader *reader, size_t index)
{
	struct unit *unit = &reader->units[index];
	const struct unit_config *config = &unit->config;
	unsigned int weight = config->set ? config->set->writes[0].value : 0;
	struct lent *lent = &lender.units[index];

	if (lent->open && weight == lent->weight && config->period == lent->config.period &&
	    !memcmp(config->codes, lent->config.codes, sizeof(config->codes)))
		return;

	lent->tries++;
	usleep(lender.start_ms * 1000);
	if (lent->refusal) {
		lender_refuse(unit, lent);
		return;
	}

	unit->error = 0;
	lent->open = true;
	lent->starts++;
	lent->weight = weight;
	lent->base = lender.work;
	for (size_t i = 0; i < reader->nr_counters; i++)
		reader->counters[i].valid &= reader->counters[i].where != index;
}

static void lender_configure(struct reader *reader)
{
	lender_wait();
	for (size_t i = 0; i < reader->nr_units; i++) {
		const struct unit *unit = &reader->units[i];
		struct lent *lent = &lender.units[i];

		if (unit->on) {
			lender_program(reader, i);
		} else if (lent->open) {
			usleep(lender.stop_ms * 1000);
			lent->open = false;
		}
		if (unit->config.since_ns != lent->config.since_ns)
			lent->until = unit->config.since_ns / TICK_NS;
		lent->config = unit->config;
	}
}

/* All words after the header hold the time, so that a torn report shows. */
static void lender_make_report(uint8_t *report, uint32_t time)
{
	for (size_t at = 0; at < oa_report_size(lender.format); at += sizeof(time))
		memcpy(report + at, &time, sizeof(time));
	memcpy(report, &(uint32_t) { OA_ID_TIMER }, sizeof(time));
}

/* Gives the timer's reports up to @end. The driver puts a header before each. */
static void lender_give(struct unit *unit, struct lent *lent, uint64_t end,
			struct unit_reports run)
{
	static uint8_t buffer[300][8 + OA_MAX_REPORT_SIZE];
	uint64_t period = unit->config.period, time = lent->until / period * period + period;

	run.first = buffer[0] + 8;
	run.stride = sizeof(buffer[0]);
	do {
		run.lost = 0;
		for (; time <= end && !unit->is.tile && lender.drop; time += period, lender.drop--)
			run.lost++;
		for (run.nr = 0; time <= end && run.nr < ARRAY_SIZE(buffer); time += period)
			lender_make_report(buffer[run.nr++] + 8, time);
		lent->until = MAX(lent->until, MIN(time - 1, end));
		run.until = lent->until;
		unit->deliver(unit, &run);
	} while (time <= end);
}

static void lender_drain(struct unit *unit, struct lent *lent)
{
	uint64_t now = monotonic_ns(), period = unit->config.period;
	struct unit_reports run = { .gpu_time = now / TICK_NS, .time_ns = now };
	uint8_t marker[OA_MAX_REPORT_SIZE];

	for (size_t i = 0; i < unit->nr_markers; i++) {
		struct unit_reports one = run;

		lender_give(unit, lent, unit->markers[i].time_ns / TICK_NS, run);
		lender_make_report(marker, lent->until / period * period);
		oa_report_make_marker(lender.format, marker, unit->markers[i].value);
		one.first = marker;
		one.nr = 1;
		one.until = lent->until;
		unit->deliver(unit, &one);
	}
	unit->nr_markers = 0;
	lender_give(unit, lent, run.gpu_time, run);
}

static uint64_t lender_value(const struct counter *counter)
{
	const struct lent *lent = &lender.units[counter->where];
	uint64_t work = lender.work - lent->base;

	if (counter->event & GPU_PMU_CONFIG_RAW)
		return work * lent->config.codes[counter->event & 1] * (counter->instance + 1);
	return work * (counter->event == OA_EVENT(B0) ? lent->weight : counter->tile + 1U);
}

static bool lender_read(struct reader *reader)
{
	lender.reads++;
	lender_wait();
	for (size_t i = 0; i < reader->nr_units; i++) {
		struct lent *lent = &lender.units[i];

		if (lent->open && lent->refusal)
			lender_refuse(&reader->units[i], lent);
		if (lent->open && lent->config.since_ns)
			lender_drain(&reader->units[i], lent);
	}

	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		bool of_unit = counter->where != NR_LENT;

		counter->valid = !of_unit || lender.units[counter->where].open;
		counter->reading.value = of_unit ? lender_value(counter) : lender.work;
	}
	return true;
}

const struct source * const sources[] = {
	&(const struct source) {
		.claims = lender_claims, .probe = lender_probe, .read = lender_read,
		.configure = lender_configure,
	},
	NULL
};

#endif
