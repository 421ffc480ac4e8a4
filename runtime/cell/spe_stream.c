/* Streams of tiles in the local store. Three tiles are in hand at most: one whose puts are under
 * way, one being computed, and one whose gets are under way. */
#include "spe_keep.h"
#include "stream.h"

enum {
    RING = 3,
    TAGS_PER_LEVEL = 2 * RING, /* a get tag and a put tag for each tile in hand */
    STORE_BYTES = 256 * 1024,
    MAX_LIST_ELEMENTS = 2048,
    MAX_ELEMENT_BYTES = 16384,
    /* Past this, getting a row's padding costs more than the command that a list would save. */
    MAX_LIST_PADDING = 512
};

static struct level {
    unsigned accepted; /* tiles */
    unsigned awaited;  /* tags, beside its own, that a tile waits for before it is computed */
    struct {
        unsigned char *store;
        int bytes;
    } areas[WEFT_AREA_COUNT];
} levels[WEFT_MAX_LEVELS];

static unsigned get_tag(int level, const struct weft_tile *tile)
{
    return level * TAGS_PER_LEVEL + tile->turn;
}

static unsigned put_tag(int level, const struct weft_tile *tile)
{
    return get_tag(level, tile) + RING;
}

static unsigned all_put_tags(int level)
{
    return ((1U << RING) - 1) << (level * TAGS_PER_LEVEL + RING);
}

void weft_stream_open(int level, unsigned long long trips, int tile, int least, int overlaps,
                      int shared)
{
    weft_stream_begin(&weft_streams[level], RING, trips, tile, least, overlaps, shared);
    levels[level].accepted = 0;
    levels[level].awaited = 1U << WEFT_MIRROR_TAG;
    if (shared)
        weft_cache_flush();
}

void weft_stream_area(int level, int area, unsigned char *store, int bytes)
{
    levels[level].areas[area].store = store;
    levels[level].areas[area].bytes = bytes;
}

/* Makes main memory hold all that was put, or written by way of the cache. */
static void settle(int level)
{
    weft_wait_tags(all_put_tags(level));
    if (weft_streams[level].shared)
        weft_cache_flush();
}

int weft_stream_continues(int level)
{
    struct weft_stream *stream = &weft_streams[level];
    int was_unstaged = stream->is_computing & !stream->current->is_staged;
    int continues = weft_stream_advance(stream);
    if (was_unstaged | !continues)
        settle(level);
    return continues;
}

static mfc_list_element_t *list_of(const struct weft_window *window)
{
    return (mfc_list_element_t *)(window->buffer +
                                  (window->flags & WEFT_MARKED ? 2 : 1) * window->buffer_bytes);
}

/* The planner's window_store_bytes must agree with this. Gives the bytes used. */
static unsigned place(struct weft_window *window, unsigned char *store)
{
    /* Every row has its address's place in a quadword, and quadwords of its own. */
    int roomy_pitch = ((window->width + 30) & ~15) + (window->pitch & 15);
    window->local_pitch = window->local_pitch ? window->local_pitch : roomy_pitch;
    unsigned long long rows_bytes = (unsigned long long)window->rows * window->local_pitch;
    unsigned bytes = rows_bytes > STORE_BYTES ? STORE_BYTES : (unsigned)rows_bytes;
    window->buffer = store;
    /* Equal places in a 128-byte line let the MFC move whole lines. */
    window->data = store + window->origin % 128;
    window->buffer_bytes = (bytes + WEFT_SLACK_BYTES + 255) & ~127U;
    bytes = (unsigned)((unsigned char *)list_of(window) - store);
    return window->rows > 1 ? bytes + ((window->rows * 8 + WEFT_SLACK_BYTES + 127) & ~127U) : bytes;
}

/* Gives the proposal its buffers. Returns how many iterations to try if it cannot have them, or
 * else its own count. */
