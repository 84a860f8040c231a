// SPDX-License-Identifier: MIT
/*
 * The default tracks, and those of -e and -M. A count or an amount is shown as its rate.
 */
#include <linux/gpu_pmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "figures.h"
#include "gpus.h"
#include "options.h"
#include "tracks.h"

/* A default track is of the @figure, times @factor, if it has a @unit; or else of its event. */
static const struct usual {
	const char *name;
	enum track_role role;
	enum figure_id figure;
	const char *unit;
	double factor;
} usuals[] = {
	{ "busy", TRACK_BUSY, FIGURE_BUSY, "%", 100 },
	{ "power", TRACK_POWER, FIGURE_ENERGY, "W", 1 },
	{ .name = "memory_used" },
	{ .name = "clock" },
	{ .name = "memory_clock" },
	{ .name = "throttled" },
	{ "link_bytes_tx", TRACK_OTHER, FIGURE_LINK_TX, "B/s", 1 },
	{ "link_bytes_rx", TRACK_OTHER, FIGURE_LINK_RX, "B/s", 1 },
};

/* @nr_found counts the tracks that were asked for, even if they had been chosen before. */
struct chooser {
	struct track_choices *choices;
	struct gpupmu *ctx;
	const struct gpupmu_gpu *gpus[GPU_PMU_MAX_DEVICES];
	size_t nr_gpus;
	size_t nr_found;
	struct error *error;
};

static struct track_choice of_event(const struct gpupmu_gpu *gpu, const struct gpupmu_event *event)
{
	struct track_choice choice = {
		.gpu = gpu,
		.selector = { .config = gpupmu_event_config(event), .gpus = gpu_bit(gpu) },
		.factor = gpupmu_event_rate_scale(event),
	};
	const char *rate = gpupmu_event_rate_measure(event);

	/* The catalog's "/s" follows the event's own measure. */
	snprintf(choice.unit, sizeof(choice.unit), "%s%s",
		 *rate == '/' ? gpupmu_event_measure(event) : "", rate);
	return choice;
}

static bool add(struct chooser *chooser, struct track_choice *choice, const char *name)
{
	struct track_choices *choices = chooser->choices;
	struct track_choice *all = choices->all;

	chooser->nr_found++;
	if (snprintf(choice->name, sizeof(choice->name), "%s", name) >= (int)sizeof(choice->name))
		return fail(chooser->error, "an event can have %zu letters, and \"%s\" has more",
			    sizeof(choice->name) - 1, name);
	for (size_t i = 0; i < choices->nr; i++) {
		if (all[i].gpu == choice->gpu && !strcmp(all[i].name, name)) {
			all[i].named |= choice->named;
			return true;
		}
	}

	all = grow(all, choices->nr, sizeof(*all));
	if (!all)
		return fail(chooser->error, "out of memory");
	choices->all = all;
	all[choices->nr++] = *choice;
	return true;
}

static bool add_usual(struct chooser *chooser, const struct gpupmu_gpu *gpu,
		      const struct usual *usual, bool named)
{
	const struct gpupmu_event *event = gpupmu_event_find(gpu, usual->name);
	struct track_choice choice;
	struct figure figure = {};

	if (usual->unit && figure_find(gpu, usual->figure, &figure)) {
		choice = of_event(gpu, figure.event);
		choice.clocks = figure.clocks;
		choice.factor = usual->factor * figure.scale / gpupmu_event_scale(figure.event);
		snprintf(choice.unit, sizeof(choice.unit), "%s", usual->unit);
	} else if (event) {
		choice = of_event(gpu, event);
	} else {
		return true;
	}
	/* A package's power includes a CPU's, so it must not pass for the GPU's. */
	choice.role = figure.package ? TRACK_OTHER : usual->role;
	choice.named = named;
	return add(chooser, &choice, figure.package ? "package_power" : usual->name);
}

static bool add_usuals(struct chooser *chooser, bool roles_only)
{
	for (size_t i = 0; i < chooser->nr_gpus; i++)
		for (size_t j = 0; j < ARRAY_SIZE(usuals); j++)
			if ((usuals[j].role || !roles_only) &&
			    !add_usual(chooser, chooser->gpus[i], &usuals[j], false))
				return false;
	return true;
}

