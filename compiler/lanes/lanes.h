/* The vectorizer: runs the iterations of one loop of each nest side by side, in vector lanes.
 * Every lane does what its iteration did, in the same order, so results keep their bits. */
#pragma once

#include "compiler/plan/plan.h"

/* Vectorizes, in place, the loops of a normal-form tree for which that pays. Gives whether the
 * result should be clearly faster than what clang makes of the tree as it was. */
bool lanes_plan(struct plan *plan, struct stmt *tree);

/* The loop over one piece of a parallel statement. */
struct lanes_piece {
    struct stmt *parallel;
    const struct var *counter;
    bool is_proved;   /* its iterations share no memory that they write */
    int64_t capacity; /* the most that the grain may be raised to; 0 for any */
};

/* The same for a tree that holds such a loop. Pieces are made large enough to fill the vectors. */
void lanes_plan_piece(struct plan *plan, struct stmt *tree, const struct lanes_piece *piece);

enum { LANES_MAX_LOOP_WEIGHT = 6000 };
/* Whether a statement is a loop for which vector code is worth trying. */
bool lanes_is_candidate(struct stmt *loop);

/* Whether the tree has a nest that gains most with its outer loop across lanes, because the inner
 * loops branch on data, clamp subscripts or call the maths library. A scheduler of dense nests
 * should leave it. */
bool lanes_prefers(struct stmt *tree);

/* Whether the tree calls maths functions that the target has in vectors. */
bool lanes_has_maths(const struct plan *plan, struct stmt *tree);
