// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CPU on which perf schedules GPU events, and moving them to another.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>

#include "core.h"

/* Serialises moves, and writes to the next two. Taken inside the CPU hotplug lock. */
static DEFINE_MUTEX(move_mutex);
static int pmu_cpu = -1;
static int dying_cpu = -1;
static enum cpuhp_state hotplug_state;

int gpu_pmu_cpu(void)
{
	return READ_ONCE(pmu_cpu);
}

/*
 * Our events leave a CPU before perf stops its others, with which they may share a
 * ring. A ring has one writer, so the sampling timer waits until that CPU is gone.
 */
bool gpu_pmu_rings_shared(void)
{
	int cpu = READ_ONCE(dying_cpu);

	return cpu >= 0 && cpu_online(cpu);
}

/* Returns perf's context for our events on @cpu, which is never freed, or NULL. */
static struct perf_event_context *context_on(int cpu)
{
	struct perf_event_context *ctx = NULL;
	struct gpu_pmu_event *ev;

	mutex_lock(&gpu_pmu_mutex);
	list_for_each_entry(ev, &gpu_pmu_events, entry)
		if (!ctx && READ_ONCE(ev->perf->cpu) == cpu)
			ctx = READ_ONCE(ev->perf->ctx);
	mutex_unlock(&gpu_pmu_mutex);

	return ctx;
}

static bool swap_state(struct perf_event *event, enum perf_event_state from,
		       enum perf_event_state to)
{
	bool swapped;

	raw_spin_lock_irq(&event->ctx->lock);
	swapped = event->state == from;
	if (swapped)
		WRITE_ONCE(event->state, to);
	raw_spin_unlock_irq(&event->ctx->lock);

	return swapped;
}

/*
 * perf_pmu_migrate_context() enables every disabled event that it moves, but
 * leaves one in error as it is. So disabled events travel in that state, which
 * the enable ioctl clears just the same. Disabling them again afterwards would
 * instead undo any enable that had been waiting for the move to end.
 */
static void park(struct perf_event *event, bool *parked)
{
	*parked = swap_state(event, PERF_EVENT_STATE_OFF, PERF_EVENT_STATE_ERROR);
}

/*
 * A move makes perf forget that a software leader is in our context. Linux 6.1 would
 * bring it in again for its next GPU sibling, and take our context's mutex twice.
 * Needs the leader's ctx->mutex.
 */
void gpu_pmu_mend_leader(struct perf_event *leader)
{
	if (is_software_event(leader) && !in_software_context(leader))
		leader->group_caps &= ~PERF_EV_CAP_SOFTWARE;
}

static void unpark(struct perf_event *event, bool *parked)
{
	gpu_pmu_mend_leader(event->group_leader);
	if (*parked)
		swap_state(event, PERF_EVENT_STATE_ERROR, PERF_EVENT_STATE_OFF);
	*parked = false;
}

static void visit_events(int cpu, void (*visit)(struct perf_event *event, bool *parked))
{
	struct perf_event_context *ctx = context_on(cpu);
	struct gpu_pmu_event *ev;
	struct perf_event *event;

	if (!ctx)
		return;

	mutex_lock(&ctx->mutex);
	mutex_lock(&gpu_pmu_mutex);
	list_for_each_entry(ev, &gpu_pmu_events, entry) {
		event = ev->perf;
		if (READ_ONCE(event->ctx) != ctx || !(event->attach_state & PERF_ATTACH_CONTEXT))
			continue;

		visit(event, &ev->parked);
		if (event->group_leader->pmu != &gpu_pmu)
			visit(event->group_leader, &ev->leader_parked);
	}
	mutex_unlock(&gpu_pmu_mutex);
	mutex_unlock(&ctx->mutex);
}

static void move_events(int from, int to)
{
	lockdep_assert_held(&move_mutex);

	/* This also keeps us off the PMU before it is registered and after. */
	if (from == to || !context_on(from))
		return;

	visit_events(from, park);
	gpu_pmu_hold_pass(from);
	perf_pmu_migrate_context(&gpu_pmu, from, to);
	gpu_pmu_hold_pass(-1);
	visit_events(to, unpark);
}

static int cpu_coming_up(unsigned int cpu)
{
	mutex_lock(&move_mutex);
	if (dying_cpu == cpu)
		WRITE_ONCE(dying_cpu, -1);
	mutex_unlock(&move_mutex);

	return 0;
}

static int cpu_going_down(unsigned int cpu)
{
	unsigned int other = cpumask_any_but(cpu_online_mask, cpu);

	mutex_lock(&move_mutex);
	if (pmu_cpu == cpu && other < nr_cpu_ids)
		WRITE_ONCE(pmu_cpu, other);
	if (context_on(cpu))
		WRITE_ONCE(dying_cpu, cpu);
	/* An open that crossed with a move may have left an event on any CPU. */
	move_events(cpu, pmu_cpu);
	mutex_unlock(&move_mutex);

	return 0;
}

/* Its ring may be shared with the old CPU's events, and a ring has one writer. */
static bool any_sampling(void)
{
	struct gpu_pmu_event *ev;
	bool found = false;

	mutex_lock(&gpu_pmu_mutex);
	list_for_each_entry(ev, &gpu_pmu_events, entry)
		found |= is_sampling_event(ev->perf);
	mutex_unlock(&gpu_pmu_mutex);

	return found;
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", gpu_pmu_cpu());
}

static ssize_t cpumask_store(struct device *dev, struct device_attribute *attr, const char *buf,
			     size_t len)
{
	unsigned int cpu;
	int from, err;

	err = kstrtouint(buf, 10, &cpu);
	if (err)
		return err;

	/*
	 * A CPU that is still active has yet to pass cpu_going_down(), so the mutex
	 * holds it up. Taking the hotplug lock here could deadlock with an unload.
	 */
	mutex_lock(&move_mutex);
	if (cpu >= nr_cpu_ids || !cpu_active(cpu)) {
		err = -ENODEV;
	} else if (any_sampling()) {
		err = -EBUSY;
	} else {
		from = pmu_cpu;
		WRITE_ONCE(pmu_cpu, cpu);
		move_events(from, cpu);
	}
	mutex_unlock(&move_mutex);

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

int gpu_pmu_cpu_init(void)
{
	int ret;

	cpus_read_lock();
	pmu_cpu = cpumask_first(cpu_online_mask);
	ret = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "perf/gpu:online",
						   cpu_coming_up, cpu_going_down);
	cpus_read_unlock();
	if (ret < 0)
		return ret;

	hotplug_state = ret;
	return 0;
}

void gpu_pmu_cpu_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
