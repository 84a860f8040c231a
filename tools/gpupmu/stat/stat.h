/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_STAT_STAT_H
#define GPUPMU_STAT_STAT_H

#include <string.h>

#include "by_region.h"
#include "child.h"
#include "gpu_metrics.h"
#include "gpus.h"
#include "oa/finder.h"
#include "output.h"
#include "peaks.h"
#include "repeats.h"
#include "tracking.h"

/**
 * struct stat_options - the command line
 * @events: every -e, joined with commas; NULL if there is none
 * @metrics: the same for -M
 * @gpus: and for --gpu
 * @sysfs: a tree or a capture to read directly, or NULL
 * @xml: a file of OA sets
 * @chart: where the roofline goes
 * @command: or NULL
 * @pid: of -p, or zero
 * @cgroup: of --cgroup, or NULL
 * @per: how fine the results are
 * @per_given: the user chose that
 * @by_region: --per region, which leaves @per as it is
 * @no_replay: multiplex
 * @interval_ns: or zero
 * @duration_ns: or zero
 * @nr_runs: of -r, or zero
 * @link_peak: in GB/s, or zero
 * @output: where the results go
 */
struct stat_options {
	char *events;
	char *metrics;
	char *gpus;
	const char *sysfs;
	const char *xml;
	const char *chart;
	char **command;
	int pid;
	const char *cgroup;
	enum per per;
	bool per_given;
	bool by_region;
	bool no_replay;
	uint64_t interval_ns;
	uint64_t duration_ns;
	unsigned int nr_runs;
	double link_peak;
	struct stat_output output;
};

/* An event of -e. With @rate, @name is a word for its rate, such as "power". */
struct named_event {
	const char *name;
	struct gpupmu_selector selector;
	const struct rate_name *rate;
};

/**
 * struct job - one gpupmu stat
 * @options: as given
 * @misused: the options contradict each other, so the exit status is 2
 * @ctx: scanned once, so that its handles last
 * @gpus: those of --gpu, or all; @report has their number
 * @metrics: for each of them
 * @events: of GPUs
 * @nr_events: how many
 * @cpu_events: a mask
 * @selection: the groups of -M
 * @summary: -M names it, or nothing else was asked of the GPUs
 * @own: the group Job is shown
 * @own_named: the user asked for that group, by -M, -p or --cgroup
 * @tracking: its figures
 * @by_region: the figures of the group Region
 * @sets: the file of --xml, and the OA sets of -M
 * @counters: of GPUs
 * @peaks: of the summary
 * @repeats: the results of the runs so far
 * @cpu: of the command
 * @report: the latest
 * @totals: each row's sum over all intervals so far
 * @names: made for its rows
 * @nr_names: how many
 */
struct job {
	struct stat_options options;
	bool misused;
	struct gpupmu *ctx;
	const struct gpupmu_gpu *gpus[GPU_PMU_MAX_DEVICES];
	struct gpu_metrics metrics[GPU_PMU_MAX_DEVICES];
	struct named_event *events;
	size_t nr_events;
	unsigned int cpu_events;
	struct metric_selection selection;
	bool summary;
	bool own;
	bool own_named;
	struct tracking tracking;
	struct by_region by_region;
	struct set_finder sets;
	struct counters counters;
	struct peaks peaks;
	struct repeats repeats;
	struct cpu_counters cpu;
	struct report report;
	struct value *totals;
	char **names;
	size_t nr_names;
};

/* options.c: returns an exit status, or -1 to go on. */
int stat_parse_options(int argc, char **argv, struct stat_options *options);

/* events.c */
bool events_choose(struct job *job, struct error *error);
void events_report(struct job *job);

/* own.c */
/* Decides whether the group Job is shown. Fails for options that contradict it. */
bool own_choose(struct job *job, struct error *error);
/* Starts to follow the job, at the start of each run. */
bool own_open(struct job *job, struct error *error);
void own_report(struct job *job);

/* region_rows.c */
void regions_report(struct job *job);

/* summary.c */
void summary_report(struct job *job);

/* groups.c */
bool groups_choose(struct job *job, struct error *error);
bool groups_prepare(struct job *job, struct error *error);
/* While the GPUs are being counted, as only then are their attributes fresh. */
void groups_note_links(struct job *job);
/* Says which GPUs have not told the peaks that a metric needs. */
void groups_check_links(const struct job *job);
void groups_report(struct job *job);

/* cores.c */
void cores_report(struct job *job, size_t gpu);
bool cores_write_chart(struct job *job, struct error *error);

/* sets.c */
/* Whether -M has a name that only an OA set can explain. */
bool sets_may_be_wanted(const struct stat_options *options);
/* Reads --xml and -M, which may name Job, Summary and OA sets besides groups and metrics. */
bool sets_select_metrics(struct job *job, struct error *error);
void sets_report(struct job *job);

/* report.c */
void report_add(struct job *job, const struct place *place, const struct quantity *what,
		struct result result);
void report_add_unsupported(struct job *job, const struct gpupmu_gpu *gpu, const char *group);
void report_add_metric(struct job *job, const struct place *place, const struct metric *metric,
		       struct result result);
/* It lasts as long as the rows. */
const char *report_name(struct job *job, const char *fmt, ...)
	__attribute__((format(printf, 2, 3)));
void report_make(struct job *job);
/* Fails for an event that none of the GPUs has, or if there is nothing at all to count. */
bool report_check(const struct job *job, struct error *error);
void report_free(struct job *job);

/* run.c: says what fails, and returns the exit status if the command's is zero. */
int stat_run(struct job *job, struct child *child);

#endif
