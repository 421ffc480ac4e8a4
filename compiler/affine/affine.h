/* Nests whose bounds, conditions and subscripts are affine. Everything here takes normal form. */
#pragma once

#include "compiler/analysis/guard.h"
#include "compiler/plan/plan.h"

/* Whether the statement is made only of the kinds of statement that an affine nest holds. Cheap. */
bool affine_accepts(struct stmt *stmt);

/* A faster replacement for a block of accepted statements, which is left unchanged; NULL when the
 * general planner would do as well. What the block declares is dead after it. */
struct stmt *affine_plan(struct plan *plan, struct stmt *block);

/* For a time loop that swaps or copies its arrays: code for its first steps, tiled in time, or
 * NULL. The loop, which is left unchanged, must then run from the counter's value `*resumed`. */
struct stmt *affine_plan_steps(struct plan *plan, struct stmt *loop, struct expr **resumed);

enum affine_answer { AFFINE_NO, AFFINE_YES, AFFINE_UNKNOWN };

/* Whether no two iterations of a STMT_FOR touch the same memory, where one of them writes it.
 * Register variables, and what the loop declares, do not count. AFFINE_YES holds given `guard`,
 * which no other answer changes. */
enum affine_answer affine_loop_is_independent(struct stmt *loop, struct guard *guard);

/* For a STMT_FOR over rows around one over columns: the most columns that a cell may be to the left
 * of one in the row above that it must follow, given `guard`. -1 if more than a few, or unknown.
 * Register variables do not count, and nothing outside the inner loop may use what that writes. */
int affine_row_slope(struct stmt *loop, struct guard *guard);
