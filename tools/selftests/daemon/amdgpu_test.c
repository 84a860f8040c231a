// SPDX-License-Identifier: GPL-2.0-only
/*
 * amdgpu's gpu_metrics: the parser alone, and then each revision through the daemon.
 * Only the cases named "real" use tables from GPUs. All the others are synthetic.
 */
#include "../../lib/hw/amdgpu/table.c"	/* NOLINT(bugprone-suspicious-include) */

#include <kselftest_harness.h>

#include "tree.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

/* From the kernel source that the harness is in. */
#include <../../../drivers/gpu/drm/amd/include/kgd_pp_interface.h>

#define NONE		UINT64_MAX
#define NAVI48		0x7550
#define VEGA20		0x66a1
#define PHOENIX		0x15bf
#define RENOIR		0x1636
#define CEZANNE		0x1638
#define VAN_GOGH	0x163f
#define RAPHAEL		0x164e
#define STRIX		0x150e

static char error[160];

/* A synthetic table that fills nothing. */
static void blank(struct card *card, int format, int content, size_t size)
{
	memset(card->table, 0xff, sizeof(card->table));
	card->size = size;
	table_put(card, 0, 2, size);
	card->table[2] = format;
	card->table[3] = content;
}

static void blank_1_9(struct card *card)
{
	blank(card, 1, 9, 8);
	table_put(card, 4, 4, 0);
}

/* Appends a record of zeros to a 1.9 table, and returns where its values are. */
static size_t add_record(struct card *card, int id, size_t bytes, int count)
{
	size_t at = card->size + 8;
	uint32_t nr;

	table_put(card, card->size, 8, count | id << 10 | 2 * __builtin_ctz(bytes) << 20);
	memset(card->table + at, 0, bytes * count);
	card->size = at + bytes * count;
	table_put(card, 0, 2, card->size);
	memcpy(&nr, card->table + 4, sizeof(nr));
	table_put(card, 4, 4, nr + 1);
	return at;
}

static const char *complaint(const struct card *card)
{
	struct metrics_layout layout;

	return metrics_parse(&layout, card->table, card->size, error, sizeof(error)) ? "" : error;
}

static struct metrics_layout layout_of(const struct card *card)
{
	struct metrics_layout layout;

	if (!metrics_parse(&layout, card->table, card->size, error, sizeof(error)))
		die("%s", error);
	return layout;
}

static uint64_t decoded(const struct card *card, enum metrics_field field, size_t index)
{
	struct metrics_layout layout = layout_of(card);
	uint64_t value;

	return metrics_get(&layout, card->table, field, index, &value) ? value : NONE;
}

TEST(real_captures_decode)
{
	static const struct {
		const char *name;
		uint64_t clock, energy, power, activity;
	} captures[] = {
		{ "v1_3-mi100-t0", 1655390401568, 59231, 36, 0 },
		{ "v1_3-mi100-t1", 1665675829673, 59601, 35, 0 },
		{ "v1_3-rx6900xt", 533474291244, 17691682, 36, 3 },
		{ "v1_3-rx7600s", 550594368957, 0, 1, 0 },
		{ "v1_3-rx7800xt", 2905311021620, 0, 32, 24 },
		{ "v1_3-rx9070", 35459650217290, 0, 49, 25 },
		{ "v1_3-rx9070xt", 271401782908133, 0, 8, 0 },
		{ "v1_3-dgpu", 819432827879538, 3284043806, 33, 64 },
		{ "v2_1-phoenix", 406209264197600, NONE, 3401, 79 },
		{ "v2_2-apu", 1253770633581118, NONE, 18844, 100 },
		{ "v3_0-strixpoint", 152155057130097, NONE, 9839, 3 },
	};
	static const uint64_t strix_throttles[] = { 28, 1868, 92382, 257, 1795, 0, 0 };
	struct card card;

	if (missing_captures())
		SKIP(return, "%s", missing_captures());

	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		table_load(&card, captures[i].name);
		EXPECT_EQ(captures[i].clock, decoded(&card, METRIC_CLOCK, 0));
		EXPECT_EQ(captures[i].energy, decoded(&card, METRIC_ENERGY, 0));
		EXPECT_EQ(captures[i].power, decoded(&card, METRIC_POWER, 0));
		EXPECT_EQ(captures[i].activity, decoded(&card, METRIC_ACTIVITY, 0));
		EXPECT_EQ(NONE, decoded(&card, METRIC_BUSY, 0));
		EXPECT_EQ(NONE, decoded(&card, METRIC_XGMI_READ, 0));
	}
	for (size_t i = 0; i < ARRAY_SIZE(strix_throttles); i++)
		EXPECT_EQ(strix_throttles[i], decoded(&card, METRIC_APU_THROTTLES, i));
}

