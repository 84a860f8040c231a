// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a tracker and the exporter make of usages. A backend of the test's own gives those, on a
 * clock that the test moves.
 */
#include <kselftest_harness.h>
#include <malloc.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "../hw/clock.h"
#include "export/jobs.h"
#include "hw/users/process.h"
#include "jobs/tracker.h"

#define BUSY		GPUPMU_JOB_BUSY
#define ENERGY		GPUPMU_JOB_ENERGY
#define MEMORY		GPUPMU_JOB_MEMORY
#define SHARED		GPUPMU_JOB_SHARED
#define LAST		GPUPMU_LAST_INTERVAL
#define GAP		GPUPMU_MARK_GAP
#define NOTHING		(GPUPMU_MARK_GAP | GPUPMU_MARK_NOT_COUNTED)
#define UJ		1000000ULL

/* No process has a pid from here on. */
#define FREE_PID	5000000

static struct gpupmu_tracker *followed;

static int follow(struct gpupmu_tracker *tracker)
{
	followed = tracker;
	return 0;
}

static int do_nothing(struct gpupmu_tracker *tracker)
{
	return 0;
}

static const struct backend scripted = {
	.follow = follow, .follow_flush = do_nothing, .follow_drain = do_nothing,
};

/* Two GPUs, whose energy is up to 100 ms old, and is spoilt by frequent reads. */
static struct gpupmu *make_context(void)
{
	static const uint64_t configs[] = { GAP_CONFIG, DEVICE_EVENT(BUSY), DEVICE_EVENT(ENERGY) };
	struct gpupmu *ctx = gpupmu_new();

	ctx->backend = &scripted;
	for (; ctx->nr_gpus < 2; ctx->nr_gpus++) {
		struct gpupmu_gpu *gpu = &ctx->gpus[ctx->nr_gpus];

		*gpu = (struct gpupmu_gpu) {
			.index = ctx->nr_gpus, .generation = 1, .tiles = 1, .interval_ms = 1000,
			.events = calloc(ARRAY_SIZE(configs), sizeof(*gpu->events)),
			.nr_events = ARRAY_SIZE(configs),
		};
		for (size_t i = 0; i < gpu->nr_events; i++) {
			lib_describe_event(&gpu->events[i], known_event_by_config(configs[i]));
			gpu->events[i].places = 1U << PLACE_COMMON;
		}
		gpu->events[2].refresh_ms = 100;
		gpu->events[2].delicate = true;
	}
	return ctx;
}

/* The next usage of each GPU. */
static union {
	struct gpu_pmu_usage usage;
	char room[GPU_PMU_FEED_MAX_MESSAGE];
} next[2];

static struct gpu_pmu_user *use(int gpu, struct gpu_pmu_user who, uint64_t joules, uint64_t kib)
{
	struct gpu_pmu_usage *usage = &next[gpu].usage;
	struct gpu_pmu_user *user = &usage->users[usage->nr_users++];

	*user = who;
	user->amounts[GPU_PMU_TASK_ENERGY] = joules * UJ;
	user->memory = kib;
	return user;
}

/* Ends an interval, in which each GPU has drawn 100 W. The GPUs in @lost send nothing. */
static void pass_but(double seconds, uint64_t lost)
{
	uint64_t ns = (uint64_t)(seconds * NS_PER_SECOND);

	for (int gpu = 0; gpu < 2; gpu++) {
		struct gpu_pmu_usage *usage = &next[gpu].usage;

		usage->device = gpu;
		usage->since_ns = clock_ns;
		usage->until_ns = clock_ns + ns;
		usage->offered = 1U << GPU_PMU_TASK_BUSY | 1U << GPU_PMU_TASK_ENERGY;
		usage->amounts[GPU_PMU_TASK_ENERGY] = usage->missed ? 0 : ns / 10;
		if (followed->gpus >> gpu & 1 && !(lost >> gpu & 1))
			tracker_take(followed, usage);
		*usage = (struct gpu_pmu_usage) {};
	}
	clock_ns += ns;
}

#define pass(seconds)	pass_but(seconds, 0)

static struct gpu_pmu_user identify(pid_t pid)
{
	struct gpu_pmu_user who = { .pid = pid };

	process_identify(&who);
	return who;
}

