// SPDX-License-Identifier: GPL-2.0-only
/*
 * One feed file that several threads write to at once.
 */
#include <kselftest_harness.h>
#include <pthread.h>

#include "feed.h"

#define NR_WRITERS 4

struct writer {
	pthread_t thread;
	pthread_barrier_t *start;
	int fd;
	int error;
	union description desc;
};

static void *describe(void *arg)
{
	struct writer *writer = arg;

	pthread_barrier_wait(writer->start);
	writer->error = send_description(writer->fd, &writer->desc);
	return NULL;
}

/* A second device would outlive the file, and point into it. */
TEST(only_one_description_wins)
{
	static struct writer writers[NR_WRITERS];
	pthread_barrier_t start;

	if (missing_setup())
		SKIP(return, "%s", missing_setup());

	pthread_barrier_init(&start, NULL, NR_WRITERS);
	for (int round = 0; round < 200 / slowness(); round++) {
		int fd = feed_connect(), busy = 0, won = 0;

		for (int i = 0; i < NR_WRITERS; i++) {
			struct writer *writer = &writers[i];

			writer->start = &start;
			writer->fd = fd;
			describe_default(&writer->desc);
			snprintf(writer->desc.msg.bus_id, GPU_PMU_ID_SIZE, "writer%d", i);
			ASSERT_EQ(0, pthread_create(&writer->thread, NULL, describe, writer));
		}
		for (int i = 0; i < NR_WRITERS; i++) {
			pthread_join(writers[i].thread, NULL);
			won += !writers[i].error;
			busy += writers[i].error == EBUSY;
		}
		close(fd);

		ASSERT_EQ(1, won);
		ASSERT_EQ(NR_WRITERS - 1, busy);
		ASSERT_FALSE(exists(PMU_DIR "/events/energy"));
	}
}

TEST_HARNESS_MAIN
