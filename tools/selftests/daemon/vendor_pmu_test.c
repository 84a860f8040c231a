// SPDX-License-Identifier: GPL-2.0-only
/*
 * "gpupmu feed" on other drivers' perf PMUs. They are look-alikes, from
 * module/lookalike.c, and every count is made up.
 */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/stat.h>

#include "insmod.h"
#include "tree.h"

#define MODULE		"gpu_pmu_lookalike"
#define PARAM(name)	"/sys/module/" MODULE "/parameters/" name

#define MI50		0x66a1
#define BUSY		DEVICE(BUSY)
#define ALL_LINKS	6

FIXTURE(vendor) {
	struct tree tree;
};

FIXTURE_SETUP(vendor)
{
	if (missing_modules())
		SKIP(return, "%s", missing_modules());

	insmod(MODULE, "");
	tree_init(&self->tree);
	if (symlink("/sys/bus", text("%s/bus", self->tree.root)))
		die("linking the PMUs: %m");
}

FIXTURE_TEARDOWN_PARENT(vendor)
{
	tree_remove(&self->tree);
	rmmod(MODULE);
}

/* The module has an MI50 as card1 and an MI100 as card10. */
static struct card *add_amd(struct tree *tree, unsigned int id)
{
	struct card *card;

	tree->nr_cards = id == MI50 ? 1 : 10;
	card = add_card(tree, "amdgpu", 0x1002, id);
	if (symlink(PARAM("df_cntr_avail"), text("%s/df_cntr_avail", card->dir)))
		die("linking df_cntr_avail: %m");
	return card;
}

static void start(struct tree *tree)
{
	daemon_spawn(tree);
	WAIT_UNTIL(strstr(daemon_said(tree), ": dev"));
}

static const char *mark(const struct tree *tree, const struct card *card, const char *event)
{
	return dev_file(card_number(tree, card), text("events/%s", event));
}

/* The kernel counts a gap if the machine holds up the daemon, but never so short a one. */
static bool daemon_reported_a_gap(int gap)
{
	uint64_t ns = fresh(gap);

	return ns && (ns < 250 * MSEC || fresh(gap) > ns);
}

/*
 * Whether, for a while, each event rose within 10% of @per_us times its place from 1.
 * That while is longer than the sleep, and shorter than the whole of this.
 */
static bool rise_at(const int *fds, int nr, double per_us)
{
	uint64_t before[ALL_LINKS], start = now_ns();
	const int sleep_us = 800000 * slowness();
	bool close_enough = true;

	flush();
	for (int i = 0; i < nr; i++)
		before[i] = count(fds[i]);
	usleep(sleep_us);
	flush();

	for (int i = 0; i < nr; i++) {
		double us = (double)(count(fds[i]) - before[i]) / (per_us * (i + 1));
		double most_us = (double)(now_ns() - start) / 1000;

		printf("# event %d: %.0f us of counts in %d to %.0f\n", i, us, sleep_us, most_us);
		close_enough &= us > 0.9 * sleep_us && us < 1.1 * most_us;
	}
	return close_enough;
}

TEST_F(vendor, mi100_beats_and_bytes_share_a_counter)
{
	struct card *card = add_amd(&self->tree, MI100);
	int beats, bytes, link2;

	start(&self->tree);
	EXPECT_EQ(0, read_number(PARAM("open_events")));
	EXPECT_STREQ("sampled", mark(&self->tree, card, "xgmi_beats_tx"));

	beats = open_running(BEATS, 0, BIT(0) | BIT(5));
	bytes = open_running(DEVICE(LINK_BYTES_TX), 0, BIT(5));
	write_file(PARAM("traffic"), "1000,1,0,1,1,30");
	EXPECT_EQ(1030, fresh(beats));
	EXPECT_EQ(30 * 32, count(bytes));
	WAIT_UNTIL(read_number(PARAM("open_events")) == 2);

	/* Opening another zeroes the first two in the driver. */
	link2 = open_running(BEATS, 0, BIT(2));
	write_file(PARAM("traffic"), "6000,1,7,1,1,330");
	EXPECT_EQ(6330, fresh(beats));
	EXPECT_EQ(7, count(link2));

	close(beats);
	close(bytes);
	close(link2);
	WAIT_UNTIL(!read_number(PARAM("open_events")));
	EXPECT_EQ(4, read_number(PARAM("df_cntr_avail")));
}

