// SPDX-License-Identifier: GPL-2.0-only
/*
 * "gpupmu feed" on a made-up sysfs tree. Every gpu_metrics table that is built
 * here is synthetic; only the last case uses captures from real GPUs.
 */
#include <fcntl.h>
#include <ftw.h>
#include <kselftest_harness.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "common.h"

#define MI100	0x738c
#define MI200	0x740c
#define MI300	0x74a1
#define MI300A	0x74a0
#define NAVI21	0x73bf
#define NAVI31	0x744c

/* Offsets in revisions 1.3 and 1.5. */
#define V3_ENERGY	24
#define V3_BUSY		80
#define V5_ENERGY	88
#define V5_BUSY		120
#define V5_READ(link)	(176 + 8 * (link))
#define V5_WRITE(link)	(240 + 8 * (link))

#define JOULE		1000000ULL

struct card {
	char dir[128];
	char bus_id[16];
	size_t size;
	uint8_t table[4096];
};

FIXTURE(daemon) {
	char root[32];
	pid_t pid;
	int nr_cards;
	struct card cards[8];
};

FIXTURE_SETUP(daemon)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());

	memset(self, 0, sizeof(*self));
	snprintf(self->root, sizeof(self->root), "/tmp/gpu_pmu.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->root));
	ASSERT_EQ(0, mkdir(text("%s/class", self->root), 0755));
	ASSERT_EQ(0, mkdir(text("%s/class/drm", self->root), 0755));
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

FIXTURE_TEARDOWN_PARENT(daemon)
{
	if (self->pid)
		kill(self->pid, SIGKILL);
	WAIT_UNTIL(!exists(PMU_DIR "/events/unavailable"));
	nftw(self->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Replaces a file in one step, as the daemon may be reading. */
static void replace(const struct card *card, const char *name, const void *data, size_t size)
{
	const char *new = text("%s/new", card->dir);
	int fd = open(new, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	if (fd < 0 || write(fd, data, size) != (ssize_t)size || close(fd) ||
	    rename(new, text("%s/%s", card->dir, name)))
		die("replacing %s: %m", name);
}

static void save(const struct card *card)
{
	replace(card, "gpu_metrics", card->table, card->size);
}

static void set(struct card *card, size_t offset, size_t bytes, uint64_t value)
{
	uint32_t narrow = value;

	memcpy(card->table + offset, bytes == 4 ? (void *)&narrow : &value, bytes);
	save(card);
}

static void set_power(const struct card *card, const char *status)
{
	replace(card, "power/runtime_status", status, strlen(status));
}

/* Its table is all ones, but for the header. Later cards sit lower on the bus. */
static struct card *add_card(FIXTURE_DATA(daemon) * self, unsigned int id, int revision)
{
	struct card *card = &self->cards[self->nr_cards];
	const char *drm = text("%s/class/drm/card%d", self->root, self->nr_cards);
	uint16_t size = revision == 5 ? 360 : 120;

	snprintf(card->bus_id, sizeof(card->bus_id), "0000:%02x:00.0", 0xf0 - self->nr_cards++);
	snprintf(card->dir, sizeof(card->dir), "%s/device", drm);
	if (mkdir(drm, 0755) || mkdir(card->dir, 0755) || mkdir(text("%s/power", card->dir), 0755))
		die("making %s: %m", card->dir);

	write_file(text("%s/device", card->dir), text("0x%04x\n", id));
	write_file(text("%s/uevent", card->dir),
		   text("DRIVER=amdgpu\nPCI_SLOT_NAME=%s\n", card->bus_id));
	write_file(text("%s/unique_id", card->dir), text("%s\n", basename(self->root)));
	set_power(card, "active\n");

	card->size = size;
	memset(card->table, 0xff, sizeof(card->table));
	memcpy(card->table, &size, sizeof(size));
	card->table[2] = 1;
	card->table[3] = revision;
	save(card);
	return card;
}

static struct card *add_mi100(FIXTURE_DATA(daemon) * self, uint64_t joules)
{
	struct card *card = add_card(self, MI100, 3);

	set(card, V3_ENERGY, 8, joules);
	return card;
}

static const char *said(FIXTURE_DATA(daemon) * self)
{
	return read_file(text("%s/output", self->root));
}

static int occurrences(const char *whole, const char *part)
{
	int nr = 0;

	for (; (whole = strstr(whole, part)); whole++)
		nr++;
	return nr;
}

/* Returns once the daemon has said something of each card. */
static void start(FIXTURE_DATA(daemon) * self)
{
	int fd = open(text("%s/output", self->root), O_WRONLY | O_CREAT | O_TRUNC, 0644);
	pid_t pid = fork();

	if (!pid) {
		dup2(fd, STDERR_FILENO);
		execlp("gpupmu", "gpupmu", "feed", "--simulated", "--sysfs", self->root, NULL);
		die("running gpupmu: %m");
	}
	self->pid = pid;
	close(fd);
	WAIT_UNTIL(occurrences(said(self), "gpupmu: 0000:") >= self->nr_cards);
}

/* The card's number, from the daemon's line about it, or -1. */
static int number(FIXTURE_DATA(daemon) * self, const struct card *card)
{
	const char *key = text("%s: dev", card->bus_id), *line = strstr(said(self), key);

	return line ? (int)strtol(line + strlen(key), NULL, 10) : -1;
}

static uint64_t mask(FIXTURE_DATA(daemon) * self, const struct card *card)
{
	int n = number(self, card);

	if (n < 0)
		die("%s was not added: %s", card->bus_id, said(self));
	return BIT(n);
}

/* Opening an event waits for a fresh update. */
static void flush(void)
{
	close(open_disabled(UNAVAILABLE, 0, 0));
}

static uint64_t fresh(int fd)
{
	flush();
	return count(fd);
}

TEST_F(daemon, mi300_links_energy_and_busy)
{
	const uint64_t base = 3539423344;
	struct card *card = add_card(self, MI300, 5);
	int tx, rx, link3, bytes_tx, bytes_rx, energy, busy;

	/* The last link is not filled. */
	for (int link = 0; link < 7; link++) {
		set(card, V5_READ(link), 8, base);
		set(card, V5_WRITE(link), 8, link ? base : 0);
	}
	set(card, V5_ENERGY, 8, BIT(40));
	set(card, V5_BUSY, 4, 5000);
	start(self);

	tx = open_running(BEATS, 0, 0);
	rx = open_running(XGMI(BEATS_RX), 0, 0);
	link3 = open_running(BEATS, 0, BIT(3));
	bytes_tx = open_running(DEVICE(LINK_BYTES_TX), 0, 0);
	bytes_rx = open_running(DEVICE(LINK_BYTES_RX), 0, BIT(6));
	energy = open_running(ENERGY, 0, 0);
	busy = open_running(DEVICE(BUSY), 0, 0);
	EXPECT_EQ(ENODEV, refusal(BEATS, 0, BIT(7)));

	set(card, V5_WRITE(0), 8, 1000);
	set(card, V5_WRITE(3), 8, base + BIT(32));
	set(card, V5_READ(6), 8, base + 7);
	set(card, V5_ENERGY, 8, BIT(40) + 3 * BIT(16));
	set(card, V5_BUSY, 4, 5000 + 250);
	flush();

	EXPECT_EQ((BIT(32) + 1000) * 32, count(tx));
	EXPECT_EQ(BIT(32) * 32, count(link3));
	EXPECT_EQ(7 * 32, count(rx));
	EXPECT_EQ((BIT(32) + 1000) * 1024, count(bytes_tx));
	EXPECT_EQ(7 * 1024, count(bytes_rx));
	EXPECT_EQ(3 * JOULE, count(energy));
	EXPECT_EQ(2500000, count(busy));
	EXPECT_STREQ("AMD Instinct MI300 [1002:74a1]", dev_file(number(self, card), "name"));
	EXPECT_STREQ(text("amdgpu gpu_metrics 1.5 in %s", self->root),
		     dev_file(number(self, card), "source"));
	EXPECT_STREQ("1", dev_file(number(self, card), "simulated"));
}

TEST_F(daemon, energy_is_scaled_by_chip)
{
	static const struct {
		unsigned int id;
		uint64_t microjoules;
	} chips[] = { { MI100, 65536 * JOULE }, { NAVI21, 65536 * 1000ULL }, { MI200, JOULE } };
	int fds[ARRAY_SIZE(chips)];

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		set(add_card(self, chips[i].id, 3), V3_ENERGY, 8, 1);
	start(self);

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		fds[i] = open_running(ENERGY, mask(self, &self->cards[i]), 0);
		set(&self->cards[i], V3_ENERGY, 8, 1 + 65536);
		EXPECT_EQ(chips[i].microjoules, fresh(fds[i]));
	}
	EXPECT_EQ(ENODEV, refusal(DEVICE(BUSY), 0, 0));
}

TEST_F(daemon, fractions_are_carried)
{
	struct card *card = add_card(self, MI200, 3);
	int fd;

	set(card, V3_ENERGY, 8, 1);
	start(self);
	fd = open_running(ENERGY, 0, 0);

	/* Each count is 15.26 uJ, so dropping fractions would give 300. */
	for (int i = 1; i <= 20; i++) {
		set(card, V3_ENERGY, 8, 1 + i);
		flush();
	}
	EXPECT_EQ(305, count(fd));
}

TEST_F(daemon, no_energy_where_its_unit_is_unknown_or_it_is_not_filled)
{
	struct card *unknown = add_card(self, NAVI31, 3), *second_die = add_card(self, MI200, 3);

	set(unknown, V3_ENERGY, 8, 12345);
	set(second_die, V3_ENERGY, 8, 0);
	set(second_die, V3_BUSY, 4, 0);
	start(self);

	EXPECT_EQ(1, occurrences(said(self), "1002:744c fills no counter whose unit is known"));
	EXPECT_EQ(ENODEV, refusal(ENERGY, 0, 0));
	EXPECT_EQ(0, refusal(DEVICE(BUSY), mask(self, second_die), 0));
}

TEST_F(daemon, wrap_at_32_bits)
{
	struct card *card = add_mi100(self, BIT(32) - 10);
	int fd;

	start(self);
	fd = open_running(ENERGY, 0, 0);
	set(card, V3_ENERGY, 8, 15);
	EXPECT_EQ(25 * JOULE, fresh(fd));
}

TEST_F(daemon, fall_after_a_sleep_is_no_wrap)
{
	struct card *card = add_mi100(self, BIT(32) - 10);
	int fd, gap;

	start(self);
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);
	set_power(card, "suspended\n");
	flush();
	set(card, V3_ENERGY, 8, 15);
	set_power(card, "active\n");
	EXPECT_EQ(0, fresh(fd));
	EXPECT_GT(count(gap), 0);
}

TEST_F(daemon, energy_of_an_apu_is_the_package_s)
{
	struct card *card = add_card(self, MI300A, 5);
	int fd;

	set(card, V5_ENERGY, 8, 0);
	start(self);
	EXPECT_EQ(ENODEV, refusal(ENERGY, 0, 0));
	fd = open_running(DEVICE(PACKAGE_ENERGY), 0, 0);
	set(card, V5_ENERGY, 8, 65536);
	EXPECT_EQ(JOULE, fresh(fd));
}

TEST_F(daemon, reset_is_a_gap_and_not_a_spike)
{
	struct card *narrow = add_mi100(self, 59231), *wide = add_card(self, MI300, 5);
	int fd, narrow_gap, wide_gap;

	set(wide, V5_ENERGY, 8, BIT(32) - 1);
	start(self);
	fd = open_running(ENERGY, 0, 0);
	narrow_gap = open_running(UNAVAILABLE, mask(self, narrow), 0);
	wide_gap = open_running(UNAVAILABLE, mask(self, wide), 0);

	set(narrow, V3_ENERGY, 8, 3);
	set(wide, V5_ENERGY, 8, 0);
	EXPECT_EQ(0, fresh(fd));
	EXPECT_GT(count(narrow_gap), 0);
	EXPECT_GT(count(wide_gap), 0);

	set(narrow, V3_ENERGY, 8, 5);
	set(wide, V5_ENERGY, 8, 65536);
	EXPECT_EQ(3 * JOULE, fresh(fd));
}

TEST_F(daemon, bad_tables_get_one_line_each)
{
	struct card *good = add_mi100(self, 100), *truncated = add_mi100(self, 100);
	struct card *empty = add_mi100(self, 100), *wrong_size = add_mi100(self, 100);
	int fd;

	add_card(self, MI100, 99);
	truncated->size = 60;
	save(truncated);
	empty->size = 0;
	save(empty);
	wrong_size->table[0] = 96;
	save(wrong_size);
	start(self);

	fd = open_running(ENERGY, 0, 0);
	set(good, V3_ENERGY, 8, 107);
	EXPECT_EQ(7 * JOULE, fresh(fd));

	EXPECT_EQ(5, occurrences(said(self), "gpupmu: "));
	EXPECT_EQ(1, occurrences(said(self), "ef:00.0: skipped: gpu_metrics is truncated: 60 of"));
	EXPECT_EQ(1, occurrences(said(self), "ee:00.0: skipped: gpu_metrics is truncated: 0"));
	EXPECT_EQ(1, occurrences(said(self), "its size as 96 bytes, not 120"));
	EXPECT_EQ(1, occurrences(said(self), "unknown revision 1.99"));
}

TEST_F(daemon, table_that_goes_bad_is_a_gap)
{
	struct card *card = add_mi100(self, 100), *other = add_mi100(self, 100);
	int fd, gap;

	start(self);
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, mask(self, card), 0);

	card->size = 30;
	set(card, V3_ENERGY, 8, 120);
	set(other, V3_ENERGY, 8, 101);
	EXPECT_EQ(JOULE, fresh(fd));
	EXPECT_TRUE(rising(gap));
	flush();
	EXPECT_EQ(1, occurrences(said(self), "truncated"));

	card->size = 120;
	save(card);
	EXPECT_EQ(21 * JOULE, fresh(fd));
	EXPECT_EQ(1, occurrences(said(self), "readable again"));

	set(card, V3_ENERGY, 8, UINT64_MAX);
	EXPECT_EQ(21 * JOULE, fresh(fd));
	EXPECT_TRUE(rising(gap));
}

TEST_F(daemon, killed_and_restarted)
{
	struct card *card = add_mi100(self, 100);
	int fd, gap, index;

	start(self);
	index = number(self, card);
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);
	set(card, V3_ENERGY, 8, 110);
	EXPECT_EQ(10 * JOULE, fresh(fd));

	kill(self->pid, SIGKILL);
	waitpid(self->pid, NULL, 0);
	set(card, V3_ENERGY, 8, 500);
	EXPECT_TRUE(rising(gap));
	EXPECT_EQ(10 * JOULE, count(fd));

	start(self);
	EXPECT_EQ(index, number(self, card));
	flush();
	set(card, V3_ENERGY, 8, 503);
	EXPECT_EQ(13 * JOULE, fresh(fd));
	EXPECT_FALSE(rising(gap));
}

