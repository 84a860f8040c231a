// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the events of gpu_task count. Each case plays both perf and the daemon.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/wait.h>

#include "ring.h"
#include "usage.h"

#define TASK(event)	GPU_PMU_TASK_##event

FIXTURE(task) {
	struct usage_gpu *gpu;
	int paranoid;
};

FIXTURE_SETUP(task)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->paranoid = (int)read_number(PARANOID);
	self->gpu = usage_gpu_add();
}

FIXTURE_TEARDOWN_PARENT(task)
{
	write_file(PARANOID, text("%d", self->paranoid));
	sim_remove_all();
}

static int open_at(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = task_open(attr, pid, cpu, -1, 0);

	if (fd < 0)
		die("opening an event: %s", strerror(-fd));
	return fd;
}

static int open_own(enum gpu_pmu_task_event event)
{
	struct perf_event_attr attr = task_attr(event);

	return open_at(&attr, 0, -1);
}

static void queue(struct usage_gpu *gpu, pid_t pid, uint64_t busy)
{
	struct gpu_pmu_user user = usage_user(pid, busy);

	usage_queue(gpu, &user);
}

/* One interval, with one user. Returns its length. */
static uint64_t use(struct usage_gpu *gpu, pid_t pid, uint64_t busy)
{
	queue(gpu, pid, busy);
	return usage_send(gpu);
}

/* Returns a child that has exited, and is not reaped yet. */
static pid_t fork_zombie(void)
{
	pid_t pid = fork();
	siginfo_t info;

	if (!pid)
		_exit(0);
	if (waitid(P_PID, pid, &info, WEXITED | WNOWAIT))
		die("waiting for a child: %m");
	return pid;
}

static int flush(void)
{
	struct gpu_pmu_flush arg = { .timeout_ms = GPU_PMU_MAX_FLUSH_MS };
	static int fd = -1;

	fd = fd < 0 ? open("/dev/gpu_pmu", O_RDWR) : fd;
	return ioctl(fd, GPU_PMU_IOC_FLUSH, &arg) ? errno : 0;
}

TEST_F(task, a_job_that_has_all_users_gets_all_that_the_gpu_counted)
{
	int fds[GPU_PMU_USAGE_AMOUNTS], shared = open_own(TASK(SHARED));
	int unavailable = open_own(TASK(UNAVAILABLE));

	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++)
		fds[i] = open_own(i);
	queue(self->gpu, getpid(), 100);
	queue(self->gpu, fork_zombie(), 10);
	self->gpu->next.usage.amounts[TASK(ENERGY)] += 7;
	usage_send(self->gpu);

	EXPECT_EQ(110, count(fds[TASK(BUSY)]));
	EXPECT_EQ(227, count(fds[TASK(ENERGY)]));
	EXPECT_EQ(330, count(fds[TASK(LINK_BYTES_TX)]));
	EXPECT_EQ(440, count(fds[TASK(LINK_BYTES_RX)]));
	EXPECT_EQ(0, count(shared));
	EXPECT_EQ(0, count(unavailable));
}

TEST_F(task, a_job_that_shares_a_gpu_gets_its_share_and_is_told)
{
	int energy = open_own(TASK(ENERGY)), shared = open_own(TASK(SHARED));
	uint64_t ns;

	use(self->gpu, 1, 5000);
	EXPECT_EQ(0, count(energy));
	EXPECT_EQ(0, count(shared));

	queue(self->gpu, 1, 1000);
	ns = use(self->gpu, getpid(), 30);
	EXPECT_EQ(60, count(energy));
	EXPECT_EQ(ns, count(shared));
}

TEST_F(task, a_process_that_has_gone_is_known_with_or_without_its_start_time)
{
	int busy = open_own(TASK(BUSY));
	struct gpu_pmu_user user = usage_user(fork_zombie(), 1);

	wait_for_child();
	usage_queue(self->gpu, &user);
	usage_send(self->gpu);
	use(self->gpu, (pid_t)user.pid, 20);
	EXPECT_EQ(21, count(busy));

	user.start_time++;
	usage_queue(self->gpu, &user);
	usage_send(self->gpu);
	EXPECT_EQ(21, count(busy));
}

