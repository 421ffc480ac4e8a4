#include "runtime/sim/heap.h"

#include "runtime/sim/machine.h"

/* A free chunk also ends with its size. Free chunks never lie side by side, nor next to the top. */
struct chunk {
    size_t header; /* the size with the flags below; the block follows it */
    struct chunk *next, *previous;
};

enum {
    IS_FREE = 1,
    FOLLOWS_FREE = 2,
    HEADER_BYTES = sizeof(size_t),
    MIN_CHUNK_BYTES = 4 * sizeof(size_t),
    EXACT_BINS = 64,
    FIT_TRIES = 8,
};

static size_t size_of(const struct chunk *chunk)
{
    return chunk->header & ~(size_t)(HEAP_ALIGNMENT - 1);
}

static struct chunk *chunk_at(const struct chunk *chunk, size_t offset)
{
    return (struct chunk *)((uintptr_t)chunk + offset);
}

static struct chunk *chunk_of(const void *block)
{
    return (struct chunk *)((uintptr_t)block - HEADER_BYTES);
}

static size_t chunk_bytes_for(size_t size_bytes)
{
    return (size_t)max_u64(align_up(size_bytes + HEADER_BYTES, HEAP_ALIGNMENT), MIN_CHUNK_BYTES);
}

/* One bin for each small size, then four for each power of two. */
static unsigned bin_of(size_t size)
{
    size_t units = size / HEAP_ALIGNMENT;
    if (units < EXACT_BINS)
        return (unsigned)units;
    unsigned power = 63 - (unsigned)__builtin_clzll(units);
    return (unsigned)min_u64(EXACT_BINS + 4 * (power - 6) + (units >> (power - 2) & 3),
                             HEAP_BINS - 1);
}

static void unlist(struct heap *heap, struct chunk *chunk)
{
    unsigned bin = bin_of(size_of(chunk));
    *(chunk->previous ? &chunk->previous->next : &heap->bins[bin]) = chunk->next;
    if (chunk->next)
        chunk->next->previous = chunk->previous;
    if (!heap->bins[bin])
        heap->filled_bins[bin / 32] &= ~(1u << bin % 32);
    chunk->header &= ~(size_t)IS_FREE;
    chunk_at(chunk, size_of(chunk))->header &= ~(size_t)FOLLOWS_FREE;
    heap->used_bytes += size_of(chunk);
}

static void release(struct heap *heap, struct chunk *chunk)
{
    size_t size = size_of(chunk);
    struct chunk *after = chunk_at(chunk, size);
    chunk->header |= IS_FREE;
    if (chunk->header & FOLLOWS_FREE) {
        chunk = chunk_at(chunk, -((size_t *)chunk)[-1]);
        unlist(heap, chunk);
        size += size_of(chunk);
    }
    if ((uintptr_t)after == heap->top) {
        heap->top = (uintptr_t)chunk;
        heap->used_bytes -= size;
        return;
    }
    if (after->header & IS_FREE) {
        unlist(heap, after);
        size += size_of(after);
        after = chunk_at(chunk, size);
    }
    unsigned bin = bin_of(size);
    *chunk = (struct chunk){ .header = size | IS_FREE, .next = heap->bins[bin] };
    if (chunk->next)
        chunk->next->previous = chunk;
    heap->bins[bin] = chunk;
    heap->filled_bins[bin / 32] |= 1u << bin % 32;
    ((size_t *)after)[-1] = size;
    after->header |= FOLLOWS_FREE;
    heap->used_bytes -= size;
}

/* Cuts a chunk in use in two, and returns the second part. */
static struct chunk *split(struct chunk *chunk, size_t first_bytes)
{
    struct chunk *second = chunk_at(chunk, first_bytes);
    second->header = size_of(chunk) - first_bytes;
    chunk->header -= second->header;
    return second;
}

