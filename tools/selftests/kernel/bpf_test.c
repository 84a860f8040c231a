// SPDX-License-Identifier: GPL-2.0-only
/*
 * BPF programs that read a counter, from each context that they can run in.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <linux/bpf.h>
#include <linux/hw_breakpoint.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "feed.h"
#include "ring.h"

#define PACKAGE "/sys/devices/system/cpu/cpu%d/topology/physical_package_id"

/* What the program leaves after its latest run. */
struct result {
	struct bpf_perf_event_value value;
	int64_t status;
	uint64_t runs;
};

FIXTURE(bpf) {
	struct sim sim;
	int events;
	struct result *result;
	int results;
};

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* Initialisers would leave the rest of the union to chance, and the kernel checks it. */
static union bpf_attr *blank(void)
{
	static union bpf_attr attr;

	return memset(&attr, 0, sizeof(attr));
}

static int map_create(enum bpf_map_type type, uint32_t value_size, uint32_t flags)
{
	union bpf_attr *attr = blank();

	attr->map_type = type;
	attr->key_size = sizeof(uint32_t);
	attr->value_size = value_size;
	attr->max_entries = 1;
	attr->map_flags = flags;
	return bpf(BPF_MAP_CREATE, attr);
}

static bool linux_at_least(long major, long minor)
{
	struct utsname name;
	char *end;
	long is;

	uname(&name);
	is = strtol(name.release, &end, 10);
	return is > major || (is == major && strtol(end + 1, NULL, 10) >= minor);
}

FIXTURE_SETUP(bpf)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	if (!exists("/proc/sys/kernel/unprivileged_bpf_disabled"))
		SKIP(return, "needs a kernel with BPF");

	self->events = map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), 0);
	ASSERT_LE(0, self->events);
	self->results = map_create(BPF_MAP_TYPE_ARRAY, sizeof(struct result), BPF_F_MMAPABLE);
	self->result = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, self->results, 0);
	ASSERT_NE(MAP_FAILED, self->result);
	self->sim = sim_add("vega20", 1);
	run_on(pmu_cpu());
}

FIXTURE_TEARDOWN_PARENT(bpf)
{
	sim_remove_all();
}

#define AT(field) offsetof(struct result, field)

/* The program returns 0, which drops a sample. */
static int try_load(FIXTURE_DATA(bpf) * self, enum bpf_prog_type type, enum bpf_func_id helper)
{
	const struct bpf_insn program[] = {
		/* r6 = result; r0 = helper(events, 0, r6, size) */
		{ BPF_LD | BPF_DW, BPF_REG_6, BPF_PSEUDO_MAP_VALUE, 0, self->results },
		{},
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, self->events },
		{},
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_6, 0, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_4, 0, 0, sizeof(self->result->value) },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, helper },
		/* r6->status = r0; r6->runs++; return 0 */
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_0, AT(status), 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 1 },
		{ BPF_STX | BPF_XADD | BPF_DW, BPF_REG_6, BPF_REG_0, AT(runs), BPF_ADD },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	union bpf_attr *attr = blank();

	attr->prog_type = type;
	attr->insns = (uintptr_t)program;
	attr->insn_cnt = ARRAY_SIZE(program);
	attr->license = (uintptr_t)"GPL";
	return bpf(BPF_PROG_LOAD, attr);
}

/* Loads a program that reads @event: with the newer helper, if the kernel offers it. */
static int load(FIXTURE_DATA(bpf) * self, enum bpf_prog_type type, int event)
{
	union bpf_attr *attr = blank();
	uint32_t key = 0;
	int fd;

	attr->map_fd = self->events;
	attr->key = (uintptr_t)&key;
	attr->value = (uintptr_t)&event;
	if (bpf(BPF_MAP_UPDATE_ELEM, attr))
		die("putting an event into a map: %m");

	fd = try_load(self, type, BPF_FUNC_perf_event_read_value);
	if (fd < 0)
		fd = try_load(self, type, BPF_FUNC_perf_event_read);
	if (fd < 0)
		die("loading a program: %m");
	return fd;
}

static void run_here(int program)
{
	union bpf_attr *attr = blank();

	attr->test.prog_fd = program;
	if (bpf(BPF_PROG_TEST_RUN, attr))
		die("running a program: %m");
}

