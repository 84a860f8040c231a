/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The Ascend source on the stand-in for Huawei's libraries, with a clock that the test moves.
 */
#ifndef TESTS_ASCEND_STAGE_H
#define TESTS_ASCEND_STAGE_H

#include "stage.h"

#include <dlfcn.h>
#include <libgen.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "hw/capture.h"

#define ID_310P		0xd500
#define ID_910B		0xd802
#define ID_A3		0xd803
#define ID_950		0xd806

#define NPU_BUSY	DEVICE(BUSY)
#define SENT		DEVICE(LINK_BYTES_TX)
#define RECEIVED	DEVICE(LINK_BYTES_RX)

#define EXPECT_ABOUT(right, got, share)	EXPECT_TRUE(is_about(right, got, share))

/* Whether a count has been in a gap since begin(). */
static bool gaps[2000];
static uint64_t began_ns;
static struct capture *capture;

static inline bool is_about(double right, uint64_t got, double share)
{
	if (fabs((double)got - right) <= right * share)
		return true;
	fprintf(stderr, "# %.0f is not %.0f\n", (double)got, right);
	return false;
}

static inline void set(int npu, const char *name, const char *value)
{
	const char *path = text("%s/npu%d/%s", tree.root, npu, name);
	FILE *file = value ? fopen(path, "we") : NULL;

	if (value ? !file || fputs(value, file) < 0 || fclose(file) : unlink(path))
		die("%s: %m", path);
}

static inline void add_npu(int npu, unsigned int id)
{
	mkdir(text("%s/npu%d", tree.root, npu), 0755);
	set(npu, "pci_id", text("%u", id));
	set(npu, "bus", text("%d", 0xc1 + npu));
	set(npu, "name", id == ID_310P ? "310P3" : "910B2");
	set(npu, "cores", id == ID_310P ? "0xff" : id == ID_950 ? "0xfffffffff" : "0x1ffffdf");
	set(npu, "board", "0x30");
	set(npu, "main_board", "0x18");
	set(npu, "mhz", "1800");
	set(npu, "power", "1234");
	set(npu, "percent.2", "40");
	if (id != ID_310P)
		set(npu, "percent.13", "60");
	set(npu, "hccs", "0 9 9\n1 0 0\n2 0 0\n3 0 0\n4 0 0\n5 0 0\n6 0 0\n7 0 0\n");
	set(npu, "pcie_errors", "1 2 3 4 5");
	set(npu, "rate", "1000");
	set(npu, "memory", "65536 3400 1600 38");
	set(npu, "celsius", "41");
	set(npu, "mhz_now", "1650");
	set(npu, "slowed", "1");
	set(npu, "ecc", "1 7 0");
	set(npu, "alarms", "");
	set(npu, "health", "0");
	set(npu, "lanes", "-1 4 4 4 4 4 4 4");
}

/* The source then finds each library by its name, as it is loaded already. */
static inline void load(const char *name)
{
	char self[256] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 ||
	    !dlopen(text("%s/ascend/%s", dirname(self), name), RTLD_NOW))
		die("%s is not built", name);
}

static inline void probe_all(void)
{
	load("libdcmi.so");
	load("libascend_hal.so");
	setenv("FAKE_ASCEND", tree.root, 1);
	nr_pollers = gpupmu_poller_discover(tree.root, capture, pollers);
	if (nr_pollers < 1)
		die("found no NPU");
	for (int i = 0; i < nr_pollers; i++)
		gpupmu_poller_run(pollers[i], false);
	poller = pollers[0];
}

static inline void run(bool fresh)
{
	gpupmu_poller_run(poller, fresh);
	for (size_t i = 0; i < poller->nr_counts; i++)
		gaps[i] |= poller->counts[i].wanted && !poller->counts[i].known;
}

/* Counts for @ms, and ends with a fresh reading. */
static inline void count_for(uint64_t ms)
{
	uint64_t due, end = clock_ns + ms * NS_PER_MS;

	while ((due = gpupmu_poller_due(poller)) < end) {
		set_clock(due > clock_ns ? due : clock_ns);
		run(false);
	}
	set_clock(end > clock_ns ? end : clock_ns);
	run(true);
}

/* Counts all that is no unit's, and whatever else is wanted, from zero and with no gap so far. */
static inline void begin(void)
{
	poller->active = true;
	for (struct count *count = poller->counts; count < counts_end(poller); count++)
		count->wanted |= count->offered && !count->state.unit;
	run(true);
	memset(gaps, 0, sizeof(gaps));
	for (struct count *count = poller->counts; count < counts_end(poller); count++)
		count->total = 0;
	began_ns = clock_ns;
}

/* A bit for each link or core, or bit 0, of those that have had a gap. */
static inline uint64_t gaps_of(uint32_t event)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < poller->nr_counts; i++)
		if (is_of(&poller->counts[i], event) && gaps[i])
			mask |= BIT(MAX(poller->counts[i].instance, 0));
	return mask;
}

static inline uint64_t total_at(uint32_t event, int tile, int instance)
{
	for (struct count *count = poller->counts; count < counts_end(poller); count++)
		if (is_of(count, event) && count->tile == tile && count->instance == instance)
			return count->total;
	die("no count %#x of tile %d, instance %d", event, tile, instance);
}

static inline long tally(const char *name)
{
	struct stat st = {};

	stat(text("%s/npu0/%s", tree.root, name), &st);
	return st.st_size;
}

static inline long nr_starts(void)
{
	return tally("starts");
}

#endif
