// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the Ascend source reads of a whole NPU through DCMI: its load, power, levels and links.
 */
#include "ascend_stage.h"

/* Since begin(). It includes the time that the last reading took. */
static double seconds(void)
{
	return (double)(clock_ns - began_ns) / NS_PER_SECOND;
}

/* A level's mean since begin(), in its count unit. */
static double mean(uint32_t event)
{
	return (double)total(event) * NS_PER_MS / (double)total(event | GPU_PMU_CONFIG_SPAN);
}

TEST(a_910b_gives_its_counts_and_holds_no_channel)
{
	add_npu(0, ID_910B);
	probe_all();
	begin();
	set(0, "pcie_errors", "11 22 33 44 55");
	count_for(20000);

	EXPECT_STREQ("Ascend 910B2", poller->gpu->name);
	EXPECT_STREQ("0000:c1:00.0", poller->at.bus_id);
	EXPECT_ABOUT(123.4 * seconds() * JOULE, total(ENERGY), 0.005);
	EXPECT_ABOUT(0.6 * seconds() * NS_PER_SECOND, total(NPU_BUSY), 0.005);
	EXPECT_STREQ("sampled", quality(ENERGY));
	EXPECT_EQ(0xfe, places(SENT));
	EXPECT_EQ(10, total(DEVICE(PCIE_ERRORS_TX)));
	EXPECT_EQ(20, total(DEVICE(PCIE_ERRORS_RX)));
	EXPECT_EQ(30, total(DEVICE(PCIE_LCRC_ERRORS)));
	EXPECT_EQ(40, total(DEVICE(PCIE_ECRC_ERRORS)));
	EXPECT_EQ(50, total(DEVICE(PCIE_REPLAYS)));
	EXPECT_EQ(0, gaps_of(ENERGY) | gaps_of(NPU_BUSY) | gaps_of(SENT));
	EXPECT_EQ(0, nr_starts());
}

TEST(levels_follow_the_sensors_and_one_that_fails_marks_only_itself)
{
	for (int i = 0; i < 2; i++)
		add_npu(i, ID_950);
	set(1, "celsius", NULL);
	probe_all();
	begin();
	count_for(10000);
	EXPECT_EQ(3400 * 1024, mean(DEVICE(MEMORY_USED)));
	EXPECT_EQ(38000, mean(DEVICE(MEMORY_TEMPERATURE)));
	EXPECT_EQ(1600000, mean(DEVICE(MEMORY_CLOCK)));
	EXPECT_EQ(41000, mean(DEVICE(TEMPERATURE)));
	EXPECT_EQ(1650000, mean(DEVICE(CLOCK)));
	EXPECT_STREQ("68719476736", attribute("memory_total"));

	set(0, "memory", "65536 1400 1600 0");
	set(0, "celsius", NULL);
	count_for(10000);
	EXPECT_ABOUT(2400 * 1024, mean(DEVICE(MEMORY_USED)), 0.09);
	EXPECT_TRUE(gaps_of(DEVICE(TEMPERATURE)) && gaps_of(DEVICE(MEMORY_TEMPERATURE)));
	EXPECT_EQ(0, gaps_of(DEVICE(MEMORY_USED)) | gaps_of(DEVICE(CLOCK)) | gaps_of(ENERGY));

	poller = pollers[1];
	EXPECT_STREQ("DCMI: not supported", why_absent(DEVICE(TEMPERATURE)));
}

TEST(the_levels_of_two_chips_make_one)
{
	for (int npu = 0; npu < 2; npu++) {
		add_npu(npu, ID_310P);
		set(npu, "card", "8");
		set(npu, "bus", "0xc1");
	}
	set(1, "memory", "21000 600 1600 0");
	set(1, "celsius", "70");
	set(1, "mhz_now", "350");
	probe_all();
	begin();
	count_for(5000);
	EXPECT_EQ(4000 * 1024, mean(DEVICE(MEMORY_USED)));
	EXPECT_EQ(70000, mean(DEVICE(TEMPERATURE)));
	EXPECT_EQ(1000000, mean(DEVICE(CLOCK)));
	EXPECT_STREQ("14", attribute("ecc_corrected_total"));
	EXPECT_STREQ("DCMI gives no value for it", why_absent(DEVICE(MEMORY_TEMPERATURE)));
}

