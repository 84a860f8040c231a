// SPDX-License-Identifier: MIT
/*
 * Finding the processes that have a DRM node open. Only their descriptors show that, and a big
 * machine has too many to walk at each look. So a step of the sweep searches:
 *
 *  - the processes that are new, and those that are still young, ever more rarely;
 *  - after inotify has told of an open, all the young and all that have a node already;
 *  - a few of all the processes, in turn. That goes as fast as the budget allows at the start, and
 *    after an open. Half of that budget is kept for opens that the searches above do not explain.
 *
 * Most processes sleep, and so open nothing. A process is passed over if its CPU time is the same
 * as at its last search. That time lags by up to a tick, so it is not trusted just after an open.
 *
 * inotify is only a hint, since a container has nodes of its own. The budgets are in system calls.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sweep.h"
#include "sysfs.h"

#define DRM_MAJOR		226

#define MAX_YOUNG		4096
#define YOUNG_NS		(120 * NS_PER_SECOND)
/* A young process is searched again when it has grown older by this part of its age. */
#define AGE_PARTS		4
/* After a longer pause, the process ids may have gone round. */
#define LONGEST_PAUSE_NS	(60 * NS_PER_SECOND)
/* Then, and at the start, so many of the latest ids are taken for new. */
#define RECENT_PIDS		32

#define LONGEST_TICK_NS		(10 * NS_PER_MS)

#define CALLS_FOR_A_PROCESS	5
#define CALLS_FOR_A_SLEEPER	2
#define CALLS_FOR_A_STEP	100000
/* Each descriptor is checked for a close once in so many steps. */
#define STEPS_FOR_CHECKS	32

/* Processes whose ids are a multiple of this apart share a place, and are searched more often. */
#define NR_SEARCHED		16384

enum { FOR_YOUNG, FOR_HURRY, FOR_ROUND, NR_BUDGETS };

static const struct {
	int64_t per_second, most;
} budgets[NR_BUDGETS] = {
	[FOR_YOUNG] = { 1000, 50000 },
	[FOR_HURRY] = { 200, 500000 },
	[FOR_ROUND] = { 200, 200 },
};

struct young {
	pid_t pid;
	uint64_t born_ns, due_ns;
};

/* A process's CPU time just before its last whole search. */
struct searched {
	pid_t pid;
	uint64_t cpu_ns;
};

struct sweep {
	const struct machine *machine;
	int inotify;			/* or -1 */
	uint64_t step_ns;
	int64_t credit[NR_BUDGETS];	/* in thousandths of a call; a big process overdraws it */

	size_t nr_descriptors, checked;
	struct descriptor descriptors[MAX_DESCRIPTORS];

	pid_t last_pid;
	bool behind;			/* the budget has not let it reach the newest */
	size_t nr_young;
	struct young young[MAX_YOUNG];

	/* A round goes through all the processes. */
	DIR *round;
	bool round_begun;
	uint64_t round_ended_ns;
	unsigned int hurried_rounds;	/* so many are still to be ended in a hurry */
	bool lost_track;		/* until then, any process may have a node */
	bool missing, was_missing;	/* something was out of reach in this round, or the last */

	bool has_clocks;		/* the processes are real, and every CPU has a tick */
	uint64_t trusted_ns;		/* by then, the clocks show the last known open */
	struct searched searched[NR_SEARCHED];
};

static bool can_spend(const struct sweep *sweep, int budget)
{
	return sweep->credit[budget] > 0;
}

static void spend(struct sweep *sweep, int budget, int64_t calls)
{
	sweep->credit[budget] -= 1000 * calls;
}

static void refill(struct sweep *sweep, uint64_t ms)
{
	for (int i = 0; i < NR_BUDGETS; i++)
		sweep->credit[i] = MIN(sweep->credit[i] + budgets[i].per_second * (int64_t)ms,
				       1000 * budgets[i].most);
}

/* Of a name such as renderD128. */
static int minor_in_name(const char *name)
{
	return (int)strtol(name + strcspn(name, "0123456789"), NULL, 10);
}

