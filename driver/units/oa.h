/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Intel's OAG unit: oa.c turns it on and counts, oa_set.c programs metric sets,
 * and oa_stream.c drains its buffer.
 */
#ifndef _GPU_PMU_OA_H
#define _GPU_PMU_OA_H

#include <linux/bits.h>
#include <linux/gpu_pmu.h>

#define OA_CONTROL			0xdaf4
#define   OA_CONTROL_ENABLE		BIT(0)
#define   OA_CONTROL_FORMAT_256		(5 << 2)
#define OA_DEBUG			0xdaf8
#define   OA_DEBUG_NO_SWITCH_REPORTS	BIT(1)
#define   OA_DEBUG_NO_GO_REPORTS	BIT(2)
#define   OA_DEBUG_NO_RATIO_REPORTS	BIT(5)
#define   OA_DEBUG_RATIO_IN_ID		BIT(6)
#define OA_STATUS			0xdafc
#define   OA_STATUS_REPORT_LOST		BIT(0)
#define   OA_STATUS_OVERFLOW		BIT(1)
#define   OA_STATUS_TRIGGERS_FULL	BIT(6)
#define OA_HEAD				0xdb00
#define OA_TAIL				0xdb04
#define OA_BUFFER			0xdb08
#define   OA_BUFFER_GLOBAL_GTT		BIT(0)
#define   OA_BUFFER_SIZE		GENMASK(5, 3)
#define OA_MMIO_TRIGGER			0xdb1c
#define OA_REPORT_TRIGGER_6		0xd934
#define   OA_TRIGGER_INVERT_C		BIT(21)
#define   OA_TRIGGER_INVERT_D		BIT(22)
#define   OA_TRIGGER_ENABLE		BIT(31)
#define OA_TIMER			0x2b28
#define   OA_TIMER_COUNTER_RESUME	BIT(0)
#define   OA_TIMER_ON			BIT(1)
#define   OA_TIMER_EXPONENT		GENMASK(7, 2)

#define OA_A_WIDE(n)			(0xd980 + 8 * (n))

#define OA_REPORT_SIZE			256

/* Tiger Lake's markers travel in this A counter. */
#define OA_MARKER_COUNTER		19

/**
 * struct oa_ring - the driver's view of the report buffer
 * @head: the first report not yet consumed; like the next two it runs freely
 * @whole: the reports before this one are known to be whole
 * @begun: and those before this one have been seen to begin
 * @begun_at: when that was seen
 * @timer: value of OA_TIMER while the stream runs
 * @shift: log2 of the period in ticks
 * @now: the GPU's time at the last poll
 * @accounted: the time up to which timer reports are delivered or lost
 * @lost: lost reports that have not been told yet
 * @doubtful: the hardware has lost something since the start
 * @stopped_at: when the stream was stopped; zero while it runs
 * @stop_time: the GPU's time then
 */
struct oa_ring {
	u32 head;
	u32 whole;
	u32 begun;
	u64 begun_at;
	u32 timer;
	unsigned int shift;
	u64 now;
	u64 accounted;
	u64 lost;
	bool doubtful;
	u64 stopped_at;
	u64 stop_time;
};

/**
 * struct oa - one tile's unit
 * @info: from the GPU's driver
 * @on: it is enabled
 * @undo: the old values of the registers that the current set has written
 * @nr_undo: length of @undo
 * @marker_bias: what markers have taken off their counter
 * @ring: the stream
 *
 * The core serialises enable and disable, which own @on and @undo, and its count
 * lock covers the rest.
 */
struct oa {
	struct gpu_pmu_oa_info info;
	bool on;
	struct gpu_pmu_write *undo;
	unsigned int nr_undo;
	u64 marker_bias;
	struct oa_ring ring;
};

int gpu_pmu_oa_check_on(struct oa *oa);

int gpu_pmu_oa_check_set(void *priv, const struct gpu_pmu_write *writes, unsigned int nr);
int gpu_pmu_oa_load_set(struct oa *oa, const struct gpu_pmu_write *writes, unsigned int nr);
void gpu_pmu_oa_unload_set(struct oa *oa);

extern const struct gpu_pmu_stream_ops gpu_pmu_oa_stream_ops;

#endif
