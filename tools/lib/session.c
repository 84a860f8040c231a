// SPDX-License-Identifier: MIT
/*
 * Sessions: the caller's counters, kept fresh, with the time that they missed.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "session.h"

#define ADD_FLAGS	(GPUPMU_ADD_GROUPED | GPUPMU_ADD_PINNED | GPUPMU_ADD_MAPPED)

/* As long as the kernel waits for a daemon. */
#define MAX_WAIT_MS	2000

/* The writer may be on a virtual CPU that is not running. */
#define PEEK_TRIES	1000

struct gpupmu_session *gpupmu_session_create(struct gpupmu *ctx)
{
	struct gpupmu_session *session = calloc(1, sizeof(*session));

	if (!session) {
		set_error(&ctx->error, "out of memory");
		return NULL;
	}
	session->ctx = ctx;
	session->creator = getpid();
	session->stat = -1;
	return session;
}

void gpupmu_session_destroy(struct gpupmu_session *session)
{
	if (!session)
		return;

	if (session->stat >= 0)
		close(session->stat);
	/* Otherwise each close would make perf schedule all the rest again. A fork shares them. */
	if (session->running && session->creator == getpid())
		groups_disable(&session->list);
	groups_free(&session->list);
	groups_free(&session->gaps);
	free(session);
}

static void note_feeds(struct gpupmu_session *session, uint64_t gpus)
{
	const struct gpupmu *ctx = session->ctx;

	for (const struct gpupmu_gpu *gpu = ctx->gpus; gpu < ctx->gpus + ctx->nr_gpus; gpu++) {
		if (gpu->interval_ms && gpus >> gpu->index & 1) {
			session->fed |= 1ULL << gpu->index;
			session->interval_ms = MAX(session->interval_ms, gpu->interval_ms);
		}
	}
}

static int watch_gaps(struct gpupmu_session *session, uint64_t gpus)
{
	size_t before = session->gaps.nr_counters;

	for (uint64_t left = gpus & ~session->gpus; left; left &= left - 1) {
		struct gpupmu_selector selector = { .config = GAP_CONFIG, .gpus = left & -left };
		int err;

		session->gap_gpus[session->gaps.nr_counters] = __builtin_ctzll(left);
		err = groups_add(session->ctx, &session->gaps, &selector,
				 GPUPMU_ADD_GROUPED | GPUPMU_ADD_PINNED);
		if (err) {
			groups_trim(&session->gaps, before);
			return err;
		}
	}
	session->gpus |= gpus;
	note_feeds(session, gpus);
	return 0;
}

int gpupmu_session_add_selector(struct gpupmu_session *session,
				const struct gpupmu_selector *selector, unsigned int flags)
{
	size_t number = session->list.nr_counters;
	struct gpupmu_selector exact = *selector;
	struct gpupmu *ctx = session->ctx;
	int err;

	if (flags & ~ADD_FLAGS)
		return refuse(ctx, EINVAL, "the flags %#x need a newer libgpupmu", flags);
	if (session->running)
		return refuse(ctx, EINVAL, "the session is running: stop it to add a counter");

	/* With the GPUs spelled out, one that came after the scan is not counted unwatched. */
	err = lib_select(ctx, selector, &exact.gpus) ?:
	      groups_add(ctx, &session->list, &exact, flags) ?:
	      watch_gaps(session, exact.gpus);
	if (err)
		groups_trim(&session->list, number);
	return err ?: (int)number;
}

int gpupmu_session_add(struct gpupmu_session *session, const char *event, unsigned int flags)
{
	struct gpupmu_selector selector;

	return gpupmu_parse(session->ctx, event, &selector) ?:
	       gpupmu_session_add_selector(session, &selector, flags);
}

static void disable(struct gpupmu_session *session)
{
	groups_disable(&session->list);
	groups_disable(&session->gaps);
	session->running = false;
}

int gpupmu_session_start(struct gpupmu_session *session)
{
	struct gpupmu *ctx = session->ctx;
	int err;

	if (session->running)
		return 0;

	err = lib_flush(ctx, session->fed);
	if (err)
		return err;

	session->running = true;
	err = groups_enable(ctx, &session->gaps) ?: groups_enable(ctx, &session->list);
	if (err)
		disable(session);
	return err;
}

static int await_last_update(struct gpupmu_session *session)
{
	/* The next update may have been read from the GPU already, so wait for two. */
	uint64_t ms = MIN(2 * session->interval_ms, MAX_WAIT_MS);
	struct timespec left = to_timespec(ms * NS_PER_MS);

	if (!session->fed || lib_may_flush())
		return lib_flush(session->ctx, session->fed);

	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
	return 0;
}

int gpupmu_session_stop(struct gpupmu_session *session)
{
	int err = 0;

	if (session->running) {
		err = await_last_update(session);
		disable(session);
	}
	return gpupmu_session_read(session) ?: err;
}

int gpupmu_session_read(struct gpupmu_session *session)
{
	int err = groups_read(session->ctx, &session->list);

	return groups_read(session->ctx, &session->gaps) ?: err;
}

static struct reading result(const struct group_list *list, size_t i)
{
	const struct counter *counter;

	if (i >= list->nr_counters)
		return (struct reading) {};

	counter = &list->counters[i];
	return (struct reading) {
		.count = counter->last.count - counter->zero.count,
		.enabled_ns = counter->last.enabled_ns - counter->zero.enabled_ns,
		.running_ns = counter->last.running_ns - counter->zero.running_ns,
	};
}

uint64_t gpupmu_session_count(const struct gpupmu_session *session, int counter)
{
	return result(&session->list, counter).count;
}

uint64_t gpupmu_session_enabled_ns(const struct gpupmu_session *session, int counter)
{
	return result(&session->list, counter).enabled_ns;
}

uint64_t gpupmu_session_running_ns(const struct gpupmu_session *session, int counter)
{
	return result(&session->list, counter).running_ns;
}

uint64_t gpupmu_session_gap_ns(const struct gpupmu_session *session, uint64_t gpus)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < session->gaps.nr_counters; i++)
		if (!gpus || gpus >> session->gap_gpus[i] & 1)
			sum += result(&session->gaps, i).count;
	return sum;
}

int gpupmu_session_peek(const struct gpupmu_session *session, int counter, uint64_t *count)
{
	const struct perf_event_mmap_page *page;

	if ((size_t)counter >= session->list.nr_counters || !session->list.counters[counter].page)
		return refuse(session->ctx, EINVAL, "counter %d was not added with %s", counter,
			      "GPUPMU_ADD_MAPPED");

	page = session->list.counters[counter].page;
	for (int i = 0; i < PEEK_TRIES; i++) {
		uint32_t lock = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		uint64_t offset = __atomic_load_n(&page->offset, __ATOMIC_RELAXED);

		/* The count is read before the second look at the lock. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!(lock & 1) && lock == __atomic_load_n(&page->lock, __ATOMIC_RELAXED)) {
			*count = offset - session->list.counters[counter].zero.count;
			return 0;
		}
	}
	return refuse(session->ctx, EAGAIN, "the kernel is writing the count: try again");
}
