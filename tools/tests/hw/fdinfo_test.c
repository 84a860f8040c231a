// SPDX-License-Identifier: GPL-2.0-only
/*
 * A GPU's users from DRM's fdinfo: the text, the clients, and the sweep that finds them.
 */
#include "looks.h"

#include "hw/users/fdinfo_text.h"
#include "hw/users/sweep.h"

#define MS	NS_PER_MS

static struct reader *reader;
static unsigned int nr_links;	/* of descriptors, that have been read */
static unsigned int nr_infos;	/* likewise */

ssize_t readlinkat(int dir, const char *name, char *buf, size_t size)
{
	nr_links++;
	return syscall(SYS_readlinkat, dir, name, buf, size);
}

ssize_t pread(int fd, void *buf, size_t size, off_t offset)
{
	ssize_t len = syscall(SYS_pread64, fd, buf, size, offset);

	nr_infos += len > 0 && memmem(buf, len, "drm-driver", strlen("drm-driver"));
	return len;
}

static struct card *add_gpu(const char *driver)
{
	int minor = 128 + tree.nr_cards;
	struct card *card = strcmp(driver, "amdgpu") ? add_card(&tree, driver, 0x8086, 0xfffe) :
			    add_mi100(&tree, 1000);

	card_write(card, "hwmon/hwmon0/energy1_input", "1000\n");
	card_write(card, text("drm/renderD%d/dev", minor), text("226:%d\n", minor));
	put(text("dev/dri/renderD%d", minor), "");
	return card;
}

static void begin(const char *driver)
{
	add_gpu(driver);
	spawn(PID(1000));
	probe_all();
	reader = reader_of(tree.cards, &fdinfo_source);
}

static void set_info(int pid, int fd, int card, int id, const char *lines)
{
	put(text("proc/%d/fdinfo/%d", pid, fd),
	    text("pos:\t0\ndrm-driver:\tany\ndrm-client-id:\t%d\ndrm-pdev:\t%s\n%s", id,
		 tree.cards[card].bus_id, lines));
	give_descriptor(pid, fd, text("/dev/dri/renderD%d", 128 + card));
}

/* The process's descriptor 3 is client @id of the first GPU, and has worked for @ms in all. */
static void set_work(int pid, int id, uint64_t ms)
{
	set_info(pid, 3, 0, id, text("drm-engine-render:\t%llu ns\n", ms * MS));
}

static void open_node(void)
{
	close(open(in_tree("dev/dri/renderD128"), O_RDONLY));
}

static struct fdinfo parse(const char *lines)
{
	static char copy[FDINFO_SIZE];
	struct fdinfo info;

	snprintf(copy, sizeof(copy), "%s", lines);
	fdinfo_parse(copy, &info);
	return info;
}

TEST(real_samples_are_understood)
{
	static const struct {
		const char *name, *engine;
		uint64_t id, kib, nr_engines, ns, cycles, capacity, clock;
	} samples[] = {
		{ "amdgpu", "gfx", 217, 2068, 1, 107322799, 0, 1, 0 },
		{ "i915", "render", 7, 0, 4, 9288864723, 0, 1, 0 },
		{ "i915", "video", 7, 0, 4, 0, 0, 2, 0 },
		{ "xe", "rcs", 3, 23992, 5, 0, 28257900, 1, 7655183225 },
		{ "xe", "ccs", 3, 23992, 5, 0, 0, 4, 7655183225 },
		{ "panfrost", "vertex-tiler", 14, 36496, 2, 71932239, 52617357, 1, 0 },
		{ "panthor", "panthor", 10, 16480, 1, 111110952750, 94439687187, 1, 0 },
	};
	const char *data = getenv("GPU_PMU_DATA");

	if (!data || !exists(text("%s/fdinfo", data)))
		SKIP(return, "needs the samples in $GPU_PMU_DATA/fdinfo");

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct fdinfo info = parse(read_file(text("%s/fdinfo/%s.txt", data,
							  samples[i].name)));
		const struct engine *engine = fdinfo_engine(&info, samples[i].engine);

		EXPECT_EQ(samples[i].id, info.id);
		EXPECT_EQ(samples[i].kib * 1024, info.memory);
		EXPECT_EQ(samples[i].nr_engines, info.nr_engines);
		EXPECT_EQ(samples[i].ns, engine->ns);
		EXPECT_EQ(samples[i].cycles, engine->cycles);
		EXPECT_EQ(samples[i].capacity, engine->capacity);
		EXPECT_EQ(samples[i].clock, info.clock);
	}
}

