/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OA_REPORT_H
#define GPUPMU_OA_REPORT_H

#include "expr.h"

#define OA_REPORT_SIZE		256

/* The counters of a report, as slots of an expression. */
enum {
	OA_SLOT_TIME,
	OA_SLOT_CLOCKS,
	OA_SLOT_A,
	OA_SLOT_B = OA_SLOT_A + 38,
	OA_SLOT_C = OA_SLOT_B + 8,
	OA_NR_COUNTERS = OA_SLOT_C + 8,
};

/* @format is an enum gpu_pmu_format throughout. A report need not be aligned. */
unsigned int oa_nr_a_counters(unsigned int format);

uint32_t oa_report_time(const uint8_t *report);
bool oa_report_marker(unsigned int format, const uint8_t *report, uint32_t *value);

/* Fills the first %OA_NR_COUNTERS slots with what each counter rose by. */
void oa_report_subtract(unsigned int format, const uint8_t *from, const uint8_t *to,
			struct value *slots);

#endif