TEST_F(task, children_belong_only_to_an_inherited_event)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	int alone, inherited = open_at(&attr, 0, -1);

	attr.inherit = 0;
	alone = open_at(&attr, 0, -1);
	use(self->gpu, fork_zombie(), 5);
	use(self->gpu, getpid(), 100);
	EXPECT_EQ(105, count(inherited));
	EXPECT_EQ(100, count(alone));
}

static void *tell_id_and_sleep(void *id)
{
	*(atomic_int *)id = gettid();
	pause();
	return NULL;
}

TEST_F(task, threads_and_cpus_count_once_and_an_event_named_twice_counts_twice)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	int threads[2], again, cpus[2];
	pthread_t thread;
	atomic_int id = 0;

	ASSERT_EQ(0, pthread_create(&thread, NULL, tell_id_and_sleep, (void *)&id));
	WAIT_UNTIL(atomic_load(&id));
	threads[0] = open_at(&attr, id, -1);
	threads[1] = open_at(&attr, 0, -1);
	again = open_at(&attr, id, -1);
	attr.inherit = 0;
	cpus[0] = open_at(&attr, -1, 0);
	cpus[1] = open_at(&attr, -1, (int)sysconf(_SC_NPROCESSORS_ONLN) - 1);

	use(self->gpu, getpid(), 50);
	EXPECT_EQ(50, count(threads[0]) + count(threads[1]));
	EXPECT_EQ(50, count(again));
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_ONLN) > 1 ? 50 : 100, count(cpus[0]) + count(cpus[1]));

	/* The thread has slept throughout, but perf must find time to go with the count. */
	EXPECT_GT(reading(again).running, 0);
	EXPECT_EQ(reading(again).enabled, reading(again).running);

	close(threads[0]);
	use(self->gpu, getpid(), 7);
	EXPECT_EQ(7, count(threads[1]));
}

TEST_F(task, a_group_whose_cpu_has_been_offline_takes_no_sibling)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY)), gpu = gpu_attr(ENERGY, 0, 0);
	int leader;

	if (!exists(CPU1_ONLINE))
		SKIP(return, "needs a second CPU that can go offline");
	attr.inherit = 0;
	leader = open_at(&attr, -1, 1);
	EXPECT_LE(0, task_open(&attr, -1, 1, leader, 0));

	write_file(CPU1_ONLINE, "0");
	write_file(CPU1_ONLINE, "1");
	EXPECT_EQ(-ENODEV, task_open(&attr, -1, 1, leader, 0));
	EXPECT_EQ(-ENODEV, task_open(&gpu, -1, 1, leader, 0));
}

TEST_F(task, only_an_enabled_event_is_credited)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	int leader, member;

	attr.disabled = 1;
	leader = open_at(&attr, 0, -1);
	attr = task_attr(TASK(ENERGY));
	member = task_open(&attr, 0, -1, leader, 0);
	ASSERT_GE(member, 0);

	use(self->gpu, getpid(), 1);
	enable(leader);
	use(self->gpu, getpid(), 20);
	disable(leader);
	use(self->gpu, getpid(), 300);
	EXPECT_EQ(20, count(leader));
	EXPECT_EQ(40, count(member));

	control(leader, PERF_EVENT_IOC_RESET);
	enable(leader);
	use(self->gpu, getpid(), 4000);
	EXPECT_EQ(4000, count(leader));
}

static void end_pause(int number)
{
}

