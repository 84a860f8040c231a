/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_SYSFS_H
#define GPUPMU_SYSFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the number of bytes read, or a negative errno. */
ssize_t sysfs_read(int dir, const char *name, void *buf, size_t size);

/* Gives a file's first line as trimmed, printable ASCII; or "" and a negative errno. */
int sysfs_text(int dir, const char *name, char *text, size_t size);

/* Replaces whatever is not printable ASCII, which the kernel would refuse. */
void make_printable(char *text);

/* Gives a value from a device's uevent file; "" if it has none. */
void sysfs_uevent(int dir, const char *key, char *text, size_t size);

/* Returns a file's hexadecimal number, or zero. */
unsigned long sysfs_hex(int dir, const char *name);

/* Gives a file's decimal number. Returns false if it has none. */
bool sysfs_number(int dir, const char *name, uint64_t *value);

#endif
