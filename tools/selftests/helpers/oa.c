// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "oa.h"

const struct gpu_pmu_write test_writes[NR_TEST_WRITES] = {
	{ GPU_PMU_OA_LIST_FLEX, 0xe458, 0x55 },
	{ GPU_PMU_OA_LIST_MUX, 0x0d04, 0x200 },
	{ GPU_PMU_OA_LIST_BOOLEAN, 0xd940, 0x44 },
	{ GPU_PMU_OA_LIST_MUX, 0x9888, 0x33 },
	{ GPU_PMU_OA_LIST_MUX, 0x9888, 0x11 },
	{ GPU_PMU_OA_LIST_MUX, 0x20cc, 0x00030003 },
};

/* Two tiles whose clocks stand still, so that time passes only when it is injected. */
struct sim oa_add(const char *chip)
{
	struct sim sim = sim_add(chip, 2);

	sim_set(&sim, "rate", "0 0 oa_timestamp 0");
	sim_set(&sim, "rate", "1 0 oa_timestamp 0");
	return sim;
}

uint64_t oa_number(const struct sim *sim, int tile, const char *file)
{
	return read_number(text(CLASS_DIR "/dev%d/tile%d/oa/%s", sim->index, tile, file));
}

/* A tile's latest register writes, as "address=value " in plain hexadecimal. */
const char *oa_writes(const struct sim *sim, int tile)
{
	const char *lines = read_file(sim_file(sim, "writes"));
	static char result[4096];
	char *end;
	int len = 0;

	for (*result = '\0'; *lines; lines = end) {
		long on = strtol(lines, &end, 10);
		unsigned long address = strtoul(end, &end, 16), value = strtoul(end, &end, 16);

		if (on == tile)
			len += sprintf(result + len, "%lx=%lx ", address, value);
	}
	return result;
}

/* Returns what the ioctl does, or a negative errno. */
int control_call(unsigned long command, const void *arg)
{
	int ret, fd = open(GPU_PMU_CONTROL_PATH, O_RDONLY);

	if (fd < 0)
		die("opening " GPU_PMU_CONTROL_PATH ": %m");

	ret = ioctl(fd, command, arg);
	ret = ret < 0 ? -errno : ret;
	close(fd);
	return ret;
}

struct gpu_pmu_set_load test_set(const char *chip, int nr)
{
	struct gpu_pmu_set_load load = {
		.name = "Made up",
		.nr_writes = NR_TEST_WRITES,
		.writes = (uintptr_t)test_writes,
	};

	snprintf(load.uuid, sizeof(load.uuid), TEST_UUID "%012X", nr);
	snprintf(load.chip, sizeof(load.chip), "%s", chip);
	return load;
}

int set_add(const char *chip, int nr)
{
	struct gpu_pmu_set_load load = test_set(chip, nr);
	int id = control_call(GPU_PMU_IOC_LOAD_SET, &load);

	if (id < 0)
		die("loading a set: %s", strerror(-id));
	return id;
}

void oa_remove_all(void)
{
	glob_t ids;

	sim_remove_all();
	if (glob(PMU_DIR "/sets/" TEST_UUID "*/id", 0, NULL, &ids))
		return;

	for (size_t i = 0; i < ids.gl_pathc; i++) {
		uint32_t id = read_number(ids.gl_pathv[i]);

		/* A process's files are closed a moment after it is gone. */
		WAIT_UNTIL(!control_call(GPU_PMU_IOC_REMOVE_SET, &id));
	}
	globfree(&ids);
}
