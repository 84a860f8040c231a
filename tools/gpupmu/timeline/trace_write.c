// SPDX-License-Identifier: MIT
/*
 * From a timeline to a trace. A busy program makes millions of events, so they are written as text,
 * with no tree of objects in between.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace_format.h"
#include "trace_write.h"
#include "utf8.h"

#define ESTIMATE_MARKS	(GPUPMU_MARK_SAMPLED | GPUPMU_MARK_MULTIPLEXED | GPUPMU_MARK_SHORT)
/* An estimate's slice is written at this length, so a file that is cut short still has most. */
#define MAX_ESTIMATE_NS	NS_PER_SECOND

/* A track has been an estimate from @since_ns to @until_ns, and that is not written yet. */
struct trace_row {
	const struct track *track;
	uint64_t since_ns;
	uint64_t until_ns;
};

static struct trace_writer *writer_of(struct consumer *consumer)
{
	return (struct trace_writer *)consumer;
}

/* The inside of a string. JSON has no way to hold a byte that is not UTF-8. */
static void put_letters(struct sink *sink, const char *text)
{
	for (size_t len; *text; text += len ?: 1) {
		len = utf8_length(text);
		if (!len)
			sink_puts(sink, "\\ufffd");
		else if ((unsigned char)*text < ' ' || *text == 0x7f)
			sink_printf(sink, "\\u%04x", *text);
		else if (*text == '"' || *text == '\\')
			sink_printf(sink, "\\%c", *text);
		else
			sink_write(sink, text, len);
	}
}

/* Each of these three writes @before, which ends with a key and its colon, and then a value. */

static void put_text(struct sink *sink, const char *before, const char *text)
{
	sink_puts(sink, before);
	sink_puts(sink, "\"");
	put_letters(sink, text);
	sink_puts(sink, "\"");
}

static void put_number(struct sink *sink, const char *before, uint64_t number)
{
	sink_puts(sink, before);
	sink_number(sink, number);
}

static void put_time(struct sink *sink, const char *before, uint64_t ns)
{
	const char decimals[] = { '.', '0' + ns / 100 % 10, '0' + ns / 10 % 10, '0' + ns % 10 };

	put_number(sink, before, ns / 1000);
	sink_write(sink, decimals, sizeof(decimals));
}

