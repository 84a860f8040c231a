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

#include "discover.h"
#include "json.h"
#include "options.h"

/* Several refreshes of the slowest firmware, at the daemon's own interval. */
#define WATCH_NS	500000000
#define INTERVAL_US	10000

#define HUNG_SECONDS	10

struct request {
	const char *sysfs;
	bool json;
};

/* One event, summed over tiles and links. @gap says why it has no rate, or is NULL. */
struct finding {
	bool offered;
	bool sampled;
	const char *gap;
	uint64_t total;
};

/* @problem is why there is nothing to show. */
struct survey {
	struct gpu *gpu;
	pthread_t thread;
	const char *problem;
	char origins[GPU_PMU_SOURCE_SIZE];
	uint64_t elapsed_ns;
	struct finding findings[NR_FED_EVENTS];
};

static void take_readings(struct survey *survey, struct reader *reader)
{
	uint64_t now, amount = 0;

	for (size_t i = 0; i < reader->nr_counters; i++)
		reader->counters[i].wanted = true;
	reader_read(reader);
	now = monotonic_ns();

	for (size_t i = 0; i < reader->nr_counters; i++) {
		struct counter *counter = &reader->counters[i];
		struct finding *finding = &survey->findings[fed_event_index(counter->event)];

		finding->offered = true;
		finding->sampled |= counter->sampled;
		if (counter->valid && accumulator_step(&counter->acc, &counter->scale,
						       counter->reading, now, &amount))
			finding->total += amount;
		else
			finding->gap = *reader->error ? reader->error : "some readings were missed";
	}
}

static void *watch(void *arg)
{
	struct survey *survey = arg;
	struct gpu *gpu = survey->gpu;
	uint64_t start = 0;

	if (gpu_suspended(gpu))
		survey->problem = "it is suspended, and reading it would wake it";
	else if (!gpu_probe(gpu))
		survey->problem = gpu->error;
	gpu_origins(gpu, survey->origins, sizeof(survey->origins));

	while (!survey->problem && survey->elapsed_ns < WATCH_NS) {
		if (start)
			usleep(INTERVAL_US);
		for (struct reader *reader = gpu->readers; reader < readers_end(gpu); reader++)
			take_readings(survey, reader);
		start = start ?: monotonic_ns();
		survey->elapsed_ns = monotonic_ns() - start;
	}
	return NULL;
}

static double rate(const struct survey *survey, size_t event)
{
	return (double)survey->findings[event].total / fed_events[event].per_unit * NS_PER_SECOND /
	       survey->elapsed_ns;
}

static const char *why_absent(const struct survey *survey, size_t event)
{
	const struct gpu *gpu = survey->gpu;

	if (*gpu->absent[event])
		return gpu->absent[event];
	return *gpu->error ? gpu->error : "no source has it for this GPU";
}

static void print_text(const struct survey *survey)
{
	const struct gpu *gpu = survey->gpu;

	if (survey->problem) {
		printf("%s: nothing to count: %s\n\n", gpu->bus_id, survey->problem);
		return;
	}

	printf("%s: %s, from %s\n", gpu->bus_id, gpu->name, survey->origins);
	for (size_t i = 0; i < NR_FED_EVENTS; i++) {
		const struct finding *finding = &survey->findings[i];

		if (!finding->offered)
			continue;
		printf("  %-26s %-8s", fed_event_name(i), finding->sampled ? "sampled" : "exact");
		if (finding->gap)
			printf("no rate: %s\n", finding->gap);
		else
			printf("%.1f %s\n", rate(survey, i), fed_events[i].rate_unit);
	}
	for (size_t i = 0; i < NR_FED_EVENTS; i++)
		if (!survey->findings[i].offered)
			printf("  %-26s absent  %s\n", fed_event_name(i), why_absent(survey, i));
	putchar('\n');
}

static void describe_event(struct json_object *object, const struct survey *survey, size_t event)
{
	const struct finding *finding = &survey->findings[event];

	json_add_text(object, "name", fed_event_name(event));
	if (!finding->offered) {
		json_add_text(object, "reason", why_absent(survey, event));
		return;
	}

	json_add_bool(object, "exact", !finding->sampled);
	json_add_real(object, "rate", finding->gap ? NAN : rate(survey, event));
	json_add_text(object, "rate_measure", fed_events[event].rate_unit);
	json_add_text(object, "error", finding->gap);
}

static void describe(struct json_object *object, const struct survey *survey)
{
	struct json_object *events, *absent;

	json_add_text(object, "bus_id", survey->gpu->bus_id);
	json_add_text(object, "name", survey->gpu->name);
	json_add_text(object, "uuid", survey->gpu->uuid);
	json_add_text(object, "source", survey->origins);
	json_add_text(object, "error", survey->problem);

	events = json_add_array(object, "events");
	absent = json_add_array(object, "absent");
	for (size_t i = 0; i < NR_FED_EVENTS; i++) {
		if (survey->findings[i].offered)
			describe_event(json_add_object(events, NULL), survey, i);
		else if (!survey->problem)
			describe_event(json_add_object(absent, NULL), survey, i);
	}
}

/*
 * Adds each GPU to @list for JSON, or else prints it. One that hangs is reported
 * from a copy of its own, as its thread still has the first.
 */
static void survey_all(struct gpu **gpus, int nr, bool json, struct json_object *list)
{
	static struct survey surveys[MAX_GPUS];
	struct timespec deadline;

	for (int i = 0; i < nr; i++) {
		surveys[i].gpu = gpus[i];
		if (pthread_create(&surveys[i].thread, NULL, watch, &surveys[i]))
			watch(&surveys[i]);
	}

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += HUNG_SECONDS;
	for (int i = 0; i < nr; i++) {
		struct gpu stub = {};
		struct survey hung = { .gpu = &stub, .problem = "reading it does not end" };
		const struct survey *survey = &surveys[i];

		if (survey->thread && pthread_timedjoin_np(survey->thread, NULL, &deadline)) {
			memcpy(stub.bus_id, gpus[i]->bus_id, sizeof(stub.bus_id));
			survey = &hung;
		}

		if (json)
			describe(json_add_object(list, NULL), survey);
		else
			print_text(survey);
		if (survey != &hung)
			gpu_free(gpus[i]);
	}
}

static bool print_json(struct gpu **gpus, int nr, struct error *error)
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
	struct gpu *gpus[MAX_GPUS];
	int nr = discover(request->sysfs, gpus);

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
