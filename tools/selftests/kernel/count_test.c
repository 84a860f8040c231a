// SPDX-License-Identifier: GPL-2.0-only
/*
 * Selectors, groups, and the scheduling of counters.
 */
#include <kselftest_harness.h>

#include "common.h"

FIXTURE(count) {
	struct sim a;
	struct sim b;
};

FIXTURE_SETUP(count)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->a = sim_add("vega20", 2);
	self->b = sim_add("vega20", 2);
}

FIXTURE_TEARDOWN_PARENT(count)
{
	sim_remove_all();
}

/* A decimal digit for each link: 1, 10, 100 and 1000 on a, and 10000 times that on b. */
static void inject_digits(FIXTURE_DATA(count) * self)
{
	uint64_t digit = 1;

	for (int i = 0; i < 8; i++, digit *= 10)
		inject_beats(i < 4 ? &self->a : &self->b, i / 2 % 2, i % 2, digit);
}

TEST_F(count, selectors_split_the_sum)
{
	const uint64_t a = self->a.mask, b = self->b.mask;
	const struct {
		uint64_t tiles, devices, links, expected;
	} cases[] = {
		{ 0, 0, 0, 11111111 },
		{ 0, a | b, 0, 11111111 },
		{ 0, a, 0, 1111 },
		{ 0, b, 0, 11110000 },
		{ TILE(0), a, 0, 11 },
		{ TILE(1), a, 0, 1100 },
		{ TILE(0) | TILE(1), a, 0, 1111 },
		{ TILE(1), 0, 0, 11001100 },
		{ 0, 0, BIT(1), 10101010 },
		{ TILE(1), b, BIT(0), 1000000 },
	};
	int fds[ARRAY_SIZE(cases)];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		fds[i] = open_running(BEATS | cases[i].tiles, cases[i].devices, cases[i].links);
	inject_digits(self);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(cases[i].expected, count(fds[i]));
}

TEST_F(count, only_devices_that_have_the_event)
{
	struct sim other = sim_add("arcturus", 1);
	int nops = open_running(XGMI(NOPS_TX), 0, 0);
	int link5 = open_running(BEATS, 0, BIT(5));

	inject(&self->a, 1, 1, "xgmi_nops_tx", 9);
	inject_beats(&other, 0, 5, 500);
	inject_digits(self);
	EXPECT_EQ(9, count(nops));
	EXPECT_EQ(500, count(link5));
}

TEST_F(count, only_devices_present_at_open)
{
	int fd = open_running(BEATS, 0, 0);
	struct sim late = sim_add("vega20", 1);

	inject_beats(&late, 0, 0, 1000);
	inject_beats(&self->a, 0, 0, 5);
	EXPECT_EQ(5, count(fd));
}

TEST_F(count, disable_enable_and_reset)
{
	int fd = open_disabled(BEATS, self->a.mask, 0);

	inject_beats(&self->a, 0, 0, 1);
	enable(fd);
	inject_beats(&self->a, 0, 0, 20);
	disable(fd);
	inject_beats(&self->a, 0, 0, 300);
	EXPECT_EQ(20, count(fd));

	enable(fd);
	inject_beats(&self->a, 1, 1, 4000);
	EXPECT_EQ(4020, count(fd));

	inject_beats(&self->a, 1, 1, 50000);
	control(fd, PERF_EVENT_IOC_RESET);
	EXPECT_EQ(0, count(fd));
	inject_beats(&self->a, 0, 1, 6);
	EXPECT_EQ(6, count(fd));
}

TEST_F(count, equal_events_share_a_counter)
{
	int fds[8];

	for (int i = 0; i < 8; i++) {
		fds[i] = open_running(i % 2 ? BEATS : XGMI_RAW(0x207), self->a.mask, BIT(0));
		inject_beats(&self->a, 0, 0, 10);
	}
	EXPECT_EQ(3, nr_free(&self->a, 0));

	/* Each counts from its own start, and goes on when the others have left. */
	for (int i = 0; i < 8; i++) {
		struct reading got = reading(fds[i]);

		EXPECT_EQ(10 * (8 - i) + i, got.value);
		EXPECT_EQ(got.enabled, got.running);
		close(fds[i]);
		inject_beats(&self->a, 0, 0, 1);
	}
	EXPECT_EQ(4, nr_free(&self->a, 0));
}

static bool all_have_counted(const int *fds, int nr)
{
	while (nr--)
		if (!count(fds[nr]))
			return false;
	return true;
}