/* A child of the test that has ended already. */
static struct gpu_pmu_user child(int n)
{
	return (struct gpu_pmu_user) {
		.pid = FREE_PID + n, .start_time = identify(getpid()).start_time,
		.ancestors = { getpid(), getppid() },
	};
}

static struct gpu_pmu_user stranger(int n)
{
	struct gpu_pmu_user who = child(n);

	who.ancestors[0] = getppid();
	who.ancestors[1] = 0;
	return who;
}

/* Has the tracker list a stranger as if /proc had shown it in the cgroup @path. */
static struct gpu_pmu_user in_cgroup(int n, const char *path)
{
	struct gpu_pmu_user who = stranger(n);
	struct gpupmu_job *process = found_process(followed, &who, clock_ns);

	found_describe(process, &who);
	group_of_path(path, &process->is);
	process->used_ns = clock_ns;
	return who;
}

static size_t nr_listed(enum gpupmu_job_list list)
{
	size_t nr = 0;

	while (gpupmu_job_at(followed, list, nr))
		nr++;
	return nr;
}

FIXTURE(rules) {
	struct gpupmu *ctx;
	struct gpupmu_tracker *tracker;
	struct gpupmu_job *job;
};

FIXTURE_SETUP(rules)
{
	self->ctx = make_context();
	ASSERT_EQ(0, gpupmu_tracker_open(self->ctx, 0, &self->tracker));
	ASSERT_EQ(0, gpupmu_tracker_add_process(self->tracker, 0, &self->job));
}

FIXTURE_TEARDOWN(rules)
{
	gpupmu_tracker_close(self->tracker);
	gpupmu_free(self->ctx);
}

#define READ()		ASSERT_EQ(0, gpupmu_tracker_refresh(self->tracker))
#define AMOUNT(...)	gpupmu_job_amount(self->job, __VA_ARGS__)
#define RATE(...)	gpupmu_job_rate(self->job, __VA_ARGS__)
#define LISTED(list, i)	gpupmu_job_at(self->tracker, GPUPMU_JOBS_##list, i)

/* Whether a figure is short is left to the test of the bounds. */
#define EXPECT_FIGURE(want, want_marks, figure) do {					\
	struct gpupmu_figure is = figure;						\
	double value = want;								\
											\
	EXPECT_TRUE(isnan(value) ? isnan(is.value) : fabs(is.value - value) < 0.00001)	\
		TH_LOG("the value is %f", is.value);					\
	EXPECT_EQ(want_marks, is.marks & ~GPUPMU_MARK_SHORT);				\
} while (0)

TEST_F(rules, a_job_with_all_the_users_gets_all)
{
	use(0, child(1), 30, 0);
	use(0, child(2), 60, 0);
	use(1, stranger(3), 100, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 2, 0));
	EXPECT_FIGURE(0, 0, AMOUNT(SHARED, 0, 0));
	EXPECT_EQ(1, gpupmu_job_gpus(self->job, 0));
	EXPECT_FIGURE(60, GPUPMU_MARK_SHARED,
		      gpupmu_job_amount(LISTED(PROCESSES, 1), ENERGY, 0, 0));
	EXPECT_FIGURE(NAN, GPUPMU_MARK_NOT_COUNTED, AMOUNT(GPUPMU_JOB_LINK_BYTES_TX, 0, 0));
	EXPECT_FIGURE(NAN, GPUPMU_MARK_NOT_COUNTED, AMOUNT(ENERGY, 4, 0));
	EXPECT_FIGURE(NAN, GPUPMU_MARK_NOT_COUNTED, AMOUNT(99, 0, 0));
}

