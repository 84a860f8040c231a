// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a daemon's GPUs need of the core: spans, the mean of tiles, flushes and placeholders.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sched.h>

#include "board.h"
#include "ring.h"

#define SPAN	GPU_PMU_CONFIG_SPAN
#define GAP	GPU_PMU_CONFIG_GAP

FIXTURE(board) {
	int paranoid;
};

static struct board board, other;
static int control_fd;

FIXTURE_SETUP(board)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	self->paranoid = (int)read_number(PARANOID);
	control_fd = open(GPU_PMU_CONTROL_PATH, O_RDONLY);
	board_start(&board);
}

FIXTURE_TEARDOWN_PARENT(board)
{
	write_file(PARANOID, text("%d", self->paranoid));
}

/* The result of the last flush. */
static struct gpu_pmu_flush flushed;

static int try_flush(uint64_t devices, uint32_t timeout_ms)
{
	flushed = (struct gpu_pmu_flush) { devices, timeout_ms, 0, UINT64_MAX, UINT64_MAX };
	return ioctl(control_fd, GPU_PMU_IOC_FLUSH, &flushed) ? errno : 0;
}

static void flush_all(void)
{
	if (try_flush(0, GPU_PMU_MAX_FLUSH_MS) || flushed.late)
		die("a flush got no answer");
}

/* Returns a running event that has its baseline. */
static int start(uint64_t config, uint64_t devices, uint64_t instances)
{
	int fd = open_running(config, devices, instances);

	flush_all();
	return fd;
}

static void give(struct board *to, int channel, uint64_t amount)
{
	to->unsent[channel] += amount;
	flush_all();
}

static void add_again(void)
{
	if (board_try_add(&board))
		die("describing a board: %m");
	board_serve(&board);
	flush_all();
}

TEST_F(board, span_is_counted_apart_from_its_event)
{
	int energy = start(ENERGY, 0, 0), span = start(ENERGY | SPAN, 0, 0);
	int link_span = start(LINK_TX | SPAN, 0, BIT(3) | BIT(4));

	give(&board, BOARD_ENERGY, 5);
	give(&board, BOARD_ENERGY_SPAN, 70);
	give(&board, BOARD_TX_SPAN, 900);
	EXPECT_EQ(5, count(energy));
	EXPECT_EQ(70, count(span));
	EXPECT_EQ(900, count(link_span));
	EXPECT_STREQ("config:26", read_file(PMU_DIR "/format/span"));
}

TEST_F(board, span_is_refused_where_a_selected_gpu_has_none)
{
	union description desc;
	int log = log_open();
	struct feed plain;

	EXPECT_EQ(EINVAL, refusal(ENERGY | SPAN | GAP, 0, 0));
	EXPECT_EQ(ENODEV, refusal(BUSY | SPAN, 0, 0));
	EXPECT_EQ(1, log_await(log, "has no span for busy"));
	EXPECT_EQ(ENODEV, refusal(UNAVAILABLE | SPAN, 0, 0));

	describe_default(&desc);
	plain = feed_add(&desc);
	EXPECT_EQ(ENODEV, refusal(ENERGY | SPAN, 0, 0));
	EXPECT_EQ(ENODEV, refusal(ENERGY | SPAN, plain.mask, 0));
	EXPECT_EQ(0, refusal(ENERGY | SPAN, board.feed.mask, 0));
}

TEST_F(board, span_covers_only_the_gpus_that_its_event_does)
{
	int span;

	board_describe(&other);
	other.desc.msg.channels[BOARD_TX].instances |= BIT(40);
	ASSERT_EQ(0, board_try_add(&other));
	EXPECT_EQ(ENODEV, refusal(LINK_TX | SPAN, board.feed.mask, BIT(40)));

	/* Only the first GPU is served, and only the second has that link. */
	span = open_running(LINK_TX | SPAN, 0, BIT(40));
	EXPECT_EQ(0, try_flush(board.feed.mask, GPU_PMU_MAX_FLUSH_MS));
	EXPECT_EQ(0, (unsigned int)board.nr_updates);
	EXPECT_EQ(0, count(span));
}

