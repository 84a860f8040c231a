// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PMU's CPU, on which perf schedules all GPU events.
 *
 * Open events never move. perf_pmu_migrate_context() enables disabled events, races with opens,
 * and gives a ring two writers. So the CPU changes only while no event is open, and until then a
 * write to cpumask or an offline of that CPU is refused.
 */
#include <linux/cpu.h>

#include "perf.h"

/* gpu_pmu_mutex guards these three, and is taken inside the CPU hotplug lock. */
unsigned int gpu_pmu_cpu, gpu_pmu_nr_open;
static struct pmu *registered_pmu;

static int hotplug_state;

static int change_cpu(unsigned int cpu, const char *refused)
{
	lockdep_assert_held(&gpu_pmu_mutex);

	if (gpu_pmu_nr_open ||
	    (registered_pmu && perf_pmu_context_users(registered_pmu, gpu_pmu_cpu)))
		return gpu_pmu_refuse(-EBUSY,
				      "GPU events are open on CPU %u, so %s until they close",
				      gpu_pmu_cpu, refused);

	WRITE_ONCE(gpu_pmu_cpu, cpu);
	return 0;
}

static int cpu_going_down(unsigned int cpu)
{
	unsigned int other = cpumask_any_but(cpu_online_mask, cpu);

	/* A kexec takes CPUs down too, and must not be refused. */
	guard(mutex)(&gpu_pmu_mutex);
	if (cpu != gpu_pmu_cpu || other >= nr_cpu_ids || system_state != SYSTEM_RUNNING)
		return 0;
	return change_cpu(other, "it cannot go offline");
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(gpu_pmu_cpu));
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
	guard(mutex)(&gpu_pmu_mutex);
	if (cpu >= nr_cpu_ids || !cpu_active(cpu))
		return -ENODEV;
	if (cpu != gpu_pmu_cpu)
		err = change_cpu(cpu, "cpumask cannot change");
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
	cpus_read_lock();
	scoped_guard(mutex, &gpu_pmu_mutex) {
		registered_pmu = pmu;
		gpu_pmu_cpu = cpumask_first(cpu_online_mask);
	}
	hotplug_state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "perf/gpu:online",
							     NULL, cpu_going_down);
	cpus_read_unlock();

	return min(hotplug_state, 0);
}

void gpu_pmu_hotplug_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