TEST(memory_is_counted_once_in_any_unit)
{
	EXPECT_EQ(3 * MIB + 1024 + 5,
		  parse("drm-resident-vram0:\t3 MiB\ndrm-resident-vram1:\t1 KiB\n"
			"drm-resident-local0:\t5\ndrm-resident-gtt:\t9 MiB\n"
			"drm-total-vram0:\t8 MiB\n").memory);
	EXPECT_EQ(MIB, parse("drm-resident-vram:\t1 MiB\ndrm-memory-vram:\t1024 KiB\n").memory);
	/* An integrated GPU has no memory of its own. */
	EXPECT_EQ(3 * MIB, parse("drm-resident-system0:\t2 MiB\n"
				 "drm-resident-stolen-system0:\t1 MiB\n").memory);
	EXPECT_FALSE(parse("drm-resident-vram:\t1 GB\ndrm-total-vram:\t1 MiB\n").has_memory);
}

TEST(odd_text_does_no_harm)
{
	struct fdinfo info = parse("\n:\n::\ndrm-client-id\ndrm-client-id:\t-1\n"
				   "drm-client-name:\tdrm-engine-x:7\n"
				   "drm-engine-with-a-name-that-is-far-too-long:\t1 ns\n"
				   "drm-engine-dec:\t1 ns\ndrm-engine-dec:\t2 ns\n"
				   "drm-engine-capacity-dec:\t0\ndrm-engine-cut:");
	char many[FDINFO_SIZE] = "";

	EXPECT_FALSE(info.has_id);
	ASSERT_EQ(1, info.nr_engines);
	EXPECT_EQ(3, info.engines->ns);
	EXPECT_EQ(1, info.engines->capacity);

	for (int i = 0, len = 0; i < 100; i++)
		len += sprintf(many + len, "drm-engine-%d:\t1 ns\n", i);
	EXPECT_EQ(MAX_ENGINES, parse(many).nr_engines);
}

TEST(each_user_has_its_own_time_and_a_monitor_is_none)
{
	begin("i915");
	set_work(PID(1), 1, 5000);
	set_info(PID(2), 7, 0, 2, "drm-engine-copy:\t1 ns\ndrm-resident-local0:\t6 MiB\n");
	set_info(PID(3), 3, 0, 3, "drm-engine-copy:\t0 ns\ndrm-resident-local0:\t12 KiB\n");
	ASSERT_EQ(2, look(reader, 0));
	EXPECT_EQ(0, seen(PID(1))->time_ns);
	EXPECT_EQ(WORK_TIME, seen(PID(1))->work);
	EXPECT_EQ(6 * 1024, seen(PID(2))->who.memory);

	set_work(PID(1), 1, 5030);
	set_info(PID(2), 7, 0, 2, "drm-engine-copy:\t8 ns\n");
	ASSERT_EQ(2, look(reader, 100));
	EXPECT_EQ(30 * MS, seen(PID(1))->time_ns);
	EXPECT_EQ(7, seen(PID(2))->time_ns);

	/* What was done during a rest is nobody's. */
	reader_rest(reader);
	set_work(PID(1), 1, 5090);
	end_process(PID(2));
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(0, seen(PID(1))->time_ns);
}

TEST(the_busiest_class_counts_and_a_step_back_is_made_up_for)
{
	static const struct { uint64_t render, video, busy; } steps[] = {
		{ 100, 100, 0 }, { 120, 150, 50 }, { 110, 150, 0 }, { 125, 150, 5 },
		{ 125, 330, 100 }, { 125, 630, 150 },
	};

	begin("i915");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		set_info(PID(1), 3, 0, 1,
			 text("drm-engine-render:\t%llu ns\ndrm-engine-video:\t%llu ns\n"
			      "drm-engine-capacity-video:\t2\n",
			      steps[i].render * MS, steps[i].video * MS));
		look(reader, 100);
		EXPECT_EQ(steps[i].busy * MS, seen(PID(1))->time_ns);
	}
}

