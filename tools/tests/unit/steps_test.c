// SPDX-License-Identifier: GPL-2.0-only
/*
 * The points of a track, against simulated sensors whose truth is known.
 */
#include <kselftest_harness.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "timeline/steps.h"

#define NR_SEEDS	200
#define MAX_POINTS	2000
#define START_MS	5000
#define PERIOD_MS	100
#define POLL_MS		10
#define MS(ns)		((double)(ns) / NS_PER_MS)

/*
 * An energy sensor that publishes its total every 100 ms, a poller, and looks at uneven times. Time
 * passes in steps of 1 ms, and a count is a mJ. Each step of the sensor has a power of its own,
 * which is its number plus 100, so a point's value says when it really was.
 */
struct rig {
	struct consumer consumer;
	struct steps steps;
	struct look look;
	unsigned short seed[3];
	uint64_t now, phase, poll_phase, next_look;
	uint64_t polled, polled_at;	/* the last step that the poller saw, and its time */
	double clock_rate;		/* of the sensor's own clock */
	bool failing;
	struct point points[MAX_POINTS];
	size_t nr;
};

static void take_point(struct consumer *self, const struct track *track, const struct point *point)
{
	struct rig *rig = (struct rig *)self;

	if (rig->nr < MAX_POINTS)
		rig->points[rig->nr++] = *point;
}

static uint64_t step_at(const struct rig *rig, uint64_t ms)
{
	return (ms - rig->phase) / PERIOD_MS;
}

static void start(struct rig *rig, unsigned short seed, enum span_kind span)
{
	*rig = (struct rig) {
		.consumer.point = take_point,
		.steps = {
			.consumer = &rig->consumer,
			.track.resolution_ns = PERIOD_MS * NS_PER_MS,
			.source = {
				.scale = 0.001, .refresh_ns = PERIOD_MS * NS_PER_MS,
				.interval_ns = NS_PER_SECOND, .span = span,
			},
			.factor = 1, .look_ns = 10 * NS_PER_MS, .step_ns = 50 * NS_PER_MS,
		},
		.seed = { seed, 1, 2 }, .now = START_MS, .polled_at = START_MS, .clock_rate = 1,
	};
	rig->phase = nrand48(rig->seed) % PERIOD_MS;
	rig->poll_phase = nrand48(rig->seed) % POLL_MS;
	rig->polled = step_at(rig, rig->now);
	steps_start(&rig->steps, rig->now * NS_PER_MS);
}

static void poll_sensor(struct rig *rig)
{
	struct meter_reading *reading = &rig->look.reading;
	uint64_t nr = step_at(rig, rig->now) - rig->polled;

	for (uint64_t i = 0; i < nr; i++)
		reading->count += (100 + ++rig->polled) * PERIOD_MS;
	if (rig->steps.source.span == SPAN_EXACT) {
		reading->span_ns += llround(rig->clock_rate * (double)(nr * PERIOD_MS * NS_PER_MS));
	} else if (nr) {
		reading->span_ns += (rig->now - rig->polled_at) * NS_PER_MS;
		rig->polled_at = rig->now;
	}
}

static void run(struct rig *rig, uint64_t ms)
{
	while (ms--) {
		rig->now++;
		rig->look.reading.enabled_ns += NS_PER_MS;
		rig->look.reading.running_ns += NS_PER_MS;
		if (rig->failing)
			rig->look.reading.gap_ns += NS_PER_MS;
		else if (rig->now % POLL_MS == rig->poll_phase)
			poll_sensor(rig);
		if (rig->now < rig->next_look)
			continue;

		rig->look.ns = rig->now * NS_PER_MS;
		steps_take(&rig->steps, &rig->look);
		/* Now and then the machine is busy. */
		rig->next_look = rig->now + 10 + nrand48(rig->seed) % 2 +
				 (nrand48(rig->seed) % 50 ? 0 : 25);
	}
}

