// SPDX-License-Identifier: MIT
/*
 * Whether reading an NVIDIA GPU often spoils its energy total. Under one steady load, the total's
 * rate is taken with reads at several rates in between, and with none before and after those.
 */
#include <math.h>
#include <sys/param.h>

#include "check.h"

#define ALLOWED_LOSS	0.05
/* With more doubt than this, only a large loss can be told. */
#define MAX_DOUBT	0.15
/* What is reported of most GPUs, in case the total's step could not be measured. */
#define USUAL_STEP_NS	(100 * NS_PER_MS)

static const struct trial {
	const char *name;
	bool (*read)(struct target *target, uint64_t *value);
	unsigned int hz;
	enum verdict if_spoiled;	/* only the first is what gpupmu does by default */
} trials[] = {
	{ "energy", raw_nvml_energy, 1, FAIL },
	{ "energy", raw_nvml_energy, 10, WARN },
	{ "energy", raw_nvml_energy, 100, WARN },
	{ "power", raw_nvml_power, 10, WARN },
};

struct window {
	double watts;		/* NAN if a read failed */
	double doubt;		/* the share by which the timing of its ends may put that off */
	unsigned int reads;	/* between its ends */
};

/* @trial is NULL for a window with no reads but at its ends. */
static struct window measure(struct target *target, const struct trial *trial)
{
	uint64_t period = trial ? NS_PER_SECOND / trial->hz : phase_ns;
	uint64_t asked = monotonic_ns(), first = 0, last = 0, value, start, end, doubt_ns;
	struct window window = {};
	bool ok = raw_nvml_energy(target, &first);

	start = monotonic_ns();
	doubt_ns = (target->energy_step_ns ?: USUAL_STEP_NS) + start - asked;
	end = start + phase_ns / 2;
	for (uint64_t next = start + period; trial && next < end;
	     next = MAX(next + period, monotonic_ns())) {
		sleep_until(next);
		ok &= trial->read(target, &value);
		window.reads++;
	}
	sleep_until(end);

	asked = monotonic_ns();
	ok &= raw_nvml_energy(target, &last);
	end = monotonic_ns();
	ok &= last >= first;
	window.watts = ok ? (double)(last - first) * 1e6 / (double)(end - start) : NAN;
	window.doubt = (double)(doubt_ns + end - asked) / (double)(end - start);
	return window;
}

static void judge(struct target *target, const char *phase, const struct trial *trial,
		  struct window window, const struct window quiet[2])
{
	double usual = (quiet[0].watts + quiet[1].watts) / 2, change = window.watts / usual - 1;
	double doubt = window.doubt + MAX(quiet[0].doubt, quiet[1].doubt) +
		       fabs(quiet[0].watts - quiet[1].watts) / 2 / usual;
	enum verdict verdict = SKIP;
	const char *finding;

	if (isnan(change)) {
		say(&target->section, SKIP, "%s, %s read at %u Hz: %s", phase, trial->name,
		    trial->hz, "a read failed, or the total did not rise");
		return;
	}

	if (!window.reads) {
		finding = "the phase is too short for a read";
	} else if (fabs(change) > ALLOWED_LOSS + doubt) {
		verdict = trial->if_spoiled;
		finding = "the total is SPOILED";
	} else if (doubt > MAX_DOUBT) {
		finding = "too unsteady or too short to tell";
	} else {
		verdict = PASS;
		finding = "the total holds";
	}
	say(&target->section, verdict,
	    "%s, %s read at %u Hz: %s: %.1f W with %u reads, %.1f with none (%+.1f%% +/- %.1f)",
	    phase, trial->name, trial->hz, finding, window.watts, window.reads, usual, 100 * change,
	    100 * doubt);
}

void check_fast_reads(struct target *target)
{
	const char *phase = load_is_on(target) ? "full load" : "idle";
	struct window quiet[2], windows[ARRAY_SIZE(trials)];
	uint64_t value;

	if (!target->nvml)
		return;
	if (!raw_nvml_energy(target, &value)) {
		say(&target->section, SKIP, "%s, fast reads: NVML has no energy total", phase);
		return;
	}

	quiet[0] = measure(target, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		windows[i] = measure(target, &trials[i]);
	quiet[1] = measure(target, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		judge(target, phase, &trials[i], windows[i], quiet);
}
