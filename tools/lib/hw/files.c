// SPDX-License-Identifier: MIT
/*
 * Reading the files in a GPU's directory, or in a capture of it. There the key of a file's bytes is
 * its name, that of a directory's list is "NAME/", and that of whether it exists is "NAME?".
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture.h"
#include "source.h"
#include "sysfs.h"

ssize_t gpu_read(const struct gpu_address *at, const char *name, void *buf, size_t size)
{
	ssize_t len;

	if (capture_is_replay(at->capture)) {
		len = capture_replay(at->capture, at->bus_id, name, buf, size);
		len = MIN(len, (ssize_t)size);
	} else {
		len = sysfs_read(at->dir, name, buf, size);
		capture_record(at->capture, at->bus_id, name, buf, MAX(len, 0), len);
	}

	if (len < 0)
		errno = (int)-len;
	return len;
}

int gpu_text(const struct gpu_address *at, const char *name, char *text, size_t size)
{
	ssize_t result = gpu_read(at, name, text, size - 1);
	size_t len;

	text[MAX(result, 0)] = '\0';
	len = strcspn(text, "\n");
	while (len && isspace((unsigned char)text[len - 1]))
		len--;
	text[len] = '\0';
	make_printable(text);
	return (int)MIN(result, 0);
}

bool gpu_number(const struct gpu_address *at, const char *name, uint64_t *value)
{
	char text[32];

	gpu_text(at, name, text, sizeof(text));
	return parse_number(text, UINT64_MAX, value);
}

/* A capture of a source that did not ask may still show the file, by a read of it. */
static bool replay_has(const struct gpu_address *at, const char *name, const char *key)
{
	ssize_t result = capture_replay(at->capture, at->bus_id, key, NULL, 0);

	if (result == -ENOENT)
		result = capture_replay(at->capture, at->bus_id, name, NULL, 0);
	return result >= 0;
}

bool gpu_has(const struct gpu_address *at, const char *name)
{
	char key[PATH_MAX];
	int result;

	snprintf(key, sizeof(key), "%s?", name);
	if (capture_is_replay(at->capture))
		return replay_has(at, name, key);

	result = faccessat(at->dir, name, F_OK, 0) ? -errno : 0;
	capture_record(at->capture, at->bus_id, key, NULL, 0, result);
	return !result;
}

static void list_directory(int dir, const char *name, char *names, size_t size)
{
	struct dirent **entries = NULL;
	int nr = scandirat(dir, name, &entries, NULL, versionsort);
	size_t len = 0;

	for (int i = 0; i < nr; i++) {
		if (*entries[i]->d_name != '.' && len < size)
			len += snprintf(names + len, size - len, "%s ", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

void gpu_list(const struct gpu_address *at, const char *name, char *names, size_t size)
{
	char key[PATH_MAX];

	*names = '\0';
	snprintf(key, sizeof(key), "%s/", name);
	if (capture_is_replay(at->capture)) {
		capture_replay(at->capture, at->bus_id, key, names, size);
		names[size - 1] = '\0';
		return;
	}

	list_directory(at->dir, name, names, size);
	capture_record(at->capture, at->bus_id, key, names, strlen(names), (ssize_t)strlen(names));
}
