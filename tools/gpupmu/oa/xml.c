// SPDX-License-Identifier: MIT
/*
 * Reading Mesa's and IGT's oa-*.xml. Other elements and attributes are ignored.
 */
#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "xml.h"

#define CHUNK	65536

/* @set and @config are the open elements, and @line is where a failure is. */
struct reader {
	XML_Parser parser;
	struct metric_file *file;
	struct metric_set *set;
	struct register_config *config;
	unsigned int depth;
	unsigned long line;
	bool failed;
	struct error *error;
};

static const char *optional(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (!strcmp(attributes[0], name) && *attributes[1])
			return attributes[1];
	return NULL;
}

static const char *required(struct reader *reader, const char **attributes, const char *name)
{
	const char *value = optional(attributes, name);

	if (!value)
		set_error(reader->error, "the attribute %s is missing or empty", name);
	return value;
}

static bool read_availability(struct reader *reader, const char **attributes,
			      struct formula *formula)
{
	const char *text = optional(attributes, "availability");

	formula->text = text ? strdup(text) : NULL;
	return !text || formula->text || fail(reader->error, "out of memory");
}

static bool copy_uuid(char *uuid, const char *text)
{
	static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (size_t i = 0; i < sizeof(shape); i++) {
		if (shape[i] == 'x' ? !isxdigit((unsigned char)text[i]) : text[i] != shape[i])
			return false;
		uuid[i] = tolower(text[i]);
	}
	return true;
}

static bool copy_name(char *name, const char *text)
{
	for (size_t i = 0; i < GPU_PMU_ID_SIZE; i++) {
		name[i] = text[i];
		if (text[i] < ' ' || text[i] > '~')
			return !text[i];
	}
	return false;
}

static bool start_set(struct reader *reader, const char **attributes)
{
	const char *format = optional(attributes, "oa_format");
	const char *uuid = required(reader, attributes, "hw_config_guid");
	const char *name = required(reader, attributes, "symbol_name");
	const char *chipset = required(reader, attributes, "chipset");
	struct metric_set set = { .line = reader->line }, *sets;
	struct metric_file *file = reader->file;
	struct error *error = reader->error;

	if (reader->set)
		return fail(error, "a <set> inside a <set>");
	if (!uuid || !name || !chipset)
		return false;

	set.chip = oa_chip_by_chipset(chipset);
	if (!set.chip)
		return fail(error, "chipset %s is not supported, only %s", chipset,
			    "TGL, RKL, DG1 and ADL (as tgl) and ACM and DG2 (as dg2)");
	if (format && strcmp(format, "256B_GENERIC_NOA16") != 0)
		return fail(error, "reports in the format %s are not supported", format);
	if (!copy_uuid(set.uuid, uuid))
		return fail(error, "\"%s\" is not a UUID", uuid);
	if (!copy_name(set.name, name))
		return fail(error, "a set's symbol_name must be up to %d characters of ASCII",
			    GPU_PMU_ID_SIZE - 1);

	for (size_t i = 0; i < file->nr_sets; i++)
		if (!strcmp(file->sets[i].uuid, set.uuid))
			return fail(error, "the set at line %lu has the same UUID",
				    file->sets[i].line);
	if (file->nr_sets == XML_MAX_SETS)
		return fail(error, "over %d sets", XML_MAX_SETS);

	sets = grow(file->sets, file->nr_sets, sizeof(*sets));
	if (!sets)
		return fail(error, "out of memory");
	file->sets = sets;
	reader->set = &sets[file->nr_sets++];
	*reader->set = set;
	return true;
}

static bool start_counter(struct reader *reader, const char **attributes)
{
	const char *type = required(reader, attributes, "data_type");
	const char *equation = required(reader, attributes, "equation");
	const char *name = required(reader, attributes, "symbol_name");
	struct metric_set *set = reader->set;
	struct error *error = reader->error;
	struct oa_metric *metric;

	if (!set)
		return fail(error, "a <counter> outside a <set>");
	if (!type || !equation || !name)
		return false;
	if (strcmp(type, "uint64") != 0 && strcmp(type, "float") != 0)
		return fail(error, "the data_type \"%s\" is neither uint64 nor float", type);

	for (size_t i = 0; i < set->nr_metrics; i++)
		if (!strcmp(set->metrics[i].name, name))
			return fail(error, "the counter at line %lu is also named %s",
				    set->metrics[i].line, name);
	if (set->nr_metrics == OA_MAX_METRICS)
		return fail(error, "over %d counters in a set", OA_MAX_METRICS);

	metric = set_add_metric(set, name, equation);
	if (!metric)
		return fail(error, "out of memory");
	metric->line = reader->line;
	metric->type = strcmp(type, "float") ? VALUE_UINT : VALUE_FLOAT;
	return read_availability(reader, attributes, &metric->availability);
}

