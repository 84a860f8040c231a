/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_UTIL_H
#define GPUPMU_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#endif

/* Sets @gpu to each number in a mask of GPUs, from the lowest. */
#define for_each_gpu_in(gpu, mask) \
	for (uint64_t gpu##_left = (mask); gpu##_left && ((gpu) = __builtin_ctzll(gpu##_left), 1); \
	     gpu##_left &= gpu##_left - 1)

#define NS_PER_MS		1000000ULL
#define NS_PER_SECOND		1000000000ULL

/* Why something failed, for the caller to print. */
struct error {
	char text[1000];
};

void set_error(struct error *error, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

/* For "return fail(...)" in a function that returns bool. */
#define fail(error, ...)	(set_error(error, __VA_ARGS__), false)

/* All of @text, as decimal or as hexadecimal after 0x. */
bool parse_number(const char *text, uint64_t max, uint64_t *value);

/*
 * A time such as "500ms", "1.5 s", "100us" or "1m", in any letter case. A bare number is in
 * @default_unit_ns. Returns false for anything else, or for a time that does not fit.
 */
bool parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *ns);

/* Drops spaces and capitals, whatever the locale. */
void squeeze(char *text);

/* Replaces whatever is not printable ASCII, which the kernel refuses and a terminal may obey. */
void make_printable(char *text);

/* Cuts the first item off a list with commas, less its spaces. After the last, @rest is NULL. */
char *next_item(char **rest);

/* Returns @array, which has @nr elements, with a zeroed one after them; or NULL, leaving it. */
void *grow(void *array, size_t nr, size_t size);

/* The name that @word may be a slip for, in any letter case; NULL if none is near. */
const char *nearest_name(const char *word, const char *const *names, size_t nr);

/* CLOCK_MONOTONIC */
uint64_t monotonic_ns(void);

static inline struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec) { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

static inline uint64_t ticks_to_ns(uint64_t ticks, uint64_t hz)
{
	return ticks / hz * NS_PER_SECOND + ticks % hz * NS_PER_SECOND / hz;
}

#endif
