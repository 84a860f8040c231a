/* SPDX-License-Identifier: MIT */
/*
 * The sampler makes the GPUs' tracks. It looks at the counters often, and hands over a point each
 * time that a source has moved. It has no thread: its user calls sampler_look() when that is due.
 */
#ifndef GPUPMU_SAMPLER_H
#define GPUPMU_SAMPLER_H

#include "gpupmu.h"
#include "timeline.h"
#include "util.h"

/**
 * struct sampler_request - which tracks are wanted; all of it may be zero
 * @gpus: a mask, or zero for all
 * @events: the list of -e
 * @metrics: the list of -M. With neither list, each GPU gets the default tracks.
 * @roles_only: of the default tracks, only %TRACK_BUSY and %TRACK_POWER are wanted
 * @interval_ns: the shortest step of a track, or zero for each source's own
 * @link_peak: of each link in GB/s, or zero for the GPU's own
 */
struct sampler_request {
	uint64_t gpus;
	const char *events;
	const char *metrics;
	bool roles_only;
	uint64_t interval_ns;
	double link_peak;
};

struct sampler;

/* Opens the counters, stopped; or returns NULL. @ctx has scanned, and must not scan again. */
struct sampler *sampler_open(struct gpupmu *ctx, const struct sampler_request *request,
			     struct error *error);

/* Starts to count, and tells @consumer of each track. The points go there too. */
bool sampler_start(struct sampler *sampler, struct consumer *consumer, struct error *error);

/* When the next look is due, in ns of CLOCK_MONOTONIC. */
uint64_t sampler_due_ns(const struct sampler *sampler);
/* Does nothing before that time, or after a failure; the tracks then end with a gap. */
bool sampler_look(struct sampler *sampler, struct error *error);

/* Waits briefly for the sources to cover the time up to now, and hands over the last points. */
bool sampler_stop(struct sampler *sampler, struct error *error);

/* Why a driver has refused a unit while the sampler ran, which is a gap; or NULL. */
const char *sampler_refusal(const struct sampler *sampler);

/* Takes NULL. The tracks last until this call. */
void sampler_close(struct sampler *sampler);

#endif