TEST_F(daemon, added_in_pci_order)
{
	const char *lines;

	for (int i = 0; i < 3; i++)
		add_mi100(self, 1);
	start(self);

	lines = said(self);
	EXPECT_EQ(3, occurrences(lines, ":00.0: dev"));
	EXPECT_LT(strstr(lines, "ee:00.0: dev"), strstr(lines, "ef:00.0: dev"));
	EXPECT_LT(strstr(lines, "ef:00.0: dev"), strstr(lines, "f0:00.0: dev"));
}

/* Whether the daemon opens a card's table within 20 of its intervals. */
static bool is_read(const struct card *card)
{
	int fd = inotify_init1(IN_NONBLOCK);
	char events[4096];
	bool opened;

	if (fd < 0 || inotify_add_watch(fd, text("%s/gpu_metrics", card->dir), IN_OPEN) < 0)
		die("watching the table: %m");

	usleep(200000);
	opened = read(fd, events, sizeof(events)) > 0;
	close(fd);
	return opened;
}

TEST_F(daemon, reads_only_while_an_event_is_open)
{
	struct card *card = add_mi100(self, 100);
	int fd;

	start(self);
	EXPECT_FALSE(is_read(card));
	fd = open_running(ENERGY, 0, 0);
	WAIT_UNTIL(is_read(card));
	close(fd);
	WAIT_UNTIL(!is_read(card));

	/* What happened in between is nobody's. */
	set(card, V3_ENERGY, 8, 5000);
	fd = open_running(ENERGY, 0, 0);
	set(card, V3_ENERGY, 8, 5001);
	EXPECT_EQ(JOULE, fresh(fd));
}