TEST(causes_of_throttling_do_not_add_up_and_idleness_is_none)
{
	add_npu(0, ID_910B);
	probe_all();
	begin();
	count_for(10000);
	EXPECT_EQ(0, total(DEVICE(THROTTLED)));

	set(0, "slowed", "0x404");
	count_for(60000);
	EXPECT_ABOUT(60e9, total(DEVICE(THROTTLED)), 0.04);
	EXPECT_EQ(total(DEVICE(THROTTLED)), total(DEVICE(THROTTLED_THERMAL)));
	EXPECT_EQ(total(DEVICE(THROTTLED)), total(DEVICE(THROTTLED_POWER)));
	EXPECT_EQ(0, total(DEVICE(THROTTLED_EXTERNAL)) | gaps_of(DEVICE(THROTTLED)));
}

TEST(errors_are_counted_up_to_the_last_moment)
{
	for (int npu = 0; npu < 2; npu++)
		add_npu(npu, npu ? ID_A3 : ID_910B);
	set(1, "hccs_wide", "");
	probe_all();
	for (int npu = 0; npu < 2; npu++) {
		poller = pollers[npu];
		set(npu, "alarms", "0x80E01801");
		begin();
		EXPECT_STREQ("0x80E01801 fake alarm 1", attribute("last_fault"));
		set(npu, "ecc", "1 10 1");
		set(npu, "hccs_errors", "7 30 4");
		set(npu, "alarms", "0x80E01801 0x81078603");
		count_for(100);
		EXPECT_EQ(3, total(DEVICE(ECC_CORRECTED)));
		EXPECT_EQ(1, total(DEVICE(ECC_UNCORRECTED)));
		EXPECT_EQ(34, total_at(DEVICE(LINK_ERRORS), GPU_PMU_TILE_COMMON, 7));
		EXPECT_EQ(34, total(DEVICE(LINK_ERRORS)));
		EXPECT_EQ(1, total(DEVICE(FAULTS)));
		EXPECT_STREQ("", attribute("needs_reset"));

		set(npu, "health", "3");
		count_for(5000);
		EXPECT_EQ(1, total(DEVICE(FAULTS)));
		EXPECT_STREQ("1", attribute("needs_reset"));
		EXPECT_STREQ("10", attribute("ecc_corrected_total"));

		set(npu, "alarms", "");
		count_for(5000);
		EXPECT_STREQ("", attribute("needs_reset"));
		EXPECT_STREQ("0x81078603 fake alarm 3", attribute("last_fault"));
	}
}

TEST(links_have_a_state_and_the_peak_of_their_lanes)
{
	add_npu(0, ID_910B);
	probe_all();
	EXPECT_STREQ("28000000000", attribute("link3_peak"));
	begin();
	set(0, "lanes", "-1 4 -1 0 2 1 4 4");
	count_for(4000);
	EXPECT_STREQ("", attribute("link0_state"));
	EXPECT_STREQ("unused", attribute("link2_state"));
	EXPECT_STREQ("down", attribute("link3_state"));
	EXPECT_STREQ("", attribute("link3_peak"));
	EXPECT_STREQ("up", attribute("link4_state"));
	EXPECT_STREQ("14000000000", attribute("link4_peak"));
	EXPECT_STREQ("7000000000", attribute("link5_peak"));
}

/* A call takes 10 ms, so eight NPUs have time for 12.5 calls a second each. */
TEST(everything_fits_the_time_that_dcmi_has)
{
	add_npu(0, ID_910B);
	probe_all();
	begin();
	set(0, "../calls", "");
	for (int second = 0; second < 60; second++)
		count_for(1000);
	EXPECT_GT(tally("../calls"), 5 * seconds());
	EXPECT_LT(tally("../calls"), 12 * seconds());
}

TEST(sysfs_shows_an_npu_that_dcmi_cannot_start_for)
{
	struct card card = {};

	snprintf(card.dir, sizeof(card.dir), "%s/bus/pci/devices/0000:c1:00.0", tree.root);
	card_write(&card, "class", "0x120000\n");
	card_write(&card, "uevent", "DRIVER=devdrv_device_driver\nPCI_ID=19E5:D802\n");
	add_npu(0, ID_910B);
	set(0, "../init_error", "-8002");
	probe_all();
	EXPECT_EQ(POLLER_FAILED, poller->state);
	EXPECT_NE(NULL, strstr(poller->problem, "join the group"));

	set(0, "../init_error", NULL);
	count_for(3000);
	EXPECT_EQ(POLLER_READY, poller->state);
	EXPECT_EQ(1, nr_pollers);
}

