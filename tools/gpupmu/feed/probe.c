// SPDX-License-Identifier: MIT
/*
 * gpupmu probe: what the daemon would make of each GPU, with no module and no root.
 */
#include <getopt.h>
#include <json-c/json.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "discover.h"

/* Several refreshes of the slowest firmware, at the daemon's own interval. */
#define WATCH_NS	500000000
#define INTERVAL_US	10000

#define HUNG_SECONDS	10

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

static void add_string(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

static struct json_object *add_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

static struct json_object *append_object(struct json_object *array)
{
	struct json_object *item = json_object_new_object();

	json_object_array_add(array, item);
	return item;
}

static void describe_event(struct json_object *object, const struct survey *survey, size_t event)
{
	const struct finding *finding = &survey->findings[event];

	add_string(object, "name", fed_event_name(event));
	if (!finding->offered) {
		add_string(object, "reason", why_absent(survey, event));
		return;
	}

	json_object_object_add(object, "exact", json_object_new_boolean(!finding->sampled));
	json_object_object_add(object, "rate",
			       finding->gap ? NULL : json_object_new_double(rate(survey, event)));
	add_string(object, "rate_unit", fed_events[event].rate_unit);
	if (finding->gap)
		add_string(object, "error", finding->gap);
}

static void describe(struct json_object *object, const struct survey *survey)
{
	struct json_object *events, *absent;

	add_string(object, "bus_id", survey->gpu->bus_id);
	add_string(object, "name", survey->gpu->name);
	add_string(object, "uuid", survey->gpu->uuid);
	add_string(object, "source", survey->origins);
	if (survey->problem)
		add_string(object, "error", survey->problem);

	events = add_array(object, "events");
	absent = add_array(object, "absent");
	for (size_t i = 0; i < NR_FED_EVENTS; i++) {
		if (survey->findings[i].offered)
			describe_event(append_object(events), survey, i);
		else if (!survey->problem)
			describe_event(append_object(absent), survey, i);
	}
}

/*
 * Adds each GPU to @devices, or prints it if that is NULL. One that hangs is reported
 * from a copy of its own, as its thread still has the first.
 */
static void survey_all(struct gpu **gpus, int nr, struct json_object *devices)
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

		if (devices)
			describe(append_object(devices), survey);
		else
			print_text(survey);
		if (survey != &hung)
			gpu_free(gpus[i]);
	}
}

static void print_json(struct gpu **gpus, int nr)
{
	const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
			  JSON_C_TO_STRING_NOSLASHESCAPE;
	struct json_object *root = json_object_new_object();

	survey_all(gpus, nr, add_array(root, "devices"));
	puts(json_object_to_json_string_ext(root, style));
	json_object_put(root);
}

int cmd_probe(int argc, char **argv)
{
	static const struct option known[] = {
		{ "sysfs", required_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	const char *sysfs = "/sys";
	struct gpu *gpus[MAX_GPUS];
	bool json = false;
	int option, nr;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) != -1) {
		if (option == 's') {
			sysfs = optarg;
		} else if (option == 'j') {
			json = true;
		} else if (option == 'h') {
			puts("Usage: gpupmu probe [--sysfs DIR] [--json]\n"
			     "Read each GPU for half a second, and show the events that it would offer.");
			return EXIT_SUCCESS;
		} else {
			return bad_option(option, argv);
		}
	}
	if (optind < argc) {
		say("probe takes no argument such as \"%s\"", argv[optind]);
		return EXIT_USAGE;
	}

	nr = discover(sysfs, gpus);
	if (nr < 0) {
		say("cannot look for GPUs in %s: %s", sysfs, strerror(-nr));
		return EXIT_FAILURE;
	}

	if (json)
		print_json(gpus, nr);
	else if (!nr)
		printf("No GPU was found in %s.\n", sysfs);
	else
		survey_all(gpus, nr, NULL);

	if (!fflush(stdout))
		return EXIT_SUCCESS;
	say("cannot write the result: %m");
	return EXIT_FAILURE;
}
