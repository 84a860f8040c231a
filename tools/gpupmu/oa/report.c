// SPDX-License-Identifier: MIT
/*
 * The two layouts of an OA report: see Documentation/api/syscall.rst.
 */
#include <linux/gpu_pmu.h>

#include "report.h"

/* Offsets in bytes. */
#define ID		0
#define TIME		4
#define CONTEXT		8
#define CLOCKS		12
#define A_LOW		16
#define A_HIGH		160
#define XEHP_A36	160
#define XEHP_A37	184
#define B_AND_C		192

#define GEN12_MARKER_BIT	21
#define GEN12_MARKER_A		19
#define XEHP_MARKER_BIT		25

static uint32_t word(const uint8_t *report, unsigned int offset)
{
	const uint8_t *at = report + offset;

	return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}

unsigned int oa_nr_a_counters(unsigned int format)
{
	return format == GPU_PMU_FORMAT_OA_XEHP ? 38 : 36;
}

uint32_t oa_report_time(const uint8_t *report)
{
	return word(report, TIME);
}

bool oa_report_marker(unsigned int format, const uint8_t *report, uint32_t *value)
{
	bool xehp = format == GPU_PMU_FORMAT_OA_XEHP;

	*value = word(report, xehp ? CONTEXT : A_LOW + 4 * GEN12_MARKER_A);
	return word(report, ID) >> (xehp ? XEHP_MARKER_BIT : GEN12_MARKER_BIT) & 1;
}

static struct value rise32(const uint8_t *from, const uint8_t *to, unsigned int offset)
{
	return uint_value((uint32_t)(word(to, offset) - word(from, offset)));
}

static uint64_t wide_a(const uint8_t *report, unsigned int i)
{
	return (uint64_t)report[A_HIGH + i] << 32 | word(report, A_LOW + 4 * i);
}

static struct value rise_a(bool xehp, const uint8_t *from, const uint8_t *to, unsigned int i)
{
	if (i >= 36)
		return rise32(from, to, i == 36 ? XEHP_A36 : XEHP_A37);
	if (i >= 32 || (xehp && (i < 4 || (i >= 24 && i < 28))))
		return rise32(from, to, A_LOW + 4 * i);
	return uint_value((wide_a(to, i) - wide_a(from, i)) & ((1ULL << 40) - 1));
}

void oa_report_subtract(unsigned int format, const uint8_t *from, const uint8_t *to,
			struct value *slots)
{
	bool xehp = format == GPU_PMU_FORMAT_OA_XEHP;
	uint32_t marker;

	slots[OA_SLOT_TIME] = rise32(from, to, TIME);
	slots[OA_SLOT_CLOCKS] = rise32(from, to, CLOCKS);
	for (unsigned int i = 0; i < oa_nr_a_counters(format); i++)
		slots[OA_SLOT_A + i] = rise_a(xehp, from, to, i);
	for (unsigned int i = 0; i < OA_NR_COUNTERS - OA_SLOT_B; i++)
		slots[OA_SLOT_B + i] = rise32(from, to, B_AND_C + 4 * i);

	/* The marker has overwritten that count. */
	if (!xehp && oa_report_marker(format, to, &marker))
		slots[OA_SLOT_A + GEN12_MARKER_A] = (struct value) {};
}
