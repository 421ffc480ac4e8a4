/* The vectorizer: runs the iterations of one loop of each nest side by side, in vector lanes.
 * Every lane does what its iteration did, in the same order, so results keep their bits. */
#pragma once

#include "compiler/plan/plan.h"

/* Vectorizes, in place, the loops of a normal-form tree for which that pays. Gives whether the
 * result should be clearly faster than what clang makes of the tree as it was. */
bool lanes_plan(struct plan *plan, struct stmt *tree);

/* The same for `work`, the part of a parallel statement's body that holds the loop over a piece.
 * With `is_proved`, that loop's iterations share no memory that they write. Pieces are made large
 * enough to fill the vectors. */
void lanes_plan_pieces(struct plan *plan, struct stmt *parallel, struct stmt *work,
                       const struct stmt *loop, bool is_proved);

/* What stands for a STMT_FOR, run `copies` vectors of `lanes` iterations at a time; NULL if its
 * body cannot be vectorized. The caller has proved the iterations independent, and the loop assigns
 * no variable from outside. The loop is not changed. */
struct stmt *lanes_widen(struct plan *plan, struct stmt *loop, int lanes, int copies);
