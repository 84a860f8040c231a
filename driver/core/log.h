/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _GPU_PMU_LOG_H
#define _GPU_PMU_LOG_H

#include <linux/printk.h>
#include <linux/ratelimit.h>

/* Logs why a call is refused, since an errno alone names no cause. Evaluates to @err. */
#define gpu_pmu_refuse(err, fmt, ...)					\
({									\
	pr_notice_ratelimited(fmt "\n", ##__VA_ARGS__);			\
	(err);								\
})

#endif
