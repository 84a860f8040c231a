// SPDX-License-Identifier: GPL-2.0-only
/*
 * The allocator: counters that share, take, keep and lose the slots of a pool.
 */
#include "rig.h"

#define NR_LINKS	3
#define NR_CODES	8
#define NR_COUNTERS	(NR_LINKS * NR_CODES)
#define MAX_SLOTS	6
#define RAW_CONFIG	(GPU_PMU_CONFIG(GPU_PMU_UNIT_XGMI, 0) | GPU_PMU_CONFIG_RAW)

/* What the hardware knows of a counter, and what its users expect. */
struct tracked {
	bool on;
	u8 slot;
	u64 unread;
	unsigned int users;
	u64 total;
};

struct model {
	unsigned int nr_slots;
	bool per_link;
	bool refuse_start;
	unsigned int starts;
	unsigned int stops;
	struct tracked counters[NR_COUNTERS];
};

static unsigned int index_of(const struct gpu_pmu_hw_counter *hw)
{
	return hw->instance * NR_CODES + hw->code;
}

static bool same_pool(const struct model *m, unsigned int a, unsigned int b)
{
	return !m->per_link || a / NR_CODES == b / NR_CODES;
}

/* Counts those in the pool of counter @n that are on or, with @used, that have a user. */
static unsigned int in_pool(const struct model *m, unsigned int n, bool used)
{
	unsigned int i, nr = 0;

	for (i = 0; i < NR_COUNTERS; i++)
		nr += same_pool(m, i, n) && (used ? m->counters[i].users : m->counters[i].on);
	return nr;
}

static int model_start(void *priv, struct gpu_pmu_hw_counter *hw)
{
	unsigned int i, n = index_of(hw);
	struct rig *rig = priv;
	struct model *m = rig->model;

	RIG_CHECK(rig, !m->counters[n].on && hw->slot < m->nr_slots);
	for (i = 0; i < NR_COUNTERS; i++)
		if (m->counters[i].on && same_pool(m, i, n))
			RIG_CHECK(rig, m->counters[i].slot != hw->slot);
	if (m->refuse_start)
		return -EIO;

	m->counters[n].on = true;
	m->counters[n].slot = hw->slot;
	m->starts++;
	return 0;
}

static int model_read(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta)
{
	struct rig *rig = priv;
	struct model *m = rig->model;
	struct tracked *counter = &m->counters[index_of(hw)];

	RIG_CHECK(rig, counter->on && counter->slot == hw->slot);
	*delta = counter->unread;
	counter->unread = 0;
	return 0;
}

static void model_stop(void *priv, struct gpu_pmu_hw_counter *hw)
{
	struct rig *rig = priv;
	struct model *m = rig->model;
	struct tracked *counter = &m->counters[index_of(hw)];

	RIG_CHECK(rig, counter->on && counter->slot == hw->slot && !counter->users);
	counter->on = false;
	m->stops++;
}

static bool any_code(void *priv, u16 code)
{
	return true;
}

static void build(struct rig *rig, unsigned int nr_slots, bool per_link)
{
	static const struct gpu_pmu_event_info event = { GPU_PMU_XGMI_BEATS_TX };
	static const struct gpu_pmu_unit_ops ops = {
		.start = model_start, .read = model_read, .stop = model_stop, .valid_raw = any_code,
	};
	struct gpu_pmu_unit_info info = {
		.id = GPU_PMU_UNIT_XGMI,
		.instances = BIT(NR_LINKS) - 1,
		.events = &event,
		.nr_events = 1,
		.ops = &ops,
		.priv = rig,
		.nr_counters = nr_slots,
		.counters_per_instance = per_link,
	};
	struct model *m = rig_alloc(rig, sizeof(*m));
	unsigned int i;

	rig_reset(rig);
	m->nr_slots = nr_slots;
	m->per_link = per_link;
	rig->model = m;
	rig_add_unit(rig, &info);
	KUNIT_ASSERT_EQ(rig->test, gpu_pmu_device_register(rig->dev), 0);
	for (i = 0; i < NR_COUNTERS; i++)
		rig_counter(rig, RAW_CONFIG | i % NR_CODES, 0, i / NR_CODES, NULL);
}

static void acquire(struct rig *rig, unsigned int n, bool refuse_start)
{
	struct model *m = rig->model;
	bool shared = m->counters[n].on, fits = shared || in_pool(m, n, true) < m->nr_slots;
	bool evicts = !shared && fits && in_pool(m, n, false) == m->nr_slots;
	int err, expected = !fits ? -EAGAIN : !shared && refuse_start ? -EIO : 0;

	m->starts = 0;
	m->stops = 0;
	m->refuse_start = refuse_start;
	gpu_pmu_latch_begin(GPU_PMU_SMALL_BUDGET);
	err = gpu_pmu_counter_acquire(rig->counters[n]);

	RIG_CHECK(rig, err == expected);
	RIG_CHECK(rig, m->starts == (!shared && !expected));
	RIG_CHECK(rig, m->stops == evicts);
	m->counters[n].users += !err;
}

