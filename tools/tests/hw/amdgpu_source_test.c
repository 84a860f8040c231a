// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sources of amdgpu under the poller. Only the cases named "real" use tables from GPUs.
 */
#include "stage.h"
#include "amd_tables.h"

#define MI250		0x740c
#define MI210		0x740f
#define VEGA10		0x687f
#define RAVEN		0x15dd

#define BUSY		DEVICE(BUSY)
#define PACKAGE		DEVICE(PACKAGE_ENERGY)
#define LINK_TX		DEVICE(LINK_BYTES_TX)
#define V3_POWER	22

/* What a card's gauges should come to. Zero is for an event that must be absent. */
struct rates {
	bool apu;
	double watts;
	double busy;
};

static void expect_rates(struct __test_metadata *_metadata, const struct card *card,
			 struct rates rates)
{
	uint32_t energy = rates.apu ? PACKAGE : ENERGY;

	watch(card);
	pass(1000);
	EXPECT_STREQ("absent", quality(rates.apu ? ENERGY : PACKAGE));
	EXPECT_STREQ(rates.watts ? "sampled" : "absent", quality(energy));
	EXPECT_STREQ(rates.busy ? "sampled" : "absent", quality(BUSY));
	EXPECT_EQ(llround(rates.watts * JOULE), total(energy)) TH_LOG("%s", card->bus_id);
	EXPECT_EQ(llround(rates.busy * NS_PER_SECOND), total(BUSY)) TH_LOG("%s", card->bus_id);
}

TEST(synthetic_gauges_are_scaled_by_chip_and_firmware)
{
	static const struct {
		unsigned int id;
		int format, content;
		size_t size, activity, power;
		const char *firmware;
		struct rates rates;
	} chips[] = {
		{ VEGA20, 1, 0, 80, 28, 34, NULL, { false, 0, 0.8 } },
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

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		struct card *card = add_blank_card(&tree, chips[i].id, chips[i].format,
						   chips[i].content, chips[i].size);

		table_put(card, chips[i].activity, 2, 80);
		table_put(card, chips[i].power, chips[i].format == 3 ? 4 : 2, 900);
		if (chips[i].firmware)
			card_write(card, "fw_version/smc_fw_version", chips[i].firmware);
	}
	/* Old RDNA3 firmware fills energy, in no known unit. */
	table_put(&tree.cards[1], V3_ENERGY, 8, 12345);
	/* A discrete GPU that shares the APU's budget adds to socket power. */
	table_put(&tree.cards[10], 112, 4, 150000);
	start();

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		expect_rates(_metadata, &tree.cards[i], chips[i].rates);
}

TEST(real_captures_of_gauges)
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

	if (missing_captures())
		SKIP(return, "%s", missing_captures());

	for (size_t i = 0; i < ARRAY_SIZE(captures); i++)
		table_load(add_amd_card(&tree, captures[i].id, 3), captures[i].name);
	start();
	for (size_t i = 0; i < ARRAY_SIZE(captures); i++)
		expect_rates(_metadata, &tree.cards[i], captures[i].rates);
}

TEST(real_smoothed_gauge_is_as_old_as_its_time_constant)
{
	if (missing_captures())
		SKIP(return, "%s", missing_captures());

	table_load(add_amd_card(&tree, STRIX, 3), "v3_0-strixpoint");
	start();
	EXPECT_EQ(1000, count_of(PACKAGE)->refresh_ms);
	EXPECT_EQ(clock_ns + 100 * MSEC, gpupmu_poller_due(poller));
}

TEST(synthetic_energy_of_1_0_to_1_2)
{
	static const size_t sizes[] = { 80, 96, 104 };

	for (int i = 0; i < 3; i++)
		table_put(add_blank_card(&tree, MI100, 1, i, sizes[i]), i ? 24 : 36, i ? 8 : 4,
			  UINT32_MAX - 1);
	start();
	for (int i = 0; i < 3; i++) {
		watch(&tree.cards[i]);
		table_set(&tree.cards[i], i ? 24 : 36, i ? 8 : 4, 8);
		pass(10);
		EXPECT_EQ(10 * JOULE, total(ENERGY));
	}
}

/* Reason n was in force for 1 / 2^n of the ticks. The ticks wrap during the second step. */
static void put_throttles(struct card *card, const struct mi300_table *at, uint32_t step)
{
	table_put(card, at->ticks, 4, step * 1024 - 1500);
	for (int i = 0; i < 5; i++)
		table_put(card, at->ticks + 4 + 4 * i, 4, 585613 + step * (1024 >> i));
}

