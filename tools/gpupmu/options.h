/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OPTIONS_H
#define GPUPMU_OPTIONS_H

#include "cli.h"

struct metric_chip;

/* The keys of the options that have no letter. */
enum {
	FIRST_LONG_OPTION = 0x100,
	OPTION_CHART = FIRST_LONG_OPTION,
	OPTION_CALL_GRAPH,
	OPTION_BEGIN,
	OPTION_CAPTURE,
	OPTION_CGROUP,
	OPTION_CHIP,
	OPTION_DURATION,
	OPTION_END,
	OPTION_JSON,
	OPTION_LINK_PEAK,
	OPTION_LISTEN,
	OPTION_NO_REPLAY,
	OPTION_PER,
	OPTION_POLL_FAST,
	OPTION_NO_JOBS,
	OPTION_SIMULATED,
	OPTION_STACKS,
	OPTION_SYSFS,
	OPTION_TIMEOUT,
};

#define MAX_OPTIONS	20
#define CHIP_NAMES	"910b, 950 or 310p"

/* @value is what --help calls its value, or NULL if it takes none. */
struct option_info {
	int key;
	const char *name;
	const char *value;
	const char *help;
};

#define GPU_OPTION	\
	{ 'g', "gpu", "LIST", "only these GPUs, as in 0-3, nvidia0, a bus id or UUID" }
#define TILE_OPTION	{ 't', "tile", "LIST", "only these tiles, such as 0,2" }
#define JSON_OPTION	{ OPTION_JSON, "json", NULL, "print JSON" }
#define SYSFS_OPTION	{ OPTION_SYSFS, "sysfs", "DIR", "read this tree or capture, not /sys" }
#define LINK_PEAK_OPTION	{ OPTION_LINK_PEAK, "link-peak", "GB/S",	\
				  "of one link in one direction, in place of the GPU's own" }

enum operands {
	OPERANDS_NONE,
	OPERANDS_WORDS,
	OPERANDS_COMMAND,	/* the options end where it starts */
};

/**
 * struct syntax - a command's command line, for both getopt and --help
 * @usage: what --help starts with
 * @options: all but --help
 * @operands: what it takes besides
 * @take: gets each option; says what is wrong with its value
 * @more_help: prints the end of --help; may be NULL
 */
struct syntax {
	const char *usage;
	struct option_info options[MAX_OPTIONS];
	enum operands operands;
	bool (*take)(void *request, int key, const char *value);
	void (*more_help)(void);
};

/* Returns an exit status, or -1 to go on with the operands from optind. */
int read_options(const struct syntax *syntax, int argc, char **argv, void *request);

/* Cuts the first event off a list of -e, as strsep() would; but gpu/a,b/ stays whole. */
char *next_event(char **list);

/* These say what is wrong with a value. */

/* Adds to a list with commas, which starts as NULL and is to be freed. */
bool append_list(char **list, const char *more);
bool parse_chip(const char *text, const struct metric_chip **chip);
/* Both take a time with any unit. A bare --interval is in ms, and a bare --duration in seconds. */
bool parse_run_time(const char *text, unsigned int max_seconds, uint64_t *ns);
bool parse_interval(const char *text, unsigned int min_ms, unsigned int max_ms, unsigned int *ms);
bool parse_link_peak(const char *text, double *peak);
/* Adds a list such as "0,2" to a mask. */
bool parse_tiles(const char *text, uint64_t *mask);

#endif
