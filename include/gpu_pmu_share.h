/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A job's share of one GPU in one interval. The kernel and the library both use this rule: a job
 * that has all of the GPU's users gets all that the GPU counted, except for the amounts that are
 * settled for all of them. Otherwise the job gets the shares of its own processes, which
 * tools/lib/hw/users/divide.c has made, and those are estimates.
 *
 * Include <linux/gpu_pmu.h> first.
 */
#ifndef GPU_PMU_SHARE_H
#define GPU_PMU_SHARE_H

/* Starts as all zeros. */
struct gpu_pmu_share {
	__u64 amounts[GPU_PMU_USAGE_AMOUNTS];
	__u64 memory;		/* in KiB, of all the members */
	__u64 memory_kept;	/* that of the members which still use the GPU */
	__u64 shared_ns;
	__u32 nr_members;
	__u16 settled;		/* mask of the amounts that are settled for all members */
};

/* Call this for each user that belongs to the job. */
static inline void gpu_pmu_share_add(struct gpu_pmu_share *share, const struct gpu_pmu_user *user)
{
	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++)
		share->amounts[i] += user->amounts[i];
	share->memory += user->memory;
	if (!(user->flags & GPU_PMU_USER_LEFT))
		share->memory_kept += user->memory;
	share->settled = share->nr_members ? share->settled & user->settled : user->settled;
	share->nr_members++;
}

static inline void gpu_pmu_share_end(struct gpu_pmu_share *share, const struct gpu_pmu_usage *usage)
{
	if (!share->nr_members)
		return;

	if (share->nr_members < usage->nr_users) {
		share->shared_ns = usage->until_ns - usage->since_ns;
		return;
	}
	for (int i = 0; i < GPU_PMU_USAGE_AMOUNTS; i++)
		if (!(share->settled >> i & 1))
			share->amounts[i] = usage->amounts[i];
}

#endif
