/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_COMPAT_PERF_EVENT_H
#define _GPU_PMU_COMPAT_PERF_EVENT_H

#include <linux/perf_event.h>

static inline u64 perf_attr_config3(const struct perf_event_attr *attr)
{
#ifdef HAVE_PERF_CONFIG3
	return attr->config3;
#else
	return 0;
#endif
}

/*
 * Where perf counts the events that share this one's PMU and CPU, which lasts as
 * long as the PMU. NULL if the event was never installed.
 */
static inline const int *perf_event_context_count(const struct perf_event *event)
{
#ifdef HAVE_PERF_PMU_CONTEXT
	return event->pmu_ctx ? (const int *)&event->pmu_ctx->nr_events : NULL;
#else
	return event->ctx ? &event->ctx->nr_events : NULL;
#endif
}

#endif
