// SPDX-License-Identifier: MIT
/*
 * The tables of a report.
 */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "blame.h"
#include "grid.h"
#include "output.h"
#include "timeline/estimate.h"

/* The tables leave out the regions and the calls that have less of the idle time than this. */
#define MIN_REGION_SHARE	0.01
#define MIN_CALL_SHARE		0.03
/* A call that has this much of its caller's idle time goes on the caller's row. */
#define SAME_ROW_SHARE		0.95
/* After so many rows, a table goes on only with what has a large share of the idle time. */
#define MAX_ROWS		60
#define LARGE_SHARE		0.1
/* A longer row of calls loses its start, as the innermost say the most. A name loses its end. */
#define MAX_LABEL		72
#define MAX_NAME		(MAX_LABEL - (int)sizeof("... > ..."))
/* Less than this share of a figure's last digit is an error of the arithmetic. */
#define NOISE			0.000001

/* The column @name is text, and the others are numbers. */
static void start_grid(struct grid *grid, const char *const *headings, size_t nr, size_t name)
{
	*grid = (struct grid) {};
	for (size_t i = 0; i < nr; i++)
		grid_column(grid, i == name ? COLUMN_LEFT : COLUMN_RIGHT);
	for (size_t i = 0; i < nr; i++)
		grid_cell(grid, "%s", headings[i]);
}

static bool end_grid(struct grid *grid, FILE *file)
{
	bool ok = grid_print(grid, file, INT_MAX);

	fputc('\n', file);
	return ok;
}

static void put_number(struct grid *grid, int decimals, double number, const char *unit)
{
	if (isfinite(number))
		grid_cell(grid, "%.*f%s", decimals, number, unit);
	else
		grid_cell(grid, "-");
}

static void put_seconds(struct grid *grid, double ns)
{
	put_number(grid, 2, ns / 1e9, " s");
}

static bool print_gpus(FILE *file, const struct profile *profile)
{
	static const char *const headings[] = {
		"GPU", "TIME", "IDLE", "SHARE", "IDLE POWER", "IDLE ENERGY", "RESOLUTION"
	};
	struct grid grid;
	unsigned int gpu;

	start_grid(&grid, headings, ARRAY_SIZE(headings), 0);
	for_each_gpu_in(gpu, profile->gpus) {
		const struct load *load = &profile->loads[gpu];

		grid_cell(&grid, "dev%u%s", gpu, load->busy.track->simulated ? " (simulated)" : "");
		put_seconds(&grid, load->total_ns);
		put_seconds(&grid, load->idle_ns);
		put_number(&grid, 0, 100 * load->idle_ns / load->total_ns, "%");
		put_number(&grid, 0, load->idle_watts, " W");
		put_number(&grid, 1, load->idle_ns / 1e9 * load->idle_watts, " J");
		grid_cell(&grid, "%.4g ms", (double)load->busy.track->resolution_ns / 1e6);
	}
	return end_grid(&grid, file);
}

struct tree_table {
	struct grid grid;
	const struct profile *profile;
	bool of_calls;
	double total_ns, min_ns;
	size_t nr_rows;
};

/* @node is NULL for unresolved time. */
static void put_row(struct tree_table *table, const struct node *node, struct idle idle, int depth,
		    const char *label)
{
	struct grid *grid = &table->grid;

	put_seconds(grid, idle.ns);
	put_number(grid, 0, 100 * idle.ns / table->total_ns, "%");
	put_number(grid, 1, idle.joules, " J");
	if (node) {
		put_seconds(grid, node->most_ns);
		put_seconds(grid, (double)node_time(node, 0, UINT64_MAX));
	} else {
		grid_cell(grid, "%s", "");
		grid_cell(grid, "%s", "");
	}
	grid_cell(grid, "%*s%s", 2 * depth, "", label);
	table->nr_rows++;
}

