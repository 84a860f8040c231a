/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_HOTPLUG_H
#define GPUPMU_HOTPLUG_H

#include "util.h"

/* @uevents hears of the real sysfs, and @inotify of a copy. Either may be -1. */
struct hotplug {
	int uevents;
	int inotify;
};

/* Even after a failure, @hotplug can be waited on. */
bool hotplug_open(struct hotplug *hotplug, const char *sysfs, struct error *error);

/* Sleeps until a GPU may have come or gone, or else, returning false, until @other is readable. */
bool hotplug_wait(struct hotplug *hotplug, int other);

#endif
