/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_HOTPLUG_H
#define GPUPMU_HOTPLUG_H

#include "util.h"

/**
 * struct hotplug - where the news comes from; any of these may be -1
 * @uevents: hears of the real sysfs
 * @inotify: hears of a copy of it, and of /dev
 * @nodes: the watch on /dev
 */
struct hotplug {
	int uevents;
	int inotify;
	int nodes;
};

/* Even after a failure, @hotplug can be waited on. */
bool hotplug_open(struct hotplug *hotplug, const char *sysfs, struct error *error);
void hotplug_close(struct hotplug *hotplug);

/* Sleeps until a GPU may have come or gone, or else, returning false, until @other is readable. */
bool hotplug_wait(struct hotplug *hotplug, int other);

#endif
