// SPDX-License-Identifier: GPL-2.0-only
/*
 * Durations as people type them.
 */
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#include "util.h"

TEST(takes_every_spelling)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = {
		{ "500ms", 500000000 }, { "500", 500000000 }, { " 500 MS\n", 500000000 },
		{ "2s", 2000000000 }, { "1.5s", 1500000000 }, { "0.1 sec", 100000000 },
		{ ".25", 250000 }, { "3.", 3000000 }, { "100us", 100000 },
		{ "100\xc2\xb5s", 100000 }, { "7ns", 7 },
		{ "1m", 60000000000 }, { "1.5min", 90000000000 },
		{ "1h", 3600000000000 }, { "0", 0 }, { "010", 10000000 },
		{ "1.0000000019999999999999999s", 1000000001 },
		{ "18446744073709551615ns", UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ns = 1;

		EXPECT_TRUE(parse_duration(cases[i].text, NS_PER_MS, &ns));
		EXPECT_EQ(cases[i].ns, ns)
			TH_LOG("%s", cases[i].text);
	}
}

TEST(refuses_the_rest)
{
	static const char *const cases[] = {
		"", " ", ".", "ms", "-1", "1e3", "0x10", "1,5s", "1.2.3", "1 0", "5 parsecs", "1s2",
		"nan", "18446744073709551616ns", "18446744074s", "18446744073.8s",
	};
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_FALSE(parse_duration(cases[i], NS_PER_MS, &ns))
			TH_LOG("%s", cases[i]);
	}
}

TEST_HARNESS_MAIN
