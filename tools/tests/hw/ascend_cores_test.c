// SPDX-License-Identifier: GPL-2.0-only
/*
 * The AI Cores of the Ascend source, whose counts come from the driver's profiling channel.
 */
#include "ascend_stage.h"

#include <semaphore.h>

#define AIC_CYCLES	GPU_PMU_CONFIG(GPU_PMU_UNIT_AIC, GPU_PMU_AICORE_CYCLES)
#define AIV_CYCLES	GPU_PMU_CONFIG(GPU_PMU_UNIT_AIV, GPU_PMU_AICORE_CYCLES)
#define AIC_SLOT(n)	SLOT_EVENT(GPU_PMU_UNIT_AIC, n)

static void want(uint32_t event, bool wanted)
{
	for (struct count *count = poller->counts; count < counts_end(poller); count++)
		if (is_of(count, event))
			count->wanted = wanted;
}

static struct unit *aic_of(int tile)
{
	for_each_unit(poller)
		if (unit->is.id == GPU_PMU_UNIT_AIC && unit->is.tile == tile)
			return unit;
	die("tile %d has no aic", tile);
}

static void select_id(int tile, unsigned int slot, uint16_t id)
{
	aic_of(tile)->config.slots |= BIT(slot);
	aic_of(tile)->config.codes[slot] = id;
	for (struct count *count = poller->counts; count < counts_end(poller); count++)
		count->wanted |= is_of(count, AIC_SLOT(slot)) && count->tile == tile;
}

/* The stand-in counts 1000 cycles in each period, and 1000 + ID of the event ID. */
static bool counts_id(int tile, unsigned int slot, uint64_t id)
{
	uint64_t cycles = total_at(AIC_CYCLES, tile, 3);

	return cycles && total_at(AIC_SLOT(slot), tile, 3) == cycles / 1000 * (1000 + id);
}

static void start_cores(unsigned int id)
{
	add_npu(0, id);
	probe_all();
	want(AIC_CYCLES, true);
	begin();
}

TEST(busy_is_a_gap_under_any_profiler_and_zero_when_idle)
{
	start_cores(ID_910B);
	count_for(2000);
	EXPECT_FALSE(known(NPU_BUSY));
	EXPECT_EQ(0, gaps_of(ENERGY) | gaps_of(AIC_CYCLES));

	want(AIC_CYCLES, false);
	count_for(2000);
	EXPECT_TRUE(known(NPU_BUSY));
	set(0, "msprof", "");
	count_for(2000);
	EXPECT_FALSE(known(NPU_BUSY));

	set(0, "msprof", NULL);
	set(0, "percent.13", "0");
	count_for(2000);
	begin();
	count_for(2000);
	EXPECT_EQ(0, gaps_of(NPU_BUSY) | total(NPU_BUSY));
}

TEST(a_refusal_has_its_cause_and_spares_the_other_counts)
{
	add_npu(0, ID_910B);
	set(0, "msprof", "");
	probe_all();
	want(AIC_CYCLES, true);
	begin();
	count_for(3000);
	EXPECT_EQ(EBUSY, aic_of(0)->error);
	EXPECT_NE(NULL, strstr(aic_of(0)->reason, "stop msprof"));
	EXPECT_FALSE(known(AIC_CYCLES));
	EXPECT_EQ(0, gaps_of(ENERGY));

	set(0, "start_error", "46");
	set(0, "msprof", NULL);
	count_for(2000);
	EXPECT_EQ(EACCES, aic_of(0)->error);
	set(0, "start_error", NULL);
	count_for(2000);
	EXPECT_TRUE(known(AIC_CYCLES));
}

TEST(a_channel_is_started_anew_only_for_an_event_that_it_lacks)
{
	start_cores(ID_910B);
	EXPECT_EQ(0x1ffffdf, places(AIC_CYCLES));
	EXPECT_EQ(0x3fffffffff3ffULL, places(AIV_CYCLES));
	select_id(0, 5, 10);
	count_for(100);
	EXPECT_EQ(0, gaps_of(AIC_CYCLES));
	EXPECT_EQ(1, nr_starts());

	select_id(0, 2, 1293);
	count_for(100);
	EXPECT_EQ(0x1ffffdf, gaps_of(AIC_CYCLES));
	EXPECT_EQ(2, nr_starts());
	EXPECT_FALSE(exists(text("%s/npu0/stalled", getenv("FAKE_ASCEND"))));

	begin();
	count_for(1000);
	EXPECT_TRUE(counts_id(0, 5, 10) && counts_id(0, 2, 1293));
	EXPECT_EQ(0, gaps_of(AIC_CYCLES) | gaps_of(AIC_SLOT(2)));
}

