// SPDX-License-Identifier: MIT
/*
 * The perf backend's sessions: the caller's counters, kept fresh, with the time that they missed.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "perf_group.h"
#include "session.h"

/* As long as the kernel waits for a daemon. */
#define MAX_WAIT_MS	2000

/* The writer may be on a virtual CPU that is not running. */
#define PEEK_TRIES	1000

/**
 * struct perf_session - the perf events of a session
 * @list: the caller's counters
 * @gaps: gpu/unavailable/ for each GPU that those are on, as one group
 * @gap_gpus: the GPU of each of @gaps
 * @gpus: the mask of those
 * @fed: those of them that a daemon updates
 * @interval_ms: the longest time between those updates
 */
struct perf_session {
	struct group_list list;
	struct group_list gaps;
	uint8_t gap_gpus[GPU_PMU_MAX_DEVICES];
	uint64_t gpus;
	uint64_t fed;
	uint64_t interval_ms;
};

static void perf_destroy(struct gpupmu_session *session)
{
	struct perf_session *perf = session->priv;

	/* Otherwise each close would make perf schedule all the rest again. A fork shares them. */
	if (session->running && session->creator == getpid())
		groups_disable(&perf->list);
	groups_free(&perf->list);
	groups_free(&perf->gaps);
	free(perf);
}

static void note_feeds(const struct gpupmu *ctx, struct perf_session *perf, uint64_t gpus)
{
	for (const struct gpupmu_gpu *gpu = ctx->gpus; gpu < ctx->gpus + ctx->nr_gpus; gpu++) {
		if (gpu->interval_ms && gpus >> gpu->index & 1) {
			perf->fed |= 1ULL << gpu->index;
			perf->interval_ms = MAX(perf->interval_ms, gpu->interval_ms);
		}
	}
}

static int watch_gaps(struct gpupmu *ctx, struct perf_session *perf, uint64_t gpus)
{
	size_t before = perf->gaps.nr_counters;

	for (uint64_t left = gpus & ~perf->gpus; left; left &= left - 1) {
		struct gpupmu_selector selector = { .config = GAP_CONFIG, .gpus = left & -left };
		int err;

		perf->gap_gpus[perf->gaps.nr_counters] = __builtin_ctzll(left);
		err = groups_add(ctx, &perf->gaps, &selector,
				 GPUPMU_ADD_GROUPED | GPUPMU_ADD_PINNED);
		if (err) {
			groups_trim(&perf->gaps, before);
			return err;
		}
	}
	perf->gpus |= gpus;
	note_feeds(ctx, perf, gpus);
	return 0;
}

/* Hands the last readings of one counter to the session. */
static void give_totals(struct gpupmu_session *session, size_t number)
{
	const struct perf_session *perf = session->priv;
	const struct reading *reading = &perf->list.counters[number].last;
	struct session_counter *counter = &session->counters[number];

	counter->last = (struct totals) {
		.count = reading->count,
		.enabled_ns = reading->enabled_ns,
		.running_ns = reading->running_ns,
	};
	for (size_t i = 0; i < perf->gaps.nr_counters; i++)
		if (counter->meaning.gpus >> perf->gap_gpus[i] & 1)
			counter->last.missed_ns += perf->gaps.counters[i].last.count;
}

static int perf_add(struct gpupmu_session *session, const struct gpupmu_selector *selector,
		    unsigned int flags)
{
	struct perf_session *perf = session->priv ?: calloc(1, sizeof(*perf));
	struct gpupmu *ctx = session->ctx;
	int err;

	if (!perf)
		return no_memory(ctx);
	session->priv = perf;

	err = groups_add(ctx, &perf->list, selector, flags) ?:
	      watch_gaps(ctx, perf, selector->gpus);
	if (err)
		groups_trim(&perf->list, session->nr_counters);
	else
		give_totals(session, session->nr_counters);
	return err;
}

static void perf_stop(struct gpupmu_session *session)
{
	struct perf_session *perf = session->priv;

	groups_disable(&perf->list);
	groups_disable(&perf->gaps);
}

static int perf_start(struct gpupmu_session *session)
{
	struct perf_session *perf = session->priv;
	struct gpupmu *ctx = session->ctx;
	int err = lib_flush(ctx, perf->fed);

	if (err)
		return err;

	err = groups_enable(ctx, &perf->gaps) ?: groups_enable(ctx, &perf->list);
	if (err)
		perf_stop(session);
	return err;
}

static int perf_flush(struct gpupmu_session *session)
{
	const struct perf_session *perf = session->priv;
	/* The next update may have been read from the GPU already, so wait for two. */
	uint64_t ms = MIN(2 * perf->interval_ms, MAX_WAIT_MS);
	struct timespec left = to_timespec(ms * NS_PER_MS);

	if (!perf->fed || lib_may_flush())
		return lib_flush(session->ctx, perf->fed);

	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
	return 0;
}

static void give_all(struct gpupmu_session *session)
{
	const struct perf_session *perf = session->priv;

	for (size_t i = 0; i < session->nr_counters; i++)
		give_totals(session, i);
	for (size_t i = 0; i < perf->gaps.nr_counters; i++)
		session->gap_ns[perf->gap_gpus[i]] = perf->gaps.counters[i].last.count;
}

static int perf_read(struct gpupmu_session *session)
{
	struct perf_session *perf = session->priv;
	int err = groups_read(session->ctx, &perf->list);

	err = groups_read(session->ctx, &perf->gaps) ?: err;
	give_all(session);
	return err;
}

static int perf_revive(struct gpupmu_session *session)
{
	struct perf_session *perf = session->priv;
	struct gpupmu *ctx = session->ctx;
	int err = groups_revive(ctx, &perf->list) ?: groups_revive(ctx, &perf->gaps);

	give_all(session);
	return err;
}

static int perf_peek(const struct gpupmu_session *session, int counter, uint64_t *count)
{
	const struct perf_session *perf = session->priv;
	const struct perf_event_mmap_page *page = perf->list.counters[counter].page;

	for (int i = 0; i < PEEK_TRIES; i++) {
		uint32_t lock = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		uint64_t offset = __atomic_load_n(&page->offset, __ATOMIC_RELAXED);

		/* The count is read before the second look at the lock. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!(lock & 1) && lock == __atomic_load_n(&page->lock, __ATOMIC_RELAXED)) {
			*count = offset;
			return 0;
		}
	}
	return refuse(session->ctx, EAGAIN, "the kernel is writing the count: try again");
}

const struct backend perf_backend = {
	.name = "perf",
	.scan = perf_scan,
	.changed_gpus = perf_changed_gpus,
	.add = perf_add,
	.destroy = perf_destroy,
	.start = perf_start,
	.flush = perf_flush,
	.stop = perf_stop,
	.read = perf_read,
	.revive = perf_revive,
	.peek = perf_peek,
};
