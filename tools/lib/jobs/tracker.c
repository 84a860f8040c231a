// SPDX-License-Identifier: MIT
/*
 * Trackers: opening, reading, and handing each usage out among the jobs.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "tracker.h"

/* A usage that is later than this is a stall, and not the scheduler's jitter. */
#define GRACE_NS	(250 * NS_PER_MS)

/* A job's start and its end may each cut an interval short, without any haste by the caller. */
#define STRAY_READS	2

static const uint64_t amount_events[NR_AMOUNTS] = {
	[GPU_PMU_TASK_BUSY] = DEVICE_EVENT(BUSY),
	[GPU_PMU_TASK_ENERGY] = DEVICE_EVENT(ENERGY),
	[GPU_PMU_TASK_LINK_BYTES_TX] = DEVICE_EVENT(LINK_BYTES_TX),
	[GPU_PMU_TASK_LINK_BYTES_RX] = DEVICE_EVENT(LINK_BYTES_RX),
};

/* Takes what the last scan says of a GPU's amounts, if that is new. */
static int describe(struct gpupmu_tracker *tracker, const struct gpupmu_gpu *gpu)
{
	struct timeline *timeline = &tracker->timelines[gpu->index];

	if (timeline->generation == gpu->generation)
		return 0;

	for (int i = 0; i < NR_AMOUNTS; i++) {
		struct gpupmu_selector selector = { amount_events[i], 1ULL << gpu->index, 0 };
		const struct known_event *known = known_event_by_config(selector.config);
		struct meaning meaning = lib_meaning(tracker->ctx, &selector);

		/* The GPU may get the event later. A usage has no span. */
		if (lib_parse_scale(known->scale ?: "", &meaning.scale))
			return no_memory(tracker->ctx);
		meaning.quantity = known->quantity;
		meaning.has_span = false;
		timeline->sources[i] = rate_source(&meaning);
		if (gpupmu_event_find(gpu, known->name))
			timeline->offered |= 1U << i;
	}
	timeline->interval_ns = gpu->interval_ms * NS_PER_MS;
	timeline->generation = gpu->generation;
	return 0;
}

static int describe_all(struct gpupmu_tracker *tracker)
{
	const struct gpupmu *ctx = tracker->ctx;
	int err = 0;

	for (size_t i = 0; i < ctx->nr_gpus && !err; i++)
		if (tracker->gpus >> ctx->gpus[i].index & 1)
			err = describe(tracker, &ctx->gpus[i]);
	return err;
}

/*
 * Lets a timeline run on to @until_ns, and returns by how much. A late usage may lie wholly in what
 * was taken for a gap, but its amounts need some time to belong to.
 */
static uint64_t advance(struct timeline *timeline, uint64_t until_ns, bool blind)
{
	uint64_t ns = MAX(until_ns, timeline->until_ns + 1) - timeline->until_ns;

	timeline->serial++;
	timeline->until_ns += ns;
	timeline->blind_ns += blind ? ns : 0;
	timeline->blind = blind;
	timeline->stalled = false;
	return ns;
}

/* The jobs that have a portion of the usage that is being taken. */
struct parties {
	struct gpupmu_job *jobs[GPU_PMU_USAGE_MAX_USERS];
	size_t nr;
};

static void add_party(struct parties *parties, struct gpupmu_job *job,
		      const struct gpu_pmu_user *user)
{
	if (!job)
		return;
	if (!job->portion.share.nr_members)
		parties->jobs[parties->nr++] = job;
	portion_add(&job->portion, user);
}

static void take_user(struct gpupmu_tracker *tracker, const struct gpu_pmu_usage *usage,
		      const struct gpu_pmu_user *user, struct parties *processes,
		      struct parties *groups)
{
	uint64_t since_ns = tracker->timelines[usage->device].read_ns;
	struct gpupmu_job unlisted = { .tracker = tracker }, *listed, *process;

	if (!user->pid) {
		added_take(tracker, NULL, usage, user);
		return;
	}

	listed = found_process(tracker, user, since_ns);
	process = listed ?: &unlisted;
	found_describe(process, user);
	added_take(tracker, process, usage, user);
	add_party(processes, listed, user);
	add_party(groups, found_group(tracker, process, since_ns), user);
	free(unlisted.path);
}

static void end_shares(struct gpupmu_job **jobs, size_t nr, const struct gpu_pmu_usage *usage)
{
	for (size_t i = 0; i < nr; i++)
		gpu_pmu_share_end(&jobs[i]->portion.share, usage);
}

