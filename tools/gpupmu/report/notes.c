// SPDX-License-Identifier: MIT
/*
 * What a report's figures rest on, and what they leave out.
 */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "grid.h"
#include "output.h"
#include "timeline/estimate.h"

#define note(fmt, ...)	fprintf(file, "%s" fmt "\n", prefix, ##__VA_ARGS__)

static void note_gpus(FILE *file, const struct profile *profile, const char *prefix)
{
	char list[RANGES_SIZE];
	unsigned int gpu;

	if (profile_is_simulated(profile))
		note("These figures are from simulated GPUs.");
	if (profile->gpus & (profile->gpus - 1))
		note("Idle time and energy are sums over the GPUs %s; --gpu chooses among them.",
		     ranges(list, profile->gpus));
	if (profile->unused)
		note("Left out, as they worked for at most %g%% of the time: GPUs %s; see --gpu.",
		     100 * UNUSED_SHARE, ranges(list, profile->unused));
	if (profile->unknown)
		note("Left out, as their load is not in the trace: GPUs %s.",
		     ranges(list, profile->unknown));

	for_each_gpu_in(gpu, profile->gpus) {
		const struct load *load = &profile->loads[gpu];

		if (load->missing_ns)
			note("The load of dev%u is not known for %.2f s, which are left out.", gpu,
			     (double)load->missing_ns / 1e9);
		if (load->marks & (GPUPMU_MARK_SAMPLED | GPUPMU_MARK_MULTIPLEXED))
			note("The load of dev%u is its source's estimate, and so is its idle time.",
			     gpu);
		if (load->idle_ns && isnan(load->idle_watts))
			note("The idle energy of dev%u is not known: %s.", gpu, load->power.nr ?
			     "it was never idle for a whole step of its power" :
			     "the trace has no power of the GPU alone");
		else if (load->idle_ns)
			note("The idle energy of dev%u is an estimate, from %.2f s of idle power.",
			     gpu, load->idle_power_ns / 1e9);
	}
}

/* Whether a wait with no frames, right under its thread's name, was blamed. */
static bool has_bare_waits(const struct tree *stacks)
{
	for (size_t i = 0; i < stacks->nr_nodes; i++) {
		const struct node *node = stacks->nodes[i];

		if (node->kind == NODE_BLOCKED && node->idle.ns && !node->parent->parent->parent)
			return true;
	}
	return false;
}

/* Whether a thread of Python was blamed, while no stack has a Python function. */
static bool lacks_python_functions(const struct tree *stacks)
{
	bool blamed = false;

	for (size_t i = 0; i < stacks->nr_nodes; i++) {
		const struct node *node = stacks->nodes[i];

		if (name_starts_with(node, PYTHON_PREFIX))
			return false;
		if (node->parent == &stacks->root && name_starts_with(node, "python"))
			blamed |= node->idle.ns > 0;
	}
	return blamed;
}

static void note_program(FILE *file, const struct profile *profile, const char *prefix)
{
	uint64_t nr_lost = estimate_nr_lost(profile->estimate);

	if (nr_lost)
		note("Regions that were lost, and count for what was around them: %" PRIu64 ".",
		     nr_lost);
	if (estimate_nr_unnamed(profile->estimate))
		note("Only the first %d names of regions have their calls and energy listed.",
		     ESTIMATE_MAX_NAMES);
	if (profile->nr_bystanders)
		note("Threads whose waits are left out, as they nearly always waited: %zu.",
		     profile->nr_bystanders);
	if (has_bare_waits(&profile->stacks))
		note("To see where a thread blocked, record as root, or with %s.",
		     "kernel.perf_event_paranoid=1");
	if (lacks_python_functions(&profile->stacks))
		note("To see Python's functions, record Python 3.12 or later with %s.",
		     "--call-graph dwarf");
	if (!profile->regions.nr_stays)
		note("The trace has no regions; gpupmu-mark(1) says how to name phases.");
	if (profile->cut_short)
		note("The trace lacks its end, which is where any CPU stacks are.");
	else if (profile->stacks_missing)
		note("Stacks were lost in the recording, so their times may be short or wrong.");
	else if (!profile->stacks.nr_stays)
		note("The trace has no CPU stacks; \"gpupmu record --stacks\" adds them.");
}

void print_notes(FILE *file, const struct profile *profile, const char *prefix)
{
	uint64_t resolution_ns = 0;
	unsigned int gpu;

	for_each_gpu_in(gpu, profile->gpus)
		resolution_ns = MAX(resolution_ns, profile->loads[gpu].busy.track->resolution_ns);
	note("The resolution is %.4g ms. Idle time that it cannot place is [unresolved].",
	     (double)resolution_ns / 1e6);
	note_gpus(file, profile, prefix);
	note_program(file, profile, prefix);
}
