/* SPDX-License-Identifier: MIT */
/*
 * Reading JSON back, for the commands that make their text from it.
 */
#ifndef GPUPMU_JSON_READ_H
#define GPUPMU_JSON_READ_H

#include "json.h"

#define member			json_object_object_get

/* Takes NULL for an empty array. */
static inline struct json_object *item_at(struct json_object *array, size_t i)
{
	return array ? json_object_array_get_idx(array, i) : NULL;
}

#define for_each_item(item, array) \
	for (size_t item##_i = 0; ((item) = item_at(array, item##_i)); item##_i++)

/* "" for null. */
static inline const char *text_of(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

#endif