static int lay_out(const struct weft_stream *stream, const struct level *level, int windows)
{
    struct weft_tile *tile = stream->proposed;
    unsigned used[WEFT_AREA_COUNT] = { 0, 0, 0 }, buffers[WEFT_AREA_COUNT] = { 0, 0, 0 };
    int count = tile->count;
    if (stream->overlaps) {
        buffers[WEFT_INPUT] = level->accepted % 2;
        buffers[WEFT_OUTPUT] = tile->turn;
    }
    for (int i = 0; i < windows; i++) {
        struct weft_window *window = &tile->windows[i];
        int area = weft_window_area(window);
        used[area] += place(window, level->areas[area].store +
                                        buffers[area] * level->areas[area].bytes + used[area]);
    }
    for (int area = 0; area < WEFT_AREA_COUNT; area++)
        if (used[area] && used[area] > (unsigned)level->areas[area].bytes) {
            int share = tile->count * (level->areas[area].bytes / 128) / (int)(used[area] / 128);
            int fewer = tile->count * 3 / 4;
            fewer = share < fewer ? share : fewer;
            count = fewer < count ? fewer : count;
        }
    return count;
}

int weft_stream_accepts(int level, int windows, int holds)
{
    struct weft_stream *stream = &weft_streams[level];
    struct weft_tile *tile = stream->proposed, *putting = tile->before->before;
    if (!weft_stream_judge(stream, windows, lay_out(stream, &levels[level], windows), holds))
        return 0;
    /* With an empty queue, resident windows have just been put. */
    unsigned busy = stream->queued ? 1U << put_tag(level, tile) : all_put_tags(level);
    if (stream->queued && stream->shared && putting->is_staged &&
        weft_tile_writes_into(putting, tile, windows))
        busy |= 1U << put_tag(level, putting);
    weft_wait_tags(busy);
    levels[level].accepted++;
    weft_stream_enqueue(stream, 1);
    return 1;
}

static struct weft_tile *accepted_tile(int level)
{
    return weft_streams[level].proposed->before;
}

static void get_within(unsigned char *local, unsigned address, int bytes, int useful,
                       unsigned floor, unsigned ceiling, unsigned tag)
{
    int skipped = weft_clip(address, &bytes, floor, ceiling);
    if (bytes > 0)
        weft_get_rounded(local + skipped, address + skipped, bytes, useful, tag);
}

/* Gets rows from `row` on with one list, as far as whole local rows lie within the limits, and
 * returns how many. A list fills one stretch of the local store, so it also gets the padding. */
static int get_by_list(const struct weft_window *window, int row, unsigned floor, unsigned ceiling,
                       unsigned tag)
{
    unsigned shift = window->origin % 16, size = window->local_pitch;
    unsigned address = window->origin - shift + row * window->pitch;
    unsigned low = floor & ~15U, room = ((ceiling + 15) & ~15U) - low;
    mfc_list_element_t *list = list_of(window) + row;
    int count = 0, most = window->rows - row;
    most = most < MAX_LIST_ELEMENTS ? most : MAX_LIST_ELEMENTS;
    if (room < size)
        return 0;
    for (; count < most && address - low <= room - size; count++, address += window->pitch) {
        mfc_list_element_t element = { 0, 0, size, address };
        list[count] = element;
    }
    if (count > 0) {
        WEFT_COMMAND(list->eal, size, (unsigned)window->width, tag, 0, count, window->pitch);
        mfc_getl(window->data - shift + row * size, 0, list, count * 8, tag, 0, 0);
    }
    return count;
}

static void get_window(const struct weft_window *window, unsigned floor, unsigned ceiling,
                       unsigned tag)
{
    if (window->width == 0)
        return;
    int by_list = window->rows > 2 && window->pitch % 16 == 0 &&
                  window->local_pitch <= MAX_ELEMENT_BYTES &&
                  window->local_pitch - window->width <= MAX_LIST_PADDING;
    for (int row = 0; row < window->rows;) {
        int listed = by_list ? get_by_list(window, row, floor, ceiling, tag) : 0;
        if (!listed)
            get_within(window->data + row * window->local_pitch,
                       window->origin + row * window->pitch, window->width, window->width, floor,
                       ceiling, tag);
        row += listed ? listed : 1;
    }
    weft_measure_end();
}

void weft_fetch(int level, int index, unsigned floor, unsigned ceiling)
{
    const struct weft_tile *tile = accepted_tile(level);
    if (weft_window_is_new(tile, &tile->windows[index]))
        get_window(&tile->windows[index], floor, ceiling, get_tag(level, tile));
}

