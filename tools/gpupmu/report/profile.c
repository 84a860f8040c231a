// SPDX-License-Identifier: MIT
/*
 * Gathers a timeline, chooses the GPUs and threads that matter, and has their idle time blamed.
 */
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "blame.h"
#include "profile.h"
#include "timeline/estimate.h"
#include "timeline/trace_read.h"

/* A thread that waited for this much of the time did not keep the GPU waiting. */
#define BYSTANDER_SHARE	0.9

/**
 * struct whereabouts - what is known of a thread
 * @thread: which
 * @name: as the kernel has it
 * @region: the node that it is in, or the root
 * @top: the node under which its stacks go, or NULL before the first
 * @repeats: a bit for each open region, from the innermost: it has the name of the region around it
 * @since_ns: when it came to @region
 * @life_ns: the length of its stacks
 * @blocked_ns: the part of that in which it was blocked
 * @bystander: some of its waits are left out
 */
struct whereabouts {
	struct thread thread;
	char name[64];
	struct node *region, *top;
	uint64_t repeats;
	uint64_t since_ns, life_ns, blocked_ns;
	bool bystander;
};

static struct profile *profile_of(struct consumer *consumer)
{
	return (struct profile *)consumer;
}

/* NULL for a thread that does not count. */
static struct whereabouts *find_thread(struct profile *profile, struct thread thread)
{
	struct whereabouts **found = tfind(&thread, &profile->threads, compare_threads), *where;

	if (found)
		return *found;
	if (profile->pid && thread.pid != profile->pid)
		return NULL;
	where = malloc(sizeof(*where));
	if (where)
		*where = (struct whereabouts) {
			.thread = thread, .name = "[thread]", .region = &profile->regions.root,
		};
	if (where && tsearch(where, &profile->threads, compare_threads))
		return where;
	free(where);
	profile->failed = true;
	return NULL;
}

static void take_track(struct consumer *self, const struct track *track)
{
	struct consumer *estimate = estimate_consumer(profile_of(self)->estimate);

	load_add_track(&profile_of(self)->loads[track->gpu], track);
	estimate->track(estimate, track);
}

static void take_point(struct consumer *self, const struct track *track, const struct point *point)
{
	struct profile *profile = profile_of(self);
	struct consumer *estimate = estimate_consumer(profile->estimate);

	profile->failed |= !load_add_point(&profile->loads[track->gpu], track, point);
	estimate->point(estimate, track, point);
}

static void take_thread(struct consumer *self, struct thread thread, const char *name)
{
	struct whereabouts *where = find_thread(profile_of(self), thread);

	if (!where || !*name || !strcmp(name, where->name))
		return;
	snprintf(where->name, sizeof(where->name), "%s", name);
	where->top = NULL;
}

static void move(struct tree *regions, struct whereabouts *where, struct node *to, uint64_t ns)
{
	if (where->region->parent)
		tree_add_stay(regions, (struct stay) {
			.since_ns = where->since_ns, .until_ns = ns,
			.leaf = tree_child(regions, where->region, NODE_SELF, ""),
		});
	where->region = to;
	where->since_ns = ns;
}

static void take_begin(struct consumer *self, struct thread thread, uint64_t ns, const char *name)
{
	struct profile *profile = profile_of(self);
	struct consumer *estimate = estimate_consumer(profile->estimate);
	struct whereabouts *where = find_thread(profile, thread);
	struct tree *regions = &profile->regions;
	bool repeats;

	if (!where)
		return;
	/* A region that calls itself stays in one node. */
	repeats = where->region->parent && !strcmp(where->region->name, name);
	where->repeats = where->repeats << 1 | repeats;
	if (!repeats)
		move(regions, where, tree_child(regions, where->region, NODE_NAMED, name), ns);
	estimate->begin(estimate, thread, ns, name);
}

static void take_end(struct consumer *self, struct thread thread, uint64_t ns)
{
	struct profile *profile = profile_of(self);
	struct consumer *estimate = estimate_consumer(profile->estimate);
	struct whereabouts *where = find_thread(profile, thread);

	if (!where || !where->region->parent)
		return;
	if (!(where->repeats & 1))
		move(&profile->regions, where, where->region->parent, ns);
	where->repeats >>= 1;
	estimate->end(estimate, thread, ns);
}

