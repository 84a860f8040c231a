// SPDX-License-Identifier: MIT
/*
 * JSON: one object for each report.
 */
#include "json.h"
#include "row.h"

static void add_index(struct json_object *to, const char *key, int index)
{
	if (index == WHOLE)
		json_add_null(to, key);
	else
		json_add_number(to, key, index);
}

static void add_gpu(struct json_object *object, const struct gpupmu_gpu *gpu)
{
	json_add_number(object, "gpu", gpupmu_gpu_index(gpu));
	json_add_text(object, "name", gpupmu_gpu_name(gpu));
	json_add_text(object, "bus_id", gpupmu_gpu_bus_id(gpu));
	json_add_text(object, "uuid", gpupmu_gpu_uuid(gpu));
	json_add_text(object, "source", gpupmu_gpu_source(gpu));
	json_add_bool(object, "simulated", gpupmu_gpu_simulated(gpu));
}

static void add_row(struct json_object *object, const struct row *row)
{
	const struct place *place = &row->place;
	struct json_object *marks;

	add_index(object, "gpu", place->gpu ? (int)gpupmu_gpu_index(place->gpu) : WHOLE);
	add_index(object, "tile", place->tile);
	add_index(object, "link", place->link);
	add_index(object, "core", place->core);
	json_add_text(object, "group", row->what.group);
	json_add_text(object, "name", row->what.name);
	if (row->value.type == VALUE_UINT)
		json_add_number(object, "value", row->value.u);
	else
		json_add_real(object, "value", value_real(row->value));
	json_add_text(object, "measure", row->what.measure);

	marks = json_add_array(object, "marks");
	for (int i = 0; i < NR_MARKS; i++)
		if (row->marks & 1 << i)
			json_add_text(marks, NULL, mark_names[i]);
}

bool print_json(FILE *file, const struct report *report)
{
	struct json_object *top = json_start(), *list;
	bool ok;

	json_add_number(top, "time_ns", report->time_ns);
	json_add_number(top, "passes", report->nr_passes);

	list = json_add_array(top, "gpus");
	for (size_t i = 0; i < report->nr_gpus; i++)
		add_gpu(json_add_object(list, NULL), report->gpus[i]);

	list = json_add_array(top, "results");
	for (size_t i = 0; i < report->nr_rows; i++)
		add_row(json_add_object(list, NULL), &report->rows[i]);

	ok = json_print(file, top, report->interval);
	json_object_put(top);
	return ok;
}
