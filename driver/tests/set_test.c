// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of metric sets: loads, sound and flawed, and removals.
 */
#include <linux/mman.h>
#include <linux/uaccess.h>
#include <linux/uuid.h>

#include "rig.h"

#define NR_UUIDS	6
#define BAD_LIST	7
#define EVENT		GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_CLOCKS)

struct model {
	u32 ids[NR_UUIDS];
	u32 last_id;
	unsigned long user;
	struct gpu_pmu_write writes[GPU_PMU_MAX_SET_WRITES];
};

static int model_check(void *priv, const struct gpu_pmu_write *writes, unsigned int nr)
{
	while (nr--)
		if (writes[nr].list == BAD_LIST)
			return -EDOM;
	return 0;
}

/* Loading a set touches no hardware. */
static int never_start(void *priv, struct gpu_pmu_hw_counter *hw)
{
	RIG_CHECK(priv, !"started");
	return -EIO;
}

static int never_read(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta)
{
	return never_start(priv, hw);
}

static int never_enable(void *priv, const struct gpu_pmu_write *writes, unsigned int nr)
{
	return never_start(priv, NULL);
}

static void never_disable(void *priv)
{
	never_start(priv, NULL);
}

static void build(struct rig *rig)
{
	static const struct gpu_pmu_event_info event = { GPU_PMU_OA_CLOCKS };
	static const struct gpu_pmu_unit_ops ops = {
		.start = never_start, .read = never_read, .enable = never_enable,
		.disable = never_disable, .check_set = model_check,
	};
	struct gpu_pmu_unit_info info = {
		.id = GPU_PMU_UNIT_OA, .events = &event, .nr_events = 1, .ops = &ops, .priv = rig,
	};
	struct model *m = rig_alloc(rig, sizeof(*m));

	rig->model = m;
	m->user = kunit_vm_mmap(rig->test, NULL, 0, sizeof(m->writes), PROT_READ | PROT_WRITE,
				MAP_ANONYMOUS | MAP_PRIVATE, 0);
	KUNIT_ASSERT_TRUE(rig->test, m->user && !IS_ERR_VALUE(m->user));
	rig_add_unit(rig, &info);
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_device_register(rig->dev), 0);
}

/* A sound set, with its UUID in either case. */
static void describe(struct rig *rig, struct gpu_pmu_set_load *load, unsigned int n)
{
	struct model *m = rig->model;
	unsigned int i;

	*load = (struct gpu_pmu_set_load){ .chip = "kunit", .writes = m->user };
	snprintf(load->uuid, sizeof(load->uuid), "%s-0000-4000-8000-%012u",
		 rig_below(rig, 2) ? "abcdef01" : "ABCdeF01", n);
	for (i = rig_bits(rig, 6); i--;)
		load->name[i] = ' ' + rig_below(rig, 95);
	load->nr_writes = 1 + rig_bits(rig, 10);
	for (i = 0; i < load->nr_writes; i++)
		m->writes[i] = (struct gpu_pmu_write){ 0, i, rig_below(rig, U32_MAX) };
}

static int submit(struct rig *rig, const struct gpu_pmu_set_load *load, unsigned int n)
{
	struct model *m = rig->model;
	int ret;

	KUNIT_ASSERT_EQ(rig->test,
			copy_to_user((void __user *)m->user, m->writes, sizeof(m->writes)), 0);
	ret = gpu_pmu_set_load(load);
	if (ret > 0)
		m->ids[n] = ret;
	return ret;
}

static struct gpu_pmu_set *find(u32 id)
{
	struct gpu_pmu_set *set;

	mutex_lock(&gpu_pmu_mutex);
	set = gpu_pmu_set_find(id);
	mutex_unlock(&gpu_pmu_mutex);
	return set;
}

static void load_sound(struct rig *rig, unsigned int n)
{
	struct kunit *test = rig->test;
	struct model *m = rig->model;
	struct gpu_pmu_set_load load;
	struct gpu_pmu_set *set;

	describe(rig, &load, n);
	if (m->ids[n]) {
		KUNIT_ASSERT_EQ(test, submit(rig, &load, n), -EEXIST);
		return;
	}

	KUNIT_ASSERT_GT(test, submit(rig, &load, n), 0);
	KUNIT_ASSERT_NE(test, m->ids[n], m->last_id);
	m->last_id = m->ids[n];

	set = find(m->ids[n]);
	KUNIT_ASSERT_NOT_NULL(test, set);
	memcpy(load.uuid, "abcdef", 6);
	KUNIT_ASSERT_STREQ(test, &set->uuid[0], &load.uuid[0]);
	KUNIT_ASSERT_STREQ(test, &set->name[0], &load.name[0]);
	KUNIT_ASSERT_EQ(test, set->nr_writes, load.nr_writes);
	KUNIT_ASSERT_EQ(test, memcmp(set->writes, m->writes, load.nr_writes * sizeof(*m->writes)),
			0);
}