TEST(synthetic_throttling_is_a_share_of_the_ticks)
{
	static const uint32_t reasons[] = {
		DEVICE(THROTTLED_EXTERNAL), DEVICE(THROTTLED_POWER), DEVICE(THROTTLED_THERMAL),
		DEVICE(THROTTLED_VR_THERMAL), DEVICE(THROTTLED_MEMORY_THERMAL),
	};

	for (const struct mi300_table *at = V1_6; at <= V1_8; at++)
		put_throttles(add_blank_mi300(&tree, at), at, 0);
	start();

	for (const struct mi300_table *at = V1_6; at <= V1_8; at++) {
		struct card *card = &tree.cards[at - V1_6];

		watch(card);
		for (int step = 1; step <= 2; step++) {
			/* A table that the driver has only stamped anew says nothing yet. */
			table_set(card, at->energy + 8, 8, clock_ns);
			pass(640);
			EXPECT_EQ((step - 1) * 640 * MSEC, total(reasons[0]));

			put_throttles(card, at, step);
			table_save(card);
			pass(0);
			for (int i = 0; i < 5; i++)
				EXPECT_EQ(step * 640 * MSEC >> i, total(reasons[i]));
		}
	}
}

/* With @padding, every record is somewhere else. */
static void put_1_9(struct card *card, int padding, uint64_t step)
{
	size_t xcds;

	table_blank_1_9(card);
	table_add_record(card, 999, 1, padding);
	table_put(card, table_add_record(card, 7, 8, 1), 8, BIT(40) + step * 65536);
	table_put(card, table_add_record(card, 9, 8, 1), 8, BIT(40) + step * 1000);
	for (int id = 10; id <= 14; id++)
		table_put(card, table_add_record(card, id, 4, 1), 4, id == 11 ? step * 1000 : 0);
	for (int id = 24; id <= 28; id++)
		table_put(card, table_add_record(card, id, 4, 1), 4, step * id);
	table_put(card, table_add_record(card, 29, 8, 8) + 8 * 3, 8, step * 5);
	table_put(card, table_add_record(card, 30, 8, 8) + 8, 8, step * 9);
	table_put(card, table_add_record(card, 21, 4, 1), 4, step * 200);
	xcds = table_add_record(card, 43, 8, 8);
	table_put(card, xcds + 8 * 2, 8, step * 100);
	table_put(card, xcds + 8 * 7, 8, NONE);
	table_add_record(card, 998, 1, 9 - padding);
}

TEST(synthetic_1_9_even_when_its_records_move)
{
	static const uint64_t events[][2] = {
		{ ENERGY, JOULE },
		{ BUSY, MSEC },
		{ DEVICE(MEMORY_BANDWIDTH_BUSY), 2 * MSEC },
		{ DEVICE(LINK_BYTES_RX), 5 * 1024 },
		{ LINK_TX, 9 * 1024 },
		{ DEVICE(PCIE_RECOVERIES), 24 },
		{ DEVICE(PCIE_REPLAYS), 25 },
		{ DEVICE(PCIE_REPLAY_ROLLOVERS), 26 },
		{ DEVICE(PCIE_NAKS_TX), 27 },
		{ DEVICE(PCIE_NAKS_RX), 28 },
		{ DEVICE(THROTTLED_THERMAL), 0 },
		{ DEVICE(THROTTLED_POWER), 5 * MSEC },
	};
	struct card *card = add_amd_card(&tree, MI300, 3);

	put_1_9(card, 1, 0);
	start();
	EXPECT_EQ(0x7f, places(BUSY));

	for (int step = 1; step <= 2; step++) {
		put_1_9(card, step, step);
		table_save(card);
		pass(5);
		for (size_t i = 0; i < ARRAY_SIZE(events); i++)
			EXPECT_EQ(step * events[i][1], total(events[i][0]));
	}

	table_blank_1_9(card);
	table_put(card, table_add_record(card, 7, 4, 1), 4, 9 * 65536);
	table_save(card);
	pass(100);
	EXPECT_EQ(2 * JOULE, total(ENERGY));
	EXPECT_FALSE(known(ENERGY));
	EXPECT_EQ(1, occurrences(news, "has changed its fields"));
}