TEST_F(board, sysfs_shows_spans_and_delicate_events)
{
	int n = board.feed.index;

	EXPECT_STREQ("sampled", dev_file(n, "span/energy"));
	EXPECT_STREQ("exact", dev_file(n, "events/energy"));
	EXPECT_STREQ("exact", dev_file(n, "span/link_bytes_tx"));
	EXPECT_STREQ("common/device 0x3ffff", dev_file(n, "instances/link_bytes_tx"));
	EXPECT_STREQ("1", dev_file(n, "delicate/energy"));
	EXPECT_FALSE(exists(text(CLASS_DIR "/dev%d/span/busy", n)));
	EXPECT_FALSE(exists(text(CLASS_DIR "/dev%d/delicate/busy", n)));
}

#define REFUSED(err, change) do {					\
	struct gpu_pmu_feed_channel *channels = other.desc.msg.channels;\
									\
	board_describe(&other);						\
	(change);							\
	EXPECT_EQ(err, board_try_add(&other));				\
} while (0)

TEST_F(board, bad_spans_are_refused)
{
	REFUSED(EINVAL, channels[BOARD_ENERGY_SPAN].tile = 0);
	REFUSED(EINVAL, channels[BOARD_TX_SPAN].instances = 1);
	REFUSED(EINVAL, channels[BOARD_TX_SPAN].event = GPU_PMU_THROTTLED);
	REFUSED(EINVAL, channels[BOARD_TX_SPAN].event = GPU_PMU_UNAVAILABLE);
	REFUSED(EEXIST, channels[BOARD_TX_SPAN].event = GPU_PMU_ENERGY);

	/* Without the feature. */
	board_describe(&other);
	EXPECT_EQ(EINVAL, send_description(feed_connect(), &other.desc));
}

TEST_F(board, span_has_no_gap_of_its_own)
{
	int gap = start(UNAVAILABLE, 0, 0), span, log = log_open();
	uint64_t before;

	start(ENERGY, 0, 0);
	before = count(gap);
	board.left_out = BIT(BOARD_ENERGY_SPAN);
	span = start(ENERGY | SPAN, 0, 0);
	board.left_out = 0;
	flush_all();
	board.left_out = BIT(BOARD_ENERGY_SPAN);
	give(&board, BOARD_ENERGY_SPAN, 30);
	EXPECT_EQ(0, count(span));

	board.left_out = 0;
	flush_all();
	EXPECT_EQ(30, count(span));
	EXPECT_EQ(before, count(gap));
	EXPECT_EQ(0, log_count(log, "unavailable"));
}

TEST_F(board, span_is_a_gap_while_its_gpu_is_back_without_it)
{
	struct gpu_pmu_feed_channel *span = &board.desc.msg.channels[BOARD_ENERGY_SPAN];
	int gap = start(UNAVAILABLE, 0, 0);

	start(ENERGY | SPAN, 0, 0);
	board_remove(&board);
	span->event = GPU_PMU_BUSY;
	add_again();
	EXPECT_TRUE(rising(gap));

	board_remove(&board);
	span->event = GPU_PMU_ENERGY;
	add_again();
	EXPECT_FALSE(rising(gap));
}

static void give_tiles(struct board *to, uint64_t tile0, uint64_t tile1, uint64_t tile2)
{
	to->unsent[BOARD_BUSY] += tile0;
	to->unsent[BOARD_BUSY_TILE1] += tile1;
	give(to, BOARD_BUSY_TILE2, tile2);
}

TEST_F(board, time_is_the_mean_of_tiles_and_the_sum_of_gpus)
{
	int all, two, one, links;

	board_start(&other);
	all = start(BUSY, 0, 0);
	two = start(BUSY | TILE(0) | TILE(2), board.feed.mask, 0);
	one = start(BUSY | TILE(1), 0, 0);
	links = start(LINK_TX, 0, 0);

	give_tiles(&board, 1000, 2000, 6000);
	give_tiles(&other, 30, 30, 30);
	give(&board, BOARD_TX, 1);
	EXPECT_EQ(3030, count(all));
	EXPECT_EQ(3500, count(two));
	EXPECT_EQ(2030, count(one));
	EXPECT_EQ(BOARD_LINKS, count(links));

	/* No remainder is lost, however often the event is read. */
	for (int i = 1; i <= 6; i++) {
		give_tiles(&board, 0, 1, 0);
		EXPECT_EQ(3030 + i / 3, count(all));
	}
}

