/* What the processes of this sandbox hold, as weft-init sees it in /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct usage {
    uint64_t memory_bytes;
    uint64_t processes; /* threads and zombies count too */
    uint64_t disk_bytes;
    uint64_t files;
};

/* Pages shared between processes are counted once only when that decides `memory_limit_bytes`. */
bool usage_sample(uint64_t memory_limit_bytes, struct usage *usage);
