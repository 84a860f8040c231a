// SPDX-License-Identifier: GPL-2.0-only
/*
 * The catalog: which name each event number has.
 *
 * Names that providers bring are kept until the module unloads, so that a
 * number never changes its meaning under a program that has looked it up.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/slab.h>
#include <linux/string.h>
#include <linux/xarray.h>

#include "core.h"

#define NAME_CHARS	"abcdefghijklmnopqrstuvwxyz0123456789_"
#define NR_UNIT_IDS	(U8_MAX + 1)

#define ENTRY(_unit_id, _id, _name, _unit, _scale, _per_instance) {		\
	.name = _name, .unit = _unit, .scale = _scale, .per_instance = _per_instance,	\
	.config = GPU_PMU_CONFIG(GPU_PMU_UNIT_##_unit_id, GPU_PMU_##_id),	\
}

/* An event that the core counts by itself. */
#define KEPT(_unit_id, _id, _name, _unit, _kind) {				\
	.name = _name, .unit = _unit, .kind = GPU_PMU_KIND_##_kind,		\
	.config = GPU_PMU_CONFIG(GPU_PMU_UNIT_##_unit_id, GPU_PMU_##_id),	\
}

#define OA_COUNTER(_name, _id, _needs_set) \
	{ .name = _name, .config = GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, _id), .needs_set = _needs_set }
#define OA_A(n)		OA_COUNTER("oa_a" #n, GPU_PMU_OA_A0 + (n), false)
#define OA_FLEX(n)	OA_COUNTER("oa_a" #n, GPU_PMU_OA_A0 + (n), true)
#define OA_B(n)		OA_COUNTER("oa_b" #n, GPU_PMU_OA_B0 + (n), true)
#define OA_C(n)		OA_COUNTER("oa_c" #n, GPU_PMU_OA_C0 + (n), true)