static bool start_config(struct reader *reader, const char **attributes)
{
	static const char * const lists[] = {
		[GPU_PMU_OA_LIST_MUX] = "NOA",
		[GPU_PMU_OA_LIST_BOOLEAN] = "OA",
		[GPU_PMU_OA_LIST_FLEX] = "FLEX",
	};
	const char *type = required(reader, attributes, "type");
	struct metric_set *set = reader->set;
	struct error *error = reader->error;
	struct register_config *configs;
	size_t list = 0;

	if (!set || reader->config)
		return fail(error, "a <register_config> belongs directly in a <set>");
	if (!type)
		return false;
	while (strcmp(type, lists[list]) != 0)
		if (++list == ARRAY_SIZE(lists))
			return fail(error, "the type \"%s\" is not NOA, OA or FLEX", type);
	if (set->nr_configs == XML_MAX_CONFIGS)
		return fail(error, "over %d register lists in a set", XML_MAX_CONFIGS);

	configs = grow(set->configs, set->nr_configs, sizeof(*configs));
	if (!configs)
		return fail(error, "out of memory");
	set->configs = configs;
	reader->config = &configs[set->nr_configs++];
	reader->config->list = list;
	reader->config->line = reader->line;
	return read_availability(reader, attributes, &reader->config->availability);
}

static bool read_u32(struct reader *reader, const char **attributes, const char *name,
		     uint64_t *value)
{
	const char *text = required(reader, attributes, name);

	return text && (parse_number(text, UINT32_MAX, value) ||
			fail(reader->error, "the %s \"%s\" is not a 32-bit number", name, text));
}

static bool start_register(struct reader *reader, const char **attributes)
{
	struct register_config *config = reader->config;
	struct gpu_pmu_write *writes;
	uint64_t address, value;

	if (!config)
		return fail(reader->error, "a <register> outside a <register_config>");
	if (!read_u32(reader, attributes, "address", &address) ||
	    !read_u32(reader, attributes, "value", &value))
		return false;
	if (config->nr_writes == GPU_PMU_MAX_SET_WRITES)
		return fail(reader->error, "over %d registers in a set", GPU_PMU_MAX_SET_WRITES);

	writes = grow(config->writes, config->nr_writes, sizeof(*writes));
	if (!writes)
		return fail(reader->error, "out of memory");
	config->writes = writes;
	writes[config->nr_writes++] = (struct gpu_pmu_write) { config->list, address, value };
	return true;
}

static bool start_element(struct reader *reader, const char *name, const char **attributes)
{
	if (!reader->depth++ && strcmp(name, "metrics") != 0)
		return fail(reader->error, "not a metric file: it has <%s>, not <metrics>", name);
	if (reader->depth > XML_MAX_DEPTH)
		return fail(reader->error, "elements are nested over %d deep", XML_MAX_DEPTH);

	if (!strcmp(name, "set"))
		return start_set(reader, attributes);
	if (!strcmp(name, "counter"))
		return start_counter(reader, attributes);
	if (!strcmp(name, "register_config"))
		return start_config(reader, attributes);
	if (!strcmp(name, "register"))
		return start_register(reader, attributes);
	return true;
}

static void stop(struct reader *reader)
{
	reader->failed = true;
	XML_StopParser(reader->parser, XML_FALSE);
}

/* expat may call a handler once more after it was stopped. */
static void on_start(void *data, const char *name, const char **attributes)
{
	struct reader *reader = data;

	if (reader->failed)
		return;
	reader->line = XML_GetCurrentLineNumber(reader->parser);
	if (!start_element(reader, name, attributes))
		stop(reader);
}

