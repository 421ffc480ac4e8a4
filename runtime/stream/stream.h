/* The part of a stream of tiles that is the same on every machine: which tile is proposed next, and
 * whether it is taken, cut down or left unstaged. A machine's own file adds the buffers and the
 * transfers. weft_stream.h shows how generated code drives both. */
#ifndef WEFT_STREAM_STATE_H
#define WEFT_STREAM_STATE_H

#include "weft_stream.h"

enum { WEFT_MAX_TILES = 3, WEFT_MAX_EXTENT = 1 << 20, WEFT_MAX_UNSTAGED = 1 << 15 };

struct weft_window {
    unsigned origin;
    int width, rows, pitch, local_pitch;
    int kin, flags;
    unsigned char *data;
    unsigned char *buffer; /* its own place, in which `data` need not lie */
    int buffer_bytes;
};

struct weft_tile {
    unsigned long long first;
    int count, is_staged, brings_residents;
    int turn;                         /* its place in the ring */
    struct weft_tile *before, *after; /* in the ring */
    struct weft_window windows[WEFT_MAX_WINDOWS];
};

struct weft_stream {
    unsigned long long next, left;
    int best_count, least_count, count;
    int unstaged_count; /* grows while nothing can be staged, to keep refusals cheap */
    int overlaps, shared;
    int queued;     /* tiles accepted and not yet finished */
    int is_blocked; /* the next proposal has to wait for the queue to empty */
    int is_computing, has_residents;
    struct weft_tile *current, *proposed;
    struct weft_tile tiles[WEFT_MAX_TILES];
};

extern struct weft_stream weft_streams[WEFT_MAX_LEVELS];

/* `ring`, the number of tiles that can be in hand, is the same each time. */
void weft_stream_begin(struct weft_stream *stream, int ring, unsigned long long trips, int tile,
                       int least, int overlaps, int shared);

/* Whether the proposal can stand. `fitting` is its count if it has buffers, or else the count to
 * try. If it cannot, the stream is as before it, but for a smaller proposal or an unstaged tile. */
int weft_stream_judge(struct weft_stream *stream, int windows, int fitting, int holds);

/* Whether a window that one tile writes overlaps a window of the other. */
int weft_tile_writes_into(const struct weft_tile *writer, const struct weft_tile *other,
                          int windows);

static __inline__ void weft_stream_enqueue(struct weft_stream *stream, int is_staged)
{
    struct weft_tile *tile = stream->proposed;
    tile->is_staged = is_staged;
    tile->brings_residents = !stream->has_residents;
    stream->has_residents = is_staged;
    stream->unstaged_count = is_staged ? stream->least_count : stream->unstaged_count;
    stream->next += tile->count;
    stream->left -= tile->count;
    stream->proposed = tile->after;
    stream->queued++;
}

/* Ends the tile that has been computed, if any. Gives whether there are more. */
static __inline__ int weft_stream_advance(struct weft_stream *stream)
{
    if (stream->is_computing) {
        stream->current = stream->current->after;
        stream->is_computing = stream->is_blocked = 0;
        stream->queued--;
    }
    return stream->queued || stream->left;
}

static __inline__ int weft_window_area(const struct weft_window *window)
{
    return window->flags & (WEFT_WRITTEN - 1);
}

/* Whether a tile's window is new, and not the resident one of the tile before. */
static __inline__ int weft_window_is_new(const struct weft_tile *tile,
                                         const struct weft_window *window)
{
    return weft_window_area(window) != WEFT_RESIDENT || tile->brings_residents;
}

/* Cuts `*bytes` from `address` to what lies in [floor, ceiling), and gives how many it has cut
 * from the start. */
static __inline__ int weft_clip(unsigned address, int *bytes, unsigned floor, unsigned ceiling)
{
    int below = (int)(floor - address), above = (int)(address + *bytes - ceiling);
    below = below > 0 ? below : 0;
    above = above > 0 ? above : 0;
    *bytes = below < *bytes && above < *bytes - below ? *bytes - below - above : 0;
    return below;
}

#endif
