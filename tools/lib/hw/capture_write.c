// SPDX-License-Identifier: MIT
/*
 * Writing a capture as text.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture_store.h"

#define STRING(macro)	SPELL(macro)
#define SPELL(text)	#text

static bool is_printable(unsigned char c)
{
	return c >= ' ' && c <= '~';
}

static void write_quoted(FILE *file, const unsigned char *bytes, size_t len)
{
	fputs(" \"", file);
	for (size_t i = 0; i < len; i++) {
		if (bytes[i] == '"' || bytes[i] == '\\')
			fprintf(file, "\\%c", bytes[i]);
		else if (bytes[i] == '\n' || !bytes[i])
			fputs(bytes[i] ? "\\n" : "\\0", file);
		else if (is_printable(bytes[i]))
			fputc(bytes[i], file);
		else
			fprintf(file, "\\x%02x", bytes[i]);
	}
	fputc('"', file);
}

static void write_name(FILE *file, const char *name)
{
	bool plain = *name;

	for (const char *c = name; *c; c++)
		plain &= is_printable(*c) && !strchr(" \"\\", *c);
	if (plain)
		fprintf(file, " %s", name);
	else
		write_quoted(file, (const unsigned char *)name, strlen(name));
}

/* Text may be padded with zeros. Without a few characters it is more likely a small number. */
static bool is_text(const unsigned char *bytes, size_t len)
{
	size_t used = len;

	while (used && !bytes[used - 1])
		used--;
	for (size_t i = 0; i < used; i++)
		if (!is_printable(bytes[i]) && bytes[i] != '\n')
			return false;
	return used == len || used > 4;
}

static void write_time(FILE *file, uint64_t us)
{
	fprintf(file, "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
}

static void write_answer(FILE *file, const struct answer *answer)
{
	write_time(file, answer->time_us);
	write_name(file, answer->question->bus_id);
	write_name(file, answer->question->key);
	if (answer->result == (ssize_t)answer->len)
		fputs(" ok", file);
	else
		fprintf(file, " %zd", answer->result);

	if (answer->len && is_text(answer->bytes, answer->len))
		write_quoted(file, answer->bytes, answer->len);
	else
		for (size_t i = 0; i < answer->len; i++)
			fprintf(file, i ? "%02x" : " %02x", answer->bytes[i]);
	fputc('\n', file);
}

static void write_capture(FILE *file, const struct capture *capture)
{
	struct utsname system = {};

	uname(&system);
	fprintf(file, CAPTURE_MAGIC " %d\n", CAPTURE_VERSION);
	fprintf(file, "# What the GPUs' drivers told gpupmu %s on Linux %s (%s).\n",
		STRING(GPUPMU_VERSION), system.release, system.machine);
	fputs("# Serial numbers are left out. To replay it: gpupmu stat --sysfs FILE\n", file);
	if (capture->full)
		fputs("# The recording stopped early, at one of its limits.\n", file);

	for (const struct gpu_address *at = capture->gpus; at < capture->gpus + capture->nr_gpus;
	     at++) {
		fputs("gpu", file);
		write_name(file, at->bus_id);
		write_name(file, at->driver);
		fprintf(file, " 0x%04x 0x%04x ", at->vendor, at->device);
		if (at->card >= 0)
			fprintf(file, "card%d\n", at->card);
		else
			fputs(at->dir < 0 ? "listed\n" : "pci\n", file);
	}

	for (const struct answer *answer = capture->answers; answer; answer = answer->next)
		write_answer(file, answer);

	for (const struct question *end = capture->questions; end; end = end->next) {
		if (strcmp(end->key, CAPTURE_END_KEY) != 0)
			continue;
		fputs("end ", file);
		write_time(file, end->end_us);
		write_name(file, end->bus_id);
		fputc(' ', file);
		write_time(file, end->lag_us);
		fputc('\n', file);
	}
}

/* Closes @file, and returns an errno or zero. */
static int write_and_close(FILE *file, struct capture *capture, bool sync)
{
	int err = 0;

	if (!file)
		return errno;

	pthread_mutex_lock(&capture->lock);
	write_capture(file, capture);
	pthread_mutex_unlock(&capture->lock);

	if (fflush(file) || ferror(file) || (sync && fsync(fileno(file))))
		err = errno ?: EIO;
	if (fclose(file) && !err)
		err = errno;
	return err;
}

static int replace(struct capture *capture, const char *path)
{
	char real[PATH_MAX], draft[PATH_MAX + 32];
	FILE *file;
	int err;

	/* A link stays, and what it leads to is replaced. */
	if (realpath(path, real))
		path = real;
	snprintf(draft, sizeof(draft), "%s.%d.part", path, getpid());
	file = fopen(draft, "wxe");
	if (!file)
		return errno;

	err = write_and_close(file, capture, true);
	if (!err && rename(draft, path))
		err = errno;
	if (err)
		unlink(draft);
	return err;
}

bool gpupmu_poller_capture_save(struct capture *capture, const char *path, struct error *error)
{
	struct stat st;
	int err;

	/* A pipe or a device has nothing to lose, and must not be replaced. */
	if (!stat(path, &st) && !S_ISREG(st.st_mode))
		err = write_and_close(fopen(path, "we"), capture, false);
	else
		err = replace(capture, path);
	return !err || fail(error, "cannot save the capture as %s: %s", path, strerror(err));
}
