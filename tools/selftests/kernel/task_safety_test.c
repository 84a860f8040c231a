// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any user may open gpu_task. These cases show that a user learns nothing of processes that perf
 * keeps from that user, and cannot use up the kernel's memory, the daemon's time or root's share.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "job.h"
#include "ring.h"

#define SOMEBODY	4321
#define UNKNOWN_UID	UINT32_MAX

/* The least time between the requests that ordinary users cause. */
#define PACE_MS		10

#define SET_UID_DIR	"/tmp/task_safety"
#define SET_UID_CAT	SET_UID_DIR "/cat"

FIXTURE(safety) {
	int paranoid;
};

static struct usage_gpu *gpu;

FIXTURE_SETUP(safety)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());

	self->paranoid = (int)read_number(PARANOID);
	write_file(PARANOID, "2");
}

FIXTURE_TEARDOWN_PARENT(safety)
{
	write_file(PARANOID, text("%d", self->paranoid));
	unlink(SET_UID_CAT);
	rmdir(SET_UID_DIR);
	sim_remove_all();
}

/* This changes only the calling thread, so the daemon's thread stays root's. */
static void set_ids(uid_t uid, uid_t saved)
{
	if (syscall(SYS_setresuid, 0, 0, 0) || syscall(SYS_setresgid, uid, uid, saved) ||
	    syscall(SYS_setresuid, uid, uid, saved))
		die("becoming user %u: %m", uid);
}

/* The saved ids stay root's, so that the test can change again. */
static void become(uid_t uid)
{
	set_ids(uid, 0);
}

/* Leaves the process like any that the user has started. */
static void become_for_good(uid_t uid)
{
	set_ids(uid, uid);
	prctl(PR_SET_DUMPABLE, 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* A process that runs the functions that it is sent, and answers with their results. */
struct puppet {
	pid_t pid;
	int socket;
};

typedef pid_t act_fn(void);

static void answer(pid_t result)
{
	if (write(0, &result, sizeof(result)) != sizeof(result))
		_exit(1);
}

static void __attribute__((noreturn)) obey(int socket, uid_t uid)
{
	act_fn *act;

	if (dup2(socket, 0) || close_range(3, ~0U, 0))
		_exit(1);
	become_for_good(uid);
	while (read(0, &act, sizeof(act)) == sizeof(act))
		answer(act());
	_exit(0);
}

static pid_t have(struct puppet puppet, act_fn *act)
{
	pid_t result;

	if (write(puppet.socket, &act, sizeof(act)) != sizeof(act) ||
	    read(puppet.socket, &result, sizeof(result)) != sizeof(result) || result < 0)
		die("a process did not do as it was told");
	return result;
}

/* As fork(), but the child gets the id @pid, unless that is zero. */
static pid_t fork_as(pid_t pid)
{
	struct clone_args args = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1,
	};

	return pid ? (pid_t)syscall(SYS_clone3, &args, sizeof(args)) : fork();
}

static struct puppet start_as(uid_t uid, pid_t pid)
{
	int ends[2];

	pid = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) ?: fork_as(pid);
	if (pid < 0)
		die("starting a process: %m");
	if (!pid)
		obey(ends[1], uid);

	close(ends[1]);
	have((struct puppet) { pid, ends[0] }, getpid);
	return (struct puppet) { pid, ends[0] };
}

static struct puppet start(uid_t uid)
{
	return start_as(uid, 0);
}

static void end(struct puppet puppet)
{
	close(puppet.socket);
	waitpid(puppet.pid, NULL, 0);
}

static struct perf_event_attr energy_attr(void)
{
	return job_attr(GPU_PMU_TASK_ENERGY, gpu->feed.mask);
}

static int watch(uint64_t event, pid_t pid)
{
	struct perf_event_attr attr = job_attr(event, gpu->feed.mask);

	return job_open(&attr, pid);
}

