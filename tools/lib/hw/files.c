// SPDX-License-Identifier: MIT
/*
 * Reading the files in a GPU's directory.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "source.h"
#include "sysfs.h"

ssize_t gpu_read(const struct gpu_address *at, const char *name, void *buf, size_t size)
{
	return sysfs_read(at->dir, name, buf, size);
}

int gpu_text(const struct gpu_address *at, const char *name, char *text, size_t size)
{
	return sysfs_text(at->dir, name, text, size);
}

bool gpu_number(const struct gpu_address *at, const char *name, uint64_t *value)
{
	char text[32];

	gpu_text(at, name, text, sizeof(text));
	return parse_number(text, UINT64_MAX, value);
}

bool gpu_has(const struct gpu_address *at, const char *name)
{
	return !faccessat(at->dir, name, F_OK, 0);
}

void gpu_list(const struct gpu_address *at, const char *name, char *names, size_t size)
{
	struct dirent **entries = NULL;
	int nr = scandirat(at->dir, name, &entries, NULL, versionsort);
	size_t len = 0;

	*names = '\0';
	for (int i = 0; i < nr; i++) {
		if (*entries[i]->d_name != '.' && len < size)
			len += snprintf(names + len, size - len, "%s ", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}
