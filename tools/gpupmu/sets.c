// SPDX-License-Identifier: MIT
/*
 * gpupmu sets: loading, listing and removing metric sets.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "oa/control.h"
#include "oa/xml.h"
#include "options.h"

/* One set to load. @fresh says that this command loaded it. */
struct job {
	const struct metric_set *set;
	struct loaded_set loaded;
	bool fresh;
};

static const struct syntax syntax = {
	.usage = "Usage: gpupmu sets load FILE [SET]...\n"
		 "       gpupmu sets list\n"
		 "       gpupmu sets remove SET...\n"
		 "Manage the kernel's OA metric sets. FILE is an oa-*.xml of Mesa or IGT, and with\n"
		 "no SET all of its sets are loaded. SET is a symbol name or a UUID; for remove,\n"
		 "also a loaded id.",
	.operands = OPERANDS_WORDS,
};

static void print_heading(void)
{
	printf("%-4s  %-4s  %-36s  %s\n", "ID", "CHIP", "UUID", "NAME");
}

static void print_set(const struct loaded_set *set)
{
	printf("%-4u  %-4s  %-36s  %s\n", set->id, set->chip, set->uuid, set->name);
}

static bool load_one(const struct metric_file *file, struct job *job, struct error *error)
{
	const struct oa_selection selection = { .chip = job->set->chip->name };
	struct oa_unit *units;
	size_t nr;
	bool ok;

	if (!pmu_present(error))
		return false;

	ok = oa_find_units(&selection, &units, &nr, error) &&
	     oa_load_set(job->set, units, nr, &job->loaded, &job->fresh, error);
	free(units);
	return ok || fail(error, "%s:%lu: %s", file->path, job->set->line, error->text);
}

static bool load_all(const struct metric_file *file, struct job *jobs, size_t nr,
		     struct error *error)
{
	sigset_t all, before;
	struct error undo;
	size_t done = 0;

	/* A signal half way would leave some of them loaded. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	while (done < nr && load_one(file, &jobs[done], error))
		done++;
	for (size_t i = 0; done < nr && i < done; i++)
		if (jobs[i].fresh && !oa_remove_set(&jobs[i].loaded, &undo))
			say("%s", undo.text);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return done == nr;
}

static bool load(const char *path, char **keys, size_t nr_keys, struct error *error)
{
	struct metric_file file;
	struct job *jobs;
	size_t nr;
	bool ok;

	if (!metric_file_read(&file, path, error))
		return false;

	nr = nr_keys ?: file.nr_sets;
	jobs = calloc(nr, sizeof(*jobs));
	ok = jobs || fail(error, "out of memory");
	for (size_t i = 0; ok && i < nr; i++) {
		jobs[i].set = nr_keys ? metric_file_find(&file, keys[i], error) : &file.sets[i];
		ok = jobs[i].set;
	}

	ok = ok && load_all(&file, jobs, nr, error);
	if (ok)
		print_heading();
	for (size_t i = 0; ok && i < nr; i++)
		print_set(&jobs[i].loaded);

	free(jobs);
	metric_file_free(&file);
	return ok;
}

static bool list(struct error *error)
{
	struct loaded_set *sets;
	size_t nr;

	if (!oa_loaded_sets(&sets, &nr, error))
		return false;

	print_heading();
	for (size_t i = 0; i < nr; i++)
		print_set(&sets[i]);
	free(sets);
	return true;
}

/* Every name is looked up first, so that a mistyped one removes nothing. */
static bool remove_all(char **keys, size_t nr, struct error *error)
{
	struct loaded_set *sets = calloc(nr, sizeof(*sets));
	bool ok = sets || fail(error, "out of memory");

	for (size_t i = 0; ok && i < nr; i++)
		ok = oa_find_loaded(keys[i], &sets[i], error);
	for (size_t i = 0; ok && i < nr; i++)
		ok = oa_remove_set(&sets[i], error);
	free(sets);
	return ok;
}

int cmd_sets(int argc, char **argv)
{
	int status = read_options(&syntax, argc, argv, NULL), nr = argc - optind - 1;
	char **args = argv + optind + 1;
	struct error error;
	bool ok;

	if (status >= 0)
		return status;

	if (nr >= 1 && !strcmp(argv[optind], "load")) {
		ok = load(args[0], args + 1, nr - 1, &error);
	} else if (nr == 0 && !strcmp(argv[optind], "list")) {
		ok = list(&error);
	} else if (nr >= 1 && !strcmp(argv[optind], "remove")) {
		ok = remove_all(args, nr, &error);
	} else {
		fprintf(stderr, "%s\n", syntax.usage);
		return EXIT_USAGE;
	}
	return exit_status(ok, &error);
}