/* Returns how much @fd rises when @user has used the GPU alone. */
static uint64_t rise(int fd, struct gpu_pmu_user user)
{
	uint64_t before = count(fd);

	job_credit(gpu, user, 1000);
	return count(fd) - before;
}

TEST_F(safety, what_perf_keeps_from_a_user_is_refused_without_a_word_to_the_daemon)
{
	struct puppet other = start(SOMEBODY), root = start(0);
	int cgroup = job_cgroup_open("safety");
	struct perf_event_attr attr, usages;

	gpu = usage_gpu_add();
	attr = energy_attr();
	usages = job_attr(GPU_PMU_TASK_USAGE, gpu->feed.mask);
	usages.sample_period = 1;
	usages.sample_type = PERF_SAMPLE_RAW;
	usages.inherit = 0;

	become(NOBODY);
	EXPECT_EQ(-EACCES, try_open_at(&attr, other.pid, -1, -1));
	EXPECT_EQ(-EACCES, try_open_at(&attr, root.pid, -1, -1));
	EXPECT_EQ(-EACCES, try_open_at(&attr, -1, 0, -1));
	EXPECT_EQ(-EACCES, task_open(&attr, cgroup, 0, -1, PERF_FLAG_PID_CGROUP));
	EXPECT_GT(0, try_open_at(&usages, -1, 0, -1));
	EXPECT_GT(0, try_open_at(&usages, 0, 0, -1));
	EXPECT_FALSE(feed_pending(&gpu->feed, 50));
	EXPECT_EQ(0, (unsigned int)gpu->nr_requests);

	become(0);
	EXPECT_LE(0, try_open_at(&usages, -1, 0, -1));
}

TEST_F(safety, another_users_process_adds_to_no_event)
{
	struct puppet own = start(NOBODY), other = start(SOMEBODY);
	struct gpu_pmu_user stranger = usage_user(other.pid, 0), member = usage_user(own.pid, 0);
	int fds[GPU_PMU_TASK_UNAVAILABLE];

	gpu = usage_gpu_add();
	become(NOBODY);
	for (size_t event = 0; event < ARRAY_SIZE(fds); event++)
		fds[event] = watch(event, own.pid);

	/* Not even as the watched process's child, as under sudo. */
	stranger.ancestors[0] = own.pid;
	job_credit(gpu, stranger, 1000);
	for (size_t event = 0; event < ARRAY_SIZE(fds); event++)
		EXPECT_EQ(0, count(fds[event]));
	EXPECT_EQ(1000, rise(fds[GPU_PMU_TASK_ENERGY], member));
}

TEST_F(safety, samples_name_no_other_users_process)
{
	struct puppet own = start(NOBODY), other = start(SOMEBODY);
	struct gpu_pmu_user stranger = usage_user(other.pid, 0), member = usage_user(own.pid, 0);
	struct perf_event_attr attr;
	struct sample sample;
	struct ring ring;

	gpu = usage_gpu_add();
	attr = energy_attr();
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
	become(NOBODY);
	ring = ring_map(try_open_at(&attr, own.pid, 0, -1), &attr, 4);

	job_credit(gpu, stranger, 1000);
	job_credit(gpu, member, 77);
	WAIT_UNTIL(ring_next(&ring, &sample));
	EXPECT_EQ(77, sample.period);
	EXPECT_FALSE(ring_next(&ring, &sample));
}

/* A sample is written by whichever task happens to run, and these would describe that task. */
TEST_F(safety, samples_of_a_bystander_are_refused)
{
	static const uint64_t types[] = {
		PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_INTR,
		PERF_SAMPLE_STACK_USER,
	};
	struct perf_event_attr attr;

	gpu = usage_gpu_add();
	attr = energy_attr();
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_PERIOD;
	attr.exclude_callchain_kernel = 1;
	attr.sample_regs_user = 1;
	attr.sample_regs_intr = 1;
	attr.sample_stack_user = 64;
	become(NOBODY);
	EXPECT_LE(0, try_open_at(&attr, 0, 0, -1));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		attr.sample_type = PERF_SAMPLE_PERIOD | types[i];
		EXPECT_EQ(-EOPNOTSUPP, try_open_at(&attr, 0, 0, -1)) TH_LOG("type %zu", i);
	}
}