static int minor_of_file(int dir, const char *path)
{
	struct statx st;

	if (statx(dir, path, AT_STATX_DONT_SYNC, STATX_TYPE, &st) || !S_ISCHR(st.stx_mode) ||
	    st.stx_rdev_major != DRM_MAJOR)
		return -ENODEV;
	return (int)st.stx_rdev_minor;
}

/*
 * Returns the minor of the DRM node that a link in /proc/PID/fd leads to, or a negative errno. The
 * link's text is looked at first, as following it into a network file system could hang. A node in
 * a container may have another's name. In a made-up tree, the name is all that there is.
 */
static int minor_of(const struct machine *machine, int dir, const char *link)
{
	char target[256];
	ssize_t len = readlinkat(dir, link, target, sizeof(target) - 1);
	const char *name;

	if (len < 0)
		return -errno;
	target[len] = '\0';
	name = strstr(target, "/dri/");
	if (!name)
		return -ENODEV;
	if (!machine->is_real)
		return minor_in_name(name);
	return minor_of_file(dir, link);
}

static bool is_open(const struct machine *machine, const struct descriptor *descriptor)
{
	char link[64];

	snprintf(link, sizeof(link), "%d/fd/%d", descriptor->pid, descriptor->fd);
	if (machine->is_real)
		return minor_of_file(machine->proc, link) == (int)descriptor->minor;
	return minor_of(machine, machine->proc, link) == (int)descriptor->minor;
}

bool descriptor_read(const struct machine *machine, struct descriptors *found,
		     const struct descriptor *descriptor, char *text, size_t size)
{
	char path[64];

	if (machine->may_have_xe && !is_open(machine, descriptor))
		return false;
	snprintf(path, sizeof(path), "%d/fdinfo/%d", descriptor->pid, descriptor->fd);
	return held_read(&found->infos, path, text, size);
}

/* logind opens a compositor's node, and gives pid 1 a copy. A container's pid 1 may be a job. */
static bool is_broker(const struct machine *machine, pid_t pid)
{
	char path[32], comm[16];

	if (pid == 1)
		return !machine->in_namespace;
	snprintf(path, sizeof(path), "%d/comm", pid);
	sysfs_text(machine->proc, path, comm, sizeof(comm));
	return !strcmp(comm, "systemd-logind") || !strcmp(comm, "seatd");
}

static void note_descriptor(struct sweep *sweep, pid_t pid, int fd, unsigned int minor)
{
	for (size_t i = 0; i < sweep->nr_descriptors; i++) {
		const struct descriptor *known = &sweep->descriptors[i];

		if (known->pid == pid && known->fd == fd && known->minor == minor)
			return;
	}
	if (sweep->nr_descriptors == MAX_DESCRIPTORS) {
		sweep->missing = true;
		return;
	}
	sweep->descriptors[sweep->nr_descriptors++] = (struct descriptor) {
		pid, fd, minor, is_broker(sweep->machine, pid)
	};
}

static void forget_some_closed(struct sweep *sweep)
{
	for (size_t left = howmany(sweep->nr_descriptors, STEPS_FOR_CHECKS); left; left--) {
		size_t i = sweep->checked < sweep->nr_descriptors ? sweep->checked : 0;
		struct descriptor *descriptor = &sweep->descriptors[i];

		sweep->checked = i;
		if (is_open(sweep->machine, descriptor))
			sweep->checked++;
		else
			memmove(descriptor, descriptor + 1,
				(--sweep->nr_descriptors - i) * sizeof(*descriptor));
	}
}

