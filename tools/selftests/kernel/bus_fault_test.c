// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each register access fails in turn, alone or with all that follow it.
 *
 * The kernel's own polls take some of the faults, so which access fails is not
 * exact. What is checked holds for any of them.
 */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "tally.h"

#define BEFORE		7
#define AFTER		1000
#define RING_KIB	16

struct subject {
	uint64_t config;
	const char *signal;
	int instance;
};

/* The neighbour runs on the same unit, and must not suffer unseen either. */
FIXTURE_VARIANT(bus) {
	const char *model;
	const char *unit;
	struct subject subject;
	struct subject neighbour;
};

FIXTURE(bus) {
	const FIXTURE_VARIANT(bus) * variant;
	struct sim sim;
	uint64_t set;
	int gap;
	bool lasting;
	unsigned int nth;
	bool fired;
};

FIXTURE_VARIANT_ADD(bus, vega20) {
	"vega20", "xgmi", { BEATS, "xgmi_beats_tx", 0 }, { XGMI(NOPS_TX), "xgmi_nops_tx", 0 }
};

FIXTURE_VARIANT_ADD(bus, arcturus) {
	"arcturus", "xgmi", { BEATS, "xgmi_beats_tx", 0 }, { BEATS, "xgmi_beats_tx", 1 }
};

FIXTURE_VARIANT_ADD(bus, tgl) {
	"tgl", "oa", { OA(B0), "oa_b0", 0 }, { OA(CS_THREADS), "oa_cs_threads", 0 }
};

FIXTURE_VARIANT_ADD(bus, dg2) {
	"dg2", "oa", { OA(VS_THREADS), "oa_vs_threads", 0 }, { OA(CS_THREADS), "oa_cs_threads", 0 }
};

FIXTURE_VARIANT_ADD(bus, 910b) {
	"910b", "aic", { AIC(CYCLES), "aic_cycles", 0 }, { AIC(CUBE_BUSY), "aic_cube_busy", 0 }
};

/* Event 0 has to be kept off the first counter. */
FIXTURE_VARIANT_ADD(bus, 950) {
	"950", "aic", { AIC_RAW(0), "aic_e0", 0 }, { AIC(CYCLES), "aic_cycles", 0 }
};

FIXTURE_SETUP(bus)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());

	self->sim = sim_add_cores(variant->model, 1, 0x1);
	self->variant = variant;
	if (!strcmp(variant->unit, "oa")) {
		sim_set(&self->sim, "rate", "0 0 oa_timestamp 0");
		self->set = SET(set_add(variant->model, 1));
	}
}

FIXTURE_TEARDOWN_PARENT(bus)
{
	oa_remove_all();
}

#define CHECK(condition) do {								\
	if (!(condition))								\
		die("line %d, %s %u: false: %s", __LINE__, fault_switch(self), self->nth,	\
		    #condition);							\
} while (0)

static const char *fault_switch(FIXTURE_DATA(bus) * self)
{
	return self->lasting ? "fail_from" : "fail_access";
}

static void arm(FIXTURE_DATA(bus) * self)
{
	sim_set(&self->sim, fault_switch(self), text("%u", self->nth));
}

/* fail_from rests at 1, so that may give one round more than is needed. */
static void disarm(FIXTURE_DATA(bus) * self)
{
	self->fired = read_number(sim_file(&self->sim, fault_switch(self))) <= self->lasting;
	sim_set(&self->sim, fault_switch(self), "0");
}

static struct perf_event_attr attr_of(FIXTURE_DATA(bus) * self, const struct subject *subject)
{
	/* An OA unit has no instances. */
	return gpu_attr(subject->config, self->sim.mask, self->set ? 0 : BIT(subject->instance));
}

static int open_one(FIXTURE_DATA(bus) * self, const struct subject *subject)
{
	struct perf_event_attr attr = attr_of(self, subject);

	return open_attr(&attr, -1);
}

static void drive(FIXTURE_DATA(bus) * self, const struct subject *subject, uint64_t amount)
{
	inject(&self->sim, 0, subject->instance, subject->signal, amount);
}

/* A read of gpu/unavailable/ polls the device, which restarts what has failed. */
static bool is_down(FIXTURE_DATA(bus) * self)
{
	uint64_t before = count(self->gap);

	return count(self->gap) != before;
}

