// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a device's name in a made-up pci.ids.
 */
#include <kselftest_harness.h>
#include <stdlib.h>
#include <sys/mman.h>

#undef ARRAY_SIZE
#include "hw/gpu.h"

static const char list[] =
	"# 1002  A comment\n"
	"1001  An earlier vendor\n"
	"\t0002  Not this\n"
	"1002  The vendor\n"
	"\t0001  First\n"
	"\t\t0002 0003  A board of the first\n"
	"# A comment\n"
	"\n"
	"\t0002  Second [GPU]\r\n"
	"1003  A later vendor\n"
	"\t0003  Last, with no newline";

static const char *name_of(unsigned int vendor, unsigned int device)
{
	static char name[64];

	return pci_name(vendor, device, name, sizeof(name)) ? name : "none";
}

TEST(a_name_is_found_under_its_own_vendor)
{
	int fd = memfd_create("pci.ids", 0);
	char path[32];

	ASSERT_EQ(strlen(list), write(fd, list, strlen(list)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	setenv("GPUPMU_PCI_IDS", path, 1);

	EXPECT_STREQ("First", name_of(0x1002, 1));
	EXPECT_STREQ("Second [GPU]", name_of(0x1002, 2));
	EXPECT_STREQ("Last, with no newline", name_of(0x1003, 3));
	EXPECT_STREQ("none", name_of(0x1002, 3));
	EXPECT_STREQ("none", name_of(0x1004, 1));
}

TEST(with_no_list_there_is_no_name)
{
	setenv("GPUPMU_PCI_IDS", "/nonexistent", 1);
	EXPECT_STREQ("none", name_of(0x1002, 1));
}

TEST_HARNESS_MAIN
