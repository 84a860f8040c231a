/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_STAT_OUTPUT_H
#define GPUPMU_STAT_OUTPUT_H

#include "row.h"
#include "sink.h"

/* With @replaces, a file holds only the latest report. @has_totals: intervals end with them. */
struct stat_format {
	const char *name;
	const char *extension;
	bool (*print)(FILE *file, const struct report *report);
	bool replaces;
	bool has_totals;
};

/*
 * A @path of "-" is standard output, and NULL is standard error. Reports go to @sink once that
 * has a name, or else each takes the place of the file @target.
 */
struct stat_output {
	const char *path;
	const struct stat_format *format;
	struct sink sink;
	char *target;
};

/* NULL if there is none. */
const struct stat_format *format_by_name(const char *name);

/* Fills in the path and the format where the user gave none. */
void output_choose(struct stat_output *output, bool has_command);
bool output_is_stdout(const struct stat_output *output);
/* Whether it is a pipe whose reader has gone. */
bool output_is_closed(const struct stat_output *output);

bool output_open(struct stat_output *output, struct error *error);
bool output_write(struct stat_output *output, const struct report *report, struct error *error);
bool output_close(struct stat_output *output, struct error *error);

#endif
