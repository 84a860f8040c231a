// SPDX-License-Identifier: GPL-2.0-only
/*
 * What "gpupmu feed" costs: with eight MI300s, whose tables are synthetic, and with the fake NVML.
 */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "ring.h"
#include "tree.h"
#include "bench.h"

#define NR_GPUS		8
#define WATTS		700

/* The poller has backed off to a reading a second by then. */
#define SETTLED_SECONDS	35

#define MAX_COST	100000
#define MAX_KIB		8192
#define SAMPLE_HZ	1000
#define SAMPLE_PHASES	8
#define SUMMARY_SECONDS	10

/* Offsets in revision 1.8, which has the most counters. */
#define V8_SIZE		3872
#define V8_HOTSPOT	4
#define V8_MEMORY_HEAT	6
#define V8_POWER	10
#define V8_ENERGY	24
#define V8_TICKS	40
#define V8_PCIE_ERRORS	104
#define V8_TIMESTAMP	288
#define V8_PARTITIONS	338
#define V8_FILLED	(344 + 440)

static struct tree tree;

static bool show(const char *what, uint64_t value, uint64_t least, uint64_t most)
{
	bool met = value >= least && value <= most;

	printf("    %-44s %9lu", what, value);
	if (least)
		printf("; at least %lu", least);
	if (most != UINT64_MAX)
		printf("; at most %lu", most);
	puts(met ? "" : " MISSED");
	return met;
}

uint64_t process_ns(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		die("reading a process's clock: %m");
	return time.tv_sec * 1000 * MSEC + time.tv_nsec;
}

/* The daemon's instructions for each GPU and second, in the kernel too. */
static uint64_t cost_over(unsigned int seconds)
{
	uint64_t before = process_ns(tree.pid), each = (uint64_t)seconds * tree.nr_cards;

	sleep(seconds);
	return (process_ns(tree.pid) - before + each - 1) / each;
}

static void add_mi300(void)
{
	struct card *card = add_amd_card(&tree, MI300, 5);

	card->size = V8_SIZE;
	card->table[3] = 8;
	memset(card->table + 4, 1, V8_FILLED - 4);
	/* These three totals are narrower than their fields. */
	memset(card->table + V8_PCIE_ERRORS, 0, 3 * sizeof(uint64_t));
	/* All eight XCDs are in one partition. */
	table_put(card, V8_PARTITIONS, 2, 1);
	table_put(card, V8_POWER, 2, WATTS);
	table_put(card, V8_HOTSPOT, 2, 60);
	table_put(card, V8_MEMORY_HEAT, 2, 50);
	table_set(card, 0, 2, card->size);

	/* The check for suspend is part of the cost, so give it a real sysfs file. */
	remove_all(text("%s/power", card->dir));
	if (symlink("/sys/devices/platform/power", text("%s/power", card->dir)))
		die("linking to sysfs: %m");
}

