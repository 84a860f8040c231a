// SPDX-License-Identifier: MIT
/*
 * gpupmu probe: what the daemon would make of each GPU, with no module and no root.
 */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "hw/poller.h"
#include "json.h"
#include "options.h"

#define WATCH_NS	NS_PER_SECOND
#define LOOK_US		100000

#define HUNG_SECONDS	10

struct request {
	const char *sysfs;
	bool json;
};

struct survey {
	struct poller *poller;
	pthread_t thread;
	bool missed[GPU_PMU_FEED_MAX_COUNTERS];
};

struct finding {
	bool offered, sampled, gap;
	double rate;
};

static void *watch(void *arg)
{
	struct survey *survey = arg;
	struct poller *poller = survey->poller;
	uint64_t end;

	gpupmu_poller_run(poller, false);
	if (poller->state != POLLER_READY)
		return NULL;

	poller->active = true;
	poller->probe_ns = POLLER_NEVER;
	for_each_count(count, poller)
		count->wanted = count->offered;
	gpupmu_poller_run(poller, true);
	end = monotonic_ns() + WATCH_NS;
	for (bool last = false; !last;) {
		uint64_t due = gpupmu_poller_due(poller);
		struct timespec until = to_timespec(due < end ? due : end);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		last = due >= end;
		gpupmu_poller_run(poller, last);
		for (size_t i = 0; i < poller->nr_counts; i++)
			survey->missed[i] |= !poller->counts[i].known;
	}
	return NULL;
}

static struct finding find(const struct survey *survey, const struct known_event *event)
{
	struct finding found = {};
	double total = 0, span = 0, nr = 0;

	for_each_count(count, survey->poller) {
		if (count->offered && count->event == (event->config | GPU_PMU_CONFIG_SPAN))
			span = (double)count->total;
		if (!count->offered || count->event != event->config)
			continue;
		found.offered = true;
		found.sampled |= count->sampled;
		found.gap |= survey->missed[count - survey->poller->counts];
		total += (double)count->total;
		nr++;
	}
	if (event->quantity->combination == GPUPMU_COMBINE_MEAN)
		total /= nr;
	found.rate = total * (event->scale ? strtod(event->scale, NULL) : 1) * NS_PER_SECOND / span *
		     event->quantity->rate_scale;
	return found;
}

static void describe(struct json_object *object, const struct survey *survey, const char *problem)
{
	const struct poller *poller = survey->poller;
	struct json_object *events, *absent, *entry;
	const struct known_event *event;

	json_add_text(object, "bus_id", poller->at.bus_id);
	json_add_text(object, "name", poller->gpu->name);
	json_add_text(object, "uuid", poller->gpu->uuid);
	json_add_text(object, "source", problem ? "" : poller->origins);
	json_add_text(object, "error", problem);
	events = json_add_array(object, "events");
	absent = json_add_array(object, "absent");

	for (size_t i = 1; !problem && (event = known_event_at(i))->config >> 16 <= GPU_PMU_UNIT_XGMI;
	     i++) {
		struct finding found = find(survey, event);

		entry = json_add_object(found.offered ? events : absent, NULL);
		json_add_text(entry, "name", event->name);
		if (!found.offered) {
			json_add_text(entry, "reason", gpupmu_poller_why_absent(poller, event->config));
			continue;
		}
		json_add_bool(entry, "exact", !found.sampled);
		json_add_real(entry, "rate", found.gap ? NAN : found.rate);
		json_add_text(entry, "rate_measure", event->quantity->rate_measure);
		json_add_text(entry, "error", found.gap ? "some readings were missed" : NULL);
	}
}

static void print_text(const struct survey *survey, const char *problem)
{
	const struct poller *poller = survey->poller;
	const struct known_event *event;

	if (problem) {
		printf("%s: nothing to count: %s\n\n", poller->at.bus_id, problem);
		return;
	}

	printf("%s: %s, from %s\n", poller->at.bus_id, poller->gpu->name, poller->origins);
	for (int offered = 1; offered >= 0; offered--) {
		for (size_t i = 1; (event = known_event_at(i))->config >> 16 <= GPU_PMU_UNIT_XGMI; i++) {
			struct finding found = find(survey, event);
			const char *how = found.sampled ? "sampled" : "exact";

			if (found.offered != offered)
				continue;
			if (!offered)
				printf("  %-26s absent  %s\n", event->name,
				       gpupmu_poller_why_absent(poller, event->config));
			else if (found.gap)
				printf("  %-26s %-8sno rate: some readings were missed\n", event->name, how);
			else
				printf("  %-26s %-8s%.1f %s\n", event->name, how, found.rate,
				       event->quantity->rate_measure);
		}
	}
	putchar('\n');
}

static void survey_all(struct poller **gpus, int nr, bool json, struct json_object *list)
{
	static struct survey surveys[MAX_GPUS];
	struct timespec deadline;

	for (int i = 0; i < nr; i++) {
		surveys[i].poller = gpus[i];
		if (pthread_create(&surveys[i].thread, NULL, watch, &surveys[i]))
			watch(&surveys[i]);
	}

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += HUNG_SECONDS;
	for (int i = 0; i < nr; i++) {
		bool hung = surveys[i].thread && pthread_timedjoin_np(surveys[i].thread, NULL, &deadline);
		const char *problem = hung ? "reading it does not end" :
				      gpus[i]->state != POLLER_READY ? gpus[i]->problem : NULL;

		if (json)
			describe(json_add_object(list, NULL), &surveys[i], problem);
		else
			print_text(&surveys[i], problem);
		if (!hung)
			gpupmu_poller_free(gpus[i]);
	}
}

static bool print_json(struct poller **gpus, int nr, struct error *error)
{
	struct json_object *top = json_start();
	bool ok;

	survey_all(gpus, nr, true, json_add_array(top, "devices"));
	ok = json_print(stdout, top, false);
	json_object_put(top);
	return ok || fail(error, "out of memory");
}

static bool probe(const struct request *request, struct error *error)
{
	struct poller *gpus[MAX_GPUS];
	int nr = gpupmu_poller_discover(request->sysfs, NULL, gpus);

	if (nr < 0)
		return fail(error, "cannot look for GPUs in %s: %s", request->sysfs, strerror(-nr));
	if (request->json)
		return print_json(gpus, nr, error);

	if (!nr)
		printf("No GPU was found in %s.\n", request->sysfs);
	survey_all(gpus, nr, false, NULL);
	return true;
}

static bool take_option(void *data, int key, const char *value)
{
	struct request *request = data;

	if (key == OPTION_SYSFS)
		request->sysfs = value;
	else
		request->json = true;
	return true;
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu probe [OPTION]...\n"
		 "Read each GPU for half a second, and show the events that it would offer.",
	.options = { SYSFS_OPTION, JSON_OPTION },
	.take = take_option,
};

int cmd_probe(int argc, char **argv)
{
	struct request request = { .sysfs = "/sys" };
	int status = read_options(&syntax, argc, argv, &request);
	struct error error;

	return status < 0 ? exit_status(probe(&request, &error), &error) : status;
}
