/* SPDX-License-Identifier: MIT */
/*
 * Named metrics: what a -M list asks for, which events that takes, and what
 * their counts come to. Any double here is NAN if it is unknown.
 */
#ifndef GPUPMU_METRICS_TABLE_H
#define GPUPMU_METRICS_TABLE_H

#include "expr.h"

#define METRIC_NAME_SIZE	48
#define METRIC_MAX_EVENTS	16	/* in one formula */
#define METRIC_MAX_IDS		96	/* in all groups of one kind of core */
#define METRIC_MAX_SINGLES	128	/* metrics in a list that are not groups */

enum metric_group {
	GROUP_PIPE_UTILIZATION,
	GROUP_ARITHMETIC_UTILIZATION,
	GROUP_L2_CACHE,
	GROUP_MEMORY,
	GROUP_MEMORY_L0,
	GROUP_MEMORY_UB,
	GROUP_RESOURCE_CONFLICT_RATIO,
	GROUP_BASIC_INFO,
	GROUP_OCCUPANCY,
	GROUP_ROOFLINE,
	GROUP_LINK,
	GROUP_POWER,
	GROUP_ACTIVITY,
	/* These have no metrics of their own. */
	GROUP_DEFAULT,
	GROUP_KERNEL_SCALE,
	GROUP_TIMELINE_DETAIL,
	NR_GROUPS
};

#define GROUP_BIT(group)	(1U << (group))
#define DEFAULT_GROUPS		(GROUP_BIT(GROUP_BASIC_INFO) - 1)
#define CORE_GROUPS		(GROUP_BIT(GROUP_LINK) - 1)
#define DEVICE_GROUPS		(GROUP_BIT(GROUP_DEFAULT) - GROUP_BIT(GROUP_LINK))

struct group_info {
	const char *name;
	const char *description;
};

extern const struct group_info metric_groups[NR_GROUPS];

/**
 * struct metric_selection - a parsed -M list; { .groups = ... } is one too
 * @groups: GROUP_BIT()s, with what they imply, and never that of Default
 * @singles: metrics that were named one by one, in lower case
 * @nr_singles: how many
 * @wants_cores: some group or metric in it is of AI Cores
 * @implied: it named nothing to count, and so has Default
 */
struct metric_selection {
	unsigned int groups;
	char singles[METRIC_MAX_SINGLES][METRIC_NAME_SIZE];
	size_t nr_singles;
	bool wants_cores;
	bool implied;
};

/**
 * struct metric_others - names that a list may have besides ours: the loaded OA sets
 * @take: gets each name that is not ours, trimmed, as often as it is listed
 * @names: to suggest, beside ours, for one that @take refuses
 * @nr_names: how many
 * @context: the first argument of @take
 */
struct metric_others {
	bool (*take)(void *context, const char *name);
	const char *const *names;
	size_t nr_names;
	void *context;
};

/* Parses a whole list: join those of a repeated -M with commas. @others may be NULL. */
bool metric_select(struct metric_selection *selection, const char *list,
		   const struct metric_others *others, struct error *error);

enum core_kind {
	CORE_AIC,
	CORE_AIV,
	NR_CORE_KINDS
};

/* "aic" and "aiv" */
extern const char *const core_kind_names[NR_CORE_KINDS];

/**
 * struct metric_chip - the table of one chip
 * @name: "910b", "950" or "310p"
 * @counters: selectable ones in a core
 * @nr_kinds: the kinds of core below this exist
 * @ids: the events of each group, as in "3 8-10"
 * @rows: its metrics, in lists that chips may share, then NULL; see rows.h
 */
struct metric_chip {
	const char *name;
	unsigned int counters;
	unsigned int nr_kinds;
	const char *ids[NR_CORE_KINDS][NR_GROUPS];
	const struct metric_row *rows[4];
};

/* Ends with NULL. */
extern const struct metric_chip *const metric_chips[];

/* In any letter case; or NULL. */
const struct metric_chip *metric_chip_find(const char *name);

