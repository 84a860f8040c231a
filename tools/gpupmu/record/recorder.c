// SPDX-License-Identifier: MIT
/*
 * The recording itself: one loop serves the tracks, OA's streams, the regions and the markers.
 */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "gpus.h"
#include "marks.h"
#include "recorder.h"
#include "streams.h"
#include "timeline/regions.h"
#include "timeline/stacks.h"

/* The streams are drained and the files are flushed at least this often. */
#define TEND_NS		(250 * NS_PER_MS)

enum { FD_SIGNALS, FD_MARKS, FD_REGIONS, FD_STREAMS };

/* The producers. Each pointer is NULL while its producer is not recorded. */
struct recorder {
	struct recording *recording;
	struct streams streams;
	struct sampler *sampler;
	struct regions *regions;
	struct stacks *stacks;
	struct mark_server marks;
	struct pollfd fds[FD_STREAMS + GPU_PMU_MAX_DEVICES * GPU_PMU_MAX_TILES];
	struct error error;
};

/* Says the recorder's error unless @ok, which it returns. */
static bool check(const struct recorder *recorder, bool ok)
{
	if (!ok)
		say("%s", recorder->error.text);
	return ok;
}

/* Says the sampler's error unless @ok. Returns whether the recording goes on. */
static bool check_tracks(const struct recorder *recorder, bool ok)
{
	const struct recording *recording = recorder->recording;

	if (ok || !recording->subject.nr_units || names_tracks(recording))
		return check(recorder, ok);
	say("OA goes on without the tracks: %s", recorder->error.text);
	return true;
}

/* Of OA and the tracks, one that the user did not ask for may fail if the other works. */
static bool open_gpus(struct recorder *recorder)
{
	struct recording *recording = recorder->recording;
	struct subject *subject = &recording->subject;

	if (!streams_open(&recorder->streams, &recorder->error)) {
		if (recording->needs_oa) {
			say("%s", recorder->error.text);
			say("-M Summary alone records load and power, which need no OA stream");
			return false;
		}
		say("OA is left out: %s", recorder->error.text);
		subject->nr_units = 0;
	}
	if (subject->nr_units && !outputs_have(&recording->outputs, &trace_format))
		return true;

	recorder->sampler = sampler_open(recording->ctx, &recording->tracks, &recorder->error);
	return check_tracks(recorder, recorder->sampler);
}

static void tell_of_simulation(const struct recorder *recorder)
{
	const struct recording *recording = recorder->recording;
	uint64_t gpus = recorder->sampler ? recording->tracks.gpus ?: UINT64_MAX : 0;
	const struct gpupmu_gpu *gpu;

	for (size_t i = 0; i < recording->subject.nr_units; i++)
		gpus |= 1ULL << recording->subject.units[i].device;
	for (size_t i = 0; (gpu = gpupmu_gpu_at(recording->ctx, i)); i++)
		if (gpus & gpu_bit(gpu) && gpupmu_gpu_simulated(gpu))
			say("dev%u is simulated: its numbers are not from hardware",
			    gpupmu_gpu_index(gpu));
}

static bool start_command(struct recorder *recorder, struct child *child)
{
	struct recording *recording = recorder->recording;
	struct outputs *outputs = &recording->outputs;
	bool on_stdout = false;

	if (!recording->command) {
		say("recording until Ctrl-C");
		return true;
	}
	/* A command that started now would never hear of a Ctrl-C that the terminal has sent. */
	if (child_done(child)) {
		say("interrupted before %s was started", recording->command[0]);
		child->status = 128 + child->interrupt;
		return false;
	}
	if (!check(recorder, marks_open(&recorder->marks, &recorder->error)))
		return false;
	if (outputs_have(outputs, &trace_format)) {
		recorder->regions = regions_open(&outputs->consumer, &recorder->error);
		if (!recorder->regions)
			say("regions are left out: %s", recorder->error.text);
	}

	for (size_t i = 0; i < outputs->nr; i++)
		on_stdout |= !strcmp(outputs->all[i].path, "-");
	return child_start(child, recording->command, on_stdout);
}

