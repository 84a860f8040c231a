// SPDX-License-Identifier: MIT
/*
 * CSV: a row for each start, sample, marker and loss.
 */
#include "csv.h"
#include "output.h"

static void put_letter(void *sink, char letter)
{
	sink_write(sink, &letter, 1);
}

static void csv_begin(struct output *output)
{
	const struct subject *subject = output->subject;
	struct sink *sink = &output->sink;

	sink_puts(sink, "time_ns,gpu,tile,simulated,kind,duration_ns,marker,lost");
	for (size_t i = 0; i < subject->set->nr_metrics; i++) {
		if (subject->shown[i]) {
			sink_puts(sink, ",");
			csv_text(subject->set->metrics[i].name, put_letter, sink);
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