static void credit_all(struct gpupmu_job **jobs, size_t nr, const struct gpu_pmu_usage *usage,
		       uint64_t ns)
{
	for (size_t i = 0; i < nr; i++)
		job_credit(jobs[i], usage, ns);
}

/* Nobody gets what the groups leave. Call this before those are credited. */
static void credit_nobody(struct gpupmu_job *nobody, const struct parties *groups,
			  const struct gpu_pmu_usage *usage, uint64_t ns)
{
	bool sole = groups->nr == 1 && groups->jobs[0]->portion.share.nr_members == usage->nr_users;
	struct gpu_pmu_share *rest = &nobody->portion.share;

	if (sole && !(groups->jobs[0]->portion.share.settled & usage->offered))
		return;

	nobody->portion = (struct portion) { .estimated_busy = true, .stays = true };
	rest->nr_members = 1;
	rest->shared_ns = groups->nr && !sole ? ns : 0;
	for (int i = 0; i < NR_AMOUNTS; i++) {
		__u64 *left = &rest->amounts[i];

		*left = usage->amounts[i];
		for (size_t j = 0; j < groups->nr; j++)
			*left -= MIN(*left, groups->jobs[j]->portion.share.amounts[i]);
	}
	nobody->portion.no_memory = true;
	job_credit(nobody, usage, ns);
}

void tracker_take(struct gpupmu_tracker *tracker, const struct gpu_pmu_usage *usage)
{
	struct timeline *timeline = &tracker->timelines[usage->device];
	struct parties processes, groups;
	uint64_t ns;

	/* What comes before the tracker has its first job is only the baseline. */
	timeline->offered |= usage->offered;
	if (!tracker->lists[GPUPMU_JOBS_NOBODY].nr) {
		timeline->until_ns = usage->until_ns;
		return;
	}

	if (usage->since_ns > timeline->until_ns)
		advance(timeline, usage->since_ns, true);
	ns = advance(timeline, usage->until_ns, usage->flags & GPU_PMU_USAGE_BLIND);

	processes.nr = 0;
	groups.nr = 0;
	for (size_t i = 0; i < usage->nr_users; i++)
		take_user(tracker, usage, &usage->users[i], &processes, &groups);
	end_shares(processes.jobs, processes.nr, usage);
	end_shares(groups.jobs, groups.nr, usage);
	end_shares(tracker->added.jobs, tracker->added.nr, usage);
	credit_nobody(*tracker->lists[GPUPMU_JOBS_NOBODY].jobs, &groups, usage, ns);
	credit_all(processes.jobs, processes.nr, usage, ns);
	credit_all(groups.jobs, groups.nr, usage, ns);
	credit_all(tracker->added.jobs, tracker->added.nr, usage, ns);
}

/* Takes the usages that have come, with @fresh after a flush. A GPU that is late gets a gap. */
static int gather(struct gpupmu_tracker *tracker, bool fresh)
{
	const struct backend *backend = tracker->ctx->backend;
	uint64_t asked = monotonic_ns();
	int err = describe_all(tracker) ?: fresh ? backend->follow_flush(tracker) : 0;
	unsigned int gpu;

	added_look_around(tracker);
	err = err ?: backend->follow_drain(tracker);
	if (err)
		return err;

	for_each_gpu_in(gpu, tracker->gpus) {
		struct timeline *timeline = &tracker->timelines[gpu];
		/* A gap that has begun lasts until a usage ends it. */
		uint64_t patience = fresh || timeline->stalled ? 0 :
				    timeline->interval_ns + GRACE_NS;

		if (timeline->until_ns + patience < asked) {
			advance(timeline, asked, true);
			timeline->stalled = true;
		}
	}
	return tracker->short_of_memory ? no_memory(tracker->ctx) : 0;
}

static void read_list(const struct job_list *list, const uint64_t *ages_ns)
{
	for (size_t i = 0; i < list->nr; i++)
		job_read(list->jobs[i], ages_ns);
}

static void end_interval(struct timeline *timeline)
{
	uint64_t ns = timeline->until_ns - timeline->read_ns;

	timeline->read_ns = timeline->until_ns;
	timeline->advanced = ns;
	if (ns)
		timeline->nr_hurried = ns < HURRY_NS ? timeline->nr_hurried + 1 : 0;
	timeline->hurried |= timeline->nr_hurried > STRAY_READS;
}

