/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_CLI_H
#define GPUPMU_CLI_H

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE		2

/* Writes one whole line to standard error, even with other threads writing. */
void say(const char *fmt, ...) __attribute__((format(printf, 1, 2)));

int cmd_feed(int argc, char **argv);

#endif
