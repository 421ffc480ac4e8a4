/* Builds the parallel statement for a loop: what each piece declares, runs and merges. */
#pragma once

#include "compiler/analysis/dependence.h"
#include "compiler/plan/cost.h"

struct pieces {
    struct stmt *whole; /* a block: shared variables, then `parallel` */
    struct stmt *parallel;
    /* The parallel body is `start`, then what the caller adds to `work`, then `finish`. */
    struct stmt *start, *work, *finish;
    /* The user's loop over one piece, with the piece's own variables. It is not yet in `work`. */
    struct stmt *loop;
    GPtrArray *scratch; /* of struct var: the piece's own copies of scratch arrays */
    int64_t capacity;   /* the most that the grain may be raised to; 0 for any */
};

/* Takes over `loop`, and may add to the guard. False, with nothing changed, if it cannot be done.
 */
bool pieces_build(struct pieces *pieces, const struct plan *plan, struct stmt *loop,
                  struct independence *independence);

/* Gives a block that runs on one core at a time its own copies of the shared register variables
 * that it sets, and stores them back at its end. Those in `own` are left alone. */
void keep_shared_in_registers(struct stmt *block, GHashTable *own);

/* Plans one core's work: `block`, whose one statement is an independent loop over the piece. */
void pieces_vectorize(struct plan *plan, const struct pieces *pieces, struct stmt *block,
                      const struct independence *independence);