/* Anybody may read any process's clock. Returns zero if the time is not known. */
static uint64_t cpu_time_ns(const struct sweep *sweep, pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (!sweep->has_clocks || clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Returns false if the process is gone. */
static bool search(struct sweep *sweep, pid_t pid, int budget)
{
	struct searched searched = { pid, cpu_time_ns(sweep, pid) };
	int64_t calls = CALLS_FOR_A_PROCESS;
	const struct dirent *entry;
	bool missed = false;
	char path[32];
	uint64_t fd;
	DIR *fds;

	snprintf(path, sizeof(path), "%d/fd", pid);
	fds = open_directory(sweep->machine->proc, path);
	while (fds && !missed && (entry = readdir(fds))) {
		int minor;

		if (!parse_number(entry->d_name, INT_MAX, &fd))
			continue;
		minor = minor_of(sweep->machine, dirfd(fds), entry->d_name);
		if (minor >= 0)
			note_descriptor(sweep, pid, (int)fd, minor);
		missed = ++calls > CALLS_FOR_A_STEP || minor == -EACCES;
	}
	spend(sweep, budget, calls);
	if (fds)
		closedir(fds);
	if (!fds || missed || sweep->nr_descriptors == MAX_DESCRIPTORS)
		searched.cpu_ns = 0;
	sweep->searched[pid % NR_SEARCHED] = searched;
	if (fds && !missed)
		return true;

	/* The kernel also says EACCES of a process that has just ended. */
	if (faccessat(sweep->machine->proc, path, F_OK, 0))
		return false;
	sweep->missing = true;
	return true;
}

static bool search_unless_asleep(struct sweep *sweep, pid_t pid, int budget)
{
	const struct searched *last = &sweep->searched[pid % NR_SEARCHED];

	if (last->pid != pid || !last->cpu_ns || monotonic_ns() < sweep->trusted_ns ||
	    last->cpu_ns != cpu_time_ns(sweep, pid))
		return search(sweep, pid, budget);
	spend(sweep, budget, CALLS_FOR_A_SLEEPER);
	return true;
}

/* The round that is under way has passed some processes already, so the next is needed too. */
static void hurry(struct sweep *sweep)
{
	sweep->hurried_rounds = 1 + sweep->round_begun;
}

static void lose_track(struct sweep *sweep)
{
	hurry(sweep);
	sweep->lost_track = true;
}

/* Returns false for no process: a thread has an id from the same series, and a hidden directory. */
static bool search_new(struct sweep *sweep, pid_t pid)
{
	char path[32], status[256] = "", line[32];
	size_t before = sweep->nr_descriptors;
	const char *parent;

	snprintf(path, sizeof(path), "%d/status", pid);
	snprintf(line, sizeof(line), "\nTgid:\t%d\n", pid);
	sysfs_read(sweep->machine->proc, path, status, sizeof(status) - 1);
	spend(sweep, FOR_YOUNG, 2);
	if (!strstr(status, line) || !search(sweep, pid, FOR_YOUNG))
		return false;

	/* It may have inherited the node from a process that has not been found yet. */
	parent = strstr(status, "\nPPid:");
	if (parent && sweep->nr_descriptors > before)
		search(sweep, (pid_t)strtol(parent + strlen("\nPPid:"), NULL, 10), FOR_YOUNG);
	return true;
}

/* Listing /proc would take milliseconds, but loadavg ends with the last id that was given out. */
static void find_new(struct sweep *sweep, uint64_t now)
{
	char text[128], *last;
	pid_t newest;

	sysfs_text(sweep->machine->proc, "loadavg", text, sizeof(text));
	last = strrchr(text, ' ');
	newest = last ? (pid_t)strtol(last, NULL, 10) : 0;
	if (!sweep->step_ns || now - sweep->step_ns > LONGEST_PAUSE_NS ||
	    newest < sweep->last_pid || newest - sweep->last_pid > MAX_YOUNG) {
		lose_track(sweep);
		sweep->last_pid = MAX(newest - RECENT_PIDS, 0);
		sweep->nr_young = 0;
	}

	while (sweep->last_pid < newest && can_spend(sweep, FOR_YOUNG)) {
		if (!search_new(sweep, ++sweep->last_pid))
			continue;
		if (sweep->nr_young == MAX_YOUNG)
			memmove(sweep->young, sweep->young + 1,
				--sweep->nr_young * sizeof(*sweep->young));
		sweep->young[sweep->nr_young++] = (struct young) { sweep->last_pid, now, now + 1 };
	}
	sweep->behind = sweep->last_pid < newest;
}

/* The youngest go first, in case the budget runs out. */
static void search_young(struct sweep *sweep, bool all, uint64_t now)
{
	size_t kept = 0;

	for (size_t i = sweep->nr_young; i-- && can_spend(sweep, FOR_YOUNG);) {
		struct young *young = &sweep->young[i];

		if (young->due_ns > now && !all)
			continue;
		young->due_ns = now + (now - young->born_ns) / AGE_PARTS;
		if (!search_unless_asleep(sweep, young->pid, FOR_YOUNG))
			young->pid = 0;
	}

	for (size_t i = 0; i < sweep->nr_young; i++)
		if (sweep->young[i].pid && now - sweep->young[i].born_ns < YOUNG_NS)
			sweep->young[kept++] = sweep->young[i];
	sweep->nr_young = kept;
}

static void search_holders(struct sweep *sweep)
{
	for (size_t i = 0, nr = sweep->nr_descriptors; i < nr && can_spend(sweep, FOR_YOUNG); i++)
		if (!i || sweep->descriptors[i].pid != sweep->descriptors[i - 1].pid)
			search(sweep, sweep->descriptors[i].pid, FOR_YOUNG);
}

static void end_round(struct sweep *sweep, uint64_t now)
{
	const struct machine *machine = sweep->machine;

	/* With the option hidepid, /proc does not even list other users' processes. */
	sweep->was_missing = sweep->missing ||
			     (machine->is_real && faccessat(machine->proc, "1/fd", F_OK, 0));
	sweep->missing = false;
	sweep->hurried_rounds -= !!sweep->hurried_rounds;
	sweep->lost_track &= !!sweep->hurried_rounds;
	sweep->round_begun = false;
	sweep->round_ended_ns = now;
	rewinddir(sweep->round);
}

static void go_round(struct sweep *sweep, uint64_t now)
{
	int64_t floor = MAX(sweep->credit[FOR_HURRY] - 1000LL * CALLS_FOR_A_STEP, 0);

	while (sweep->hurried_rounds || now - sweep->round_ended_ns >= NS_PER_SECOND) {
		bool fast = sweep->hurried_rounds && sweep->credit[FOR_HURRY] > floor;
		const struct dirent *entry;
		uint64_t pid;

		if (!fast && !can_spend(sweep, FOR_ROUND))
			return;
		sweep->round_begun = true;
		entry = readdir(sweep->round);
		if (!entry)
			end_round(sweep, now);
		else if (parse_number(entry->d_name, INT_MAX, &pid))
			search_unless_asleep(sweep, (pid_t)pid, fast ? FOR_HURRY : FOR_ROUND);
	}
}

/* A node's place in a mask. A GPU's card node and its render node may have the same place. */
static uint64_t node_bit(unsigned int minor)
{
	return 1ULL << minor % 64;
}

/* Returns the mask of the nodes that have been opened, or of all if inotify has lost count. */
static uint64_t hear_opens(const struct sweep *sweep)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	uint64_t nodes = 0;
	ssize_t len;

	while ((len = read(sweep->inotify, events, sizeof(events))) > 0) {
		for (char *at = events; at < events + len; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			if (!event->len)
				nodes |= event->mask & IN_Q_OVERFLOW ? UINT64_MAX : 0;
			else if (!(event->mask & IN_ISDIR))
				nodes |= node_bit(minor_in_name(event->name));
		}
	}
	return nodes;
}

/* Whether there are new descriptors, from number @first on, and some for each of @nodes. */
static bool explains_opens(const struct sweep *sweep, size_t first, uint64_t nodes)
{
	for (size_t i = first; i < sweep->nr_descriptors; i++)
		nodes &= ~node_bit(sweep->descriptors[i].minor);
	return !nodes && sweep->nr_descriptors > first;
}

/*
 * inotify merges the opens of one node, so an open that is explained may hide another by an old
 * process. The search for that process is made whenever the budget can spare it.
 */
static bool can_spare_a_hurry(const struct sweep *sweep)
{
	return sweep->credit[FOR_HURRY] > 1000 * budgets[FOR_HURRY].most / 2;
}

static int by_pid(const void *a, const void *b)
{
	return ((const struct descriptor *)a)->pid - ((const struct descriptor *)b)->pid;
}

static void step(struct sweep *sweep, bool expect)
{
	uint64_t nodes = hear_opens(sweep), now = monotonic_ns();
	bool opened = nodes || expect;
	size_t known;

	if (opened)
		sweep->trusted_ns = now + LONGEST_TICK_NS;
	refill(sweep, now / NS_PER_MS - sweep->step_ns / NS_PER_MS);
	forget_some_closed(sweep);
	known = sweep->nr_descriptors;
	find_new(sweep, now);
	search_young(sweep, opened, now);
	if (opened)
		search_holders(sweep);
	if (opened && (can_spare_a_hurry(sweep) || !explains_opens(sweep, known, nodes)))
		hurry(sweep);
	go_round(sweep, now);
	/* Of those that are found together, a parent is to come before its children. */
	qsort(sweep->descriptors + known, sweep->nr_descriptors - known, sizeof(struct descriptor),
	      by_pid);
	sweep->step_ns = now;
}

void sweep_free(struct sweep *sweep)
{
	if (!sweep)
		return;
	if (sweep->inotify >= 0)
		close(sweep->inotify);
	closedir(sweep->round);
	free(sweep);
}

static struct sweep *sweep_new(const struct machine *machine)
{
	struct sweep *sweep = calloc(1, sizeof(*sweep));
	char nodes[PATH_MAX], tickless[8];

	if (!sweep)
		return NULL;
	sweep->round = open_directory(machine->proc, ".");
	if (!sweep->round) {
		free(sweep);
		return NULL;
	}

	sweep->machine = machine;
	sysfs_text(machine->sysfs, "devices/system/cpu/nohz_full", tickless, sizeof(tickless));
	sweep->has_clocks = machine->is_real && !isdigit((unsigned char)*tickless);
	refill(sweep, INT_MAX);
	snprintf(nodes, sizeof(nodes), "%s/dev/dri", machine->is_real ? "" : machine->path);
	sweep->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	inotify_add_watch(sweep->inotify, nodes, IN_OPEN);
	return sweep;
}

static bool is_of_gpu(const struct descriptors *found, const struct descriptor *descriptor)
{
	for (size_t i = 0; i < found->nr_minors; i++)
		if (found->minors[i] == descriptor->minor)
			return true;
	return false;
}

static bool copy_descriptors(const struct sweep *sweep, struct descriptors *found)
{
	struct descriptor *list = reallocarray(found->list, sweep->nr_descriptors + 1,
					       sizeof(*list));

	if (!list)
		return false;
	found->list = list;
	found->nr = 0;
	found->infos.dir = sweep->machine->proc;
	found->infos.is_copy = !sweep->machine->is_real;
	for (int brokers = 0; brokers <= 1; brokers++)
		for (size_t i = 0; i < sweep->nr_descriptors; i++)
			if (sweep->descriptors[i].of_broker == brokers &&
			    is_of_gpu(found, &sweep->descriptors[i]))
				list[found->nr++] = sweep->descriptors[i];
	found->partial = sweep->lost_track || sweep->behind || sweep->missing ||
			 sweep->was_missing ||
			 (sweep->hurried_rounds && !can_spend(sweep, FOR_HURRY));
	return true;
}

bool sweep_find(struct machine *machine, struct reader *reader, bool expect,
		struct descriptors *found)
{
	uint64_t now = monotonic_ns();
	bool ok;

	pthread_mutex_lock(&machine->lock);
	machine->sweep = machine->sweep ?: sweep_new(machine);
	if (machine->sweep && (expect || is_stale(reader, machine->sweep->step_ns, now)))
		step(machine->sweep, expect);
	ok = (machine->sweep && copy_descriptors(machine->sweep, found)) ||
	     reader_fail(reader, "cannot search the processes: %m");
	pthread_mutex_unlock(&machine->lock);
	return ok;
}
