// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every metric of the AI Cores against msopprof's formula, written out here a
 * second time. Needs no module.
 */
#include <math.h>

#include "metrics/table.h"

#include <kselftest_harness.h>

#define TOLERANCE	0.000000000001
#define NR_IDS		2000
#define CYCLES		5400000.0
#define MHZ		1800.0
#define CORES		3.0
/* Of the mean core. */
#define SECONDS		0.001

enum { AIC = 1, AIV = 2, BOTH = 3 };

struct expectation {
	int kinds;
	const char *name;
	double value;
};

/* No two are equal, and those that are subtracted are the smaller. */
static double e(int id)
{
	return (id == 76 || id == 518 ? 20000 : 100000) + id * 7919 % 9973;
}

static double sum(int first, int last)
{
	return first > last ? 0 : e(first) + sum(first + 1, last);
}

static double ratio(int id)
{
	return e(id) / CYCLES;
}

static double us(int id)
{
	return e(id) / CORES / MHZ;
}

static double gib(double bytes)
{
	return bytes / SECONDS / (1 << 30);
}

static double vector_type(double count)
{
	return e(8) * count / e(1) / CYCLES;
}

static const struct expectation *find(const struct expectation *row, int kind, const char *name)
{
	while (row->name && !(row->kinds & (1 << kind) && !strcmp(row->name, name)))
		row++;
	return row->name ? row : NULL;
}

/* The chip has just the metrics of the two lists, and these are their values. */
static void check(struct __test_metadata *_metadata, const char *name,
		  const struct expectation *own, const struct expectation *shared)
{
	const struct metric_selection all = { .groups = CORE_GROUPS };
	const struct metric_chip *chip = metric_chip_find(name);
	static uint16_t ids[NR_IDS];
	static double values[NR_IDS];
	struct core_counts counts = { ids, values, NR_IDS, CYCLES, MHZ, CORES, CYCLES / CORES };

	for (int i = 0; i < NR_IDS; i++) {
		ids[i] = NR_IDS - 1 - i;
		values[i] = e(ids[i]);
	}

	for (unsigned int kind = 0; kind < chip->nr_kinds; kind++) {
		/* The 310P's one core is of both kinds. */
		bool both = chip->nr_kinds == 1;
		int kinds = both ? BOTH : 1 << kind;
		struct metric_list list;
		struct error error;
		size_t nr = 0;

		ASSERT_TRUE(metric_list_cores(&list, &all, chip, kind, &error));
		for (const struct metric *m = list.metrics; m < list.metrics + list.nr; m++) {
			const struct expectation *want = find(own, kind, m->name + 4) ?:
				find(shared, kind, m->name + 4) ?:
				both ? find(shared, CORE_AIV, m->name + 4) : NULL;
			double got = metric_eval_cores(m, &counts);

			EXPECT_TRUE(want && fabs(got / want->value - 1) < TOLERANCE)
				TH_LOG("%s is %g, not %g", m->name, got, want ? want->value : NAN);
			EXPECT_EQ(!strcmp(m->name, "aic_l1_to_gm_bytes"), m->estimate);
		}
		for (const struct expectation *row = own; row->name; row++)
			nr += !!(row->kinds & kinds);
		for (const struct expectation *row = shared; row->name; row++)
			nr += !!(row->kinds & kinds);
		EXPECT_EQ(nr, list.nr);
		metric_list_free(&list);
	}
}

