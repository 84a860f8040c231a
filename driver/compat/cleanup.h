/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * guard() and scoped_guard() hold a lock until the end of a scope. Linux has had them since 6.5
 * and 6.1.79. For earlier kernels, this defines the part of them that the core uses.
 */
#ifndef _GPU_PMU_COMPAT_CLEANUP_H
#define _GPU_PMU_COMPAT_CLEANUP_H

#include <linux/mutex.h>

#ifndef HAVE_GUARD
#define DEFINE_LOCK_GUARD_0(name, lock, unlock, field)					\
	struct name##_guard { field; };							\
	static inline void name##_leave(struct name##_guard *_T) { unlock; }		\
	static inline struct name##_guard name##_enter(void)				\
	{										\
		struct name##_guard state, *_T = &state;				\
											\
		lock;									\
		return state;								\
	}

struct mutex_guard {
	struct mutex *held;	/* until the scope ends */
};

static inline void mutex_leave(struct mutex_guard *state)
{
	mutex_unlock(state->held);
}

static inline struct mutex_guard mutex_enter(struct mutex *mutex)
{
	mutex_lock(mutex);
	return (struct mutex_guard) { mutex };
}

#define __cleanup(function)	__attribute__((__cleanup__(function)))
#define GUARD(name, variable)	struct name##_guard variable __cleanup(name##_leave) = name##_enter
#define guard(name)		GUARD(name, __UNIQUE_ID(guard))
#define scoped_guard(name, ...) \
	for (GUARD(name, scope)(__VA_ARGS__), *done = NULL; !done; done = &scope)
#endif

#endif
