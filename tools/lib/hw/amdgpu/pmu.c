// SPDX-License-Identifier: MIT
/*
 * Source: outbound XGMI traffic from amdgpu's own perf PMU, on the MI50 and MI100.
 *
 * That driver zeroes a counter whenever perf takes it off the hardware, and perf
 * does that to all of a PMU's events on a CPU when one is opened there. So events
 * are only ever opened together, for a turn, after all have been read and closed.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chip.h"
#include "hw/sources.h"
#include "hw/vendor_pmu.h"

#define NR_SLOTS	4
#define MAX_LINKS	8

/* Ten times what a link can carry. */
#define MAX_PER_SECOND	(1ULL << 33)

/* A counter reads as zero from 2^48 on, so it starts afresh well before. */
#define RESTART_AT	(1ULL << 47)

/* A turn is long beside the time that it takes to reopen the counters. */
#define MIN_TURN_MS	10
#define MAX_TURN_MS	100
#define FIRST_TURN_US	2000

/* How often to look whether a counter that stays at zero has been armed. */
#define RECHECK_NS	NS_PER_SECOND

/* Without a stable TSC, perf's clock moves only at each tick. */
#define MAX_STILL_NS	(50 * NS_PER_MS)

/* The event of a link is named @prefix, the link's number, @suffix. */
static const struct kind {
	uint32_t event;
	const char *prefix;
	const char *suffix;
} kinds[] = {
	{ XGMI_EVENT(BEATS_TX), "xgmi_link", "_data_outbound" },
	{ XGMI_EVENT(BEATS_TX), "cake", "_pcsout_txdata" },
	{ XGMI_EVENT(NOPS_TX), "cake", "_pcsout_txmeta" },
	{ XGMI_EVENT(REQUESTS_TX), "cake", "_ftiinstat_reqalloc" },
	{ XGMI_EVENT(RESPONSES_TX), "cake", "_ftiinstat_rspalloc" },
};

/**
 * struct signal - what one hardware counter can count
 * @event: the event that it feeds
 * @link: its link
 * @config: amdgpu's name for it
 * @fd: its perf event during a turn, or -1
 * @wanted: a counter that it feeds is
 * @lost: this read cannot tell what it has counted
 * @rated: @rate is known
 * @rate: counts a nanosecond, when it last had a counter
 * @last: the previous reading of @fd
 * @moved_ns: when the time of @fd was last seen to move
 * @credited: how much of @fd's count is in @total
 * @recheck_ns: when a count of zero is next doubted
 * @total: all that it has counted, or is estimated to have
 */
struct signal {
	uint32_t event;
	int link;
	uint64_t config;
	int fd;
	bool wanted;
	bool lost;
	bool rated;
	double rate;
	struct vendor_count last;
	uint64_t moved_ns;
	uint64_t credited;
	uint64_t recheck_ns;
	uint64_t total;
};

/* While @rotating, some wanted signals have no counter, and @next is first in line. */
struct fabric {
	struct vendor_pmu pmu;
	bool rotating;
	size_t next;
	uint64_t collected_ns;
	size_t nr_signals;
	struct signal signals[ARRAY_SIZE(kinds) * MAX_LINKS];
};

static struct signal *signals_end(struct fabric *fabric)
{
	return fabric->signals + fabric->nr_signals;
}

/* The MI50 has both, and the first has all that the second does. */
static bool find_pmu(struct vendor_pmu *pmu, const struct gpu_address *at)
{
	return vendor_pmu_find(pmu, at, "amdgpu_df_%d", at->card) ||
	       vendor_pmu_find(pmu, at, "amdgpu_%d", at->card);
}

static bool amdgpu_pmu_claims(const struct gpu_address *at)
{
	struct vendor_pmu pmu;

	return !strcmp(at->driver, "amdgpu") && at->card >= 0 && find_pmu(&pmu, at);
}

/* Any signal may have to take turns, if only because others hold counters. */
static bool offer(struct reader *reader, uint32_t from, uint32_t event, uint32_t mul)
{
	const struct fabric *fabric = reader->priv;
	bool found = false;

	for (size_t i = 0; i < fabric->nr_signals; i++) {
		const struct counter counter = {
			.event = event,
			.tile = GPU_PMU_TILE_COMMON,
			.instance = fabric->signals[i].link,
			.sampled = true,
			.scale = { READING_TOTAL, mul, 1, 0, MAX_PER_SECOND },
			.where = i,
		};

		if (fabric->signals[i].event != from)
			continue;
		if (!reader_add(reader, &counter))
			return false;
		found = true;
	}

	if (!found)
		reader_absent(reader, event, "the PMU %s has no such event", fabric->pmu.name);
	return true;
}

