// SPDX-License-Identifier: MIT
/*
 * Amounts and rates.
 */
#include <math.h>

#include "session.h"

void rate_note_start(struct session_counter *counter)
{
	counter->rate.nr_starts++;
}

void rate_note_read(struct session_counter *counter __attribute__((unused)),
		    bool fresh __attribute__((unused)))
{
}

static struct totals rise_of(const struct session_counter *counter, unsigned int flags)
{
	return totals_since(&counter->last,
			    flags & GPUPMU_LAST_INTERVAL ? &counter->before : &counter->zero);
}

struct gpupmu_figure gpupmu_session_amount(const struct gpupmu_session *session, int number,
					   unsigned int flags)
{
	const struct session_counter *counter = session_counter(session, number);
	struct totals rise = counter ? rise_of(counter, flags) : (struct totals) {};
	struct gpupmu_figure figure = { NAN, NAN, GPUPMU_MARK_NOT_COUNTED };

	if (!rise.running_ns)
		return figure;

	figure.value = counter->meaning.scale * rise.count * rise.enabled_ns / rise.running_ns;
	figure.bound = figure.value * counter->meaning.refresh_ms * NS_PER_MS / rise.enabled_ns;
	figure.marks = (counter->meaning.simulated ? GPUPMU_MARK_SIMULATED : 0) |
		       (counter->meaning.sampled ? GPUPMU_MARK_SAMPLED : 0) |
		       (rise.running_ns < rise.enabled_ns ? GPUPMU_MARK_MULTIPLEXED : 0) |
		       (rise.missed_ns ? GPUPMU_MARK_GAP : 0) |
		       (figure.bound > figure.value / 20 ? GPUPMU_MARK_SHORT : 0);
	return figure;
}

struct gpupmu_figure gpupmu_session_rate(const struct gpupmu_session *session, int number,
					 unsigned int flags)
{
	const struct session_counter *counter = session_counter(session, number);
	struct gpupmu_figure figure = gpupmu_session_amount(session, number, flags);
	struct totals rise;
	double factor;

	if (figure.marks & GPUPMU_MARK_NOT_COUNTED)
		return figure;

	rise = rise_of(counter, flags);
	factor = counter->meaning.quantity->rate_scale * NS_PER_SECOND /
		 (rise.span_ns ?: rise.enabled_ns);
	figure.value *= factor;
	figure.bound *= factor;
	return figure;
}
