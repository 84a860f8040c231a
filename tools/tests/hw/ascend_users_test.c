// SPDX-License-Identifier: GPL-2.0-only
/*
 * The processes that use an Ascend NPU, and their shares of its counts.
 */
#include "ascend_stage.h"

#include "usages.h"

static void use(int npu, int pid, const char *how, double from, double to)
{
	add_use(text("%s/npu%d/work", tree.root, npu), pid, how, from, to);
}

static void follow_npu(unsigned int id)
{
	add_npu(0, id);
	set(0, "power", "1000");
	set(0, "busy_power", "3000");
	set(0, "busy_hccs_rate", "1000");
	set(0, "work", "");
	probe_all();
	poller->tell = note;
	follow_users(poller);
}

TEST(jobs_that_follow_each_other_each_get_their_own)
{
	follow_npu(ID_910B);
	use(0, PID(1), "C 100 500", 3, 13);
	use(0, PID(2), "C 50 300", 16, 26);
	count_for(30000);

	EXPECT_EQ(2, ledger.nr);
	EXPECT_ABOUT(10 * 400, account_of(PID(1))->joules, 0.06);
	EXPECT_ABOUT(10 * 250, account_of(PID(2))->joules, 0.06);
	EXPECT_EQ(7 * 20 * 1e6 * 10, account_of(PID(1))->sent);
	EXPECT_EQ(7 * 20 * 1e6 * 5, account_of(PID(2))->sent);
	EXPECT_EQ(500, account_of(PID(1))->most_mib);
	EXPECT_EQ(0, account_of(PID(1))->shared_seconds + ledger.blind_seconds);
}

TEST(a_shared_950_is_split_evenly)
{
	follow_npu(ID_950);
	use(0, PID(1), "C 70 500", 1, 99);
	use(0, PID(2), "C 10 300", 1, 99);
	count_for(20000);
	EXPECT_ABOUT(19 * 340 / 2.0, account_of(PID(1))->joules, 0.03);
	EXPECT_ABOUT(19 * 340 / 2.0, account_of(PID(2))->joules, 0.03);
	EXPECT_EQ(300, account_of(PID(2))->most_mib);
}

TEST(the_processes_of_both_chips_of_a_card_are_its_users)
{
	add_npu(1, ID_310P);
	set(1, "bus", "0xc1");
	set(1, "card", "0");
	follow_npu(ID_310P);
	use(0, PID(1), "C 50 500", 0, 99);
	use(1, PID(1), "C 50 200", 0, 99);
	use(1, PID(2), "C 50 300", 0, 99);
	count_for(2000);
	EXPECT_EQ(700, account_of(PID(1))->most_mib);
	EXPECT_EQ(300, account_of(PID(2))->most_mib);
}

TEST(more_processes_than_the_manual_allows_are_users_and_a_full_list_is_blind)
{
	follow_npu(ID_910B);
	for (int i = 0; i < 63; i++)
		use(0, PID(i), "C 1 10", 0, 99);
	count_for(1000);
	EXPECT_EQ(63, ledger.nr);
	EXPECT_EQ(0, ledger.blind_seconds);

	use(0, PID(63), "C 1 10", 0, 99);
	count_for(1000);
	EXPECT_LT(0.9, ledger.blind_seconds);
	EXPECT_NE(NULL, strstr(news, "it has over 63 processes"));
}

TEST(an_npu_that_cannot_list_says_why)
{
	add_npu(0, ID_910B);
	set(0, "list_error", "-8013");
	probe_all();
	EXPECT_STREQ("DCMI does not list this NPU's processes", why_no_users(poller));
}

TEST(the_pids_of_the_host_are_not_used_in_a_container)
{
	char sysfs[256];

	snprintf(sysfs, sizeof(sysfs), "%s/sys", tree.root);
	make_parents(text("%s/proc/self/ns/pid/", tree.root));
	mkdir(sysfs, 0755);
	add_npu(0, ID_910B);
	load("libdcmi.so");
	setenv("FAKE_ASCEND", tree.root, 1);
	ASSERT_EQ(1, gpupmu_poller_discover(sysfs, NULL, pollers));
	gpupmu_poller_run(pollers[0], false);
	EXPECT_NE(NULL, strstr(why_no_users(pollers[0]), "DCMI gives the host's pids"));
}

TEST_HARNESS_MAIN
