/* What launch.c shares with the SPE programs that it starts. */
#include <stdint.h>

enum { SPES = 6, CHUNK_WORDS = 4096 };

struct shared {
    uint32_t counter[32];
    uint32_t data[SPES][CHUNK_WORDS];
    uint64_t stores[SPES], signals[SPES];
    char name[32];
} __attribute__((aligned(128)));
