/* SPDX-License-Identifier: MIT */
/*
 * Reading energy from hwmon, for the sources of drivers whose sensors need more said about them.
 */
#ifndef GPUPMU_HW_HWMON_H
#define GPUPMU_HW_HWMON_H

#include "source.h"

/* What hwmon does not say about a driver's sensors. */
struct hwmon_traits {
	unsigned int refresh_ms;
	unsigned int still_ms;		/* a total that stays put so long is stuck */
	bool starts_at_zero;		/* a total may be zero until it first moves */
};

/* Whether the GPU's hwmon has a file. */
bool hwmon_has(const struct gpu_address *at, const char *file);

/* A source's probe, which offers the GPU's best sensor as @event; and its read and release. */
bool hwmon_offer(struct reader *reader, uint32_t event, const struct hwmon_traits *traits);
bool hwmon_read(struct reader *reader);
void hwmon_release(struct reader *reader);

#endif