void weft_fetch_kept(int level, int index, unsigned floor, unsigned ceiling, unsigned long long era)
{
    struct weft_tile *tile = accepted_tile(level);
    struct weft_window *window = &tile->windows[index];
    if (!tile->brings_residents) {
        window->data = tile->before->windows[index].data;
        return;
    }
    struct weft_table_key key = {
        era,           window->origin, floor,         ceiling,
        window->width, window->rows,   window->pitch, window->local_pitch
    };
    unsigned char *found = weft_table_find(&key);
    unsigned char *buffer = found ? found : weft_table_add(&key, window->buffer_bytes);
    if (buffer)
        window->data = buffer + window->origin % 128;
    if (!found)
        get_window(window, floor, ceiling, get_tag(level, tile));
}

int weft_fetch_mirrored(int level, int index, unsigned floor, unsigned ceiling, int slot,
                        int is_filled)
{
    struct weft_tile *tile = accepted_tile(level);
    struct weft_window *window = &tile->windows[index];
    const struct weft_window *last = &tile->before->windows[index];
    if (!weft_window_is_new(tile, window)) {
        window->data = last->data;
        window->local_pitch = last->local_pitch;
        return 1;
    }
    if (!weft_mirror_is_open(slot))
        return 0;
    long long span = (window->rows - 1LL) * window->pitch + window->width;
    unsigned char *data =
        weft_mirror_show(slot, window->origin, span > 0 && span < STORE_BYTES ? (int)span : 0,
                         floor, ceiling, is_filled);
    if (!data)
        return 0;
    window->data = data;
    if (window->rows > 1)
        window->local_pitch = window->pitch;
    /* A vector's idle lanes are stored too, and here they may lie in what is still being put. */
    int is_behind =
        tile->first > 0 && window->origin < last->origin + (last->rows - 1) * last->pitch;
    if ((window->flags & WEFT_MARKED) || ((window->flags & WEFT_WRITTEN) && is_behind))
        levels[level].awaited |= all_put_tags(level);
    return 1;
}

void weft_fetch_runs(int level, int index, unsigned floor, unsigned ceiling, const int *runs,
                     int count)
{
    const struct weft_tile *tile = accepted_tile(level);
    const struct weft_window window = tile->windows[index];
    unsigned tag = get_tag(level, tile);
    if (!weft_window_is_new(tile, &window))
        return;
    for (; count > 0; count--, runs += 4)
        get_within(window.data + runs[0] * window.local_pitch + runs[1],
                   window.origin + runs[0] * window.pitch + runs[1], runs[2], runs[3], floor,
                   ceiling, tag);
    weft_measure_end();
}

int weft_tile_is_staged(int level)
{
    struct weft_stream *stream = &weft_streams[level];
    stream->is_computing = 1;
    if (stream->current->is_staged) {
        weft_wait_tags(1U << get_tag(level, stream->current) | levels[level].awaited);
        return 1;
    }
    settle(level);
    weft_mirrors_abandon();
    return 0;
}

static unsigned char *marks_of(const struct weft_window *window)
{
    return window->buffer + window->buffer_bytes + window->origin % 128;
}

unsigned char *weft_window_marks(int level, int index)
{
    const struct weft_tile *tile = weft_streams[level].current;
    const struct weft_window *window = &tile->windows[index];
    if (weft_window_is_new(tile, window))
        __builtin_memset(window->buffer + window->buffer_bytes, 0, window->buffer_bytes);
    return marks_of(window);
}

void weft_put(int level, const unsigned char *local, unsigned address, int width, int rows,
              int local_pitch, int pitch)
{
    unsigned tag = put_tag(level, weft_streams[level].current);
    if ((rows > 1) & (local_pitch == width) & (pitch == width)) {
        width *= rows;
        rows = 1;
    }
    for (; rows > 0; rows--, local += local_pitch, address += pitch)
        weft_put_exact(local, address, width, tag);
    weft_measure_end();
}

void weft_put_marked(int level, int index)
{
    const struct weft_tile *tile = weft_streams[level].current;
    const struct weft_window *window = &tile->windows[index];
    for (int row = 0; row < window->rows; row++)
        weft_put_where_marked(
            window->data + row * window->local_pitch, marks_of(window) + row * window->local_pitch,
            window->origin + row * window->pitch, window->width, put_tag(level, tile));
    weft_measure_end();
}
