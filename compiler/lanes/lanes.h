/* The vectorizer: runs the iterations of one loop of each nest side by side, in vector lanes.
 * Every lane does what its iteration did, in the same order, so results keep their bits. */
#pragma once

#include "compiler/plan/plan.h"

/* Vectorizes, in place, the loops of a normal-form tree for which that pays. Gives whether the
 * result should be clearly faster than what clang makes of the tree as it was. */
bool lanes_plan(struct plan *plan, struct stmt *tree);

/* What stands for a STMT_FOR, run `copies` vectors of `lanes` iterations at a time; NULL if its
 * body cannot be vectorized. The caller has proved the iterations independent, and the loop assigns
 * no variable from outside. The loop is not changed. */
struct stmt *lanes_widen(struct plan *plan, struct stmt *loop, int lanes, int copies);