static void check_older(struct __test_metadata *_metadata, const char *name,
			const struct expectation *own)
{
	const struct expectation shared[] = {
		{ BOTH, "duration", 1000 }, { BOTH, "cores_used", 3 }, { BOTH, "core_time", 1000 },
		{ AIC, "cube_ratio", ratio(10) }, { AIC, "cube_time", us(10) },
		{ AIV, "vector_ratio", ratio(8) }, { AIV, "vector_time", us(8) },
		{ BOTH, "scalar_ratio", ratio(9) }, { BOTH, "scalar_time", us(9) },
		{ BOTH, "mte2_ratio", ratio(12) }, { BOTH, "mte2_time", us(12) },
		{ BOTH, "mte3_ratio", ratio(13) }, { BOTH, "mte3_time", us(13) },
		{ BOTH, "icache_miss_rate", e(85) / e(84) },
		{ AIV, "vector_instruction_count", e(1) }, { AIC, "cube_instruction_count", e(3) },
		{ BOTH, "mte1_instruction_count", e(4) }, { BOTH, "mte2_instruction_count", e(5) },
		{ BOTH, "mte3_instruction_count", e(6) },
		{ AIC, "cube_fp16_ratio", e(10) * e(73) / (e(73) + e(74)) / CYCLES },
		{ AIC, "cube_int8_ratio", e(10) * e(74) / (e(73) + e(74)) / CYCLES },
		{ AIV, "vector_fp32_ratio", vector_type(e(75)) },
		{ AIV, "vector_fp16_ratio", vector_type(e(76) + e(77) + e(174)) },
		{ AIV, "vector_int32_ratio", vector_type(e(78)) },
		{ AIV, "vector_int16_ratio", vector_type(e(186)) },
		{ AIV, "vector_misc_ratio", vector_type(e(79)) },
		{ AIV, "vector_fusion_ratio", vector_type(e(184)) },
		{ AIV, "vector_db_para_ratio", vector_type(e(185)) },
		{ BOTH, "scalar_wait_ratio", ratio(87) }, { AIC, "cube_wait_ratio", ratio(88) },
		{ AIV, "vector_wait_ratio", ratio(89) }, { BOTH, "mte1_wait_ratio", ratio(90) },
		{ BOTH, "mte2_wait_ratio", ratio(91) }, { BOTH, "mte3_wait_ratio", ratio(92) },
		{ AIV, "bank_group_conflict_ratio", ratio(100) },
		{ AIV, "bank_conflict_ratio", ratio(101) },
		{ AIV, "resource_conflict_ratio", ratio(102) },
		{ AIV, "mte_conflict_ratio", ratio(103) },
		{}
	};

	check(_metadata, name, own, shared);
}

static int wait_event(int id)
{
	return id < 8 ? 1792 + id : 1780 + id - 8;
}

#define WAIT_ID(n)	{ BOTH, "scalar_id" #n "_stall_ratio", ratio(wait_event(n)) }

TEST(ascend_910b)
{
	double cube = 8192 * e(1032) + 16384 * e(1033);
	double vector = 64 * (e(75) - e(76)) + 128 * e(76) + 64 * e(77) + 32 * e(174) +
			64 * e(78) + 128 * e(186) + 32 * e(79);
	double vectors = (e(75) - e(76)) + sum(76, 79) + e(174) + e(186);
	double writes = e(1280) + e(1282) + e(1283);
	double reads = e(1284) + sum(1286, 1288) + e(1290) + e(1291);
	double hit_rate = (e(1280) + e(1284) + e(1288)) / (reads + writes);
	double bytes = 128 * sum(1292, 1294);
	const struct expectation own[] = {
		{ BOTH, "mte1_ratio", ratio(770) }, { BOTH, "mte1_time", us(770) },
		{ BOTH, "fixpipe_ratio", ratio(771) }, { BOTH, "fixpipe_time", us(771) },
		{ AIV, "scalar_ub_stall_ratio", ratio(106) },
		{ AIC, "scalar_mte1_stall_ratio", ratio(107) },
		{ BOTH, "scalar_mte2_stall_ratio", ratio(108) },
		{ BOTH, "scalar_mte3_stall_ratio", ratio(109) },
		{ AIC, "scalar_cube_stall_ratio", ratio(110) },
		{ AIV, "scalar_vector_stall_ratio", ratio(111) },
		{ BOTH, "scalar_single_issue_ratio", ratio(112) },
		{ BOTH, "scalar_dual_issue_ratio", ratio(113) },
		{ BOTH, "scalar_ib_stall_ratio", ratio(114) },
		WAIT_ID(0), WAIT_ID(1), WAIT_ID(2), WAIT_ID(3), WAIT_ID(4), WAIT_ID(5), WAIT_ID(6),
		WAIT_ID(7), WAIT_ID(8), WAIT_ID(9), WAIT_ID(10), WAIT_ID(11), WAIT_ID(12),
		WAIT_ID(13), WAIT_ID(14), WAIT_ID(15),
		{ BOTH, "fixpipe_instruction_count", e(526) },
		{ AIC, "cube_fp_instruction_count", e(1032) },
		{ AIC, "cube_int_instruction_count", e(1033) },
		{ AIC, "cube_operations", cube }, { AIV, "vector_operations", vector },
		{ BOTH, "l2_hit_rate", hit_rate }, { BOTH, "core_l2_hit_rate", hit_rate },
		{ BOTH, "l2_read_hit_rate", (e(1284) + e(1288)) / reads },
		{ BOTH, "l2_write_hit_rate", e(1280) / writes },
		{ BOTH, "memory_write_bandwidth", gib(128 * e(1292)) },
		{ BOTH, "memory_read_bandwidth", gib(128 * (e(1293) + e(1294))) },
		{ AIC, "l1_read_bandwidth", gib(128 * e(49)) },
		{ AIC, "l1_write_bandwidth", gib(256 * e(50)) },
		{ AIC, "l0a_read_bandwidth", gib(512 * e(27)) },
		{ AIC, "l0a_write_bandwidth", gib(256 * e(28)) },
		{ AIC, "l0b_read_bandwidth", gib(512 * e(33)) },
		{ AIC, "l0b_write_bandwidth", gib(128 * e(34)) },
		{ AIC, "l0c_read_bandwidth", gib(1024 * e(40)) },
		{ AIC, "l0c_write_bandwidth", gib(1024 * e(42)) },
		{ AIV, "ub_to_gm_bandwidth", gib(128 * e(61)) },
		{ AIV, "gm_to_ub_bandwidth", gib(128 * e(62)) },
		{ AIV, "ub_vector_read_bandwidth", gib(256 * e(67)) },
		{ AIV, "ub_vector_write_bandwidth", gib(256 * e(68)) },
		{ AIV, "ub_scalar_read_bandwidth", gib(16 * e(55)) },
		{ AIV, "ub_scalar_write_bandwidth", gib(16 * e(56)) },
		{ AIC, "l0c_to_l1_bandwidth", gib(128 * e(518)) },
		{ AIC, "l0c_output_bandwidth", gib(128 * e(524)) },
		{ AIC, "gm_to_l1_bytes", 256 * (e(50) - e(518)) },
		{ AIC, "l0c_to_gm_bytes", 128 * (e(524) - e(518)) },
		{ AIC, "l1_to_gm_bytes", 128 * (4 * e(19) + e(518) - e(524)) },
		{ BOTH, "core_traffic", bytes }, { BOTH, "roofline_bytes", bytes },
		{ AIC, "roofline_operations", cube }, { AIV, "roofline_operations", vector },
		{ AIC, "roofline_intensity", cube / bytes },
		{ AIV, "roofline_intensity", vector / bytes },
		{ AIC, "roofline_performance", cube / SECONDS / 1e9 },
		{ AIV, "roofline_performance", vector / SECONDS / 1e9 },
		{ AIC, "roofline_peak", cube / (e(1032) + e(1033)) * 1.8 * CORES },
		{ AIV, "roofline_peak", vector / vectors * 1.8 * CORES },
		{}
	};

	check_older(_metadata, "910B", own);
}

