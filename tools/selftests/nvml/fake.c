// SPDX-License-Identifier: GPL-2.0-only
/*
 * A fake libnvidia-ml.so.1, whose answers are files in $FAKE_NVML. A call whose file
 * is missing is not supported.
 *
 *   driver               its version; without it, the driver is not loaded
 *   gpus/BUS_ID/
 *     field.ID.SCOPE     "VALUE", or "VALUE TYPE"
 *     utilization        "GPU MEMORY"
 *     milliwatts, mig, pcie_generation, pcie_width, gpm (supported), gpm.ID
 *     error, gpm_error   the status of every call, or of sampling
 *     hang               calls do not return while it is there
 *
 * It tells of itself by making files: "held" while it is initialized, "leaked" if a
 * sample outlives that, and for a GPU "hung", "too_soon" and "asked.ID".
 */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../lib/hw/nvidia/nvml_abi.h"

#define PATH_SIZE	256
#define TEXT_SIZE	64
#define MAX_HANDLES	64

/* What the library of CUDA 13.2 takes the length of the array to be. */
#define NR_METRICS	333

struct sample {
	const char *gpu;
	double seconds;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int holds, samples;

/* A handle is the path of a GPU's directory. */
static char handles[MAX_HANDLES][PATH_SIZE];

static const char *root(void)
{
	return getenv("FAKE_NVML") ?: "/nonexistent";
}

static const char *path_of(const char *dir, const char *fmt, ...)
{
	static __thread char path[2 * PATH_SIZE];
	int len = snprintf(path, PATH_SIZE, "%s/", dir);
	va_list args;

	va_start(args, fmt);
	vsnprintf(path + len, sizeof(path) - len, fmt, args);
	va_end(args);
	return path;
}

static bool get(const char *path, char text[TEXT_SIZE])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return false;
	len = read(fd, text, TEXT_SIZE - 1);
	close(fd);
	text[len > 0 ? len : 0] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return true;
}

static void touch(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (fd >= 0)
		close(fd);
}

static int status_in(const char *gpu, const char *name)
{
	char text[TEXT_SIZE];

	return get(path_of(gpu, "%s", name), text) ? (int)strtol(text, NULL, 0) : NV_SUCCESS;
}

static int enter(const char *gpu)
{
	while (!access(path_of(gpu, "hang"), F_OK)) {
		touch(path_of(gpu, "hung"));
		usleep(50000);
	}
	return holds ? status_in(gpu, "error") : NV_UNINITIALIZED;
}

static int get_text(const char *gpu, const char *name, char text[TEXT_SIZE])
{
	return enter(gpu) ?: get(path_of(gpu, "%s", name), text) ? NV_SUCCESS : NV_NOT_SUPPORTED;
}

static int get_number(const char *gpu, const char *name, uint32_t *value)
{
	char text[TEXT_SIZE] = "";
	int status = get_text(gpu, name, text);

	if (!status)
		*value = strtoul(text, NULL, 0);
	return status;
}

int nvmlInit_v2(void)
{
	if (access(path_of(root(), "driver"), F_OK))
		return NV_DRIVER_NOT_LOADED;

	pthread_mutex_lock(&lock);
	if (!holds++)
		touch(path_of(root(), "held"));
	pthread_mutex_unlock(&lock);
	return NV_SUCCESS;
}

int nvmlShutdown(void)
{
	pthread_mutex_lock(&lock);
	if (holds && !--holds) {
		if (samples)
			touch(path_of(root(), "leaked"));
		unlink(path_of(root(), "held"));
	}
	pthread_mutex_unlock(&lock);
	return NV_SUCCESS;
}

const char *nvmlErrorString(int status)
{
	switch (status) {
	case NV_NOT_SUPPORTED:
		return "Not Supported";
	case NV_NO_PERMISSION:
		return "Insufficient Permissions";
	case NV_GPU_IS_LOST:
		return "GPU is lost";
	default:
		return "Unknown Error";
	}
}

int nvmlSystemGetDriverVersion(char *text, uint32_t size)
{
	return size < TEXT_SIZE ? NV_INVALID_ARGUMENT : get_text(root(), "driver", text);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, void **device)
{
	char dir[PATH_SIZE];
	int i = 0;

	snprintf(dir, sizeof(dir), "%s/gpus/%s", root(), bus_id);
	if (access(dir, F_OK))
		return NV_NOT_FOUND;

	pthread_mutex_lock(&lock);
	while (i < MAX_HANDLES - 1 && *handles[i] && strcmp(handles[i], dir) != 0)
		i++;
	if (!*handles[i])
		memcpy(handles[i], dir, sizeof(dir));
	pthread_mutex_unlock(&lock);

	*device = handles[i];
	return enter(dir);
}

int nvmlDeviceGetCount_v2(uint32_t *nr)
{
	glob_t found = {};

	glob(path_of(root(), "gpus/*"), 0, NULL, &found);
	*nr = found.gl_pathc;
	globfree(&found);
	return enter(root());
}

int nvmlDeviceGetHandleByIndex_v2(uint32_t index, void **device)
{
	int status = NV_INVALID_ARGUMENT;
	glob_t found = {};

	glob(path_of(root(), "gpus/*"), 0, NULL, &found);
	if (index < found.gl_pathc)
		status = nvmlDeviceGetHandleByPciBusId_v2(strrchr(found.gl_pathv[index], '/') + 1,
							  device);
	globfree(&found);
	return status;
}