TEST(synthetic_lone_xgmi_value_is_left_out)
{
	struct card *card = add_amd_card(&tree, MI300, 3);

	table_blank_1_9(card);
	table_put(card, table_add_record(card, 7, 8, 1), 8, 1);
	table_put(card, table_add_record(card, 29, 8, 1), 8, 5);
	table_put(card, table_add_record(card, 30, 8, 1), 8, 5);
	start();
	EXPECT_STREQ("exact", quality(ENERGY));
	EXPECT_STREQ("absent", quality(XGMI(BEATS_RX)));
	EXPECT_STREQ("its one value for all links is in no known unit", why_absent(LINK_TX));
}

/* An MI300 at 700 W and half busy, whose firmware publishes a table every @period_ms. */
static struct {
	const struct mi300_table *at;
	uint64_t period_ms, first_tick, energy_divisor;
	bool frozen;
} mi300 = { V1_7, 100, 1, 1 };

static void publish_mi300(void)
{
	uint64_t ms = clock_ns / MSEC / mi300.period_ms * mi300.period_ms;
	const struct mi300_table *at = mi300.at;
	struct card *card = tree.cards;

	if (mi300.frozen)
		return;
	table_put(card, MI300_POWER, 2, 700);
	table_put(card, at->energy, 8, ms * 700 * 65536 / 1000 / mi300.energy_divisor);
	table_put(card, at->busy, 4, ms * 50);
	if (at->ticks)
		table_put(card, at->ticks, 4, mi300.first_tick + ms);
	else
		table_put(card, at->timestamp, 8, ms * MSEC / 10);
	table_save(card);
}

static void start_mi300(void)
{
	add_blank_mi300(&tree, mi300.at);
	firmware = publish_mi300;
	firmware();
	start();
}

static void expect_700_watts(struct __test_metadata *_metadata)
{
	EXPECT_STREQ("exact", quality(ENERGY | GPU_PMU_CONFIG_SPAN));
	for (int i = 0; i < 8; i++) {
		uint64_t energy = total(ENERGY), span = total(ENERGY | GPU_PMU_CONFIG_SPAN);

		pass(150);
		EXPECT_EQ(700, llround(1000.0 * (double)(total(ENERGY) - energy) /
				       (double)(total(ENERGY | GPU_PMU_CONFIG_SPAN) - span)));
	}
	EXPECT_EQ(total(BUSY | GPU_PMU_CONFIG_SPAN), 2 * total(BUSY));
	EXPECT_STREQ("", news);
}

TEST(totals_are_timed_by_the_ticks_even_across_their_wrap)
{
	mi300.first_tick = BIT(32) - clock_ns / MSEC - 550;
	start_mi300();
	EXPECT_EQ(100, count_of(ENERGY)->refresh_ms);
	expect_700_watts(_metadata);
}

TEST(totals_are_timed_by_the_timestamp_where_there_are_no_ticks)
{
	mi300.at = V1_5;
	start_mi300();
	expect_700_watts(_metadata);
}

TEST(table_that_moves_at_each_tick_has_a_short_refresh)
{
	mi300.period_ms = 1;
	start_mi300();
	EXPECT_EQ(10, count_of(ENERGY)->refresh_ms);
	expect_700_watts(_metadata);
}

TEST(clock_that_stops_alone_gives_way_to_the_host_s)
{
	struct card *card = add_blank_mi300(&tree, V1_7);

	table_put(card, V1_7->ticks, 4, 77);
	table_put(card, V1_7->energy, 8, 1);
	start();
	for (int i = 1; i <= 30; i++) {
		table_set(card, V1_7->energy, 8, 1 + i * 65536);
		pass(100);
	}
	EXPECT_TRUE(known(ENERGY));
	EXPECT_GE(total(ENERGY | GPU_PMU_CONFIG_SPAN), 2900 * MSEC);
	EXPECT_LE(total(ENERGY | GPU_PMU_CONFIG_SPAN), 3000 * MSEC);
}

TEST(table_that_stands_still_is_no_idle_gpu)
{
	start_mi300();
	mi300.frozen = true;
	pass(2500);
	EXPECT_FALSE(known(BUSY));
	EXPECT_EQ(1, occurrences(news, "gpu_metrics stands still"));

	mi300.frozen = false;
	pass(500);
	EXPECT_TRUE(known(BUSY));
	EXPECT_EQ(1500 * MSEC, total(BUSY));
}

