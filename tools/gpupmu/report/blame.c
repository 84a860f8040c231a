// SPDX-License-Identifier: MIT
/*
 * Which places in a program had a GPU's idle time.
 *
 * A step of the source says for how long the GPU worked, but not when. If the program was in a
 * place for 90 ms of a step with 20 ms of work, the GPU was idle there for at least 70 ms, wherever
 * the work lay. A place is blamed for that much and no more. So a short call is blamed if the GPU
 * was idle all around it, and a loop whose phases alternate within a step is blamed as a whole,
 * while none of its phases is.
 */
#include <math.h>
#include <sys/param.h>

#include "blame.h"

/* A step whose length is within this share of the resolution has no doubt about that length. */
#define STEADY_SHARE	0.01

/**
 * struct window - a step, or a run of steps that a node fills, whose inner times do not matter
 * @first: NULL if there is none
 * @last: may be @first
 * @present_ns: the node's time in the window
 * @busy_ns: the GPU's
 * @uneven: the node does not fill the window, or the window's length is in doubt
 */
struct window {
	const struct point *first, *last;
	double present_ns, busy_ns;
	bool uneven;
};

/* The idle time that a node certainly had, that it may have had, and its time in the steps. */
struct verdict {
	double least_ns, most_ns, present_ns;
	struct window window;
};

static bool fills(const struct node *node, const struct point *step)
{
	return node_time(node, step->since_ns, step->until_ns) == step->until_ns - step->since_ns;
}

/*
 * @step's end on one @side, -1 or 1, may be misplaced, so that a part of the step is really its
 * neighbour's. Returns how much idle time @node may lose by that. It is the neighbour's work, up to
 * the doubt. It is the whole doubt if there is no neighbour, whose work is then unknown, or if
 * @node fills the neighbour, and so is given that idle time there.
 */
static double taken_by(const struct node *node, const struct steps *busy, const struct point *step,
		       int side)
{
	size_t i = step - busy->all + side;
	double doubt = (double)step->doubt_ns;

	if (i >= busy->nr || fills(node, step + side) ||
	    (side < 0 ? step[-1].until_ns != step->since_ns : step[1].since_ns != step->until_ns))
		return doubt;
	return fmin(doubt, step_busy_ns(step + side) + fmax(doubt - step_length(step + side), 0));
}

/* For how long a node was elsewhere in the doubtful time before a step, or after it. */
static double away_beside(const struct node *node, const struct point *step, int side)
{
	uint64_t since_ns = side < 0 ? step->since_ns - MIN(step->since_ns, step->doubt_ns) :
				       step->until_ns;
	uint64_t until_ns = side < 0 ? step->since_ns : step->until_ns + step->doubt_ns;

	return (double)(step->doubt_ns - node_time(node, since_ns, until_ns));
}

/* How much of a window's idle time the doubt about its ends may take from a node. */
static double doubtful_ns(const struct node *node, const struct steps *busy,
			  const struct window *window)
{
	if (window->uneven)
		return taken_by(node, busy, window->first, -1) +
		       taken_by(node, busy, window->last, 1);
	/* Both ends move together, so the window can slip out of the node on one side only. */
	return fmax(away_beside(node, window->first, -1), away_beside(node, window->last, 1));
}

static void close_window(const struct node *node, const struct steps *busy, struct verdict *verdict)
{
	const struct window *window = &verdict->window;
	double idle, least;

	if (!window->first)
		return;
	idle = (double)(window->last->until_ns - window->first->since_ns) - window->busy_ns;
	least = window->present_ns - window->busy_ns - doubtful_ns(node, busy, window);
	/* Where most of the answer is open, the little that is certain would only mislead. */
	if (least > fmin(window->present_ns, idle) / 2)
		verdict->least_ns += least;
	verdict->window = (struct window) {};
}

static void judge_step(const struct node *node, const struct steps *busy, const struct point *step,
		       struct verdict *verdict)
{
	double present = (double)node_time(node, step->since_ns, step->until_ns);
	double away = away_beside(node, step, -1) + away_beside(node, step, 1);
	double resolution = (double)busy->track->resolution_ns;
	struct window *window = &verdict->window;
	bool filled = fills(node, step);

	verdict->most_ns += fmin(present + 2 * (double)step->doubt_ns - away,
				 step_length(step) - step_busy_ns(step) + away);
	verdict->present_ns += present;

	if (!filled || (window->last && window->last->until_ns != step->since_ns))
		close_window(node, busy, verdict);
	window->first = window->first ?: step;
	window->last = step;
	window->present_ns += present;
	window->busy_ns += step_busy_ns(step);
	window->uneven |= !filled || fabs(present - resolution) > STEADY_SHARE * resolution;
	if (!filled)
		close_window(node, busy, verdict);
}

static void blame_node(struct node *node, const struct load *load)
{
	const struct steps *busy = &load->busy;
	struct verdict verdict = {};
	size_t i = 0;

	for (size_t nr = 0; nr < node->nr_spans; nr++) {
		const struct span *span = &node->spans[nr];
		uint64_t since_ns = span->since_ns - MIN(span->since_ns, load->doubt_ns);

		if (i < busy->nr && busy->all[i].until_ns <= since_ns)
			i = step_after(busy, since_ns);
		for (; i < busy->nr && busy->all[i].since_ns < span->until_ns + load->doubt_ns; i++)
			judge_step(node, busy, &busy->all[i], &verdict);
	}
	close_window(node, busy, &verdict);

	node->most_ns += fmin(verdict.most_ns, verdict.present_ns);
	if (verdict.least_ns && verdict.least_ns >= (double)busy->track->resolution_ns) {
		node->idle.ns += verdict.least_ns;
		node->idle.joules += verdict.least_ns / 1e9 * load->idle_watts;
	}
}

void blame(struct tree *tree, const struct load *load)
{
	if (!load->idle_ns)
		return;
	tree->root.idle.ns += load->idle_ns;
	tree->root.idle.joules += load->idle_ns / 1e9 * load->idle_watts;
	for (size_t i = 0; i < tree->nr_nodes; i++)
		blame_node(tree->nodes[i], load);
}

struct idle unresolved(const struct node *node)
{
	struct idle rest = node->idle;

	for (size_t i = 0; i < node->nr_children; i++) {
		rest.ns -= node->children[i]->idle.ns;
		rest.joules -= node->children[i]->idle.joules;
	}
	/* Children in different threads overlap, and may add up to more than their parent. */
	if (!node->nr_children || rest.ns < 1)
		return (struct idle) {};
	if (rest.joules < 0)
		rest.joules = 0;
	return rest;
}
