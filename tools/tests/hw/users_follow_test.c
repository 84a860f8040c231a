// SPDX-License-Identifier: GPL-2.0-only
/*
 * When the poller looks at a GPU's users and reads its sensors, and how it sees a process end.
 */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "hw/users/process.h"
#include "users_rig.h"

TEST_F(sensor, a_flush_at_an_exit_is_held_for_the_last_joules)
{
	follow();
	for (unsigned int ms = 501; ms < 600; ms += 7) {
		unsigned int held = 0;

		run(a, 100, ms);
		flush_gpu();
		for (; poller->awaits_usage; held++)
			pass(1);
		ASSERT_EQ(a->used[ENERGY], a->got[ENERGY]);
		ASSERT_LE(held, 150);
	}
	begin(a, 100);
	pass(500);
	flush_gpu();
	EXPECT_FALSE(poller->awaits_usage);
}

TEST_F(sensor, a_slow_sensors_last_step_is_pending_until_the_job_has_it)
{
	chip.slow_busy = true;
	chip.work = WORK_UNKNOWN;
	follow();
	for (unsigned int ms = 1501; ms < 2600; ms += 73) {
		unsigned int waited = 0;

		run(a, 100, ms);
		/* An interval that the flush ends must have some length. */
		clock_ns++;
		flush_gpu();
		ASSERT_TRUE(a->last.pending & 1 << BUSY);
		for (; a->last.pending & 1 << ENERGY; waited++)
			pass(1);
		ASSERT_EQ(a->used[ENERGY], a->got[ENERGY]);
		ASSERT_LE(waited, STEP_MS);
		for (; a->last.pending; waited++)
			pass(1);
		ASSERT_EQ(a->used[BUSY], a->got[BUSY]);
		ASSERT_LE(waited, SLOW_STEP_MS);
	}
	EXPECT_TRUE(finish());
}

TEST(a_process_that_ends_during_a_slow_look_gets_its_last_joules)
{
	follow();
	begin(a, 100);
	pass(5 * STEP_MS - 34);
	chip.ends_in_look = true;
	flush_gpu();
	chip.ends_in_look = false;
	ASSERT_FALSE(a->present);
	/* A reading just after the step does not have all of its work. */
	flush_gpu();
	ASSERT_TRUE(finish());
	EXPECT_EQ(a->used[ENERGY], a->got[ENERGY]);
}

TEST(users_that_come_and_go_cannot_have_a_delicate_sensor_read_often)
{
	chip.cadence = delicate;
	follow();
	for (int i = 0; i < 2 * NR_PROCESSES; i++)
		run(&processes[i % NR_PROCESSES], 50, 50);
	EXPECT_LE(chip.energy_reads, 8 + 2 * 31);
	EXPECT_TRUE(finish());
}

static void set_look_ms(unsigned int ms)
{
	poller->gpu->readers[0].look_ms = ms;
	chip.looks = 0;
}

TEST(the_ends_of_intervals_add_no_costly_looks)
{
	chip.work = WORK_UNKNOWN;
	run_both(60, 20);
	set_look_ms(500);
	pass(10000);
	EXPECT_LE(chip.looks, 21);

	set_look_ms(10000);
	pass(25000);
	EXPECT_EQ(2, chip.looks);
	EXPECT_GE(seen.until_ns, clock_ns - NS_PER_SECOND);
	EXPECT_EQ(0, seen.blind_ns + seen.faults);
}

TEST(requests_get_few_costly_looks_and_the_rest_are_marked)
{
	chip.work = WORK_UNKNOWN;
	run_both(60, 20);
	set_look_ms(10000);
	flush_gpu();
	EXPECT_EQ(1, chip.looks);
	for (int i = 0; i < 1000; i++) {
		pass(10);
		flush_gpu();
	}
	EXPECT_LE(chip.looks, 32 + 10);
	EXPECT_GE(seen.blind_ns, 9000 * MS);
}

/* For 10 s, as a loop of perf stat with a gpu_task event does. */
static void ask_again_and_again(void)
{
	poller->serves_anyone = true;
	chip.energy_reads = 0;
	for (int i = 0; i < 152; i++) {
		follow();
		flush_gpu();
		pass(33);
		poller->follow_users = false;
		poller->active = energy_count()->wanted;
		flush_gpu();
		seen.until_ns = 0;
	}
}

TEST(requests_of_users_cannot_have_a_delicate_sensor_read_often)
{
	chip.cadence = delicate;
	find_gpu();
	begin(a, 50);
	ask_again_and_again();
	EXPECT_LE(chip.energy_reads, 16 + 2 * 11);
	EXPECT_TRUE(seen.missed & 1 << ENERGY);
	EXPECT_EQ(0, seen.faults);
}

TEST(requests_of_users_leave_the_gpus_own_count_sound)
{
	chip.cadence = delicate;
	find_gpu();
	energy_count()->wanted = true;
	begin(a, 50);
	ask_again_and_again();
	EXPECT_TRUE(energy_count()->known);

	pass(STEP_MS);
	flush_gpu();
	EXPECT_EQ(chip.published[ENERGY], energy_count()->total);
}

