#include "stream.h"

struct weft_stream weft_streams[WEFT_MAX_LEVELS];

void weft_stream_begin(struct weft_stream *stream, int ring, unsigned long long trips, int tile,
                       int least, int overlaps, int shared)
{
    if (!stream->current)
        for (int i = 0; i < ring; i++) {
            stream->tiles[i].turn = i;
            stream->tiles[i].after = &stream->tiles[(i + 1) % ring];
            stream->tiles[i].after->before = &stream->tiles[i];
        }
    stream->next = 0;
    stream->left = trips;
    stream->best_count = stream->count = tile;
    stream->least_count = stream->unstaged_count = least;
    stream->overlaps = overlaps;
    stream->shared = shared;
    stream->is_blocked = stream->has_residents = 0;
    stream->current = stream->proposed = stream->tiles;
    for (int i = 1; i < ring; i++)
        stream->tiles[i].is_staged = 0;
}

static int at_most(unsigned long long left, int count)
{
    return left < (unsigned)count ? (int)left : count;
}

int weft_stream_proposes(int level)
{
    struct weft_stream *stream = &weft_streams[level];
    if ((stream->left == 0) | (stream->queued > stream->overlaps) | stream->is_blocked)
        return 0;
    stream->proposed->first = stream->next;
    stream->proposed->count = at_most(stream->left, stream->count);
    return 1;
}

unsigned long long weft_proposed_first(int level)
{
    return weft_streams[level].proposed->first;
}

int weft_proposed_count(int level)
{
    return weft_streams[level].proposed->count;
}

/* An extent, cut to what cannot overflow and still does not fit. */
static int bounded(long long extent)
{
    return extent < 0 ? 0 : extent > WEFT_MAX_EXTENT ? WEFT_MAX_EXTENT : (int)extent;
}

void weft_window(int level, int index, int kin, int flags, unsigned origin, long long width,
                 long long rows, int pitch, int local_pitch)
{
    struct weft_window *window = &weft_streams[level].proposed->windows[index];
    window->origin = origin;
    window->width = bounded(width);
    window->rows = bounded(rows);
    window->pitch = pitch;
    window->local_pitch = local_pitch;
    window->kin = kin;
    window->flags = flags;
}

/* May say yes of two with different pitches that only interleave. */
static int windows_overlap(const struct weft_window *a, const struct weft_window *b)
{
    if (a->origin > b->origin) {
        const struct weft_window *lower = b;
        b = a;
        a = lower;
    }
    unsigned distance = b->origin - a->origin;
    if (!a->rows || !b->rows || distance >= (a->rows - 1ULL) * a->pitch + a->width)
        return 0;
    if (a->rows == 1 || (b->rows > 1 && b->pitch != a->pitch))
        return 1;
    int column = (int)(distance % (unsigned)a->pitch);
    return column < a->width || column + b->width > a->pitch;
}

int weft_tile_writes_into(const struct weft_tile *writer, const struct weft_tile *other,
                          int windows)
{
    for (int i = 0; i < windows; i++) {
        const struct weft_window *written = &writer->windows[i];
        if (!(written->flags & WEFT_WRITTEN))
            continue;
        int is_own_peer = writer == other || weft_window_area(written) == WEFT_RESIDENT;
        for (int j = written->kin; j < windows && other->windows[j].kin == written->kin; j++)
            if (!(j == i && is_own_peer) && windows_overlap(written, &other->windows[j]))
                return 1;
    }
    return 0;
}

/* A byte that is written must stand in one row only. */
static int has_crossing_rows(const struct weft_tile *tile, int windows)
{
    int crosses = 0;
    for (const struct weft_window *window = tile->windows; window < tile->windows + windows;
         window++)
        crosses |= (window->rows > 1) &
                   (window->pitch < (window->flags & WEFT_WRITTEN ? window->width : 1));
    return crosses;
}

/* No tile that is worth it can be staged. */
static void give_up(struct weft_stream *stream)
{
    stream->is_blocked = 1;
    if (stream->queued)
        return;
    stream->proposed->count = at_most(stream->left, stream->unstaged_count);
    if (stream->unstaged_count < WEFT_MAX_UNSTAGED)
        stream->unstaged_count *= 2;
    stream->count = stream->best_count;
    weft_stream_enqueue(stream, 0);
}

int weft_stream_judge(struct weft_stream *stream, int windows, int fitting, int holds)
{
    struct weft_tile *tile = stream->proposed;
    if (fitting == tile->count && (!holds || has_crossing_rows(tile, windows) ||
                                   (stream->shared && weft_tile_writes_into(tile, tile, windows))))
        fitting /= 2;
    if (fitting == tile->count) {
        /* Its gets must follow the puts of a tile that writes what they read. */
        stream->is_blocked =
            stream->queued && stream->shared && weft_tile_writes_into(tile->before, tile, windows);
        return !stream->is_blocked;
    }
    if (tile->count > stream->least_count)
        stream->count = fitting > stream->least_count ? fitting : stream->least_count;
    else
        give_up(stream);
    return 0;
}

unsigned long long weft_tile_first(int level)
{
    return weft_streams[level].current->first;
}

int weft_tile_count(int level)
{
    return weft_streams[level].current->count;
}

int weft_tile_is_last(int level)
{
    return weft_streams[level].queued == 1;
}

unsigned char *weft_window_data(int level, int index)
{
    return weft_streams[level].current->windows[index].data;
}

int weft_window_pitch(int level, int index)
{
    return weft_streams[level].current->windows[index].local_pitch;
}
