// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: in_query COMMAND
 *
 * Runs a shell command inside a query, with a session that has no counters.
 */
#include <err.h>
#include <stdlib.h>

#include "gpupmu.h"

int main(int argc, char **argv)
{
	struct gpupmu *ctx = gpupmu_new();
	struct gpupmu_session *session = ctx ? gpupmu_session_create(ctx) : NULL;
	int status;

	if (argc != 2 || !session)
		errx(2, "usage: in_query COMMAND");
	if (gpupmu_query_begin(session))
		errx(1, "%s", gpupmu_error(ctx));
	status = system(argv[1]);
	if (gpupmu_query_end(session))
		errx(1, "%s", gpupmu_error(ctx));

	gpupmu_session_destroy(session);
	gpupmu_free(ctx);
	return !!status;
}
