/* Data that stays in the local store from one piece, task or launch to the next. */
#ifndef WEFT_SPE_KEEP_H
#define WEFT_SPE_KEEP_H

#include "spe_transfer.h"

enum {
    WEFT_MAX_TABLES = 12,
    WEFT_MAX_MIRRORS = 12,
    /* After a buffer, since a vector whose last lanes are off reaches past its window. */
    WEFT_SLACK_BYTES = 32
};

/* spe_keep.c */

/* A part of the room that the running kernel leaves between the program's end and its stack. */
struct weft_block {
    unsigned offset, bytes; /* it has none once the room has been taken back */
    unsigned used_at;
    struct weft_block *next; /* by offset */
};
/* Of the tables, and then of the mirrors. */
extern struct weft_block weft_blocks[WEFT_MAX_TABLES + WEFT_MAX_MIRRORS];

/* Before each launch. Unless it `follows` the last one, the blocks so far are of little use. */
void weft_keep_begin(unsigned spare_bytes, int follows);
/* Finds room for one of `count` blocks from `first`, and gives its index or -1. `bytes` is a
 * multiple of 128. */
int weft_block_take(int first, int count, unsigned bytes);
/* Gives its memory, which then stays until the launch is over. */
unsigned char *weft_block_use(struct weft_block *block);
int weft_block_is_in_use(const struct weft_block *block);

/* A table is a window that nothing writes during an era. Those with equal keys are equal. */
struct weft_table_key {
    unsigned long long era;
    unsigned origin, floor, ceiling;
    int width, rows, pitch, local_pitch;
};
/* These give a buffer that is aligned to 128 bytes, or NULL. */
unsigned char *weft_table_find(const struct weft_table_key *key);
unsigned char *weft_table_add(const struct weft_table_key *key, unsigned bytes);

/* spe_mirror.c */

void weft_mirrors_begin(const struct weft_job *job, int follows);
int weft_mirror_is_open(int slot);
/* The place of some bytes in an open one, or NULL. Gets have WEFT_MIRROR_TAG. */
unsigned char *weft_mirror_show(int slot, unsigned address, int bytes, unsigned floor,
                                unsigned ceiling, int is_filled);
/* For code that will pass the mirrors by: makes main memory whole, and ends their use until the
 * next launch. */
void weft_mirrors_abandon(void);
/* For the piece's last message. */
unsigned weft_mirrors_use(void);

#endif
