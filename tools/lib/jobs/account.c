// SPDX-License-Identifier: MIT
/*
 * Accounts, and a job's figures. Each amount goes through a meter, as a session's counter does. The
 * meter is started whenever the job comes to the GPU, as each such end has an error of its own.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tracker.h"

#define BYTES_PER_KIB	1024.0

struct gpupmu_job *job_new(struct gpupmu_tracker *tracker, struct job_list *list, uint64_t since_ns)
{
	struct gpupmu_job **jobs = grow(list->jobs, list->nr, sizeof(struct gpupmu_job *));
	struct gpupmu_job *job = jobs ? calloc(1, sizeof(*job)) : NULL;

	list->jobs = jobs ?: list->jobs;
	if (!job)
		return NULL;

	job->tracker = tracker;
	job->is.uid = -1;
	job->since_ns = since_ns;
	jobs[list->nr++] = job;
	return job;
}

void job_remove(struct job_list *list, size_t i)
{
	struct gpupmu_job *job = list->jobs[i];

	for (list->nr--; i < list->nr; i++)
		list->jobs[i] = list->jobs[i + 1];
	while (job->accounts) {
		struct account *account = job->accounts;

		job->accounts = account->next;
		free(account);
	}
	free(job->known);
	free(job->path);
	free(job);
}

static const struct timeline *timeline_of(const struct gpupmu_job *job,
					  const struct account *account)
{
	return &job->tracker->timelines[account->gpu];
}

/* Ends the account's interval at @until_ns. */
static void read_meters(struct account *account, const struct timeline *timeline, uint64_t until_ns,
			uint64_t age_ns)
{
	struct tally *now = &account->now;

	now->time_ns = until_ns - account->since_ns;
	now->blind_ns = timeline->blind_ns - account->blind_zero_ns;
	account->previous = account->last;
	account->last = *now;

	for (int i = 0; i < NR_AMOUNTS; i++) {
		struct meter_reading reading = {
			.count = now->amounts[i],
			.enabled_ns = now->time_ns,
			.running_ns = now->time_ns,
			.gap_ns = now->blind_ns + now->missed_ns[i],
			.idle_ns = now->time_ns - now->present_ns,
		};

		account->meters[i].source = timeline->sources[i];
		account->meters[i].source.interval_ns = age_ns;
		account->meters[i].source.delicate &= timeline->hurried;
		meter_read(&account->meters[i], &reading, 0);
	}
}

static struct account *add_account(struct gpupmu_job *job, unsigned int gpu, uint64_t since_ns)
{
	const struct timeline *timeline = &job->tracker->timelines[gpu];
	struct account *account = calloc(1, sizeof(*account));

	if (!account)
		return NULL;

	account->gpu = gpu;
	account->since_ns = since_ns;
	account->blind_zero_ns = timeline->blind_ns;
	account->next = job->accounts;
	job->accounts = account;
	/* The job's time before the last read is no part of the present interval. */
	read_meters(account, timeline, MAX(since_ns, timeline->read_ns), 0);
	return account;
}

bool job_open_accounts(struct gpupmu_job *job)
{
	unsigned int gpu;

	for_each_gpu_in(gpu, job->tracker->gpus)
		if (!add_account(job, gpu, job->tracker->timelines[gpu].until_ns))
			return false;
	return true;
}

static struct account *account_on(struct gpupmu_job *job, unsigned int gpu)
{
	for (struct account *account = job->accounts; account; account = account->next)
		if (account->gpu == gpu)
			return account;
	return add_account(job, gpu, MIN(job->since_ns, job->tracker->timelines[gpu].read_ns));
}

void portion_add(struct portion *portion, const struct gpu_pmu_user *user)
{
	gpu_pmu_share_add(&portion->share, user);
	portion->estimated_busy |= !(user->flags & GPU_PMU_USER_OWN_BUSY);
	portion->no_memory |= !!(user->flags & GPU_PMU_USER_NO_MEMORY);
	portion->has_memory |= !(user->flags & GPU_PMU_USER_NO_MEMORY);
	portion->stays |= !(user->flags & GPU_PMU_USER_LEFT);
}

static bool is_in_use(const struct gpupmu_job *job, const struct account *account)
{
	return account->serial && account->serial == timeline_of(job, account)->serial;
}

static void credit_memory(struct gpupmu_job *job, struct account *account, uint64_t ns)
{
	const struct portion *portion = &job->portion;
	uint64_t all = portion->share.memory;

	for (const struct account *other = job->accounts; other; other = other->next)
		if (other != account && is_in_use(job, other))
			all += other->memory;
	job->peak_memory = MAX(job->peak_memory, all);
	account->peak_memory = MAX(account->peak_memory, portion->share.memory);
	account->memory = portion->share.memory_kept;
	account->has_memory |= portion->has_memory;
	account->now.no_memory_ns += portion->no_memory || portion->doubtful ? ns : 0;
}