static void make_set_uid_cat(void)
{
	int from = open("/bin/cat", O_RDONLY), to;

	make_parents(SET_UID_CAT);
	to = open(SET_UID_CAT, O_WRONLY | O_CREAT | O_TRUNC, 0700);
	if (sendfile(to, from, NULL, INT32_MAX) <= 0 || fchown(to, SOMEBODY, SOMEBODY) ||
	    fchmod(to, S_ISUID | 0755))
		die("making a set-uid program: %m");
	close(from);
	close(to);
}

/* Returns a child that runs the set-uid program, and has echoed a byte to prove it. */
static pid_t fork_set_uid(void)
{
	char byte = 0;
	int ends[2];
	pid_t pid;

	pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ?: fork();
	if (!pid) {
		dup2(ends[1], 0);
		dup2(ends[1], 1);
		_exit(execl(SET_UID_CAT, "cat", NULL));
	}
	close(ends[1]);
	return write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1 ? pid : -1;
}

static pid_t reap(void)
{
	return wait(NULL);
}

/* The daemon may have read the owner before the exec, or too late to know it. */
static const uint32_t told_owners[] = { 0, NOBODY, UNKNOWN_UID };

TEST_F(safety, set_uid_child_is_not_counted_alive_or_dead)
{
	struct puppet own = start(NOBODY);
	struct gpu_pmu_user child;
	int fd;

	make_set_uid_cat();
	gpu = usage_gpu_add();
	become(NOBODY);
	fd = watch(GPU_PMU_TASK_ENERGY, own.pid);
	EXPECT_EQ(1000, rise(fd, usage_user(have(own, job_fork_sleeper), 0)));

	for (size_t i = 0; i < ARRAY_SIZE(told_owners); i++) {
		child = usage_user(have(own, fork_set_uid), 0);
		child.uid = told_owners[i];
		EXPECT_EQ(0, rise(fd, child)) TH_LOG("alive, with owner %d", child.uid);

		/* This child comes and goes within one interval. */
		child = usage_user(have(own, fork_set_uid), 0);
		child.uid = told_owners[i];
		kill((pid_t)child.pid, SIGKILL);
		have(own, reap);
		EXPECT_EQ(0, rise(fd, child)) TH_LOG("dead, with owner %d", child.uid);
	}
}

/* The mark must not tell whether the child has used the GPU. */
TEST_F(safety, job_is_marked_for_as_long_as_its_set_uid_child_lives)
{
	struct puppet own = start(NOBODY);
	uint64_t before, ns;
	pid_t child;
	int missed;

	make_set_uid_cat();
	gpu = usage_gpu_add();
	become(NOBODY);
	missed = watch(GPU_PMU_TASK_UNAVAILABLE, own.pid);
	child = have(own, fork_set_uid);
	usage_send(gpu);

	before = count(missed);
	ns = usage_send(gpu);
	EXPECT_EQ(ns, count(missed) - before);

	kill(child, SIGKILL);
	have(own, reap);
	usage_send(gpu);
	EXPECT_EQ(0, rise(missed, usage_user(own.pid, 0)));
}

static pid_t exec_set_uid(void)
{
	dup2(0, 1);
	answer(0);
	return execl(SET_UID_CAT, "cat", NULL);
}

TEST_F(safety, set_uid_exec_of_the_watched_process_ends_its_count)
{
	struct puppet own = start(NOBODY);
	struct gpu_pmu_user user = usage_user(own.pid, 0);
	char byte = 0;
	int fd;

	make_set_uid_cat();
	gpu = usage_gpu_add();
	become(NOBODY);
	fd = watch(GPU_PMU_TASK_ENERGY, own.pid);
	EXPECT_EQ(1000, rise(fd, user));

	have(own, exec_set_uid);
	ASSERT_EQ(1, write(own.socket, &byte, 1));
	ASSERT_EQ(1, read(own.socket, &byte, 1));
	for (size_t i = 0; i < ARRAY_SIZE(told_owners); i++) {
		user.uid = told_owners[i];
		EXPECT_EQ(0, rise(fd, user)) TH_LOG("with owner %d", user.uid);
	}
}