TEST(a_shared_client_counts_once_and_outlives_its_opener)
{
	begin("i915");
	set_work(PID(1), 1, 10);
	look(reader, 0);

	spawn(PID(1001));
	set_work(PID(1), 1, 50);
	set_work(PID(1001), 1, 50);
	set_info(PID(1001), 4, 0, 1, "drm-engine-render:\t50000000 ns\n");
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(40 * MS, seen(PID(1))->time_ns);

	end_process(PID(1));
	set_work(PID(1001), 1, 70);
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(20 * MS, seen(PID(1001))->time_ns);
}

TEST(a_child_does_not_take_the_client_that_its_parent_has_just_opened)
{
	begin("i915");
	look(reader, 0);
	spawn(PID(1001));
	put(text("proc/%d/status", PID(1001)),
	    text("Name:\tjob\nTgid:\t%d\nPPid:\t%d\n", PID(1001), PID(1)));
	set_work(PID(1), 1, 50);
	set_work(PID(1001), 1, 50);
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(50 * MS, seen(PID(1))->time_ns);
}

TEST(a_compositor_has_the_client_that_logind_opened_for_it)
{
	begin("i915");
	put(text("proc/%d/comm", PID(1)), "systemd-logind\n");
	set_work(1, 1, 10);
	set_work(PID(1), 1, 10);
	look(reader, 0);

	spawn(PID(1001));
	set_work(PID(1001), 1, 50);
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(40 * MS, seen(PID(1001))->time_ns);
}

TEST(work_that_was_found_late_is_owned_up_to)
{
	begin("i915");
	set_work(PID(1), 1, 5000);
	for (int i = 0; i < 5; i++) {
		look(reader, 100);
		EXPECT_FALSE(reader->hidden_clients);
	}

	set_work(PID(2), 2, 300);
	open_node();
	look(reader, 100);
	EXPECT_EQ(100 * MS, seen(PID(2))->time_ns);
	EXPECT_TRUE(reader->hidden_clients);
	look(reader, 100);
	EXPECT_FALSE(reader->hidden_clients);
}

static int count_open_files(void)
{
	int nr = 0;

	for (int fd = 0; fd < 1024; fd++)
		nr += fcntl(fd, F_GETFD) >= 0;
	return nr;
}

TEST(few_files_are_held_open_and_none_in_a_rest)
{
	int before;

	begin("i915");
	look(reader, 0);
	before = count_open_files();
	for (int i = 1; i <= MAX_HELD_FILES + 2; i++)
		set_work(PID(i), i, 10);
	open_node();
	EXPECT_EQ(MAX_HELD_FILES + 2, look(reader, 100));
	EXPECT_EQ(before + MAX_HELD_FILES, count_open_files());

	for (int i = 2; i <= MAX_HELD_FILES + 2; i++)
		end_process(PID(i));
	EXPECT_EQ(1, look(reader, 100));
	EXPECT_EQ(before + 1, count_open_files());
	reader_rest(reader);
	EXPECT_EQ(before, count_open_files());
}

TEST(a_reused_pid_and_descriptor_are_a_new_client)
{
	begin("i915");
	set_work(PID(1), 1, 9000);
	look(reader, 0);
	set_work(PID(1), 2, 25);
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(25 * MS, seen(PID(1))->time_ns);

	/* This one has worked for longer than anybody has looked, so its time is old. */
	set_work(PID(1), 3, 9000);
	look(reader, 100);
	EXPECT_EQ(0, seen(PID(1))->time_ns);
}

/* The engines' clock runs at 19.2 MHz. */
static void set_cycles(int pid, int id, uint64_t ms, uint64_t in_ms)
{
	set_info(pid, 3, 0, id, text("drm-cycles-ccs:\t%lu\ndrm-total-cycles-ccs:\t%llu\n"
				     "drm-engine-capacity-ccs:\t4\n",
				     ms * 19200, (clock_ns / MS + in_ms) * 19200));
}

