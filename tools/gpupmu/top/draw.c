// SPDX-License-Identifier: MIT
/*
 * Lays the model out: a line of alarms, the table of GPUs, and the matrix of links.
 */
#include <curses.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "draw.h"
#include "screen.h"

#define FIGURE_WIDTH		8
#define CELL_WIDTH		9
#define MIN_GRAPH_WIDTH		16
#define MAX_GRAPHS		4
#define TEXT_SIZE		32

#define ESTIMATE_MARKS		(GPUPMU_MARK_SAMPLED | GPUPMU_MARK_MULTIPLEXED | GPUPMU_MARK_SHORT)

static const char *const titles[NR_FIGURES] = {
	"BUSY", "POWER", "LINK-TX", "LINK-RX", "PCIE-TX", "PCIE-RX",
};

/* The widths and graphs of the table. */
struct layout {
	int name_width;
	int graph_width;
	int nr_graphs;
	enum figure_id graphs[MAX_GRAPHS];
	double tops[MAX_GRAPHS];
};

/* Moves to the next row that is shown, or from NULL to the first. */
static bool next_row(const struct model *model, const struct row **row)
{
	const struct row *end = model->rows + ARRAY_SIZE(model->rows);

	*row = *row ? *row + 1 : model->rows;
	while (*row < end && !(*row)->shown)
		++*row;
	return *row < end;
}

/* Three digits and a unit, after @mark. */
static const char *format_value(char *text, const char *mark, enum figure_id id, double value)
{
	const char *prefix = " kMGTPEZY";

	if (id == FIGURE_BUSY) {
		snprintf(text, TEXT_SIZE, "%s%.0f%%", mark, 100 * fmin(value, 1));
		return text;
	}

	for (; value >= 999.5 && prefix[1]; prefix++)
		value /= 1000;
	snprintf(text, TEXT_SIZE, "%s%.*f%.*s%s", mark,
		 !value || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, value,
		 *prefix != ' ', prefix, id == FIGURE_ENERGY ? "W" : "");
	return text;
}

static const char *format_figure(char *text, enum figure_id id, const struct gpupmu_figure *figure)
{
	if (isnan(figure->value) || (has_gap(figure) && !figure->value))
		return "?";
	return format_value(text, has_gap(figure) ? ">" : figure->marks & ESTIMATE_MARKS ? "~" : "",
			    id, figure->value);
}

static const char *format_link(char *text, unsigned int tile, unsigned int number)
{
	if (tile == GPU_PMU_TILE_COMMON)
		snprintf(text, TEXT_SIZE, "L%u", number);
	else
		snprintf(text, TEXT_SIZE, "T%uL%u", tile, number);
	return text;
}

/* A label is as in "dev63 nvidia0 sim ", less the parts that no GPU has. */
static int vendor_width(const struct model *model)
{
	int width = 0;

	for (const struct row *row = NULL; next_row(model, &row);)
		if (*row->vendor_index)
			width = MAX(width, (int)strlen(row->vendor_index) + 1);
	return width;
}

static int label_width(const struct model *model)
{
	int width = (int)strlen("dev63 ") + vendor_width(model);

	for (const struct row *row = NULL; next_row(model, &row);)
		if (row->simulated)
			return width + (int)strlen("sim ");
	return MAX(width, (int)strlen("LINK-TX "));
}

static void draw_label(struct pen *pen, const struct model *model, const struct row *row)
{
	put(pen, STYLE_PLAIN, "dev%-3td%-*s", row - model->rows, vendor_width(model),
	    row->vendor_index);
	put(pen, STYLE_WARNING, "%s", row->simulated ? "sim" : "");
	pen->x = label_width(model);
}

static bool any_gap(const struct row *row)
{
	for (int id = 0; id < NR_FIGURES; id++)
		if (row->has[id] && has_gap(&row->figures[id]))
			return true;
	return false;
}

/* The GPU as a whole has a gap only if each of its figures has one. */
static bool all_gaps(const struct row *row)
{
	for (int id = 0; id < NR_FIGURES; id++)
		if (row->has[id] && !has_gap(&row->figures[id]))
			return false;
	return any_gap(row);
}