/* A held exit would run out of time, and then make a second request. */
TEST_F(safety, pending_counts_do_not_hold_the_exit_of_a_set_uid_program)
{
	struct puppet own = start(NOBODY);
	struct gpu_pmu_user worker;
	char byte = 0;

	make_set_uid_cat();
	gpu = usage_gpu_add();
	become(NOBODY);
	watch(GPU_PMU_TASK_ENERGY, own.pid);
	worker = usage_user(have(own, job_fork_sleeper), 100);
	have(own, exec_set_uid);
	ASSERT_EQ(1, write(own.socket, &byte, 1));
	ASSERT_EQ(1, read(own.socket, &byte, 1));

	worker.flags = GPU_PMU_USER_LEFT;
	worker.pending = BIT(GPU_PMU_TASK_ENERGY);
	usage_queue(gpu, &worker);
	gpu->nr_requests = 0;
	end(own);
	WAIT_UNTIL(gpu->nr_requests);
	EXPECT_EQ(1, (unsigned int)gpu->nr_requests);
}

TEST_F(safety, reused_pid_is_another_process)
{
	struct puppet first = start(NOBODY), second;
	struct gpu_pmu_user user = usage_user(first.pid, 0);
	int fd;

	gpu = usage_gpu_add();
	become(NOBODY);
	fd = watch(GPU_PMU_TASK_ENERGY, first.pid);
	EXPECT_EQ(1000, rise(fd, user));

	/* Start times are in ticks of 10 ms. */
	usleep(20000);
	become(0);
	end(first);
	second = start_as(NOBODY, first.pid);
	ASSERT_EQ(first.pid, second.pid);
	user = usage_user(second.pid, 0);
	EXPECT_EQ(0, rise(fd, user));

	user.start_time = 0;
	user.uid = UNKNOWN_UID;
	EXPECT_EQ(0, rise(fd, user));
}

/* A usage in which this process and another have a half each. */
static void make_usage(union usage_message *msg, uint64_t since_ns)
{
	memset(msg, 0, sizeof(*msg));
	msg->usage = (struct gpu_pmu_usage) {
		.since_ns = since_ns, .until_ns = now_ns(), .offered = ALL_AMOUNTS, .nr_users = 2,
	};
	msg->usage.users[0] = usage_user(getpid(), 5);
	msg->usage.users[1] = usage_user(getppid(), 5);
	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++)
		msg->usage.amounts[i] = 2 * msg->usage.users[0].amounts[i];
}

/* Runs as process 1 of a new namespace, and has a child that is process 2 there. */
static void __attribute__((noreturn)) be_contained(int socket)
{
	struct perf_event_attr attr = energy_attr(), usages = attr;
	struct gpu_pmu_feed_features features = {
		{ GPU_PMU_FEED_FEATURES, sizeof(features) }, GPU_PMU_FEED_USERS
	};
	int fd = job_open(&attr, 0), feed = feed_connect();
	static union usage_message msg;
	uint64_t value;

	/* All these would deal in process ids that mean something else here. */
	usages.config = GPU_PMU_TASK_USAGE;
	usages.inherit = 0;
	usages.sample_period = 1;
	usages.sample_type = PERF_SAMPLE_RAW;
	if (try_open_at(&usages, -1, 0, -1) >= 0)
		die("the usages can be read in a pid namespace");
	if (write(feed, &features, sizeof(features)) < 0 ||
	    read(feed, &features, sizeof(features)) < 0 || features.features)
		die("a feed in a pid namespace may name users");

	make_usage(&msg, now_ns());
	if (send_usage(gpu->feed.fd, &msg) != EPERM)
		die("a usage may come from a pid namespace");

	job_fork_sleeper();
	do
		value = count(fd);
	while (write(socket, &value, sizeof(value)) > 0 && read(socket, &value, 1) > 0);
	_exit(0);
}

