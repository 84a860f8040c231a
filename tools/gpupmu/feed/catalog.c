// SPDX-License-Identifier: MIT
/*
 * The names of the events that sources feed, for when there is no module to ask.
 */
#include <assert.h>

#include "catalog.h"

const struct fed_event fed_events[NR_FED_EVENTS] = {
	{ DEVICE_EVENT(BUSY), "busy", 10000000, "%" },
	{ DEVICE_EVENT(ENERGY), "energy", 1000000, "W" },
	{ DEVICE_EVENT(PACKAGE_ENERGY), "package_energy", 1000000, "W" },
	{ DEVICE_EVENT(LINK_BYTES_TX), "link_bytes_tx", 1, "B/s" },
	{ DEVICE_EVENT(LINK_BYTES_RX), "link_bytes_rx", 1, "B/s" },
	{ DEVICE_EVENT(PCIE_BYTES_TX), "pcie_bytes_tx", 1, "B/s" },
	{ DEVICE_EVENT(PCIE_BYTES_RX), "pcie_bytes_rx", 1, "B/s" },
	{ DEVICE_EVENT(PCIE_REPLAYS), "pcie_replays", 1, "/s" },
	{ DEVICE_EVENT(THROTTLED), "throttled", 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_POWER), "throttled_power", 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_THERMAL), "throttled_thermal", 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_MEMORY_THERMAL), "throttled_memory_thermal", 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_VR_THERMAL), "throttled_vr_thermal", 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_EXTERNAL), "throttled_external", 10000000, "%" },
	{ DEVICE_EVENT(THROTTLED_SYNC), "throttled_sync", 10000000, "%" },
	{ DEVICE_EVENT(PCIE_RECOVERIES), "pcie_recoveries", 1, "/s" },
	{ DEVICE_EVENT(PCIE_REPLAY_ROLLOVERS), "pcie_replay_rollovers", 1, "/s" },
	{ DEVICE_EVENT(PCIE_NAKS_TX), "pcie_naks_tx", 1, "/s" },
	{ DEVICE_EVENT(PCIE_NAKS_RX), "pcie_naks_rx", 1, "/s" },
	{ DEVICE_EVENT(CORE_BUSY), "core_busy", 10000000, "%" },
	{ DEVICE_EVENT(TENSOR_BUSY), "tensor_busy", 10000000, "%" },
	{ DEVICE_EVENT(MEMORY_BUSY), "memory_busy", 10000000, "%" },
	{ DEVICE_EVENT(MEMORY_BANDWIDTH_BUSY), "memory_bandwidth_busy", 10000000, "%" },
	{ XGMI_EVENT(BEATS_TX), "xgmi_beats_tx", 1, "/s" },
	{ XGMI_EVENT(BEATS_RX), "xgmi_beats_rx", 1, "/s" },
	{ XGMI_EVENT(NOPS_TX), "xgmi_nops_tx", 1, "/s" },
	{ XGMI_EVENT(REQUESTS_TX), "xgmi_requests_tx", 1, "/s" },
	{ XGMI_EVENT(RESPONSES_TX), "xgmi_responses_tx", 1, "/s" },
};

size_t fed_event_index(uint32_t event)
{
	size_t i = 0;

	while (i < NR_FED_EVENTS && fed_events[i].event != event)
		i++;
	assert(i < NR_FED_EVENTS);
	return i;
}