static bool add_selected(struct chooser *chooser, const struct gpupmu_gpu *gpu,
			 struct gpupmu_selector selector, const char *name)
{
	const struct scope scope = scope_of_selector(gpu, &selector);
	struct track_choice choice;

	if (!scope.event || (selector.gpus && !(selector.gpus & gpu_bit(gpu))))
		return true;

	choice = of_event(gpu, scope.event);
	if (!scope_is_named(&scope)) {
		choice.factor = 1;
		snprintf(choice.unit, sizeof(choice.unit), "%s",
			 selector.config & GPU_PMU_CONFIG_RAW ? "/s" : "ns/s");
	}
	choice.selector.config = selector.config;
	choice.selector.instances = selector.instances;
	choice.named = true;
	return add(chooser, &choice, name);
}

/* By "busy" or "gpu/busy/". As in stat, package_power is a word for the rate of its energy. */
static const struct usual *find_usual(const char *text)
{
	const char *name = strncmp(text, "gpu/", strlen("gpu/")) ? text : text + strlen("gpu/");
	size_t len = strcspn(name, "/");

	for (const struct usual *usual = usuals; usual < usuals + ARRAY_SIZE(usuals); usual++)
		if (len == strlen(usual->name) && !strncmp(name, usual->name, len))
			return usual;
	return strcmp(text, "package_power") ? NULL : find_usual("power");
}

static bool add_event(struct chooser *chooser, const char *name)
{
	const struct usual *usual = find_usual(name);
	size_t before = chooser->nr_found;
	struct gpupmu_selector selector;

	for (size_t i = 0; usual && i < chooser->nr_gpus; i++)
		if (!add_usual(chooser, chooser->gpus[i], usual, true))
			return false;
	if (chooser->nr_found > before)
		return true;

	if (gpupmu_parse(chooser->ctx, name, &selector))
		return fail(chooser->error, "%s", gpupmu_error(chooser->ctx));
	if ((uint32_t)selector.config == GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_REPORT))
		return fail(chooser->error, "oa_report is a stream: --period or --set records it");
	for (size_t i = 0; i < chooser->nr_gpus; i++)
		if (!add_selected(chooser, chooser->gpus[i], selector, name))
			return false;
	return chooser->nr_found > before ||
	       fail(chooser->error, "none of the GPUs to be recorded has %s", name);
}

static bool add_events(struct chooser *chooser, const char *list)
{
	char *copy = strdup(list), *rest = copy;
	bool ok = copy || fail(chooser->error, "out of memory");
	size_t before = chooser->nr_found;

	if (copy)
		squeeze(copy);
	while (ok && rest) {
		const char *name = next_event(&rest);

		ok = !*name || add_event(chooser, name);
	}
	free(copy);
	return ok && (chooser->nr_found > before ||
		      fail(chooser->error, "-e names no event; \"gpupmu list\" shows them"));
}

static bool add_metric(struct chooser *chooser, struct track_choice choice, const char *name,
		       const char *measure, bool is_amount)
{
	choice.named = true;
	snprintf(choice.unit, sizeof(choice.unit), "%s%s", measure, is_amount ? "/s" : "");
	return add(chooser, &choice, name);
}

static bool add_formulas(struct chooser *chooser, struct formulas *formulas)
{
	const struct metric_list *list = &formulas->metrics.device;
	const struct gpupmu_gpu *gpu = formulas->metrics.gpu;
	struct track_choice choice;

	for (size_t i = 0; i < formulas->nr_figures; i++) {
		const struct core_figure *figure = &formulas->figures[i];

		choice = of_event(gpu, formulas_pacer(formulas)->at.event);
		choice.formulas = formulas;
		choice.figure = figure;
		if (!add_metric(chooser, choice, figure->name, figure->measure, figure->is_amount))
			return false;
	}

	for (const struct metric *metric = list->metrics; metric < list->metrics + list->nr;
	     metric++) {
		if (metric->missing)
			continue;
		choice = of_event(gpu, gpupmu_event_find(gpu, metric->event));
		choice.formulas = formulas;
		choice.metric = metric;
		if (!add_metric(chooser, choice, metric->name, metric->measure, metric->adds_up))
			return false;
	}
	return true;
}

