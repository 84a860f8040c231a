/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_GPU_H
#define GPUPMU_GPU_H

#include "source.h"

static inline struct reader *readers_end(struct gpu *gpu)
{
	return gpu->readers + gpu->nr_readers;
}

/* Lets each source that claims an awake GPU add to it. If none can, gpu->error says why. */
bool gpu_probe(struct gpu *gpu);

/* Names its sources, as in "amdgpu gpu_metrics 1.3, amdgpu PMU". */
void gpu_origins(struct gpu *gpu, char *text, size_t size);

/* Whether reading it would wake it. */
bool gpu_suspended(struct gpu *gpu);
bool reader_read(struct reader *reader);
void reader_rest(struct reader *reader);

/* Also undoes gpu_probe(). */
void gpu_free(struct gpu *gpu);

#endif
