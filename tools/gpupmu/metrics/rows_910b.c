// SPDX-License-Identifier: MIT
/*
 * Ascend 910B. The groups, ids and weights are those of Huawei's msopprof.
 */
#include "metrics/rows.h"

#define STALL(name, count, what)							\
	RATIO(IN_PIPE, "scalar_" name "_stall", count, "the scalar pipe stalled on " what)
#define WAIT_ID(n, count)	STALL("id" #n, count, "wait id " #n)

#define L2_READ_HITS	"$e1284 $e1288 FADD"
#define L2_READS	L2_READ_HITS " $e1286 FADD $e1287 FADD $e1290 FADD $e1291 FADD"
#define L2_WRITES	"$e1280 $e1282 FADD $e1283 FADD"
#define L2_HIT_RATE	L2_READ_HITS " $e1280 FADD" OVER(L2_READS " " L2_WRITES " FADD")

#define MEMORY_READS	"$e1293 $e1294 FADD"
#define MEMORY_BYTES	MEMORY_READS " $e1292 FADD 128 FMUL"

#define CUBE_OPERATIONS		"$e1032 8192 FMUL $e1033 16384 FMUL FADD"
#define CUBE_INSTRUCTIONS	"$e1032 $e1033 FADD"

/* By a hardware bug, event 75 counts what 76 does as well. */
#define VECTOR_OPERATIONS								\
	"$e75 $e76 FSUB 64 FMUL $e76 128 FMUL FADD $e77 64 FMUL FADD $e174 32 FMUL FADD "	\
	"$e78 64 FMUL FADD $e186 128 FMUL FADD $e79 32 FMUL FADD"
#define VECTOR_INSTRUCTIONS	"$e75 $e77 FADD $e174 FADD $e78 FADD $e186 FADD $e79 FADD"

#define ROOFLINE_PEAK(operations, instructions)						\
	ROW(IN_ROOFLINE, "roofline_peak", "Gop/s",					\
	    operations OVER(instructions) " $mhz FMUL $cores FMUL" OVER("1000"),		\
	    "Rate of operations if each core did one of these instructions a cycle")

