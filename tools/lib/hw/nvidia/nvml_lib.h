/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_NVML_LIB_H
#define GPUPMU_NVML_LIB_H

#include "nvml_abi.h"
#include "util.h"

/* One hold on NVML. @library is NULL while there is none. */
struct nvml {
	void *library;
	int (*init)(void);
	int (*shutdown)(void);
	const char *(*describe)(int status);
	int (*driver_version)(char *text, uint32_t size);
	int (*count)(uint32_t *nr);
	int (*by_index)(uint32_t index, void **device);
	int (*by_bus_id)(const char *bus_id, void **device);
	int (*pci)(void *device, struct nv_pci *pci);
	int (*name)(void *device, char *text, uint32_t size);
	int (*uuid)(void *device, char *text, uint32_t size);
	int (*pcie_generation)(void *device, uint32_t *generation);
	int (*pcie_width)(void *device, uint32_t *lanes);
	int (*fields)(void *device, int nr, struct nv_field *fields);
	int (*utilization)(void *device, struct nv_utilization *percent);
	int (*power)(void *device, uint32_t *milliwatts);

	/* NULL in an older library. */
	int (*mig_mode)(void *device, uint32_t *now, uint32_t *pending);
	int (*gpm_support)(void *device, struct nv_gpm_support *support);
	int (*gpm_alloc)(void **sample);
	int (*gpm_free)(void *sample);
	int (*gpm_sample)(void *device, void *sample);
	int (*gpm_metrics)(struct nv_metrics *metrics);
};

bool nvml_open(struct nvml *nvml, struct error *error);

/* Does nothing if it is not open. */
void nvml_close(struct nvml *nvml);

/* Whether a status means that the device's handle is of no more use. */
bool nvml_is_fatal(int status);

bool nvml_in_mig_mode(const struct nvml *nvml, void *device);

/* Each field gets a status of its own, even if the whole call fails. */
void nvml_get_fields(const struct nvml *nvml, void *device, struct nv_field *fields, size_t nr);

/* Returns false if the field holds no count. */
bool nvml_field_value(const struct nv_field *field, uint64_t *value);

#endif
