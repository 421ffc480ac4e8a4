/* The room for data that stays, and the tables in it. */
#include "spe_keep.h"

enum {
    /* A block keeps its room for so many launches, or a loop's kernels would evict one another. */
    PATIENCE = 16
};

struct weft_block weft_blocks[WEFT_MAX_TABLES + WEFT_MAX_MIRRORS];

static struct weft_block *lowest;
static unsigned char *spare;
static unsigned spare_bytes;
static unsigned now; /* counts launches */

static struct weft_table_key tables[WEFT_MAX_TABLES];
static int table_count;

void weft_keep_begin(unsigned bytes, int follows)
{
    unsigned char *start = WEFT_SPARE_STORE(bytes);
    spare = weft_align(start);
    bytes = bytes > 128 ? bytes - 128 : 0;
    for (struct weft_block *block = lowest; block && bytes < spare_bytes; block = block->next)
        if (block->offset + block->bytes > bytes)
            block->bytes = 0;
    spare_bytes = bytes;
    now += follows ? 1 : PATIENCE + 1;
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

/* Takes the blocks without bytes off the list, and with `evicts` those that have long been unused.
 * Gives the link at the first gap of so many bytes, or NULL. */
static struct weft_block **find_gap(unsigned bytes, int evicts, unsigned *offset)
{
    struct weft_block **found = 0;
    unsigned end = 0;
    for (struct weft_block **link = &lowest;;) {
        struct weft_block *block = *link;
        if (block && (!block->bytes | (evicts & (now - block->used_at > PATIENCE)))) {
            block->bytes = 0;
            *link = block->next;
            continue;
        }
        int is_first = !found & (end + bytes <= (block ? block->offset : spare_bytes));
        found = is_first ? link : found;
        *offset = is_first ? end : *offset;
        if (!block)
            return found;
        end = block->offset + block->bytes;
        link = &block->next;
    }
}

int weft_block_take(int first, int count, unsigned bytes)
{
    for (int evicts = 0; evicts < 2 && bytes <= spare_bytes; evicts++) {
        unsigned offset = 0;
        struct weft_block **link = find_gap(bytes, evicts, &offset);
        for (int i = first; link && i < first + count; i++)
            if (!weft_blocks[i].bytes) {
                weft_blocks[i] = (struct weft_block){ offset, bytes, now, *link };
                *link = &weft_blocks[i];
                return i;
            }
    }
    return -1;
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
