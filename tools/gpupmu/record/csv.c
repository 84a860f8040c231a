// SPDX-License-Identifier: MIT
/*
 * CSV: a row for each start, sample, marker and loss.
 */
#include <string.h>

#include "output.h"

static void write_name(struct sink *sink, const char *name)
{
	/* A spreadsheet would run these as formulas. */
	bool formula = strchr("=+-@\t\r", *name);

	if (!formula && !strpbrk(name, ",\"\r\n")) {
		sink_puts(sink, name);
		return;
	}

	sink_puts(sink, formula ? "\"'" : "\"");
	for (; *name; name++) {
		if (*name == '"')
			sink_puts(sink, "\"");
		sink_write(sink, name, 1);
	}
	sink_puts(sink, "\"");
}

static void csv_begin(struct output *output)
{
	const struct subject *subject = output->subject;
	struct sink *sink = &output->sink;

	sink_puts(sink, "time_ns,gpu,tile,simulated,kind,duration_ns,marker,lost");
	for (size_t i = 0; i < subject->set->nr_metrics; i++) {
		if (subject->shown[i]) {
			sink_puts(sink, ",");
			write_name(sink, subject->set->metrics[i].name);
		}
	}
	sink_puts(sink, "\n");
}

static void write_cell(struct sink *sink, bool filled, uint64_t number)
{
	sink_puts(sink, ",");
	if (filled)
		sink_number(sink, number);
}

static void csv_write(struct output *output, const struct oa_unit *unit, const struct entry *entry)
{
	static const char * const kinds[] = {
		[ENTRY_START] = ",start",
		[ENTRY_SAMPLE] = ",sample",
		[ENTRY_MARKER] = ",marker",
		[ENTRY_LOSS] = ",loss",
	};
	const struct subject *subject = output->subject;
	struct sink *sink = &output->sink;

	if (entry->kind == ENTRY_REPORT)
		return;

	sink_number(sink, entry->time_ns);
	write_cell(sink, true, unit->device);
	write_cell(sink, true, unit->tile);
	write_cell(sink, true, unit->simulated);
	sink_puts(sink, kinds[entry->kind]);
	write_cell(sink, entry->kind == ENTRY_SAMPLE, entry->duration_ns);
	write_cell(sink, entry->kind == ENTRY_MARKER, entry->marker);
	write_cell(sink, entry->lost, entry->lost);

	for (size_t i = 0; i < subject->set->nr_metrics; i++) {
		if (!subject->shown[i])
			continue;
		sink_puts(sink, ",");
		if (entry->kind == ENTRY_SAMPLE)
			write_value(sink, entry->values[i]);
	}
	sink_puts(sink, "\n");
}

const struct format csv_format = {
	.name = "csv",
	.extension = ".csv",
	.begin = csv_begin,
	.write = csv_write,
};
