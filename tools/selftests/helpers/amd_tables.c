// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "amd_tables.h"

const struct mi300_table mi300_tables[NR_MI300_TABLES] = {
	{ 4, 288, 24, 56, 80, 0, 104, 168, 0, 0, 0, 0, 232, 0 },
	{ 5, 360, 88, 120, 144, 168, 176, 240, 0, 0, 0, 0, 304, 0 },
	{ 6, 1664, 16, 68, 96, 120, 128, 192, 32, 306, 416, 168, 256, 0 },
	{ 7, 2208, 24, 76, 104, 128, 136, 200, 40, 338, 448, 232, 288, 264 },
	{ 8, 3872, 24, 76, 104, 128, 136, 200, 40, 338, 464, 440, 288, 264 },
};

/* A synthetic table that fills nothing. */
void table_blank(struct card *card, int format, int content, size_t size)
{
	memset(card->table, 0xff, sizeof(card->table));
	card->size = size;
	table_put(card, 0, 2, size);
	card->table[2] = format;
	card->table[3] = content;
}

void table_blank_1_9(struct card *card)
{
	table_blank(card, 1, 9, 8);
	table_put(card, 4, 4, 0);
}

/* Appends a record of zeros to a 1.9 table, and returns where its values are. */
size_t table_add_record(struct card *card, int id, size_t bytes, int count)
{
	size_t at = card->size + 8;
	uint32_t nr;

	table_put(card, card->size, 8, count | id << 10 | 2 * __builtin_ctz(bytes) << 20);
	memset(card->table + at, 0, bytes * count);
	card->size = at + bytes * count;
	table_put(card, 0, 2, card->size);
	memcpy(&nr, card->table + 4, sizeof(nr));
	table_put(card, 4, 4, nr + 1);
	return at;
}

struct card *add_blank_card(struct tree *tree, unsigned int id, int format, int content,
			    size_t size)
{
	struct card *card = add_amd_card(tree, id, 3);

	table_blank(card, format, content, size);
	return card;
}

struct card *add_blank_mi300(struct tree *tree, const struct mi300_table *at)
{
	return add_blank_card(tree, MI300, 1, at->content, at->size);
}
