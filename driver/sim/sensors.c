// SPDX-License-Identifier: GPL-2.0-only
/*
 * A simulated GPU's sensors: levels, activity and health counts.
 *
 * A real GPU has these in its firmware, and its driver has to sleep to get them. So this model has
 * no registers: a work item pushes its counts. They are the whole device's, whatever its tiles.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <gpu_pmu_attributes.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "core/log.h"
#include "sim.h"

#define MAX_LINKS	6
#define MEMORY_TOTAL	"34359738368"

/* Updates come far more often than promised, so that a VM's pause is no gap. */
#define INTERVAL_MS	100
#define PROMISED_MS	1000

static const struct sensor {
	const char *name;
	u16 id;
	u32 level;	/* at first, in the event's counts; zero if the sensor is no level */
} table[] = {
	{ "power", GPU_PMU_POWER, 250000 },
	{ "power_limit", GPU_PMU_POWER_LIMIT, 300000 },
	{ "memory_used", GPU_PMU_MEMORY_USED, SZ_8M },
	{ "temperature", GPU_PMU_TEMPERATURE, 55000 },
	{ "memory_temperature", GPU_PMU_MEMORY_TEMPERATURE, 60000 },
	{ "clock", GPU_PMU_CLOCK, 1500000 },
	{ "memory_clock", GPU_PMU_MEMORY_CLOCK, 1000000 },
	{ "energy", GPU_PMU_ENERGY },
	{ "busy", GPU_PMU_BUSY },
	{ "throttled", GPU_PMU_THROTTLED },
	{ "throttled_power", GPU_PMU_THROTTLED_POWER },
	{ "throttled_thermal", GPU_PMU_THROTTLED_THERMAL },
	{ "ecc_corrected", GPU_PMU_ECC_CORRECTED },
	{ "ecc_uncorrected", GPU_PMU_ECC_UNCORRECTED },
	{ "faults", GPU_PMU_FAULTS },
	{ "link_errors", GPU_PMU_LINK_ERRORS },
};

/* One counter. A level has two: its integral, and next its span. Signals run by the ms. */
struct probe {
	const struct sensor *sensor;
	struct sim_signal signal;
	u64 sent;		/* the signal's count in the last update that had it */
	bool failed;
};

#define MAX_PROBES	(2 * ARRAY_SIZE(table) + MAX_LINKS)

/**
 * struct sim_sensors - the sensors of a live device
 * @lock: guards @dev, @running and @probes
 * @work: pushes an update
 * @since_ms: when the device went live
 * @dev: where updates go; NULL before the registration, and again before its end
 * @running: the GPU is neither asleep nor being reset
 * @nr: entries in use of the next two
 * @probes: the counters
 * @places: the channel and instance of each
 * @update: room for an update
 */
struct sim_sensors {
	struct mutex lock; /* see above */
	struct delayed_work work;
	struct gpu_pmu_device *dev;
	u64 since_ms;
	bool running;
	unsigned int nr;
	struct probe probes[MAX_PROBES];
	struct gpu_pmu_increment places[MAX_PROBES], update[MAX_PROBES];
};

const struct sim_model sim_sensors = { .name = "sensors", .family = SIM_SENSORS };

static u64 now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

static void push(struct work_struct *work)
{
	struct sim_sensors *sensors = container_of(work, struct sim_sensors, work.work);
	unsigned int nr = 0;
	u64 serial, now, count;
	u32 flags;

	guard(mutex)(&sensors->lock);
	if (!sensors->dev)
		return;
	serial = gpu_pmu_get_request(sensors->dev, &flags, NULL);
	if (!(flags & GPU_PMU_REQUEST_ACTIVE))
		return;

	now = now_ms();
	for (unsigned int i = 0; i < sensors->nr; i++) {
		struct probe *probe = &sensors->probes[i];

		count = sim_signal_at(&probe->signal, now, MSEC_PER_SEC);
		if (sensors->running && !probe->failed) {
			sensors->update[nr] = sensors->places[i];
			sensors->update[nr++].amount = min(count - probe->sent,
							   GPU_PMU_MAX_INCREMENT);
		}
		probe->sent = count;
	}
	gpu_pmu_push(sensors->dev, serial, 0, sensors->update, nr);
	queue_delayed_work(system_highpri_wq, &sensors->work, msecs_to_jiffies(INTERVAL_MS));
}

static void notify(void *priv)
{
	struct sim_sensors *sensors = priv;

	mod_delayed_work(system_highpri_wq, &sensors->work, 0);
}

/* Gives the device its sensors, and @info what a pushing provider needs. */
int sim_sensors_alloc(struct sim_device *sim, struct gpu_pmu_device_info *info)
{
	struct sim_sensors *sensors = kzalloc(sizeof(*sensors), GFP_KERNEL);

	if (!sensors)
		return -ENOMEM;

	mutex_init(&sensors->lock);
	INIT_DELAYED_WORK(&sensors->work, push);
	sensors->since_ms = now_ms();
	sensors->running = true;
	sim->sensors = sensors;
	info->interval_ms = PROMISED_MS;
	info->notify = notify;
	info->priv = sensors;
	return 0;
}