/* Returns the gap so far, once it has ended. */
static uint64_t recover(FIXTURE_DATA(bus) * self)
{
	/* An open has the unit set up now, and not in a second. */
	if (self->set && is_down(self))
		close(open_running(OA(PS_THREADS), self->sim.mask, 0));
	WAIT_UNTIL(!is_down(self));
	return count(self->gap);
}

static void check_nothing_taken(FIXTURE_DATA(bus) * self)
{
	const char *dir = text("tile0/%s", self->variant->unit);
	int index = self->sim.index;

	if (self->set)
		CHECK(!oa_number(&self->sim, 0, "set"));
	else
		CHECK(!strcmp(dev_file(index, text("%s/counters_total", dir)),
			      dev_file(index, text("%s/counters_free", dir))));
}

enum step { OPEN, START, READ, IDLE_READ, STOP, CLOSE, SUSPEND, RESUME, REMOVE, RETURN };

/* Leaves @fd running. Returns how much it should have counted. */
static uint64_t take_step(FIXTURE_DATA(bus) * self, enum step step, int *fd)
{
	struct perf_event_attr attr = attr_of(self, &self->variant->subject);
	const char *file = step >= REMOVE ? "live" : "state";

	attr.config |= self->set;
	attr.disabled = step <= START;
	if (step != OPEN)
		*fd = open_attr(&attr, -1);
	if (step != OPEN && step != IDLE_READ)
		drive(self, &self->variant->subject, BEFORE);

	switch (step) {
	case OPEN:
		arm(self);
		*fd = try_open(&attr, -1);
		disarm(self);
		CHECK(*fd >= 0 || (*fd == -EIO && self->fired));
		if (*fd < 0)
			*fd = open_attr(&attr, -1);
		enable(*fd);
		return 0;
	case START:
		arm(self);
		enable(*fd);
		disarm(self);
		/* One that did not start waits for perf's next rotation. */
		WAIT_UNTIL(reading(*fd).running);
		return 0;
	case READ:
	case IDLE_READ:
		arm(self);
		count(*fd);
		disarm(self);
		return step == READ ? BEFORE : 0;
	case STOP:
		arm(self);
		disable(*fd);
		disarm(self);
		enable(*fd);
		return BEFORE;
	case CLOSE:
		arm(self);
		close(*fd);
		disarm(self);
		*fd = open_attr(&attr, -1);
		return 0;
	default:
		if (step == SUSPEND || step == REMOVE)
			arm(self);
		sim_set(&self->sim, file, step >= REMOVE ? "0" : "suspended");
		if (step == SUSPEND || step == REMOVE)
			disarm(self);
		else
			arm(self);
		sim_set(&self->sim, file, step >= REMOVE ? "1" : "running");
		if (step == RESUME || step == RETURN)
			disarm(self);
		return BEFORE;
	}
}

/* Short only with a gap to show for it, never over, and exact from then on. */
static void check_count(FIXTURE_DATA(bus) * self, int fd, const struct subject *subject,
			uint64_t expected, bool gap)
{
	uint64_t value = count(fd);

	CHECK(value == expected || (value < expected && gap && self->fired));
	drive(self, subject, AFTER);
	CHECK(count(fd) == value + AFTER);
}

static void try_counting(FIXTURE_DATA(bus) * self, enum step step, bool crowded)
{
	const struct subject *neighbour = &self->variant->neighbour;
	int fd, other = crowded ? open_one(self, neighbour) : -1;
	uint64_t expected, gap = count(self->gap);
	bool had_gap;

	if (crowded)
		drive(self, neighbour, BEFORE);

	expected = take_step(self, step, &fd);
	had_gap = recover(self) > gap;
	check_count(self, fd, &self->variant->subject, expected, had_gap);
	if (crowded)
		check_count(self, other, neighbour, BEFORE, had_gap);

	close(fd);
	if (crowded)
		close(other);
	check_nothing_taken(self);
}

static void try_alone(FIXTURE_DATA(bus) * self, enum step step)
{
	try_counting(self, step, false);
}

static void try_crowded(FIXTURE_DATA(bus) * self, enum step step)
{
	try_counting(self, step, true);
}