/* How far the point's ends are from those of the sensor's step that has its energy. */
static double error_ms(const struct rig *rig, const struct point *point)
{
	double since = MS(point->since_ns), until = MS(point->until_ns);
	double watts = point->value * (rig->steps.source.span == SPAN_EXACT ?
				       rig->clock_rate : (until - since) / PERIOD_MS);
	double truth = (round(watts) - 100) * PERIOD_MS + (double)rig->phase;

	return MAX(fabs(until - truth), fabs(since + PERIOD_MS - truth));
}

/* The points abut, and each value is within its doubt of its true time. Returns the gaps' ms. */
static double check(struct __test_metadata *_metadata, const struct rig *rig)
{
	double gap_ms = 0;

	for (const struct point *point = rig->points; point < rig->points + rig->nr; point++) {
		if (point > rig->points)
			ASSERT_EQ(point[-1].until_ns, point->since_ns);
		ASSERT_EQ(!!isnan(point->value), !!(point->marks & GPUPMU_MARK_GAP));
		if (isnan(point->value))
			gap_ms += MS(point->until_ns - point->since_ns);
		else
			ASSERT_TRUE(error_ms(rig, point) <= MS(point->doubt_ns))
				TH_LOG("point %td is %g ms off", point - rig->points,
				       error_ms(rig, point));
	}
	return gap_ms;
}

static struct rig rig;

TEST(a_clocked_source_is_placed_within_its_doubt)
{
	for (int seed = 0; seed < NR_SEEDS; seed++) {
		start(&rig, seed, SPAN_EXACT);
		run(&rig, 5000);
		ASSERT_TRUE(check(_metadata, &rig) == 0);
		ASSERT_GE(rig.nr, 49);
		ASSERT_TRUE(steps_cover(&rig.steps, (rig.now - 2 * PERIOD_MS) * NS_PER_MS));
		ASSERT_LE(rig.points->since_ns, START_MS * NS_PER_MS);
		for (size_t i = 0; i < rig.nr; i++) {
			const struct point *point = &rig.points[i];

			ASSERT_TRUE(fabs(MS(point->until_ns - point->since_ns) - PERIOD_MS) < 0.11);
			ASSERT_LE(point->doubt_ns, 20 * NS_PER_MS);
		}
	}
}

TEST(a_source_with_no_clock_loses_its_first_step)
{
	for (int seed = 0; seed < NR_SEEDS; seed++) {
		start(&rig, seed, SPAN_SEEN);
		run(&rig, 5000);
		ASSERT_TRUE(check(_metadata, &rig) == 0);
		ASSERT_GE(rig.nr, 48);
		ASSERT_GE(rig.points->since_ns, (START_MS - POLL_MS) * NS_PER_MS);
	}
}