/* Graphs of one figure share a scale, so that GPUs can be compared. */
static double graph_top(const struct model *model, enum figure_id id, size_t width)
{
	double top = 0;

	if (id == FIGURE_BUSY)
		return 1;
	for (const struct row *row = NULL; next_row(model, &row);)
		for (size_t age = 0; age < MIN(width, row->nr_history); age++)
			top = fmax(top, row->history[id][age]);
	return top;
}

static struct layout lay_out(const struct model *model, const struct view *view)
{
	int room = COLS - label_width(model) - NR_FIGURES * FIGURE_WIDTH - 1, nr = 0;
	enum figure_id present[NR_FIGURES];
	struct layout layout = {};

	for (int id = 0; id < NR_FIGURES; id++) {
		bool any = false;

		for (const struct row *row = NULL; next_row(model, &row);)
			any |= row->has[id];
		if (any)
			present[nr++] = id;
	}

	/* The name gives way to one graph, but keeps room for "asleep". */
	for (const struct row *row = NULL; next_row(model, &row);)
		layout.name_width = MAX(layout.name_width, (int)strlen(row->name));
	layout.name_width = MAX(6, MIN(layout.name_width, MIN(room / 2, room - 12)));
	room -= layout.name_width;
	if (room < 8 || !nr)
		return layout;

	layout.nr_graphs = MAX(1, MIN(room / MIN_GRAPH_WIDTH, MIN(nr, MAX_GRAPHS)));
	layout.graph_width = MIN(room / layout.nr_graphs - 1, HISTORY_SIZE);
	for (int i = 0; i < layout.nr_graphs; i++) {
		layout.graphs[i] = present[(view->graph + i) % nr];
		layout.tops[i] = graph_top(model, layout.graphs[i], layout.graph_width);
	}
	return layout;
}

static void draw_graph(struct pen *pen, const struct row *row, enum figure_id id, int width,
		       double top)
{
	pen->x++;
	for (size_t age = width; age--;) {
		if (!row->has[id] || age >= row->nr_history)
			pen->x++;
		else if (isnan(row->history[id][age]))
			put(pen, STYLE_FAINT, "?");
		else
			put_bar(pen, top ? row->history[id][age] / top : 0);
	}
}

static void draw_row(struct pen *pen, const struct row *row, const struct layout *layout)
{
	const char *state = row->gone ? "gone" : row->asleep ? "asleep" :
			    all_gaps(row) ? "gap" : NULL;
	char text[TEXT_SIZE];

	put(pen, state ? STYLE_WARNING : STYLE_PLAIN, "%-*.*s", layout->name_width,
	    layout->name_width, state ?: row->name);

	for (int id = 0; id < NR_FIGURES; id++) {
		const struct gpupmu_figure *figure = &row->figures[id];
		bool package = id == FIGURE_ENERGY && row->package;

		if (!row->has[id])
			put(pen, STYLE_FAINT, "%*s", FIGURE_WIDTH, "-");
		else
			put(pen, has_gap(figure) ? STYLE_WARNING : STYLE_PLAIN, "%*s%s",
			    FIGURE_WIDTH - package, format_figure(text, id, figure),
			    package ? "p" : "");
	}

	pen->x++;
	for (int i = 0; i < layout->nr_graphs; i++)
		draw_graph(pen, row, layout->graphs[i], layout->graph_width, layout->tops[i]);
	new_line(pen);

	if (row->problem[0]) {
		put(pen, STYLE_WARNING, "  %s", row->problem);
		new_line(pen);
	}
}