/* Moves the energy and the clocks of each table once a millisecond. */
static void __attribute__((noreturn)) run_firmware(void)
{
	uint8_t *tables[NR_GPUS];
	struct timespec due;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 0; i < NR_GPUS; i++) {
		int fd = open(text("%s/gpu_metrics", tree.cards[i].dir), O_RDWR);

		tables[i] = mmap(NULL, V8_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (tables[i] == MAP_FAILED)
			die("mapping a table: %m");
	}

	for (uint64_t ms = now_ns() / MSEC;; ms++) {
		for (int i = 0; i < NR_GPUS; i++) {
			*(uint64_t *)(tables[i] + V8_ENERGY) = ms * WATTS * 65536 / 1000;
			*(uint32_t *)(tables[i] + V8_TICKS) = ms;
			*(uint64_t *)(tables[i] + V8_TIMESTAMP) = ms * MSEC / 10;
		}
		due = (struct timespec) { (time_t)(ms / 1000), (long)(ms % 1000 * MSEC) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

/* Opens each event that is a running total, on all GPUs. Returns how many. */
static int open_totals(int *fds)
{
	glob_t events;
	int nr = 0;

	if (glob(text(CLASS_DIR "/dev%d/events/*", card_number(&tree, tree.cards)), 0, NULL,
		 &events))
		die("the GPU has no events");

	for (size_t i = 0; i < events.gl_pathc; i++) {
		const char *path = events.gl_pathv[i];
		unsigned int event, unit;

		if (!strcmp(read_file(path), "exact") &&
		    sscanf(read_file(text(PMU_DIR "/events/%s", basename(path))),
			   "event=%x,unit=%x", &event, &unit) == 2)
			fds[nr++] = open_running(GPU_PMU_CONFIG(unit, event), 0, 0);
	}
	globfree(&events);
	return nr;
}

static bool show_long_count(void)
{
	int fds[64], nr = open_totals(fds), gap = open_running(UNAVAILABLE, 0, 0);
	const char *status;
	bool met;

	printf("  the daemon's instructions a second for each of %d MI300s, with %d events\n",
	       NR_GPUS, nr);
	show("in the first 2 s", cost_over(2), 0, UINT64_MAX);
	show("in the next 8 s", cost_over(8), 0, UINT64_MAX);
	sleep(SETTLED_SECONDS - 10);
	met = show(text("after %d s", SETTLED_SECONDS), cost_over(10), 0, MAX_COST);

	/* A GPU that is not being read would be cheap too. */
	met &= show("ms that were missed", count(gap) / MSEC, 0, 100ULL * NR_GPUS);
	status = read_file(text("/proc/%d/status", tree.pid));
	met &= show("resident KiB, for all",
		    strtoull(strstr(status, "VmRSS:") + strlen("VmRSS:"), NULL, 10), 0, MAX_KIB);

	while (nr--)
		close(fds[nr]);
	close(gap);
	return met;
}

/*
 * Counts a second's samples that found a new update; the others have a period of zero. The event
 * is opened @phase_ns after a whole second.
 */
static uint64_t count_new_samples(long phase_ns)
{
	struct timespec due = { (time_t)(now_ns() / (1000 * MSEC)) + 1, phase_ns };
	struct perf_event_attr attr = gpu_attr(ENERGY, card_mask(&tree, tree.cards), 0);
	struct sample sample;
	struct ring ring;
	uint64_t nr = 0;

	attr.freq = 1;
	attr.sample_freq = SAMPLE_HZ;
	attr.sample_type = PERF_SAMPLE_PERIOD;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	ring = ring_open(&attr, -1, 64);

	/* Long enough for a poller that knew nothing of the samples to slow down. */
	sleep(2);
	while (ring_next(&ring, &sample))
		;
	sleep(1);
	disable(ring.fd);
	while (ring_next(&ring, &sample))
		nr += !!sample.period;

	munmap(ring.page, ring.page->data_offset + ring.page->data_size);
	close(ring.fd);
	return nr;
}

/*
 * If the samples fall just on the daemon's updates, some find no update and the next find two. So
 * the figure is a mean over phases that are spread evenly over the sample period.
 */
static bool show_sampled(void)
{
	uint64_t nr = 0;

	for (long i = 0; i < SAMPLE_PHASES; i++)
		nr += count_new_samples(i * (long)(1000 * MSEC / SAMPLE_HZ / SAMPLE_PHASES));
	return show("samples a second that see a new table", nr / SAMPLE_PHASES,
		    SAMPLE_HZ * 9 / 10, UINT64_MAX);
}

static bool show_idle(void)
{
	/* A source may hold on to its GPU for a while after the last close. */
	sleep(70);
	return show("instructions a second with nothing open", cost_over(10), 0, 0);
}

struct tree *start_mi300s(void)
{
	tree_init(&tree);
	for (int i = 0; i < NR_GPUS; i++)
		add_mi300();
	if (!fork())
		run_firmware();
	usleep(10000);
	return &tree;
}

bool bench_daemon(void)
{
	bool met;

	daemon_start(start_mi300s());
	met = show_long_count();
	met &= show_sampled();
	met &= show_idle();
	tree_remove(&tree);
	return met;
}

/* The fake adds a byte to this file for each read of the energy. */
static uint64_t energy_reads(void)
{
	struct stat st;

	return stat(text("%s/reads", tree.cards->dir), &st) ? 0 : st.st_size;
}

static bool show_summary(const char *what, const char *options)
{
	uint64_t before = energy_reads();

	/* NOLINTNEXTLINE(cert-env33-c) */
	if (system(text("gpupmu stat %s -o /tmp/summary.csv -- sleep %d", options,
			SUMMARY_SECONDS)))
		die("gpupmu stat failed");
	return show(what, energy_reads() - before, 2, 2ULL * SUMMARY_SECONDS);
}

bool bench_nvidia(void)
{
	struct card *gpu;
	bool met;

	tree_init(&tree);
	gpu = add_card(&tree, "nvidia", 0x10de, 0x2330);
	card_write(gpu, "field.83.0", "1000");
	card_write(gpu, "watts", text("%d", WATTS));
	card_write(gpu, "utilization", "60 20");
	write_file(text("%s/driver", tree.root), "590.44.01");
	make_parents(text("%s/gpus/", tree.root));
	if (symlink(gpu->dir, text("%s/gpus/%s", tree.root, gpu->bus_id)))
		die("adding a GPU: %m");

	/* The fake is in the current directory. */
	setenv("FAKE_NVML", tree.root, 1);
	setenv("LD_LIBRARY_PATH", text("%s:%s", get_current_dir_name(),
				       getenv("LD_LIBRARY_PATH") ?: ""), 1);
	daemon_start(&tree);

	printf("  reads of an NVIDIA GPU's energy in %d s\n", SUMMARY_SECONDS);
	met = show_summary("gpupmu stat", "");
	met &= show_summary("gpupmu stat -I 1000", "-I 1000");
	met &= show_idle();
	tree_remove(&tree);
	return met;
}