TEST(requests_for_jobs_alone_are_rationed_while_the_gpus_own_count_is_wanted)
{
	chip.cadence = delicate;
	find_gpu();
	energy_count()->wanted = true;
	begin(a, 50);
	poller->only_jobs = true;
	ask_again_and_again();
	EXPECT_LE(chip.energy_reads, 16 + 2 * 11);
	EXPECT_TRUE(seen.missed & 1 << ENERGY);
	EXPECT_TRUE(energy_count()->known);

	poller->only_jobs = false;
	for (int i = 0; i < 20; i++) {
		pass(STEP_MS);
		flush_gpu();
		ASSERT_EQ(chip.published[ENERGY], energy_count()->total);
	}
}

TEST_F(sensor, a_job_is_never_ahead_of_its_gpu_nor_over_a_step_behind)
{
	follow();
	begin(a, 78);
	for (int i = 0; i < 50; i++) {
		pass(1037);
		flush_gpu();
		ASSERT_EQ(energy_count()->total, a->got[ENERGY]);
		ASSERT_LE(a->used[BUSY] - a->got[BUSY], (STEP_MS + 20) * 78 * BUSY_NS);
	}
}

TEST(a_steady_user_adds_no_reading_of_a_delicate_sensor)
{
	chip.cadence = delicate;
	find_gpu();
	energy_count()->wanted = true;
	begin(a, 50);
	follow();
	pass(2000);
	chip.energy_reads = 0;
	pass(20000);
	EXPECT_EQ(20, chip.energy_reads);
}

TEST(a_new_event_is_read_as_often_as_if_nobody_followed)
{
	follow();
	pass(60000);
	energy_count()->wanted = true;
	flush_gpu();
	chip.energy_reads = 0;
	pass(300);
	EXPECT_GE(chip.energy_reads, 30);
}

TEST(nobody_is_looked_at_unless_users_are_followed)
{
	find_gpu();
	energy_count()->wanted = true;
	poller->active = true;
	flush_gpu();
	run(a, 50, 2000);
	EXPECT_EQ(0, chip.looks + seen.until_ns);

	follow();
	EXPECT_EQ(0, a->last.pid);
	chip.looks = 0;
	chip.rests = 0;
	poller->active = false;
	flush_gpu();
	EXPECT_EQ(POLLER_NEVER, gpupmu_poller_due(poller));
	EXPECT_EQ(0, chip.looks);
	EXPECT_EQ(1, chip.rests);
}

TEST(a_sleeping_gpu_is_not_looked_at_and_its_first_job_is_whole)
{
	char root[] = "/tmp/users_test.XXXXXX";
	int status;

	ASSERT_EQ(0, chdir(mkdtemp(root)));
	mkdir("power", 0700);
	status = open("power/runtime_status", O_WRONLY | O_CREAT, 0600);
	pwrite(status, "active\n", 7, 0);
	find_gpu();
	poller->at.dir = open(".", O_RDONLY);
	follow();

	pwrite(status, "suspend", 7, 0);
	chip.looks = 0;
	pass(3050);
	EXPECT_EQ(0, chip.looks);
	EXPECT_GE(seen.until_ns, clock_ns - NS_PER_SECOND);

	pwrite(status, "active\n", 7, 0);
	run(a, 100, 150);
	EXPECT_TRUE(finish());
	EXPECT_EQ(a->used[ENERGY], a->got[ENERGY]);
	EXPECT_EQ(0, seen.blind_ns);
	unlink("power/runtime_status");
	rmdir("power");
	rmdir(root);
}

TEST(a_process_is_identified_and_keeps_that_when_it_has_ended)
{
	siginfo_t info;
	pid_t child;

	prctl(PR_SET_NAME, "a) 1 (\n\377");
	child = fork();
	if (!child)
		_exit(pause());
	follow();
	a->pid = child;
	begin(a, 50);
	pass(200);
	kill(child, SIGKILL);
	waitid(P_PID, child, &info, WEXITED | WNOWAIT);

	/* The driver has yet to hear of the exit. */
	flush_gpu();
	EXPECT_TRUE(poller->awaits_usage);
	EXPECT_EQ(seen.offered, a->last.pending);
	waitpid(child, NULL, 0);
	pass(2000);
	EXPECT_EQ(0, a->last.pending);
	EXPECT_STREQ("a) 1 (\n\377", a->last.comm);
	EXPECT_EQ(geteuid(), a->last.uid);
	EXPECT_EQ(getpid(), a->last.ancestors[0]);
	EXPECT_EQ(getppid(), a->last.ancestors[1]);
	EXPECT_NE(0, a->last.start_time);
}

TEST(a_reaped_process_that_the_driver_still_lists_has_pending_counts)
{
	pid_t child = fork();

	if (!child)
		_exit(pause());
	follow();
	a->pid = child;
	begin(a, 50);
	pass(200);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	flush_gpu();
	EXPECT_EQ(seen.offered, a->last.pending);

	/* Only its main thread may have ended then, so it is awaited anew when it leaves. */
	pass(5000);
	flush_gpu();
	EXPECT_EQ(0, a->last.pending);
	a->present = false;
	pass(1);
	flush_gpu();
	EXPECT_EQ(seen.offered, a->last.pending);
}

TEST(a_reused_pid_is_another_process)
{
	struct gpu_pmu_user who = { .pid = getpid() };

	ASSERT_EQ(PROCESS_RUNS, process_identify(&who));
	who.start_time--;
	EXPECT_EQ(PROCESS_REPLACED, process_identify(&who));
	who.pid = FIRST_PID;
	EXPECT_EQ(PROCESS_UNSEEN, process_identify(&who));
}

TEST_HARNESS_MAIN
