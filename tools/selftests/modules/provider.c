// SPDX-License-Identifier: GPL-2.0-only
/*
 * A provider for the selftests, covering what the simulator and the feed do
 * not: a unit with names of its own, fixed counters, and both kinds of unit on
 * one device. Loading it also checks that bad descriptions are refused.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/err.h>
#include <linux/gpu_pmu.h>
#include <linux/module.h>
#include <linux/suspend.h>
#include <linux/workqueue.h>

/* The "hardware": a 16-bit counter, of which core 1 sees twice what core 0 does. */
static unsigned int widgets;
module_param(widgets, uint, 0644);

/* Pushed, as microjoules. */
static unsigned int energy;
module_param(energy, uint, 0644);

#define INTERVAL_MS 10

static struct gpu_pmu_device *gpu;

static u64 widget_count(const struct gpu_pmu_hw_counter *hw)
{
	return (u16)(READ_ONCE(widgets) << hw->instance);
}

static int widget_start(void *priv, struct gpu_pmu_hw_counter *hw)
{
	hw->last = widget_count(hw);
	return 0;
}

static int widget_read(void *priv, struct gpu_pmu_hw_counter *hw, u64 *delta)
{
	*delta = gpu_pmu_hw_advance(hw, widget_count(hw), 16);
	return 0;
}

static const struct gpu_pmu_unit_ops widget_ops = {
	.start = widget_start,
	.read = widget_read,
};

static const struct gpu_pmu_event_info widget_event = {
	.id = 7, .name = "test_widgets", .unit = "dozens", .scale = "0.5",
};

static const struct gpu_pmu_unit_info widget_unit = {
	.name = "widget", .instances = 0x3, .events = &widget_event, .nr_events = 1,
	.ops = &widget_ops, .poll_ms = 50,
};

static const struct gpu_pmu_event_info energy_events[] = {
	{ .id = GPU_PMU_ENERGY, .flags = GPU_PMU_EVENT_DELICATE },
	{ .id = GPU_PMU_ENERGY, .flags = GPU_PMU_EVENT_SPAN | GPU_PMU_EVENT_SAMPLED },
};

static const struct gpu_pmu_unit_info energy_unit = {
	.id = GPU_PMU_UNIT_DEVICE, .tile = GPU_PMU_TILE_COMMON, .events = energy_events,
	.nr_events = ARRAY_SIZE(energy_events),
};

static void poll_energy(struct work_struct *work);
static DECLARE_DELAYED_WORK(poll_work, poll_energy);

/* Keeps poll_energy() off a device that is being destroyed. */
static DEFINE_MUTEX(gpu_mutex);

static void poll_energy(struct work_struct *work)
{
	struct gpu_pmu_increment increments[] = { { .channel = 0 }, { .channel = 1 } };
	static unsigned int last;
	static u64 last_ns;
	u32 flags = 0;
	u64 serial;

	mutex_lock(&gpu_mutex);
	serial = gpu ? gpu_pmu_get_request(gpu, &flags, NULL) : 0;
	if (flags & GPU_PMU_REQUEST_ACTIVE) {
		increments[0].amount = READ_ONCE(energy) - last;
		last += increments[0].amount;
		increments[1].amount = ktime_get_ns() - last_ns;
		last_ns += increments[1].amount;
		WARN_ON(gpu_pmu_push(gpu, serial, 0, increments, ARRAY_SIZE(increments)));
		schedule_delayed_work(&poll_work, msecs_to_jiffies(INTERVAL_MS));
	}
	mutex_unlock(&gpu_mutex);
}

static void notify(void *priv)
{
	mod_delayed_work(system_wq, &poll_work, 0);
}

static int expect_refusal(struct gpu_pmu_device *dev, const struct gpu_pmu_unit_info *unit,
			  int expected, int line)
{
	int err = gpu_pmu_device_add_unit(dev, unit);

	if (err == expected)
		return 0;
	pr_err("line %d: got %d, not %d\n", line, err, expected);
	return -EINVAL;
}

/* Tries the widget unit with @change made to it or to its event. */
#define REFUSED(expected, change)				\
({								\
	struct gpu_pmu_event_info event = widget_event;		\
	struct gpu_pmu_unit_info unit = widget_unit;		\
								\
	unit.events = &event;					\
	unit.tile = 1;						\
	(change);						\
	expect_refusal(dev, &unit, expected, __LINE__);		\
})

/* A stream that is refused before any of these is called. */
static int stream_start(void *priv, u64 *period) { return -EIO; }
static void stream_stop(void *priv) { }
static int stream_poll(void *priv, bool *lost) { return -EIO; }
static void stream_peek(void *priv, struct gpu_pmu_span *span) { }
static void stream_consume(void *priv, unsigned int nr) { }
static int stream_mark(void *priv, u32 value) { return -EIO; }
static u64 stream_clock(void *priv) { return 0; }

/* Tries a stream with @change made to its description or its ops. */
#define STREAM_REFUSED(change)							\
({										\
	struct gpu_pmu_stream_ops ops = {					\
		.start = stream_start, .stop = stream_stop, .poll = stream_poll,\
		.peek = stream_peek, .consume = stream_consume,			\
		.mark = stream_mark, .clock = stream_clock,			\
	};									\
	struct gpu_pmu_event_info event = { .id = GPU_PMU_OA_REPORT };		\
	struct gpu_pmu_unit_info unit = {					\
		.id = GPU_PMU_UNIT_OA, .events = &event, .nr_events = 1,	\
		.ops = &widget_ops, .poll_ms = 50,				\
		.stream = { &ops, GPU_PMU_FORMAT_OA_GEN12, 256, 512, 1000000 },	\
	};									\
										\
	(change);								\
	expect_refusal(dev, &unit, -EINVAL, __LINE__);				\
})

