// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace is valid JSON whatever the names are, and wherever the disk fills up.
 */
#include <errno.h>
#include <json-c/json.h>
#include <kselftest_harness.h>
#include <malloc.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "timeline/trace_write.h"

static const struct thread thread = { 7, 8 };
static const struct track power = { .name = "power", .unit = "W", .role = TRACK_POWER };

static struct trace_writer writer;
static struct consumer *const to = &writer.consumer;
static struct sink sink;
static char path[32];

static void begin(const char *other_path)
{
	static struct gpupmu *ctx;
	struct error error;

	if (!ctx) {
		ctx = gpupmu_new();
		snprintf(path, sizeof(path), "/proc/self/fd/%d", memfd_create("trace", 0));
	}
	if (!sink_open(&sink, other_path ?: path, &error))
		abort();
	trace_writer_begin(&writer, &sink, ctx);
	sink_flush(&sink);
}

static void end(void)
{
	trace_writer_end(&writer);
	sink_close(&sink);
}

/* The events of the file, if all of it is strict JSON; else NULL. */
static struct json_object *parse(void)
{
	static struct json_object *top;
	struct json_tokener *tokener = json_tokener_new();
	FILE *file = fopen(path, "r");
	char text[4096] = "";

	json_object_put(top);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	top = json_tokener_parse_ex(tokener, text, (int)fread(text, 1, sizeof(text) - 1, file) + 1);
	json_tokener_free(tokener);
	fclose(file);
	return json_object_object_get(top, "traceEvents");
}

static const char *text_of(struct json_object *events, size_t i, const char *key)
{
	return json_object_get_string(json_object_object_get(json_object_array_get_idx(events, i),
							     key)) ?: "none";
}

static void add_point(uint64_t ms, double value, unsigned int marks)
{
	to->point(to, &power,
		  &(struct point) { ms * NS_PER_MS, (ms + 1) * NS_PER_MS, 0, value, marks });
}

TEST(names_stay_text)
{
	static const char name[] = "=a\"b\\\n\x1b[2J é%s";
	struct json_object *events;

	begin(NULL);
	to->begin(to, thread, 1001, name);
	to->begin(to, thread, 1002, "a\xff\xc3z");
	to->stack(to, thread, &(struct stack) { 1, 2, false, 2, (const char *[]) { "\"", name } });
	to->thread(to, thread, name);
	end();

	events = parse();
	ASSERT_NE(NULL, events);
	EXPECT_STREQ(name, text_of(events, 0, "name"));
	EXPECT_STREQ("1.001", text_of(events, 0, "ts"));
	EXPECT_STREQ("a\ufffd\ufffdz", text_of(events, 1, "name"));
	EXPECT_STREQ(name, text_of(events, 2, "name"));
}

TEST(gaps_and_estimates_are_slices)
{
	struct json_object *events;

	begin(NULL);
	to->track(to, &power);
	add_point(1, 5, 0);
	add_point(2, 6, GPUPMU_MARK_SAMPLED);
	add_point(3, 7, GPUPMU_MARK_SAMPLED);
	add_point(4, NAN, GPUPMU_MARK_GAP);
	end();

	events = parse();
	ASSERT_NE(NULL, events);
	ASSERT_EQ(7, json_object_array_length(events));
	EXPECT_STREQ("{ \"(W)\": 5 }", text_of(events, 2, "args"));
	EXPECT_STREQ("estimate", text_of(events, 5, "name"));
	EXPECT_STREQ("2000.000", text_of(events, 5, "ts"));
	EXPECT_STREQ("2000.000", text_of(events, 5, "dur"));
	EXPECT_STREQ("no data", text_of(events, 6, "name"));
}

TEST(an_estimate_shows_in_a_file_that_has_not_ended)
{
	struct json_object *events;

	begin(NULL);
	to->track(to, &power);
	for (uint64_t i = 0; i < 3; i++)
		to->point(to, &power, &(struct point) {
			i * 500 * NS_PER_MS, (i + 1) * 500 * NS_PER_MS, 0, 5, GPUPMU_MARK_SAMPLED
		});
	sink_flush(&sink);

	events = parse();
	ASSERT_NE(NULL, events);
	EXPECT_STREQ("estimate", text_of(events, 3, "name"));
	EXPECT_STREQ("1000000.000", text_of(events, 3, "dur"));
	end();
	EXPECT_STREQ("500000.000", text_of(parse(), 6, "dur"));
}

TEST(the_file_is_whole_after_each_flush_wherever_the_disk_fills_up)
{
	struct rlimit limit, old;
	size_t most = 0;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	for (limit = (struct rlimit) { 43, old.rlim_max }; limit.rlim_cur < 400; limit.rlim_cur++) {
		bool whole = true;

		setrlimit(RLIMIT_FSIZE, &limit);
		begin(NULL);
		for (int i = 0; i < 10; i++) {
			to->begin(to, thread, i, i % 2 ? "a" : "a much longer name");
			sink_flush(&sink);
			whole &= !!parse();
		}
		end();
		setrlimit(RLIMIT_FSIZE, &old);

		ASSERT_TRUE(whole && parse());
		ASSERT_EQ(EFBIG, sink.err);
		ASSERT_GE(json_object_array_length(parse()), most);
		most = json_object_array_length(parse());
	}
	EXPECT_GE(most, 4);
}

TEST(memory_stays_level)
{
	size_t early = 0;

	begin("/dev/null");
	to->track(to, &power);
	for (int i = 0; i < 100000; i++) {
		add_point(i, i, i % 2 ? GPUPMU_MARK_SAMPLED : 0);
		to->begin(to, thread, i, "step");
		to->end(to, thread, i);
		if (i == 1000)
			early = mallinfo2().uordblks + mallinfo2().hblkhd;
	}
	EXPECT_EQ(early, mallinfo2().uordblks + mallinfo2().hblkhd);
	end();
}

TEST_HARNESS_MAIN