static void credit(struct gpupmu_job *job, struct account *account,
		   const struct gpu_pmu_usage *usage, uint64_t ns)
{
	const struct timeline *timeline = timeline_of(job, account);
	const struct portion *portion = &job->portion;
	bool comes = !account->serial || account->serial + 1 != timeline->serial;
	uint32_t missed = portion->doubtful ? UINT32_MAX : usage->missed | ~usage->offered;
	struct tally *now = &account->now;

	for (int i = 0; i < NR_AMOUNTS; i++) {
		bool exact = !portion->share.shared_ns ||
			     (i == GPU_PMU_TASK_BUSY && !portion->estimated_busy);

		if (comes)
			meter_start(&account->meters[i], METER_FRESH);
		now->amounts[i] += portion->share.amounts[i];
		now->missed_ns[i] += missed >> i & 1 && !timeline->blind ? ns : 0;
		now->estimated_ns[i] += exact ? 0 : ns;
	}
	now->present_ns += ns;
	now->shared_ns += portion->share.shared_ns ? ns : 0;
	credit_memory(job, account, ns);
	account->used |= portion->share.nr_members > 0;
	account->serial = portion->stays ? timeline->serial : 0;
	job->used_ns = timeline->until_ns;
}

void job_credit(struct gpupmu_job *job, const struct gpu_pmu_usage *usage, uint64_t ns)
{
	bool present = job->portion.share.nr_members || job->portion.doubtful;
	struct account *account;

	if (!present && !job->portion.unnamed_work)
		return;

	account = account_on(job, usage->device);
	if (account && job->portion.unnamed_work)
		account->now.unnamed_ns += ns;
	if (account && present)
		credit(job, account, usage, ns);
	job->tracker->short_of_memory |= !account;
	job->portion = (struct portion) {};
}

void job_read(struct gpupmu_job *job, const uint64_t *ages_ns)
{
	for (struct account *account = job->accounts; account; account = account->next) {
		const struct timeline *timeline = timeline_of(job, account);

		if (timeline->advanced)
			read_meters(account, timeline, timeline->until_ns, ages_ns[account->gpu]);
	}
}

const struct gpupmu_job_identity *gpupmu_job_identity(const struct gpupmu_job *job)
{
	return &job->is;
}

uint64_t gpupmu_job_gpus(const struct gpupmu_job *job, unsigned int flags)
{
	uint64_t gpus = 0;

	for (const struct account *account = job->accounts; account; account = account->next)
		if (flags & GPUPMU_LAST_INTERVAL ? is_in_use(job, account) : account->used)
			gpus |= 1ULL << account->gpu;
	return gpus;
}

/* One question about one account. @rise is what its totals gained in the time asked for. */
struct question {
	const struct gpupmu_job *job;
	const struct account *account;
	struct tally rise;
	unsigned int flags;
	bool rate;
};

static struct tally rise_since(struct tally to, const struct tally *from)
{
	for (int i = 0; i < NR_AMOUNTS; i++) {
		to.amounts[i] -= from->amounts[i];
		to.missed_ns[i] -= from->missed_ns[i];
		to.estimated_ns[i] -= from->estimated_ns[i];
	}
	to.present_ns -= from->present_ns;
	to.shared_ns -= from->shared_ns;
	to.unnamed_ns -= from->unnamed_ns;
	to.no_memory_ns -= from->no_memory_ns;
	to.time_ns -= from->time_ns;
	to.blind_ns -= from->blind_ns;
	return to;
}

static struct gpupmu_figure exactly(const struct question *q, double value, unsigned int marks)
{
	marks |= timeline_of(q->job, q->account)->sources[0].marks & GPUPMU_MARK_SIMULATED;
	if (q->rise.blind_ns)
		marks |= GPUPMU_MARK_GAP;
	if (q->rise.blind_ns && q->rise.blind_ns == q->rise.time_ns && !value)
		value = NAN;
	return meter_figure(value, 0, marks);
}

static struct gpupmu_figure amount_figure(const struct question *q, int i)
{
	const struct meter *meter = &q->account->meters[i];
	struct gpupmu_figure figure = (q->rate ? meter_rate : meter_amount)(meter, q->flags);

	if (!q->rise.present_ns)
		return exactly(q, 0, 0);
	if (!q->rise.amounts[i] && q->rise.missed_ns[i] == q->rise.present_ns)
		return meter_figure(NAN, INFINITY, figure.marks | GPUPMU_MARK_GAP);
	if (q->rise.estimated_ns[i])
		figure.marks |= GPUPMU_MARK_SHARED;
	return figure;
}

