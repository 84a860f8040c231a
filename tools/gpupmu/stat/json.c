// SPDX-License-Identifier: MIT
/*
 * JSON: one object for each report. To json-c, NULL is both null and a failure.
 */
#include <json-c/json.h>

#include "row.h"

/* Takes @value in any case. No @key appends to an array. */
static bool add(struct json_object *to, const char *key, struct json_object *value)
{
	if (to && value &&
	    !(key ? json_object_object_add(to, key, value) : json_object_array_add(to, value)))
		return true;
	json_object_put(value);
	return false;
}

static bool add_text(struct json_object *to, const char *key, const char *text)
{
	return add(to, key, json_object_new_string(text));
}

static bool add_value(struct json_object *to, const char *key, struct value value)
{
	char text[VALUE_TEXT_SIZE];

	if (value.type == VALUE_UINT)
		return add(to, key, json_object_new_uint64(value.u));
	if (value.type == VALUE_FLOAT)
		return add(to, key, json_object_new_double_s(value.f, value_text(value, text)));
	return to && !json_object_object_add(to, key, NULL);
}

static bool add_number(struct json_object *to, const char *key, int number)
{
	return add_value(to, key, number == WHOLE ? (struct value) {} : uint_value(number));
}

static bool add_gpu(struct json_object *list, const struct gpupmu_gpu *gpu)
{
	struct json_object *object = json_object_new_object();

	return add(list, NULL, object) &&
	       add_number(object, "gpu", gpupmu_gpu_index(gpu)) &&
	       add_text(object, "name", gpupmu_gpu_name(gpu)) &&
	       add_text(object, "bus_id", gpupmu_gpu_bus_id(gpu)) &&
	       add_text(object, "uuid", gpupmu_gpu_uuid(gpu)) &&
	       add_text(object, "source", gpupmu_gpu_source(gpu)) &&
	       add(object, "simulated", json_object_new_boolean(gpupmu_gpu_simulated(gpu)));
}

static struct json_object *add_array(struct json_object *to, const char *key)
{
	struct json_object *array = json_object_new_array();

	return add(to, key, array) ? array : NULL;
}

static bool add_row(struct json_object *list, const struct row *row)
{
	struct json_object *object = json_object_new_object(), *marks;
	const struct place *place = &row->place;
	bool ok;

	ok = add(list, NULL, object) &&
	     add_number(object, "gpu", place->gpu ? (int)gpupmu_gpu_index(place->gpu) : WHOLE) &&
	     add_number(object, "tile", place->tile) &&
	     add_number(object, "link", place->link) &&
	     add_number(object, "core", place->core) &&
	     add_text(object, "group", row->what.group) &&
	     add_text(object, "name", row->what.name) &&
	     add_value(object, "value", row->value) &&
	     add_text(object, "unit", row->what.measure);

	marks = ok ? add_array(object, "marks") : NULL;
	for (int i = 0; marks && i < NR_MARKS; i++)
		if (row->marks & 1 << i && !add_text(marks, NULL, mark_names[i]))
			return false;
	return marks;
}

static bool fill(struct json_object *top, const struct report *report)
{
	struct json_object *list;

	if (!add_value(top, "time_ns", uint_value(report->time_ns)) ||
	    !add_number(top, "passes", report->nr_passes))
		return false;

	list = add_array(top, "gpus");
	for (size_t i = 0; i < report->nr_gpus; i++)
		if (!add_gpu(list, report->gpus[i]))
			return false;

	list = add_array(top, "results");
	for (size_t i = 0; i < report->nr_rows; i++)
		if (!add_row(list, &report->rows[i]))
			return false;
	return list;
}

bool print_json(FILE *file, const struct report *report)
{
	int flags = report->interval ? JSON_C_TO_STRING_PLAIN :
				       JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	struct json_object *top = json_object_new_object();
	const char *text = NULL;
	bool ok;

	if (fill(top, report))
		text = json_object_to_json_string_ext(top, flags | JSON_C_TO_STRING_NOSLASHESCAPE);
	ok = text;
	if (ok)
		fprintf(file, "%s\n", text);
	json_object_put(top);
	return ok;
}
