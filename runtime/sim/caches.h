/*
 * Coherent caches: an L1 and an L2 for each core, both write-back and filled by reads and writes.
 *
 * Instrumented code compares an access with the most recently used line of its L1 set. A match
 * changes no state; anything else comes here.
 */
#pragma once

#include "runtime/sim/engine.h"

/* Accesses that missed L1, by whether another core's cache held the line. */
struct cache_requests {
    uint64_t local_reads, remote_reads, local_writes, remote_writes;
};

struct core_cache *caches_new(void);

/* Makes the inline check see this core's L1. */
void caches_select(struct core *core);

/* The running core reads or writes a range, one access for each line. */
void caches_touch(uintptr_t address, size_t size_bytes, bool is_write, struct sim_line *line);

/* A device wrote the range. */
void caches_invalidate(uintptr_t address, size_t size_bytes);

const struct cache_requests *caches_requests(void);