static uint64_t ask_count(int socket)
{
	uint64_t value = 0;

	if (write(socket, &value, 1) != 1 || read(socket, &value, sizeof(value)) != sizeof(value))
		die("the contained process has failed");
	return value;
}

TEST_F(safety, pid_namespace_confuses_no_process_with_another)
{
	uint64_t value;
	int ends[2];
	pid_t init;

	gpu = usage_gpu_add();
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	init = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
	if (init < 0)
		SKIP(return, "needs pid namespaces");
	if (!init) {
		close(ends[0]);
		be_contained(ends[1]);
	}
	close(ends[1]);
	ASSERT_EQ(sizeof(value), read(ends[0], &value, sizeof(value)));

	job_credit(gpu, usage_user(1, 0), 1);
	job_credit(gpu, usage_user(2, 0), 20);
	job_credit(gpu, (struct gpu_pmu_user) { .pid = 2, .uid = UNKNOWN_UID }, 300);
	EXPECT_EQ(0, ask_count(ends[0]));
	job_credit(gpu, usage_user(init, 0), 4000);
	EXPECT_EQ(4000, ask_count(ends[0]));
	close(ends[0]);
	EXPECT_EQ(0, wait_for_child());
}

static pid_t open_own_job(void)
{
	struct perf_event_attr attr = job_attr(GPU_PMU_TASK_BUSY, 0);
	int fd = try_open_at(&attr, 0, -1, -1);

	return fd < 0 ? -fd : close(fd);
}

static pid_t enter_user_namespace(void)
{
	return unshare(CLONE_NEWUSER) ? errno : 0;
}

static pid_t be_its_root(void)
{
	return setresuid(0, 0, 0);
}

/* Each child is a process of each job, so a few hundred children use up the user's processes. */
TEST_F_TIMEOUT(safety, user_at_the_limits_of_jobs_and_processes_harms_nobody, 120)
{
	struct puppet own = start(NOBODY), other = start(SOMEBODY), disguised = start(NOBODY);
	struct gpu_pmu_user first, last;
	struct perf_event_attr attr;
	int roots, energy, missed;

	gpu = usage_gpu_add();
	attr = energy_attr();
	roots = job_open(&attr, own.pid);
	become(NOBODY);
	energy = job_open(&attr, own.pid);
	missed = watch(GPU_PMU_TASK_UNAVAILABLE, own.pid);
	attr.disabled = 1;
	for (int i = 2; i < GPU_PMU_TASK_MAX_JOBS; i++)
		job_open(&attr, own.pid);
	EXPECT_EQ(-ENFILE, try_open_at(&attr, own.pid, -1, -1));

	become(0);
	if (!have(disguised, enter_user_namespace)) {
		write_file(text("/proc/%d/uid_map", disguised.pid), "0 5000 1");
		have(disguised, be_its_root);
	}
	EXPECT_EQ(ENFILE, have(disguised, open_own_job));

	first = usage_user(have(own, job_fork_sleeper), 0);
	for (int i = 2; i < GPU_PMU_TASK_MAX_PROCESSES / GPU_PMU_TASK_MAX_JOBS; i++)
		have(own, job_fork_sleeper);
	EXPECT_EQ(0, rise(missed, first));

	/* The fork succeeds, and the job is told that it has missed something. */
	last = usage_user(have(own, job_fork_sleeper), 0);
	EXPECT_LT(0, rise(missed, last));
	EXPECT_EQ(1000, rise(energy, first));
	EXPECT_EQ(1000, rise(roots, last));
	EXPECT_EQ(0, have(other, open_own_job));
	EXPECT_EQ(0, open_own_job());
}

