// SPDX-License-Identifier: GPL-2.0-only
/*
 * libgpupmu's sessions on the perf backend, fed by the daemon.
 */
#define BACKEND	"perf"
#include "sessions.h"

static const char *missing_backend(void)
{
	return missing_setup();
}

static void use_tree(struct gpupmu *ctx, struct tree *tree)
{
	daemon_start(tree);
}
