// SPDX-License-Identifier: GPL-2.0-only
/*
 * The daemon among GPUs that come, go and hang, and its hwmon source. The tree
 * and every number in it are made up.
 */
#include <fcntl.h>
#include <glob.h>
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "feed.h"
#include "tree.h"

FIXTURE(gpus) {
	struct tree tree;
};

FIXTURE_SETUP(gpus)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	tree_init(&self->tree);
}

FIXTURE_TEARDOWN_PARENT(gpus)
{
	tree_remove(&self->tree);
}

static struct card *add_sensor(struct tree *tree, const char *file, uint64_t value)
{
	struct card *card = add_card(tree, "nouveau", 0x10de, 0x1b80);

	card_write(card, text("hwmon/hwmon3/%s", file), text("%lu\n", value));
	return card;
}

/* Moves a whole card out of class/drm or back, as a driver would add it: complete. */
static void plug(const struct tree *tree, int card, bool in)
{
	const char *shown = text("%s/class/drm/card%d", tree->root, card);
	const char *hidden = text("%s/card%d", tree->root, card);

	if (in ? rename(hidden, shown) : rename(shown, hidden))
		die("moving a card: %m");
}

#define SAID(tree, nr, part) WAIT_UNTIL(occurrences(daemon_said(tree), part) == (nr))

TEST_F(gpus, hwmon_energy)
{
	struct card *card = add_sensor(&self->tree, "energy1_input", 5000000);
	int fd, gap;

	card_write(card, "hwmon/hwmon3/power1_input", "30000000\n");
	daemon_start(&self->tree);
	EXPECT_STREQ("exact", dev_file(card_number(&self->tree, card), "events/energy"));
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);

	card_write(card, "hwmon/hwmon3/energy1_input", "5000123\n");
	EXPECT_EQ(123, fresh(fd));
	card_write(card, "hwmon/hwmon3/energy1_input", "\n");
	EXPECT_EQ(123, fresh(fd));
	EXPECT_TRUE(rising(gap));
	card_write(card, "hwmon/hwmon3/energy1_input", "10\n");
	EXPECT_EQ(123, fresh(fd));
	card_write(card, "hwmon/hwmon3/energy1_input", "17\n");
	EXPECT_EQ(130, fresh(fd));
}

TEST_F(gpus, hwmon_power_is_integrated)
{
	/* At 1000 W, a microjoule is a nanosecond. */
	struct card *card = add_sensor(&self->tree, "power1_average", 1000 * JOULE);
	uint64_t outer, inner, got;
	int fd;

	daemon_start(&self->tree);
	EXPECT_STREQ("sampled", dev_file(card_number(&self->tree, card), "events/energy"));

	outer = now_ns();
	fd = open_running(ENERGY, 0, 0);
	inner = now_ns();
	usleep(100000);
	inner = now_ns() - inner;
	got = fresh(fd);
	EXPECT_GE(got, inner);
	EXPECT_LE(got, now_ns() - outer);
}

TEST_F(gpus, found_when_it_comes)
{
	struct card *card = add_mi100(&self->tree, 100);
	int fd;

	plug(&self->tree, 0, false);
	daemon_spawn(&self->tree);
	SAID(&self->tree, 1, "waiting for one");
	plug(&self->tree, 0, true);
	SAID(&self->tree, 1, ": dev");

	fd = open_running(ENERGY, 0, 0);
	table_set(card, V3_ENERGY, 8, 103);
	EXPECT_EQ(3 * JOULE, fresh(fd));
}

TEST_F(gpus, driver_reloaded_under_an_event)
{
	struct card *card = add_mi100(&self->tree, 100), *other = add_mi100(&self->tree, 100);
	int fd, gap;

	daemon_start(&self->tree);
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, card_mask(&self->tree, card), 0);
	table_set(card, V3_ENERGY, 8, 110);
	EXPECT_EQ(10 * JOULE, fresh(fd));

	plug(&self->tree, 0, false);
	SAID(&self->tree, 1, "f0:00.0: removed");
	WAIT_UNTIL(rising(gap));
	table_set(other, V3_ENERGY, 8, 300);
	plug(&self->tree, 0, true);
	SAID(&self->tree, 2, text("f0:00.0: dev%d ", card_number(&self->tree, card)));

	flush();
	table_set(card, V3_ENERGY, 8, 113);
	EXPECT_EQ(213 * JOULE, fresh(fd));
	EXPECT_EQ(1, occurrences(daemon_said(&self->tree), "ef:00.0"));
}

