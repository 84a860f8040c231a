// SPDX-License-Identifier: GPL-2.0-only
/*
 * What gpupmu report blames for idle time, on made-up timelines. Times here are in ms.
 */
#include <kselftest_harness.h>
#include <math.h>

#undef ARRAY_SIZE
#include "gpupmu.h"
#include "grid.h"
#include "report/blame.h"
#include "report/output.h"
#include "timeline/stacks.h"

#define RUN_MS		10000
#define STEP_MS		100
#define START_NS	(50 * NS_PER_SECOND)

/* @works says for each ms whether the GPU does. */
static struct {
	struct profile profile;
	struct track tracks[3][2];
	bool works[RUN_MS];
	bool own_clock;
} scene;

static void start(void)
{
	struct error error;

	profile_free(&scene.profile);
	memset(&scene, 0, sizeof(scene));
	if (!profile_start(&scene.profile, &error))
		abort();
}

static uint64_t at(int ms)
{
	return START_NS + ms * NS_PER_MS;
}

static void work(int since, int until)
{
	for (int ms = since; ms < until && ms < RUN_MS; ms++)
		scene.works[ms] = true;
}

/*
 * It draws 100 W, and 500 W more at work. The steps' ends are told wrongly by up to @doubt: all by
 * the same time if the scene has @own_clock, and else each by another.
 */
static void add_gpu(unsigned int gpu, int step, int doubt)
{
	struct track *busy = &scene.tracks[gpu][0], *power = busy + 1;
	struct consumer *to = &scene.profile.consumer;
	int error = (int)(random() % (2 * doubt + 1)) - doubt;
	struct point point = { .until_ns = at(error), .doubt_ns = doubt * NS_PER_MS };

	*busy = (struct track) { gpu, "busy", "%", TRACK_BUSY, false, STEP_MS * NS_PER_MS };
	*power = (struct track) { gpu, "power", "W", TRACK_POWER, false, STEP_MS * NS_PER_MS };
	to->track(to, busy);
	to->track(to, power);
	for (int since = 0; since < RUN_MS; since += step) {
		int worked = 0;

		for (int ms = since; ms < since + step; ms++)
			worked += scene.works[ms];
		point.since_ns = point.until_ns;
		if (!scene.own_clock)
			error = (int)(random() % (2 * doubt + 1)) - doubt;
		point.until_ns = at(since + step + error);
		point.value = 100.0 * worked * NS_PER_MS / step_length(&point);
		to->point(to, busy, &point);
		point.value = 100 + 5 * point.value;
		to->point(to, power, &point);
	}
}

static void begin(int tid, const char *name, int ms)
{
	scene.profile.consumer.begin(&scene.profile.consumer, (struct thread) { tid, tid }, at(ms),
				     name);
}

static void end(int tid, int ms)
{
	scene.profile.consumer.end(&scene.profile.consumer, (struct thread) { tid, tid }, at(ms));
}

static void region(int tid, const char *name, int since, int until)
{
	begin(tid, name, since);
	end(tid, until);
}

static void stack(int tid, const char *frame, bool blocked, int since, int until)
{
	struct stack entry = { at(since), at(until), blocked, 1, &frame };

	scene.profile.consumer.stack(&scene.profile.consumer, (struct thread) { tid, tid }, &entry);
}

static void alternate(int tid, int first, int phase)
{
	for (int ms = first; ms + 2 * phase <= RUN_MS; ms += 2 * phase) {
		region(tid, "load", ms, ms + phase);
		region(tid, "train", ms + phase, ms + 2 * phase);
		work(ms + phase, ms + 2 * phase);
	}
}

/* A trace has a stack's times to the nearest sample. */
static void sampled_stack(const char *frame, int since, int until)
{
	struct stack entry = { at(since), at(until), true, 1, &frame };

	entry.since_ns = llround((double)entry.since_ns / STACK_PERIOD_NS) * STACK_PERIOD_NS;
	entry.until_ns = llround((double)entry.until_ns / STACK_PERIOD_NS) * STACK_PERIOD_NS;
	scene.profile.consumer.stack(&scene.profile.consumer, (struct thread) { 1, 1 }, &entry);
}

