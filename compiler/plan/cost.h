/* The cost model: cycles on one core, estimated from the code's text. */
#pragma once

#include "compiler/analysis/range.h"
#include "compiler/plan/plan.h"

/* Of a memcpy or memset that is too large for a core's own caches. */
enum { LARGE_COPY_BYTES_PER_CYCLE = 8 };

/* Takes the prices of operations that the target file gives. */
void cost_fit(const struct target *target);

/* The likely number of iterations of a loop; a guess where nothing is known. */
double cost_trips(const struct stmt *loop);
/* How often the statements directly inside one run, each time that it does. */
double cost_repeats(const struct stmt *stmt);
/* One evaluation, or one run of a tree, in scalar code. */
double cost_of_expr(struct expr *expr);
/* For expr_any: a maths function that is no instruction. */
expr_test expr_is_slow_call;
double cost_of_stmt(struct stmt *tree);
/* The same as a double that is computed on entry to the tree, from the trip counts known then. */
struct expr *cost_at_run_time(struct stmt *tree);

/* A copy to price, in which each branch takes its cheaper side: for plans that lose much where the
 * work is less than it seems. */
struct stmt *cost_cheapest_path(struct stmt *tree);

/* Cycles as `fixed` plus `varying`, which is NULL or a double. */
struct estimate {
    double fixed;
    struct expr *varying;
    bool is_guess; /* some trip count cannot be known on entry */
    double most;   /* with the most iterations that ranges and array sizes allow */
};

/* The work that cores would share: simple inner loops count as vectorized. */
struct estimate cost_estimate(struct stmt *tree);
struct expr *estimate_expr(struct estimate estimate);
struct expr *cost_constant(double cycles);

/* Gives each function the cycles of one call, and each source loop those of the whole run. */
void cost_survey(struct program *program);
