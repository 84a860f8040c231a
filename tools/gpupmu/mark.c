// SPDX-License-Identifier: MIT
/*
 * gpupmu mark: a marker in the running streams.
 */
#include <stdlib.h>
#include <unistd.h>

#include "gpus.h"
#include "options.h"

struct request {
	char *gpus;
	uint64_t tiles;
};

static bool take_option(void *data, int key, const char *value)
{
	struct request *request = data;

	if (key == 'g')
		return append_list(&request->gpus, value);
	return parse_tiles(value, &request->tiles);
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu mark [OPTION]... N\n"
		 "Put the 32-bit number N into each running stream of OA reports.",
	.options = { GPU_OPTION, TILE_OPTION },
	.operands = OPERANDS_WORDS,
	.take = take_option,
};

static bool mark(struct gpupmu *ctx, const struct request *request, uint32_t value,
		 struct error *error)
{
	uint64_t gpus;
	int nr;

	if (!find_gpus(ctx, request->gpus, &gpus, error))
		return false;

	nr = gpupmu_mark(ctx, gpus, request->tiles, value);
	if (nr < 0)
		return fail(error, "%s", gpupmu_error(ctx));
	return nr || fail(error, "no stream is running%s", gpus || request->tiles ? " there" : "");
}

static int run(const struct request *request, int nr, char **operands)
{
	struct error error;
	struct gpupmu *ctx;
	uint64_t value;
	bool ok;

	if (nr != 1 || !parse_number(operands[0], UINT32_MAX, &value)) {
		say("mark takes one number, from 0 to %u", UINT32_MAX);
		return EXIT_USAGE;
	}

	ctx = gpupmu_new();
	ok = ctx ? mark(ctx, request, value, &error) : fail(&error, "out of memory");
	gpupmu_free(ctx);
	return exit_status(ok, &error);
}

int cmd_mark(int argc, char **argv)
{
	struct request request = {};
	int status = read_options(&syntax, argc, argv, &request);

	if (status < 0)
		status = run(&request, argc - optind, argv + optind);
	free(request.gpus);
	return status;
}