static void remove_set(struct rig *rig, unsigned int n)
{
	struct model *m = rig->model;
	u32 id = m->ids[n];

	if (id && rig_below(rig, 2)) {
		rig_counter(rig, EVENT, 0, 0, find(id));
		KUNIT_ASSERT_EQ(rig->test, gpu_pmu_set_remove(id), -EBUSY);
		rig_put_counters(rig);
	}
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_set_remove(id), id ? 0 : -ENOENT);
	m->ids[n] = 0;
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_set_remove(id), -ENOENT);
}

static void table_follows_loads_and_removals(struct kunit *test)
{
	struct rig *rig = test->priv;
	unsigned int i;

	build(rig);
	for (i = 0; i < 200; i++)
		(rig_below(rig, 2) ? load_sound : remove_set)(rig, rig_below(rig, NR_UUIDS));
}

/* Returns the error that the flaw should give, or 0 past the last flaw. */
static int spoil(struct rig *rig, struct gpu_pmu_set_load *load, unsigned int flaw)
{
	struct model *m = rig->model;

	switch (flaw) {
	case 0:
		load->flags = BIT(rig_below(rig, 32));
		return -EINVAL;
	case 1:
		load->nr_writes = 0;
		return -ERANGE;
	case 2:
		load->nr_writes = GPU_PMU_MAX_SET_WRITES + 1 + rig_bits(rig, 31);
		return -ERANGE;
	case 3:
		load->uuid[rig_below(rig, UUID_STRING_LEN)] = "g/ ."[rig_below(rig, 5)];
		return -EINVAL;
	case 4:
		memset(load->uuid + UUID_STRING_LEN, '0', 1 + rig_below(rig, 4));
		return -EINVAL;
	case 5:
		memset(load->name, 'x', sizeof(load->name));
		return -EINVAL;
	case 6:
		load->name[0] = rig_below(rig, 2) ? 1 + rig_below(rig, 31) : 127 + rig_bits(rig, 7);
		return -EINVAL;
	case 7:
		memset(load->chip, rig_below(rig, 2) ? 'x' : 0, sizeof(load->chip));
		return -EINVAL;
	case 8:
		strscpy(load->chip, rig_below(rig, 2) ? "kuni" : "kunit2", sizeof(load->chip));
		return -ENODEV;
	case 9:
		load->writes = 0;
		return -EFAULT;
	case 10:
		m->writes[rig_below(rig, 2) ? load->nr_writes - 1 : 0].list = BAD_LIST;
		return -EDOM;
	}
	return 0;
}

static void one_flaw_refuses_a_set(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct gpu_pmu_set_load load;
	unsigned int round, flaw;
	int err;

	build(rig);
	for (round = 0; round < 20; round++) {
		for (flaw = 0;; flaw++) {
			describe(rig, &load, 0);
			err = spoil(rig, &load, flaw);
			if (!err)
				break;
			KUNIT_ASSERT_EQ_MSG(test, submit(rig, &load, 0), err, "flaw %u", flaw);
		}
		/* None of them has kept the UUID. */
		load_sound(rig, 0);
		remove_set(rig, 0);
	}
}

static void set_exit(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct model *m = rig ? rig->model : NULL;
	unsigned int i;

	rig_exit(test);
	for (i = 0; m && i < NR_UUIDS; i++)
		if (m->ids[i])
			KUNIT_EXPECT_EQ(test, gpu_pmu_set_remove(m->ids[i]), 0);
}

static struct kunit_case set_cases[] = {
	KUNIT_CASE(table_follows_loads_and_removals),
	KUNIT_CASE(one_flaw_refuses_a_set),
	{}
};

static struct kunit_suite set_suite = {
	.name = "gpu_pmu_set",
	.init = rig_init,
	.exit = set_exit,
	.test_cases = set_cases,
};

kunit_test_suite(set_suite);
