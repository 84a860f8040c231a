/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Synthetic tables of amdgpu's gpu_metrics. No GPU made them.
 */
#ifndef SELFTESTS_AMD_TABLES_H
#define SELFTESTS_AMD_TABLES_H

#include "tree.h"

#define NONE		UINT64_MAX
#define NAVI48		0x7550
#define VEGA20		0x66a1
#define PHOENIX		0x15bf
#define RENOIR		0x1636
#define CEZANNE		0x1638
#define VAN_GOGH	0x163f
#define RAPHAEL		0x164e
#define STRIX		0x150e

/* Offsets as AMD's header gives them, written out apart from the parser's. Zero for none. */
struct mi300_table {
	int content;
	size_t size, energy, busy, pcie, naks, read, write, ticks, partitions, xcds, stride;
	size_t timestamp, status;
};

#define NR_MI300_TABLES	5
#define MI300_POWER	10

extern const struct mi300_table mi300_tables[NR_MI300_TABLES];

#define V1_5	(&mi300_tables[1])
#define V1_6	(&mi300_tables[2])
#define V1_7	(&mi300_tables[3])
#define V1_8	(&mi300_tables[4])

/* These change only the card's copy of its table, which table_save() then writes. */
void table_blank(struct card *card, int format, int content, size_t size);
void table_blank_1_9(struct card *card);
size_t table_add_record(struct card *card, int id, size_t bytes, int count);
struct card *add_blank_card(struct tree *tree, unsigned int id, int format, int content,
			    size_t size);
struct card *add_blank_mi300(struct tree *tree, const struct mi300_table *at);

#endif
