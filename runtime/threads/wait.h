/* Waiting for another thread: spin while it is likely to be running, and then sleep. Nothing here
 * changes errno or reads libc's clocks, which belong to the user's program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if (defined __x86_64__ || defined __i386__) && !defined WEFT_SIMULATED
#define HAS_CYCLE_COUNTER 1
#define cycles_now() __builtin_ia32_rdtsc()
#else
#define HAS_CYCLE_COUNTER 0
#define cycles_now() UINT64_C(0)
#endif

#pragma GCC visibility push(hidden)

/* Set when there are more threads than cores, so that a spinner may hold up the one it waits for.
 */
extern bool weft_crowded;

/* Starts zeroed. */
struct spinner {
    uint64_t deadline;
    unsigned turns;
};

/* Pauses for a moment, or returns false if the time for spinning is over. */
bool weft_spin(struct spinner *spinner);

/* Sleeps if the word holds `seen`. May return for no reason. */
void weft_sleep(const uint32_t *word, uint32_t seen);
void weft_wake(const uint32_t *word);

#pragma GCC visibility pop
