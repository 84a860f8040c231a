/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_CLI_H
#define GPUPMU_CLI_H

#include "util.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE		2

/* Writes one whole line to standard error, even with other threads writing. */
void say(const char *fmt, ...) __attribute__((format(printf, 1, 2)));

/* Explains what getopt_long() refused, and returns %EXIT_USAGE. */
int bad_option(int option, char **argv);

/* Adds a list such as "0,2" to a mask of @limit bits, or says what is wrong with it. */
bool parse_list(const char *option, const char *text, unsigned int limit, uint64_t *mask);

struct gpupmu;

/* Adds the GPUs that a list names by number, bus id or UUID to a mask, or says what is wrong. */
bool parse_gpus(struct gpupmu *ctx, const char *text, uint64_t *mask);

int cmd_feed(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_mark(int argc, char **argv);
int cmd_plan(int argc, char **argv);
int cmd_probe(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_sets(int argc, char **argv);
int cmd_stat(int argc, char **argv);
int cmd_top(int argc, char **argv);

#endif
