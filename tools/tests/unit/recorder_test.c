// SPDX-License-Identifier: GPL-2.0-only
/*
 * "gpupmu record" of OA and tracks together, while the tracks' sessions fail. No stand-in for a
 * driver can make those fail and leave the streams alone, so the linker diverts their calls.
 */
#include <fcntl.h>
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#include "../hw/lender.h"
#include "cli.h"
#include "session.h"
#include "tree.h"

#define GOES_ON		"gpupmu: OA goes on without the tracks: "

static struct tree tree;
static char said[4096];

/* The call that is named by a file in the current directory fails. */
static int failure(struct gpupmu_session *session, const char *call)
{
	return access(call, F_OK) ? 0 : refuse(session->ctx, EIO, "%s has failed", call);
}

typedef int call_fn(struct gpupmu_session *session);

#define DIVERT(call)							\
	call_fn real_##call __asm__("__real_gpupmu_session_" #call);	\
	call_fn fake_##call __asm__("__wrap_gpupmu_session_" #call);	\
	int fake_##call(struct gpupmu_session *session)			\
	{ return failure(session, #call) ?: real_##call(session); }

DIVERT(start)
DIVERT(read)
DIVERT(stop)

typedef int add_fn(struct gpupmu_session *session, const struct gpupmu_selector *selector,
		   unsigned int flags);
add_fn real_add __asm__("__real_gpupmu_session_add_selector");
add_fn fake_add __asm__("__wrap_gpupmu_session_add_selector");

int fake_add(struct gpupmu_session *session, const struct gpupmu_selector *selector,
	     unsigned int flags)
{
	return failure(session, "add") ?: real_add(session, selector, flags);
}

/* What a trace holds. The times are in microseconds, and zero if there is no such event. */
struct trace {
	bool whole;
	int nr_tracks, nr_gaps;
	double last_point, last_gap, last_sample;
};

static struct trace read_trace(void)
{
	FILE *file = fopen("run.json", "re");
	struct trace trace = {};
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		const char *ts = strstr(line, "\"ts\":");
		double time = ts ? strtod(ts + strlen("\"ts\":"), NULL) : 0;

		trace.whole = !strcmp(line, "]}\n");
		trace.nr_tracks += !!strstr(line, "gpupmu_track");
		if (strstr(line, "\"no data\"")) {
			trace.nr_gaps++;
			trace.last_gap = MAX(trace.last_gap, time);
		} else if (strstr(line, "\"length\"")) {
			trace.last_point = MAX(trace.last_point, time);
		} else if (strstr(line, "\"oa_clocks\"")) {
			trace.last_sample = MAX(trace.last_sample, time);
		}
	}
	if (file)
		fclose(file);
	return trace;
}

FIXTURE(recorder) {
};

FIXTURE_SETUP(recorder)
{
	tree_init(&tree);
	add_card(&tree, "i915", 0x8086, 0x9a49);
	ASSERT_EQ(0, chdir(tree.root));
}

FIXTURE_TEARDOWN(recorder)
{
	remove_all(tree.root);
}

/* Makes a call fail from the start. */
static void spoil(const char *call)
{
	close(creat(call, 0600));
}

/* Returns the exit status, and fills @said. The script has "seen PATTERN FILE", which waits. */
static int record(const char *option, const char *script)
{
	int terminal = dup(STDERR_FILENO), log = open("said", O_RDWR | O_CREAT | O_APPEND, 0600);
	char line[512];
	const char * const argv[] = {
		"record", "--sysfs", tree.root, "-o", "run.json", "-p", "5ms", option,
		"sh", "-c", line, NULL
	};
	int status;

	snprintf(line, sizeof(line), "seen() { %s }; %s",
		 "for i in $(seq 500); do grep -q \"$1\" $2 && return; sleep 0.05; done; exit 9;",
		 script);
	dup2(log, STDERR_FILENO);
	optind = 0;
	status = cmd_record(ARRAY_SIZE(argv) - 1, (char **)argv);
	dup2(terminal, STDERR_FILENO);
	said[MAX(pread(log, said, sizeof(said) - 1, 0), 0)] = '\0';
	return status;
}

static bool has_said(const char *text)
{
	if (!strstr(said, text))
		fprintf(stderr, "# it said: %s", said);
	return strstr(said, text);
}

#define EXPECT_SAID(text)	EXPECT_TRUE(has_said(text))
#define UNTIL_A_SAMPLE		"seen oa_clocks run.json"
#define UNTIL_A_POINT		"seen 'args.*length' run.json"
#define FAIL_A_READ		"touch read; seen 'read has failed' said"

TEST_F(recorder, oa_goes_on_if_no_track_opens)
{
	struct trace trace;

	spoil("add");
	EXPECT_EQ(0, record("--", UNTIL_A_SAMPLE));
	EXPECT_SAID("dev0 has no track of power: add has failed");
	EXPECT_SAID(GOES_ON);
	trace = read_trace();
	EXPECT_TRUE(trace.whole && trace.last_sample && !trace.nr_tracks);
}

TEST_F(recorder, oa_goes_on_if_the_tracks_do_not_start)
{
	struct trace trace;

	spoil("start");
	EXPECT_EQ(0, record("--", UNTIL_A_SAMPLE));
	EXPECT_SAID(GOES_ON "start has failed");
	trace = read_trace();
	EXPECT_TRUE(trace.whole && trace.last_sample && !trace.nr_tracks);
}

TEST_F(recorder, tracks_that_fail_midway_end_with_a_gap)
{
	struct trace trace;

	EXPECT_EQ(0, record("--", UNTIL_A_POINT "; " FAIL_A_READ "; sleep 0.5"));
	ASSERT_TRUE(has_said(GOES_ON "read has failed"));
	EXPECT_EQ(NULL, strstr(strstr(said, GOES_ON) + 1, GOES_ON));

	trace = read_trace();
	EXPECT_TRUE(trace.whole && trace.nr_tracks);
	EXPECT_GE(trace.nr_gaps, trace.nr_tracks);
	EXPECT_TRUE(trace.last_point && trace.last_gap > trace.last_point);
	EXPECT_TRUE(trace.last_sample > trace.last_gap + 400000);
}

TEST_F(recorder, a_failure_to_stop_the_tracks_spoils_nothing)
{
	struct trace trace;

	spoil("stop");
	EXPECT_EQ(0, record("--", UNTIL_A_POINT "; " UNTIL_A_SAMPLE));
	EXPECT_SAID(GOES_ON "stop has failed");
	trace = read_trace();
	EXPECT_TRUE(trace.whole && trace.last_sample && trace.last_point);
}

TEST_F(recorder, tracks_that_were_asked_for_fail_the_recording)
{
	EXPECT_EQ(1, record("-MSummary", FAIL_A_READ));
	EXPECT_SAID("gpupmu: read has failed");
	EXPECT_EQ(NULL, strstr(said, GOES_ON));
	EXPECT_TRUE(read_trace().whole);
}

TEST_HARNESS_MAIN
