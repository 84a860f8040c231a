// SPDX-License-Identifier: MIT
/*
 * NVML's GPM, on Hopper and later. It gives percentages between two samples, which
 * are added up here so that each applies to the time that it was measured over.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "nvml_gpm.h"

/* NVML wants samples more than 100 ms apart. */
#define PERIOD_NS	101000000

static const uint32_t metric_ids[NR_GPM_METRICS] = {
	[GPM_CORES] = NV_GPM_SM,
	[GPM_TENSOR] = NV_GPM_TENSOR,
	[GPM_BANDWIDTH] = NV_GPM_DRAM,
};

static int take_sample(struct gpm *gpm, const struct nvml *nvml, void *device)
{
	void *older = gpm->samples[0];
	int status = NV_SUCCESS;

	/* MIG can be turned on at any time, and then only its instances have activity. */
	if (!nvml->gpm_alloc || !nvml->gpm_free || !nvml->gpm_sample || !nvml->gpm_metrics ||
	    nvml_in_mig_mode(nvml, device))
		return NV_NOT_SUPPORTED;

	gpm->request = gpm->request ?: calloc(1, sizeof(*gpm->request));
	if (!gpm->request)
		return NV_UNKNOWN;

	gpm->samples[0] = gpm->samples[1];
	gpm->samples[1] = older;
	if (!gpm->samples[0])
		status = nvml->gpm_alloc(&gpm->samples[0]);
	return status ?: nvml->gpm_sample(device, gpm->samples[0]);
}

static int add_metrics(struct gpm *gpm, const struct nvml *nvml, uint64_t elapsed)
{
	struct nv_metrics *request = gpm->request;
	int status;

	request->version = NV_GPM_VERSION;
	request->nr = NR_GPM_METRICS;
	request->from = gpm->samples[1];
	request->to = gpm->samples[0];
	for (int i = 0; i < NR_GPM_METRICS; i++)
		request->metrics[i] = (struct nv_metric) {
			.id = metric_ids[i],
			.status = NV_UNKNOWN,
		};

	status = nvml->gpm_metrics(request);
	for (int i = 0; !status && i < NR_GPM_METRICS; i++) {
		double percent = request->metrics[i].value;

		gpm->status[i] = request->metrics[i].status;
		/* NaN fails both comparisons. Rounding may take a full load a little over. */
		gpm->invalid[i] = gpm->status[i] || !(percent >= 0 && percent <= 101);
		if (gpm->invalid[i])
			continue;
		gpm->shares[i].value += (uint64_t)((double)elapsed * percent / 100);
		gpm->shares[i].base += elapsed;
	}
	return status;
}

int gpm_poll(struct gpm *gpm, const struct nvml *nvml, void *device)
{
	uint64_t before = gpm->sampled_ns;
	int status;

	if (before && monotonic_ns() - before < PERIOD_NS)
		return NV_SUCCESS;

	status = take_sample(gpm, nvml, device);
	gpm->sampled_ns = monotonic_ns();
	if (!status && gpm->primed)
		status = add_metrics(gpm, nvml, gpm->sampled_ns - before);

	gpm->primed = !status;
	for (int i = 0; status && i < NR_GPM_METRICS; i++)
		gpm->invalid[i] = true;
	return status;
}

const char *gpm_probe(struct gpm *gpm, const struct nvml *nvml, void *device)
{
	struct nv_gpm_support support = { .version = NV_GPM_VERSION };
	int status;

	if (!nvml->gpm_support || nvml->gpm_support(device, &support) || !support.supported)
		return "it needs GPM, which came with Hopper";
	if (nvml_in_mig_mode(nvml, device))
		return "the GPU is in MIG mode";

	/* A vGPU guest may say that it has GPM, and then fail to sample. */
	do {
		if (gpm->primed)
			usleep(PERIOD_NS / 1000);
		status = gpm_poll(gpm, nvml, device);
	} while (!status && !gpm->request->nr);
	return status ? "the GPU has GPM, but sampling it fails" : NULL;
}

void gpm_stop(struct gpm *gpm, const struct nvml *nvml)
{
	for (size_t i = 0; i < ARRAY_SIZE(gpm->samples); i++)
		if (gpm->samples[i])
			nvml->gpm_free(gpm->samples[i]);
	free(gpm->request);
	memset(gpm, 0, sizeof(*gpm));
}
