/* The software caches' slow paths. Only bytes that were written are written back, so pieces may
 * share a line. */
#include "spe_transfer.h"

/* No access has this tag: one with all low bits set would be 128 bytes wide. */
#define NO_LINE 0xffffffffU

struct weft_cache weft_caches[2];

void weft_cache_open(int cache, unsigned slots, unsigned char *store)
{
    for (unsigned slot = 0; slot < slots; slot++)
        weft_caches[cache].tags[slot] = NO_LINE;
    weft_caches[cache].lines = store;
    weft_caches[cache].slots = slots;
    weft_caches[cache].filled_count = 0;
}

static unsigned char *cache_marks(unsigned char *place)
{
    return place + weft_caches[WEFT_SHARED].slots * WEFT_LINE_BYTES;
}

static void write_back(unsigned slot)
{
    struct weft_cache *cache = &weft_caches[WEFT_SHARED];
    unsigned char *line = cache->lines + slot * WEFT_LINE_BYTES;
    weft_put_where_marked(line, cache_marks(line), cache->tags[slot], WEFT_LINE_BYTES,
                          WEFT_CACHE_TAG);
}

/* The slots in use, so that a flush costs little when they are few. */
static unsigned char filled[WEFT_MAX_LINES];

static unsigned char *bring(int kind, unsigned address)
{
    struct weft_cache *cache = &weft_caches[kind];
    unsigned slot = weft_cache_slot(cache->slots, address),
             tag = address - address % WEFT_LINE_BYTES;
    unsigned char *line = cache->lines + slot * WEFT_LINE_BYTES;
    if (cache->tags[slot] != tag) {
        if (kind == WEFT_SHARED && cache->tags[slot] != NO_LINE) {
            write_back(slot);
        } else if (kind == WEFT_SHARED) {
            filled[cache->filled_count++] = (unsigned char)slot;
            __builtin_memset(cache_marks(line), 0, WEFT_LINE_BYTES);
        }
        WEFT_COMMAND(tag, WEFT_LINE_BYTES, WEFT_LINE_BYTES, WEFT_CACHE_TAG, 0, 1, 0);
        mfc_getf(line, tag, WEFT_LINE_BYTES, WEFT_CACHE_TAG, 0, 0);
        weft_wait_tags(1U << WEFT_CACHE_TAG);
        cache->tags[slot] = tag;
    }
    return line + address % WEFT_LINE_BYTES;
}

static unsigned within_line(unsigned address, unsigned bytes)
{
    unsigned room = WEFT_LINE_BYTES - address % WEFT_LINE_BYTES;
    return bytes < room ? bytes : room;
}

void weft_cache_read(int cache, void *local, unsigned address, unsigned bytes)
{
    for (unsigned at = 0, size; at < bytes; at += size) {
        size = within_line(address + at, bytes - at);
        __builtin_memcpy((unsigned char *)local + at, bring(cache, address + at), size);
    }
}

void weft_cache_write(const void *local, unsigned address, unsigned bytes)
{
    for (unsigned at = 0, size; at < bytes; at += size) {
        unsigned char *place = bring(WEFT_SHARED, address + at);
        size = within_line(address + at, bytes - at);
        __builtin_memcpy(place, (const unsigned char *)local + at, size);
        weft_mark(cache_marks(place), size);
    }
}

void weft_cache_flush(void)
{
    struct weft_cache *cache = &weft_caches[WEFT_SHARED];
    if (!cache->filled_count)
        return;
    WEFT_CACHE_SITE("spe_cache.c", __LINE__, "write-back");
    while (cache->filled_count) {
        unsigned slot = filled[--cache->filled_count];
        write_back(slot);
        cache->tags[slot] = NO_LINE;
    }
    weft_wait_tags(1U << WEFT_CACHE_TAG);
}
