/* SPDX-License-Identifier: MIT */
/*
 * A tracker takes each GPU's usages from its backend, and credits them to jobs. Its files, lowest
 * first:
 *
 *	group.c		from a cgroup's path to a Slurm job, pod, container or unit
 *	cgroup.c	finding a process's cgroup
 *	account.c	what one job has had of one GPU, and a job's figures
 *	added.c		the jobs that the caller adds, and which processes are theirs
 *	found.c		the lists of processes and of groups
 *	tracker.c	opening and reading
 *
 * A tracker's time is that of the usages, so all jobs on a GPU have the same intervals.
 */
#ifndef GPUPMU_JOBS_TRACKER_H
#define GPUPMU_JOBS_TRACKER_H

#include "rate.h"

#include "gpu_pmu_share.h"

#define MAX_ADDED_JOBS	64
#define MAX_PROCESSES	2048
#define MAX_GROUPS	512

/* A process or a group is listed for this long after it last used a GPU. */
#define KEEP_NS		(61 * NS_PER_SECOND)

/* A longer path is not known. */
#define CGROUP_PATH_SIZE	1024

#define NR_AMOUNTS	GPU_PMU_USAGE_AMOUNTS

/**
 * struct timeline - what a tracker has heard of one GPU
 * @generation: of the scan from which @sources are
 * @sources: for each amount, what its meters need to know
 * @interval_ns: the longest time between usages. The backend may set it at each drain.
 * @offered: mask of the amounts that the GPU has
 * @serial: counts the usages and the gaps
 * @until_ns: when the last of those ended
 * @blind_ns: the total of the time in which the users were not known
 * @blind: they are not known now
 * @stalled: that is because a usage is overdue
 * @read_ns: @until_ns at the last read
 * @advanced: the last read found @until_ns later than the read before
 * @nr_hurried: how many such reads in a row have advanced by less than a second
 * @hurried: at some time, so many did that the GPU was being read faster than that
 */
struct timeline {
	uint64_t generation;
	struct meter_source sources[NR_AMOUNTS];
	uint64_t interval_ns;
	uint32_t offered;
	uint64_t serial;
	uint64_t until_ns;
	uint64_t blind_ns;
	bool blind;
	bool stalled;
	uint64_t read_ns;
	bool advanced;
	unsigned int nr_hurried;
	bool hurried;
};

/**
 * struct tally - the running totals of an account
 * @amounts: the job's
 * @missed_ns: for each amount, the time in which some may be lacking, though the GPU was not blind
 * @estimated_ns: for each amount, the time in which it was a share by estimate
 * @present_ns: the time in which the job used the GPU, or may have
 * @shared_ns: the part of that in which the GPU had other users
 * @unnamed_ns: the time in which users that could not be named worked on the GPU
 * @no_memory_ns: the part of it in which a process's memory was not known
 * @time_ns: the age of the account. This and @blind_ns are brought up to date by a read.
 * @blind_ns: the part of that in which the GPU's users were not known
 */
struct tally {
	uint64_t amounts[NR_AMOUNTS];
	uint64_t missed_ns[NR_AMOUNTS];
	uint64_t estimated_ns[NR_AMOUNTS];
	uint64_t present_ns;
	uint64_t shared_ns;
	uint64_t unnamed_ns;
	uint64_t no_memory_ns;
	uint64_t time_ns;
	uint64_t blind_ns;
};

/**
 * struct account - what one job has had of one GPU
 * @next: in the job's list
 * @gpu: the N of devN
 * @since_ns: when the account begins
 * @blind_zero_ns: the timeline's blind time then
 * @serial: of the last usage at whose end the job still used the GPU
 * @used: the job has been among the GPU's users
 * @has_memory: the driver has said how much memory some process of the job holds
 * @memory: what the job held at the end of usage @serial, in KiB
 * @peak_memory: the most that it has held
 * @now: the totals
 * @last: the same at the last read that advanced
 * @previous: and at such a read before that
 * @meters: one for each amount
 */
struct account {
	struct account *next;
	unsigned int gpu;
	uint64_t since_ns;
	uint64_t blind_zero_ns;
	uint64_t serial;
	bool used;
	bool has_memory;
	uint64_t memory;
	uint64_t peak_memory;
	struct tally now, last, previous;
	struct meter meters[NR_AMOUNTS];
};

/*
 * The part of one usage that is a job's. A @doubtful user may belong to the job too. So may the
 * users that have done @unnamed_work, but only if the job is never seen on any GPU.
 */
struct portion {
	struct gpu_pmu_share share;
	bool estimated_busy;
	bool no_memory;
	bool has_memory;
	bool stays;
	bool doubtful;
	bool unnamed_work;
};

#define MAX_KNOWN_CGROUPS	2048

/* The cgroups that were last found in and beside an added cgroup. @nr counts all that ever were. */
struct known_cgroups {
	size_t nr;
	uint64_t ids[MAX_KNOWN_CGROUPS];
	bool inside[MAX_KNOWN_CGROUPS];
};

enum verdict { OUTSIDE, INSIDE, DOUBTFUL };

