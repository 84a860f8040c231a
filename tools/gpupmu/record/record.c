// SPDX-License-Identifier: MIT
/*
 * gpupmu record: its options, and the choice of set and tiles.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpus.h"
#include "oa/control.h"
#include "oa/xml.h"
#include "options.h"
#include "recorder.h"

#define DEFAULT_PERIOD_NS	1000000

static const struct format * const formats[] = { &csv_format, &trace_format, &i915_format };

/**
 * struct request - the command line, and what had to be made for it
 * @xml: the value of --xml
 * @key: that of --set
 * @format: that of --format
 * @gpus: those of --gpu
 * @selection: the tiles
 * @recording: the rest
 * @file: the sets in @xml
 * @counters: the metrics if there is no @xml
 * @fresh: the set was loaded for this recording
 */
struct request {
	const char *xml;
	const char *key;
	const struct format *format;
	char *gpus;
	struct oa_selection selection;
	struct recording recording;
	struct metric_file file;
	struct metric_set counters;
	bool fresh;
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

static bool add_output(struct recording *recording, const char *path)
{
	for (size_t i = 0; i < recording->nr_outputs; i++) {
		if (!strcmp(path, recording->outputs[i].path)) {
			say("the output %s is given twice", path);
			return false;
		}
	}
	if (recording->nr_outputs == MAX_OUTPUTS) {
		say("there can be at most %d outputs", MAX_OUTPUTS);
		return false;
	}
	recording->outputs[recording->nr_outputs++].path = path;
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

	switch (key) {
	case 'x':
		request->xml = value;
		return true;
	case 's':
		request->key = value;
		return true;
	case 'g':
		return append_list(&request->gpus, value);
	case 't':
		return parse_tiles(value, &request->selection.tiles);
	case 'p':
		return parse_period(value, &request->recording.period_ns);
	case 'o':
		return add_output(&request->recording, value);
	default:
		return parse_format(value, &request->format);
	}
}

static const struct syntax syntax = {
	.usage = "Usage: gpupmu record [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
		 "Record OA counters while COMMAND runs, or until Ctrl-C.",
	.options = {
		{ 'x', "xml", "FILE", "an oa-*.xml of Mesa or IGT, for the set and its metrics" },
		{ 's', "set", "SET", "a set in FILE, or a loaded one; else the fixed counters" },
		GPU_OPTION,
		TILE_OPTION,
		{ 'p', "period", "TIME", "between reports, in ns, us, ms or s (1ms)" },
		{ 'o', "output", "FILE", ".csv, .json or .i915perf; may be repeated (-, stdout)" },
		{ 'f', "format", "FORMAT", "csv, trace or i915-perf, whatever the extension" },
	},
	.operands = OPERANDS_COMMAND,
	.take = take_option,
};

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct request *request)
{
	int status = read_options(&syntax, argc, argv, request);
	struct recording *recording = &request->recording;

	if (status >= 0)
		return status;

	if (optind < argc)
		recording->command = argv + optind;
	if (!recording->nr_outputs)
		add_output(recording, "-");
	if (request->format && recording->nr_outputs > 1) {
		say("--format is for one output; several go by their extensions");
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < recording->nr_outputs; i++)
		if (!pick_format(&recording->outputs[i], request->format))
			return EXIT_USAGE;
	return -1;
}

static bool pick_set_in_file(struct request *request, struct error *error)
{
	struct subject *subject = &request->recording.subject;
	const char *key = request->key;
	uint64_t id;

	if (!metric_file_read(&request->file, request->xml, error))
		return false;

	if (key && parse_number(key, UINT16_MAX, &id)) {
		if (!oa_find_loaded(key, &subject->loaded, error))
			return false;
		key = subject->loaded.uuid;
	}
	subject->set = metric_file_find(&request->file, key, error);
	return subject->set;
}

static bool pick_set(struct request *request, struct error *error)
{
	struct subject *subject = &request->recording.subject;
	const struct oa_chip *chip = NULL;

	if (request->xml)
		return pick_set_in_file(request, error);

	if (request->key) {
		if (!oa_find_loaded(request->key, &subject->loaded, error))
			return false;
		chip = oa_chip_by_name(subject->loaded.chip);
		if (!chip)
			return fail(error, "this gpupmu cannot read the reports of a %s",
				    subject->loaded.chip);
	}
	subject->set = &request->counters;
	return set_of_counters(&request->counters, chip, error);
}

static bool pick_gpus(struct request *request, struct error *error)
{
	struct gpupmu *ctx = gpupmu_new();
	bool ok = ctx ? find_gpus(ctx, request->gpus, &request->selection.devices, error) :
			fail(error, "out of memory");

	gpupmu_free(ctx);
	return ok;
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

	if (request->xml || request->key)
		request->selection.chip = subject->set->chip->name;
	if (!oa_find_units(&request->selection, &subject->units, &subject->nr_units, error))
		return false;
	pick_metrics(subject);

	if (request->xml && !oa_load_set(subject->set, subject->units, subject->nr_units,
					 &subject->loaded, &request->fresh, error))
		return false;

	for (size_t i = 0; i < recording->nr_outputs; i++) {
		const struct format *format = recording->outputs[i].format;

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

	if (!child_prepare(&child))
		return EXIT_FAILURE;

	ok = prepare(request, &error);
	if (ok)
		ok = record(&request->recording, &child);
	else
		say("%s", error.text);

	if (request->fresh && !oa_remove_set(&request->recording.subject.loaded, &error))
		say("%s", error.text);
	return child_finish(&child) ?: ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int cmd_record(int argc, char **argv)
{
	struct request request = { .recording.period_ns = DEFAULT_PERIOD_NS };
	int status = parse_options(argc, argv, &request);
	struct error error;

	if (status < 0 && pick_set(&request, &error) && pick_gpus(&request, &error))
		status = run(&request);
	else if (status < 0)
		status = exit_status(false, &error);

	free(request.gpus);
	free(request.recording.subject.units);
	set_free(&request.counters);
	metric_file_free(&request.file);
	return status;
}