TEST_F(task, a_thread_that_has_exited_does_not_keep_the_job_enabled)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	pthread_t thread;
	atomic_int id = 0;
	int exited, own;

	attr.inherit = 0;
	ASSERT_EQ(0, pthread_create(&thread, NULL, tell_id_and_sleep, (void *)&id));
	WAIT_UNTIL(atomic_load(&id));
	exited = open_at(&attr, id, -1);
	own = open_at(&attr, 0, -1);
	use(self->gpu, getpid(), 1);
	signal(SIGUSR1, end_pause);
	WAIT_UNTIL(tgkill(getpid(), id, SIGUSR1));
	pthread_join(thread, NULL);

	use(self->gpu, getpid(), 20);
	disable(exited);
	disable(own);
	use(self->gpu, getpid(), 300);
	EXPECT_EQ(21, count(exited) + count(own));
	enable(own);
	use(self->gpu, getpid(), 4000);
	EXPECT_EQ(4021, count(exited) + count(own));
}

TEST_F(task, what_came_before_the_open_is_not_counted)
{
	int first = open_own(TASK(BUSY)), second;

	queue(self->gpu, getpid(), 9);
	second = open_own(TASK(BUSY));
	EXPECT_EQ(9, count(first));
	EXPECT_EQ(0, count(second));
}

TEST_F(task, an_exec_in_a_child_enables_the_job)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	pid_t pid;
	int busy;

	attr.disabled = 1;
	attr.enable_on_exec = 1;
	busy = open_at(&attr, 0, -1);
	use(self->gpu, getpid(), 1);

	pid = fork();
	if (!pid)
		_exit(execlp("true", "true", NULL));
	wait_for_child();
	use(self->gpu, pid, 20);
	EXPECT_EQ(20, count(busy));

	enable(busy);
	disable(busy);
	use(self->gpu, getpid(), 300);
	EXPECT_EQ(20, count(busy));
}

static void hold(struct usage_gpu *gpu, uint64_t kib, uint32_t flags)
{
	struct gpu_pmu_user user = usage_user(getpid(), 0);

	user.memory = kib;
	user.flags = flags;
	usage_queue(gpu, &user);
}

TEST_F(task, memory_is_the_peak_over_all_gpus_and_an_integral)
{
	struct usage_gpu *other = usage_gpu_add();
	int peak = open_own(TASK(MEMORY_USED)), integral = open_own(TASK(MEMORY_INTEGRAL));
	uint64_t ns;

	hold(self->gpu, MSEC, 0);
	ns = usage_send(self->gpu);
	EXPECT_EQ(ns, count(integral));

	hold(other, 500, GPU_PMU_USER_LEFT);
	usage_send(other);
	EXPECT_EQ(MSEC + 500, count(peak));
	hold(self->gpu, MSEC + 400, 0);
	usage_send(self->gpu);
	EXPECT_EQ(MSEC + 500, count(peak));
	hold(self->gpu, MSEC + 600, 0);
	usage_send(self->gpu);
	EXPECT_EQ(MSEC + 600, count(peak));
}

TEST_F(task, the_peak_is_counted_once_when_another_event_is_credited)
{
	struct perf_event_attr attr = task_attr(TASK(MEMORY_USED));
	int any_cpu = open_at(&attr, 0, -1), first_cpu = open_at(&attr, 0, 0);

	hold(self->gpu, 500, 0);
	usage_send(self->gpu);
	disable(any_cpu);
	hold(self->gpu, 600, 0);
	usage_send(self->gpu);
	EXPECT_EQ(600, count(any_cpu) + count(first_cpu));
}

TEST_F(task, a_later_gpu_is_followed_unless_others_were_selected)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	int selected, all = open_at(&attr, 0, -1);
	struct usage_gpu *later;

	attr.config1 = self->gpu->feed.mask;
	selected = open_at(&attr, 0, -1);
	later = usage_gpu_add();
	EXPECT_TRUE(later->feed.follows_users);
	use(later, getpid(), 3);
	use(self->gpu, getpid(), 40);
	EXPECT_EQ(43, count(all));
	EXPECT_EQ(40, count(selected));

	close(all);
	WAIT_UNTIL(!later->feed.active && !later->feed.follows_users);
	EXPECT_TRUE(self->gpu->feed.follows_users);
}

