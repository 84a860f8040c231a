// SPDX-License-Identifier: MIT
/*
 * NVML's GPM, on Hopper and later. It gives the mean percentages between any two samples, which
 * are added up here into totals. So a rare sample loses nothing.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "nvml_gpm.h"

#define APART_NS	((GPM_REFRESH_MS + 1) * NS_PER_MS)

/* A pause this short, as for a restart of NVML, is taken to be as busy as the time after it. */
#define PAUSE_NS	(3 * APART_NS)

static const uint32_t metric_ids[NR_GPM_METRICS] = {
	[GPM_GRAPHICS] = NV_GPM_GRAPHICS,
	[GPM_CORES] = NV_GPM_SM,
	[GPM_TENSOR] = NV_GPM_TENSOR,
	[GPM_BANDWIDTH] = NV_GPM_DRAM,
};

static void set_statuses(struct gpm *gpm, int status)
{
	for (int i = 0; i < NR_GPM_METRICS; i++)
		gpm->status[i] = status;
}

/* Makes the spare sample the newer one. */
static void keep_sample(struct gpm *gpm, uint64_t now, const struct gpm_totals *totals)
{
	struct gpm_point point = { gpm->spare, now, *totals };

	gpm->spare = gpm->older.sample;
	gpm->older = gpm->newer;
	gpm->newer = point;
}

/* Returns the totals at the spare sample. */
static struct gpm_totals measure(struct gpm *gpm, const struct nvml_gpu *gpu,
				 const struct gpm_point *from, uint64_t now)
{
	struct nv_metrics *request = gpm->request;
	double elapsed = (double)(now - from->totals.time_ns);
	struct gpm_totals totals = gpm->totals;

	request->version = NV_GPM_VERSION;
	request->nr = NR_GPM_METRICS;
	request->from = from->sample;
	request->to = gpm->spare;
	for (int i = 0; i < NR_GPM_METRICS; i++)
		request->metrics[i] = (struct nv_metric) { metric_ids[i], .status = NV_UNKNOWN };
	nvml_gpm_metrics(gpu, request);

	for (int i = 0; i < NR_GPM_METRICS; i++) {
		double share = request->metrics[i].value / 100;

		/* NaN fails both comparisons. Rounding may take a full load a little over. */
		gpm->status[i] = request->metrics[i].status ?:
				 share >= 0 && share <= 1.01 ? NV_SUCCESS : NV_NO_DATA;
		if (gpm->status[i])
			continue;
		totals.busy_ns[i] = from->totals.busy_ns[i] + (uint64_t)(elapsed * MIN(share, 1));
		gpm->totals.busy_ns[i] = MAX(gpm->totals.busy_ns[i], totals.busy_ns[i]);
	}
	totals.time_ns = now;
	gpm->totals.time_ns = now;
	return totals;
}

bool gpm_can_go_on(const struct gpm *gpm)
{
	return gpm->totals.time_ns && monotonic_ns() - gpm->totals.time_ns <= PAUSE_NS;
}

static void begin(struct gpm *gpm, uint64_t now)
{
	if (!gpm_can_go_on(gpm)) {
		set_statuses(gpm, gpm->totals.time_ns ? NV_NO_DATA : NV_SUCCESS);
		gpm->totals.time_ns = now;
	}
	keep_sample(gpm, now, &gpm->totals);
}

void gpm_poll(struct gpm *gpm, const struct nvml_gpu *gpu)
{
	struct gpm_totals totals;
	uint64_t now;
	int status;

	/* MIG can be turned on at any time, and then only its instances have activity. */
	if (nvml_in_mig_mode(gpu)) {
		gpm_stop(gpm);
		set_statuses(gpm, NV_NOT_SUPPORTED);
		return;
	}

	gpm->request = gpm->request ?: calloc(1, sizeof(*gpm->request));
	status = gpm->request ? nvml_gpm_sample(gpu, &gpm->spare) : NV_UNKNOWN;
	now = monotonic_ns();
	if (status) {
		set_statuses(gpm, status);
	} else if (!gpm->newer.taken_ns) {
		begin(gpm, now);
	} else if (now - gpm->newer.taken_ns >= APART_NS) {
		totals = measure(gpm, gpu, &gpm->newer, now);
		keep_sample(gpm, now, &totals);
	} else if (gpm->older.taken_ns) {
		measure(gpm, gpu, &gpm->older, now);
	}
}

void gpm_try(struct gpm *gpm, const struct nvml_gpu *gpu)
{
	gpm_poll(gpm, gpu);
	while (gpm->newer.taken_ns && monotonic_ns() - gpm->newer.taken_ns < APART_NS)
		usleep(APART_NS / 1000);
	if (gpm->newer.taken_ns)
		gpm_poll(gpm, gpu);
	gpm_stop(gpm);
	gpm->totals.time_ns = 0;
}

void gpm_stop(struct gpm *gpm)
{
	nvml_gpm_free(&gpm->older.sample);
	nvml_gpm_free(&gpm->newer.sample);
	nvml_gpm_free(&gpm->spare);
	gpm->older.taken_ns = 0;
	gpm->newer.taken_ns = 0;
	free(gpm->request);
	gpm->request = NULL;
}
