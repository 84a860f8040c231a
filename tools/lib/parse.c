// SPDX-License-Identifier: MIT
/*
 * Events in perf's syntax.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "names.h"
#include "sysfs.h"

#define FORMAT_DIR	PMU_DIR "/format"
#define NAME_CHARS	"abcdefghijklmnopqrstuvwxyz0123456789_"
#define PREFIX		GPU_PMU_NAME "/"

/* @given has the bits that a term has settled, and @named says that one was an event's name. */
struct parser {
	struct gpupmu *ctx;
	uint64_t words[NR_CONFIG_WORDS];
	uint64_t given[NR_CONFIG_WORDS];
	bool named;
};

struct names {
	const char **all;
	size_t nr;
};

/* With no memory there is just less to suggest. */
static void offer(struct names *names, const char *name)
{
	const char **all = grow((void *)names->all, names->nr, sizeof(*all));

	if (all) {
		all[names->nr++] = name;
		names->all = all;
	}
}

static int suggest(struct gpupmu *ctx, const char *kind, const char *word, struct names *names)
{
	const char *near = nearest_name(word, names->all, names->nr);

	free((void *)names->all);
	if (near)
		return refuse(ctx, EINVAL, "unknown %s \"%s\"; did you mean \"%s\"?", kind, word,
			      near);
	return refuse(ctx, EINVAL, "unknown %s \"%s\"; see \"gpupmu list\"", kind, word);
}

static int unknown_term(struct gpupmu *ctx, const char *word)
{
	struct names names = {};
	struct dirent **terms = NULL;
	int nr = scandir(FORMAT_DIR, &terms, NULL, versionsort), err;

	/* Of two that are as near, the one that can be counted here comes first. */
	for (size_t i = 0; i < ctx->nr_gpus; i++)
		for (size_t j = 0; j < ctx->gpus[i].nr_events; j++)
			offer(&names, ctx->gpus[i].events[j].name);
	for (size_t i = 0; known_event_at(i); i++)
		offer(&names, known_event_at(i)->name);
	for (int i = 0; i < nr; i++)
		if (*terms[i]->d_name != '.')
			offer(&names, terms[i]->d_name);

	err = suggest(ctx, "event or term", word, &names);
	while (nr > 0)
		free(terms[--nr]);
	free((void *)terms);
	return err;
}

static int find_unit(struct gpupmu *ctx, const char *name, uint64_t *id)
{
	struct names names = {};

	*id = known_unit_id(name);
	for (size_t i = 0; i < ctx->nr_gpus; i++) {
		for (size_t j = 0; j < ctx->gpus[i].nr_units; j++) {
			const struct gpupmu_unit *unit = &ctx->gpus[i].units[j];

			if (!strcmp(unit->name, name))
				*id = unit->id;
			offer(&names, unit->name);
		}
	}
	for (unsigned int i = 1; known_unit_name(i); i++)
		offer(&names, known_unit_name(i));

	if (!*id)
		return suggest(ctx, "unit", name, &names);
	free((void *)names.all);
	return 0;
}

/* Returns 0 if no event has that name. */
static uint64_t find_event(const struct gpupmu *ctx, const char *name)
{
	const struct known_event *known = known_event_by_name(name);

	for (size_t i = 0; !known && i < ctx->nr_gpus; i++) {
		const struct gpupmu_event *own = gpupmu_event_find(&ctx->gpus[i], name);

		if (own)
			return own->config;
	}
	return known ? known->config : 0;
}