TEST(ascend_310p)
{
	double cube = 8192 * e(73) + 16384 * e(74);
	double vector = 64 * e(75) + 128 * e(76) + 64 * e(77) + 32 * e(174) + 16 * e(78) +
			32 * e(186) + 16 * e(79);
	double bytes = 512 * (e(18) + e(19));
	const struct expectation own[] = {
		{ AIC, "mte1_ratio", ratio(11) }, { AIC, "mte1_time", us(11) },
		{ AIC, "cube_operations", cube }, { AIC, "vector_operations", vector },
		{ AIC, "l2_hit_rate", e(106) / (e(120) + e(121)) },
		{ AIC, "memory_read_bandwidth", gib(512 * e(18)) },
		{ AIC, "memory_write_bandwidth", gib(512 * e(19)) },
		{ AIC, "l1_read_bandwidth", gib(512 * e(49)) },
		{ AIC, "l1_write_bandwidth", gib(256 * e(50)) },
		{ AIC, "l0a_read_bandwidth", gib(512 * e(27)) },
		{ AIC, "l0a_write_bandwidth", gib(512 * e(28)) },
		{ AIC, "l0b_read_bandwidth", gib(512 * e(33)) },
		{ AIC, "l0b_write_bandwidth", gib(128 * e(34)) },
		{ AIC, "l0c_read_bandwidth", gib(1024 * e(40)) },
		{ AIC, "l0c_write_bandwidth", gib(1024 * e(42)) },
		{ AIC, "l0c_other_read_bandwidth", gib(256 * e(39)) },
		{ AIC, "l0c_other_write_bandwidth", gib(256 * e(41)) },
		{ AIC, "ub_to_gm_bandwidth", gib(16 * e(61)) },
		{ AIC, "gm_to_ub_bandwidth", gib(16 * e(62)) },
		{ AIC, "ub_vector_read_bandwidth", gib(32 * e(67)) },
		{ AIC, "ub_vector_write_bandwidth", gib(32 * e(68)) },
		{ AIC, "ub_scalar_read_bandwidth", gib(16 * e(55)) },
		{ AIC, "ub_scalar_write_bandwidth", gib(16 * e(56)) },
		{ AIC, "roofline_operations", cube + vector }, { AIC, "roofline_bytes", bytes },
		{ AIC, "roofline_intensity", (cube + vector) / bytes },
		{ AIC, "roofline_performance", (cube + vector) / SECONDS / 1e9 },
		{}
	};

	check_older(_metadata, "310P", own);
}

