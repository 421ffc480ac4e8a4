/* Carries out the homes that the compiler chose. To an OpenMP compiler this only allocates and
 * copies. */
#include "team.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 64 << 10,
    CACHE_BYTES = PAGE_BYTES, /* of one tile */
    CONTROLLERS = 4,
    STRIPE_BYTES = 8 << 10, /* of memory, for each controller in turn */
    /* Larger blocks miss every cache, wherever they are homed. */
    ARENA_BYTES_MAX = 4 << 20,
    TABLES_MAX = 16,
    HOMED_MAX = 64,
};

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & -unit;
}

/* Pages that a thread hands out in order, and starts again when all its blocks are back. */
struct arena {
    char *start;
    size_t bytes, used_bytes, wanted_bytes;
    int blocks;
};

struct copy {
    const void *table;
    void *own;
};

static struct arena blocks, tables;
static struct copy copies[TABLES_MAX];
static unsigned copied_for_loop;
#pragma omp threadprivate(blocks, tables, copies, copied_for_loop)

static void renew(struct arena *arena)
{
    int error = errno;
    size_t bytes = round_up(arena->wanted_bytes, PAGE_BYTES);
    free(arena->start);
    arena->start = memalign(PAGE_BYTES, bytes);
    arena->bytes = arena->start ? bytes : 0;
#pragma oscar scratch(arena->start, arena->bytes)
    errno = error;
}

/* NULL if there is no room; the arena then grows when it is next empty. */
static void *take(struct arena *arena, size_t bytes)
{
    if (!weft_chooses_homes || bytes > ARENA_BYTES_MAX - arena->used_bytes)
        return NULL;
    /* Threads sweep their blocks in step, and would all miss to the same memory controller. */
    size_t lead = arena->used_bytes || bytes <= CACHE_BYTES
                      ? 0
                      : (size_t)omp_get_thread_num() % CONTROLLERS * STRIPE_BYTES;
    size_t end = arena->used_bytes + lead + round_up(bytes ? bytes : 1, LINE_BYTES);
    if (end > arena->wanted_bytes && end <= ARENA_BYTES_MAX)
        arena->wanted_bytes = end;
    if (arena->blocks == 0 && arena->wanted_bytes > arena->bytes)
        renew(arena);
    if (end > arena->bytes)
        return NULL;
    void *block = arena->start + arena->used_bytes + lead;
    arena->used_bytes = end;
    arena->blocks++;
    return block;
}

void *weft_near_malloc(size_t bytes)
{
    void *block = take(&blocks, bytes);
    return block ? block : malloc(bytes);
}

void *weft_near_calloc(size_t count, size_t bytes)
{
    void *block = (uint64_t)count * bytes <= ARENA_BYTES_MAX ? take(&blocks, count * bytes) : NULL;
    return block ? memset(block, 0, count * bytes) : calloc(count, bytes);
}

void weft_near_free(void *block)
{
    if ((uintptr_t)block - (uintptr_t)blocks.start >= blocks.bytes)
        free(block);
    else if (--blocks.blocks == 0)
        blocks.used_bytes = 0;
}

/* What serial code takes, all threads may use. */
void *weft_scratch_take(size_t bytes)
{
    int error = errno;
    void *block = weft_team_loop() ? take(&blocks, bytes) : NULL;
    if (!block)
        block = memalign(LINE_BYTES, bytes);
    errno = error;
    return block;
}

void weft_scratch_give(void *scratch)
{
    weft_near_free(scratch);
}

void *weft_near_table(const void *table, size_t bytes)
{
    /* Copies last as long as the shared loop, and an inner loop's table may change sooner. */
    if (weft_team_is_alone())
        return (void *)table;
    if (copied_for_loop != weft_team_loop()) {
        copied_for_loop = weft_team_loop();
        tables.used_bytes = 0;
        tables.blocks = 0;
    }
    int count = tables.blocks;
    for (int i = 0; i < count; i++)
        if (copies[i].table == table)
            return copies[i].own;
    void *own = count < TABLES_MAX ? take(&tables, bytes) : NULL;
    if (!own)
        return (void *)table;
    copies[count] = (struct copy){ table, own };
    return memcpy(own, table, bytes);
}