TEST(total_that_the_driver_scales_wrongly_is_a_gap)
{
	mi300.energy_divisor = 1024;
	start_mi300();
	pass(1000);
	EXPECT_FALSE(known(ENERGY));
	EXPECT_TRUE(known(BUSY));
	EXPECT_EQ(1, occurrences(news, "energy is far from"));
}

TEST(total_that_sticks_is_a_gap)
{
	struct card *card = add_mi100(&tree, 8152136);

	table_put(card, V3_POWER, 2, 290);
	start();
	pass(600);
	EXPECT_FALSE(known(ENERGY));
	EXPECT_EQ(1, occurrences(news, "energy stands still"));
}

TEST(zero_total_or_power_is_no_reading)
{
	struct card *exact = add_mi100(&tree, 50000), *sampled = add_amd_card(&tree, NAVI31, 3);

	table_put(sampled, V3_POWER, 2, 200);
	start();
	table_set(exact, V3_ENERGY, 8, 0);
	pass(10);
	EXPECT_FALSE(known(ENERGY));
	table_set(exact, V3_ENERGY, 8, 50002);
	pass(10);
	EXPECT_EQ(2 * JOULE, total(ENERGY));

	watch(sampled);
	table_set(sampled, V3_POWER, 2, 0);
	pass(100);
	EXPECT_FALSE(known(ENERGY));
}

/* A GPU that has just booted, so that no link has carried anything. */
static struct card *add_idle_links(unsigned int id, const char *statuses)
{
	struct card *card = add_blank_card(&tree, id, 1, 7, V1_7->size);

	table_put(card, V1_7->energy, 8, 1);
	memset(card->table + V1_7->read, 0, 2 * 8 * sizeof(uint64_t));
	for (int slot = 0; statuses[slot]; slot++)
		if (statuses[slot] != '-')
			table_put(card, V1_7->status + 2 * slot, 2, statuses[slot] == 'U');
	return card;
}

TEST(ports_that_are_no_links_are_left_out_and_idle_links_are_not)
{
	static const struct {
		unsigned int id, links;
		const char *statuses;
	} boards[] = {
		{ MI300, 0xfe, "--------" },
		{ MI300, 0xfe, "DUUUUDUU" },
		{ MI300, 0xff, "UUUUUUUU" },
		{ MI300, 0x0e, "-UUD----" },
		{ MI300A, 0xff, "--------" },
		{ MI300A, 0x3f, "UUUUUU--" },
	};
	struct card *used;

	for (size_t i = 0; i < ARRAY_SIZE(boards); i++)
		add_idle_links(boards[i].id, boards[i].statuses);
	used = add_idle_links(MI300, "-U");
	table_put(used, V1_7->read, 8, 1);
	start();

	for (size_t i = 0; i < ARRAY_SIZE(boards); i++) {
		watch(&tree.cards[i]);
		EXPECT_EQ(boards[i].links, places(LINK_TX));
		EXPECT_EQ(boards[i].links, places(XGMI(BEATS_RX)));
	}
	watch(used);
	EXPECT_EQ(0x03, places(LINK_TX));
}

TEST(traffic_on_a_port_that_was_left_out_is_a_gap_until_the_next_probe)
{
	struct card *card = add_idle_links(MI300, "");

	start();
	table_set(card, V1_7->write, 8, 10);
	pass(10);
	EXPECT_FALSE(known(LINK_TX));
	EXPECT_TRUE(known(ENERGY));

	rest_for(2000);
	EXPECT_EQ(0xff, places(LINK_TX));
	EXPECT_TRUE(known(LINK_TX));
}

TEST(probe_during_a_reset_is_tried_again)
{
	static const int errors[] = { EPERM, EBUSY };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		add_mi100(&tree, 100);
	find_gpus();

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		read_error = errors[i];
		watch(&tree.cards[i]);
		EXPECT_EQ(POLLER_FAILED, poller->state);
		EXPECT_EQ(1, occurrences(poller->problem, strerror(errors[i])));

		read_error = 0;
		pass(5000);
		EXPECT_STREQ("exact", quality(ENERGY));
	}
}

static int torn_reads;

/* Every other table has its energy reset to all ones, until @torn_reads have been made. */
static void tear(void)
{
	torn_reads -= torn_reads > 0;
	table_set(tree.cards, V3_ENERGY, 8, torn_reads % 2 ? NONE : 100);
}

