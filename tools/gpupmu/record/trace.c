// SPDX-License-Identifier: MIT
/*
 * The JSON Trace Event format, which Perfetto opens. Each tile is a process.
 */
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

#include "output.h"

/* Above any real process, so that a trace can be merged with the CPU's. */
#define FIRST_PID	10000000

static unsigned int pid_of(const struct oa_unit *unit)
{
	return FIRST_PID + unit->device * 100 + unit->tile;
}

/* The text is UTF-8 already: expat's is, and sysfs has ASCII. */
static void write_string(struct sink *sink, const char *text)
{
	struct json_object *string = json_object_new_string(text);
	const char *quoted = NULL;

	if (string)
		quoted = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (quoted)
		sink_puts(sink, quoted);
	else
		sink_no_memory(sink);
	json_object_put(string);
}

static void trace_begin(struct output *output)
{
	const struct subject *subject = output->subject;
	struct sink *sink = &output->sink;

	sink_puts(sink, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	for (size_t i = 0; i < subject->nr_units; i++) {
		const struct oa_unit *unit = &subject->units[i];
		char name[128];

		snprintf(name, sizeof(name), "dev%u tile%u%s: %s", unit->device, unit->tile,
			 unit->simulated ? " (simulated)" : "", unit->name);
		sink_printf(sink, "%s\n{\"ph\":\"M\",\"pid\":%u,", i ? "," : "", pid_of(unit));
		sink_puts(sink, "\"name\":\"process_name\",\"args\":{\"name\":");
		write_string(sink, name);
		sink_puts(sink, "}}");
	}
}

/* What all the events of one entry start with. Times are in microseconds. */
static void make_prefix(char *prefix, size_t size, char phase, const struct oa_unit *unit,
			uint64_t ns)
{
	snprintf(prefix, size, ",\n{\"ph\":\"%c\",\"pid\":%u,\"ts\":%" PRIu64 ".%03u,\"name\":",
		 phase, pid_of(unit), ns / 1000, (unsigned int)(ns % 1000));
}

static void write_sample(struct output *output, const struct oa_unit *unit,
			 const struct entry *entry)
{
	const struct metric_set *set = output->subject->set;
	struct sink *sink = &output->sink;
	char prefix[96];

	/* A viewer draws a value from its time onwards. */
	make_prefix(prefix, sizeof(prefix), 'C', unit, entry->since_ns);
	for (size_t i = 0; i < set->nr_metrics; i++) {
		if (entry->values[i].type == VALUE_UNKNOWN)
			continue;
		sink_puts(sink, prefix);
		write_string(sink, set->metrics[i].name);
		sink_puts(sink, ",\"args\":{\"value\":");
		write_value(sink, entry->values[i]);
		sink_puts(sink, "}}");
	}
}

static void write_instant(struct sink *sink, const struct oa_unit *unit, const struct entry *entry)
{
	char prefix[96];

	make_prefix(prefix, sizeof(prefix), 'i', unit, entry->time_ns);
	sink_puts(sink, prefix);
	if (entry->kind == ENTRY_START)
		sink_puts(sink, "\"start\"");
	else if (entry->kind == ENTRY_MARKER)
		sink_printf(sink, "\"marker %u\",\"args\":{\"marker\":%u}", entry->marker,
			    entry->marker);
	else if (entry->lost)
		sink_printf(sink, "\"loss\",\"args\":{\"lost\":%" PRIu64 "}", entry->lost);
	else
		sink_puts(sink, "\"loss\"");
	sink_puts(sink, ",\"s\":\"p\"}");
}

static void trace_write(struct output *output, const struct oa_unit *unit,
			const struct entry *entry)
{
	if (entry->kind == ENTRY_SAMPLE)
		write_sample(output, unit, entry);
	else if (entry->kind != ENTRY_REPORT)
		write_instant(&output->sink, unit, entry);
}

static void trace_end(struct output *output)
{
	sink_puts(&output->sink, "\n]}\n");
}

const struct format trace_format = {
	.name = "trace",
	.extension = ".json",
	.begin = trace_begin,
	.write = trace_write,
	.end = trace_end,
};