TEST_F(rules, a_share_is_marked_unless_the_driver_accounts_it)
{
	struct gpu_pmu_user *user = use(0, child(1), 30, 0);

	user->amounts[GPU_PMU_TASK_BUSY] = 1234;
	user->flags = GPU_PMU_USER_OWN_BUSY;
	use(0, stranger(2), 70, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(30, GPUPMU_MARK_SHARED, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(1234, 0, AMOUNT(BUSY, 0, 0));

	use(0, child(1), 0, 0);
	pass(3);
	READ();
	EXPECT_FIGURE(300, 0, AMOUNT(ENERGY, 0, LAST));
	EXPECT_FIGURE(330, GPUPMU_MARK_SHARED, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(1e9, 0, AMOUNT(SHARED, 0, 0));
	EXPECT_FIGURE(25, 0, RATE(SHARED, 0, 0));
}

TEST_F(rules, the_bound_is_that_of_the_time_on_the_gpu)
{
	pass(100);
	READ();
	EXPECT_EQ(0, AMOUNT(ENERGY, 0, 0).bound);
	use(0, child(1), 0, 0)->flags = GPU_PMU_USER_LEFT;
	pass(1);
	pass(99);
	READ();
	/* One refresh at 100 W is 10 J. */
	EXPECT_TRUE(AMOUNT(ENERGY, 0, 0).bound >= 10 && AMOUNT(ENERGY, 0, 0).bound < 12);
	EXPECT_EQ(GPUPMU_MARK_SHORT, AMOUNT(ENERGY, 0, 0).marks);
	EXPECT_FIGURE(0.5, 0, RATE(ENERGY, 0, 0));
	EXPECT_FIGURE(1, 0, RATE(ENERGY, 0, LAST));

	use(0, child(2), 0, 0);
	pass(50);
	READ();
	EXPECT_EQ(0, AMOUNT(ENERGY, 0, 0).marks);
}

TEST_F(rules, a_read_with_no_news_keeps_the_rate_and_adds_nothing)
{
	use(0, child(1), 0, 0);
	pass(2);
	READ();
	clock_ns += 300 * NS_PER_MS;
	ASSERT_EQ(0, gpupmu_tracker_read(self->tracker));
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 0, LAST));
	EXPECT_FIGURE(100, 0, RATE(ENERGY, 0, LAST));
	EXPECT_FIGURE(200, 0, AMOUNT(ENERGY, 0, 0));
}

TEST_F(rules, only_steady_haste_makes_delicate_energy_an_estimate)
{
	for (int i = 1; i <= 3; i++) {
		use(0, child(1), 0, 0);
		pass(0.25);
		READ();
		EXPECT_FIGURE(25 * i, i < 3 ? 0 : GPUPMU_MARK_SAMPLED, AMOUNT(ENERGY, 0, 0));
	}
}

TEST_F(rules, a_gpu_whose_users_are_not_known_gives_no_zero)
{
	next[1].usage.flags = GPU_PMU_USAGE_BLIND;
	pass(1);
	READ();
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 1, 0));
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(ENERGY, 2, 0));
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(MEMORY, 0, LAST));

	use(0, child(1), 0, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(100, GAP, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, LAST));
}

TEST_F(rules, lost_and_late_usages_are_gaps)
{
	pass_but(1, 1);
	pass(1);
	READ();
	EXPECT_FIGURE(0, GAP, AMOUNT(ENERGY, 1, LAST));

	/* A read waits for no usage, so only one that is overdue is a gap. */
	pass_but(1, 2);
	ASSERT_EQ(0, gpupmu_tracker_read(self->tracker));
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 2, LAST));
	READ();
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(ENERGY, 2, LAST));
	pass(1);
	pass_but(2, 2);
	ASSERT_EQ(0, gpupmu_tracker_read(self->tracker));
	EXPECT_FIGURE(0, GAP, AMOUNT(ENERGY, 2, LAST));
}

TEST_F(rules, a_missed_amount_is_a_gap_only_for_those_who_used_the_gpu)
{
	next[0].usage.missed = 1U << GPU_PMU_TASK_ENERGY;
	use(0, stranger(1), 0, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 0, 0));

	next[0].usage.missed = 1U << GPU_PMU_TASK_ENERGY;
	use(0, child(2), 0, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(0, 0, AMOUNT(BUSY, 0, 0));
}

TEST_F(rules, a_process_that_nobody_saw_may_be_the_jobs)
{
	use(0, (struct gpu_pmu_user) { .pid = FREE_PID }, 100, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(ENERGY, 0, 0));
	EXPECT_EQ(0, gpupmu_job_gpus(self->job, 0));
}

