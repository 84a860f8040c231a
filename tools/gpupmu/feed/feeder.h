/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_FEEDER_H
#define GPUPMU_FEEDER_H

#include "gpu.h"

struct feed_options {
	const char *sysfs;
	unsigned int interval_ms;
	bool simulated;
};

/**
 * struct feeder - feeds one GPU to the kernel, from one thread
 * @options: from the command line
 * @gpu: the GPU, which has been probed
 * @stop: becomes readable when the feeding should end
 * @fd: the feed
 * @features: of the feed, as the kernel granted them
 * @index: the device's number
 * @interval_ms: the time between updates
 * @serial: of the kernel's last request
 * @active: that request wants updates
 * @any_wanted: and it wants some counter
 * @slept: the GPU has been suspended since it was last read
 * @message: room for any message
 * @errnum: the errno behind @error, or zero
 * @error: why a call failed
 */
struct feeder {
	const struct feed_options *options;
	struct gpu *gpu;
	int stop;
	int fd;
	uint64_t features;
	unsigned int index;
	unsigned int interval_ms;
	uint64_t serial;
	bool active;
	bool any_wanted;
	bool slept;
	void *message;
	int errnum;
	struct error error;
};

/* Opens the feed, or says why it cannot and returns -1. */
int feed_open(struct error *error);

/* Adds the GPU to the PMU. Whether or not that works, feeder_remove() follows. */
bool feeder_add(struct feeder *feeder);

/* Serves the kernel's requests. Returns true if it was told to stop. */
bool feeder_run(struct feeder *feeder);

void feeder_remove(struct feeder *feeder);

#endif
