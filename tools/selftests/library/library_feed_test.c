// SPDX-License-Identifier: GPL-2.0-only
/*
 * libgpupmu on fed GPUs: each counter's own span and gap, and the waits for the daemon.
 */
#include "library.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "board.h"

#define SECOND	(1000 * MSEC)

/* The library waits this long for a daemon at a start. */
#define START_WAIT	(25 * SECOND)

/* A gap that is shorter than the source's refresh gets no mark. */
#define LONG_GAP_US	50000

FIXTURE(fed) {
	struct gpupmu *ctx;
	struct gpupmu_session *session;
	int paranoid;
};

static struct board boards[8];

FIXTURE_SETUP(fed)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->paranoid = (int)read_number(PARANOID);
	self->ctx = gpupmu_new();
	self->session = gpupmu_session_create(self->ctx);
}

FIXTURE_TEARDOWN_PARENT(fed)
{
	write_file(PARANOID, text("%d", self->paranoid));
}

#define ADD(event, flags)	MUST(gpupmu_session_add(self->session, event, flags))
#define BEGIN()			MUST(gpupmu_query_begin(self->session))
#define END()			MUST(gpupmu_query_end(self->session))
#define COUNT(counter)		gpupmu_session_count(self->session, counter)
#define RATE(counter)		gpupmu_session_rate(self->session, counter, 0)
#define HAS_GAP(counter)	(!!(RATE(counter).marks & GPUPMU_MARK_GAP))

static void give_links(struct board *board, uint64_t bytes, uint64_t seconds)
{
	board->unsent[BOARD_TX] += bytes;
	board->unsent[BOARD_RX] += bytes;
	board->unsent[BOARD_TX_SPAN] += seconds * SECOND;
	board->unsent[BOARD_RX_SPAN] += seconds * SECOND;
}

TEST_F(fed, rate_is_by_the_mean_span_of_the_gpus)
{
	int link;

	board_start(&boards[0]);
	board_start(&boards[1]);
	link = ADD("link_bytes_tx,link2", 0);
	BEGIN();
	give_links(&boards[0], 600, 100);
	give_links(&boards[1], 1400, 100);
	END();
	EXPECT_EQ(2000, COUNT(link));
	EXPECT_EQ(20, (int)(RATE(link).value + 0.5));
}

TEST_F(fed, gap_marks_only_its_own_counter)
{
	int energy, busy;

	board_start(boards);
	energy = ADD("energy", 0);
	busy = ADD("busy", GPUPMU_ADD_GROUPED);
	BEGIN();
	boards->left_out = BIT(BOARD_BUSY_TILE1);
	usleep(LONG_GAP_US);
	END();
	EXPECT_FALSE(HAS_GAP(energy));
	EXPECT_TRUE(HAS_GAP(busy));
	EXPECT_LT(0, gpupmu_session_gap_ns(self->session, 0));

	boards->left_out = 0;
	BEGIN();
	END();
	EXPECT_FALSE(HAS_GAP(busy));
	EXPECT_EQ(0, gpupmu_session_gap_ns(self->session, 0));
}

/* Counts each of 288 links, with as many descriptors as a program has by default. */
static void count_each_link(struct __test_metadata *_metadata, FIXTURE_DATA(fed) * self,
			    unsigned int flags)
{
	const int nr = ARRAY_SIZE(boards) * BOARD_LINKS * 2;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 1024, 1024 });
	for (size_t i = 0; i < ARRAY_SIZE(boards); i++)
		board_start(&boards[i]);
	for (int i = 0; i < nr; i++)
		ADD(text("link_bytes_%s,dev%d,link%d", i % 2 ? "rx" : "tx",
			 boards[i / 2 / BOARD_LINKS].feed.index, i / 2 % BOARD_LINKS), flags);

	BEGIN();
	for (size_t i = 0; i < ARRAY_SIZE(boards); i++)
		give_links(&boards[i], 700, 100);
	END();
	for (int i = 0; i < nr; i++) {
		ASSERT_EQ(700, COUNT(i));
		ASSERT_FALSE(HAS_GAP(i));
		ASSERT_EQ(7, (int)(RATE(i).value + 0.5));
	}
}

