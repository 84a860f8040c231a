// SPDX-License-Identifier: MIT
/*
 * gpupmu mark: a marker in the running streams.
 */
#include <getopt.h>
#include <linux/gpu_pmu.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "gpupmu.h"

static void usage(void)
{
	puts("Usage: gpupmu mark [OPTION]... N\n"
	     "Put the 32-bit number N into each running stream of OA reports.\n\n"
	     "  -d, --device LIST  only these devices, such as 0,2\n"
	     "  -t, --tile LIST    only these tiles");
}

static int mark(uint64_t devices, uint32_t tiles, uint32_t value)
{
	struct gpupmu *ctx = gpupmu_new();
	int nr = ctx ? gpupmu_mark(ctx, devices, tiles, value) : -1;

	if (nr < 0)
		say("%s", gpupmu_error(ctx));
	else if (!nr)
		say("no stream is running%s", devices || tiles ? " there" : "");
	gpupmu_free(ctx);
	return nr > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int cmd_mark(int argc, char **argv)
{
	static const struct option known[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "tile", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	uint64_t devices = 0, tiles = 0, value;
	int option;

	while ((option = getopt_long(argc, argv, ":d:t:h", known, NULL)) != -1) {
		switch (option) {
		case 'd':
			if (!parse_list("--device", optarg, GPU_PMU_MAX_DEVICES, &devices))
				return EXIT_USAGE;
			break;
		case 't':
			if (!parse_list("--tile", optarg, GPU_PMU_MAX_TILES, &tiles))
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
	return mark(devices, tiles, value);
}