static bool amdgpu_pmu_probe(struct reader *reader)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));
	uint64_t config;
	char name[64];

	reader->priv = fabric;
	if (!fabric)
		return reader_fail(reader, "out of memory");
	if (!find_pmu(&fabric->pmu, reader->gpu->at))
		return reader_fail(reader, "the PMU %s has gone", fabric->pmu.name);

	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		for (int link = 0; link < MAX_LINKS; link++) {
			snprintf(name, sizeof(name), "%s%d%s", kind->prefix, link, kind->suffix);
			if (vendor_pmu_event(&fabric->pmu, name, &config))
				fabric->signals[fabric->nr_signals++] = (struct signal) {
					kind->event, link, config, .fd = -1,
				};
		}
	}
	if (!fabric->nr_signals)
		return reader_hopeless(reader, "the PMU %s has no known event", fabric->pmu.name);

	snprintf(reader->origin, sizeof(reader->origin), "amdgpu PMU");
	amdgpu_identify(reader->gpu);
	reader->cadence = (struct cadence) { .min_ms = MIN_TURN_MS, .max_ms = MAX_TURN_MS };
	return offer(reader, XGMI_EVENT(BEATS_TX), XGMI_EVENT(BEATS_TX), 1) &&
	       offer(reader, XGMI_EVENT(BEATS_TX), DEVICE_EVENT(LINK_BYTES_TX),
		     GPU_PMU_XGMI_BEAT_BYTES) &&
	       offer(reader, XGMI_EVENT(NOPS_TX), XGMI_EVENT(NOPS_TX), 1) &&
	       offer(reader, XGMI_EVENT(REQUESTS_TX), XGMI_EVENT(REQUESTS_TX), 1) &&
	       offer(reader, XGMI_EVENT(RESPONSES_TX), XGMI_EVENT(RESPONSES_TX), 1);
}

/* Returns -1 if the driver does not say. */
static int free_slots(const struct gpu *gpu)
{
	uint64_t nr;

	return gpu_number(gpu->at, "df_cntr_avail", &nr) && nr <= NR_SLOTS ? (int)nr : -1;
}

/*
 * Opening an event can zero others on its CPU, and on some kernels those of other
 * PMUs too. So avoid CPU 0, which amd-smi uses, and give each GPU its own.
 */
static int choose_cpu(const struct gpu *gpu)
{
	cpu_set_t set;
	int skip;

	if (sched_getaffinity(0, sizeof(set), &set))
		return 0;

	CPU_CLR(0, &set);
	skip = gpu->at->card % (CPU_COUNT(&set) ?: 1);
	for (int cpu = 1; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set) && !skip--)
			return cpu;
	return 0;
}

static void lose(struct signal *signal)
{
	signal->lost = true;
	signal->rated = false;
}

/* Returns false if the signal's event should not stay open. */
static bool measure(struct signal *signal, bool rotating, uint64_t now)
{
	struct vendor_count count;

	/* A fall is a failed read or a reset, and a return to the old value is no traffic. */
	if (!vendor_pmu_read(signal->fd, &count) || count.value < signal->last.value) {
		lose(signal);
		return false;
	}

	if (count.ns > signal->last.ns) {
		signal->rate = (double)(count.value - signal->last.value) /
			       (double)(count.ns - signal->last.ns);
		signal->rated = true;
		signal->moved_ns = now;
	} else if (now - signal->moved_ns > MAX_STILL_NS) {
		/* When a CPU goes offline, as in a suspend, perf stops its events for good. */
		lose(signal);
		return false;
	}
	if (!rotating)
		signal->total += count.value - signal->credited;
	signal->credited = count.value;
	signal->last = count;

	if (count.value || now < signal->recheck_ns)
		return count.value < RESTART_AT;

	signal->recheck_ns = now + RECHECK_NS;
	return false;
}

/* Brings the totals up to now. Returns whether the turn can go on. */
static bool collect(struct fabric *fabric)
{
	uint64_t now = monotonic_ns();
	bool go_on = !fabric->rotating;

	for (struct signal *signal = fabric->signals; signal < signals_end(fabric); signal++) {
		if (signal->wanted ? signal->fd < 0 : signal->fd >= 0)
			go_on = false;
		if (signal->fd >= 0 && !measure(signal, fabric->rotating, now))
			go_on = false;

		if (!signal->wanted) {
			signal->rated = false;
			signal->recheck_ns = 0;
		} else if (fabric->rotating && signal->rated) {
			double estimate = signal->rate * (double)(now - fabric->collected_ns);

			if (estimate < RESTART_AT)
				signal->total += (uint64_t)(estimate + 0.5);
			else
				lose(signal);
		}
	}

	fabric->collected_ns = now;
	return go_on;
}

