// SPDX-License-Identifier: MIT
/*
 * The OA sets of -M. Their equations know the shape of one tile, so they are
 * always worked out for each.
 */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "oa/control.h"
#include "stat.h"

static const char *uuid_of(const struct stat_set *set)
{
	return set->equations ? set->equations->uuid : set->loaded.uuid;
}

bool sets_take(struct job *job, const char *key, struct error *error)
{
	struct stat_set *sets, set = {};
	int found = metric_file_match(&job->file, key, &set.equations);

	if (!found && job_has_module(job)) {
		found = oa_match_loaded(key, &set.loaded, error);
		if (found > 0)
			metric_file_match(&job->file, set.loaded.uuid, &set.equations);
	}
	if (found > 1)
		return fail(error, "%d sets are named %s: give a UUID", found, key);
	if (found <= 0)
		return false;

	for (size_t i = 0; i < job->nr_sets; i++)
		if (!strcmp(uuid_of(&job->sets[i]), uuid_of(&set)))
			return true;

	sets = grow(job->sets, job->nr_sets, sizeof(*sets));
	if (!sets)
		return fail(error, "out of memory");
	job->sets = sets;
	sets[job->nr_sets++] = set;
	return true;
}

static bool prepare_set(const struct job *job, struct stat_set *set, struct error *error)
{
	const struct metric_set *equations = set->equations;
	struct oa_selection selection = {};
	const struct oa_chip *chip;

	chip = equations ? equations->chip : oa_chip_by_name(set->loaded.chip);
	if (!chip)
		return fail(error, "this gpupmu does not know the counters of a %s",
			    set->loaded.chip);

	selection.chip = chip->name;
	for (size_t i = 0; i < job->report.nr_gpus; i++)
		if (gpu_has_chip(job->gpus[i], chip->name))
			selection.devices |= gpu_bit(job->gpus[i]);
	if (!selection.devices)
		return fail(error, "%s is a set for the chip %s, which no GPU %s has",
			    equations ? equations->name : set->loaded.name, chip->name,
			    job->options.gpus ? "of --gpu" : "here");
	if (!oa_find_units(&selection, &set->units, &set->nr_units, error))
		return false;

	if (!equations)
		return set_of_counters(&set->counters, chip, error);
	return oa_load_set(equations, set->units, set->nr_units, &set->loaded, &set->fresh, error);
}

bool sets_prepare(struct job *job, struct error *error)
{
	for (size_t i = 0; i < job->nr_sets; i++)
		if (!prepare_set(job, &job->sets[i], error))
			return false;
	return true;
}

static unsigned int event_of_slot(unsigned int slot)
{
	if (slot >= OA_SLOT_C)
		return GPU_PMU_OA_C0 + slot - OA_SLOT_C;
	if (slot >= OA_SLOT_B)
		return GPU_PMU_OA_B0 + slot - OA_SLOT_B;
	return slot >= OA_SLOT_A ? GPU_PMU_OA_A0 + slot - OA_SLOT_A : GPU_PMU_OA_CLOCKS;
}

/* Fills the counters' slots as two reports would, and returns their marks. */
static unsigned int fill_slots(struct job *job, const struct gpupmu_gpu *gpu,
			       const struct stat_set *set, const struct oa_unit *unit,
			       struct value *slots)
{
	unsigned int marks = 0;

	for (unsigned int slot = OA_SLOT_CLOCKS; slot < OA_NR_COUNTERS; slot++) {
		const struct gpupmu_selector selector = {
			.config = GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, event_of_slot(slot)) |
				  GPU_PMU_CONFIG_SET_ID(set->loaded.id) |
				  GPU_PMU_CONFIG_TILES(1 << unit->tile),
		};
		const struct scope scope = scope_of_selector(gpu, &selector);
		struct reading reading = counters_take(&job->counters, &scope);

		slots[slot] = reading.count.value;
		marks |= reading.count.marks & ~MARK_UNSUPPORTED;
		if (slot == OA_SLOT_CLOCKS && reading.seconds > 0)
			slots[OA_SLOT_TIME] = uint_value(reading.seconds * unit->clock_hz);
	}
	return marks;
}

static void report_tile(struct job *job, const struct gpupmu_gpu *gpu, const struct stat_set *set,
			const struct oa_unit *unit, const char *group)
{
	const struct metric_set *metrics = set->equations ?: &set->counters;
	const struct place place = { gpu, unit->tile, WHOLE, WHOLE };
	struct value *slots = set_new_slots(metrics, unit);
	struct quantity what = {
		.group = group,
		.family = set->equations ? "oa_metric" : "oa_events",
		.measure = "",
		.help = set->equations ? "An equation of an OA set" : "A counter of an OA set",
		.adds_up = !set->equations,
	};
	unsigned int marks;

	job->report.short_of_memory |= !slots;
	if (!slots)
		return;

	marks = fill_slots(job, gpu, set, unit, slots);
	set_evaluate(metrics, slots);
	for (size_t i = 0; i < metrics->nr_metrics; i++) {
		struct value value = slots[OA_SLOT_METRICS + i];
		bool has = is_available(&metrics->metrics[i].availability, slots);

		what.name = metrics->metrics[i].name;
		if (value.type == VALUE_FLOAT)
			value = real_value(value.f);
		report_add(job, &place, &what, plain_result(value, has ? marks : MARK_UNSUPPORTED));
	}
	free(slots);
}

/* The sets of two chips often share a name, and the rows of two groups must not mix. */
static const char *group_of(const struct job *job, const struct stat_set *set)
{
	const char *name = set->loaded.name;
	bool taken = !*name || !strcmp(name, SUMMARY_GROUP) || !strcmp(name, CPU_GROUP) ||
		     !strcmp(name, RAW_GROUP);

	for (size_t i = 0; i < job->nr_sets; i++)
		taken |= &job->sets[i] != set && !strcmp(name, job->sets[i].loaded.name);
	for (size_t i = 0; i < NR_GROUPS; i++)
		taken |= !strcmp(name, metric_groups[i].name);
	return taken ? set->loaded.uuid : name;
}

void sets_report(struct job *job)
{
	for (const struct stat_set *set = job->sets; set < job->sets + job->nr_sets; set++) {
		const char *group = group_of(job, set);

		for (size_t gpu = 0; gpu < job->report.nr_gpus; gpu++) {
			bool has = false;

			for (size_t i = 0; i < set->nr_units; i++) {
				if (set->units[i].device != gpupmu_gpu_index(job->gpus[gpu]))
					continue;
				report_tile(job, job->gpus[gpu], set, &set->units[i], group);
				has = true;
			}
			if (!has)
				report_add_unsupported(job, job->gpus[gpu], group);
		}
	}
}

void sets_release(struct job *job)
{
	struct error error;

	for (size_t i = 0; i < job->nr_sets; i++) {
		struct stat_set *set = &job->sets[i];

		if (set->fresh && !oa_remove_set(&set->loaded, &error))
			say("%s", error.text);
		set_free(&set->counters);
		free(set->units);
	}
	free(job->sets);
	metric_file_free(&job->file);
}
