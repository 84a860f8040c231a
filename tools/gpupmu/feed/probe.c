// SPDX-License-Identifier: MIT
/*
 * gpupmu probe: what the daemon would make of each GPU, with no module and no root.
 */
#include <getopt.h>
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
		printf("  %-26s %-8s", fed_events[i].name, finding->sampled ? "sampled" : "exact");
		if (finding->gap)
			printf("no rate: %s\n", finding->gap);
		else
			printf("%.1f %s\n", rate(survey, i), fed_events[i].rate_unit);
	}
	for (size_t i = 0; i < NR_FED_EVENTS; i++)
		if (!survey->findings[i].offered)
			printf("  %-26s absent  %s\n", fed_events[i].name, why_absent(survey, i));
	putchar('\n');
}

/* Everything here is printable ASCII already. */
static void print_member(const char *before, const char *key, const char *text)
{
	printf("%s\"%s\": \"", before, key);
	for (; *text; text++)
		printf(*text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	putchar('"');
}

static void print_json(const struct survey *survey)
{
	const char *comma = "";

	print_member("  {", "bus_id", survey->gpu->bus_id);
	print_member(", ", "name", survey->gpu->name);
	print_member(", ", "uuid", survey->gpu->uuid);
	print_member(", ", "source", survey->origins);
	if (survey->problem)
		print_member(", ", "error", survey->problem);

	printf(",\n   \"events\": [");
	for (size_t i = 0; i < NR_FED_EVENTS; i++) {
		if (!survey->findings[i].offered)
			continue;
		print_member(*comma ? ",\n    {" : "\n    {", "name", fed_events[i].name);
		printf(", \"exact\": %s, \"rate\": ",
		       survey->findings[i].sampled ? "false" : "true");
		printf(survey->findings[i].gap ? "null" : "%.6f", rate(survey, i));
		print_member(", ", "rate_unit", fed_events[i].rate_unit);
		if (survey->findings[i].gap)
			print_member(", ", "error", survey->findings[i].gap);
		putchar('}');
		comma = ",";
	}

	printf("],\n   \"absent\": [");
	comma = "";
	for (size_t i = 0; !survey->problem && i < NR_FED_EVENTS; i++) {
		if (survey->findings[i].offered)
			continue;
		print_member(*comma ? ",\n    {" : "\n    {", "name", fed_events[i].name);
		print_member(", ", "reason", why_absent(survey, i));
		putchar('}');
		comma = ",";
	}
	printf("]}");
}

/* A GPU that hangs is reported from a copy of its own, as its thread still has the first. */
static void survey_all(struct gpu **gpus, int nr, bool json)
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
			fputs(i ? ",\n" : "\n", stdout);
		(json ? print_json : print_text)(survey);
		if (survey != &hung)
			gpu_free(gpus[i]);
	}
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
		fputs("{\"devices\": [", stdout);
	else if (!nr)
		printf("No GPU was found in %s.\n", sysfs);
	survey_all(gpus, nr, json);
	if (json)
		puts("]}");

	if (!fflush(stdout))
		return EXIT_SUCCESS;
	say("cannot write the result: %m");
	return EXIT_FAILURE;
}
