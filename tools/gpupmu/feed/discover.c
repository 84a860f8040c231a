// SPDX-License-Identifier: MIT
/*
 * Finding GPUs: each DRM card is offered to each source.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "discover.h"
#include "sysfs.h"

static const struct source * const sources[] = { &amdgpu_metrics_source };

bool gpu_fail(struct gpu *gpu, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(gpu->error, sizeof(gpu->error), fmt, args);
	va_end(args);
	return false;
}

/* cardN, and not one of its connectors such as card0-DP-1. */
static int is_card(const struct dirent *entry)
{
	const char *number = entry->d_name + strlen("card");

	return !strncmp(entry->d_name, "card", strlen("card")) && *number &&
	       !number[strspn(number, "0123456789")];
}

/* In a copy of sysfs, either the uevent file or the link to the device may be gone. */
static void find_bus_id(struct gpu *gpu, const char *path, const char *card)
{
	char real[PATH_MAX];
	const char *name;

	sysfs_uevent(gpu->dir, "PCI_SLOT_NAME", gpu->bus_id, sizeof(gpu->bus_id));
	if (*gpu->bus_id)
		return;

	name = realpath(path, real) && strchr(basename(real), ':') ? basename(real) : card;
	snprintf(gpu->bus_id, sizeof(gpu->bus_id), "%.*s", (int)sizeof(gpu->bus_id) - 1, name);
	make_printable(gpu->bus_id);
}

static bool open_card(struct gpu *gpu, const char *drm, const char *card)
{
	char *path;

	if (asprintf(&path, "%s/%s/device", drm, card) < 0)
		return false;

	gpu->dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; gpu->dir >= 0 && !gpu->source && i < ARRAY_SIZE(sources); i++)
		if (sources[i]->claims(gpu->dir))
			gpu->source = sources[i];

	if (gpu->source)
		find_bus_id(gpu, path, card);
	else if (gpu->dir >= 0)
		close(gpu->dir);
	free(path);
	return gpu->source;
}

/* Addresses are fixed-width hexadecimal, but for a domain that may be longer. */
static int pci_order(const void *a, const void *b)
{
	const char *x = ((const struct gpu *)a)->bus_id, *y = ((const struct gpu *)b)->bus_id;

	return (int)strlen(x) - (int)strlen(y) ?: strcmp(x, y);
}

int discover(const char *sysfs, struct gpu **gpus)
{
	struct dirent **cards;
	int nr_cards, nr = 0;
	char *drm;

	if (asprintf(&drm, "%s/class/drm", sysfs) < 0)
		return -ENOMEM;

	nr_cards = scandir(drm, &cards, is_card, NULL);
	if (nr_cards < 0) {
		nr = -errno;
		free(drm);
		return nr;
	}

	*gpus = calloc(nr_cards + 1, sizeof(**gpus));
	for (int i = 0; i < nr_cards; i++) {
		if (*gpus && open_card(&(*gpus)[nr], drm, cards[i]->d_name))
			nr++;
		free(cards[i]);
	}
	free(cards);
	free(drm);
	if (!*gpus)
		return -ENOMEM;

	qsort(*gpus, nr, sizeof(**gpus), pci_order);
	return nr;
}
