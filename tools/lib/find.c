// SPDX-License-Identifier: MIT
/*
 * Finding a GPU by any name that a person or a vendor's tool gives it.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* A shorter start of a UUID would too often be a slip for something else. */
#define MIN_PREFIX	4

#define HEX_DIGITS	"0123456789abcdefABCDEF"

/* @domain is -1 where the text has none. */
struct pci_address {
	long domain, bus, device, function;
};

static bool parse_pci(const char *text, struct pci_address *address)
{
	long parts[3];
	size_t nr = 0;

	do {
		size_t len = strspn(text, HEX_DIGITS);

		if (!len || len > 8 || nr == ARRAY_SIZE(parts) || !strchr(":.", text[len]))
			return false;
		parts[nr++] = strtol(text, NULL, 16);
		text += len;
	} while (*text == ':' && text++);

	if (nr < 2 || (*text && (text[1] < '0' || text[1] > '7' || text[2])))
		return false;
	*address = (struct pci_address) {
		nr == 3 ? parts[0] : -1, parts[nr - 2], parts[nr - 1], *text ? text[1] - '0' : 0
	};
	return true;
}

static bool has_index(const struct gpupmu_gpu *gpu, const char *key)
{
	uint64_t index;

	return parse_number(strncmp(key, "dev", 3) ? key : key + 3, UINT_MAX, &index) &&
	       index == gpu->index;
}

/* A provider's ids may have spaces and capitals, which the key has lost. */
static const char *squeezed(const char *id, char buffer[GPU_PMU_ID_SIZE])
{
	snprintf(buffer, GPU_PMU_ID_SIZE, "%s", id);
	squeeze(buffer);
	return buffer;
}

static bool has_id(const struct gpupmu_gpu *gpu, const char *key)
{
	char id[GPU_PMU_ID_SIZE];

	return !strcmp(key, squeezed(gpu->bus_id, id)) || !strcmp(key, squeezed(gpu->uuid, id)) ||
	       !strcmp(key, gpu->vendor_index);
}

static bool has_address(const struct gpupmu_gpu *gpu, const char *key)
{
	struct pci_address wanted, own;

	return parse_pci(key, &wanted) && parse_pci(gpu->bus_id, &own) &&
	       (wanted.domain < 0 || wanted.domain == own.domain) && wanted.bus == own.bus &&
	       wanted.device == own.device && wanted.function == own.function;
}

static const char *skip(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

/* NVIDIA's and AMD's tools put "GPU-" or "0x" before a UUID, or leave it out. */
static bool has_uuid_prefix(const struct gpupmu_gpu *gpu, const char *key)
{
	const char *start = skip(skip(key, "gpu-"), "0x");
	char id[GPU_PMU_ID_SIZE];
	const char *uuid = skip(skip(squeezed(gpu->uuid, id), "gpu-"), "0x");

	/* A short number is far more likely to be the index of a GPU that is not there. */
	if (!key[strspn(key, "0123456789")] && strlen(key) < 2 * MIN_PREFIX)
		return false;
	return *start && strlen(key) >= MIN_PREFIX && !strncmp(uuid, start, strlen(start));
}

static int no_such_gpu(struct gpupmu *ctx, const char *key)
{
	const char *ids[3 * GPU_PMU_MAX_DEVICES], *near;

	for (size_t i = 0; i < ctx->nr_gpus; i++) {
		ids[3 * i] = ctx->gpus[i].bus_id;
		ids[3 * i + 1] = ctx->gpus[i].uuid;
		ids[3 * i + 2] = ctx->gpus[i].vendor_index;
	}
	near = nearest_name(key, ids, 3 * ctx->nr_gpus);
	if (near)
		set_error(&ctx->error, "there is no GPU \"%s\"; did you mean \"%s\"?", key, near);
	else
		set_error(&ctx->error, "there is no GPU \"%s\"; \"gpupmu list\" shows them", key);
	make_printable(ctx->error.text);
	return -ENODEV;
}

int gpupmu_gpu_find(struct gpupmu *ctx, const char *key, const struct gpupmu_gpu **gpu)
{
	/* The more exact ways come first. */
	static bool (*const ways[])(const struct gpupmu_gpu *, const char *) = {
		has_index, has_id, has_address, has_uuid_prefix,
	};
	int err = lib_scan_once(ctx);
	size_t found = 0;
	char *plain;

	*gpu = NULL;
	if (err)
		return err;
	plain = strdup(key);
	if (!plain)
		return no_memory(ctx);
	squeeze(plain);

	for (size_t way = 0; *plain && !found && way < ARRAY_SIZE(ways); way++) {
		for (size_t i = 0; i < ctx->nr_gpus; i++) {
			if (ways[way](&ctx->gpus[i], plain)) {
				*gpu = &ctx->gpus[i];
				found++;
			}
		}
	}
	free(plain);
	if (found <= 1)
		return found ? 0 : no_such_gpu(ctx, key);

	*gpu = NULL;
	return refuse(ctx, EINVAL, "%zu GPUs are \"%s\": give the number of one", found, key);
}
