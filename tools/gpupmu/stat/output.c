// SPDX-License-Identifier: MIT
/*
 * Where reports go: one after another, or each in the place of the last.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

static const struct stat_format formats[] = {
	{ "table", ".txt", print_table, false },
	{ "csv", ".csv", print_csv, false },
	{ "json", ".json", print_json, false },
	{ "prometheus", ".prom", print_prometheus, true },
};

const struct stat_format *format_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

const struct stat_format *format_of_path(const char *path)
{
	const char *extension = strrchr(path, '.');

	for (size_t i = 0; extension && i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(extension, formats[i].extension))
			return &formats[i];
	return formats;
}

static bool refuse(const struct stat_output *output, struct error *error)
{
	return fail(error, "cannot write %s: %s",
		    strcmp(output->path, "-") ? output->path : "standard output", strerror(errno));
}

/* node_exporter, which has a user of its own, reads only what ends in .prom. */
static FILE *open_draft(const char *target, char draft[PATH_MAX])
{
	FILE *file;
	int fd;

	errno = ENAMETOOLONG;
	if (snprintf(draft, PATH_MAX, "%s.XXXXXX", target) >= PATH_MAX)
		return NULL;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return NULL;

	file = fchmod(fd, 0644) ? NULL : fdopen(fd, "w");
	if (!file) {
		close(fd);
		unlink(draft);
	}
	return file;
}

bool output_open(struct stat_output *output, struct error *error)
{
	char draft[PATH_MAX];
	struct stat status;
	FILE *trial;

	if (!strcmp(output->path, "-")) {
		output->file = stdout;
		return true;
	}
	/* A device or a pipe is written to, never renamed over. */
	if (!output->format->replaces ||
	    (!stat(output->path, &status) && !S_ISREG(status.st_mode))) {
		output->file = fopen(output->path, "we");
		return output->file || refuse(output, error);
	}

	output->target = realpath(output->path, NULL) ?: strdup(output->path);
	trial = output->target ? open_draft(output->target, draft) : NULL;
	if (!trial)
		return refuse(output, error);
	fclose(trial);
	unlink(draft);
	return true;
}

static bool put(const struct stat_output *output, FILE *file, const struct report *report)
{
	errno = ENOMEM;
	return !report->short_of_memory && output->format->print(file, report) && !fflush(file) &&
	       !ferror(file);
}

bool output_write(struct stat_output *output, const struct report *report, struct error *error)
{
	char draft[PATH_MAX];
	FILE *file;
	bool ok;

	if (!output->target)
		return put(output, output->file, report) || refuse(output, error);

	file = open_draft(output->target, draft);
	if (!file)
		return refuse(output, error);

	ok = put(output, file, report) || refuse(output, error);
	if (fclose(file) || (ok && rename(draft, output->target)))
		ok = refuse(output, error);
	if (!ok)
		unlink(draft);
	return ok;
}

bool output_close(struct stat_output *output, struct error *error)
{
	free(output->target);
	return !output->file || output->file == stdout || !fclose(output->file) ||
	       refuse(output, error);
}
