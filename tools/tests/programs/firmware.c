// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stand-in for the firmware of some GPUs, whose totals move in steps.
 *
 *	firmware DIR KIND[:WATTS[:BUSY_PERCENT[:LINK_GB_PER_S]]]...
 *
 * It makes the tree DIR/sys, with cardN at the bus id 0000:M0:00.0, where M is N + 1. It makes
 * DIR/ready once the tree is whole, and runs until it is killed or the tree is removed. KIND is:
 *
 *	mi300	gpu_metrics 1.7, every 100 ms: eight tiles, and links 1 to 7, each way
 *	hwmon	energy1_input, every second
 *
 * The file DIR/loadN, with WATTS:BUSY_PERCENT:LINK_GB_PER_S in it, changes the load of a GPU.
 * While DIR/frozenN exists, the firmware leaves that GPU's file alone.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

#define MAX_CARDS	9
#define TICK_MS		20

#define TABLE_SIZE	2208
#define NR_TILES	8
#define NR_PORTS	8

struct card {
	const struct kind *kind;
	double watts, busy_percent, link_gb;
	double joules, busy_seconds, link_bytes;
};

struct kind {
	const char *name;
	const char *driver;
	unsigned int vendor, device;
	unsigned int period_ms;
	void (*publish)(int number, const struct card *card, uint64_t ms);
};

static void put_file(int number, const char *name, const void *data, size_t size)
{
	char path[PATH_MAX];
	int fd = open("draft", O_WRONLY | O_CREAT | O_TRUNC, 0644);

	snprintf(path, sizeof(path), "sys/class/drm/card%d/device/%s", number, name);
	if (fd < 0 || write(fd, data, size) != (ssize_t)size || close(fd) || rename("draft", path))
		err(EXIT_FAILURE, "cannot write %s", path);
}

static __attribute__((format(printf, 3, 4))) void put_text(int number, const char *name,
							   const char *fmt, ...)
{
	char text[128];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	put_file(number, name, text, strlen(text));
}

static void put_field(uint8_t *table, size_t offset, size_t size, double value)
{
	for (size_t i = 0; i < size; i++)
		table[offset + i] = (uint64_t)value >> 8 * i;
}

/* All ones is a field that is not filled. */
static void publish_table(int number, const struct card *card, uint64_t ms)
{
	double percent_ms = 1 + card->busy_seconds * 100 * 1000;
	uint8_t table[TABLE_SIZE];

	memset(table, 0xff, sizeof(table));
	put_field(table, 0, 2, TABLE_SIZE);
	table[2] = 1;
	table[3] = 7;
	put_field(table, 10, 2, card->watts);
	put_field(table, 12, 2, card->busy_percent);
	put_field(table, 24, 8, (1000 + card->joules) * 65536);
	put_field(table, 32, 8, (double)monotonic_ns());
	put_field(table, 40, 4, (double)(1000 + ms));		/* the firmware's ticks */
	for (size_t reason = 0; reason < 5; reason++)		/* those of them throttled */
		put_field(table, 44 + 4 * reason, 4, 0);
	put_field(table, 76, 4, percent_ms);
	for (size_t error = 0; error < 3; error++)		/* of PCIe */
		put_field(table, 104 + 8 * error, 8, 0);

	/* Port 0 is the PCIe slot. */
	for (size_t port = 0; port < NR_PORTS; port++) {
		put_field(table, 136 + 8 * port, 8, port ? card->link_bytes / 1024 : 0);
		put_field(table, 200 + 8 * port, 8, port ? card->link_bytes / 1024 : 0);
		if (port)
			put_field(table, 264 + 2 * port, 2, 1);
	}
	put_field(table, 288, 8, (double)(1000 + ms) * 100000);	/* its clock, in 10 ns */
	put_field(table, 338, 2, 1);				/* partitions */
	for (size_t tile = 0; tile < NR_TILES; tile++)
		put_field(table, 448 + 8 * tile, 8, percent_ms);
	put_file(number, "gpu_metrics", table, sizeof(table));
}

static void publish_hwmon(int number, const struct card *card, uint64_t ms)
{
	put_text(number, "hwmon/hwmon0/energy1_input", "%.0f\n", (1000 + card->joules) * 1e6);
}

static const struct kind kinds[] = {
	{ "mi300", "amdgpu", 0x1002, 0x74a1, 100, publish_table },
	{ "hwmon", "other", 0x8086, 0xfffe, 1000, publish_hwmon },
};

static void set_load(struct card *card, const char *text)
{
	double *const fields[] = { &card->watts, &card->busy_percent, &card->link_gb };

	for (size_t i = 0; text && *text && i < ARRAY_SIZE(fields); i++) {
		char *end;

		*fields[i] = strtod(text, &end);
		text = *end == ':' ? end + 1 : NULL;
	}
}

static void make_directory(int number, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "sys/class/drm/card%d/device/%s/", number, name);
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

static void make_card(int number, struct card *card, char *text)
{
	const char *name = strsep(&text, ":");

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			card->kind = &kinds[i];
	if (!card->kind)
		errx(EXIT_FAILURE, "there is no kind of GPU named %s", name);

	card->watts = 100;
	set_load(card, text);
	make_directory(number, "power");
	if (card->kind->publish == publish_hwmon)
		make_directory(number, "hwmon/hwmon0");
	put_text(number, "power/runtime_status", "active\n");
	put_text(number, "vendor", "%#x\n", card->kind->vendor);
	put_text(number, "device", "%#x\n", card->kind->device);
	put_text(number, "uevent", "DRIVER=%s\nPCI_SLOT_NAME=0000:%d0:00.0\n", card->kind->driver,
		 number + 1);
	card->kind->publish(number, card, 0);
}

static void run_card(int number, struct card *card, uint64_t ms)
{
	char name[32], text[128];
	FILE *load;

	card->joules += card->watts * TICK_MS / 1000;
	card->busy_seconds += card->busy_percent / 100 * TICK_MS / 1000;
	card->link_bytes += card->link_gb * 1e9 * TICK_MS / 1000;

	snprintf(name, sizeof(name), "frozen%d", number);
	if (!(ms % card->kind->period_ms) && access(name, F_OK))
		card->kind->publish(number, card, ms);

	snprintf(name, sizeof(name), "load%d", number);
	load = fopen(name, "r");
	if (load) {
		set_load(card, fgets(text, sizeof(text), load));
		fclose(load);
	}
}

int main(int argc, char **argv)
{
	struct card cards[MAX_CARDS] = {};
	uint64_t start = monotonic_ns();
	int nr = argc - 2;

	if (nr < 1 || nr > MAX_CARDS)
		errx(2, "usage: firmware DIR KIND[:WATTS[:BUSY_PERCENT[:LINK_GB_PER_S]]]...");
	umask(022);
	if (chdir(argv[1]))
		err(EXIT_FAILURE, "%s", argv[1]);

	for (int i = 0; i < nr; i++)
		make_card(i, &cards[i], argv[2 + i]);
	close(open("ready", O_WRONLY | O_CREAT, 0644));

	/* A late tick is made up for, so the totals and the firmware's clock stay true. */
	for (uint64_t ms = TICK_MS;; ms += TICK_MS) {
		struct timespec when = to_timespec(start + ms * NS_PER_MS);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &when, NULL);
		for (int i = 0; i < nr; i++)
			run_card(i, &cards[i], ms);
	}
}