static void *tell_tid(void *unused)
{
	answer(gettid());
	for (;;)
		pause();
	return NULL;
}

/* Answers twice: with zero, and with the thread's id. */
static pid_t start_thread(void)
{
	pthread_t thread;

	return -pthread_create(&thread, NULL, tell_tid, NULL);
}

static pid_t new_thread(struct puppet puppet)
{
	pid_t one = have(puppet, start_thread), other;

	if (read(puppet.socket, &other, sizeof(other)) != sizeof(other))
		die("a thread did not start");
	return one + other;
}

TEST_F_TIMEOUT(safety, user_at_the_limit_of_events_harms_nobody, 120)
{
	const struct rlimit files = { 2 * GPU_PMU_TASK_MAX_EVENTS, 2 * GPU_PMU_TASK_MAX_EVENTS };
	struct perf_event_attr attr;
	struct puppet own, other;
	int fd = -1;

	if (closing_is_slow())
		SKIP(return, "takes minutes on this kernel");

	own = start(NOBODY);
	other = start(SOMEBODY);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	gpu = usage_gpu_add();
	attr = energy_attr();
	attr.inherit = 0;
	attr.disabled = 1;
	become(NOBODY);
	/* These are 32 jobs, each with an event on each thread. */
	for (int thread = 0; thread < GPU_PMU_TASK_MAX_EVENTS / 32; thread++) {
		pid_t tid = new_thread(own);

		for (int job = 0; job < 32; job++)
			fd = job_open(&attr, tid);
	}
	EXPECT_EQ(-ENFILE, try_open_at(&attr, own.pid, -1, -1));
	EXPECT_EQ(0, have(other, open_own_job));

	close(fd);
	EXPECT_LE(0, try_open_at(&attr, own.pid, -1, -1));
	become(0);
	EXPECT_EQ(0, open_own_job());
}

static pid_t fork_and_reap(void)
{
	if (!fork())
		_exit(0);
	return reap();
}

TEST_F(safety, fork_storm_loses_neither_the_living_nor_the_latest_dead)
{
	struct puppet own = start(NOBODY);
	struct gpu_pmu_user first;
	int fd;

	gpu = usage_gpu_add();
	become(NOBODY);
	fd = watch(GPU_PMU_TASK_ENERGY, own.pid);
	first = usage_user(have(own, job_fork_sleeper), 0);
	for (int i = 0; i < 100 / slowness(); i++)
		ASSERT_EQ(1000, rise(fd, usage_user(have(own, fork_and_reap), 0)));
	EXPECT_EQ(1000, rise(fd, first));
}

/* A slow machine only adds to these times. */
TEST_F(safety, users_requests_to_the_daemon_are_paced)
{
	struct gpu_pmu_flush flush = { .timeout_ms = GPU_PMU_MAX_FLUSH_MS };
	int fd, control = open(GPU_PMU_CONTROL_PATH, O_RDONLY);
	struct perf_event_attr attr;
	uint64_t began;

	gpu = usage_gpu_add();
	attr = energy_attr();
	become(NOBODY);
	EXPECT_EQ(-1, ioctl(control, GPU_PMU_IOC_FLUSH, &flush));
	fd = job_open(&attr, 0);

	began = now_ns();
	for (int i = 0; i <= 20; i++)
		close(job_open(&attr, 0));
	EXPECT_LE(20 * PACE_MS * MSEC, now_ns() - began);

	began = now_ns();
	for (int i = 0; i <= 20; i++)
		ASSERT_EQ(0, ioctl(control, GPU_PMU_IOC_FLUSH, &flush));
	EXPECT_LE(20 * PACE_MS * MSEC, now_ns() - began);

	close(fd);
	WAIT_UNTIL(!__atomic_load_n(&gpu->feed.active, __ATOMIC_RELAXED));
}

#define EXPECT_SPOILED(err, change) do {					\
	make_usage(&msg, since_ns);						\
	change;									\
	EXPECT_EQ(err, send_usage(gpu->feed.fd, &msg)) TH_LOG("%s", #change);	\
} while (0)

