/*
 * What generated code calls to run a loop from a scratchpad, as a stream of tiles. The next tile's
 * windows arrive while this one is computed. Streams nest; `level` counts from the outside.
 * Main-memory addresses are unsigned here, so that nothing can dereference one by mistake.
 *
 *     weft_stream_open(level, ...); weft_stream_area(level, ...);
 *     while (weft_stream_continues(level)) {
 *         while (weft_stream_proposes(level)) {
 *             weft_window(level, ...);             for weft_proposed_first and _count
 *             if (weft_stream_accepts(level, ...))
 *                 weft_fetch(level, ...);
 *         }
 *         if (weft_tile_is_staged(level))          compute from windows, then weft_put
 *         else                                     compute some other way
 *     }
 *
 * A proposal is refused, and a smaller one made, if its windows do not fit or overlap one another.
 * One that touches what the tile before it writes has to wait for that tile.
 */
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

enum { WEFT_MAX_LEVELS = 4, WEFT_MAX_WINDOWS = 24 };

/* Where a window is kept, and other flags of it. */
enum {
    WEFT_RESIDENT = 0, /* the same for all tiles */
    WEFT_INPUT = 1,
    WEFT_OUTPUT = 2,
    WEFT_AREA_COUNT = 3,
    WEFT_WRITTEN = 4,
    WEFT_MARKED = 8 /* has a shadow, in which the code marks the bytes that it writes */
};

/* Each machine defines these. */

/* Tiles have `tile` iterations if they can, and are not cut below `least`. `overlaps` is 0 when
 * each area has one buffer only. `shared` says that some window shows memory that pieces write. */
void weft_stream_open(int level, unsigned long long trips, int tile, int least, int overlaps,
                      int shared);
/* `bytes` is for one buffer. */
void weft_stream_area(int level, int area, unsigned char *store, int bytes);
int weft_stream_continues(int level);
/* `holds` is whatever else must be true for the windows to be right. */
int weft_stream_accepts(int level, int windows, int holds);
/* Gets what a window shows of [floor, ceiling), which is mapped. */
void weft_fetch(int level, int index, unsigned floor, unsigned ceiling);
int weft_tile_is_staged(int level);

/* stream.c */

int weft_stream_proposes(int level);
unsigned long long weft_proposed_first(int level);
int weft_proposed_count(int level);
/* `rows` rows of `width` bytes, `pitch` apart. With a `local_pitch` of 0 the stream picks one.
 * `kin` is the first of the consecutive windows that may show the same memory. */
void weft_window(int level, int index, int kin, int flags, unsigned origin, long long width,
                 long long rows, int pitch, int local_pitch);

unsigned long long weft_tile_first(int level);
int weft_tile_count(int level);
/* Whether resident windows must be put after this tile. */
int weft_tile_is_last(int level);
unsigned char *weft_window_data(int level, int index);
int weft_window_pitch(int level, int index);

/* For a tile that is not staged, where the planner has shown that all can be. */
#define weft_unstaged(level) __builtin_trap()

#endif
