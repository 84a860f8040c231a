// SPDX-License-Identifier: MIT
/*
 * Errors, numbers and arrays.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util.h"

void set_error(struct error *error, const char *fmt, ...)
{
	struct error fresh;
	va_list args;

	/* The old text may be one of the arguments. */
	va_start(args, fmt);
	vsnprintf(fresh.text, sizeof(fresh.text), fmt, args);
	va_end(args);
	*error = fresh;
}

bool parse_number(const char *text, uint64_t max, uint64_t *value)
{
	bool hex = !strncasecmp(text, "0x", 2);
	const char *digits = hex ? text + 2 : text;

	/* strtoull() alone would take spaces and signs. */
	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;

	errno = 0;
	*value = strtoull(digits, NULL, hex ? 16 : 10);
	return !errno && *value <= max;
}

void *grow(void *array, size_t nr, size_t size)
{
	/* The room doubles whenever @nr reaches a power of two. */
	char *grown = nr & (nr - 1) ? array : reallocarray(array, nr ? 2 * nr : 1, size);

	if (grown)
		memset(grown + nr * size, 0, size);
	return grown;
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
