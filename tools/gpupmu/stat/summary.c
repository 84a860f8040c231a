// SPDX-License-Identifier: MIT
/*
 * What is shown when nothing is asked for.
 */
#include "figures.h"
#include "stat.h"

static void add(struct job *job, const struct place *place, const char *name, const char *measure,
		const char *help, struct value value, unsigned int marks)
{
	bool is_mean = *measure == '%' || *measure == 'W';
	const struct quantity what = { SUMMARY_GROUP, name, name, measure, help, !is_mean };

	report_add(job, place, &what, value, marks);
}

static void add_busy(struct job *job, const struct figure *figure, const struct scope *part,
		     double share)
{
	struct reading busy = counters_take(&job->counters, part), clocks = {};
	struct scope other = *part;
	double rate;

	if (figure->clocks) {
		other.event = figure->clocks;
		other.config = gpupmu_event_config(figure->clocks);
		clocks = counters_take(&job->counters, &other);
		share = 1;
	}
	rate = figure_rate(figure, value_real(busy.count) / share, value_real(clocks.count),
			   busy.seconds);
	add(job, &part->place, "busy", "%", "Share of the time in which the GPU had work",
	    real_value(100 * rate), busy.marks | clocks.marks);
}

static void add_energy(struct job *job, const struct figure *figure, const struct scope *part)
{
	struct reading reading = counters_take(&job->counters, part);
	struct value joules = real_value(value_real(reading.count) * figure->scale);
	struct value watts = real_value(value_real(joules) / reading.seconds);

	add(job, &part->place, figure->package ? "package_energy" : "energy", "J",
	    figure->event ? gpupmu_event_description(figure->event) : "", joules, reading.marks);
	add(job, &part->place, figure->package ? "package_power" : "power", "W", "Mean power",
	    watts, reading.marks);
}

static void add_traffic(struct job *job, const struct figure *figure, const struct scope *part,
			bool sent)
{
	struct reading reading = counters_take(&job->counters, part);

	add(job, &part->place, sent ? "link_tx" : "link_rx", "Bytes",
	    sent ? "Sent to other GPUs" : "Received from other GPUs",
	    value_times(reading.count, figure->scale), reading.marks);
}

static void add_figure(struct job *job, const struct gpupmu_gpu *gpu, enum figure_id id)
{
	struct scope scope, parts[MAX_PARTS];
	struct figure figure;
	size_t nr;

	figure_find(gpu, id, &figure);
	scope = scope_of_event(gpu, figure.event);
	nr = scope_split(&scope, job->options.per, parts);
	if (!nr)
		parts[nr++] = scope;

	for (size_t i = 0; i < nr; i++) {
		if (id == FIGURE_BUSY)
			add_busy(job, &figure, &parts[i], 1.0 / nr);
		else if (id == FIGURE_ENERGY)
			add_energy(job, &figure, &parts[i]);
		else
			add_traffic(job, &figure, &parts[i], id == FIGURE_LINK_TX);
	}
}

void summary_report(struct job *job)
{
	for (size_t i = 0; i < job->report.nr_gpus; i++) {
		const struct scope gaps = gaps_of(job->gpus[i]);
		struct reading gap = counters_take(&job->counters, &gaps);

		add(job, &gaps.place, "time", "s", "Time for which the GPU was watched",
		    real_value(gap.seconds), gap.marks);
		for (enum figure_id id = FIGURE_BUSY; id <= FIGURE_LINK_RX; id++)
			add_figure(job, job->gpus[i], id);

		/* A scraper would miss the mark of a gap that began and ended between two looks. */
		if (job->options.interval_ns)
			add(job, &gaps.place, "unavailable", "s",
			    "Time in which the GPU was not being counted",
			    value_times(gap.count, 1.0 / NS_PER_SECOND), gap.marks);
	}
}