static struct gpupmu_figure memory_figure(const struct question *q)
{
	const struct account *account = q->account;
	unsigned int marks = q->rise.no_memory_ns ? GPUPMU_MARK_GAP : 0;
	uint64_t kib = account->peak_memory;

	if (q->flags & GPUPMU_LAST_INTERVAL) {
		if (timeline_of(q->job, account)->blind)
			return exactly(q, NAN, GPUPMU_MARK_GAP);
		if (!is_in_use(q->job, account))
			return exactly(q, 0, 0);
		kib = account->memory;
	}
	if (!account->has_memory && account->last.no_memory_ns)
		return exactly(q, NAN, 0);
	return exactly(q, (double)kib * BYTES_PER_KIB, marks);
}

static struct gpupmu_figure account_figure(struct question *q, enum gpupmu_job_value value)
{
	const struct account *account = q->account;
	double shared;

	/* With no new usage there is no amount, and the last rate still holds. */
	if (!(q->flags & GPUPMU_LAST_INTERVAL))
		q->rise = account->last;
	else if (q->rate || timeline_of(q->job, account)->advanced)
		q->rise = rise_since(account->last, &account->previous);
	else
		q->rise = (struct tally) {};

	/* Until the job has been seen on some GPU, the driver may be unable to name it. */
	if (q->rise.unnamed_ns && value != GPUPMU_JOB_SHARED && !gpupmu_job_gpus(q->job, 0))
		return exactly(q, NAN, GPUPMU_MARK_GAP);
	if (value < NR_AMOUNTS)
		return amount_figure(q, (int)value);
	if (value == GPUPMU_JOB_MEMORY)
		return memory_figure(q);

	shared = (double)q->rise.shared_ns;
	return exactly(q, q->rate && shared ? 100 * shared / (double)q->rise.time_ns : shared, 0);
}

/* The GPUs of a mask that have the value, or on which the job has missed it. */
static uint64_t gpus_with(const struct gpupmu_job *job, enum gpupmu_job_value value, uint64_t gpus)
{
	uint64_t with = 0;
	unsigned int gpu;

	for_each_gpu_in(gpu, gpus)
		if (value >= NR_AMOUNTS || job->tracker->timelines[gpu].offered >> value & 1)
			with |= 1ULL << gpu;
	return with ? with | (gpus & gpupmu_job_gpus(job, 0)) : 0;
}

static struct gpupmu_figure job_figure(struct question *q, enum gpupmu_job_value value,
				       uint64_t gpus)
{
	const struct gpupmu_job *job = q->job;
	struct gpupmu_figure figures[GPU_PMU_MAX_DEVICES], sum;
	uint64_t followed = job->tracker->gpus;
	bool lacking = gpus & ~followed;
	size_t nr = 0;

	gpus = gpus_with(job, value, gpus ? gpus & followed : followed);
	if (!gpus || value > GPUPMU_JOB_SHARED)
		return meter_figure(NAN, INFINITY, 0);

	for (q->account = job->accounts; q->account; q->account = q->account->next) {
		if (gpus >> q->account->gpu & 1) {
			figures[nr] = account_figure(q, value);
			lacking |= isnan(figures[nr++].value);
		}
	}
	sum = nr ? meter_combine(figures, nr, false) : meter_figure(0, 0, 0);

	/* The GPUs that the job has left alone must not make a zero of a use that was missed. */
	if (lacking && !isnan(sum.value))
		sum.marks |= GPUPMU_MARK_GAP;
	if (lacking && !sum.value)
		return meter_figure(NAN, INFINITY, sum.marks);

	/* The GPUs' peaks may have been at different times. */
	if (value == GPUPMU_JOB_MEMORY && !(q->flags & GPUPMU_LAST_INTERVAL) && !isnan(sum.value)) {
		sum.value = MIN(sum.value, (double)job->peak_memory * BYTES_PER_KIB);
		if (gpupmu_job_gpus(job, 0) & ~gpus &&
		    __builtin_popcountll(gpupmu_job_gpus(job, 0) & gpus) > 1)
			sum.marks |= GPUPMU_MARK_SAMPLED;
	}
	return sum;
}

struct gpupmu_figure gpupmu_job_amount(const struct gpupmu_job *job, enum gpupmu_job_value value,
				       uint64_t gpus, unsigned int flags)
{
	return job_figure(&(struct question) { .job = job, .flags = flags }, value, gpus);
}

struct gpupmu_figure gpupmu_job_rate(const struct gpupmu_job *job, enum gpupmu_job_value value,
				     uint64_t gpus, unsigned int flags)
{
	return job_figure(&(struct question) { .job = job, .flags = flags, .rate = true }, value,
			  gpus);
}
