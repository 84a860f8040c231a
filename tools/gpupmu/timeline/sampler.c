// SPDX-License-Identifier: MIT
/*
 * Counting the tracks. A GPU is read as often as a session is looked at, and reading is not free.
 * So the tracks that need the same pace share a session, which is called a lane. The AI Cores'
 * metrics have a lane for each GPU.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "cli.h"
#include "gpus.h"
#include "rate.h"
#include "steps.h"
#include "tracks.h"

/* By default, steps are joined to this length: for load and power, and for the other tracks. */
#define ROLE_STEP_NS	(50 * NS_PER_MS)
#define OTHER_STEP_NS	(100 * NS_PER_MS)
#define DELICATE_NS	NS_PER_SECOND
#define MIN_LOOK_NS	(10 * NS_PER_MS)
/* A step's time is as sure as the looks are close. */
#define LOOKS_PER_STEP	10
/* The longest that the start and the stop wait for a source to move. */
#define MAX_WAIT_NS	(2 * NS_PER_SECOND)
/* The links' peaks are read this often. */
#define PEAKS_NS	NS_PER_SECOND

/*
 * With @fresh, each look has the GPU read at that moment, which slow looks need for their time.
 * With @cores, the session has the counters of those formulas, and no others.
 */
struct lane {
	struct gpupmu_session *session;
	uint64_t look_ns;
	uint64_t due_ns;
	bool fresh;
	struct formulas *cores;
};

/* A track that is being counted. @counter and @clocks are numbers in the lane's session. */
struct sampled {
	const struct track_choice *choice;
	struct steps steps;
	struct lane *lane;
	int counter;
	int clocks;
};

/*
 * Both arrays have room for each of the @choices. With @started, the consumer knows the tracks.
 * With @failed, a start or a look has failed, and no GPU is read any more.
 */
struct sampler {
	struct gpupmu *ctx;
	struct track_choices choices;
	struct sampled *tracks;
	size_t nr_tracks;
	struct lane *lanes;
	size_t nr_lanes;
	uint64_t peaks_due_ns;
	bool started;
	bool failed;
};

static struct sampled *tracks_end(const struct sampler *sampler)
{
	return sampler->tracks + sampler->nr_tracks;
}

static struct lane *lanes_end(const struct sampler *sampler)
{
	return sampler->lanes + sampler->nr_lanes;
}

static bool check(struct sampler *sampler, int result, struct error *error)
{
	sampler->failed |= result < 0;
	return result >= 0 || fail(error, "%s", gpupmu_error(sampler->ctx));
}

static void set_pace(struct steps *steps, uint64_t interval_ns)
{
	const struct meter_source *source = &steps->source;
	enum track_role role = steps->track.role;
	uint64_t step, look;

	steps->step_ns = interval_ns ?: source->delicate ? DELICATE_NS :
			 role ? ROLE_STEP_NS : OTHER_STEP_NS;
	step = MAX(steps->step_ns, source->refresh_ns);
	if (source->delicate)
		look = step;
	else if (!role || source->span == SPAN_NONE)
		look = MIN(steps->step_ns, NS_PER_SECOND);
	else if (source->marks & GPUPMU_MARK_SAMPLED)
		/* The energy of a GPU that sleeps now may turn out to be delicate. */
		look = role == TRACK_POWER && !interval_ns ? step : step / 2;
	else
		look = MIN(step / LOOKS_PER_STEP, OTHER_STEP_NS);

	steps->look_ns = MAX(look, MIN_LOOK_NS);
	steps->track.resolution_ns = MAX(step, steps->look_ns);
}

static bool open_lane(struct sampler *sampler, struct lane *lane, struct error *error)
{
	if (lane->cores) {
		lane->session = counters_open(&lane->cores->counters, sampler->ctx, 0, error);
		return lane->session;
	}
	lane->session = gpupmu_session_create(sampler->ctx);
	return lane->session || fail(error, "out of memory");
}

static struct lane *find_lane(struct sampler *sampler, struct lane like, struct error *error)
{
	struct lane *lane;

	for (lane = sampler->lanes; lane < lanes_end(sampler); lane++)
		if (lane->look_ns == like.look_ns && lane->fresh == like.fresh &&
		    lane->cores == like.cores)
			return lane;

	*lane = like;
	if (!open_lane(sampler, lane, error))
		return NULL;
	sampler->nr_lanes++;
	return lane;
}

static bool add_counters(struct sampler *sampler, struct sampled *track, struct error *error)
{
	const struct track_choice *choice = track->choice;
	struct gpupmu_session *session = track->lane->session;
	struct gpupmu_selector clocks = choice->selector;

	if (choice->figure) {
		track->counter = formulas_pacer(choice->formulas)->number;
		track->clocks = track->counter;
		return true;
	}

	track->counter = gpupmu_session_add_selector(session, &choice->selector, 0);
	track->clocks = track->counter;
	if (choice->clocks && track->counter >= 0) {
		clocks.config = gpupmu_event_config(choice->clocks);
		track->clocks = gpupmu_session_add_selector(session, &clocks, GPUPMU_ADD_GROUPED);
	}
	return track->clocks >= 0 || fail(error, "%s", gpupmu_error(sampler->ctx));
}

