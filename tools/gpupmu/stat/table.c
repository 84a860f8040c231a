// SPDX-License-Identifier: MIT
/*
 * Tables for people, one for each group. A small group has a line for each place
 * and a column for each name. Otherwise there is a line for each value.
 */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "row.h"

#define MAX_NAMES	9
#define MAX_WIDTH	120
#define MAX_COLUMNS	(2 * MAX_NAMES + 3)

/* Cells line by line. Bit N of @numeric aligns column N to the right. */
struct grid {
	char **cells;
	size_t nr_cells;
	size_t nr_columns;
	unsigned int numeric;
	bool failed;
};

static __attribute__((format(printf, 2, 3))) void cell(struct grid *grid, const char *fmt, ...)
{
	char **cells = grow(grid->cells, grid->nr_cells, sizeof(*cells)), *text;
	va_list args;

	grid->cells = cells ?: grid->cells;
	va_start(args, fmt);
	grid->failed |= !cells || vasprintf(&text, fmt, args) < 0;
	va_end(args);
	if (!cells || grid->failed)
		return;

	cells[grid->nr_cells++] = text;
	/* A name from a file must not drive the terminal. */
	make_printable(text);
}

static void put_grid(FILE *file, struct grid *grid)
{
	int widths[MAX_COLUMNS] = {}, owed = 0;

	for (size_t i = 0; i < grid->nr_cells; i++) {
		int *width = &widths[i % grid->nr_columns], len = strlen(grid->cells[i]);

		*width = len > *width ? len : *width;
	}
	for (size_t i = 0; i < grid->nr_cells; i++) {
		size_t column = i % grid->nr_columns;
		int pad = widths[column] - strlen(grid->cells[i]);
		int before = grid->numeric & 1 << column ? pad : 0;

		/* Spaces wait for the next text, so that no line ends in them. */
		owed += before;
		if (*grid->cells[i]) {
			fprintf(file, "%*s%s", owed, "", grid->cells[i]);
			owed = 0;
		}
		owed += pad - before + (widths[column] ? 2 : 0);
		if (column == grid->nr_columns - 1) {
			fputc('\n', file);
			owed = 0;
		}
		free(grid->cells[i]);
	}
	free(grid->cells);
}

static void place_cell(struct grid *grid, const struct place *place)
{
	char tile[24] = "", instance[24] = "";
	const char *vendor = place->gpu ? gpupmu_gpu_vendor_index(place->gpu) : "";

	if (place->tile != WHOLE)
		snprintf(tile, sizeof(tile), " tile%d", place->tile);
	if (place->link != WHOLE)
		snprintf(instance, sizeof(instance), " link%d", place->link);
	if (place->core != WHOLE)
		snprintf(instance, sizeof(instance), " core%d", place->core);
	if (place->gpu)
		cell(grid, "dev%u%s%s%s%s", gpupmu_gpu_index(place->gpu), *vendor ? " " : "",
		     vendor, tile, instance);
	else
		cell(grid, "command");
}

static void value_cell(struct grid *grid, const struct row *row)
{
	double f = row ? value_real(row->value) : NAN;
	char text[VALUE_TEXT_SIZE];

	if (!row || isnan(f))
		cell(grid, "%s", row ? "-" : "");
	else if (row->value.type == VALUE_UINT)
		cell(grid, "%s", value_text(row->value, text));
	else if (f && fabs(f) < 0.1)
		cell(grid, "%.3g", f);
	else
		cell(grid, "%.*f", fabs(f) < 1e6 ? 3 : 0, f);
}

/* With two digits, rounded up. A bound under 1% would only widen the table. */
static void bound_cell(struct grid *grid, const struct row *row)
{
	double bound = row ? row->bound : NAN, step;

	if (!row || !(bound > 0) || isinf(bound) || bound < value_real(row->value) / 100) {
		cell(grid, "%s", isinf(bound) ? "+-inf" : "");
		return;
	}
	step = pow(10, floor(log10(bound)) - 1);
	bound = ceil(bound / step) * step;
	cell(grid, "+-%.*g", bound < 1e6 ? 6 : 2, bound);
}

