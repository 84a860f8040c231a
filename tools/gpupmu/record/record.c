// SPDX-License-Identifier: MIT
/*
 * gpupmu record: its options, and the choice of OA's set and tiles.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpus.h"
#include "oa/finder.h"
#include "options.h"
#include "recorder.h"

#define DEFAULT_PERIOD_NS	1000000
#define MIN_INTERVAL_MS		10
#define MAX_INTERVAL_MS		60000

static const struct format * const formats[] = { &csv_format, &trace_format, &i915_format };

/**
 * struct request - the command line, and what had to be made for it
 * @xml: the value of --xml
 * @key: that of --set
 * @format: that of --format
 * @gpus: those of --gpu
 * @events: those of -e
 * @metrics: those of -M
 * @sysfs: that of --sysfs
 * @finder: has the tiles of --tile, and finds the set
 * @recording: the rest
 * @fixed: the metrics if there is no set
 */
struct request {
	const char *xml;
	const char *key;
	const struct format *format;
	char *gpus;
	char *events;
	char *metrics;
	const char *sysfs;
	struct set_finder finder;
	struct recording recording;
	struct metric_set fixed;
};

static bool parse_period(const char *text, uint64_t *period_ns)
{
	if (parse_duration(text, 0, period_ns) && *period_ns && *period_ns <= 1000 * NS_PER_SECOND)
		return true;
	say("--period takes 1ns to 1000s with its unit, as in 100us; not \"%s\"", text);
	return false;
}

static bool parse_format(const char *name, const struct format **format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*format = formats[i];
		if (!strcasecmp(name, formats[i]->name))
			return true;
	}
	say("--format takes csv, trace or i915-perf, not \"%s\"", name);
	return false;
}

static bool parse_step(const char *text, uint64_t *interval_ns)
{
	unsigned int ms;

	if (!parse_interval(text, MIN_INTERVAL_MS, MAX_INTERVAL_MS, &ms))
		return false;
	*interval_ns = ms * NS_PER_MS;
	return true;
}

static bool parse_call_graph(const char *text, const char **call_graph)
{
	*call_graph = !strcasecmp(text, "fp") ? "fp" : !strcasecmp(text, "dwarf") ? "dwarf" : NULL;
	if (!*call_graph)
		say("--call-graph takes fp or dwarf, not \"%s\"", text);
	return *call_graph;
}

static bool add_output(struct outputs *outputs, const char *path)
{
	for (size_t i = 0; i < outputs->nr; i++) {
		if (!strcmp(path, outputs->all[i].path)) {
			say("the output %s is given twice", path);
			return false;
		}
	}
	if (outputs->nr == MAX_OUTPUTS) {
		say("there can be at most %d outputs", MAX_OUTPUTS);
		return false;
	}
	outputs->all[outputs->nr++].path = path;
	return true;
}

static bool pick_format(struct output *output, const struct format *given)
{
	const char *extension = strcmp(output->path, "-") ? strrchr(output->path, '.') : ".csv";

	output->format = given;
	for (size_t i = 0; !given && extension && i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(extension, formats[i]->extension))
			output->format = formats[i];
	if (!output->format)
		say("%s does not end in .csv, .json or .i915perf: give --format", output->path);
	return output->format;
}

