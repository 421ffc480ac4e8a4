/* Where the pieces of a loop keep their own copies of arrays: on the stack or, if they may be
 * large, in slots of one block, which pieces take in turn. */
#pragma once

#include "compiler/plan/pieces.h"

bool copies_are_large(const struct plan *plan, const struct independence *independence);

/* Adds to the guard that there is room for the copies. False if there never is. */
bool copies_require_room(const struct plan *plan, const struct independence *independence);

/* Gives each piece its copies, and adds to `merges` and to its finish what hands the results back.
 * Then appends the parallel statement to the whole. `plain` is the loop, for when memory is short,
 * or NULL if the copies are not large. */
void copies_make(struct pieces *pieces, const struct independence *independence,
                 struct stmt *merges, struct stmt *plain);

/* A local variable like another, to stand for it in one piece. */
struct var *private_copy(const struct var *var);
struct expr *own_variable(struct pieces *pieces, struct var *var, struct expr *initial);
struct expr *zero_of(struct type *type);
struct stmt *join_partial(struct srcloc loc, enum op op, struct expr *shared, struct expr *own);

/* The bytes of its own that a piece may have on the stack. */
int64_t copies_stack_room(const struct plan *plan);