/* A mark that only some of the line's values have is followed by their names. */
static void marks_cell(struct grid *grid, const struct row *const *line, size_t nr)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	for (int mark = 0; file && mark < NR_MARKS; mark++) {
		size_t have = 0, lack = 0;
		char before = '(';

		for (size_t i = 0; i < nr; i++) {
			have += line[i] && line[i]->marks & 1 << mark;
			lack += line[i] && !(line[i]->marks & 1 << mark);
		}
		if (!have)
			continue;

		fprintf(file, "%s%s", ftell(file) ? " " : "", mark_names[mark]);
		for (size_t i = 0; lack && i < nr; i++) {
			if (line[i] && line[i]->marks & 1 << mark) {
				fprintf(file, "%c%s", before, line[i]->what.name);
				before = ',';
			}
		}
		fputs(lack ? ")" : "", file);
	}
	grid->failed |= !file || fclose(file);
	cell(grid, "%s", text ?: "");
	free(text);
}

static void list(struct grid *grid, const struct row *rows, size_t nr)
{
	static const char *const heads[] = { "name", "value", "", "measure", "marks" };

	grid->nr_columns = 1 + ARRAY_SIZE(heads);
	grid->numeric = 1 << 2;
	cell(grid, "%s", *rows->what.group ? rows->what.group : "Events");
	for (size_t i = 0; i < ARRAY_SIZE(heads); i++)
		cell(grid, "%s", heads[i]);

	for (const struct row *row = rows; row < rows + nr; row++) {
		place_cell(grid, &row->place);
		cell(grid, "%s", row->what.name);
		value_cell(grid, row);
		bound_cell(grid, row);
		cell(grid, "%s", row->what.measure);
		marks_cell(grid, &row, 1);
	}
}

static size_t column_of(const struct row *row, const struct quantity **names, size_t nr_names)
{
	size_t i = 0;

	while (i < nr_names && strcmp(names[i]->name, row->what.name) != 0)
		i++;
	return i;
}

/* Returns false if the group does not suit this form. */
static bool pivot(struct grid *grid, const struct row *rows, size_t nr)
{
	bool named = !strcmp(rows->what.group, SUMMARY_GROUP);
	const struct quantity *names[MAX_NAMES];
	size_t nr_names = 0, width = 0;

	for (size_t i = 0; i < nr; i++) {
		if (column_of(&rows[i], names, nr_names) < nr_names)
			continue;
		width += strlen(rows[i].what.name) + strlen(rows[i].what.measure) + strlen(" ()  ");
		if (nr_names == MAX_NAMES || (!named && width > MAX_WIDTH))
			return false;
		names[nr_names++] = &rows[i].what;
	}

	grid->nr_columns = 2 * nr_names + 2 + named;
	cell(grid, "%s", named ? "GPU" : rows->what.group);
	if (named)
		cell(grid, "name");
	for (size_t i = 0; i < nr_names; i++) {
		grid->numeric |= 1U << (1 + named + 2 * i);
		cell(grid, *names[i]->measure ? "%s (%s)" : "%s%s", names[i]->name,
		     names[i]->measure);
		cell(grid, "%s", "");
	}
	cell(grid, "marks");

	for (size_t at = 0; at < nr;) {
		const struct place *place = &rows[at].place;
		const struct row *line[MAX_NAMES + 1] = {};

		for (; at < nr && same_place(place, &rows[at].place); at++)
			line[column_of(&rows[at], names, nr_names)] = &rows[at];
		place_cell(grid, place);
		if (named)
			cell(grid, "%s", gpupmu_gpu_name(place->gpu));
		for (size_t i = 0; i < nr_names; i++) {
			value_cell(grid, line[i]);
			bound_cell(grid, line[i]);
		}
		marks_cell(grid, line, nr_names);
	}
	return true;
}

bool print_table(FILE *file, const struct report *report)
{
	const struct row *end = report->rows + report->nr_rows;

	if (report->interval <= 1)
		fprintf(file, "Backend: %s\n", report->backend);
	if (report->interval)
		fprintf(file, "\n%s %.3f s\n", report->totals ? "Total of" : "At",
			(double)report->time_ns / NS_PER_SECOND);

	for (const struct row *rows = report->rows, *next = rows; rows < end; rows = next) {
		struct grid grid = {};

		while (next < end && !strcmp(next->what.group, rows->what.group))
			next++;
		if (!*rows->what.group || !pivot(&grid, rows, next - rows))
			list(&grid, rows, next - rows);

		fputs(rows == report->rows && report->interval ? "" : "\n", file);
		put_grid(file, &grid);
		if (grid.failed)
			return false;
	}
	return true;
}
