// SPDX-License-Identifier: MIT
/*
 * NVIDIA's management library, bound at run time.
 *
 * Both dlopen() and nvmlInit() count their users, so each GPU has a hold of its own
 * and no lock is shared. Unloading it lets a new driver's library take its place.
 */
#include <dlfcn.h>
#include <string.h>

#include "nvml_lib.h"

#define LIBRARY		"libnvidia-ml.so.1"
#define AT(member)	offsetof(struct nvml, member)

static const struct symbol {
	const char *name;
	size_t offset;
} symbols[] = {
	{ "nvmlInit_v2", AT(init) },
	{ "nvmlShutdown", AT(shutdown) },
	{ "nvmlErrorString", AT(describe) },
	{ "nvmlSystemGetDriverVersion", AT(driver_version) },
	{ "nvmlDeviceGetCount_v2", AT(count) },
	{ "nvmlDeviceGetHandleByIndex_v2", AT(by_index) },
	{ "nvmlDeviceGetHandleByPciBusId_v2", AT(by_bus_id) },
	{ "nvmlDeviceGetPciInfo_v3", AT(pci) },
	{ "nvmlDeviceGetName", AT(name) },
	{ "nvmlDeviceGetUUID", AT(uuid) },
	{ "nvmlDeviceGetMaxPcieLinkGeneration", AT(pcie_generation) },
	{ "nvmlDeviceGetMaxPcieLinkWidth", AT(pcie_width) },
	{ "nvmlDeviceGetFieldValues", AT(fields) },
	{ "nvmlDeviceGetUtilizationRates", AT(utilization) },
	{ "nvmlDeviceGetPowerUsage", AT(power) },
	{ "nvmlDeviceGetMigMode", AT(mig_mode) },
	{ "nvmlGpmQueryDeviceSupport", AT(gpm_support) },
	{ "nvmlGpmSampleAlloc", AT(gpm_alloc) },
	{ "nvmlGpmSampleFree", AT(gpm_free) },
	{ "nvmlGpmSampleGet", AT(gpm_sample) },
	{ "nvmlGpmMetricsGet", AT(gpm_metrics) },
};

static bool bind_and_init(struct nvml *nvml, void *library, struct error *error)
{
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *address = dlsym(library, symbols[i].name);

		if (!address && symbols[i].offset < AT(mig_mode))
			return fail(error, LIBRARY " is too old: it has no %s", symbols[i].name);
		memcpy((char *)nvml + symbols[i].offset, &address, sizeof(address));
	}

	status = nvml->init();
	if (status == NV_DRIVER_NOT_LOADED)
		return fail(error, "NVML does not start: NVIDIA's driver is not loaded");
	return !status || fail(error, "NVML does not start: %s", nvml->describe(status));
}

bool nvml_open(struct nvml *nvml, struct error *error)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return fail(error, "cannot load NVML: %s", dlerror());

	if (bind_and_init(nvml, library, error))
		nvml->library = library;
	else
		dlclose(library);
	return nvml->library;
}

void nvml_close(struct nvml *nvml)
{
	if (!nvml->library)
		return;

	nvml->shutdown();
	dlclose(nvml->library);
	nvml->library = NULL;
}

bool nvml_is_fatal(int status)
{
	return status == NV_UNINITIALIZED || status == NV_DRIVER_NOT_LOADED ||
	       status == NV_GPU_IS_LOST || status == NV_RESET_REQUIRED ||
	       status == NV_VERSION_MISMATCH;
}

bool nvml_in_mig_mode(const struct nvml *nvml, void *device)
{
	uint32_t now, pending;

	return nvml->mig_mode && !nvml->mig_mode(device, &now, &pending) && now;
}

void nvml_get_fields(const struct nvml *nvml, void *device, struct nv_field *fields, size_t nr)
{
	int status;

	for (size_t i = 0; i < nr; i++)
		fields[i].status = NV_UNKNOWN;

	status = nr ? nvml->fields(device, (int)nr, fields) : NV_SUCCESS;
	for (size_t i = 0; status && i < nr; i++)
		fields[i].status = status;
}

bool nvml_field_value(const struct nv_field *field, uint64_t *value)
{
	if (field->status)
		return false;

	switch (field->type) {
	case NV_DOUBLE:
		*value = field->real >= 0 && field->real < 0x1p63 ? (uint64_t)field->real :
								    UINT64_MAX;
		break;
	case NV_U32:
		*value = field->u32;
		break;
	case NV_ULONG:
		*value = field->ulong;
		break;
	case NV_U64:
	case NV_S64:
		*value = field->u64;
		break;
	case NV_S32:
		*value = (int64_t)field->s32;
		break;
	case NV_U16:
		*value = field->u16;
		break;
	default:
		return false;
	}

	/* Negative, or NVML's "not available" of all ones. */
	return *value <= INT64_MAX;
}