static void await_work(struct recorder *recorder, const struct child *child, uint64_t due_ns)
{
	uint64_t now = monotonic_ns();
	struct pollfd *fds = recorder->fds;
	struct timespec pause;

	if (recorder->sampler)
		due_ns = MIN(due_ns, sampler_due_ns(recorder->sampler));
	pause = to_timespec(due_ns - MIN(now, due_ns));
	fds[FD_SIGNALS].fd = child->signals;
	fds[FD_MARKS].fd = marks_fd(&recorder->marks);
	fds[FD_REGIONS].fd = recorder->regions ? regions_fd(recorder->regions) : -1;
	for (size_t i = 0; i < FD_STREAMS; i++)
		fds[i] = (struct pollfd) { .fd = fds[i].fd, .events = POLLIN };
	ppoll(fds, FD_STREAMS + recorder->streams.nr_tiles, &pause, NULL);
}

static bool follow(struct recorder *recorder, struct child *child)
{
	struct recording *recording = recorder->recording;
	struct error *error = &recorder->error;
	uint64_t flush_ns = 0;

	while (!child_done(child)) {
		await_work(recorder, child, flush_ns);
		if (recorder->sampler &&
		    !check_tracks(recorder, sampler_look(recorder->sampler, error)))
			return false;
		if (recorder->fds[FD_MARKS].revents &&
		    !check(recorder, marks_serve(&recorder->marks, recording->ctx, error)))
			return false;
		if (recorder->fds[FD_REGIONS].revents)
			regions_serve(recorder->regions);
		if (!streams_drain(&recorder->streams, recorder->fds + FD_STREAMS))
			return false;

		if (monotonic_ns() < flush_ns)
			continue;
		if (!outputs_flush(&recording->outputs))
			return false;
		flush_ns = monotonic_ns() + TEND_NS;
	}
	return true;
}

static bool run(struct recorder *recorder, struct child *child)
{
	struct outputs *outputs = &recorder->recording->outputs;
	struct sampler *sampler = recorder->sampler;
	struct error *error = &recorder->error;
	bool started, ok;

	tell_of_simulation(recorder);
	/* The sampler may wait for its sources at both ends, and no stream is drained meanwhile. */
	if (sampler && !check_tracks(recorder, sampler_start(sampler, &outputs->consumer, error)))
		return false;
	started = streams_start(&recorder->streams, recorder->fds + FD_STREAMS) &&
		  start_command(recorder, child);
	ok = started && follow(recorder, child);
	marks_close(&recorder->marks);
	regions_close(recorder->regions);
	if (!started)
		return false;

	ok &= streams_stop(&recorder->streams);
	if (sampler)
		ok &= check_tracks(recorder, sampler_stop(sampler, error));
	if (sampler && sampler_refusal(sampler))
		say("there is a gap: %s", sampler_refusal(sampler));
	if (outputs->nr_lost_regions)
		say("lost %" PRIu64 " regions, which came too fast, %s",
		    outputs->nr_lost_regions, "were nested too deep or were of too many threads");
	return outputs_flush(outputs) && ok;
}

static bool start_stacks(struct recorder *recorder)
{
	if (!recorder->recording->call_graph)
		return true;
	recorder->stacks = stacks_start(recorder->recording->call_graph, &recorder->error);
	return check(recorder, recorder->stacks);
}

static bool finish_stacks(struct recorder *recorder, struct child *child)
{
	struct outputs *outputs = &recorder->recording->outputs;
	struct consumer *consumer = outputs_take_stacks(outputs) ? &outputs->consumer : NULL;

	/* The signal that ended the recording may have come twice, and must not end the reading. */
	child_done(child);
	return check(recorder, stacks_finish(recorder->stacks, consumer, &recorder->error));
}

bool record(struct recording *recording, struct child *child)
{
	struct outputs *outputs = &recording->outputs;
	struct recorder recorder = {
		.recording = recording,
		.streams = {
			.ctx = recording->ctx, .subject = &recording->subject, .outputs = outputs
		},
		.marks = { -1, -1 },
	};
	bool ok;

	/* The files come last, so that a refusal costs no existing file. */
	ok = open_gpus(&recorder) && start_stacks(&recorder) &&
	     outputs_open(outputs, recording->ctx, &recording->subject) && run(&recorder, child);

	streams_close(&recorder.streams);
	ok &= finish_stacks(&recorder, child);
	ok &= outputs_close(outputs);
	sampler_close(recorder.sampler);
	return ok;
}
