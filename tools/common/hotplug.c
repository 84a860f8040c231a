// SPDX-License-Identifier: MIT
/*
 * Hearing that GPUs or their drivers have come or gone.
 */
#include <errno.h>
#include <limits.h>
#include <linux/netlink.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hotplug.h"

#define KERNEL_UEVENTS	1

/* A driver adds its files over some time, with events along the way. */
#define SETTLE_MS	200

/* NVIDIA's nodes are made by a program, at any time after its driver loads, with no uevent. */
#define LATE_NODES	"nvidia"

bool hotplug_open(struct hotplug *hotplug, const char *sysfs, struct error *error)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	char drm[PATH_MAX];

	snprintf(drm, sizeof(drm), "%s/class/drm", sysfs);
	hotplug->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	inotify_add_watch(hotplug->inotify, drm, IN_CREATE | IN_DELETE | IN_MOVE);
	hotplug->nodes = inotify_add_watch(hotplug->inotify, "/dev", IN_CREATE);

	hotplug->uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				  NETLINK_KOBJECT_UEVENT);
	if (hotplug->uevents < 0 || bind(hotplug->uevents, (void *)&address, sizeof(address)))
		return fail(error, "cannot listen for uevents: %m");
	return true;
}

void hotplug_close(struct hotplug *hotplug)
{
	if (hotplug->uevents >= 0)
		close(hotplug->uevents);
	if (hotplug->inotify >= 0)
		close(hotplug->inotify);
}

/* A uevent is only a hint to look at sysfs, so its sender does not matter. */
static bool is_about_gpus(const char *message, size_t len)
{
	static const char * const subsystems[] = { "drm", "pci", "hwmon", "event_source" };
	char field[32];

	/* A display's connectors send these all the time. */
	if (!strncmp(message, "change@", strlen("change@")))
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(subsystems); i++)
		if (memmem(message, len, field,
			   snprintf(field, sizeof(field), "SUBSYSTEM=%s", subsystems[i]) + 1))
			return true;
	return false;
}

static bool drain_files(const struct hotplug *hotplug)
{
	char buffer[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	bool changed = false;
	ssize_t len;

	while ((len = read(hotplug->inotify, buffer, sizeof(buffer))) > 0) {
		for (char *at = buffer; at < buffer + len; at += sizeof(*event) + event->len) {
			event = (void *)at;
			changed |= event->wd != hotplug->nodes || !event->len ||
				   !strncmp(event->name, LATE_NODES, strlen(LATE_NODES));
		}
	}
	return changed;
}

static bool drain(const struct hotplug *hotplug)
{
	bool changed = drain_files(hotplug);
	char message[8192] = {};
	ssize_t len;

	/* ENOBUFS: some were dropped, and could have been anything. */
	while ((len = read(hotplug->uevents, message, sizeof(message))) > 0 || errno == ENOBUFS)
		changed |= len < 0 || is_about_gpus(message, len);
	return changed;
}

bool hotplug_wait(struct hotplug *hotplug, int other)
{
	struct pollfd fds[] = {
		{ other, POLLIN, 0 },
		{ hotplug->uevents, POLLIN, 0 },
		{ hotplug->inotify, POLLIN, 0 },
	};

	while (!drain(hotplug)) {
		if (fds[0].revents)
			return false;
		poll(fds, ARRAY_SIZE(fds), -1);
	}

	usleep(SETTLE_MS * 1000);
	drain(hotplug);
	return true;
}