TEST_F(count, eight_events_on_four_counters)
{
	/* Eight different hardware events, whose umasks all take in the beats. */
	static const int umasks[8] = { 0x2, 0x3, 0x6, 0x7, 0xa, 0xb, 0xe, 0xf };
	uint64_t injected = 0, sum = 0;
	int fds[8];

	for (int i = 0; i < 8; i++)
		fds[i] = open_running(XGMI_RAW(umasks[i] << 8 | 0x07) | TILE(0), self->a.mask, 1);

	/* On this CPU no injection can fall inside a rotation, so four events see each. */
	run_on(pmu_cpu());
	for (int i = 0; i < 100 || (i < 5000 && !all_have_counted(fds, 8)); i++) {
		inject_beats(&self->a, 0, 0, 1000);
		injected += 1000;
		usleep(1000);
	}

	for (int i = 0; i < 8; i++) {
		struct reading got = reading(fds[i]);

		EXPECT_GT(got.value, 0);
		EXPECT_LT(got.value, injected);
		EXPECT_GT(got.running, 0);
		EXPECT_LT(got.running, got.enabled);
		sum += got.value;
	}
	EXPECT_EQ(4 * injected, sum);
}

TEST_F(count, pinned_event_is_not_multiplexed)
{
	struct perf_event_attr attr = gpu_attr(BEATS, self->b.mask, 0);
	struct reading got;
	int fd;

	attr.pinned = 1;
	fd = open_attr(&attr, -1);
	for (int i = 0; i < 8; i++)
		open_running(XGMI_RAW(i), self->a.mask, BIT(0));

	for (int i = 0; i < 50; i++) {
		inject_beats(&self->b, 0, 0, 3);
		usleep(1000);
	}
	got = reading(fd);
	EXPECT_EQ(150, got.value);
	EXPECT_EQ(got.enabled, got.running);
}

TEST_F(count, nothing_lost_while_another_event_starts)
{
	int fd = open_running(BEATS | TILE(0), self->a.mask, BIT(0));
	int other = open_disabled(BEATS, self->b.mask, 0);

	/* These arrive just after perf has taken the first event off. */
	for (int i = 0; i < 10; i++) {
		sim_set(&self->a, "inject_mid_read", "0 0 xgmi_beats_tx 100");
		enable(other);
		disable(other);
	}
	EXPECT_EQ(1000, count(fd));
}

TEST_F(count, another_events_start_reads_a_shared_counter_once)
{
	int other = open_disabled(BEATS, self->b.mask, 0);
	uint64_t start, accesses;

	for (int i = 0; i < 20; i++)
		open_running(BEATS | TILE(0), self->a.mask, BIT(0));

	start = now_ns();
	accesses = sim_accesses(&self->a);
	enable(other);
	accesses = sim_accesses(&self->a) - accesses;
	/* A read is two accesses. Each device's poll, at most each 75 ms, can add one. */
	EXPECT_GE(2 * (1 + 2 * ((now_ns() - start) / (75 * MSEC) + 1)), accesses);
}

TEST_F(count, failure_on_the_second_tile_is_rolled_back)
{
	int first = open_running(XGMI(NOPS_TX) | TILE(0), self->a.mask, BIT(0));
	struct reading got;
	int both;

	/* On this CPU we cannot look while perf is trying again. */
	run_on(pmu_cpu());
	inject(&self->a, 0, 0, "xgmi_nops_tx", 5);
	sim_set(&self->a, "fail_arm", "2");
	both = open_running(BEATS, self->a.mask, 0);
	inject_digits(self);

	got = reading(both);
	EXPECT_EQ(0, got.value);
	EXPECT_EQ(0, got.running);
	close(both);
	WAIT_UNTIL(nr_free(&self->a, 0) == 3);

	EXPECT_EQ(4, nr_free(&self->a, 1));
	EXPECT_EQ(0x00400487, sim_register(&self->a, 0, 0x1d880));
	EXPECT_EQ(0, sim_register(&self->a, 0, 0x1d888) & BIT(22));
	EXPECT_EQ(0, sim_register(&self->a, 0, 0x1d890) & BIT(22));
	inject(&self->a, 0, 0, "xgmi_nops_tx", 2);
	EXPECT_EQ(7, count(first));
}

