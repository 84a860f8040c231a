// SPDX-License-Identifier: MIT
/*
 * The events that sources feed, and how their rates are shown.
 */
#include <assert.h>

#include "catalog.h"
#include "names.h"

const struct fed_event fed_events[NR_FED_EVENTS] = {
	{ DEVICE_EVENT(BUSY), 10000000, "%" },
	{ DEVICE_EVENT(ENERGY), 1000000, "W" },
	{ DEVICE_EVENT(PACKAGE_ENERGY), 1000000, "W" },
	{ DEVICE_EVENT(LINK_BYTES_TX), 1, "B/s" },
	{ DEVICE_EVENT(LINK_BYTES_RX), 1, "B/s" },
	{ DEVICE_EVENT(PCIE_BYTES_TX), 1, "B/s" },
	{ DEVICE_EVENT(PCIE_BYTES_RX), 1, "B/s" },
	{ DEVICE_EVENT(PCIE_REPLAYS), 1, "/s" },
	{ DEVICE_EVENT(THROTTLED), 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_POWER), 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_THERMAL), 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_MEMORY_THERMAL), 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_VR_THERMAL), 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_EXTERNAL), 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_SYNC), 10000000, "%" },
	{ DEVICE_EVENT(PCIE_RECOVERIES), 1, "/s" },
	{ DEVICE_EVENT(PCIE_REPLAY_ROLLOVERS), 1, "/s" },
	{ DEVICE_EVENT(PCIE_NAKS_TX), 1, "/s" },
	{ DEVICE_EVENT(PCIE_NAKS_RX), 1, "/s" },
	{ DEVICE_EVENT(CORE_BUSY), 10000000, "%" },
	{ DEVICE_EVENT(TENSOR_BUSY), 10000000, "%" },
	{ DEVICE_EVENT(MEMORY_BUSY), 10000000, "%" },
	{ DEVICE_EVENT(MEMORY_BANDWIDTH_BUSY), 10000000, "%" },
	{ XGMI_EVENT(BEATS_TX), 1, "/s" },
	{ XGMI_EVENT(BEATS_RX), 1, "/s" },
	{ XGMI_EVENT(NOPS_TX), 1, "/s" },
	{ XGMI_EVENT(REQUESTS_TX), 1, "/s" },
	{ XGMI_EVENT(RESPONSES_TX), 1, "/s" },
};

const char *fed_event_name(size_t index)
{
	return known_event_by_config(fed_events[index].event)->name;
}

size_t fed_event_index(uint32_t event)
{
	size_t i = 0;

	while (i < NR_FED_EVENTS && fed_events[i].event != event)
		i++;
	assert(i < NR_FED_EVENTS);
	return i;
}
