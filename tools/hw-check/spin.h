/* SPDX-License-Identifier: MIT */
/*
 * The known load's kernel, spin(float *out, unsigned int rounds), which the driver compiles.
 *
 * PTX 4.0 is the first with sm_50, and any later GPU can run it. Each thread repeats
 * x = x * x - 1.9 on four values. From a start between 0 and 1 they stay within 1.9 of zero and
 * never settle, so the GPU keeps drawing power. The thread's one store, to out[its index], keeps
 * the loop from being optimised away. The kernel waits for nothing, so it cannot hang.
 */
#ifndef HW_CHECK_SPIN_H
#define HW_CHECK_SPIN_H

/* The kernel's starting values need this to be at most 256. */
#define SPIN_BLOCK_THREADS	256

#define SPIN_STEP				\
	"	fma.rn.f32 %a, %a, %a, %k;\n"	\
	"	fma.rn.f32 %b, %b, %b, %k;\n"	\
	"	fma.rn.f32 %c, %c, %c, %k;\n"	\
	"	fma.rn.f32 %d, %d, %d, %k;\n"

static const char spin_ptx[] =
	".version 4.0\n"
	".target sm_50\n"
	".address_size 64\n"
	".visible .entry spin(.param .u64 spin_out, .param .u32 spin_rounds)\n"
	"{\n"
	"	.reg .pred %done;\n"
	"	.reg .u32 %left, %thread, %block, %width, %index;\n"
	"	.reg .u64 %out, %offset;\n"
	"	.reg .f32 %a, %b, %c, %d, %k;\n"
	"	ld.param.u64 %out, [spin_out];\n"
	"	ld.param.u32 %left, [spin_rounds];\n"
	"	mov.u32 %thread, %tid.x;\n"
	"	mov.u32 %block, %ctaid.x;\n"
	"	mov.u32 %width, %ntid.x;\n"
	"	mov.f32 %k, 0fBFF33333;\n"		/* -1.9 */
	"	cvt.rn.f32.u32 %a, %thread;\n"
	"	mul.f32 %a, %a, 0f3A800000;\n"		/* 1/1024 */
	"	add.f32 %b, %a, 0f3E800000;\n"		/* 1/4 */
	"	add.f32 %c, %b, 0f3E800000;\n"
	"	add.f32 %d, %c, 0f3E800000;\n"
	"again:\n"
	"	setp.eq.u32 %done, %left, 0;\n"
	"	@%done bra finish;\n"
	SPIN_STEP SPIN_STEP SPIN_STEP SPIN_STEP
	"	sub.u32 %left, %left, 1;\n"
	"	bra again;\n"
	"finish:\n"
	"	add.f32 %a, %a, %b;\n"
	"	add.f32 %c, %c, %d;\n"
	"	add.f32 %a, %a, %c;\n"
	"	mad.lo.u32 %index, %block, %width, %thread;\n"
	"	mul.wide.u32 %offset, %index, 4;\n"
	"	cvta.to.global.u64 %out, %out;\n"
	"	add.u64 %out, %out, %offset;\n"
	"	st.global.f32 [%out], %a;\n"
	"	ret;\n"
	"}\n";

#endif