static void add_up_under_traffic(struct __test_metadata *_metadata, FIXTURE_DATA(count) * self,
				 int leader)
{
	uint64_t values[4];

	open_sibling(leader, BEATS, self->a.mask, 0);
	open_sibling(leader, BEATS | TILE(0), self->a.mask, 0);
	open_sibling(leader, BEATS | TILE(1), self->a.mask, 0);
	/* One a nanosecond: two reads of a counter would never agree. */
	sim_set(&self->a, "rate", "0 0 xgmi_beats_tx 1000000000");
	sim_set(&self->a, "rate", "1 1 xgmi_beats_tx 3000000000");

	for (int i = 0; i < 20; i++) {
		control(leader, i % 2 ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE);
		read_group(leader, values, 4);
		EXPECT_GT(values[2], 0);
		EXPECT_GT(values[3], 0);
		EXPECT_EQ(values[1], values[2] + values[3]);
	}
}

TEST_F(count, group_members_add_up_under_traffic)
{
	add_up_under_traffic(_metadata, self, open_leader(UNAVAILABLE, 0, 0));
}

TEST_F(count, and_so_they_do_under_a_software_leader)
{
	add_up_under_traffic(_metadata, self, open_clock_leader());
}

TEST_F(count, group_read_takes_two_accesses_a_counter)
{
	int leader = open_leader(BEATS, self->a.mask, 0);
	uint64_t values[9], fewest = UINT64_MAX;

	for (int i = 0; i < 8; i++)
		open_sibling(leader, BEATS, self->a.mask, BIT(i % 2));
	enable(leader);
	inject_digits(self);

	/* The timer's polls can only add to the number. */
	for (int i = 0; i < 20; i++) {
		uint64_t accesses = sim_accesses(&self->a);

		read_group(leader, values, 9);
		accesses = sim_accesses(&self->a) - accesses;
		fewest = accesses < fewest ? accesses : fewest;
	}
	EXPECT_EQ(4 * 2, fewest);
	EXPECT_EQ(1111, values[0]);
	EXPECT_EQ(101, values[1]);
	EXPECT_EQ(1010, values[8]);
}

TEST_F(count, software_leader)
{
	int leader = open_clock_leader();
	uint64_t values[3];

	open_sibling(leader, BEATS, self->a.mask, 0);
	open_sibling(leader, BEATS, self->b.mask, 0);
	enable(leader);
	inject_digits(self);

	read_group(leader, values, 3);
	EXPECT_GT(values[0], 0);
	EXPECT_EQ(1111, values[1]);
	EXPECT_EQ(11110000, values[2]);
}

TEST_F(count, siblings_of_a_software_leader_read_alone)
{
	int leader = open_clock_leader();
	int first = open_sibling(leader, BEATS, self->a.mask, 0);
	int second = open_sibling(leader, BEATS, self->a.mask, 0);

	enable(leader);
	for (int i = 0; i < 5; i++) {
		EXPECT_EQ(i, count(first));
		inject_beats(&self->a, 0, 0, 1);
		EXPECT_EQ(i + 1, count(second));
	}
}

TEST_F(count, software_event_left_behind_pins_the_module)
{
	const char *refs = "/sys/module/gpu_pmu/refcnt";
	int leader = open_clock_leader();

	/* The simulator has one reference. */
	WAIT_UNTIL(read_number(refs) == 1);
	close(open_sibling(leader, BEATS, 0, 0));
	usleep(300000);
	EXPECT_EQ(2, read_number(refs));
	close(leader);
	WAIT_UNTIL(read_number(refs) == 1);
}

TEST_F(count, sibling_disabled_alone)
{
	int leader = open_leader(BEATS, self->a.mask, 0);
	int sibling = open_sibling(leader, BEATS, self->a.mask, 0);
	uint64_t values[2];

	enable(leader);
	inject_beats(&self->a, 0, 0, 1);
	disable(sibling);
	inject_beats(&self->a, 0, 0, 20);
	enable(sibling);
	inject_beats(&self->a, 0, 0, 300);
	disable(leader);

	read_group(leader, values, 2);
	EXPECT_EQ(321, values[0]);
	EXPECT_EQ(301, values[1]);
}

TEST_F(count, no_register_access_unless_running)
{
	int fd = open_disabled(BEATS, 0, 0);
	uint64_t accesses;

	usleep(250000);
	EXPECT_EQ(0, sim_accesses(&self->a));

	enable(fd);
	disable(fd);
	accesses = sim_accesses(&self->a);
	EXPECT_GT(accesses, 0);
	usleep(250000);
	EXPECT_EQ(accesses, sim_accesses(&self->a));
}

TEST_HARNESS_MAIN
