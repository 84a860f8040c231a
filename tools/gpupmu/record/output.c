// SPDX-License-Identifier: MIT
/*
 * The files of a recording, taken together.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "output.h"

/* Walks the consumers of the files that can still be written, as the variable "to". */
#define for_each_taker(self) \
	for (struct consumer *to = NULL; (to = next_taker(self, to));)

static struct consumer *next_taker(struct consumer *self, const struct consumer *after)
{
	const struct outputs *outputs = (struct outputs *)self;

	for (size_t i = 0; i < outputs->nr_open; i++) {
		const struct output *output = &outputs->all[i];

		if (!after && output->consumer && !output->sink.err)
			return output->consumer;
		if (after == output->consumer)
			after = NULL;
	}
	return NULL;
}

static void pass_track(struct consumer *self, const struct track *track)
{
	for_each_taker(self)
		if (to->track)
			to->track(to, track);
}

static void pass_point(struct consumer *self, const struct track *track, const struct point *point)
{
	for_each_taker(self)
		if (to->point)
			to->point(to, track, point);
}

static void pass_thread(struct consumer *self, struct thread thread, const char *name)
{
	for_each_taker(self)
		if (to->thread)
			to->thread(to, thread, name);
}

static void pass_begin(struct consumer *self, struct thread thread, uint64_t ns, const char *name)
{
	for_each_taker(self)
		if (to->begin)
			to->begin(to, thread, ns, name);
}

static void pass_end(struct consumer *self, struct thread thread, uint64_t ns)
{
	for_each_taker(self)
		if (to->end)
			to->end(to, thread, ns);
}

static void pass_lost(struct consumer *self, struct thread thread, uint64_t ns, uint64_t nr)
{
	((struct outputs *)self)->nr_lost_regions += nr;
	for_each_taker(self)
		if (to->lost)
			to->lost(to, thread, ns, nr);
}

static void pass_stack(struct consumer *self, struct thread thread, const struct stack *stack)
{
	for_each_taker(self)
		if (to->stack)
			to->stack(to, thread, stack);
}

static void pass_stacks_missing(struct consumer *self, uint64_t ns)
{
	for_each_taker(self)
		if (to->stacks_missing)
			to->stacks_missing(to, ns);
}

bool outputs_take_stacks(struct outputs *outputs)
{
	for_each_taker(&outputs->consumer)
		if (to->stack)
			return true;
	return false;
}

static void begin_output(struct output *output)
{
	sink_empty(&output->sink);
	output->state = calloc(1, output->format->state_size + 1);
	if (output->state)
		output->format->begin(output);
	else
		output->sink.err = ENOMEM;
	sink_flush(&output->sink);

	/* An end without its beginning would be no use. */
	output->sink.spoiled |= output->sink.err != 0;
}

bool outputs_open(struct outputs *outputs, const struct gpupmu *ctx, const struct subject *subject)
{
	outputs->consumer = (struct consumer) {
		.track = pass_track,
		.point = pass_point,
		.thread = pass_thread,
		.begin = pass_begin,
		.end = pass_end,
		.lost = pass_lost,
		.stack = pass_stack,
		.stacks_missing = pass_stacks_missing,
	};
	for (; outputs->nr_open < outputs->nr; outputs->nr_open++) {
		struct output *output = &outputs->all[outputs->nr_open];
		struct error error;

		output->ctx = ctx;
		output->subject = subject;
		if (!sink_reserve(&output->sink, output->path, &error)) {
			say("%s", error.text);
			return false;
		}
	}
	for (size_t i = 0; i < outputs->nr; i++)
		begin_output(&outputs->all[i]);
	return outputs_flush(outputs);
}

bool outputs_have(const struct outputs *outputs, const struct format *format)
{
	for (size_t i = 0; i < outputs->nr; i++)
		if (outputs->all[i].format == format)
			return true;
	return false;
}

void outputs_write(struct outputs *outputs, const struct oa_unit *unit, const struct entry *entry)
{
	for (size_t i = 0; i < outputs->nr_open; i++) {
		struct output *output = &outputs->all[i];

		if (output->sink.err)
			continue;
		output->format->write(output, unit, entry);
		sink_commit(&output->sink);
	}
}

bool outputs_flush(struct outputs *outputs)
{
	bool ok = true;

	for (size_t i = 0; i < outputs->nr_open; i++) {
		sink_flush(&outputs->all[i].sink);
		ok &= !outputs->all[i].sink.err;
	}
	return ok;
}

static bool close_output(struct output *output)
{
	struct sink *sink = &output->sink;

	/* Apart, so that the end can use the room that a failed write gave back. */
	sink_flush(sink);
	if (output->format->end && output->state)
		output->format->end(output);
	sink_close(sink);
	free(output->state);

	if (sink->err && sink->err != EPIPE)
		say("cannot write %s: %s; the recording is incomplete", sink->name,
		    strerror(sink->err));
	return !sink->err;
}

bool outputs_close(struct outputs *outputs)
{
	bool ok = true;

	for (size_t i = 0; i < outputs->nr_open; i++)
		ok &= close_output(&outputs->all[i]);
	outputs->nr_open = 0;
	return ok;
}