static void draw_table(struct pen *pen, const struct model *model, const struct view *view)
{
	const struct layout layout = lay_out(model, view);
	char text[TEXT_SIZE];

	put(pen, STYLE_HEADING, "%-*s%-*s", label_width(model), "GPU", layout.name_width, "NAME");
	for (int id = 0; id < NR_FIGURES; id++)
		put(pen, STYLE_HEADING, "%*s", FIGURE_WIDTH, titles[id]);
	pen->x++;
	for (int i = 0; i < layout.nr_graphs; i++) {
		int end = pen->x + 1 + layout.graph_width;

		put(pen, STYLE_HEADING, " %s", titles[layout.graphs[i]]);
		format_value(text, " 0-", layout.graphs[i], layout.tops[i]);
		if (pen->x + (int)strlen(text) <= end)
			put(pen, STYLE_FAINT, "%s", text);
		pen->x = end;
	}
	new_line(pen);

	for (const struct row *row = NULL; next_row(model, &row);) {
		draw_label(pen, model, row);
		draw_row(pen, row, &layout);
	}
}

/* Numbers the columns of the matrix: by tile, the GPU's own links last. */
static int column_of(const struct link *link)
{
	return (int)(link->tile * GPU_PMU_MAX_INSTANCES + link->number);
}

/* The first column from @first that some GPU has, or -1. */
static int next_column(const struct model *model, enum figure_id id, int first)
{
	int next = -1;

	for (const struct row *row = NULL; next_row(model, &row);) {
		for (size_t i = 0; i < row->nr_links; i++) {
			int column = column_of(&row->links[i]);

			if (row->links[i].figure == id && column >= first &&
			    (next < 0 || column < next))
				next = column;
		}
	}
	return next;
}

static const struct link *find_link(const struct row *row, enum figure_id id, int column)
{
	for (size_t i = 0; i < row->nr_links; i++)
		if (row->links[i].figure == id && column_of(&row->links[i]) == column)
			return &row->links[i];
	return NULL;
}

static void draw_cell(struct pen *pen, const struct link *link)
{
	static const struct {
		enum style style;
		char mark;
	} looks[] = {
		[LINK_UNKNOWN] = { STYLE_WARNING, ' ' },
		[LINK_IDLE] = { STYLE_FAINT, ' ' },
		[LINK_ACTIVE] = { STYLE_GOOD, ' ' },
		[LINK_SLOW] = { STYLE_ALARM, '!' },
		[LINK_STOPPED] = { STYLE_ALARM, 'X' },
	};
	enum link_state state = link ? link->state : LINK_IDLE;
	char text[TEXT_SIZE];

	pen->x++;
	put(pen, looks[state].style, "%*s%c", CELL_WIDTH - 2,
	    link ? format_figure(text, link->figure, &link->rate) : "-", looks[state].mark);
}

static void draw_block(struct pen *pen, const struct model *model, enum figure_id id,
		       const int *columns, int nr)
{
	char text[TEXT_SIZE];

	new_line(pen);
	put(pen, STYLE_HEADING, "%-*s", label_width(model), titles[id]);
	for (int i = 0; i < nr; i++)
		put(pen, STYLE_HEADING, "%*s ", CELL_WIDTH - 1,
		    format_link(text, columns[i] / GPU_PMU_MAX_INSTANCES,
				columns[i] % GPU_PMU_MAX_INSTANCES));
	new_line(pen);

	for (const struct row *row = NULL; next_row(model, &row);) {
		bool any = false;

		for (int i = 0; i < nr; i++)
			any |= !!find_link(row, id, columns[i]);
		if (!any)
			continue;

		draw_label(pen, model, row);
		for (int i = 0; i < nr; i++)
			draw_cell(pen, find_link(row, id, columns[i]));
		new_line(pen);
	}
}

/* Links that do not fit beside each other go into further blocks. */
static void draw_matrix(struct pen *pen, const struct model *model, enum figure_id id)
{
	int columns[GPU_PMU_MAX_INSTANCES], column = next_column(model, id, 0);
	int room = MAX(1, MIN((COLS - label_width(model)) / CELL_WIDTH, GPU_PMU_MAX_INSTANCES));

	if (column < 0) {
		new_line(pen);
		put(pen, STYLE_FAINT, "%-*sno GPU here counts it", label_width(model), titles[id]);
		new_line(pen);
	}

	while (column >= 0) {
		int nr = 0;

		for (; column >= 0 && nr < room; column = next_column(model, id, column + 1))
			columns[nr++] = column;
		draw_block(pen, model, id, columns, nr);
	}
}

