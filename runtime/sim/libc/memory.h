/* The program's malloc and mmap, at addresses that are the same on every run. */
#pragma once

#include "runtime/sim/heap.h"

void memory_start(void);

/* Makes malloc use `heap`, a local store's; NULL goes back to main memory. */
void memory_use_heap(struct heap *heap);

/* A block that free() takes back; the profile says that `function` allocated it. */
void *memory_allocate_aligned(size_t alignment, size_t size_bytes, const char *function);