static const struct metric_row rows[] = {
	BUSY_RATIO(IN_PIPE | IN_MEMORY, "mte1", "$e770", "transfer engine 1"),
	BUSY_TIME("mte1", "$e770", "transfer engine 1"),
	BUSY_RATIO(IN_PIPE, "fixpipe", "$e771", "the fixpipe"),
	BUSY_TIME("fixpipe", "$e771", "the fixpipe"),
	RATIO(IN_PIPE, "scalar_single_issue", "$e112", "the scalar pipe issued one instruction"),
	RATIO(IN_PIPE, "scalar_dual_issue", "$e113", "the scalar pipe issued two instructions"),
	STALL("ub", "$e106", "the unified buffer"),
	STALL("mte1", "$e107", "transfer engine 1"),
	STALL("mte2", "$e108", "transfer engine 2"),
	STALL("mte3", "$e109", "transfer engine 3"),
	STALL("cube", "$e110", "the cube pipe"),
	STALL("vector", "$e111", "the vector pipe"),
	STALL("ib", "$e114", "IB"),
	WAIT_ID(0, "$e1792"), WAIT_ID(1, "$e1793"), WAIT_ID(2, "$e1794"), WAIT_ID(3, "$e1795"),
	WAIT_ID(4, "$e1796"), WAIT_ID(5, "$e1797"), WAIT_ID(6, "$e1798"), WAIT_ID(7, "$e1799"),
	WAIT_ID(8, "$e1780"), WAIT_ID(9, "$e1781"), WAIT_ID(10, "$e1782"), WAIT_ID(11, "$e1783"),
	WAIT_ID(12, "$e1784"), WAIT_ID(13, "$e1785"), WAIT_ID(14, "$e1786"), WAIT_ID(15, "$e1787"),

	INSTRUCTIONS(IN_ARITHMETIC, "cube_fp", "$e1032", "Cube instructions in floating point"),
	INSTRUCTIONS(IN_ARITHMETIC, "cube_int", "$e1033", "Cube instructions on integers"),
	AMOUNT(IN_ARITHMETIC, "cube_operations", "operations", CUBE_OPERATIONS, "Cube operations"),
	AMOUNT(IN_ARITHMETIC, "vector_operations", "operations", VECTOR_OPERATIONS,
	       "Vector operations"),

	ROW(IN_L2, "l2_hit_rate", "ratio", L2_HIT_RATE, "Share of accesses that hit L2"),
	ROW(IN_L2, "l2_read_hit_rate", "ratio", L2_READ_HITS OVER(L2_READS),
	    "Share of reads that hit L2"),
	ROW(IN_L2, "l2_write_hit_rate", "ratio", "$e1280" OVER(L2_WRITES),
	    "Share of writes that hit L2"),

	INSTRUCTIONS(IN_MEMORY, "fixpipe", "$e526", "Instructions of the fixpipe"),
	BANDWIDTH(IN_MEMORY, "memory_read", MEMORY_READS, 128, "Read from main memory"),
	BANDWIDTH(IN_MEMORY, "memory_write", "$e1292", 128, "Written to main memory"),
	BANDWIDTH(IN_MEMORY, "l1_read", "$e49", 128, "Read from L1"),
	BANDWIDTH(IN_MEMORY, "l1_write", "$e50", 256, "Written to L1"),
	BANDWIDTH(IN_MEMORY, "l0c_to_l1", "$e518", 128, "Moved from L0C to L1"),
	BANDWIDTH(IN_MEMORY, "l0c_output", "$e524", 128, "Moved from L0C to anywhere"),
	BANDWIDTH(IN_MEMORY, "ub_to_gm", "$e61", 128, "Moved from UB to global memory"),
	BANDWIDTH(IN_MEMORY, "gm_to_ub", "$e62", 128, "Moved from global memory to UB"),
	AMOUNT(IN_MEMORY, "gm_to_l1_bytes", "Bytes", "$e50 $e518 FSUB 256 FMUL",
	       "Moved from global memory to L1"),
	AMOUNT(IN_MEMORY, "l0c_to_gm_bytes", "Bytes", "$e524 $e518 FSUB 128 FMUL",
	       "Moved from L0C to global memory"),
	{ .groups = IN_MEMORY, .name = "l1_to_gm_bytes", .measure = "Bytes", .estimate = true,
	  .formula = "$e19 4 FMUL $e518 FADD $e524 FSUB 128 FMUL",
	  .description = "Moved from L1 to global memory; an estimate", .adds_up = true },

	BANDWIDTH(IN_L0, "l0a_read", "$e27", 512, "Read from L0A"),
	BANDWIDTH(IN_L0, "l0a_write", "$e28", 256, "Written to L0A"),
	BANDWIDTH(IN_L0, "l0b_read", "$e33", 512, "Read from L0B"),
	BANDWIDTH(IN_L0, "l0b_write", "$e34", 128, "Written to L0B"),
	BANDWIDTH(IN_L0, "l0c_read", "$e40", 1024, "Read from L0C"),
	BANDWIDTH(IN_L0, "l0c_write", "$e42", 1024, "Written to L0C"),

	BANDWIDTH(IN_UB, "ub_vector_read", "$e67", 256, "Read from UB by the vector pipe"),
	BANDWIDTH(IN_UB, "ub_vector_write", "$e68", 256, "Written to UB by the vector pipe"),
	BANDWIDTH(IN_UB, "ub_scalar_read", "$e55", 16, "Read from UB by the scalar pipe"),
	BANDWIDTH(IN_UB, "ub_scalar_write", "$e56", 16, "Written to UB by the scalar pipe"),

	OCCUPANCY_BYTES(MEMORY_BYTES),
	ROW(IN_OCCUPANCY, "core_l2_hit_rate", "ratio", L2_HIT_RATE,
	    "Each core's share of accesses that hit L2"),

	ROOFLINE_OPERATIONS(CUBE_OPERATIONS),
	ROOFLINE_OPERATIONS(VECTOR_OPERATIONS),
	ROOFLINE_BYTES(MEMORY_BYTES),
	ROOFLINE_INTENSITY(CUBE_OPERATIONS, MEMORY_BYTES),
	ROOFLINE_INTENSITY(VECTOR_OPERATIONS, MEMORY_BYTES),
	ROOFLINE_PERFORMANCE(CUBE_OPERATIONS),
	ROOFLINE_PERFORMANCE(VECTOR_OPERATIONS),
	ROOFLINE_PEAK(CUBE_OPERATIONS, CUBE_INSTRUCTIONS),
	ROOFLINE_PEAK(VECTOR_OPERATIONS, VECTOR_INSTRUCTIONS),
	{}
};

#define L2_IDS		"1280 1282-1284 1286-1288 1290 1291"
#define PIPE_IDS	"9 12 13 84 85 87 108 109 112-114 770 771 1780-1787 1792-1799"

const struct metric_chip chip_910b = {
	.name = "910b",
	.counters = 8,
	.nr_kinds = 2,
	.ids[CORE_AIC] = {
		[GROUP_PIPE_UTILIZATION] = (PIPE_IDS " 10 107 110"),
		[GROUP_ARITHMETIC_UTILIZATION] = "3 10 73 74 1032 1033",
		[GROUP_L2_CACHE] = L2_IDS,
		[GROUP_MEMORY] = "4-6 12 13 19 49 50 518 524 526 770 1292-1294",
		[GROUP_MEMORY_L0] = "27 28 33 34 40 42",
		[GROUP_RESOURCE_CONFLICT_RATIO] = "88 90-92",
		[GROUP_OCCUPANCY] = (L2_IDS " 1292-1294"),
		[GROUP_ROOFLINE] = "1032 1033 1292-1294",
	},
	.ids[CORE_AIV] = {
		[GROUP_PIPE_UTILIZATION] = (PIPE_IDS " 8 106 111"),
		[GROUP_ARITHMETIC_UTILIZATION] = "1 8 75-79 174 184-186",
		[GROUP_L2_CACHE] = L2_IDS,
		[GROUP_MEMORY] = "4-6 12 13 61 62 526 1292-1294",
		[GROUP_MEMORY_UB] = "55 56 67 68",
		[GROUP_RESOURCE_CONFLICT_RATIO] = "89-92 100-103",
		[GROUP_OCCUPANCY] = (L2_IDS " 1292-1294"),
		[GROUP_ROOFLINE] = "75-79 174 186 1292-1294",
	},
	.rows = { rows_of_any_core, rows_of_910b_and_310p, rows },
};
