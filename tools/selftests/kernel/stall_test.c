// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much time gpu/unavailable/ charges for a daemon that has stalled.
 */
#include <kselftest_harness.h>

#include "feed.h"

#define INTERVAL_MS 300

TEST(gap_runs_from_when_the_update_was_due)
{
	uint64_t outer, inner, before, after;
	union description desc;
	struct feed feed;
	int gap;

	if (missing_setup())
		SKIP(return, "%s", missing_setup());

	describe_default(&desc);
	desc.msg.interval_ms = INTERVAL_MS;
	feed = feed_add(&desc);
	feed_open_event(&feed, ENERGY, 0, 0);
	gap = feed_open_event(&feed, UNAVAILABLE, 0, 0);

	outer = now_ns();
	feed_push(&feed, AT_ENERGY, 1);
	inner = now_ns();
	before = count(gap);

	usleep(3 * INTERVAL_MS * 1000);
	inner = now_ns() - inner;
	after = count(gap);
	outer = now_ns() - outer;

	/* On a slow machine, @before may have a part of this stall in it. */
	EXPECT_GE(after, inner - INTERVAL_MS * MSEC);
	EXPECT_LE(after - before, outer - INTERVAL_MS * MSEC);
}

TEST_HARNESS_MAIN
