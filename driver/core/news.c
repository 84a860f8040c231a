// SPDX-License-Identifier: GPL-2.0-only
/*
 * Getting news out from under perf's locks, to the log and to providers.
 *
 * Even queue_work() can deadlock there, so an irq_work comes first.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "core.h"

static const char * const news_text[] = {
	[GPU_PMU_NEWS_REMOVED]		= "unavailable: removed while events are open",
	[GPU_PMU_NEWS_RESET]		= "unavailable: being reset",
	[GPU_PMU_NEWS_STALLED]		= "unavailable: its updates have stopped",
	[GPU_PMU_NEWS_FAILED]		= "unavailable: its source cannot be read",
	[GPU_PMU_NEWS_BROKEN]		= "unavailable: a counter is unreadable or was reset",
	[GPU_PMU_NEWS_SLEEP]		= "unavailable: the system is going to sleep",
	[GPU_PMU_NEWS_BACK]		= "available again",
	[GPU_PMU_NEWS_START_FAILED]	= "a counter failed to start; retrying",
	[GPU_PMU_NEWS_SETUP_FAILED]	= "a unit could not be turned on, or given its set",
};

/* Returns the news that is for the log, which may be too slow to write under the mutex. */
static unsigned long take_news(unsigned int index)
{
	struct gpu_pmu_node *node;
	unsigned long news = 0;

	mutex_lock(&gpu_pmu_mutex);
	node = gpu_pmu_nodes[index];
	if (node)
		news = xchg(&node->news, 0);

	if (news & BIT(GPU_PMU_NEWS_REQUEST) && node->present && node->dev->nr_channels)
		node->dev->notify(node->dev->priv);
	if (news & BIT(GPU_PMU_NEWS_SETUP))
		queue_work(system_highpri_wq, &node->setup_work);

	news &= GENMASK(ARRAY_SIZE(news_text) - 1, 0);
	if (news && !__ratelimit(&node->log_limit))
		news = 0;
	mutex_unlock(&gpu_pmu_mutex);

	return news;
}

static DECLARE_BITMAP(nodes_with_news, GPU_PMU_MAX_DEVICES);

static void deliver(struct work_struct *work)
{
	unsigned int index, i;
	unsigned long news;

	for (index = 0; index < GPU_PMU_MAX_DEVICES; index++) {
		news = test_and_clear_bit(index, nodes_with_news) ? take_news(index) : 0;
		for_each_set_bit(i, &news, ARRAY_SIZE(news_text))
			pr_warn("dev%u: %s\n", index, news_text[i]);
	}
}

static DECLARE_WORK(deliver_work, deliver);

static void kick(struct irq_work *work)
{
	queue_work(system_highpri_wq, &deliver_work);
}

static struct irq_work kick_work = IRQ_WORK_INIT_HARD(kick);

void gpu_pmu_tell(struct gpu_pmu_node *node, enum gpu_pmu_news news)
{
	set_bit(news, &node->news);
	/* The news must be there when its node is seen to have some. */
	smp_mb__after_atomic();
	set_bit(node->index, nodes_with_news);
	irq_work_queue(&kick_work);
}

void gpu_pmu_news_exit(void)
{
	irq_work_sync(&kick_work);
	/* It may have been running on two CPUs, and the sync waits for only one. */
	synchronize_rcu();
	cancel_work_sync(&deliver_work);
}
