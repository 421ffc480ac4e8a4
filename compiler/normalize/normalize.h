/* Normal form, on which every planner works. A copy of the user's statement is rewritten so that:
 * - calls are inlined, within a budget, and pure library calls are expressions;
 * - small records that only their name reaches are split into scalars;
 * - loops that count are STMT_FOR (a descending one counts up, and subtracts);
 * - pointer walks and other induction variables are functions of the counters;
 * - subscripts, bounds and branch conditions are written in terms of counters and invariants, as
 *   far as they can be, and constants are folded;
 * - each scalar is declared in the innermost block that its value lives in, and dead assignments
 *   are gone. So a variable that a loop assigns and does not declare carries a value into, across
 *   or out of its iterations. */
#pragma once

#include "compiler/ir/program.h"

/* Comes before the analyses, which would otherwise take all the pointers that pass through one
 * helper for one another. */
void inline_generic_helpers(struct program *program);

/* A call that passes one array twice to a function with loops. It is inlined even outside loops,
 * since a test on entry could only find that the two overlap. */
stmt_test works_in_place;

/* A block that does what `site`, a statement of `owner`, does. */
struct stmt *normalize(struct function *owner, struct stmt *site);

/* Folds and cleans a block again after a planner has changed it. Variables that the block does not
 * declare are taken to be live after it. The block holds none of the planner's own statements. */
void normalize_again(struct stmt *block);

/* The same, for code that has to take its callees along: it also inlines those that have loops. */
void normalize_without_calls(struct stmt *block);

/* Keeps in registers, around each loop of a planned tree, the scalars whose address is fixed there,
 * such as rows[i] in rows[i][j]. It comes last, because it hides them from the analyses. */
void normalize_inner_loads(struct stmt *tree);

/* For the body of a loop that stays serial: what changes only between its iterations becomes
 * invariant in the nests inside. */
void normalize_inner_nests(struct stmt *block);

/* Keeps in a register a value that a statement loads and another loads again, past a store that
 * cannot change it. For code that is planned no further. */
void normalize_reloads(struct stmt *tree);

/* Takes the branch out of updates of a minimum or maximum in a local array. For such code too. */
void normalize_stores(struct stmt *tree);
