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

#endif
