// SPDX-License-Identifier: MIT
/*
 * Taking the readings of an NVIDIA GPU that are due, and no others: a field can take milliseconds
 * under the GPU's lock.
 */
#include <sys/param.h>

#include "nvidia.h"

/* The driver keeps its counts of PCIe errors in 16 bits. Whether NVML widens them is not known. */
#define ERRORS_TOP		0xffff
#define ERRORS_NEAR_WRAP	0x1000

static struct counter *end_of(const struct reader *reader)
{
	return reader->counters + reader->nr_counters;
}

static struct slot *slot_of(const struct reader *reader, const struct counter *counter)
{
	const struct nvidia *nv = reader->priv;

	return &nv->slots[counter - reader->counters];
}

static void put(struct reader *reader, struct counter *counter, int status, uint64_t value,
		uint64_t time_ns)
{
	slot_of(reader, counter)->status = status;
	counter->valid = !status;
	counter->reading = (struct raw_reading) { .value = value, .time_ns = time_ns };
}

void nvidia_forget_unwanted(const struct reader *reader, struct nvidia *nv)
{
	bool gpm_wanted = false;

	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++) {
		gpm_wanted |= counter->wanted && counter->where >= AT_GPM;
		if (counter->wanted)
			continue;

		slot_of(reader, counter)->status = NV_SUCCESS;
		if (counter->where == AT_THERMAL)
			nv->thermal.primed = false;
		else if (counter->where == AT_GPU_SAMPLES || counter->where == AT_MEMORY_SAMPLES)
			nv->samplers[counter->where - AT_GPU_SAMPLES] = (struct sampler) {};
	}
	if (!gpm_wanted) {
		gpm_stop(&nv->gpm);
		nv->gpm.totals.time_ns = 0;
	}
}

/* One sample gives all the metrics. */
static void read_gpm(struct reader *reader, struct nvidia *nv)
{
	bool due = false;

	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++)
		due |= counter->due && counter->where >= AT_GPM;
	if (!due)
		return;

	gpm_poll(&nv->gpm, &nv->gpu);
	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++) {
		size_t i = counter->where - AT_GPM;

		if (counter->wanted && counter->where >= AT_GPM)
			put(reader, counter, nv->gpm.status[i], nv->gpm.totals.busy_ns[i],
			    nv->gpm.totals.time_ns);
	}
}

/* Reads a counter that has a call of its own. */
static void read_single(struct reader *reader, struct nvidia *nv, struct counter *counter)
{
	struct nv_utilization percent;
	struct sampler *sampler;
	uint32_t milliwatts;
	int status;

	switch (counter->where) {
	case AT_POWER:
		status = nvml_get_number(&nv->gpu, NVML_MILLIWATTS, &milliwatts);
		put(reader, counter, status ?: milliwatts ? NV_SUCCESS : NV_NO_DATA, milliwatts, 0);
		break;
	case AT_GPU_PERCENT:
	case AT_MEMORY_PERCENT:
		status = nvml_get_utilization(&nv->gpu, &percent);
		put(reader, counter, status,
		    counter->where == AT_GPU_PERCENT ? percent.gpu : percent.memory, 0);
		break;
	case AT_GPU_SAMPLES:
	case AT_MEMORY_SAMPLES:
		sampler = &nv->samplers[counter->where - AT_GPU_SAMPLES];
		status = sampler_poll(sampler, &nv->gpu, counter->where == AT_GPU_SAMPLES ?
							 NV_GPU_SAMPLES : NV_MEMORY_SAMPLES);
		put(reader, counter, status, sampler->busy_ns, sampler->read_ns);
		break;
	default:
		break;
	}
}

/* Gives the ids of the fields that a counter is made of. An id of zero is for none. */
static void find_ids(const struct nvidia *nv, const struct counter *counter, uint32_t ids[2])
{
	ids[0] = counter->where < AT_THERMAL ? counter->where : 0;
	ids[1] = 0;
	if (counter->where == AT_POWER_BRAKE)
		ids[0] = nvidia_slowdown_id(nv, NV_POWER_BRAKE);
	if (counter->where == AT_THERMAL && nv->thermal.has[0])
		ids[0] = NV_THROTTLED_THERMAL;
	if (counter->where == AT_THERMAL && nv->thermal.has[1])
		ids[1] = nvidia_slowdown_id(nv, NV_HW_THERMAL);
}

