// SPDX-License-Identifier: MIT
/*
 * Building JSON. To json-c, NULL is both null and a failure.
 */
#include <math.h>

#include "json.h"

static bool whole;

static bool attach(struct json_object *to, const char *key, struct json_object *value)
{
	if (whole)
		whole = !(key ? json_object_object_add(to, key, value) :
				json_object_array_add(to, value));
	return whole;
}

static struct json_object *add(struct json_object *to, const char *key, struct json_object *value)
{
	if (!value)
		whole = false;
	if (attach(to, key, value))
		return value;
	json_object_put(value);
	return NULL;
}

struct json_object *json_start(void)
{
	struct json_object *top = json_object_new_object();

	whole = top;
	return top;
}

struct json_object *json_add_object(struct json_object *to, const char *key)
{
	return add(to, key, json_object_new_object());
}

struct json_object *json_add_array(struct json_object *to, const char *key)
{
	return add(to, key, json_object_new_array());
}

void json_add_null(struct json_object *to, const char *key)
{
	attach(to, key, NULL);
}

void json_add_text(struct json_object *to, const char *key, const char *text)
{
	if (text && *text)
		add(to, key, json_object_new_string(text));
	else
		json_add_null(to, key);
}

void json_add_bool(struct json_object *to, const char *key, bool truth)
{
	add(to, key, json_object_new_boolean(truth));
}

void json_add_number(struct json_object *to, const char *key, uint64_t number)
{
	add(to, key, json_object_new_uint64(number));
}

void json_add_real(struct json_object *to, const char *key, double number)
{
	char digits[32];

	/* json-c would print 1e-6 with its rounding error. */
	snprintf(digits, sizeof(digits), "%.15g", number);
	if (isfinite(number))
		add(to, key, json_object_new_double_s(number, digits));
	else
		json_add_null(to, key);
}

bool json_is_whole(void)
{
	return whole;
}

bool json_print(FILE *file, struct json_object *top, bool one_line)
{
	int style = JSON_C_TO_STRING_NOSLASHESCAPE |
		    (one_line ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
	const char *text = whole ? json_object_to_json_string_ext(top, style) : NULL;

	if (text)
		fprintf(file, "%s\n", text);
	return text;
}
