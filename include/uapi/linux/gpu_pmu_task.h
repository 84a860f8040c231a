/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * User ABI of the "gpu_task" perf PMU, which counts the GPUs' work for tasks and cgroups. See
 * Documentation/tools/jobs.rst. Include <linux/gpu_pmu.h> to get this file.
 */
#ifndef _UAPI_LINUX_GPU_PMU_TASK_H
#define _UAPI_LINUX_GPU_PMU_TASK_H

/* perf_event_attr.type is in /sys/bus/event_source/devices/gpu_task/type. */
#define GPU_PMU_TASK_NAME		"gpu_task"

/**
 * enum gpu_pmu_task_event - perf_event_attr.config; config1 is the device mask, or zero for all
 * @GPU_PMU_TASK_BUSY: ns during which a GPU worked for the job, summed over the GPUs
 * @GPU_PMU_TASK_ENERGY: uJ
 * @GPU_PMU_TASK_LINK_BYTES_TX: payload bytes sent to other GPUs
 * @GPU_PMU_TASK_LINK_BYTES_RX: payload bytes received from other GPUs
 * @GPU_PMU_TASK_MEMORY_INTEGRAL: the job's GPU memory over time, in KiB times ms
 * @GPU_PMU_TASK_MEMORY_USED: the most GPU memory that the job has held at once so far, in KiB
 * @GPU_PMU_TASK_SHARED: ns during which a GPU of the job had other users too, so that the job's
 *	counts are estimates; summed over the GPUs
 * @GPU_PMU_TASK_UNAVAILABLE: ns during which the job's counts may have missed something; summed
 *	over the GPUs
 * @GPU_PMU_TASK_USAGE: has a raw sample for each &struct gpu_pmu_usage. It is system-wide, so it
 *	needs CAP_PERFMON or a perf_event_paranoid of 0, and is only for the first pid namespace.
 */
enum gpu_pmu_task_event {
	GPU_PMU_TASK_BUSY		= 0,
	GPU_PMU_TASK_ENERGY		= 1,
	GPU_PMU_TASK_LINK_BYTES_TX	= 2,
	GPU_PMU_TASK_LINK_BYTES_RX	= 3,
	GPU_PMU_TASK_MEMORY_INTEGRAL	= 4,
	GPU_PMU_TASK_MEMORY_USED	= 5,
	GPU_PMU_TASK_SHARED		= 6,
	GPU_PMU_TASK_UNAVAILABLE	= 7,
	GPU_PMU_TASK_USAGE		= 8,
};

/*
 * What one user without CAP_PERFMON may have. A job is the events that count once between them,
 * and a process is counted for each of its jobs. All such users together have
 * %GPU_PMU_TASK_SHARES times as much, and the callers with CAP_PERFMON as much again.
 */
#define GPU_PMU_TASK_MAX_EVENTS		4096
#define GPU_PMU_TASK_MAX_JOBS		128
#define GPU_PMU_TASK_MAX_PROCESSES	32768
#define GPU_PMU_TASK_SHARES		16

/* The first four events are divided among a GPU's users. Their numbers index the arrays below. */
#define GPU_PMU_USAGE_AMOUNTS		4
#define GPU_PMU_USAGE_MAX_USERS		255
#define GPU_PMU_USER_ANCESTORS		8
#define GPU_PMU_USER_MAX_MEMORY		0x10000000000ULL	/* KiB */

/* User flag: the process had let go of the GPU by the end of the interval. */
#define GPU_PMU_USER_LEFT		0x1
/* User flag: the driver accounts its busy time, which is thus no estimate. */
#define GPU_PMU_USER_OWN_BUSY		0x2
/* User flag: the driver does not say how much memory it has. */
#define GPU_PMU_USER_NO_MEMORY		0x4

/**
 * struct gpu_pmu_user - what one process used of one GPU in one interval
 * @amounts: its shares
 * @memory: the GPU memory that it held when it was last seen, in KiB
 * @start_time: field 22 of /proc/PID/stat, or zero if the process ended before that was read
 * @cgroup: the id of its cgroup in the unified hierarchy, or zero if that is not known
 * @pid: its process id; or zero for all the users that cannot be named
 * @uid: the owner of the files in /proc/PID, who is root for a set-uid program; or -1 if not known
 * @ancestors: its parent's process id, then its grandparent's and so on; zero past the last known
 * @comm: its name, with a NUL. It may hold any other byte.
 * @flags: the GPU_PMU_USER_* flags
 * @pending: if the process has ended or left, the mask of the amounts whose sensors have yet to
 *	show its last work. The next usage then lists the process again.
 * @settled: if the process has left, the mask of the amounts whose sensors had shown all of its
 *	work before this interval. It has no share of those, even as the GPU's only user.
 */
struct gpu_pmu_user {
	__aligned_u64 amounts[GPU_PMU_USAGE_AMOUNTS];
	__aligned_u64 memory;
	__aligned_u64 start_time;
	__aligned_u64 cgroup;
	__u32 pid;
	__u32 uid;
	__u32 ancestors[GPU_PMU_USER_ANCESTORS];
	char comm[16];
	__u32 flags;
	__u16 pending;
	__u16 settled;
};

/* Usage flag: the users could not be told, so any job may have missed something. */
#define GPU_PMU_USAGE_BLIND		0x1

/**
 * struct gpu_pmu_usage - who used one GPU in one interval
 * @since_ns: when the interval began, on CLOCK_MONOTONIC. While the GPU's users are followed
 *	without a break, that is when the last interval ended.
 * @until_ns: when it ended
 * @amounts: what the whole GPU counted. The users' shares add up to this at most.
 * @device: the N of devN
 * @flags: %GPU_PMU_USAGE_BLIND or zero
 * @offered: mask of the amounts that this GPU has
 * @missed: mask of those that had a gap in the interval
 * @privileged: mask of those that the driver keeps from ordinary users
 * @nr_users: length of @users, up to %GPU_PMU_USAGE_MAX_USERS
 * @users: each process that had a context or a queue on the GPU at some time in the interval, once
 */
struct gpu_pmu_usage {
	__aligned_u64 since_ns;
	__aligned_u64 until_ns;
	__aligned_u64 amounts[GPU_PMU_USAGE_AMOUNTS];
	__u32 device;
	__u32 flags;
	__u32 offered;
	__u32 missed;
	__u32 privileged;
	__u32 nr_users;
	struct gpu_pmu_user users[];
};

#endif /* _UAPI_LINUX_GPU_PMU_TASK_H */
