// SPDX-License-Identifier: MIT
/*
 * Source: NVIDIA GPUs, through NVML.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hw/sources.h"
#include "nvml_gpm.h"

/* Energy and GPM move about every 100 ms, but utilization is a mean of up to a second. */
#define REFRESH_MS		1000

/* Starting NVML is slow, so a GPU that is gone is not tried at each poll. */
#define RETRY_NS		NS_PER_SECOND

#define MAX_MILLIWATTS		5000000
#define MAX_LINK_KIB		(1ULL << 29)
#define MAX_ERRORS		100000000
#define MAX_NS			(2 * NS_PER_SECOND)

#define PCIE_BITS		32
#define PCIE_1_LANE_BYTES	250000000ULL

/* A counter's @where is a field's id, or one of these. */
enum {
	AT_POWER_BRAKE = 0x10000,
	AT_POWER,
	AT_GPU_PERCENT,
	AT_MEMORY_PERCENT,
	AT_GPM,		/* plus an enum gpm_metric */
};

/* @power_brake is that field's id in this driver, or zero. */
struct nvidia {
	struct nvml nvml;
	void *device;
	char version[NV_STRING_SIZE];
	uint32_t power_brake;
	uint64_t retry_ns;
	struct gpm gpm;
	struct nv_field *fields;
};

/* NVML does not say where its counts of errors wrap, so a fall is taken for a reset. */
static const struct total {
	uint32_t event;
	uint32_t where;
	uint64_t max;
} totals[] = {
	{ DEVICE_EVENT(PCIE_REPLAYS), NV_PCIE_REPLAYS, MAX_ERRORS },
	{ DEVICE_EVENT(PCIE_REPLAY_ROLLOVERS), NV_PCIE_ROLLOVERS, MAX_ERRORS },
	{ DEVICE_EVENT(PCIE_RECOVERIES), NV_PCIE_RECOVERIES, MAX_ERRORS },
	{ DEVICE_EVENT(PCIE_NAKS_TX), NV_PCIE_NAKS_TX, MAX_ERRORS },
	{ DEVICE_EVENT(PCIE_NAKS_RX), NV_PCIE_NAKS_RX, MAX_ERRORS },
	{ DEVICE_EVENT(THROTTLED_POWER), NV_THROTTLED_POWER, MAX_NS },
	{ DEVICE_EVENT(THROTTLED_THERMAL), NV_THROTTLED_THERMAL, MAX_NS },
	{ DEVICE_EVENT(THROTTLED_SYNC), NV_THROTTLED_SYNC, MAX_NS },
	{ DEVICE_EVENT(THROTTLED_EXTERNAL), AT_POWER_BRAKE, MAX_NS },
};

static const uint32_t gpm_events[NR_GPM_METRICS] = {
	[GPM_CORES] = DEVICE_EVENT(CORE_BUSY),
	[GPM_TENSOR] = DEVICE_EVENT(TENSOR_BUSY),
	[GPM_BANDWIDTH] = DEVICE_EVENT(MEMORY_BANDWIDTH_BUSY),
};

/*
 * The field came with 575 and was renumbered somewhere between 580.65 and 590. The
 * other id is a power-smoothing setting, which would pass for a time.
 */
static uint32_t power_brake_id(const char *version)
{
	char *end;
	unsigned long major = strtoul(version, &end, 10);

	if (*end != '.' || major < 575)
		return 0;
	if (major < 580 || (major == 580 && strtoul(end + 1, NULL, 10) <= 65))
		return NV_POWER_BRAKE_OLD;
	return major >= 590 ? NV_POWER_BRAKE : 0;
}

static void let_go(struct nvidia *nv)
{
	gpm_stop(&nv->gpm, &nv->nvml);
	nvml_close(&nv->nvml);
}

/* A GPU that is held cannot be reset, and one that fails may need to be. */
static bool give_up(struct reader *reader, int status)
{
	struct nvidia *nv = reader->priv;

	reader_fail(reader, "NVML cannot read it: %s", nv->nvml.describe(status));
	let_go(nv);
	return false;
}

static bool take_hold(struct reader *reader)
{
	struct nvidia *nv = reader->priv;
	struct error error;
	int status;

	if (!nvml_open(&nv->nvml, &error))
		return reader_fail(reader, "%s", error.text);

	/* The driver may have been replaced since the last time. */
	status = nv->nvml.driver_version(nv->version, sizeof(nv->version)) ?:
		 nv->nvml.by_bus_id(reader->gpu->at->bus_id, &nv->device);
	if (status)
		return give_up(reader, status);

	nv->power_brake = power_brake_id(nv->version);
	return true;
}

