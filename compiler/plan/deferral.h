/* Prepares a loop for a pipeline, by taking the ordered steps of its sums out of the work:
 *     if (c) sum += heavy;   becomes   if (c) { term = heavy; is_due = 1; } ... if (is_due) sum +=
 * term; A sum in an inner loop leaves a row of terms for a loop of its own. */
#pragma once

#include "compiler/analysis/guard.h"

/* Changes the body of a STMT_FOR, given `guard`. Gives the length of the longest row of terms,
 * which is invariant, or NULL if there is none. */
struct expr *defer_updates(struct stmt *loop, struct guard *guard);