/* Each step is 100 ms by the sensor, but is seen up to a poll and a look late. */
TEST(a_rate_is_short_while_its_length_is_in_doubt)
{
	static const struct {
		enum span_kind span;
		uint64_t step_ms;
		unsigned int marks;
	} cases[] = {
		{ SPAN_SEEN, 50, GPUPMU_MARK_SHORT }, { SPAN_SEEN, 3000, 0 }, { SPAN_EXACT, 50, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start(&rig, 1, cases[i].span);
		rig.steps.step_ns = cases[i].step_ms * NS_PER_MS;
		run(&rig, 10000);
		ASSERT_GE(rig.nr, 3);
		for (size_t point = 0; point < rig.nr; point++)
			ASSERT_EQ(cases[i].marks, rig.points[point].marks);
	}
}

TEST(a_source_with_no_span_has_no_point_between_two_of_its_values)
{
	start(&rig, 1, SPAN_NONE);
	run(&rig, 5000);
	ASSERT_GE(rig.nr, 30);
	for (const struct point *point = rig.points; point < rig.points + rig.nr; point++) {
		ASSERT_GE(point->until_ns - point->since_ns, PERIOD_MS * NS_PER_MS);
		ASSERT_TRUE(point->value > 0 && point->marks == GPUPMU_MARK_SHORT);
	}
}

/* With no allowance, 100 ppm would be 19 ms by the last point that the rig keeps. */
TEST(a_clock_may_drift_either_way)
{
	for (int seed = 0; seed < 10; seed++) {
		start(&rig, seed, SPAN_EXACT);
		rig.clock_rate = seed % 2 ? 1.0001 : 0.9999;
		run(&rig, 190000);
		ASSERT_TRUE(check(_metadata, &rig) == 0);
		ASSERT_GE(rig.nr, 1890);
	}
}

TEST(a_gap_is_one_point_and_what_is_made_up_for_is_left_out)
{
	for (int seed = 0; seed < NR_SEEDS; seed++) {
		size_t nr_gaps = 0;
		double gap_ms;

		start(&rig, seed, seed % 2 ? SPAN_EXACT : SPAN_SEEN);
		run(&rig, 300 + seed * 7);
		rig.failing = true;
		run(&rig, 1500);
		rig.failing = false;
		run(&rig, 2000);

		gap_ms = check(_metadata, &rig);
		ASSERT_TRUE(gap_ms >= 1500 - PERIOD_MS && gap_ms < 1500 + 4 * PERIOD_MS);
		for (size_t i = 0; i < rig.nr; i++)
			nr_gaps += !!isnan(rig.points[i].value);
		ASSERT_EQ(1, nr_gaps);
		ASSERT_FALSE(isnan(rig.points[rig.nr - 1].value));
	}
}

TEST(a_gap_at_the_end_is_shown)
{
	start(&rig, 1, SPAN_EXACT);
	run(&rig, 500);
	rig.failing = true;
	run(&rig, 500);
	EXPECT_FALSE(steps_cover(&rig.steps, (rig.now - 400) * NS_PER_MS));
	steps_end(&rig.steps, rig.now * NS_PER_MS);
	EXPECT_TRUE(check(_metadata, &rig) >= 500);
	EXPECT_EQ(rig.now * NS_PER_MS, rig.points[rig.nr - 1].until_ns);
}

static void look_at(struct rig *rig, uint64_t ms, uint64_t count, uint64_t span_ms)
{
	rig->look.ns = (START_MS + ms) * NS_PER_MS;
	rig->look.reading.count = count;
	rig->look.reading.enabled_ns = ms * NS_PER_MS;
	rig->look.reading.running_ns = ms * NS_PER_MS;
	rig->look.reading.span_ns = span_ms * NS_PER_MS;
	steps_take(&rig->steps, &rig->look);
}

TEST(a_level_has_a_gap_while_its_gpu_sleeps)
{
	start(&rig, 1, SPAN_EXACT);
	rig.steps.source.level = LEVEL_READ;
	look_at(&rig, 100, 60000 * 100, 100);
	for (uint64_t ms = 200; ms <= 5000; ms += 100)
		look_at(&rig, ms, 60000 * 100, 100);
	for (uint64_t i = 1; i <= 3; i++)
		look_at(&rig, 5000 + 100 * i, 60000 * 100 + 40000 * 100 * i, 100 + 100 * i);

	ASSERT_GE(rig.nr, 3);
	EXPECT_TRUE(rig.points[0].value == 60 && rig.points[2].value == 40);
	EXPECT_TRUE(isnan(rig.points[1].value));
	EXPECT_GE(rig.points[1].until_ns, (START_MS + 5000) * NS_PER_MS);
}

TEST(a_register_is_exact_and_is_scaled_up_when_it_takes_turns)
{
	start(&rig, 1, SPAN_NONE);
	rig.steps.source = (struct meter_source) { .scale = 1 };
	look_at(&rig, 20, 2, 0);
	look_at(&rig, 50, 5, 0);
	rig.look.ns += 100 * NS_PER_MS;
	rig.look.reading = (struct meter_reading) { 15, 150 * NS_PER_MS, 100 * NS_PER_MS };
	steps_take(&rig.steps, &rig.look);

	ASSERT_EQ(2, rig.nr);
	EXPECT_TRUE(rig.points[0].value == 100 && rig.points[1].value == 200);
	EXPECT_EQ((START_MS + 50) * NS_PER_MS, rig.points[0].until_ns);
	EXPECT_EQ(0, rig.points[0].doubt_ns | rig.points[0].marks);
	EXPECT_EQ(GPUPMU_MARK_MULTIPLEXED, rig.points[1].marks);
}

TEST_HARNESS_MAIN
