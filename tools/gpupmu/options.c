// SPDX-License-Identifier: MIT
/*
 * What the commands' options have in common.
 */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

int bad_option(int option, char **argv)
{
	char letter[] = { '-', optopt, '\0' };

	if (option == ':')
		say("%s needs a value", argv[optind - 1]);
	else
		say("unknown option \"%s\"; \"gpupmu %s --help\" lists them",
		    optopt && argv[optind - 1][1] != '-' ? letter : argv[optind - 1],
		    argv[0]);
	return EXIT_USAGE;
}

bool parse_list(const char *option, const char *text, unsigned int limit, uint64_t *mask)
{
	const char *rest = text;

	do {
		int len = strcspn(rest, ",");
		uint64_t number;
		char item[24];

		if (snprintf(item, sizeof(item), "%.*s", len, rest) >= (int)sizeof(item) ||
		    !parse_number(item, limit - 1, &number)) {
			say("%s takes numbers from 0 to %u, as in 0,2; not \"%s\"", option,
			    limit - 1, text);
			return false;
		}
		*mask |= 1ULL << number;
		rest += len;
	} while (*rest++);
	return true;
}