/* A region that may have had much of the idle time is shown, so that its bounds can be seen. */
static bool is_shown(const struct tree_table *table, const struct node *node)
{
	bool is_region = !table->of_calls && node->kind == NODE_NAMED;

	return node->kind != NODE_SELF &&
	       (is_region ? node->most_ns : node->idle.ns) >= table->min_ns;
}

/* Follows the calls that have nearly all of @node's idle time, and returns the last of them. */
static const struct node *last_on_row(const struct tree_table *table, const struct node *node)
{
	double enough_ns = SAME_ROW_SHARE * node->idle.ns;

	/* Calls that overlap, in different threads, may each have had all of it. */
	while (table->of_calls && node->nr_children && is_shown(table, node->children[0]) &&
	       node->children[0]->idle.ns >= enough_ns &&
	       (node->nr_children == 1 || node->children[1]->idle.ns < table->min_ns))
		node = node->children[0];
	return node;
}

static bool is_python(const struct tree_table *table, const struct node *node)
{
	return table->of_calls && name_starts_with(node, PYTHON_PREFIX);
}

/* How much of a name of @len bytes fits on a row. It ends between two characters. */
static int length_shown(const char *name, int len)
{
	len = MIN(len, MAX_NAME);
	while (len && (name[len] & 0xc0) == 0x80)
		len--;
	return len;
}

/* Names the nodes from @first to @last. Among Python's calls, the interpreter's are left out. */
static void name_row(const struct tree_table *table, const struct node *first,
		     const struct node *last, char label[MAX_LABEL + 1])
{
	const struct node *node;
	bool has_python = false;

	for (node = last; node != first->parent; node = node->parent)
		has_python |= is_python(table, node);

	*label = '\0';
	for (node = last; node != first->parent; node = node->parent) {
		const char *name = profile_label(table->profile, node);
		char inner[MAX_LABEL + 1];
		int len = (int)strlen(name);

		if (is_python(table, node)) {
			name += strlen(PYTHON_PREFIX);
			len = (int)strcspn(name, ":");
		} else if (has_python && node != last) {
			continue;
		}

		memcpy(inner, label, strlen(label) + 1);
		if (node == last) {
			snprintf(label, MAX_LABEL + 1, "%.*s%s", length_shown(name, len), name,
				 len > MAX_NAME ? "..." : "");
		} else if (len + strlen("... >  > ") + strlen(inner) <= MAX_LABEL) {
			stpcpy(stpcpy(mempcpy(label, name, len), " > "), inner);
		} else {
			stpcpy(stpcpy(label, "... > "), inner);
			return;
		}
	}
}

static void put_children(struct tree_table *table, const struct node *parent, int depth)
{
	struct idle rest = unresolved(parent);
	double left_ns = parent->idle.ns;
	bool any_shown = false;
	size_t nr_cut = 0;

	for (size_t i = 0; i < parent->nr_children; i++) {
		const struct node *node = parent->children[i];
		/* Many threads may each have all of the idle time, which is no news. */
		bool is_large = fmin(node->idle.ns, left_ns) >= LARGE_SHARE * table->total_ns;
		char label[MAX_LABEL + 1];

		if (!is_shown(table, node))
			continue;
		/* The first child of each node is always shown, so the main path is whole. */
		if (any_shown && table->nr_rows >= MAX_ROWS && !is_large) {
			nr_cut++;
			continue;
		}
		any_shown = true;
		left_ns -= node->idle.ns;
		node = last_on_row(table, node);
		name_row(table, parent->children[i], node, label);
		put_row(table, node, node->idle, depth, label);
		put_children(table, node, depth + 1);
	}
	if (nr_cut) {
		for (size_t i = 1; i < table->grid.nr_columns; i++)
			grid_cell(&table->grid, "%s", "");
		grid_cell(&table->grid, "%*s[%zu more]", 2 * depth, "", nr_cut);
	}
	if (rest.ns >= table->min_ns && (any_shown || !depth))
		put_row(table, NULL, rest, depth, profile_label(table->profile, NULL));
}

