// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's CPU: reading from others, moving it, and taking it offline.
 */
#include <kselftest_harness.h>

#include "ring.h"

FIXTURE(cpu) {
	struct sim sim;
	int home;
};

FIXTURE_SETUP(cpu)
{
	if (missing_hotplug())
		SKIP(return, "%s", missing_hotplug());

	self->home = pmu_cpu();
	self->sim = sim_add("vega20", 1);
	write_file(PMU_DIR "/cpumask", "1");
}

FIXTURE_TEARDOWN_PARENT(cpu)
{
	write_file(CPU1_ONLINE, "1");
	WAIT_UNTIL(!try_write(PMU_DIR "/cpumask", text("%d", self->home)));
	sim_remove_all();
}

TEST_F(cpu, opens_and_reads_on_any_cpu)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, 0);
	int fd = try_open_at(&attr, -1, 0, -1);

	ASSERT_GE(fd, 0);
	for (int cpu = 0; cpu < 2; cpu++) {
		run_on(cpu);
		inject_beats(&self->sim, 0, 0, 10);
		EXPECT_EQ(10 * (cpu + 1), count(fd));
	}
}

TEST_F(cpu, counts_through_offline)
{
	int fd = open_running(BEATS, 0, BIT(0));
	int leader = open_leader(BEATS, 0, BIT(1));
	uint64_t values[2];

	open_sibling(leader, BEATS, 0, 0);
	enable(leader);
	inject_beats(&self->sim, 0, 0, 1);
	write_file(CPU1_ONLINE, "0");
	EXPECT_NE(1, pmu_cpu());

	inject_beats(&self->sim, 0, 0, 20);
	inject_beats(&self->sim, 0, 1, 300);
	write_file(CPU1_ONLINE, "1");
	EXPECT_EQ(21, count(fd));
	read_group(leader, values, 2);
	EXPECT_EQ(300, values[0]);
	EXPECT_EQ(321, values[1]);
}

TEST_F(cpu, nothing_lost_during_a_move)
{
	int fd = open_running(BEATS, 0, BIT(0));

	/* These arrive once the event has left one CPU, and before it reaches the other. */
	for (int i = 0; i < 6; i++) {
		sim_set(&self->sim, "inject_mid_read", "0 0 xgmi_beats_tx 100");
		write_file(PMU_DIR "/cpumask", i % 2 ? "1" : "0");
	}
	EXPECT_EQ(600, count(fd));
}

static pid_t start_moving(int times)
{
	pid_t pid = fork();

	if (pid < 0)
		die("fork: %m");
	if (pid)
		return pid;

	for (int i = 0; i < times; i++)
		write_file(PMU_DIR "/cpumask", i % 2 ? "1" : "0");
	_exit(0);
}

TEST_F(cpu, counts_on_a_device_that_returns_during_a_move)
{
	int status, fd = open_running(BEATS, 0, BIT(0));
	pid_t mover = start_moving(30);
	uint64_t given = 0;

	for (; !waitpid(mover, &status, WNOHANG); given++) {
		sim_set(&self->sim, "live", "0");
		sim_set(&self->sim, "live", "1");
		inject_beats(&self->sim, 0, 0, 1);
	}
	EXPECT_EQ(0, status);
	EXPECT_EQ(given, count(fd));
}

/* perf brings the older events over first, and these two want every counter. */
TEST_F(cpu, pinned_event_keeps_its_counter_during_a_move)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, BIT(0));
	uint64_t given = 0;
	int fd, status;
	pid_t mover;

	open_running(XGMI(NOPS_TX), 0, 0);
	open_running(XGMI(REQUESTS_TX), 0, 0);
	attr.pinned = 1;
	fd = open_attr(&attr, -1);

	mover = start_moving(10);
	for (; !waitpid(mover, &status, WNOHANG); given++)
		inject_beats(&self->sim, 0, 0, 1);
	EXPECT_EQ(0, status);
	EXPECT_EQ(given, count(fd));
}

/* Linux 6.1 would take the group for pure software again, and deadlock in moving it. */
TEST_F(cpu, software_leader_takes_a_sibling_after_a_move)
{
	int leader = open_clock_leader(), first = open_sibling(leader, BEATS, 0, BIT(0));
	uint64_t values[3];

	write_file(PMU_DIR "/cpumask", "0");
	open_sibling(leader, BEATS, 0, BIT(1));
	enable(leader);
	inject_beats(&self->sim, 0, 0, 3);
	inject_beats(&self->sim, 0, 1, 4);
	read_group(leader, values, 3);
	EXPECT_EQ(3, count(first));
	EXPECT_EQ(4, values[2]);
}

TEST_F(cpu, disabled_events_stay_disabled)
{
	int fd = open_disabled(BEATS, 0, 0);
	int leader = open_clock_leader();
	int sibling = open_sibling(leader, BEATS, 0, 0);

	write_file(CPU1_ONLINE, "0");
	inject_beats(&self->sim, 0, 0, 1000);
	EXPECT_EQ(0, count(fd));
	EXPECT_EQ(0, reading(fd).enabled);
	EXPECT_EQ(0, count(sibling));
	EXPECT_EQ(4, nr_free(&self->sim, 0));

	enable(fd);
	enable(leader);
	inject_beats(&self->sim, 0, 0, 5);
	EXPECT_EQ(5, count(fd));
	EXPECT_EQ(5, count(sibling));
}

TEST_F(cpu, samples_through_offline)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, 0);
	struct sample sample;
	struct ring ring;

	attr.sample_period = 10;
	ring = ring_open(&attr, -1, 64);
	EXPECT_EQ(-EBUSY, try_write(PMU_DIR "/cpumask", "0"));

	inject_beats(&self->sim, 0, 0, 5);
	write_file(CPU1_ONLINE, "0");
	inject_beats(&self->sim, 0, 0, 5);
	WAIT_UNTIL(ring_next(&ring, &sample));
	WAIT_UNTIL(page_count(&ring) == 10);
}

TEST_F(cpu, cpumask_takes_one_online_cpu)
{
	EXPECT_EQ(-EINVAL, try_write(PMU_DIR "/cpumask", "0-1"));
	EXPECT_EQ(-EINVAL, try_write(PMU_DIR "/cpumask", "-1"));
	EXPECT_EQ(-ENODEV, try_write(PMU_DIR "/cpumask", "100000"));
	EXPECT_STREQ("1", read_file(PMU_DIR "/cpumask"));

	write_file(CPU1_ONLINE, "0");
	EXPECT_EQ(-ENODEV, try_write(PMU_DIR "/cpumask", "1"));
}

TEST_HARNESS_MAIN
