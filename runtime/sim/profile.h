/* The profile of a run, as JSON; docs/profiles.md describes it. */
#pragma once

#include "runtime/sim/machine.h"

struct fault {
    const char *message, *file;
    unsigned line;
};

/* `fault` is NULL if no rule of the board was broken. */
void profile_write(const char *path, uint64_t cycles, bool is_complete, const struct fault *fault);

/* Adds the counts of local and remote reads and writes to the open object. */
void profile_write_requests(struct output *output, const struct sim_misses *misses);