static const struct gpu_pmu_entry fixed_events[] = {
	KEPT(DEVICE, UNAVAILABLE,	"unavailable",		"ns",		GAP),
	ENTRY(DEVICE, BUSY,		"busy",			"ns",		NULL,	false),
	ENTRY(DEVICE, ENERGY,		"energy",		"Joules",	"1e-6",	false),
	ENTRY(DEVICE, PACKAGE_ENERGY,	"package_energy",	"Joules",	"1e-6",	false),
	ENTRY(DEVICE, LINK_BYTES_TX,	"link_bytes_tx",	"Bytes",	NULL,	true),
	ENTRY(DEVICE, LINK_BYTES_RX,	"link_bytes_rx",	"Bytes",	NULL,	true),
	ENTRY(DEVICE, PCIE_BYTES_TX,	"pcie_bytes_tx",	"Bytes",	NULL,	false),
	ENTRY(DEVICE, PCIE_BYTES_RX,	"pcie_bytes_rx",	"Bytes",	NULL,	false),
	ENTRY(DEVICE, PCIE_REPLAYS,	"pcie_replays",		"replays",	NULL,	false),
	ENTRY(DEVICE, THROTTLED,	"throttled",		"ns",		NULL,	false),
	ENTRY(DEVICE, THROTTLED_POWER, "throttled_power", "ns", NULL, false),
	ENTRY(DEVICE, THROTTLED_THERMAL, "throttled_thermal", "ns", NULL, false),
	ENTRY(DEVICE, THROTTLED_MEMORY_THERMAL, "throttled_memory_thermal", "ns", NULL, false),
	ENTRY(DEVICE, THROTTLED_VR_THERMAL, "throttled_vr_thermal", "ns", NULL, false),
	ENTRY(DEVICE, THROTTLED_EXTERNAL, "throttled_external", "ns", NULL, false),
	ENTRY(DEVICE, THROTTLED_SYNC, "throttled_sync", "ns", NULL, false),
	ENTRY(DEVICE, PCIE_RECOVERIES, "pcie_recoveries", "recoveries", NULL, false),
	ENTRY(DEVICE, PCIE_REPLAY_ROLLOVERS, "pcie_replay_rollovers", "rollovers", NULL, false),
	ENTRY(DEVICE, PCIE_NAKS_TX, "pcie_naks_tx", "NAKs", NULL, false),
	ENTRY(DEVICE, PCIE_NAKS_RX, "pcie_naks_rx", "NAKs", NULL, false),
	ENTRY(DEVICE, CORE_BUSY, "core_busy", "ns", NULL, false),
	ENTRY(DEVICE, TENSOR_BUSY, "tensor_busy", "ns", NULL, false),
	ENTRY(DEVICE, MEMORY_BUSY, "memory_busy", "ns", NULL, false),
	ENTRY(DEVICE, MEMORY_BANDWIDTH_BUSY, "memory_bandwidth_busy", "ns", NULL, false),

	ENTRY(XGMI, XGMI_BEATS_TX,	"xgmi_beats_tx",	"beats",	NULL,	true),
	ENTRY(XGMI, XGMI_BEATS_RX,	"xgmi_beats_rx",	"beats",	NULL,	true),
	ENTRY(XGMI, XGMI_NOPS_TX,	"xgmi_nops_tx",		"nops",		NULL,	true),
	ENTRY(XGMI, XGMI_REQUESTS_TX,	"xgmi_requests_tx",	"requests",	NULL,	true),
	ENTRY(XGMI, XGMI_RESPONSES_TX,	"xgmi_responses_tx",	"responses",	NULL,	true),

	KEPT(OA, OA_REPORT, "oa_report", "reports", STREAM),
	KEPT(OA, OA_REPORTS_LOST, "oa_reports_lost", "reports", LOST),
	ENTRY(OA, OA_CLOCKS, "oa_clocks", "cycles", NULL, false),
	ENTRY(OA, OA_BUSY_CYCLES, "oa_busy_cycles", "cycles", NULL, false),
	ENTRY(OA, OA_VS_THREADS, "oa_vs_threads", "threads", NULL, false),
	ENTRY(OA, OA_HS_THREADS, "oa_hs_threads", "threads", NULL, false),
	ENTRY(OA, OA_DS_THREADS, "oa_ds_threads", "threads", NULL, false),
	ENTRY(OA, OA_CS_THREADS, "oa_cs_threads", "threads", NULL, false),
	ENTRY(OA, OA_GS_THREADS, "oa_gs_threads", "threads", NULL, false),
	ENTRY(OA, OA_PS_THREADS, "oa_ps_threads", "threads", NULL, false),
	ENTRY(OA, OA_PIXELS_RASTERIZED, "oa_pixels_rasterized", "pixels", "4", false),
	ENTRY(OA, OA_PIXELS_HIZ_FAILED, "oa_pixels_hiz_failed", "pixels", "4", false),
	ENTRY(OA, OA_PIXELS_EARLY_Z_FAILED, "oa_pixels_early_z_failed", "pixels", "4", false),
	ENTRY(OA, OA_PIXELS_KILLED, "oa_pixels_killed", "pixels", "4", false),
	ENTRY(OA, OA_PIXELS_LATE_FAILED, "oa_pixels_late_failed", "pixels", "4", false),
	ENTRY(OA, OA_PIXELS_WRITTEN, "oa_pixels_written", "pixels", "4", false),
	ENTRY(OA, OA_PIXELS_BLENDED, "oa_pixels_blended", "pixels", "4", false),
	ENTRY(OA, OA_SAMPLER_TEXELS, "oa_sampler_texels", "texels", "4", false),
	ENTRY(OA, OA_SAMPLER_TEXEL_MISSES, "oa_sampler_texel_misses", "texels", "4", false),
	ENTRY(OA, OA_SLM_BYTES_READ, "oa_slm_bytes_read", "Bytes", "64", false),
	ENTRY(OA, OA_SLM_BYTES_WRITTEN, "oa_slm_bytes_written", "Bytes", "64", false),
	ENTRY(OA, OA_SHADER_MEMORY_ACCESSES, "oa_shader_memory_accesses", "messages", NULL, false),
	ENTRY(OA, OA_SHADER_ATOMICS, "oa_shader_atomics", "messages", NULL, false),
	ENTRY(OA, OA_SHADER_BARRIERS, "oa_shader_barriers", "messages", NULL, false),
	OA_A(0), OA_A(1), OA_A(2), OA_A(3), OA_A(4), OA_A(5), OA_A(6),
	OA_FLEX(7), OA_FLEX(8), OA_FLEX(9), OA_FLEX(10), OA_FLEX(11), OA_FLEX(12), OA_FLEX(13),
	OA_FLEX(14), OA_FLEX(15), OA_FLEX(16), OA_FLEX(17), OA_FLEX(18), OA_FLEX(19), OA_FLEX(20),
	OA_A(21), OA_A(22), OA_A(23), OA_A(24), OA_A(25), OA_A(26), OA_A(27), OA_A(28), OA_A(29),
	OA_A(30), OA_A(31), OA_A(32), OA_A(33), OA_A(34), OA_A(35), OA_A(36), OA_A(37),
	OA_B(0), OA_B(1), OA_B(2), OA_B(3), OA_B(4), OA_B(5), OA_B(6), OA_B(7),
	OA_C(0), OA_C(1), OA_C(2), OA_C(3), OA_C(4), OA_C(5), OA_C(6), OA_C(7),
};

static const char *unit_names[NR_UNIT_IDS] = {
	[GPU_PMU_UNIT_DEVICE] = "device",
	[GPU_PMU_UNIT_XGMI] = "xgmi",
	[GPU_PMU_UNIT_OA] = "oa",
};

struct own_event {
	struct gpu_pmu_entry entry;
	char name[GPU_PMU_NAME_SIZE];
	char unit[GPU_PMU_NAME_SIZE];
	char scale[GPU_PMU_NAME_SIZE];
};

