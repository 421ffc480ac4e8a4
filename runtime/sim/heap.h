/*
 * An allocator over one range of addresses. Blocks have a one-word header and are rounded to 16
 * bytes, as in glibc, so that a program's data has the spacing that it has on the real machine.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HEAP_ALIGNMENT = 16, HEAP_BINS = 256 };

struct heap {
    uintptr_t start, top; /* nothing at or above `top` is in use */
    uintptr_t untouched;  /* nothing at or above this was ever in use */
    size_t used_bytes;
    /* Makes the range usable up to `end`, if it can. */
    bool (*reach)(struct heap *heap, uintptr_t end);
    struct chunk *bins[HEAP_BINS];
    uint32_t filled_bins[HEAP_BINS / 32];
};

void heap_init(struct heap *heap, uintptr_t start, bool (*reach)(struct heap *, uintptr_t));

/* A block at `offset` past a multiple of `alignment`, a power of two; NULL if there is no room. */
void *heap_take(struct heap *heap, size_t size_bytes, size_t alignment, size_t offset);

/* Grows or shrinks a block where it lies, if it can. */
bool heap_resize(struct heap *heap, void *block, size_t size_bytes);

/* False, and nothing is changed, if `block` is plainly not a block in use. */
bool heap_give_back(struct heap *heap, void *block);

size_t heap_block_bytes(const void *block);
