/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_STAT_OUTPUT_H
#define GPUPMU_STAT_OUTPUT_H

#include "row.h"

/* With @replaces, a file holds only the latest report. */
struct stat_format {
	const char *name;
	const char *extension;
	bool (*print)(FILE *file, const struct report *report);
	bool replaces;
};

/* A @path of "-" is standard output. @target is the file that is replaced, if one is. */
struct stat_output {
	const char *path;
	const struct stat_format *format;
	FILE *file;
	char *target;
};

/* NULL if there is none. */
const struct stat_format *format_by_name(const char *name);
/* By its extension; else the table. */
const struct stat_format *format_of_path(const char *path);

bool output_open(struct stat_output *output, struct error *error);
bool output_write(struct stat_output *output, const struct report *report, struct error *error);
bool output_close(struct stat_output *output, struct error *error);

#endif
