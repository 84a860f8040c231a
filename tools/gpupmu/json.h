/* SPDX-License-Identifier: MIT */
/*
 * Building JSON. Each json_add_*() sets @key of an object, or with no @key appends to
 * an array. A lack of memory is remembered, so that only the end need be checked.
 */
#ifndef GPUPMU_JSON_H
#define GPUPMU_JSON_H

#include <json-c/json.h>
#include <stdio.h>

#include "util.h"

/* An empty object, for json_object_put(). */
struct json_object *json_start(void);

struct json_object *json_add_object(struct json_object *to, const char *key);
struct json_object *json_add_array(struct json_object *to, const char *key);
void json_add_null(struct json_object *to, const char *key);
/* null if it is NULL or empty. */
void json_add_text(struct json_object *to, const char *key, const char *text);
void json_add_bool(struct json_object *to, const char *key, bool truth);
void json_add_number(struct json_object *to, const char *key, uint64_t number);
/* null if it is not finite. */
void json_add_real(struct json_object *to, const char *key, double number);

/* These two return false if memory has been short since json_start(). */
bool json_is_whole(void);
bool json_print(FILE *file, struct json_object *top, bool one_line);

#endif
