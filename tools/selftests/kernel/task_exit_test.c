// SPDX-License-Identifier: GPL-2.0-only
/*
 * The end of a job of gpu_task, on a GPU whose sensors lag. Each case plays perf and the daemon.
 */
#include <kselftest_harness.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "job.h"

#define TASK(event)	GPU_PMU_TASK_##event

FIXTURE(ending) {
	struct usage_gpu *gpu;
	pid_t pid;
	struct gpu_pmu_user user;
};

FIXTURE_VARIANT(ending) {
	bool attached;
};

FIXTURE_VARIANT_ADD(ending, command) { false };
FIXTURE_VARIANT_ADD(ending, attached) { true };

FIXTURE_SETUP(ending)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->gpu = usage_gpu_add();
	self->pid = job_fork_sleeper();

	/* perf's command is its youngest child, unless that child has called exec. */
	if (variant->attached) {
		pid_t younger = fork();
		siginfo_t info;

		if (!younger)
			_exit(execlp("true", "true", NULL));
		ASSERT_EQ(0, waitid(P_PID, younger, &info, WEXITED | WNOWAIT));
	}
	self->user = usage_user(self->pid, 100);
}

FIXTURE_TEARDOWN(ending)
{
}

static int open_job(pid_t pid, enum gpu_pmu_task_event event)
{
	struct perf_event_attr attr = task_attr(event);

	return job_open(&attr, pid);
}

/* Ends the process, and returns once the daemon has told its exit that @pending are yet to come. */
static void end_with(FIXTURE_DATA(ending) * self, uint16_t pending)
{
	self->user.flags = GPU_PMU_USER_LEFT;
	self->user.pending = pending;
	usage_queue(self->gpu, &self->user);
	self->gpu->nr_requests = 0;
	kill(self->pid, SIGKILL);
	WAIT_UNTIL(self->gpu->nr_requests);
	self->user.pending = 0;
}

/* Since the process was ended. A wait that runs out makes a second request. */
static unsigned int nr_requests(const struct usage_gpu *gpu)
{
	return gpu->nr_requests;
}

static void reap(pid_t pid)
{
	if (waitpid(pid, NULL, 0) != pid)
		die("waiting for a child: %m");
}

TEST_F(ending, the_exit_waits_for_the_sensors_last_step)
{
	int energy = open_job(self->pid, TASK(ENERGY));

	end_with(self, BIT(TASK(ENERGY)));
	usleep(100000);
	EXPECT_EQ(0, waitpid(self->pid, NULL, WNOHANG));

	job_credit(self->gpu, self->user, 7);
	reap(self->pid);
	EXPECT_EQ(207, count(energy));
	EXPECT_EQ(1, nr_requests(self->gpu));
}

/* Whichever task this thread wakes takes the CPU from it, in the middle of its usage. */
static void *credit_at_lowest_priority(void *fixture)
{
	FIXTURE_DATA(ending) * self = fixture;

	if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param) {}))
		die("lowering the priority: %m");
	job_credit(self->gpu, self->user, 7);
	return NULL;
}

TEST_F(ending, the_exit_ends_only_when_every_event_has_the_last_step)
{
	pthread_t thread;
	cpu_set_t cpus;
	int busy;

	run_on(0);
	ASSERT_EQ(0, sched_getaffinity(0, sizeof(cpus), &cpus));
	ASSERT_EQ(0, sched_setaffinity(self->pid, sizeof(cpus), &cpus));
	open_job(self->pid, TASK(ENERGY));
	busy = open_job(self->pid, TASK(BUSY));
	end_with(self, BIT(TASK(ENERGY)));
	usleep(100000);

	ASSERT_EQ(0, pthread_create(&thread, NULL, credit_at_lowest_priority, self));
	reap(self->pid);
	EXPECT_EQ(107, count(busy));
	pthread_join(thread, NULL);
}

TEST_F(ending, the_exit_waits_only_for_what_the_job_counts)
{
	int energy = open_job(self->pid, TASK(ENERGY));

	end_with(self, BIT(TASK(BUSY)));
	reap(self->pid);
	EXPECT_EQ(200, count(energy));
	EXPECT_EQ(1, nr_requests(self->gpu));
}

TEST_F(ending, a_last_step_that_never_comes_is_unavailable)
{
	int unavailable = open_job(self->pid, TASK(UNAVAILABLE));

	open_job(self->pid, TASK(ENERGY));
	end_with(self, BIT(TASK(ENERGY)));
	self->gpu->stopped = true;
	reap(self->pid);
	EXPECT_GT(count(unavailable), 0);
}

TEST_F(ending, closing_the_event_ends_the_wait)
{
	int energy = open_job(self->pid, TASK(ENERGY));

	open_job(self->pid, TASK(BUSY));
	end_with(self, BIT(TASK(ENERGY)));
	close(energy);
	reap(self->pid);
	EXPECT_EQ(1, nr_requests(self->gpu));
}

TEST(a_job_of_all_processes_waits_only_for_those_of_its_command)
{
	FIXTURE_DATA(ending) job;
	struct perf_event_attr attr;

	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	attr = task_attr(TASK(ENERGY));
	job.gpu = usage_gpu_add();
	for (int descends = 0; descends < 2; descends++) {
		int energy;

		job.pid = job_fork_sleeper();
		energy = task_open(&attr, -1, 0, -1, 0);
		job.user = usage_user(1, 100);
		job.user.ancestors[GPU_PMU_USER_ANCESTORS - 1] = descends ? job.pid : 0;
		end_with(&job, BIT(TASK(ENERGY)));
		if (descends) {
			usleep(100000);
			EXPECT_EQ(0, waitpid(job.pid, NULL, WNOHANG));
			usage_send(job.gpu);
		}
		reap(job.pid);
		EXPECT_EQ(1, nr_requests(job.gpu));
		close(energy);
	}
}

TEST_F(ending, a_process_that_has_left_gets_no_more_of_a_settled_amount)
{
	int energy = open_job(self->pid, TASK(ENERGY)), busy = open_job(self->pid, TASK(BUSY));

	self->user.flags = GPU_PMU_USER_LEFT;
	self->user.settled = BIT(TASK(ENERGY));
	self->user.amounts[TASK(ENERGY)] = 0;
	usage_queue(self->gpu, &self->user);
	self->gpu->next.usage.amounts[TASK(ENERGY)] = 60;
	usage_send(self->gpu);
	EXPECT_EQ(0, count(energy));
	EXPECT_EQ(100, count(busy));
}

TEST_HARNESS_MAIN