TEST_F(rules, memory_is_the_most_at_once)
{
	use(0, child(1), 0, 5)->flags = GPU_PMU_USER_LEFT;
	pass(1);
	use(1, child(2), 0, 3);
	pass(1);
	READ();
	EXPECT_FIGURE(5 * 1024, 0, AMOUNT(MEMORY, 0, 0));
	EXPECT_FIGURE(3 * 1024, 0, AMOUNT(MEMORY, 0, LAST));
	EXPECT_EQ(2, gpupmu_job_gpus(self->job, LAST));

	use(0, child(3), 0, 4);
	use(1, child(2), 0, 3);
	pass(1);
	READ();
	EXPECT_FIGURE(7 * 1024, 0, AMOUNT(MEMORY, 0, 0));

	use(0, stranger(4), 0, 0)->flags = GPU_PMU_USER_NO_MEMORY;
	pass(1);
	READ();
	EXPECT_FIGURE(0, 0, AMOUNT(MEMORY, 0, LAST));
	EXPECT_TRUE(isnan(gpupmu_job_amount(LISTED(PROCESSES, 3), MEMORY, 0, LAST).value));
}

TEST_F(rules, a_pid_is_told_from_its_earlier_owner)
{
	struct gpu_pmu_user heir = stranger(1), older = child(2);

	use(0, child(1), 0, 0);
	pass(1);
	heir.start_time++;
	use(0, heir, 0, 0);
	/* Its parent had the test's pid before the test did. */
	older.start_time--;
	use(1, older, 0, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, 0));
	EXPECT_EQ(3, nr_listed(GPUPMU_JOBS_PROCESSES));
}

/* Returns the last of a line of @depth descendants, which all end with the test. */
static pid_t descend(int depth)
{
	pid_t pid = 0;
	int fds[2];

	if (pipe(fds))
		exit(1);
	if (!fork()) {
		do {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
		} while (--depth && !fork());
		pid = getpid();
		if (!depth && write(fds[1], &pid, sizeof(pid)) < 0)
			_exit(1);
		for (;;)
			pause();
	}
	return read(fds[0], &pid, sizeof(pid)) > 0 ? pid : 0;
}

TEST_F(rules, descendants_count_at_any_depth_and_as_orphans)
{
	struct gpu_pmu_user who = identify(descend(2 * GPU_PMU_USER_ANCESTORS + 1));
	struct gpu_pmu_user its_child = { .pid = FREE_PID, .start_time = who.start_time };

	use(0, who, 0, 0);
	use(1, identify(getpid()), 0, 0);
	pass(1);
	memset(who.ancestors, 0, sizeof(who.ancestors));
	its_child.ancestors[0] = who.pid;
	use(0, who, 0, 0);
	use(0, its_child, 0, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(200, 0, AMOUNT(ENERGY, 0, 0));
}

/* Users that cannot be named keep GPU 1 busy for a second. */
static void unnamed_work(void)
{
	use(1, (struct gpu_pmu_user) {}, 100, 0)->amounts[GPU_PMU_TASK_BUSY] = NS_PER_SECOND;
	pass(1);
}

TEST_F(rules, unnamed_work_may_be_that_of_a_job_that_is_never_seen)
{
	use(1, (struct gpu_pmu_user) {}, 100, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 0, 0));

	unnamed_work();
	READ();
	EXPECT_FIGURE(NAN, NOTHING, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(0, 0, AMOUNT(ENERGY, 1, 0));

	use(0, child(1), 0, 0);
	unnamed_work();
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, 0));
}

TEST_F(rules, unnamed_work_may_be_that_of_a_hidden_descendant)
{
	pid_t hidden;

	if (access("/proc/thread-self/children", F_OK) || (!geteuid() && setuid(65534)))
		SKIP(return, "it needs CONFIG_PROC_CHILDREN, and an ordinary user");
	prctl(PR_SET_DUMPABLE, 1);
	descend(2);
	use(0, child(1), 0, 0);
	unnamed_work();
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, 0));

	prctl(PR_SET_DUMPABLE, 0);
	hidden = descend(1);
	for (int i = 0; i < 3; i++) {
		use(0, child(1), 0, 0);
		unnamed_work();
		READ();
		/* The process has ended in the second interval, and may have worked until then. */
		EXPECT_FIGURE(100, i < 2 ? GAP : 0, AMOUNT(ENERGY, 0, LAST));
		kill(hidden, SIGKILL);
		waitid(P_PID, hidden, NULL, WEXITED | WNOWAIT);
	}
}