static void on_end(void *data, const char *name)
{
	struct reader *reader = data;

	if (reader->failed)
		return;
	reader->depth--;
	if (!strcmp(name, "register_config"))
		reader->config = NULL;
	if (!strcmp(name, "set")) {
		if (!set_compile(reader->set, &reader->line, reader->error))
			stop(reader);
		reader->set = NULL;
	}
}

/* Its entities could expand past any limit on the file, and no metric file has one. */
static void on_doctype(void *data, const char *name, const char *system, const char *public,
		       int has_subset)
{
	struct reader *reader = data;

	(void)system;
	(void)public;
	if (!has_subset)
		return;
	reader->line = XML_GetCurrentLineNumber(reader->parser);
	set_error(reader->error, "declarations in <!DOCTYPE %s> are not supported", name);
	stop(reader);
}

static bool parse(struct reader *reader, FILE *in)
{
	XML_Parser parser = reader->parser;
	struct error *error = reader->error;
	size_t total = 0, len;

	do {
		void *buffer = XML_GetBuffer(parser, CHUNK);

		reader->line = XML_GetCurrentLineNumber(parser);
		if (!buffer)
			return fail(error, "out of memory");

		len = fread(buffer, 1, CHUNK, in);
		if (ferror(in))
			return fail(error, "%s", strerror(errno));
		total += len;
		if (total > XML_MAX_MIB << 20)
			return fail(error, "the file is over %d MiB", XML_MAX_MIB);

		if (XML_ParseBuffer(parser, len, len < CHUNK) != XML_STATUS_OK) {
			if (reader->failed)
				return false;
			reader->line = XML_GetCurrentLineNumber(parser);
			return fail(error, "malformed XML: %s",
				    XML_ErrorString(XML_GetErrorCode(parser)));
		}
	} while (len == CHUNK);

	return reader->file->nr_sets || fail(error, "the file has no <set>");
}

bool metric_file_read(struct metric_file *file, const char *path, struct error *error)
{
	struct reader reader = { .file = file, .error = error };
	FILE *in = fopen(path, "re");
	bool ok;

	*file = (struct metric_file) { .path = path };
	if (!in)
		return fail(error, "cannot open %s: %s", path, strerror(errno));

	reader.parser = XML_ParserCreate(NULL);
	if (!reader.parser) {
		fclose(in);
		return fail(error, "out of memory");
	}
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);

	ok = parse(&reader, in) || fail(error, "%s:%lu: %s", path, reader.line, error->text);
	XML_ParserFree(reader.parser);
	fclose(in);
	if (!ok)
		metric_file_free(file);
	return ok;
}

void metric_file_free(struct metric_file *file)
{
	for (size_t i = 0; i < file->nr_sets; i++)
		set_free(&file->sets[i]);
	free(file->sets);
	*file = (struct metric_file) {};
}

static void append_names(const struct metric_file *file, struct error *error)
{
	for (size_t i = 0; i < file->nr_sets; i++) {
		if (strlen(error->text) + GPU_PMU_ID_SIZE + 32 > sizeof(error->text)) {
			set_error(error, "%s and %zu more", error->text, file->nr_sets - i);
			return;
		}
		set_error(error, "%s %s", error->text, file->sets[i].name);
	}
}

int metric_file_match(const struct metric_file *file, const char *key,
		      const struct metric_set **set)
{
	int found = 0;

	for (size_t i = 0; i < file->nr_sets; i++) {
		if (!key || oa_is_key(key, file->sets[i].name, file->sets[i].uuid)) {
			*set = &file->sets[i];
			found++;
		}
	}
	return found;
}

const struct metric_set *metric_file_find(const struct metric_file *file, const char *key,
					  struct error *error)
{
	const struct metric_set *set = NULL;
	int found = metric_file_match(file, key, &set);

	if (found == 1)
		return set;

	if (key && found) {
		set_error(error, "%s has %d sets named \"%s\": give a UUID", file->path, found,
			  key);
		return NULL;
	}
	if (key)
		set_error(error, "%s has no set \"%s\"; it has:", file->path, key);
	else
		set_error(error, "name one of the sets in %s:", file->path);
	append_names(file, error);
	return NULL;
}
