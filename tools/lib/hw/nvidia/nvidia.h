/* SPDX-License-Identifier: MIT */
/*
 * What the files of the NVIDIA source share.
 */
#ifndef GPUPMU_NVIDIA_H
#define GPUPMU_NVIDIA_H

#include "nvml_gpm.h"
#include "nvml_samples.h"

/* A counter's @where is a field's id, or one of these. */
enum {
	AT_THERMAL = 0x10000,
	AT_POWER_BRAKE,
	AT_POWER,
	AT_GPU_PERCENT,
	AT_MEMORY_PERCENT,
	AT_GPU_SAMPLES,
	AT_MEMORY_SAMPLES,
	AT_GPM,		/* plus an enum gpm_metric */
};

/* The source's notes on a counter. */
struct slot {
	int status;		/* NVML's, for the last reading since it became wanted */
	uint64_t last, wraps;	/* for a count of PCIe errors */
};

/* Software and hardware thermal slowdown, as one total. */
struct thermal {
	bool has[2];
	bool primed;
	uint64_t last[2];
	uint64_t total;
};

struct nvidia {
	struct nvidia *next;		/* in nvml.c's list */
	const struct reader *reader;
	struct nvml_gpu gpu;
	int node;			/* the GPU's device node while NVML is held; or -1 */
	uint64_t retry_ns;		/* if not zero, it is dead, and is left alone until then */
	uint64_t retry_delay_ns;
	bool failed;			/* the last read got nothing */
	struct gpm gpm;
	struct sampler samplers[2];	/* for AT_GPU_SAMPLES and AT_MEMORY_SAMPLES */
	struct thermal thermal;
	struct slot *slots;		/* one for each counter */
	struct nv_field *fields;	/* room for a batch of all counters */
};

/* The id in this driver of NV_HW_THERMAL or NV_POWER_BRAKE; zero if it has none that is known. */
uint32_t nvidia_slowdown_id(const struct nvidia *nv, enum nv_field_id id);

/*
 * nvml_probe.c: adds the counters of an attached GPU. Returns the status of the gravest failure, or
 * zero if NVML answered all that this GPU has. @earlier is the GPU's present reader, or NULL.
 */
int nvidia_find_counters(struct reader *reader, struct nvidia *nv, const struct reader *earlier);

/* nvml_read.c: takes the readings that are due. Returns a status only if the GPU gives nothing. */
int nvidia_take_readings(struct reader *reader, struct nvidia *nv);

/* Forgets the counts that nobody wants, so that their next readings start afresh. */
void nvidia_forget_unwanted(const struct reader *reader, struct nvidia *nv);

#endif