/**
 * struct gpupmu_job - a set of processes
 * @tracker: its owner
 * @is: its identity
 * @accounts: a list. An added job has an account on every GPU, and a found job on those it used.
 * @since_ns: when it begins
 * @used_ns: when it last used a GPU
 * @peak_memory: the most that it has held on all GPUs at once, in KiB
 * @portion: gathers its part of the usage that is being taken
 * @start_time: of a process, in the ticks of /proc/PID/stat
 * @cgroup: the id of a process's cgroup, or of an added cgroup; or zero
 * @path: of that cgroup in the unified hierarchy, or NULL if it is not known
 * @known: for an added cgroup, what cgroup_learn() has found; or NULL
 * @end_time: for an added process, a tick after which it can have had no child; or zero
 * @descendants_only: the added process itself is no part of the job
 * @foreign: the driver may hide the added job's processes from the caller
 * @searched: the added process's descendants have been searched in this drain
 * @hides: that search found a process whose open files the caller cannot see
 * @hid: the same for the drain before
 * @judged: for a listed process, a bit for each added job that it has been compared with
 * @member: a bit for each of those that it belongs to
 */
struct gpupmu_job {
	struct gpupmu_tracker *tracker;
	struct gpupmu_job_identity is;
	struct account *accounts;
	uint64_t since_ns;
	uint64_t used_ns;
	uint64_t peak_memory;
	struct portion portion;

	uint64_t start_time;
	uint64_t cgroup;
	char *path;
	struct known_cgroups *known;
	uint64_t end_time;
	bool descendants_only;
	bool foreign;
	bool searched, hides, hid;
	uint64_t judged, member;
};

struct job_list {
	struct gpupmu_job **jobs;
	size_t nr;
};

/**
 * struct gpupmu_tracker - follows the users of some GPUs
 * @ctx: takes the errors, and has the backend
 * @priv: the backend's own
 * @gpus: the mask of the GPUs
 * @timelines: by the N of devN
 * @added: the caller's jobs
 * @lists: by &enum gpupmu_job_list
 * @short_of_memory: something was not credited for want of memory
 */
struct gpupmu_tracker {
	struct gpupmu *ctx;
	void *priv;
	uint64_t gpus;
	struct timeline timelines[GPU_PMU_MAX_DEVICES];
	struct job_list added;
	struct job_list lists[GPUPMU_JOBS_NOBODY + 1];
	bool short_of_memory;
};

static inline size_t usage_size(const struct gpu_pmu_usage *usage)
{
	return sizeof(*usage) + usage->nr_users * sizeof(*usage->users);
}

/* group.c: each sets the kind and the name. */

void group_of_path(const char *path, struct gpupmu_job_identity *is);
/* @text is all of /proc/PID/cgroup, and is cut up. Returns the unified path in it, or NULL. */
const char *group_of_process(char *text, struct gpupmu_job_identity *is);

/* cgroup.c */

/* Sets a listed process's path and group, from its pid and the id of its cgroup. */
void cgroup_place(struct gpupmu_job *process);
/* Gives the path and the id of a cgroup that a user has named, or says what is wrong. */
int cgroup_resolve(struct gpupmu *ctx, const char *typed, char path[CGROUP_PATH_SIZE],
		   uint64_t *id);
/* The id of the cgroup at @path, or zero if there is none. */
uint64_t cgroup_id(const char *path);
/* Returns NULL if the unified hierarchy is not mounted. */
const char *cgroup_mount(void);
/* Notes the cgroups in and beside an added cgroup, so that they are known after their removal. */
void cgroup_learn(struct gpupmu_job *job, const char *mount);
/* Whether a process is in or beneath an added cgroup. */
enum verdict cgroup_judge(const struct gpupmu_job *job, const struct gpupmu_job *process);

/* account.c */

/* Appends a zeroed job that begins at @since_ns, or returns NULL. */
struct gpupmu_job *job_new(struct gpupmu_tracker *tracker, struct job_list *list,
			   uint64_t since_ns);
void job_remove(struct job_list *list, size_t i);
/* Gives the job an account on every GPU, from now on. Returns false if there is no memory. */
bool job_open_accounts(struct gpupmu_job *job);
void portion_add(struct portion *portion, const struct gpu_pmu_user *user);
/* Credits the job with its portion, of which @ns are new to the timeline, and clears that. */
void job_credit(struct gpupmu_job *job, const struct gpu_pmu_usage *usage, uint64_t ns);
/* Ends an interval. The GPUs' last usages are @ages_ns old. */
void job_read(struct gpupmu_job *job, const uint64_t *ages_ns);

/* added.c */

/* Call this before a drain. */
void added_look_around(struct gpupmu_tracker *tracker);
/* Adds a user to the portions of the added jobs. @process is NULL for an unnamed user. */
void added_take(struct gpupmu_tracker *tracker, struct gpupmu_job *process,
		const struct gpu_pmu_usage *usage, const struct gpu_pmu_user *user);
/* Each makes the new @job stand for what the caller has named. */
int added_process(struct gpupmu_job *job, int pid);
int added_cgroup(struct gpupmu_job *job, const char *typed);

/* found.c */

/* Each returns a listed job, which is added if need be; or NULL if there is no room. */
struct gpupmu_job *found_process(struct gpupmu_tracker *tracker, const struct gpu_pmu_user *user,
				 uint64_t since_ns);
struct gpupmu_job *found_group(struct gpupmu_tracker *tracker, const struct gpupmu_job *process,
			       uint64_t since_ns);
/* Fills in a process, which may be in no list, from a usage. */
void found_describe(struct gpupmu_job *process, const struct gpu_pmu_user *user);
/* Drops the jobs that have not used a GPU for long. */
void found_expire(struct gpupmu_tracker *tracker, uint64_t now);

/* tracker.c: a backend's drain calls this for each usage, in the order of each GPU's time. */
void tracker_take(struct gpupmu_tracker *tracker, const struct gpu_pmu_usage *usage);

#endif
