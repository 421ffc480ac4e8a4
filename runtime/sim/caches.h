/*
 * Coherent caches: an L1 and an L2 for each core, both write-back and filled by reads and writes.
 *
 * Instrumented code compares an access with the most recently used line of its L1 set. A match
 * changes no state; anything else comes here.
 */
#pragma once

#include "runtime/sim/engine.h"
#include "runtime/sim/tags.h"

enum { STREAMS = 64 };

struct core_cache {
    struct tags l1, l2;
    /* What the inline check reads: each L1 set's latest line, then the same if it is writable. */
    uintptr_t *front, *saved_front;
    uint32_t streams[STREAMS]; /* the latest miss in each of some regions */
};

/* The running core's `front`. */
extern SIM_EXPORT uintptr_t weftsim_front[2 * SIM_MAX_L1_SETS];

struct miss_totals {
    uint64_t l1, l2, stall_cycles;
    uint64_t local[2], remote[2]; /* reads, then writes */
};

/* `l2_line_setting` names the size of an L2 line. A model with an `access` of its own and no L2
 * passes NULL. */
struct core_cache *caches_new(const char *l2_line_setting);

/* Makes the inline check see this core's L1. */
void caches_select(struct core *core);

/* The running core reads or writes a range, one access for each line. */
void caches_touch(uintptr_t address, size_t size_bytes, bool is_write, struct sim_line *line);

/* A device wrote the range. */
void caches_invalidate(uintptr_t address, size_t size_bytes);

/* For a model with an `access` of its own: a set of cores that it may keep for each line. */
uint64_t *caches_holders(uint32_t line);

struct miss_totals caches_total(const struct sim_misses *misses);
void caches_add_misses(struct sim_misses *to, const struct sim_misses *more);