/* The id is zero if the counter is not read from a field. */
static struct nv_field field_of(const struct nvidia *nv, const struct counter *counter)
{
	struct nv_field field = {};

	if (counter->instance != NO_INSTANCE)
		field.scope = counter->instance;
	if (counter->where <= AT_POWER_BRAKE)
		field.id = counter->where == AT_POWER_BRAKE ? nv->power_brake : counter->where;
	return field;
}

static struct counter make_counter(uint32_t event, size_t where, struct scale scale)
{
	return (struct counter) {
		.event = event,
		.tile = GPU_PMU_TILE_COMMON,
		.instance = NO_INSTANCE,
		.scale = scale,
		.where = where,
	};
}

/* Returns whether it was added, which it is if @status is good. */
static bool offer(struct reader *reader, struct counter counter, int status)
{
	const struct nvidia *nv = reader->priv;

	if (status)
		reader_absent(reader, counter.event, "NVML: %s", nv->nvml.describe(status));
	return !status && reader_add(reader, &counter);
}

static int get_field(const struct nvidia *nv, struct nv_field field, uint64_t *value)
{
	nvml_get_fields(&nv->nvml, nv->device, &field, 1);
	return nvml_field_value(&field, value) ? NV_SUCCESS : field.status ?: NV_NOT_SUPPORTED;
}

static bool offer_field(struct reader *reader, struct counter counter)
{
	const struct nvidia *nv = reader->priv;
	uint64_t value;

	return offer(reader, counter, get_field(nv, field_of(nv, &counter), &value));
}

/* Power can be far from what the energy counter says, so it is only for GPUs before Volta. */
static void probe_energy(struct reader *reader, const struct nvidia *nv)
{
	struct scale scale = { READING_TOTAL, 1000, 1, 0, MAX_MILLIWATTS };
	uint32_t milliwatts;

	if (offer_field(reader, make_counter(DEVICE_EVENT(ENERGY), NV_ENERGY, scale)))
		return;

	scale.kind = READING_GAUGE;
	offer(reader, make_counter(DEVICE_EVENT(ENERGY), AT_POWER, scale),
	      nv->nvml.power(nv->device, &milliwatts));
}

static void probe_utilization(struct reader *reader, const struct nvidia *nv)
{
	const struct scale scale = { READING_GAUGE, NS_PER_SECOND / 100, 1, 0, 100 };
	struct nv_utilization percent;
	int status = nv->nvml.utilization(nv->device, &percent);

	if (status && nvml_in_mig_mode(&nv->nvml, nv->device)) {
		reader_absent(reader, DEVICE_EVENT(BUSY), "the GPU is in MIG mode");
		reader_absent(reader, DEVICE_EVENT(MEMORY_BUSY), "the GPU is in MIG mode");
	}
	offer(reader, make_counter(DEVICE_EVENT(BUSY), AT_GPU_PERCENT, scale), status);
	offer(reader, make_counter(DEVICE_EVENT(MEMORY_BUSY), AT_MEMORY_PERCENT, scale), status);
}

static void probe_links(struct reader *reader, uint32_t event, uint32_t id)
{
	const struct scale scale = { READING_TOTAL, 1024, 1, 0, MAX_LINK_KIB };
	struct counter counter = make_counter(event, id, scale);
	const struct nv_field count = { .id = NV_LINK_COUNT };
	uint64_t nr;

	if (get_field(reader->priv, count, &nr) || !nr) {
		reader_absent(reader, event, "NVML reports no NVLink");
		return;
	}

	for (uint64_t link = 0; link < nr && link < GPU_PMU_MAX_INSTANCES; link++) {
		counter.instance = (int)link;
		offer_field(reader, counter);
	}
}

/* Bytes a second in one direction. A link that NVML cannot describe is taken for 6.0 x16. */
static uint64_t pcie_speed(const struct nvidia *nv)
{
	uint32_t generation, lanes;

	if (nv->nvml.pcie_generation(nv->device, &generation) || !generation || generation > 7)
		generation = 6;
	if (nv->nvml.pcie_width(nv->device, &lanes) || !lanes || lanes > 32)
		lanes = 16;
	return (PCIE_1_LANE_BYTES << (generation - 1)) * lanes;
}

static void probe_pcie(struct reader *reader, const struct nvidia *nv)
{
	const struct scale scale = { READING_TOTAL, 1, 1, PCIE_BITS, pcie_speed(nv) };

	offer_field(reader, make_counter(DEVICE_EVENT(PCIE_BYTES_TX), NV_PCIE_BYTES_TX, scale));
	offer_field(reader, make_counter(DEVICE_EVENT(PCIE_BYTES_RX), NV_PCIE_BYTES_RX, scale));
}