/**
 * struct metric - one metric, ready to be worked out
 * @name: such as "aic_cube_ratio" or "link_tx_bandwidth"
 * @group: the first wanted one that has it. %GROUP_OCCUPANCY is for metric_balance().
 * @measure: "ratio" (1 is all), "us", "GiB/s", "GB/s", "Bytes", "W", "J" and so on
 * @description: one line
 * @estimate: the formula itself is only an estimate
 * @adds_up: the values of two intervals sum to that of both
 * @missing: of a device's metric: the GPU lacks @event
 * @needs_peak: it is a share of the links' peak
 * @event: of a device's metric: the one event that it reads; else NULL
 * @ids: of a core's metric: the events that it reads, beside cycles
 * @nr_ids: how many
 * @expr: its formula
 */
struct metric {
	char name[METRIC_NAME_SIZE];
	enum metric_group group;
	const char *measure;
	const char *description;
	bool estimate;
	bool adds_up;
	bool missing;
	bool needs_peak;
	const char *event;
	uint16_t ids[METRIC_MAX_EVENTS];
	size_t nr_ids;
	struct expr expr;
};

/**
 * struct metric_list - what a selection comes to, on one kind of core or on a device
 * @metrics: by group, then in the order of the table
 * @nr: how many; 0 if the selection has nothing for this chip or kind
 * @ids: the core's events to count, ascending. Cycles are needed besides.
 * @nr_ids: how many
 */
struct metric_list {
	struct metric *metrics;
	size_t nr;
	uint16_t ids[METRIC_MAX_IDS];
	size_t nr_ids;
};

bool metric_list_cores(struct metric_list *list, const struct metric_selection *selection,
		       const struct metric_chip *chip, enum core_kind kind, struct error *error);

/*
 * The groups of a whole GPU. A metric takes the first of its formulas whose event the GPU
 * @has, and is marked missing if there is none. A NULL @has means every event.
 */
bool metric_list_device(struct metric_list *list, const struct metric_selection *selection,
			bool (*has)(void *context, const char *event), void *context,
			struct error *error);

void metric_list_free(struct metric_list *list);

/* By its full name; or NULL. */
const struct metric *metric_find(const struct metric_list *list, const char *name);

bool metric_list_has(const struct metric_list *list, enum metric_group group);

/* Whether some metric reads @id. Any other of @list->ids is to be shown as a raw count. */
bool metric_list_reads(const struct metric_list *list, uint16_t id);

/**
 * struct core_counts - what one core counted, or the sums over several of one kind
 * @ids: in any order; an event that is not here is unknown
 * @counts: one for each of @ids, raw. Scale one from another pass by @cycles
 *	over that pass's own cycles.
 * @nr: how many
 * @cycles: summed like @counts
 * @mhz: the cores' clock
 * @cores: how many of the cores ran, that is, counted any cycles
 * @longest: the cycles of the one that ran longest
 *
 * A pipe's time is that of the mean core that ran. A rate is the total over the
 * longest core's time, as the mean would inflate it when one core does most.
 */
struct core_counts {
	const uint16_t *ids;
	const double *counts;
	size_t nr;
	double cycles;
	double mhz;
	double cores;
	double longest;
};

double metric_eval_cores(const struct metric *metric, const struct core_counts *counts);

/**
 * struct device_counts - what a GPU, a tile or a link counted
 * @count: of the metric's event, times its scale: Joules, Bytes or beats
 * @rate: the same for each second
 * @links: how many links @count is the sum of
 * @link_peak: their mean peak in GB/s, in one direction; or 0 if it is unknown
 */
struct device_counts {
	double count;
	double rate;
	double links;
	double link_peak;
};

double metric_eval_device(const struct metric *metric, const struct device_counts *counts);

/**
 * struct metric_balance - how a metric is spread over cores
 * @min: the least
 * @mean: the mean
 * @max: the most
 * @imbalance: (max - mean) / max, so 0 if all are equal
 * @nr: the cores that have a value; the rest are left out
 */
struct metric_balance {
	double min;
	double mean;
	double max;
	double imbalance;
	size_t nr;
};

/* Each of @cores is one core. Give the idle ones too: they are the worst imbalance. */
struct metric_balance metric_balance(const struct metric *metric, const struct core_counts *cores,
				     size_t nr);

#endif