TEST(ascend_950)
{
	double read_rate = (e(1060) + e(1063)) / sum(1060, 1065);
	double write_rate = (e(1066) + e(1069)) / sum(1066, 1071);
	const struct expectation none[] = { {} }, own[] = {
		{ BOTH, "duration", 1000 }, { BOTH, "cores_used", 3 }, { BOTH, "core_time", 1000 },
		{ BOTH, "scalar_ratio", ratio(1) }, { BOTH, "scalar_time", us(1) },
		{ AIC, "cube_ratio", ratio(810) }, { AIC, "cube_time", us(810) },
		{ AIC, "cube_fp_ratio", ratio(808) }, { AIC, "cube_int_ratio", ratio(809) },
		{ AIV, "vector_ratio", ratio(1281) }, { AIV, "vector_time", us(1281) },
		{ AIV, "vector_vf_ratio", ratio(1282) }, { AIV, "vector_sfu_ratio", ratio(1283) },
		{ AIV, "vector_simt_ratio", ratio(1284) },
		{ AIC, "mte1_ratio", ratio(1794) }, { AIC, "mte1_time", us(1794) },
		{ BOTH, "mte2_ratio", ratio(514) }, { BOTH, "mte2_time", us(514) },
		{ BOTH, "mte3_ratio", ratio(515) }, { BOTH, "mte3_time", us(515) },
		{ AIC, "fixpipe_ratio", ratio(1812) }, { AIC, "fixpipe_time", us(1812) },
		{ AIC, "cube_instruction_count", e(768) },
		{ AIC, "cube_fp_instruction_count", e(789) },
		{ AIC, "cube_int_instruction_count", e(790) },
		{ AIC, "mte1_instruction_count", e(1792) },
		{ BOTH, "mte2_instruction_count", e(512) },
		{ BOTH, "mte3_instruction_count", e(513) },
		{ BOTH, "icache_miss_rate", e(53) / e(52) },
		{ AIC, "cube_wait_ratio", ratio(11) }, { AIV, "vector_wait_ratio", ratio(12) },
		{ BOTH, "mte1_wait_ratio", ratio(13) }, { BOTH, "mte2_wait_ratio", ratio(14) },
		{ BOTH, "mte3_wait_ratio", ratio(15) },
		{ AIV, "load_conflict_ratio", ratio(1344) },
		{ AIV, "store_conflict_ratio", ratio(1366) },
		{ AIV, "sfu_conflict_ratio", sum(1376, 1379) / CYCLES },
		{ BOTH, "l2_read_hit_rate", read_rate }, { BOTH, "l2_write_hit_rate", write_rate },
		{ BOTH, "core_l2_read_hit_rate", read_rate },
		{ BOTH, "core_l2_write_hit_rate", write_rate },
		{ BOTH, "memory_read_bandwidth", gib(128 * e(1058)) },
		{ BOTH, "memory_write_bandwidth", gib(128 * e(1059)) },
		{ AIC, "l1_read_bandwidth", gib(256 * e(1799)) },
		{ AIC, "l1_write_bandwidth", gib(128 * e(1801)) },
		{ AIC, "l0a_read_bandwidth", gib(64 * e(772)) },
		{ AIC, "l0a_write_bandwidth", gib(256 * e(1795)) },
		{ AIC, "l0b_read_bandwidth", gib(256 * e(774)) },
		{ AIC, "l0b_write_bandwidth", gib(256 * e(1797)) },
		{ AIC, "l0c_read_bandwidth", gib(1024 * e(778)) },
		{ AIC, "l0c_write_bandwidth", gib(1024 * e(776)) },
		{ AIC, "l0c_to_l1_bandwidth", gib(128 * e(1806)) },
		{ AIV, "ub_vector_read_bandwidth", gib(256 * e(1393)) },
		{ AIV, "ub_vector_write_bandwidth", gib(256 * e(1394)) },
		{ BOTH, "core_traffic", 128 * sum(1058, 1059) },
		{ BOTH, "roofline_bytes", 128 * sum(1058, 1059) },
		{}
	};

	check(_metadata, "950", own, none);
}

TEST_HARNESS_MAIN