/* A GPU that is hot enough for the hardware to slow it is slowed by the driver as well. */
static int add_thermal(struct thermal *thermal, const struct nv_field parts[2])
{
	int status = NV_SUCCESS;
	uint64_t rise = 0;

	for (int i = 0; i < 2; i++)
		if (thermal->has[i] && parts[i].status)
			return parts[i].status;

	for (int i = 0; i < 2; i++) {
		if (thermal->primed && parts[i].u64 < thermal->last[i])
			status = NV_NO_DATA;
		else if (thermal->primed)
			rise = MAX(rise, parts[i].u64 - thermal->last[i]);
		thermal->last[i] = parts[i].u64;
	}
	thermal->total += rise;
	thermal->primed = true;
	return status;
}

/* Only a fall from the top of 16 bits to their bottom is a wrap. Any other fall is a reset. */
static int widen_errors(struct slot *slot, uint64_t *value)
{
	/* The count may stop there, and if it goes on then the next reading catches up. */
	if (*value == ERRORS_TOP)
		return NV_NO_DATA;

	if (*value < ERRORS_NEAR_WRAP && slot->last > ERRORS_TOP - ERRORS_NEAR_WRAP &&
	    slot->last < ERRORS_TOP)
		slot->wraps++;
	slot->last = *value;
	*value += slot->wraps * (ERRORS_TOP + 1);
	return NV_SUCCESS;
}

static void put_fields(struct reader *reader, struct nvidia *nv, struct counter *counter,
		       const struct nv_field parts[2])
{
	uint64_t value = parts[0].u64;
	int status = parts[0].status;

	switch (counter->where) {
	case AT_THERMAL:
		status = add_thermal(&nv->thermal, parts);
		value = nv->thermal.total;
		break;
	case NV_ENERGY:
		/* A GPU that runs has used some. */
		status = status ?: value ? NV_SUCCESS : NV_NO_DATA;
		break;
	case NV_PCIE_BYTES_TX:
	case NV_PCIE_BYTES_RX:
		/* NVML does not document the width. The low bits of a wider count do as well. */
		value &= (1ULL << counter->scale.bits) - 1;
		break;
	case NV_PCIE_REPLAYS:
	case NV_PCIE_ROLLOVERS:
	case NV_PCIE_RECOVERIES:
	case NV_PCIE_NAKS_TX:
	case NV_PCIE_NAKS_RX:
		status = status ?: widen_errors(slot_of(reader, counter), &value);
		break;
	default:
		break;
	}
	put(reader, counter, status, value, 0);
}

static void read_fields(struct reader *reader, struct nvidia *nv)
{
	static const struct nv_field no_field = { .status = NV_NOT_SUPPORTED };
	struct nv_field *field = nv->fields;
	uint32_t ids[2];

	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++) {
		uint32_t scope = counter->instance == NO_INSTANCE ? 0 : counter->instance;

		if (!counter->due)
			continue;
		find_ids(nv, counter, ids);
		for (int i = 0; i < 2; i++)
			if (ids[i])
				*field++ = (struct nv_field) { .id = ids[i], .scope = scope };
	}
	nvml_get_fields(&nv->gpu, nv->fields, field - nv->fields);

	field = nv->fields;
	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++) {
		struct nv_field parts[2];

		if (!counter->due || counter->where > AT_POWER_BRAKE)
			continue;
		find_ids(nv, counter, ids);
		for (int i = 0; i < 2; i++)
			parts[i] = ids[i] ? *field++ : no_field;
		put_fields(reader, nv, counter, parts);
	}
}

/* Utilization is the cheapest thing to ask for, and a refusal is a sign of life too. */
static int check_alive(const struct nvidia *nv)
{
	struct nv_utilization percent;
	int status = nvml_get_utilization(&nv->gpu, &percent);

	return nvml_is_lack(status) || status == NV_NO_PERMISSION ? NV_SUCCESS : status;
}

/* A GPU that has fallen off the bus is reported to answer "Unknown Error", and not "lost". */
static int judge(const struct reader *reader, const struct nvidia *nv)
{
	bool any_wanted = false, any_answer = false;
	int failure = NV_SUCCESS;

	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++) {
		int status = slot_of(reader, counter)->status;

		if (!counter->wanted)
			continue;
		if (counter->due && nvml_is_fatal(status))
			return status;
		any_wanted = true;
		any_answer |= !status || status == NV_NO_DATA;
		if (!failure || nvml_is_lack(failure))
			failure = status;
	}
	if (!any_wanted)
		return check_alive(nv);
	return any_answer ? NV_SUCCESS : failure;
}

int nvidia_take_readings(struct reader *reader, struct nvidia *nv)
{
	nvidia_forget_unwanted(reader, nv);
	read_gpm(reader, nv);
	for (struct counter *counter = reader->counters; counter < end_of(reader); counter++)
		if (counter->due)
			read_single(reader, nv, counter);
	/* Fields come last, to be nearest to the time that their wraps are judged by. */
	read_fields(reader, nv);
	return judge(reader, nv);
}
