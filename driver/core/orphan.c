// SPDX-License-Identifier: GPL-2.0-only
/*
 * Software events that have outlived the GPU events of their group.
 *
 * perf moves such an event into this PMU's context and leaves it there, but it
 * holds no reference to the module, and using it after an unload crashes. So
 * the module pins itself for them. perf does not say when they go: we look.
 */
#include <linux/module.h>
#include <linux/workqueue.h>

#include "compat/perf_event.h"
#include "core.h"

#define RECHECK_JIFFIES (HZ / 10)

/* perf's count of the events in our context, where we have seen one (gpu_pmu_mutex). */
static DEFINE_PER_CPU(const int *, nr_in_context);
static bool pinned;

static bool have_orphans(void)
{
	const int *nr;
	int cpu;

	for_each_possible_cpu(cpu) {
		nr = per_cpu(nr_in_context, cpu);
		if (nr && READ_ONCE(*nr))
			return true;
	}
	return false;
}

static void recheck(struct work_struct *work);
static DECLARE_DELAYED_WORK(recheck_work, recheck);

/* While a GPU event is open it pins the module, and its close will look again. */
static void update_pin(void)
{
	bool pin = list_empty(&gpu_pmu_events) && have_orphans();

	if (pin)
		schedule_delayed_work(&recheck_work, RECHECK_JIFFIES);
	if (pin && !pinned)
		__module_get(THIS_MODULE);
	else if (!pin && pinned)
		module_put(THIS_MODULE);
	pinned = pin;
}

static void recheck(struct work_struct *work)
{
	mutex_lock(&gpu_pmu_mutex);
	update_pin();
	mutex_unlock(&gpu_pmu_mutex);
}

/* For an event that has just left gpu_pmu_events, and still pins the module. */
void gpu_pmu_check_orphans(struct perf_event *event)
{
	const int *nr = perf_event_context_count(event);

	lockdep_assert_held(&gpu_pmu_mutex);

	if (nr)
		per_cpu(nr_in_context, event->cpu) = nr;
	update_pin();
}

void gpu_pmu_orphans_exit(void)
{
	cancel_delayed_work_sync(&recheck_work);
}