void weft_prefetch(const void *start, size_t bytes)
{
#pragma oscar prefetch(start, bytes)
    (void)start;
    (void)bytes;
}

/* Moving pages costs several sweeps of them, so an object moves once, and only so many do. A
 * null pointer, which a loop may test before it follows it, never moves. */
static int is_first_move(const void *object)
{
    static const void *homed[HOMED_MAX];
    for (int i = 0; i < HOMED_MAX && homed[i] != object; i++) {
        if (!homed[i]) {
            homed[i] = object;
            return 1;
        }
    }
    return 0;
}

struct sweep {
    char *object;
    int64_t bytes, offset, stride;
    enum { MOVE_HERE, MOVE_CLAIM, MOVE_HASH } move;
};

/* A page goes to the piece that holds its middle. */
static char *page_border(const struct sweep *sweep, weft_index iteration)
{
    int64_t at = sweep->offset + iteration * sweep->stride;
    int64_t lead = (int64_t)((uintptr_t)sweep->object % PAGE_BYTES);
    at = ((at + lead + PAGE_BYTES / 2) & -(int64_t)PAGE_BYTES) - lead;
    return sweep->object + (at < 0 ? 0 : at < sweep->bytes ? at : sweep->bytes);
}

static void move_piece(void *data, weft_index begin, weft_index end)
{
    const struct sweep *sweep = data;
    char *first = page_border(sweep, begin);
    size_t bytes = (size_t)(page_border(sweep, end) - first);
    (void)bytes;
    if (sweep->move == MOVE_HERE) {
#pragma oscar home(first, bytes)
    }
    if (sweep->move == MOVE_CLAIM) {
#pragma oscar claim(first, bytes)
    }
    if (sweep->move == MOVE_HASH) {
#pragma oscar hash(first, bytes)
    }
}

void weft_home_by_loop(void *object, size_t bytes, weft_index offset, weft_index stride,
                       weft_index lower, weft_index upper, weft_index grain)
{
    if (!weft_team_is_free())
        return;
    /* With less than a page each, a few tiles would serve all. What the idle tiles' caches can hold
     * is better left hashed over them. */
    int64_t swept_bytes = ((int64_t)upper - lower) * stride, threads = omp_get_num_threads();
    if (swept_bytes < threads * PAGE_BYTES ||
        swept_bytes < (TEAM_MAX - threads) * 2 * CACHE_BYTES || !is_first_move(object))
        return;
    struct sweep sweep = { object, bytes ? bytes : malloc_usable_size(object), offset, stride,
                           MOVE_HERE };
    weft_parallel(move_piece, &sweep, lower, upper, grain, WEFT_STATIC, WEFT_INSIST);
}

void weft_home_filled(void *object, weft_index offset, weft_index stride, weft_index lower,
                      weft_index upper, weft_index grain)
{
    int64_t first = (int64_t)lower * stride, bytes = ((int64_t)upper - lower) * stride;
    if (!weft_team_is_free() || stride <= 0 ||
        2 * bytes < (int64_t)omp_get_num_threads() * PAGE_BYTES || !is_first_move(object))
        return;
    struct sweep sweep = { (char *)object + offset + first, bytes, -first, stride, MOVE_CLAIM };
    weft_parallel(move_piece, &sweep, lower, upper, grain, WEFT_STATIC, WEFT_INSIST);
}

void weft_home_hashed(void *array, size_t bytes)
{
    struct sweep sweep = { array, bytes, 0, PAGE_BYTES, MOVE_HASH };
    if (weft_team_is_free() && is_first_move(array))
        weft_parallel(move_piece, &sweep, -1, (weft_index)(bytes / PAGE_BYTES) + 1, 1, WEFT_STATIC,
                      WEFT_INSIST);
}
