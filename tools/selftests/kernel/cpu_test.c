// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's CPU: opening and reading from others, and changing it only while no event is open.
 */
#include <kselftest_harness.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common.h"

#define CPUMASK PMU_DIR "/cpumask"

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
	write_file(CPUMASK, "1");
}

FIXTURE_TEARDOWN_PARENT(cpu)
{
	write_file(CPU1_ONLINE, "1");
	WAIT_UNTIL(!try_write(CPUMASK, text("%d", self->home)));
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

/* As "perf stat -C 0,1" does, which would add the two counts. */
TEST_F(cpu, same_event_for_a_second_cpu_is_refused)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, 0), other = gpu_attr(BEATS, 0, BIT(0));
	int first = try_open_at(&attr, -1, 0, -1);

	ASSERT_GE(first, 0);
	EXPECT_EQ(-EEXIST, try_open_at(&attr, -1, 1, -1));
	EXPECT_GE(try_open_at(&other, -1, 1, -1), 0);
	EXPECT_EQ(0, close(try_open_at(&attr, -1, 0, -1)));

	/* Another program is no part of this one's sum. */
	if (!fork())
		_exit(try_open_at(&attr, -1, 1, -1) < 0);
	ASSERT_EQ(0, wait_for_child());

	close(first);
	EXPECT_GE(try_open_at(&attr, -1, 1, -1), 0);
}

TEST_F(cpu, stays_while_an_event_is_open)
{
	int log = log_open(), off = open_disabled(BEATS, 0, 0), fd = open_running(BEATS, 0, 0);

	inject_beats(&self->sim, 0, 0, 1);
	EXPECT_EQ(-EBUSY, try_write(CPUMASK, "0"));
	EXPECT_EQ(-EBUSY, try_write(CPU1_ONLINE, "0"));
	EXPECT_EQ(2, log_count(log, "GPU events are open on CPU 1"));
	EXPECT_EQ(0, try_write(CPUMASK, "1"));
	EXPECT_EQ(1, read_number(CPU1_ONLINE));

	inject_beats(&self->sim, 0, 0, 20);
	EXPECT_EQ(21, count(fd));
	EXPECT_EQ(0, reading(off).enabled);

	close(fd);
	EXPECT_EQ(-EBUSY, try_write(CPUMASK, "0"));
	close(off);
	EXPECT_EQ(0, try_write(CPUMASK, "0"));
}

TEST_F(cpu, stays_for_the_software_leader_of_a_closed_event)
{
	int leader = open_clock_leader();

	close(open_sibling(leader, BEATS, 0, 0));
	EXPECT_EQ(-EBUSY, try_write(CPUMASK, "0"));
	EXPECT_EQ(-EBUSY, try_write(CPU1_ONLINE, "0"));
	close(leader);
	EXPECT_EQ(0, try_write(CPU1_ONLINE, "0"));
}

TEST_F(cpu, follows_an_offline_while_no_event_is_open)
{
	int fd;

	write_file(CPU1_ONLINE, "0");
	EXPECT_NE(1, pmu_cpu());

	fd = open_running(BEATS, 0, 0);
	write_file(CPU1_ONLINE, "1");
	write_file(CPU1_ONLINE, "0");
	inject_beats(&self->sim, 0, 0, 5);
	EXPECT_EQ(5, count(fd));
}

static atomic_bool done;

static void *write_cpumask(void *unused)
{
	for (int i = 0; !done; i++) {
		try_write(CPUMASK, i % 2 ? "1" : "0");
		usleep(100);
	}
	return NULL;
}

/* When open events moved, this deadlocked Linux 6.1. */
TEST_F(cpu, siblings_open_while_cpumask_is_written)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, BIT(0));
	int nr_counted = 0;
	pthread_t thread;

	/* Asking for call chains makes the open sleep, which widens the race. */
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	ASSERT_EQ(0, pthread_create(&thread, NULL, write_cpumask, NULL));
	while (nr_counted < 100 / slowness()) {
		int leader = open_clock_leader(), fd = try_open(&attr, leader);

		/* The PMU may have left the leader's CPU before its first GPU sibling came. */
		if (fd != -EINVAL) {
			ASSERT_GE(fd, 0);
			close(fd);
			fd = open_attr(&attr, leader);
			enable(leader);
			inject_beats(&self->sim, 0, 0, 3);
			ASSERT_EQ(3, count(fd));
			close(fd);
			nr_counted++;
		}
		close(leader);
	}
	done = true;
	pthread_join(thread, NULL);
}

TEST_F(cpu, cpumask_takes_one_online_cpu)
{
	EXPECT_EQ(-EINVAL, try_write(CPUMASK, "0-1"));
	EXPECT_EQ(-EINVAL, try_write(CPUMASK, "-1"));
	EXPECT_EQ(-ENODEV, try_write(CPUMASK, "100000"));
	EXPECT_STREQ("1", read_file(CPUMASK));

	write_file(CPU1_ONLINE, "0");
	EXPECT_EQ(-ENODEV, try_write(CPUMASK, "1"));
}

TEST_HARNESS_MAIN