static int read_jobs(struct gpupmu_tracker *tracker, bool fresh)
{
	uint64_t ages_ns[GPU_PMU_MAX_DEVICES], now = monotonic_ns();
	int err = gather(tracker, fresh);
	unsigned int gpu;

	found_expire(tracker, now);
	for_each_gpu_in(gpu, tracker->gpus) {
		struct timeline *timeline = &tracker->timelines[gpu];

		ages_ns[gpu] = now - MIN(now, timeline->until_ns);
		end_interval(timeline);
	}
	read_list(&tracker->added, ages_ns);
	for (size_t i = 0; i < ARRAY_SIZE(tracker->lists); i++)
		read_list(&tracker->lists[i], ages_ns);
	return err;
}

int gpupmu_tracker_read(struct gpupmu_tracker *tracker)
{
	return read_jobs(tracker, false);
}

int gpupmu_tracker_refresh(struct gpupmu_tracker *tracker)
{
	return read_jobs(tracker, true);
}

static int begin(struct gpupmu_tracker *tracker)
{
	const struct backend *backend = tracker->ctx->backend;
	int err = describe_all(tracker) ?: backend->follow(tracker) ?:
		  backend->follow_drain(tracker);
	uint64_t now = monotonic_ns();
	struct gpupmu_job *nobody;
	unsigned int gpu;

	if (err)
		return err;

	/* The baseline of a GPU may be no usage at all, but the start of its first. */
	for_each_gpu_in(gpu, tracker->gpus) {
		struct timeline *timeline = &tracker->timelines[gpu];

		timeline->until_ns = timeline->until_ns ?: now;
		timeline->read_ns = timeline->until_ns;
	}
	nobody = job_new(tracker, &tracker->lists[GPUPMU_JOBS_NOBODY], now);
	return nobody && job_open_accounts(nobody) ? 0 : no_memory(tracker->ctx);
}

int gpupmu_tracker_open(struct gpupmu *ctx, uint64_t gpus, struct gpupmu_tracker **tracker)
{
	struct gpupmu_selector selector = { GAP_CONFIG, gpus, 0 };
	struct gpupmu_tracker *fresh;
	int err;

	*tracker = NULL;
	err = lib_scan_once(ctx) ?: lib_select(ctx, &selector, &gpus);
	if (err)
		return err;

	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return no_memory(ctx);

	fresh->ctx = ctx;
	fresh->gpus = gpus;
	err = begin(fresh);
	if (err)
		gpupmu_tracker_close(fresh);
	else
		*tracker = fresh;
	return err;
}

static void free_list(struct job_list *list)
{
	while (list->nr)
		job_remove(list, list->nr - 1);
	free(list->jobs);
}

void gpupmu_tracker_close(struct gpupmu_tracker *tracker)
{
	if (!tracker)
		return;

	if (tracker->priv)
		tracker->ctx->backend->unfollow(tracker);
	free_list(&tracker->added);
	for (size_t i = 0; i < ARRAY_SIZE(tracker->lists); i++)
		free_list(&tracker->lists[i]);
	free(tracker);
}

/* Adds a job like @model, and takes over its path. The jobs before it get all that is past. */
static int add_job(struct gpupmu_job *model, struct gpupmu_job **job)
{
	struct gpupmu_tracker *tracker = model->tracker;
	struct job_list *list = &tracker->added;
	int err = list->nr < MAX_ADDED_JOBS ? gather(tracker, true) :
		  refuse(tracker->ctx, ENOSPC, "a tracker takes at most %d processes and cgroups",
			 MAX_ADDED_JOBS);
	struct gpupmu_job *fresh = err ? NULL : job_new(tracker, list, 0);

	if (!fresh) {
		free(model->path);
		return err ?: no_memory(tracker->ctx);
	}

	*fresh = *model;
	if (!job_open_accounts(fresh)) {
		job_remove(list, list->nr - 1);
		return no_memory(tracker->ctx);
	}
	if (fresh->path)
		cgroup_learn(fresh, cgroup_mount());
	*job = fresh;
	return 0;
}

int gpupmu_tracker_add_process(struct gpupmu_tracker *tracker, int pid, struct gpupmu_job **job)
{
	struct gpupmu_job model = { .tracker = tracker };

	*job = NULL;
	return added_process(&model, pid) ?: add_job(&model, job);
}

int gpupmu_tracker_add_cgroup(struct gpupmu_tracker *tracker, const char *path,
			      struct gpupmu_job **job)
{
	struct gpupmu_job model = { .tracker = tracker };

	*job = NULL;
	return added_cgroup(&model, path) ?: add_job(&model, job);
}