/* Adds the next channel, whose probes count @per_ms. @nr_links is zero if it has no instances. */
static int add_channel(struct sim_sensors *sensors, struct gpu_pmu_device *dev,
		       const struct sensor *sensor, u32 flags, unsigned int nr_links, u64 per_ms)
{
	const struct gpu_pmu_event_info event = { .id = sensor->id, .flags = flags };
	const struct gpu_pmu_unit_info unit = {
		.id = GPU_PMU_UNIT_DEVICE,
		.tile = GPU_PMU_TILE_COMMON,
		.instances = BIT(nr_links) - 1,
		.events = &event,
		.nr_events = 1,
	};
	u16 channel = sensors->nr ? sensors->places[sensors->nr - 1].channel + 1 : 0;

	for (unsigned int link = 0; link < (nr_links ?: 1); link++, sensors->nr++) {
		sensors->places[sensors->nr].channel = channel;
		sensors->places[sensors->nr].instance = link;
		sensors->probes[sensors->nr].sensor = sensor;
		sim_signal_drive(&sensors->probes[sensors->nr].signal, SIM_RATE,
				 per_ms * MSEC_PER_SEC, sensors->since_ms, MSEC_PER_SEC);
	}
	return gpu_pmu_device_add_unit(dev, &unit);
}

int sim_sensors_add(struct sim_device *sim, struct gpu_pmu_device *dev)
{
	const struct sim_model *xgmi = sim->models[SIM_XGMI];
	struct sim_sensors *sensors = sim->sensors;
	const struct sensor *sensor;
	int err = 0;

	for (sensor = table; !err && sensor < table + ARRAY_SIZE(table); sensor++) {
		if (sensor->level)
			err = add_channel(sensors, dev, sensor, 0, 0, sensor->level) ?:
			      add_channel(sensors, dev, sensor, GPU_PMU_EVENT_SPAN, 0,
					  NSEC_PER_MSEC);
		else if (sensor->id == GPU_PMU_ENERGY)
			err = add_channel(sensors, dev, sensor, 0, 0, table[0].level);
		else if (sensor->id != GPU_PMU_LINK_ERRORS)
			err = add_channel(sensors, dev, sensor, 0, 0, 0);
		else if (xgmi)
			err = add_channel(sensors, dev, sensor, 0, sim_df_nr_links(xgmi), 0);
	}
	return err;
}

/* Starts the updates of a registered device, or with NULL stops them. */
void sim_sensors_connect(struct sim_sensors *sensors, struct gpu_pmu_device *dev)
{
	scoped_guard(mutex, &sensors->lock)
		sensors->dev = dev;
	if (dev) {
		/* If this fails, the attribute is absent, as any may be. */
		gpu_pmu_device_set_attribute(dev, ATTR_MEMORY_TOTAL, MEMORY_TOTAL);
		notify(sensors);
	}
}

/* Call this once the device is destroyed, and can notify no more. */
void sim_sensors_free(struct sim_device *sim)
{
	cancel_delayed_work_sync(&sim->sensors->work);
	mutex_destroy(&sim->sensors->lock);
	kfree(sim->sensors);
	sim->sensors = NULL;
}

void sim_sensors_set_state(struct sim_sensors *sensors, enum gpu_pmu_state state)
{
	guard(mutex)(&sensors->lock);
	sensors->running = state == GPU_PMU_RUNNING;
}

/* For a level, this is the probe of its integral. */
static struct probe *find_probe(struct sim_sensors *sensors, const char *name, u32 instance)
{
	for (unsigned int i = 0; i < sensors->nr; i++)
		if (!strcmp(sensors->probes[i].sensor->name, name) &&
		    sensors->places[i].instance == instance)
			return &sensors->probes[i];
	return NULL;
}

/* Drives a count as &sim_model.drive does. */
int sim_sensors_drive(struct sim_sensors *sensors, enum sim_drive how, u32 instance,
		      const char *name, u64 count)
{
	struct probe *probe = find_probe(sensors, name, instance);

	if (!probe || probe->sensor->level || how == SIM_INJECT_MID_READ)
		return -ENOENT;

	guard(mutex)(&sensors->lock);
	sim_signal_drive(&probe->signal, how, count, now_ms(), MSEC_PER_SEC);
	return 0;
}

/* Sets a level from now on, or makes its sensor fail if @value is NULL. Energy follows power. */
int sim_sensors_set_level(struct sim_sensors *sensors, const char *name, const u64 *value)
{
	struct probe *probe = sensors ? find_probe(sensors, name, 0) : NULL;
	u64 now;

	if (!probe || !probe->sensor->level)
		return gpu_pmu_refuse(-EINVAL, "\"%.32s\" is no level of this device", name);

	guard(mutex)(&sensors->lock);
	probe[0].failed = !value;
	probe[1].failed = !value;
	if (!value)
		return 0;

	now = now_ms();
	sim_signal_drive(&probe->signal, SIM_RATE, *value * MSEC_PER_SEC, now, MSEC_PER_SEC);
	if (probe->sensor->id == GPU_PMU_POWER)
		sim_signal_drive(&find_probe(sensors, "energy", 0)->signal, SIM_RATE,
				 *value * MSEC_PER_SEC, now, MSEC_PER_SEC);
	return 0;
}