static bool take_option(void *data, int key, const char *value)
{
	struct request *request = data;
	struct recording *recording = &request->recording;

	recording->needs_oa |= key == 'x' || key == 's' || key == 't' || key == 'p';
	switch (key) {
	case 'e':
		return append_list(&request->events, value);
	case 'M':
		return append_list(&request->metrics, value);
	case 'I':
		return parse_step(value, &recording->tracks.interval_ns);
	case OPTION_LINK_PEAK:
		return parse_link_peak(value, &recording->tracks.link_peak);
	case OPTION_STACKS:
		recording->call_graph = recording->call_graph ?: "fp";
		return true;
	case OPTION_CALL_GRAPH:
		return parse_call_graph(value, &recording->call_graph);
	case 'x':
		request->xml = value;
		return true;
	case 's':
		request->key = value;
		return true;
	case 'g':
		return append_list(&request->gpus, value);
	case 't':
		return parse_tiles(value, &request->finder.selection.tiles);
	case OPTION_SYSFS:
		request->sysfs = value;
		return true;
	case 'p':
		return parse_period(value, &recording->subject.period_ns);
	case 'o':
		return add_output(&recording->outputs, value);
	default:
		return parse_format(value, &request->format);
	}
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu record [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
		 "Record what the GPUs and COMMAND do while it runs, or the GPUs until Ctrl-C.",
	.options = {
		{ 'o', "output", "FILE", ".json, .csv or .i915perf; may be repeated (-, stdout)" },
		{ 'f', "format", "FORMAT", "csv, trace or i915-perf, whatever the extension" },
		GPU_OPTION,
		{ 'e', "events", "LIST", "tracks in place of the usual, such as busy,temperature" },
		{ 'M', "metrics", "LIST", "the same: Summary (the usual), groups or metrics" },
		{ 'I', "interval", "TIME", "of a track's points, 10ms to 60s; bare, in ms" },
		LINK_PEAK_OPTION,
		{ OPTION_STACKS, "stacks", NULL, "also record COMMAND's CPU stacks, with perf" },
		{ OPTION_CALL_GRAPH, "call-graph", "HOW", "the same, unwound by fp or dwarf (fp)" },
		{ 's', "set", "SET", "for OA, such as RenderBasic; else the fixed counters" },
		{ 'x', "xml", "FILE", "an oa-*.xml of Mesa or IGT, in place of the installed" },
		TILE_OPTION,
		{ 'p', "period", "TIME", "of an OA sample, in ns, us, ms or s (1ms)" },
		SYSFS_OPTION,
	},
	.operands = OPERANDS_COMMAND,
	.take = take_option,
};

/* Whether the outputs can hold all that the options ask for. */
static bool check_wishes(const struct recording *recording)
{
	bool has_trace = outputs_have(&recording->outputs, &trace_format);

	if (recording->call_graph && !recording->command)
		say("--stacks is for a command: give one after --");
	else if (recording->call_graph && !has_trace)
		say("only a trace holds stacks: give -o FILE.json");
	else if (recording->needs_oa && names_tracks(recording) && !has_trace)
		say("only a trace holds both OA and the tracks of -e, -M or -I: %s",
		    "give -o FILE.json");
	else
		return true;
	return false;
}

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct request *request)
{
	int status = read_options(&syntax, argc, argv, request);
	struct recording *recording = &request->recording;
	struct outputs *outputs = &recording->outputs;

	if (status >= 0)
		return status;

	if (optind < argc)
		recording->command = argv + optind;
	if (!outputs->nr)
		add_output(outputs, "-");
	if (request->format && outputs->nr > 1) {
		say("--format is for one output; several go by their extensions");
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < outputs->nr; i++)
		if (!pick_format(&outputs->all[i], request->format))
			return EXIT_USAGE;

	recording->tracks.events = request->events;
	recording->tracks.metrics = request->metrics;
	recording->needs_oa |= outputs_have(outputs, &i915_format);
	return check_wishes(recording) ? -1 : EXIT_USAGE;
}

/* Scans, and finds the OA units unless the options name only tracks. */
static bool find_units(struct request *request, struct error *error)
{
	struct recording *recording = &request->recording;
	struct set_finder *finder = &request->finder;
	struct gpupmu *ctx = finder->ctx;

	if (recording->needs_oa)
		return finder_open_gpus(finder, request->gpus, error);
	if (names_tracks(recording))
		return (gpupmu_scan(ctx) > 0 || fail(error, "%s", gpupmu_error(ctx))) &&
		       find_gpus(ctx, request->gpus, &finder->selection.devices, error);

	if (!oa_scan(ctx, error) ||
	    !find_gpus(ctx, request->gpus, &finder->selection.devices, error) ||
	    !finder_open(finder, error))
		return false;
	/* A CSV file's columns must not depend on whether a driver happens to refuse. */
	recording->needs_oa = finder->nr_units && outputs_have(&recording->outputs, &csv_format);
	return true;
}

