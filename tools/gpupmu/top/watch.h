/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_TOP_WATCH_H
#define GPUPMU_TOP_WATCH_H

#include "model.h"

struct watch;

/* Starts to count the GPUs in a mask, or all for 0. NULL if it can count none of them. */
struct watch *watch_new(struct gpupmu *ctx, uint64_t gpus, struct error *error);
void watch_free(struct watch *watch);

const struct model *watch_model(const struct watch *watch);

/* Reads the fed GPUs, to see when their counts step. False if there are none. */
bool watch_steps(struct watch *watch);

/* Reads all GPUs into the model's next frame, and notices those that came or went. */
bool watch_frame(struct watch *watch, struct error *error);

#endif
