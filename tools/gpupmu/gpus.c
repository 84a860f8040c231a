// SPDX-License-Identifier: MIT
/*
 * What several commands ask of the library's GPUs.
 */
#include <stdlib.h>
#include <string.h>

#include "gpus.h"
#include "json.h"

bool gpu_has_chip(const struct gpupmu_gpu *gpu, const char *chip)
{
	const struct gpupmu_unit *unit;

	for (size_t i = 0; (unit = gpupmu_unit_at(gpu, i)); i++)
		if (!strcmp(gpupmu_unit_chip(unit), chip))
			return true;
	return false;
}

bool gpu_has_event(void *gpu, const char *name)
{
	return gpupmu_event_find(gpu, name);
}

void gpu_identify(const struct gpupmu_gpu *gpu, struct json_object *object)
{
	json_add_number(object, "gpu", gpupmu_gpu_index(gpu));
	json_add_text(object, "name", gpupmu_gpu_name(gpu));
	json_add_text(object, "bus_id", gpupmu_gpu_bus_id(gpu));
	json_add_text(object, "uuid", gpupmu_gpu_uuid(gpu));
	json_add_text(object, "source", gpupmu_gpu_source(gpu));
	json_add_bool(object, "simulated", gpupmu_gpu_simulated(gpu));
}

bool find_gpus(struct gpupmu *ctx, const char *list, uint64_t *mask, struct error *error)
{
	char *copy = list ? strdup(list) : NULL, *rest = copy;
	bool ok = !list || copy || fail(error, "out of memory");
	const struct gpupmu_gpu *gpu;

	*mask = 0;
	while (ok && rest) {
		if (gpupmu_gpu_find(ctx, next_item(&rest), &gpu))
			ok = fail(error, "%s", gpupmu_error(ctx));
		else
			*mask |= gpu_bit(gpu);
	}
	free(copy);
	return ok;
}
