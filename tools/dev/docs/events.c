// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints Documentation/tools/events.rst, from the catalog.
 */
#include <linux/gpu_pmu.h>
#include <stdio.h>

enum { PLAIN, EACH, WITH_SET, STREAM, LOST, GAP };

static const struct event {
	int unit, number, how;
	const char *name, *measure, *scale, *description;
} events[] = {
#define EVENT(unit, number, name, quantity, measure, scale, how, description)		\
	{ GPU_PMU_UNIT_##unit, GPU_PMU_##number, how, name, measure, scale, description },
#include "gpu_pmu_catalog.h"
#undef EVENT
	{}
};

static const struct unit {
	const char *name, *instance, *text;
} units[GPU_PMU_UNIT_DYNAMIC] = {
	[GPU_PMU_UNIT_DEVICE] = {
		"device", "link",
		"What any GPU may have. Reasons for throttling can overlap, so they need not sum\n"
		"to ``throttled``. Times are summed like any count: on a GPU with ``busy`` for\n"
		"each of eight tiles, a second can give eight. For ``unavailable``, see\n"
		":ref:`gaps`."
	},
	[GPU_PMU_UNIT_XGMI] = { "xgmi", "link", "AMD's links between GPUs." },
	[GPU_PMU_UNIT_OA] = { "oa", NULL,
		"Intel's Observation Architecture: see :doc:`/hardware/oa`." },
	[GPU_PMU_UNIT_AIC] = { "aic", "core", "Ascend's cube cores: see :doc:`/hardware/aicore`." },
	[GPU_PMU_UNIT_AIV] = { "aiv", "core",
		"Ascend's vector cores: see :doc:`/hardware/aicore`." },
};

static void print_rule(void)
{
	puts("==============================  =====  ==============  ==========================");
}

static void print_heading(int number)
{
	const struct unit *unit = &units[number];
	int width = printf("\nUnit %d: %s\n", number, unit->name) - 2;

	while (width--)
		putchar('=');
	printf("\n\n%s\n\n", unit->text);
	print_rule();
	printf("%-32s%-7s%-16s%s\n", "Name", "Event", "Measure", "Meaning");
	print_rule();
}

static void print_event(const struct event *event)
{
	char name[64], count[64] = "";

	snprintf(name, sizeof(name), "``%s``", event->name);
	if (event->measure)
		snprintf(count, sizeof(count), "%s%s%s", event->scale ?: "",
			 event->scale ? " " : "", event->measure);

	printf("%-32s%-7d%-16s%s", name, event->number, count, event->description);
	if (event->how == EACH)
		printf("; per %s", units[event->unit].instance);
	puts(event->how == WITH_SET ? "; needs ``set=``" : "");
}

int main(void)
{
	/* In pieces, as checkpatch would take it for this file's. */
	printf(".. %s-License-Identifier: GPL-2.0-only\n", "SPDX");
	puts(".. Do not edit: \"make events-page\" writes this from include/gpu_pmu_catalog.h.\n\n"
	     "======\nEvents\n======\n\n"
	     "A name means the same on every GPU, and its numbers never change. perf lists only\n"
	     "the events that some present device has: :doc:`/hardware/gpus` says "
	       "which those are. A\n"
	     "driver may bring more (:doc:`/api/providers`).\n\n"
	     "perf scales a count to the measure below; ``read()`` does not. Totals are 64 bits\n"
	     "wide, whatever the hardware's width. ``/sys/class/gpu_pmu/devN/events/<name>``\n"
	     "reads ``exact``, or ``sampled`` if that device's count is an estimate.");

	for (const struct event *event = events; event->name; event++) {
		if (event == events || event->unit != event[-1].unit)
			print_heading(event->unit);
		print_event(event);
		if (event->unit != event[1].unit)
			print_rule();
	}
	return fflush(stdout) != 0;
}
