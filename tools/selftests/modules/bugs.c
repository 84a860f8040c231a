// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commits the bug that is named in its parameter, to show that the debug
 * kernel's checkers are at work and that a report fails the run.
 */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timer.h>

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
static void __rcu *published;
static unsigned long sink;

/* Several, as a stale pointer on some stack may hide one. */
static void leak(void)
{
	int i;

	for (i = 0; i < 8; i++)
		WRITE_ONCE(sink, (unsigned long)kzalloc(1000, GFP_KERNEL));
}

static void use_after_free(void)
{
	unsigned long *object = kzalloc(sizeof(*object), GFP_KERNEL), *stale = object;

	if (!object)
		return;

	OPTIMIZER_HIDE_VAR(stale);
	kfree(object);
	WRITE_ONCE(sink, *stale);
}

static void wide_shift(void)
{
	unsigned int bits = BITS_PER_LONG;

	OPTIMIZER_HIDE_VAR(bits);
	WRITE_ONCE(sink, BIT(bits));
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void lock_inversion(void)
{
	lock_both(&first, &second);
	lock_both(&second, &first);
}

static void atomic_sleep(void)
{
	preempt_disable();
	might_sleep();
	preempt_enable();
}

static void unlocked_rcu(void)
{
	WRITE_ONCE(sink, (unsigned long)rcu_dereference(published));
}

static void never_fires(struct timer_list *timer)
{
}

/* The checker stops the timer. */
static void free_armed_timer(void)
{
	struct timer_list *timer = kzalloc(sizeof(*timer), GFP_KERNEL);

	if (!timer || !IS_ENABLED(CONFIG_DEBUG_OBJECTS_FREE)) {
		kfree(timer);
		return;
	}

	timer_setup(timer, never_fires, 0);
	mod_timer(timer, jiffies + 3600 * HZ);
	kfree(timer);
}

#define NAMED(function) { #function, function }

static const struct {
	const char *name;
	void (*commit)(void);
} bugs[] = {
	NAMED(leak),
	NAMED(use_after_free),
	NAMED(wide_shift),
	NAMED(lock_inversion),
	NAMED(atomic_sleep),
	NAMED(unlocked_rcu),
	NAMED(free_armed_timer),
};

static int commit_set(const char *name, const struct kernel_param *param)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(bugs); i++) {
		if (sysfs_streq(name, bugs[i].name)) {
			pr_info("planting %s\n", bugs[i].name);
			bugs[i].commit();
			pr_info("planted %s\n", bugs[i].name);
			return 0;
		}
	}
	return -EINVAL;
}

static const struct kernel_param_ops commit_ops = { .set = commit_set };
module_param_cb(commit, &commit_ops, NULL, 0200);

MODULE_DESCRIPTION("Deliberate bugs, for testing the checkers of a debug kernel");
MODULE_LICENSE("GPL");