/* Names the worst link of either direction, which may be scrolled out of sight. */
static void draw_alarm(struct pen *pen, const struct model *model)
{
	char name[TEXT_SIZE], rate[TEXT_SIZE], median[TEXT_SIZE];
	const struct link *worst = NULL;
	ptrdiff_t gpu = 0;
	int nr = 0;

	for (const struct row *row = NULL; next_row(model, &row);) {
		for (size_t i = 0; i < row->nr_links; i++) {
			const struct link *link = &row->links[i];

			if (link->state != LINK_SLOW && link->state != LINK_STOPPED)
				continue;
			nr++;
			if (!worst ||
			    link->rate.value / link->median < worst->rate.value / worst->median) {
				worst = link;
				gpu = row - model->rows;
			}
		}
	}
	if (!worst)
		return;

	put(pen, STYLE_ALARM, "%s: dev%td %s", worst->state == LINK_SLOW ? "SLOW" : "STOPPED", gpu,
	    format_link(name, worst->tile, worst->number));
	put(pen, STYLE_PLAIN, " %s %s, against a median of %s",
	    worst->figure == FIGURE_LINK_TX ? "sends" : "receives",
	    format_figure(rate, worst->figure, &worst->rate),
	    format_value(median, "", worst->figure, worst->median));
	if (nr > 1)
		put(pen, STYLE_PLAIN, "; %d more marked", nr - 1);
}

static void draw_title(struct pen *pen, const struct model *model, const struct view *view)
{
	int nr = 0, simulated = 0, uncounted = 0;

	for (const struct row *row = NULL; next_row(model, &row);) {
		nr++;
		simulated += row->simulated;
		uncounted += row->gone || any_gap(row) || row->problem[0];
	}

	put(pen, STYLE_HEADING, "gpupmu top");
	put(pen, STYLE_PLAIN, "  %s backend", model->backend);
	put(pen, STYLE_PLAIN, "  %d GPU%s", nr, nr == 1 ? "" : "s");
	if (simulated)
		put(pen, STYLE_WARNING, ", %d simulated", simulated);
	if (uncounted)
		put(pen, STYLE_WARNING, ", %d not fully counted", uncounted);
	put(pen, STYLE_PLAIN, "  every %u ms  traffic in bytes/s", view->interval_ms);
}

/* Returns its number of lines. */
static int draw_body(struct pen pen, const struct model *model, const struct view *view)
{
	int first = pen.y;

	draw_table(&pen, model, view);
	draw_matrix(&pen, model, view->received ? FIGURE_LINK_RX : FIGURE_LINK_TX);
	return pen.y - first;
}

/* A tiny terminal does without the lines above and below. */
static int head_height(void)
{
	return LINES >= 5 ? 2 : 0;
}

int body_height(void)
{
	return LINES - head_height() - (LINES >= 8 ? 2 : 0);
}

void draw(const struct model *model, struct view *view)
{
	int head = head_height(), height = body_height();
	int total = draw_body((struct pen){}, model, view);
	struct pen pen = { .bottom = head };

	erase();
	draw_title(&pen, model, view);
	new_line(&pen);
	draw_alarm(&pen, model);

	view->scroll = MAX(0, MIN(view->scroll, total - height));
	draw_body((struct pen){ head - view->scroll, 0, head, head + height }, model, view);

	pen = (struct pen){ .y = head + height, .bottom = LINES };
	put(&pen, STYLE_FAINT,
	    "! slow  X stopped  ~ estimate  > has a gap  ? unknown  - absent  p with the CPU");
	new_line(&pen);
	put(&pen, STYLE_FAINT, "q quit  g next graph  r sent/received");
	if (total > height)
		put(&pen, STYLE_PLAIN, "  arrows scroll: lines %d-%d of %d", view->scroll + 1,
		    view->scroll + height, total);
	refresh();
}