TEST_F(safety, malformed_usage_is_refused_and_changes_nothing)
{
	static union usage_message msg;
	struct gpu_pmu_usage *usage = &msg.usage;
	struct gpu_pmu_user *user = &usage->users[1];
	size_t size = sizeof(msg.header) + sizeof(*usage) + 2 * sizeof(*user);
	uint64_t since_ns;
	int fd;

	gpu = usage_gpu_add();
	fd = watch(GPU_PMU_TASK_BUSY, 0);
	pthread_mutex_lock(&gpu->lock);
	since_ns = gpu->next.usage.since_ns;

	EXPECT_SPOILED(EINVAL, msg.header.size = sizeof(msg.header));
	EXPECT_SPOILED(EINVAL, msg.header.size = sizeof(msg.header) + sizeof(*usage) - 1);
	EXPECT_SPOILED(EINVAL, msg.header.size = size - 1);
	EXPECT_SPOILED(EINVAL, msg.header.size = size + 1);
	/* In 32 bits, this many users would have the size of two. */
	EXPECT_SPOILED(EINVAL, (msg.header.size = size, usage->nr_users += BIT(29)));
	EXPECT_SPOILED(EINVAL, usage->flags = GPU_PMU_USAGE_BLIND << 1);
	EXPECT_SPOILED(EINVAL, usage->offered = BIT(GPU_PMU_USAGE_AMOUNTS));
	EXPECT_SPOILED(EINVAL, usage->missed = BIT(GPU_PMU_USAGE_AMOUNTS));
	EXPECT_SPOILED(EINVAL, usage->privileged = BIT(31));
	EXPECT_SPOILED(EINVAL, user->flags = BIT(31));
	EXPECT_SPOILED(EINVAL, user->pending = BIT(GPU_PMU_USAGE_AMOUNTS));
	EXPECT_SPOILED(EINVAL, user->settled = BIT(GPU_PMU_USAGE_AMOUNTS));
	EXPECT_SPOILED(EINVAL, memset(user->comm, 'x', sizeof(user->comm)));
	EXPECT_SPOILED(EINVAL, *user = usage->users[0]);

	EXPECT_SPOILED(ERANGE, usage->nr_users = GPU_PMU_USAGE_MAX_USERS + 1);
	EXPECT_SPOILED(ERANGE, usage->since_ns--);
	EXPECT_SPOILED(ERANGE, usage->since_ns = usage->until_ns + 1);
	EXPECT_SPOILED(ERANGE, usage->until_ns = UINT64_MAX);
	EXPECT_SPOILED(ERANGE, user->pid = INT32_MAX);
	EXPECT_SPOILED(ERANGE, user->memory = GPU_PMU_USER_MAX_MEMORY + 1);
	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++) {
		EXPECT_SPOILED(ERANGE, usage->amounts[i] = GPU_PMU_MAX_INCREMENT + 1);
		EXPECT_SPOILED(ERANGE, user->amounts[i]++);
		EXPECT_SPOILED(ERANGE, user->amounts[i] = UINT64_MAX);
	}
	EXPECT_EQ(0, count(fd));

	/* The kernel knows the device, whatever the message says. */
	EXPECT_SPOILED(0, usage->device = UINT32_MAX);
	EXPECT_EQ(5, count(fd));
	EXPECT_SPOILED(ERANGE, (void)"the same interval again");
	EXPECT_EQ(5, count(fd));
}

TEST_F(safety, usage_needs_the_feature_and_a_device)
{
	static union usage_message msg;
	union description desc;

	usage_describe(&desc);
	make_usage(&msg, 1);
	EXPECT_EQ(ENODEV, send_usage(usage_connect().fd, &msg));
	EXPECT_EQ(EINVAL, send_usage(feed_add(&desc).fd, &msg));
}

TEST_HARNESS_MAIN