TEST_F(vendor, mi50_has_four_kinds)
{
	int beats, nops, requests, responses;

	add_amd(&self->tree, MI50);
	start(&self->tree);
	beats = open_running(BEATS, 0, BIT(1));
	nops = open_running(XGMI(NOPS_TX), 0, BIT(0));
	requests = open_running(XGMI(REQUESTS_TX), 0, BIT(1));
	responses = open_running(XGMI(RESPONSES_TX), 0, BIT(0));
	EXPECT_EQ(ENODEV, refusal(BEATS, 0, BIT(2)));

	write_file(PARAM("traffic"), "10,11,12,13,14,15,16,17");
	EXPECT_EQ(11, fresh(beats));
	EXPECT_EQ(12, count(nops));
	EXPECT_EQ(15, count(requests));
	EXPECT_EQ(16, count(responses));
}

static bool all_links_are_scaled(struct tree *tree)
{
	int fds[ALL_LINKS];

	/* A turn must be long beside the time that it takes to read a counter. */
	tree->interval_ms = 100;
	write_file(PARAM("rate"), "10");
	start(tree);
	for (int link = 0; link < ALL_LINKS; link++)
		fds[link] = open_running(BEATS, 0, BIT(link));
	return SETTLES(rise_at(fds, ALL_LINKS, 10));
}

TEST_F_TIMEOUT(vendor, six_links_take_turns, 60)
{
	add_amd(&self->tree, MI100);
	EXPECT_TRUE(all_links_are_scaled(&self->tree));
}

TEST_F_TIMEOUT(vendor, one_free_counter_is_found_without_being_told, 60)
{
	unlink(text("%s/df_cntr_avail", add_amd(&self->tree, MI100)->dir));
	write_file(PARAM("df_cntr_avail"), "1");
	EXPECT_TRUE(all_links_are_scaled(&self->tree));
}

TEST_F(vendor, no_free_counter_is_a_gap)
{
	int gap, beats;

	add_amd(&self->tree, MI100);
	write_file(PARAM("df_cntr_avail"), "0");
	start(&self->tree);
	gap = open_running(UNAVAILABLE, 0, 0);
	beats = open_running(BEATS, 0, BIT(0));
	WAIT_UNTIL(fresh(gap));
	WAIT_UNTIL(strstr(daemon_said(&self->tree), "amdgpu_10 has no free counter"));

	write_file(PARAM("df_cntr_avail"), "1");
	flush();
	write_file(PARAM("traffic"), "55");
	EXPECT_EQ(55, fresh(beats));
}

TEST_F(vendor, failed_read_is_a_gap_and_no_spike)
{
	uint64_t before;
	int gap, beats;

	add_amd(&self->tree, MI100);
	start(&self->tree);
	beats = open_running(BEATS, 0, BIT(0));
	gap = open_running(UNAVAILABLE, 0, 0);
	write_file(PARAM("traffic"), "1000");
	EXPECT_EQ(1000, fresh(beats));
	EXPECT_FALSE(daemon_reported_a_gap(gap));

	before = fresh(gap);
	write_file(PARAM("fail_reads"), "1");
	WAIT_UNTIL(fresh(gap) > before);
	write_file(PARAM("traffic"), "1005");
	EXPECT_EQ(1005, fresh(beats));
}

/* Every suspend does this too. */
TEST_F(vendor, counting_goes_on_after_its_cpu_was_offline)
{
	uint64_t before;
	int gap, beats;
	cpu_set_t cpus;

	if (!exists(CPU1_ONLINE) || !read_number(CPU1_ONLINE))
		SKIP(return, "needs CPU 1 online, and CPU hotplug");

	/* Of these two, the daemon takes CPU 1. */
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	CPU_SET(1, &cpus);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));
	add_amd(&self->tree, MI100);
	start(&self->tree);
	beats = open_running(BEATS, 0, BIT(0));
	gap = open_running(UNAVAILABLE, 0, 0);
	write_file(PARAM("traffic"), "1000");
	EXPECT_EQ(1000, fresh(beats));

	before = fresh(gap);
	write_file(CPU1_ONLINE, "0");
	write_file(CPU1_ONLINE, "1");
	WAIT_UNTIL(read_number(PARAM("df_cntr_avail")) == 3 && fresh(gap) > before);
	write_file(PARAM("traffic"), "1005");
	EXPECT_EQ(1005, fresh(beats));
}

