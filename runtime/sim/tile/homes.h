/* Which tile's L2 is the home of each line: by LD_CACHE_HASH, or as the program asked. */
#pragma once

#include "runtime/sim/engine.h"

enum {
    GRID_WIDTH = 8,
    TILES = GRID_WIDTH * GRID_WIDTH,
    HOME_LINE_SHIFT = 6,
    TILE_PAGE_BYTES = 64 << 10,
    /* A home is a tile's number, or one of these. */
    HOME_HASHED = TILES,
    HOME_NONE,      /* uncached */
    HOME_UNTOUCHED, /* the first tile to use the page */
};

/* Reads the mode, and homes the program's variables. */
void homes_start(void);

const char *homes_mode(void);

/* The model's `place`. */
void homes_place(uintptr_t address, size_t size_bytes, bool is_stack, const struct core *core);

/* The line has entered its home's L2. */
void homes_note_cached(uint32_t line);

/* Lines whose home changes leave every cache. */
void homes_set(uintptr_t address, size_t size_bytes, unsigned home);

/* A tile, HOME_NONE or HOME_UNTOUCHED. */
unsigned homes_find(uint32_t line);

/* The same for an access by `tile`, which gives an untouched page its home. */
unsigned homes_touch(uint32_t line, unsigned tile);