TEST(probe_believes_only_two_reads_that_agree)
{
	table_put(add_mi100(&tree, NONE), V3_POWER, 2, 35);
	firmware = tear;
	start();
	EXPECT_STREQ("exact", quality(ENERGY));
}

TEST(probe_whose_reads_never_agree_is_tried_again)
{
	table_put(add_mi100(&tree, NONE), V3_POWER, 2, 35);
	torn_reads = 1001;
	firmware = tear;
	start();
	EXPECT_EQ(POLLER_FAILED, poller->state);
	EXPECT_STREQ("no two reads of gpu_metrics fill the same fields", poller->problem);

	torn_reads = 0;
	pass(5000);
	EXPECT_STREQ("exact", quality(ENERGY));
}

TEST(total_that_is_filled_late_replaces_the_gauge)
{
	struct card *card = add_mi100(&tree, NONE);

	table_put(card, V3_POWER, 2, 35);
	start();
	EXPECT_STREQ("sampled", quality(ENERGY));
	table_set(card, V3_ENERGY, 8, 100);
	rest_for(2000);
	EXPECT_STREQ("exact", quality(ENERGY));
}

static struct card *with_gauges(struct card *card, const char *power_file)
{
	card_write(card, "gpu_busy_percent", "40\n");
	card_write(card, text("hwmon/hwmon4/%s", power_file), "225000000\n");
	return card;
}

TEST(gauges_of_sysfs_supply_what_the_table_does_not)
{
	struct card *vega10 = add_card(&tree, "amdgpu", 0x1002, VEGA10);
	struct card *raven = add_card(&tree, "amdgpu", 0x1002, RAVEN);
	struct card *mi50 = add_blank_card(&tree, VEGA20, 1, 0, 80);
	struct card *van_gogh = add_blank_card(&tree, VAN_GOGH, 2, 3, 152);
	struct card *raphael = add_blank_card(&tree, RAPHAEL, 2, 1, 120);
	struct card *empty = add_amd_card(&tree, NAVI31, 3);
	struct card *unknown = add_blank_card(&tree, NAVI31, 4, 0, 120);

	for (int i = 0; i < tree.nr_cards; i++)
		with_gauges(&tree.cards[i],
			    &tree.cards[i] == mi50 ? "power1_input" : "power1_average");
	card_write(raven, "hwmon/hwmon4/in1_input", "700\n");
	table_put(mi50, 28, 2, 99);
	table_put(mi50, 34, 2, 0);
	table_put(van_gogh, 28, 2, 4000);
	table_put(van_gogh, 40, 2, 9000);
	empty->size = 0;
	table_save(empty);
	start();

	expect_rates(_metadata, vega10, (struct rates) { false, 225, 0.4 });
	EXPECT_STREQ("amdgpu gpu_busy_percent, amdgpu hwmon power1_average", poller->origins);
	expect_rates(_metadata, raven, (struct rates) { true, 225, 0.4 });
	expect_rates(_metadata, mi50, (struct rates) { false, 225, 0.99 });
	EXPECT_STREQ("amdgpu gpu_metrics 1.0, amdgpu hwmon power1_input", poller->origins);
	expect_rates(_metadata, van_gogh, (struct rates) { true, 9, 0.4 });
	expect_rates(_metadata, raphael, (struct rates) { true, 0, 0.4 });
	expect_rates(_metadata, unknown, (struct rates) { false, 225, 0.4 });
	expect_rates(_metadata, empty, (struct rates) { false, 225, 0.4 });
	EXPECT_FALSE(poller->gpu->incomplete);
}