/* Providers' own events, by config. */
static DEFINE_XARRAY(own_events);

/* Serialises additions to own_events and unit_names. Readers need no lock. */
static DEFINE_MUTEX(catalog_mutex);

const struct gpu_pmu_entry *gpu_pmu_catalog_find(u32 config)
{
	struct own_event *own;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(fixed_events); i++)
		if (fixed_events[i].config == config)
			return &fixed_events[i];

	own = xa_load(&own_events, config);
	return own ? &own->entry : NULL;
}

/* Returns NULL for an unknown unit. */
const char *gpu_pmu_catalog_unit_name(unsigned int id)
{
	/* Pairs with the release in resolve_own_unit(). */
	return smp_load_acquire(&unit_names[id]);
}

static bool event_name_taken(const char *name)
{
	struct own_event *own;
	unsigned long i;

	for (i = 0; i < ARRAY_SIZE(fixed_events); i++)
		if (!strcmp(fixed_events[i].name, name))
			return true;
	xa_for_each(&own_events, i, own)
		if (!strcmp(own->name, name))
			return true;
	return false;
}

static bool valid_name(const char *name)
{
	size_t len = name ? strlen(name) : 0;

	return len && len < GPU_PMU_NAME_SIZE && strspn(name, NAME_CHARS) == len;
}

static int add_own_event(u32 config, const struct gpu_pmu_event_info *info, bool per_instance)
{
	const char *unit = info->unit ?: "", *scale = info->scale ?: "";
	struct own_event *own;
	int err;

	if (!valid_name(info->name) || strlen(unit) >= GPU_PMU_NAME_SIZE ||
	    strlen(scale) >= GPU_PMU_NAME_SIZE)
		return gpu_pmu_refuse(-EINVAL, "event %#x has a bad name, unit or scale", config);

	own = xa_load(&own_events, config);
	if (own && !strcmp(own->name, info->name) && !strcmp(own->unit, unit) &&
	    !strcmp(own->scale, scale))
		return 0;
	if (own || event_name_taken(info->name))
		return gpu_pmu_refuse(-EEXIST, "event %s (%#x) already means something else",
				      info->name, config);

	own = kzalloc(sizeof(*own), GFP_KERNEL);
	if (!own)
		return -ENOMEM;

	strscpy(own->name, info->name, sizeof(own->name));
	strscpy(own->unit, unit, sizeof(own->unit));
	strscpy(own->scale, scale, sizeof(own->scale));
	own->entry = (struct gpu_pmu_entry) {
		.name = own->name,
		.unit = *unit ? own->unit : NULL,
		.scale = *scale ? own->scale : NULL,
		.config = config,
		.per_instance = per_instance,
	};

	err = xa_insert(&own_events, config, own, GFP_KERNEL);
	if (err)
		kfree(own);
	return err;
}

static int resolve_own_unit(const char *name)
{
	unsigned int id;

	if (!valid_name(name))
		return gpu_pmu_refuse(-EINVAL, "a unit needs a number, or a name in [a-z0-9_]");

	for (id = 0; id < NR_UNIT_IDS; id++) {
		if (unit_names[id] && !strcmp(unit_names[id], name)) {
			if (id < GPU_PMU_UNIT_DYNAMIC)
				return gpu_pmu_refuse(-EEXIST, "unit %s is in the catalog", name);
			return id;
		}
		if (!unit_names[id] && id >= GPU_PMU_UNIT_DYNAMIC) {
			name = kstrdup(name, GFP_KERNEL);
			if (!name)
				return -ENOMEM;
			/* Readers take no lock. */
			smp_store_release(&unit_names[id], name);
			return id;
		}
	}
	return gpu_pmu_refuse(-ENOSPC, "no unit number is left for %s", name);
}

/* Returns the unit's number, having entered any names that it brings. */
int gpu_pmu_catalog_resolve(const struct gpu_pmu_unit_info *info)
{
	unsigned int i;
	int id, err = 0;

	if (info->id) {
		if (info->id >= GPU_PMU_UNIT_DYNAMIC || !unit_names[info->id])
			return gpu_pmu_refuse(-EINVAL, "unit %#x is not in the catalog", info->id);
		return info->id;
	}

	mutex_lock(&catalog_mutex);
	id = resolve_own_unit(info->name);
	for (i = 0; id > 0 && !err && i < info->nr_events; i++)
		err = add_own_event(GPU_PMU_CONFIG(id, info->events[i].id), &info->events[i],
				    info->instances);
	mutex_unlock(&catalog_mutex);

	return err ?: id;
}

void gpu_pmu_catalog_exit(void)
{
	struct own_event *own;
	unsigned long i;

	xa_for_each(&own_events, i, own)
		kfree(own);
	xa_destroy(&own_events);

	for (i = GPU_PMU_UNIT_DYNAMIC; i < NR_UNIT_IDS; i++)
		kfree(unit_names[i]);
}
