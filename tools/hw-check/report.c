// SPDX-License-Identifier: MIT
/*
 * The report: a verdict on each line, shown as it comes and then written GPU by GPU.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "check.h"

#define STRING(macro)	SPELL(macro)
#define SPELL(text)	#text

struct section machine = { .title = "This machine" };

/* Guards all below, and each section's lines. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct section *sections, **last_section = &sections;
static unsigned int totals[NR_VERDICTS];
static const char *stand_in;

bool section_open(struct section *section, const char *label)
{
	snprintf(section->label, sizeof(section->label), "%s", label);
	section->lines = open_memstream(&section->text, &section->size);
	if (!section->lines)
		return false;

	pthread_mutex_lock(&lock);
	*last_section = section;
	last_section = &section->next;
	pthread_mutex_unlock(&lock);
	return true;
}

void say(struct section *section, enum verdict verdict, const char *fmt, ...)
{
	static const char *const names[] = { "PASS", "FAIL", "WARN", "SKIP", "NOTE" };
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	make_printable(text);

	pthread_mutex_lock(&lock);
	totals[verdict]++;
	fprintf(section->lines, "%s  %s\n", names[verdict], text);
	printf("%-12s  %s  %s\n", section->label, names[verdict], text);
	fflush(stdout);
	pthread_mutex_unlock(&lock);
}

void report_stand_in(const char *why)
{
	pthread_mutex_lock(&lock);
	stand_in = stand_in ?: why;
	pthread_mutex_unlock(&lock);
}

void report_library(const char *name, void *function)
{
	char real[PATH_MAX];
	Dl_info info;

	if (dladdr(function, &info) && realpath(info.dli_fname, real))
		say(&machine, NOTE, "%s is %s", name, real);
}

static void write_stand_in(FILE *file)
{
	if (stand_in)
		fprintf(file, "THIS RAN ON STAND-INS, and says nothing about hardware: %s.\n",
			stand_in);
}

static void write_totals(FILE *file)
{
	fputc('\n', file);
	write_stand_in(file);
	fprintf(file, "%u passed, %u failed, %u warned, %u skipped\n", totals[PASS], totals[FAIL],
		totals[WARN], totals[SKIP]);
}

static bool write_report(const char *path)
{
	FILE *file = fopen(path, "we");
	struct utsname system = {};
	time_t now = time(NULL);
	char date[32];
	struct tm tm;
	bool ok;

	if (!file)
		return false;

	uname(&system);
	strftime(date, sizeof(date), "%F %R UTC", gmtime_r(&now, &tm));
	fprintf(file, "hw-check of gpupmu %s, %s, Linux %s (%s), phases of %g s\n",
		STRING(GPUPMU_VERSION), date, system.release, system.machine,
		(double)phase_ns / NS_PER_SECOND);
	write_stand_in(file);
	for (struct section *section = sections; section; section = section->next) {
		fflush(section->lines);
		fprintf(file, "\n%s\n%s", section->title, section->text);
	}
	write_totals(file);

	ok = !ferror(file);
	return !fclose(file) && ok;
}

int report_finish(const char *path)
{
	int status;

	pthread_mutex_lock(&lock);
	/* A run that could check nothing has shown nothing. */
	status = totals[FAIL] || !totals[PASS];
	if (write_report(path)) {
		printf("\nThe report is in %s\n", path);
	} else {
		fprintf(stderr, "hw-check: cannot write %s: %m\n", path);
		status = 1;
	}
	write_totals(stdout);
	fflush(stdout);
	pthread_mutex_unlock(&lock);
	return status;
}
