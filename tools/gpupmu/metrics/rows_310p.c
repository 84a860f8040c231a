// SPDX-License-Identifier: MIT
/*
 * Ascend 310P, whose one kind of core has both pipes. The groups, ids and weights
 * are those of Huawei's msopprof.
 */
#include "metrics/rows.h"

#define CUBE_OPERATIONS		"$e73 8192 FMUL $e74 16384 FMUL FADD"
#define VECTOR_OPERATIONS								\
	"$e75 64 FMUL $e76 128 FMUL FADD $e77 64 FMUL FADD $e174 32 FMUL FADD "		\
	"$e78 16 FMUL FADD $e186 32 FMUL FADD $e79 16 FMUL FADD"
#define OPERATIONS		CUBE_OPERATIONS " " VECTOR_OPERATIONS " FADD"
#define MEMORY_BYTES		"$e18 $e19 FADD 512 FMUL"

static const struct metric_row rows[] = {
	BUSY_RATIO(IN_PIPE | IN_MEMORY, "mte1", "$e11", "transfer engine 1"),
	BUSY_TIME("mte1", "$e11", "transfer engine 1"),

	AMOUNT(IN_ARITHMETIC, "cube_operations", "operations", CUBE_OPERATIONS, "Cube operations"),
	AMOUNT(IN_ARITHMETIC, "vector_operations", "operations", VECTOR_OPERATIONS,
	       "Vector operations"),

	ROW(IN_L2, "l2_hit_rate", "ratio", "$e106" OVER("$e120 $e121 FADD"),
	    "Share of accesses that hit L2"),

	BANDWIDTH(IN_MEMORY, "memory_read", "$e18", 512, "Read from main memory"),
	BANDWIDTH(IN_MEMORY, "memory_write", "$e19", 512, "Written to main memory"),
	BANDWIDTH(IN_MEMORY, "l1_read", "$e49", 512, "Read from L1"),
	BANDWIDTH(IN_MEMORY, "l1_write", "$e50", 256, "Written to L1"),
	BANDWIDTH(IN_MEMORY | IN_UB, "ub_to_gm", "$e61", 16, "Moved from UB to global memory"),
	BANDWIDTH(IN_MEMORY | IN_UB, "gm_to_ub", "$e62", 16, "Moved from global memory to UB"),

	BANDWIDTH(IN_L0, "l0a_read", "$e27", 512, "Read from L0A"),
	BANDWIDTH(IN_L0, "l0a_write", "$e28", 512, "Written to L0A"),
	BANDWIDTH(IN_L0, "l0b_read", "$e33", 512, "Read from L0B"),
	BANDWIDTH(IN_L0, "l0b_write", "$e34", 128, "Written to L0B"),
	BANDWIDTH(IN_L0, "l0c_read", "$e40", 1024, "Read from L0C"),
	BANDWIDTH(IN_L0, "l0c_write", "$e42", 1024, "Written to L0C"),
	BANDWIDTH(IN_L0, "l0c_other_read", "$e39", 256, "Other reads from L0C"),
	BANDWIDTH(IN_L0, "l0c_other_write", "$e41", 256, "Other writes to L0C"),

	BANDWIDTH(IN_UB, "ub_vector_read", "$e67", 32, "Read from UB by the vector pipe"),
	BANDWIDTH(IN_UB, "ub_vector_write", "$e68", 32, "Written to UB by the vector pipe"),
	BANDWIDTH(IN_UB, "ub_scalar_read", "$e55", 16, "Read from UB by the scalar pipe"),
	BANDWIDTH(IN_UB, "ub_scalar_write", "$e56", 16, "Written to UB by the scalar pipe"),

	ROOFLINE_OPERATIONS(OPERATIONS),
	ROOFLINE_BYTES(MEMORY_BYTES),
	ROOFLINE_INTENSITY(OPERATIONS, MEMORY_BYTES),
	ROOFLINE_PERFORMANCE(OPERATIONS),
	{}
};

const struct metric_chip chip_310p = {
	.name = "310p",
	.counters = 8,
	.nr_kinds = 1,
	.ids[CORE_AIC] = {
		[GROUP_PIPE_UTILIZATION] = "1 8-13 84 85 87",
		[GROUP_ARITHMETIC_UTILIZATION] = "3 8 10 73-79 174 184-186",
		[GROUP_L2_CACHE] = "106 120 121",
		[GROUP_MEMORY] = "4-6 11-13 18 19 44 49 50 61 62",
		[GROUP_MEMORY_L0] = "27 28 33 34 39-42",
		[GROUP_MEMORY_UB] = "55 56 61 62 67 68",
		[GROUP_RESOURCE_CONFLICT_RATIO] = "88-92 100-103",
		[GROUP_ROOFLINE] = "18 19 73-79 174 186",
	},
	.rows = { rows_of_any_core, rows_of_910b_and_310p, rows },
};