static int check_stream_refusals(struct gpu_pmu_device *dev)
{
	return STREAM_REFUSED(unit.stream.clock_hz = 0) ?:
	       STREAM_REFUSED(unit.stream.report_size = 0) ?:
	       STREAM_REFUSED(unit.stream.capacity = 1) ?:
	       STREAM_REFUSED(ops.mark = NULL);
}

static int check_refusals(struct gpu_pmu_device *dev)
{
	static const struct gpu_pmu_unit_ops no_ops;

	return check_stream_refusals(dev) ?:
	       REFUSED(-EEXIST, unit.tile = 0) ?:
	       REFUSED(-EEXIST, unit.tile = GPU_PMU_TILE_COMMON) ?:
	       REFUSED(-ERANGE, unit.tile = 2) ?:
	       REFUSED(-EINVAL, unit.name = "Widget") ?:
	       REFUSED(-EINVAL, unit.name = NULL) ?:
	       REFUSED(-EEXIST, unit.name = "xgmi") ?:
	       REFUSED(-EINVAL, unit.instances = 0) ?:
	       REFUSED(-ERANGE, unit.nr_events = 0) ?:
	       REFUSED(-EINVAL, unit.ops = &no_ops) ?:
	       REFUSED(-EINVAL, unit.poll_ms = 0) ?:
	       REFUSED(-ERANGE, unit.nr_counters = GPU_PMU_MAX_HW_COUNTERS + 1) ?:
	       REFUSED(-EINVAL, event.flags = GPU_PMU_EVENT_SPAN) ?:
	       REFUSED(-EEXIST, event.id = 8) ?:
	       REFUSED(-EEXIST, event.name = "other") ?:
	       REFUSED(-EEXIST, event.scale = "2") ?:
	       REFUSED(-EEXIST, (event.id = 8, event.name = "energy")) ?:
	       REFUSED(-EINVAL, (event.id = 8, event.name = "energy_gap")) ?:
	       REFUSED(-EINVAL, (event.id = 8, event.name = "a/b"));
}

static void destroy(void)
{
	mutex_lock(&gpu_mutex);
	gpu_pmu_device_destroy(gpu);
	gpu = NULL;
	mutex_unlock(&gpu_mutex);
	cancel_delayed_work_sync(&poll_work);
}

static int create(bool check)
{
	const struct gpu_pmu_device_info info = {
		.name = "Simulated widget maker", .bus_id = "selftest:provider",
		.source = "selftest module", .flags = GPU_PMU_DEVICE_SIMULATED, .nr_tiles = 2,
		/* Far longer than it takes, so that a stall of the machine is no gap. */
		.interval_ms = GPU_PMU_MAX_INTERVAL_MS, .notify = notify,
	};
	struct gpu_pmu_device *dev = gpu_pmu_device_alloc(&info);
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	mutex_lock(&gpu_mutex);
	gpu = dev;
	err = gpu_pmu_device_add_unit(gpu, &widget_unit) ?:
	      gpu_pmu_device_add_unit(gpu, &energy_unit) ?:
	      (check ? check_refusals(gpu) : 0) ?:
	      gpu_pmu_device_register(gpu);
	mutex_unlock(&gpu_mutex);
	if (err)
		destroy();
	return err;
}

/* With this, the device comes and goes by writes to "live", apart from the load. */
static bool manual;
module_param(manual, bool, 0444);

static int set_live(const char *value, const struct kernel_param *param)
{
	bool live;

	if (!manual || kstrtobool(value, &live) || live == !!gpu)
		return -EINVAL;
	if (live)
		return create(false);

	destroy();
	return 0;
}
module_param_call(live, set_live, NULL, NULL, 0200);

/* With this, the device returns as the system goes to sleep, and uses so much energy then. */
static unsigned int energy_at_sleep;
module_param(energy_at_sleep, uint, 0644);

static int sleep_notify(struct notifier_block *block, unsigned long action, void *unused)
{
	if (action != PM_SUSPEND_PREPARE || !energy_at_sleep || gpu || create(false))
		return NOTIFY_DONE;

	msleep(10 * INTERVAL_MS);
	WRITE_ONCE(energy, energy + energy_at_sleep);
	msleep(10 * INTERVAL_MS);
	return NOTIFY_OK;
}

/* After the core's own. */
static struct notifier_block sleep_notifier = { .notifier_call = sleep_notify, .priority = -1 };

static int __init provider_init(void)
{
	/* A driver that got no device makes these calls all the same. */
	gpu_pmu_device_set_state(NULL, GPU_PMU_SUSPENDED);
	gpu_pmu_device_set_state(ERR_PTR(-ENOMEM), GPU_PMU_RUNNING);
	gpu_pmu_device_destroy(ERR_PTR(-ENOMEM));

	return manual ? register_pm_notifier(&sleep_notifier) : create(true);
}
module_init(provider_init);

static void __exit provider_exit(void)
{
	if (manual)
		unregister_pm_notifier(&sleep_notifier);
	destroy();
}
module_exit(provider_exit);

MODULE_DESCRIPTION("Provider for the gpu_pmu selftests");
MODULE_LICENSE("GPL");
