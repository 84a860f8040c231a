// SPDX-License-Identifier: MIT
/*
 * Ascend 950. The groups, ids and weights are those of Huawei's msopprof. How many
 * operations an instruction does is not known, so no metric counts them.
 */
#include "metrics/rows.h"

/* Hits, misses and victims, of the near cache and then of the far one. */
#define L2_READ_HIT_RATE								\
	"$e1060 $e1063 FADD"								\
	OVER("$e1060 $e1061 FADD $e1062 FADD $e1063 FADD $e1064 FADD $e1065 FADD")
#define L2_WRITE_HIT_RATE								\
	"$e1066 $e1069 FADD"								\
	OVER("$e1066 $e1067 FADD $e1068 FADD $e1069 FADD $e1070 FADD $e1071 FADD")

#define MEMORY_BYTES	"$e1058 $e1059 FADD 128 FMUL"

static const struct metric_row rows[] = {
	BUSY_RATIO(IN_PIPE | IN_ARITHMETIC, "cube", "$e810", "the cube pipe"),
	BUSY_TIME("cube", "$e810", "the cube pipe"),
	BUSY_RATIO(IN_PIPE | IN_ARITHMETIC, "vector", "$e1281", "the vector pipe"),
	BUSY_TIME("vector", "$e1281", "the vector pipe"),
	BUSY_RATIO(IN_PIPE, "scalar", "$e1", "the scalar pipe"),
	BUSY_TIME("scalar", "$e1", "the scalar pipe"),
	BUSY_RATIO(IN_PIPE | IN_MEMORY, "mte1", "$e1794", "transfer engine 1"),
	BUSY_TIME("mte1", "$e1794", "transfer engine 1"),
	BUSY_RATIO(IN_PIPE | IN_MEMORY, "mte2", "$e514", "transfer engine 2"),
	BUSY_TIME("mte2", "$e514", "transfer engine 2"),
	BUSY_RATIO(IN_PIPE | IN_MEMORY, "mte3", "$e515", "transfer engine 3"),
	BUSY_TIME("mte3", "$e515", "transfer engine 3"),
	BUSY_RATIO(IN_PIPE, "fixpipe", "$e1812", "the fixpipe"),
	BUSY_TIME("fixpipe", "$e1812", "the fixpipe"),
	ROW(IN_PIPE, "icache_miss_rate", "ratio", "$e53" OVER("$e52"),
	    "Share of requests that missed the instruction cache"),

	INSTRUCTIONS(IN_ARITHMETIC, "cube", "$e768", "Cube instructions"),
	INSTRUCTIONS(IN_ARITHMETIC, "cube_fp", "$e789", "Cube instructions in floating point"),
	INSTRUCTIONS(IN_ARITHMETIC, "cube_int", "$e790", "Cube instructions on integers"),
	RATIO(IN_ARITHMETIC, "cube_fp", "$e808", "the cube pipe had floating-point work"),
	RATIO(IN_ARITHMETIC, "cube_int", "$e809", "the cube pipe had integer work"),
	RATIO(IN_ARITHMETIC, "vector_vf", "$e1282", "the vector pipe had VF work"),
	RATIO(IN_ARITHMETIC, "vector_sfu", "$e1283", "the vector pipe had SFU work"),
	RATIO(IN_ARITHMETIC, "vector_simt", "$e1284", "the vector pipe had SIMT work"),

	ROW(IN_L2, "l2_read_hit_rate", "ratio", L2_READ_HIT_RATE, "Share of reads that hit L2"),
	ROW(IN_L2, "l2_write_hit_rate", "ratio", L2_WRITE_HIT_RATE, "Share of writes that hit L2"),

	INSTRUCTIONS(IN_MEMORY, "mte1", "$e1792", "Instructions of transfer engine 1"),
	INSTRUCTIONS(IN_MEMORY, "mte2", "$e512", "Instructions of transfer engine 2"),
	INSTRUCTIONS(IN_MEMORY, "mte3", "$e513", "Instructions of transfer engine 3"),
	BANDWIDTH(IN_MEMORY | IN_UB, "memory_read", "$e1058", 128, "Read from main memory"),
	BANDWIDTH(IN_MEMORY | IN_UB, "memory_write", "$e1059", 128, "Written to main memory"),
	BANDWIDTH(IN_MEMORY, "l1_read", "$e1799", 256, "Read from L1"),
	BANDWIDTH(IN_MEMORY, "l1_write", "$e1801", 128, "Written to L1"),
	BANDWIDTH(IN_MEMORY, "l0c_to_l1", "$e1806", 128, "Moved from L0C to L1"),

	BANDWIDTH(IN_L0, "l0a_read", "$e772", 64, "Read from L0A"),
	BANDWIDTH(IN_L0, "l0a_write", "$e1795", 256, "Written to L0A"),
	BANDWIDTH(IN_L0, "l0b_read", "$e774", 256, "Read from L0B"),
	BANDWIDTH(IN_L0, "l0b_write", "$e1797", 256, "Written to L0B"),
	BANDWIDTH(IN_L0, "l0c_read", "$e778", 1024, "Read from L0C"),
	BANDWIDTH(IN_L0, "l0c_write", "$e776", 1024, "Written to L0C"),

	BANDWIDTH(IN_UB, "ub_vector_read", "$e1393", 256, "Read from UB by the vector pipe"),
	BANDWIDTH(IN_UB, "ub_vector_write", "$e1394", 256, "Written to UB by the vector pipe"),

	WAIT_RATIO(IN_CONFLICT, "cube", "$e11", "the cube pipe"),
	WAIT_RATIO(IN_CONFLICT, "vector", "$e12", "the vector pipe"),
	WAIT_RATIO(IN_CONFLICT, "mte1", "$e13", "transfer engine 1"),
	WAIT_RATIO(IN_CONFLICT, "mte2", "$e14", "transfer engine 2"),
	WAIT_RATIO(IN_CONFLICT, "mte3", "$e15", "transfer engine 3"),
	RATIO(IN_CONFLICT, "load_conflict", "$e1344", "a load had a conflict"),
	RATIO(IN_CONFLICT, "store_conflict", "$e1366", "a store had a conflict"),
	RATIO(IN_CONFLICT, "sfu_conflict", "$e1376 $e1377 FADD $e1378 FADD $e1379 FADD",
	      "the SFU had a conflict"),

	OCCUPANCY_BYTES(MEMORY_BYTES),
	ROW(IN_OCCUPANCY, "core_l2_read_hit_rate", "ratio", L2_READ_HIT_RATE,
	    "Each core's share of reads that hit L2"),
	ROW(IN_OCCUPANCY, "core_l2_write_hit_rate", "ratio", L2_WRITE_HIT_RATE,
	    "Each core's share of writes that hit L2"),

	ROOFLINE_BYTES(MEMORY_BYTES),
	{}
};

