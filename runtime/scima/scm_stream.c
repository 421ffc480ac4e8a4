/* Streams of tiles in the SCM. Two tiles are in hand at most: one being computed, and the next,
 * whose loads are under way. Each has half of the pages that the resident windows leave. */
#include "weft_scm.h"

#include "stream.h"

enum { RING = 2 };

static struct store {
    unsigned char *start;
    unsigned bytes;
} stores[WEFT_MAX_LEVELS];

static unsigned page_mask;

void weft_stream_open(int level, unsigned long long trips, int tile, int least, int overlaps,
                      int shared)
{
    weft_stream_begin(&weft_streams[level], RING, trips, tile, least, overlaps, shared);
    stores[level].bytes = 0;
    page_mask = page_mask ? page_mask : scima_page_bytes() - 1;
}

/* A stream's areas are consecutive, and whole pages. It shares them out as its windows need. */
void weft_stream_area(int level, int area, unsigned char *store, int bytes)
{
    if (stores[level].bytes == 0)
        stores[level].start = store;
    stores[level].bytes +=
        area != WEFT_RESIDENT && weft_streams[level].overlaps ? 2 * bytes : bytes;
}

int weft_stream_continues(int level)
{
    return weft_stream_advance(&weft_streams[level]);
}

static int is_resident(const struct weft_window *window)
{
    return weft_window_area(window) == WEFT_RESIDENT;
}

/* The planner's pages_window_bytes must agree with this. */
static unsigned measure(struct weft_window *window)
{
    window->local_pitch = window->local_pitch ? window->local_pitch : window->width;
    unsigned long long bytes =
        (unsigned long long)(unsigned)window->rows * (unsigned)window->local_pitch;
    window->buffer_bytes = ((bytes > WEFT_MAX_EXTENT ? WEFT_MAX_EXTENT : (int)bytes) + 15) & ~7;
    return is_resident(window) ? window->buffer_bytes : 0;
}

/* Gives the proposal its buffers: resident ones from the start of the store, and the others from
 * the start of its half. Returns how many iterations to try if it cannot have them, or else its own
 * count. */
static int lay_out(const struct weft_stream *stream, const struct store *store, int windows)
{
    struct weft_tile *tile = stream->proposed;
    unsigned resident = 0, moving = 0;
    for (struct weft_window *window = tile->windows; window < tile->windows + windows; window++)
        resident += measure(window);
    resident = (resident + page_mask) & ~page_mask;
    if (resident > store->bytes)
        return 0;
    unsigned room = (store->bytes - resident) >> stream->overlaps & ~page_mask;
    unsigned half = resident + (stream->overlaps && tile->turn ? room : 0), kept = 0;
    for (struct weft_window *window = tile->windows; window < tile->windows + windows; window++) {
        unsigned offset = is_resident(window) ? kept : half + moving;
        *(is_resident(window) ? &kept : &moving) += window->buffer_bytes;
        window->data = store->start + offset + window->origin % 8;
    }
    return moving <= room ? tile->count : (int)((unsigned long long)tile->count * room / moving);
}

int weft_stream_accepts(int level, int windows, int holds)
{
    struct weft_stream *stream = &weft_streams[level];
    if (!weft_stream_judge(stream, windows, lay_out(stream, &stores[level], windows), holds))
        return 0;
    weft_stream_enqueue(stream, 1);
    return 1;
}

static void move_row(int is_store, const struct weft_window *window, int row, unsigned floor,
                     unsigned ceiling)
{
    unsigned address = window->origin + (unsigned)row * window->pitch;
    int bytes = window->width, skipped = weft_clip(address, &bytes, floor, ceiling);
    if (bytes > 0)
        weft_scm_move(is_store, window->data + row * window->local_pitch + skipped,
                      address + skipped, bytes, 1, 0, 0);
}

static int row_is_within(const struct weft_window *window, int row, unsigned floor,
                         unsigned ceiling)
{
    unsigned address = window->origin + (unsigned)row * window->pitch;
    return address >= floor && address <= ceiling && (unsigned)window->width <= ceiling - address;
}

void weft_fetch(int level, int index, unsigned floor, unsigned ceiling)
{
    const struct weft_tile *tile = weft_streams[level].proposed->before;
    const struct weft_window *window = &tile->windows[index];
    if (!weft_window_is_new(tile, window))
        return;
    int first = 0, end = window->rows;
    for (; first < end && !row_is_within(window, first, floor, ceiling); first++)
        move_row(0, window, first, floor, ceiling);
    for (; first < end && !row_is_within(window, end - 1, floor, ceiling); end--)
        move_row(0, window, end - 1, floor, ceiling);
    weft_scm_move(0, window->data + first * window->local_pitch,
                  window->origin + (unsigned)first * window->pitch, window->width, end - first,
                  window->local_pitch, window->pitch);
}

int weft_tile_is_staged(int level)
{
    weft_streams[level].is_computing = 1;
    return weft_streams[level].current->is_staged;
}

void weft_put_whole(int level, int index, unsigned floor, unsigned ceiling)
{
    move_row(1, &weft_streams[level].current->windows[index], 0, floor, ceiling);
}