/* The groups that stat has besides those of the metrics. */
struct other_groups {
	bool summary;
	bool job;
};

static bool take_other_group(void *context, const char *name)
{
	bool summary = !strcasecmp(name, SUMMARY_GROUP), job = !strcasecmp(name, JOB_GROUP);
	struct other_groups *groups = context;

	groups->summary |= summary;
	groups->job |= job;
	return summary || job;
}

static bool select_metrics(const struct chooser *chooser, const char *text,
			   struct metric_selection *selection, bool *summary)
{
	struct error *error = chooser->error;
	struct other_groups groups = {};
	const struct metric_others others = {
		take_other_group, (const char *[]) { SUMMARY_GROUP }, 1, &groups
	};
	bool has_cores = false;

	if (!metric_select(selection, text, &others, error))
		return fail(error, "%s; an OA set is given with --set", error->text);
	if (groups.job)
		return fail(error, "Job has no tracks, as a track is of a whole GPU: %s",
			    "use \"gpupmu stat -M Job\"");
	if (selection->groups & GROUP_BIT(GROUP_KERNEL_SCALE))
		return fail(error, "KernelScale has no tracks, as a track has no pauses: %s",
			    "name the phases as regions, or use \"gpupmu stat\"");
	if (selection->groups & GROUP_BIT(GROUP_ROOFLINE))
		return fail(error, "Roofline has no tracks, as it is a chart of a whole run: %s",
			    "name a metric, such as aic_roofline_intensity, or use \"gpupmu stat\"");

	*summary = groups.summary;
	for (size_t i = 0; i < chooser->nr_gpus; i++)
		has_cores |= gpu_has_cores(chooser->gpus[i]);
	return has_cores || !selection->wants_cores ||
	       fail(error, "none of the GPUs to be recorded has the Ascend AI Cores that %s",
		    "these metrics need; \"gpupmu list\" shows the metrics of each");
}

static bool add_metrics(struct chooser *chooser, const struct sampler_request *request)
{
	struct track_choices *choices = chooser->choices;
	size_t before = chooser->nr_found;
	struct metric_selection selection;
	bool summary = false;

	if (!select_metrics(chooser, request->metrics, &selection, &summary) ||
	    (summary && !add_usuals(chooser, false)))
		return false;

	choices->formulas = calloc(chooser->nr_gpus + 1, sizeof(*choices->formulas));
	if (!choices->formulas)
		return fail(chooser->error, "out of memory");
	choices->nr_formulas = chooser->nr_gpus;
	for (size_t i = 0; i < chooser->nr_gpus; i++) {
		struct formulas *formulas = &choices->formulas[i];

		formulas->metrics.given_peak = request->link_peak;
		if (!formulas_choose(formulas, chooser->gpus[i], &selection, chooser->error) ||
		    !add_formulas(chooser, formulas))
			return false;
	}
	return chooser->nr_found > before ||
	       fail(chooser->error, "none of the GPUs to be recorded has %s", request->metrics);
}

bool tracks_choose(struct track_choices *choices, struct gpupmu *ctx,
		   const struct sampler_request *request, struct error *error)
{
	struct chooser chooser = { .choices = choices, .ctx = ctx, .error = error };
	const struct gpupmu_gpu *gpu;

	for (size_t i = 0; (gpu = gpupmu_gpu_at(ctx, i)); i++)
		if (!request->gpus || request->gpus & gpu_bit(gpu))
			chooser.gpus[chooser.nr_gpus++] = gpu;

	if (!request->events && !request->metrics)
		return add_usuals(&chooser, request->roles_only);
	return (!request->metrics || add_metrics(&chooser, request)) &&
	       (!request->events || add_events(&chooser, request->events));
}

void tracks_free(struct track_choices *choices)
{
	for (size_t i = 0; i < choices->nr_formulas; i++)
		formulas_free(&choices->formulas[i]);
	free(choices->formulas);
	free(choices->all);
}
