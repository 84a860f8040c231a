/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_NAMES_H
#define GPUPMU_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A row of gpu_pmu_catalog.h. @measure and @scale may be NULL. */
struct known_event {
	uint64_t config;
	const char *name;
	const char *measure;
	const char *scale;
	const char *description;
	bool needs_set;
};

/* Each returns NULL if the catalog has no such thing. */
const struct known_event *known_event_at(size_t i);
const struct known_event *known_event_by_name(const char *name);
const struct known_event *known_event_by_config(uint64_t config);
const char *known_unit_name(unsigned int id);

/* Returns 0 if the catalog has no such unit. */
unsigned int known_unit_id(const char *name);

#endif
