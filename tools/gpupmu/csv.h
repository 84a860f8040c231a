/* SPDX-License-Identifier: MIT */
#ifndef GPUPMU_CSV_H
#define GPUPMU_CSV_H

/* Writes a field of text through @put, quoted if need be. */
void csv_text(const char *text, void (*put)(void *to, char letter), void *to);

#endif
