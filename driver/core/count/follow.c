// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following a GPU's users. While a job selects the GPU, a provider that can name the users is asked
 * for them. That is one more claim on the GPU, so flushes and stalls work as they do for counters.
 */
#include "count.h"

/* Call this when the GPU's followers or its device have changed. */
void gpu_pmu_follow_review(struct gpu_pmu_gpu *gpu)
{
	bool followed = gpu->nr_followers && gpu->dev && gpu->dev->knows_users;
	unsigned int other_claims = gpu->nr_claims - gpu->followed;

	lockdep_assert_held(&gpu_pmu_count_lock);

	if (followed == gpu->followed)
		return;

	gpu->followed = followed;
	gpu->nr_claims = other_claims + followed;
	if (other_claims) {
		gpu_pmu_request_for_jobs(gpu);
	} else {
		gpu->logged = 0;
		gpu_pmu_push_restart(gpu);
	}
}

/* Adds (@change is 1) or removes (-1) a follower of @gpus, including those that come later. */
void gpu_pmu_follow(u64 gpus, int change)
{
	struct gpu_pmu_gpu *gpu;

	scoped_guard(count_lock) {
		for_each_gpu(gpu, gpus) {
			gpu->nr_followers += change;
			if (gpus != GPU_PMU_ALL_GPUS)
				WRITE_ONCE(gpu->nr_named, gpu->nr_named + change);
			gpu_pmu_follow_review(gpu);
		}
	}
	gpu_pmu_request_wake();
}
