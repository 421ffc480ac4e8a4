/* The locks that a board's SDK shares with pthreads. `spins` says how their waiters would wait. */
#pragma once

#include <stdbool.h>

struct barrier {
    unsigned parties, arrived;
};

/* True in the thread that arrives last. */
bool locks_pass_barrier(struct barrier *barrier, bool spins);

/* `holders` is the number of readers, or -1 for a writer. These return 0 or an errno. */
int locks_take(int *holders, bool is_writer, bool waits);
int locks_release(int *holders, bool spins);