/* A stream is pinned, so one that fails to start is in error until it is enabled again. */
static void try_stream(FIXTURE_DATA(bus) * self, enum step step)
{
	struct perf_event_attr attr = tally_attr(&self->sim);
	uint64_t gap = count(self->gap), sum;
	struct tally first = {}, second = {};
	struct reading result;
	struct ring ring;
	bool ran;

	ring = ring_open(&attr, -1, RING_KIB);
	if (step == START)
		arm(self);
	enable(ring.fd);
	if (step == START)
		disarm(self);

	ran = read(ring.fd, &result, sizeof(result)) > 0;
	CHECK(ran || self->fired);
	if (step == STOP)
		arm(self);
	tally_produce(&self->sim, BEFORE);
	disable(ring.fd);
	if (step == STOP)
		disarm(self);

	tally_up(&ring, &first);
	sum = first.reports + first.lost;
	CHECK(sum <= (ran ? BEFORE : 0));
	if (ran && sum < BEFORE)
		CHECK(self->fired && (recover(self) > gap || first.flags & GPU_PMU_BATCH_LOST_HW));

	enable(ring.fd);
	recover(self);
	tally_produce(&self->sim, 2ULL * BEFORE);
	disable(ring.fd);
	CHECK(tally_up(&ring, &second)->reports == 2ULL * BEFORE && !second.lost);
	CHECK(count(ring.fd) == sum + second.reports);

	munmap(ring.page, ring.page->data_offset + ring.page->data_size);
	close(ring.fd);
}

/* Goes on until the fault comes too late. Returns how many came in time. */
static unsigned int sweep(FIXTURE_DATA(bus) * self,
			  void (*try)(FIXTURE_DATA(bus) * self, enum step step),
			  enum step step, bool lasting)
{
	self->gap = open_running(UNAVAILABLE, self->sim.mask, 0);
	self->lasting = lasting;
	self->nth = 0;
	do {
		self->nth++;
		try(self, step);
	} while (self->fired);

	close(self->gap);
	return self->nth - 1;
}

/* Returns how many accesses the step has on a unit that is otherwise idle. */
static unsigned int sweep_all(FIXTURE_DATA(bus) * self, enum step step)
{
	sweep(self, try_crowded, step, false);
	sweep(self, try_alone, step, true);
	return sweep(self, try_alone, step, false);
}

/* Only an OA unit is programmed in an open, which is also when it gets its set. */
TEST_F(bus, open)
{
	EXPECT_EQ(!!self->set, sweep_all(self, OPEN) > 0);
}

TEST_F(bus, start)
{
	EXPECT_LT(0, sweep_all(self, START));
	for (int lasting = 0; self->set && lasting < 2; lasting++)
		EXPECT_LT(1, sweep(self, try_stream, START, lasting));
}

TEST_F(bus, read)
{
	EXPECT_LT(0, sweep_all(self, READ));
	EXPECT_LT(0, sweep_all(self, IDLE_READ));
}

TEST_F(bus, stop_and_close)
{
	EXPECT_LT(0, sweep_all(self, STOP));
	EXPECT_LT(0, sweep_all(self, CLOSE));
	for (int lasting = 0; self->set && lasting < 2; lasting++)
		EXPECT_LT(1, sweep(self, try_stream, STOP, lasting));
}

TEST_F(bus, suspend_and_resume)
{
	EXPECT_LT(0, sweep(self, try_crowded, SUSPEND, false));
	EXPECT_LT(0, sweep(self, try_crowded, RESUME, false));
}

TEST_F(bus, removal_and_return)
{
	EXPECT_LT(0, sweep(self, try_alone, REMOVE, true));
	EXPECT_LT(0, sweep(self, try_alone, RETURN, false));
}

TEST_F(bus, unused_device_comes_and_goes_with_a_dead_bus)
{
	uint64_t accesses = sim_accesses(&self->sim);

	sim_set(&self->sim, "fail_from", "1");
	sim_set(&self->sim, "live", "0");
	sim_set(&self->sim, "live", "1");
	if (self->set)
		set_add(variant->model, 2);
	EXPECT_EQ(accesses, sim_accesses(&self->sim));
}

TEST_HARNESS_MAIN
