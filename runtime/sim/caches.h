/*
 * Coherent caches: an L1 and an L2 for each core, both write-back and filled by reads and writes.
 *
 * Instrumented code compares an access with the most recently used line of its L1 set. A match
 * changes no state; anything else comes here.
 */
#pragma once

#include "runtime/sim/engine.h"

struct miss_totals {
    uint64_t l1, l2, stall_cycles;
};

struct core_cache *caches_new(void);

/* Makes the inline check see this core's L1. */
void caches_select(struct core *core);

/* The running core reads or writes a range, one access for each line. */
void caches_touch(uintptr_t address, size_t size_bytes, bool is_write, struct sim_line *line);

/* A device wrote the range. */
void caches_invalidate(uintptr_t address, size_t size_bytes);

struct miss_totals caches_total(const struct sim_misses *misses);
void caches_add_misses(struct sim_misses *to, const struct sim_misses *more);