TEST(xe_has_cycles_and_its_first_client_loses_none)
{
	begin("xe");
	look(reader, 0);
	spawn(PID(1001));
	set_cycles(PID(1001), 1, 60, 100);
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(0, seen(PID(1001))->time_ns);

	set_cycles(PID(1001), 1, 150, 100);
	look(reader, 100);
	EXPECT_EQ(150 * MS, seen(PID(1001))->time_ns);
	set_cycles(PID(1001), 1, 175, 100);
	look(reader, 100);
	EXPECT_EQ(25 * MS, seen(PID(1001))->time_ns);
}

TEST(an_idle_xe_is_left_time_to_suspend)
{
	card_write(add_gpu("xe"), "power/control", "auto\n");
	begin("xe");
	for (int i = 0; i < 110; i++) {
		set_cycles(PID(1), 1, 10, 100);
		look(reader, 100);
	}

	nr_infos = 0;
	for (int i = 0; i < 60; i++)
		ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(2, nr_infos);
}

TEST(another_gpus_fdinfo_is_never_read)
{
	add_gpu("xe");
	begin("xe");
	set_cycles(PID(1), 1, 10, 0);
	set_info(PID(2), 3, 1, 2, "drm-cycles-rcs:\t1\n");
	ASSERT_EQ(1, look(reader, 0));
	EXPECT_EQ(1, nr_infos);

	/* The same descriptor is now of the other GPU. */
	set_info(PID(1), 3, 1, 3, "drm-cycles-rcs:\t1\n");
	EXPECT_EQ(0, look(reader, 10));
	EXPECT_EQ(1, nr_infos);
	EXPECT_EQ(1, look(reader_of(&tree.cards[1], &fdinfo_source), 0));
}

TEST(a_driver_with_no_times_cannot_tell_its_users)
{
	begin("i915");
	set_info(PID(1), 3, 0, 1, "");
	ASSERT_FALSE(try_look(reader, 0));
	EXPECT_STREQ("this version of i915 does not say which clients work", reader->error);
}

TEST(amdgpu_has_no_engines_for_a_monitor)
{
	begin("amdgpu");
	set_info(PID(1), 3, 0, 1, "drm-memory-vram:\t12 KiB\n");
	EXPECT_EQ(0, look(reader, 0));
	set_info(PID(1), 3, 0, 1, "drm-memory-vram:\t12 KiB\ndrm-engine-gfx:\t500 ns\n");
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(500, seen(PID(1))->time_ns);
}

TEST(a_copy_of_sysfs_has_no_users)
{
	add_gpu("i915");
	probe_all();
	EXPECT_FALSE(pollers[0]->knows_users);
	EXPECT_STREQ("a capture or a copy of sysfs has no processes", why_no_users(tree.cards));
}

#define CROWD		100
#define CROWD_FDS	20

/* Each has more descriptors than a look may read. */
static void begin_in_crowd(void)
{
	begin("i915");
	for (int i = 0; i < CROWD * CROWD_FDS; i++)
		give_descriptor(PID(1 + i / CROWD_FDS), 10 + i % CROWD_FDS, "socket:[1]");
	if (look(reader, 0) || nr_links != CROWD * CROWD_FDS)
		die("the first look read %u links", nr_links);
}

TEST(a_look_reads_few_descriptors_and_yet_finds_all_in_time)
{
	int looks = 0;

	begin_in_crowd();
	nr_links = 0;
	for (int i = 0; i < 100; i++)
		look(reader, 100);
	EXPECT_LT(nr_links, 10 * 200 + CROWD_FDS);

	/* inotify says nothing of a container's node, or of one that came through a socket. */
	set_work(PID(50), 1, 10);
	while (!look(reader, 100))
		ASSERT_LT(++looks, 130);
}

TEST(an_old_process_is_found_as_soon_as_it_opens_the_node)
{
	begin_in_crowd();
	for (int i = 1; i <= 5; i++) {
		set_work(PID(i * 19), i, 10);
		open_node();
		ASSERT_EQ(i, look(reader, 100));
		EXPECT_EQ(10 * MS, seen(PID(i * 19))->time_ns);
	}
}