TEST(each_die_of_an_mi250_says_whose_energy_it_has)
{
	static const struct {
		unsigned int id;
		uint64_t energy;
		const char *origins;
	} dies[] = {
		{ MI250, 9, "amdgpu gpu_metrics 1.3 (energy is of both dies)" },
		{ 0x7408, 9, "amdgpu gpu_metrics 1.3 (energy is of both dies)" },
		{ MI210, 9, "amdgpu gpu_metrics 1.3" },
		{ MI250, 0, "amdgpu gpu_metrics 1.3 (energy is in the other die's)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(dies); i++) {
		struct card *card = add_amd_card(&tree, dies[i].id, 3);

		table_put(card, V3_ENERGY, 8, dies[i].energy);
		table_put(card, V3_POWER, 2, dies[i].energy);
		table_put(card, V3_BUSY, 4, 0);
		card_write(card, "hwmon/hwmon4/power1_average", text("%d\n", (int)dies[i].energy));
	}
	start();

	for (size_t i = 0; i < ARRAY_SIZE(dies); i++) {
		watch(&tree.cards[i]);
		EXPECT_STREQ(dies[i].origins, poller->origins);
		EXPECT_STREQ(dies[i].energy ? "exact" : "absent", quality(ENERGY));
		EXPECT_FALSE(poller->gpu->incomplete);
	}
}

TEST(name_is_the_driver_s_or_else_the_list_s)
{
	struct card *named = add_blank_card(&tree, 0x74a5, 1, 5, 360);
	struct card *guest = add_blank_card(&tree, 0x75b0, 1, 5, 360);
	struct card *old = with_gauges(add_card(&tree, "amdgpu", 0x1002, VEGA10), "power1_input");

	card_write(named, "product_name", "AMD Instinct MI325X\n");
	card_write(old, "product_name", "\n");
	card_write(old, "unique_id", "0213f2\n");
	card_write(old, "pci.ids", "1002  AMD\n\t687f  Vega 10\n\t75b0  MI350X VF\n");
	setenv("GPUPMU_PCI_IDS", text("%s/pci.ids", old->dir), 1);
	table_put(named, V5_ENERGY, 8, 1);
	table_put(guest, V5_ENERGY, 8, 1);
	start();

	EXPECT_STREQ("AMD Instinct MI325X", poller->gpu->name);
	watch(guest);
	EXPECT_STREQ("MI350X VF", poller->gpu->name);
	watch(old);
	EXPECT_STREQ("Vega 10", poller->gpu->name);
	EXPECT_STREQ("0213f2", poller->gpu->uuid);
}

TEST(synthetic_tables_get_reasons_for_what_is_absent)
{
	static const struct {
		int card;
		uint32_t event;
		const char *reason;
	} absences[] = {
		{ 0, ENERGY, "it reads zero; an MI200's first die reports for both" },
		{ 0, DEVICE(MEMORY_BANDWIDTH_BUSY), "memory activity may be time or bandwidth" },
		{ 1, ENERGY, "an APU's figure includes its CPU" },
		{ 1, DEVICE(PCIE_REPLAYS), "this GPU does not fill it in amdgpu gpu_metrics 1.5" },
		{ 1, DEVICE(THROTTLED_POWER), "amdgpu gpu_metrics 1.5 has no field for it" },
		{ 1, DEVICE(PCIE_BYTES_TX), "gpu_metrics has no PCIe traffic by direction" },
		{ 2, DEVICE(THROTTLED_POWER), "the unit of an APU's throttle counts is not known" },
		{ 3, BUSY, "this chip's activity may be in percent or in hundredths" },
		{ 5, ENERGY, "an APU's figure includes its CPU" },
	};
	struct card *second_die = add_blank_card(&tree, MI250, 1, 3, 120), *card;

	table_put(second_die, V3_POWER, 2, 0);
	table_put(second_die, V3_ENERGY, 8, 0);
	table_put(second_die, V3_BUSY, 8, 0);
	table_put(add_blank_card(&tree, MI300A, 1, 5, 360), V5_ENERGY, 8, 1);
	card = add_blank_card(&tree, STRIX, 3, 0, 264);
	table_put(card, 112, 4, 1);
	table_put(card, 228, 4, 28);
	card = add_blank_card(&tree, VAN_GOGH, 2, 2, 128);
	table_put(card, 28, 2, 1);
	table_put(card, 40, 2, 1);
	card = add_blank_card(&tree, 0x1234, 2, 2, 128);
	table_put(card, 28, 2, 1);
	table_put(card, 40, 2, 1);
	/* The MI300A as a virtual function. */
	table_put(add_blank_card(&tree, 0x74b4, 1, 5, 360), V5_ENERGY, 8, 1);
	start();

	for (size_t i = 0; i < ARRAY_SIZE(absences); i++) {
		watch(&tree.cards[absences[i].card]);
		EXPECT_EQ(1, occurrences(why_absent(absences[i].event), absences[i].reason))
			TH_LOG("%s", why_absent(absences[i].event));
	}
	EXPECT_STREQ("exact", quality(PACKAGE));
	watch(card);
	EXPECT_EQ(POLLER_USELESS, poller->state);
	EXPECT_EQ(1, occurrences(poller->problem,
				 "1002:1234 fills no counter whose unit is known"));
}

TEST_HARNESS_MAIN