static void finish(void)
{
	struct error error;

	if (!profile_finish(&scene.profile, &error))
		abort();
}

/* A name that the tree does not have gives a node with no idle time. */
static const struct node *find(const struct tree *tree, const char *label)
{
	static const struct node none;

	for (size_t i = 0; i < tree->nr_nodes; i++)
		if (!strcmp(profile_label(&scene.profile, tree->nodes[i]), label))
			return tree->nodes[i];
	return &none;
}

#define MS(ns)		lround((ns) / 1e6)
#define REGION(label)	find(&scene.profile.regions, label)
#define CALL(label)	find(&scene.profile.stacks, label)

TEST(phases_of_1_s_get_85_percent_of_the_idle_time_wherever_the_steps_fall)
{
	for (int first = 0; first < STEP_MS; first++) {
		start();
		work(0, first);
		work(first + 8000, RUN_MS);
		alternate(1, first, 1000);
		for (int ms = first; ms < first + 8000; ms += 2000) {
			sampled_stack("load", ms, ms + 1000);
			sampled_stack("train", ms + 1000, ms + 2000);
		}
		scene.own_clock = first % 2;
		add_gpu(0, STEP_MS, scene.own_clock ? 20 : 10);
		finish();
		ASSERT_GE(MS(REGION("load")->idle.ns),
			  MS(0.85 * scene.profile.regions.root.idle.ns));
		ASSERT_GE(MS(CALL("load")->idle.ns), MS(0.85 * scene.profile.stacks.root.idle.ns));
		ASSERT_EQ(0, MS(REGION("train")->idle.ns));
		ASSERT_EQ(0, MS(CALL("train")->idle.ns));
		ASSERT_EQ(100, lround(REGION("load")->idle.joules / REGION("load")->idle.ns * 1e9));
	}
}

TEST(short_phases_get_nothing_and_their_loop_gets_all)
{
	start();
	begin(1, "epoch", 0);
	alternate(1, 0, 20);
	end(1, RUN_MS);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(0, MS(REGION("load")->idle.ns));
	EXPECT_EQ(0, MS(REGION("train")->idle.ns));
	EXPECT_EQ(5000, MS(REGION("load")->most_ns));
	EXPECT_EQ(5000, MS(REGION("epoch")->idle.ns));
	EXPECT_EQ(5000, MS(unresolved(REGION("epoch")).ns));
	/* No step shows what the GPU draws while idle. */
	EXPECT_TRUE(isnan(REGION("epoch")->idle.joules));
}

TEST(points_finer_than_the_resolution_tell_no_more)
{
	start();
	alternate(1, 0, 20);
	add_gpu(0, 20, 0);
	finish();
	EXPECT_EQ(0, MS(REGION("load")->idle.ns));
}

TEST(short_calls_in_a_long_idle_time_are_blamed_if_they_add_up_to_a_step)
{
	start();
	for (int ms = 0; ms < 1000; ms += 10)
		stack(1, ms % 20 ? "decode" : ms < 180 ? "rare" : "resize", false, ms, ms + 10);
	work(1000, RUN_MS);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(500, MS(CALL("decode")->idle.ns));
	EXPECT_EQ(410, MS(CALL("resize")->idle.ns));
	EXPECT_EQ(0, MS(CALL("rare")->idle.ns));
	EXPECT_EQ(90, MS(unresolved(CALL("[thread]")).ns));
}

