/* The cost model: cycles on one core, estimated from the code's text. */
#pragma once

#include "compiler/plan/plan.h"

/* The likely number of iterations of a loop; a guess where nothing is known. */
double cost_trips(const struct stmt *loop);
/* The likely value of an integer expression, or `guess`. */
double cost_likely_value(struct expr *expr, double guess);
/* One evaluation, or one run of a tree, in scalar code. */
double cost_of_expr(struct expr *expr);
double cost_of_stmt(struct stmt *tree);
/* The same as a double that is computed on entry to the tree, from the trip counts known then. */
struct expr *cost_at_run_time(struct stmt *tree);