static void open_event(struct trace_writer *writer, char phase, unsigned int pid)
{
	sink_commit(writer->sink);
	sink_puts(writer->sink, writer->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	sink_write(writer->sink, &phase, 1);
	put_number(writer->sink, "\",\"pid\":", pid);
	writer->has_events = true;
}

void trace_event(struct trace_writer *writer, char phase, unsigned int pid, uint64_t ns)
{
	open_event(writer, phase, pid);
	put_time(writer->sink, ",\"ts\":", ns);
}

static void open_on_thread(struct trace_writer *writer, char phase, struct thread thread,
			   uint64_t ns)
{
	open_event(writer, phase, thread.pid);
	put_number(writer->sink, ",\"tid\":", thread.tid);
	put_time(writer->sink, ",\"ts\":", ns);
}

void trace_counter(struct trace_writer *writer, const char *name, const char *unit)
{
	put_text(writer->sink, ",\"name\":", name);
	sink_puts(writer->sink, ",\"args\":{\"(");
	put_letters(writer->sink, unit);
	sink_puts(writer->sink, ")\":");
}

void trace_name_process(struct trace_writer *writer, unsigned int pid, const char *name)
{
	open_event(writer, 'M', pid);
	put_text(writer->sink, ",\"name\":\"process_name\",\"args\":{\"name\":", name);
	sink_puts(writer->sink, "}}");
}

static void name_thread(struct trace_writer *writer, struct thread thread, const char *name,
			const char *suffix)
{
	open_event(writer, 'M', thread.pid);
	put_number(writer->sink, ",\"tid\":", thread.tid);
	sink_puts(writer->sink, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
	put_letters(writer->sink, name);
	sink_printf(writer->sink, "%s\"}}", suffix);
}

/* Where a track's gaps and estimates are shown. */
static struct thread thread_of(const struct trace_writer *writer, const struct trace_row *row)
{
	return (struct thread) {
		.pid = TRACE_GPU_PID + 100 * (int)row->track->gpu + TRACE_WHOLE_GPU,
		.tid = TRACE_TRACK_TID + (int)(row - writer->rows),
	};
}

static void name_gpu(struct trace_writer *writer, const struct trace_row *row)
{
	const struct track *track = row->track;
	const struct gpupmu_gpu *gpu;
	char name[128];

	for (const struct trace_row *other = writer->rows; other < row; other++)
		if (other->track->gpu == track->gpu)
			return;
	for (size_t i = 0; (gpu = gpupmu_gpu_at(writer->ctx, i)); i++) {
		if (gpupmu_gpu_index(gpu) != track->gpu)
			continue;
		snprintf(name, sizeof(name), "dev%u%s: %s", track->gpu,
			 track->simulated ? " (simulated)" : "", gpupmu_gpu_name(gpu));
		trace_name_process(writer, thread_of(writer, row).pid, name);
	}
}

static void write_track(struct consumer *self, const struct track *track)
{
	static const char * const roles[] = {
		[TRACK_OTHER] = "other", [TRACK_BUSY] = "busy", [TRACK_POWER] = "power",
	};
	struct trace_writer *writer = writer_of(self);
	struct trace_row *row = grow(writer->rows, writer->nr_rows, sizeof(*row));
	struct sink *sink = writer->sink;

	if (!row) {
		sink_no_memory(sink);
		return;
	}
	writer->rows = row;
	row += writer->nr_rows++;
	row->track = track;
	name_gpu(writer, row);
	name_thread(writer, thread_of(writer, row), track->name, ": gaps and estimates");

	open_event(writer, 'M', thread_of(writer, row).pid);
	put_number(sink, ",\"name\":\"gpupmu_track\",\"args\":{\"track\":", row - writer->rows);
	put_number(sink, ",\"gpu\":", track->gpu);
	put_text(sink, ",\"name\":", track->name);
	put_text(sink, ",\"unit\":", track->unit);
	put_text(sink, ",\"role\":", roles[track->role]);
	sink_puts(sink, track->simulated ? ",\"simulated\":true" : ",\"simulated\":false");
	put_time(sink, ",\"resolution\":", track->resolution_ns);
	sink_puts(sink, "}}");
}

static void write_estimate(struct trace_writer *writer, struct trace_row *row)
{
	if (!row->until_ns)
		return;

	open_on_thread(writer, 'X', thread_of(writer, row), row->since_ns);
	put_time(writer->sink, ",\"dur\":", row->until_ns - row->since_ns);
	sink_puts(writer->sink, ",\"cat\":\"mark\",\"name\":\"estimate\"}");
	row->until_ns = 0;
}

static void write_point(struct consumer *self, const struct track *track, const struct point *point)
{
	struct trace_writer *writer = writer_of(self);
	struct trace_row *row = writer->rows, *end = row + writer->nr_rows;
	uint64_t length_ns = point->until_ns - point->since_ns;
	struct sink *sink = writer->sink;

	while (row < end && row->track != track)
		row++;
	if (row == end)
		return;

	if (isnan(point->value) || !(point->marks & ESTIMATE_MARKS)) {
		write_estimate(writer, row);
	} else {
		row->since_ns = row->until_ns ? row->since_ns : point->since_ns;
		row->until_ns = point->until_ns;
		if (row->until_ns - row->since_ns >= MAX_ESTIMATE_NS)
			write_estimate(writer, row);
	}

	/* A viewer draws a value from its time onwards. */
	if (isnan(point->value)) {
		open_on_thread(writer, 'X', thread_of(writer, row), point->since_ns);
		put_time(sink, ",\"dur\":", length_ns);
		sink_puts(sink, ",\"cat\":\"gap\",\"name\":\"no data\"");
	} else {
		trace_event(writer, 'C', thread_of(writer, row).pid, point->since_ns);
		trace_counter(writer, track->name, track->unit);
		sink_printf(sink, "%.12g}", point->value);
	}
	put_number(sink, ",\"track\":", row - writer->rows);
	put_time(sink, ",\"length\":", length_ns);
	put_time(sink, ",\"doubt\":", point->doubt_ns);
	put_number(sink, ",\"marks\":", point->marks);
	sink_puts(sink, "}");
}

static struct thread stacks_of(struct thread thread)
{
	return (struct thread) { thread.pid, TRACE_STACK_TID + thread.tid };
}

static void write_thread(struct consumer *self, struct thread thread, const char *name)
{
	if (thread.tid == thread.pid)
		trace_name_process(writer_of(self), thread.pid, name);
	name_thread(writer_of(self), thread, name, "");
	name_thread(writer_of(self), stacks_of(thread), name, ": stacks");
}

static void write_begin(struct consumer *self, struct thread thread, uint64_t ns, const char *name)
{
	open_on_thread(writer_of(self), 'B', thread, ns);
	put_text(writer_of(self)->sink, ",\"cat\":\"region\",\"name\":", name);
	sink_puts(writer_of(self)->sink, "}");
}

static void write_end(struct consumer *self, struct thread thread, uint64_t ns)
{
	open_on_thread(writer_of(self), 'E', thread, ns);
	sink_puts(writer_of(self)->sink, ",\"cat\":\"region\"}");
}

static void write_lost(struct consumer *self, struct thread thread, uint64_t ns, uint64_t nr)
{
	struct sink *sink = writer_of(self)->sink;

	open_on_thread(writer_of(self), 'i', thread, ns);
	sink_puts(sink, ",\"cat\":\"lost\",\"name\":\"lost regions\",\"s\":\"t\"");
	put_number(sink, ",\"args\":{\"lost\":", nr);
	sink_puts(sink, "}}");
}

static void write_stack(struct consumer *self, struct thread thread, const struct stack *stack)
{
	struct sink *sink = writer_of(self)->sink;

	open_on_thread(writer_of(self), 'X', stacks_of(thread), stack->since_ns);
	put_time(sink, ",\"dur\":", stack->until_ns - stack->since_ns);
	put_text(sink, ",\"cat\":\"stack\",\"name\":",
		 stack->blocked ? "[blocked]" :
		 stack->nr_frames ? stack->frames[stack->nr_frames - 1] : "[not sampled]");
	sink_printf(sink, ",\"args\":{\"blocked\":%s,\"frames\":[",
		    stack->blocked ? "true" : "false");
	for (size_t i = 0; i < stack->nr_frames; i++)
		put_text(sink, i ? "," : "", stack->frames[i]);
	sink_puts(sink, "]}}");
}

static void write_stacks_missing(struct consumer *self, uint64_t ns)
{
	trace_event(writer_of(self), 'i', 0, ns);
	sink_puts(writer_of(self)->sink,
		  ",\"cat\":\"incomplete\",\"name\":\"stacks are missing\",\"s\":\"g\"}");
}

void trace_writer_begin(struct trace_writer *writer, struct sink *sink, const struct gpupmu *ctx)
{
	*writer = (struct trace_writer) {
		.consumer = {
			.track = write_track,
			.point = write_point,
			.thread = write_thread,
			.begin = write_begin,
			.end = write_end,
			.lost = write_lost,
			.stack = write_stack,
			.stacks_missing = write_stacks_missing,
		},
		.sink = sink,
		.ctx = ctx,
	};
	sink_puts(sink, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	sink_end_with(sink, "\n]}\n");
}

void trace_writer_end(struct trace_writer *writer)
{
	for (size_t i = 0; i < writer->nr_rows; i++)
		write_estimate(writer, &writer->rows[i]);
	free(writer->rows);
	writer->rows = NULL;
	writer->nr_rows = 0;
}
