/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_SUPERVISOR_H
#define GPUPMU_SUPERVISOR_H

#include "feeder.h"

/* Feeds each GPU as it comes and until it goes. Returns only after a failure, which it logs. */
void supervise(const struct feed_options *options);

#endif
