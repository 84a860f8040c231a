/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the tests of libgpupmu share. Each has a context in self->ctx.
 */
#ifndef SELFTESTS_LIBRARY_H
#define SELFTESTS_LIBRARY_H

#include <gpupmu.h>
#include <kselftest_harness.h>

#include "feed.h"
#include "oa.h"

/* @call fails with the errno @err, and the error contains @part. */
#define EXPECT_REFUSAL(err, part, call) do {					\
	EXPECT_EQ(-(err), (call));						\
	EXPECT_NE(NULL, strstr(gpupmu_error(self->ctx), part))			\
		TH_LOG("the error is: %s", gpupmu_error(self->ctx));		\
} while (0)

/* Gives the result of a call that has to succeed. */
#define MUST(call)	must(self->ctx, call, __LINE__)

static inline int must(const struct gpupmu *ctx, int result, int line)
{
	if (result < 0)
		die("line %d: %s", line, gpupmu_error(ctx));
	return result;
}

#endif
