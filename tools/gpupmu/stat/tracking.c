// SPDX-License-Identifier: MIT
/*
 * Following the job of gpupmu stat with the library's tracker. A tracker must be read again and
 * again, so a long interval is put together from several reads.
 */
#include <math.h>

#include "meter.h"
#include "tracking.h"

/*
 * A read finds out which cgroups are beneath the job's, and must come before they are removed. More
 * frequent reads would have NVIDIA's energy marked as an estimate.
 */
#define READ_PERIOD_NS	(1100 * NS_PER_MS)
/* How soon the end of a process or a cgroup is noticed. */
#define TEND_PERIOD_NS	(100 * NS_PER_MS)

/* The names differ from the summary's, so that a sum of the rows of one name is still right. */
const struct job_quantity job_quantities[NR_JOB_ROWS] = {
	[JOB_BUSY] = {
		{ JOB_GROUP, "job_busy", "job_busy", "s",
		  "Time for which a GPU worked for the job", true },
		"GPU time", GPUPMU_JOB_BUSY, 1.0 / NS_PER_SECOND,
	},
	[JOB_ENERGY] = {
		{ JOB_GROUP, "job_energy", "job_energy", "J",
		  "Energy that the GPUs used for the job", true },
		"energy", GPUPMU_JOB_ENERGY, 1,
	},
	[JOB_POWER] = {
		{ JOB_GROUP, "job_power", "job_power", "W",
		  "Mean power of the job's GPUs", false },
		"power", GPUPMU_JOB_ENERGY, 1,
	},
	[JOB_MEMORY_PEAK] = {
		{ JOB_GROUP, "job_memory_peak", "job_memory_peak", "Bytes",
		  "Most GPU memory that the job held", false },
		"peak memory", GPUPMU_JOB_MEMORY, 1,
	},
	[JOB_LINK_TX] = {
		{ JOB_GROUP, "job_link_tx", "job_link_tx", "Bytes",
		  "Sent to other GPUs for the job", true },
		"link tx", GPUPMU_JOB_LINK_BYTES_TX, 1,
	},
	[JOB_LINK_RX] = {
		{ JOB_GROUP, "job_link_rx", "job_link_rx", "Bytes",
		  "Received from other GPUs for the job", true },
		"link rx", GPUPMU_JOB_LINK_BYTES_RX, 1,
	},
	[JOB_SHARED] = {
		{ JOB_GROUP, "job_shared", "job_shared", "s",
		  "Time in which a GPU of the job had other users", true },
		"shared", GPUPMU_JOB_SHARED, 1.0 / NS_PER_SECOND,
	},
};

bool tracking_open(struct tracking *tracking, struct gpupmu *ctx, uint64_t gpus, int pid,
		   const char *cgroup, struct error *error)
{
	*tracking = (struct tracking) { .gpus = gpus, .due_ns = UINT64_MAX };
	if (gpupmu_tracker_open(ctx, gpus, &tracking->tracker)) {
		set_error(&tracking->refusal, "%s", gpupmu_error(ctx));
		return true;
	}
	if (cgroup ? gpupmu_tracker_add_cgroup(tracking->tracker, cgroup, &tracking->job) :
		     gpupmu_tracker_add_process(tracking->tracker, pid, &tracking->job))
		return fail(error, "%s", gpupmu_error(ctx));

	tracking->read_ns = monotonic_ns();
	tracking->due_ns = tracking->read_ns + TEND_PERIOD_NS;
	return true;
}

static struct job_figures take_figures(const struct tracking *tracking, unsigned int flags)
{
	const struct gpupmu_job *job = tracking->job;
	struct job_figures figures = { .used = gpupmu_job_gpus(job, flags) };

	for (enum job_row row = 0; row < NR_JOB_ROWS; row++) {
		enum gpupmu_job_value value = job_quantities[row].value;

		figures.all[row] = row == JOB_POWER ? gpupmu_job_rate(job, value, 0, flags) :
						      gpupmu_job_amount(job, value, 0, flags);
	}
	for (uint64_t left = tracking->gpus; left; left &= left - 1) {
		uint64_t gpu = left & -left;
		struct gpupmu_figure shared = gpupmu_job_amount(job, GPUPMU_JOB_SHARED, gpu, flags);
		struct gpupmu_figure busy = gpupmu_job_amount(job, GPUPMU_JOB_BUSY, gpu, flags);
		struct gpupmu_figure energy = gpupmu_job_amount(job, GPUPMU_JOB_ENERGY, gpu, flags);

		/* A user that may or may not be the job's leaves a gap in the amounts. */
		if ((shared.marks | busy.marks | energy.marks) & GPUPMU_MARK_GAP)
			figures.gaps |= gpu;
		figures.blind |= isnan(shared.value) ? gpu : 0;
		/* The job may have let go of a GPU within the interval. */
		if (busy.value > 0 || energy.value > 0)
			figures.used |= gpu;
	}
	return figures;
}

