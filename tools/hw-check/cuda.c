// SPDX-License-Identifier: MIT
/*
 * The known load for an NVIDIA GPU, through the driver's own libcuda.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "check.h"
#include "cuda_abi.h"
#include "spin.h"

#define LIBRARY		"libcuda.so.1"
#define BUFFER_SIZE	((size_t)32 << 20)
#define BLOCKS_PER_SM	8

/* Far below a display's watchdog, and out of step with sensors that sample each 10 or 100 ms. */
#define KERNEL_MS	13.0
#define FIRST_ROUNDS	256
#define MAX_ROUNDS	(1 << 22)
#define MAX_GROWTH	4.0

struct cuda_gpu {
	struct CUctx_st *context;
	struct CUfunc_st *kernel;
	struct CUevent_st *before, *after;
	unsigned long long memory;
	void *buffer;
	unsigned int blocks, rounds;
	bool crosses_pcie;
};

static struct {
#define CUDA_CALL(name, ...) unsigned int (*(name))(__VA_ARGS__)
#include "cuda_calls.h"
} cuda;

/* Why there is no libcuda, or "". */
static char missing[REASON_SIZE];

static const char *describe(unsigned int status)
{
	const char *text = NULL;

	return cuda.cuGetErrorString(status, &text) || !text ? "an unknown error" : text;
}

static void *find_call(void *library, const char *name)
{
	void *call = dlsym(library, name);

	if (!call)
		snprintf(missing, sizeof(missing), LIBRARY " lacks %s", name);
	return call;
}

static void load_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	unsigned int status;

	if (!library) {
		snprintf(missing, sizeof(missing), "%s", dlerror());
		return;
	}
#define CUDA_CALL(name, ...) (cuda.name = find_call(library, #name))
#include "cuda_calls.h"
	if (*missing)
		return;

	report_library("libcuda", cuda.cuInit);
	status = cuda.cuInit(0);
	if (status)
		snprintf(missing, sizeof(missing), "cuInit: %s (%u)", describe(status), status);
}

static bool worked(struct target *target, const char *name, unsigned int status)
{
	if (status)
		say(&target->section, FAIL, "the known load: %s: %s (%u)", name, describe(status),
		    status);
	return !status;
}

#define call(target, name, ...) worked(target, #name, cuda.name(__VA_ARGS__))

static bool has_attribute(int device, unsigned int attribute)
{
	int value = 0;

	return !cuda.cuDeviceGetAttribute(&value, attribute, device) && value;
}

static bool set_up(struct target *target, struct cuda_gpu *gpu, int device)
{
	struct CUmod_st *module;
	int sms;

	if (!call(target, cuDeviceGetAttribute, &sms, CUDA_ATTRIBUTE_SMS, device) ||
	    !call(target, cuDevicePrimaryCtxRetain, &gpu->context, device) ||
	    !call(target, cuCtxSetCurrent, gpu->context) ||
	    !call(target, cuModuleLoadData, &module, spin_ptx) ||
	    !call(target, cuModuleGetFunction, &gpu->kernel, module, "spin") ||
	    !call(target, cuMemAlloc_v2, &gpu->memory, BUFFER_SIZE) ||
	    !call(target, cuMemAllocHost_v2, &gpu->buffer, BUFFER_SIZE) ||
	    !call(target, cuEventCreate, &gpu->before, CUDA_EVENT_BLOCKING_SYNC) ||
	    !call(target, cuEventCreate, &gpu->after, CUDA_EVENT_BLOCKING_SYNC))
		return false;

	memset(gpu->buffer, 0x5a, BUFFER_SIZE);
	/* Each thread stores a float in the GPU's buffer. */
	gpu->blocks = MIN((size_t)sms * BLOCKS_PER_SM,
			  BUFFER_SIZE / sizeof(float) / SPIN_BLOCK_THREADS);
	gpu->rounds = FIRST_ROUNDS;
	/* A GPU that uses the host's page tables, as on Grace, has its own link to the host. */
	gpu->crosses_pcie = !has_attribute(device, CUDA_ATTRIBUTE_INTEGRATED) &&
			    !has_attribute(device, CUDA_ATTRIBUTE_HOST_PAGE_TABLES);
	return true;
}

/* What is set up here lasts until the process ends. */
void cuda_prepare(struct target *target)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct cuda_gpu *gpu;
	unsigned int status;
	int device;

	pthread_once(&once, load_library);
	if (*missing) {
		say(&target->section, SKIP, "a known load: %s; HW_LOAD=COMMAND runs your own",
		    missing);
		return;
	}

	status = cuda.cuDeviceGetByPCIBusId(&device, target->poller->at.bus_id);
	if (status) {
		say(&target->section, SKIP, "a known load: CUDA does not show this GPU: %s%s",
		    describe(status),
		    getenv("CUDA_VISIBLE_DEVICES") ? "; CUDA_VISIBLE_DEVICES is set" : "");
		return;
	}

	gpu = calloc(1, sizeof(*gpu));
	if (!gpu)
		say(&target->section, FAIL, "the known load: out of memory");
	else if (set_up(target, gpu, device))
		target->cuda = gpu;
	else
		free(gpu);
}

bool cuda_crosses_pcie(const struct target *target)
{
	return target->cuda && target->cuda->crosses_pcie;
}

bool cuda_spin(struct target *target, uint64_t *ns)
{
	struct cuda_gpu *gpu = target->cuda;
	void *parameters[] = { &gpu->memory, &gpu->rounds };
	double rounds;
	float ms;

	if (!call(target, cuCtxSetCurrent, gpu->context) ||
	    !call(target, cuEventRecord, gpu->before, NULL) ||
	    !call(target, cuLaunchKernel, gpu->kernel, gpu->blocks, 1, 1, SPIN_BLOCK_THREADS, 1, 1,
		  0, NULL, parameters, NULL) ||
	    !call(target, cuEventRecord, gpu->after, NULL) ||
	    !call(target, cuEventSynchronize, gpu->after) ||
	    !call(target, cuEventElapsedTime, &ms, gpu->before, gpu->after))
		return false;

	/* The GPU's speed is unknown, and changes with its clock. */
	rounds = gpu->rounds * KERNEL_MS / MAX(ms, KERNEL_MS / MAX_GROWTH);
	gpu->rounds = (unsigned int)MIN(rounds + 1, MAX_ROUNDS);
	*ns = (uint64_t)(ms * (double)NS_PER_MS);
	return true;
}

/* With a pinned buffer, each call returns when its copy is done. */
bool cuda_copy(struct target *target, bool to_gpu, uint64_t *bytes)
{
	struct cuda_gpu *gpu = target->cuda;

	*bytes = BUFFER_SIZE;
	return call(target, cuCtxSetCurrent, gpu->context) &&
	       (to_gpu ? call(target, cuMemcpyHtoD_v2, gpu->memory, gpu->buffer, BUFFER_SIZE) :
			 call(target, cuMemcpyDtoH_v2, gpu->buffer, gpu->memory, BUFFER_SIZE));
}
