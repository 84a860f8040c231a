// SPDX-License-Identifier: MIT
/*
 * Errors, numbers, arrays and names.
 */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util.h"

#define MAX_NAME	127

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

void squeeze(char *text)
{
	char *to = text;

	for (; *text; text++)
		if (!strchr(" \t\r\n", *text))
			*to++ = *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;
	*to = '\0';
}

void make_printable(char *text)
{
	for (; *text; text++)
		if (!isascii(*text) || !isprint(*text))
			*text = '?';
}

char *next_item(char **rest)
{
	char *item = strsep(rest, ",");
	size_t len = strlen(item);

	while (len && isspace((unsigned char)item[len - 1]))
		item[--len] = '\0';
	while (isspace((unsigned char)*item))
		item++;
	return item;
}

void *grow(void *array, size_t nr, size_t size)
{
	/* The room doubles whenever @nr reaches a power of two. */
	char *grown = nr & (nr - 1) ? array : reallocarray(array, nr ? 2 * nr : 1, size);

	if (grown)
		memset(grown + nr * size, 0, size);
	return grown;
}

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters to add, drop, change or swap. Only the last three rows of the table are kept. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows[3][MAX_NAME + 1] = {}, len_a = strlen(a), len_b = strlen(b);

	for (size_t j = 0; j <= len_b; j++)
		rows[0][j] = j;

	for (size_t i = 1; i <= len_a; i++) {
		size_t *row = rows[i % 3], *above = rows[(i - 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= len_b; j++) {
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
		}
	}
	return rows[len_a % 3][len_b];
}

const char *nearest_name(const char *word, const char *const *names, size_t nr)
{
	size_t len = strlen(word), least = SIZE_MAX;
	const char *nearest = NULL;

	for (size_t i = 0; len && len <= MAX_NAME && i < nr; i++) {
		size_t distance = edit_distance(names[i], word);

		/* Near is a slip in every third letter, or a part of the name. */
		if (distance < least &&
		    (distance <= (len + 1) / 3 || (len > 2 && strcasestr(names[i], word)))) {
			least = distance;
			nearest = names[i];
		}
	}
	return nearest;
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
