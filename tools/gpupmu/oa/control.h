/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_OA_CONTROL_H
#define GPUPMU_OA_CONTROL_H

#include "metrics.h"

/*
 * Loads a set with the registers that suit all of @units, and describes it in
 * @loaded. @fresh is false if the kernel had it already.
 */
bool oa_load_set(const struct metric_set *set, const struct oa_unit *units, size_t nr_units,
		 struct loaded_set *loaded, bool *fresh, struct error *error);

bool oa_remove_set(const struct loaded_set *set, struct error *error);

#endif
