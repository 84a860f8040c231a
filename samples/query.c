// SPDX-License-Identifier: MIT
/* Counts an event over one piece of a program: query EVENT */
#include <gpupmu.h>
#include <stdio.h>

static void print(struct gpupmu_figure amount)
{
	static const char *const marks[] = {
		"simulated", "sampled", "multiplexed", "gap", "short", "not counted", NULL
	};

	printf("%.15g +- %.3g", amount.value, amount.bound);
	for (unsigned int bit = 0; marks[bit]; bit++)
		if (amount.marks >> bit & 1)
			printf(" (%s)", marks[bit]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct gpupmu *ctx = gpupmu_new();
	struct gpupmu_session *session = ctx ? gpupmu_session_create(ctx) : NULL;
	int counter = session ? gpupmu_session_add(session, argc > 1 ? argv[1] : "busy", 0) : -1;
	bool ok = counter >= 0 && !gpupmu_query_begin(session);

	if (ok) {	/* Your GPU work goes here. */
		fputs("counting until Enter\n", stderr);
		getchar();
		ok = !gpupmu_query_end(session);
	}
	if (ok)
		print(gpupmu_session_amount(session, counter, 0));
	else
		fprintf(stderr, "query: %s\n", gpupmu_error(ctx));

	gpupmu_session_destroy(session);
	gpupmu_free(ctx);
	return !ok;
}