TEST_F(task, a_number_that_a_job_has_selected_goes_to_no_other_gpu)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	uint64_t mask = self->gpu->feed.mask;
	union description desc;
	int selected;

	open_at(&attr, 0, -1);
	attr.config1 = mask;
	selected = open_at(&attr, 0, -1);
	for (int i = 1; i < GPU_PMU_MAX_DEVICES; i++) {
		describe_default(&desc);
		feed_add(&desc);
	}
	usage_gpu_remove(self->gpu);

	describe_default(&desc);
	EXPECT_EQ(ENOSPC, send_description(feed_connect(), &desc));
	close(selected);
	EXPECT_EQ(mask, feed_add(&desc).mask);
}

TEST_F(task, what_a_usage_may_have_missed_is_unavailable)
{
	int unavailable = open_own(TASK(UNAVAILABLE));
	struct gpu_pmu_usage *next = &self->gpu->next.usage;
	uint64_t ns;

	usage_send(self->gpu);
	next->missed = BIT(TASK(ENERGY));
	use(self->gpu, 1, 1);
	next->offered = BIT(TASK(BUSY));
	use(self->gpu, getpid(), 1);
	EXPECT_EQ(0, count(unavailable));

	next->missed = BIT(TASK(ENERGY));
	ns = use(self->gpu, getpid(), 1);
	EXPECT_EQ(ns, count(unavailable));
	next->flags = GPU_PMU_USAGE_BLIND;
	ns += usage_send(self->gpu);
	EXPECT_EQ(ns, count(unavailable));
	ns += use(self->gpu, 0, 1);
	EXPECT_EQ(ns, count(unavailable));
	next->since_ns += 5;
	usage_send(self->gpu);
	EXPECT_EQ(ns + 5, count(unavailable));
}

TEST_F(task, a_gpu_that_is_gone_or_names_no_users_is_unavailable)
{
	struct perf_event_attr attr = task_attr(TASK(UNAVAILABLE));
	union description desc;
	int own, all;

	describe_default(&desc);
	feed_add(&desc);
	all = open_at(&attr, 0, -1);
	attr.config1 = self->gpu->feed.mask;
	own = open_at(&attr, 0, -1);
	ASSERT_EQ(0, flush());
	EXPECT_GT(count(all), 0);
	EXPECT_EQ(0, count(own));

	usage_gpu_remove(self->gpu);
	WAIT_UNTIL(count(own));
}

TEST_F(task, a_stalled_daemon_is_unavailable_after_a_flush)
{
	struct gpu_pmu_flush arg = { .timeout_ms = GPU_PMU_MIN_FLUSH_MS };
	int unavailable = open_own(TASK(UNAVAILABLE));

	self->gpu->stopped = true;
	ASSERT_EQ(0, ioctl(open("/dev/gpu_pmu", O_RDWR), GPU_PMU_IOC_FLUSH, &arg));
	EXPECT_EQ(self->gpu->feed.mask, arg.late);
	EXPECT_GE(count(unavailable), GPU_PMU_MIN_FLUSH_MS * MSEC);
}

TEST_F(task, a_zero_that_may_be_wrong_lacks_running_time_until_there_is_a_count)
{
	int energy = open_own(TASK(ENERGY));
	struct reading now;
	uint64_t ns;

	usage_send(self->gpu);
	self->gpu->next.usage.offered = BIT(TASK(BUSY));
	ns = use(self->gpu, getpid(), 1);
	now = reading(energy);
	EXPECT_EQ(0, now.value);
	EXPECT_EQ(ns, now.enabled - now.running);

	use(self->gpu, getpid(), 1);
	now = reading(energy);
	EXPECT_EQ(2, now.value);
	EXPECT_EQ(now.enabled, now.running);
}

