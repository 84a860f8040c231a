/* SPDX-License-Identifier: MIT */
/*
 * The forms in which a finished profile is printed. Those that return bool fail for lack of memory.
 */
#ifndef GPUPMU_REPORT_OUTPUT_H
#define GPUPMU_REPORT_OUTPUT_H

#include <stdio.h>
#include <string.h>

#include "profile.h"

/* perf calls a Python function "py::NAME:FILE". */
#define PYTHON_PREFIX	"py::"

static inline bool name_starts_with(const struct node *node, const char *prefix)
{
	return !strncmp(node->name, prefix, strlen(prefix));
}

bool print_tables(FILE *file, const struct profile *profile);
/* What the reader must know to trust the figures. Each line starts with @prefix. */
void print_notes(FILE *file, const struct profile *profile, const char *prefix);

/* A flame graph of @tree, whose widths are microseconds or, with @energy, millijoules. */
struct flame {
	const struct profile *profile;
	const struct tree *tree;
	bool energy;
};

void print_folded(FILE *file, const struct flame *flame);
bool print_speedscope(FILE *file, const struct flame *flame);

#endif