static void probe_totals(struct reader *reader, const struct nvidia *nv)
{
	reader_absent(reader, DEVICE_EVENT(THROTTLED), "NVML has it only by reason");

	for (const struct total *total = totals; total < totals + ARRAY_SIZE(totals); total++) {
		const struct scale scale = { READING_TOTAL, 1, 1, 0, total->max };

		if (total->where == AT_POWER_BRAKE && !nv->power_brake)
			reader_absent(reader, total->event,
				      "its NVML field is not known for driver %s", nv->version);
		else
			offer_field(reader, make_counter(total->event, total->where, scale));
	}
}

static void probe_gpm(struct reader *reader, struct nvidia *nv)
{
	const struct scale scale = { READING_SHARE, 1, 1, 0, MAX_NS };
	const char *reason = gpm_probe(&nv->gpm, &nv->nvml, nv->device);

	for (int i = 0; i < NR_GPM_METRICS; i++) {
		struct counter counter = make_counter(gpm_events[i], AT_GPM + i, scale);

		counter.sampled = true;
		if (reason)
			reader_absent(reader, counter.event, "%s", reason);
		else
			offer(reader, counter, nv->gpm.status[i]);
	}
}

static void identify(struct reader *reader, const struct nvidia *nv)
{
	struct gpu *gpu = reader->gpu;
	char text[NV_STRING_SIZE];

	if (!*gpu->name && !nv->nvml.name(nv->device, text, sizeof(text)))
		snprintf(gpu->name, sizeof(gpu->name), "%.*s", (int)sizeof(gpu->name) - 1, text);
	if (!*gpu->uuid && !nv->nvml.uuid(nv->device, text, sizeof(text)))
		snprintf(gpu->uuid, sizeof(gpu->uuid), "%.*s", (int)sizeof(gpu->uuid) - 1, text);
	snprintf(reader->origin, sizeof(reader->origin), "NVML %.32s", nv->version);
	reader->cadence.refresh_ms = REFRESH_MS;
}

/* Utilization is the cheapest thing to ask for, and even a refusal is a sign of life. */
static int check_alive(const struct nvidia *nv)
{
	struct nv_utilization percent;
	int status = nv->nvml.utilization(nv->device, &percent);

	return nvml_is_fatal(status) ? status : NV_SUCCESS;
}

static bool nvml_probe(struct reader *reader)
{
	struct nvidia *nv = calloc(1, sizeof(*nv));
	int status;

	reader->priv = nv;
	if (!nv)
		return reader_fail(reader, "out of memory");
	if (!take_hold(reader))
		return false;

	identify(reader, nv);
	probe_energy(reader, nv);
	probe_utilization(reader, nv);
	probe_links(reader, DEVICE_EVENT(LINK_BYTES_TX), NV_LINK_KIB_TX);
	probe_links(reader, DEVICE_EVENT(LINK_BYTES_RX), NV_LINK_KIB_RX);
	probe_pcie(reader, nv);
	probe_totals(reader, nv);
	probe_gpm(reader, nv);

	status = check_alive(nv);
	if (status)
		return give_up(reader, status);
	let_go(nv);

	if (*reader->error)
		return false;
	if (!reader->nr_counters)
		return reader_fail(reader, "NVML has no counter for it");
	nv->fields = calloc(reader->nr_counters, sizeof(*nv->fields));
	return nv->fields || reader_fail(reader, "out of memory");
}

static bool wants(const struct reader *reader, size_t first, size_t last)
{
	for (size_t i = 0; i < reader->nr_counters; i++) {
		const struct counter *counter = &reader->counters[i];

		if (counter->wanted && counter->where >= first && counter->where <= last)
			return true;
	}
	return false;
}

/* Gives a reading to the counter that is @where, if there is one. */
static void put(struct reader *reader, size_t where, uint64_t value, uint64_t base)
{
	for (size_t i = 0; i < reader->nr_counters; i++) {
		if (reader->counters[i].where != where)
			continue;
		reader->counters[i].reading = (struct raw_reading) { .value = value, .base = base };
		reader->counters[i].valid = true;
	}
}

