/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_FEEDER_H
#define GPUPMU_FEEDER_H

#include "source.h"

struct feed_options {
	const char *sysfs;
	unsigned int interval_ms;
	bool simulated;
};

/**
 * struct feeder - feeds one GPU to the kernel; used by one thread at a time
 * @options: from the command line
 * @gpu: the GPU
 * @fd: the feed; -1 until the GPU is added
 * @serial: of the kernel's last request
 * @active: that request wants updates
 * @slept: the GPU has been suspended since it was last read
 * @failing: the last read failed, and that was logged
 * @channels: the channel of each of the GPU's counters
 */
struct feeder {
	const struct feed_options *options;
	struct gpu *gpu;
	int fd;
	uint64_t serial;
	bool active;
	bool slept;
	bool failing;
	uint16_t channels[GPU_MAX_COUNTERS];
};

/* Opens the feed, or says why it cannot and returns -1. */
int feed_open(void);

/* Probes a GPU that is awake and adds it. Logs one line, whether or not that works. */
bool feeder_add(struct feeder *feeder);

/* Serves the kernel's requests. Returns only on a failure, which it has logged. */
void feeder_run(struct feeder *feeder);

#endif
