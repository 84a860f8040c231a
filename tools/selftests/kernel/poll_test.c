// SPDX-License-Identifier: GPL-2.0-only
/*
 * The timer that catches wraps runs again after a device has been out of reach.
 */
#include <kselftest_harness.h>

#include "common.h"

FIXTURE(poll) {
	struct sim sim;
};

FIXTURE_VARIANT(poll) {
	const char *file, *down, *up;
};

FIXTURE_VARIANT_ADD(poll, after_removal) { "live", "0", "1" };
FIXTURE_VARIANT_ADD(poll, after_reset) { "state", "resetting", "running" };
FIXTURE_VARIANT_ADD(poll, after_suspend) { "state", "suspended", "running" };

FIXTURE_SETUP(poll)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->sim = sim_add("vega20", 1);
}

FIXTURE_TEARDOWN_PARENT(poll)
{
	sim_remove_all();
}

TEST_F(poll, wraps_with_no_reader)
{
	const uint64_t step = BIT(47) + 1;
	int fd = open_running(BEATS, self->sim.mask, BIT(0));

	/* For long enough that the timer, of 100 ms, has run out. */
	sim_set(&self->sim, variant->file, variant->down);
	usleep(300000);
	sim_set(&self->sim, variant->file, variant->up);

	for (int i = 0; i < 3; i++) {
		uint64_t before;

		inject_beats(&self->sim, 0, 0, step);
		before = sim_accesses(&self->sim);
		WAIT_UNTIL(sim_accesses(&self->sim) > before + 8);
	}
	EXPECT_EQ(3 * step, count(fd));
}

TEST_HARNESS_MAIN
