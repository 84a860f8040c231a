// SPDX-License-Identifier: MIT
/*
 * Times as people type them.
 */
#include <stdio.h>
#include <string.h>

#include "util.h"

#define SPACES	" \t\r\n"

/* Returns zero if @word is no unit of time. */
static uint64_t find_unit(const char *word)
{
	static const struct {
		const char *names[5];
		uint64_t ns;
	} units[] = {
		{ { "ns", "nsec" }, 1 },
		{ { "us", "usec", "\xc2\xb5s", "\xce\xbcs" }, 1000 },
		{ { "ms", "msec" }, NS_PER_MS },
		{ { "s", "sec", "secs", "second", "seconds" }, NS_PER_SECOND },
		{ { "m", "min", "mins", "minute", "minutes" }, 60 * NS_PER_SECOND },
		{ { "h", "hour", "hours" }, 3600 * NS_PER_SECOND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (!strcmp(units[i].names[j], word))
				return units[i].ns;
	return 0;
}

bool parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *ns)
{
	const char *whole = text + strspn(text, SPACES);
	size_t nr_whole = strspn(whole, "0123456789");
	const char *fraction = whole + nr_whole + (whole[nr_whole] == '.');
	size_t nr_fraction = strspn(fraction, "0123456789");
	uint64_t unit, sum = 0, part = 0;
	char word[32];

	if (!(nr_whole + nr_fraction) || strlen(fraction + nr_fraction) >= sizeof(word))
		return false;
	snprintf(word, sizeof(word), "%s", fraction + nr_fraction);
	squeeze(word);
	unit = *word ? find_unit(word) : default_unit_ns;
	if (!unit)
		return false;

	/* In integers, so that "0.1s" is exact and the locale does not matter. */
	for (size_t i = 0; i < nr_whole; i++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, whole[i] - '0', &sum))
			return false;
	while (nr_fraction--)
		part = (part + (fraction[nr_fraction] - '0') * unit) / 10;
	return !__builtin_mul_overflow(sum, unit, &sum) && !__builtin_add_overflow(sum, part, ns);
}
