// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's CPU, on which perf schedules all GPU events.
 *
 * Open events never move. perf_pmu_migrate_context() enables disabled events, races with opens,
 * and gives a ring two writers. So the CPU changes only while no event is open, and until then a
 * write to cpumask or an offline of that CPU is refused.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>

#include "perf.h"

/* Guards the next three. Taken inside the CPU hotplug lock, and inside perf's ctx->mutex. */
static DEFINE_MUTEX(cpu_mutex);
static struct pmu *registered_pmu;
static unsigned int pmu_cpu;
static unsigned int nr_events;

static enum cpuhp_state hotplug_state;

/* Returns the CPU for a new event. It stays the PMU's until gpu_pmu_cpu_put(). */
int gpu_pmu_cpu_get(void)
{
	int cpu;

	mutex_lock(&cpu_mutex);
	nr_events++;
	cpu = pmu_cpu;
	mutex_unlock(&cpu_mutex);

	return cpu;
}

void gpu_pmu_cpu_put(struct perf_event *event)
{
	mutex_lock(&cpu_mutex);
	if (!--nr_events)
		perf_pmu_pin_for_leftovers(event);
	mutex_unlock(&cpu_mutex);
}

static int change_cpu(unsigned int cpu, const char *refused)
{
	lockdep_assert_held(&cpu_mutex);

	if (nr_events || (registered_pmu && perf_pmu_context_users(registered_pmu, pmu_cpu)))
		return gpu_pmu_refuse(-EBUSY,
				      "GPU events are open on CPU %u, so %s until they close",
				      pmu_cpu, refused);

	WRITE_ONCE(pmu_cpu, cpu);
	return 0;
}

static int cpu_going_down(unsigned int cpu)
{
	unsigned int other = cpumask_any_but(cpu_online_mask, cpu);
	int err = 0;

	/* A kexec takes CPUs down too, and must not be refused. */
	mutex_lock(&cpu_mutex);
	if (cpu == pmu_cpu && other < nr_cpu_ids && system_state == SYSTEM_RUNNING)
		err = change_cpu(other, "it cannot go offline");
	mutex_unlock(&cpu_mutex);

	return err;
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(pmu_cpu));
}

static ssize_t cpumask_store(struct device *dev, struct device_attribute *attr, const char *buf,
			     size_t len)
{
	unsigned int cpu;
	int err;

	err = kstrtouint(buf, 10, &cpu);
	if (err)
		return err;

	/*
	 * A CPU that is still active has yet to pass cpu_going_down(), so the mutex holds it up.
	 * Taking the hotplug lock here could deadlock with an unload.
	 */
	mutex_lock(&cpu_mutex);
	if (cpu >= nr_cpu_ids || !cpu_active(cpu))
		err = -ENODEV;
	else if (cpu != pmu_cpu)
		err = change_cpu(cpu, "cpumask cannot change");
	mutex_unlock(&cpu_mutex);

	return err ?: len;
}
static DEVICE_ATTR_RW(cpumask);

static struct attribute *cpumask_attrs[] = {
	&dev_attr_cpumask.attr,
	NULL
};

const struct attribute_group gpu_pmu_cpumask_group = {
	.attrs = cpumask_attrs,
};

/* The lowest online CPU is normally the boot CPU, which stays online through a suspend. */
int gpu_pmu_hotplug_init(struct pmu *pmu)
{
	int ret;

	cpus_read_lock();
	mutex_lock(&cpu_mutex);
	registered_pmu = pmu;
	pmu_cpu = cpumask_first(cpu_online_mask);
	mutex_unlock(&cpu_mutex);
	ret = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "perf/gpu:online", NULL,
						   cpu_going_down);
	cpus_read_unlock();
	if (ret < 0)
		return ret;

	hotplug_state = ret;
	return 0;
}

void gpu_pmu_hotplug_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
