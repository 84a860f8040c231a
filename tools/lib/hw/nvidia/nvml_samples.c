// SPDX-License-Identifier: MIT
/*
 * Busy time from the driver's timestamped samples of utilization.
 *
 * Each sample is counted for the window that it measured, so the total does not lag as an
 * integrated gauge does. The window that is still open is taken to be as busy as the last, until
 * its own sample corrects that. Waiting for it instead would hold up the GPU's other readings, and
 * add time from after a run's end.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "nvml_samples.h"

/* The driver's 72 samples cover at least this long. */
#define HISTORY_NS	(10 * NS_PER_SECOND)

#define LONGEST_NS	(LONGEST_WINDOW_MS * NS_PER_MS)

/* The time from the sample before, which may be longer than a window: see is_dry(). */
static uint64_t step_ns(const struct nvml_history *history, size_t i)
{
	uint64_t us = history->samples[i].time_us - history->samples[i - 1].time_us;

	return MIN(us, HISTORY_NS / 1000) * 1000;
}

static int by_length(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* It is the median of the last few steps. */
uint64_t history_window_ns(const struct nvml_history *history)
{
	uint64_t steps[7];
	size_t nr;

	for (nr = 0; nr < ARRAY_SIZE(steps) && nr + 1 < history->nr; nr++)
		steps[nr] = step_ns(history, history->nr - 1 - nr);
	if (!nr)
		return LONGEST_NS;

	qsort(steps, nr, sizeof(*steps), by_length);
	return MIN(MAX(steps[(nr - 1) / 2], NS_PER_MS), LONGEST_NS);
}

/* Some GPUs are reported to give no samples while they are idle. */
static bool is_dry(uint64_t silence_ns, uint64_t window_ns)
{
	return silence_ns > 2 * window_ns;
}

static uint64_t length_ns(const struct nvml_history *history, size_t i, uint64_t window)
{
	if (history->nr == 1)
		return SHORTEST_WINDOW_MS * NS_PER_MS;
	return i && !is_dry(step_ns(history, i), window) ? step_ns(history, i) : window;
}

/* Returns false if a sample is no percentage. */
static bool settle(struct sampler *sampler, const struct nvml_history *history, uint64_t window,
		   uint64_t now)
{
	uint64_t newest_us = history->samples[history->nr - 1].time_us;
	bool sound = true;

	for (size_t i = 0; sampler->read_ns && i < history->nr; i++) {
		const struct nv_sample *sample = &history->samples[i];
		uint64_t age = (history->age_us + newest_us - sample->time_us) * 1000;
		uint64_t end = now - MIN(now, age), length = length_ns(history, i, window);

		if (sample->time_us <= sampler->newest_us || end <= sampler->covered_ns)
			continue;
		if (sample->u64 <= 100)
			sampler->settled_ns += MIN(length, end - sampler->covered_ns) *
					       sample->u64 / 100;
		else
			sound = false;
	}
	sampler->newest_us = newest_us;
	return sound;
}

/* With no samples, the gauge stands for the time since the last reading. */
static int use_gauge(struct sampler *sampler, const struct nvml_gpu *gpu, enum nv_sample_type kind,
		     uint64_t dry_ns, uint64_t now)
{
	struct nv_utilization both;
	int status = nvml_get_utilization(gpu, &both);
	uint32_t percent = kind == NV_GPU_SAMPLES ? both.gpu : both.memory;

	if (status || percent > 100)
		return status ?: NV_NO_DATA;

	sampler->settled_ns = MAX(sampler->settled_ns, sampler->busy_ns);
	if (percent && sampler->read_ns) {
		sampler->settled_ns += MIN(now - sampler->read_ns, dry_ns) * percent / 100;
		sampler->covered_ns = now;
	}
	return NV_SUCCESS;
}

int sampler_poll(struct sampler *sampler, const struct nvml_gpu *gpu, enum nv_sample_type kind)
{
	struct nvml_history history;
	int status = nvml_get_history(gpu, kind, &history);
	uint64_t now = monotonic_ns(), age = UINT64_MAX, window, open_ns = 0;
	bool whole = !sampler->read_ns || now - sampler->read_ns <= HISTORY_NS;

	if (status)
		return status;
	if (!whole)
		sampler->read_ns = 0;
	/* The driver's old samples come back with its next, and are from before the baseline. */
	if (!sampler->read_ns && !history.nr)
		sampler->covered_ns = now;

	window = history_window_ns(&history);
	if (history.nr) {
		age = history.age_us * 1000;
		whole &= settle(sampler, &history, window, now);
	}
	if (is_dry(age, window))
		status = use_gauge(sampler, gpu, kind, age, now);
	else
		open_ns = MIN(age, now - sampler->covered_ns) *
			  MIN(history.samples[history.nr - 1].u64, 100) / 100;

	sampler->busy_ns = MAX(sampler->busy_ns, sampler->settled_ns + open_ns);
	sampler->read_ns = now;
	return status ?: whole ? NV_SUCCESS : NV_NO_DATA;
}