TEST(the_truth_is_between_the_bounds_whatever_the_program_does)
{
	static const char *const names[] = { "a", "b", "c" };
	double blamed_ns = 0;

	for (unsigned int seed = 0; seed < 600; seed++) {
		int truth[3] = {}, longest = 10 << seed % 8, doubt = (int)(seed % 3) * 10;

		start();
		srandom(seed);
		scene.own_clock = seed >= 300;
		for (int ms = 0, until; ms < RUN_MS; ms = until) {
			int which = (int)(random() % 3);

			until = (int)fmin(ms + 1 + (int)(random() % longest), RUN_MS);
			region(1, names[which], ms, until);
			if (which == 1)
				work(ms, until);
			if (which == 2)
				work(ms + (int)(random() % (until - ms)), until);
			for (int i = ms; i < until; i++)
				truth[which] += !scene.works[i];
		}
		add_gpu(0, STEP_MS, doubt);
		finish();
		for (int i = 0; i < 3; i++) {
			ASSERT_LE(MS(REGION(names[i])->idle.ns), truth[i])
				TH_LOG("seed %u", seed);
			ASSERT_GE(MS(REGION(names[i])->most_ns), truth[i] - 2 * doubt)
				TH_LOG("seed %u", seed);
			blamed_ns += REGION(names[i])->idle.ns;
		}
	}
	EXPECT_GT(MS(blamed_ns), 600 * 1000);
}

TEST(doubt_about_the_steps_makes_no_idle_time)
{
	start();
	region(1, "train", 0, RUN_MS);
	work(0, RUN_MS);
	add_gpu(0, STEP_MS, 20);
	finish();
	EXPECT_LE(MS(scene.profile.regions.root.idle.ns), 2 * 20);
	EXPECT_EQ(0, MS(REGION("train")->idle.ns));
}

TEST(threads_in_one_place_count_once)
{
	start();
	for (int tid = 1; tid <= 8; tid++)
		alternate(tid, 0, 1000);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(5000, MS(REGION("load")->idle.ns));
}

TEST(a_region_that_calls_itself_is_one_place)
{
	start();
	for (int depth = 0; depth < 63; depth++)
		begin(1, "walk", depth);
	region(1, "leaf", 1000, 2000);
	for (int depth = 1; depth < 63; depth++)
		end(1, 2000 + depth);
	end(1, 3000);
	region(1, "after", 3000, 4000);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(3000, MS(REGION("walk")->idle.ns));
	EXPECT_EQ(REGION("walk"), REGION("leaf")->parent);
	EXPECT_EQ(&scene.profile.regions.root, REGION("walk")->parent);
	EXPECT_EQ(&scene.profile.regions.root, REGION("after")->parent);
}

/* The text lasts until the next call. */
static const char *tables(void)
{
	static char text[65536];
	FILE *file = fmemopen(text, sizeof(text), "w");

	if (!print_tables(file, &scene.profile) || fclose(file))
		abort();
	return text;
}

TEST(a_long_table_keeps_what_has_a_large_share)
{
	start();
	for (int depth = 0; depth < 64; depth++)
		begin(1, depth % 2 ? "odd" : "even", 0);
	for (int depth = 0; depth < 64; depth++)
		end(1, 6000);
	region(1, "large", 6000, 9500);
	region(1, "small", 9500, RUN_MS);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_NE(NULL, strstr(tables(), "3.50 s  large\n"));
	EXPECT_NE(NULL, strstr(tables(), "  [1 more]\n"));

	start();
	for (int tid = 1; tid <= 100; tid++)
		stack(tid, "work", false, 0, RUN_MS);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_NE(NULL, strstr(tables(), "  [40 more]\n"));
}

TEST(a_fitted_row_says_what_it_assumes)
{
	start();
	alternate(1, 0, 35);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_NE(NULL, strstr(tables(), "fitted  load\n"));
	EXPECT_NE(NULL, strstr(tables(), "if each waits for its GPU work"));
}

/* The steps allow up to 8.3%, and an even spread gives 3.3%. So 3 +/- 5 would not hold. */
TEST(a_bound_still_holds_after_the_rounding)
{
	start();
	region(1, "step", 60, 180);
	work(0, 10);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_NE(NULL, strstr(tables(), " 3%   6% "));
}

