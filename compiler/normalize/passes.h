/* The steps to normal form. Each changes a block in place. */
#pragma once

#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"

/* Replaces reads of the variables that the whole program shows to be constant. */
void fold_constants(struct stmt *tree);

/* Inlines calls, using up `budget` (in stmt_weight), and turns library calls into expressions.
 * Callees with loops are inlined only in loops, or with `inlines_all`. True if it changed anything.
 */
bool inline_calls(struct stmt *block, bool inlines_all, int *budget);

/* Clears address_taken where no address is left, and splits records into their fields. */
bool split_records(struct stmt *block);

/* Substitutes what is known of register variables into later statements. */
void propagate_values(struct stmt *block);

/* Reads of a place that has just been given an allocation take the allocation itself. */
void name_fresh_blocks(struct stmt *tree);

/* Drops jumps to the next statement, decided branches and empty statements; merges blocks. */
void tidy_blocks(struct stmt *block);

/* Removes dead assignments and declares each register variable as far in as it can be.
 * `live_after` is a set of struct var, or NULL for all that the block does not declare. */
void shrink_lifetimes(struct stmt *block, GHashTable *live_after);

/* The register variables whose values may be read after a statement of a function. The caller
 * frees the set. */
GHashTable *registers_live_after(struct function *function, struct stmt *site);

/* Keeps scalars of fixed address in registers across a loop, which becomes a block if there are
 * any. With `stores`, also those that the loop writes. Returns the loop. */
struct stmt *hoist_memory(struct stmt *loop, bool stores);

/* Leaves one call where a search names fabs(e) twice. Cleaning in between lets a second pass see
 * through the temporaries of a ?: as well. */
void unify_magnitudes(struct stmt *block);
void unify_extrema(struct stmt *block);
/* A part of that; see firsts.c. */
void unify_first_matches(struct stmt *tree);

/* Turns loops that count into STMT_FOR. */
void count_loops(struct stmt *block);

/* The change that one iteration makes to a register variable. */
struct induction {
    struct var *var;
    struct poly *step; /* bytes, for a pointer; invariant in the loop */
    bool wraps;        /* the sum is taken modulo the width of the type */
};

/* Of struct induction: the variables that every iteration moves by the same amount. */
GArray *inductions_find(struct stmt *loop);
/* Its value `iterations` after it was `start`. */
struct expr *induction_value(const struct induction *induction, struct expr *start,
                             struct expr *iterations);

/* Gives the integer variables that the block declares their ranges. */
void note_ranges(struct stmt *block);

/* hoist_memory for each loop of the tree that is in no other. */
void hoist_outermost(struct stmt *tree);
