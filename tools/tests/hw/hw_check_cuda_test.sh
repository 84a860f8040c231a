#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# hw-check's kernel and its account of libcuda, against NVIDIA's toolkit if there is one.

. "$(dirname "$0")/../helpers/host.sh"

cuda=${CUDA_HOME:-/usr/local/cuda}
PATH=$PATH:$cuda/bin

the_calls_are_those_of_cuda_h()
{
	[ -e "$cuda/include/cuda.h" ] || skip "needs cuda.h in \$CUDA_HOME/include"
	cat >"$tmp/abi.c" <<-'END'
	#include <cuda.h>
	#include "cuda_abi.h"
	#define CUDA_CALL(name, ...) _Static_assert(__builtin_types_compatible_p(__typeof__(&name), \
		unsigned int (*)(__VA_ARGS__)), #name)
	#include "cuda_calls.h"
	_Static_assert(CUDA_ATTRIBUTE_SMS == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, "");
	_Static_assert(CUDA_ATTRIBUTE_INTEGRATED == CU_DEVICE_ATTRIBUTE_INTEGRATED, "");
	_Static_assert(CUDA_ATTRIBUTE_HOST_PAGE_TABLES ==
		CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, "");
	_Static_assert(CUDA_EVENT_BLOCKING_SYNC == CU_EVENT_BLOCKING_SYNC, "");
	END
	${CC:-cc} -fsyntax-only -isystem "$cuda/include" -I"$top/tools/hw-check" "$tmp/abi.c"
}

the_kernel_compiles_for_the_oldest_and_the_newest_gpu()
{
	need ptxas
	printf '#include <stdio.h>\n#include "spin.h"\nint main(void) { puts(spin_ptx); }\n' |
		${CC:-cc} -I"$top/tools/hw-check" -x c -o "$tmp/show" -
	"$tmp/show" >"$tmp/spin.ptx"

	for number in $(ptxas --help | grep -oE "'sm_[0-9]+'" | tr -dc '0-9\n' | sort -nu |
			awk '$1 >= 50' | sed -n '1p;$p'); do
		ptxas --warning-as-error -v -arch "sm_$number" -o "$tmp/spin.cubin" "$tmp/spin.ptx" \
			2>"$tmp/said" || cat "$tmp/said"
		expect_in "$tmp/said" "entry function 'spin' for 'sm_$number'"
		expect_in "$tmp/said" ' 0 bytes spill stores'
	done
	[ -s "$tmp/spin.cubin" ]
}

run_cases the_calls_are_those_of_cuda_h the_kernel_compiles_for_the_oldest_and_the_newest_gpu