/* A slow start lasts until the source's second thread has waited 16 times, by the test's clock. */
static sem_t wait_over;
static _Atomic bool slow_start;

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *lock, const struct timespec *end)
{
	static int nr_waits;
	int timed_out = ETIMEDOUT;

	if (slow_start && nr_waits++ < 16) {
		clock_ns = (end->tv_sec - EPOCH_SECONDS) * NS_PER_SECOND + end->tv_nsec;
		return timed_out;
	}
	if (slow_start)
		sem_post(&wait_over);
	return pthread_cond_wait(cond, lock);
}

static void hold_up_start(void)
{
	if (gettid() == getpid() && slow_start) {
		sem_wait(&wait_over);
		slow_start = false;
	}
}

TEST(a_slow_start_costs_the_other_counts_nothing)
{
	add_npu(0, ID_910B);
	set(0, "hccs_rate", "1400000");
	probe_all();
	begin();

	sem_init(&wait_over, 0, 0);
	slow_start = true;
	firmware = hold_up_start;
	want(AIC_CYCLES, true);
	run(true);
	ASSERT_GT(clock_ns - began_ns, 8 * NS_PER_SECOND);
	EXPECT_EQ(0, gaps_of(SENT) | gaps_of(ENERGY));
	EXPECT_ABOUT(7 * 28.0 * (clock_ns - began_ns), total(SENT), 0.01);
	EXPECT_ABOUT(0.1234 * (clock_ns - began_ns), total(ENERGY), 0.01);
}

TEST(the_dies_of_a_950_share_a_channel)
{
	start_cores(ID_950);
	select_id(0, 0, 0);
	for (unsigned int slot = 0; slot < 9; slot++)
		select_id(1, slot, 700 + slot);
	begin();
	count_for(1000);
	EXPECT_TRUE(counts_id(0, 0, 0) && counts_id(1, 0, 700) && counts_id(1, 8, 708));
	EXPECT_EQ(0, gaps_of(AIC_CYCLES));

	select_id(0, 1, 99);
	count_for(1000);
	EXPECT_EQ(ENOSPC, aic_of(0)->error);
	EXPECT_EQ(0, aic_of(1)->error);
	EXPECT_EQ(2, nr_starts());
}

TEST(a_fresh_read_waits_for_the_records_that_a_310p_holds_back)
{
	add_npu(0, ID_310P);
	set(0, "rate", "0");
	probe_all();
	want(AIC_CYCLES, true);
	begin();
	for (int i = 1; i <= 40; i++) {
		FILE *file = fopen(text("%s/npu0/inject", tree.root), "ae");

		count_for(i * 9ULL);
		ASSERT_TRUE(file && fputs("0 7 aic_cycles 5\n", file) >= 0 && !fclose(file));
		run(true);
		ASSERT_EQ(5 * i, total(AIC_CYCLES));
	}
	EXPECT_EQ(0, gaps_of(AIC_CYCLES));
}

TEST(lost_records_are_gaps)
{
	start_cores(ID_910B);
	set(0, "drop", "7");
	count_for(50);
	EXPECT_FALSE(known(AIC_CYCLES));
	set(0, "drop", NULL);
	count_for(500);
	EXPECT_EQ(0x1ffffdf, gaps_of(AIC_CYCLES));
	EXPECT_TRUE(known(AIC_CYCLES));

	begin();
	set(0, "drop", "-1");
	count_for(50);
	EXPECT_FALSE(known(AIC_CYCLES));
	set(0, "drop", NULL);
	count_for(500);
	EXPECT_TRUE(known(AIC_CYCLES));
}

TEST(the_records_are_found_again_after_the_ring_overflows)
{
	start_cores(ID_910B);
	select_id(0, 0, 10);
	begin();
	set_clock(clock_ns + 7 * NS_PER_SECOND);
	count_for(500);
	EXPECT_EQ(0x1ffffdf, gaps_of(AIC_CYCLES));

	begin();
	count_for(1000);
	EXPECT_TRUE(counts_id(0, 0, 10));
	EXPECT_EQ(0, gaps_of(AIC_CYCLES));
	EXPECT_EQ(1, nr_starts());
}

TEST(a_channel_that_fails_is_started_anew)
{
	start_cores(ID_910B);
	set(0, "read_error", "-4");
	count_for(100);
	EXPECT_EQ(EIO, aic_of(0)->error);
	EXPECT_FALSE(known(AIC_CYCLES));

	set(0, "read_error", NULL);
	count_for(2000);
	EXPECT_TRUE(known(AIC_CYCLES));
	EXPECT_EQ(0, gaps_of(ENERGY));
}

TEST(an_npu_with_no_channel_says_why)
{
	add_npu(0, ID_910B);
	set(0, "no_channel", "");
	probe_all();
	EXPECT_STREQ("DCMI", poller->origins);
	EXPECT_NE(NULL, strstr(why_absent(AIC_CYCLES), "no profiling channel"));
}

TEST_HARNESS_MAIN
