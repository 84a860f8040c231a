// SPDX-License-Identifier: MIT
/*
 * gpupmu mark: a marker in the running streams.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "oa/control.h"

static void usage(void)
{
	puts("Usage: gpupmu mark [OPTION]... N\n"
	     "Put the 32-bit number N into each running stream of OA reports.\n\n"
	     "  -d, --device LIST  only these devices, such as 0,2\n"
	     "  -t, --tile LIST    only these tiles");
}

int cmd_mark(int argc, char **argv)
{
	static const struct option known[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "tile", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct oa_selection selection = {};
	struct error error;
	uint64_t value;
	int option;

	while ((option = getopt_long(argc, argv, ":d:t:h", known, NULL)) != -1) {
		switch (option) {
		case 'd':
			if (!parse_list("--device", optarg, GPU_PMU_MAX_DEVICES,
					&selection.devices))
				return EXIT_USAGE;
			break;
		case 't':
			if (!parse_list("--tile", optarg, GPU_PMU_MAX_TILES, &selection.tiles))
				return EXIT_USAGE;
			break;
		case 'h':
			usage();
			return EXIT_SUCCESS;
		default:
			return bad_option(option, argv);
		}
	}

	if (optind != argc - 1 || !parse_number(argv[optind], UINT32_MAX, &value)) {
		say("mark takes one number, from 0 to %u", UINT32_MAX);
		return EXIT_USAGE;
	}
	if (oa_mark(&selection, value, &error))
		return EXIT_SUCCESS;
	say("%s", error.text);
	return EXIT_FAILURE;
}