/* The read_ functions return NVML's status only if it is fatal. */
static int read_gauges(struct reader *reader, const struct nvidia *nv)
{
	int status = NV_SUCCESS;
	struct nv_utilization percent;
	uint32_t milliwatts;

	if (wants(reader, AT_GPU_PERCENT, AT_MEMORY_PERCENT)) {
		status = nv->nvml.utilization(nv->device, &percent);
		if (!status) {
			put(reader, AT_GPU_PERCENT, percent.gpu, 0);
			put(reader, AT_MEMORY_PERCENT, percent.memory, 0);
		}
	}
	if (!nvml_is_fatal(status) && wants(reader, AT_POWER, AT_POWER)) {
		status = nv->nvml.power(nv->device, &milliwatts);
		if (!status)
			put(reader, AT_POWER, milliwatts, 0);
	}
	return nvml_is_fatal(status) ? status : NV_SUCCESS;
}

static int read_gpm(struct reader *reader, struct nvidia *nv)
{
	int status;

	/* An old sample would bring in what was done before the next event opened. */
	if (!wants(reader, AT_GPM, SIZE_MAX)) {
		gpm_stop(&nv->gpm, &nv->nvml);
		return NV_SUCCESS;
	}

	status = gpm_poll(&nv->gpm, &nv->nvml, nv->device);
	for (int i = 0; i < NR_GPM_METRICS; i++)
		if (!nv->gpm.invalid[i])
			put(reader, AT_GPM + i, nv->gpm.shares[i].value, nv->gpm.shares[i].base);
	return nvml_is_fatal(status) ? status : NV_SUCCESS;
}

/* Only the wanted ones: some take milliseconds, and a batch waits for them all. */
static int read_fields(struct reader *reader, const struct nvidia *nv)
{
	struct counter *counter, *end = reader->counters + reader->nr_counters;
	struct nv_field *field = nv->fields;

	for (counter = reader->counters; counter < end; counter++)
		if (counter->wanted && field_of(nv, counter).id)
			*field++ = field_of(nv, counter);
	nvml_get_fields(&nv->nvml, nv->device, nv->fields, field - nv->fields);

	field = nv->fields;
	for (counter = reader->counters; counter < end; counter++) {
		if (!counter->wanted || !field_of(nv, counter).id)
			continue;
		if (nvml_is_fatal(field->status))
			return field->status;

		counter->valid = nvml_field_value(field++, &counter->reading.value);
		/* NVML does not document the width. The low bits of a wider one do as well. */
		if (counter->scale.bits)
			counter->reading.value &= (1ULL << counter->scale.bits) - 1;
	}
	return NV_SUCCESS;
}

static bool nvml_read(struct reader *reader)
{
	struct nvidia *nv = reader->priv;
	int status;

	/* reader->error still says why. */
	if (nv->retry_ns && monotonic_ns() < nv->retry_ns)
		return false;

	if (nv->nvml.library || take_hold(reader)) {
		/* Fields come last, to be nearest to the time that their wraps are judged by. */
		status = read_gpm(reader, nv) ?: read_gauges(reader, nv) ?: read_fields(reader, nv);
		if (!status && !wants(reader, 0, SIZE_MAX))
			status = check_alive(nv);
		if (!status)
			return true;
		give_up(reader, status);
	}
	nv->retry_ns = monotonic_ns() + RETRY_NS;
	return false;
}

static void nvml_rest(struct reader *reader)
{
	struct nvidia *nv = reader->priv;

	let_go(nv);
	nv->retry_ns = 0;
}

static void nvml_release(struct reader *reader)
{
	struct nvidia *nv = reader->priv;

	if (nv)
		free(nv->fields);
	free(nv);
}

/* For where sysfs does not show the GPUs, as in some containers. */
static size_t nvml_list(struct capture *capture __attribute__((unused)),
			char (*bus_ids)[GPU_PMU_ID_SIZE], size_t max)
{
	struct nvml nvml = {};
	struct error error;
	uint32_t count;
	size_t nr = 0;

	if (!nvml_open(&nvml, &error))
		return 0;
	if (nvml.count(&count))
		count = 0;

	for (uint32_t i = 0; i < count && nr < max; i++) {
		struct nv_pci pci;
		void *device;

		/* One GPU among several may be denied. */
		if (!nvml.by_index(i, &device) && !nvml.pci(device, &pci))
			snprintf(bus_ids[nr++], GPU_PMU_ID_SIZE, "%04x:%02x:%02x.0", pci.domain,
				 pci.bus, pci.device);
	}
	nvml_close(&nvml);
	return nr;
}

static bool nvml_claims(const struct gpu_address *at)
{
	return at->dir < 0 || !strcmp(at->driver, "nvidia");
}

const struct source nvml_source = {
	.list = nvml_list,
	.claims = nvml_claims,
	.probe = nvml_probe,
	.read = nvml_read,
	.rest = nvml_rest,
	.release = nvml_release,
};
