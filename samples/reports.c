// SPDX-License-Identifier: MIT
/* Takes the OA reports of dev0's tile 0 from perf's ring: reports COMMAND... */
#include <err.h>
#include <linux/gpu_pmu.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define RING_SIZE	(256 << 10)
#define REPORT_CLOCKS	12	/* where a report has the GPU's clock cycles */

static __u64 nr_reports, nr_lost;
static __u32 first_clocks, last_clocks;

static void take_batch(const char *raw)
{
	struct gpu_pmu_batch batch;

	memcpy(&batch, raw, sizeof(batch));
	nr_lost += batch.lost;
	for (size_t i = 0; i < batch.nr_reports; i++) {
		const char *report = raw + batch.size + i * batch.report_size;

		memcpy(&last_clocks, report + REPORT_CLOCKS, sizeof(last_clocks));
		if (!nr_reports++)
			first_clocks = last_clocks;
	}
}

static void drain(struct perf_event_mmap_page *page)
{
	__u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	const char *data = (const char *)page + page->data_offset;
	struct perf_event_header header;
	static char record[1 << 16];

	for (; tail != head; tail += header.size) {
		size_t at = tail % RING_SIZE, first;

		/* A record can wrap around the end of the ring, but its header cannot. */
		memcpy(&header, data + at, sizeof(header));
		first = header.size < RING_SIZE - at ? header.size : RING_SIZE - at;
		memcpy(record, data + at, first);
		memcpy(record + first, data, header.size - first);

		/* The size of the raw data comes before it. */
		if (header.type == PERF_RECORD_SAMPLE)
			take_batch(record + sizeof(header) + sizeof(__u32));
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static int open_stream(void)
{
	FILE *file = fopen("/sys/bus/event_source/devices/gpu/type", "re");
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = GPU_PMU_CONFIG(GPU_PMU_UNIT_OA, GPU_PMU_OA_REPORT) |
			  GPU_PMU_CONFIG_TILES(1 << 0),
		.config1 = 1 << 0,
		.config2 = 1000000,	/* ns between reports */
		.sample_period = 64,	/* reports for each wakeup */
		.sample_type = PERF_SAMPLE_RAW,
		.disabled = 1,		/* until there is a ring */
	};
	char type[16];

	if (!file || !fgets(type, sizeof(type), file))
		err(1, "is gpu_pmu loaded?");
	fclose(file);
	attr.type = strtoul(type, NULL, 10);
	return syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
}

int main(int argc, char **argv, char **envp)
{
	struct pollfd stream = { .fd = open_stream(), .events = POLLIN };
	struct perf_event_mmap_page *page;
	pid_t child;

	if (stream.fd < 0)
		err(1, "perf_event_open");
	page = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		    stream.fd, 0);
	if (page == MAP_FAILED || ioctl(stream.fd, PERF_EVENT_IOC_ENABLE, 0))
		err(1, "starting the stream");

	if (argc < 2 || posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, envp))
		errx(2, "usage: reports COMMAND...");
	while (!waitpid(child, NULL, WNOHANG)) {
		poll(&stream, 1, 100);
		drain(page);
	}

	/* Stopping delivers what was held back. */
	ioctl(stream.fd, PERF_EVENT_IOC_DISABLE, 0);
	drain(page);
	printf("%llu reports and %llu lost; %u clocks from the first to the last\n", nr_reports,
	       nr_lost, last_clocks - first_clocks);
	return 0;
}
