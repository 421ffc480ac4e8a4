#pragma once

#include "weft.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* The calling thread's place in the pool; 0 for the user's own threads. */
extern _Thread_local int weft_seat;

/* While this is above 0, the calling thread runs its loops alone. */
extern _Thread_local int weft_holds;

/* Runs one piece for each thread, the first on the caller's. False, with nothing run, if the pool
 * is taken. */
bool weft_gather(weft_piece *piece, void *context, bool insists);

/* If not NULL, it may run and share the calling thread's loops while the pool is taken. */
extern _Thread_local bool (*weft_nested_loop)(weft_piece *piece, void *context, weft_index lower,
                                              weft_index upper, weft_index grain,
                                              enum weft_schedule schedule, int work);

#pragma GCC visibility pop
