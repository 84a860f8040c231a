/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_BACKEND_PERF_GROUP_H
#define GPUPMU_BACKEND_PERF_GROUP_H

#include "perf.h"

struct reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* @page is NULL unless it is mapped. The kernel's figures are @last plus @skipped. */
struct counter {
	int fd;
	struct gpupmu_selector selector;
	struct perf_event_mmap_page *page;
	struct reading last;
	struct reading skipped;
};

/* @nr counters in a row, from @first. @evicted: it is pinned, and went without counters. */
struct group {
	size_t first;
	size_t nr;
	bool pinned;
	bool evicted;
};

/* Counters in perf's groups. While @skipping is set, a read drops what they have gained. */
struct group_list {
	struct counter *counters;
	size_t nr_counters;
	struct group *groups;
	size_t nr_groups;
	bool skipping;
};

/* Takes the GPUPMU_ADD_ flags. A failure leaves the list as it was. */
int groups_add(struct gpupmu *ctx, struct group_list *list, const struct gpupmu_selector *selector,
	       unsigned int flags);
/*
 * Returns the index of a counter of the last group that counts @selector, which is added if need
 * be; or a negative errno. Such helpers leave part of each limit to the caller's own counters.
 */
int groups_add_helper(struct gpupmu *ctx, struct group_list *list,
		      const struct gpupmu_selector *selector);
/* Closes the counters after the first @nr. */
void groups_trim(struct group_list *list, size_t nr);
void groups_free(struct group_list *list);

int groups_enable(struct gpupmu *ctx, struct group_list *list);
void groups_disable(struct group_list *list);
/* Reads all groups that can be read, even if it fails. */
int groups_read(struct gpupmu *ctx, struct group_list *list);
/* Reads a list that is disabled, and forgets its evictions. */
int groups_revive(struct gpupmu *ctx, struct group_list *list);

#endif