TEST_F(vendor, counter_that_fails_to_arm_is_a_gap_and_an_idle_link_is_not)
{
	uint64_t before;
	int gap, beats;

	add_amd(&self->tree, MI100);
	start(&self->tree);
	gap = open_running(UNAVAILABLE, 0, 0);
	beats = open_running(BEATS, 0, BIT(0));
	flush();
	EXPECT_FALSE(daemon_reported_a_gap(gap));
	close(beats);
	WAIT_UNTIL(!read_number(PARAM("open_events")));

	before = count(gap);
	write_file(PARAM("fail_arm"), "2");
	beats = open_running(BEATS, 0, BIT(1));
	WAIT_UNTIL(fresh(gap) > before);
	write_file(PARAM("traffic"), "0,9");
	EXPECT_EQ(9, fresh(beats));
}

TEST_F(vendor, i915_gives_its_busiest_engine_and_no_more_than_the_time)
{
	struct card *card = add_card(&self->tree, "i915", 0x8086, 0x56a0);
	uint64_t began = now_ns();
	int fd, gap;

	self->tree.interval_ms = NEVER_LATE;
	start(&self->tree);
	EXPECT_STREQ("sampled", mark(&self->tree, card, "busy"));
	gap = open_running(UNAVAILABLE, 0, 0);
	EXPECT_EQ(0, read_number(PARAM("open_events")));

	fd = open_running(BUSY, 0, 0);
	write_file(PARAM("busy"), "100,0,0");
	EXPECT_EQ(100, fresh(fd));
	write_file(PARAM("busy"), "100,20,0");
	EXPECT_EQ(120, fresh(fd));
	write_file(PARAM("busy"), "100,20,3");
	EXPECT_EQ(123, fresh(fd));
	EXPECT_EQ(0, fresh(gap));

	write_file(PARAM("busy"), "50,20,3");
	EXPECT_LT(0, fresh(gap));
	EXPECT_EQ(123, fresh(fd));

	write_file(PARAM("busy"), "50000000000,20,3");
	EXPECT_LT(123, fresh(fd));
	EXPECT_GT(now_ns() - began, count(fd));

	close(fd);
	WAIT_UNTIL(!read_number(PARAM("open_events")));
}

TEST_F_TIMEOUT(vendor, xe_gives_its_busiest_engine, 60)
{
	int fd;

	add_card(&self->tree, "xe", 0x8086, 0xe20b);
	write_file(PARAM("busy"), "20,40,10");
	start(&self->tree);
	EXPECT_EQ(0, read_number(PARAM("open_events")));

	fd = open_running(BUSY, 0, 0);
	EXPECT_TRUE(SETTLES(rise_at(&fd, 1, 400)));
	EXPECT_EQ(6, read_number(PARAM("open_events")));
	close(fd);
	WAIT_UNTIL(!read_number(PARAM("open_events")));
}

/* The look-alike has 100 ticks in a microsecond. */
TEST_F(vendor, xe_may_take_back_a_little_but_not_restart)
{
	int fd;

	add_card(&self->tree, "xe", 0x8086, 0xe20b);
	start(&self->tree);
	fd = open_running(BUSY, 0, 0);

	write_file(PARAM("taken_back"), "100000");
	flush();
	write_file(PARAM("taken_back"), "0");
	EXPECT_EQ(0, fresh(fd));
	EXPECT_EQ(0, occurrences(daemon_said(&self->tree), "busy cannot be read"));

	write_file(PARAM("taken_back"), "10000000000");
	WAIT_UNTIL(strstr(daemon_said(&self->tree), "busy cannot be read"));
	EXPECT_EQ(0, fresh(fd));
}

TEST_F(vendor, probe_without_root)
{
	const char *output;

	add_card(&self->tree, "xe", 0x8086, 0xe20b);
	/* The PMU called "i915" is another GPU's. */
	add_card(&self->tree, "i915", 0x8086, 0x56a0);
	add_amd(&self->tree, MI100);
	chmod(self->tree.root, 0755);
	become_nobody();

	output = tree_probe(&self->tree);
	EXPECT_EQ(1, occurrences(output, "xe PMU (counting busy raises idle power)"));
	EXPECT_EQ(1, occurrences(output, "amdgpu PMU"));
	EXPECT_EQ(0, occurrences(output, "i915 PMU"));
	EXPECT_LT(0, occurrences(output, "i915 has no perf PMU"));
}

TEST_HARNESS_MAIN
