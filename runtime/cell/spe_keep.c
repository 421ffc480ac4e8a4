/* The room for data that stays, and the tables in it. */
#include "spe_keep.h"

enum {
    BLOCKS = WEFT_MAX_TABLES + WEFT_MAX_MIRRORS,
    /* A block keeps its room for so many launches, or a loop's kernels would evict one another. */
    PATIENCE = 16
};

struct weft_block weft_blocks[BLOCKS];

static unsigned char *spare;
static unsigned spare_bytes, used_end;
static unsigned now; /* counts launches */

static struct weft_table_key tables[WEFT_MAX_TABLES];
static int table_count;

void weft_keep_begin(unsigned bytes, int follows)
{
    unsigned char *start = WEFT_SPARE_STORE(bytes);
    spare = weft_align(start);
    spare_bytes = bytes > 128 ? bytes - 128 : 0;
    now += follows ? 1 : PATIENCE + 1;
    if (used_end <= spare_bytes)
        return;
    for (struct weft_block *block = weft_blocks; block < weft_blocks + BLOCKS; block++)
        if (block->offset + block->bytes > spare_bytes)
            block->bytes = 0;
    used_end = spare_bytes;
}

unsigned char *weft_block_use(struct weft_block *block)
{
    block->used_at = now;
    return spare + block->offset;
}

int weft_block_is_in_use(const struct weft_block *block)
{
    return block->used_at == now;
}

/* The lowest offset at which so many bytes meet no block. */
static unsigned first_gap(unsigned bytes)
{
    unsigned offset = 0;
    for (int i = 0; i < BLOCKS; i++) {
        const struct weft_block *block = &weft_blocks[i];
        if (block->bytes && block->offset < offset + bytes &&
            offset < block->offset + block->bytes) {
            offset = block->offset + block->bytes;
            i = -1;
        }
    }
    return offset;
}

static int try_to_take(int first, int count, unsigned bytes)
{
    unsigned offset = first_gap(bytes);
    for (int i = first; offset + bytes <= spare_bytes && i < first + count; i++)
        if (!weft_blocks[i].bytes) {
            weft_blocks[i] = (struct weft_block){ offset, bytes, now };
            used_end = offset + bytes > used_end ? offset + bytes : used_end;
            return i;
        }
    return -1;
}

int weft_block_take(int first, int count, unsigned bytes)
{
    if (bytes > spare_bytes)
        return -1;
    int index = try_to_take(first, count, bytes), has_freed = 0;
    for (struct weft_block *block = weft_blocks; index < 0 && block < weft_blocks + BLOCKS; block++)
        if (block->bytes && now - block->used_at > PATIENCE) {
            block->bytes = 0;
            has_freed = 1;
        }
    return has_freed ? try_to_take(first, count, bytes) : index;
}

unsigned char *weft_table_find(const struct weft_table_key *key)
{
    for (int i = 0; i < table_count; i++) {
        const struct weft_table_key *known = &tables[i];
        if (known->origin != key->origin || !weft_blocks[i].bytes || known->width != key->width ||
            known->rows != key->rows || known->pitch != key->pitch ||
            known->local_pitch != key->local_pitch || known->floor != key->floor ||
            known->ceiling != key->ceiling)
            continue;
        if (known->era == key->era)
            return weft_block_use(&weft_blocks[i]);
        if (!weft_block_is_in_use(&weft_blocks[i]))
            weft_blocks[i].bytes = 0;
    }
    return 0;
}

unsigned char *weft_table_add(const struct weft_table_key *key, unsigned bytes)
{
    int index = weft_block_take(0, WEFT_MAX_TABLES, bytes);
    if (index < 0)
        return 0;
    tables[index] = *key;
    table_count = index < table_count ? table_count : index + 1;
    return weft_block_use(&weft_blocks[index]);
}