/*
 * Two joined spans still have only two ends, so their bounds do not add up. A span that was too
 * short to have a finite bound takes that of the other.
 */
static double join_bounds(double a, double b)
{
	return isinf(fmax(a, b)) && fmin(a, b) > 0 ? fmin(a, b) : fmax(a, b);
}

/* @weight is the share that @next has of the two spans. */
static void join_figure(enum job_row row, struct gpupmu_figure *figure,
			const struct gpupmu_figure *next, double weight)
{
	if (isnan(figure->value) || isnan(next->value) || row == JOB_MEMORY_PEAK) {
		figure->value = fmax(figure->value, next->value);
		figure->bound = join_bounds(figure->bound, next->bound);
	} else if (row == JOB_POWER) {
		figure->value += (next->value - figure->value) * weight;
		figure->bound = join_bounds(figure->bound * (1 - weight), next->bound * weight);
	} else {
		figure->value += next->value;
		figure->bound = join_bounds(figure->bound, next->bound);
	}

	figure->marks |= next->marks;
	if (isnan(figure->value))
		return;
	figure->marks &= ~GPUPMU_MARK_NOT_COUNTED;
	if (figure->bound <= SHORT_SHARE * figure->value)
		figure->marks &= ~GPUPMU_MARK_SHORT;
}

static void join(struct job_figures *figures, const struct job_figures *next)
{
	if (!figures->seconds) {
		*figures = *next;
		return;
	}
	figures->seconds += next->seconds;
	figures->used |= next->used;
	figures->gaps |= next->gaps;
	figures->blind &= next->blind;
	for (enum job_row row = 0; row < NR_JOB_ROWS; row++)
		join_figure(row, &figures->all[row], &next->all[row],
			    next->seconds / figures->seconds);
}

/* For the time since the last read, the library gives only the @memory at its end. */
static void find_peak(struct tracking *tracking, double old_record, struct gpupmu_figure *memory)
{
	const struct gpupmu_figure *record = &tracking->run.all[JOB_MEMORY_PEAK];
	double at_start = tracking->held;

	tracking->held = memory->value;
	if (record->value > old_record)
		*memory = *record;
	else if (at_start > memory->value)
		memory->value = at_start;
}

int tracking_read(struct tracking *tracking, bool waits)
{
	double record = fmax(tracking->run.all[JOB_MEMORY_PEAK].value, 0);
	struct job_figures latest;
	double seconds;
	uint64_t now;
	int err;

	if (!tracking->tracker)
		return 0;
	err = (waits ? gpupmu_tracker_refresh : gpupmu_tracker_read)(tracking->tracker);
	if (err)
		return err;

	now = monotonic_ns();
	latest = take_figures(tracking, GPUPMU_LAST_INTERVAL);
	latest.seconds = (double)(now - tracking->read_ns) / NS_PER_SECOND;
	tracking->read_ns = now;

	seconds = tracking->run.seconds + latest.seconds;
	tracking->run = take_figures(tracking, 0);
	tracking->run.seconds = seconds;
	find_peak(tracking, record, &latest.all[JOB_MEMORY_PEAK]);
	join(&tracking->recent, &latest);
	return 0;
}

int tracking_tend(struct tracking *tracking)
{
	uint64_t now = monotonic_ns();

	if (!tracking->tracker || now < tracking->due_ns)
		return 0;
	tracking->due_ns = now + TEND_PERIOD_NS;
	if (now - tracking->read_ns >= READ_PERIOD_NS)
		return tracking_read(tracking, false);
	return gpupmu_job_has_ended(tracking->job);
}

void tracking_collect(struct tracking *tracking, enum extent extent)
{
	if (extent == EXTENT_SLIVER)
		join(&tracking->shown, &tracking->recent);
	else
		tracking->shown = extent == EXTENT_RUN ? tracking->run : tracking->recent;
	tracking->recent = (struct job_figures) {};
}

void tracking_close(struct tracking *tracking)
{
	gpupmu_tracker_close(tracking->tracker);
	tracking->tracker = NULL;
	tracking->due_ns = UINT64_MAX;
}
