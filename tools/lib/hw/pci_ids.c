// SPDX-License-Identifier: MIT
/*
 * The names of PCI devices, from the distribution's pci.ids.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

static FILE *open_list(void)
{
	const char *own = secure_getenv("GPUPMU_PCI_IDS");

	if (own)
		return fopen(own, "re");
	return fopen("/usr/share/misc/pci.ids", "re") ?: fopen("/usr/share/hwdata/pci.ids", "re");
}

/* A vendor's line is "1002  Name", and its devices follow as "\t74a1  Name". */
bool pci_name(unsigned int vendor, unsigned int device, char *name, size_t size)
{
	char line[512], vendor_key[16], device_key[16];
	bool in_vendor = false, found = false;
	FILE *list = open_list();

	if (!list)
		return false;

	snprintf(vendor_key, sizeof(vendor_key), "%04x  ", vendor);
	snprintf(device_key, sizeof(device_key), "\t%04x  ", device);
	while (!found && fgets(line, sizeof(line), list)) {
		if (*line == '\t')
			found = in_vendor && !strncmp(line, device_key, strlen(device_key));
		else if (!strchr("#\r\n", *line) && in_vendor)
			break;
		else if (!in_vendor)
			in_vendor = !strncmp(line, vendor_key, strlen(vendor_key));
	}
	fclose(list);

	if (found) {
		const char *text = line + strlen(device_key);

		snprintf(name, size, "%.*s", (int)strcspn(text, "\r\n"), text);
	}
	return found;
}