const struct metric_chip chip_950 = {
	.name = "950",
	.counters = 10,
	.nr_kinds = 2,
	.ids[CORE_AIC] = {
		[GROUP_PIPE_UTILIZATION] = "0 1 10 36 52 53 514 515 810 1794 1812 1813",
		[GROUP_ARITHMETIC_UTILIZATION] = "768 789 790 808-810",
		[GROUP_L2_CACHE] = "1060-1071",
		[GROUP_MEMORY] = "512-515 1058 1059 1792 1794 1799 1801 1804 1806 1815",
		[GROUP_MEMORY_L0] = "772 774 776 778 1795 1797",
		[GROUP_RESOURCE_CONFLICT_RATIO] = "11 13-15",
		[GROUP_OCCUPANCY] = "1058-1071",
		[GROUP_ROOFLINE] = "1058 1059",
	},
	.ids[CORE_AIV] = {
		[GROUP_PIPE_UTILIZATION] = "0 1 10 52 53 514 515 1281",
		[GROUP_ARITHMETIC_UTILIZATION] = "1281-1284",
		[GROUP_L2_CACHE] = "1060-1071",
		[GROUP_MEMORY] = "512-516 518 1058 1059 1391 1395-1398 1400 1404 1407 1408",
		[GROUP_MEMORY_UB] = "1058 1059 1393 1394 1397 1398 1407 1408",
		[GROUP_RESOURCE_CONFLICT_RATIO] = "12-15 1344 1366 1376-1379",
		[GROUP_OCCUPANCY] = "1058-1071 1466-1468",
		[GROUP_ROOFLINE] = "1058 1059",
	},
	.rows = { rows_of_any_core, rows },
};