static enum step_kind kind_of(const struct track_choice *choice)
{
	if (choice->figure)
		return choice->figure->is_amount ? STEP_GIVEN_AMOUNT : STEP_GIVEN;
	return choice->clocks ? STEP_SHARE : STEP_RATE;
}

static bool add_track(struct sampler *sampler, const struct track_choice *choice,
		      uint64_t interval_ns, struct error *error)
{
	struct sampled *track = &sampler->tracks[sampler->nr_tracks];
	struct steps *steps = &track->steps;

	track->choice = choice;
	*steps = (struct steps) {
		.track = {
			.gpu = gpupmu_gpu_index(choice->gpu),
			.name = choice->name,
			.unit = choice->unit,
			.role = choice->role,
			.simulated = gpupmu_gpu_simulated(choice->gpu),
		},
		.source = gpupmu_meter_source(sampler->ctx, &choice->selector),
		.factor = choice->factor,
		.kind = kind_of(choice),
	};
	set_pace(steps, interval_ns);
	track->lane = find_lane(sampler, (struct lane) {
		.look_ns = steps->look_ns,
		.fresh = steps->source.delicate,
		.cores = choice->figure ? choice->formulas : NULL,
	}, error);
	if (!track->lane || !add_counters(sampler, track, error))
		return false;
	sampler->nr_tracks++;
	return true;
}

static bool add_tracks(struct sampler *sampler, uint64_t interval_ns, struct error *error)
{
	const struct track_choices *choices = &sampler->choices;

	sampler->tracks = calloc(choices->nr + 1, sizeof(*sampler->tracks));
	sampler->lanes = calloc(choices->nr + 1, sizeof(*sampler->lanes));
	if (!sampler->tracks || !sampler->lanes)
		return fail(error, "out of memory");

	for (const struct track_choice *choice = choices->all; choice < choices->all + choices->nr;
	     choice++) {
		if (add_track(sampler, choice, interval_ns, error))
			continue;
		if (choice->named)
			return false;
		say("dev%u has no track of %s: %s", gpupmu_gpu_index(choice->gpu), choice->name,
		    error->text);
	}
	return sampler->nr_tracks ||
	       fail(error, "the GPUs give neither load nor power; \"gpupmu probe\" says why");
}

struct sampler *sampler_open(struct gpupmu *ctx, const struct sampler_request *request,
			     struct error *error)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));

	if (!sampler) {
		set_error(error, "out of memory");
		return NULL;
	}
	sampler->ctx = ctx;
	if (tracks_choose(&sampler->choices, ctx, request, error) &&
	    add_tracks(sampler, request->interval_ns, error))
		return sampler;
	sampler_close(sampler);
	return NULL;
}

static const struct meter *meter_of(const struct sampled *track)
{
	return gpupmu_meter_of(track->lane->session, track->counter);
}

/* Notes the peaks that the links have now, and gives each metric the factor that follows. */
static void set_factors(struct sampler *sampler)
{
	const struct track_choices *choices = &sampler->choices;

	for (size_t i = 0; i < choices->nr_formulas; i++)
		gpu_metrics_note_links(&choices->formulas[i].metrics, sampler->ctx, true);
	for (struct sampled *track = sampler->tracks; track < tracks_end(sampler); track++)
		if (track->choice->metric)
			track->steps.factor = formulas_factor(track->choice->formulas,
							      track->choice->metric);
	sampler->peaks_due_ns = monotonic_ns() + PEAKS_NS;
}

static void check_peaks(const struct track_choices *choices)
{
	uint64_t silent = 0;

	for (size_t i = 0; i < choices->nr_formulas; i++) {
		const struct gpu_metrics *metrics = &choices->formulas[i].metrics;

		if (gpu_metrics_lack_peaks(metrics))
			silent |= gpu_bit(metrics->gpu);
	}
	tell_of_lacking_peaks(silent);
}

/* The tracks of a lane of cores see the same looks, so their steps all begin together. */
static void take_cores(const struct sampler *sampler, const struct lane *lane)
{
	const struct sampled *track = sampler->tracks;

	while (track->lane != lane)
		track++;
	formulas_take(lane->cores, lane->session, steps_begin_anew(&track->steps));
}

/* After the lane's session has been read. */
static void take_lane(struct sampler *sampler, const struct lane *lane)
{
	struct look look = { .ns = monotonic_ns() };

	if (look.ns >= sampler->peaks_due_ns)
		set_factors(sampler);
	if (lane->cores)
		take_cores(sampler, lane);

	for (struct sampled *track = sampler->tracks; track < tracks_end(sampler); track++) {
		const struct meter *meter = meter_of(track);

		if (track->lane != lane)
			continue;
		track->steps.source = meter->source;
		if (meter->source.delicate && (meter->hurried || lane->look_ns < HURRY_NS))
			track->steps.source.marks |= GPUPMU_MARK_SAMPLED;
		look.reading = meter->last.reading;
		look.clocks = gpupmu_session_count(lane->session, track->clocks);
		if (lane->cores) {
			look.reading.gap_ns = lane->cores->gap_ns;
			look.value = track->choice->figure->value;
			look.marks = track->choice->figure->marks;
		}
		steps_take(&track->steps, &look);
	}
}