TEST_F(board, mean_skips_what_came_before_its_baseline)
{
	int early = start(BUSY, 0, 0), late;

	/* Tile 0 catches up a gap, during which the second event began. */
	board.left_out = BIT(BOARD_BUSY);
	give_tiles(&board, 9000, 0, 0);
	late = start(BUSY, 0, 0);
	give_tiles(&board, 0, 30, 30);
	board.left_out = 0;
	flush_all();
	give_tiles(&board, 300, 300, 300);
	EXPECT_EQ(3320, count(early));
	EXPECT_EQ(320, count(late));

	board_remove(&board);
	board.unsent[BOARD_BUSY] = 6000;
	add_again();
	give_tiles(&board, 3, 3, 3);
	EXPECT_EQ(3323, count(early));
}

TEST_F(board, samples_add_up_to_the_mean)
{
	struct perf_event_attr attr = gpu_attr(BUSY, 0, 0);
	struct sample sample;
	struct ring ring;
	int nr = 0;

	attr.sample_period = 1000;
	ring = ring_open(&attr, -1, 4);
	flush_all();
	give_tiles(&board, 5000, 5000, 5000);
	disable(ring.fd);
	while (ring_next(&ring, &sample))
		nr++;
	EXPECT_EQ(5, nr);
}

TEST_F(board, flush_tells_who_did_not_answer)
{
	uint64_t start_ns;
	int gap;

	board_start(&other);
	start(ENERGY, 0, 0);
	gap = start(UNAVAILABLE, other.feed.mask, 0);
	board_pause(&other);

	EXPECT_EQ(0, try_flush(other.feed.mask, GPU_PMU_MIN_FLUSH_MS));
	EXPECT_EQ(other.feed.mask, flushed.late);
	EXPECT_EQ(0, flushed.absent);
	EXPECT_TRUE(rising(gap));

	board_remove(&other);
	start_ns = now_ns();
	EXPECT_EQ(0, try_flush(0, GPU_PMU_MAX_FLUSH_MS));
	EXPECT_LT(now_ns() - start_ns, GPU_PMU_MAX_FLUSH_MS * MSEC);
	EXPECT_EQ(0, flushed.late);
	EXPECT_EQ(other.feed.mask, flushed.absent);
}

TEST_F(board, stopped_daemon_is_awaited_once_even_if_all_events_close)
{
	const uint32_t timeout_ms = 3000;
	uint64_t start_ns;
	int fd;

	board_pause(&board);
	fd = open_disabled(ENERGY, 0, 0);
	EXPECT_EQ(0, try_flush(0, timeout_ms));
	close(fd);

	start_ns = now_ns();
	open_disabled(ENERGY, 0, 0);
	EXPECT_EQ(0, try_flush(0, timeout_ms));
	EXPECT_EQ(board.feed.mask, flushed.late);
	EXPECT_LT(now_ns() - start_ns, timeout_ms * MSEC);

	board_serve(&board);
	WAIT_UNTIL(!try_flush(0, timeout_ms) && !flushed.late);
}

/* Each answer takes over half of the timeout, so the two together take more than all of it. */
TEST_F(board, slow_daemon_has_the_whole_timeout_for_each_request)
{
	const uint32_t timeout_ms = 6000, answer_us = 3200000;
	struct feed feed, earlier;
	union description desc;

	describe_default(&desc);
	feed = feed_add(&desc);
	feed_open_event(&feed, ENERGY, feed.mask, 0);
	feed_answer(&feed);

	if (!fork())
		_exit(try_flush(feed.mask, GPU_PMU_MAX_FLUSH_MS));
	feed_take(&feed);
	earlier = feed;
	usleep(answer_us);

	if (!fork())
		_exit(try_flush(feed.mask, timeout_ms) || flushed.late);
	feed_take(&feed);
	feed_push(&earlier, AT_ENERGY, 0);
	usleep(answer_us);
	feed_push(&feed, AT_ENERGY, 0);

	EXPECT_EQ(0, wait_for_child());
	EXPECT_EQ(0, wait_for_child());
}

