// SPDX-License-Identifier: GPL-2.0-only
/*
 * Everything at once, at random, under two witness events that must stay exact.
 * STRESS_OPS and STRESS_SEED set the length and the seed.
 */
#include <kselftest_harness.h>
#include <limits.h>
#include <sys/utsname.h>

#include "oa.h"
#include "stress/stress.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *value = getenv(name);
	uint64_t number;
	char *end;

	if (!value || !*value)
		return otherwise;

	number = strtoull(value, &end, 10);
	if (*end || *value == '-')
		die("%s is not a number", name);
	return number;
}

static bool modprobe_finds_simulator(void)
{
	struct utsname host;
	char line[4096];
	bool found = false;
	FILE *file;

	uname(&host);
	file = fopen(text("/lib/modules/%s/modules.dep", host.release), "r");
	if (!file)
		return false;

	while (!found && fgets(line, sizeof(line), file))
		found = strstr(line, "gpu_pmu_sim");
	fclose(file);
	return found;
}

FIXTURE(stress) {
	int paranoid;
	int home;
};

FIXTURE_SETUP(stress)
{
	if (missing_setup())
		SKIP(return, "%s", missing_setup());
	if (!exists(CPU1_ONLINE) || !read_number(CPU1_ONLINE))
		SKIP(return, "needs CPU 1 online, and CPU hotplug");
	if (!modprobe_finds_simulator())
		SKIP(return, "needs modprobe to find the modules");

	self->home = pmu_cpu();
	self->paranoid = (int)read_number(PARANOID);
	write_file(PARANOID, "-1");
}

FIXTURE_TEARDOWN_PARENT(stress)
{
	write_file(PARANOID, text("%d", self->paranoid));
	write_file(CPU1_ONLINE, "1");
	module_load();
	WAIT_UNTIL(!try_write(PMU_DIR "/cpumask", text("%d", self->home)));
	oa_remove_all();
}

/* The length is the caller's choice, and so is the time limit. */
TEST_F_TIMEOUT(stress, witnesses_stay_exact, INT_MAX)
{
	static const struct actor *const actors[] = {
		&user_actor, &user_actor, &patient_actor, &nobody_actor,
		&device_actor, &set_actor, &cpu_actor,
	};

	run_prepare(setting("STRESS_OPS", 40000), setting("STRESS_SEED", 1));
	run_process(&daemon_actor);
	WAIT_UNTIL(masks[FED_KILLED] && masks[FED_STOPPED]);
	devices_add();
	witness_start();
	events_init();
	for (size_t i = 0; i < COUNT_OF(actors); i++)
		run_thread(actors[i]);

	EXPECT_TRUE(run_finish());

	events_close();
	witness_stop();
	devices_check_free();
	oa_remove_all();
	module_unload("gpu_pmu_sim");
	module_unload("gpu_pmu");
}

TEST_HARNESS_MAIN