static void release(struct rig *rig, unsigned int n)
{
	struct model *m = rig->model;

	if (!m->counters[n].users)
		return;

	m->counters[n].users--;
	gpu_pmu_counter_release(rig->counters[n]);
	RIG_CHECK(rig, m->counters[n].on);
}

static void sweep(struct rig *rig)
{
	struct model *m = rig->model;
	unsigned int i;

	gpu_pmu_latch_begin(GPU_PMU_SMALL_BUDGET);
	gpu_pmu_counters_sweep(true);
	for (i = 0; i < NR_COUNTERS; i++)
		RIG_CHECK(rig, m->counters[i].on == !!m->counters[i].users);
}

/* What comes after the first read of a latch waits for the next latch. */
static void count(struct rig *rig, unsigned int n)
{
	struct model *m = rig->model;
	struct tracked *counter = &m->counters[n];

	if (!counter->users)
		return;

	counter->unread = rig_bits(rig, 48);
	counter->total += counter->unread;
	gpu_pmu_latch_begin(GPU_PMU_SMALL_BUDGET);
	gpu_pmu_counter_latch(rig->counters[n]);
	counter->unread = 1;
	gpu_pmu_counter_latch(rig->counters[n]);
	counter->unread = 0;
}

static void compare(struct rig *rig)
{
	const struct gpu_pmu_unit *unit = rig->counters[0]->signal->unit;
	struct model *m = rig->model;
	unsigned int i, fullest = 0;

	for (i = 0; i < NR_COUNTERS; i++) {
		RIG_CHECK(rig, m->counters[i].on || !m->counters[i].users);
		RIG_CHECK(rig, rig->counters[i]->total == m->counters[i].total);
	}
	for (i = 0; i < NR_COUNTERS; i += NR_CODES)
		fullest = max(fullest, in_pool(m, i, false));
	RIG_CHECK(rig, gpu_pmu_pools_room(unit) == m->nr_slots - fullest);
	RIG_CHECK(rig, list_empty(&rig->dev->gpu->active) == !fullest);
}

static void step(struct rig *rig)
{
	unsigned int i, n = rig_below(rig, NR_COUNTERS), choice = rig_below(rig, 32);
	unsigned long flags = gpu_pmu_lock();

	if (choice < 12)
		acquire(rig, n, !choice);
	else if (choice < 24)
		for (i = 0; i < 3; i++)
			release(rig, (n + i) % NR_COUNTERS);
	else if (choice < 31)
		count(rig, n);
	else
		sweep(rig);
	compare(rig);
	gpu_pmu_unlock(flags);
	rig_verify(rig);
}

static void release_all(struct rig *rig)
{
	unsigned long flags = gpu_pmu_lock();
	struct model *m = rig->model;
	unsigned int i;

	for (i = 0; i < NR_COUNTERS; i++)
		while (m->counters[i].users)
			release(rig, i);
	sweep(rig);
	compare(rig);
	gpu_pmu_unlock(flags);
	rig_verify(rig);
}

static void follow_model(struct rig *rig, bool per_link)
{
	unsigned int nr_slots, i;

	for (nr_slots = 1; nr_slots <= MAX_SLOTS; nr_slots++) {
		build(rig, nr_slots, per_link);
		for (i = 0; i < 1000; i++)
			step(rig);
		release_all(rig);
	}
}

static void one_pool_serves_all_links(struct kunit *test)
{
	follow_model(test->priv, false);
}

static void each_link_has_a_pool(struct kunit *test)
{
	follow_model(test->priv, true);
}

static void same_choice_is_one_counter(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct gpu_pmu_counter *again;
	unsigned int i, n;

	build(rig, 1, false);
	while (rig->nr_counters < RIG_COUNTERS) {
		n = rig_below(rig, NR_COUNTERS);
		again = rig_counter(rig, RAW_CONFIG | n % NR_CODES, 0, n / NR_CODES, NULL);
		for (i = 0; i < NR_COUNTERS; i++)
			KUNIT_EXPECT_EQ(test, again == rig->counters[i], i == n);
	}
	rig_put_counters(rig);
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&rig->dev->gpu->counters));
}

static struct kunit_case allocator_cases[] = {
	KUNIT_CASE(one_pool_serves_all_links),
	KUNIT_CASE(each_link_has_a_pool),
	KUNIT_CASE(same_choice_is_one_counter),
	{}
};

static struct kunit_suite allocator_suite = {
	.name = "gpu_pmu_allocator",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = allocator_cases,
};

kunit_test_suite(allocator_suite);