TEST_F(board, flush_checks_its_argument)
{
	struct gpu_pmu_flush arg = { .timeout_ms = 1000, .reserved = 1 };

	EXPECT_EQ(ERANGE, try_flush(0, GPU_PMU_MIN_FLUSH_MS - 1));
	EXPECT_EQ(ERANGE, try_flush(0, GPU_PMU_MAX_FLUSH_MS + 1));
	EXPECT_EQ(EINVAL, ioctl(control_fd, GPU_PMU_IOC_FLUSH, &arg) ? errno : 0);
	EXPECT_EQ(EFAULT, ioctl(control_fd, GPU_PMU_IOC_FLUSH, NULL) ? errno : 0);

	/* With nothing open, no GPU is read. */
	flush_all();
	EXPECT_EQ(0, (unsigned int)board.nr_updates);
}

TEST_F(board, flush_ends_with_a_kill)
{
	pid_t pid;

	start(ENERGY, 0, 0);
	board_pause(&board);
	pid = fork();
	if (!pid)
		_exit(try_flush(0, GPU_PMU_MAX_FLUSH_MS));
	feed_take(&board.feed);
	kill(pid, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_for_child());
}

static void flush_without_capability(struct __test_metadata *_metadata)
{
	int fd = open_disabled(ENERGY, board.feed.mask, 0);

	/* An open alone proves nothing, as it comes before perf's check. */
	EXPECT_EQ(EPERM, try_flush(0, 1000));
	enable(fd);
	flush_all();
	EXPECT_EQ(board.feed.mask, flushed.devices);
	EXPECT_EQ(EPERM, try_flush(other.feed.mask, 1000));

	if (!fork())
		_exit(try_flush(0, 1000));
	EXPECT_EQ(EPERM, WEXITSTATUS(wait_for_child()));
	close(fd);
	EXPECT_EQ(EPERM, try_flush(0, 1000));
}

TEST_F(board, flush_is_for_those_who_count)
{
	board_start(&other);
	write_file(PARANOID, "0");
	become_nobody();
	flush_without_capability(_metadata);
}

TEST_F(board, flush_is_for_root_in_a_user_namespace)
{
	if (!exists("/proc/self/ns/user"))
		SKIP(return, "needs user namespaces");

	board_start(&other);
	write_file(PARANOID, "0");
	/* A process with threads cannot enter one. */
	if (!fork()) {
		if (unshare(CLONE_NEWUSER))
			die("making a user namespace: %m");
		flush_without_capability(_metadata);
		_exit(!__test_passed(_metadata));
	}
	EXPECT_EQ(0, wait_for_child());
}

TEST_F(board, baseline_read_sets_no_pace)
{
	int fd = open_running(ENERGY, 0, 0);

	usleep(20000);
	flush_all();
	count(fd);
	flush_all();
	EXPECT_EQ(0, board.feed.periods_us[BOARD_ENERGY]);

	usleep(200000);
	count(fd);
	flush_all();
	EXPECT_LE(200000, board.feed.periods_us[BOARD_ENERGY]);
}

TEST_F(board, placeholder_keeps_the_number_and_the_events)
{
	int index = board.feed.index, energy = start(ENERGY, 0, 0), busy, busy_gap;
	static union description real;

	real = board.desc;
	board_remove(&board);
	board_describe_placeholder(&board);
	add_again();
	EXPECT_EQ(index, board.feed.index);
	busy = start(BUSY, 0, 0);
	busy_gap = start(BUSY | GAP, 0, 0);
	give(&board, BOARD_ENERGY, 4);

	board_remove(&board);
	board.desc = real;
	add_again();
	EXPECT_EQ(index, board.feed.index);
	give(&board, BOARD_ENERGY, 50);
	EXPECT_EQ(54, count(energy));

	/* The whole GPU's counter has no successor among those of the tiles. */
	give_tiles(&board, 9, 9, 9);
	EXPECT_EQ(0, count(busy));
	EXPECT_TRUE(rising(busy_gap));
}

TEST_F(board, placeholder_does_not_lead_open_events_to_another_gpu)
{
	int index = board.feed.index, energy = start(ENERGY, 0, 0);
	static union description real;

	real = board.desc;
	strcpy(real.msg.uuid, "another");
	board_remove(&board);
	board_describe_placeholder(&board);
	add_again();
	board_remove(&board);
	board.desc = real;
	add_again();

	EXPECT_NE(index, board.feed.index);
	start(ENERGY, board.feed.mask, 0);
	give(&board, BOARD_ENERGY, 50);
	EXPECT_EQ(0, count(energy));
}

TEST_HARNESS_MAIN