static void attach(int program, int event)
{
	if (ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		die("attaching a program: %m");
}

/* The count or a negative errno. The older helper returns either. */
static int64_t outcome(FIXTURE_DATA(bpf) * self)
{
	return self->result->status ?: (int64_t)self->result->value.counter;
}

TEST_F(bpf, reads_registers_on_the_pmus_cpu)
{
	int fd = open_running(BEATS, 0, 0);
	int program = load(self, BPF_PROG_TYPE_RAW_TRACEPOINT, fd);

	inject_beats(&self->sim, 0, 0, BIT(40));
	inject_beats(&self->sim, 0, 1, 234);
	run_here(program);
	EXPECT_EQ(BIT(40) + 234, outcome(self));

	disable(fd);
	inject_beats(&self->sim, 0, 0, 1);
	run_here(program);
	EXPECT_EQ(BIT(40) + 234, outcome(self));
}

TEST_F(bpf, reads_the_times_too)
{
	int program = load(self, BPF_PROG_TYPE_RAW_TRACEPOINT, open_running(BEATS, 0, 0));

	if (try_load(self, BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_perf_event_read_value) < 0)
		SKIP(return, "this kernel's verifier refuses bpf_perf_event_read_value()");

	inject_beats(&self->sim, 0, 0, 9);
	/* Without a stable TSC, perf's clock stands still while a tick is late. */
	WAIT_UNTIL((run_here(program), self->result->value.running));
	EXPECT_EQ(9, self->result->value.counter);
	EXPECT_EQ(self->result->value.enabled, self->result->value.running);
}

TEST_F(bpf, reads_a_fed_counter)
{
	union description desc;
	struct feed feed;
	int program;

	describe_default(&desc);
	feed = feed_add(&desc);
	program = load(self, BPF_PROG_TYPE_RAW_TRACEPOINT, feed_open_event(&feed, ENERGY, 0, 0));
	feed_push(&feed, AT_ENERGY, 4321);
	run_here(program);
	EXPECT_EQ(4321, outcome(self));
}

TEST_F(bpf, reads_on_another_cpu_since_linux_6_7)
{
	int program = load(self, BPF_PROG_TYPE_RAW_TRACEPOINT, open_running(BEATS, 0, 0));
	int other = !pmu_cpu();
	bool local;

	if (!exists(text(PACKAGE, other)))
		SKIP(return, "needs CPUs 0 and 1 online");

	inject_beats(&self->sim, 0, 0, 55);
	run_on(other);
	run_here(program);
	local = linux_at_least(6, 7) &&
		read_number(text(PACKAGE, other)) == read_number(text(PACKAGE, pmu_cpu()));
	EXPECT_EQ(local ? 55 : -EINVAL, outcome(self));
}

TEST_F(bpf, reads_in_a_timer_interrupt)
{
	struct perf_event_attr attr = clock_attr();
	int program = load(self, BPF_PROG_TYPE_PERF_EVENT, open_running(BEATS, 0, 0));

	attr.sample_period = 10 * MSEC;
	inject_beats(&self->sim, 0, 0, 66);
	attach(program, open_attr(&attr, -1));
	WAIT_UNTIL(self->result->runs);
	EXPECT_EQ(66, outcome(self));
}

TEST_F(bpf, gets_the_last_count_beneath_the_lock)
{
	int link, fd = open_running(BEATS, 0, BIT(0));
	int program = load(self, BPF_PROG_TYPE_RAW_TRACEPOINT, fd);
	union bpf_attr *attr = blank();

	inject_beats(&self->sim, 0, 0, 5);
	EXPECT_EQ(5, count(fd));
	inject_beats(&self->sim, 0, 0, 70);

	/* Each poll of the counter passes this. */
	attr->raw_tracepoint.name = (uintptr_t)"regmap_reg_read";
	attr->raw_tracepoint.prog_fd = program;
	link = bpf(BPF_RAW_TRACEPOINT_OPEN, attr);
	ASSERT_LE(0, link);
	WAIT_UNTIL(self->result->runs);
	EXPECT_EQ(5, outcome(self));
	EXPECT_EQ(75, count(fd));
}

/* On x86, a breakpoint that the kernel hits counts as an NMI. It needs no CPU PMU. */
TEST_F(bpf, gets_the_last_count_in_an_nmi)
{
	static uint64_t watched;
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attr), .sample_period = 1,
		.bp_type = HW_BREAKPOINT_W, .bp_addr = (uintptr_t)&watched,
		.bp_len = sizeof(watched),
	};
	int fd = open_running(BEATS, 0, 0), zero = open("/dev/zero", O_RDONLY);
	struct utsname name;

	uname(&name);
	if (strcmp(name.machine, "x86_64") != 0)
		SKIP(return, "needs x86-64");

	attach(load(self, BPF_PROG_TYPE_PERF_EVENT, fd), try_open_at(&attr, 0, -1, -1));
	inject_beats(&self->sim, 0, 0, 5);
	EXPECT_EQ(5, count(fd));
	inject_beats(&self->sim, 0, 0, 80);
	ASSERT_EQ(1, read(zero, &watched, 1));
	EXPECT_LT(0, self->result->runs);
	EXPECT_EQ(5, outcome(self));

	/* A mapping keeps the last count fresh. */
	ASSERT_NE(MAP_FAILED, mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0));
	WAIT_UNTIL(read(zero, &watched, 1) == 1 && outcome(self) == 85);
}

TEST_F(bpf, runs_for_a_gpu_sample_or_is_refused)
{
	struct perf_event_attr attr = gpu_attr(BEATS, 0, 0);
	bool runs = !linux_at_least(6, 10);
	struct sample sample;
	struct ring ring;
	int program, nr = 0;

	attr.sample_period = 10;
	ring = ring_open(&attr, -1, 64);
	program = load(self, BPF_PROG_TYPE_PERF_EVENT, ring.fd);
	EXPECT_EQ(runs ? 0 : EINVAL, ioctl(ring.fd, PERF_EVENT_IOC_SET_BPF, program) ? errno : 0);
	inject_beats(&self->sim, 0, 0, 35);
	disable(ring.fd);

	while (ring_next(&ring, &sample))
		nr++;
	EXPECT_EQ(runs ? 0 : 3, nr);
	EXPECT_EQ(runs ? 3 : 0, self->result->runs);
	if (runs)
		EXPECT_EQ(35, outcome(self));
}

TEST_HARNESS_MAIN
