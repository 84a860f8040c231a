// SPDX-License-Identifier: MIT
/*
 * Text in CSV.
 */
#include <stdbool.h>
#include <string.h>

#include "csv.h"

void csv_text(const char *text, void (*put)(void *to, char letter), void *to)
{
	/* A spreadsheet would run these as formulas. */
	bool formula = *text && strchr("=+-@\t\r", *text);
	bool quoted = formula || strpbrk(text, ",\"\r\n");

	if (quoted)
		put(to, '"');
	if (formula)
		put(to, '\'');
	for (; *text; text++) {
		if (*text == '"')
			put(to, '"');
		put(to, *text);
	}
	if (quoted)
		put(to, '"');
}