TEST_F(task, an_ordinary_user_may_flush_but_gets_no_privileged_amount)
{
	int busy, energy, unavailable, of_root = open_own(TASK(ENERGY));

	write_file(PARANOID, "2");
	become_nobody();
	busy = open_own(TASK(BUSY));
	energy = open_own(TASK(ENERGY));
	unavailable = open_own(TASK(UNAVAILABLE));

	self->gpu->next.usage.privileged = BIT(TASK(ENERGY));
	queue(self->gpu, getpid(), 10);
	ASSERT_EQ(0, flush());
	EXPECT_EQ(10, count(busy));
	EXPECT_EQ(20, count(of_root));
	EXPECT_EQ(0, count(energy));
	EXPECT_GT(count(unavailable), 0);
}

/* Returns a child that an open takes for perf's command. */
static pid_t fork_command(void)
{
	pid_t pid = fork();

	if (!pid)
		_exit(pause());
	return pid;
}

/* Returns whether the command's exit made a request. */
static bool end_command(struct usage_gpu *gpu, pid_t pid)
{
	unsigned int before = gpu->nr_requests;

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return gpu->nr_requests > before;
}

TEST_F(task, a_request_says_whether_only_jobs_have_asked)
{
	union description desc;
	struct usage_gpu *gpu;
	int energy, job;
	pid_t pid;

	usage_describe(&desc);
	gpu = usage_gpu_add_with(&desc, GPU_PMU_FEED_PERIODS);
	energy = open_running(ENERGY, gpu->feed.mask, 0);
	ASSERT_EQ(0, flush());

	pid = fork_command();
	job = open_own(TASK(BUSY));
	EXPECT_TRUE(gpu->feed.only_jobs);
	ASSERT_EQ(0, flush());
	EXPECT_FALSE(gpu->feed.only_jobs);
	EXPECT_TRUE(end_command(gpu, pid));
	EXPECT_TRUE(gpu->feed.only_jobs);

	write_file(PARANOID, "2");
	if (!fork()) {
		close(energy);
		become_nobody();
		open_own(TASK(BUSY));
		_exit(flush());
	}
	EXPECT_EQ(0, wait_for_child());
	EXPECT_TRUE(gpu->feed.only_jobs);

	pid = fork_command();
	open_running(ENERGY, gpu->feed.mask, 0);
	EXPECT_TRUE(end_command(gpu, pid));
	EXPECT_FALSE(gpu->feed.only_jobs);

	close(job);
	WAIT_UNTIL(!gpu->feed.follows_users && gpu->feed.only_periods);
	EXPECT_FALSE(gpu->feed.only_jobs);
}

TEST_F(task, samples_add_up_to_the_count)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	struct sample sample;
	struct ring ring;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
	ring = ring_map(open_at(&attr, 0, 0), &attr, 4);
	use(self->gpu, 1, 1000);
	queue(self->gpu, getpid(), 10);
	queue(self->gpu, fork_zombie(), 0);
	queue(self->gpu, fork_zombie(), 200);
	self->gpu->next.usage.amounts[TASK(BUSY)] += 3;
	usage_send(self->gpu);

	ASSERT_TRUE(ring_next(&ring, &sample));
	EXPECT_EQ(10, sample.period);
	ASSERT_TRUE(ring_next(&ring, &sample));
	EXPECT_EQ(203, sample.period);
	EXPECT_FALSE(ring_next(&ring, &sample));
	EXPECT_EQ(213, count(ring.fd));
}

/* The sample that brings perf's record of a loss is given the running task's id. */
TEST_F(task, the_first_sample_after_a_loss_stands_for_nothing)
{
	struct perf_event_attr attr = task_attr(TASK(BUSY));
	struct sample sample;
	struct ring ring;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
	attr.sample_id_all = 1;
	attr.inherit = 0;
	ring = ring_map(open_at(&attr, 0, 0), &attr, 4);
	for (uint64_t size = 0; size <= ring.page->data_size; size += 3 * sizeof(uint64_t))
		use(self->gpu, getpid(), 1);
	while (ring_next(&ring, &sample))
		ASSERT_EQ(1, sample.period);

	use(self->gpu, getpid(), 7);
	ASSERT_TRUE(ring_next(&ring, &sample));
	EXPECT_EQ(1, ring.nr_lost_records);
	EXPECT_EQ(0, sample.period);
	ASSERT_TRUE(ring_next(&ring, &sample));
	EXPECT_EQ(7, sample.period);
}

