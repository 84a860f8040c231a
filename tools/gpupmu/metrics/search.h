/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_METRICS_SEARCH_H
#define GPUPMU_METRICS_SEARCH_H

#include "metrics/planner.h"

/*
 * Gives each item of @pool its pass. It takes the @fewest passes that hold them,
 * or up to @most if that splits fewer formulas. Fails only for lack of memory.
 */
bool plan_search(struct plan_pool *pool, unsigned int fewest, unsigned int most);

#endif