TEST(links_at_full_speed_lose_no_wrap)
{
	for (int npu = 0; npu < 2; npu++) {
		add_npu(npu, ID_910B);
		set(npu, "hccs_rate", "1400000");
	}
	set(1, "hccs_wide", "");
	probe_all();
	for (int npu = 0; npu < 2; npu++) {
		poller = pollers[npu];
		poller->interval_ms = 60000;
		begin();
		count_for(60000);
		EXPECT_ABOUT(60 * 28e9, total_at(SENT, GPU_PMU_TILE_COMMON, 7), 0.002);
		EXPECT_ABOUT(7 * 60 * 14e9, total(RECEIVED), 0.002);
		EXPECT_EQ(0, gaps_of(SENT) | gaps_of(RECEIVED));
	}
}

TEST(a_long_wait_or_a_reset_is_a_gap)
{
	add_npu(0, ID_910B);
	set(0, "hccs", "1 1000 0");
	probe_all();
	begin();
	set(0, "hccs", "1 5 0");
	count_for(1000);
	EXPECT_EQ(BIT(1), gaps_of(SENT));
	EXPECT_EQ(0, total(SENT));

	begin();
	set_clock(clock_ns + 3100 * NS_PER_MS);
	run(false);
	EXPECT_EQ(0xfe, gaps_of(SENT));
	EXPECT_EQ(1, gaps_of(ENERGY));

	set(0, "error", "-8012");
	count_for(2000);
	EXPECT_FALSE(poller->alive);
	EXPECT_STREQ("DCMI cannot read it: not ready", poller->problem);
	set(0, "error", NULL);
	count_for(3000);
	EXPECT_TRUE(known(ENERGY) && known(SENT) && known(NPU_BUSY));
}

TEST(only_boards_with_links_have_them)
{
	static const char * const boards[] = { "0x12", "0x28", "0x3c" };

	for (int npu = 0; npu < 5; npu++) {
		add_npu(npu, npu < 3 ? ID_910B : ID_A3);
		if (npu < 3)
			set(npu, "board", boards[npu]);
	}
	set(4, "main_board", "0x1c");
	probe_all();
	for (int npu = 0; npu < 5; npu++) {
		poller = pollers[npu];
		EXPECT_EQ(npu < 3 ? 0 : npu == 3 ? 0xfe : 0xfc, places(SENT));
		if (npu < 3)
			EXPECT_STREQ("this board has no HCCS links", why_absent(SENT));
	}
}

TEST(a_cards_power_is_counted_once)
{
	/* Two chips at one address, then two at an address each. */
	for (int npu = 0; npu < 4; npu++) {
		add_npu(npu, ID_310P);
		set(npu, "card", npu < 2 ? "8" : "9");
	}
	set(1, "bus", "0xc1");
	set(1, "percent.2", "10");
	probe_all();
	ASSERT_EQ(3, nr_pollers);

	begin();
	count_for(10000);
	EXPECT_ABOUT(123.4 * seconds() * JOULE, total(ENERGY), 0.01);
	EXPECT_ABOUT(4e8 * seconds(), total_at(NPU_BUSY, 0, NO_INSTANCE), 0.01);
	EXPECT_ABOUT(1e8 * seconds(), total_at(NPU_BUSY, 1, NO_INSTANCE), 0.01);
	poller = pollers[1];
	EXPECT_STREQ("sampled", quality(ENERGY));
	poller = pollers[2];
	EXPECT_STREQ("the first NPU of its card counts the whole card's", why_absent(ENERGY));
}

