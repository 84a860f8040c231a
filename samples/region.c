// SPDX-License-Identifier: MIT
/* Counts an event in one region of a program: region EVENT */
#include <gpupmu.h>
#include <inttypes.h>
#include <stdio.h>

/* Your GPU work goes here. */
static void work(void)
{
	puts("counting until Enter");
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	struct gpupmu *ctx = gpupmu_new();
	struct gpupmu_session *session = ctx ? gpupmu_session_create(ctx) : NULL;
	int counter = session ? gpupmu_session_add(session, argc > 1 ? argv[1] : "busy", 0) : -1;
	bool ok = counter >= 0 && !gpupmu_query_begin(session);

	if (ok) {
		work();
		ok = !gpupmu_query_end(session);
	}
	if (ok)
		printf("%" PRIu64 " in %" PRIu64 " of %" PRIu64 " ns; gaps: %" PRIu64 " ns\n",
		       gpupmu_session_count(session, counter),
		       gpupmu_session_running_ns(session, counter),
		       gpupmu_session_enabled_ns(session, counter),
		       gpupmu_session_gap_ns(session, 0));
	else
		fprintf(stderr, "region: %s\n", gpupmu_error(ctx));

	gpupmu_session_destroy(session);
	gpupmu_free(ctx);
	return !ok;
}