static int find_field(struct gpupmu *ctx, char *name, struct format_field *field)
{
	char path[sizeof(FORMAT_DIR) + NAME_SIZE], text[NAME_SIZE];
	int err;

	if (!*name || strlen(name) >= NAME_SIZE || name[strspn(name, NAME_CHARS)])
		return unknown_term(ctx, name);
	if (parse_format_field(name, field))
		return 0;

	snprintf(path, sizeof(path), FORMAT_DIR "/%s", name);
	err = sysfs_text(AT_FDCWD, path, text, sizeof(text));
	if (err == -ENOENT)
		return unknown_term(ctx, name);
	if (err)
		return pmu_explain(&ctx->error, -err, "read " FORMAT_DIR);
	if (!parse_format_field(text, field))
		return refuse(ctx, EINVAL, "the term %s needs a newer libgpupmu", name);
	return 0;
}

/* perf would OR two numbers, and count a third event. */
static int settle(struct parser *parser, const char *name, struct format_field field, uint64_t bits)
{
	if ((parser->words[field.word] ^ bits) & parser->given[field.word] & field.mask)
		return refuse(parser->ctx, EINVAL, "%s contradicts an earlier term: %s", name,
			      "give one event, with one value for each term");

	parser->words[field.word] |= bits;
	parser->given[field.word] |= field.mask;
	return 0;
}

static int add_number(struct parser *parser, char *name, const char *text)
{
	struct format_field field = { 0, UINT64_MAX };
	uint64_t value = 1, max;
	int err = find_field(parser->ctx, name, &field), shift;

	if (err)
		return err;

	shift = __builtin_ctzll(field.mask);
	max = field.mask >> shift;
	if (text && !parse_number(text, max, &value)) {
		if (strcmp(name, "unit") != 0 || (*text >= '0' && *text <= '9'))
			return refuse(parser->ctx, EINVAL,
				      "%s takes a number up to %#llx, not \"%s\"",
				      name, (unsigned long long)max, text);
		err = find_unit(parser->ctx, text, &value);
		if (err)
			return err;
	}

	if (max > 1 && !strstr(name, "_mask"))
		return settle(parser, name, field, value << shift);
	parser->words[field.word] |= value << shift;
	return 0;
}

static int add_term(struct parser *parser, char *term)
{
	char *name = strsep(&term, "=");
	const char *event = !term ? name : !strcmp(name, "event") ? term : "";
	uint64_t config = find_event(parser->ctx, event);

	if (!config)
		return add_number(parser, name, term);

	parser->named = true;
	return settle(parser, event, (struct format_field) { 0, EVENT_BITS }, config);
}

static int add_terms(struct parser *parser, char *terms)
{
	char *term;
	int err = 0;

	if (!strncmp(terms, PREFIX, strlen(PREFIX))) {
		char *end;

		terms += strlen(PREFIX);
		end = strchr(terms, '/');
		if (!end || end[1])
			return refuse(parser->ctx, EINVAL, "\"" PREFIX "%s\" must end %s", terms,
				      "at its second slash, with no modifier");
		*end = '\0';
	}

	while (!err && (term = strsep(&terms, ",")))
		err = *term ? add_term(parser, term) : 0;
	if (err)
		return err;

	if (!(parser->words[0] & GPU_PMU_CONFIG_UNIT))
		return refuse(parser->ctx, EINVAL, "no event is named: give a name, or %s",
			      "unit= and event=; see \"gpupmu list\"");
	if (parser->named && parser->words[0] & GPU_PMU_CONFIG_RAW)
		return refuse(parser->ctx, EINVAL, "raw goes with event=NUMBER, not with a name");
	return 0;
}

int gpupmu_parse(struct gpupmu *ctx, const char *text, struct gpupmu_selector *selector)
{
	struct parser parser = { .ctx = ctx };
	int err = lib_scan_once(ctx);
	uint64_t gpus;
	char *terms;

	if (err)
		return err;

	terms = strdup(text);
	if (!terms)
		return no_memory(ctx);
	squeeze(terms);
	make_printable(terms);
	err = add_terms(&parser, terms);
	free(terms);
	if (err)
		return err;

	*selector = (struct gpupmu_selector) { parser.words[0], parser.words[1], parser.words[2] };
	return lib_select(ctx, selector, &gpus);
}
