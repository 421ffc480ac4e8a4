/* The profile of a run, as JSON; docs/profiles.md describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fault {
    const char *message, *file;
    unsigned line;
};

/* `fault` is NULL if no rule of the board was broken. */
void profile_write(const char *path, uint64_t cycles, bool is_complete, const struct fault *fault);
