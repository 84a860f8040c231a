/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_COMPAT_PERF_EVENT_H
#define _GPU_PMU_COMPAT_PERF_EVENT_H

#include <linux/perf_event.h>

/* Whether a word after config2 is set. */
static inline bool perf_attr_later_configs(const struct perf_event_attr *attr)
{
#if defined(HAVE_PERF_CONFIG4)
	return attr->config3 || attr->config4;
#elif defined(HAVE_PERF_CONFIG3)
	return attr->config3;
#else
	return false;
#endif
}

static inline void perf_sample_set_raw(struct perf_sample_data *data, struct perf_event *event,
				       struct perf_raw_record *raw)
{
#if defined(HAVE_PERF_SAVE_RAW_EVENT)
	perf_sample_save_raw_data(data, event, raw);
#elif defined(HAVE_PERF_SAVE_RAW)
	perf_sample_save_raw_data(data, raw);
#else
	data->raw = raw;
	data->sample_flags |= PERF_SAMPLE_RAW;
#endif
}

static inline bool perf_event_is_mapped(const struct perf_event *event)
{
#ifdef HAVE_PERF_MMAP_REFCOUNT
	return refcount_read(&event->mmap_count);
#else
	return atomic_read(&event->mmap_count);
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
