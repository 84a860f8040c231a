// SPDX-License-Identifier: GPL-2.0-only
/*
 * Jobs that cannot be done under perf's locks, such as waking a provider, turning a unit on, and
 * writing to the kernel log. Even queue_work() can deadlock there, so an irq_work comes first.
 */
#include <linux/irq_work.h>

#include "count.h"

static LLIST_HEAD(jobs);

static void queue_jobs(struct irq_work *work)
{
	struct llist_node *first = llist_del_all(&jobs);
	struct gpu_pmu_job *job, *next;

	llist_for_each_entry_safe(job, next, first, node) {
		atomic_xchg(&job->listed, 0);
		mod_delayed_work(system_highpri_wq, &job->work, 0);
	}
}

static struct irq_work kick = IRQ_WORK_INIT_HARD(queue_jobs);

void gpu_pmu_defer(struct gpu_pmu_job *job)
{
	if (!atomic_xchg(&job->listed, 1) && llist_add(&job->node, &jobs))
		irq_work_queue(&kick);
}

/* Waits until the deferred jobs are in the workqueue, where they can be cancelled. */
void gpu_pmu_defer_sync(void)
{
	irq_work_sync(&kick);
	/* The irq_work may have been running on two CPUs, and the sync waits for only one. */
	synchronize_rcu();
}