static bool print_tree(FILE *file, const struct profile *profile, const struct tree *tree)
{
	bool of_calls = tree == &profile->stacks;
	const char *const headings[] = {
		"IDLE", "SHARE", "IDLE ENERGY", "AT MOST", "TIME", of_calls ? "CPU STACK" : "REGION"
	};
	struct tree_table table = {
		.profile = profile,
		.of_calls = of_calls,
		.total_ns = tree->root.idle.ns,
		.min_ns = tree->root.idle.ns * (of_calls ? MIN_CALL_SHARE : MIN_REGION_SHARE),
	};

	if (!tree->nr_stays || !table.total_ns)
		return true;
	start_grid(&table.grid, headings, ARRAY_SIZE(headings), ARRAY_SIZE(headings) - 1);
	put_children(&table, &tree->root, 0);
	return end_grid(&table.grid, file);
}

/* The sum over the GPUs of a track's mean during a region. */
static struct gpupmu_figure sum_means(const struct profile *profile, size_t region,
				      enum track_role role)
{
	struct gpupmu_figure sum = {};
	unsigned int gpu;

	for_each_gpu_in(gpu, profile->gpus) {
		struct gpupmu_figure mean = estimate_mean(profile->estimate, region, gpu, role);

		sum.value += mean.value;
		sum.bound += mean.bound;
		sum.marks |= mean.marks;
	}
	return sum;
}

static void put_figure(struct grid *grid, struct gpupmu_figure figure, double scale, int decimals,
		       const char *unit)
{
	double last_digit = pow(10, -decimals);
	double value = figure.value * scale / last_digit, shown = round(value);
	/* The bound takes in the value's rounding, and is rounded up, so that it still holds. */
	double bound = ceil(figure.bound * scale / last_digit + fabs(shown - value) - NOISE);

	put_number(grid, decimals, shown * last_digit, unit);
	put_number(grid, decimals, fabs(bound) * last_digit, unit);
}

static bool print_regions(FILE *file, const struct profile *profile)
{
	static const char *const headings[] = {
		"CALLS", "TIME", "BUSY", "+/-", "ENERGY", "+/-", "MARKS", "REGION"
	};
	const struct region_total *region;
	bool any_fitted = false;
	struct grid grid;

	if (!estimate_region(profile->estimate, 0))
		return true;
	start_grid(&grid, headings, ARRAY_SIZE(headings), ARRAY_SIZE(headings) - 1);
	for (size_t i = 0; (region = estimate_region(profile->estimate, i)); i++) {
		struct gpupmu_figure busy = sum_means(profile, i, TRACK_BUSY);
		struct gpupmu_figure power = sum_means(profile, i, TRACK_POWER);
		unsigned int marks = region->marks | busy.marks | power.marks;
		char text[32];

		grid_cell(&grid, "%" PRIu64, region->calls);
		put_seconds(&grid, (double)region->ns);
		put_figure(&grid, busy, 1.0 / __builtin_popcountll(profile->gpus), 0, "%");
		put_figure(&grid, power, (double)region->ns / 1e9, 1, " J");
		snprintf(text, sizeof(text), "%s%s%s", marks & GPUPMU_MARK_GAP ? ",gap" : "",
			 marks & GPUPMU_MARK_SAMPLED ? ",sampled" : "",
			 marks & ESTIMATE_MARK_FITTED ? ",fitted" : "");
		grid_cell(&grid, "%s", *text ? text + 1 : "");
		grid_cell(&grid, "%s", region->name);
		any_fitted |= marks & ESTIMATE_MARK_FITTED;
	}
	if (!end_grid(&grid, file))
		return false;
	if (any_fitted)
		fputs("fitted: estimated over all calls, if each waits for its GPU work.\n", file);
	return true;
}

bool print_tables(FILE *file, const struct profile *profile)
{
	return print_gpus(file, profile) && print_tree(file, profile, &profile->regions) &&
	       print_tree(file, profile, &profile->stacks) && print_regions(file, profile);
}