TEST_F(daemon, suspended_gpu_is_not_woken)
{
	struct card *card = add_mi100(self, 100);
	int fd, gap;

	set_power(card, "suspended\n");
	start(self);
	EXPECT_EQ(1, occurrences(said(self), "will be added when it wakes"));
	EXPECT_FALSE(is_read(card));

	set_power(card, "active\n");
	WAIT_UNTIL(number(self, card) >= 0);
	fd = open_running(ENERGY, 0, 0);
	gap = open_running(UNAVAILABLE, 0, 0);

	set_power(card, "suspended\n");
	flush();
	EXPECT_FALSE(is_read(card));
	EXPECT_FALSE(rising(gap));

	set(card, V3_ENERGY, 8, 102);
	set_power(card, "active\n");
	EXPECT_EQ(2 * JOULE, fresh(fd));
}

static void load(struct card *card, const char *name)
{
	int fd = open(text("%s/amdgpu/%s", getenv("GPU_PMU_DATA"), name), O_RDONLY);
	ssize_t len = fd < 0 ? -1 : read(fd, card->table, sizeof(card->table));

	if (len < 0)
		die("reading the capture %s: %m", name);
	close(fd);
	card->size = len;
	save(card);
}

TEST_F(daemon, real_captures)
{
	struct card *mi100 = add_card(self, MI100, 3), *rx6900 = add_card(self, NAVI21, 3);
	struct card *rx7800 = add_card(self, 0x747e, 3);
	int fd;

	if (!getenv("GPU_PMU_DATA") || !exists(text("%s/amdgpu", getenv("GPU_PMU_DATA"))))
		SKIP(return, "needs the captures in $GPU_PMU_DATA/amdgpu");

	load(mi100, "v1_3-mi100-t0.bin");
	load(rx6900, "v1_3-rx6900xt.bin");
	load(rx7800, "v1_3-rx7800xt.bin");
	start(self);
	EXPECT_EQ(-1, number(self, rx7800));

	fd = open_running(ENERGY, mask(self, mi100), 0);
	load(mi100, "v1_3-mi100-t1.bin");
	EXPECT_EQ(370 * JOULE, fresh(fd));

	/* The capture holds 17691682, which only the difference can show. */
	fd = open_running(ENERGY, mask(self, rx6900), 0);
	set(rx6900, V3_ENERGY, 8, 17691682 + 36000);
	EXPECT_EQ(36 * JOULE, fresh(fd));
}

TEST_HARNESS_MAIN
