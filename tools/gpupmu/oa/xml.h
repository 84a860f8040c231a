/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OA_XML_H
#define GPUPMU_OA_XML_H

#include "metrics.h"

#define XML_MAX_MIB		64
#define XML_MAX_SETS		4096
#define XML_MAX_CONFIGS		64
#define XML_MAX_DEPTH		16

struct metric_file {
	const char *path;
	struct metric_set *sets;
	size_t nr_sets;
};

/* Reads one set or more, all checked and compiled. Keeps @path. */
bool metric_file_read(struct metric_file *file, const char *path, struct error *error);
void metric_file_free(struct metric_file *file);

/* Returns how many sets have @key as their name or UUID, and gives one. NULL matches any. */
int metric_file_match(const struct metric_file *file, const char *key,
		      const struct metric_set **set);

/* Finds the one set that has @key. */
const struct metric_set *metric_file_find(const struct metric_file *file, const char *key,
					  struct error *error);

#endif