/* Plain directories stand in for the cgroups. */
TEST_F(rules, a_removed_cgroup_is_remembered)
{
	static const char *const dirs[] = { "job_1", "job_1/step_0", "job_12", "job_12/step_0" };
	struct gpu_pmu_user ours = stranger(1), theirs = stranger(2), unknown = stranger(3);
	char mount[] = "/tmp/cgroups.XXXXXX";
	struct stat st[ARRAY_SIZE(dirs)];

	ASSERT_EQ(0, chdir(mkdtemp(mount) ?: ""));
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++)
		ASSERT_EQ(0, mkdir(dirs[i], 0700) ?: stat(dirs[i], &st[i]));
	self->job->path = strdup("/job_1");
	self->job->cgroup = st[0].st_ino;
	cgroup_learn(self->job, mount);
	for (size_t i = ARRAY_SIZE(dirs); i--;)
		rmdir(dirs[i]);
	rmdir(mount);

	ours.cgroup = st[1].st_ino;
	theirs.cgroup = st[3].st_ino;
	use(0, ours, 100, 0);
	use(1, theirs, 100, 0);
	/* The ids may be those of this machine's own cgroups too. */
	for (int i = 0; i < 2; i++) {
		struct gpupmu_job *process = found_process(followed, next[i].usage.users, clock_ns);

		process->is.pid = (int)next[i].usage.users->pid;
		process->start_time = next[i].usage.users->start_time;
		process->cgroup = next[i].usage.users->cgroup;
	}
	pass(1);
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, 0));

	unknown.cgroup = UINT64_MAX;
	use(1, unknown, 100, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(100, GAP, AMOUNT(ENERGY, 0, 0));
}

TEST_F(rules, a_rate_is_over_the_time_of_the_usages)
{
	for (int late_ms = 0; late_ms < 900; late_ms += 400) {
		use(0, child(1), 0, 0);
		pass(1);
		clock_ns += late_ms * NS_PER_MS;
		ASSERT_EQ(0, gpupmu_tracker_read(self->tracker));
		clock_ns -= late_ms * NS_PER_MS;
		EXPECT_FIGURE(100, 0, RATE(ENERGY, 0, LAST));
	}
}

TEST_F(rules, an_ended_process_gains_no_children)
{
	struct gpu_pmu_user root = identify(descend(1)), early = root, late;

	ASSERT_EQ(0, gpupmu_tracker_add_process(self->tracker, root.pid, &self->job));
	EXPECT_FALSE(gpupmu_job_has_ended(self->job));
	kill(root.pid, SIGKILL);
	waitid(P_PID, root.pid, NULL, WEXITED | WNOWAIT);
	EXPECT_TRUE(gpupmu_job_has_ended(self->job));
	slept_ns = (root.start_time / sysconf(_SC_CLK_TCK) + 1) * NS_PER_SECOND - clock_ns;
	READ();

	early.pid = FREE_PID;
	early.ancestors[0] = root.pid;
	late = early;
	late.start_time += 2 * sysconf(_SC_CLK_TCK);
	use(0, early, 0, 0);
	use(1, late, 0, 0);
	pass(1);
	READ();
	EXPECT_EQ(1, gpupmu_job_gpus(self->job, 0));
}

TEST_F(rules, the_groups_and_nobody_add_up)
{
	pass(1);
	use(0, in_cgroup(1, "/slurm/job_7/step_0"), 10, 0);
	use(0, in_cgroup(2, "/slurm/job_7/step_1"), 20, 0);
	use(1, in_cgroup(3, "/a.service"), 55, 0);
	use(1, (struct gpu_pmu_user) {}, 45, 0);
	pass(1);
	READ();
	ASSERT_EQ(2, nr_listed(GPUPMU_JOBS_GROUPS));
	EXPECT_STREQ("7", gpupmu_job_identity(LISTED(GROUPS, 0))->name);
	EXPECT_FIGURE(100, 0, gpupmu_job_amount(LISTED(GROUPS, 0), ENERGY, 0, 0));
	EXPECT_FIGURE(55, GPUPMU_MARK_SHARED, gpupmu_job_amount(LISTED(GROUPS, 1), ENERGY, 0, 0));
	EXPECT_FIGURE(245, GPUPMU_MARK_SHARED, gpupmu_job_amount(LISTED(NOBODY, 0), ENERGY, 0, 0));

	pass(60);
	READ();
	EXPECT_EQ(3, nr_listed(GPUPMU_JOBS_PROCESSES));
	pass(2);
	READ();
	EXPECT_EQ(0, nr_listed(GPUPMU_JOBS_PROCESSES) + nr_listed(GPUPMU_JOBS_GROUPS));
}