/* The last argument is the member of the kernel's struct that the field should be. */
#define KERNEL(f, c, field, ...) {						\
	#f "." #c, sizeof(struct gpu_metrics_v##f##_##c), METRIC_##field,	\
	offsetof(struct gpu_metrics_v##f##_##c, __VA_ARGS__),			\
	sizeof(((struct gpu_metrics_v##f##_##c *)0)->__VA_ARGS__) }

/* Linux 6.12 has every revision but 1.6 to 1.9. */
TEST(offsets_are_the_kernel_s)
{
	static const struct {
		const char *revision;
		size_t size;
		enum metrics_field field;
		size_t offset, bytes;
	} members[] = {
		KERNEL(1, 0, CLOCK, system_clock_counter),
		KERNEL(1, 0, ACTIVITY, average_gfx_activity),
		KERNEL(1, 0, POWER, average_socket_power),
		KERNEL(1, 0, ENERGY, energy_accumulator),
		KERNEL(1, 1, CLOCK, system_clock_counter),
		KERNEL(1, 1, ACTIVITY, average_gfx_activity),
		KERNEL(1, 1, POWER, average_socket_power),
		KERNEL(1, 1, ENERGY, energy_accumulator),
		KERNEL(1, 1, BUSY, gfx_activity_acc),
		KERNEL(1, 2, CLOCK, system_clock_counter),
		KERNEL(1, 2, ACTIVITY, average_gfx_activity),
		KERNEL(1, 2, POWER, average_socket_power),
		KERNEL(1, 2, ENERGY, energy_accumulator),
		KERNEL(1, 2, BUSY, gfx_activity_acc),
		KERNEL(1, 3, CLOCK, system_clock_counter),
		KERNEL(1, 3, ACTIVITY, average_gfx_activity),
		KERNEL(1, 3, POWER, average_socket_power),
		KERNEL(1, 3, ENERGY, energy_accumulator),
		KERNEL(1, 3, BUSY, gfx_activity_acc),
		KERNEL(1, 4, CLOCK, system_clock_counter),
		KERNEL(1, 4, ACTIVITY, average_gfx_activity),
		KERNEL(1, 4, POWER, curr_socket_power),
		KERNEL(1, 4, ENERGY, energy_accumulator),
		KERNEL(1, 4, BUSY, gfx_activity_acc),
		KERNEL(1, 4, RECOVERIES, pcie_l0_to_recov_count_acc),
		KERNEL(1, 4, REPLAYS, pcie_replay_count_acc),
		KERNEL(1, 4, ROLLOVERS, pcie_replay_rover_count_acc),
		KERNEL(1, 4, XGMI_READ, xgmi_read_data_acc),
		KERNEL(1, 4, XGMI_WRITE, xgmi_write_data_acc),
		KERNEL(1, 5, CLOCK, system_clock_counter),
		KERNEL(1, 5, ACTIVITY, average_gfx_activity),
		KERNEL(1, 5, POWER, curr_socket_power),
		KERNEL(1, 5, ENERGY, energy_accumulator),
		KERNEL(1, 5, BUSY, gfx_activity_acc),
		KERNEL(1, 5, RECOVERIES, pcie_l0_to_recov_count_acc),
		KERNEL(1, 5, REPLAYS, pcie_replay_count_acc),
		KERNEL(1, 5, ROLLOVERS, pcie_replay_rover_count_acc),
		KERNEL(1, 5, XGMI_READ, xgmi_read_data_acc),
		KERNEL(1, 5, XGMI_WRITE, xgmi_write_data_acc),
		KERNEL(1, 5, NAKS_SENT, pcie_nak_sent_count_acc),
		KERNEL(1, 5, NAKS_RECEIVED, pcie_nak_rcvd_count_acc),
		KERNEL(2, 0, CLOCK, system_clock_counter),
		KERNEL(2, 0, ACTIVITY, average_gfx_activity),
		KERNEL(2, 0, POWER, average_socket_power),
		KERNEL(2, 1, CLOCK, system_clock_counter),
		KERNEL(2, 1, ACTIVITY, average_gfx_activity),
		KERNEL(2, 1, POWER, average_socket_power),
		KERNEL(2, 2, CLOCK, system_clock_counter),
		KERNEL(2, 2, ACTIVITY, average_gfx_activity),
		KERNEL(2, 2, POWER, average_socket_power),
		KERNEL(2, 3, CLOCK, system_clock_counter),
		KERNEL(2, 3, ACTIVITY, average_gfx_activity),
		KERNEL(2, 3, POWER, average_socket_power),
		KERNEL(2, 4, CLOCK, system_clock_counter),
		KERNEL(2, 4, ACTIVITY, average_gfx_activity),
		KERNEL(2, 4, POWER, average_socket_power),
		KERNEL(3, 0, CLOCK, system_clock_counter),
		KERNEL(3, 0, ACTIVITY, average_gfx_activity),
		KERNEL(3, 0, POWER, average_socket_power),
		KERNEL(3, 0, APU_POWER, average_apu_power),
	};
	struct metrics_place place;
	struct card card;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		blank(&card, members[i].revision[0] - '0', members[i].revision[2] - '0',
		      members[i].size);
		place = layout_of(&card).places[members[i].field];
		EXPECT_EQ(members[i].offset, place.offset);
		EXPECT_EQ(members[i].bytes, place.bytes * place.count);
	}
}

TEST(synthetic_1_9_records)
{
	struct card card;
	size_t at;

	/* An unknown record of odd length leaves the rest unaligned. */
	blank_1_9(&card);
	add_record(&card, 1000, 1, 3);
	at = add_record(&card, 29, 8, 8);
	/* The driver's own tag for it, with its unit. */
	table_put(&card, at - 8, 8, 0x09607408);
	table_put(&card, at + 8 * 7, 8, 2757052542);
	table_put(&card, add_record(&card, 29, 8, 8) + 8 * 7, 8, 1);
	table_put(&card, add_record(&card, 9, 8, 1), 8, BIT(40));
	table_put(&card, add_record(&card, 20, 4, 1), 4, UINT32_MAX);
	add_record(&card, 7, 8, 2);
	add_record(&card, 43, 8, METRICS_MAX_XCDS + 1);

	EXPECT_EQ(2757052542, decoded(&card, METRIC_XGMI_READ, 7));
	EXPECT_EQ(NONE, decoded(&card, METRIC_XGMI_READ, 8));
	EXPECT_EQ(BIT(40), decoded(&card, METRIC_TICKS, 0));
	EXPECT_EQ(NONE, decoded(&card, METRIC_BUSY, 0));
	EXPECT_EQ(NONE, decoded(&card, METRIC_ENERGY, 0));
	EXPECT_EQ(NONE, decoded(&card, METRIC_XCD_BUSY, 0));
}

TEST(synthetic_1_9_damage)
{
	struct card card;

	blank(&card, 1, 9, 6);
	EXPECT_STREQ("gpu_metrics 1.9 has no count of records", complaint(&card));

	blank_1_9(&card);
	add_record(&card, 7, 8, 1);
	table_put(&card, 4, 4, UINT32_MAX);
	EXPECT_STREQ("gpu_metrics 1.9 has fewer records than it says", complaint(&card));

	table_put(&card, 4, 4, 1);
	table_put(&card, 8, 8, 2 | 7 << 10 | 6 << 20);
	EXPECT_STREQ("gpu_metrics 1.9 has a record that runs past its end", complaint(&card));
	table_put(&card, 8, 8, 1 | 7 << 10 | 8 << 20);
	EXPECT_STREQ("gpu_metrics 1.9 has a record of an unknown type", complaint(&card));
	card.size--;
	EXPECT_STREQ("gpu_metrics is truncated: 23 of 24 bytes", complaint(&card));
}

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

static struct card *add_synthetic(struct tree *tree, unsigned int id, int format, int content,
				  size_t size)
{
	struct card *card = add_amd_card(tree, id, 3);

	blank(card, format, content, size);
	return card;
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

/* Offsets as AMD's header gives them, written out apart from the parser's. Zero for none. */
static const struct mi300 {
	int content;
	size_t size, energy, busy, pcie, naks, read, write, ticks, partitions, xcds, stride;
} mi300s[] = {
	{ 4, 288, 24, 56, 80, 0, 104, 168, 0, 0, 0, 0 },
	{ 5, 360, 88, 120, 144, 168, 176, 240, 0, 0, 0, 0 },
	{ 6, 1664, 16, 68, 96, 120, 128, 192, 32, 306, 416, 168 },
	{ 7, 2208, 24, 76, 104, 128, 136, 200, 40, 338, 448, 232 },
	{ 8, 3872, 24, 76, 104, 128, 136, 200, 40, 338, 464, 440 },
};

#define V1_6	(&mi300s[2])
#define V1_8	(&mi300s[4])

static struct card *add_mi300(struct tree *tree, const struct mi300 *at)
{
	return add_synthetic(tree, MI300, 1, at->content, at->size);
}

static void put_totals(struct card *card, const struct mi300 *at, uint64_t step)
{
	table_put(card, at->energy, 8, step * 7 * 65536);
	table_put(card, at->busy, 4, (uint32_t)(step * 300 - 100));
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
		{ DEVICE(LINK_BYTES_RX), BIT(7), 7 * 1024 },
		{ DEVICE(LINK_BYTES_TX), BIT(0) | BIT(2), 200 * 1024 },
		{ XGMI(BEATS_RX), 0, 28 * 32 },
		{ XGMI(BEATS_TX), 0, 2800 * 32 },
		{ DEVICE(PCIE_RECOVERIES), 0, 11 },
		{ DEVICE(PCIE_REPLAYS), 0, 12 },
		{ DEVICE(PCIE_REPLAY_ROLLOVERS), 0, 13 },
		{ DEVICE(PCIE_NAKS_TX), 0, 21 },
		{ DEVICE(PCIE_NAKS_RX), 0, 22 },
	};
	int fds[ARRAY_SIZE(mi300s)][ARRAY_SIZE(events)];
	struct tree *tree = &self->tree;

	for (size_t i = 0; i < ARRAY_SIZE(mi300s); i++)
		put_totals(add_mi300(tree, &mi300s[i]), &mi300s[i], 0);
	start(tree);

	for (size_t i = 0; i < ARRAY_SIZE(mi300s); i++) {
		size_t nr = ARRAY_SIZE(events) - (mi300s[i].naks ? 0 : 2);
		struct card *card = &tree->cards[i];

		for (size_t e = 0; e < nr; e++)
			fds[i][e] = open_running(events[e].config, card_mask(tree, card),
						 events[e].links);
		put_totals(card, &mi300s[i], 1);
		table_save(card);
		flush();
		for (size_t e = 0; e < nr; e++) {
			EXPECT_EQ(events[e].count, count(fds[i][e]));
			close(fds[i][e]);
		}
	}
	EXPECT_STREQ("absent", quality(tree, &tree->cards[0], "pcie_naks_tx"));
	EXPECT_STREQ("exact", quality(tree, &tree->cards[1], "pcie_naks_tx"));
}

/* Eight XCDs in @nr partitions. XCD n has been busy for @step * (n + 1) ms. */
static void put_xcds(struct card *card, const struct mi300 *at, int nr, uint64_t step)
{
	int each = 8 / nr;

	blank(card, 1, at->content, at->size);
	table_put(card, at->busy, 4, step);
	table_put(card, at->partitions, 2, nr);
	for (int xcd = 0; xcd < 8; xcd++)
		table_put(card, at->xcds + xcd / each * at->stride + xcd % each * 8, 8,
			  BIT(40) + step * (xcd + 1) * 100);
}

TEST_F(amdgpu, synthetic_xcds_are_tiles_however_partitioned)
{
	struct tree *tree = &self->tree;

	for (const struct mi300 *at = V1_6; at <= V1_8; at++)
		put_xcds(add_mi300(tree, at), at, 1, 0);
	start(tree);

	for (const struct mi300 *at = V1_6; at <= V1_8; at++) {
		struct card *card = &tree->cards[at - V1_6];
		int all = open_running(DEVICE(BUSY), card_mask(tree, card), 0);
		int sixth = open_running(DEVICE(BUSY) | TILE(5), card_mask(tree, card), 0);

		for (int step = 1; step <= 4; step++) {
			put_xcds(card, at, 1 << (step - 1), step);
			table_save(card);
			EXPECT_EQ(step * 36 * MSEC, fresh(all));
			EXPECT_EQ(step * 6 * MSEC, count(sixth));
		}
		close(all);
		close(sixth);
	}
}

/* Reason n was in force for 1 / 2^n of the ticks. The ticks wrap during the second step. */
static void put_throttles(struct card *card, const struct mi300 *at, uint32_t step)
{
	table_put(card, at->ticks, 4, step * 1024 - 1500);
	for (int i = 0; i < 5; i++)
		table_put(card, at->ticks + 4 + 4 * i, 4, 585613 + step * (1024 >> i));
}

TEST_F(amdgpu, synthetic_throttling_is_a_share_of_the_ticks)
{
	static const uint64_t reasons[] = {
		DEVICE(THROTTLED_EXTERNAL), DEVICE(THROTTLED_POWER), DEVICE(THROTTLED_THERMAL),
		DEVICE(THROTTLED_VR_THERMAL), DEVICE(THROTTLED_MEMORY_THERMAL),
	};
	struct tree *tree = &self->tree;

	for (const struct mi300 *at = V1_6; at <= V1_8; at++)
		put_throttles(add_mi300(tree, at), at, 0);
	start(tree);

	for (const struct mi300 *at = V1_6; at <= V1_8; at++) {
		struct card *card = &tree->cards[at - V1_6];
		uint64_t before[5], outer, inner, whole;
		int fds[5];

		for (int i = 0; i < 5; i++)
			fds[i] = open_running(reasons[i], card_mask(tree, card), 0);
		outer = now_ns();
		put_throttles(card, at, 1);
		table_save(card);
		flush();
		for (int i = 0; i < 5; i++)
			before[i] = count(fds[i]);

		/* A table that the driver has only stamped anew says nothing yet. */
		inner = now_ns();
		table_set(card, at->energy + 8, 8, inner);
		EXPECT_EQ(before[0], fresh(fds[0]));
		inner = now_ns() - inner;

		put_throttles(card, at, 2);
		table_save(card);
		whole = fresh(fds[0]) - before[0];
		EXPECT_GE(whole, inner);
		/* A read may have begun before the table changed, so allow for all of that. */
		EXPECT_LE(whole, now_ns() - outer + before[0]);
		for (int i = 0; i < 5; i++) {
			EXPECT_EQ(whole >> i, count(fds[i]) - before[i]);
			close(fds[i]);
		}
	}
}

/* With @padding, every record is somewhere else. */
static void put_1_9(struct card *card, int padding, uint64_t step)
{
	size_t xcds;

	blank_1_9(card);
	add_record(card, 999, 1, padding);
	table_put(card, add_record(card, 7, 8, 1), 8, step * 65536);
	table_put(card, add_record(card, 9, 8, 1), 8, BIT(40) + step * 1000);
	for (int id = 10; id <= 14; id++)
		table_put(card, add_record(card, id, 4, 1), 4, id == 11 ? step * 1000 : 0);
	for (int id = 24; id <= 28; id++)
		table_put(card, add_record(card, id, 4, 1), 4, step * id);
	table_put(card, add_record(card, 29, 8, 8) + 8 * 3, 8, step * 5);
	table_put(card, add_record(card, 30, 8, 1), 8, step * 9);
	xcds = add_record(card, 43, 8, 8);
	table_put(card, xcds + 8 * 2, 8, step * 100);
	table_put(card, xcds + 8 * 7, 8, NONE);
	add_record(card, 998, 1, 9 - padding);
}

TEST_F(amdgpu, synthetic_1_9_even_when_its_records_move)
{
	static const struct {
		uint64_t config, links, count;
	} events[] = {
		{ ENERGY, 0, JOULE },
		{ DEVICE(BUSY) | TILE(2), 0, MSEC },
		{ DEVICE(LINK_BYTES_RX), BIT(3), 5 * 1024 },
		{ DEVICE(LINK_BYTES_TX), 0, 9 * 1024 },
		{ DEVICE(PCIE_RECOVERIES), 0, 24 },
		{ DEVICE(PCIE_REPLAYS), 0, 25 },
		{ DEVICE(PCIE_REPLAY_ROLLOVERS), 0, 26 },
		{ DEVICE(PCIE_NAKS_TX), 0, 27 },
		{ DEVICE(PCIE_NAKS_RX), 0, 28 },
		{ DEVICE(THROTTLED_THERMAL), 0, 0 },
	};
	struct card *card = add_amd_card(&self->tree, MI300, 3);
	int fds[ARRAY_SIZE(events)], power, gap;

	put_1_9(card, 1, 0);
	start(&self->tree);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		fds[i] = open_running(events[i].config, 0, events[i].links);
	power = open_running(DEVICE(THROTTLED_POWER), 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);
	EXPECT_EQ(ENODEV, refusal(DEVICE(BUSY) | TILE(7), 0, 0));

	for (int step = 1; step <= 2; step++) {
		put_1_9(card, step, step);
		table_save(card);
		flush();
		for (size_t i = 0; i < ARRAY_SIZE(events); i++)
			EXPECT_EQ(step * events[i].count, count(fds[i]));
	}
	EXPECT_GT(count(power), 0);

	blank_1_9(card);
	table_put(card, add_record(card, 7, 4, 1), 4, 9 * 65536);
	table_save(card);
	EXPECT_EQ(2 * JOULE, fresh(fds[0]));
	EXPECT_TRUE(rising(gap));
	EXPECT_EQ(1, occurrences(daemon_said(&self->tree), "has changed its fields"));
}

TEST_F(amdgpu, synthetic_energy_of_1_0_to_1_2)
{
	static const size_t sizes[] = { 80, 96, 104 };
	struct tree *tree = &self->tree;
	int fd;

	for (int i = 0; i < 3; i++)
		table_put(add_synthetic(tree, MI100, 1, i, sizes[i]), i ? 24 : 36, i ? 8 : 4,
			  UINT32_MAX - 1);
	start(tree);
	fd = open_running(ENERGY, 0, 0);
	for (int i = 0; i < 3; i++) {
		table_set(&tree->cards[i], i ? 24 : 36, i ? 8 : 4, 8);
		EXPECT_EQ((i + 1) * 10 * JOULE, fresh(fd));
	}
}

/* amdgpu fails the read during a reset, after which the totals start again. */
TEST_F(amdgpu, synthetic_failed_read_is_a_gap)
{
	struct card *card = add_mi300(&self->tree, V1_8);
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

/* What a card's gauges should come to. Zero is for an event that must be absent. */
struct rates {
	bool apu;
	double watts;
	double busy;
};

/* A gauge counts for longer than the sleep, and for less than the whole of this. */
static void expect_rates(struct __test_metadata *_metadata, const struct tree *tree,
			 const struct card *card, struct rates rates)
{
	const uint64_t configs[] = { rates.apu ? DEVICE(PACKAGE_ENERGY) : ENERGY, DEVICE(BUSY) };
	const char * const names[] = { rates.apu ? "package_energy" : "energy", "busy" };
	const double per_ns[] = { rates.watts / 1000, rates.busy };

	EXPECT_STREQ("absent", quality(tree, card, rates.apu ? "energy" : "package_energy"));
	for (int i = 0; i < 2; i++) {
		uint64_t begin = now_ns(), counted;
		int fd;

		EXPECT_STREQ(per_ns[i] ? "sampled" : "absent", quality(tree, card, names[i]));
		if (!per_ns[i])
			continue;

		fd = open_running(configs[i], card_mask(tree, card), 0);
		usleep(20000);
		counted = fresh(fd);
		EXPECT_GE(counted + 1, (uint64_t)(per_ns[i] * 20 * MSEC))
			TH_LOG("%s of %s", names[i], card->bus_id);
		EXPECT_LE(counted, (uint64_t)(per_ns[i] * (now_ns() - begin)) + 1)
			TH_LOG("%s of %s", names[i], card->bus_id);
		close(fd);
	}
}

TEST_F(amdgpu, synthetic_gauges_are_scaled_by_chip_and_firmware)
{
	static const struct {
		unsigned int id;
		int format, content;
		size_t size, activity, power;
		const char *firmware;
		struct rates rates;
	} chips[] = {
		{ VEGA20, 1, 0, 80, 28, 34, NULL, { false, 900, 0.8 } },
		{ NAVI31, 1, 3, 120, 16, 22, NULL, { false, 900, 0.8 } },
		{ RENOIR, 2, 0, 120, 40, 44, "0x003731ff\n", { true, 0.9, 0.008 } },
		{ RENOIR, 2, 2, 128, 28, 40, "0x00373200\n", { true, 900, 0.008 } },
		{ CEZANNE, 2, 2, 128, 28, 40, "0x0040000e\n", { true, 0.9, 0.008 } },
		{ CEZANNE, 2, 2, 128, 28, 40, NULL, { true, 0, 0.008 } },
		{ RAPHAEL, 2, 1, 120, 28, 40, NULL, { true, 0, 0.008 } },
		{ VAN_GOGH, 2, 3, 152, 28, 40, NULL, { true, 0.9, 0 } },
		{ 0x1234, 2, 4, 168, 28, 40, NULL, { true, 0.9, 0 } },
		{ STRIX, 3, 0, 264, 42, 112, "0x005d4600\n", { true, 0.9, 0.008 } },
		{ STRIX, 3, 0, 264, 42, 120, "0x005d4700\n", { true, 0.9, 0.8 } },
	};
	struct tree *tree = &self->tree;

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		struct card *card = add_synthetic(tree, chips[i].id, chips[i].format,
						  chips[i].content, chips[i].size);

		table_put(card, chips[i].activity, 2, 80);
		table_put(card, chips[i].power, chips[i].format == 3 ? 4 : 2, 900);
		if (chips[i].firmware)
			card_write(card, "fw_version/smc_fw_version", chips[i].firmware);
	}
	/* Old RDNA3 firmware fills energy, in no known unit. */
	table_put(&tree->cards[1], V3_ENERGY, 8, 12345);
	/* A discrete GPU that shares the APU's budget adds to socket power. */
	table_put(&tree->cards[10], 112, 4, 150000);
	start(tree);

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		expect_rates(_metadata, tree, &tree->cards[i], chips[i].rates);
}

TEST_F(amdgpu, real_captures_of_gauges)
{
	static const struct {
		unsigned int id;
		const char *name;
		struct rates rates;
	} captures[] = {
		{ 0x747e, "v1_3-rx7800xt", { false, 32, 0.24 } },
		{ NAVI48, "v1_3-rx9070", { false, 49, 0.25 } },
		{ PHOENIX, "v2_1-phoenix", { true, 3.401, 0.0079 } },
		{ STRIX, "v3_0-strixpoint", { true, 9.839, 0.03 } },
	};
	struct tree *tree = &self->tree;

	if (missing_captures())
		SKIP(return, "%s", missing_captures());

	for (size_t i = 0; i < ARRAY_SIZE(captures); i++)
		table_load(add_amd_card(tree, captures[i].id, 3), captures[i].name);
	start(tree);
	for (size_t i = 0; i < ARRAY_SIZE(captures); i++)
		expect_rates(_metadata, tree, &tree->cards[i], captures[i].rates);
}

TEST_F(amdgpu, synthetic_tables_get_reasons_for_what_is_absent)
{
	static const char * const lines[][2] = {
		{ "energy", "it reads zero; an MI200's first die reports for both" },
		{ "energy", "an APU's figure includes its CPU" },
		{ "pcie_replays", "this GPU does not fill it in amdgpu gpu_metrics 1.5" },
		{ "throttled_power", "amdgpu gpu_metrics 1.5 has no field for it" },
		{ "throttled_power", "the unit of an APU's throttle counts is not known" },
		{ "pcie_bytes_tx", "gpu_metrics has no PCIe traffic by direction" },
		{ "busy", "this chip's activity may be in percent or in hundredths" },
	};
	struct tree *tree = &self->tree;
	struct card *second_die = add_synthetic(tree, MI200, 1, 3, 120), *card;
	const char *said;

	table_put(second_die, 22, 2, 0);
	table_put(second_die, V3_ENERGY, 8, 0);
	table_put(second_die, V3_BUSY, 4, 0);
	table_put(add_synthetic(tree, MI300A, 1, 5, 360), V5_ENERGY, 8, 1);
	card = add_synthetic(tree, STRIX, 3, 0, 264);
	table_put(card, 112, 4, 1);
	table_put(card, 228, 4, 28);
	card = add_synthetic(tree, VAN_GOGH, 2, 2, 128);
	table_put(card, 28, 2, 1);
	table_put(card, 40, 2, 1);
	card = add_synthetic(tree, 0x1234, 2, 2, 128);
	table_put(card, 28, 2, 1);
	table_put(card, 40, 2, 1);
	save_all(tree);

	said = tree_probe(tree);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		EXPECT_GT(occurrences(said, text(" %-26s absent  %s", lines[i][0], lines[i][1])), 0)
			TH_LOG("no \"%s\" in: %s", lines[i][1], said);
	}
	EXPECT_EQ(1, occurrences(said, "1002:1234 fills no counter whose unit is known"));
}

TEST_HARNESS_MAIN
