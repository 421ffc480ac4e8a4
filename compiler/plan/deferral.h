/* Prepares a loop for a pipeline, by taking the ordered steps of its sums out of the work:
 *     if (c) sum += heavy;   becomes   if (c) { term = heavy; is_due = 1; } ... if (is_due) sum +=
 * term; A sum in an inner loop leaves a row of terms for a loop of its own. */
#pragma once

#include "compiler/analysis/dependence.h"

/* Changes the body of a STMT_FOR, given `guard`. Gives the length of the longest row of terms,
 * which is invariant, or NULL if there is none. */
struct expr *defer_updates(struct stmt *loop, struct guard *guard);

/* Whether a register variable is set only by top-level statements of a loop's body, and only from
 * itself and from what the loop leaves alone. */
bool is_lone_recurrence(const struct region *region, struct stmt *body, struct var *var);

/* Moves the steps of a generator that inner loops draw from to the start of the body. */
bool scout_generators(struct stmt *loop, const struct independence *independence, bool force);

/* For a STMT_WHILE: a block that does the same and ends in a STMT_FOR, or NULL. */
struct stmt *count_beforehand(struct stmt *loop);