static void take_loss(struct consumer *self, struct thread thread, uint64_t ns, uint64_t nr)
{
	struct consumer *estimate = estimate_consumer(profile_of(self)->estimate);

	estimate->lost(estimate, thread, ns, nr);
}

static bool is_main(const struct whereabouts *where)
{
	return where->thread.tid == where->thread.pid;
}

/* Threads inherit their names, so a main thread needs a node that no other thread shares. */
static struct node *make_top(struct tree *stacks, const struct whereabouts *where)
{
	char name[sizeof(where->name) + sizeof(" [-2147483648]")];
	size_t nr_nodes = stacks->nr_nodes;
	struct node *top;

	snprintf(name, sizeof(name), "%s%s", where->name, is_main(where) ? "" : " [threads]");
	top = tree_child(stacks, &stacks->root, NODE_NAMED, name);
	if (!is_main(where) || stacks->nr_nodes > nr_nodes)
		return top;
	snprintf(name, sizeof(name), "%s [%d]", where->name, where->thread.pid);
	return tree_child(stacks, &stacks->root, NODE_NAMED, name);
}

static void take_stack(struct consumer *self, struct thread thread, const struct stack *stack)
{
	struct whereabouts *where = find_thread(profile_of(self), thread);
	struct tree *stacks = &profile_of(self)->stacks;
	struct node *node;

	if (!where)
		return;
	where->life_ns += stack->until_ns - stack->since_ns;
	if (stack->blocked)
		where->blocked_ns += stack->until_ns - stack->since_ns;
	where->top = where->top ?: make_top(stacks, where);
	node = where->top;
	for (size_t i = 0; i < stack->nr_frames; i++)
		node = tree_child(stacks, node, NODE_NAMED, stack->frames[i]);
	node = tree_child(stacks, node, stack->blocked ? NODE_BLOCKED : NODE_SELF, "");
	tree_add_stay(stacks, (struct stay) { stack->since_ns, stack->until_ns, node, where });
}

static void take_stacks_missing(struct consumer *self, uint64_t ns __attribute__((unused)))
{
	profile_of(self)->stacks_missing = true;
}

bool profile_start(struct profile *profile, struct error *error)
{
	profile->consumer = (struct consumer) {
		.track = take_track,
		.point = take_point,
		.thread = take_thread,
		.begin = take_begin,
		.end = take_end,
		.lost = take_loss,
		.stack = take_stack,
		.stacks_missing = take_stacks_missing,
	};
	profile->estimate = estimate_new();
	return profile->estimate || fail(error, "out of memory");
}

static bool choose_gpus(struct profile *profile, struct error *error)
{
	uint64_t known = 0, worked = 0, present = 0;
	unsigned int gpu;

	for_each_gpu_in(gpu, profile->wanted ?: UINT64_MAX) {
		struct load *load = &profile->loads[gpu];

		load_finish(load);
		if (load->busy.track || load->power.track)
			present |= 1ULL << gpu;
		if (load->busy.nr)
			known |= 1ULL << gpu;
		else if (profile->wanted)
			return fail(error, "the trace does not have the load of dev%u", gpu);
		if (load->total_ns - load->idle_ns > UNUSED_SHARE * load->total_ns)
			worked |= 1ULL << gpu;
	}
	profile->gpus = profile->wanted ?: worked ?: known;
	profile->unused = known & ~profile->gpus;
	profile->unknown = present & ~known;
	if (known)
		return true;
	return fail(error, "the trace has no reading of a GPU's load.\n%s\n%s",
		    present ? "The run was too short, or the event busy was not recorded." :
			      "\"gpupmu record -o run.json -- COMMAND\" records it, since version 1.1.",
		    "Or another tool has exported the trace again, and left out what gpupmu needs.");
}

