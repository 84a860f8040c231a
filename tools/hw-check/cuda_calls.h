/* SPDX-License-Identifier: MIT */
/*
 * The calls of libcuda that are used. Each returns an unsigned int, which is zero for success.
 * Define CUDA_CALL(name, parameters...), and include this file where its rows are wanted.
 */
CUDA_CALL(cuInit, unsigned int flags);
CUDA_CALL(cuGetErrorString, unsigned int status, const char **text);
CUDA_CALL(cuDeviceGetByPCIBusId, int *device, const char *bus_id);
CUDA_CALL(cuDeviceGetAttribute, int *value, unsigned int attribute, int device);
CUDA_CALL(cuDevicePrimaryCtxRetain, struct CUctx_st **context, int device);
CUDA_CALL(cuCtxSetCurrent, struct CUctx_st *context);
CUDA_CALL(cuModuleLoadData, struct CUmod_st **module, const void *image);
CUDA_CALL(cuModuleGetFunction, struct CUfunc_st **function, struct CUmod_st *module,
	  const char *name);
CUDA_CALL(cuMemAlloc_v2, unsigned long long *address, size_t size);
CUDA_CALL(cuMemAllocHost_v2, void **buffer, size_t size);
CUDA_CALL(cuMemcpyHtoD_v2, unsigned long long to, const void *from, size_t size);
CUDA_CALL(cuMemcpyDtoH_v2, void *to, unsigned long long from, size_t size);
CUDA_CALL(cuLaunchKernel, struct CUfunc_st *function, unsigned int grid_x, unsigned int grid_y,
	  unsigned int grid_z, unsigned int block_x, unsigned int block_y, unsigned int block_z,
	  unsigned int shared_bytes, struct CUstream_st *stream, void **parameters, void **extra);
CUDA_CALL(cuEventCreate, struct CUevent_st **event, unsigned int flags);
CUDA_CALL(cuEventRecord, struct CUevent_st *event, struct CUstream_st *stream);
CUDA_CALL(cuEventSynchronize, struct CUevent_st *event);
CUDA_CALL(cuEventElapsedTime, float *ms, struct CUevent_st *from, struct CUevent_st *to);

#undef CUDA_CALL
