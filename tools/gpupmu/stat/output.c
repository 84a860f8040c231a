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
	{ "table", ".txt", print_table, .has_totals = true },
	{ "csv", ".csv", print_csv, false, false },
	{ "json", ".json", print_json, false, false },
	{ "prometheus", ".prom", print_prometheus, .replaces = true },
};

const struct stat_format *format_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

static const struct stat_format *format_of_path(const char *path)
{
	const char *extension = strrchr(path, '.');

	for (size_t i = 0; extension && i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(extension, formats[i].extension))
			return &formats[i];
	return formats;
}

/* A table is for people, and leaves standard output to the command. Other formats are for pipes. */
void output_choose(struct stat_output *output, bool has_command)
{
	if (!output->format)
		output->format = format_of_path(output->path ?: "");
	if (!output->path && (!has_command || output->format->print != print_table))
		output->path = "-";
}

bool output_is_stdout(const struct stat_output *output)
{
	return output->path && !strcmp(output->path, "-");
}

bool output_is_closed(const struct stat_output *output)
{
	return output->sink.err == EPIPE;
}

static bool refuse(const char *name, int err, struct error *error)
{
	return fail(error, "cannot write %s: %s", name, strerror(err));
}

/* node_exporter, which has a user of its own, reads only what ends in .prom. */
static int open_draft(const char *target, char draft[PATH_MAX])
{
	int fd;

	errno = ENAMETOOLONG;
	if (snprintf(draft, PATH_MAX, "%s.XXXXXX", target) >= PATH_MAX)
		return -1;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0 || !fchmod(fd, 0644))
		return fd;
	close(fd);
	unlink(draft);
	return -1;
}

bool output_open(struct stat_output *output, struct error *error)
{
	char draft[PATH_MAX];
	struct stat status;
	int trial;

	if (!output->path) {
		output->sink.name = "standard error";
		output->sink.fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
		return output->sink.fd >= 0 || refuse(output->sink.name, errno, error);
	}
	/* A device or a pipe is written to, never renamed over. */
	if (output_is_stdout(output) || !output->format->replaces ||
	    (!stat(output->path, &status) && !S_ISREG(status.st_mode)))
		return sink_open(&output->sink, output->path, error);

	output->target = realpath(output->path, NULL) ?: strdup(output->path);
	trial = output->target ? open_draft(output->target, draft) : -1;
	if (trial < 0)
		return refuse(output->path, errno, error);
	close(trial);
	unlink(draft);
	return true;
}

/* A report is one record of the sink, so a full disk leaves all of the report or none. */
static void put(const struct stat_format *format, struct sink *sink, const struct report *report)
{
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);
	bool ok = file && !report->short_of_memory && format->print(file, report) && !ferror(file);

	if ((file && fclose(file)) || !ok)
		sink_no_memory(sink);
	else
		sink_write(sink, text, size);
	free(text);
	sink_flush(sink);
}

static bool replace(const struct stat_output *output, const struct report *report,
		    struct error *error)
{
	char path[PATH_MAX];
	struct sink draft = { .fd = open_draft(output->target, path) };

	if (draft.fd < 0)
		return refuse(output->path, errno, error);

	put(output->format, &draft, report);
	sink_close(&draft);
	if (!draft.err && rename(path, output->target))
		draft.err = errno;
	if (draft.err)
		unlink(path);
	return !draft.err || refuse(output->path, draft.err, error);
}

bool output_write(struct stat_output *output, const struct report *report, struct error *error)
{
	if (output->target)
		return replace(output, report, error);

	put(output->format, &output->sink, report);
	return !output->sink.err || refuse(output->sink.name, output->sink.err, error);
}

bool output_close(struct stat_output *output, struct error *error)
{
	free(output->target);
	if (output->sink.name && output->sink.fd >= 0)
		sink_close(&output->sink);
	return !output->sink.err || refuse(output->sink.name, output->sink.err, error);
}