/* A counter that failed to arm reads as an idle link does, but its slot never comes back. */
static void end_turn(struct reader *reader)
{
	struct fabric *fabric = reader->priv;

	for (struct signal *signal = fabric->signals; signal < signals_end(fabric); signal++) {
		int before = signal->fd >= 0 && !signal->last.value ? free_slots(reader->gpu) : -1;

		vendor_pmu_close(&signal->fd);
		if (before >= 0 && free_slots(reader->gpu) == before)
			lose(signal);
	}
}

static bool begin_turn(struct reader *reader)
{
	struct fabric *fabric = reader->priv;
	int cpu = vendor_pmu_cpu(&fabric->pmu, choose_cpu(reader->gpu));
	int room = free_slots(reader->gpu);
	size_t first = fabric->next;
	bool any = false;

	if (!vendor_pmu_present(&fabric->pmu, reader))
		return false;

	room = room < 0 ? NR_SLOTS : room;
	for (size_t i = 0; room && i < fabric->nr_signals; i++) {
		struct signal *signal = &fabric->signals[(first + i) % fabric->nr_signals];

		if (!signal->wanted)
			continue;
		signal->fd = vendor_pmu_open(&fabric->pmu, signal->config, cpu);
		if (signal->fd < 0)
			return vendor_pmu_refused(&fabric->pmu, reader);
		room--;
	}

	/* Only now is none of them going to be zeroed. */
	fabric->rotating = false;
	for (size_t i = 0; i < fabric->nr_signals; i++) {
		size_t at = (first + i) % fabric->nr_signals;
		struct signal *signal = &fabric->signals[at];

		if (signal->fd >= 0 && vendor_pmu_read(signal->fd, &signal->last)) {
			signal->moved_ns = monotonic_ns();
			signal->credited = 0;
			fabric->next = at + 1;
			any = true;
		} else {
			vendor_pmu_close(&signal->fd);
			fabric->rotating |= signal->wanted;
		}
	}
	return any || reader_fail(reader, "the PMU %s has no free counter", fabric->pmu.name);
}

static bool awaits_first_turn(struct fabric *fabric)
{
	for (struct signal *signal = fabric->signals; signal < signals_end(fabric); signal++)
		if (fabric->rotating && signal->wanted && !signal->rated && !signal->lost)
			return true;
	return false;
}

static void amdgpu_pmu_rest(struct reader *reader)
{
	struct fabric *fabric = reader->priv;

	fabric->rotating = false;
	for (struct signal *signal = fabric->signals; signal < signals_end(fabric); signal++) {
		vendor_pmu_close(&signal->fd);
		signal->rated = false;
		signal->recheck_ns = 0;
	}
}

static bool amdgpu_pmu_read(struct reader *reader)
{
	struct fabric *fabric = reader->priv;
	bool any = false;

	for (struct signal *signal = fabric->signals; signal < signals_end(fabric); signal++) {
		signal->wanted = false;
		signal->lost = false;
	}
	for (size_t i = 0; i < reader->nr_counters; i++) {
		fabric->signals[reader->counters[i].where].wanted |= reader->counters[i].wanted;
		any |= reader->counters[i].wanted;
	}
	if (!any) {
		amdgpu_pmu_rest(reader);
		return vendor_pmu_present(&fabric->pmu, reader);
	}

	/* Short first turns give every signal a rate, so that none starts with a gap. */
	for (size_t turn = 0; !collect(fabric); turn++) {
		end_turn(reader);
		if (!begin_turn(reader)) {
			amdgpu_pmu_rest(reader);
			return false;
		}
		if (turn == fabric->nr_signals || !awaits_first_turn(fabric))
			break;
		usleep(FIRST_TURN_US);
	}

	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		const struct signal *signal = &fabric->signals[counter->where];

		counter->reading.value = signal->total;
		counter->valid = signal->wanted && !signal->lost &&
				 (signal->rated || !fabric->rotating);
	}
	return true;
}

static void amdgpu_pmu_release(struct reader *reader)
{
	free(reader->priv);
}

const struct source amdgpu_pmu_source = {
	.claims = amdgpu_pmu_claims,
	.probe = amdgpu_pmu_probe,
	.read = amdgpu_pmu_read,
	.rest = amdgpu_pmu_rest,
	.release = amdgpu_pmu_release,
};
