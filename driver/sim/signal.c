// SPDX-License-Identifier: GPL-2.0-only
/*
 * Driving a signal. sim.h has the readers, which are inline as each access makes one.
 */
#include "sim.h"

void sim_signal_drive(struct sim_signal *signal, enum sim_drive how, u64 count, u64 now, u32 hz)
{
	switch (how) {
	case SIM_INJECT:
		signal->base += count;
		break;
	case SIM_INJECT_MID_READ:
		signal->pending += count;
		break;
	case SIM_RATE:
		signal->base = sim_signal_at(signal, now, hz);
		signal->since = now;
		signal->rate = count;
		break;
	}
}