uint64_t sampler_due_ns(const struct sampler *sampler)
{
	uint64_t due_ns = UINT64_MAX;

	if (sampler->failed)
		return due_ns;
	for (struct lane *lane = sampler->lanes; lane < lanes_end(sampler); lane++)
		due_ns = MIN(due_ns, lane->due_ns);
	return due_ns;
}

bool sampler_look(struct sampler *sampler, struct error *error)
{
	for (struct lane *lane = sampler->lanes; lane < lanes_end(sampler); lane++) {
		uint64_t now = monotonic_ns();

		if (sampler->failed || now < lane->due_ns)
			continue;
		/* The looks keep no beat, so that they cannot stay in step with a source. */
		lane->due_ns = now + lane->look_ns;
		if (!check(sampler, lane->fresh ? gpupmu_session_refresh(lane->session) :
						  gpupmu_session_read(lane->session), error))
			return false;
		take_lane(sampler, lane);
	}
	return true;
}

/*
 * Until when the sources are waited for. At the start, those of the load, the power and the named
 * tracks have to begin a step. With @stops, those of the load and the power have to cover @ns.
 */
static uint64_t deadline_of(const struct sampler *sampler, uint64_t ns, bool stops)
{
	uint64_t wait_ns = 0;

	for (struct sampled *track = sampler->tracks; track < tracks_end(sampler); track++) {
		const struct steps *steps = &track->steps;
		uint64_t refresh_ns = steps->source.refresh_ns;
		bool matters = steps->track.role || (track->choice->named && !stops);

		if (!matters || (steps->in_gap && steps->nr_awaited) ||
		    (stops ? steps_cover(steps, ns) : !steps->nr_awaited))
			continue;
		/* The stop reads a GPU once more, so a slow lane need not have its next look. */
		if (steps->look_ns >= refresh_ns)
			wait_ns = MAX(wait_ns, refresh_ns + 2 * MIN_LOOK_NS);
		else
			wait_ns = MAX(wait_ns, refresh_ns + 4 * steps->look_ns);
	}
	return ns + MIN(wait_ns, MAX_WAIT_NS);
}

static bool await_sources(struct sampler *sampler, uint64_t ns, bool stops, struct error *error)
{
	for (uint64_t deadline; (deadline = deadline_of(sampler, ns, stops)) > monotonic_ns();) {
		struct timespec until = to_timespec(MIN(deadline, sampler_due_ns(sampler)));

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		if (!sampler_look(sampler, error))
			return false;
	}
	return true;
}

/* After the lane's session has started. */
static void start_lane(struct sampler *sampler, struct lane *lane, struct consumer *consumer)
{
	uint64_t now = monotonic_ns();

	lane->due_ns = now + lane->look_ns;
	for (struct sampled *track = sampler->tracks; track < tracks_end(sampler); track++) {
		if (track->lane != lane)
			continue;
		track->steps.consumer = consumer;
		track->steps.source = meter_of(track)->source;
		steps_start(&track->steps, now);
	}
}

bool sampler_start(struct sampler *sampler, struct consumer *consumer, struct error *error)
{
	for (struct lane *lane = sampler->lanes; lane < lanes_end(sampler); lane++) {
		if (!check(sampler, gpupmu_session_start(lane->session), error))
			return false;
		start_lane(sampler, lane, consumer);
	}
	set_factors(sampler);
	check_peaks(&sampler->choices);

	for (struct sampled *track = sampler->tracks; track < tracks_end(sampler); track++)
		if (consumer->track)
			consumer->track(consumer, &track->steps.track);
	sampler->started = true;
	return await_sources(sampler, monotonic_ns(), false, error);
}

bool sampler_stop(struct sampler *sampler, struct error *error)
{
	uint64_t end_ns = monotonic_ns();
	bool ok;

	if (!sampler->started)
		return true;
	ok = sampler->failed || await_sources(sampler, end_ns, true, error);
	for (struct lane *lane = sampler->lanes; !sampler->failed && lane < lanes_end(sampler);
	     lane++) {
		ok = check(sampler, gpupmu_session_stop(lane->session), error);
		if (ok)
			take_lane(sampler, lane);
	}
	for (struct sampled *track = sampler->tracks; track < tracks_end(sampler); track++)
		steps_end(&track->steps, end_ns);
	return ok;
}

const char *sampler_refusal(const struct sampler *sampler)
{
	for (struct lane *lane = sampler->lanes; lane < lanes_end(sampler); lane++)
		if (gpupmu_session_refusal(lane->session))
			return gpupmu_session_refusal(lane->session);
	return NULL;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;

	for (struct lane *lane = sampler->lanes; lane < lanes_end(sampler); lane++)
		gpupmu_session_destroy(lane->session);
	free(sampler->lanes);
	free(sampler->tracks);
	tracks_free(&sampler->choices);
	free(sampler);
}
