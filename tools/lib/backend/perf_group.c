// SPDX-License-Identifier: MIT
/*
 * Opening, switching and reading perf's groups.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "perf_group.h"

/* perf refuses a group whose read would be larger. */
#define MAX_READ	16384

#define UNPRIVILEGED_EVENTS	(GPU_PMU_MAX_OPEN_EVENTS / 2)

struct group_read {
	uint64_t nr;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t counts[MAX_READ / sizeof(uint64_t)];
};

static int leader_fd(const struct group_list *list, const struct group *group)
{
	return list->counters[group->first].fd;
}

static bool make_room(struct group_list *list)
{
	struct counter *counters = grow(list->counters, list->nr_counters, sizeof(*counters));
	struct group *groups = grow(list->groups, list->nr_groups, sizeof(*groups));

	list->counters = counters ?: list->counters;
	list->groups = groups ?: list->groups;
	return counters && groups;
}

static int map_page(struct gpupmu *ctx, struct counter *counter)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, counter->fd, 0);
	int err = errno;

	if (page == MAP_FAILED)
		return refuse(ctx, err, "cannot map a counter: %s; %s", strerror(err),
			      "see kernel.perf_event_mlock_kb and ulimit -l");
	counter->page = page;
	return 0;
}

int groups_add(struct gpupmu *ctx, struct group_list *list, const struct gpupmu_selector *selector,
	       unsigned int flags)
{
	bool leads = !(flags & GPUPMU_ADD_GROUPED) || !list->nr_groups;
	struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.pinned = leads && flags & GPUPMU_ADD_PINNED,
	};
	struct counter *counter;
	struct group *group;
	int err;

	if (!make_room(list))
		return no_memory(ctx);
	counter = &list->counters[list->nr_counters];
	group = &list->groups[list->nr_groups - !leads];
	if (!leads && flags & GPUPMU_ADD_PINNED && !group->pinned)
		return refuse(ctx, EINVAL, "to pin a group, pin its first counter");

	counter->selector = *selector;
	counter->fd = lib_open(ctx, selector, &attr, leads ? -1 : leader_fd(list, group));
	if (counter->fd < 0)
		return counter->fd;
	err = flags & GPUPMU_ADD_MAPPED ? map_page(ctx, counter) : 0;
	if (err) {
		close(counter->fd);
		return err;
	}

	if (leads) {
		*group = (struct group) { .first = list->nr_counters, .pinned = attr.pinned };
		list->nr_groups++;
	} else {
		/* The times are the group's, which may have run before. */
		counter->last = list->counters[group->first].last;
		counter->last.count = 0;
		counter->skipped = list->counters[group->first].skipped;
		counter->skipped.count = 0;
	}
	group->nr++;
	list->nr_counters++;
	return 0;
}

int groups_add_helper(struct gpupmu *ctx, struct group_list *list,
		      const struct gpupmu_selector *selector)
{
	const struct group *group = &list->groups[list->nr_groups - 1];
	/* A rate cannot do without its span, but a GPU's gap can stand in for a counter's. */
	size_t quarters = selector->config & GPU_PMU_CONFIG_SPAN ? 3 : 2;
	struct rlimit files = {};

	for (size_t i = group->first; i < list->nr_counters; i++)
		if (!memcmp(&list->counters[i].selector, selector, sizeof(*selector)))
			return (int)i;

	/* A new descriptor is the lowest that is free, so the last says how many are in use. */
	getrlimit(RLIMIT_NOFILE, &files);
	if (group->nr >= MAX_READ / sizeof(uint64_t) / 4 * quarters ||
	    list->nr_counters >= UNPRIVILEGED_EVENTS / 4 * quarters ||
	    (rlim_t)list->counters[list->nr_counters - 1].fd >= files.rlim_cur / 4 * quarters)
		return -EMFILE;
	return groups_add(ctx, list, selector, GPUPMU_ADD_GROUPED) ?: (int)list->nr_counters - 1;
}

void groups_trim(struct group_list *list, size_t nr)
{
	while (list->nr_counters > nr) {
		const struct counter *counter = &list->counters[--list->nr_counters];

		if (counter->page)
			munmap(counter->page, getpagesize());
		close(counter->fd);
		if (!--list->groups[list->nr_groups - 1].nr)
			list->nr_groups--;
	}
}

void groups_free(struct group_list *list)
{
	groups_trim(list, 0);
	free(list->counters);
	free(list->groups);
}

int groups_enable(struct gpupmu *ctx, struct group_list *list)
{
	for (size_t i = 0; i < list->nr_groups; i++)
		if (ioctl(leader_fd(list, &list->groups[i]), PERF_EVENT_IOC_ENABLE, 0))
			return pmu_explain(&ctx->error, errno, "start counting");
	return 0;
}

static struct reading minus(struct reading a, struct reading b)
{
	return (struct reading) {
		a.count - b.count, a.enabled_ns - b.enabled_ns, a.running_ns - b.running_ns
	};
}

/* Returns 1, or 0 if perf has the group in its error state, or a negative errno. */
static int read_once(struct group_list *list, const struct group *group)
{
	struct group_read values;
	ssize_t len = read(leader_fd(list, group), &values, sizeof(values));

	if (len <= 0)
		return len ? -errno : 0;
	if ((size_t)len != offsetof(struct group_read, counts) + group->nr * sizeof(uint64_t))
		return -EPROTO;

	for (size_t i = 0; i < group->nr; i++) {
		struct reading now = { values.counts[i], values.enabled_ns, values.running_ns };
		struct counter *counter = &list->counters[group->first + i];

		if (list->skipping)
			counter->skipped = minus(now, counter->last);
		else
			counter->last = minus(now, counter->skipped);
	}
	return 1;
}

void groups_disable(struct group_list *list)
{
	/* Once it is disabled, an eviction no longer shows. */
	for (struct group *group = list->groups; group < list->groups + list->nr_groups; group++) {
		if (group->pinned && !read_once(list, group))
			group->evicted = true;
		ioctl(leader_fd(list, group), PERF_EVENT_IOC_DISABLE, 0);
	}
}

static int read_group(struct gpupmu *ctx, struct group_list *list, struct group *group)
{
	int result = read_once(list, group);

	group->evicted |= !result && group->pinned;
	if (group->evicted)
		return refuse(ctx, EBUSY, "a pinned group went without counters: %s",
			      "stop the other programs that pin events, or do not pin it");
	if (result <= 0)
		return pmu_explain(&ctx->error, result ? -result : EAGAIN, "read a counter");
	return 0;
}

int groups_read(struct gpupmu *ctx, struct group_list *list)
{
	int err = 0;

	for (size_t i = 0; i < list->nr_groups; i++)
		err = read_group(ctx, list, &list->groups[i]) ?: err;
	return err;
}

/* Only enabling takes a group out of perf's error state, in which it cannot be read. */
static int revive(struct gpupmu *ctx, struct group_list *list, struct group *group)
{
	int fd = leader_fd(list, group);

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	group->evicted = !read_once(list, group);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return read_group(ctx, list, group);
}

int groups_revive(struct gpupmu *ctx, struct group_list *list)
{
	for (size_t i = 0; i < list->nr_groups; i++) {
		struct group *group = &list->groups[i];
		/* The last read may have failed, or a start that failed may have counted since. */
		int err = group->evicted ? -EBUSY : read_group(ctx, list, group);

		if (group->evicted)
			err = revive(ctx, list, group);
		if (err)
			return err;
	}
	return 0;
}