static void trim(struct heap *heap, struct chunk *chunk, size_t size)
{
    if (size_of(chunk) >= size + MIN_CHUNK_BYTES)
        release(heap, split(chunk, size));
}

static bool raise_top(struct heap *heap, size_t size)
{
    if (size > UINTPTR_MAX - heap->top || !heap->reach(heap, heap->top + size))
        return false;
    heap->top += size;
    heap->untouched = (uintptr_t)max_u64(heap->untouched, heap->top);
    heap->used_bytes += size;
    return true;
}

static struct chunk *find_free(const struct heap *heap, size_t size)
{
    unsigned bin = bin_of(size);
    struct chunk *chunk = heap->bins[bin];
    for (int tries = 0; chunk && tries < FIT_TRIES; chunk = chunk->next, tries++)
        if (size_of(chunk) >= size)
            return chunk;
    for (bin++; bin < HEAP_BINS; bin = (bin | 31) + 1) {
        uint32_t filled = heap->filled_bins[bin / 32] >> bin % 32;
        if (filled)
            return heap->bins[bin + (unsigned)__builtin_ctz(filled)];
    }
    return NULL;
}

void heap_init(struct heap *heap, uintptr_t start, bool (*reach)(struct heap *, uintptr_t))
{
    start = align_up(start + HEADER_BYTES, HEAP_ALIGNMENT) - HEADER_BYTES;
    *heap = (struct heap){ .start = start, .top = start, .untouched = start, .reach = reach };
}

void *heap_take(struct heap *heap, size_t size_bytes, size_t alignment, size_t offset)
{
    if (size_bytes > PTRDIFF_MAX / 2 || alignment > PTRDIFF_MAX / 2)
        return NULL;
    size_t size = chunk_bytes_for(size_bytes);
    size_t slack = alignment > HEAP_ALIGNMENT ? alignment + MIN_CHUNK_BYTES : 0;
    struct chunk *chunk = find_free(heap, size + slack);
    if (chunk) {
        unlist(heap, chunk);
    } else {
        chunk = (struct chunk *)heap->top;
        if (!raise_top(heap, size + slack))
            return NULL;
        chunk->header = size + slack;
    }
    size_t gap = slack ? (offset - (uintptr_t)chunk - HEADER_BYTES) & (alignment - 1) : 0;
    if (gap) {
        struct chunk *unused = chunk;
        chunk = split(unused, gap < MIN_CHUNK_BYTES ? gap + alignment : gap);
        release(heap, unused);
    }
    trim(heap, chunk, size);
    return chunk_at(chunk, HEADER_BYTES);
}

bool heap_resize(struct heap *heap, void *block, size_t size_bytes)
{
    if (size_bytes > PTRDIFF_MAX / 2)
        return false;
    struct chunk *chunk = chunk_of(block), *after = chunk_at(chunk, size_of(chunk));
    size_t size = chunk_bytes_for(size_bytes);
    if (size > size_of(chunk)) {
        size_t missing = size - size_of(chunk);
        if ((uintptr_t)after == heap->top) {
            if (!raise_top(heap, missing))
                return false;
            chunk->header += missing;
        } else {
            if (!(after->header & IS_FREE) || size_of(after) < missing)
                return false;
            unlist(heap, after);
            chunk->header += size_of(after);
        }
    }
    trim(heap, chunk, size);
    return true;
}

bool heap_give_back(struct heap *heap, void *block)
{
    struct chunk *chunk = chunk_of(block);
    uintptr_t address = (uintptr_t)chunk;
    if ((uintptr_t)block % HEAP_ALIGNMENT || address < heap->start || address >= heap->top ||
        (chunk->header & IS_FREE) || size_of(chunk) < MIN_CHUNK_BYTES ||
        size_of(chunk) > heap->top - address)
        return false;
    release(heap, chunk);
    return true;
}

size_t heap_block_bytes(const void *block)
{
    return size_of(chunk_of(block)) - HEADER_BYTES;
}
