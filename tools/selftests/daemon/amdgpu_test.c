// SPDX-License-Identifier: GPL-2.0-only
/*
 * amdgpu's gpu_metrics through the daemon and the PMU. tools/tests/hw has the rest of its tests.
 * Only the case named "real" uses tables from GPUs.
 */
#include <kselftest_harness.h>

#include "amd_tables.h"

FIXTURE(amdgpu) {
	struct tree tree;
};

FIXTURE_SETUP(amdgpu)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	tree_init(&self->tree);
}

FIXTURE_TEARDOWN_PARENT(amdgpu)
{
	tree_remove(&self->tree);
}

static void save_all(const struct tree *tree)
{
	for (int i = 0; i < tree->nr_cards; i++)
		table_save(&tree->cards[i]);
}

static void start(struct tree *tree)
{
	save_all(tree);
	daemon_start(tree);
}

/* "exact", "sampled" or "absent" */
static const char *quality(const struct tree *tree, const struct card *card, const char *event)
{
	const char *file = text("events/%s", event);
	int n = card_number(tree, card);

	return exists(text(CLASS_DIR "/dev%d/%s", n, file)) ? dev_file(n, file) : "absent";
}

static void put_totals(struct card *card, const struct mi300_table *at, uint64_t step)
{
	table_put(card, at->energy, 8, BIT(40) + step * 7 * 65536);
	table_put(card, at->busy, 4, (uint32_t)(step * 300 - 100));
	table_put(card, at->busy + 4, 4, step * 200);
	for (int link = 0; link < 8; link++) {
		table_put(card, at->read + 8 * link, 8, step * link);
		table_put(card, at->write + 8 * link, 8, step * link * 100);
	}
	/* These wrap at 32 bits, even where the table has 64. */
	for (int i = 0; i < 3; i++)
		table_put(card, at->pcie + 8 * i, 8, (uint32_t)(step * (11 + i) - 5));
	for (int i = 0; at->naks && i < 2; i++)
		table_put(card, at->naks + 4 * i, 4, (uint32_t)(step * (21 + i) - 5));
}

TEST_F(amdgpu, synthetic_totals_of_1_4_to_1_8)
{
	static const struct {
		uint64_t config, links, count;
	} events[] = {
		{ ENERGY, 0, 7 * JOULE },
		{ DEVICE(BUSY), 0, 3 * MSEC },
		{ DEVICE(MEMORY_BANDWIDTH_BUSY), 0, 2 * MSEC },
		{ DEVICE(LINK_BYTES_RX), BIT(7), 7 * 1024 },
		{ DEVICE(LINK_BYTES_TX), BIT(1) | BIT(2), 300 * 1024 },
		{ XGMI(BEATS_RX), 0, 28 * 32 },
		{ XGMI(BEATS_TX), 0, 2800 * 32 },
		{ DEVICE(PCIE_RECOVERIES), 0, 11 },
		{ DEVICE(PCIE_REPLAYS), 0, 12 },
		{ DEVICE(PCIE_REPLAY_ROLLOVERS), 0, 13 },
		{ DEVICE(PCIE_NAKS_TX), 0, 21 },
		{ DEVICE(PCIE_NAKS_RX), 0, 22 },
	};
	int fds[ARRAY_SIZE(mi300_tables)][ARRAY_SIZE(events)];
	struct tree *tree = &self->tree;

	for (size_t i = 0; i < ARRAY_SIZE(mi300_tables); i++)
		put_totals(add_blank_mi300(tree, &mi300_tables[i]), &mi300_tables[i], 0);
	start(tree);

	for (size_t i = 0; i < ARRAY_SIZE(mi300_tables); i++) {
		size_t nr = ARRAY_SIZE(events) - (mi300_tables[i].naks ? 0 : 2);
		struct card *card = &tree->cards[i];

		for (size_t e = 0; e < nr; e++)
			fds[i][e] = open_running(events[e].config, card_mask(tree, card),
						 events[e].links);
		put_totals(card, &mi300_tables[i], 1);
		table_save(card);
		flush();
		for (size_t e = 0; e < nr; e++) {
			EXPECT_EQ(events[e].count, count(fds[i][e]));
			close(fds[i][e]);
		}
	}
	EXPECT_EQ(ENODEV, refusal(BEATS, 0, BIT(0)));
	EXPECT_STREQ("absent", quality(tree, &tree->cards[0], "pcie_naks_tx"));
	EXPECT_STREQ("exact", quality(tree, &tree->cards[1], "pcie_naks_tx"));
}

/* Eight XCDs in @nr partitions. XCD n has been busy for @step * (n + 1) ms. */
static void put_xcds(struct card *card, const struct mi300_table *at, int nr, uint64_t step)
{
	int each = 8 / nr;

	table_blank(card, 1, at->content, at->size);
	table_put(card, at->energy, 8, BIT(40));
	table_put(card, at->busy, 4, step);
	table_put(card, at->partitions, 2, nr);
	for (int xcd = 0; xcd < 8; xcd++)
		table_put(card, at->xcds + xcd / each * at->stride + xcd % each * 8, 8,
			  BIT(40) + step * (xcd + 1) * 100);
}

TEST_F(amdgpu, synthetic_xcds_are_tiles_however_partitioned)
{
	struct tree *tree = &self->tree;

	for (const struct mi300_table *at = V1_6; at <= V1_8; at++)
		put_xcds(add_blank_mi300(tree, at), at, 1, 0);
	start(tree);

	for (const struct mi300_table *at = V1_6; at <= V1_8; at++) {
		struct card *card = &tree->cards[at - V1_6];
		int all = open_running(DEVICE(BUSY), card_mask(tree, card), 0);
		int sixth = open_running(DEVICE(BUSY) | TILE(5), card_mask(tree, card), 0);

		for (int step = 1; step <= 4; step++) {
			put_xcds(card, at, 1 << (step - 1), step);
			table_save(card);
			EXPECT_EQ(step * 36 * MSEC / 8, fresh(all));
			EXPECT_EQ(step * 6 * MSEC, count(sixth));
		}
		close(all);
		close(sixth);
	}
}

/* amdgpu fails the read during a reset, after which the totals start again. */
TEST_F(amdgpu, synthetic_failed_read_is_a_gap)
{
	struct card *card = add_blank_mi300(&self->tree, V1_8);
	int fd, gap;

	put_totals(card, V1_8, 0);
	start(&self->tree);
	fd = open_running(DEVICE(PCIE_REPLAYS), 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);

	unlink(text("%s/gpu_metrics", card->dir));
	flush();
	EXPECT_TRUE(rising(gap));
	EXPECT_EQ(1, occurrences(daemon_said(&self->tree), "cannot read gpu_metrics"));

	for (int step = 1; step <= 2; step++) {
		put_totals(card, V1_8, step);
		table_save(card);
		EXPECT_EQ((step - 1) * 12, fresh(fd));
	}
}

/* The first capture stands still while it says 36 W, and the second catches up. */
TEST_F(amdgpu, real_mi100_total_that_sticks_is_a_gap_and_loses_nothing)
{
	struct card *card = add_amd_card(&self->tree, MI100, 3);
	int fd, gap;

	if (missing_captures())
		SKIP(return, "%s", missing_captures());

	table_load(card, "v1_3-mi100-t0");
	start(&self->tree);
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);
	WAIT_UNTIL(strstr(daemon_said(&self->tree), "energy stands still"));
	EXPECT_TRUE(rising(gap));

	table_load(card, "v1_3-mi100-t1");
	table_save(card);
	EXPECT_EQ(370 * JOULE, fresh(fd));
}

TEST_HARNESS_MAIN
