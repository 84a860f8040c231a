// SPDX-License-Identifier: GPL-2.0-only
/*
 * How the poller divides a GPU's counts among its users, and what it marks.
 */
#include "users_rig.h"

TEST_F(sensor, jobs_that_follow_each_other_get_exactly_their_own)
{
	chip.work = WORK_UNKNOWN;
	follow();
	run(a, 90, 1234);
	pass(STEP_MS + 2 * LOOK_MS);
	run(b, 35, 777);
	ASSERT_TRUE(finish());

	EXPECT_EQ(0, memcmp(a->used, a->got, sizeof(a->got)));
	EXPECT_EQ(0, memcmp(b->used, b->got, sizeof(b->got)));
	EXPECT_EQ(0, a->shared_ns + b->shared_ns + seen.blind_ns + seen.missed);
	EXPECT_EQ(GPU_PMU_USER_LEFT, a->last.flags);
	EXPECT_EQ(3 << 10, a->last.memory);
	EXPECT_EQ(1 << BUSY | 1 << ENERGY | 1 << TX, seen.offered);
	EXPECT_EQ(1 << ENERGY, seen.privileged);
}

TEST_F(sensor, jobs_within_one_step_of_the_sensor_are_marked)
{
	follow();
	run(a, 90, 1210);
	run(b, 35, 777);
	ASSERT_TRUE(finish());
	EXPECT_GT(a->shared_ns, 0);
	EXPECT_EQ(a->shared_ns, b->shared_ns);
	EXPECT_EQ(chip.totals[ENERGY], a->got[ENERGY] + b->got[ENERGY]);
}

TEST_F(sensor, sharers_get_their_own_busy_time_and_energy_by_that)
{
	run_both(60, 20);
	ASSERT_TRUE(finish());
	EXPECT_EQ(a->used[BUSY], a->got[BUSY]);
	EXPECT_EQ(b->used[BUSY], b->got[BUSY]);
	EXPECT_TRUE(a->last.flags & GPU_PMU_USER_OWN_BUSY);
	EXPECT_LE(distance(a->used[ENERGY], a->got[ENERGY]), 1000);
	EXPECT_EQ(chip.totals[ENERGY], a->got[ENERGY] + b->got[ENERGY]);
	EXPECT_EQ(chip.totals[TX], a->got[TX] + b->got[TX]);
	EXPECT_GE(a->shared_ns, 10000 * MS);
}

TEST_F(sensor, times_that_pass_the_gpus_are_cut_in_proportion)
{
	run_both(100, 50);
	EXPECT_FALSE(a->last.flags & GPU_PMU_USER_OWN_BUSY);
	ASSERT_TRUE(finish());
	EXPECT_EQ(10000 * MS, a->got[BUSY] + b->got[BUSY]);
	EXPECT_GT(a->got[BUSY], b->got[BUSY]);
}

TEST_F(sensor, samples_split_the_busy_time)
{
	chip.work = WORK_WEIGHT;
	run_both(60, 20);
	ASSERT_TRUE(finish());
	EXPECT_LE(distance(a->used[BUSY], a->got[BUSY]), 1000);
	EXPECT_EQ(chip.totals[BUSY], a->got[BUSY] + b->got[BUSY]);
	EXPECT_FALSE(a->last.flags & GPU_PMU_USER_OWN_BUSY);
}

TEST_F(sensor, idle_time_before_and_after_a_job_is_nobodys)
{
	chip.idle_watts = 100;
	follow();
	pass(3900);
	run(b, 100, 1000);
	pass(900);
	run(a, 100, 1000);
	ASSERT_TRUE(finish());
	EXPECT_LE(distance(a->got[ENERGY], b->got[ENERGY]), (STEP_MS + LOOK_MS) * 100000ULL);
	EXPECT_LE(distance(a->used[ENERGY] + 1000 * 100000ULL, a->got[ENERGY]),
		  2 * (STEP_MS + LOOK_MS) * 100000ULL);
	EXPECT_EQ(a->used[BUSY], a->got[BUSY]);
}

TEST_F(sensor, a_job_gets_no_energy_while_it_awaits_a_slower_sensor)
{
	chip.slow_busy = true;
	chip.work = WORK_UNKNOWN;
	follow();
	run(a, 100, 1000);
	pass(2 * (STEP_MS + LOOK_MS));
	chip.idle_watts = 100;
	pass(200);
	run(b, 100, 300);
	ASSERT_TRUE(finish());
	EXPECT_EQ(a->used[ENERGY], a->got[ENERGY]);
	EXPECT_GE(b->got[ENERGY], b->used[ENERGY]);
	EXPECT_EQ(chip.totals[BUSY], a->got[BUSY] + b->got[BUSY]);
}