TEST_F_TIMEOUT(fed, large_machine_in_one_group, 120)
{
	count_each_link(_metadata, self, GPUPMU_ADD_GROUPED);
}

TEST_F_TIMEOUT(fed, large_machine_in_a_group_for_each_link, 240)
{
	count_each_link(_metadata, self, 0);
}

static void count_one_query(struct __test_metadata *_metadata, FIXTURE_DATA(fed) * self)
{
	int energy = ADD("energy", GPUPMU_ADD_MAPPED);
	uint64_t peeked;

	for (int i = 0; i < 2; i++) {
		boards->unsent[BOARD_ENERGY] += 1000;
		BEGIN();
		MUST(gpupmu_session_peek(self->session, energy, &peeked));
		EXPECT_EQ(0, peeked);
		boards->unsent[BOARD_ENERGY] += 20;
		END();
		EXPECT_EQ(20, COUNT(energy));
		EXPECT_FALSE(HAS_GAP(energy));
		EXPECT_EQ(0, gpupmu_session_gap_ns(self->session, 0));
	}
}

TEST_F(fed, both_ends_are_fresh_for_root)
{
	board_start(boards);
	count_one_query(_metadata, self);
}

TEST_F(fed, both_ends_are_fresh_without_a_capability)
{
	board_start(boards);
	write_file(PARANOID, "0");
	become_nobody();
	count_one_query(_metadata, self);
}

TEST_F(fed, last_interval_is_counted_without_the_control_file)
{
	int energy;

	/* As in a container. Another mount hides the file from this process alone. */
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("/dev/null", GPU_PMU_CONTROL_PATH, NULL, MS_BIND, NULL))
		SKIP(return, "needs mount namespaces");

	board_start(boards);
	energy = ADD("energy", 0);
	BEGIN();
	boards->unsent[BOARD_ENERGY] += 20;
	END();
	EXPECT_EQ(20, COUNT(energy));
}

/* Plays a daemon whose first probe outlasts the wait of an open. */
static void *replace_placeholder(void *real)
{
	sleep(4);
	board_remove(boards);
	boards->desc = *(union description *)real;
	boards->unsent[BOARD_ENERGY] = 1000;
	if (board_try_add(boards))
		die("describing a board: %m");
	board_serve(boards);
	return NULL;
}

TEST_F_TIMEOUT(fed, start_waits_for_a_slow_daemon, 60)
{
	static union description real;
	pthread_t thread;
	int energy;

	board_describe(boards);
	real = boards->desc;
	board_describe_placeholder(boards);
	ASSERT_EQ(0, board_try_add(boards));
	energy = ADD("energy", 0);

	ASSERT_EQ(0, pthread_create(&thread, NULL, replace_placeholder, &real));
	BEGIN();
	pthread_join(thread, NULL);
	boards->unsent[BOARD_ENERGY] += 20;
	END();
	EXPECT_EQ(20, COUNT(energy));
	EXPECT_EQ(0, gpupmu_session_gap_ns(self->session, 0));
}

TEST_F_TIMEOUT(fed, start_does_not_wait_for_a_gpu_that_has_failed, 60)
{
	uint64_t start = now_ns();
	int energy;

	board_start(boards);
	boards->update_flags = GPU_PMU_UPDATE_FAILED;
	energy = ADD("energy", 0);
	BEGIN();
	usleep(LONG_GAP_US);
	END();
	EXPECT_LT(now_ns() - start, START_WAIT);
	EXPECT_TRUE(HAS_GAP(energy));
}

TEST_F_TIMEOUT(fed, start_waits_once_for_a_stopped_daemon, 120)
{
	uint64_t start;
	int energy;

	board_start(boards);
	board_pause(boards);
	for (int i = 0; i < 2; i++) {
		start = now_ns();
		energy = ADD("energy", 0);
		BEGIN();
		usleep(LONG_GAP_US);
		END();
		EXPECT_TRUE(HAS_GAP(energy));
		EXPECT_EQ(!i, now_ns() - start >= START_WAIT);

		gpupmu_session_destroy(self->session);
		self->session = gpupmu_session_create(self->ctx);
	}
}

TEST_HARNESS_MAIN