int nvmlDeviceGetPciInfo_v3(void *gpu, struct nv_pci *pci)
{
	char *next = strrchr(gpu, '/');

	pci->domain = strtoul(next + 1, &next, 16);
	pci->bus = strtoul(next + 1, &next, 16);
	pci->device = strtoul(next + 1, &next, 16);
	snprintf(pci->bus_id, sizeof(pci->bus_id), "%08X:%02X:%02X.0", pci->domain, pci->bus,
		 pci->device);
	return enter(gpu);
}

int nvmlDeviceGetName(void *gpu, char *text, uint32_t size)
{
	snprintf(text, size, "Fake NVML GPU");
	return enter(gpu);
}

int nvmlDeviceGetUUID(void *gpu, char *text, uint32_t size)
{
	snprintf(text, size, "GPU-fake-%s", strrchr(gpu, '/') + 1);
	return enter(gpu);
}

int nvmlDeviceGetMaxPcieLinkGeneration(void *gpu, uint32_t *generation)
{
	return get_number(gpu, "pcie_generation", generation);
}

int nvmlDeviceGetMaxPcieLinkWidth(void *gpu, uint32_t *lanes)
{
	return get_number(gpu, "pcie_width", lanes);
}

int nvmlDeviceGetPowerUsage(void *gpu, uint32_t *milliwatts)
{
	return get_number(gpu, "milliwatts", milliwatts);
}

int nvmlDeviceGetMigMode(void *gpu, uint32_t *now, uint32_t *pending)
{
	*pending = 0;
	return get_number(gpu, "mig", now);
}

int nvmlDeviceGetUtilizationRates(void *gpu, struct nv_utilization *percent)
{
	char text[TEXT_SIZE] = "", *next;
	int status = get_text(gpu, "utilization", text);

	if (status || status_in(gpu, "mig"))
		return status ?: NV_NOT_SUPPORTED;
	percent->gpu = strtoul(text, &next, 0);
	percent->memory = strtoul(next, NULL, 0);
	return NV_SUCCESS;
}

/* What a narrow type leaves of the union is rubbish, and a field that fails reads zero. */
static void fill(const char *gpu, struct nv_field *field)
{
	char text[TEXT_SIZE], *next;
	uint64_t value;

	touch(path_of(gpu, "asked.%u", field->id));
	field->type = NV_U64;
	field->u64 = 0;
	field->status = NV_NOT_SUPPORTED;
	if (!get(path_of(gpu, "field.%u.%u", field->id, field->scope), text))
		return;

	value = strtoull(text, &next, 0);
	field->status = NV_SUCCESS;
	field->type = *next ? strtoul(next, NULL, 0) : NV_U64;
	field->u64 = 0x0101010101010101 * (value % 100 + 1);
	if (field->type == NV_DOUBLE)
		field->real = (double)value;
	else if (field->type == NV_U32 || field->type == NV_S32)
		field->u32 = value;
	else if (field->type == NV_U16)
		field->u16 = value;
	else
		field->u64 = value;
}

int nvmlDeviceGetFieldValues(void *gpu, int nr, struct nv_field *fields)
{
	int status = enter(gpu);
	bool any = false;

	for (int i = 0; !status && i < nr; i++) {
		fill(gpu, &fields[i]);
		any |= !fields[i].status;
	}
	return status ?: any ? NV_SUCCESS : NV_NOT_SUPPORTED;
}

int nvmlGpmQueryDeviceSupport(void *gpu, struct nv_gpm_support *support)
{
	if (support->version != NV_GPM_VERSION)
		return NV_INVALID_ARGUMENT;
	return get_number(gpu, "gpm", &support->supported);
}

int nvmlGpmSampleAlloc(void **sample)
{
	samples++;
	*sample = calloc(1, sizeof(struct sample));
	return *sample ? NV_SUCCESS : NV_UNKNOWN;
}

int nvmlGpmSampleFree(void *sample)
{
	samples--;
	free(sample);
	return NV_SUCCESS;
}

int nvmlGpmSampleGet(void *gpu, struct sample *sample)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*sample = (struct sample) { gpu, (double)now.tv_sec + (double)now.tv_nsec / 1e9 };
	return enter(gpu) ?: status_in(gpu, "gpm_error");
}

int nvmlGpmMetricsGet(struct nv_metrics *request)
{
	const struct sample *from = request->from, *to = request->to;
	char text[TEXT_SIZE];

	if (request->version != NV_GPM_VERSION || !from->gpu || from->gpu != to->gpu)
		return NV_INVALID_ARGUMENT;
	if (to->seconds - from->seconds <= 0.1) {
		touch(path_of(to->gpu, "too_soon"));
		return NV_INVALID_ARGUMENT;
	}

	for (uint32_t i = 0; i < NR_METRICS; i++) {
		struct nv_metric *metric = &request->metrics[i];
		bool found = i < request->nr && get(path_of(to->gpu, "gpm.%u", metric->id), text);

		metric->status = found ? NV_SUCCESS : NV_NOT_SUPPORTED;
		metric->value = found ? strtod(text, NULL) : 0;
	}
	return NV_SUCCESS;
}
