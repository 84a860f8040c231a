// SPDX-License-Identifier: GPL-2.0-only
/*
 * Signals. Traffic is worked out when somebody looks, so it needs no timer.
 */
#include <linux/ktime.h>
#include <linux/math64.h>

#include "sim.h"

u64 sim_signal_at(const struct sim_signal *signal, u64 now, u32 hz)
{
	u64 seconds;
	u32 ticks;

	if (!signal->rate)
		return signal->base;

	/* In two parts, as a quotient of over 64 bits traps on x86. */
	seconds = div_u64_rem(now - signal->since, hz, &ticks);
	return signal->base + signal->rate * seconds + mul_u64_u32_div(signal->rate, ticks, hz);
}

/* For a signal that runs by the CPU's clock. */
u64 sim_signal_count(const struct sim_signal *signal)
{
	return signal->rate ? sim_signal_at(signal, ktime_get_ns(), NSEC_PER_SEC) : signal->base;
}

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

void sim_signal_half_read(struct sim_signal *signal)
{
	signal->base += signal->pending;
	signal->pending = 0;
}