TEST(an_old_process_is_found_when_a_young_process_opens_the_same_node)
{
	begin_in_crowd();
	spawn(PID(1001));
	look(reader, 100);

	set_work(PID(1001), 1, 10);
	open_node();
	set_work(PID(50), 2, 10);
	open_node();
	ASSERT_EQ(2, look(reader, 100));
	EXPECT_EQ(10 * MS, seen(PID(50))->time_ns);
}

/* Before each of @nr looks, the young process 1001 closes the first GPU's node and reopens it. */
static void reopen_often(int nr)
{
	static int fd = 10;

	while (nr--) {
		unlink(in_tree(text("proc/%d/fd/%d", PID(1001), fd++)));
		set_info(PID(1001), fd, 0, fd, "drm-engine-render:\t0 ns\n");
		open_node();
		look(reader, 100);
	}
}

TEST(a_storm_of_explained_opens_is_cheap_and_leaves_a_budget_for_others)
{
	add_gpu("i915");
	begin_in_crowd();
	spawn(PID(1001));
	reopen_often(250);
	nr_links = 0;
	reopen_often(100);
	EXPECT_LT(nr_links, 10 * 400 + 2 * CROWD * CROWD_FDS);
	EXPECT_FALSE(reader->hidden_clients);

	/* The young process's open of another GPU does not explain the old process's. */
	set_info(PID(1001), 3, 1, 1, "drm-engine-render:\t1 ns\n");
	close(open(in_tree("dev/dri/renderD129"), O_RDONLY));
	set_work(PID(50), 2, 10);
	open_node();
	ASSERT_EQ(1, look(reader, 100));
	EXPECT_EQ(10 * MS, seen(PID(50))->time_ns);
}

TEST(a_young_process_is_found_soon)
{
	begin_in_crowd();
	spawn(PID(1001));
	spawn(PID(1003));
	/* This is a thread of the first, and shares its descriptors. */
	put(text("proc/%d/status", PID(1002)), text("Name:\tjob\nTgid:\t%d\n", PID(1001)));
	for (int i = 0; i < 5; i++)
		look(reader, 100);

	set_work(PID(1001), 1, 10);
	ASSERT_EQ(1, look(reader, 100));

	for (int i = 0; i < 100; i++)
		look(reader, 100);
	set_work(PID(1003), 2, 10);
	open_node();
	ASSERT_EQ(2, look(reader, 100));
}

TEST(a_storm_of_opens_has_a_bounded_cost)
{
	begin_in_crowd();
	for (int i = 0; i < 250; i++) {
		open_node();
		look(reader, 100);
	}

	nr_links = 0;
	for (int i = 0; i < 100; i++) {
		open_node();
		look(reader, 100);
	}
	EXPECT_LT(nr_links, 10 * 400 + 2 * CROWD_FDS);
	EXPECT_TRUE(reader->hidden_clients);
}

TEST(too_many_descriptors_are_owned_up_to)
{
	begin("i915");
	for (int i = 0; i <= MAX_DESCRIPTORS; i++)
		give_descriptor(PID(1), i, "/dev/dri/renderD128");
	look(reader, 0);
	EXPECT_TRUE(reader->hidden_clients);
	EXPECT_GT(reader->look_ms, 10000);
}

TEST(a_process_that_may_not_be_searched_is_owned_up_to)
{
	const char *fds;

	begin("i915");
	set_work(PID(1), 1, 10);
	set_work(PID(2), 2, 10);
	fds = strdupa(in_tree(text("proc/%d/fd", PID(2))));
	ASSERT_EQ(0, chmod(tree.root, 0755) | chmod(fds, 0100));
	ASSERT_EQ(0, getuid() ? 0 : seteuid(NOBODY));
	EXPECT_EQ(2, look(reader, 0));
	EXPECT_TRUE(reader->hidden_clients);
	EXPECT_TRUE(seen(PID(1)) && seen(0));

	ASSERT_EQ(0, seteuid(getuid()));
	ASSERT_EQ(0, chmod(fds, 0755));
	EXPECT_EQ(2, look(reader, 1000));
	EXPECT_FALSE(reader->hidden_clients);
}

TEST_HARNESS_MAIN