TEST_F(rules, what_is_settled_for_a_sole_user_is_nobodys)
{
	struct gpu_pmu_user who = child(1);

	use(0, who, 100, 0);
	pass(1);
	who.flags = GPU_PMU_USER_LEFT;
	who.settled = 1U << GPU_PMU_TASK_ENERGY;
	use(0, who, 0, 0);
	pass(2);
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 1, 0));
	EXPECT_FIGURE(200, 0, gpupmu_job_amount(LISTED(NOBODY, 0), ENERGY, 1, 0));
}

TEST_F(rules, memory_is_bounded_and_nothing_is_lost)
{
	struct gpu_pmu_user brief = child(1), lasting = stranger(0);
	size_t early = 0;

	for (int round = 1; round <= 20; round++) {
		for (int i = 0; i < 200; i++, brief.pid++)
			use(0, brief, 0, 0)->flags = GPU_PMU_USER_LEFT;
		use(1, lasting, 0, 0);
		pass(1);
		READ();
		early = round == 12 ? mallinfo2().uordblks : early;
	}
	EXPECT_LE(mallinfo2().uordblks, early + 65536);
	EXPECT_EQ(MAX_PROCESSES, nr_listed(GPUPMU_JOBS_PROCESSES));
	EXPECT_FIGURE(2000, 0, AMOUNT(ENERGY, 0, 0));
	EXPECT_FIGURE(2000, 0, gpupmu_job_amount(LISTED(PROCESSES, 0), ENERGY, 0, 0));
}

TEST_F(rules, refuses_more_jobs_than_it_has_room_for)
{
	for (int i = 1; i < MAX_ADDED_JOBS; i++)
		ASSERT_EQ(0, gpupmu_tracker_add_process(self->tracker, 0, &self->job));
	use(0, child(1), 0, 0);
	pass(1);
	READ();
	EXPECT_FIGURE(100, 0, AMOUNT(ENERGY, 0, 0));
	EXPECT_EQ(-ENOSPC, gpupmu_tracker_add_process(self->tracker, 0, &self->job));
}

#define ID	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD	"7c1f0a52-9d3e-4b6a-8f21-0e5d4c3b2a19"
#define POD_	"7c1f0a52_9d3e_4b6a_8f21_0e5d4c3b2a19"
#define USER	"0::/user.slice/user-1000.slice/user@1000.service"