/* With no change in class/drm, so that only the kernel's word can tell the daemon. */
TEST_F(gpus, skipped_gpu_is_tried_again_at_a_uevent)
{
	struct card *late = add_mi100(&self->tree, 100);
	glob_t devices;

	if (glob("/sys/bus/pci/devices/*/uevent", 0, NULL, &devices))
		SKIP(return, "needs a PCI device");

	add_amd_card(&self->tree, MI100, 99);
	card_write(late, "gpu_metrics", "");
	daemon_start(&self->tree);
	if (strstr(daemon_said(&self->tree), "cannot listen for uevents"))
		SKIP(return, "needs a kernel with netlink");

	table_save(late);
	write_file(devices.gl_pathv[0], "bind");
	SAID(&self->tree, 1, "f0:00.0: dev");
	EXPECT_EQ(1, occurrences(daemon_said(&self->tree), "ef:00.0"));
}

/* Opening a FIFO that nobody writes to never returns. */
static void hang(const struct card *card)
{
	const char *fifo = text("%s/fifo", card->dir);

	if (mkfifo(fifo, 0644) || rename(fifo, text("%s/gpu_metrics", card->dir)))
		die("making a FIFO: %m");
}

TEST_F(gpus, hung_gpus_delay_no_other)
{
	struct card *good = add_mi100(&self->tree, 100), *later = add_mi100(&self->tree, 100);
	int fd, gap;

	hang(add_mi100(&self->tree, 100));
	daemon_spawn(&self->tree);
	SAID(&self->tree, 3, ": dev");
	EXPECT_EQ(1, occurrences(daemon_said(&self->tree), "has not answered yet"));
	EXPECT_LT(card_number(&self->tree, &self->tree.cards[2]), card_number(&self->tree, later));
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, card_mask(&self->tree, later), 0);

	hang(later);
	WAIT_UNTIL(rising(gap));
	table_set(good, V3_ENERGY, 8, 107);
	WAIT_UNTIL(count(fd) == 7 * JOULE);
}

TEST_F(gpus, change_during_a_slow_probe_brings_another_try)
{
	struct card *slow = add_mi100(&self->tree, 100);
	int writer;

	hang(slow);
	add_mi100(&self->tree, 100);
	plug(&self->tree, 1, false);
	daemon_spawn(&self->tree);
	/* This opens only once the daemon has, which then waits to read. */
	WAIT_UNTIL((writer = open(text("%s/gpu_metrics", slow->dir), O_WRONLY | O_NONBLOCK)) >= 0);

	table_save(slow);
	plug(&self->tree, 1, true);
	SAID(&self->tree, 1, "ef:00.0: dev");
	close(writer);
	SAID(&self->tree, 2, "from amdgpu");
}

/* The test's own feed stands for a GPU's driver, as it names no sysfs tree. */
TEST_F(gpus, gpu_that_its_driver_has_added_is_left_to_it)
{
	struct card *taken = add_mi100(&self->tree, 100), *card = add_mi100(&self->tree, 100);
	union description desc;
	int fd;

	describe_default(&desc);
	snprintf(desc.msg.bus_id, sizeof(desc.msg.bus_id), "%s", taken->bus_id);
	feed_add(&desc);
	daemon_start(&self->tree);
	SAID(&self->tree, 1, "f0:00.0: skipped: already in the PMU: its own driver has added it");

	/* The daemon has outlived the refusal if it follows a later change. */
	plug(&self->tree, 1, false);
	SAID(&self->tree, 1, "ef:00.0: removed");
	plug(&self->tree, 1, true);
	SAID(&self->tree, 2, "ef:00.0: dev");
	fd = open_running(ENERGY, card_mask(&self->tree, card), 0);
	table_set(card, V3_ENERGY, 8, 103);
	WAIT_UNTIL(count(fd) == 3 * JOULE);
}

/* Over all of a process's threads. */
static uint64_t context_switches(pid_t pid)
{
	const char *key = "\nvoluntary_ctxt_switches:";
	uint64_t sum = 0;
	glob_t files;

	if (glob(text("/proc/%d/task/*/status", pid), 0, NULL, &files))
		die("the daemon has gone");
	for (size_t i = 0; i < files.gl_pathc; i++)
		sum += strtoull(strstr(read_file(files.gl_pathv[i]), key) + strlen(key), NULL, 10);
	globfree(&files);
	return sum;
}

static bool sleeps_for(pid_t pid, unsigned int ms)
{
	uint64_t before = context_switches(pid);

	usleep(ms * 1000);
	return context_switches(pid) == before;
}

TEST_F(gpus, idle_daemon_never_wakes)
{
	int fd;

	add_mi100(&self->tree, 100);
	add_sensor(&self->tree, "power1_input", 1);
	daemon_start(&self->tree);
	fd = open_running(ENERGY, 0, 0);
	WAIT_UNTIL(!sleeps_for(self->tree.pid, 100));

	close(fd);
	WAIT_UNTIL(sleeps_for(self->tree.pid, 300));
	EXPECT_TRUE(SETTLES(sleeps_for(self->tree.pid, 2000)));
}

TEST_HARNESS_MAIN
