/* SPDX-License-Identifier: MIT */
/*
 * The part of libcuda's ABI that is used, so that building needs nothing of NVIDIA's. The calls are
 * in cuda_calls.h. tools/tests/hw/hw_check_cuda_test.sh compares both files with cuda.h.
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

#endif
