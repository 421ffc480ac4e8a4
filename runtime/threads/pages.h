/* Huge pages: one fault in place of 512, and fewer misses in the address translation caches. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static inline size_t pages_round_up(size_t bytes)
{
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

/* Asks for them for the program's zeroed statics. Only a program with heap.c has this. */
__attribute__((weak, visibility("hidden"))) void weft_advise_statics(void);

/* Asks for them in all the small pages that the range touches. May set errno. */
static inline void pages_advise_huge(const void *start, size_t bytes)
{
    size_t lead = (uintptr_t)start % 4096;
    madvise((char *)start - lead, bytes + lead, MADV_HUGEPAGE);
}
