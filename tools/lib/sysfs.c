// SPDX-License-Identifier: MIT
/*
 * Reading a device's files in sysfs.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sysfs.h"
#include "util.h"

ssize_t sysfs_read(int dir, const char *name, void *buf, size_t size)
{
	int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return -errno;

	/* sysfs gives a whole attribute in one read. */
	len = read(fd, buf, size);
	if (len < 0)
		len = -errno;
	close(fd);
	return len;
}

void make_printable(char *text)
{
	for (; *text; text++)
		if (!isascii(*text) || !isprint(*text))
			*text = '?';
}

static int read_string(int dir, const char *name, char *text, size_t size)
{
	ssize_t len = sysfs_read(dir, name, text, size - 1);

	text[len < 0 ? 0 : len] = '\0';
	return len < 0 ? len : 0;
}

static void keep_first_line(char *text)
{
	size_t len = strcspn(text, "\n");

	while (len && isspace((unsigned char)text[len - 1]))
		len--;
	text[len] = '\0';
	make_printable(text);
}

int sysfs_text(int dir, const char *name, char *text, size_t size)
{
	int err = read_string(dir, name, text, size);

	keep_first_line(text);
	return err;
}

void sysfs_uevent(int dir, const char *key, char *text, size_t size)
{
	char uevent[4096], *rest = uevent;
	size_t len = strlen(key);
	const char *line;

	*text = '\0';
	read_string(dir, "uevent", uevent, sizeof(uevent));
	while ((line = strsep(&rest, "\n")))
		if (!strncmp(line, key, len) && line[len] == '=')
			snprintf(text, size, "%s", line + len + 1);
	keep_first_line(text);
}

unsigned long sysfs_hex(int dir, const char *name)
{
	char text[32];

	sysfs_text(dir, name, text, sizeof(text));
	return strtoul(text, NULL, 16);
}

bool sysfs_number(int dir, const char *name, uint64_t *value)
{
	char text[32];

	sysfs_text(dir, name, text, sizeof(text));
	return parse_number(text, UINT64_MAX, value);
}