TEST(a_capture_replays_the_counts)
{
	char path[64];
	struct error error;

	snprintf(path, sizeof(path), "%s/capture", tree.root);
	add_npu(0, ID_910B);
	set(0, "hccs_rate", "1000000");
	capture = gpupmu_poller_capture_new();
	probe_all();
	begin();
	for (int i = 0; i < 11; i++) {
		set(0, "mhz_now", text("%d", 1650 + i % 2));
		set(0, "ecc", text("1 %d 0", 7 + i));
		count_for(2000);
	}
	ASSERT_TRUE(gpupmu_poller_capture_save(capture, path, &error));

	set(0, "pci_id", NULL);
	capture = capture_open_replay(path, &error);
	ASSERT_NE(NULL, capture);
	probe_all();
	count_for(500);
	begin();
	count_for(20000);
	EXPECT_STREQ("Ascend 910B2", poller->gpu->name);
	EXPECT_ABOUT(123.4 * 20 * JOULE, total(ENERGY), 0.01);
	EXPECT_ABOUT(7 * 20 * 20e9, total(SENT), 0.06);
	EXPECT_EQ(41000, mean(DEVICE(TEMPERATURE)));
	EXPECT_ABOUT(10, total(DEVICE(ECC_CORRECTED)), 0.2);
	EXPECT_STREQ("up", attribute("link7_state"));
	EXPECT_EQ(0, gaps_of(SENT) | gaps_of(ENERGY));

	count_for(5000);
	EXPECT_STREQ("DCMI cannot read it: the capture is over", poller->problem);
}

static FILE *open_table(const char *name)
{
	FILE *file = fopen(text("%s/ascend/%s", getenv("GPU_PMU_DATA") ?: "", name), "re");

	if (file && fscanf(file, "%*[^\n]") < 0)
		die("%s is empty", name);
	return file;
}

/* There is one real reading of each link, so a link moves from its own to the next NPU's. */
TEST(the_readings_of_eight_real_npus)
{
	FILE *gauges = open_table("910b2-dcmi.tsv"), *links = open_table("910b2-hccs.tsv");
	uint32_t packets[8][8], sent;
	int npu, link, busy[8], celsius[8], mib[8], hbm_celsius[8];
	double watts[8];

	if (!gauges || !links)
		SKIP(return, "needs the readings in $GPU_PMU_DATA/ascend");
	while (fscanf(links, "%d %d %u %*u", &npu, &link, &sent) == 3)
		packets[npu % 8][link % 8] = sent;
	for (npu = 0; npu < 8; npu++) {
		ASSERT_EQ(5, fscanf(gauges, "%*u %*d %lf %d %*d %*d %*d %*d %d %*d %d %d",
				    &watts[npu], &celsius[npu], &busy[npu], &mib[npu],
				    &hbm_celsius[npu]));
		add_npu(npu, ID_910B);
		set(npu, "celsius", text("%d", celsius[npu]));
		set(npu, "memory", text("65536 %d 1600 %d", mib[npu], hbm_celsius[npu]));
		set(npu, "power", text("%.0f", watts[npu] * 10));
		set(npu, "percent.13", text("%d", busy[npu]));
	}
	probe_all();

	for (npu = 0; npu < 8; npu++) {
		poller = pollers[npu];
		for (link = 1; link < 8; link++) {
			uint32_t from = packets[npu][link];
			uint32_t rise = packets[(npu + 1) % 8][link] - from;

			set(npu, "hccs", text("%d %u 0", link, from));
			count_for(10);
			begin();
			for (uint64_t step = 1; step <= 8; step++) {
				set(npu, "hccs", text("%d %u 0", link,
						      (uint32_t)(from + rise * step / 8)));
				count_for(500);
			}
			EXPECT_EQ(20ULL * rise, total(SENT));
			EXPECT_EQ(0, gaps_of(SENT) | gaps_of(NPU_BUSY));
		}
		begin();
		count_for(10000);
		EXPECT_ABOUT(watts[npu] * seconds() * JOULE, total(ENERGY), 0.01);
		EXPECT_ABOUT(busy[npu] * 1e7 * seconds(), total(NPU_BUSY), 0.01);
		EXPECT_ABOUT(watts[npu] * 1000, mean(DEVICE(POWER)), 0.01);
		EXPECT_EQ(celsius[npu] * 1000, mean(DEVICE(TEMPERATURE)));
		EXPECT_EQ(hbm_celsius[npu] * 1000, mean(DEVICE(MEMORY_TEMPERATURE)));
		EXPECT_EQ(mib[npu] * 1024, mean(DEVICE(MEMORY_USED)));
	}
}

TEST_HARNESS_MAIN