TEST(threads_that_only_wait_are_left_out)
{
	start();
	stack(1, "read", true, 0, 4000);
	stack(1, "train", false, 4000, RUN_MS);
	for (int tid = 2; tid < 66; tid++)
		stack(tid, "futex", true, 10, RUN_MS);
	work(4000, RUN_MS);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(64, scene.profile.nr_bystanders);
	EXPECT_EQ(0, MS(CALL("futex")->idle.ns));
	EXPECT_EQ(4000, MS(CALL("[blocked]")->idle.ns));
	EXPECT_STREQ("read", CALL("[blocked]")->parent->name);
}

static void python_stack(int pid, int tid, bool blocked, int since, int until)
{
	struct consumer *to = &scene.profile.consumer;
	struct stack entry = { at(since), at(until), blocked, 0, NULL };

	to->thread(to, (struct thread) { pid, tid }, "python");
	to->stack(to, (struct thread) { pid, tid }, &entry);
}

TEST(a_watchdog_is_left_out_and_main_threads_stand_apart)
{
	start();
	python_stack(1, 1, false, 0, RUN_MS);
	for (int ms = 0; ms < RUN_MS; ms += 1000) {
		python_stack(1, 2, true, ms, ms + 980);
		python_stack(1, 2, false, ms + 980, ms + 1000);
	}
	python_stack(3, 3, true, 0, 500);
	python_stack(3, 3, true, 500, 1000);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(1, scene.profile.nr_bystanders);
	EXPECT_EQ(RUN_MS, MS(CALL("python")->idle.ns));
	ASSERT_EQ(1, CALL("python")->nr_children);
	EXPECT_EQ(NODE_SELF, CALL("python")->children[0]->kind);
	EXPECT_EQ(200, MS(CALL("python [threads]")->idle.ns));
	EXPECT_EQ(1000, MS(CALL("python [3]")->idle.ns));
}

TEST(a_program_that_only_waits_is_shown)
{
	start();
	stack(1, "read", true, 0, RUN_MS);
	add_gpu(0, STEP_MS, 0);
	finish();
	EXPECT_EQ(RUN_MS, MS(CALL("read")->idle.ns));
}

TEST(gpus_add_up_but_for_those_that_never_worked)
{
	start();
	add_gpu(2, STEP_MS, 0);
	alternate(1, 0, 1000);
	add_gpu(0, STEP_MS, 0);
	add_gpu(1, STEP_MS, 0);
	finish();
	EXPECT_EQ(4, scene.profile.unused);
	EXPECT_EQ(10000, MS(REGION("load")->idle.ns));
	EXPECT_EQ(0, MS(REGION("train")->idle.ns));
}

TEST(a_gap_is_not_idle_time)
{
	struct point gap = { at(RUN_MS), at(2 * RUN_MS), 0, NAN, GPUPMU_MARK_GAP };

	start();
	region(1, "late", 9000, 2 * RUN_MS);
	add_gpu(0, STEP_MS, 0);
	scene.profile.consumer.point(&scene.profile.consumer, scene.tracks[0], &gap);
	finish();
	EXPECT_EQ(1000, MS(REGION("late")->idle.ns));
	EXPECT_EQ(9000, MS(REGION("[no region]")->idle.ns));
	EXPECT_EQ(RUN_MS * NS_PER_MS, scene.profile.loads[0].missing_ns);
}

TEST(a_table_pads_names_by_their_width_on_a_terminal)
{
	char text[64] = "";
	FILE *file = fmemopen(text, sizeof(text), "w");
	struct grid grid = { .nr_columns = 2 };

	grid_cell(&grid, "加载");
	grid_cell(&grid, "1");
	grid_cell(&grid, "é");
	grid_cell(&grid, "2");
	EXPECT_TRUE(grid_print(&grid, file, 80));
	fclose(file);
	EXPECT_STREQ("加载  1\né     2\n", text);
}

TEST_HARNESS_MAIN