TEST_F(sensor, random_jobs_add_up_to_the_gpus_count)
{
	srand(15);
	follow();
	for (int round = 0; round < 500; round++) {
		struct process *process = &processes[rand() % 4];

		process->present = rand() % 3 == 0;
		process->percent = rand() % 26;
		pass(1 + rand() % 200);
		if (rand() % 10 == 0)
			flush_gpu();
	}
	ASSERT_TRUE(finish());
	EXPECT_EQ(chip.totals[ENERGY], seen.shares[ENERGY]);
	EXPECT_EQ(chip.totals[TX], seen.shares[TX]);
}

TEST(with_nothing_known_the_split_is_even)
{
	chip.work = WORK_UNKNOWN;
	run_both(60, 20);
	ASSERT_TRUE(finish());
	EXPECT_EQ(a->got[BUSY], b->got[BUSY]);
	EXPECT_EQ(chip.totals[ENERGY] / 2, a->got[ENERGY]);
}

TEST(an_idle_context_gets_nothing_beside_a_worker)
{
	run_both(60, 0);
	ASSERT_TRUE(finish());
	EXPECT_EQ(chip.totals[ENERGY], a->got[ENERGY]);
}

TEST(hidden_users_take_the_time_that_nobody_accounts_for)
{
	chip.hides = true;
	b->hidden = true;
	run_both(60, 20);
	ASSERT_TRUE(finish());
	EXPECT_LE(distance(a->used[BUSY], a->got[BUSY]), STEP_MS * MS);
	EXPECT_EQ(chip.totals[BUSY], a->got[BUSY] + seen.unnamed_ns);
	EXPECT_GE(a->shared_ns, 10000 * MS);
}

TEST(two_sources_make_one_user_and_the_less_certain_holds)
{
	chip.has_queues = true;
	run_both(60, 20);
	EXPECT_EQ(4 << 10, a->last.memory);
	EXPECT_EQ(0, a->last.flags);
	EXPECT_EQ(GPU_PMU_USER_OWN_BUSY, b->last.flags);
	EXPECT_TRUE(finish());
}

TEST(a_gpu_with_no_busy_count_has_its_users_time)
{
	chip.lacks_busy = true;
	run_both(60, 20);
	flush_gpu();
	EXPECT_TRUE(seen.offered & 1 << BUSY);
	EXPECT_EQ(a->used[BUSY], a->got[BUSY]);
	EXPECT_EQ(b->used[BUSY], b->got[BUSY]);
}

TEST(a_process_between_two_looks_is_counted_if_the_driver_names_it)
{
	follow();
	run(a, 100, 3);
	ASSERT_TRUE(finish());
	EXPECT_EQ(a->used[ENERGY], a->got[ENERGY]);
}

TEST(a_late_sample_does_not_bring_a_process_back)
{
	chip.work = WORK_WEIGHT;
	follow();
	run(a, 100, 500);
	pass(300);
	a->sampled_late = true;
	run(b, 100, 500);
	ASSERT_TRUE(finish());
	EXPECT_EQ(0, b->shared_ns);
}

TEST(work_with_no_user_is_marked)
{
	a->hidden = true;
	follow();
	run(a, 100, 15);
	ASSERT_TRUE(finish());
	EXPECT_GT(seen.blind_ns, 0);
}

TEST(a_look_that_fails_is_marked_for_as_long)
{
	follow();
	chip.look_fails = true;
	pass(1000);
	chip.look_fails = false;
	ASSERT_TRUE(finish());
	EXPECT_LE(distance(1100 * MS, seen.blind_ns), 100 * MS);
}

TEST(a_gpu_that_cannot_tell_its_users_says_so)
{
	chip.cannot_look = true;
	follow();
	ASSERT_TRUE(finish());
	EXPECT_FALSE(poller->knows_users);
	EXPECT_EQ(2533 * MS, seen.blind_ns);
}

TEST(a_gap_in_the_readings_is_marked)
{
	follow();
	chip.read_fails = true;
	run(a, 100, 500);
	chip.read_fails = false;
	EXPECT_TRUE(finish());
	EXPECT_EQ(seen.offered, seen.missed);
}

TEST(users_past_the_limit_are_unnamed_and_marked)
{
	follow();
	for (int i = 0; i < NR_PROCESSES; i++)
		begin(&processes[i], i >= NR_PROCESSES - 10);
	pass(500);
	ASSERT_TRUE(finish());
	EXPECT_EQ(GPU_PMU_USAGE_MAX_USERS, seen.most_users);
	EXPECT_EQ(chip.totals[BUSY], seen.unnamed_ns);
	EXPECT_GE(seen.blind_ns, 500 * MS);
}

TEST_HARNESS_MAIN
