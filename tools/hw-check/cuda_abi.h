/* SPDX-License-Identifier: MIT */
/*
 * The part of libcuda's ABI that is used, so that building needs nothing of NVIDIA's.
 * tools/tests/hw/hw_check_cuda_test.sh compares it with cuda.h.
 */
#ifndef HW_CHECK_CUDA_ABI_H
#define HW_CHECK_CUDA_ABI_H

#include <stddef.h>

#define CUDA_ATTRIBUTE_SMS		16
#define CUDA_ATTRIBUTE_INTEGRATED	18
#define CUDA_ATTRIBUTE_HOST_PAGE_TABLES	100
#define CUDA_EVENT_BLOCKING_SYNC	1

/* These have cuda.h's tags, so that the test can compare the calls' types. */
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;

/* Each returns an unsigned int, which is zero for success. */
#define CUDA_CALLS(CALL)									\
	CALL(cuInit, unsigned int flags)							\
	CALL(cuGetErrorString, unsigned int status, const char **text)				\
	CALL(cuDeviceGetByPCIBusId, int *device, const char *bus_id)				\
	CALL(cuDeviceGetAttribute, int *value, unsigned int attribute, int device)		\
	CALL(cuDevicePrimaryCtxRetain, struct CUctx_st **context, int device)			\
	CALL(cuCtxSetCurrent, struct CUctx_st *context)						\
	CALL(cuModuleLoadData, struct CUmod_st **module, const void *image)			\
	CALL(cuModuleGetFunction, struct CUfunc_st **function, struct CUmod_st *module,		\
	     const char *name)									\
	CALL(cuMemAlloc_v2, unsigned long long *address, size_t size)				\
	CALL(cuMemAllocHost_v2, void **buffer, size_t size)					\
	CALL(cuMemcpyHtoD_v2, unsigned long long to, const void *from, size_t size)		\
	CALL(cuMemcpyDtoH_v2, void *to, unsigned long long from, size_t size)			\
	CALL(cuLaunchKernel, struct CUfunc_st *function, unsigned int grid_x,			\
	     unsigned int grid_y, unsigned int grid_z, unsigned int block_x,			\
	     unsigned int block_y, unsigned int block_z, unsigned int shared_bytes,		\
	     struct CUstream_st *stream, void **parameters, void **extra)			\
	CALL(cuEventCreate, struct CUevent_st **event, unsigned int flags)			\
	CALL(cuEventRecord, struct CUevent_st *event, struct CUstream_st *stream)		\
	CALL(cuEventSynchronize, struct CUevent_st *event)					\
	CALL(cuEventElapsedTime, float *ms, struct CUevent_st *from, struct CUevent_st *to)

#endif