/* A main thread that waits often may be the cause, so only a single long wait counts for it. */
static bool only_stands_by(const struct stay *stay, uint64_t run_ns)
{
	const struct whereabouts *where = stay->thread;

	if (stay->leaf->kind != NODE_BLOCKED)
		return false;
	if (!is_main(where))
		return (double)where->blocked_ns >= BYSTANDER_SHARE * (double)where->life_ns;
	return (double)(stay->until_ns - stay->since_ns) >= BYSTANDER_SHARE * (double)run_ns;
}

/*
 * A shell that waits for the program, a watchdog and a pool with no work are blocked during all of
 * the idle time, and would lead the report. Their waits stay if there is little else to show.
 */
static size_t drop_bystanders(struct tree *stacks)
{
	uint64_t since_ns = UINT64_MAX, until_ns = 0, others_ns = 0;
	size_t nr = stacks->nr_stays, nr_threads = 0;

	for (size_t i = 0; i < nr; i++) {
		since_ns = MIN(since_ns, stacks->stays[i].since_ns);
		until_ns = MAX(until_ns, stacks->stays[i].until_ns);
	}
	for (size_t i = 0; i < nr; i++)
		if (!only_stands_by(&stacks->stays[i], until_ns - since_ns))
			others_ns += stacks->stays[i].until_ns - stacks->stays[i].since_ns;
	if (others_ns < (until_ns - since_ns) / 2)
		return 0;

	stacks->nr_stays = 0;
	for (size_t i = 0; i < nr; i++) {
		struct whereabouts *where = stacks->stays[i].thread;

		if (!only_stands_by(&stacks->stays[i], until_ns - since_ns)) {
			stacks->stays[stacks->nr_stays++] = stacks->stays[i];
		} else if (!where->bystander) {
			where->bystander = true;
			nr_threads++;
		}
	}
	return nr_threads;
}

static bool blame_tree(const struct profile *profile, struct tree *tree)
{
	uint64_t since_ns = UINT64_MAX, until_ns = 0;
	unsigned int gpu;

	for_each_gpu_in(gpu, profile->gpus) {
		const struct steps *busy = &profile->loads[gpu].busy;

		since_ns = MIN(since_ns, busy->all[0].since_ns);
		until_ns = MAX(until_ns, busy->all[busy->nr - 1].until_ns);
	}
	tree_finish(tree, since_ns, until_ns);
	for_each_gpu_in(gpu, profile->gpus)
		blame(tree, &profile->loads[gpu]);
	tree_sort(tree);
	return !tree->failed;
}

bool profile_finish(struct profile *profile, struct error *error)
{
	if (profile->failed)
		return fail(error, "out of memory");
	if (!choose_gpus(profile, error))
		return false;
	if (profile->pid && !profile->regions.nr_stays && !profile->stacks.nr_stays)
		return fail(error, "the trace has no region or stack of process %d", profile->pid);

	profile->nr_bystanders = drop_bystanders(&profile->stacks);
	return (blame_tree(profile, &profile->regions) && blame_tree(profile, &profile->stacks) &&
		estimate_finish(profile->estimate)) || fail(error, "out of memory");
}

void profile_free(struct profile *profile)
{
	for (size_t gpu = 0; gpu < ARRAY_SIZE(profile->loads); gpu++)
		load_free(&profile->loads[gpu]);
	tree_free(&profile->regions);
	tree_free(&profile->stacks);
	if (profile->estimate)
		estimate_free(profile->estimate);
	tdestroy(profile->threads, free);
}

const char *profile_label(const struct profile *profile, const struct node *node)
{
	if (!node)
		return "[unresolved]";
	if (node->kind == NODE_BLOCKED)
		return "[blocked]";
	if (node->kind == NODE_OUTSIDE)
		return node->parent == &profile->regions.root ? "[no region]" : "[no stack]";
	return node->name;
}

bool profile_is_simulated(const struct profile *profile)
{
	bool simulated = false;
	unsigned int gpu;

	for_each_gpu_in(gpu, profile->gpus)
		simulated |= profile->loads[gpu].busy.track->simulated;
	return simulated;
}