/* With no set, units of any model can share a recording. The real ones come first. */
static bool pick_fixed(struct request *request, struct error *error)
{
	struct subject *subject = &request->recording.subject;
	const struct set_finder *finder = &request->finder;
	const struct oa_unit *units = finder->units;
	size_t nr = 1;

	while (nr < finder->nr_units &&
	       (finder->selection.devices || units[nr].simulated == units->simulated))
		nr++;
	subject->units = units;
	subject->nr_units = nr;
	subject->set = &request->fixed;
	return set_of_counters(&request->fixed, 0, error);
}

static bool pick_set(struct request *request, struct error *error)
{
	struct subject *subject = &request->recording.subject;
	struct set_finder *finder = &request->finder;
	const struct set_choice *choice;

	finder->need_equations = request->xml;
	if (finder_choose(finder, request->key, error) <= 0)
		return false;

	choice = finder->choices;
	if (finder->nr_choices > 1 || (finder->selection.devices && finder->nr_kinds > 1))
		return fail(error, "a set is for one model, and dev%u and dev%u differ: %s",
			    choice->kind->units->device,
			    (finder->nr_choices > 1 ? choice[1].kind :
			     &finder->kinds[choice->kind == finder->kinds])->units->device,
			    "give --gpu with GPUs of one model");
	if (!finder_load(finder, error))
		return false;

	subject->units = choice->kind->units;
	subject->nr_units = choice->kind->nr_units;
	subject->loaded = choice->loaded;
	subject->set = choice_metrics(choice);
	return true;
}

static void pick_metrics(struct subject *subject)
{
	const struct metric_set *set = subject->set;
	struct value slots[OA_SLOT_METRICS] = {};

	for (size_t unit = 0; unit < subject->nr_units; unit++) {
		oa_fill_variables(&subject->units[unit], slots);
		for (size_t i = 0; i < set->nr_metrics; i++)
			subject->shown[i] |= is_available(&set->metrics[i].availability, slots);
	}
}

static bool prepare(struct request *request, struct error *error)
{
	struct recording *recording = &request->recording;
	struct subject *subject = &recording->subject;

	recording->tracks.gpus = request->finder.selection.devices;
	if (!request->finder.nr_units)
		return true;
	if (!(request->xml || request->key ? pick_set : pick_fixed)(request, error))
		return false;
	pick_metrics(subject);

	for (size_t i = 0; i < recording->outputs.nr; i++) {
		const struct format *format = recording->outputs.all[i].format;

		if (format->check && !format->check(subject, error))
			return false;
	}
	return true;
}

static int run(struct request *request)
{
	struct error error;
	struct child child;
	bool ok;

	request->finder.ctx = open_context(request->sysfs, &error);
	request->recording.ctx = request->finder.ctx;
	if (!request->finder.ctx ||
	    (request->xml && !metric_file_read(&request->finder.given, request->xml, &error)) ||
	    !find_units(request, &error))
		return exit_status(false, &error);
	if (!child_prepare(&child))
		return EXIT_FAILURE;

	ok = prepare(request, &error);
	if (ok)
		ok = record(&request->recording, &child);
	else
		say("%s", error.text);

	finder_unload(&request->finder);
	return child_finish(&child) ?: ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int cmd_record(int argc, char **argv)
{
	struct request request = { .recording.subject.period_ns = DEFAULT_PERIOD_NS };
	int status = parse_options(argc, argv, &request);

	if (status < 0)
		status = run(&request);

	free(request.gpus);
	free(request.events);
	free(request.metrics);
	set_free(&request.fixed);
	finder_free(&request.finder);
	gpupmu_free(request.finder.ctx);
	return status;
}