TEST_F(task, a_usage_is_passed_on_whole)
{
	struct perf_event_attr attr = task_attr(TASK(USAGE));
	static union usage_message got;
	struct sample sample;
	struct ring ring;
	uint64_t ns;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_RAW;
	ring = ring_map(open_at(&attr, -1, 0), &attr, 64);
	for (int i = 1; i <= GPU_PMU_USAGE_MAX_USERS; i++)
		usage_queue(self->gpu, &(struct gpu_pmu_user) { .pid = i, .memory = i });
	ns = usage_send(self->gpu);

	ASSERT_TRUE(ring_next(&ring, &sample));
	memcpy(&got.usage, sample.raw, sample.raw_size);
	EXPECT_EQ(self->gpu->feed.index, got.usage.device);
	EXPECT_EQ(ns, got.usage.until_ns - got.usage.since_ns);
	ASSERT_EQ(GPU_PMU_USAGE_MAX_USERS, got.usage.nr_users);
	EXPECT_EQ(0, memcmp(got.usage.users, self->gpu->next.usage.users,
			    GPU_PMU_USAGE_MAX_USERS * sizeof(got.usage.users[0])));
}

/* The errno of an open of busy, once @change has been made to its attr. */
#define REFUSAL(pid, cpu, change) ({				\
	struct perf_event_attr attr = task_attr(TASK(BUSY));	\
								\
	change;							\
	-task_open(&attr, pid, cpu, -1, 0);			\
})

TEST_F(task, a_use_that_cannot_be_counted_is_refused)
{
	const uint64_t period = PERF_SAMPLE_PERIOD, stack = period | PERF_SAMPLE_CALLCHAIN;
	struct usage_gpu *linkless;
	union description desc;
	struct feed plain;

	describe_default(&desc);
	plain = feed_add(&desc);
	describe_default(&desc);
	linkless = usage_gpu_add_as(&desc);

	EXPECT_EQ(ENODEV, REFUSAL(0, -1, attr.config1 = plain.mask));
	EXPECT_EQ(ENODEV, REFUSAL(0, -1, attr.config1 = UINT64_MAX));
	EXPECT_EQ(EOPNOTSUPP, REFUSAL(0, -1, attr.config1 = linkless->feed.mask;
					     attr.config = TASK(LINK_BYTES_TX)));
	EXPECT_EQ(EINVAL, REFUSAL(0, -1, attr.config = TASK(USAGE) + 1));
	EXPECT_EQ(EINVAL, REFUSAL(0, -1, attr.config2 = 1));
	EXPECT_EQ(EINVAL, REFUSAL(0, -1, attr.exclude_user = 1));
	EXPECT_EQ(EINVAL, REFUSAL(0, -1, attr.inherit_stat = 1));
	EXPECT_EQ(EINVAL, REFUSAL(0, -1, attr.remove_on_exec = 1));
	EXPECT_EQ(EINVAL, REFUSAL(0, 0, attr.config = TASK(USAGE)));
	EXPECT_EQ(EINVAL, REFUSAL(0, 0, attr.sample_period = 1));
	EXPECT_EQ(EINVAL, REFUSAL(0, -1, attr.sample_period = 1; attr.sample_type = period));
	EXPECT_EQ(EOPNOTSUPP, REFUSAL(0, 0, attr.sample_period = 1; attr.sample_type = stack));
	EXPECT_EQ(EOPNOTSUPP, REFUSAL(0, 0, attr.sample_period = 1; attr.sample_type = period;
					    attr.config = TASK(MEMORY_USED)));
	EXPECT_EQ(0, atomic_load(&self->gpu->nr_requests));
}

TEST_HARNESS_MAIN