TEST(each_manager_has_its_kind_of_group)
{
	static const char *const cases[][3] = {
		{ "0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_0\n", "slurm", "42" },
		{ "0::/system.slice/n1_slurmstepd.scope/job_42/docker-" ID ".scope",
		  "slurm", "42" },
		{ "5:memory:/slurm/uid_9/job_42/step_0\n"
		  "1:name=systemd:/system.slice/slurmd.service\n"
		  "0::/system.slice/slurmd.service\n", "slurm", "42" },
		{ "3:cpuset:/slurm_n1/uid_9/job_42\n", "slurm", "42" },
		{ "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0",
		  "slurm", "sEKNKTV3WPV500" },
		{ "0::/system.slice/n1_slurmstepd.scope/s5K1KKYAYG5D00",
		  "slurm", "s5K1KKYAYG5D00" },
		{ "0::/system.slice/slurmstepd.scope/system", "unit", "slurmstepd.scope" },
		{ "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" POD_
		  ".slice/cri-containerd-" ID ".scope", "pod", POD },
		{ "0::/kubepods.slice/kubepods-pod" POD_ ".slice/crio-" ID ".scope", "pod", POD },
		{ "4:cpu,cpuacct:/kubepods/besteffort/pod" POD "/" ID, "pod", POD },
		{ "0::/system.slice/containerd.service/kubepods-pod" POD_
		  ".slice:cri-containerd:" ID, "pod", POD },
		{ "0::/system.slice/docker-" ID ".scope", "container", ID },
		{ "0::/docker/" ID "/system.slice/a.service", "container", ID },
		{ USER "/user.slice/libpod-" ID ".scope/container", "container", "1000/" ID },
		{ "0::/machine.slice/libpod-conmon-" ID ".scope", "unit",
		  "libpod-conmon-" ID ".scope" },
		{ "0::/system.slice/train.service/worker.scope", "unit", "train.service" },
		{ USER "/app.slice/train.service", "unit", "1000/train.service" },
		{ USER "/docker-" ID ".scope", "container", "1000/" ID },
		{ USER "/user@0.service/a.service", "unit", "1000/user@0.service" },
		{ USER "/slurmstepd.scope/sEKNKTV3WPV500", "unit", "1000/slurmstepd.scope" },
		{ USER "/slurm/job_42", "unit", "user@1000.service" },
		{ "2:cpu:/\n1:name=systemd:/user.slice/session-3.scope",
		  "unit", "session-3.scope" },
		{ "2:cpu:/a\n0::/job_42\n", "other", "/job_42" },
		{ "", "other", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct gpupmu_job_identity is = {};

		group_of_process(strdupa(cases[i][0]), &is);
		EXPECT_STREQ(cases[i][1], is.kind) TH_LOG("for %s", cases[i][0]);
		EXPECT_STREQ(cases[i][2], is.name);
	}
}

static char *next_page(struct gpupmu *ctx, struct jobs *jobs)
{
	static char page[65536];
	const struct gpupmu_gpu *gpu = ctx->gpus;
	FILE *file = fmemopen(page, sizeof(page), "w");

	if (jobs_read(jobs, true))
		exit(1);
	jobs_put(file, &gpu, &jobs, 1);
	fclose(file);
	return page;
}

#define JOULES	"\ngpupmu_job_energy_joules_total{gpu=\"0\",simulated=\"0\","
#define EXPECT_IN(page, part)	EXPECT_NE(NULL, strstr(page, part))

TEST(the_exporters_series_are_bounded_and_add_up)
{
	struct gpupmu *ctx = make_context();
	char path[32], *page;
	struct jobs *jobs;
	double sum = 0;
	int nr = 0;

	ASSERT_EQ(0, jobs_open(ctx, 0, &jobs));
	pass(3);
	for (int i = 0; i < 70; i++) {
		snprintf(path, sizeof(path), i ? "/slurm/job_%d" : "/a\"\xff%d", i);
		use(0, in_cgroup(i, path), 0, 2)->flags = GPU_PMU_USER_LEFT;
		pass(1);
		ASSERT_EQ(0, jobs_read(jobs, false));
	}
	page = next_page(ctx, jobs);
	for (const char *at = page; (at = strstr(at + 1, JOULES)); nr++)
		sum += strtod(strchr(at, '}') + 1, NULL);
	EXPECT_EQ(66, nr);
	EXPECT_EQ(7300, sum);
	EXPECT_IN(page, JOULES "kind=\"slurm\",id=\"63\"} 100\n");
	EXPECT_IN(page, JOULES "kind=\"other\",id=\"/a\\\"?0\"} 100\n");
	EXPECT_IN(page, JOULES "kind=\"overflow\"} 600\n");
	EXPECT_IN(page, JOULES "kind=\"none\"} 300\n");
	EXPECT_IN(page, "gpupmu_jobs_up{gpu=\"0\",simulated=\"0\"} 1\n");
	EXPECT_EQ(NULL, strstr(page, "link_bytes_tx_total{"));

	/* A job that has ended gives way to a new job once it has been on two pages. */
	next[0].usage.flags = GPU_PMU_USAGE_BLIND;
	pass(1);
	page = next_page(ctx, jobs);
	EXPECT_IN(page, "gpupmu_jobs_up{gpu=\"0\",simulated=\"0\"} 0\n");
	EXPECT_IN(page, "kind=\"slurm\",id=\"63\",mark=\"gap\"} 1\n");
	use(0, in_cgroup(70, "/slurm/job_70"), 0, 2);
	pass(1);
	page = next_page(ctx, jobs);
	EXPECT_IN(page, JOULES "kind=\"slurm\",id=\"70\"} 100\n");
	EXPECT_IN(page, "used_bytes{gpu=\"0\",simulated=\"0\",kind=\"slurm\",id=\"70\"} 2048\n");
	EXPECT_IN(page, "used_bytes{gpu=\"0\",simulated=\"0\",kind=\"slurm\",id=\"63\"} 0\n");
	EXPECT_EQ(NULL, strstr(page, "kind=\"other\""));

	pass(301);
	next_page(ctx, jobs);
	EXPECT_EQ(NULL, strstr(next_page(ctx, jobs), "kind=\"slurm\""));
	jobs_close(jobs);
	gpupmu_free(ctx);
}

TEST_HARNESS_MAIN
